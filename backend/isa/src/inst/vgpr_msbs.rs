//! The high bits of VGPR numbers, which gfx1250 keeps in MODE.
//!
//! An operand's field names one of 256 VGPRs. After `s_set_vgpr_msb 0x41`, the destination and src0 of each instruction
//! count from v256, so `v_mov_b32 v1, v2` copies v258 to v257. The facts are those of section 3.3.2.3 of AMD's CDNA5 guide.

use super::{HardwareField, HardwareRegister, Inst, Role, Value};
use crate::{BitField, Control, CrossLane, MemoryOp, RegisterFile, RegisterRange, Semantics, Space, Traits};

/// Two bits each for the destination, src0, src1 and src2, from the lowest up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct VgprMsbs(pub u8);

const DST: u8 = 0;
const SRC0: u8 = 1;
const SRC1: u8 = 2;
const SRC2: u8 = 3;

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
            let high = slot.map_or(0, |slot| usize::from(msbs.0 >> (2 * slot) & 3));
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
    fn slot_of_msbs(&self, role: Role) -> Option<u8> {
        let is_last_source = |position: u8| usize::from(position) + 1 == self.sources().count();
        Some(match (self.opcode.semantics, role) {
            (_, Role::Dst) => DST,
            (_, Role::Dst1 | Role::Vaddr) => SRC0,
            (Semantics::Swap(_) | Semantics::CrossLane(CrossLane::PermlaneSwap(_)), Role::Src(position)) => position,
            (_, Role::Src(position)) if self.opcode.is(Traits::TIED) && is_last_source(position) => DST,
            (_, Role::Src(position @ ..3)) => SRC0 + position,
            (Semantics::Memory(Space::Buffer, _), Role::Data) => DST,
            (Semantics::Memory(_, MemoryOp::LoadToLds(_)), Role::LdsAddress) => DST,
            (_, Role::Data | Role::LdsAddress) => SRC1,
            (_, Role::Data1 | Role::Compare) => SRC2,
            _ => return None,
        })
    }
}
