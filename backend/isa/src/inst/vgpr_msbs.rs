//! The high bits of VGPR numbers, which gfx1250 keeps in MODE.
//!
//! An operand's field names one of 256 VGPRs. After `s_set_vgpr_msb 0x41`, the destination and src0 of each instruction
//! count from v256, so `v_mov_b32 v1, v2` copies v258 to v257. The facts are those of section 3.3.2.3 of AMD's CDNA5 guide.

use super::{HardwareField, HardwareRegister, Inst, Role, Value};
use crate::{BitField, Control, CrossLane, MemoryOp, RegisterFile, RegisterRange, Semantics, Space, Traits};

/// Two bits each for the destination, src0, src1 and src2, from the lowest up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct VgprMsbs(pub u8);

/// The pairs of bits, from the lowest up.
#[derive(Clone, Copy)]
enum Slot {
    Dst,
    Src0,
    Src1,
    Src2,
}

impl VgprMsbs {
    pub const IN_MODE: BitField = BitField::new(12, 8);

    /// From the operand of `s_set_vgpr_msb`, which has those of the destination last.
    pub fn of_immediate(immediate: u64) -> Self {
        Self((immediate as u8).rotate_left(2))
    }

    /// From the source of an `s_setreg` to MODE. It sets them whichever field it names, as AMD's rocjitsu has it.
    pub fn of_setreg(source: u64) -> Self {
        Self(Self::IN_MODE.get(source) as u8)
    }

    fn of_slot(self, slot: Slot) -> usize {
        BitField::new(2 * slot as u32, 2).get(self.0.into()) as usize
    }
}

impl Inst {
    /// What it sets them to, if it does so with a constant.
    pub fn vgpr_msbs_set(&self) -> Option<VgprMsbs> {
        let (Value::Integer(constant) | Value::Literal(constant)) = self.operand(Role::Src(0))?.value else {
            return None;
        };
        match (self.opcode.semantics, self.operand(Role::Dst).map(|operand| operand.value)) {
            (Semantics::Control(Control::SetVgprMsb), _) => Some(VgprMsbs::of_immediate(constant as u64)),
            (_, Some(Value::Hardware(HardwareField { register: HardwareRegister::Mode, .. }))) => {
                Some(VgprMsbs::of_setreg(constant as u64))
            }
            _ => None,
        }
    }

    /// The instruction with the VGPRs that its fields stand for under these high bits.
    #[must_use]
    pub fn with_vgpr_msbs(mut self, msbs: VgprMsbs) -> Self {
        for position in 0..self.operands.len() {
            let slot = self.slot_of_msbs(self.operands[position].role);
            let high = slot.map_or(0, |slot| msbs.of_slot(slot));
            if let Value::Registers(range @ RegisterRange { file: RegisterFile::Vgpr, .. }) =
                &mut self.operands[position].value
            {
                range.first = range.first % RegisterRange::VECTOR_FILE_SIZE + high * RegisterRange::VECTOR_FILE_SIZE;
            }
        }
        self.dual = self.dual.map(|second| second.with_vgpr_msbs(msbs).into());
        self
    }

    /// Which pair of bits an operand takes. The scales of a WMMA take none.
    fn slot_of_msbs(&self, role: Role) -> Option<Slot> {
        let semantics = self.opcode.semantics;
        let is_swap = matches!(semantics, Semantics::Swap(_) | Semantics::CrossLane(CrossLane::PermlaneSwap(_)));
        let is_last_source = |position: u8| usize::from(position) + 1 == self.sources().count();
        Some(match (semantics, role) {
            (_, Role::Dst) => Slot::Dst,
            (_, Role::Dst1 | Role::Vaddr) => Slot::Src0,
            // A source that is tied to a destination has that one's field.
            (_, Role::Src(0)) if is_swap => Slot::Dst,
            (_, Role::Src(1)) if is_swap => Slot::Src0,
            (_, Role::Src(position)) if self.opcode.is(Traits::TIED) && is_last_source(position) => Slot::Dst,
            (_, Role::Src(0)) => Slot::Src0,
            (_, Role::Src(1)) => Slot::Src1,
            (_, Role::Src(2)) => Slot::Src2,
            (Semantics::Memory(Space::Buffer, _), Role::Data) => Slot::Dst,
            (Semantics::Memory(_, MemoryOp::LoadToLds(_)), Role::LdsAddress) => Slot::Dst,
            (_, Role::Data | Role::LdsAddress) => Slot::Src1,
            (_, Role::Data1 | Role::Compare) => Slot::Src2,
            _ => return None,
        })
    }
}
