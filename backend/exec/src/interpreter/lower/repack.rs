//! Moves a value's bits into other leaves, as a `bitcast` does, or into words for an operation that takes those.

use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Field, MicroOp, PoisonIn, Reg};
use crate::layout::{self, Leaf};

impl Lowering<'_> {
    /// A value's bits in another type, cut or filled with zeros.
    pub fn bitcast(&mut self, value: &Operand, to: &Type) -> Lowered {
        let regs = self.repack(&value.regs, &layout::leaves(&value.ty)?, &layout::leaves(to)?);
        self.with_whole_poison(regs, to)
    }

    /// Lets the poison in any word of a wide integer reach its other words.
    pub fn with_whole_poison(&mut self, regs: Vec<Reg>, ty: &Type) -> Lowered {
        let element = layout::element(ty);
        let Type::Integer(65..) = element else { return Ok(regs) };
        let leaves = layout::leaves(element)?;
        let mut whole = Vec::new();
        for words in regs.chunks(leaves.len()) {
            for (own, leaf) in leaves.iter().enumerate() {
                let field = |(position, &source): (usize, &Reg)| {
                    let width = if position == own { leaf.ty.bits() } else { 0 };
                    Field { source, from: 0, to: 0, width, poison: PoisonIn::Result }
                };
                let fields = words.iter().enumerate().map(field).collect();
                whole.push(self.define(|result| MicroOp::Repack { fields, result, ty: leaf.ty }));
            }
        }
        Ok(whole)
    }

    /// The same bits in other leaves. Bits that no old leaf covers are zero.
    pub fn repack(&mut self, regs: &[Reg], from: &[Leaf], to: &[Leaf]) -> Vec<Reg> {
        self.repack_with(PoisonIn::Result, regs, from, to)
    }

    /// A value's bits in leaves that only carry them, so that each element keeps its own poison.
    pub fn carried(&mut self, value: &Operand, carriers: &[Leaf]) -> Lowered {
        Ok(self.repack_with(PoisonIn::Field, &value.regs, &layout::leaves(&value.ty)?, carriers))
    }

    fn repack_with(&mut self, poison: PoisonIn, regs: &[Reg], from: &[Leaf], to: &[Leaf]) -> Vec<Reg> {
        let end = |leaf: &Leaf| leaf.bit + u64::from(leaf.ty.bits());
        let mut repacked = Vec::new();
        for new in to {
            let first = from.partition_point(|old| end(old) <= new.bit);
            let overlapping = from.iter().zip(regs).skip(first).take_while(|(old, _)| old.bit < end(new));
            let field = |(old, &source): (&Leaf, &Reg)| {
                let start = old.bit.max(new.bit);
                let width = (end(old).min(end(new)) - start) as u32;
                Field { source, from: (start - old.bit) as u32, to: (start - new.bit) as u32, width, poison }
            };
            let fields: Vec<_> = overlapping.map(field).collect();
            repacked.push(match &fields[..] {
                [only] if only.width == new.ty.bits() && only.width == from[first].ty.bits() => only.source,
                _ => self.define(|result| MicroOp::Repack { fields, result, ty: new.ty }),
            });
        }
        repacked
    }

    /// A value's bits as integers of this width.
    pub fn split(&mut self, operand: &Operand, width: u64) -> Lowered {
        self.carried(operand, &layout::words(layout::bits(&operand.ty), width))
    }

    /// The reverse of `split`. Bits beyond the type are dropped.
    pub fn join(&mut self, regs: &[Reg], width: u64, ty: &Type) -> Lowered {
        let words = layout::words(width * regs.len() as u64, width);
        Ok(self.repack(regs, &words, &layout::leaves(ty)?))
    }
}
