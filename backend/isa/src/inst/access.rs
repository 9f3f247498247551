//! The registers that an instruction reads and writes.
//!
//! These are the registers as the instruction names them. `v_movrels` and `s_set_gpr_idx_on` add M0 to some at run time.

use super::{DstUnused, Inst, Operand, Role, Select};
use crate::{
    AluOp, Condition, Control, Half, MemoryOp, RegisterRange, Semantics, Space, Subtarget, Traits, feature, sgpr,
};

bitflags::bitflags! {
    /// Which halves of a register are meant. A d16 load leaves the other half free for use.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Halves: u8 {
        const LO = 1;
        const HI = 2;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub registers: RegisterRange,
    pub halves: Halves,
}

impl Access {
    fn whole(registers: RegisterRange) -> Self {
        Self { registers, halves: Halves::all() }
    }
}

impl From<Select> for Halves {
    fn from(select: Select) -> Self {
        match select {
            Select::Whole => Self::all(),
            Select::Word(Half::Lo) | Select::Byte(0 | 1) => Self::LO,
            Select::Word(Half::Hi) | Select::Byte(_) => Self::HI,
        }
    }
}

impl Inst {
    /// What it writes, the destination first.
    pub fn defs(&self) -> Vec<Access> {
        let mut defs = Vec::new();
        for inst in self.halves() {
            for operand in inst.operands.iter().filter(|operand| operand.role.is_def()) {
                let is_partial = inst.modifiers.dst_unused == DstUnused::Preserve;
                let halves = if is_partial { operand.select.into() } else { Halves::all() };
                defs.extend(operand.registers().map(|registers| Access { registers, halves }));
            }
        }
        defs
    }

    /// What it reads: its operands, and then the special registers that it depends on.
    pub fn uses(&self, subtarget: &Subtarget) -> Vec<Access> {
        let mut uses = Vec::new();
        for inst in self.halves() {
            let read = inst.operands.iter().filter(|operand| !operand.role.is_def());
            uses.extend(read.filter_map(|operand| inst.use_of(operand)));
        }
        uses.extend(self.special_uses(subtarget).into_iter().map(Access::whole));
        uses
    }

    /// Whether it does its work in each active lane, and not once for the wave.
    pub fn is_per_lane(&self) -> bool {
        match self.opcode.semantics {
            Semantics::Valu(_) => !self.opcode.is(Traits::SCALAR_RESULT),
            Semantics::Swap(_) => true,
            Semantics::Memory(space, op) => {
                !space.is_scalar() && !matches!(op, MemoryOp::TensorCopy(_) | MemoryOp::CacheControl(_) | MemoryOp::Nop)
            }
            _ => false,
        }
    }

    /// What it does in memory, with the `lds` modifier taken into account.
    pub fn memory_op(&self) -> Option<(Space, MemoryOp)> {
        match self.opcode.semantics {
            Semantics::Memory(space, MemoryOp::Load(ty)) if self.modifiers.lds => {
                Some((space, MemoryOp::LoadToLds(ty)))
            }
            Semantics::Memory(space, op) => Some((space, op)),
            _ => None,
        }
    }

    /// For a packed instruction: the element of a source from which one element of the result is computed.
    pub fn packed_element(&self, source: u8, result: Half) -> Half {
        // `v_pk_mov_b32` reads one element of each source, and takes both from `op_sel`.
        let is_move = matches!(self.opcode.semantics, Semantics::Valu(alu) if alu.op == AluOp::PkMov);
        let selectors = if result == Half::Lo || is_move { self.modifiers.op_sel } else { self.modifiers.op_sel_hi };
        if selectors >> source & 1 == 1 { Half::Hi } else { Half::Lo }
    }

    fn use_of(&self, operand: &Operand) -> Option<Access> {
        let registers = operand.registers()?;
        let (Role::Src(source), true) = (operand.role, self.opcode.is(Traits::PACKED)) else {
            return Some(Access { registers, halves: operand.select.into() });
        };
        let element = self.packed_element(source, Half::Lo);
        Some(if element != self.packed_element(source, Half::Hi) {
            Access::whole(registers)
        } else if registers.count == 1 {
            Access { registers, halves: Select::Word(element).into() }
        } else {
            Access::whole(registers.nth(element as usize))
        })
    }

    /// The special registers that it depends on without naming them.
    pub fn special_uses(&self, subtarget: &Subtarget) -> Vec<RegisterRange> {
        let mask = |first| RegisterRange::sgprs(first, subtarget.lane_mask_sgprs());
        let m0 = RegisterRange::sgprs(sgpr::M0, 1);
        let mut uses = Vec::new();
        match self.opcode.semantics {
            Semantics::Control(Control::Branch(Some(Condition::Vccz | Condition::Vccnz))) => uses.push(mask(sgpr::VCC)),
            Semantics::Control(Control::Branch(Some(Condition::Execz | Condition::Execnz)))
            | Semantics::Control(Control::Export)
            | Semantics::CrossLane(_) => uses.push(mask(sgpr::EXEC)),
            Semantics::Control(Control::Send | Control::BarrierInit) => uses.push(m0),
            _ if self.is_per_lane() => uses.push(mask(sgpr::EXEC)),
            _ => {}
        }
        match self.memory_op() {
            _ if self.opcode.is(Traits::MULTICAST) => uses.push(m0),
            Some((_, MemoryOp::LoadToLds(_))) if !self.opcode.is(Traits::ASYNC) => uses.push(m0),
            Some((Space::Lds, _)) if subtarget.has(feature::DS_M0_BOUND) => uses.push(m0),
            _ if self.opcode.is_relative() => uses.push(m0),
            _ => {}
        }
        if let Some((Space::Flat | Space::Scratch, _)) = self.memory_op() {
            uses.push(RegisterRange::sgprs(sgpr::FLAT_SCRATCH, 2));
        }
        uses
    }
}
