//! What SALU and VALU instructions compute.

use crate::{Half, Type};

/// An operation with the types that one opcode gives it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AluSignature {
    pub op: AluOp,
    pub result: Type,
    /// The sources that the assembly writes out, in that order.
    pub sources: &'static [Type],
}

/// The operations, named after the stems of their mnemonics. The type of the first source says whether one works on
/// floats, and whether it is signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AluOp {
    Mov,
    /// `v_pk_mov_b32`: each half of the result comes from its own source.
    PkMov,
    /// The second source where the third is set, and the first elsewhere.
    Cndmask,
    Cmp(Relation),
    CmpClass,

    // Bits. `Or` and `Xor` take two or three sources.
    Not,
    And,
    Or,
    Xor,
    Nand,
    Nor,
    Xnor,
    AndNot,
    OrNot,
    AndOr,
    Bitop3,
    Bfi,
    Bfe,
    /// The scalar `Bfe`, whose second source holds both offset and width.
    SBfe,
    Bfm,
    Bfrev,
    Bcnt0,
    Bcnt1,
    Ffbh,
    Ffbl,
    MbcntLo,
    MbcntHi,
    Bitset0,
    Bitset1,
    Bitcmp0,
    Bitcmp1,
    Bitreplicate,
    Wqm,
    Quadmask,

    // Shifts.
    Lshl,
    Lshr,
    Ashr,
    /// Shifts two sources, and saturates each to a byte.
    AshrPk,
    LshlAdd,
    /// `s_lshl1_add_u32` to `s_lshl4_add_u32`.
    LshlNAdd(u8),
    LshlOr,
    AddLshl,
    Alignbit,
    Alignbyte,

    // Arithmetic. A third source of an integer `Add` or `Sub` is a carry or a further term.
    Add,
    Sub,
    Xad,
    Mul,
    MulHi,
    MulLegacy,
    Mad,
    MadLegacy,
    Fma,
    FmaLegacy,
    Abs,
    Absdiff,
    Ldexp,
    Floor,
    Ceil,
    Trunc,
    Rndne,
    Fract,
    FrexpMant,
    FrexpExp,
    DivScale,
    DivFmas,
    DivFixup,
    TrigPreop,

    // Minima and maxima.
    Min,
    Max,
    Min3,
    Max3,
    Med3,
    MinMax,
    MaxMin,
    /// A saturating sum of the first two sources, and then the greater or the lesser of that and the third.
    AddMax,
    AddMin,
    MinLegacy,
    MaxLegacy,
    Minimum,
    Maximum,
    Minimum3,
    Maximum3,
    MinimumMaximum,
    MaximumMinimum,

    // Transcendentals, which the hardware approximates.
    Rcp,
    Rsq,
    /// It gives 0 in the place of +∞.
    RsqLegacy,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,

    // Conversions.
    Cvt,
    CvtFloor,
    CvtNearest,
    /// From the byte with this number.
    CvtUbyte(u8),
    /// From the low four bits, as a signed number of sixteenths.
    CvtOff,
    CvtPk,
    CvtPkRtz,
    CvtPkNorm,
    /// It converts each element of its first sources from one float format to another.
    CvtEach(Conversion),
    /// It rounds a float to a byte, which replaces the one that the second source picks of the third.
    CvtPkU8,

    // Several small values in one dword.
    /// With the half that it takes of each source.
    Pack(Half, Half),
    Perm,
    /// Looks up each nibble of the third source in a table of 16, which the first two hold.
    PermPk16,
    Lerp,
    Sad,
    SadHi,
    Msad,
    Dot,
    /// A dot product whose `neg_lo` says which sources are signed.
    DotIu,
    /// A dot product of bytes, with whether each source has BF8 and not FP8.
    DotFp8(bool, bool),
    /// Four sums of absolute differences, one at each byte of the first source.
    Qsad,
    Mqsad,

    // Others.
    Prng,
    /// The address for `ds_bpermute` of a lane in one's own group, whose size is the second source.
    PermlaneIdxGen,
    Cubeid,
    Cubesc,
    Cubetc,
    Cubema,
}

/// The sources that follow the elements of a conversion: a seed, and then a scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conversion {
    pub is_stochastic: bool,
    pub is_scaled: bool,
    /// Whether the scale is one byte of a register in another lane, which `scale_sel` picks, and not the lane's own f32.
    pub has_block_scale: bool,
}

impl Conversion {
    /// How many of these sources have elements. Two take turns.
    pub fn inputs(self, sources: usize) -> usize {
        sources - usize::from(self.is_stochastic) - usize::from(self.is_scaled)
    }
}

/// What a comparison tests. The number is the low four bits of the opcode of a float comparison, in which the bits stand
/// for less, equal, greater and unordered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    F = 0,
    Lt = 1,
    Eq = 2,
    Le = 3,
    Gt = 4,
    /// For integers, `ne`.
    Lg = 5,
    Ge = 6,
    O = 7,
    U = 8,
    Nge = 9,
    Nlg = 10,
    Ngt = 11,
    Nle = 12,
    Neq = 13,
    Nlt = 14,
    T = 15,
}
