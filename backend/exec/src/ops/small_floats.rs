//! Converts one element to or from a small float, with a scale and perhaps with stochastic rounding.
//!
//! Narrowing divides by the power of two in the scale's exponent, and widening multiplies. The immediate is the element's
//! position. The rules are those of AMD's CDNA4 and CDNA5 manuals, and for special values those of its rocjitsu emulator.

use gcndbg_isa::Swizzle;

use super::format::power_of_two;
use super::lanes::{Pattern, Shuffle};
use super::{Env, Format};

/// The scale of a conversion that has none.
pub const NO_SCALE: u64 = 1_f32.to_bits() as u64;

/// The lanes in a half of gfx1250's wave.
pub const HALF_WAVE: u64 = 16;

/// Where a `v_cvt_scale` finds its scale, an exponent of 8 bits. The two halves of the wave share the registers of one.
#[derive(Clone, Copy)]
pub struct BlockScale {
    /// It brings each lane the register that has its scale.
    pub shuffle: Shuffle,
    /// The byte of that for each half of the wave.
    pub bytes: [u8; 2],
}

impl BlockScale {
    /// By section 7.6.3 of AMD's CDNA5 manual. It is `None` for a `scale_sel` that the manual does not describe.
    pub fn new(scale_sel: u8, element_bits: u32) -> Option<Self> {
        let bit = |position: u8| scale_sel >> position & 1;
        let bytes = match (element_bits, scale_sel) {
            (8, ..8) => [2 * bit(1) + bit(2); 2],
            (8, 8) => [0, 1],
            (_, ..4) => [2 * bit(1), 2 * bit(1) + 1],
            (_, ..8) => [bit(1), bit(1) + 2],
            _ => return None,
        };
        let half = Swizzle::Bitmask { and: HALF_WAVE as u8 - 1, or: HALF_WAVE as u8 * bit(0), xor: 0 };
        Some(Self { shuffle: Shuffle::of_all_lanes(Pattern::Swizzle(half)), bytes })
    }

    /// The immediate of [`CONVERT_BY_BLOCK`].
    pub fn immediate(self) -> u8 {
        self.bytes[0] | self.bytes[1] << 2
    }
}

ops! {
    PRNG = |_, seed| next_seed(seed);
    CONVERT = |e, value, _seed, scale| encoded(e, scaled(e, value, scale));
    CONVERT_BY_BLOCK = |e, value, lane, scales| {
        let byte = e.immediate >> (2 * (lane / HALF_WAVE % 2)) & 3;
        let exponent = scales >> (8 * byte) & 0xff;
        encoded(e, scaled(e, value, exponent << Format::Single.fraction_bits()))
    };
    /// Each element takes the next seed.
    CONVERT_STOCHASTICALLY = |e, value, seed, scale| {
        encoded(e, rounded_by(e, scaled(e, value, scale), nth_seed(seed, e.immediate)))
    };
    /// Each pair of elements takes the halves of the next seed.
    CONVERT_ON_HALF_SEEDS = |e, value, seed, scale| {
        let half = nth_seed(seed, e.immediate / 2) >> (16 * (e.immediate % 2)) & 0xffff;
        encoded(e, rounded_by(e, scaled(e, value, scale), half << 16))
    };
}

fn next_seed(seed: u64) -> u64 {
    (seed << 1 & 0xffff_ffff) ^ ((seed >> 31) * 0xc5)
}

fn nth_seed(seed: u64, steps: u8) -> u64 {
    (0..steps).fold(seed, |seed, _| next_seed(seed))
}

fn target(env: Env) -> Format {
    env.to.format().unwrap_or(Format::Single)
}

fn scaled(env: Env, value: u64, scale: u64) -> f64 {
    let value = env.float(value);
    match Format::Single.exponent(scale) {
        255 => f64::NAN.copysign(value),
        exponent if env.to.bits() < env.from.bits() => value * power_of_two(127 - exponent),
        exponent => value * power_of_two(exponent - 127),
    }
}

/// The seed's top bits go just under the last place that is kept, and the sum is truncated.
fn rounded_by(env: Env, value: f64, seed: u64) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let format = target(env);
    let exponent = (Format::Double.exponent(value.to_bits()) - Format::Double.bias()).max(1 - format.bias());
    let unit = power_of_two(exponent - format.fraction_bits() as i32);
    let dropped_bits = Format::Single.fraction_bits() - format.fraction_bits();
    let added = (seed >> (32 - dropped_bits)) as f64 * power_of_two(-(dropped_bits as i32));
    ((value.abs() / unit + added).floor() * unit).copysign(value)
}

/// A format of under 8 bits has no NaN and no infinity, and gives its largest value for them.
fn encoded(env: Env, value: f64) -> u64 {
    let format = target(env);
    let largest = format.decode(format.largest());
    match format {
        Format::E2M1 | Format::E2M3 | Format::E3M2 => env.round(value.abs().min(largest).copysign(value)),
        Format::E4M3 | Format::E5M2 if value.is_nan() => format.nan() | format.sign(),
        _ if format.bits() == 8 && env.saturate => env.round(value.clamp(-largest, largest)),
        _ => env.round(value),
    }
}
