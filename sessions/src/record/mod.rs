//! Records a compilation step by step, and answers questions about the recording.
//!
//! A [`Recording`](recording::Recording) has each step, but no listings. Whatever needs the program at a step compiles
//! up to it again, from a checkpoint. This module knows nothing of commands or judges, or whether the code is right.

pub mod compare;
pub mod follow;
pub mod inspect;
pub mod preview;
pub mod recording;
pub mod scan;
pub mod summary;
