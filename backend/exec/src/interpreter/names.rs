//! The hardware's ALU operations by name. A name is a mnemonic without `v_` or `s_`: a stem, then the result's type, then
//! the sources' type where that differs. The amdgcn intrinsics that stand for one instruction are looked up here too.

use gcndbg_isa::{AtomicOp, Opcode, Semantics, Subtarget, feature};

use crate::ops::alu::{Alu, Denormals, Precision};
use crate::ops::matrix::{Matrix, MatrixControls};
use crate::ops::{EQUAL, Env, Format, GREATER, LESS, Rounding, Ty, UNORDERED, division, float, integer, packed};

/// By its name in `atomicrmw`, in a buffer intrinsic or in a mnemonic. The flag says that the name makes it signed.
pub fn atomic_named(name: &str) -> Option<(AtomicOp, bool)> {
    let op = match name {
        "xchg" | "swap" | "wrxchg" | "storexchg" => AtomicOp::Swap,
        "cmpswap" | "cmpst" | "cmpstore" => AtomicOp::Cmpswap,
        "add" | "fadd" | "pk_add" => AtomicOp::Add,
        "sub" | "fsub" => AtomicOp::Sub,
        "rsub" => AtomicOp::Rsub,
        "and" => AtomicOp::And,
        "nand" => AtomicOp::Nand,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "min" | "smin" | "umin" | "fmin" | "min_num" => AtomicOp::Min,
        "max" | "smax" | "umax" | "fmax" | "max_num" => AtomicOp::Max,
        "fminimum" => AtomicOp::Minimum,
        "fmaximum" => AtomicOp::Maximum,
        "inc" | "uinc_wrap" => AtomicOp::Inc,
        "dec" | "udec_wrap" => AtomicOp::Dec,
        "cond_sub" | "usub_cond" => AtomicOp::CondSub,
        "csub" | "sub_clamp" | "usub_sat" => AtomicOp::SubClamp,
        _ => return None,
    };
    Some((op, matches!(name, "min" | "max" | "smin" | "smax")))
}

/// By the part of a mnemonic after `v_`, or of an intrinsic's name after `llvm.amdgcn.`. `controls` are `cbsz`, `abid`
/// and `blgp`, or for integer WMMA whether each input is signed.
pub fn matrix_named(name: &str, controls: [u64; 3], subtarget: &Subtarget) -> Option<Matrix> {
    let mnemonic = format!("v_{}", name.replace('.', "_"));
    let Semantics::Matrix(shape) = Opcode::named(&mnemonic, subtarget)?.semantics else { return None };
    let [cbsz, abid, blgp] = controls.map(|control| control as u8);
    Matrix::new(shape, MatrixControls { cbsz, abid, blgp, signed: [cbsz != 0, abid != 0] }, subtarget)
}

impl Alu {
    pub fn named(name: &str, subtarget: &Subtarget) -> Option<Self> {
        let name = name.replace("_nc_", "_").replace("_num_", "_").replace("_dx9_zero", "_legacy");
        let mut words: Vec<_> = name.split('_').collect();
        let mut types = Vec::new();
        while let Some(ty) = words.last().and_then(|word| type_named(word, subtarget)) {
            types.insert(0, ty);
            words.pop();
        }
        let stem = words.join("_");
        if let Some(byte) = name.strip_prefix("cvt_f32_ubyte") {
            return Some(
                Self::new(float::FROM_BYTE, Ty::F32, &[Ty::U32]).with(byte.parse().ok().filter(|&byte| byte < 4)?),
            );
        }
        let (to, from) = (*types.first()?, *types.last()?);
        if let Some(relation) = stem.strip_prefix("cmp_") {
            return comparison(relation, from);
        }
        packing(&stem, to, from).or_else(|| match from {
            _ if stem.starts_with("cvt") => conversion(&stem, to, from),
            Ty::Float(_) => real(&stem, to, from, subtarget),
            _ => whole(&stem, to, from),
        })
    }

