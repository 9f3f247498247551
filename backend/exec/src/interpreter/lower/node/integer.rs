//! The nodes on integers that take more than one operation of the IR.

use gcndbg_isa::AluOp;
use gcndbg_isa::types::{I32, I64, U32, U64};
use gcndbg_passes::ir::{Predicate, Type};

use super::Node;
use super::bits::{as_floats, as_integers, booleans, like, width};
use crate::interpreter::lower::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::opcode::Sign::{self, Signed, Unsigned};
use crate::interpreter::opcode::{AluForm, Arithmetic, FloatOp, IntNode, IntOp, Intrinsic, ScalarOp, Unmodelled};
use crate::layout;

impl Lowering<'_> {
    pub fn int_node(&mut self, op: IntNode, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        use IntNode::*;
        let ty = &operands.first().ok_or(Unmodelled::Operation)?.ty;
        let to = node.result();
        Ok(match (op, operands) {
            (Unary(unary) | ZeroUndef(unary), [a]) => {
                let zero_is_poison = self.splat(&Type::Integer(1), matches!(op, ZeroUndef(_)).into())?;
                let value = self.apply(unary, &[a, &zero_is_poison], ty)?;
                vec![self.resized(&value, to, Unsigned)?]
            }
            (Parity, [a]) => {
                let count = self.apply(IntOp::Ctpop, &[a], ty)?;
                let one = self.splat(ty, 1)?;
                vec![self.apply(IntOp::And, &[&count, &one], ty)?]
            }
            (Rotate(funnel), [a, amount]) => {
                vec![self.at_result_width(funnel, Unsigned, node, &[a.clone(), a.clone(), amount.clone()])?]
            }
            (ThreeWayCompare(sign), [a, b]) => vec![self.apply(IntOp::ThreeWayCompare(sign), &[a, b], to)?],
            (DivRem(sign), [a, b]) => {
                vec![self.apply(IntOp::Div(sign), &[a, b], ty)?, self.apply(IntOp::Rem(sign), &[a, b], ty)?]
            }
            (AbsoluteDifference(sign), [a, b]) => {
                let greater = self.apply(IntOp::Max(sign), &[a, b], ty)?;
                let lesser = self.apply(IntOp::Min(sign), &[a, b], ty)?;
                vec![self.apply(IntOp::SUB, &[&greater, &lesser], ty)?]
            }
            (MulHigh(sign), [a, b]) => {
                let product = self.at_double_width(IntOp::MUL, sign, a, b)?;
                vec![self.shifted_down(&product, width(ty), ty)?]
            }
            (MulLowHigh(sign), [a, b]) => {
                let product = self.at_double_width(IntOp::MUL, sign, a, b)?;
                vec![self.resized(&product, ty, Unsigned)?, self.shifted_down(&product, width(ty), ty)?]
            }
            (AverageFloor(sign) | AverageCeil(sign), [a, b]) => {
                let sum = self.at_double_width(IntOp::ADD, sign, a, b)?;
                let rounding = self.splat(&sum.ty, matches!(op, AverageCeil(_)).into())?;
                let rounded = self.apply(IntOp::ADD, &[&sum, &rounding], &sum.ty)?;
                vec![self.shifted_down(&rounded, 1, ty)?]
            }
            (WithOverflow(arithmetic, sign), [a, b]) => self.with_overflow(arithmetic, sign, a, b)?.into(),
            (WithCarry(arithmetic), [a, b, carry]) => {
                let carry = self.resized(carry, &booleans(ty), Unsigned)?;
                let carry = self.resized(&carry, ty, Unsigned)?;
                let [partial, first_carry] = self.with_overflow(arithmetic, Unsigned, a, b)?;
                let [total, second_carry] = self.with_overflow(arithmetic, Unsigned, &partial, &carry)?;
                vec![total, self.apply(IntOp::Or, &[&first_carry, &second_carry], &booleans(ty))?]
            }
            (BitfieldExtract(sign), [a, offset, count]) => vec![self.bitfield(sign, a, offset, count)?],
            (Mad64(Unsigned), [_, _, addend]) => {
                let form = AluForm::fixed(AluOp::Mad, U64, &[U32, U32, U64]);
                let sum = Operand::new(self.alu_intrinsic(form, node.flags, operands, to)?, to);
                let carry = self.apply(IntOp::Compare(Predicate::Ult), &[&sum, addend], &Type::Integer(1))?;
                vec![sum, carry]
            }
            (Mad64(Signed), _) => {
                let form = AluForm::fixed(AluOp::Mad, I64, &[I32, I32, I64]);
                let sum = Operand::new(self.alu_intrinsic(form, node.flags, operands, to)?, to);
                vec![sum, self.garbage(&Type::Integer(1))?]
            }
            (SetCc, [a, b]) => vec![self.compared(node, a, b)?],
            (BallotSetCc, [a, b]) => {
                let condition = self.compared(node, a, b)?;
                vec![self.ballot(&condition)]
            }
            (SelectCc, [a, b, yes, no]) => {
                let condition = self.compared(node, a, b)?;
                vec![self.chosen(&condition, yes, no)?]
            }
            (VectorReduce(op), _) => {
                let view = if let ScalarOp::Float(_) = op { as_floats } else { as_integers };
                let operands: Vec<_> = operands.iter().map(view).collect();
                let element = layout::element(&operands[0].ty);
                let qualifiers = Qualifiers::of_flags(node.flags);
                let total = self.intrinsic(Intrinsic::VectorReduce(op), qualifiers, &operands, element)?;
                vec![self.any_extended(&Operand::new(total, element), to)?]
            }
            _ => return Err(Unmodelled::Operation),
        })
    }

    /// Compares by the node's predicate: as floats if `a` has a float type, and otherwise as integers.
    pub fn compared(&mut self, node: &Node, a: &Operand, b: &Operand) -> Lowered<Operand> {
        let predicate = node.predicate()?;
        let to = booleans(&a.ty);
        if layout::format(layout::element(&a.ty)).is_some() {
            self.apply_flagged(FloatOp::Compare(predicate), node.flags, &[a.clone(), as_floats(b)], &to)
        } else {
            self.apply(IntOp::Compare(predicate), &[a, b], &to)
        }
    }

    fn at_double_width(&mut self, op: IntOp, extension: Sign, a: &Operand, b: &Operand) -> Lowered<Operand> {
        let double = like(&a.ty, Type::Integer(2 * width(&a.ty)));
        let a = self.resized(a, &double, extension)?;
        let b = self.resized(b, &double, extension)?;
        self.apply(op, &[&a, &b], &double)
    }

    /// Each element's bits from `shift` on, cut to the width of those of `to`.
    fn shifted_down(&mut self, value: &Operand, shift: u32, to: &Type) -> Lowered<Operand> {
        let shift = self.splat(&value.ty, shift.into())?;
        let shifted = self.apply(IntOp::Lshr, &[value, &shift], &value.ty)?;
        self.resized(&shifted, to, Unsigned)
    }

    /// The wrapped result, and whether it has overflowed.
    fn with_overflow(&mut self, arithmetic: Arithmetic, sign: Sign, a: &Operand, b: &Operand) -> Lowered<[Operand; 2]> {
        let value = self.apply(IntOp::Wrapping(arithmetic), &[a, b], &a.ty)?;
        let overflow = self.apply(IntOp::Overflows(arithmetic, sign), &[a, b], &booleans(&a.ty))?;
        Ok([value, overflow])
    }

    fn bitfield(&mut self, sign: Sign, value: &Operand, offset: &Operand, count: &Operand) -> Lowered<Operand> {
        let ty = &value.ty;
        let offset = self.resized(offset, ty, Unsigned)?;
        let count = self.resized(count, ty, Unsigned)?;
        let all_bits = self.splat(ty, width(ty).into())?;
        let unused_bits = self.apply(IntOp::SUB, &[&all_bits, &count], ty)?;
        let at_bottom = self.apply(IntOp::Lshr, &[value, &offset], ty)?;
        let at_top = self.apply(IntOp::SHL, &[&at_bottom, &unused_bits], ty)?;
        let field = self.apply(if sign == Signed { IntOp::Ashr } else { IntOp::Lshr }, &[&at_top, &unused_bits], ty)?;
        let zero = self.splat(ty, 0)?;
        let is_empty = self.apply(IntOp::Compare(Predicate::Eq), &[&count, &zero], &booleans(ty))?;
        self.chosen(&is_empty, &zero, &field)
    }
}
