//! What the transcendental instructions return on RDNA3 and RDNA4, bit for bit.
//!
//! Each function is a cubic on each of some segments, evaluated in fixed point as `c0 + c1 t + (c2 + c3 t) t²`, where `t`
//! is the position within the segment. Which bits each step keeps decides the result's last bit. A name that ends in
//! `_q28` has that many fraction bits.
//!
//! The coefficients and the widths are those that AMD's rocjitsu emulator reports from captures of gfx1100 and gfx1201
//! (`lib/util/include/util/amdgpu_*.h`). For the reciprocal and the roots it lists some thousands of exceptions, which the
//! rounding of `c2 + c3 t` here makes needless. The tests hold all but sine and cosine to its digests of whole binades.

mod exponential;
mod roots;
mod tables;
mod trigonometric;

use super::Function;
use crate::ops::format::power_of_two;
use crate::ops::{Env, Format, Rounding};

/// `c0` to `c3`.
type Cubic = [i64; 4];

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// Takes an f16 or an f32. An f16 is computed as an f32 and rounded, but its `exp` and `log` are correctly rounded.
pub fn result(function: Function, env: Env, source: u64) -> u64 {
    let x = env.float(source) as f32;
    let is_single = env.format() == Format::Single;
    let is_positive = x.is_normal() && x > 0.0;
    let y = match function {
        Function::Rcp if x.is_normal() => roots::reciprocal(x),
        Function::Rsq if is_positive => roots::reciprocal_root(x),
        Function::Sqrt if is_positive => roots::root(x),
        Function::Exp if is_single && x.is_finite() => exponential::exp2(x),
        Function::Log if is_single && is_positive => exponential::log2(x),
        Function::Sin if x.is_finite() => trigonometric::sine(x),
        Function::Cos if x.is_finite() => trigonometric::cosine(x),
        // What is invalid gives a negative NaN.
        _ if !x.is_nan() && function.at(x.into()).is_nan() => return env.format().nan() | env.format().sign(),
        _ => return function.rounded(env, source),
    };
    Env { rounding: Rounding::Nearest, ..env }.round(y.into())
}

/// The unbiased exponent of a normal value.
fn exponent(x: f32) -> i32 {
    Format::Single.exponent(x.to_bits().into()) - Format::Single.bias()
}

fn fraction(x: f32) -> i64 {
    low_bits(x.to_bits().into(), FRACTION_BITS)
}

fn low_bits(value: i64, bits: u32) -> i64 {
    value & ((1 << bits) - 1)
}

fn without_low_bits(value: i64, bits: u32) -> i64 {
    value >> bits << bits
}

/// Drops at least one low bit, and rounds to nearest even.
fn nearest(value: i64, bits: u32) -> i64 {
    let is_odd = value >> bits & 1;
    (value + (1 << (bits - 1)) - 1 + is_odd) >> bits
}

/// A product without its low bits, as the multiplier gives it: rounded to nearest, and to no more digits than an f32 has.
fn product(a: i64, b: i64, bits: u32) -> i64 {
    let exact = a * b;
    let is_long = exact.abs() >> (bits + f32::MANTISSA_DIGITS) != 0;
    if is_long { 2 * nearest(exact, bits + 1) } else { nearest(exact, bits) }
}

/// How far a small value is shifted left, four bits at a time, to stay within this width.
fn normalization(value: i64, width: u32) -> u32 {
    let used = i64::BITS - value.leading_zeros();
    width.saturating_sub(used) / 4 * 4
}

/// `value * 2^exponent`.
fn to_float(value: i64, exponent: i32, rounding: Rounding) -> f32 {
    f32::from_bits(Format::Single.encode(value as f64 * power_of_two(exponent), rounding) as u32)
}
