//! What each ALU operation of the opcode table computes: which of the [`Op`]s, on which types, and how it treats
//! denormals and rounding. The amdgcn intrinsics that stand for one instruction get their meaning here too.

use gcndbg_isa::{AluOp, AluSignature, Conversion, Element, Half, Relation, Subtarget, Type, feature};

use super::transcendental::Transcendental;
use super::{
    EQUAL, Env, Format, GREATER, LESS, Mode, Op, Rounding, Ty, cube, division, float, integer, packed, small_floats,
    two_over_pi,
};

/// An operation that is ready to run.
#[derive(Clone)]
pub struct Alu {
    pub op: Op,
    pub env: Env,
    pub result: Ty,
    /// In the operation's order. [`Ty::BIT`] is a bit of a lane mask.
    pub sources: Vec<Ty>,
    /// Gives the carry or the like, for the forms that write one.
    pub flag: Option<Op>,
    /// Takes the place of `op` under `clamp`, for integers.
    pub clamped: Option<Op>,
    pub denormals: Denormals,
    pub precision: Precision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denormals {
    ByMode,
    /// Only the result follows the mode.
    KeptInSources,
    /// Only the sources follow the mode.
    KeptInResult,
    Kept,
    Flushed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// It rounds as MODE says.
    ByMode,
    /// It has its own rounding.
    Fixed,
    /// The hardware approximates it, whatever MODE says of rounding.
    Approximate(Transcendental),
}

impl Denormals {
    /// The format in which a source of this type is flushed, if it is.
    pub fn flushes_source(self, ty: Ty, mode: Mode) -> Option<Format> {
        ty.format().filter(|&format| match self {
            Self::ByMode | Self::KeptInResult => mode.flushes_inputs(format),
            Self::KeptInSources | Self::Kept => false,
            Self::Flushed => true,
        })
    }

    /// The format in which a result of this type is flushed, if it is.
    pub fn flushes_result(self, ty: Ty, mode: Mode) -> Option<Format> {
        ty.format().filter(|&format| match self {
            Self::ByMode | Self::KeptInSources => mode.flushes_outputs(format),
            Self::KeptInResult | Self::Kept => false,
            Self::Flushed => true,
        })
    }
}

impl Alu {
    pub fn new(op: Op, result: Ty, sources: &[Ty]) -> Self {
        Self {
            op,
            env: Env::new(sources[0], result),
            result,
            sources: sources.to_vec(),
            flag: None,
            clamped: None,
            denormals: Denormals::ByMode,
            precision: Precision::ByMode,
        }
    }

    /// `sources` are in the operation's order, with any that the assembly leaves out: a tied destination, a carry, or
    /// the lane's number. `None` means that the operation is not defined on such types.
    pub fn of(op: AluOp, result: Type, sources: &[Type], subtarget: &Subtarget) -> Option<Self> {
        let first = sources.first()?;
        let operands: Vec<_> = sources.iter().map(|&source| Ty::of_operand(source, subtarget)).collect();
        let mut plain = Self::new(integer::MOVE, Ty::of_operand(result, subtarget), &operands);
        plain.env = Env::new(Ty::of_element(first.element, subtarget), Ty::of_element(result.element, subtarget));
        let of_its_kind = match first.element {
            // MODE has no say in arithmetic on bf16.
            Element::Bf16 => plain.on_floats(op, subtarget).map(Self::ignoring_mode),
            element if element.is_float() => plain.on_floats(op, subtarget),
            _ => plain.on_integers(op, subtarget),
        };
        of_its_kind.or_else(|| plain.conversion(op, subtarget)).or_else(|| plain.on_packed_values(op, subtarget))
    }

    /// The operation on one element of an [`AluOp::CvtEach`]. Its sources are the element, the seed and the scale.
    pub fn converting(how: Conversion, signature: AluSignature, index: u8, subtarget: &Subtarget) -> Self {
        let [from, to] = [signature.sources[0], signature.result].map(|ty| Ty::of_element(ty.element, subtarget));
        let op = match (how.is_stochastic, subtarget.has(feature::GFX1250) && signature.result.count > 1) {
            (false, _) => small_floats::CONVERT,
            (true, false) => small_floats::CONVERT_STOCHASTICALLY,
            (true, true) => small_floats::CONVERT_ON_HALF_SEEDS,
        };
        let denormals = if from.bits() <= 8 { Denormals::Kept } else { Denormals::KeptInResult };
        Self::new(op, to, &[from, Ty::U32, Ty::U32]).with(index).rounding(Rounding::Nearest).denormals(denormals)
    }

