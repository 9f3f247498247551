//! Starts the worker processes in which LLVM runs, and talks to them.
//!
//! LLVM can abort, crash or hang, and its options are process-wide, so every compilation happens in a worker. A
//! [`Compiler`] sends one a [`protocol::Job`], and passes on the events that come back. A worker that records leaves
//! checkpoints, which are paused forks of itself, and a later job resumes from one instead of compiling from the start.
//!
//! This relies on LLVM being deterministic. The crate links no LLVM, and knows nothing of sessions.

pub mod clang;
pub mod protocol;
pub mod triton;
pub mod wire;

mod cancel;
mod checkpoints;
mod compiler;
mod death;
mod target;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancel::Cancel;
pub use compiler::{Compiler, Error, Outcome, Worker};
pub use death::FAULT_SIGNALS;

/// Locks a mutex, even a poisoned one. The data under these locks is whole after any statement, so a panic elsewhere
/// does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
