//! `v_trig_preop_f64`, which gives 53 bits of 2/π for the range reduction of a sine or a cosine.
//!
//! The manuals give 1,201 bits. AMD's rocjitsu emulator reports that gfx1100 and gfx1201 hold only 1,184, and that they
//! truncate a denormal result. Both are assumed for the other generations. The first four segments depend on neither.

use super::format::power_of_two;
use super::{Format, ones};

/// The fraction of 2/π, from its highest bit.
#[rustfmt::skip]
const WORDS: [u32; 37] = [
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046,
];
const SEGMENT_BITS: i32 = 53;
/// Above this biased exponent, the leading bits add only whole turns, and are skipped.
const SKIPS_FROM: i32 = 1077;
/// From this one on, the result is scaled up by 2¹²⁸.
const SCALES_FROM: i32 = 1968;

ops! {
    SEGMENT = |_, value, number| {
        let exponent = Format::Double.exponent(value);
        let first = SEGMENT_BITS * (number & 31) as i32 + (exponent - SKIPS_FROM).max(0);
        let scale = if exponent >= SCALES_FROM { 128 } else { 0 };
        truncated(bits_from(first as usize), scale - SEGMENT_BITS - first)
    };
}

fn bits_from(first: usize) -> u64 {
    let word = |index| u128::from(WORDS.get(first / 32 + index).copied().unwrap_or(0));
    let window = word(0) << 64 | word(1) << 32 | word(2);
    (window >> (96 - SEGMENT_BITS as usize - first % 32)) as u64 & ones(SEGMENT_BITS as u32)
}

/// The double that is `integer` times 2 to the `exponent`, without the bits that lie below the smallest denormal.
fn truncated(integer: u64, exponent: i32) -> u64 {
    const SMALLEST: i32 = -1074;
    let kept = integer.checked_shr((SMALLEST - exponent).max(0) as u32).unwrap_or(0);
    let exponent = exponent.max(SMALLEST);
    // Each half of the exponent is that of a normal double.
    (kept as f64 * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)).to_bits()
}