    /// For sources or results that hold several elements.
    fn of_elements(self, from: Ty, to: Ty) -> Self {
        Self { env: Env { from, to, ..self.env }, ..self }
    }

    fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    fn accumulating(self) -> Self {
        Self { accumulates: true, ..self }
    }
}

pub fn type_named(word: &str, subtarget: &Subtarget) -> Option<Ty> {
    let (kind, bits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let bits = bits.parse().ok().filter(|bits| matches!(bits, 4 | 8 | 16 | 24 | 32 | 64))?;
    Some(match (kind, bits) {
        ("b" | "u" | "iu", _) => Ty::Unsigned(bits),
        ("i", _) => Ty::Signed(bits),
        ("f", 16) => Ty::F16,
        ("f" | "xf", 32) => Ty::F32,
        ("f", 64) => Ty::F64,
        ("bf", 16) => Ty::Float(Format::Bfloat),
        ("fp", 8) => Ty::Float(Ty::of_element(gcndbg_isa::Element::Fp8, subtarget).format()?),
        ("bf", 8) => Ty::Float(Ty::of_element(gcndbg_isa::Element::Bf8, subtarget).format()?),
        _ => return None,
    })
}

fn comparison(relation: &str, ty: Ty) -> Option<Alu> {
    if relation == "class" {
        return Some(Alu::new(float::CLASS, Ty::BIT, &[ty, Ty::U32]).denormals(Denormals::Kept));
    }
    let named = |name| match name {
        "f" => Some(0),
        "lt" => Some(LESS),
        "eq" => Some(EQUAL),
        "le" => Some(LESS | EQUAL),
        "gt" => Some(GREATER),
        "lg" | "ne" => Some(LESS | GREATER),
        "ge" => Some(GREATER | EQUAL),
        "o" => Some(LESS | EQUAL | GREATER),
        "u" => Some(UNORDERED),
        "t" | "tru" => Some(15),
        _ => None,
    };
    let relations = named(relation).or_else(|| Some(15 ^ named(relation.strip_prefix('n')?)?))?;
    let op = if ty.format().is_some() { float::COMPARE } else { integer::COMPARE };
    Some(Alu::new(op, Ty::BIT, &[ty, ty]).with(relations))
}

fn whole(stem: &str, to: Ty, from: Ty) -> Option<Alu> {
    use integer::*;
    let plain = |op, count: usize| Alu::new(op, to, &[from; 3][..count]);
    let shift = |op| Alu::new(op, to, &[from, Ty::Unsigned(from.bits().min(32) as u8)]);
    let adder = |op, flag, clamped, sources: &[Ty]| Alu {
        flag: Some(flag),
        clamped: Some(clamped),
        ..Alu::new(op, to, sources)
    };
    let add = |sources: &[Ty]| adder(ADD, ADD_OVERFLOWS, ADD_SATURATING, sources);
    let subtract = |sources: &[Ty]| adder(SUBTRACT, SUBTRACT_OVERFLOWS, SUBTRACT_SATURATING, sources);
    let multiply = |sources: &[Ty]| adder(MULTIPLY_ADD, MULTIPLY_ADD_CARRIES, MULTIPLY_ADD_SATURATING, sources);
    Some(match stem {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => plain(MOVE, 1),
        "sext" => plain(EXTEND, 1),
        "not" => plain(NOT, 1),
        "and" => plain(AND, 2),
        "or" => plain(OR, 2),
        "xor" => plain(XOR, 2),
        "nand" => plain(NAND, 2),
        "nor" => plain(NOR, 2),
        "xnor" => plain(XNOR, 2),
        "andn2" | "and_not1" => plain(AND_NOT, 2),
        "andn1" | "and_not0" => plain(AND_NOT, 2).reversed(),
        "orn2" | "or_not1" => plain(OR_NOT, 2),
        "orn1" | "or_not0" => plain(OR_NOT, 2).reversed(),
        "or3" => plain(OR, 3),
        "xor3" => plain(XOR, 3),
        "and_or" => plain(AND_OR, 3),
        "bfi" => plain(BFI, 3),
        "bitop3" => plain(BITOP3, 3),
        "cndmask" => Alu::new(CNDMASK, to, &[from, from, Ty::BIT]),
        "cselect" => Alu::new(CNDMASK, to, &[from, from, Ty::BIT]).reversed(),
        "lshl" => shift(SHIFT_LEFT),
        "lshr" => shift(SHIFT_RIGHT),
        "ashr" => shift(SHIFT_RIGHT_SIGNED),
        "lshlrev" | "lshrrev" | "ashrrev" | "subrev" | "subbrev" | "subrev_co" | "subbrev_co" | "subrev_co_ci" => {
            whole(&stem.replace("rev", ""), to, from)?.reversed()
        }
        "lshl_add" => Alu::new(LSHL_ADD, to, &[from, Ty::U32, from]),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            Alu { flag: Some(LSHL_N_ADD_CARRIES), ..plain(LSHL_N_ADD, 2).with(stem.as_bytes()[4] - b'0') }
        }
        "lshl_or" => plain(LSHL_OR, 3),
        "add_lshl" => plain(ADD_LSHL, 3),
        "alignbit" => plain(FUNNEL_RIGHT, 3),
        "alignbyte" => plain(ALIGNBYTE, 3),
        "add" | "add_co" => add(&[from, from]),
        "addc" | "addc_co" | "add_co_ci" => add(&[from, from, Ty::BIT]),
        "sub" | "sub_co" => subtract(&[from, from]),
        "subb" | "subb_co" | "sub_co_ci" => subtract(&[from, from, Ty::BIT]),
        "add3" => plain(ADD, 3),
        "xad" => plain(XAD, 3),
        "mul" | "mul_lo" => Alu { flag: None, ..multiply(&[from, from]) },
        "mul_hi" => plain(MULTIPLY_HIGH, 2),
        "mad" | "mad_co" | "mad_legacy" => multiply(&[from, from, to]),
        "abs" => plain(ABSOLUTE, 1),
        "absdiff" => plain(ABSOLUTE_DIFFERENCE, 2),
        "min" => Alu { flag: Some(COMPARE), ..plain(MIN, 2).with(LESS) },
        "max" => Alu { flag: Some(COMPARE), ..plain(MAX, 2).with(GREATER) },
        "min3" => plain(MIN3, 3),
        "max3" => plain(MAX3, 3),
        "med3" => plain(MED3, 3),
        "minmax" => plain(MIN_MAX, 3),
        "maxmin" => plain(MAX_MIN, 3),
        "bcnt" => plain(COUNT_ONES, 2),
        "bcnt1" => plain(COUNT_ONES, 1),
        "bcnt0" => plain(COUNT_ZEROS, 1),
        "ffbh" | "flbit" | "clz" | "cls" => plain(FFBH, 1),
        "ffbl" | "ff1" | "ctz" => plain(FFBL, 1),
        "mbcnt_lo" => plain(MBCNT, 3),
        "mbcnt_hi" => plain(MBCNT, 3).with(32),
        "bfrev" | "brev" => plain(REVERSE_BITS, 1),
        "bfe" => plain(BFE, 3),
        "bfm" => Alu::new(BFM, to, &[Ty::U32; 2]),
        "bitset0" | "bitset1" => Alu::new(BITSET, to, &[Ty::U32, to]).with((stem == "bitset1").into()).accumulating(),
        "bitcmp0" | "bitcmp1" => Alu::new(BITCMP, Ty::BIT, &[from, Ty::U32]).with((stem == "bitcmp1").into()),
        "wqm" => plain(WQM, 1),
        "quadmask" => plain(QUADMASK, 1),
        "bitreplicate" => plain(BITREPLICATE, 1),
        _ => return None,
    })
}

