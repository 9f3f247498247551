//! The values of one generated input.
//!
//! Each is a function of the seed, its address, and how often the work-item that first reads it has been redrawn. So
//! redrawing one work-item leaves the others as they were. A value's [`Role`] decides its kind: an index is small, and an
//! address leads into the heap. A value with no role follows the input's [`Style`], and favours the edges at which
//! compilers go wrong: signs, carries, the widths of 8, 16 and 24 bits, ±0, NaN, denormals and ties.
//!
//! The order in which this asks for random numbers decides every input, and so the tallies of the tests.

use fastrand::Rng;
use gcndbg_passes::ir::Type;

use super::SurveyedKernel;
use super::edges::{corner_float, corner_integer, edge_integer, pick};
use super::recipe::{Draw, Indexes, OnRace, Recipe, Sizes, Sprinkle, Style, Variety};
use super::resources::{self, ResourcePart};
use super::roles::Role;
use super::survey::Survey;
use crate::interpreter::{Site, Supply};
use crate::layout::{self, CONSTANT, FLAT, GLOBAL, Leaf, PRIVATE};
use crate::ops::{Format, Rounding, Ty, ones};
use crate::oracle::{FloatCase, FloatCases};
use crate::runtime::dispatch::{HEAP, KERNARG, WorkItem};
use crate::runtime::kernel::Kernel;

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
/// Those among them that are signs in every format of up to 16 bits. So is the top bit of a byte that is loaded as one.
const MATRIX_SIGN_BITS: u64 = 0x8000_8000_8000_8000;
/// The scales of matrices lie this close to 1, in powers of two.
const SCALE_REACH: u64 = 2;
const SCALE_OF_ONE: u64 = 127;
/// Rows that lie far apart are at least this many elements long, which leaves room for a tile in each.
const WIDE_STRIDE: u64 = 1 << 16;
/// The least magnitude of a scattered extent, and the largest of an index that is loaded.
const LEAST_SCATTERED: u64 = 64;
const LARGEST_LOADED_INDEX: u64 = 1 << 16;
/// Addresses that are less than this apart are taken to lie in one buffer.
const BUFFER_SPAN: u64 = 1 << 32;
/// The values of a flood agree in this many bits of their fractions.
const FLOOD_FRACTION_BITS: u32 = 5;
/// The exponential of a float underflows if that is this far below zero.
const LOGIT_STEP: f64 = 128.0;
/// An odd number with well-mixed bits, which spreads neighbouring addresses over all seeds.
const KEY_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Values<'a> {
    survey: &'a Survey,
    kernel: &'a Kernel,
    recipe: &'a Recipe,
    /// The special floats that have been given out.
    pub float_cases: FloatCases,
    /// That of the last value. A load asks for many in a row.
    load: Option<Load<'a>>,
}

/// What the survey says of one load.
#[derive(Clone, Copy)]
struct Load<'a> {
    site: Site,
    role: Role,
    has_role: bool,
    /// Its type, if that has resources in it.
    resources: Option<&'a Type>,
    range: Option<[u64; 2]>,
    is_scale: bool,
}

/// Where one value gets its randomness, and what kind it is.
struct Source {
    rng: Rng,
    style: Style,
    redraws: u32,
    /// It picks the few values of the style [`Style::Corners`], and is the same for all values of a work-item.
    corner: u64,
}

impl Supply for Values<'_> {
    fn seed(&self) -> u64 {
        self.recipe.data_draw.seed
    }

    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        if self.load.as_ref().is_none_or(|load| load.site != site) {
            self.load = Some(Load::at(site, self.survey));
        }
        let load = self.load.as_ref().expect("it has just been set");
        let bits = self.loaded(load, leaf, address, item);
        self.finish(bits, leaf, float_format(leaf.ty, &load.role), address)
    }
}

impl<'a> Load<'a> {
    #[cold]
    fn at(site: Site, survey: &'a Survey) -> Self {
        let role = survey.roles.of_load(site);
        Self {
            site,
            role,
            has_role: role != Role::default(),
            resources: survey.resource_loads.get(&site),
            range: survey.ranges.get(&site).copied(),
            is_scale: survey.scale_loads.contains(&site),
        }
    }
}

impl<'a> Values<'a> {
    pub fn new(target: SurveyedKernel<'a>, recipe: &'a Recipe) -> Self {
        Self { survey: target.survey, kernel: target.kernel, recipe, float_cases: FloatCases::new(), load: None }
    }

