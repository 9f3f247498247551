//! The type of one lane's value, as an operation sees it.

use gcndbg_isa::{Element, Subtarget, Type, feature};

use super::{Format, ones};

/// An integer of 1 to 64 bits, or a float.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    Unsigned(u8),
    Signed(u8),
    Float(Format),
}

impl Ty {
    pub const BIT: Self = Self::Unsigned(1);
    pub const U32: Self = Self::Unsigned(32);
    pub const U64: Self = Self::Unsigned(64);
    pub const F16: Self = Self::Float(Format::Half);
    pub const F32: Self = Self::Float(Format::Single);
    pub const F64: Self = Self::Float(Format::Double);

    pub fn of_element(element: Element, subtarget: &Subtarget) -> Self {
        let is_fnuz = subtarget.has(feature::FNUZ_FP8);
        match element {
            Element::Unsigned(bits) => Self::Unsigned(bits),
            Element::Signed(bits) => Self::Signed(bits),
            Element::Mask => Self::BIT,
            Element::F16 => Self::F16,
            Element::Bf16 => Self::Float(Format::Bfloat),
            Element::F32 => Self::F32,
            Element::F64 => Self::F64,
            Element::Fp8 => Self::Float(if is_fnuz { Format::E4M3Fnuz } else { Format::E4M3 }),
            Element::Bf8 => Self::Float(if is_fnuz { Format::E5M2Fnuz } else { Format::E5M2 }),
            Element::E5m3 => Self::Float(Format::E5M3),
            Element::Fp6 => Self::Float(Format::E2M3),
            Element::Bf6 => Self::Float(Format::E3M2),
            Element::Fp4 => Self::Float(Format::E2M1),
        }
    }

    /// An operand of at most 64 bits as one value. Several elements are plain bits.
    pub fn of_operand(ty: Type, subtarget: &Subtarget) -> Self {
        if ty.count == 1 { Self::of_element(ty.element, subtarget) } else { Self::Unsigned(ty.bits() as u8) }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits.into(),
            Self::Float(format) => format.bits(),
        }
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        ones(self.bits())
    }

    #[inline(always)]
    pub fn top_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    pub fn signed(self) -> Self {
        Self::Signed(self.bits() as u8)
    }

    pub fn unsigned(self) -> Self {
        Self::Unsigned(self.bits() as u8)
    }

    /// The sign bit of a signed integer, and otherwise zero.
    #[inline(always)]
    pub(super) fn sign(self) -> u64 {
        if let Self::Signed(_) = self { self.top_bit() } else { 0 }
    }

    /// Widens an integer to 64 bits, by its signedness.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        (value ^ self.sign()).wrapping_sub(self.sign())
    }

    #[inline(always)]
    pub fn integer(self, value: u64) -> i128 {
        i128::from(value ^ self.sign()) - i128::from(self.sign())
    }

    /// The nearest integer that this type holds.
    #[inline(always)]
    pub fn saturate(self, value: i128) -> i128 {
        let least = -i128::from(self.sign());
        value.clamp(least, least + i128::from(self.mask()))
    }
}
