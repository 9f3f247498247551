//! The opcode table: one row for each instruction that gcndbg models.
//!
//! A row gives the mnemonic, the subtargets that have it, its encoding, and what it does:
//!
//! ```text
//! valu("v_ffbh_u32", ALL, VOP1, Ffbh, U32, &[U32]).also("v_clz_i32_u32", GFX11_UP),
//! ```
//!
//! After the encoding come the operation ([`AluOp`]), the result's type, and the types of the sources as the assembly
//! writes them. The subtargets are a [`Feature`], and the types are in [`types`](crate::types). A row may go on with:
//!
//! - `also`, for a name that later processors give to the same instruction, and `vopd`, for its name in a VOPD pair;
//! - `with`, for [`Traits`] such as a tied destination or a carry;
//! - `vop3_on`, for the subtargets on which it has no 32-bit encoding.
//!
//! Where one name has meant two things, as `v_add_u32` has, it is in two rows that no subtarget shares. What a row says
//! is plain data: `gcndbg-exec` defines each operation. A mnemonic with no row is never run.

pub mod stand_in;

mod alu;
mod control;
mod matrix;
mod memory;
mod row;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::alu::{AluOp, AluSignature, Conversion, Relation};
pub use self::control::{BarrierId, Condition, Control, Counter, CrossLane, LaneRule, NamedBarrierOp};
pub use self::matrix::{MatrixInput, MatrixShape, MatrixUnit};
pub use self::memory::{AtomicOp, CacheOp, Direction, MemoryOp, Space};
use crate::feature::Feature;
use crate::{Subtarget, TexelForm, Type};

/// The most names that one opcode has.
const MOST_NAMES: usize = 4;

/// One name of an opcode.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mnemonic {
    pub text: &'static str,
    /// Those that know it.
    pub subtargets: Feature,
    /// Whether it names the opcode as a half of a VOPD instruction.
    pub is_vopd: bool,
}

#[derive(Debug, PartialEq)]
pub struct Opcode {
    /// The oldest comes first.
    names: [Option<Mnemonic>; MOST_NAMES],
    /// The shortest encoding that it has on any subtarget.
    encoding: Encoding,
    /// The subtargets on which it has lost that encoding, or not yet gained it.
    only_vop3: Feature,
    pub semantics: Semantics,
    pub traits: Traits,
    /// Set if its accesses convert between a format in memory and the components in registers.
    pub texel: Option<TexelForm>,
}

/// What an instruction does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Semantics {
    Salu(AluSignature),
    Valu(AluSignature),
    /// Exchanges two VGPRs of this type within each lane.
    Swap(Type),
    CrossLane(CrossLane),
    Matrix(MatrixShape),
    Memory(Space, MemoryOp),
    Control(Control),
}

/// The formats of instructions, by the names of AMD's manuals. VFLAT counts as FLAT, and VBUFFER, MTBUF and MIMG as MUBUF.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(clippy::upper_case_acronyms)]
pub enum Encoding {
    SOP1,
    SOP2,
    SOPC,
    SOPK,
    SOPP,
    SMEM,
    VOP1,
    VOP2,
    VOPC,
    VOP3,
    VOP3P,
    /// Two VALU instructions in one, as in `v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v4, v5`.
    VOPD,
    /// VOP1, VOP2 or VOPC with a further dword that selects parts of registers.
    SDWA,
    DS,
    MUBUF,
    FLAT,
}

