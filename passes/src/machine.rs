//! Machine IR as data, from GlobalISel's generic instructions to the code that is emitted.

use serde::{Deserialize, Serialize};

use crate::{Flags, MemoryAccess, Name, Origin};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Name,
    pub stack: Vec<StackObject>,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackObject {
    pub index: i32,
    pub bytes: i64,
    pub align: u64,
    pub offset: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub number: i32,
    pub successors: Vec<i32>,
    pub live_ins: Vec<Name>,
    pub instructions: Vec<Instruction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub opcode: Name,
    /// Definitions first, implicit operands last.
    pub operands: Vec<Operand>,
    pub flags: Flags,
    pub memory: Vec<MemoryAccess>,
    /// Whether it is in a bundle with the instruction before it.
    pub bundled: bool,
    /// Whether it is one of GlobalISel's generic instructions, which have not been selected yet.
    pub generic: bool,
    /// Known for an instruction that selection or a combine made.
    pub origin: Origin,
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

impl Instruction {
    /// The explicit operands: the results, and then the others.
    pub fn explicit_operands(&self) -> (&[Operand], &[Operand]) {
        let is_implicit = |operand: &Operand| operand.register().is_some_and(|register| register.implicit);
        let is_def = |operand: &Operand| operand.register().is_some_and(|register| register.defined);
        let explicit = self.operands.split(is_implicit).next().unwrap_or_default();
        explicit.split_at(explicit.iter().take_while(|operand| is_def(operand)).count())
    }
}

impl Operand {
    pub fn register(&self) -> Option<&Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    Register(Register),
    Immediate(i64),
    /// A wide integer or a float as its bits, lowest word first.
    Bits(Vec<u64>),
    Block(i32),
    FrameIndex(i32),
    Global {
        name: Name,
        offset: i64,
        target_flags: u32,
    },
    /// An immediate that a later release prints by the names of its fields, as in `Vmcnt_0_Lgkmcnt_0`.
    Mnemonic(Name),
    /// A predicate, an intrinsic, a mask and the like, as LLVM prints it.
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Register {
    /// `%5` or `$vgpr0`.
    pub name: Name,
    pub subregister: Option<Name>,
    /// A virtual register's class, or its bank and type: `vgpr_32`, `sgpr(s32)`.
    pub class: Option<Name>,
    pub defined: bool,
    pub implicit: bool,
    pub undef: bool,
    /// `killed` for a use, `dead` for a definition.
    pub last: bool,
}

/// The number of a virtual register: the 5 of `%5`.
pub fn virtual_number(name: &str) -> Option<usize> {
    name.strip_prefix('%')?.parse().ok()
}

/// Whether a physical register or a subregister index names 16 bits of a dword, as `$vgpr0_lo16` and `sub1_hi16` do.
pub fn is_half(name: &str) -> bool {
    name.ends_with("lo16") || name.ends_with("hi16")
}

/// Whether a line of a machine function, as LLVM prints it, is an instruction. Only those and a few notes are indented.
pub fn is_instruction_line(line: &str) -> bool {
    let notes = ["successors:", "liveins:", "fi#", "cp#", "}"];
    line.starts_with("  ") && !notes.iter().any(|note| line.trim_start().starts_with(note))
}