fn real(stem: &str, to: Ty, from: Ty, subtarget: &Subtarget) -> Option<Alu> {
    use float::*;
    let plain = |op, count: usize| Alu::new(op, to, &[from; 3][..count]);
    // LLVM's `supportsMinMaxDenormModes`.
    let ordering = |op, count| {
        plain(op, count).denormals(if !subtarget.has(feature::MIN_MAX_DENORM_MODES) {
            Denormals::Kept
        } else {
            Denormals::ByMode
        })
    };
    let approximate = |op| Alu {
        precision: Precision::Approximate,
        denormals: if from == Ty::F32 { Denormals::Flushed } else { Denormals::ByMode },
        ..plain(op, 1)
    };
    // On gfx9 these differ from the plain forms only in what they do with the high half.
    let stem = if from == Ty::F16 { stem.trim_end_matches("_legacy") } else { stem };
    Some(match stem {
        "add" => plain(ADD, 2),
        "sub" => plain(SUBTRACT, 2),
        "subrev" => plain(SUBTRACT, 2).reversed(),
        "mul" => plain(MULTIPLY, 2),
        "mul_legacy" => plain(MULTIPLY_LEGACY, 2),
        "fma" | "fmaak" | "fmamk" => plain(FMA, 3),
        "fma_legacy" => plain(FMA_LEGACY, 3),
        "mad" | "madak" | "madmk" => plain(MAD_FTZ, 3).denormals(Denormals::Flushed),
        "mad_legacy" => plain(MAD_LEGACY, 3).denormals(Denormals::Flushed),
        "fmac" | "fmac_legacy" => real(&stem.replace("fmac", "fma"), to, from, subtarget)?.accumulating(),
        "mac" | "mac_legacy" => real(&stem.replace("mac", "mad"), to, from, subtarget)?.accumulating(),
        "ldexp" => {
            let exponent = from.bits().min(32) as u8;
            Alu::new(LDEXP, to, &[from, Ty::Signed(exponent)]).with(exponent)
        }
        "floor" => plain(FLOOR, 1),
        "ceil" => plain(CEILING, 1),
        "trunc" => plain(TRUNCATE, 1),
        "rndne" => plain(ROUND_EVEN, 1),
        "fract" => plain(FRACT, 1),
        "frexp_mant" => plain(FREXP_MANT, 1),
        "frexp_exp" => plain(FREXP_EXP, 1),
        "min" => ordering(MIN, 2),
        "max" => ordering(MAX, 2),
        "min3" => ordering(MIN3, 3),
        "max3" => ordering(MAX3, 3),
        "med3" => ordering(MED3, 3),
        "minmax" => plain(MIN_MAX, 3),
        "maxmin" => plain(MAX_MIN, 3),
        "minimum" => plain(MINIMUM, 2),
        "maximum" => plain(MAXIMUM, 2),
        "minimum3" => plain(MINIMUM3, 3),
        "maximum3" => plain(MAXIMUM3, 3),
        "minimummaximum" => plain(MINIMUM_MAXIMUM, 3),
        "maximumminimum" => plain(MAXIMUM_MINIMUM, 3),
        "min_legacy" => ordering(MIN_LEGACY, 2),
        "max_legacy" => ordering(MAX_LEGACY, 2),
        "rcp" | "rcp_iflag" => approximate(RCP),
        "rsq" => approximate(RSQ),
        "sqrt" => approximate(SQUARE_ROOT),
        "exp" => approximate(EXP2),
        "log" => approximate(LOG2),
        "sin" => approximate(SINE_OF_TURNS).denormals(Denormals::ByMode),
        "cos" => approximate(COSINE_OF_TURNS).denormals(Denormals::ByMode),
        "div_scale" => Alu { flag: Some(division::IS_SCALED), ..plain(division::SCALE, 3) },
        "div_fmas" => plain(FMA, 3).denormals(Denormals::KeptInSources),
        "div_fixup" => plain(division::FIX_UP, 3),
        _ => return None,
    })
}