bitflags::bitflags! {
    /// What sets an opcode apart from others of the same operation.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// The operation takes the first two sources the other way round, as in `v_subrev_f32`.
        const REVERSED = 1 << 0;
        /// The destination is a further source, as in `v_fmac_f32`.
        const TIED = 1 << 1;
        /// An SGPR operand after the destination gets each lane's carry, or `v_div_scale`'s flag.
        const CARRY_OUT = 1 << 2;
        /// SCC becomes the carry or the overflow, or else whether the result is not zero.
        const SETS_SCC = 1 << 3;
        /// SCC is the last source.
        const READS_SCC = 1 << 4;
        /// VCC is a source that is not written out, as in `v_div_fmas_f32`.
        const READS_VCC = 1 << 5;
        /// The lane's own number is the last source, as in `v_mbcnt_lo_u32_b32`.
        const READS_LANE_ID = 1 << 6;
        /// A comparison's result goes to EXEC.
        const WRITES_EXEC = 1 << 7;
        /// EXEC is the second source and gets the result, and the destination gets the old EXEC.
        const SAVES_EXEC = 1 << 8;
        /// M0 is added to the number of the first source's register.
        const RELATIVE_SRC = 1 << 9;
        /// M0 is added to the number of the destination's register.
        const RELATIVE_DST = 1 << 10;
        /// One source is always a literal, as in `v_madak_f32`.
        const LITERAL_K = 1 << 11;
        /// The operation is done on each half of the operands, under `op_sel` and `op_sel_hi`.
        const PACKED = 1 << 12;
        /// `op_sel_hi` makes a source an f16, which is widened to f32 first.
        const MIX = 1 << 13;
        /// The source is the high half of its register.
        const HIGH_SOURCE = 1 << 14;
        /// The result goes to the high half of its register.
        const HIGH_RESULT = 1 << 15;
        /// On gfx9, its 16-bit result keeps the other half of the register. The others clear it there.
        const KEEPS_HIGH_HALF = 1 << 16;
        /// A VALU instruction that runs once, on SGPRs, as `v_s_rcp_f32` does.
        const SCALAR_RESULT = 1 << 17;
        /// A DS atomic that returns the old value.
        const RETURNS = 1 << 18;
        /// A DS compare and swap whose first data operand is the value to compare with.
        const COMPARE_FIRST = 1 << 19;
        /// A copy between LDS and global memory that counts on `asynccnt`. Each lane has its own address in LDS.
        const ASYNC = 1 << 20;
        /// An MFMA that rounds its f32 inputs to xf32.
        const XF32 = 1 << 21;
        /// From gfx11 on, an inline constant fills both halves of a packed source.
        const SPLATS_CONSTANTS = 1 << 22;
        /// It is an exception to `KEEPS_HIGH_HALF` there.
        const CLEARS_HIGH_HALF_ON_CDNA = 1 << 23;
        /// An image instruction that goes through the sampler.
        const SAMPLES = 1 << 24;
        /// One that intersects a ray with a BVH.
        const BVH = 1 << 25;
        /// A load that M0 may share among the workgroups of a cluster.
        const MULTICAST = 1 << 26;
        /// As `MIX`, with sources of bf16.
        const MIX_BF16 = 1 << 27 | Self::MIX.bits();
        /// On gfx1250, `clamp` makes its FP8 operand E5M3.
        const CLAMP_MEANS_E5M3 = 1 << 28;
    }
}

static BY_MNEMONIC: LazyLock<FxHashMap<&str, Vec<(&Opcode, Feature)>>> = LazyLock::new(|| {
    let mut index = FxHashMap::<_, Vec<_>>::default();
    for opcode in Opcode::all() {
        for name in opcode.names() {
            index.entry(name.text).or_default().push((opcode, name.subtargets));
        }
    }
    index
});

impl Opcode {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        table::PARTS.iter().flat_map(|rows| rows.iter())
    }

    /// What a mnemonic means on a subtarget. The mnemonic has no suffix for its encoding, such as `_e64`.
    pub fn named(mnemonic: &str, subtarget: &Subtarget) -> Option<&'static Self> {
        Self::named_anywhere(mnemonic).find(|(_, subtargets)| subtarget.has(*subtargets)).map(|(opcode, _)| opcode)
    }

    /// All that a mnemonic means, each with the subtargets on which it does.
    pub fn named_anywhere(mnemonic: &str) -> impl Iterator<Item = (&'static Self, Feature)> + use<> {
        BY_MNEMONIC.get(mnemonic).into_iter().flatten().copied()
    }

    /// Its oldest name.
    pub fn mnemonic(&self) -> &'static str {
        self.names[0].expect("a row begins with a name").text
    }

    /// The newest of its names that a subtarget knows.
    pub fn mnemonic_on(&self, subtarget: &Subtarget) -> &'static str {
        let known = self.names().filter(|name| subtarget.has(name.subtargets) && !name.is_vopd);
        known.last().map_or(self.mnemonic(), |name| name.text)
    }

    pub fn names(&self) -> impl Iterator<Item = Mnemonic> {
        self.names.into_iter().flatten()
    }

    pub fn shortest_encoding(&self, subtarget: &Subtarget) -> Encoding {
        if subtarget.has(self.only_vop3) { Encoding::VOP3 } else { self.encoding }
    }

    pub fn is(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    /// Whether M0 is added to the number of one of its registers, as in `v_movrels_b32`.
    pub fn is_relative(&self) -> bool {
        self.traits.intersects(Traits::RELATIVE_SRC | Traits::RELATIVE_DST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_mnemonic_has_two_meanings_on_one_subtarget() {
        for (mnemonic, meanings) in &*BY_MNEMONIC {
            let mut taken = Feature::NONE;
            for (_, subtargets) in meanings {
                assert_eq!(taken.and(*subtargets), Feature::NONE, "{mnemonic}");
                taken = taken.or(*subtargets);
            }
        }
    }
}
