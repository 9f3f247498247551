//! Sends each intrinsic to where it is lowered, and lowers those that every target has.

use gcndbg_passes::ir::Type;

use super::builder::Test;
use super::{Lowered, Lowering, Operand, Qualifiers, scalar_type};
use crate::interpreter::code::{Access, Builtin, MicroOp, Reg, Target};
use crate::interpreter::opcode::{FloatOp, IntOp, Intrinsic, ScalarOp, Unmodelled};
use crate::interpreter::shadow::{Nondeterminism, Propagation};
use crate::layout::{self, PRIVATE};
use crate::ops::{EQUAL, Env, Mode, Ty, flt_rounds};

impl Lowering<'_> {
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        qualifiers: Qualifiers,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        let mut each = |op: ScalarOp, to: &Type| self.on_each_element(op, qualifiers, operands, to);
        match (intrinsic, operands) {
            (Intrinsic::Elementwise(op), _) => each(op, to),
            (Intrinsic::WithOverflow(arithmetic, sign), [a, _]) => {
                let value = each(IntOp::Wrapping(arithmetic).into(), &a.ty)?;
                let overflow = each(IntOp::Overflows(arithmetic, sign).into(), layout::field(to, 1))?;
                Ok([value, overflow].concat())
            }
            (Intrinsic::Frexp, [a]) => {
                let mantissa = each(FloatOp::FrexpMantissa.into(), &a.ty)?;
                let exponent = each(FloatOp::FrexpExponent.into(), layout::field(to, 1))?;
                Ok([mantissa, exponent].concat())
            }
            (Intrinsic::SinCos, [a]) => {
                Ok([each(FloatOp::Sin.into(), &a.ty)?, each(FloatOp::Cos.into(), &a.ty)?].concat())
            }
            (Intrinsic::VectorReduce(op), _) => self.reduce(op, qualifiers, operands, to),
            (Intrinsic::VectorExtract, [vector, first]) => {
                let elements = vector.elements().skip(self.known(first)? as usize).take(layout::length(to));
                Ok(elements.flat_map(|element| element.regs).collect())
            }
            (Intrinsic::VectorInsert, [vector, part, first]) => {
                let start = self.known(first)? as usize * vector.regs.len() / layout::length(to);
                let mut regs = vector.regs.clone();
                regs.get_mut(start..start + part.regs.len()).ok_or(Unmodelled::Operation)?.copy_from_slice(&part.regs);
                Ok(regs)
            }
            (Intrinsic::VectorReverse, [vector]) => {
                let elements: Vec<_> = vector.elements().collect();
                Ok(elements.into_iter().rev().flat_map(|element| element.regs).collect())
            }
            (Intrinsic::StepVector, []) => Ok((0..layout::length(to) as u64).map(|index| self.number(index)).collect()),
            (Intrinsic::Identity, [value, ..]) => Ok(value.regs.clone()),
            (Intrinsic::NoEffect, _) => Ok(Vec::new()),
            (Intrinsic::Unspecified | Intrinsic::ReadRegister, _) => self.unspecified(to, Nondeterminism::Unspecified),
            (Intrinsic::Clock, _) => {
                let ty = scalar_type(to)?;
                Ok(vec![self.define(|result| MicroOp::Clock { result, ty })])
            }
            (Intrinsic::Trap, _) => self.effect(MicroOp::Trap),
            (Intrinsic::Assume, [condition]) => self.assume(condition),
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, [.., pointer]) => match pointer.target()? {
                Target::Pointer(pointer, PRIVATE) => {
                    self.effect(MicroOp::Lifetime { pointer, begins: intrinsic == Intrinsic::LifetimeStart })
                }
                _ => Ok(Vec::new()),
            },
            (Intrinsic::MaskedLoad, [pointers, .., mask, others]) => self.masked_load(pointers, mask, others),
            (Intrinsic::MaskedStore, [values, pointers, .., mask]) => {
                for (access, value) in self.masked_accesses(pointers, mask, values)?.into_iter().zip(values.elements())
                {
                    self.store(access, &value)?;
                }
                Ok(Vec::new())
            }
            (Intrinsic::SetRounding, [rounding]) => self.set_rounding(rounding),
            (Intrinsic::GetRounding, _) => Ok(vec![self.get_rounding()]),
            (Intrinsic::Alu(form), _) => self.alu_intrinsic(form, qualifiers.flags, operands, to),
            (Intrinsic::Conversion(signature), _) => self.conversion(signature, operands, to),
            (Intrinsic::Matrix { opcode, is_tied }, _) => self.matrix(opcode, is_tied, operands, to),
            (Intrinsic::Buffer(indexing, access), _) => self.buffer(indexing, access, operands, to),
            (Intrinsic::Format { indexing, is_store, is_typed }, _) => {
                self.format_access(indexing, operands.split_at(is_store.into()), is_typed, to)
            }
            (Intrinsic::Image(op, dim), _) => self.image(op, dim, operands, to),
            (Intrinsic::CrossLane(intrinsic), _) => self.cross_lane_intrinsic(intrinsic, qualifiers, operands, to),
            (Intrinsic::Amdgcn(intrinsic), _) => self.amdgcn(intrinsic, qualifiers.flags, operands, to),
            _ => Err(Unmodelled::Operation),
        }
    }

    /// Folds the elements of all operands, from the first to the last.
    fn reduce(&mut self, op: ScalarOp, qualifiers: Qualifiers, operands: &[Operand], ty: &Type) -> Lowered {
        let mut elements = operands.iter().flat_map(Operand::elements);
        let mut total = elements.next().ok_or("an empty vector")?;
        for element in elements {
            total = Operand::new(self.scalar_op(op, qualifiers, &[total, element], ty)?, ty);
        }
        Ok(total.regs)
    }

    fn assume(&mut self, condition: &Operand) -> Lowered {
        let (condition, ty) = condition.single()?;
        self.emit(MicroOp::RequireDefined { value: condition, purpose: "as its assumption" });
        self.guard(Test::compare(EQUAL, ty, condition, Reg::ZERO), "its assumption", &[(condition, ty)], None);
        Ok(Vec::new())
    }

    /// `others` are what it gives where the mask is clear.
    fn masked_load(&mut self, pointers: &Operand, mask: &Operand, others: &Operand) -> Lowered {
        let accesses = self.masked_accesses(pointers, mask, others)?;
        let mut regs = Vec::new();
        for ((access, other), &enabled) in accesses.into_iter().zip(others.elements()).zip(&mask.regs) {
            let loaded = self.load(access, &other.ty)?;
            let (other, ty) = other.single()?;
            regs.push(self.select(enabled, loaded[0], other, ty));
        }
        Ok(regs)
    }

    /// An access for each element of `values`: at its own pointer, or in a row after a single one.
    fn masked_accesses(&mut self, pointers: &Operand, mask: &Operand, values: &Operand) -> Lowered<Vec<Access>> {
        let targets: Vec<_> = if layout::length(&pointers.ty) > 1 {
            pointers.elements().map(|pointer| pointer.target()).collect::<Lowered<_>>()?
        } else {
            let (start, space) = pointers.pointer()?;
            let size = layout::size(layout::element(&values.ty));
            let offsets = (0..layout::length(&values.ty) as u64).map(|index| index * size);
            offsets.map(|offset| Target::Pointer(self.displaced(start, space, offset), space)).collect()
        };
        let access = |(target, &enabled)| Access { enabled: Some(enabled), ..Access::new(target, 1) };
        Ok(targets.into_iter().zip(&mask.regs).map(access).collect())
    }

    /// The first active lane's value counts.
    fn set_rounding(&mut self, rounding: &Operand) -> Lowered {
        let (mut number, ty) = rounding.single()?;
        if self.known(rounding).is_err() {
            number = self.first_lane(number, ty);
        }
        let is_invalid = Test::new(flt_rounds::IS_INVALID, Env::of(ty), &[number]);
        self.guard(is_invalid, "the list of rounding modes", &[(number, ty)], None);
        let value = self.compute(flt_rounds::TO_FIELDS, Propagation::All, ty, &[number]);
        self.effect(MicroOp::SetMode { field: Mode::FP_ROUND, value })
    }

    fn get_rounding(&mut self) -> Reg {
        let mode = self.read(Builtin::Mode);
        self.compute(flt_rounds::OF_MODE, Propagation::All, Ty::U32, &[mode])
    }
}
