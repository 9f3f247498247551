//! Sine and cosine. The angle is folded into the first eighth of a turn, where each has 16 segments.

use super::tables::{COS, SIN};
use super::{Cubic, low_bits, nearest, normalization, product, to_float, without_low_bits};
use crate::ops::Rounding;
use crate::ops::format::power_of_two;

/// An angle is a number of turns with this many fraction bits.
const ANGLE_BITS: u32 = 31;
const QUARTER_TURN: i64 = 1 << (ANGLE_BITS - 2);
/// The bits of an angle that lie within a segment.
const OFFSET_BITS: u32 = 24;

/// Below this many turns, the sine is a product with [`SLOPE_AT_ZERO`], which is a little less than 2π.
const LEAST_CURVED: f32 = 3.0 / 8192.0;
const SLOPE_AT_ZERO: f32 = f32::from_bits(0x40c9_0fd5);
/// Below this angle the cosine is 1.
const LEAST_BELOW_ONE: i64 = 46_592;

/// A place within a segment.
#[derive(Clone, Copy)]
struct Offset {
    t_q24: i64,
    /// Whether the angle was mirrored by inverting its bits, which leaves `t` one short.
    is_mirrored: bool,
}

pub fn sine(turns: f32) -> f32 {
    if turns.abs() < LEAST_CURVED {
        return turns * SLOPE_AT_ZERO;
    }
    let half_turns = i64::from(turns < 0.0);
    sine_of_angle(angle(turns) + 2 * QUARTER_TURN * half_turns)
}

pub fn cosine(turns: f32) -> f32 {
    sine_of_angle(angle(turns) + QUARTER_TURN)
}

/// The sign and the whole turns are dropped.
fn angle(turns: f32) -> i64 {
    (f64::from(turns.abs()).fract() * power_of_two(ANGLE_BITS as i32)) as i64
}

fn sine_of_angle(angle: i64) -> f32 {
    let quadrant = angle / QUARTER_TURN % 4;
    let within = angle % QUARTER_TURN;
    let is_mirrored = within >= QUARTER_TURN / 2;
    let folded = if is_mirrored { QUARTER_TURN - 1 - within } else { within };
    let segment = (folded >> OFFSET_BITS) as usize;
    let offset = Offset { t_q24: low_bits(folded, OFFSET_BITS), is_mirrored };
    let is_cosine = is_mirrored != (quadrant % 2 == 1);
    let magnitude = match (is_cosine, segment) {
        (true, _) if folded < LEAST_BELOW_ONE => 1.0,
        (true, _) => offset.on(COS[segment]),
        (false, 0) => offset.on_first_of_sine(),
        (false, 1) => offset.on_second_of_sine(),
        (false, _) => offset.on(SIN[segment]),
    };
    if quadrant >= 2 && magnitude != 0.0 { -magnitude } else { magnitude }
}

impl Offset {
    fn on(self, cubic: Cubic) -> f32 {
        let [c0_q26, c1_q26, ..] = cubic;
        let linear_q29 = product(c1_q26, self.rounded_t_q24(4), 21);
        let quadratic_q28 = product(self.curvature_q33(cubic), self.square_q34() >> 10, 23) >> 6;
        to_float((c0_q26 << 3) + linear_q29 + (quadratic_q28 << 1), -29, Rounding::Zero)
    }

    /// The sine is small here, so it keeps more bits.
    fn on_second_of_sine(self) -> f32 {
        let [c0_q26, c1_q26, ..] = SIN[1];
        let linear_q30 = (c1_q26 * self.rounded_t_q24(2)) >> 20;
        let quadratic_q34 = nearest(self.curvature_q33(SIN[1]) * (self.square_q34() >> 10), 23);
        to_float((c0_q26 << 8) + (linear_q30 << 4) + quadratic_q34, -34, Rounding::Zero)
    }

    /// The smaller the angle, the more fraction bits each term has.
    fn on_first_of_sine(self) -> f32 {
        let [_, c1_q26, ..] = SIN[0];
        let t_q24 = self.t_q24 + i64::from(self.is_mirrored);
        let extra = normalization(t_q24, OFFSET_BITS);
        let extra_of_t = normalization(t_q24, OFFSET_BITS + 1);
        let has_lost_carry = self.is_mirrored && low_bits(t_q24 << extra, 20) == 0;
        let t = (t_q24 << extra_of_t) - i64::from(has_lost_carry);
        let linear = (c1_q26 * t) >> (18 + extra_of_t - extra);
        let square_q34 = without_low_bits(self.square_q34(), 10_u32.saturating_sub(extra));
        let quadratic = nearest(self.curvature_q33(SIN[0]) * square_q34, 33 - extra);
        to_float((linear << 2) + quadratic, -34 - extra as i32, Rounding::Zero)
    }

    /// `t` with these low bits rounded off. The carry goes no further than the 20 bits above them.
    fn rounded_t_q24(self, bits: u32) -> i64 {
        let kept = self.t_q24 >> bits;
        let rounds_up = self.t_q24 >> (bits - 1) & 1 == 1 && low_bits(kept + 1, 20) != 0;
        (kept + i64::from(rounds_up)) << bits
    }

    fn square_q34(self) -> i64 {
        (self.t_q24 >> 7).pow(2)
    }

    /// `c2 + c3 t`, where `t` is cut to 18 bits in the direction that makes it larger.
    fn curvature_q33(self, [.., c2_q26, c3_q26]: Cubic) -> i64 {
        let t_q18 = (self.t_q24 >> 6) + i64::from(c3_q26 > 0);
        nearest((c2_q26 << 18) + c3_q26 * t_q18, 11)
    }
}
