//! Operations on floats. Flushing denormals is left to the caller.

use std::cmp::Ordering;

use super::{EQUAL, Env, GREATER, LESS, UNORDERED, rounded, sign_extend};

/// The classes of floats, as the bits of the mask that `llvm.is.fpclass` and `v_cmp_class` take.
pub mod class {
    pub const SIGNALLING_NAN: u64 = 1 << 0;
    pub const QUIET_NAN: u64 = 1 << 1;
    pub const NEGATIVE_INFINITY: u64 = 1 << 2;
    pub const NEGATIVE_NORMAL: u64 = 1 << 3;
    pub const NEGATIVE_DENORMAL: u64 = 1 << 4;
    pub const NEGATIVE_ZERO: u64 = 1 << 5;
    pub const POSITIVE_ZERO: u64 = 1 << 6;
    pub const POSITIVE_DENORMAL: u64 = 1 << 7;
    pub const POSITIVE_NORMAL: u64 = 1 << 8;
    pub const POSITIVE_INFINITY: u64 = 1 << 9;

    pub const NAN: u64 = SIGNALLING_NAN | QUIET_NAN;
    pub const INFINITY: u64 = NEGATIVE_INFINITY | POSITIVE_INFINITY;
    pub const ALL: u64 = 2 * POSITIVE_INFINITY - 1;
}

