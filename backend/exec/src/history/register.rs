//! One register of a wave, and which ones an instruction reads and writes.

use std::fmt::{self, Display, Formatter};

use gcndbg_isa::{Condition, Control, Halves, Inst, RegisterRange, Role, Semantics, Value, sgpr};

use crate::emulator::Accesses;
use crate::emulator::registers::{Registers, vector_index};
use crate::ops::{LANES, Mode};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    /// A range of one SGPR, VGPR or AGPR.
    Numbered(RegisterRange),
    Scc,
    Mode,
}

/// A register that an instruction writes.
#[derive(Clone, Copy)]
pub(crate) struct Def {
    pub register: Register,
    /// Whether it leaves a part of each dword as it was.
    pub is_partial: bool,
}

impl Def {
    pub fn whole(register: Register) -> Self {
        Self { register, is_partial: false }
    }
}

impl Register {
    pub fn sgpr(number: usize) -> Self {
        Self::Numbered(RegisterRange::sgprs(number, 1))
    }

    /// The one that holds the high dword of a 64-bit value in this one.
    pub fn next(self) -> Option<Self> {
        let Self::Numbered(range) = self else { return None };
        let count = if range.is_scalar() { sgpr::COUNT } else { RegisterRange::MOST_VGPRS };
        (range.first + 1 < count).then(|| Self::Numbered(range.nth(1)))
    }

    /// Whether it has a dword for each lane.
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Numbered(range) if !range.is_scalar())
    }

    pub fn is_exec(self) -> bool {
        self == Self::sgpr(sgpr::EXEC) || self == Self::sgpr(sgpr::EXEC + 1)
    }

    pub(crate) fn contents(self, registers: &Registers) -> Box<[u32]> {
        match self {
            Self::Numbered(range) if range.is_scalar() => [registers.sgprs[range.first]].into(),
            Self::Numbered(range) => registers.lanes(range)[..registers.wave_size.min(LANES)].into(),
            Self::Scc => [registers.scc.into()].into(),
            Self::Mode => [registers.mode.0].into(),
        }
    }

    pub(crate) fn set(self, registers: &mut Registers, contents: &[u32]) {
        match self {
            Self::Numbered(range) if range.is_scalar() => registers.sgprs[range.first] = contents[0],
            Self::Numbered(range) => registers.vector(vector_index(range))[..contents.len()].copy_from_slice(contents),
            Self::Scc => registers.scc = contents[0] != 0,
            Self::Mode => registers.mode = Mode(contents[0]),
        }
    }

    /// Those that an instruction reads, given its accesses.
    pub(crate) fn read_by<'a>(inst: &Inst, accesses: &'a Accesses) -> impl Iterator<Item = Self> + use<'a> {
        let is_branch = matches!(
            inst.opcode.semantics,
            Semantics::Control(Control::Branch(Some(Condition::Scc0 | Condition::Scc1)))
        );
        let scc = (is_branch || roles_of_scc(inst).any(|role| !role.is_def())).then_some(Self::Scc);
        accesses.uses.iter().flat_map(|access| access.registers.each()).map(Self::Numbered).chain(scc)
    }

    /// Those that it writes.
    pub(crate) fn written_by<'a>(inst: &Inst, accesses: &'a Accesses) -> impl Iterator<Item = Def> + use<'a> {
        let numbered = accesses.defs.iter().flat_map(|access| {
            let is_partial = access.halves != Halves::all();
            access.registers.each().map(move |register| Def { register: Self::Numbered(register), is_partial })
        });
        let writes_scc = roles_of_scc(inst).any(|role| role.is_def());
        numbered.chain(writes_scc.then_some(Def::whole(Self::Scc)))
    }
}

fn roles_of_scc(inst: &Inst) -> impl Iterator<Item = Role> {
    inst.operands.iter().filter(|operand| operand.value == Value::Scc).map(|operand| operand.role)
}

impl Display for Register {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Numbered(range) => range.fmt(f),
            Self::Scc => f.write_str("scc"),
            Self::Mode => f.write_str("mode"),
        }
    }
}
