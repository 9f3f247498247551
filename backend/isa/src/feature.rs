//! Named features: each is the set of processor families that have some instructions, or behave in some way.
//!
//! Code asks `subtarget.has(VSCNT)`, and does not compare generations, so a new processor is described here alone.

use crate::processor::Family::{self, *};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Feature(u32);

impl Feature {
    pub const NONE: Self = Self(0);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline(always)]
    pub const fn includes(self, family: Family) -> bool {
        self.0 >> family as u32 & 1 == 1
    }
}

const fn only(family: Family) -> Feature {
    Feature(1 << family as u32)
}

/// Both ends are included.
const fn range(first: Family, last: Family) -> Feature {
    Feature((2 << last as u32) - (1 << first as u32))
}

const fn since(first: Family) -> Feature {
    range(first, Gfx1250)
}

// Generations. Most instructions came and went with one.
pub const ALL: Feature = since(Gfx600);
pub const GFX6: Feature = only(Gfx600);
pub const GFX6_TO_7: Feature = range(Gfx600, Gfx700);
pub const GFX6_TO_8: Feature = range(Gfx600, Gfx801);
pub const GFX6_TO_9: Feature = range(Gfx600, Gfx950);
pub const GFX6_TO_10: Feature = range(Gfx600, Gfx1030);
pub const GFX6_TO_11: Feature = range(Gfx600, Gfx1150);
pub const GFX7: Feature = only(Gfx700);
pub const GFX7_TO_9: Feature = range(Gfx700, Gfx950);
pub const GFX7_UP: Feature = since(Gfx700);
pub const GFX8: Feature = only(Gfx801);
pub const GFX8_TO_9: Feature = range(Gfx801, Gfx950);
pub const GFX8_TO_10: Feature = range(Gfx801, Gfx1030);
pub const GFX8_TO_11: Feature = range(Gfx801, Gfx1150);
pub const GFX8_UP: Feature = since(Gfx801);
pub const GFX9: Feature = range(Gfx9Generic, Gfx950);
pub const GFX9_UP: Feature = since(Gfx9Generic);
pub const GFX10: Feature = range(Gfx1010, Gfx1030);
pub const GFX10_1: Feature = range(Gfx1010, Gfx1011);
pub const GFX10_TO_11: Feature = range(Gfx1010, Gfx1150);
pub const GFX10_UP: Feature = since(Gfx1010);
pub const GFX10_3_UP: Feature = since(Gfx1030);
pub const GFX11: Feature = range(Gfx1100, Gfx1150);
pub const GFX11_0: Feature = only(Gfx1100);
pub const GFX11_UP: Feature = since(Gfx1100);
pub const GFX11_TO_12_0: Feature = range(Gfx1100, Gfx1200);
pub const GFX12: Feature = since(Gfx1200);
pub const GFX12_0: Feature = only(Gfx1200);
pub const GFX1250: Feature = only(Gfx1250);

// The CDNA line, which is a part of gfx9.
pub const CDNA: Feature = range(Gfx908, Gfx950);
pub const CDNA1_TO_2: Feature = range(Gfx908, Gfx90a);
pub const CDNA2_UP: Feature = range(Gfx90a, Gfx950);
pub const CDNA3: Feature = range(Gfx94Generic, Gfx942);
pub const CDNA3_UP: Feature = range(Gfx94Generic, Gfx950);
pub const GFX908: Feature = only(Gfx908);
pub const GFX90A: Feature = only(Gfx90a);
pub const GFX942: Feature = only(Gfx942);
pub const GFX950: Feature = only(Gfx950);

