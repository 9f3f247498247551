//! Picks and replaces the elements of vectors and the fields of aggregates.

use std::ops::Range;

use gcndbg_passes::ir::Type;

use super::builder::Test;
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::Reg;
use crate::layout;
use crate::ops::{EQUAL, GREATER, Ty};

impl Lowering<'_> {
    /// A `select`. There is one condition for the whole value, or one for each element.
    pub fn select_leaves(&mut self, conditions: &[Reg], yes: &Operand, no: &[Reg]) -> Lowered {
        let leaves = layout::leaves(&yes.ty)?;
        let leaves_each = (leaves.len() / conditions.len()).max(1);
        let select = |(at, leaf): (usize, &layout::Leaf)| {
            self.select(conditions[at / leaves_each], yes.regs[at], no[at], leaf.ty)
        };
        Ok(leaves.iter().enumerate().map(select).collect())
    }

    /// `extractelement`, or with an element `insertelement`. `constant` is the index, where that is known.
    pub fn indexed(
        &mut self,
        vector: &Operand,
        inserted: Option<&Operand>,
        index: &Operand,
        constant: Option<u64>,
    ) -> Lowered {
        let mut elements: Vec<_> = vector.elements().map(|element| element.regs).collect();
        if let Some(known) = constant.map(|known| known as usize).filter(|&known| known < elements.len()) {
            let Some(inserted) = inserted else { return Ok(elements.swap_remove(known)) };
            elements[known] = inserted.regs.clone();
            return Ok(elements.concat());
        }
        let (index, index_ty) = index.single()?;
        let leaves = layout::leaves(layout::element(&vector.ty))?;
        let length = self.number(elements.len() as u64);
        let mut extracted = elements[0].clone();
        for (position, element) in elements.iter_mut().enumerate() {
            let position = self.number(position as u64);
            let is_here = self.compare(EQUAL, Ty::U64, index, position);
            for (word, leaf) in leaves.iter().enumerate() {
                match inserted {
                    Some(inserted) => element[word] = self.select(is_here, inserted.regs[word], element[word], leaf.ty),
                    None => extracted[word] = self.select(is_here, element[word], extracted[word], leaf.ty),
                }
            }
        }
        let regs = if inserted.is_some() { elements.concat() } else { extracted };
        for (&reg, leaf) in regs.iter().zip(leaves.iter().cycle()) {
            let is_outside = Test::compare(GREATER | EQUAL, Ty::U64, index, length);
            self.guard(is_outside, "the length of its vector", &[(index, index_ty)], Some((reg, leaf.ty)));
        }
        Ok(regs)
    }
}

/// The elements that a mask picks from two vectors. A negative number picks `missing`.
pub fn shuffled(first: &Operand, second: &Operand, mask: &[i32], missing: &Operand) -> Vec<Reg> {
    let elements: Vec<_> = first.elements().chain(second.elements()).collect();
    let pick = |index: i32| usize::try_from(index).ok().and_then(|index| elements.get(index)).unwrap_or(missing);
    mask.iter().flat_map(|&index| pick(index).regs.clone()).collect()
}

/// Which of an aggregate's leaves belong to the field that some indices lead to.
pub fn leaves_of_field(mut ty: &Type, indices: &[u32]) -> Lowered<Range<usize>> {
    let mut start = 0;
    for &index in indices {
        for earlier in 0..index as usize {
            start += layout::leaves(layout::field(ty, earlier))?.len();
        }
        ty = layout::field(ty, index as usize);
    }
    Ok(start..start + layout::leaves(ty)?.len())
}