    /// The operation for each dword of the result, where that may have over 64 bits. Each takes only its own dword of such a source.
    pub fn by_dwords(AluSignature { op, result, sources }: AluSignature) -> Option<Vec<Self>> {
        let (op, element_bits) = match op {
            AluOp::PermPk16 => (packed::PERM_PK16, result.bits() / 16),
            AluOp::Mqsad if result.bits() > u64::BITS => (packed::MSAD, u8::BITS),
            _ => return None,
        };
        let source = |ty: &Type| if ty.bits() == u64::BITS { Ty::U64 } else { Ty::U32 };
        let mut alu = Self::new(op, Ty::U32, &sources.iter().map(source).collect::<Vec<_>>()).clamped(op);
        alu.env.from = Ty::Unsigned(element_bits as u8);
        Some((0..result.dwords() as u8).map(|index| alu.clone().with(index)).collect())
    }

    /// Sets [`Env::immediate`].
    pub fn with(mut self, immediate: u8) -> Self {
        self.env.immediate = immediate;
        self
    }

    pub fn denormals(self, denormals: Denormals) -> Self {
        Self { denormals, ..self }
    }

    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { env: Env { rounding, ..self.env }, precision: Precision::Fixed, ..self }
    }

    /// The same with its own rounding, and with denormals kept.
    pub fn ignoring_mode(self) -> Self {
        let precision = if self.precision == Precision::ByMode { Precision::Fixed } else { self.precision };
        Self { precision, denormals: Denormals::Kept, ..self }
    }

    fn doing(&self, op: Op) -> Self {
        Self { op, ..self.clone() }
    }

    fn flag(self, flag: Op) -> Self {
        Self { flag: Some(flag), ..self }
    }

    fn clamped(self, clamped: Op) -> Self {
        Self { clamped: Some(clamped), ..self }
    }

