//! All that decides one generated input. The same recipe always gives the same input.

use rustc_hash::FxHashMap;

use super::shapes::{Spread, Workgroups};
use crate::ops::Ty;
use crate::oracle::FloatCases;
use crate::runtime::dispatch::WorkItem;

#[derive(Clone, PartialEq)]
pub struct Recipe {
    /// For the arguments that are sizes.
    pub size_draw: Draw,
    /// For all other values.
    pub data_draw: Draw,
    pub sprinkle: Option<Sprinkle>,
    pub sizes: Sizes,
    pub workgroup: [u32; 3],
    pub spread: Spread,
    pub workgroups: Workgroups,
    /// The lanes that call a function which is judged on its own, if not all do.
    pub exec: Option<u64>,
    /// Values that take the place of drawn ones. A later pin covers an earlier one.
    pub pins: Vec<Pin>,
    pub floods: Vec<Flood>,
    /// Whether the sizes among the pins are rounded up so that rows stay aligned.
    pub are_pins_aligned: bool,
    /// The kinds of float that it must not have.
    pub avoided: FloatCases,
    pub on_race: OnRace,
    /// Whether a variable that the host can set keeps its initializer, if that has numbers in it.
    pub keeps_tables: bool,
    /// How often each work-item's values have been redrawn on their own.
    pub redraws: FxHashMap<WorkItem, u32>,
    /// How often all values have been redrawn, the kernel's arguments too.
    pub all_redraws: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Draw {
    pub seed: u64,
    pub style: Style,
}

/// The kind of values that are drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Random integers, and floats that stay finite through a long computation.
    Plain,
    /// The same with floats between 1/4 and 1 in size, so that no term of a softmax drowns the others.
    Fractions,
    /// The same with floats from 1/256 to 256 in size, so that `exp` overflows and underflows.
    Wide,
    /// The same with floats spread evenly from -384 to -128. Half the terms of a softmax underflow, and all do if its maximum is off.
    Logits,
    /// All data is zero, so that nothing covers a stray denormal.
    Zeros,
    /// Small integers and halves, with which float arithmetic is exact.
    Small,
    /// Edge values among random bits.
    Mixed,
    /// Mostly edge values.
    Edges,
    /// Each work-item has only two or three edge values, which so meet in one operation.
    Corners,
}

/// One kind of special float among ordinary ones. Unlike a mixture of edges, it does not make each sum or softmax a NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sprinkle {
    /// Of either sign. The other elements of a matrix have one magnitude, so that some of its sums cancel and others do not.
    Zeros,
    /// Minus infinity and huge negative numbers, with which logits are masked.
    Masks,
    /// Outliers of all magnitudes. One logit is then far above the others, so that a maximum which misses it overflows.
    Outliers,
}

/// How large the arguments are that count or index something.
#[derive(Clone, Copy, PartialEq)]
pub struct Sizes {
    /// For those that end a loop, and for indexes that are loaded.
    pub bound: u64,
    /// For the others, which cost no time.
    pub extent: u64,
    pub variety: Variety,
    /// Whether rows lie far apart even where the sizes are even, to leave room for sizes that are pinned.
    pub are_strides_wide: bool,
    /// Whether rows descend in memory, as those of a flipped tensor do.
    pub are_strides_negative: bool,
    pub indexes: Indexes,
    /// Whether they are rounded up so that rows stay aligned.
    pub are_aligned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variety {
    /// All are the same, and rows follow each other closely.
    Even,
    /// Each is up to a half smaller, and rows lie far apart.
    Ragged,
    /// The same, but each extent has any magnitude up to the largest.
    Scattered,
}

/// The pattern of the indexes that are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexes {
    Random,
    /// One by one, as those of a dense row or of a permutation are.
    Ascending,
    /// Most are the same, so that most of a wave contends for one atomic.
    Crowded,
}

/// The value at an address in the kernarg segment or in a generated buffer.
#[derive(Clone, Copy, PartialEq)]
pub struct Pin {
    pub address: u64,
    pub ty: Ty,
    pub bits: u64,
}

/// A float that every load from its buffer gives, or comes near to.
#[derive(Clone, Copy, PartialEq)]
pub struct Flood {
    pub pin: Pin,
    pub is_exact: bool,
}

/// What an input does about work-items that race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnRace {
    /// It counts as undefined, and is mended.
    Mend,
    /// The results that the race reaches are left open, and the others are compared.
    LeaveOpen,
    /// The same, and all work-items load the same values. Those that store to one place may then agree.
    LoadAlike,
}

impl Recipe {
    /// The same workgroup of a tensor that is twice as large, so that less of its tile is masked off.
    pub fn with_doubled_sizes(&self) -> Self {
        let mut recipe = self.clone();
        recipe.sizes.bound *= 2;
        recipe.sizes.extent *= 2;
        for pin in recipe.pins.iter_mut().filter(|pin| pin.ty.format().is_none() && pin.bits < pin.ty.top_bit() / 2) {
            pin.bits *= 2;
        }
        recipe
    }

    /// The same input with only the last pin of each value, in the order of their addresses.
    pub fn without_covered_pins(&self) -> Self {
        let mut pins: Vec<_> = self.pins.iter().rev().copied().collect();
        pins.sort_by_key(|pin| pin.address);
        pins.dedup_by_key(|pin| (pin.address, pin.ty));
        Self { pins, ..self.clone() }
    }
}

impl Style {
    pub fn is_ordinary(self) -> bool {
        matches!(self, Self::Plain | Self::Fractions | Self::Wide | Self::Logits | Self::Small)
    }
}

impl Sizes {
    /// A multiple of this many elements keeps any vector aligned.
    pub const ALIGN: u64 = 16;
    /// The largest that a signed dword holds of those multiples.
    pub const VAST: u64 = (1 << 31) - Self::ALIGN;
}