// Groups of instructions that follow neither.
/// `v_fmac_f32` and `v_xnor_b32`.
pub const DL_INSTS: Feature = since(Gfx906);
pub const DOT: Feature = range(Gfx906, Gfx950).or(since(Gfx1011));
pub const DOT2C: Feature = CDNA.or(range(Gfx1011, Gfx1150));
pub const DOT4C: Feature = CDNA.or(range(Gfx1011, Gfx1030));
pub const F64_ATOMICS: Feature = CDNA2_UP.or(GFX1250);
pub const FMA_MIX: Feature = since(Gfx904);
pub const FP8_CONVERSIONS: Feature = FP8_MFMA.or(GFX12);
pub const FP8_MFMA: Feature = range(Gfx942, Gfx950);
/// Format and typed buffer instructions.
pub const FORMAT_BUFFERS: Feature = ALL.without(GFX1250);
pub const IMAGES: Feature = ALL.without(CDNA3_UP).without(GFX1250);
pub const MAD_MAC_F32: Feature = range(Gfx600, Gfx90a).or(GFX10_1);
pub const MAD_MIX: Feature = only(Gfx900);
pub const MOVREL: Feature = GFX6_TO_8.or(GFX10_UP);
pub const PACKED_F32: Feature = CDNA2_UP.or(GFX1250);
pub const SALU_FLOAT: Feature = since(Gfx1150);
pub const WBINVL1: Feature = range(Gfx600, Gfx90a);

// Encodings and operands.
pub const AGPRS: Feature = CDNA;
pub const DPP: Feature = GFX8_UP;
pub const DPP8: Feature = GFX10_UP;
/// 1/(2π) is an inline constant.
pub const INV_2PI_CONSTANT: Feature = GFX8_UP;
/// A literal may have 64 bits.
pub const LITERAL_64: Feature = GFX1250;
/// In a packed instruction, an inline constant of bf16 is that of f32, so only its high half counts.
pub const PACKED_BF16_CONSTANT_IS_F32: Feature = GFX1250;
/// Both halves of a packed f32 source that is no VGPR are its first dword.
pub const PACKED_F32_SPLATS_SCALARS: Feature = GFX1250;
pub const SDWA: Feature = GFX8_TO_10;
/// Scalar memory has the 32-bit SMRD encoding, whose constant offset counts dwords.
pub const SMRD: Feature = GFX6_TO_7;
/// In some packed instructions without `op_sel`, an inline constant fills both halves.
pub const SPLAT_CONSTANTS: Feature = GFX11_UP;
/// Operands name halves of registers, as in `v0.h`.
pub const TRUE16: Feature = GFX11_UP;
/// Flat, global, scratch and buffer instructions take 96 bits.
pub const VMEM_96_BITS: Feature = GFX12;
/// VGPRs and AGPRs share one file, which the descriptor divides.
pub const UNIFIED_VGPRS: Feature = CDNA2_UP;
/// MODE has the high bits of VGPR numbers, which go up to 1023.
pub const VGPR_MSBS: Feature = GFX1250;
pub const VOP3_DPP: Feature = GFX11_UP;
pub const VOP3_LITERAL: Feature = GFX10_UP;
/// The halves of a VOPD instruction may read the same VGPR as the same source, though it is in one bank.
pub const VOPD_SHARES_SOURCES: Feature = GFX12;
/// A dual instruction may take 96 bits, with more opcodes and with source modifiers.
pub const VOPD3: Feature = GFX1250;
pub const WAVE32: Feature = GFX10_UP;

