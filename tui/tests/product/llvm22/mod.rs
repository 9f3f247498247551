//! The tests whose subject is a bug of LLVM 22.

pub mod corpus;