fn conversion(stem: &str, to: Ty, from: Ty) -> Option<Alu> {
    let op = match (stem, to, from) {
        ("cvt", Ty::Float(_), Ty::Float(_)) => float::CONVERT,
        ("cvt", Ty::Float(_), _) => float::FROM_INTEGER,
        ("cvt", _, Ty::Float(_)) => float::TO_INTEGER,
        ("cvt", _, _) => integer::EXTEND,
        ("cvt_flr" | "cvt_floor", _, Ty::F32) => float::FLOOR_TO_INTEGER,
        ("cvt_rpi" | "cvt_nearest", _, Ty::F32) => float::HALF_UP_TO_INTEGER,
        _ => return None,
    };
    Some(Alu::new(op, to, &[from]))
}

fn packing(stem: &str, to: Ty, from: Ty) -> Option<Alu> {
    use packed::*;
    let words = |op, count: usize| Alu::new(op, Ty::U32, &[Ty::U32; 3][..count]);
    let summing = |op| Alu { clamped: Some(op), ..words(op, 3).of_elements(from, Ty::U32) };
    let pair =
        |op, sources: &[Ty]| Alu::new(op, Ty::Unsigned(2 * to.bits().min(32) as u8), sources).of_elements(from, to);
    Some(match (stem, from.format()) {
        ("pack", _) => Alu::new(PACK, Ty::U32, &[from, from]).denormals(Denormals::Kept),
        ("pack_ll", _) => words(PACK, 2),
        ("pack_hl", _) => words(PACK, 2).with(1),
        ("pack_lh", _) => words(PACK, 2).with(2),
        ("pack_hh", _) => words(PACK, 2).with(3),
        ("perm", _) => words(PERM, 3),
        ("lerp", _) => words(LERP, 3),
        ("sad", _) => summing(SAD),
        ("sad_hi", _) => summing(SAD).with(16),
        ("msad", _) => summing(MSAD),
        ("dot2c" | "dot4c" | "dot8c" | "dot2acc", _) => packing(&stem[..4], to, from)?.accumulating(),
        ("dot2" | "dot4" | "dot8", None) => summing(DOT).of_elements(from, to),
        // LLVM's `performFMACombine` says that this flushes f32 denormals in any mode.
        ("dot2", Some(_)) => {
            let denormals = if to == Ty::F32 { Denormals::Flushed } else { Denormals::Kept };
            Alu::new(FLOAT_DOT, to, &[Ty::U32, Ty::U32, to]).of_elements(from, to).denormals(denormals)
        }
        ("cvt_pkrtz" | "cvt_pk_rtz", _) => pair(CONVERT_PAIR, &[from; 2]).rounding(Rounding::Zero),
        ("cvt_pk", Some(_)) if from.bits() == 8 => pair(WIDEN_PAIR, &[Ty::Unsigned(16)]),
        ("cvt_pk", Some(_)) if to == Ty::F16 => pair(CONVERT_PAIR, &[from; 2]),
        ("cvt_pk", Some(_)) if to.format().is_some() => {
            pair(CONVERT_PAIR, &[from; 2]).rounding(Rounding::Nearest).denormals(Denormals::Kept)
        }
        ("cvt_pk", None) => pair(SATURATE_PAIR, &[from; 2]),
        ("cvt_pknorm" | "cvt_pk_norm", Some(_)) => pair(NORMALIZE_PAIR, &[from; 2]),
        ("cvt_scalef32_pk", Some(Format::Single)) if to.bits() == 8 => {
            pair(CONVERT_SCALED_PAIR, &[from; 3]).rounding(Rounding::Nearest)
        }
        _ => return None,
    })
}
