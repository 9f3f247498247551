//! What else a value might have been.
//!
//! The interpreter follows one execution that the IR allows. Beside each value it keeps a shadow, which covers what the
//! other allowed executions would have there. A shadow is kept byte by byte, in three planes that are laid out like the
//! value. So a float keeps its bounds when it is packed into an integer, sent to another lane, or stored.

use crate::ops::{Format, Ty, ones};

/// Why some bits are open, from the most harmless reason to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// Any value will do, as after `freeze`.
    Any = 1,
    Undef,
    /// The compiler chooses where variables lie.
    Address,
    /// From here on, a difference may or may not be allowed.
    Rounding,
    Order,
}

impl Doubt {
    const ALL: [Self; 5] = [Self::Any, Self::Undef, Self::Address, Self::Rounding, Self::Order];

    pub fn allows_any(self) -> bool {
        self <= Self::Address
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Any | Self::Undef => "an unspecified value",
            Self::Address => "where the compiler puts a variable",
            Self::Rounding => "a float that the IR leaves open (rounding, fast math, a denormal or a NaN's bits)",
            Self::Order => "the order of atomic operations",
        }
    }
}

/// An index into a run's causes of poison.
pub type CauseId = u16;
/// The cause of the constant `poison`.
pub const LITERAL: CauseId = 0;

const POISON: u8 = 6;
/// With the kind of NaN in bits 5 and 6, the format in bits 3 and 4, and the byte's place in the float below.
const FLOAT: u8 = 0x80;
const FORMATS: [Format; 4] = [Format::Half, Format::Bfloat, Format::Single, Format::Double];
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// For each byte: its kind, and then its open bits, the cause of its poison, or its part of a float's two bounds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shadow {
    kinds: u64,
    low: u64,
    high: u64,
}

/// The shadow of one byte. All zeros is exact.
pub type Tag = [u8; 3];

#[derive(Debug, Clone, Copy, Default)]
pub struct Cell {
    pub bits: u64,
    pub shadow: Shadow,
}

/// The floats from one [rank](Format::rank) to another, if any, and perhaps NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
    pub nan: Nan,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nan {
    Never,
    Quiet,
    Any,
}

impl Range {
    pub const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN, nan: Nan::Never };

    pub fn include(&mut self, format: Format, bits: u64) {
        if format.is_nan(bits) {
            self.nan = self.nan.max(if format.is_signalling(bits) { Nan::Any } else { Nan::Quiet });
        } else {
            (self.low, self.high) = (self.low.min(format.rank(bits)), self.high.max(format.rank(bits)));
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high), nan: self.nan.max(other.nan) }
    }

    pub fn holds(&self, format: Format, bits: u64) -> bool {
        if format.is_nan(bits) { self.nan != Nan::Never } else { (self.low..=self.high).contains(&format.rank(bits)) }
    }

    pub fn has_numbers(&self) -> bool {
        self.low <= self.high
    }
}

impl Shadow {
    pub const EXACT: Self = Self { kinds: 0, low: 0, high: 0 };

    pub fn open(mask: u64, doubt: Doubt) -> Self {
        Self { kinds: bytes_with(mask) & (EACH_BYTE * doubt as u64), low: mask, high: 0 }
    }

    pub fn poison(cause: CauseId, ty: Ty) -> Self {
        let [low, high] = cause.to_le_bytes();
        let [kinds, low, high] = [POISON, low, high].map(|byte| (EACH_BYTE * u64::from(byte)) & bytes_with(ty.mask()));
        Self { kinds, low, high }
    }

    /// The high bytes that all of the range shares stay exact.
    pub fn ranged(format: Format, range: Range) -> Self {
        let Some(code) = FORMATS.iter().position(|&known| known == format) else {
            return Self::open(ones(format.bits()), Doubt::Rounding);
        };
        let [low, high] =
            [range.low, range.high].map(|rank| if range.has_numbers() { format.unrank(rank) } else { format.nan() });
        let varying = if range.nan == Nan::Never { 64 - (low ^ high).leading_zeros() } else { format.bits() };
        let kind = FLOAT | (range.nan as u8) << 5 | (code as u8) << 3;
        Self { kinds: (EACH_BYTE * u64::from(kind)) | 0x0706_0504_0302_0100, low, high }.only(bytes_with(ones(varying)))
    }

