//! Runs programs without a GPU, and judges code by whether it does what its IR says.
//!
//! A [`ModuleChecker`] gives the same inputs to an interpreter of the IR and to an emulator of the code, and compares what
//! they leave in memory. A [`StageChecker`] does that for the forms between the two. No folder uses one that is below it in
//! this table, except that the interpreter has the emulator run inline assembly.
//!
//! | Folder | Has | Must not know |
//! |---|---|---|
//! | `ops` | The arithmetic of each operation, once | Which machine runs it, or any program |
//! | `runtime` | Kernels, launches, the memory map and the order of waves | How either machine works |
//! | `interpreter` | The machine for IR, which also tracks what else the IR allows | The code that is judged |
//! | `emulator` | The machine for final code | The interpreter, the stages, or any rule of timing |
//! | `checks` | The rules of timing and of the runtime, over the code or over a run | The IR, or what the results should be |
//! | `history` | A recorded run of the final code, for stepping through it | The IR, or what the results should be |
//! | `stages` | DAGs and machine IR, which run on parts of both machines | How inputs are found, or verdicts |
//! | `oracle` | Inputs, the comparison of results, and verdicts | Which compiler made the code, or its steps |
//!
//! Three files serve them all: `layout` has the sizes of IR types, `text` puts values into words, and `trace` has what one
//! work-item sees. `file_tests` runs the tests in this crate's `tests` folder.
//!
//! The crate knows nothing of LLVM's libraries, processes or terminals, and only its tests open files.

mod checks;
mod emulator;
#[cfg(test)]
mod file_tests;
pub mod history;
mod interpreter;
mod layout;
mod ops;
mod oracle;
mod runtime;
mod stages;
mod text;
mod trace;

pub use emulator::is_same_operation;
pub use oracle::{
    BrokenRule, Budget, Checks, Code, Criteria, FloatCase, FrontEndSizes, GcnLine, Judgement, Mismatch, ModuleChecker,
    Report, Reproduction, StageChecker, Suspect, Unreached, Verdict, Version, WorkgroupChoice, check_alone,
};
pub use runtime::finding::{Finding, FindingKind};
pub use runtime::launch::{Argument, Buffer, DataFile, Launch, LaunchError, LaunchPlan, Piece, WrittenLaunch};
pub use stages::{StagedFunction, UndefPolicy};
pub use text::work_item as work_item_in_words;
pub use trace::{Exec, Subject, TraceRecord, TracedValue};

/// Whether the interpreter runs the intrinsic of this name, which has no overloaded types.
pub fn knows_intrinsic(name: &str) -> bool {
    interpreter::read::intrinsic::named(name).is_some()
}