    /// The value of one leaf of the argument at this offset in the kernarg segment. `range` is its attribute.
    pub fn argument(&mut self, offset: u64, leaf: &Leaf, role: Role, range: Option<[u64; 2]>) -> u64 {
        let Recipe { size_draw, data_draw, all_redraws, .. } = *self.recipe;
        let is_wide_integer = leaf.ty.bits() >= 16 && leaf.ty.format().is_none() && leaf.space.is_none();
        let is_size = is_wide_integer && role.is_size();
        let draw = if is_size { size_draw } else { data_draw };
        let mut source = Source::new(draw, offset << 16 | leaf.bit, all_redraws, 0);
        let has_plain_size = draw.style != Style::Mixed && all_redraws <= TAME;
        let bits = match range {
            Some(range) => within(&mut source.rng, range, leaf.ty),
            None if is_size && role.stride && !role.compared && draw.style != Style::Mixed => {
                let is_negative = self.recipe.sizes.are_strides_negative && all_redraws == 0;
                let stride = self.stride(&mut source);
                if is_negative { stride.wrapping_neg() & leaf.ty.mask() } else { stride }
            }
            None if is_size && has_plain_size && (role.stride || draw.style != Style::Edges) => {
                self.size(&mut source, role).min(leaf.ty.mask() / 2)
            }
            None => self.draw(&mut source, leaf, &role),
        };
        let aligned_if = |is_asked: bool, bits: u64| match is_asked && is_size && range.is_none() {
            true => bits.wrapping_add(Sizes::ALIGN - 1) & !(Sizes::ALIGN - 1) & leaf.ty.mask(),
            false => bits,
        };
        let drawn = aligned_if(self.recipe.sizes.are_aligned, bits);
        let pinned = self.finish(drawn, leaf, float_format(leaf.ty, &role), KERNARG + offset + leaf.bit / 8);
        aligned_if(self.recipe.are_pins_aligned, pinned)
    }

    /// Whether the pointer at this address is pinned to null.
    pub fn is_null(&self, address: u64) -> bool {
        self.recipe.pins.iter().rfind(|pin| pin.address == address).is_some_and(|pin| pin.bits == 0)
    }

    /// A count or an extent.
    fn size(&self, source: &mut Source, role: Role) -> u64 {
        let Sizes { bound, extent, variety, .. } = self.recipe.sizes;
        if source.redraws > 0 {
            return bound;
        }
        let largest = match variety {
            _ if role.bound => bound,
            Variety::Scattered => 1 << source.rng.u32(LEAST_SCATTERED.ilog2()..=extent.max(LEAST_SCATTERED).ilog2()),
            Variety::Even | Variety::Ragged => extent,
        };
        if variety == Variety::Even { largest } else { largest - source.rng.u64(..=largest / 2) }
    }

    /// Rows that are at least as long as any size do not overlap.
    fn stride(&self, source: &mut Source) -> u64 {
        let Sizes { bound, extent, variety, are_strides_wide, .. } = self.recipe.sizes;
        if are_strides_wide || (variety != Variety::Even && source.redraws == 0) {
            return (extent.max(WIDE_STRIDE) + source.rng.u64(..WIDE_STRIDE)).next_multiple_of(4 * Sizes::ALIGN);
        }
        let longest_row = if source.redraws > 0 { bound } else { extent };
        longest_row << source.rng.u32(..3)
    }