// Arithmetic.
/// `v_cmpx` has no destination besides EXEC.
pub const CMPX_WRITES_ONLY_EXEC: Feature = GFX10_UP;
/// A dot product flushes denormal factors of bf16.
pub const DOT_FLUSHES_BF16: Feature = GFX11;
/// A dot product flushes denormal factors of f16.
pub const DOT_FLUSHES_F16: Feature = GFX90A;
/// A dot product flushes a denormal addend and result, unless they are f16.
pub const DOT_FLUSHES_SUMS: Feature = GFX6_TO_11;
/// In a `rev` shift, DPP moves the value that is shifted, which is src1.
pub const DPP_MOVES_SHIFTED_VALUE: Feature = GFX8_TO_10;
/// `v_cvt_f16_f32` and `v_cvt_f32_f16` keep denormals of f16, whatever MODE says.
pub const F16_DENORMALS_KEPT: Feature = GFX6_TO_7;
/// `v_cvt_f16_f32` rounds as MODE says for f32.
pub const F16_ROUNDS_AS_F32: Feature = GFX6;
/// `v_fma_dx9_zero_f32` flushes denormals, whatever MODE says.
pub const FMA_LEGACY_FLUSHES: Feature = GFX11_UP;
/// `fp8` and `bf8` are the FNUZ formats, and not OCP's.
pub const FNUZ_FP8: Feature = range(Gfx94Generic, Gfx942);
/// Under FP16_OVFL, even an infinity becomes the largest `fp8` or `bf8`. gfx12's manual says so too, but it does not.
pub const FP8_SATURATES_INFINITY: Feature = CDNA3_UP;
/// `v_frexp_mant` of an infinity is a NaN, and `v_frexp_exp` of either is -1.
pub const FREXP_BUG: Feature = GFX6;
/// MODE has the IEEE and DX10_CLAMP bits.
pub const IEEE_AND_DX10_CLAMP_MODES: Feature = GFX6_TO_11;
/// Every 16-bit result keeps the other half of its register.
pub const KEEPS_HIGH_HALVES: Feature = GFX10_UP;
/// What `v_rcp_f32` and the other transcendental instructions return has been captured and published.
pub const MEASURED_TRANSCENDENTALS: Feature = only(Gfx1100).or(GFX12_0);
/// `v_min` and `v_max` flush denormals as MODE says.
pub const MIN_MAX_DENORM_MODES: Feature = GFX9_UP;
/// They flush only their sources.
pub const MIN_MAX_KEEP_RESULT: Feature = GFX12;
/// `omod` is ignored in IEEE mode, and where MODE keeps denormal results.
pub const OMOD_DEPENDS_ON_MODE: Feature = GFX6_TO_11;
/// `s_max` of equal sources sets SCC.
pub const S_MAX_PREFERS_SRC0: Feature = GFX950.or(GFX11_UP);
/// `v_sin_f32` and `v_cos_f32` work only on a limited range of angles.
pub const TRIG_REDUCED_RANGE: Feature = GFX6_TO_8;
/// VOP3 has `op_sel`.
pub const VOP3_OP_SEL: Feature = GFX9_UP;
/// In WMMA, each half of a wave holds the whole of A and of B.
pub const WMMA_REPLICATES_INPUTS: Feature = GFX11;

// Memory.
/// `soffset` counts in the range check of a buffer without a stride. On gfx6 and gfx7 that is broken.
pub const BUFFER_CHECKS_SOFFSET: Feature = GFX8_UP;
/// A buffer resource has an ELEMENT_SIZE field. Elsewhere a swizzled element is a dword.
pub const BUFFER_ELEMENT_SIZE: Feature = GFX6_TO_8;
/// With ADD_TID_ENABLE, a resource's DATA_FORMAT holds the high bits of its stride.
pub const BUFFER_FORMAT_EXTENDS_STRIDE: Feature = GFX9;
/// `idxen` takes the place of ADD_TID_ENABLE, and only an access with one of them is swizzled.
pub const BUFFER_INDEX_REPLACES_TID: Feature = GFX11_UP;
/// A buffer resource's OOB_SELECT picks its range check.
pub const BUFFER_OOB_SELECT: Feature = GFX10_UP;
/// A buffer resource has a base of 57 bits and a size of 45, and no format.
pub const BUFFER_RESOURCE_57_BITS: Feature = GFX1250;
/// Only a resource with ADD_TID_ENABLE is swizzled. Without the swizzle, `idxen` takes the place of that bit.
pub const BUFFER_SWIZZLE_NEEDS_TID: Feature = CDNA2_UP;
/// A DS access ignores the bits of its address that make it misaligned.
pub const DS_ALIGNS_ADDRESS: Feature = GFX6_TO_8;
/// A DS access fails if its base is negative, whatever its offset.
pub const DS_CHECKS_BASE: Feature = GFX6;
/// `ds_min_f32` and `ds_max_f32` flush their sources as MODE says. For older processors no capture is known.
pub const DS_MIN_MAX_FLUSHES: Feature = CDNA3_UP.or(GFX11_UP);
/// A signalling NaN makes a minimum or a maximum in LDS a quiet NaN. For older processors no capture is known.
pub const DS_MIN_MAX_QUIETS: Feature = CDNA3_UP.or(GFX11);
/// M0 bounds the address of a DS access.
pub const DS_M0_BOUND: Feature = GFX6_TO_8;
/// The offset of a flat instruction must be 0. Global and scratch instructions are not affected.
pub const FLAT_OFFSET_BUG: Feature = GFX10_1;
/// A flat access may have a scalar base, and picks its aperture by its whole address.
pub const FLAT_SADDR: Feature = GFX1250;
/// FLAT_SCRATCH holds a size and an offset in units of 256 bytes. Elsewhere it holds an address.
pub const FLAT_SCRATCH_IS_OFFSET: Feature = GFX6_TO_8;
/// A flat address of scratch names its wave and its lane, so any lane can use it.
pub const GLOBALLY_ADDRESSABLE_SCRATCH: Feature = GFX1250;
/// A store gives the channels that it has no data for its first component. Elsewhere they get 0.
pub const FORMAT_STORES_REPEAT_FIRST: Feature = GFX12;
/// A format store saturates integers, truncates to f16, and takes a scaled format for a normalized one.
pub const FORMAT_STORES_SATURATE: Feature = GFX11_UP;
/// `ds_permute_b32` and `ds_bpermute_b32` stay within 32 lanes.
pub const HALF_WAVE_PERMUTE: Feature = GFX10_TO_11;
/// The VGPR that is added to a scalar base is signed, and `scale_offset` multiplies it by the size of the access.
pub const SCALED_OFFSETS: Feature = GFX1250;
/// A scalar load drops the low bits of its base and of each offset before it adds them.
pub const SMEM_ALIGNS_BEFORE_ADDING: Feature = GFX11_UP;
/// The SGPR and the VGPR of a scratch address are unsigned, so their sum with the offset does not wrap.
pub const SCRATCH_BASES_UNSIGNED: Feature = GFX6_TO_11;
pub const SCRATCH_INSTS: Feature = GFX9_UP;
pub const SRAMECC: Feature = range(Gfx906, Gfx950).or(GFX1250);
/// The compute units of a workgroup processor each have their own first cache.
pub const WGP_HAS_TWO_CACHES: Feature = range(Gfx1010, Gfx1200);
/// A buffer resource's SWIZZLE_ENABLE has two bits.
pub const WIDE_SWIZZLE_ENABLE: Feature = GFX11_UP;
/// An access may be run again after a page fault. A few gfx8 processors can do so too.
pub const XNACK: Feature = GFX9.or(GFX10_1);

