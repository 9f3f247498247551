//! The values of one generated input.
//!
//! Each is a function of the seed, its address, and how often the work-item that first reads it has been redrawn. So
//! redrawing one work-item leaves the others as they were. A value's [`Role`] decides its kind: an index is small, and an
//! address leads into the heap. A value with no role follows the input's [`Style`], and favours the edges at which
//! compilers go wrong: signs, carries, the widths of 8, 16 and 24 bits, ±0, NaN, denormals and ties.
//!
//! The order in which this asks for random numbers decides every input, and so the tallies of the tests.

use fastrand::Rng;
use gcndbg_isa::Subtarget;
use rustc_hash::FxHashMap;

use super::resources::{self, ResourcePart};
use super::roles::Role;
use super::survey::Survey;
use crate::interpreter::{Site, Supply};
use crate::layout::{self, CONSTANT, FLAT, GLOBAL, Leaf, PRIVATE};
use crate::ops::{Format, Rounding, Ty, ones};
use crate::runtime::dispatch::{HEAP, WorkItem};

/// After this many redraws the style is [`Style::Small`], and after one more the values are at most 3.
const TAME: u32 = 2;
/// A pointer leads to the start of one of the heap's slots.
const HEAP_SLOTS: u64 = 1 << 14;
const HEAP_SLOT_BYTES: u64 = 1 << 20;
/// The offset of a fat pointer into the heap.
const FAT_POINTER_OFFSET: u64 = 256;
/// The largest of the kernel's constants that serves as the bound of a loop.
const LARGEST_BOUND: u64 = 1023;
/// A byte with these bits set, and those others random, is a moderate float in every format that a matrix can have.
const MATRIX_SET_BITS: u64 = 0x3838_3838_3838_3838;
const MATRIX_RANDOM_BITS: u64 = 0x8707_8707_8707_8707;
/// An odd number with well-mixed bits, which spreads neighbouring addresses over all seeds.
const KEY_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The kind of values that one input has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Edge values among random bits.
    Mixed,
    /// Mostly edge values.
    Edges,
    /// Random integers, and floats that stay finite through a long computation.
    Plain,
    /// Small integers and halves, with which float arithmetic is exact.
    Small,
}

pub struct Values<'a> {
    pub survey: &'a Survey,
    pub subtarget: Subtarget,
    pub seed: u64,
    pub style: Style,
    /// How large a count or an index may be.
    pub size: u64,
    /// How often each work-item's values have been redrawn on their own.
    pub redraws: FxHashMap<WorkItem, u32>,
    /// How often all values have been redrawn, the kernel's arguments too.
    pub all_redraws: u32,
}

impl Supply for Values<'_> {
    fn seed(&self) -> u64 {
        self.seed
    }

    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        let redraws = self.all_redraws + self.redraws.get(&item).copied().unwrap_or(0);
        let mut rng = self.rng(address, redraws);
        if let Some(&range) = self.survey.ranges.get(&site) {
            return within(&mut rng, range, leaf.ty);
        }
        let role = self.survey.roles.of_load(site);
        if let Some(part) =
            self.survey.resource_loads.get(&site).and_then(|ty| resources::part_at(ty, leaf, role.resource))
        {
            return self.resource(part, leaf, address);
        }
        // A tie needs two values that are equal or opposite, so some of a work-item's loads share one.
        if one_in(&mut rng, 8) && leaf.space.is_none() && role == Role::default() {
            let shared = self.draw(&mut self.rng(item.0.into(), redraws), leaf, role, redraws);
            let negates = leaf.ty.format().is_some() && rng.bool();
            return if negates { shared ^ leaf.ty.top_bit() } else { shared };
        }
        self.draw(&mut rng, leaf, role, redraws)
    }
}

