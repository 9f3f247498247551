//! The AMDGPU instruction set as plain data.
//!
//! An [`Inst`] is one instruction: its [`Opcode`], which is a row of the table, its encoding, its operands by role, and
//! its modifiers. The module `read` is the only place where meaning is taken from text. Everything else asks an `Inst`
//! what it reads, writes and does.
//!
//! This crate knows nothing of LLVM, of IR, or of how an operation is computed.

pub mod feature;
pub mod types;

mod bit_field;
mod inst;
mod opcode;
mod processor;
mod read;
mod register;
mod subtarget;

pub use bit_field::BitField;
pub use inst::{
    Access, CacheFlags, CachePolicy, Dpp, DppControl, DstUnused, Halves, HardwareField, HardwareRegister, Inst,
    Modifiers, NotEncodable, Omod, Operand, Role, Scope, Select, Swizzle, Value,
};
pub use opcode::{
    AluOp, AluSignature, AtomicOp, Condition, Control, Counter, CrossLane, Encoding, MatrixInput, MatrixShape,
    MatrixUnit, MemoryOp, Opcode, Relation, Semantics, Space, Traits,
};
pub use processor::{Family, Generation, Processor};
pub use read::{ReadError, Symbols, expression};
pub use register::{RegisterFile, RegisterRange, sgpr};
pub use subtarget::Subtarget;
pub use types::{Element, Half, Type};
