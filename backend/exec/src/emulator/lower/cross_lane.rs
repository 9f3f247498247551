//! Lowers the instructions that move values between lanes, and the matrix instructions.

use gcndbg_isa::{BitField, CrossLane, MatrixShape, MatrixUnit, Role, Value};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Location, Operation, Permutation, Source};
use crate::ops::Ty;
use crate::ops::lanes::{Pattern, Shuffle};
use crate::ops::matrix::{Matrix, SCALE_OF_ONE};

const F32_EXPONENT: BitField = BitField::new(23, 8);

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
                let shuffle = Shuffle::permlane16(op == CrossLane::PermlaneX16, modifiers.fi, modifiers.bound_ctrl);
                permute(Role::Src(0), Permutation::Row(shuffle, [source(1)?, source(2)?]))
            }
            CrossLane::Permlane(rule) => {
                let shuffle = Shuffle::permlane(rule, modifiers.fi, modifiers.bound_ctrl);
                permute(Role::Src(0), Permutation::ByRule(shuffle, [source(1)?, source(2).or(source(1))?]))
            }
            CrossLane::Permlane64 if self.subtarget.wave_size == 32 => Ok(Operation::Nothing),
            CrossLane::Permlane64 => permute(Role::Src(0), Permutation::Fixed(Shuffle::permlane64())),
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
            CrossLane::DsBpermute { fi } => {
                permute(Role::Src(1), Permutation::Pull { address: self.vgpr(Role::Src(0))?, offset, fi })
            }
        }
    }

    pub(super) fn matrix(&self, shape: MatrixShape) -> Lowered {
        let matrix = Matrix::new(shape, &self.inst.modifiers, self.subtarget)
            .ok_or("these modifiers of a matrix instruction")?;
        let mut operands = Vec::new();
        for operand in self.inst.sources() {
            if operand.neg || operand.abs {
                return Err("a source modifier on a matrix".into());
            }
            let source = Source::new(self.location(operand), Ty::of_element(operand.ty.element, self.subtarget));
            let is_scale = shape.scale_block.is_some() && operands.len() >= Matrix::FURTHER;
            operands.push(if is_scale { scale(source.location, operand.value, shape.unit) } else { source });
        }
        if shape.is_sparse {
            operands.swap(Matrix::ADDEND, Matrix::FURTHER);
        }
        Ok(Operation::Matrix { matrix: matrix.into(), result: self.vgpr(Role::Dst)?, operands })
    }
}

/// A scale that is no VGPR is one byte for all elements: the exponent of an f32 in an MFMA, and the low byte in a WMMA.
fn scale(location: Location, value: Value, unit: MatrixUnit) -> Source {
    let byte = Source::new(location, Ty::Unsigned(8));
    match unit {
        MatrixUnit::Mfma => Source { field: F32_EXPONENT, ..byte },
        MatrixUnit::Wmma if value == Value::Integer(0) => Source { location: Location::Constant(SCALE_OF_ONE), ..byte },
        MatrixUnit::Wmma => byte,
    }
}
