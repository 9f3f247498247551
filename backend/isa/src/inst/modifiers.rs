//! What follows an instruction's operands, by the names of the assembly.

use super::{Dpp, Swizzle};
use crate::{Counter, Element, MatrixInput, MatrixShape, Subtarget, TexelModifiers, Type, feature};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Modifiers {
    pub clamp: bool,
    pub omod: Omod,
    /// What becomes of the destination's bits outside its `select`, whether the text says so or the opcode does.
    pub dst_unused: DstUnused,
    /// These four are VOP3P's, with a bit for each source. Elsewhere `op_sel` has become the operands' `select`.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub neg_lo: u8,
    pub neg_hi: u8,
    pub dpp: Option<Dpp>,
    /// For DPP and `v_permlane`: whether a lane that has no source lane gets 0, and is not left as it was.
    pub bound_ctrl: bool,
    /// For DPP and `v_permlane`: whether an inactive lane can be a source.
    pub fi: bool,
    /// The truth table of `v_bitop3`.
    pub bitop3: u8,
    /// These three are an MFMA's: which blocks of A are broadcast, from which block, and how B's lanes are permuted.
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    /// The numbers of the formats of A and B, where the opcode allows several. An MFMA writes them as `cbsz` and `blgp`.
    pub matrix_formats: [u8; 2],
    /// For each input: which byte of an MFMA's scale counts, or which half of the wave has a WMMA's.
    pub scale_selects: [u8; 2],
    pub scale_formats: [u8; 2],
    /// Which lane and byte hold the scale of a `v_cvt_scale`.
    pub scale_sel: u8,
    /// Which of the sets of indices in a sparse instruction's register counts.
    pub index_key: u8,
    /// Bytes that are added to the address.
    pub offset: i64,
    /// Whether the offset in a register counts in units of the access.
    pub scale_offset: bool,
    /// The two offsets of a DS instruction with two addresses, in its own units.
    pub offsets: [u8; 2],
    pub swizzle: Option<Swizzle>,
    /// These three say what a buffer instruction's `Vaddr` holds: an index, an offset, or a 64-bit address.
    pub idxen: bool,
    pub offen: bool,
    pub addr64: bool,
    /// A buffer load's data goes to LDS.
    pub lds: bool,
    pub cache: CachePolicy,
    pub texel: TexelModifiers,
    /// What a wait waits for: each counter, and how many instructions may stay in flight on it.
    pub waits: Vec<(Counter, u32)>,
    /// Likewise for the fields of `s_wait_alu`.
    pub alu_waits: Vec<(AluWait, u32)>,
    /// Whether the message of an `s_sendmsg` frees the wave's VGPRs.
    pub deallocates: bool,
}

impl Modifiers {
    /// `offset0` and `offset1` in bytes. They count in `stride` elements of this type.
    pub fn two_offsets(&self, ty: Type, stride: u8) -> [i64; 2] {
        self.offsets.map(|offset| i64::from(offset) * i64::from(ty.bits() / 8) * i64::from(stride))
    }

    /// Takes an MFMA's `cbsz`, `abid` and `blgp` for what they mean in its opcode.
    pub fn set_mfma_fields(&mut self, shape: MatrixShape, [cbsz, abid, blgp]: [u8; 3], subtarget: &Subtarget) {
        match shape.inputs[0] {
            _ if shape.is_sparse => {
                let sets = (32 / shape.index_bits(subtarget)) as u8;
                self.index_key = if cbsz % 4 == 0 { abid % sets } else { 0 };
            }
            MatrixInput::F8F6F4 => self.matrix_formats = [cbsz, blgp],
            MatrixInput::Of(Element::F64) if subtarget.has(feature::CDNA3_UP) => self.neg_lo = blgp,
            _ => [self.cbsz, self.abid, self.blgp] = [cbsz, abid, blgp],
        }
    }
}

bitflags::bitflags! {
    /// The fields of `s_wait_alu`.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct AluWait: u8 {
        /// The VALU's writes to VGPRs, to SGPRs and to VCC.
        const VA_VDST = 1 << 0;
        const VA_SDST = 1 << 1;
        const VA_VCC = 1 << 2;
        /// The SALU's writes.
        const SA_SDST = 1 << 3;
        /// The reads of their sources by vector memory instructions.
        const VM_VSRC = 1 << 4;
    }
}

/// The output modifier, which scales a float result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

impl Omod {
    /// The power of two by which it multiplies.
    pub fn exponent(self) -> i32 {
        match self {
            Self::None => 0,
            Self::Mul2 => 1,
            Self::Mul4 => 2,
            Self::Div2 => -1,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DstUnused {
    /// They become zeros.
    #[default]
    Pad,
    /// Those above get the result's sign, and those below zeros.
    Sext,
    Preserve,
}

/// gfx12's temporal hint is left out. Apart from making an atomic return, it bears only on what is evicted first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CachePolicy {
    pub flags: CacheFlags,
    pub scope: Scope,
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct CacheFlags: u8 {
        const GLC = 1 << 0;
        const SLC = 1 << 1;
        const DLC = 1 << 2;
        const SCC = 1 << 3;
        const SC0 = 1 << 4;
        const SC1 = 1 << 5;
        const NT = 1 << 6;
    }
}

/// gfx12's scope of coherence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Cu,
    Se,
    Dev,
    Sys,
}