    fn on_integers(&self, op: AluOp, subtarget: &Subtarget) -> Option<Self> {
        use integer::*;
        Some(match op {
            AluOp::Mov | AluOp::PkMov => self.doing(MOVE),
            AluOp::Cndmask => self.doing(CNDMASK),
            AluOp::Cmp(relation) => self.doing(COMPARE).accepting(relation),
            AluOp::Not => self.doing(NOT),
            AluOp::And => self.doing(AND),
            AluOp::Or => self.doing(OR),
            AluOp::Xor => self.doing(XOR),
            AluOp::Nand => self.doing(NAND),
            AluOp::Nor => self.doing(NOR),
            AluOp::Xnor => self.doing(XNOR),
            AluOp::AndNot => self.doing(AND_NOT),
            AluOp::OrNot => self.doing(OR_NOT),
            AluOp::AndOr => self.doing(AND_OR),
            AluOp::Bitop3 => self.doing(BITOP3),
            AluOp::Bfi => self.doing(BFI),
            AluOp::Bfe => self.doing(BFE),
            AluOp::SBfe => self.doing(S_BFE),
            AluOp::Bfm => self.doing(BFM),
            AluOp::Bfrev => self.doing(REVERSE_BITS),
            AluOp::Bcnt0 => self.doing(COUNT_ZEROS),
            AluOp::Bcnt1 => self.doing(COUNT_ONES),
            AluOp::Ffbh => self.doing(FFBH),
            AluOp::Ffbl => self.doing(FFBL),
            AluOp::MbcntLo => self.doing(MBCNT).with(0),
            AluOp::MbcntHi => self.doing(MBCNT).with(32),
            AluOp::Bitset0 => self.doing(BITSET).with(0),
            AluOp::Bitset1 => self.doing(BITSET).with(1),
            AluOp::Bitcmp0 => self.doing(BITCMP).with(0),
            AluOp::Bitcmp1 => self.doing(BITCMP).with(1),
            AluOp::Bitreplicate => self.doing(BITREPLICATE),
            AluOp::Wqm => self.doing(WQM),
            AluOp::Quadmask => self.doing(QUADMASK),
            AluOp::Lshl => self.doing(SHIFT_LEFT),
            AluOp::Lshr => self.doing(SHIFT_RIGHT),
            AluOp::Ashr => self.doing(SHIFT_RIGHT_SIGNED),
            AluOp::AshrPk => self.doing(packed::SHIFT_AND_SATURATE_PAIR),
            AluOp::LshlAdd if self.result == Ty::U64 => self.doing(SHORT_LSHL_ADD),
            AluOp::LshlAdd => self.doing(LSHL_ADD),
            AluOp::LshlNAdd(shift) => self.doing(LSHL_N_ADD).flag(LSHL_N_ADD_CARRIES).with(shift),
            AluOp::LshlOr => self.doing(LSHL_OR),
            AluOp::AddLshl => self.doing(ADD_LSHL),
            AluOp::Alignbit => self.doing(FUNNEL_RIGHT),
            AluOp::Alignbyte => self.doing(ALIGNBYTE),
            AluOp::Add => self.doing(ADD).flag(ADD_OVERFLOWS).clamped(ADD_SATURATING),
            AluOp::Sub => self.doing(SUBTRACT).flag(SUBTRACT_OVERFLOWS).clamped(SUBTRACT_SATURATING),
            AluOp::Prng => self.doing(small_floats::PRNG),
            AluOp::PermlaneIdxGen => self.doing(PERMLANE_IDX_GEN),
            AluOp::Xad => self.doing(XAD),
            AluOp::Mul => self.doing(MULTIPLY_ADD).clamped(MULTIPLY_ADD_SATURATING),
            AluOp::MulHi => self.doing(MULTIPLY_HIGH),
            AluOp::Mad => self.doing(MULTIPLY_ADD).flag(MULTIPLY_ADD_CARRIES).clamped(MULTIPLY_ADD_SATURATING),
            AluOp::Abs => self.doing(ABSOLUTE),
            AluOp::Absdiff => self.doing(ABSOLUTE_DIFFERENCE),
            // SCC says whether the first source was chosen.
            AluOp::Min => self.doing(MIN).flag(COMPARE).with(LESS),
            AluOp::Max if subtarget.has(feature::S_MAX_PREFERS_SRC0) => {
                self.doing(MAX).flag(COMPARE).with(GREATER | EQUAL)
            }
            AluOp::Max => self.doing(MAX).flag(COMPARE).with(GREATER),
            AluOp::Min3 => self.doing(MIN3),
            AluOp::Max3 => self.doing(MAX3),
            AluOp::Med3 => self.doing(MED3),
            AluOp::MinMax => self.doing(MIN_MAX),
            AluOp::MaxMin => self.doing(MAX_MIN),
            AluOp::AddMax => self.doing(ADD_MAX).clamped(ADD_MAX_CLAMPED),
            AluOp::AddMin => self.doing(ADD_MIN).clamped(ADD_MIN_CLAMPED),
            _ => return None,
        })
    }

