//! What else a value might have been.
//!
//! The interpreter follows one execution that the IR allows. Beside each value it keeps a shadow, which covers what the
//! other allowed executions would have there. Each byte of a value has a [`Tag`] of three bytes:
//!
//! | The byte is | `kind` | `low` | `high` |
//! |---|---|---|---|
//! | Exact | 0 | 0 | 0 |
//! | Open in some bits | The [`Nondeterminism`] | Those bits | 0 |
//! | Open in some bits, which a `freeze` has fixed | `FROZEN` and the high bits of its [`FrozenByte`] | Those bits | The low bits of that |
//! | Poison | `POISON` | Its cause's low byte | Its cause's high byte |
//! | Part of a float with bounds | `FLOAT` and three fields | Its part of the lower bound | Its part of the upper bound |
//!
//! A [`Shadow`] has the tags of up to eight bytes as three planes, each laid out like the value. So whatever moves whole
//! bytes of a value does the same to each plane, and a float keeps its bounds when it is packed into an integer, sent to
//! another lane, or stored. An f32 that may be 1.0 or the next float above has this shadow:
//!
//! ```text
//! bits   3f 80 00 00
//! kinds  00 00 00 90     only the lowest byte varies: FLOAT, never NaN, f32, byte 0
//! low    00 00 00 00
//! high   00 00 00 01
//! ```
//!
//! A shadow describes one value alone, so `(x + 1) - x` of an open `x` is open too. Arithmetic on a float's bits, as in
//! rounding to `bfloat` by hand, keeps only which of them may differ. Both cost only precision: they can hide a
//! difference or leave it undecided, and cannot invent one.

mod float_operation;
mod flushing;
mod nondeterminism;
mod propagation;
mod range;
mod samples;
mod together;
mod tolerance;

use gcndbg_isa::BitField;

pub use self::float_operation::FloatOperation;
pub use self::flushing::{DenormalModes, Flushing};
pub use self::nondeterminism::Nondeterminism;
pub use self::propagation::Propagation;
pub use self::range::{FloatRange, Nan};
pub use self::together::Together;
pub use self::tolerance::{Curve, Environment, Tolerance};
use crate::ops::{Format, Ty, ones};

/// An index into a run's causes of poison.
pub type CauseId = u16;
/// The cause of the constant `poison`.
pub const LITERAL: CauseId = 0;

/// Numbers the bytes that a run has frozen, so that each copy of one can be told for what it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrozenByte(u16);

impl FrozenByte {
    /// `None` if the number does not fit in a tag.
    pub fn new(number: usize) -> Option<Self> {
        (number < usize::from(FROZEN) << u8::BITS).then_some(Self(number as u16))
    }

    pub fn of_tag([kind, _, low]: Tag) -> Option<Self> {
        (FROZEN..FLOAT).contains(&kind).then(|| Self(u16::from_le_bytes([low, kind - FROZEN])))
    }

    /// The tag of this byte, whose `open` bits have been fixed.
    pub fn tag(self, open: u8) -> Tag {
        let [low, high] = self.0.to_le_bytes();
        [FROZEN + high, open, low]
    }
}

// The kinds of byte, besides 0 and the numbers of `Nondeterminism`.
const POISON: u8 = 6;
const FROZEN: u8 = 0x40;
const FLOAT: u8 = 0x80;

// The fields of a kind that has `FLOAT` set: the byte's position in the float, its place in `FORMATS`, and its `Nan`.
const POSITION: BitField = BitField::new(0, 3);
const FORMAT: BitField = BitField::new(3, 2);
const NAN: BitField = BitField::new(5, 2);
/// In the place of `Nan::Never`, for a byte below the highest that varies. Such a byte may have any value.
const BELOW_TOP: u64 = 3;

/// A plane in which each byte holds its own position.
const POSITIONS: u64 = 0x0706_0504_0302_0100;
const FORMATS: [Format; 4] = [Format::Half, Format::Bfloat, Format::Single, Format::Double];
/// Times a byte, it gives a plane with that byte in each place.
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The tags of a value's bytes, as three planes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shadow {
    kinds: u64,
    low: u64,
    high: u64,
}

/// The shadow of one byte. All zeros is exact.
pub type Tag = [u8; 3];

/// What one lane holds in one register: the bits of the execution that is followed, and what else they may be.
#[derive(Debug, Clone, Copy, Default)]
pub struct LaneValue {
    pub bits: u64,
    pub shadow: Shadow,
}

impl Shadow {
    pub const EXACT: Self = Self { kinds: 0, low: 0, high: 0 };

