//! The same bits in another type: cut, extended, joined, or taken as floats.

use gcndbg_passes::ir::{Type, Value};

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::Reg;
use crate::layout::{self, Leaf};

/// As many elements as `shape` has.
pub(super) fn like(shape: &Type, element: Type) -> Type {
    if let Type::Vector(length, _) = shape { Type::Vector(*length, element.into()) } else { element }
}

pub(super) fn width(ty: &Type) -> u32 {
    layout::bits(layout::element(ty)) as u32
}

pub(super) fn floats(ty: &Type) -> Type {
    match layout::element(ty) {
        Type::Integer(16) => like(ty, Type::Half),
        Type::Integer(32) => like(ty, Type::Float),
        Type::Integer(64) => like(ty, Type::Double),
        _ => ty.clone(),
    }
}

pub(super) fn integers(ty: &Type) -> Type {
    like(ty, Type::Integer(width(ty)))
}

pub(super) fn as_floats(value: &Operand) -> Operand {
    Operand { regs: value.regs.clone(), ty: floats(&value.ty) }
}

pub(super) fn as_integers(value: &Operand) -> Operand {
    Operand { regs: value.regs.clone(), ty: integers(&value.ty) }
}

impl Lowering<'_> {
    pub(super) fn splat(&mut self, ty: &Type, bits: u64) -> Lowered<Operand> {
        let element =
            self.operand(&Value::Bits(layout::element(ty).clone(), [bits].into_iter().chain([0; 15]).collect()))?;
        Ok(Operand { regs: element.regs.repeat(layout::length(ty)), ty: ty.clone() })
    }

    /// Bits that the program leaves open.
    pub(super) fn dirt(&mut self, ty: &Type) -> Lowered<Operand> {
        let words = layout::bits(ty).div_ceil(32);
        self.slice(
            &Operand {
                regs: vec![Reg::Local(0); words as usize],
                ty: Type::Vector(words as u32, Type::Integer(32).into()),
            },
            0,
            ty,
        )
    }

    /// Each element cut, or extended in this way, to the width of those of `to`.
    pub(super) fn resized(&mut self, value: &Operand, to: &Type, extension: &str) -> Lowered<Operand> {
        let (value, to) = (as_integers(value), like(&value.ty, Type::Integer(width(to))));
        match width(&to).cmp(&width(&value.ty)) {
            std::cmp::Ordering::Less => self.apply("trunc", &[&value], &to),
            std::cmp::Ordering::Equal => Ok(value),
            std::cmp::Ordering::Greater => self.apply(extension, &[&value], &to),
        }
    }

    pub(super) fn any_extended(&mut self, value: &Operand, to: &Type) -> Lowered<Operand> {
        let (element, mut regs) = (layout::element(to), Vec::new());
        for own in value.elements() {
            let parts = [own, self.dirt(element)?];
            regs.extend(self.concatenated(&parts, element)?.regs);
        }
        Ok(Operand { regs, ty: to.clone() })
    }

    /// The bits from this one on, with zeros past the end.
    pub(super) fn slice(&mut self, value: &Operand, bit: u64, to: &Type) -> Lowered<Operand> {
        let wanted: Vec<_> = layout::leaves(to)?.into_iter().map(|leaf| Leaf { bit: leaf.bit + bit, ..leaf }).collect();
        Ok(Operand { regs: self.repack(&value.regs, &layout::leaves(&value.ty)?, &wanted), ty: to.clone() })
    }

    pub(super) fn concatenated(&mut self, parts: &[Operand], to: &Type) -> Lowered<Operand> {
        let (mut regs, mut leaves, mut end) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            regs.extend(&part.regs);
            leaves.extend(layout::leaves(&part.ty)?.into_iter().map(|leaf| Leaf { bit: leaf.bit + end, ..leaf }));
            end += layout::bits(&part.ty);
        }
        Ok(Operand { regs: self.repack(&regs, &leaves, &layout::leaves(to)?), ty: to.clone() })
    }
}