impl Values<'_> {
    /// The value of one leaf of the argument at this offset in the kernarg segment. `range` is its attribute.
    pub fn argument(&self, offset: u64, leaf: &Leaf, role: Role, range: Option<[u64; 2]>) -> u64 {
        let mut rng = self.rng(offset << 16 | leaf.bit, self.all_redraws);
        if let Some(range) = range {
            return within(&mut rng, range, leaf.ty);
        }
        let is_wide_integer = leaf.ty.bits() >= 16 && leaf.ty.format().is_none() && leaf.space.is_none();
        let is_size = is_wide_integer && role.is_size();
        if is_size && role.stride && self.style != Style::Mixed {
            // Rows that are at least as long as any size do not overlap.
            let doublings = if role.compared { 0 } else { rng.u32(..3) };
            return self.size << doublings;
        }
        if is_size && matches!(self.style, Style::Plain | Style::Small) && self.all_redraws <= TAME {
            return self.size;
        }
        self.draw(&mut rng, leaf, role, self.all_redraws)
    }

    /// One leaf, at this address, of a resource whose buffer is a slot of the heap. All its leaves agree on which.
    pub fn resource(&self, part: ResourcePart, leaf: &Leaf, address: u64) -> u64 {
        let mut rng = self.rng(address - part.offset as u64, 0);
        let bounds = part.kind.generated_bounds(rng.u64(..), FAT_POINTER_OFFSET);
        let bytes = part.kind.encode(heap_address(&mut rng), bounds, &self.subtarget);
        layout::number(&bytes[part.offset..bytes.len().min(part.offset + leaf.bytes())])
    }

    /// The source of randomness for the value that `key` stands for.
    fn rng(&self, key: u64, redraws: u32) -> Rng {
        let mixed = Rng::with_seed(key.wrapping_mul(KEY_MULTIPLIER) ^ self.seed).u64(..);
        Rng::with_seed(mixed ^ u64::from(redraws))
    }

    fn style_after(&self, redraws: u32) -> Style {
        if redraws < TAME { self.style } else { Style::Small }
    }

    fn draw(&self, rng: &mut Rng, leaf: &Leaf, role: Role, redraws: u32) -> u64 {
        let ty = leaf.ty;
        if matches!(leaf.space, Some(FLAT | GLOBAL | CONSTANT)) || (role.address && ty.bits() == 64) {
            return heap_address(rng);
        }
        if leaf.space == Some(PRIVATE) {
            // No host can point into a stack.
            return 0;
        }
        let packed_floats = role.float.filter(|format| ty.bits().is_multiple_of(format.bits()) && !role.index);
        let Some(format) = ty.format().or(packed_floats) else {
            return self.integer(rng, ty, role, redraws) & ty.mask();
        };
        let shifts = (0..ty.bits()).step_by(format.bits() as usize);
        shifts.fold(0, |bits, shift| bits | self.float(rng, format, redraws) << shift)
    }

    fn integer(&self, rng: &mut Rng, ty: Ty, role: Role, redraws: u32) -> u64 {
        if let Some(limit) = role.below {
            return rng.u64(..limit.max(1));
        }
        if redraws > TAME {
            // Some kernels need all zeros, and some need none.
            return rng.u64(if redraws.is_multiple_of(2) { 0..=0 } else { 1..=3 });
        }
        let style = self.style_after(redraws);
        if role.index || role.bound {
            // The first attempt at an input of edges is bolder, since some bugs need a negative index.
            if style != Style::Edges || redraws > 0 || !one_in(rng, 4) {
                return rng.u64(..=self.size);
            }
            if role.bound {
                return self.constant(rng).filter(|&bits| bits <= LARGEST_BOUND).unwrap_or(0);
            }
            return edge_integer(rng, ty);
        }
        if self.survey.has_matrices && style != Style::Edges {
            return rng.u64(..) & MATRIX_RANDOM_BITS | MATRIX_SET_BITS;
        }
        // A roll of 0 to 7 picks the kind of value.
        match (style, rng.u8(..8)) {
            (Style::Small, _) => rng.u64(u64::from(redraws > 0)..16),
            (Style::Edges, ..7) | (Style::Mixed, ..2) => edge_integer(rng, ty),
            (Style::Edges | Style::Mixed, ..4 | 7) => {
                let constant = self.constant(rng).unwrap_or(0);
                at_or_beside(rng, constant)
            }
            (Style::Mixed, 4) => (0..8).fold(0, |bits, _| bits << 8 | pick(rng, [0, 1, 0x7f, 0x80, 0xff, 0xff])),
            // A signed number of any length.
            (_, 5) => (rng.i64(..) >> rng.u32(64 - ty.bits()..64)) as u64,
            _ => rng.u64(..),
        }
    }

    /// One of the kernel's integer constants.
    fn constant(&self, rng: &mut Rng) -> Option<u64> {
        rng.choice(&self.survey.integers).map(|&value| value as u64)
    }

    fn float(&self, rng: &mut Rng, format: Format, redraws: u32) -> u64 {
        let encode = |value: f64| format.encode(value, Rounding::Nearest);
        if redraws > TAME {
            // Many functions are defined only from 1 up, or only up to 1.
            let value = if redraws.is_multiple_of(2) { 1.0 } else { 1.5 };
            return encode(if redraws > TAME + 2 { value / 2.0 } else { value });
        }
        let sign = if rng.bool() { format.sign() } else { 0 };
        let fraction = rng.u64(..) & ones(format.fraction_bits());
        let with_exponent_within = |rng: &mut Rng, reach: i32| {
            let biased_exponent = format.bias() + rng.i32(-reach..=reach);
            (biased_exponent as u64) << format.fraction_bits() | fraction
        };
        let least_normal = 1 << format.fraction_bits();
        // A roll of 0 to 15 picks the kind of value.
        let bits = match (self.style_after(redraws), rng.u8(..16)) {
            (Style::Small, _) => encode(f64::from(rng.u8(1..=8)) / 2.0),
            (Style::Plain, _) | (Style::Mixed, ..3) | (Style::Edges, 4..7) => with_exponent_within(rng, 3),
            (Style::Mixed, 3..6) => rng.u64(..) & ones(format.bits()),
            (Style::Mixed, 6) => with_exponent_within(rng, format.bias().min(64)),
            // Halfway between two integers.
            (_, 7) => encode(f64::from(rng.u16(..) >> rng.u32(..16)) + 0.5),
            // At or beside the point halfway between two values of a narrower format.
            (_, 8) => {
                let narrower = pick(rng, [Format::Bfloat, Format::Half, Format::Single].map(Format::fraction_bits));
                let dropped = format.fraction_bits().saturating_sub(narrower).max(1);
                let halfway = with_exponent_within(rng, 14) & !ones(dropped) | 1 << (dropped - 1);
                halfway + rng.u64(..3) - 1
            }
            (_, 9) => match rng.choice(&self.survey.floats) {
                Some(&constant) => at_or_beside(rng, encode(constant)) & ones(format.bits()),
                None => encode(1.0),
            },
            // Denormals, and the ends of the normal range.
            (_, 10) => pick(rng, [1, fraction | 1, least_normal - 1, least_normal, format.largest()]),
            // The powers of two at which conversions to integers overflow or lose bits.
            (_, 11) => encode(2_f64.powi(pick(rng, [-1, 0, 0, 1, 7, 8, 15, 16, 23, 24, 31, 32, 63, 64]))),
            (_, 12) => format.infinity(),
            (_, 13) => {
                let signalling = format.infinity() | 1;
                pick(rng, [format.nan(), format.nan(), format.nan() | fraction, signalling])
            }
            _ => 0,
        };
        sign ^ bits
    }
}

