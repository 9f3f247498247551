//! The two front ends: the command line and the debugger. This is a library so that tests can drive the screens.

pub mod cli;
pub mod debugger;

mod describe;
mod text;
