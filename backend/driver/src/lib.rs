//! Runs LLVM at arm's length. LLVM can abort, crash or hang, and its options are process-wide, so every compilation
//! happens in a worker process. This crate starts workers and talks to them. It does not link LLVM.

pub mod protocol;
pub mod triton;
pub mod wire;

mod cancel;
mod checkpoints;
mod compiler;
mod death;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancel::Cancel;
pub use compiler::{Compiler, Error, Outcome, Worker};
pub use death::FAULT_SIGNALS;

/// The data under these locks is whole after any statement, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
