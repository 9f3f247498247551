//! The types of operands, named as in mnemonics: `F32`, `U24`, and `V2F16` for two halves in a dword.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub element: Element,
    pub count: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    /// With its width. Plain bits count as unsigned.
    Unsigned(u8),
    Signed(u8),
    F16,
    Bf16,
    F32,
    F64,
    /// E4M3, in the subtarget's own variant.
    Fp8,
    /// E5M2, in the subtarget's own variant.
    Bf8,
    /// gfx1250's format for scales, which has no sign.
    E5m3,
    /// E2M3, E3M2 and E2M1.
    Fp6,
    Bf6,
    Fp4,
    /// One bit for each lane. For the scalar unit, that is SCC.
    Mask,
}

/// A half of a dword.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Lo,
    Hi,
}

impl Element {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits as u32,
            Self::Mask => 1,
            Self::Fp4 => 4,
            Self::Fp6 | Self::Bf6 => 6,
            Self::Fp8 | Self::Bf8 | Self::E5m3 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub const fn is_float(self) -> bool {
        !matches!(self, Self::Unsigned(_) | Self::Signed(_) | Self::Mask)
    }
}

impl Type {
    pub const fn of(element: Element) -> Self {
        Self { element, count: 1 }
    }

    /// A vector of this many of the type's elements.
    pub const fn times(self, count: u8) -> Self {
        Self { count, ..self }
    }

    /// The type of one element.
    pub const fn scalar(self) -> Self {
        self.times(1)
    }

    pub const fn bits(self) -> u32 {
        self.element.bits() * self.count as u32
    }

    /// How many registers hold it, unless it is a lane mask, whose size is the wave's.
    pub const fn dwords(self) -> usize {
        self.bits().div_ceil(32) as usize
    }
}

pub const MASK: Type = Type::of(Element::Mask);

pub const U4: Type = Type::of(Element::Unsigned(4));
pub const U8: Type = Type::of(Element::Unsigned(8));
pub const U16: Type = Type::of(Element::Unsigned(16));
pub const U24: Type = Type::of(Element::Unsigned(24));
pub const U32: Type = Type::of(Element::Unsigned(32));
pub const U64: Type = Type::of(Element::Unsigned(64));

pub const I4: Type = Type::of(Element::Signed(4));
pub const I8: Type = Type::of(Element::Signed(8));
pub const I16: Type = Type::of(Element::Signed(16));
pub const I24: Type = Type::of(Element::Signed(24));
pub const I32: Type = Type::of(Element::Signed(32));
pub const I64: Type = Type::of(Element::Signed(64));

pub const B16: Type = U16;
pub const B32: Type = U32;
pub const B64: Type = U64;
pub const B96: Type = B32.times(3);
pub const B128: Type = B32.times(4);
pub const B256: Type = B32.times(8);
pub const B512: Type = B32.times(16);

pub const FP4: Type = Type::of(Element::Fp4);
pub const FP6: Type = Type::of(Element::Fp6);
pub const BF6: Type = Type::of(Element::Bf6);
pub const FP8: Type = Type::of(Element::Fp8);
pub const BF8: Type = Type::of(Element::Bf8);
pub const E5M3: Type = Type::of(Element::E5m3);
pub const F16: Type = Type::of(Element::F16);
pub const BF16: Type = Type::of(Element::Bf16);
pub const F32: Type = Type::of(Element::F32);
pub const F64: Type = Type::of(Element::F64);

pub const V8U4: Type = U4.times(8);
pub const V16U4: Type = U4.times(16);
pub const V16U6: Type = Type::of(Element::Unsigned(6)).times(16);
pub const V8U8: Type = U8.times(8);
pub const V4U16: Type = U16.times(4);
pub const V8U16: Type = U16.times(8);
pub const V8I4: Type = I4.times(8);
pub const V4U8: Type = U8.times(4);
pub const V4I8: Type = I8.times(4);
pub const V2U8: Type = U8.times(2);
pub const V2I8: Type = I8.times(2);
pub const V2FP8: Type = FP8.times(2);
pub const V2BF8: Type = BF8.times(2);
pub const V2B16: Type = B16.times(2);
pub const V2U16: Type = U16.times(2);
pub const V2I16: Type = I16.times(2);
pub const V2F16: Type = F16.times(2);
pub const V2BF16: Type = BF16.times(2);
pub const V2B32: Type = B32.times(2);
pub const V2F32: Type = F32.times(2);
