//! Recovers the bits of a float that a DAG prints with only seven digits.
//!
//! Several floats print alike. The one that is meant is nearly always a literal of the function's IR, an immediate of its
//! machine IR, or a round number. If no such float or more than one prints that way, it stays unknown.

use std::collections::BTreeSet;

use gcndbg_passes::machine::Operand;

use crate::machine::PrintedFunction;

/// No more floats than this on each side of an f32 print like it.
const MOST_ALIKE: u32 = 16;
const SIGN: u32 = 1 << 31;
const QUIET_NAN: u32 = 0x7fc0_0000;

/// The bits that may be those of an f32, and of an f64.
#[derive(Default)]
pub struct Floats {
    singles: BTreeSet<u32>,
    doubles: BTreeSet<u64>,
    /// The doubles that two moves in a row would make. Most are no constant of the function's.
    pairs: BTreeSet<u64>,
}

impl Floats {
    /// `literals` are those of the IR, each with its width.
    pub fn new(literals: Vec<(u32, u64)>, selected: Option<&PrintedFunction>) -> Self {
        let mut floats = Self::default();
        for (width, bits) in literals {
            match width {
                32 => _ = floats.singles.insert(bits as u32),
                64 => _ = floats.doubles.insert(bits),
                _ => {}
            }
        }
        // The halves of a double may be moved one after the other, in either order.
        let mut previous = 0;
        for instruction in selected.into_iter().flat_map(|selected| selected.function.instructions()) {
            for operand in &instruction.operands {
                let &Operand::Immediate(bits) = operand else { continue };
                let half = u64::from(bits as u32);
                // Each small negative integer is a NaN too.
                if !f32::from_bits(half as u32).is_nan() || half as u32 == QUIET_NAN {
                    floats.singles.insert(half as u32);
                }
                floats.doubles.insert(bits as u64);
                if instruction.opcode.contains("_MOV_B32") {
                    floats.pairs.extend([half << 32 | previous, previous << 32 | half]);
                    previous = half;
                }
            }
        }
        floats
    }

    pub fn single(&self, printed: &str) -> Option<u64> {
        let value: f64 = printed.parse().ok()?;
        let prints_alike = |bits: &u32| digits(f32::from_bits(*bits).into()) == digits(value);
        if value.is_nan() {
            return sole(self.singles.iter().copied().filter(prints_alike)).map(u64::from);
        }
        let nearest = (value as f32).to_bits();
        let around = nearest.saturating_sub(MOST_ALIKE)..=nearest.saturating_add(MOST_ALIKE);
        if let Some(only) = sole(around.filter(prints_alike)) {
            return Some(only.into());
        }
        let known = self.singles.iter().flat_map(|bits| [*bits, bits ^ SIGN]).filter(prints_alike);
        let narrow = |round: f64| Some((round as f32).to_bits()).filter(|_| f64::from(round as f32) == round);
        let short = short_number(printed, value).and_then(narrow);
        likeliest(known, short, power_of_two(value).and_then(narrow)).map(u64::from)
    }

    pub fn double(&self, printed: &str) -> Option<u64> {
        let value: f64 = printed.parse().ok()?;
        let prints_alike = |bits: &u64| digits(f64::from_bits(*bits)) == digits(value);
        if value == 0.0 || value.is_infinite() {
            return Some(value.to_bits());
        }
        let signs = [0, u64::from(!value.is_nan()) << 63];
        let alike = |all: &BTreeSet<u64>| -> Vec<_> {
            all.iter().flat_map(|bits| signs.map(|sign| bits ^ sign)).filter(prints_alike).collect()
        };
        let of_pairs = likeliest(alike(&self.pairs).into_iter(), None, power_of_two(value).map(f64::to_bits));
        likeliest(alike(&self.doubles).into_iter(), short_number(printed, value).map(f64::to_bits), of_pairs)
    }
}

fn digits(value: f64) -> String {
    format!("{value:.6e}")
}

/// The printed value, if it has digits to spare and a short binary fraction.
fn short_number(printed: &str, value: f64) -> Option<f64> {
    (printed.contains("0e") && f64::from(value as f32) == value).then_some(value)
}

/// A power of two that prints like this value.
fn power_of_two(value: f64) -> Option<f64> {
    let power = value.abs().log2().round().exp2().copysign(value);
    (power.is_finite() && digits(power) == digits(value)).then_some(power)
}

/// The `fallback` is taken only if there is no other: expansions have many a constant just below a power of two.
fn likeliest<T: PartialEq>(known: impl Iterator<Item = T>, short: Option<T>, fallback: Option<T>) -> Option<T> {
    let mut candidates = known.chain(short).peekable();
    if candidates.peek().is_some() { sole(candidates) } else { fallback }
}

/// The value that all are equal to, if there is one.
fn sole<T: PartialEq>(mut all: impl Iterator<Item = T>) -> Option<T> {
    let first = all.next()?;
    all.all(|other| other == first).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_known_only_if_nothing_else_can_be_meant() {
        let log2_e = 0x3fb8_aa3b;
        let none = Floats::default();
        assert_eq!(Floats::new(vec![(32, log2_e)], None).single("-1.442695e+00"), Some(1 << 31 | log2_e));
        assert_eq!(Floats::new(vec![(32, log2_e), (32, log2_e + 1)], None).single("1.442695e+00"), None);
        assert_eq!(Floats::new(vec![(32, 0x3f80_0001)], None).single("1.000000e+00"), None);
        assert_eq!(none.single("1.442695e+00"), None);
        assert_eq!(Floats::new(vec![(32, 0x4f7f_fffe)], None).single("4.294967e+09"), Some(0x4f7f_fffe));
        let singles = ["1.000000e+00", "-0.000000e+00", "2.328306e-10", "-INF"].map(|printed| none.single(printed));
        assert_eq!(singles, [0x3f80_0000, 0x8000_0000, 0x2f80_0000, 0xff80_0000].map(Some));
        assert_eq!(none.double("4.294967e+09"), Some(0x41f0_0000_0000_0000));
        assert_eq!(none.double("1.000000e-01"), None);
    }
}
