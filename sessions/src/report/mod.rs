//! Makes a small case of a fault.

pub mod reduce;
