//! Runs programs without a GPU: IR in a reference interpreter, and GCN assembly in an emulator. Both are tables over one
//! set of [operations](ops). A [`ModuleChecker`] gives them the same inputs and compares what they leave in memory.
//!
//! This crate knows nothing of LLVM's libraries, files, processes or terminals.

mod checks;
mod emulator;
#[cfg(test)]
mod file_tests;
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
    Code, Criteria, FrontEndSizes, GcnLine, Judgement, Mismatch, ModuleChecker, Report, StageChecker, Verdict, Version,
};
pub use runtime::launch::{Argument, Buffer, Launch, LaunchError, LaunchPlan, Piece, WrittenLaunch};
pub use stages::{StagedFunction, UndefPolicy};
pub use text::work_item as work_item_in_words;
pub use trace::{Subject, TraceRecord, TracedValue};