    fn on_floats(&self, op: AluOp, subtarget: &Subtarget) -> Option<Self> {
        use float::*;
        let ordering = |op| {
            self.doing(op).denormals(match subtarget.has(feature::MIN_MAX_DENORM_MODES) {
                true if subtarget.has(feature::MIN_MAX_KEEP_RESULT) => Denormals::KeptInResult,
                true => Denormals::ByMode,
                false => Denormals::Kept,
            })
        };
        if let Some(transcendental) = Transcendental::of(op, self.env.from.format()?, subtarget) {
            return Some(self.approximating(transcendental));
        }
        Some(match op {
            AluOp::Cmp(relation) => self.doing(COMPARE).accepting(relation),
            AluOp::CmpClass => self.doing(CLASS).denormals(Denormals::Kept),
            AluOp::Add => self.doing(ADD),
            AluOp::Sub => self.doing(SUBTRACT),
            AluOp::Mul => self.doing(MULTIPLY),
            AluOp::MulLegacy => self.doing(MULTIPLY_LEGACY),
            AluOp::Mad => self.doing(MAD_FTZ).denormals(Denormals::Flushed),
            AluOp::MadLegacy => self.doing(MAD_LEGACY).denormals(Denormals::Flushed),
            AluOp::Fma => self.doing(FMA),
            AluOp::FmaLegacy if subtarget.has(feature::FMA_LEGACY_FLUSHES) => {
                self.doing(FMA_LEGACY).denormals(Denormals::Flushed)
            }
            AluOp::FmaLegacy => self.doing(FMA_LEGACY),
            AluOp::Ldexp => self.doing(LDEXP).with(self.sources.get(1)?.bits() as u8),
            AluOp::Floor => self.doing(FLOOR),
            AluOp::Ceil => self.doing(CEILING),
            AluOp::Trunc => self.doing(TRUNCATE),
            AluOp::Rndne => self.doing(ROUND_EVEN),
            AluOp::Fract => self.doing(FRACT),
            AluOp::FrexpMant if subtarget.has(feature::FREXP_BUG) => self.doing(GFX6_FREXP_MANT),
            AluOp::FrexpExp if subtarget.has(feature::FREXP_BUG) => self.doing(GFX6_FREXP_EXP),
            AluOp::FrexpMant => self.doing(FREXP_MANT),
            AluOp::FrexpExp => self.doing(FREXP_EXP),
            AluOp::DivScale => self.doing(division::SCALE).flag(division::IS_SCALED),
            // This is what it does where VCC is clear. Elsewhere it does `division::SCALE_BACK`.
            AluOp::DivFmas => self.doing(FMA).denormals(Denormals::KeptInSources),
            AluOp::DivFixup => self.doing(division::FIX_UP),
            AluOp::TrigPreop => self.doing(two_over_pi::SEGMENT).rounding(Rounding::Zero),
            AluOp::Cubeid => self.doing(cube::ID).denormals(Denormals::Kept),
            AluOp::Cubesc => self.doing(cube::SC).denormals(Denormals::Kept),
            AluOp::Cubetc => self.doing(cube::TC).denormals(Denormals::Kept),
            AluOp::Cubema => self.doing(cube::MA).denormals(Denormals::Flushed),
            AluOp::Min => ordering(MIN),
            AluOp::Max => ordering(MAX),
            AluOp::Min3 => ordering(MIN3),
            AluOp::Max3 => ordering(MAX3),
            AluOp::Med3 => ordering(MED3),
            AluOp::MinLegacy => ordering(MIN_LEGACY),
            AluOp::MaxLegacy => ordering(MAX_LEGACY),
            AluOp::MinMax => ordering(MIN_MAX),
            AluOp::MaxMin => ordering(MAX_MIN),
            AluOp::Minimum => ordering(MINIMUM),
            AluOp::Maximum => ordering(MAXIMUM),
            AluOp::Minimum3 => ordering(MINIMUM3),
            AluOp::Maximum3 => ordering(MAXIMUM3),
            AluOp::MinimumMaximum => ordering(MINIMUM_MAXIMUM),
            AluOp::MaximumMinimum => ordering(MAXIMUM_MINIMUM),
            _ => return None,
        })
    }

    fn approximating(&self, transcendental: Transcendental) -> Self {
        let always_flushes = transcendental.format == Format::Single && !transcendental.function.is_periodic();
        Self {
            precision: Precision::Approximate(transcendental),
            denormals: if always_flushes { Denormals::Flushed } else { Denormals::ByMode },
            ..self.doing(transcendental.op())
        }
    }