    #[inline(always)]
    fn loaded(&self, load: &Load, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        let role = &load.role;
        if let Some(part) = load.resources.and_then(|ty| resources::part_at(ty, leaf, role.resource)) {
            return self.resource(part, leaf, address);
        }
        let recipe = self.recipe;
        let is_alike = recipe.on_race == OnRace::LoadAlike;
        let owner = if is_alike { 0 } else { item.0.into() };
        let key = if is_alike { u64::from(load.site.0) << 16 | leaf.bit } else { address };
        let own_redraws = match recipe.redraws.get(&item) {
            _ if is_alike => recipe.redraws.values().max(),
            own => own,
        };
        let redraws = recipe.all_redraws + own_redraws.copied().unwrap_or(0);
        let mut source = Source::new(recipe.data_draw, key, redraws, owner);
        if let Some(range) = load.range {
            return within(&mut source.rng, range, leaf.ty);
        }
        let is_integer = leaf.ty.format().is_none() && leaf.space.is_none();
        if redraws == 0 && role.is_size() && role.index && is_integer {
            match recipe.sizes.indexes {
                Indexes::Ascending if !role.bound => {
                    let position = address / leaf.bytes() as u64;
                    return (position % recipe.sizes.extent.max(1)) & leaf.ty.mask();
                }
                Indexes::Crowded => return u64::from(one_in(&mut source.rng, 4)),
                Indexes::Ascending | Indexes::Random => {}
            }
        }
        let mut floods = recipe.floods.iter().filter(|flood| flood.pin.address.abs_diff(address) < BUFFER_SPAN);
        if let Some((flood, format)) = floods.find(|flood| flood.pin.ty == leaf.ty).zip(float_format(leaf.ty, role)) {
            let free_bits = if flood.is_exact { 0 } else { format.fraction_bits().saturating_sub(FLOOD_FRACTION_BITS) };
            let reach = ones(free_bits) as i64;
            return flood.pin.bits.wrapping_add_signed(source.rng.i64(-reach..=reach)) & leaf.ty.mask();
        }
        if load.is_scale && !load.has_role && is_integer {
            let mut scale = || source.rng.u64(SCALE_OF_ONE - SCALE_REACH..=SCALE_OF_ONE + SCALE_REACH);
            return (0..leaf.bytes()).fold(0, |bits, _| bits << 8 | scale());
        }
        // A tie needs two values that are equal or opposite, so some of a work-item's loads share one.
        if one_in(&mut source.rng, 8) && leaf.space.is_none() && !load.has_role {
            let shared = self.draw(&mut Source::new(recipe.data_draw, owner, redraws, owner), leaf, role);
            let negates = leaf.ty.format().is_some() && source.rng.bool();
            return if negates { shared ^ leaf.ty.top_bit() } else { shared };
        }
        self.draw(&mut source, leaf, role)
    }

    /// Lays the pins over a drawn value, and puts 1 in the place of each float that is to be avoided.
    #[inline(always)]
    fn finish(&mut self, mut bits: u64, leaf: &Leaf, format: Option<Format>, address: u64) -> u64 {
        for pin in &self.recipe.pins {
            let shift = 8 * (pin.address.wrapping_sub(address) as i64).clamp(-8, 8);
            let moved = |value: u64| (u128::from(value) << 64).checked_shr((64 - shift) as u32).unwrap_or(0) as u64;
            bits = (bits & !moved(pin.ty.mask()) | moved(pin.bits)) & leaf.ty.mask();
        }
        let Some(format) = format else { return bits };
        let is_normal =
            |format: Format| (1 << format.fraction_bits()..=format.largest()).contains(&format.magnitude(bits));
        if leaf.ty.format().is_some() && format.specialized(is_normal) {
            return bits;
        }
        for shift in (0..leaf.ty.bits()).step_by(format.bits() as usize) {
            match FloatCase::of_value(format, bits >> shift & ones(format.bits())) {
                Some(case) if case.is_among(&self.recipe.avoided) => {
                    bits = bits & !(ones(format.bits()) << shift) | format.encode(1.0, Rounding::Nearest) << shift;
                }
                Some(case) => _ = self.float_cases.insert(case),
                None => {}
            }
        }
        bits
    }

    /// One leaf, at this address, of a resource whose buffer is a slot of the heap. All its leaves agree on which.
    pub fn resource(&self, part: ResourcePart, leaf: &Leaf, address: u64) -> u64 {
        let mut rng = Source::new(self.recipe.data_draw, address - part.offset as u64, 0, 0).rng;
        let bounds = part.kind.generated_bounds(rng.u64(..), FAT_POINTER_OFFSET);
        let bytes = part.kind.encode(heap_address(&mut rng), bounds, self.kernel);
        layout::number(&bytes[part.offset..bytes.len().min(part.offset + leaf.bytes())])
    }

    fn draw(&self, source: &mut Source, leaf: &Leaf, role: &Role) -> u64 {
        let ty = leaf.ty;
        if let Some(format) = ty.format().filter(|_| !role.address) {
            return format.specialized(
                #[inline(always)]
                |format| self.float(source, format),
            );
        }
        if matches!(leaf.space, Some(FLAT | GLOBAL | CONSTANT)) || (role.address && ty.bits() == 64) {
            return heap_address(&mut source.rng);
        }
        if leaf.space == Some(PRIVATE) {
            // No host can point into a stack.
            return 0;
        }
        let Some(format) = float_format(ty, role) else {
            return self.integer(source, ty, role) & ty.mask();
        };
        let shifts = (0..ty.bits()).step_by(format.bits() as usize);
        shifts.fold(0, |bits, shift| bits | self.float(source, format) << shift)
    }