// Counters.
/// A VALU result for one half of a VGPR conflicts with a d16 load from vector memory into the other half.
pub const D16_WRITES_WHOLE_VGPR: Feature = GFX11_UP;
/// A flat access takes its turn on both counters, wherever it goes. Elsewhere it leaves the other at once.
pub const FLAT_COUNTS_IN_ORDER: Feature = GFX10_UP;
/// Only a wait for 0 covers a flat load. Before gfx9 there are no global instructions, and flat ones keep their order.
pub const FLAT_NEEDS_WAIT_FOR_ZERO: Feature = GFX9;
/// A store holds on to the registers of its data until `expcnt` says that it has read them.
pub const STORES_COUNT_ON_EXPCNT: Feature = GFX6;
/// `loadcnt`, `storecnt`, `dscnt` and `kmcnt` take the place of `vmcnt`, `vscnt` and `lgkmcnt`.
pub const SPLIT_COUNTERS: Feature = GFX12;
/// Vector loads write their registers in the order in which they were issued.
pub const VMEM_WRITES_IN_ORDER: Feature = GFX6_TO_11;
/// Stores have a counter of their own.
pub const VSCNT: Feature = GFX10_UP;

// The state in which a wave starts.
/// The hardware sets up FLAT_SCRATCH.
pub const ARCHITECTED_FLAT_SCRATCH: Feature = CDNA3_UP.or(GFX11_UP);
/// The workgroup ids arrive in `ttmp7` and `ttmp9`.
pub const ARCHITECTED_SGPRS: Feature = GFX12;
/// Workgroups may be launched in clusters.
pub const CLUSTERS: Feature = GFX1250;
/// The first dwords of the kernarg segment can be put into user SGPRs.
pub const KERNARG_PRELOAD: Feature = GFX90A.or(CDNA3_UP).or(GFX1250);
/// All firmware preloads arguments, so code has no prologue that does it.
pub const KERNARG_ALWAYS_PRELOADED: Feature = GFX1250;
/// The three work-item ids share `v0`.
pub const PACKED_TID: Feature = CDNA2_UP.or(GFX11_UP);
