//! The values at which compilers go wrong.

use fastrand::Rng;

use crate::ops::{Format, Rounding, Ty, ones};

/// An integer at an edge of this type, or of a narrower one that the hardware has instructions for.
pub fn edge_integer(rng: &mut Rng, ty: Ty) -> u64 {
    let widths = [8, 16, 24, 32, ty.bits(), ty.bits()].into_iter().filter(|&width| width <= ty.bits());
    let width = rng.choice(widths.collect::<Vec<_>>()).unwrap_or(1);
    let sign_bit = width - 1;
    match rng.u8(..10) {
        0 => 0,
        1 => rng.u64(1..4),
        2 | 3 => rng.i64(-2..0) as u64,
        // The least signed value, sign-extended and then zero-extended.
        4 | 5 => u64::MAX << sign_bit,
        6 => 1 << sign_bit,
        // The largest signed value, and the largest unsigned one or the next.
        7 => ones(sign_bit),
        8 => ones(width).wrapping_add(rng.u64(..2)),
        _ => 1 << rng.u32(..ty.bits()),
    }
}

/// One of a few integers that are trouble when they meet. `corner` picks the few.
pub fn corner_integer(rng: &mut Rng, ty: Ty, corner: u64) -> u64 {
    let least = ty.top_bit();
    let largest = least - 1;
    let all_ones = ty.mask();
    let corners = [[least, all_ones], [largest, 1], [all_ones, 1], [least, largest], [0, all_ones], [least, 0]];
    pick(rng, corners[corner as usize % corners.len()])
}

/// The same for floats. The caller picks the sign.
pub fn corner_float(rng: &mut Rng, format: Format, corner: u64) -> u64 {
    let one = format.encode(1.0, Rounding::Nearest);
    let least_normal = 1 << format.fraction_bits();
    let denormal = rng.u64(1..least_normal);
    let corners = [
        [denormal, 0, 0],
        [denormal, one, 0],
        [least_normal, denormal, format.encode(0.5, Rounding::Nearest)],
        [0, 0, one],
        [format.largest(), format.largest(), one],
        [format.infinity(), format.infinity(), 0],
        [format.nan(), one, format.infinity()],
        [format.infinity() | 1, format.nan(), one],
    ];
    pick(rng, corners[corner as usize % corners.len()])
}

pub fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