ops! {
    NEGATE = |e, a| a ^ e.format().sign();
    ABSOLUTE = |e, a| e.format().magnitude(a);
    COPY_SIGN = |e, a, b| e.format().magnitude(a) | b & e.format().sign();

    ADD = |e, a, b| rounded::add(e, a, b);
    SUBTRACT = |e, a, b| rounded::add(e, a, b ^ e.format().sign());
    MULTIPLY = |e, a, b| rounded::multiply(e, a, b);
    DIVIDE = |e, a, b| rounded::divide(e, a, b);
    REMAINDER = |e, a, b| e.round(e.float(a) % e.float(b));
    FMA = |e, a, b, c| rounded::fused(e, a, b, c);
    MAD = |e, a, b, c| rounded::add(e, rounded::multiply(e, a, b), c);
    MAD_FTZ = |e, a, b, c| rounded::add(e, e.format().flush(rounded::multiply(e, a, b)), c);
    /// Zero times anything is +0 in the legacy forms.
    MULTIPLY_LEGACY = |e, a, b| if has_zero(e, a, b) { 0 } else { rounded::multiply(e, a, b) };
    FMA_LEGACY = |e, a, b, c| if has_zero(e, a, b) { rounded::add(e, 0, c) } else { rounded::fused(e, a, b, c) };
    MAD_LEGACY = |e, a, b, c| {
        rounded::add(e, if has_zero(e, a, b) { 0 } else { e.format().flush(rounded::multiply(e, a, b)) }, c)
    };
    /// The immediate is the width of the exponent.
    LDEXP = |e, a, b| rounded::scaled(e, a, sign_extend(b, e.immediate.into()));
    SQUARE_ROOT = |e, a| rounded::square_root(e, a);

    FLOOR = |e, a| e.round(e.float(a).floor());
    CEILING = |e, a| e.round(e.float(a).ceil());
    TRUNCATE = |e, a| e.round(e.float(a).trunc());
    ROUND_EVEN = |e, a| e.round(e.float(a).round_ties_even());
    ROUND_AWAY = |e, a| e.round(e.float(a).round());
    FRACT = |e, a| {
        let fraction = rounded::add(e, a, e.round(-e.float(a).floor()));
        if e.float(fraction) == 1.0 { fraction - 1 } else { fraction }
    };
    FREXP_MANT = |e, a| rounded::scaled(e, a, -exponent(e, a));
    FREXP_EXP = |e, a| exponent(e, a) as u64;
    GFX6_FREXP_MANT = |e, a| match e.float(a).is_infinite() {
        true => e.format().nan() | e.format().sign(),
        false => rounded::scaled(e, a, -exponent(e, a)),
    };
    GFX6_FREXP_EXP = |e, a| if e.float(a).is_finite() { exponent(e, a) as u64 } else { u64::MAX };

    CONVERT = |e, a| e.round(e.float(a));
    CANONICALIZE = |e, a| quieted(e, a);
    FROM_INTEGER = |e, a| rounded::from_integer(e, e.from.integer(a));
    /// The immediate picks the byte.
    FROM_BYTE = |e, a| e.round((a >> (8 * e.immediate) & 255) as f64);
    FROM_SIXTEENTHS = |e, a| e.round(sign_extend(a, 4) as f64 / 16.0);
    /// Rounds toward zero and saturates. NaN gives 0.
    TO_INTEGER = |e, a| e.to.saturate(e.float(a) as i128) as u64;
    FLOOR_TO_INTEGER = |e, a| integer_at_or_below(e, a, 0.0);
    HALF_UP_TO_INTEGER = |e, a| integer_at_or_below(e, a, 0.5);
    FITS_NO_INTEGER = |e, a| u64::from(e.float(a).is_nan() || e.to.saturate(e.float(a) as i128) != e.float(a) as i128);

    COMPARE = |e, a, b| {
        let relation = match e.float(a).partial_cmp(&e.float(b)) {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        u64::from(e.immediate & relation != 0)
    };
    /// Whether the first source is in one of the [classes](class) of the second.
    CLASS = |e, a, b| b >> class_bit(e, a) & 1;

    MIN = |e, a, b| number(e, a, b, Ordering::Less);
    MAX = |e, a, b| number(e, a, b, Ordering::Greater);
    MIN3 = |e, a, b, c| number(e, number(e, a, b, Ordering::Less), c, Ordering::Less);
    MAX3 = |e, a, b, c| number(e, number(e, a, b, Ordering::Greater), c, Ordering::Greater);
    MIN_MAX = |e, a, b, c| number(e, number(e, a, b, Ordering::Less), c, Ordering::Greater);
    MAX_MIN = |e, a, b, c| number(e, number(e, a, b, Ordering::Greater), c, Ordering::Less);
    /// With a NaN it is the minimum of the three.
    MED3 = |e, a, b, c| {
        let low = number(e, a, b, Ordering::Less);
        if [a, b, c].iter().any(|&source| e.format().is_nan(source)) {
            number(e, low, c, Ordering::Less)
        } else {
            number(e, low, number(e, number(e, a, b, Ordering::Greater), c, Ordering::Less), Ordering::Greater)
        }
    };
    MINIMUM = |e, a, b| extreme(e, a, b, Ordering::Less);
    MAXIMUM = |e, a, b| extreme(e, a, b, Ordering::Greater);
    MINIMUM3 = |e, a, b, c| extreme(e, extreme(e, a, b, Ordering::Less), c, Ordering::Less);
    MAXIMUM3 = |e, a, b, c| extreme(e, extreme(e, a, b, Ordering::Greater), c, Ordering::Greater);
    MINIMUM_MAXIMUM = |e, a, b, c| extreme(e, extreme(e, a, b, Ordering::Less), c, Ordering::Greater);
    MAXIMUM_MINIMUM = |e, a, b, c| extreme(e, extreme(e, a, b, Ordering::Greater), c, Ordering::Less);
    MIN_LEGACY = |e, a, b| if e.float(a) < e.float(b) { a } else { b };
    MAX_LEGACY = |e, a, b| if e.float(a) >= e.float(b) { a } else { b };
    /// The `clamp` modifier, which keeps a value between 0 and 1. With an immediate of 1, for DX10_CLAMP, NaN gives 0.
    CLAMP = |e, a| match e.float(a) {
        value if value.is_nan() && e.immediate == 0 => a,
        value if value > 0.0 => e.round(value.min(1.0)),
        _ => 0,
    };

    EXP = |e, a| e.round(e.float(a).exp());
    EXP2 = |e, a| e.round(e.float(a).exp2());
    EXP10 = |e, a| e.round(10_f64.powf(e.float(a)));
    LOG = |e, a| e.round(e.float(a).ln());
    LOG2 = |e, a| e.round(e.float(a).log2());
    LOG10 = |e, a| e.round(e.float(a).log10());
    POWER = |e, a, b| e.round(e.float(a).powf(e.float(b)));
    SINE = |e, a| e.round(e.float(a).sin());
    COSINE = |e, a| e.round(e.float(a).cos());
}

fn has_zero(env: Env, a: u64, b: u64) -> bool {
    env.format().magnitude(a) == 0 || env.format().magnitude(b) == 0
}

#[inline(always)]
pub(super) fn quieted(env: Env, value: u64) -> u64 {
    if env.format().is_nan(value) { value | env.format().quiet_bit() } else { value }
}

/// The lesser or the greater, where a number beats a NaN.
#[inline(always)]
fn number(env: Env, a: u64, b: u64, wanted: Ordering) -> u64 {
    let format = env.format();
    match (format.is_nan(a), format.is_nan(b)) {
        (true, false) if !(env.ieee && format.is_signalling(a)) => b,
        (false, true) if !(env.ieee && format.is_signalling(b)) => a,
        _ => extreme(env, a, b, wanted),
    }
}

/// The lesser or the greater, where a NaN wins.
#[inline(always)]
fn extreme(env: Env, a: u64, b: u64, wanted: Ordering) -> u64 {
    let format = env.format();
    let first = format.is_nan(a) || (!format.is_nan(b) && format.rank(a).cmp(&format.rank(b)) == wanted);
    quieted(env, if first { a } else { b })
}

/// The exponent as `frexp` gives it.
fn exponent(env: Env, value: u64) -> i64 {
    let format = env.format();
    match format.magnitude(value) {
        magnitude if magnitude == 0 || magnitude > format.largest() => 0,
        magnitude => {
            let missing = format.fraction_bits().saturating_sub(magnitude.ilog2());
            i64::from(format.exponent(value).max(1) - format.bias() + 1) - i64::from(missing)
        }
    }
}

/// The position of the bit for a value's [class]. The negative classes mirror the positive ones.
fn class_bit(env: Env, value: u64) -> u32 {
    let format = env.format();
    let size = match format.magnitude(value) {
        _ if format.is_nan(value) => return u32::from(!format.is_signalling(value)),
        0 => 0,
        _ if format.is_denormal(value) => 1,
        magnitude => 2 + u32::from(magnitude == format.infinity()),
    };
    if value & format.sign() == 0 { 6 + size } else { 5 - size }
}

/// The floor of the value plus `bias`. It saturates, and so does a NaN, by its sign.
fn integer_at_or_below(env: Env, bits: u64, bias: f64) -> u64 {
    let value = env.float(bits);
    let integer = match (value.is_nan(), bits & env.from.top_bit() == 0) {
        (false, _) => (value + bias).floor() as i128,
        (true, true) => i128::MAX,
        (true, false) => i128::MIN,
    };
    env.to.saturate(integer) as u64
}
