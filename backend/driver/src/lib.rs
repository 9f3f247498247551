//! Runs LLVM at arm's length. LLVM can abort, crash or hang, and its options are process-wide, so every compilation
//! happens in a worker process. This crate starts workers and talks to them. It does not link LLVM.

pub mod protocol;
pub mod wire;

mod checkpoints;
mod compiler;

pub use compiler::{Cancel, Compiler, Error, Outcome, Worker};
