//! The same bits in another type: cut, extended, joined, or taken as floats.

use std::cmp::Ordering;

use gcndbg_passes::ir::{Type, Value};

use crate::interpreter::code::Reg;
use crate::interpreter::lower::{Lowered, Lowering, Operand};
use crate::interpreter::opcode::{IntOp, Sign};
use crate::layout::{self, Leaf};

/// A type with as many elements as `model` has.
pub fn like(model: &Type, element: Type) -> Type {
    if let Type::Vector(length, _) = model { Type::Vector(*length, element.into()) } else { element }
}

/// The bits of one element.
pub fn width(ty: &Type) -> u32 {
    layout::bits(layout::element(ty)) as u32
}

/// The type with floats in place of integers of the same width.
pub fn floats(ty: &Type) -> Type {
    match layout::element(ty) {
        Type::Integer(16) => like(ty, Type::Half),
        Type::Integer(32) => like(ty, Type::Float),
        Type::Integer(64) => like(ty, Type::Double),
        _ => ty.clone(),
    }
}

pub fn integers(ty: &Type) -> Type {
    like(ty, Type::Integer(width(ty)))
}

/// The type with an `i1` for each element.
pub fn booleans(ty: &Type) -> Type {
    like(ty, Type::Integer(1))
}

pub(super) fn as_floats(value: &Operand) -> Operand {
    Operand { regs: value.regs.clone(), ty: floats(&value.ty) }
}

pub(super) fn as_integers(value: &Operand) -> Operand {
    Operand { regs: value.regs.clone(), ty: integers(&value.ty) }
}

impl Lowering<'_> {
    /// A constant with these bits in each element.
    pub fn splat(&mut self, ty: &Type, bits: u64) -> Lowered<Operand> {
        let mut words = vec![0; width(ty).div_ceil(64).max(1) as usize];
        words[0] = bits;
        let element = self.operand(&Value::Bits(layout::element(ty).clone(), words))?;
        Ok(Operand::new(element.regs.repeat(layout::length(ty)), ty))
    }

    /// A value for bits that a node leaves undefined.
    pub fn garbage(&mut self, ty: &Type) -> Lowered<Operand> {
        let dwords = vec![Reg::GARBAGE; layout::bits(ty).div_ceil(32) as usize];
        Ok(Operand::new(self.join(&dwords, 32, ty)?, ty))
    }

    /// Each element cut, or extended in this way, to the width of those of `to`.
    pub fn resized(&mut self, value: &Operand, to: &Type, extension: Sign) -> Lowered<Operand> {
        let to = like(&value.ty, Type::Integer(width(to)));
        let value = as_integers(value);
        match width(&to).cmp(&width(&value.ty)) {
            Ordering::Less => self.apply(IntOp::Trunc, &[&value], &to),
            Ordering::Equal => Ok(value),
            Ordering::Greater => self.apply(IntOp::Extend(extension), &[&value], &to),
        }
    }

    /// Each element with garbage above it.
    pub fn any_extended(&mut self, value: &Operand, to: &Type) -> Lowered<Operand> {
        let wide = layout::element(to);
        let mut regs = Vec::new();
        for element in value.elements() {
            let parts = [element, self.garbage(wide)?];
            regs.extend(self.concatenated(&parts, wide)?.regs);
        }
        Ok(Operand::new(regs, to))
    }

    /// The bits from this one on, with zeros past the end.
    pub fn slice(&mut self, value: &Operand, bit: u64, to: &Type) -> Lowered<Operand> {
        let wanted: Vec<_> = layout::leaves(to)?.into_iter().map(|leaf| Leaf { bit: leaf.bit + bit, ..leaf }).collect();
        Ok(Operand::new(self.repack(&value.regs, &layout::leaves(&value.ty)?, &wanted), to))
    }

    /// The bits of some values in a row, the first lowest, as far as `to` reaches.
    pub fn concatenated(&mut self, parts: &[Operand], to: &Type) -> Lowered<Operand> {
        let mut regs = Vec::new();
        let mut leaves = Vec::new();
        let mut end = 0;
        for part in parts {
            regs.extend(&part.regs);
            leaves.extend(layout::leaves(&part.ty)?.into_iter().map(|leaf| Leaf { bit: leaf.bit + end, ..leaf }));
            end += layout::bits(&part.ty);
        }
        Ok(Operand::new(self.repack(&regs, &leaves, &layout::leaves(to)?), to))
    }
}
