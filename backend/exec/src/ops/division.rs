//! `v_div_scale`, `v_div_fmas` and `v_div_fixup`, the helpers of a float division. Their thresholds are those that AMD's
//! rocjitsu emulator reports from gfx1100 and gfx1201 hardware, and are assumed for the other generations.

use super::{Env, Format, rounded};

ops! {
    /// The sources are the value, the denominator and the numerator.
    SCALE = |e, value, denominator, numerator| {
        let format = e.format();
        if format.magnitude(denominator) == 0 || format.magnitude(numerator) == 0 {
            return format.nan() | format.sign();
        }
        let scaling = Scaling::of(format, denominator, numerator);
        let power = if value == denominator { scaling.denominator } else { scaling.numerator };
        rounded::scaled(e, value, power.into())
    };
    /// Whether the two were scaled unequally, so that the quotient must be scaled back.
    IS_SCALED = |e, _, denominator, numerator| {
        let scaling = Scaling::of(e.format(), denominator, numerator);
        u64::from(scaling.denominator != scaling.numerator)
    };
    /// `v_div_fmas` in a lane whose flag is set.
    SCALE_BACK = |e, a, b, c| {
        let large = e.format().exponent(c) > e.format().bias();
        rounded::fused_and_scaled(e, [a, b, c], if large { step(e.format()) } else { -step(e.format()) })
    };
    FIX_UP = |e, quotient, denominator, numerator| fix_up(e, quotient, denominator, numerator);
}

/// The power of two by which a value is scaled.
fn step(format: Format) -> i32 {
    if format == Format::Double { 128 } else { 64 }
}

/// The powers of two by which the denominator and the numerator are scaled, so that no step of the division overflows
/// or underflows.
struct Scaling {
    denominator: i32,
    numerator: i32,
}

impl Scaling {
    fn of(format: Format, denominator: u64, numerator: u64) -> Self {
        let denominator_exponent = format.exponent(denominator);
        let numerator_exponent = format.exponent(numerator);
        let step = step(format);
        let far = if format == Format::Double { 768 } else { 96 };
        let huge_quotient = numerator_exponent - denominator_exponent >= far;
        let tiny_quotient = denominator_exponent - numerator_exponent >= far;
        let huge_denominator = denominator_exponent >= 2 * format.bias() - 1;
        let denormal_denominator = denominator_exponent == 0;
        let tiny_numerator = numerator_exponent <= format.fraction_bits() as i32 + 1;
        if huge_quotient {
            Self { denominator: step, numerator: 0 }
        } else if tiny_quotient && huge_denominator {
            Self { denominator: -step, numerator: 0 }
        } else if tiny_quotient {
            Self { denominator: 0, numerator: step }
        } else if huge_denominator {
            Self { denominator: -step, numerator: -step }
        } else if denormal_denominator || tiny_numerator {
            Self { denominator: step, numerator: step }
        } else {
            Self { denominator: 0, numerator: 0 }
        }
    }
}

/// `v_div_fixup`, which puts right a quotient that has special operands, or has underflowed or overflowed.
fn fix_up(env: Env, quotient: u64, denominator: u64, numerator: u64) -> u64 {
    let format = env.format();
    let is_special = |value| format.magnitude(value) == 0 || format.magnitude(value) > format.largest();
    let vanishes =
        format.exponent(denominator) - format.exponent(numerator) > format.bias() + format.fraction_bits() as i32;
    let sign = (denominator ^ numerator) & format.sign();
    if is_special(denominator) || is_special(numerator) || (vanishes && format != Format::Half) {
        rounded::divide(env, numerator, denominator)
    } else if format.magnitude(quotient) > format.largest() {
        rounded::scaled(env, format.largest() | sign, 1)
    } else {
        format.magnitude(quotient) | sign
    }
}
