//! Addresses through a buffer resource. The fields are where LLVM's `SIInstrInfo::getScratchRsrcWords23` and its lowering
//! of `llvm.amdgcn.make.buffer.rsrc` put them.

use super::ones;
use crate::Chip;

#[derive(Debug, Clone, Copy)]
pub struct Resource {
    pub base: u64,
    stride: u64,
    records: u64,
    /// The size of an element and the number of indices that are interleaved.
    swizzle: Option<(u64, u64)>,
    adds_lane: bool,
}

/// Where one lane goes within a buffer.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub index: Option<u32>,
    pub offset: u32,
    /// It is left out of the range check and the swizzle.
    pub scalar_offset: u32,
    pub lane: usize,
}

impl Resource {
    pub fn new(low: u64, high: u64, chip: &Chip) -> Self {
        let word3 = high >> 32;
        let element = if chip.generation <= 8 { 2 << (word3 >> 19 & 3) } else { 4 };
        let swizzles = low >> if chip.generation >= 11 { 62 } else { 63 } != 0;
        Self {
            base: low & ones(48),
            stride: low >> 48 & ones(14),
            records: high & ones(32),
            swizzle: swizzles.then_some((element, 8 << (word3 >> 21 & 3))),
            adds_lane: word3 >> 23 & 1 == 1,
        }
    }

    /// The four words of a resource for scratch memory.
    pub fn for_scratch(base: u64, chip: &Chip) -> [u32; 4] {
        let swizzle = if chip.generation >= 11 { 1 << 30 } else { 1 << 31 };
        let element = u32::from(chip.generation <= 8) << 19;
        let interleave = (chip.wave_size.ilog2() - 3) << 21;
        [base as u32, (base >> 32) as u32 | swizzle, u32::MAX, element | interleave | 1 << 23]
    }

    /// The address of up to a dword, unless it is out of range: then a load gives 0 and a store does nothing.
    pub fn address(&self, at: Position, bytes: u32) -> Option<u64> {
        let offset = u64::from(at.offset);
        let in_range = match at.index {
            _ if self.adds_lane => true,
            Some(index) if self.stride != 0 => u64::from(index) < self.records,
            _ => offset + u64::from(bytes) <= self.records * self.stride.max(1),
        };
        let index = u64::from(at.index.unwrap_or(0)) + if self.adds_lane { at.lane as u64 } else { 0 };
        let within = match self.swizzle {
            Some((element, group)) => index / group * self.stride * group + interleaved(offset, index, element, group),
            None => index * self.stride + offset,
        };
        // The stack pointer is a scalar offset, from which a frame's objects may lie at negative offsets.
        let total = within + u64::from(at.scalar_offset);
        in_range.then_some(self.base + if self.adds_lane { total & ones(32) } else { total })
    }
}

/// The place of a byte when the elements of `group` neighbours take turns.
pub fn interleaved(offset: u64, index: u64, element: u64, group: u64) -> u64 {
    (offset / element * group + index % group) * element + offset % element
}
