//! The float literals of LLVM 23: `f0x3FB8AA3B`, `-inf`, `+qnan`, `+nan(0x3F)`, `+snan(0x1)`, `0x1.8p3`, and decimals
//! that are rounded to their type. LLVM 22 takes only exact decimals and its own hexadecimal forms.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::text::{Edits, Token, Tokens};

/// Those that AMDGPU has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FloatType {
    Half,
    Bfloat,
    Float,
    Double,
    /// Its literals are left as they are.
    Other,
}

impl FloatType {
    pub fn named(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"half" => Self::Half,
            b"bfloat" => Self::Bfloat,
            b"float" => Self::Float,
            b"double" => Self::Double,
            b"fp128" | b"x86_fp80" | b"ppc_fp128" => Self::Other,
            _ => return None,
        })
    }
}

/// `rest` follows the number, and may hold a NaN's payload.
pub(super) fn downgrade(number: Token, ty: Option<FloatType>, rest: &mut Tokens, edits: &mut Edits) {
    let literal = number.as_str();
    let older = match ty {
        Some(FloatType::Half) => bits::<Half>(&literal, rest).map(|bits| format!("0xH{bits:04X}")),
        Some(FloatType::Bfloat) => bits::<BFloat>(&literal, rest).map(|bits| format!("0xR{bits:04X}")),
        Some(FloatType::Float) => bits::<Single>(&literal, rest).map(|bits| format!("0x{:016X}", widened(bits as u32))),
        Some(FloatType::Double) => bits::<Double>(&literal, rest).map(|bits| format!("0x{bits:016X}")),
        Some(FloatType::Other) | None => None,
    };
    if let Some(older) = older {
        edits.replace(number.start..rest.offset(), older);
    }
}

/// Nothing for a literal that LLVM 22 reads itself, or that no release does.
fn bits<F: Float>(literal: &str, rest: &mut Tokens) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    if let Some(digits) = literal.strip_prefix("f0x") {
        let has_all_digits = 4 * digits.len() == F::BITS;
        return if has_all_digits { u128::from_str_radix(digits, 16).ok() } else { None };
    }
    let magnitude = match literal.trim_start_matches(['+', '-']) {
        "inf" => F::INFINITY,
        "qnan" => F::qnan(None),
        "nan" => F::qnan(Some(payload(rest)?)),
        "snan" => F::snan(Some(payload(rest)?)),
        digits if digits.contains('.') => rounded(digits)?,
        _ => return None,
    };
    let value = if literal.starts_with('-') { -magnitude } else { magnitude };
    Some(value.to_bits())
}

fn payload(rest: &mut Tokens) -> Option<u128> {
    let items = rest.parenthesized()?;
    u128::from_str_radix(items.first()?.first()?.as_str().strip_prefix("0x")?, 16).ok()
}

fn rounded<F: Float>(digits: &str) -> Option<F>
where
    Double: FloatConvert<F>,
{
    // LLVM 22 rounds a decimal to a double, and takes it if its type holds that exactly.
    let as_double = Double::from_str_r(digits, Round::NearestTiesToEven).ok()?.value;
    let mut is_inexact = false;
    let _ = as_double.convert(&mut is_inexact);
    if !is_inexact && !digits.starts_with("0x") {
        return None;
    }
    let parsed = F::from_str_r(digits, Round::NearestTiesToEven).ok()?;
    let is_lost = parsed.status.contains(Status::OVERFLOW) || (parsed.value.is_zero() && !as_double.is_zero());
    (!is_lost).then_some(parsed.value)
}

/// LLVM 22 writes a float as the bits of the equal double. A cast would quiet a signalling NaN.
fn widened(bits: u32) -> u64 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    let sign = u64::from(bits >> 31) << 63;
    let fraction = u64::from(bits) & ((1 << FRACTION_BITS) - 1);
    sign | f64::INFINITY.to_bits() | fraction << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)
}

/// The width and the bits of a literal as LLVM 22 writes it.
pub(super) fn older_literal(literal: &str, ty: FloatType) -> Option<(u32, u64)> {
    let as_double = || match literal.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => literal.contains('.').then(|| literal.parse().ok().map(f64::to_bits))?,
    };
    let of_16_bits = |prefix: &str| u64::from_str_radix(literal.strip_prefix(prefix)?, 16).ok();
    match ty {
        FloatType::Half => Some((16, of_16_bits("0xH").or_else(|| Some(narrowed::<Half>(as_double()?)))?)),
        FloatType::Bfloat => Some((16, of_16_bits("0xR").or_else(|| Some(narrowed::<BFloat>(as_double()?)))?)),
        FloatType::Float => Some((32, narrowed::<Single>(as_double()?))),
        FloatType::Double => Some((64, as_double()?)),
        FloatType::Other => None,
    }
}

/// The bits of the float that equals this double. A NaN stays signalling.
fn narrowed<F: Float>(double: u64) -> u64
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(double.into());
    let quiet_bit = u64::from(double.is_signaling()) << (F::PRECISION - 2);
    double.convert(&mut false).value.to_bits() as u64 & !quiet_bit
}