    pub fn open(mask: u64, reason: Nondeterminism) -> Self {
        Self { kinds: bytes_with(mask) & (EACH_BYTE * reason as u64), low: mask, high: 0 }
    }

    pub fn poison(cause: CauseId, ty: Ty) -> Self {
        let [low, high] = cause.to_le_bytes();
        let [kinds, low, high] = [POISON, low, high].map(|byte| (EACH_BYTE * u64::from(byte)) & bytes_with(ty.mask()));
        Self { kinds, low, high }
    }

    /// The shadow of a float within a range. The high bytes that all of the range shares stay exact.
    #[inline(always)]
    pub fn ranged(format: Format, range: FloatRange) -> Self {
        let Some(code) = FORMATS.iter().position(|&known| known == format) else {
            return Self::open(ones(format.bits()), Nondeterminism::Rounding);
        };
        let [low, high] =
            [range.low, range.high].map(|rank| if range.has_numbers() { format.unrank(rank) } else { format.nan() });
        let varying = if range.nan == Nan::Never { 64 - (low ^ high).leading_zeros() } else { format.bits() };
        let varying = bytes_with(ones(varying));
        Self { kinds: float_kinds(code as u64, range.nan, varying), low, high }.only(varying)
    }

    /// Whether a byte with this tag belongs to a float that may be a NaN. Its bounds then say all that is known of it.
    #[inline]
    pub fn allows_any_nan([kind, ..]: Tag) -> bool {
        kind & FLOAT != 0 && nan_of_kind(kind) != Nan::Never
    }

    /// Whether two tags allow the same values.
    #[inline]
    pub fn are_alike(one: Tag, other: Tag) -> bool {
        let frozen_bits = |tag @ [_, open, _]: Tag| FrozenByte::of_tag(tag).map(|_| open);
        one == other || frozen_bits(one).is_some_and(|open| frozen_bits(other) == Some(open))
    }

    #[inline]
    pub fn is_exact(&self) -> bool {
        self.kinds == 0
    }

    /// Moves or masks whole bytes.
    #[inline]
    pub fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { kinds: change(self.kinds), low: change(self.low), high: change(self.high) }
    }

    /// Moves whole bytes of two shadows into one.
    pub fn zip(self, other: Self, change: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            kinds: change(self.kinds, other.kinds),
            low: change(self.low, other.low),
            high: change(self.high, other.high),
        }
    }

    #[inline]
    pub fn only(self, bytes: u64) -> Self {
        self.map(|plane| plane & bytes)
    }

    /// Joins two shadows that cover different bytes.
    #[inline]
    pub fn beside(self, other: Self) -> Self {
        Self { kinds: self.kinds | other.kinds, low: self.low | other.low, high: self.high | other.high }
    }

    #[inline]
    pub fn tag(&self, byte: usize) -> Tag {
        [self.kinds, self.low, self.high].map(|plane| (plane >> (8 * byte)) as u8)
    }

    #[inline]
    pub fn of_tag(tag: Tag, byte: usize) -> Self {
        let [kinds, low, high] = tag.map(|part| u64::from(part) << (8 * byte));
        Self { kinds, low, high }
    }

    pub fn set_tag(&mut self, byte: usize, tag: Tag) {
        *self = self.only(!(0xff << (8 * byte))).beside(Self::of_tag(tag, byte));
    }

    pub fn of_each_byte(tag: Tag) -> Self {
        Self::of_tag(tag, 0).map(|byte| byte * EACH_BYTE)
    }

    fn tags(&self) -> impl Iterator<Item = Tag> {
        (0..(64 - self.kinds.leading_zeros()).div_ceil(8) as usize).map(|byte| self.tag(byte))
    }

    /// All the bits of each byte that is poison.
    #[inline]
    pub fn poisoned_bytes(&self) -> u64 {
        !bytes_with(self.kinds ^ (EACH_BYTE * u64::from(POISON)))
    }

    /// The cause, if any byte is poison. A broken promise says more than the constant does.
    #[inline]
    pub fn cause(&self) -> Option<CauseId> {
        if self.poisoned_bytes() == 0 {
            return None;
        }
        self.tags().filter(|tag| tag[0] == POISON).map(|[_, low, high]| u16::from_le_bytes([low, high])).max()
    }

    /// The bits that may differ, and the gravest reason.
    pub fn open_bits(&self) -> (u64, Nondeterminism) {
        let mut mask = 0;
        let mut gravest = Nondeterminism::Unspecified;
        for (byte, [kind, low, high]) in self.tags().enumerate() {
            let (bits, reason) = match kind {
                0 => (0, gravest),
                POISON => (255, Nondeterminism::Undef),
                FROZEN..FLOAT => (low, Nondeterminism::Unspecified),
                FLOAT.. if NAN.get(kind.into()) == Nan::Never as u64 => {
                    (ones(u8::BITS - (low ^ high).leading_zeros()) as u8, Nondeterminism::Rounding)
                }
                FLOAT.. => (255, Nondeterminism::Rounding),
                _ => (low, Nondeterminism::ALL[usize::from(kind) - 1]),
            };
            mask |= u64::from(bits) << (8 * byte);
            gravest = gravest.max(reason);
        }
        (mask, gravest)
    }

    /// The bits that may differ.
    #[inline]
    pub fn open_mask(&self) -> u64 {
        self.open_bits().0
    }

    /// The gravest reason for which any bit may differ.
    #[inline]
    pub fn nondeterminism(&self) -> Nondeterminism {
        self.open_bits().1
    }

    /// The format of the float that has bounds and begins at the lowest byte.
    #[inline]
    pub fn format(&self) -> Option<Format> {
        let kind = self.kinds as u8;
        (kind & FLOAT != 0 && POSITION.get(kind.into()) == 0).then(|| FORMATS[FORMAT.get(kind.into()) as usize])
    }
}