    fn conversion(&self, op: AluOp, subtarget: &Subtarget) -> Option<Self> {
        Some(match (op, self.env.from.format(), self.env.to.format()) {
            (AluOp::Cvt, Some(Format::Bfloat), Some(Format::Single)) => {
                self.doing(packed::TO_HIGH_HALF).denormals(Denormals::Kept)
            }
            (AluOp::Cvt, Some(Format::Half), Some(_)) if subtarget.has(feature::F16_DENORMALS_KEPT) => {
                self.doing(float::CONVERT).denormals(Denormals::KeptInSources)
            }
            (AluOp::Cvt, Some(_), Some(Format::Half)) if subtarget.has(feature::F16_DENORMALS_KEPT) => {
                self.doing(float::CONVERT).denormals(Denormals::KeptInResult)
            }
            (AluOp::Cvt, Some(_), Some(_)) => self.doing(float::CONVERT),
            (AluOp::Cvt, None, Some(_)) => self.doing(float::FROM_INTEGER),
            (AluOp::Cvt, Some(_), None) => self.doing(float::TO_INTEGER),
            (AluOp::Cvt, None, None) => self.doing(integer::EXTEND),
            (AluOp::CvtFloor, Some(_), None) => self.doing(float::FLOOR_TO_INTEGER),
            (AluOp::CvtNearest, Some(_), None) => self.doing(float::HALF_UP_TO_INTEGER),
            (AluOp::CvtUbyte(byte), None, Some(_)) => self.doing(float::FROM_BYTE).with(byte),
            (AluOp::CvtOff, None, Some(_)) => self.doing(float::FROM_SIXTEENTHS),
            (AluOp::CvtPk, None, None) if self.sources.len() == 1 => self.doing(packed::SATURATE_EACH),
            (AluOp::CvtPk, None, None) => self.doing(packed::SATURATE_PAIR),
            (AluOp::CvtPk, Some(from), Some(_)) if from.bits() == 8 => self.doing(packed::WIDEN_PAIR),
            (AluOp::CvtPk, Some(_), Some(Format::Half)) => self.doing(packed::CONVERT_PAIR).rounding(Rounding::Nearest),
            (AluOp::CvtPk, Some(_), Some(to)) if to.bits() == 8 && subtarget.has(feature::FP8_SATURATES_INFINITY) => {
                self.doing(packed::CONVERT_FINITE_PAIR).rounding(Rounding::Nearest).denormals(Denormals::Kept)
            }
            (AluOp::CvtPk, Some(_), Some(_)) => {
                self.doing(packed::CONVERT_PAIR).rounding(Rounding::Nearest).denormals(Denormals::Kept)
            }
            (AluOp::CvtPkRtz, Some(_), Some(_)) => self.doing(packed::CONVERT_PAIR).rounding(Rounding::Zero),
            (AluOp::CvtPkNorm, Some(_), None) => self.doing(packed::NORMALIZE_PAIR),
            (AluOp::CvtPk, Some(_), None) => self.doing(packed::TRUNCATE_PAIR),
            (AluOp::CvtPkU8, Some(_), None) => self.doing(packed::ROUND_INTO_BYTE),
            _ => return None,
        })
    }

    fn on_packed_values(&self, op: AluOp, subtarget: &Subtarget) -> Option<Self> {
        use packed::*;
        // These saturate by their environment, so `clamp` needs no other operation.
        let summing = |op| self.doing(op).clamped(op);
        Some(match op {
            AluOp::Pack(..) if self.env.from == Ty::F16 => {
                let always_quiets = !subtarget.has(feature::IEEE_AND_DX10_CLAMP_MODES);
                self.doing(PACK_FLOATS).with(always_quiets.into())
            }
            AluOp::Pack(first, second) => {
                let halves = u8::from(first == Half::Hi) | u8::from(second == Half::Hi) << 1;
                self.doing(PACK).with(halves).denormals(Denormals::Kept)
            }
            AluOp::Perm => self.doing(PERM),
            AluOp::Lerp => self.doing(LERP),
            AluOp::Sad => summing(SAD),
            AluOp::SadHi => summing(SAD).with(16),
            AluOp::Msad => summing(MSAD),
            AluOp::Qsad => summing(QSAD),
            AluOp::Mqsad => summing(QSAD).with(1),
            AluOp::DotFp8(first, second) => {
                self.doing(FP8_DOT).with(u8::from(first) | u8::from(second) << 1).ignoring_mode()
            }
            AluOp::Dot | AluOp::DotIu if self.env.from.format().is_none() => summing(DOT),
            AluOp::Dot => self.float_dot(subtarget),
            _ => return None,
        })
    }

    /// MODE has no say in how it rounds or flushes.
    fn float_dot(&self, subtarget: &Subtarget) -> Self {
        let flushing_factors =
            if self.env.from == Ty::F16 { feature::DOT_FLUSHES_F16 } else { feature::DOT_FLUSHES_BF16 };
        let flushes_sums = self.result != Ty::F16 && subtarget.has(feature::DOT_FLUSHES_SUMS);
        self.doing(packed::FLOAT_DOT)
            .with(subtarget.has(flushing_factors).into())
            .rounding(Rounding::Nearest)
            .denormals(if flushes_sums { Denormals::Flushed } else { Denormals::Kept })
    }

    /// A relation's number has the bits [`LESS`] to [`super::UNORDERED`].
    fn accepting(self, relation: Relation) -> Self {
        self.with(relation as u8)
    }
}