    fn integer(&self, source: &mut Source, ty: Ty, role: &Role) -> u64 {
        let Source { ref mut rng, style, redraws, corner } = *source;
        if role.high_dword {
            return u64::from(self.recipe.sizes.bound >= Sizes::VAST);
        }
        if let Some(limit) = role.below {
            return rng.u64(..limit.max(1));
        }
        if redraws > TAME {
            // Some kernels need all zeros, and some need none.
            return rng.u64(if redraws.is_multiple_of(2) { 0..=0 } else { 1..=3 });
        }
        if role.index || role.bound {
            // The first attempt at an input of edges is bolder, since some bugs need a negative index.
            if style != Style::Edges || redraws > 0 || !one_in(rng, 4) {
                let Sizes { bound, extent, variety, .. } = self.recipe.sizes;
                let is_scattered = variety == Variety::Scattered && redraws == 0 && !role.bound;
                return rng.u64(..=if is_scattered { extent.min(LARGEST_LOADED_INDEX) } else { bound });
            }
            if role.bound {
                return self.constant(rng).filter(|&bits| bits <= LARGEST_BOUND).unwrap_or(0);
            }
            return edge_integer(rng, ty);
        }
        if style == Style::Zeros && redraws == 0 {
            return 0;
        }
        if self.survey.has_matrices && style != Style::Edges {
            let cancels = self.recipe.sprinkle == Some(Sprinkle::Zeros);
            let random_bits = if cancels { MATRIX_SIGN_BITS | ty.top_bit() } else { MATRIX_RANDOM_BITS };
            return rng.u64(..) & random_bits | MATRIX_SET_BITS;
        }
        if style == Style::Corners {
            return corner_integer(rng, ty, corner);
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

    #[inline(always)]
    fn float(&self, source: &mut Source, format: Format) -> u64 {
        let Source { ref mut rng, style, redraws, corner } = *source;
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
        let roll = rng.u8(..16);
        // Beside narrower matrices an f32 is a scale or a bias, of which there may be only one.
        let is_scale = format == Format::Single && self.survey.has_matrices;
        let bits = match (style, roll) {
            _ if self.recipe.sprinkle == Some(Sprinkle::Zeros) && (roll < 4 || is_scale) => 0,
            _ if self.recipe.sprinkle == Some(Sprinkle::Zeros) && self.survey.has_matrices => encode(1.0),
            (_, 0) if self.recipe.sprinkle == Some(Sprinkle::Outliers) => {
                let exponent = format.bias() + rng.i32(1..=format.bias() / 2);
                return (exponent as u64) << format.fraction_bits() | fraction;
            }
            (_, 0) if self.recipe.sprinkle == Some(Sprinkle::Masks) => return format.sign() | format.infinity(),
            (_, 1) if self.recipe.sprinkle == Some(Sprinkle::Masks) => {
                let exponent = format.bias() + rng.i32(format.bias() / 8..=format.bias() / 2);
                return format.sign() | (exponent as u64) << format.fraction_bits() | fraction;
            }
            (Style::Zeros, _) if redraws == 0 => return 0,
            (Style::Wide, _) => with_exponent_within(rng, 8.min(format.bias() - 1)),
            (Style::Logits, _) => return encode(-LOGIT_STEP * (1.0 + 2.0 * rng.f64())),
            (Style::Corners, _) => corner_float(rng, format, corner),
            (Style::Fractions, _) => ((format.bias() - rng.i32(1..=2)) as u64) << format.fraction_bits() | fraction,
            (Style::Small, _) => encode(f64::from(rng.u8(1..=8)) / 2.0),
            (Style::Plain | Style::Zeros, _) | (Style::Mixed, ..3) | (Style::Edges, 4..7) => {
                with_exponent_within(rng, 3)
            }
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

impl Source {
    /// `key` stands for the value, and `owner` for its work-item.
    #[inline(always)]
    fn new(draw: Draw, key: u64, redraws: u32, owner: u64) -> Self {
        let mixed =
            |key: u64| Rng::with_seed(key.wrapping_mul(KEY_MULTIPLIER) ^ draw.seed).u64(..) ^ u64::from(redraws);
        let style = if redraws < TAME { draw.style } else { Style::Small };
        Self { rng: Rng::with_seed(mixed(key)), style, redraws, corner: mixed(!owner) }
    }
}

/// The format of the floats that a value is, or that an integer is cast to.
#[inline]
fn float_format(ty: Ty, role: &Role) -> Option<Format> {
    ty.format().or(role.float.filter(|format| ty.bits().is_multiple_of(format.bits()) && !role.index))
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
