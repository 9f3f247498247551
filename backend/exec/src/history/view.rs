//! The types in which a debugger can show the bits of a register or of memory.

use gcndbg_isa::{Element, Subtarget};

use crate::ops::{Ty, ones};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    Hex,
    Of(Element),
}

impl View {
    /// Each with its name in mnemonics.
    pub const ALL: [(&str, Self); 12] = [
        ("hex", Self::Hex),
        ("i32", Self::Of(Element::Signed(32))),
        ("u32", Self::Of(Element::Unsigned(32))),
        ("f32", Self::Of(Element::F32)),
        ("f16", Self::Of(Element::F16)),
        ("bf16", Self::Of(Element::Bf16)),
        ("i16", Self::Of(Element::Signed(16))),
        ("i8", Self::Of(Element::Signed(8))),
        ("fp8", Self::Of(Element::Fp8)),
        ("bf8", Self::Of(Element::Bf8)),
        ("f64", Self::Of(Element::F64)),
        ("i64", Self::Of(Element::Signed(64))),
    ];

    /// Those in which one dword is best looked at.
    pub const COMMON: [Self; 3] = [Self::Hex, Self::Of(Element::Signed(32)), Self::Of(Element::F32)];

    /// How many dwords one value takes.
    pub fn dwords(self) -> usize {
        match self {
            Self::Hex => 1,
            Self::Of(element) => element.bits().div_ceil(32) as usize,
        }
    }

    /// The significant digits of an element, and the most characters that it takes.
    fn digits_and_width(element: Element) -> (usize, usize) {
        match element {
            Element::Signed(bits) | Element::Unsigned(bits) => (0, ones(bits.into()).ilog10() as usize + 2),
            _ if element.bits() > 32 => (12, 19),
            _ if element.bits() > 16 => (6, 12),
            _ if element.bits() > 8 => (4, 10),
            _ => (3, 8),
        }
    }

    /// The most characters that [`words`](Self::words) gives.
    pub fn width(self) -> usize {
        let Self::Of(element) = self else { return 8 };
        let (_, width) = Self::digits_and_width(element);
        (width + 1) * 32_u32.div_ceil(element.bits()) as usize - 1
    }

    /// The elements in one dword, or in two for a wider type, the lowest first.
    pub fn words(self, bits: u64, subtarget: &Subtarget) -> String {
        let Self::Of(element) = self else { return format!("{:08x}", bits as u32) };
        let ty = Ty::of_element(element, subtarget);
        let (digits, _) = Self::digits_and_width(element);
        let shown = |shift: u32| {
            let bits = bits >> shift & ones(element.bits());
            match ty.format() {
                Some(format) => Self::float(format.decode(bits), digits),
                None => ty.integer(bits).to_string(),
            }
        };
        (0..32).step_by(element.bits() as usize).map(shown).collect::<Vec<_>>().join(" ")
    }

    /// As C's `%g` would give it.
    pub fn float(value: f64, digits: usize) -> String {
        let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
        let is_plain = rounded == 0.0 || (1e-3..10_f64.powi(digits as i32)).contains(&rounded.abs());
        if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_keeps_its_sign_and_its_first_digits() {
        let shown =
            [1.5, -0.0, 123_456.0, 0.000_012_345_6, f64::NAN, f64::NEG_INFINITY].map(|each| View::float(each, 4));
        assert_eq!(shown, ["1.5", "-0", "1.235e5", "1.235e-5", "NaN", "-inf"]);
    }
}
