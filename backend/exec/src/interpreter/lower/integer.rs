//! Integer instructions and intrinsics on one element, with the guards for what their flags promise.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::builder::Test;
use super::{Lowered, Lowering, Operand, scalar_type};
use crate::interpreter::code::{MicroOp, Reg, WideOp, WideType};
use crate::interpreter::opcode::{Arithmetic, IntOp, ScalarOp, Sign, Unmodelled};
use crate::interpreter::shadow::Propagation;
use crate::layout;
use crate::ops::alu::Alu;
use crate::ops::integer::*;
use crate::ops::{EQUAL, Env, GREATER, Op, Ty};

impl Lowering<'_> {
    pub fn int_op(&mut self, op: IntOp, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        let first = &operands[0];
        if matches!(op, IntOp::Trunc | IntOp::Extend(Sign::Unsigned)) && flags.is_empty() {
            return self.bitcast(first, to);
        }
        if layout::bits(&first.ty).max(layout::bits(to)) > 64 {
            return self.wide(op.into(), flags, operands, to);
        }
        let ty = op.sign().of(first.single()?.1);
        let result_ty = op.sign().of(scalar_type(to)?);
        let (operation, propagation, arity) = definition(op).ok_or(Unmodelled::Operation)?;
        let operands_used = operands.get(..arity).ok_or(Unmodelled::Operation)?;
        let sources = operands_used.iter().map(|operand| Ok(operand.single()?.0)).collect::<Lowered>()?;
        let shown: Vec<_> = sources.iter().map(|&source| (source, ty)).collect();

        let mut alu = Alu::new(operation, result_ty, &[ty; 3][..arity]);
        match op {
            IntOp::Compare(predicate) => {
                alu.env.immediate = IntOp::relations(predicate).ok_or(Unmodelled::Operation)?
            }
            IntOp::Overflows(..) => alu.env.to = ty,
            // This only serves to make each operand a goal for the inputs.
            IntOp::Min(_) | IntOp::Max(_) => _ = self.compare(GREATER, ty, sources[0], sources[1]),
            IntOp::Div(_) | IntOp::Rem(_) => {
                self.emit(MicroOp::RequireDefined { value: sources[1], purpose: "as its divisor" });
                let fails = Test::new(DIVISION_FAILS, Env::of(ty), &sources);
                self.guard(fails, "the rule that a quotient must exist", &shown, None);
                self.note_width_of_division(&sources, ty);
            }
            _ => {}
        }
        let result = self.run(alu, propagation, &sources);
        for (promise, is_broken) in self.int_promises(op, flags, operands, &sources, Env::new(ty, result_ty))? {
            self.guard(is_broken, promise, &shown, Some((result, result_ty)));
        }
        Ok(vec![result])
    }

    /// The code for a 64-bit division goes another way if both operands fit 32 bits, or if the divisor is the larger. These
    /// comparisons only serve to make each way a goal for the inputs.
    fn note_width_of_division(&mut self, sources: &[Reg], ty: Ty) {
        if ty.bits() > 32 && matches!(sources[1], Reg::Local(_)) {
            let both = self.compute(OR, Propagation::Or, Ty::U64, sources);
            let largest = self.number(u32::MAX.into());
            self.compare(GREATER, Ty::U64, both, largest);
            self.compare(GREATER, Ty::U64, sources[1], sources[0]);
        }
    }

    /// Each way in which the result may become poison: what a message calls the promise, and the test that breaks it.
    fn int_promises(
        &mut self,
        op: IntOp,
        flags: Flags,
        operands: &[Operand],
        sources: &[Reg],
        types: Env,
    ) -> Lowered<Vec<(&'static str, Test)>> {
        let ty = types.from;
        let test = |operation| Test::new(operation, Env::of(ty), sources);
        let mut promises = Vec::new();
        let is_shift = matches!(op, IntOp::SHL | IntOp::Lshr | IntOp::Ashr | IntOp::Saturating(Arithmetic::Shl, _));
        if is_shift && !self.known(&operands[1]).is_ok_and(|amount| amount < ty.bits().into()) {
            promises.push(("the width of its shift", test(SHIFT_IS_TOO_FAR)));
        }

        let overflows =
            if let IntOp::Wrapping(arithmetic) = op { overflow_of(arithmetic) } else { NARROWING_OVERFLOWS };
        for (flag, promise, sign) in [(Flags::NUW, "nuw", Sign::Unsigned), (Flags::NSW, "nsw", Sign::Signed)] {
            if flags.contains(flag) {
                promises.push((promise, Test::new(overflows, Env::new(sign.of(ty), sign.of(types.to)), sources)));
            }
        }
        let is_inexact = if let IntOp::Div(_) = op { REMAINDER } else { BITS_SHIFTED_OUT };
        for (flag, promise, is_broken) in [
            (Flags::EXACT, "exact", is_inexact),
            (Flags::DISJOINT, "disjoint", AND),
            (Flags::NNEG, "nneg", SIGNS_DIFFER),
            (Flags::SAMESIGN, "samesign", SIGNS_DIFFER),
        ] {
            if flags.contains(flag) {
                promises.push((promise, test(is_broken)));
            }
        }

        if matches!(op, IntOp::Abs | IntOp::Ctlz | IntOp::Cttz) && self.is_set(&operands[1])? {
            let excluded = self.number(if op == IntOp::Abs { ty.top_bit() } else { 0 });
            promises.push(("its promise", Test::compare(EQUAL, ty, sources[0], excluded)));
        }
        Ok(promises)
    }

    /// An operation that takes or gives an integer of more than 64 bits.
    pub fn wide(&mut self, op: ScalarOp, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        let wide_type = |ty: &Type| layout::format(ty).map_or(WideType::Int(layout::bits(ty) as u32), WideType::Float);
        let sources = operands.iter().map(|operand| self.split(operand, 64)).collect::<Lowered<_>>()?;
        let results: Vec<_> = layout::words(layout::bits(to), 64).iter().map(|_| self.fresh()).collect();
        let from = wide_type(&operands[0].ty);
        self.emit(MicroOp::Wide(WideOp { op, flags, sources, results: results.clone(), from, to: wide_type(to) }));
        self.join(&results, 64, to)
    }
}

