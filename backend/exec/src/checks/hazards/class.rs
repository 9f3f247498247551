//! The classes of instructions and of their registers that the rules speak of.

use gcndbg_isa::RegisterRange;

bitflags::bitflags! {
    /// What an instruction is. Most are several of these.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Class: u64 {
        /// Any that is not left out.
        const ANY = 1 << 0;
        /// All that the vector ALU runs, matrix instructions and `v_nop` too.
        const VALU = 1 << 1;
        /// Not SOPP.
        const SALU = 1 << 2;
        const SMEM = 1 << 3;
        /// Buffer, image, global and scratch.
        const VMEM = 1 << 4;
        const FLAT = 1 << 5;
        const DS = 1 << 6;
        const EXPORT = 1 << 7;
        const BRANCH = 1 << 8;

        const DPP = 1 << 9;
        const TRANS = 1 << 10;
        const DOT = 1 << 11;
        const READLANE = 1 << 12;
        const READFIRSTLANE = 1 << 13;
        const WRITELANE = 1 << 14;
        const PERMLANE = 1 << 15;
        const CNDMASK = 1 << 16;
        const DIV_FMAS = 1 << 17;
        /// SDWA or `op_sel` puts its result above bit 0.
        const MOVES_RESULT = 1 << 18;
        const ACCVGPR_WRITE = 1 << 19;
        const V_NOP = 1 << 20;
        /// A VALU instruction that reads an SGPR other than EXEC, and one that writes one.
        const VALU_READS_SGPR = 1 << 21;
        const VALU_WRITES_SGPR = 1 << 22;

        /// The MFMAs by the unit that runs them. Before CDNA3, XDL has those of f32 too.
        const XDL = 1 << 23;
        const SGEMM = 1 << 24;
        const DGEMM_4X4 = 1 << 25;
        const DGEMM_16X16 = 1 << 26;
        const WMMA = 1 << 27;

        const S_NOP = 1 << 28;
        const SETREG = 1 << 29;
        const GETREG = 1 << 30;
        const DENORM_MODE = 1 << 31;
        const S_MOVREL = 1 << 32;
        const SEND = 1 << 33;
        const DEALLOC_VGPRS = 1 << 34;

        const LOAD_TO_LDS = 1 << 35;
        /// It has over 64 bits of data, and either no SGPR as its offset or one.
        const WIDE_STORE = 1 << 36;
        const WIDE_STORE_WITH_SOFFSET = 1 << 37;
        const FLOAT_ATOMIC = 1 << 38;
        /// A load that writes a register which it reads.
        const OVERWRITES_SOURCE = 1 << 39;

        /// A wait on any counter.
        const WAITCNT = 1 << 40;
        /// It waits for 0 on one counter, or for none in flight in one field of `s_wait_alu`. The last four are
        /// also those that wait so of themselves.
        const WAITS_VMCNT = 1 << 41;
        const WAITS_VSCNT = 1 << 42;
        const WAITS_LGKMCNT = 1 << 43;
        const WAITS_VM_VSRC = 1 << 44;
        const WAITS_VA_VDST = 1 << 45;
        const WAITS_VA_SDST = 1 << 46;
        const WAITS_VA_VCC = 1 << 47;
        const WAITS_SA_SDST = 1 << 48;

        /// It is an `s_wait_alu` for none of the SALU's writes.
        const STATES_SA_SDST = 1 << 49;

        const SET_VGPR_MSB = 1 << 50;

        const DGEMM = Self::DGEMM_4X4.bits() | Self::DGEMM_16X16.bits();
        const MFMA = Self::XDL.bits() | Self::SGEMM.bits() | Self::DGEMM.bits();
    }

    /// How an instruction uses some registers.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Use: u8 {
        const WRITTEN = 1 << 0;
        const SRC0 = 1 << 1;
        const SRC1 = 1 << 2;
        const SRC2 = 1 << 3;
        /// A VALU instruction's carry or condition, which has a bit for each lane.
        const LANE_MASK = 1 << 4;
        /// What is stored.
        const DATA = 1 << 5;
        /// Any other operand, such as an address.
        const OTHER = 1 << 6;
        /// EXEC or M0, where the instruction depends on it without naming it.
        const IMPLIED = 1 << 7;

        const SRC_A_OR_B = Self::SRC0.bits() | Self::SRC1.bits();
        /// Any source but a lane mask.
        const VALUE = Self::SRC_A_OR_B.bits() | Self::SRC2.bits() | Self::DATA.bits() | Self::OTHER.bits();
        const READ = Self::VALUE.bits() | Self::LANE_MASK.bits();
    }

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct File: u8 {
        const VGPR = 1 << 0;
        const AGPR = 1 << 1;
        /// Any scalar register but the three that follow.
        const SGPR = 1 << 2;
        const VCC = 1 << 3;
        const M0 = 1 << 4;
        const EXEC = 1 << 5;

        const VECTOR = Self::VGPR.bits() | Self::AGPR.bits();
        const SGPR_OR_VCC = Self::SGPR.bits() | Self::VCC.bits();
        const SCALAR = Self::SGPR_OR_VCC.bits() | Self::M0.bits() | Self::EXEC.bits();
    }
}

/// One instruction, as the rules see it.
pub struct Classified {
    pub class: Class,
    pub registers: Vec<Registers>,
    pub wait_states: u32,
}

#[derive(Clone, Copy)]
pub struct Registers {
    pub range: RegisterRange,
    pub how: Use,
    pub file: File,
}

impl Classified {
    /// A line that cannot be read or is left out, which no rule sees.
    pub const UNREAD: Self = Self { class: Class::empty(), registers: Vec::new(), wait_states: 0 };

    /// Whether it is any of these.
    #[inline]
    pub fn is(&self, classes: Class) -> bool {
        self.class.intersects(classes)
    }

    #[inline]
    pub fn each(&self, how: Use, file: File) -> impl Iterator<Item = RegisterRange> {
        let matching = self.registers.iter().filter(move |own| own.how.intersects(how) && own.file.intersects(file));
        matching.map(|own| own.range)
    }

    pub fn has(&self, how: Use, file: File) -> bool {
        self.each(how, file).next().is_some()
    }

    /// A bit for each register of `range` that it uses in this way.
    #[inline]
    pub fn overlap(&self, how: Use, file: File, range: RegisterRange) -> u64 {
        self.each(how, file).fold(0, |mask, own| mask | range.overlap(own))
    }
}
