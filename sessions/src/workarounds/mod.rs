//! The catalogue of named workarounds, and the trials that find which of them fix a fault.
//!
//! This module knows nothing of sessions, nor of how a workaround is applied, which is the worker's job.

pub mod catalogue;
pub mod trials;
