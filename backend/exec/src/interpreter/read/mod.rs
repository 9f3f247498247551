//! The readers: the only code of the interpreter that takes meaning from LLVM's names and text.
//!
//! A name that no table has gives `None`, and a run that comes to it stops as not modelled. Nothing is guessed from a
//! likeness of names.

pub mod atomics;
pub mod attributes;
pub mod inline_asm;
pub mod intrinsic;

mod amdgcn;
mod image;
