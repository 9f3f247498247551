//! Addresses through a buffer resource, the 128-bit descriptor that AMD's manuals call V#.

use gcndbg_isa::{BitField, Subtarget, feature};

use super::ones;

// The fields of a resource's low 64 bits.
const BASE_ADDRESS: BitField = BitField::new(0, 48);
const STRIDE: BitField = BitField::new(48, 14);
const SWIZZLE_ENABLE: BitField = BitField::bit(63);
const WIDE_SWIZZLE_ENABLE: BitField = BitField::new(62, 2);

// The fields of its high 64 bits.
const NUM_RECORDS: BitField = BitField::new(0, 32);
/// A swizzled element has `2 << ELEMENT_SIZE` bytes.
const ELEMENT_SIZE: BitField = BitField::new(51, 2);
/// `8 << INDEX_STRIDE` indices are interleaved.
const INDEX_STRIDE: BitField = BitField::new(53, 2);
/// The lane's number is added to the index.
const ADD_TID_ENABLE: BitField = BitField::bit(55);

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
    pub fn new(low: u64, high: u64, subtarget: &Subtarget) -> Self {
        let element = if subtarget.has(feature::BUFFER_ELEMENT_SIZE) { 2 << ELEMENT_SIZE.get(high) } else { 4 };
        Self {
            base: BASE_ADDRESS.get(low),
            stride: STRIDE.get(low),
            records: NUM_RECORDS.get(high),
            swizzle: swizzle_enable(subtarget).is_set(low).then_some((element, 8 << INDEX_STRIDE.get(high))),
            adds_lane: ADD_TID_ENABLE.is_set(high),
        }
    }

    /// The four dwords of the resource for scratch memory, in which the dwords of a wave's lanes take turns.
    pub fn for_scratch(base: u64, subtarget: &Subtarget) -> [u32; 4] {
        let low = BASE_ADDRESS.place(base) | swizzle_enable(subtarget).place(1);
        let high = NUM_RECORDS.mask()
            | ELEMENT_SIZE.place(subtarget.has(feature::BUFFER_ELEMENT_SIZE).into())
            | INDEX_STRIDE.place((subtarget.wave_size / 8).ilog2().into())
            | ADD_TID_ENABLE.mask();
        [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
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

fn swizzle_enable(subtarget: &Subtarget) -> BitField {
    if subtarget.has(feature::WIDE_SWIZZLE_ENABLE) { WIDE_SWIZZLE_ENABLE } else { SWIZZLE_ENABLE }
}

/// The place of a byte when the elements of `group` neighbours take turns.
pub fn interleaved(offset: u64, index: u64, element: u64, group: u64) -> u64 {
    (offset / element * group + index % group) * element + offset % element
}
