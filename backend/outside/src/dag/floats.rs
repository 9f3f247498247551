//! Recovers the bits of a float that a DAG prints with only seven digits.
//!
//! Several floats print alike. The one that is meant is nearly always a literal of the function's IR, an immediate of its
//! machine IR, or a round number. If no such float or more than one prints that way, it stays unknown.

use std::collections::BTreeSet;

use gcndbg_passes::machine::Operand;

use crate::machine::PrintedFunction;

/// No more floats than this on each side of an f32 print like it.
const MOST_ALIKE: u32 = 16;

/// The bits that may be those of an f32, and of an f64.
#[derive(Default)]
pub struct Floats {
    singles: BTreeSet<u32>,
    doubles: BTreeSet<u64>,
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
        for instruction in selected.into_iter().flat_map(PrintedFunction::instructions) {
            for operand in &instruction.operands {
                let &Operand::Immediate(bits) = operand else { continue };
                let half = u64::from(bits as u32);
                floats.singles.insert(half as u32);
                floats.doubles.insert(bits as u64);
                if instruction.opcode.contains("_MOV_B32") {
                    floats.doubles.extend([half << 32 | previous, previous << 32 | half]);
                    previous = half;
                }
            }
        }
        floats
    }

    pub fn single(&self, printed: &str) -> Option<u64> {
        let value: f64 = printed.parse().ok()?;
        let prints_alike = |bits: &u32| digits(f32::from_bits(*bits).into()) == digits(value);
        let nearest = (value as f32).to_bits();
        let around = (nearest.saturating_sub(MOST_ALIKE)..=nearest.saturating_add(MOST_ALIKE)).filter(prints_alike);
        let known = self.singles.iter().flat_map(|bits| [*bits, bits ^ 1 << 31]).filter(prints_alike);
        let round = round_numbers(printed, value)
            .filter(|&round| f64::from(round as f32) == round)
            .map(|round| (round as f32).to_bits());
        let of_nan = || value.is_nan().then(|| sole(self.singles.iter().copied().filter(prints_alike)));
        of_nan().unwrap_or_else(|| sole(around).or_else(|| sole(known.chain(round)))).map(u64::from)
    }

    pub fn double(&self, printed: &str) -> Option<u64> {
        let value: f64 = printed.parse().ok()?;
        let prints_alike = |bits: &u64| digits(f64::from_bits(*bits)) == digits(value);
        if value == 0.0 || value.is_infinite() {
            return Some(value.to_bits());
        }
        let signs = [0, u64::from(!value.is_nan()) << 63];
        let known = self.doubles.iter().flat_map(|bits| signs.map(|sign| bits ^ sign)).filter(prints_alike);
        sole(known.chain(round_numbers(printed, value).map(f64::to_bits)))
    }
}

fn digits(value: f64) -> String {
    format!("{value:.6e}")
}

/// The printed value if it has digits to spare and a short binary fraction, and a power of two that prints so.
fn round_numbers(printed: &str, value: f64) -> impl Iterator<Item = f64> {
    let is_short = printed.contains("0e") && f64::from(value as f32) == value;
    let power = value.abs().log2().round().exp2().copysign(value);
    is_short.then_some(value).into_iter().chain((power.is_finite() && digits(power) == digits(value)).then_some(power))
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
        let singles = ["1.000000e+00", "-0.000000e+00", "2.328306e-10", "-INF"].map(|printed| none.single(printed));
        assert_eq!(singles, [0x3f80_0000, 0x8000_0000, 0x2f80_0000, 0xff80_0000].map(Some));
        assert_eq!(none.double("4.294967e+09"), Some(0x41f0_0000_0000_0000));
        assert_eq!(none.double("1.000000e-01"), None);
    }
}
