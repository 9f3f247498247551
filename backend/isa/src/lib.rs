//! The AMDGPU instruction set and code objects as plain data.
//!
//! An [`Inst`] is one instruction: its [`Opcode`], which is a row of the table, its encoding, its operands by role, and
//! its modifiers. A [`CodeObject`] is a whole program, read from assembly or from ELF. The module `read` is the only
//! place where meaning is taken from text. Everything else asks an `Inst` what it reads, writes and does.
//!
//! This crate knows nothing of LLVM, of IR, or of how an operation is computed.

pub mod feature;
pub mod types;

mod bit_field;
mod code_object;
mod declared_target;
mod encoded;
mod inst;
mod opcode;
mod processor;
mod read;
mod register;
mod subtarget;
mod texel;

pub use bit_field::BitField;
pub use code_object::{
    ArgumentMetadata, CODE_BASE, CodeLine, CodeObject, DATA_BASE, DataRegion, DescriptorError, External,
    KernelDescriptor, KernelMetadata, LARGEST_VARIABLE, LoadError, RegisterBudget, UserSgpr, Xnack, address_after,
    properties, rsrc1, rsrc2, rsrc3,
};
pub use declared_target::DeclaredTarget;
pub use encoded::{Encoded, Refusal};
pub use inst::{
    Access, AluWait, CacheFlags, CachePolicy, Dpp, DppControl, DstUnused, Halves, HardwareField, HardwareRegister,
    Inst, Modifiers, NotEncodable, Omod, Operand, Role, Scope, Select, Swizzle, Value, VgprMsbs,
};
pub use opcode::{
    AluOp, AluSignature, AtomicOp, BarrierId, CacheOp, Condition, Control, Conversion, Counter, CrossLane, Direction,
    Encoding, LaneRule, MatrixInput, MatrixShape, MatrixUnit, MemoryOp, Mnemonic, NamedBarrierOp, Opcode, Relation,
    Semantics, Space, Traits,
};
pub use processor::{Family, Generation, Processor};
pub use read::elf::{Decoder, DisassembledLine, Disassembly, ELF_MAGIC};
pub use read::{ReadError, Symbols, assembly, expression};
pub use register::{RegisterFile, RegisterRange, sgpr};
pub use subtarget::Subtarget;
pub use texel::{ImageDim, NumberFormat, TexelForm, TexelFormat, TexelModifiers};
pub use types::{Element, Half, Type};