/// What an operation computes, how open bits pass through it, and how many sources it has.
fn definition(op: IntOp) -> Option<(Op, Propagation, usize)> {
    use Propagation::*;
    Some(match op {
        IntOp::Wrapping(Arithmetic::Add) => (ADD, Carry, 2),
        IntOp::Wrapping(Arithmetic::Sub) => (SUBTRACT, Borrow, 2),
        IntOp::Wrapping(Arithmetic::Mul) => (MULTIPLY_ADD, Product, 2),
        IntOp::Wrapping(Arithmetic::Shl) => (SHIFT_LEFT, LogicalShift, 2),
        IntOp::Saturating(Arithmetic::Add, _) => (ADD_SATURATING, All, 2),
        IntOp::Saturating(Arithmetic::Sub, _) => (SUBTRACT_SATURATING, All, 2),
        IntOp::Saturating(Arithmetic::Shl, _) => (SHIFT_LEFT_SATURATING, All, 2),
        IntOp::Saturating(Arithmetic::Mul, _) => return None,
        IntOp::Overflows(arithmetic, _) => (overflow_of(arithmetic), All, 2),
        IntOp::Div(_) => (DIVIDE, All, 2),
        IntOp::Rem(_) => (REMAINDER, All, 2),
        IntOp::And => (AND, And, 2),
        IntOp::Or => (OR, Or, 2),
        IntOp::Xor => (XOR, Xor, 2),
        IntOp::Lshr => (SHIFT_RIGHT, LogicalShift, 2),
        IntOp::Ashr => (SHIFT_RIGHT_SIGNED, Shift, 2),
        IntOp::Fshl => (FUNNEL_LEFT, Shift, 3),
        IntOp::Fshr => (FUNNEL_RIGHT, Shift, 3),
        IntOp::Trunc | IntOp::Extend(Sign::Unsigned) => (EXTEND, Resize, 1),
        IntOp::Extend(Sign::Signed) => (EXTEND, Shuffle, 1),
        IntOp::Bswap => (REVERSE_BYTES, Shuffle, 1),
        IntOp::Bitreverse => (REVERSE_BITS, Shuffle, 1),
        IntOp::Abs => (ABSOLUTE, All, 1),
        IntOp::Ctpop => (COUNT_ONES, All, 1),
        IntOp::Ctlz => (LEADING_ZEROS, All, 1),
        IntOp::Cttz => (TRAILING_ZEROS, All, 1),
        IntOp::Min(_) => (MIN, All, 2),
        IntOp::Max(_) => (MAX, All, 2),
        IntOp::ThreeWayCompare(_) => (THREE_WAY, All, 2),
        IntOp::Compare(_) => (COMPARE, Compare, 2),
    })
}

fn overflow_of(arithmetic: Arithmetic) -> Op {
    match arithmetic {
        Arithmetic::Add => ADD_OVERFLOWS,
        Arithmetic::Sub => SUBTRACT_OVERFLOWS,
        Arithmetic::Mul => MULTIPLY_OVERFLOWS,
        Arithmetic::Shl => SHIFT_OVERFLOWS,
    }
}
