//! An instruction of inline assembly that the emulator runs for the interpreter.

use std::fmt::{self, Display, Formatter};

use gcndbg_isa::{Inst, RegisterRange, Subtarget, Value, sgpr};

use super::code::Reg;
use crate::emulator::operation::Operation;

pub struct Emulated {
    pub operation: Operation,
    /// Whether each lane's result depends on its own sources alone.
    pub is_per_lane: bool,
    pub reads: Vec<(Place, Reg)>,
    /// Each with its old value, of which some bits may stay, and its new one.
    pub writes: Vec<(Place, Reg, Reg)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// It is a single one.
    Register(RegisterRange),
    Scc,
}

impl Place {
    pub fn all(range: RegisterRange) -> impl Iterator<Item = Self> {
        (0..range.count).map(move |index| Self::Register(range.nth(index)))
    }

    pub fn is_in(self, range: RegisterRange) -> bool {
        matches!(self, Self::Register(own) if own.meets(range))
    }

    pub fn is_exec(self) -> bool {
        self.is_in(RegisterRange::sgprs(sgpr::EXEC, 2))
    }

    pub fn read_by(inst: &Inst, subtarget: &Subtarget) -> impl Iterator<Item = Self> + use<> {
        let scc = inst.sources().any(|source| source.value == Value::Scc).then_some(Self::Scc);
        inst.uses(subtarget).into_iter().flat_map(|access| Self::all(access.registers)).chain(scc)
    }

    pub fn written_by(inst: &Inst) -> impl Iterator<Item = Self> + use<> {
        let scc = inst.operands.iter().any(|each| each.role.is_def() && each.value == Value::Scc).then_some(Self::Scc);
        inst.defs().into_iter().flat_map(|access| Self::all(access.registers)).chain(scc)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Scc => f.write_str("scc"),
        }
    }
}
