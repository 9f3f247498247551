//! The operands at which each operation is most often compiled wrongly, such as the least integer divided by -1.
//!
//! A corner is given in the operation's own type, and the solver goes as near to it as the operands can. So a division of
//! two `i32` that have been widened to `i64` gets `INT_MIN` and -1, which is where a narrowed division overflows.

use fastrand::Rng;
use gcndbg_passes::ir::Opcode;

use super::intrinsics::exponential_base;
use super::{Survey, SurveyedKernel};
use crate::interpreter::Site;
use crate::interpreter::path::{Condition, Logic, Operation, Path, TermId, ZERO};
use crate::ops::{EQUAL, Env, Format, GREATER, Rounding, Ty, integer, ones};

#[derive(Clone, Copy)]
pub struct Corner {
    site: Site,
    kind: CornerKind,
}

#[derive(Clone, Copy)]
enum CornerKind {
    Ends(&'static [End]),
    /// The quotient is over [`LEAST_QUOTIENT`]. If it is exact, its estimate is one too small and must be corrected.
    /// Otherwise it is just short of the next, so that any estimate which is too large shows.
    Quotient {
        is_exact: bool,
    },
    /// A quotient of floats lies all but halfway between two, which only an exact division rounds rightly. This is the
    /// position of its dividend among the [`hard_dividends`].
    HardToRound(usize),
    /// The power of this base is among the largest denormals, for which the code must scale its operand.
    Underflow {
        base: f64,
    },
}

/// How likely a corner is to show a fault, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Sum,
    Conversion,
    /// A product, a call, or a division of floats.
    Product,
    Division,
    InexactQuotient,
    ExactQuotient,
    HardToRound,
    Underflow,
}

/// The code corrects the estimate of a quotient twice, so a small one is right whatever was estimated.
const LEAST_QUOTIENT: u64 = 4;
/// How many dividends are tried that make a quotient of floats hard to round.
const HARD_DIVIDENDS: usize = 10;

/// An end of a type's range. A float's least and largest are finite.
#[derive(Clone, Copy)]
enum End {
    Least,
    Largest,
    /// The largest unsigned integer.
    AllOnes,
    /// One less, which a float cannot tell from it in a quotient.
    NearlyAllOnes,
    MinusOne,
    Zero,
    /// For a float, the least denormal.
    One,
}

use End::{AllOnes, Largest, Least, MinusOne, NearlyAllOnes, One, Zero};

type Corners = &'static [&'static [End]];

const SIGNED_DIVISION: Corners = &[&[Least, MinusOne], &[Largest, One], &[Least, Largest], &[Least, Least]];
const UNSIGNED_DIVISION: Corners = &[&[AllOnes, One], &[AllOnes, AllOnes], &[NearlyAllOnes, AllOnes], &[One, One]];
const PRODUCT: Corners = &[&[Least, Least], &[Largest, Largest], &[AllOnes, AllOnes], &[Least, MinusOne]];
const SUM: Corners = &[&[Largest, Largest], &[Least, Least], &[Least, Largest]];
const CONVERSION: Corners = &[&[Least], &[Largest]];
const FLOAT: Corners = &[&[One, Zero, Zero], &[Zero, One, Zero], &[Zero, Zero, One]];

