//! A staged function as the emulator runs it.

use std::rc::Rc;
use std::sync::Arc;

use gcndbg_isa::{Condition, RegisterRange};
use gcndbg_passes::ir::Type;

use crate::emulator::Instruction;
use crate::emulator::operation::{Location as Register, Operation};
use crate::emulator::registers::vector_index;
use crate::interpreter::Formula;
use crate::interpreter::opcode::Unmodelled;
use crate::runtime::stop::Stop;
use crate::trace::Subject;

/// One step of a staged function.
pub enum Action {
    /// Begins a call of the function with this number.
    Enter(usize),
    /// With the registers that hold the results, or the arguments of a tail call.
    Return {
        kept: Vec<Operand>,
        tail_callee: Option<Operand>,
    },
    Call(Operand),
    /// With `all_lanes`, it ignores EXEC.
    Copy {
        to: Operand,
        from: Operand,
        all_lanes: bool,
    },
    /// A machine instruction, as LLVM has lowered it.
    Instruction {
        instruction: Rc<Instruction>,
        placeholders: Vec<Placeholder>,
    },
    /// What a generic node does, where the emulator has an operation for that.
    Operation {
        operation: Operation,
        placeholders: Vec<Placeholder>,
    },
    Formula {
        formula: Box<Formula>,
        inputs: Vec<Typed>,
        results: Vec<Typed>,
    },
    Masks(MaskUpdate),
    /// First gives EXEC the value that the block has chosen for it, if any.
    Branch {
        target: usize,
        when: When,
    },
    /// Records a statement's values for the watched work-item: the operands before it runs, and the results after.
    TraceOperands(Subject, Vec<Typed>),
    TraceResults(Vec<Typed>),
    Stop(Stop),
}

/// The pseudo instructions and intrinsics of divergent control flow. `flag` tells an intrinsic's branch which way to go.
pub enum MaskUpdate {
    If {
        condition: Operand,
        saved: Operand,
        flag: Option<Operand>,
    },
    /// The first half of an `Else`, at the start of its block. `then_lanes` gets the lanes that are active there.
    BeginElse {
        saved: Operand,
        then_lanes: Operand,
    },
    Else {
        then_lanes: Operand,
        saved: Operand,
        flag: Option<Operand>,
    },
    /// `left` has the lanes that have left the loop so far.
    IfBreak {
        condition: Operand,
        left: Operand,
        result: Operand,
    },
    Loop {
        left: Operand,
        flag: Option<Operand>,
    },
    EndCf {
        saved: Operand,
    },
}

pub enum When {
    Always,
    Hardware(Condition),
    /// Any lane has it true.
    Holds(Typed),
}

/// Some bits of a location.
#[derive(Debug, Clone, PartialEq)]
pub struct Operand {
    pub location: Location,
    /// The first bit.
    pub at: u32,
    pub bits: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Location {
    /// A virtual register, a node, a spill slot or a temporary, by its number in the function.
    Cell(usize),
    Register(Register),
    Constant(Arc<[u32]>),
    /// SCC, as a lane mask or else as 0 or 1.
    Scc {
        as_mask: bool,
    },
    /// An address on the stack: from the function's own objects, from its caller's arguments, or at the top.
    Frame(i64),
    Incoming(i64),
    StackTop,
    ScratchResource,
    Garbage,
}

/// An operand with the type of its value. An `i1` is a lane mask.
#[derive(Debug, Clone)]
pub struct Typed {
    pub operand: Operand,
    pub ty: Type,
}

/// A register that takes the place of an operand while an instruction runs.
#[derive(Clone)]
pub struct Placeholder {
    pub register: Operand,
    /// The operand itself.
    pub own: Operand,
    pub is_result: bool,
}

impl Operand {
    pub fn new(location: Location, bits: u32) -> Self {
        Self { location, at: 0, bits }
    }

    pub fn number(bits: u64) -> Self {
        Self::new(Location::Constant([bits as u32, (bits >> 32) as u32].into()), 64)
    }

    pub fn registers(range: RegisterRange) -> Self {
        let first = if range.is_scalar() { Register::Sgpr(range.first) } else { Register::Vgpr(vector_index(range)) };
        Self::new(Location::Register(first), 32 * range.count as u32)
    }

    pub fn sgprs(first: usize, count: usize) -> Self {
        Self::registers(RegisterRange::sgprs(first, count))
    }

    pub fn vgprs(first: usize, count: usize) -> Self {
        Self::registers(RegisterRange::vgprs(first, count))
    }

    pub fn scratch_resource() -> Self {
        Self::new(Location::ScratchResource, 128)
    }

    pub fn part(&self, at: u32, bits: u32) -> Self {
        Self { location: self.location.clone(), at: self.at + at, bits }
    }

    pub fn typed(self, ty: Type) -> Typed {
        Typed { operand: self, ty }
    }

    pub fn integer(&self, bits: u32) -> Typed {
        self.clone().typed(Type::Integer(bits))
    }

    pub fn mask(&self) -> Typed {
        self.integer(1)
    }

    /// The operand as one integer of its own width.
    pub fn untyped(self) -> Typed {
        Typed { ty: Type::Integer(self.bits), operand: self }
    }
}

impl Placeholder {
    /// Only as many bits are moved as both the register and the operand have.
    pub fn new(register: Operand, own: &Operand, is_result: bool) -> Self {
        let bits = register.bits.min(own.bits);
        Self { register: register.part(0, bits), own: own.part(0, bits), is_result }
    }

    pub fn source(register: Operand, own: &Operand) -> Self {
        Self::new(register, own, false)
    }

    pub fn result(register: Operand, own: &Operand) -> Self {
        Self::new(register, own, true)
    }
}

impl Typed {
    /// A constant, from its 64-bit words. A true `i1` is a mask of all lanes.
    pub fn constant(ty: Type, words: &[u64]) -> Self {
        if ty == Type::Integer(1) {
            return Operand::number(if words[0] & 1 == 1 { u64::MAX } else { 0 }).typed(ty);
        }
        let dwords = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect();
        Operand::new(Location::Constant(dwords), 64 * words.len() as u32).typed(ty)
    }

    /// The low 64 bits of a constant.
    pub fn number(&self) -> Result<u64, Unmodelled> {
        match &self.operand.location {
            Location::Constant(words) => Ok(words.iter().take(2).rfold(0, |bits, &word| bits << 32 | u64::from(word))),
            _ => Err("an operand that is no constant".into()),
        }
    }

    pub fn is_mask(&self) -> bool {
        self.ty == Type::Integer(1)
    }
}
