//! Compares what a real GPU has left in a buffer with the IR, and with the emulator.

use std::borrow::Cow;

use super::data_type::DataTypes;
use super::sides::{DWORD, Sides};
use crate::emulator::{Memory, Region};
use crate::interpreter::{Expected, Program};
use crate::ops::Ty;
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::launch::Buffer;

/// Hardware sums a matrix product in its own order. So a float that comes of one may be off by this part of the largest.
const MATRIX_SLACK: f64 = 1.0 / 64.0;

/// An element that the IR stores, and that the GPU has got wrong.
pub struct Miss {
    pub item: WorkItem,
    pub emulator: Likeness,
}

/// Whose value the emulator has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Gpu,
    Ir,
    Neither,
}

/// What a GPU has left in the buffer of one allocation.
pub struct Observed<'a> {
    pub allocation: Allocation,
    pub buffer: &'a Buffer,
    pub has_matrices: bool,
}

impl Observed<'_> {
    /// `memory` is what the emulator has left on the launch of `expected`.
    pub fn misses(&self, program: &Program, expected: &Expected, memory: &Memory) -> Vec<Miss> {
        let Some((allocation, stored)) = expected.results.iter().find(|(own, _)| *own == self.allocation) else {
            return Vec::new();
        };
        let Some(emulated) = Sides::new(allocation, stored, memory) else { return Vec::new() };
        let gpu = Sides { allocation, stored, region: &Region::filled(None, 0, Cow::Borrowed(self.buffer)) };
        let mut types = DataTypes::new(program);
        let mut slacks = Vec::<(Ty, f64)>::new();
        let mut misses = Vec::new();
        let mut last = None;
        let dwords = stored.iter().flat_map(|(start, page)| (start..start + page.len() as i64).step_by(DWORD as usize));
        for offset in dwords {
            let Some(store) = gpu.store_at(offset) else { continue };
            let ty = types.of_store(store.site);
            for element in gpu.wrong_elements(offset, ty) {
                // Both dwords of a wider element name it.
                if last.replace((element.index, ty)) == Some((element.index, ty)) {
                    continue;
                }
                let slack = match slacks.iter().find(|(own, _)| *own == ty) {
                    Some(&(_, slack)) => slack,
                    None => {
                        let slack = self.slack(&gpu, ty, &mut types);
                        slacks.push((ty, slack));
                        slack
                    }
                };
                let is_near = |one, other| is_within(slack, ty, [one, other]);
                let Some(item) = element.item.filter(|_| !is_near(element.actual, element.expected)) else { continue };
                let own = emulated.wrong_elements(offset, ty).into_iter().find(|own| own.index == element.index);
                let emulator = match own {
                    Some(own) if is_near(own.actual, element.actual) => Likeness::Gpu,
                    Some(_) => Likeness::Neither,
                    None => Likeness::Ir,
                };
                misses.push(Miss { item, emulator });
            }
        }
        misses
    }

    /// How far a value of this type may be off.
    fn slack(&self, gpu: &Sides, ty: Ty, types: &mut DataTypes) -> f64 {
        if self.has_matrices { MATRIX_SLACK * largest_stored(gpu, ty, types) } else { 0.0 }
    }
}

/// Whether two values are the same, or are floats that differ by less than `slack`.
fn is_within(slack: f64, ty: Ty, [one, other]: [u64; 2]) -> bool {
    one == other || ty.format().is_some_and(|format| (format.decode(one) - format.decode(other)).abs() < slack)
}

/// The largest finite magnitude that the IR stores with this type.
fn largest_stored(sides: &Sides, ty: Ty, types: &mut DataTypes) -> f64 {
    let Some(format) = ty.format() else { return 0.0 };
    let size = i64::from(ty.bits() / 8);
    let values = sides.stored_elements(ty, types).into_iter().map(|each| sides.expected(each.index * size, size).bits);
    values.map(|bits| format.decode(bits).abs()).filter(|value| value.is_finite()).fold(0.0, f64::max)
}
