//! The nodes that only move or choose bits.

use gcndbg_passes::ir::Type;

use super::bits::{booleans, like, width};
use super::{Node, NodeDetail};
use crate::interpreter::lower::elements::shuffled;
use crate::interpreter::lower::{Lowered, Lowering, Operand};
use crate::interpreter::opcode::{Rearrangement, ScalarOp, Sign, Unmodelled};
use crate::layout;

impl Lowering<'_> {
    pub fn rearrangement(&mut self, op: Rearrangement, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        use Rearrangement::*;
        let to = node.result();
        let element = layout::element(to);
        let element_bits = u64::from(width(to));
        let value = match (op, operands) {
            (Bitcast, [value, ..]) => self.slice(value, 0, to)?,
            (Resize(sign), [value]) => self.resized(value, to, sign)?,
            (AnyExtend, [value]) => self.any_extended(value, to)?,
            (SignExtendInReg, [value, bits]) => {
                let narrow = self.resized(value, &Type::Integer(self.known(bits)? as u32), Sign::Unsigned)?;
                self.resized(&narrow, to, Sign::Signed)?
            }
            (ExtendVectorInReg(extension), [value]) => {
                let low = self.slice(value, 0, &like(to, layout::element(&value.ty).clone()))?;
                match extension {
                    Some(sign) => self.resized(&low, to, sign)?,
                    None => self.any_extended(&low, to)?,
                }
            }
            (Concatenate, _) => self.concatenated(operands, to)?,
            (Unmerge, [value]) => {
                let part = |(index, ty): (u64, &Type)| self.slice(value, index * layout::bits(ty), ty);
                return (0..).zip(node.results).map(part).collect();
            }
            (BuildVector, _) => {
                let mut parts =
                    operands.iter().map(|each| self.slice(each, 0, element)).collect::<Lowered<Vec<_>>>()?;
                parts.push(self.garbage(to)?);
                self.concatenated(&parts, to)?
            }
            (ExtractHalf, [value, index]) => self.slice(value, self.known(index)? * layout::bits(to), to)?,
            (ExtractSubvector, [value, index]) => self.slice(value, self.known(index)? * element_bits, to)?,
            (ExtractBits, [value, bit]) => self.slice(value, self.known(bit)?, to)?,
            (InsertSubvector, [value, part, index]) => {
                self.inserted(value, part, self.known(index)? * element_bits, to)?
            }
            (InsertBits, [value, part, bit]) => self.inserted(value, part, self.known(bit)?, to)?,
            (ExtractVectorElt, [vector, index]) => {
                let regs = self.indexed(vector, None, index, self.known(index).ok())?;
                self.any_extended(&Operand::new(regs, layout::element(&vector.ty)), to)?
            }
            (InsertVectorElt, [vector, value, index]) => {
                let value = self.slice(value, 0, element)?;
                Operand::new(self.indexed(vector, Some(&value), index, self.known(index).ok())?, to)
            }
            (Shuffle, [first, second]) => {
                let NodeDetail::Mask(mask) = node.detail else { return Err("this mask".into()) };
                Operand::new(shuffled(first, second, mask, &self.garbage(element)?), to)
            }
            (Select, [condition, yes, no]) => self.chosen(condition, yes, no)?,
            (AddrSpaceCast, [value, from, into]) => {
                let pointers_into = |space| like(to, Type::Pointer { address_space: space as u32 });
                let pointer = Operand { regs: value.regs.clone(), ty: pointers_into(self.known(from)?) };
                self.apply(ScalarOp::AddrSpaceCast, &[&pointer], &pointers_into(self.known(into)?))?
            }
            _ => return Err(Unmodelled::Operation),
        };
        Ok(vec![value])
    }

    /// `value` with `part` in place of its bits from `start` on.
    fn inserted(&mut self, value: &Operand, part: &Operand, start: u64, to: &Type) -> Lowered<Operand> {
        let end = start + layout::bits(&part.ty);
        let below = self.slice(value, 0, &Type::Integer(start as u32))?;
        let above = self.slice(value, end, &Type::Integer(layout::bits(to).saturating_sub(end) as u32))?;
        self.concatenated(&[below, part.clone(), above], to)
    }

    /// A `select` by the lowest bit of each element of the condition.
    pub fn chosen(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Lowered<Operand> {
        let conditions = self.resized(condition, &booleans(&condition.ty), Sign::Unsigned)?;
        let no = self.slice(no, 0, &yes.ty)?;
        Ok(Operand::new(self.select_leaves(&conditions.regs, yes, &no.regs)?, &yes.ty))
    }
}
