//! The addresses of a tensor copy on gfx1250, from the descriptor that section 10.11 of AMD's CDNA5 manual calls D#.
//!
//! A tile of up to five dimensions lies densely in LDS, with the first varying fastest. In global memory each further
//! dimension has its own stride. The tensor's sizes count from the tile's start. Past them, a load gives 0 and a store does
//! nothing.

use std::ops::Range;

use gcndbg_isa::Direction;

use super::ones;
use crate::runtime::barriers::LDS_BARRIER_BYTES;

/// The dwords of the four groups of a descriptor.
pub const DWORDS: usize = 20;
/// The dword that has the address in LDS.
pub const LDS_ADDRESS_DWORD: usize = 1;
/// The dword that has the address of a barrier in LDS, and how many bytes that field can tell apart.
pub const BARRIER_ADDRESS_DWORD: usize = BARRIER_ADDRESS.start / 32;
pub const BARRIER_REACH: u64 = LDS_BARRIER_BYTES << (BARRIER_ADDRESS.end - BARRIER_ADDRESS.start);
/// A larger tile fits in no LDS.
const MOST_BYTES: u64 = 1 << 20;

// The first bit of each group but the first.
const GROUP_1: usize = 128;
const GROUP_2: usize = 384;
const GROUP_3: usize = 512;

const COUNT: Range<usize> = 0..2;
const HAS_WIDE_INDICES: Range<usize> = 30..31;
const GATHERS: Range<usize> = 31..32;
const GLOBAL_ADDRESS: Range<usize> = 64..121;
const DATA_SIZE: Range<usize> = GROUP_1 + 16..GROUP_1 + 18;
const ARRIVES_AT_BARRIER: Range<usize> = GROUP_1 + 18..GROUP_1 + 19;
const ITERATES: Range<usize> = GROUP_1 + 19..GROUP_1 + 20;
const PADS: Range<usize> = GROUP_1 + 20..GROUP_1 + 21;
const PAD_INTERVAL: Range<usize> = GROUP_1 + 22..GROUP_1 + 25;
const PAD_AMOUNT: Range<usize> = GROUP_1 + 25..GROUP_1 + 32;
const BARRIER_ADDRESS: Range<usize> = GROUP_1 + 32..GROUP_1 + 48;

// For each dimension, the first bit of a field of 32, 16 and 48 bits. The first dimension has no stride.
const TENSOR_SIZES: [usize; 5] = [GROUP_1 + 48, GROUP_1 + 80, GROUP_2, GROUP_2 + 32, GROUP_3 + 48];
const TILE_SIZES: [usize; 5] = [GROUP_1 + 112, GROUP_1 + 128, GROUP_1 + 144, GROUP_2 + 112, GROUP_3 + 80];
const STRIDES: [usize; 4] = [GROUP_1 + 160, GROUP_1 + 208, GROUP_2 + 64, GROUP_3];

pub struct Tile {
    pub element_bytes: usize,
    /// The address of the barrier in LDS at which the copy arrives once it is done.
    pub barrier: Option<u64>,
    global: u64,
    lds: u64,
    /// It has none if nothing is copied.
    dimensions: Vec<Dimension>,
    /// In gather mode, the row of the tensor for each row of the tile.
    rows: Option<Vec<u64>>,
    padding: Option<Padding>,
}

/// All in elements.
struct Dimension {
    tile: u64,
    tensor: u64,
    stride: u64,
}

/// LDS has a gap of `amount` bytes after each `interval`.
struct Padding {
    interval: u64,
    amount: u64,
}

pub struct Element {
    /// It is `None` past the tensor's end.
    pub global: Option<u64>,
    pub lds: u64,
}

impl Tile {
    /// An error names what is not modelled.
    pub fn new(descriptor: &[u32; DWORDS], direction: Direction) -> Result<Self, &'static str> {
        let field = |bits: Range<usize>| {
            let dwords = descriptor[bits.start / 32..].iter().take(3);
            let window = dwords.rfold(0, |window, &dword| window << 32 | u128::from(dword));
            (window >> (bits.start % 32)) as u64 & ones(bits.len() as u32)
        };
        let is_set = |bit| field(bit) == 1;
        let at = |first: usize, width: usize| field(first..first + width);
        let most_dimensions = match field(COUNT) {
            0 => 0,
            _ if is_set(ITERATES) => return Err("a tensor copy that iterates"),
            _ if is_set(GATHERS) => 2,
            _ => TILE_SIZES.len(),
        };
        let dimension = |axis: usize| Dimension {
            tile: at(TILE_SIZES[axis], 16),
            tensor: at(TENSOR_SIZES[axis], 32),
            stride: axis.checked_sub(1).map_or(1, |further| at(STRIDES[further], 48)),
        };
        let mut dimensions: Vec<_> = (0..most_dimensions).map(dimension).collect();
        // A tile size of 0 means that the tile lacks the dimension.
        while !is_set(GATHERS) && dimensions.pop_if(|last| last.tile == 0).is_some() {}

        let index_bits = if is_set(HAS_WIDE_INDICES) { 32 } else { 16 };
        let indices = (GROUP_2..32 * DWORDS).step_by(index_bits).map(|first| at(first, index_bits));
        let padding = Padding { interval: 8 << field(PAD_INTERVAL), amount: 4 * (field(PAD_AMOUNT) + 1) };
        let arrives = field(COUNT) != 0 && is_set(ARRIVES_AT_BARRIER);
        let tile = Self {
            element_bytes: 1 << field(DATA_SIZE),
            barrier: arrives.then(|| field(BARRIER_ADDRESS) * LDS_BARRIER_BYTES),
            global: field(GLOBAL_ADDRESS),
            lds: descriptor[LDS_ADDRESS_DWORD].into(),
            dimensions,
            rows: is_set(GATHERS).then(|| indices.collect()),
            padding: (is_set(PADS) && direction == Direction::ToLds).then_some(padding),
        };
        let lacks_indices = |rows: &Vec<u64>| tile.dimensions.get(1).is_some_and(|own| own.tile > rows.len() as u64);
        if tile.rows.as_ref().is_some_and(lacks_indices) {
            return Err("a gather of more rows than it has indices");
        }
        if tile.len() > MOST_BYTES / tile.element_bytes as u64 {
            return Err("a tile that is larger than LDS");
        }
        Ok(tile)
    }

    pub fn elements(&self) -> impl Iterator<Item = Element> {
        (0..self.len()).map(|number| {
            let dense = number * self.element_bytes as u64;
            let gaps = self.padding.as_ref().map_or(0, |padding| dense / padding.interval * padding.amount);
            Element { global: self.global_address(number), lds: self.lds + dense + gaps }
        })
    }

    fn len(&self) -> u64 {
        self.dimensions.iter().map(|dimension| dimension.tile).reduce(u64::saturating_mul).unwrap_or(0)
    }

    fn global_address(&self, mut number: u64) -> Option<u64> {
        let mut offset = 0_u64;
        for (axis, dimension) in self.dimensions.iter().enumerate() {
            let in_tile = number % dimension.tile;
            number /= dimension.tile;
            let position = self.rows.as_ref().filter(|_| axis == 1).map_or(in_tile, |rows| rows[in_tile as usize]);
            if position >= dimension.tensor {
                return None;
            }
            offset = offset.wrapping_add(position.wrapping_mul(dimension.stride));
        }
        let address = self.global.wrapping_add(offset.wrapping_mul(self.element_bytes as u64));
        Some(address & ones(GLOBAL_ADDRESS.len() as u32))
    }
}
