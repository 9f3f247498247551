//! The reciprocal and the square roots, which differ only in their tables.

use super::tables::{RCP, RSQ, SQRT};
use super::{Cubic, FRACTION_BITS, exponent, fraction, low_bits, nearest, product, to_float};
use crate::ops::Rounding;

const DIGITS: i32 = f32::MANTISSA_DIGITS as i32;

/// A function of the significand. A root's segments go on over a second binade, for odd exponents.
struct Table {
    segments: &'static [Cubic],
    /// How many bits of the source lie within a segment.
    offset_bits: u32,
    /// The fraction bits of `c1` to `c3`, which count ulps of the result. `c0` has two.
    point: u32,
    /// The bits that are dropped from `c1 t`.
    slope_shift: u32,
}

pub fn reciprocal(x: f32) -> f32 {
    let table = Table { segments: &RCP, offset_bits: 18, point: 2, slope_shift: 16 };
    to_float(table.at(fraction(x)), -exponent(x) - DIGITS, Rounding::Nearest).copysign(x)
}

pub fn reciprocal_root(x: f32) -> f32 {
    let table = Table { segments: &RSQ, offset_bits: 18, point: 3, slope_shift: 16 };
    to_float(table.at(within_two_binades(x)), -(exponent(x) >> 1) - DIGITS, Rounding::Nearest)
}

pub fn root(x: f32) -> f32 {
    let table = Table { segments: &SQRT, offset_bits: 19, point: 3, slope_shift: 17 };
    to_float(table.at(within_two_binades(x)), (exponent(x) >> 1) + 1 - DIGITS, Rounding::Nearest)
}

fn within_two_binades(x: f32) -> i64 {
    i64::from(exponent(x) & 1) << FRACTION_BITS | fraction(x)
}

impl Table {
    /// The result's significand, as an integer.
    fn at(&self, position: i64) -> i64 {
        let [c0, c1, c2, c3] = self.segments[(position >> self.offset_bits) as usize];
        let t_q20 = low_bits(position, self.offset_bits) << (20 - self.offset_bits);
        let t_q17 = t_q20 >> 3;
        let linear_q5 = product(c1, t_q20, self.slope_shift) >> (20 + self.point - self.slope_shift - 5);
        let square_q24 = (t_q17 * t_q17) >> 10;
        let curvature = nearest((c2 << 20) + c3 * (t_q20 + 1), 12);
        let quadratic_q12 = product(curvature, square_q24, 23) << (3 - self.point);
        nearest((c0 << 10) + (linear_q5 << 7) + quadratic_q12, 12)
    }
}