impl LaneValue {
    pub fn exact(bits: u64) -> Self {
        Self { bits, shadow: Shadow::EXACT }
    }

    pub fn open(bits: u64, ty: Ty, reason: Nondeterminism) -> Self {
        Self { bits, shadow: Shadow::open(ty.mask(), reason) }
    }

    /// The floats that it may be. `None` unless it is exact, or still has the bounds of a float of this format.
    #[inline(always)]
    pub fn range(&self, format: Format) -> Option<FloatRange> {
        let Shadow { kinds, low, high } = self.shadow;
        let kind = kinds as u8;
        let varying = bytes_with(kinds);
        let nan = nan_of_kind(kind);
        let is_intact = kinds == float_kinds(FORMAT.get(kind.into()), nan, varying) & varying;
        let is_complete =
            if nan == Nan::Never { varying & varying.wrapping_add(1) == 0 } else { varying == ones(format.bits()) };
        if kinds != 0 && !(is_intact && is_complete && self.shadow.format() == Some(format)) {
            return None;
        }
        let mut range = FloatRange { nan, ..FloatRange::EMPTY };
        range.include(format, low | self.bits & !varying);
        range.include(format, high | self.bits & !varying);
        Some(range)
    }

    /// A shadow that also covers what `other` may be. `reason` is why it is not known which of the two it is.
    pub fn or(self, other: Self, ty: Ty, reason: Nondeterminism) -> Shadow {
        if let Some(cause) = self.shadow.cause().max(other.shadow.cause()) {
            return Shadow::poison(cause, ty);
        }
        let ranges = ty.format().and_then(|format| Some((format, self.range(format)?, other.range(format)?)));
        let [(own, first), (others, second)] = [self, other].map(|held| held.shadow.open_bits());
        match ranges {
            // Bounds would pass off every value between the two as allowed.
            Some((format, a, b))
                if reason == Nondeterminism::Rounding && a.low.max(b.low) <= a.high.min(b.high).saturating_add(1) =>
            {
                Shadow::ranged(format, a.join(b))
            }
            _ => Shadow::open(own | others | (self.bits ^ other.bits), reason.max(first).max(second)),
        }
    }
}

/// The NaNs that a float may be, by the kind of one of its bytes.
#[inline(always)]
fn nan_of_kind(kind: u8) -> Nan {
    [Nan::Never, Nan::Quiet, Nan::Any, Nan::Never][NAN.get(kind.into()) as usize]
}

/// The kinds for a float with bounds. `format` is its place in `FORMATS`, and `varying` has the bytes that vary.
#[inline(always)]
fn float_kinds(format: u64, nan: Nan, varying: u64) -> u64 {
    let kind = u64::from(FLOAT) | NAN.place(nan as u64) | FORMAT.place(format);
    let below_top = if nan == Nan::Never { (EACH_BYTE * NAN.place(BELOW_TOP)) & varying >> 8 } else { 0 };
    (EACH_BYTE * kind) | POSITIONS | below_top
}

/// All the bits of each byte that has any.
#[inline]
pub fn bytes_with(mask: u64) -> u64 {
    let low = EACH_BYTE * 0x7f;
    (((((mask & low) + low) | mask) >> 7) & EACH_BYTE) * 255
}
