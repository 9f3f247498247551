//! Tests of the built binary, against the `llc-22` and `opt-22` of the same LLVM.
//!
//! `support` runs the binary, and `in_memory` the debugger. `fixtures` has the kernels to run them on, and `optional`
//! the inputs that a clone may lack. What holds only for LLVM 22 is in `llvm22`.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod assembly;
mod bisect;
mod blame;
mod check;
mod code_objects;
mod commands;
mod compare;
mod consent;
mod coverage;
mod damage;
mod debugger;
mod disturbed;
mod failures;
mod fixtures;
mod follow;
mod front_ends;
mod functions;
mod hip;
mod in_memory;
mod inputs;
mod instruction_set;
mod judged;
mod large_launches;
mod launches;
mod layouts;
mod listings;
mod llvm22;
mod logs;
mod lost_work;
mod optional;
mod outside;
mod pasted;
mod record;
mod report;
mod running;
mod screens;
mod sessions;
mod shapes;
mod shipped;
mod support;
mod surroundings;
mod tally;
mod terminal;
mod timing;
mod toggles;
mod tolerance;
mod workarounds;
