//! Lowers the instructions that move values between lanes, and the matrix instructions.

use gcndbg_isa::{BitField, CrossLane, MatrixShape, Role, Traits};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Location, Operation, Permutation, Source};
use crate::ops::Ty;
use crate::ops::lanes::{Pattern, Shuffle};
use crate::ops::matrix::{Matrix, MatrixControls};

/// An MFMA takes a scale that is no VGPR for an f32, and uses its exponent.
const UNIFORM_SCALE: BitField = BitField::new(23, 8);

impl Lowering<'_> {
    pub(super) fn cross_lane(&self, op: CrossLane) -> Lowered {
        let modifiers = &self.inst.modifiers;
        let source = |position| self.source_in(Role::Src(position));
        let permute =
            |value, how| Ok(Operation::Permute { result: self.vgpr(Role::Dst)?, value: self.vgpr(value)?, how });
        let offset = modifiers.offset as u64;
        match op {
            CrossLane::ReadFirstLane | CrossLane::ReadLane => Ok(Operation::ReadLane {
                result: self.location(self.operand(Role::Dst)?),
                value: self.vgpr(Role::Src(0))?,
                lane: source(1).ok(),
            }),
            CrossLane::WriteLane => {
                Ok(Operation::WriteLane { result: self.vgpr(Role::Dst)?, value: source(0)?, lane: source(1)? })
            }
            CrossLane::Permlane16 | CrossLane::PermlaneX16 => {
                let pattern = Pattern::Row { selectors: 0, crosses: op == CrossLane::PermlaneX16 };
                let shuffle =
                    Shuffle { reads_inactive: modifiers.fi, zeroes: modifiers.bound_ctrl, ..Shuffle::new(pattern) };
                permute(Role::Src(0), Permutation::Row(shuffle, [source(1)?, source(2)?]))
            }
            CrossLane::Permlane64 if self.subtarget.wave_size == 32 => Ok(Operation::Nothing),
            CrossLane::Permlane64 => {
                let shuffle = Shuffle { reads_inactive: true, ..Shuffle::new(Pattern::Across(32)) };
                permute(Role::Src(0), Permutation::Fixed(shuffle))
            }
            // `fi` and `bound_ctrl` bear only on inactive lanes here, whose values the IR leaves open.
            CrossLane::PermlaneSwap(span) => Ok(Operation::PermlaneSwap {
                registers: [self.vgpr(Role::Dst)?, self.vgpr(Role::Dst1)?],
                span: span.into(),
            }),
            CrossLane::DsSwizzle => {
                let swizzle = modifiers.swizzle.ok_or("this swizzle")?;
                permute(Role::Src(0), Permutation::Fixed(Shuffle::new(Pattern::Swizzle(swizzle))))
            }
            CrossLane::DsPermute => {
                permute(Role::Src(1), Permutation::Push { address: self.vgpr(Role::Src(0))?, offset })
            }
            CrossLane::DsBpermute => {
                permute(Role::Src(1), Permutation::Pull { address: self.vgpr(Role::Src(0))?, offset })
            }
        }
    }

    pub(super) fn matrix(&self, shape: MatrixShape) -> Lowered {
        let modifiers = &self.inst.modifiers;
        let signed = [0, 1].map(|side| modifiers.neg_lo >> side & 1 == 1);
        let controls = MatrixControls { cbsz: modifiers.cbsz, abid: modifiers.abid, blgp: modifiers.blgp, signed };
        let matrix = Matrix::new(shape, controls, self.subtarget).ok_or("these controls of a matrix instruction")?;
        // Registers are read dword by dword. A constant stands for each element.
        let operand = |position| -> Lowered<_> {
            let operand = self.operand(Role::Src(position))?;
            if operand.neg || operand.abs {
                return Err("a source modifier on a matrix".into());
            }
            Ok(Source::new(self.location(operand), Ty::of_element(operand.ty.element, self.subtarget)))
        };
        // `op_sel` and `op_sel_hi` are the low and the high bit of the byte's number.
        let scale = |side: u8| -> Lowered<_> {
            let source = operand(3 + side)?;
            if !matches!(source.location, Location::Vgpr(_)) {
                return Ok((Source { field: UNIFORM_SCALE, ..source }, 0));
            }
            let byte = modifiers.op_sel >> side & 1 | (modifiers.op_sel_hi >> side & 1) << 1;
            Ok((source, u32::from(byte)))
        };
        let scales = if self.inst.opcode.is(Traits::SCALED) { Some([scale(0)?, scale(1)?]) } else { None };
        let operands = [operand(0)?, operand(1)?, operand(2)?];
        Ok(Operation::Matrix { matrix: matrix.into(), result: self.vgpr(Role::Dst)?, operands, scales })
    }
}
