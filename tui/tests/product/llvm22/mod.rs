//! The tests that hold only for LLVM 22: those whose subject is one of its bugs, and those that pin its exact output.
//!
//! After an upgrade of LLVM, expect failures here and in the exact tallies, and look twice at any other.
//!
//! - Where a bug is fixed, drop its folder from `examples/` or its entry from `corpus.rs`, with the tests that name it.
//! - `pinned.rs` and the tallies need only `INSTA_UPDATE=always scripts/test`, and a look at the diff.
//!
//! A test that only needs some fault belongs elsewhere, and takes one from `fixtures.rs`.

mod bisect;
mod blame;
mod cases;
mod check;
pub mod corpus;
mod crashes;
mod manual;
mod outside;
mod pinned;
mod report;
mod sessions;
mod timing;
mod toggles;

pub use cases::{Case, examples};
