//! What a runtime does for a kernel, for the interpreter and the emulator alike: its launch, its memory and the order in
//! which its waves run.

pub mod dispatch;
pub mod kernel;
pub mod launch;
pub mod pages;
pub mod scheduler;
