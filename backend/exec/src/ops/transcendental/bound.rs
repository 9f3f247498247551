//! How far a transcendental instruction may be from the true value, where nobody has published what it returns.
//!
//! | Format | The error is at most | Source |
//! |---|---|---|
//! | f16 | 0.51 ulp | AMDGPUUsage |
//! | f32 | Just under 1 ulp | AMDGPUUsage and CLRX |
//! | f32 sine and cosine | 16 ulp, and at most 2^-22 | None is promised. It covers what was measured on RDNA3 |
//! | f64 | 2^29 ulp | AMD's manuals. CLRX has seen a relative error of 1e-8 |
//!
//! The usual sequences for division and square root need more than that at a few sources. They have given exact results
//! on each generation, so the hardware is taken to round correctly at those. See [`is_relied_on`].

use super::{Function, Transcendental};
use crate::ops::format::power_of_two;
use crate::ops::{Format, Rounding, ones};

const HALF_ULPS: f64 = 0.51;
const SINGLE_ULPS: f64 = 0.999_999;
const PERIODIC_SINGLE_ULPS: f64 = 16.0;
const PERIODIC_SINGLE_ERROR: f64 = 2.0 * f32::EPSILON as f64;
const DOUBLE_ULPS: u64 = 1 << 29;

/// Within this many ulps of a power of two, an f64's reciprocal or root can lie too close to a tie for Newton's method.
const DOUBLE_ULPS_NEAR_TIES: u64 = 1 << 12;
/// Integer division scales the divisor's reciprocal by this, to estimate 2^32 / divisor from below.
const SCALE_OF_DIVISION: f32 = 4_294_966_784.0;

/// The result that is farthest from the correctly `rounded` one. `is_upward` breaks a tie, by magnitude.
pub fn farthest(instruction: Transcendental, source: u64, rounded: u64, is_upward: bool) -> u64 {
    let format = instruction.format;
    let sign = rounded & format.sign();
    let magnitude = format.magnitude(rounded);
    if magnitude == 0 || magnitude >= format.largest() {
        return rounded;
    }
    let [least, most] = magnitudes(instruction, source, magnitude);
    let [near, far] = if is_upward { [least, most] } else { [most, least] };
    let chosen = if near.abs_diff(magnitude) > far.abs_diff(magnitude) { near } else { far };
    if is_relied_on(instruction, source, chosen) { rounded } else { sign | chosen }
}

/// The least and the greatest magnitude within the bound, around the `rounded` one.
pub fn magnitudes(instruction: Transcendental, source: u64, rounded: u64) -> [u64; 2] {
    let Transcendental { function, format, .. } = instruction;
    let ulps = match format {
        Format::Double => return [rounded.saturating_sub(DOUBLE_ULPS), (rounded + DOUBLE_ULPS).min(format.largest())],
        Format::Half => HALF_ULPS,
        _ if function.is_periodic() => PERIODIC_SINGLE_ULPS,
        _ => SINGLE_ULPS,
    };
    let exact = function.at(format.decode(source)).abs();
    if exact == format.decode(rounded) {
        return [rounded; 2];
    }
    let exponent = format.exponent(format.encode(exact, Rounding::Zero)).max(1) - format.bias();
    let mut error = ulps * power_of_two(exponent - format.fraction_bits() as i32);
    if format == Format::Single && function.is_periodic() {
        error = error.min(PERIODIC_SINGLE_ERROR);
    }
    let ceiling = if function.is_periodic() { 1.0 } else { f64::INFINITY };
    let least = format.encode((exact - error).max(0.0), Rounding::Up);
    let most = format.encode((exact + error).min(ceiling), Rounding::Down);
    [least, most]
}

/// Whether the usual division or square root would fail if the instruction gave a result of this magnitude.
fn is_relied_on(instruction: Transcendental, source: u64, magnitude: u64) -> bool {
    let format = instruction.format;
    let all_ones = ones(format.fraction_bits());
    let fraction = source & all_ones;
    match (format, instruction.function) {
        // These two are the whole of `1.0 / x` and of `sqrt`.
        (Format::Half, Function::Rcp | Function::Sqrt) => true,
        // Newton's method cannot correct the reciprocal of a fraction of all ones.
        (Format::Single, Function::Rcp) => fraction == all_ones || overestimates_quotient(source, magnitude),
        (Format::Double, _) => fraction.min(all_ones - fraction) < DOUBLE_ULPS_NEAR_TIES,
        _ => false,
    }
}

/// Whether a reciprocal puts the estimate of 2^32 / divisor too high, for some integer that converts to this f32.
fn overestimates_quotient(divisor: u64, reciprocal: u64) -> bool {
    let estimate = (f32::from_bits(reciprocal as u32) * SCALE_OF_DIVISION).trunc();
    let halfway_to_next = Format::Single.decode(divisor).midpoint(Format::Single.decode(divisor + 1));
    let is_integer = Format::Single.decode(divisor).fract() == 0.0;
    is_integer && f64::from(estimate) * halfway_to_next.floor() > power_of_two(32)
}
