//! A draft as the emulator runs it.

use std::rc::Rc;
use std::sync::Arc;

use gcndbg_isa::Condition;
use gcndbg_passes::ir::Type;

use crate::emulator::Instruction;
use crate::emulator::operation::{Location as Register, Operation};
use crate::interpreter::Formula;
use crate::runtime::stop::Stop;
use crate::trace::Subject;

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
    Spelled {
        instruction: Rc<Instruction>,
        stand_ins: Vec<StandIn>,
    },
    /// What a generic node does, where the emulator has an operation for that.
    Operation {
        operation: Operation,
        stand_ins: Vec<StandIn>,
    },
    Formula {
        formula: Box<Formula>,
        inputs: Vec<Typed>,
        results: Vec<Typed>,
    },
    Masks(Masks),
    /// First gives EXEC the value that the block has chosen for it, if any.
    Branch {
        target: usize,
        when: When,
    },
    /// The operands come before the instruction, and the results after it.
    NoteOperands(Subject, Vec<Typed>),
    NoteResults(Vec<Typed>),
    Stop(Stop),
}

/// The pseudo instructions and intrinsics of divergent control flow. `flag` tells an intrinsic's branch which way to go.
pub enum Masks {
    If {
        condition: Operand,
        saved: Operand,
        flag: Option<Operand>,
    },
    /// At the start of the block, whatever the place of its `Else`.
    BeginElse {
        saved: Operand,
        kept: Operand,
    },
    Else {
        kept: Operand,
        saved: Operand,
        flag: Option<Operand>,
    },
    Break {
        condition: Operand,
        left: Operand,
        result: Operand,
    },
    Loop {
        left: Operand,
        flag: Option<Operand>,
    },
    Join {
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
    pub at: u32,
    pub bits: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Location {
    Cell(usize),
    Register(Register),
    Constant(Arc<[u32]>),
    /// As a lane mask, or else as 0 or 1.
    Scc {
        as_mask: bool,
    },
    /// An address on the stack: from the function's own objects, from its caller's arguments, or at the top.
    Frame(i64),
    Incoming(i64),
    StackTop,
    ScratchResource,
    Dirt,
}

/// An `i1` is a lane mask.
#[derive(Debug, Clone)]
pub struct Typed {
    pub operand: Operand,
    pub ty: Type,
}

#[derive(Clone)]
pub struct StandIn {
    pub register: Operand,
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

    pub fn part(&self, at: u32, bits: u32) -> Self {
        Self { location: self.location.clone(), at: self.at + at, bits }
    }

    pub fn typed(self, ty: Type) -> Typed {
        Typed { operand: self, ty }
    }

    /// As plain bits.
    pub fn untyped(self) -> Typed {
        Typed { ty: Type::Integer(self.bits), operand: self }
    }
}

impl Typed {
    pub fn is_mask(&self) -> bool {
        self.ty == Type::Integer(1)
    }
}
