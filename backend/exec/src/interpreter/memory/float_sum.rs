//! The bounds of a float that atomics have added to, in whatever order they come.
//!
//! In any order, the error of a sum of n terms is at most n ulps of the sum of their magnitudes. There is none if all
//! terms are multiples of a power of two, and that sum is few enough of those to fit the format: 0.5 + 3 - 1.5 is exact.

use crate::interpreter::shadow::{FloatRange, LaneValue, Nan, Shadow};
use crate::ops::{Format, Rounding};

#[derive(Clone, Copy)]
pub struct FloatSum {
    /// What the last addition has left in memory.
    pub left: LaneValue,
    terms: u32,
    magnitude: f64,
    /// How far the terms themselves may be off, together.
    spread: f64,
    /// The largest power of two that divides each term.
    quantum: f64,
    is_unordered: bool,
}

impl FloatSum {
    /// The sum that begins with this value. `None` unless it is a number with bounds.
    pub fn of(first: LaneValue, format: Format) -> Option<Self> {
        let empty =
            Self { left: first, terms: 0, magnitude: 0.0, spread: 0.0, quantum: f64::INFINITY, is_unordered: false };
        empty.with_term(first, format)
    }

    /// The sum after one more atomic, which gives `bits` in the order that is followed.
    ///
    /// `None` if that may be no number.
    pub fn after(self, operand: LaneValue, bits: u64, is_ordered: bool, format: Format) -> Option<Self> {
        let mut sum = self.with_term(operand, format)?;
        sum.is_unordered |= !is_ordered;
        // The hardware's atomics may flush denormals.
        let least_normal = format.decode(1 << format.fraction_bits());
        let ulp = 0.5_f64.powi(format.fraction_bits() as i32);
        let cannot_round = sum.magnitude * ulp <= sum.quantum;
        let is_exact = sum.spread == 0.0 && sum.quantum >= least_normal && (cannot_round || !sum.is_unordered);
        let error = sum.spread + f64::from(sum.terms) * ((sum.magnitude + sum.spread) * ulp + least_normal);
        if 2.0 * (sum.magnitude + error) > format.decode(format.largest()) || f64::from(sum.terms) * ulp > 0.5 {
            return None;
        }
        let bound = |by: f64, rounding| format.rank(format.encode(format.decode(bits) + by, rounding));
        let range =
            FloatRange { low: bound(-error, Rounding::Down), high: bound(error, Rounding::Up), nan: Nan::Never };
        sum.left = LaneValue { bits, shadow: if is_exact { Shadow::EXACT } else { Shadow::ranged(format, range) } };
        Some(sum)
    }

    fn with_term(mut self, term: LaneValue, format: Format) -> Option<Self> {
        let range = term.range(format).filter(|range| range.nan == Nan::Never)?;
        let [low, high] = [range.low, range.high].map(|rank| format.decode(format.unrank(rank)));
        let value = format.decode(term.bits);
        self.terms += 1;
        self.magnitude += value.abs();
        // Zeros of both signs are a range too.
        self.spread += if term.shadow.is_exact() { 0.0 } else { (high - low).max(f64::MIN_POSITIVE) };
        if value != 0.0 {
            self.quantum = self.quantum.min(lowest_bit(value));
        }
        (self.magnitude + self.spread).is_finite().then_some(self)
    }
}

/// The value of the lowest bit that is set in a number.
fn lowest_bit(value: f64) -> f64 {
    let bits = value.abs().to_bits();
    let is_power_of_two = bits.trailing_zeros() >= Format::Double.fraction_bits();
    if is_power_of_two { value.abs() } else { value.abs() - f64::from_bits(bits & (bits - 1)) }
}
