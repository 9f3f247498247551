//! Arithmetic that is rounded once, in any direction.
//!
//! Narrow formats are computed in `f64` and rounded to odd, which keeps all that the final rounding needs. Doubles are
//! native when they round to nearest, and otherwise go to the port of LLVM's APFloat.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::format::power_of_two;
use super::{Env, Format, Rounding};

#[inline(always)]
pub fn add(env: Env, a: u64, b: u64) -> u64 {
    match (env.format(), env.rounding) {
        // An f64 has more than twice the digits of the others, so rounding twice does no harm.
        (_, Rounding::Nearest) => env.round(env.float(a) + env.float(b)),
        (Format::Double, rounding) => bits(soft(a).add_r(soft(b), direction(rounding)).value),
        (_, rounding) => env.round(sum(env.float(a), env.float(b), rounding)),
    }
}

#[inline(always)]
pub fn multiply(env: Env, a: u64, b: u64) -> u64 {
    match (env.format(), env.rounding) {
        (Format::Double, rounding) if rounding != Rounding::Nearest => {
            bits(soft(a).mul_r(soft(b), direction(rounding)).value)
        }
        _ => env.round(env.float(a) * env.float(b)),
    }
}

#[inline(always)]
pub fn divide(env: Env, a: u64, b: u64) -> u64 {
    let x = env.float(a);
    let y = env.float(b);
    match (env.format(), env.rounding) {
        (_, Rounding::Nearest) => env.round(x / y),
        (Format::Double, rounding) => bits(soft(a).div_r(soft(b), direction(rounding)).value),
        _ => env.round(to_odd(x / y, (-(x / y)).mul_add(y, x) / y)),
    }
}

pub fn square_root(env: Env, a: u64) -> u64 {
    let root = env.float(a).sqrt();
    // The excess of a tiny value would underflow.
    let scale = if root < 1.0 { power_of_two(200) } else { 1.0 };
    let excess = (-root * scale).mul_add(root * scale, env.float(a) * scale * scale);
    match (env.format(), env.rounding) {
        (Format::Double, Rounding::Up) if excess > 0.0 => root.next_up().to_bits(),
        (Format::Double, Rounding::Down | Rounding::Zero) if excess < 0.0 => root.next_down().to_bits(),
        (Format::Double, _) => root.to_bits(),
        _ => env.round(to_odd(root, excess)),
    }
}

#[inline(always)]
pub fn fused(env: Env, a: u64, b: u64, c: u64) -> u64 {
    match (env.format(), env.rounding) {
        (Format::Double, Rounding::Nearest) => env.float(a).mul_add(env.float(b), env.float(c)).to_bits(),
        _ => fused_and_scaled(env, [a, b, c], 0),
    }
}

/// `(a * b + c) * 2^scale`.
#[inline(always)]
pub fn fused_and_scaled(env: Env, [a, b, c]: [u64; 3], scale: i32) -> u64 {
    if env.format() != Format::Double {
        return env.round(sum(env.float(a) * env.float(b), env.float(c), env.rounding) * power_of_two(scale));
    }
    fused_and_scaled_doubles([a, b, c], scale, env.rounding)
}

fn fused_and_scaled_doubles(sources: [u64; 3], scale: i32, rounding: Rounding) -> u64 {
    let [a, b, c]: [Quad; 3] = sources.map(|source| soft(source).convert(&mut false).value);
    let cut = a.mul_add_r(b, c, Round::TowardZero);
    let odd = match cut.status.contains(Status::INEXACT) {
        true => Quad::from_bits(cut.value.to_bits() | 1),
        // The direction decides the sign of an exact zero.
        false => a.mul_add_r(b, c, direction(rounding)).value,
    };
    bits(odd.scalbn(scale).convert_r(direction(rounding), &mut false).value)
}

/// `a * 2^scale`.
pub fn scaled(env: Env, a: u64, scale: i64) -> u64 {
    match env.format() {
        Format::Double => bits(soft(a).scalbn_r(scale.clamp(-4096, 4096) as i32, direction(env.rounding))),
        _ => env.round(env.float(a) * power_of_two(scale.clamp(-512, 512) as i32)),
    }
}

pub fn from_integer(env: Env, value: i128) -> u64 {
    match env.to.format() {
        _ if value.unsigned_abs() < 1 << 53 => env.round(value as i64 as f64),
        Some(Format::Double) => bits(Double::from_i128_r(value, direction(env.rounding)).value),
        _ => env.round(to_odd(value as f64, (value - value as f64 as i128) as f64)),
    }
}

/// The sum of two doubles, rounded to odd.
#[inline(always)]
fn sum(x: f64, y: f64, rounding: Rounding) -> f64 {
    let total = x + y;
    if total == 0.0 && rounding == Rounding::Down {
        return -(-x - y);
    }
    let part = total - x;
    to_odd(total, (x - (total - part)) + (y - part))
}

/// Makes the last bit odd if the exact value lies further on, in the direction of `excess`.
#[inline(always)]
fn to_odd(value: f64, excess: f64) -> f64 {
    if excess.abs() > 0.0 && value.is_finite() && value.to_bits() & 1 == 0 {
        let outward = (excess > 0.0) == (value > 0.0);
        f64::from_bits(if outward { value.to_bits() + 1 } else { value.to_bits().wrapping_sub(1) })
    } else {
        value
    }
}

fn soft(bits: u64) -> Double {
    Double::from_bits(bits.into())
}

fn bits(value: Double) -> u64 {
    value.to_bits() as u64
}

fn direction(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Up => Round::TowardPositive,
        Rounding::Down => Round::TowardNegative,
        Rounding::Zero => Round::TowardZero,
    }
}
