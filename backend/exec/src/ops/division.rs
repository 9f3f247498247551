//! The three helpers of a float division. Their thresholds are those that AMD's rocjitsu emulator reports from gfx1100 and
//! gfx1201 hardware, and are assumed for the other generations.

use super::{Env, Format, rounded};

ops! {
    /// The sources are the value, the denominator and the numerator.
    SCALE = |e, value, denominator, numerator| {
        let format = e.format();
        if format.magnitude(denominator) == 0 || format.magnitude(numerator) == 0 {
            return format.nan() | format.sign();
        }
        let (for_denominator, for_numerator) = scalings(format, denominator, numerator);
        rounded::scaled(e, value, (if value == denominator { for_denominator } else { for_numerator }).into())
    };
    /// Whether the two were scaled unequally, so that the quotient must be scaled back.
    IS_SCALED = |e, _, denominator, numerator| {
        let (for_denominator, for_numerator) = scalings(e.format(), denominator, numerator);
        u64::from(for_denominator != for_numerator)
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
fn scalings(format: Format, denominator: u64, numerator: u64) -> (i32, i32) {
    let below = format.exponent(denominator);
    let above = format.exponent(numerator);
    let step = step(format);
    let far = if format == Format::Double { 768 } else { 96 };
    let huge_quotient = above - below >= far;
    let tiny_quotient = below - above >= far;
    let huge_denominator = below >= 2 * format.bias() - 1;
    match () {
        _ if huge_quotient => (step, 0),
        _ if tiny_quotient && huge_denominator => (-step, 0),
        _ if tiny_quotient => (0, step),
        _ if huge_denominator => (-step, -step),
        _ if below == 0 || above <= format.fraction_bits() as i32 + 1 => (step, step),
        _ => (0, 0),
    }
}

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