/// The corners of the operations on a path, with the most promising last.
pub fn list(target: SurveyedKernel, path: &Path, seed: u64) -> Vec<Corner> {
    let mut ranked = Vec::new();
    let mut underflow = None;
    let mut float_division = None;
    for &function in &target.survey.functions {
        for (position, instruction) in target.program.function(function).instructions().enumerate() {
            let site = target.program.site(function, position);
            let role = target.survey.roles.of_load(site);
            let Some(operands) = path.operands.get(&site) else { continue };
            if target.survey.divisions.contains(&site) {
                let has_constant_divisor = operands.get(1).is_none_or(|&(divisor, _)| path.is_constant(divisor));
                if !has_constant_divisor {
                    let quotient = |is_exact| Corner { site, kind: CornerKind::Quotient { is_exact } };
                    ranked.push((Rank::ExactQuotient, quotient(true)));
                    ranked.push((Rank::InexactQuotient, quotient(false)));
                }
            }
            // The ends of an index or a count only lead out of bounds, or to a run with no end.
            if role.index || role.bound {
                continue;
            }
            if let Some(base) = target.program.callee(instruction).and_then(|(_, callee)| exponential_base(callee)) {
                underflow.get_or_insert((Rank::Underflow, Corner { site, kind: CornerKind::Underflow { base } }));
            }
            if instruction.opcode == Opcode::FDiv && !path.is_constant(operands[0].0) {
                float_division.get_or_insert(site);
            }
            let has_floats = operands.iter().any(|(_, ty)| ty.format().is_some());
            let (rank, corners) = match instruction.opcode {
                Opcode::SDiv | Opcode::SRem => (Rank::Division, SIGNED_DIVISION),
                Opcode::UDiv | Opcode::URem => (Rank::Division, UNSIGNED_DIVISION),
                Opcode::Mul => (Rank::Product, PRODUCT),
                Opcode::Call if !has_floats => (Rank::Product, PRODUCT),
                Opcode::Call | Opcode::FDiv | Opcode::FRem => (Rank::Product, FLOAT),
                Opcode::FpToSi | Opcode::FpToUi | Opcode::SiToFp | Opcode::UiToFp => (Rank::Conversion, CONVERSION),
                Opcode::Add | Opcode::Sub => (Rank::Sum, SUM),
                _ => continue,
            };
            ranked.extend(corners.iter().map(|ends| (rank, Corner { site, kind: CornerKind::Ends(ends) })));
        }
    }
    ranked.extend(underflow);
    if let Some(site) = float_division {
        let hard = |position| (Rank::HardToRound, Corner { site, kind: CornerKind::HardToRound(position) });
        ranked.extend((0..HARD_DIVIDENDS).map(hard));
    }
    Rng::with_seed(seed).shuffle(&mut ranked);
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, corner)| corner).collect()
}

impl Corner {
    pub fn is_quotient_of_index(self, survey: &Survey) -> bool {
        matches!(self.kind, CornerKind::Quotient { .. }) && survey.roles.of_load(self.site).index
    }

    /// Whether all values of a buffer must be at the corner or only near it, if they must be either.
    ///
    /// Any other would drown an underflow in a sum. And each of a kernel's divisions has code of its own.
    pub fn flood_is_exact(self) -> Option<bool> {
        match self.kind {
            CornerKind::Underflow { .. } => Some(false),
            CornerKind::HardToRound(_) => Some(true),
            CornerKind::Ends(_) | CornerKind::Quotient { .. } => None,
        }
    }

    pub fn conditions(self, path: &mut Path) -> Option<Vec<Condition>> {
        let operands = path.operands.get(&self.site)?.clone();
        match (self.kind, &operands[..]) {
            (CornerKind::Ends(ends), _) => Some(at_ends(path, operands, ends)),
            (CornerKind::Quotient { is_exact }, &[(dividend, ty), (divisor, _)]) => {
                let [quotient, rest] = [integer::DIVIDE, integer::REMAINDER].map(|op| {
                    let operation = Operation::Compute { op, env: Env::of(ty), logic: Logic::Opaque };
                    path.add(operation, [dividend, divisor, ZERO], ty.bits())
                });
                let [two, least] = [2, LEAST_QUOTIENT].map(|value| path.constant(value));
                let subtract = Operation::Compute { op: integer::SUBTRACT, env: Env::of(ty), logic: Logic::Opaque };
                let one = path.constant(1);
                let wanted_rest = if is_exact { ZERO } else { path.add(subtract, [divisor, one, ZERO], ty.bits()) };
                Some(vec![
                    path.relation(EQUAL, [rest, wanted_rest], ty),
                    path.relation(GREATER, [quotient, least], ty),
                    path.relation(GREATER, [divisor, two], ty),
                ])
            }
            (CornerKind::Underflow { base }, &[(exponent, ty)]) => {
                let format = ty.format()?;
                let wanted = path.constant(format.encode(f64::from(-format.bias()) / base.log2(), Rounding::Nearest));
                Some(vec![path.equality([exponent, wanted], ty)])
            }
            (CornerKind::HardToRound(position), &[(dividend, ty), (divisor, _)]) => {
                let present_divisor = path.term(divisor).value;
                let wanted = path.constant(hard_dividends(ty.format()?, present_divisor).nth(position)?);
                let kept = path.constant(present_divisor);
                Some(vec![path.equality([dividend, wanted], ty), path.equality([divisor, kept], ty)])
            }
            (CornerKind::Quotient { .. } | CornerKind::Underflow { .. } | CornerKind::HardToRound(_), _) => None,
        }
    }
}

