//! The nodes on floats that are not just one operation of the IR.

use gcndbg_passes::ir::{Predicate, Type};

use super::Node;
use super::bits::{as_floats, as_integers, booleans, floats, integers, like, width};
use crate::interpreter::lower::{Lowered, Lowering, Operand};
use crate::interpreter::opcode::{FloatNode, FloatOp, IntOp, Unmodelled};
use crate::ops::Rounding;

/// In the order of `llvm::RoundingMode`.
const ROUNDING_MODES: [Rounding; 4] = [Rounding::Zero, Rounding::Nearest, Rounding::Up, Rounding::Down];

impl Lowering<'_> {
    pub fn float_node(&mut self, op: FloatNode, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        use FloatNode::*;
        let [first, others @ ..] = operands else { return Err(Unmodelled::Operation) };
        let a = as_floats(first);
        let to = node.result();
        let float_result = floats(to);
        let flags = node.flags;
        let value = match (op, others) {
            (Compare, [b]) => self.compared(node, &a, &as_floats(b))?,
            (Convert, _) if width(to) == width(&a.ty) => a,
            (Convert, _) => self.apply_flagged(FloatOp::Fptrunc, flags, &[a], &float_result)?,
            (FromF16 | FromBf16, _) => {
                let narrow = self.slice(first, 0, if op == FromF16 { &Type::Half } else { &Type::Bfloat })?;
                self.apply_flagged(FloatOp::Fpext, flags, &[narrow], &float_result)?
            }
            (ToF16, _) => self.apply_flagged(FloatOp::Fptrunc, flags, &[a], &Type::Half)?,
            (ToBf16, _) => self.apply_flagged(FloatOp::Fptrunc, flags, &[a], &Type::Bfloat)?,
            (FptruncRound, [mode]) => {
                let rounding = *ROUNDING_MODES.get(self.known(mode)? as usize).ok_or(Unmodelled::Operation)?;
                self.apply_flagged(FloatOp::FptruncRound(rounding), flags, &[a], &float_result)?
            }
            (FromInt(sign), _) => self.apply_flagged(FloatOp::FromInt(sign), flags, &operands[..1], &float_result)?,
            (ToInt(op), _) => self.apply_flagged(op, flags, &[a], to)?,
            (ToIntSaturating(sign), _) => {
                let bits = others.first().map_or(Ok(width(to).into()), |bits| self.known(bits))?;
                let narrow =
                    self.apply(FloatOp::ToIntSaturating(sign), &[&a], &like(to, Type::Integer(bits as u32)))?;
                self.resized(&narrow, to, sign)?
            }
            (WithExponent(op), [exponent]) => self.apply_flagged(op, flags, &[a, exponent.clone()], &float_result)?,
            (IsFpclass, [mask]) => self.apply_flagged(FloatOp::IsFpclass, flags, &[a, mask.clone()], &booleans(to))?,
            (Fmad, [b, c]) => {
                let product = self.apply(FloatOp::Mul, &[&a, &as_floats(b)], &float_result)?;
                self.apply_flagged(FloatOp::Add, flags, &[product, as_floats(c)], &float_result)?
            }
            (CopySign, [sign]) => {
                let zero = self.splat(&integers(&sign.ty), 0)?;
                let is_negative =
                    self.apply(IntOp::Compare(Predicate::Slt), &[&as_integers(sign), &zero], &booleans(&sign.ty))?;
                let positive = self.apply(FloatOp::Abs, &[&a], &float_result)?;
                let negative = self.apply(FloatOp::Neg, &[&positive], &float_result)?;
                self.chosen(&is_negative, &negative, &positive)?
            }
            (Frexp, []) => {
                let exponent_ty = node.results.get(1).ok_or(Unmodelled::Operation)?;
                let mantissa = self.apply(FloatOp::FrexpMantissa, &[&a], &a.ty)?;
                return Ok(vec![mantissa, self.apply(FloatOp::FrexpExponent, &[&a], exponent_ty)?]);
            }
            (Clamp, []) => {
                let clamp = |this: &mut Self, element: &[Operand], _: &Type| {
                    let (value, ty) = element[0].single()?;
                    Ok(vec![this.clamp(value, ty, flags)])
                };
                Operand::new(self.elementwise(&[a], to, clamp)?, to)
            }
            (DivScale, [denominator, numerator]) => {
                let regs = self.div_scale([&a, denominator, numerator], flags)?;
                return Ok(vec![Operand::new(vec![regs[0]], to), Operand::new(vec![regs[1]], &Type::Integer(1))]);
            }
            _ => return Err(Unmodelled::Operation),
        };
        Ok(vec![value])
    }
}
