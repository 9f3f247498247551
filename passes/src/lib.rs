//! A compilation as plain data: its steps, programs and DAGs, the toggles that change it, and the search over them.
//!
//! This crate knows nothing of LLVM's libraries, files, processes or terminals.

pub mod bisect;
pub mod dag;
pub mod diff;
pub mod gcn;
pub mod ir;
pub mod listing;
pub mod machine;
pub mod names;
pub mod register_class;
pub mod runnable;
pub mod statement;
pub mod syntax;
pub mod trace;

mod compilation;
mod failure;
mod flags;
mod input;
mod memory;
mod options;
mod resources;
mod snapshot;
mod step;
mod toggles;
mod workaround;

pub use compilation::{Compilation, Record, StepIndex, StepRef};
pub use failure::{Failure, FailureKind, hang_threshold};
pub use flags::Flags;
pub use input::{Assembly, FrontEnd, Source};
pub use memory::MemoryAccess;
pub use options::{Options, flag_name};
pub use resources::{Cost, Resources};
pub use snapshot::{InstructionLine, Program, Snapshot};
pub use step::{Ending, Pass, Phase, Replacement, Rewrite, Step, StepKind, Subject, Tick};
pub use toggles::{Refusals, Toggles};
pub use workaround::{Change, IrRewrite, Workaround};

/// A short text: an opcode, a type, the name of a pass or a value. Most need no allocation.
pub type Name = compact_str::CompactString;

/// The IR instruction that something stems from, as the user's input names it: `%sum`, `%12`, or `i17` for the
/// function's 18th instruction when that has no result. Passes renumber values, but not these names.
pub type Origin = Option<Name>;
