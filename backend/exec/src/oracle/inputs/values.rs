//! The values of one generated input.
//!
//! Each is a function of the seed, its address, and how often the work-item that first reads it has been redrawn. So
//! redrawing one work-item leaves the others as they were.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::roles::Role;
use super::survey::Survey;
use crate::interpreter::{Site, Supply};
use crate::layout::{CONSTANT, FLAT, GLOBAL, Leaf, PRIVATE, RESOURCE};
use crate::ops::{Format, Rounding, Ty, ones};
use crate::runtime::dispatch::{HEAP, WorkItem};

/// After this many redraws the values are plain ones, and after one more they are tiny.
const TAME: u32 = 2;
const HEAP_SLOT: u64 = 1 << 20;
/// The last word of a buffer resource for raw 32-bit data, and a size at which some accesses are out of range.
const RESOURCE_HIGH: u64 = 0x0002_7000 << 32 | 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Mixed,
    Edges,
    /// Floats that stay finite through a long computation.
    Plain,
    /// Small whole numbers, with which float arithmetic is exact.
    Small,
}

pub struct Values<'a> {
    pub survey: &'a Survey,
    pub seed: u64,
    pub style: Style,
    /// How large a count or an index may be.
    pub size: u64,
    pub redraws: FxHashMap<WorkItem, u32>,
    /// Counts for every work-item, and for the kernel's arguments.
    pub all_redraws: u32,
}

impl Supply for Values<'_> {
    fn seed(&self) -> u64 {
        self.seed
    }

    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        let redraws = self.all_redraws + self.redraws.get(&item).copied().unwrap_or(0);
        let mut rng = self.rng(address, redraws);
        let role = self.survey.roles.of_load(site);
        match self.survey.ranges.get(&site) {
            Some(&range) => within(&mut rng, range, leaf.ty),
            // Ties need two values that are equal or opposite.
            None if rng.u8(..8) == 0 && leaf.space.is_none() && role == Role::default() => {
                let shared = self.draw(&mut self.rng(item.0.into(), redraws), leaf, role, redraws);
                if leaf.ty.format().is_some() && rng.bool() { shared ^ leaf.ty.top_bit() } else { shared }
            }
            None => self.draw(&mut rng, leaf, role, redraws),
        }
    }
}

