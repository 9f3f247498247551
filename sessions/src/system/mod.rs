//! Threads, other programs, files, the shell and LLVM's MC layer. This module knows nothing of sessions, IR or steps.

pub mod disk;
pub mod encode;
pub mod query;
pub mod shell;
pub mod subprocess;
pub mod task;