    /// Whether a byte with this tag belongs to a float that may be a NaN. Its bounds then say all that is known of it.
    #[inline]
    pub fn allows_any_nan([kind, ..]: Tag) -> bool {
        kind & FLOAT != 0 && kind >> 5 & 3 != Nan::Never as u8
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

    #[inline]
    pub fn only(self, bytes: u64) -> Self {
        self.map(|plane| plane & bytes)
    }

    /// For shadows of different bytes.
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

    fn tags(&self) -> impl Iterator<Item = Tag> {
        (0..(64 - self.kinds.leading_zeros()).div_ceil(8) as usize).map(|byte| self.tag(byte))
    }

    /// The cause, if any byte is poison. A broken promise says more than the constant does.
    #[inline]
    pub fn cause(&self) -> Option<CauseId> {
        if bytes_with(self.kinds ^ (EACH_BYTE * u64::from(POISON))) == u64::MAX {
            return None;
        }
        self.tags().filter(|tag| tag[0] == POISON).map(|[_, low, high]| u16::from_le_bytes([low, high])).max()
    }

    /// The bits that may differ, and the gravest reason.
    pub fn opening(&self) -> (u64, Doubt) {
        self.tags().enumerate().fold((0, Doubt::Any), |(mask, gravest), (byte, [kind, low, _])| {
            let (bits, doubt) = match kind {
                0 => (0, gravest),
                POISON => (255, Doubt::Undef),
                FLOAT.. => (255, Doubt::Rounding),
                _ => (low, Doubt::ALL[usize::from(kind) - 1]),
            };
            (mask | u64::from(bits) << (8 * byte), gravest.max(doubt))
        })
    }

    /// The format of the float that has bounds and begins at the lowest byte.
    pub fn format(&self) -> Option<Format> {
        let kind = self.kinds as u8;
        (kind & (FLOAT | 7) == FLOAT).then(|| FORMATS[usize::from(kind >> 3 & 3)])
    }
}

impl Cell {
    pub fn exact(bits: u64) -> Self {
        Self { bits, shadow: Shadow::EXACT }
    }

    pub fn open(bits: u64, ty: Ty, doubt: Doubt) -> Self {
        Self { bits, shadow: Shadow::open(ty.mask(), doubt) }
    }

    /// `None` unless it is exact, or still has the bounds of a float of this format.
    pub fn range(&self, format: Format) -> Option<Range> {
        let Shadow { kinds, low, high } = self.shadow;
        let (kind, varying) = (kinds as u8, bytes_with(kinds));
        let intact = kinds == ((EACH_BYTE * u64::from(kind)) | 0x0706_0504_0302_0100) & varying;
        let nan = [Nan::Never, Nan::Quiet, Nan::Any, Nan::Any][usize::from(kind >> 5 & 3)];
        let whole =
            if nan == Nan::Never { varying & varying.wrapping_add(1) == 0 } else { varying == ones(format.bits()) };
        (kinds == 0 || (intact && whole && self.shadow.format() == Some(format))).then(|| {
            let mut range = Range { nan, ..Range::EMPTY };
            [low, high].into_iter().for_each(|bound| range.include(format, bound | self.bits & !varying));
            range
        })
    }

    /// A shadow that also covers what `other` may be. `doubt` is why it is not known which of the two it is.
    pub fn or(self, other: Self, ty: Ty, doubt: Doubt) -> Shadow {
        if let Some(cause) = self.shadow.cause().max(other.shadow.cause()) {
            return Shadow::poison(cause, ty);
        }
        let ranges = ty.format().and_then(|format| Some((format, self.range(format)?, other.range(format)?)));
        let [(own, first), (others, second)] = [self, other].map(|cell| cell.shadow.opening());
        match ranges {
            // Bounds would pass off every value between the two as allowed.
            Some((format, a, b))
                if doubt == Doubt::Rounding && a.low.max(b.low) <= a.high.min(b.high).saturating_add(1) =>
            {
                Shadow::ranged(format, a.join(b))
            }
            _ => Shadow::open(own | others | (self.bits ^ other.bits), doubt.max(first).max(second)),
        }
    }
}

/// All the bits of each byte that has any.
#[inline]
pub fn bytes_with(mask: u64) -> u64 {
    let low = EACH_BYTE * 0x7f;
    (((((mask & low) + low) | mask) >> 7) & EACH_BYTE) * 255
}