impl Values<'_> {
    fn rng(&self, key: u64, redraws: u32) -> Rng {
        Rng::with_seed(Rng::with_seed(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.seed).u64(..) ^ u64::from(redraws))
    }

    pub fn argument(&self, offset: u64, leaf: &Leaf, role: Role, range: Option<[u64; 2]>) -> u64 {
        let mut rng = self.rng(offset << 16 | leaf.bit, self.all_redraws);
        if role.resource || leaf.space == Some(RESOURCE) {
            let resource = u128::from(RESOURCE_HIGH) << 64 | u128::from(heap_address(&mut self.rng(offset, 0)));
            return (resource >> (leaf.bit % 128)) as u64;
        }
        let is_size = (role.index || role.bound || role.compared)
            && !role.address
            && role.below.is_none()
            && leaf.ty.bits() >= 16;
        match range {
            Some(range) => within(&mut rng, range, leaf.ty),
            None if !is_size || leaf.ty.format().is_some() || leaf.space.is_some() => {
                self.draw(&mut rng, leaf, role, self.all_redraws)
            }
            // Rows that are at least as long as any size do not overlap.
            None if role.stride && self.style != Style::Mixed => {
                self.size << if role.compared { 0 } else { rng.u32(..3) }
            }
            None if matches!(self.style, Style::Plain | Style::Small) && self.all_redraws <= TAME => self.size,
            None => self.draw(&mut rng, leaf, role, self.all_redraws),
        }
    }

    fn draw(&self, rng: &mut Rng, leaf: &Leaf, role: Role, redraws: u32) -> u64 {
        let (ty, style) = (leaf.ty, if redraws < TAME { self.style } else { Style::Small });
        if matches!(leaf.space, Some(FLAT | GLOBAL | CONSTANT)) || (role.address && ty.bits() == 64) {
            return heap_address(rng);
        }
        if leaf.space == Some(PRIVATE) {
            // No host can point into a stack.
            return 0;
        }
        if let Some(format) =
            ty.format().or(role.float.filter(|format| ty.bits().is_multiple_of(format.bits()) && !role.index))
        {
            // Many functions are defined only from 1 up, or only up to 1.
            let tame = [1.0, 1.5][redraws as usize % 2] * if redraws > TAME + 2 { 0.5 } else { 1.0 };
            let mut float =
                || if redraws > TAME { format.encode(tame, Rounding::Nearest) } else { self.float(rng, format, style) };
            return (0..ty.bits() / format.bits()).fold(0, |bits, place| bits | float() << (place * format.bits()));
        }
        ty.mask()
            & match role.below {
                Some(limit) => rng.u64(..limit.max(1)),
                None if redraws > TAME => rng.u64(u64::from(redraws % 2)..=u64::from(redraws % 2) * 3),
                // The first try at an edge input treats an index like any number, since some bugs need a negative one.
                None if role.index && !role.bound && style == Style::Edges && redraws == 0 && rng.u8(..4) == 0 => {
                    self.edge(rng, ty)
                }
                None if role.bound && style == Style::Edges && redraws == 0 && rng.u8(..4) == 0 => {
                    self.constant(rng).filter(|&bits| bits < 1 << 10).unwrap_or(0)
                }
                None if role.index || role.bound => rng.u64(..=self.size),
                // Each byte is a moderate float in every format that a matrix can have.
                None if self.survey.has_matrices && style != Style::Edges => {
                    rng.u64(..) & 0x8707_8707_8707_8707 | 0x3838_3838_3838_3838
                }
                None => match (style, rng.u8(..8)) {
                    (Style::Small, _) => rng.u64(u64::from(redraws > 0)..16),
                    (Style::Edges, ..7) | (Style::Mixed, ..2) => self.edge(rng, ty),
                    (Style::Edges | Style::Mixed, ..4 | 7) => {
                        self.constant(rng).unwrap_or(0).wrapping_add(rng.choice([0, 0, 1, u64::MAX]).unwrap_or(0))
                    }
                    (Style::Mixed, 4) => {
                        (0..8).fold(0, |bits, _| bits << 8 | rng.choice([0, 1, 0x7f, 0x80, 0xff, 0xff]).unwrap_or(0))
                    }
                    (_, 5) => (rng.i64(..) >> rng.u32(64 - ty.bits()..64)) as u64,
                    _ => rng.u64(..),
                },
            }
    }

    fn constant(&self, rng: &mut Rng) -> Option<u64> {
        rng.choice(&self.survey.integers).map(|&value| value as u64)
    }

    fn edge(&self, rng: &mut Rng, ty: Ty) -> u64 {
        let widths = [8, 16, 24, 32, ty.bits(), ty.bits()].into_iter().filter(|&width| width <= ty.bits());
        let width = rng.choice(widths.collect::<Vec<_>>()).unwrap_or(1);
        match rng.u8(..10) {
            0 => 0,
            1 => rng.u64(1..4),
            2 | 3 => rng.i64(-2..0) as u64,
            4 | 5 => u64::MAX << (width - 1),
            6 => 1 << (width - 1),
            7 => ones(width - 1),
            8 => ones(width).wrapping_add(rng.u64(..2)),
            _ => 1 << rng.u32(..ty.bits()),
        }
    }

    fn float(&self, rng: &mut Rng, format: Format, style: Style) -> u64 {
        let (sign, fraction) = (if rng.bool() { format.sign() } else { 0 }, rng.u64(..) & ones(format.fraction_bits()));
        let of = |value: f64| format.encode(value, Rounding::Nearest);
        let moderate = |rng: &mut Rng, reach: i32| {
            ((format.bias() + rng.i32(-reach..=reach)) as u64) << format.fraction_bits() | fraction
        };
        let least_normal = 1 << format.fraction_bits();
        sign ^ match (style, rng.u8(..16)) {
            (Style::Small, _) => of(f64::from(rng.u8(1..=8)) / 2.0),
            (Style::Plain, _) | (Style::Mixed, ..3) => moderate(rng, 3),
            (Style::Mixed, 3..6) => rng.u64(..) & ones(format.bits()),
            (Style::Mixed, 6) => moderate(rng, format.bias().min(64)),
            // Halfway between two integers, and between two values of a narrower format.
            (_, 7) => of(f64::from(rng.u16(..) >> rng.u32(..16)) + 0.5),
            (_, 8) => {
                let dropped = format.fraction_bits().saturating_sub(rng.choice([7, 10, 23]).unwrap_or(0)).max(1);
                (moderate(rng, 14) & !ones(dropped) | 1 << (dropped - 1)) + rng.u64(..3) - 1
            }
            (_, 9) => rng.choice(&self.survey.floats).map_or(of(1.0), |&value| {
                of(value).wrapping_add(rng.choice([0, 0, 1, u64::MAX]).unwrap_or(0)) & ones(format.bits())
            }),
            (_, 10) => rng.choice([1, fraction | 1, least_normal - 1, least_normal, format.largest()]).unwrap_or(0),
            (_, 11) => of(2_f64.powi(rng.choice([-1, 0, 0, 1, 7, 8, 15, 16, 23, 24, 31, 32, 63, 64]).unwrap_or(0))),
            (_, 12) => format.infinity(),
            (_, 13) => {
                rng.choice([format.nan(), format.nan(), format.nan() | fraction, format.infinity() | 1]).unwrap_or(0)
            }
            (_, 4..7) => moderate(rng, 3),
            _ => 0,
        }
    }
}

fn heap_address(rng: &mut Rng) -> u64 {
    HEAP + rng.u64(..1 << 14) * HEAP_SLOT
}

fn within(rng: &mut Rng, [first, end]: [u64; 2], ty: Ty) -> u64 {
    let last = end.wrapping_sub(first).wrapping_sub(1) & ty.mask();
    let distances = [0, last, rng.u64(..=last), rng.u64(..=last.min(64))];
    first.wrapping_add(distances[rng.usize(..4)]) & ty.mask()
}
