//! Runs programs without a GPU: IR in a reference interpreter, and GCN assembly in an emulator. Both are tables over one
//! set of [operations](ops). A [`Checker`] gives them the same inputs and compares what they leave in memory.
//!
//! This crate knows nothing of LLVM's libraries, files, processes or terminals.

mod check;
mod chip;
mod dispatch;
mod gcn;
mod inputs;
mod kernel;
mod launch;
mod layout;
mod ops;
mod pages;
mod reference;
mod sighting;
mod text;

pub use check::{Checker, Criteria, Examiner, FrontEndSizes, GcnLine, Judgement, Mismatch, Report, Verdict, Version};
use chip::Chip;
pub use gcn::{DeclaredTarget, Draft};
pub use launch::{Argument, Buffer, Launch, LaunchError, LaunchPlan, Piece, WrittenLaunch};
pub use sighting::{Seen, Sighting, Subject};
pub use text::work_item as work_item_in_words;
