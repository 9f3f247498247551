//! Threads, other programs, files and the shell. This module knows nothing of sessions or of compiling.

pub mod disk;
pub mod encode;
pub mod query;
pub mod shell;
pub mod subprocess;
pub mod task;