/// The floats whose quotients by this one lie nearest to the midpoint of two floats, the nearest first.
///
/// With significands A and B of p bits, and a midpoint Q of p + 1, `A * 2^p - B * Q` is then a small odd multiple of the
/// power of two in B. Each such multiple fixes Q modulo 2^p. A power of two has no such dividends.
fn hard_dividends(format: Format, divisor: u64) -> impl Iterator<Item = u64> {
    const MOST_MULTIPLES: i128 = 64;
    let precision = format.fraction_bits() + 1;
    let significand = divisor & ones(precision - 1) | 1 << (precision - 1);
    let twos = significand.trailing_zeros();
    let odd = significand >> twos;
    // Each of Newton's steps doubles the low bits in which it is right.
    let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(inverse))));
    let multiples = (1..MOST_MULTIPLES).step_by(2).flat_map(|multiple| [multiple, -multiple]).filter(move |_| odd > 1);
    multiples.filter_map(move |multiple| {
        let midpoint = inverse.wrapping_mul(-multiple as u64) & ones(precision) | 1 << precision;
        let dividend = (i128::from(significand) * i128::from(midpoint) + (multiple << twos)) >> precision;
        let value = dividend as f64 / 2_f64.powi(precision as i32);
        let fits = dividend < 1 << precision || dividend % 2 == 0;
        fits.then(|| format.encode(value, Rounding::Nearest))
    })
}

/// That each operand which is no constant is at its end.
fn at_ends(path: &mut Path, operands: Vec<(TermId, Ty)>, ends: &[End]) -> Vec<Condition> {
    let mut conditions = Vec::new();
    for ((term, ty), end) in operands.into_iter().zip(ends) {
        if !path.is_constant(term) {
            let (bits, ty) = end.of(ty);
            let end = path.constant(bits);
            conditions.push(path.equality([term, end], ty));
        }
    }
    conditions
}

impl End {
    /// Its bits in a type, and the type in whose order to approach it.
    fn of(self, ty: Ty) -> (u64, Ty) {
        match (self, ty.format()) {
            (Least, Some(format)) => (format.sign() | format.largest(), ty),
            (Largest | AllOnes | NearlyAllOnes, Some(format)) => (format.largest(), ty),
            (MinusOne, Some(format)) => (format.encode(-1.0, Rounding::Nearest), ty),
            (Least, None) => (ty.top_bit(), ty.signed()),
            (Largest, None) => (ty.top_bit() - 1, ty.signed()),
            (AllOnes, None) => (ty.mask(), ty.unsigned()),
            (NearlyAllOnes, None) => (ty.mask() - 1, ty.unsigned()),
            (MinusOne, None) => (ty.mask(), ty.signed()),
            (Zero, _) => (0, ty),
            (One, _) => (1, ty),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hard_dividend_gives_a_quotient_beside_a_midpoint() {
        for divisor in [0.7_f32, 1.9999999, 12345.678, -1.0000001] {
            let dividends: Vec<_> = hard_dividends(Format::Single, divisor.to_bits().into()).take(4).collect();
            assert_eq!(dividends.len(), 4);
            for bits in dividends {
                let quotient = f64::from(f32::from_bits(bits as u32)) / f64::from(divisor);
                let dropped = quotient.to_bits() & ones(29);
                assert!(dropped.abs_diff(1 << 28) < 1 << 12, "{bits:#x} / {divisor} leaves {dropped:#x}");
            }
        }
        assert_eq!(hard_dividends(Format::Single, 4_f32.to_bits().into()).count(), 0);
    }
}
