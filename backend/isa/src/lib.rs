//! The AMDGPU instruction set as plain data.

pub mod feature;
pub mod types;

mod bit_field;
mod opcode;
mod processor;
mod register;
mod subtarget;

pub use bit_field::BitField;
pub use opcode::*;
pub use processor::{Family, Generation, Processor};
pub use register::{RegisterFile, RegisterRange, sgpr};
pub use subtarget::Subtarget;
pub use types::{Element, Half, Type};
