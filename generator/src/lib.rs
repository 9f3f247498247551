//! Generates LLVM IR as text, for the tests and the benchmarks. The same arguments always give the same text.
//!
//! - [`random`] has small kernels with a little of everything, for testing the judge.
//! - [`chain`] has plain kernels of any size, for timing.
//!
//! This crate knows nothing of the rest of gcndbg, so it cannot share a mistake with what it tests.

pub mod chain;
pub mod random;
