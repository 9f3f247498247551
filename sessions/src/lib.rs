//! One investigation of one module.
//!
//! Every action of the user is a [`Command`], whether it comes from a key, the command line or a saved file. A
//! [`Session`] is the input and the commands so far, as plain data. An [`Investigation`] does the work that a session
//! calls for, in the background, and writes what came of it back into the session.

pub mod blame;
pub mod report;
pub mod text;

mod bisect;
mod input;
mod investigation;
mod judge;
mod record;
mod session;
mod system;
mod workarounds;

pub use bisect::{Bisection, BisectionResult, BisectionState};
pub use input::launch::{LaunchFileError, launch_files, read_launch, write_launch};
pub use input::trust::{is_safe_flag, is_safe_pipeline, untrusted};
pub use input::{
    Conversion, FolderEntry, Input, InputError, Module, Recipe, RunLine, is_assembly, is_session, read, read_assembly,
    take_assembly,
};
pub use investigation::Investigation;
pub use investigation::replay::{Difference, Replay};
pub use judge::built_in::BuiltInJudge;
pub use judge::{Judge, JudgeError};
pub use record::compare::{Comparison, Parting, Side};
pub use record::follow::{Anchor, Stop, Trail};
pub use record::inspect::{Inspection, Inspector, StepTicks};
pub use record::recording::Recording;
pub use record::scan::Sought;
pub use record::summary::StepSummary;
pub use report::reduce;
pub use session::command::{Command, Mark, Position};
pub use session::destination::Destination;
pub use session::file::FileError;
pub use session::observation::Digest;
pub use session::setup::{Setup, compiler_path};
pub use session::{RESCUED, Session};
pub use system::task::Task;
pub use system::{disk, shell};
pub use workarounds::catalogue::{Catalogue, CatalogueEntry, CatalogueError};
pub use workarounds::trials::{Attempt, Effect, WorkaroundTrials};

pub use {BisectionState as Stage, CatalogueEntry as Entry, Position as Place, WorkaroundTrials as Cures};
