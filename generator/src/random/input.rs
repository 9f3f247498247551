//! The data that a random kernel reads. Any of it may be loaded as any type.

use fastrand::Rng;

/// The limits of integers of several widths, and the infinities and 1.0 of f32, f16 and bf16.
const EDGES: [u32; 10] =
    [0, u32::MAX, 1 << 31, u32::MAX >> 1, 0x8000, 0xffff, 0x7f80_0000, 0x7c00_fc00, 0x3f80_0000, 0xff80_0080];

/// The sign and the mantissa of two halves.
const SIGNS_AND_MANTISSAS: u32 = 0x83ff_83ff;
/// The exponents of two halves near 1.0 or near 2.0. Read as a float or a double, those bits are moderate too.
const MODERATE_EXPONENTS: [u32; 2] = [0x3c00_3c00, 0x4000_4000];

/// Each dword is noise, a small number, an edge, or a moderate float in any format.
pub fn bytes(length: usize, rng: &mut Rng) -> Vec<u8> {
    let dword = |_| match rng.u8(..6) {
        0 | 1 => rng.u32(..),
        2 => rng.i32(-4..40) as u32,
        3 => EDGES[rng.usize(..EDGES.len())],
        _ => rng.u32(..) & SIGNS_AND_MANTISSAS | MODERATE_EXPONENTS[rng.usize(..MODERATE_EXPONENTS.len())],
    };
    (0..length / 4).map(dword).flat_map(u32::to_le_bytes).collect()
}
