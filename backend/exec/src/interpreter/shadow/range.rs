//! The bounds of a float.

use crate::ops::Format;

/// The floats from one [rank](Format::rank) to another, if any, and perhaps NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FloatRange {
    pub low: i64,
    pub high: i64,
    pub nan: Nan,
}

/// Which NaNs a float may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nan {
    Never,
    Quiet,
    Any,
}

impl Nan {
    /// The narrowest kind that has this NaN.
    #[inline(always)]
    fn of(format: Format, bits: u64) -> Self {
        if format.is_signalling(bits) { Self::Any } else { Self::Quiet }
    }
}

impl FloatRange {
    pub const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN, nan: Nan::Never };

    #[inline(always)]
    pub fn include(&mut self, format: Format, bits: u64) {
        if format.is_nan(bits) {
            self.nan = self.nan.max(Nan::of(format, bits));
        } else {
            self.low = self.low.min(format.rank(bits));
            self.high = self.high.max(format.rank(bits));
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high), nan: self.nan.max(other.nan) }
    }

    pub fn holds(&self, format: Format, bits: u64) -> bool {
        if format.is_nan(bits) {
            self.nan >= Nan::of(format, bits)
        } else {
            (self.low..=self.high).contains(&format.rank(bits))
        }
    }

    pub fn has_numbers(&self) -> bool {
        self.low <= self.high
    }
}
