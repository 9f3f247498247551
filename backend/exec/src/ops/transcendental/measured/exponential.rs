//! The power and the logarithm of base 2.

use super::tables::{EXP, LOG, LOG_ABOVE_ONE, LOG_BELOW_ONE, LOG_REFINED};
use super::{Cubic, exponent, fraction, low_bits, nearest, normalization, product, to_float, without_low_bits};
use crate::ops::Rounding;
use crate::ops::format::power_of_two;

/// The bits of the source that lie within one of the logarithm's segments.
const OFFSET_BITS: u32 = 18;
/// Within this many ulps of 1, where it nearly vanishes, the logarithm keeps more bits.
const NEAR_ONE: i64 = 1 << OFFSET_BITS;

pub fn exp2(x: f32) -> f32 {
    if x.abs() < f32::EPSILON / 2.0 {
        return 1.0;
    }
    if !(-126.0..128.0).contains(&x) {
        return if x < 0.0 { 0.0 } else { f32::INFINITY };
    }
    let magnitude_q29 = (f64::from(x.abs()) * power_of_two(29)) as i64;
    // The hardware negates by inverting the bits.
    let x_q29 = if x < 0.0 { !magnitude_q29 } else { magnitude_q29 };
    let [c0_q28, c1_q28, c2_q35, c3_q24] = EXP[(low_bits(x_q29, 29) >> 24) as usize];
    let t_q24 = low_bits(x_q29, 24);
    let t_q18 = t_q24 >> 6;
    let linear_q28 = product(c1_q28, t_q24, 23) >> 1;
    let curvature_q35 = nearest((c2_q35 << 7) + c3_q24 * t_q18, 7);
    let quadratic_q36 = product(curvature_q35, (t_q18 * t_q18) >> 12, 23);
    let significand_q23 = nearest(((c0_q28 + linear_q28) << 8) + quadratic_q36, 13);
    to_float(significand_q23, (x_q29 >> 29) as i32 - 23, Rounding::Nearest)
}

pub fn log2(x: f32) -> f32 {
    let ulps_from_one = i64::from(x.to_bits()) - i64::from(1_f32.to_bits());
    match ulps_from_one {
        0 => 0.0,
        1..NEAR_ONE => log2_above_one(ulps_from_one),
        ..0 if ulps_from_one >= -NEAR_ONE => log2_below_one(-ulps_from_one),
        _ => log2_elsewhere(x),
    }
}

fn log2_elsewhere(x: f32) -> f32 {
    let half_segment = (fraction(x) >> (OFFSET_BITS - 1)) as usize;
    let cubic = if half_segment == 3 { LOG_REFINED } else { LOG[half_segment / 2] };
    let [c0_q30, c1_q28, ..] = cubic;
    let t_q18 = low_bits(fraction(x), OFFSET_BITS);
    let linear_q30 = (c1_q28 * t_q18) >> 16;
    let logarithm_q35 = ((c0_q30 + linear_q30) << 5) + log2_quadratic_q35(cubic, t_q18, 0);
    to_float((i64::from(exponent(x)) << 35) + logarithm_q35, -35, Rounding::Down)
}

fn log2_above_one(t_q18: i64) -> f32 {
    let quarter = (t_q18 >> (OFFSET_BITS - 2)) as usize;
    let cubic = LOG_ABOVE_ONE[quarter.min(2)];
    let [c0_q35, c1_q28, ..] = cubic;
    let extra = normalization(t_q18, OFFSET_BITS);
    let linear = without_low_bits((c1_q28 * (t_q18 << extra)) >> 11, 2);
    let logarithm = c0_q35 + linear + log2_quadratic_q35(cubic, t_q18, extra);
    to_float(logarithm, -35 - extra as i32, Rounding::Zero).next_up()
}

/// The result has `extra` more fraction bits.
fn log2_quadratic_q35([.., c2_q34, c3_q37]: Cubic, t_q18: i64, extra: u32) -> i64 {
    let curvature_q34 = nearest((c2_q34 << 22) + c3_q37 * (2 * t_q18 + 1), 22);
    product(curvature_q34, ((t_q18 * t_q18) << extra) >> 12, 23)
}

/// Here `t` counts down from 1, and the cubic gives the magnitude.
fn log2_below_one(t_q19: i64) -> f32 {
    let [c0_q34, c1_q28, c2_q34, c3_q37] = LOG_BELOW_ONE[usize::from(t_q19 >= NEAR_ONE / 2)];
    let extra = normalization(t_q19, OFFSET_BITS);
    let linear_q48 = without_low_bits(2 * c1_q28 * t_q19, 14_u32.saturating_sub(extra));
    let square_q38 = without_low_bits(t_q19 * t_q19, 12_u32.saturating_sub(extra));
    let curvature_q34 = nearest((c2_q34 << 22) + c3_q37 * (t_q19 - 1), 22);
    let negated_quadratic_q50 = without_low_bits((-curvature_q34 * square_q38) >> 22, 16 - extra);
    to_float(negated_quadratic_q50 - (linear_q48 << 2) - (c0_q34 << 16), -50, Rounding::Down)
}