/// An integer at an edge of this type, or of a narrower one that the hardware has instructions for.
fn edge_integer(rng: &mut Rng, ty: Ty) -> u64 {
    let widths = [8, 16, 24, 32, ty.bits(), ty.bits()].into_iter().filter(|&width| width <= ty.bits());
    let width = rng.choice(widths.collect::<Vec<_>>()).unwrap_or(1);
    let sign_bit = width - 1;
    match rng.u8(..10) {
        0 => 0,
        1 => rng.u64(1..4),
        2 | 3 => rng.i64(-2..0) as u64,
        // The least signed value, sign-extended and then zero-extended.
        4 | 5 => u64::MAX << sign_bit,
        6 => 1 << sign_bit,
        // The largest signed value, and the largest unsigned one or the next.
        7 => ones(sign_bit),
        8 => ones(width).wrapping_add(rng.u64(..2)),
        _ => 1 << rng.u32(..ty.bits()),
    }
}

/// A value from `first` up to `end`, which may wrap around. Its ends and small distances from `first` are favoured.
fn within(rng: &mut Rng, [first, end]: [u64; 2], ty: Ty) -> u64 {
    let last = end.wrapping_sub(first).wrapping_sub(1) & ty.mask();
    let distances = [0, last, rng.u64(..=last), rng.u64(..=last.min(64))];
    first.wrapping_add(pick(rng, distances)) & ty.mask()
}

fn heap_address(rng: &mut Rng) -> u64 {
    HEAP + rng.u64(..HEAP_SLOTS) * HEAP_SLOT_BYTES
}

fn at_or_beside(rng: &mut Rng, bits: u64) -> u64 {
    bits.wrapping_add_signed(pick(rng, [0, 0, 1, -1]))
}

fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
