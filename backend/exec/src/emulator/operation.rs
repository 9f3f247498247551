//! An instruction in the form in which the emulator runs it.
//!
//! An [`Inst`](gcndbg_isa::Inst) says what is written. An [`Operation`] has that worked out for speed: constants are bits,
//! modifiers are masks, and the operation is a function. `lower` makes one from the other, once for each instruction.

use std::ops::Range;

use gcndbg_isa::{
    AtomicOp, BitField, Condition, Direction, DstUnused, Half, NamedBarrierOp, Space, TexelForm, TexelModifiers,
};

use crate::ops::alu::Alu;
use crate::ops::lanes::{Shuffle, Transposition};
use crate::ops::matrix::Matrix;
use crate::ops::{Format, Mode, Ty};

pub enum Operation {
    /// The parts all read before any writes.
    Valu {
        parts: Vec<Part>,
        indexed: Indexed,
    },
    /// The same in one lane, whatever EXEC is.
    Salu {
        parts: Vec<Part>,
        indexed: Indexed,
    },
    Vmem(Vmem),
    Smem(Smem),
    TensorCopy {
        direction: Direction,
        /// The SGPRs of the descriptor's groups. Those that are left out count as zeros.
        groups: Vec<Range<usize>>,
    },
    /// Without a lane, it reads the first active one.
    ReadLane {
        result: Location,
        value: usize,
        lane: Option<Source>,
    },
    WriteLane {
        result: usize,
        value: Source,
        lane: Source,
    },
    Permute {
        result: usize,
        value: usize,
        how: Permutation,
    },
    /// Two VGPRs exchange runs of `span` lanes.
    PermlaneSwap {
        registers: [usize; 2],
        span: usize,
    },
    /// The operands are in the order of [`Matrix::operands`].
    Matrix {
        matrix: Box<Matrix>,
        result: usize,
        operands: Vec<Source>,
    },
    Branch {
        target: u64,
        condition: Option<Condition>,
    },
    /// Goes to the address in a register. `link` gets `return_address`.
    Jump {
        target: Source,
        link: Location,
        return_address: u64,
    },
    /// On the workgroup's barrier.
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// The same signal, which also sets SCC.
    SignalIsFirst,
    NamedBarrier {
        op: NamedBarrierOp,
        /// `None` if it is in M0.
        id: Option<u64>,
        sets_scc: bool,
    },
    Sleep,
    SetMode {
        field: BitField,
        value: Source,
    },
    GetMode {
        field: BitField,
        result: Location,
    },
    /// An `s_setreg` to MODE on gfx1250, which also sets the high bits of VGPR numbers.
    SetModeAndVgprMsbs {
        field: BitField,
        value: Source,
    },
    GetIbSts2 {
        field: BitField,
        result: Location,
    },
    /// Reads a clock or an id.
    Unpredictable {
        result: Location,
        bits: u32,
    },
    /// `s_set_gpr_idx_on` with its index, or `s_set_gpr_idx_off`.
    SetGprIdx {
        indexed: Indexed,
        index: Option<Source>,
    },
    Endpgm,
    Trap,
    /// It has no effect on values. A wait is one, since loads complete at once here.
    Nothing,
}

impl Operation {
    /// Whether it touches nothing but the registers that its instruction names.
    pub fn needs_only_registers(&self) -> bool {
        match self {
            Self::Valu { indexed, .. } | Self::Salu { indexed, .. } => indexed.is_empty(),
            Self::ReadLane { .. } | Self::Permute { .. } | Self::PermlaneSwap { .. } | Self::Matrix { .. } => true,
            _ => false,
        }
    }
}

bitflags::bitflags! {
    /// The operands to whose register numbers M0 is added. The bits are those of `s_set_gpr_idx_on`.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Indexed: u8 {
        const SRC0 = 1;
        const SRC1 = 2;
        const SRC2 = 4;
        const DST = 8;
    }
}

impl Indexed {
    /// The bit for the source at this position in the assembly.
    pub fn source(position: usize) -> Self {
        [Self::SRC0, Self::SRC1, Self::SRC2].get(position).copied().unwrap_or_default()
    }
}

/// Which lane each lane reads.
pub enum Permutation {
    Fixed(Shuffle),
    /// `v_permlane16`, whose selectors are in two scalars.
    Row(Shuffle, [Source; 2]),
    /// A [`Pattern::Rule`](crate::ops::lanes::Pattern::Rule), with the sources that give its operands.
    ByRule(Shuffle, [Source; 2]),
    /// `ds_bpermute`: each lane names the lane that it reads, by a byte address in a VGPR.
    Pull {
        address: usize,
        offset: u64,
        fi: bool,
    },
    /// `ds_permute`: each lane names the lane that it writes.
    Push {
        address: usize,
        offset: u64,
    },
}

/// One operation of an ALU instruction. Packed and dual instructions have two.
#[derive(Clone)]
pub struct Part {
    pub alu: Alu,
    /// In the order of the assembly.
    pub sources: Vec<Source>,
    /// Whether the operation takes the first two sources the other way round.
    pub is_reversed: bool,
    pub results: Vec<Destination>,
    /// Where the operation's carry goes, or without one whether the result is not zero.
    pub flag: Option<Location>,
    pub clamp: bool,
    /// Whether `clamp` turns a NaN into 0 even without MODE's DX10_CLAMP.
    pub always_clamps_nan: bool,
    pub omod: OutputScale,
    /// Whether sources of 16 bits are first converted to f32, as in `v_fma_mix_f32`.
    pub widens: bool,
    /// The type to which the f32 result is then converted, as in `v_fma_mixlo_f16`.
    pub narrows_to: Option<Ty>,
    /// The type whose field of MODE gives the rounding, if it is not that of the operation's result.
    pub rounds_as: Option<Ty>,
    pub dpp: Option<Shuffle>,
    /// The position in `sources` of the one that DPP moves.
    pub dpp_source: usize,
    /// It writes only the lanes whose bit of VCC is this.
    pub only_where_vcc: Option<bool>,
}

/// What `omod` does to a result.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct OutputScale {
    /// The result is multiplied by this power of two.
    pub exponent: i32,
    pub is_ignored_in_ieee_mode: bool,
    /// Whether it is ignored where MODE keeps denormal results.
    pub is_ignored_with_denormals: bool,
}

impl OutputScale {
    #[inline]
    pub fn applies(self, format: Format, mode: Mode) -> bool {
        self.exponent != 0
            && !(self.is_ignored_in_ieee_mode && mode.has(Mode::IEEE))
            && (!self.is_ignored_with_denormals || mode.flushes_outputs(format))
    }
}

impl Part {
    pub fn new(alu: Alu, sources: Vec<Source>, results: Vec<Destination>) -> Self {
        Self {
            alu,
            sources,
            is_reversed: false,
            results,
            flag: None,
            clamp: false,
            always_clamps_nan: false,
            omod: OutputScale::default(),
            widens: false,
            narrows_to: None,
            rounds_as: None,
            dpp: None,
            dpp_source: 0,
            only_where_vcc: None,
        }
    }
}

/// Where an operand is. A result that goes to a constant is dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Sgpr(usize),
    /// By its [index](super::registers::vector_index), so it may be an AGPR.
    Vgpr(usize),
    Constant(u64),
    Scc,
    LaneId,
}

impl Location {
    pub const NULL: Self = Self::Constant(0);

    /// The dword with this number, of a wider operand that begins here.
    pub fn dword(self, number: usize) -> Self {
        match self {
            Self::Sgpr(index) => Self::Sgpr(index + number),
            Self::Vgpr(index) => Self::Vgpr(index + number),
            Self::Constant(value) => Self::Constant(value.unbounded_shr(32 * number as u32)),
            other => other,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub location: Location,
    /// [`Ty::BIT`] reads a lane mask.
    pub ty: Ty,
    /// The bits that are read.
    pub field: BitField,
    /// The halves that become the low and the high one, where a dot product's `op_sel` rearranges them.
    pub halves: Option<[Half; 2]>,
    pub sext: bool,
    /// The sign bits that `abs` clears.
    pub abs: u64,
    /// The sign bits that `neg` then flips.
    pub neg: u64,
}

impl Source {
    pub fn new(location: Location, ty: Ty) -> Self {
        Self { location, ty, field: BitField::new(0, ty.bits()), halves: None, sext: false, abs: 0, neg: 0 }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Destination {
    pub location: Location,
    /// The bits that get the result.
    pub field: BitField,
    pub unused: DstUnused,
}

impl Destination {
    pub fn whole(location: Location, bits: u32) -> Self {
        Self { location, field: BitField::new(0, bits), unused: DstUnused::Pad }
    }
}

/// A FLAT, MUBUF or DS access, which each active lane makes.
pub struct Vmem {
    pub space: Space,
    /// Each lane's own address, or its offset.
    pub vaddr: Option<Source>,
    /// What all lanes add: a base address, or a buffer's `soffset`.
    pub scalar: Option<Source>,
    /// What a lane's offset is multiplied by.
    pub scale: u64,
    pub buffer: Option<BufferOperands>,
    pub data: Data,
    /// Each constant offset, with the first VGPR of its data. The two-address forms of DS have two.
    pub pieces: Vec<(i64, usize)>,
    /// The address of each piece is rounded down to a multiple of this.
    pub forced_alignment: u64,
    pub kind: VmemKind,
    pub texel: Option<Box<TexelAccess>>,
}

/// What a format, typed or image instruction has besides.
pub struct TexelAccess {
    pub form: TexelForm,
    pub modifiers: TexelModifiers,
    /// For each component in `dmask`, its VGPR and the bits there.
    pub components: Vec<(usize, BitField)>,
    /// Whether a load leaves the other half of a VGPR as it was.
    pub preserves: bool,
    /// The VGPRs that an image's coordinates may be in.
    pub coordinates: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct BufferOperands {
    /// The first SGPR of the resource.
    pub resource: usize,
    /// The VGPR with each lane's index.
    pub index: Option<usize>,
}

/// What one lane loads or stores at one address.
#[derive(Clone, Copy)]
pub struct Data {
    pub bytes: usize,
    pub is_signed: bool,
    /// The half of the register that a d16 form uses.
    pub d16: Option<Half>,
}

impl Data {
    pub fn plain(bytes: usize) -> Self {
        Self { bytes, is_signed: false, d16: None }
    }

    pub fn dwords(&self) -> usize {
        self.bytes.div_ceil(4)
    }
}

#[derive(Clone, Copy)]
pub enum VmemKind {
    Load,
    TransposingLoad(Transposition),
    LoadToLds,
    /// In these two, the piece's VGPR has the address in LDS.
    AsyncLoad,
    AsyncStore,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub op: AtomicOp,
    /// Without one, the piece's VGPR has the operand.
    pub constant: Option<u64>,
    /// Of each element.
    pub ty: Ty,
    /// The VGPR that a compare and swap compares with.
    pub compare: Option<usize>,
    /// The VGPR that gets the old value.
    pub result: Option<usize>,
}

/// A scalar load.
pub struct Smem {
    pub result: Location,
    pub data: Data,
    /// The first SGPR of the address, or of the buffer resource.
    pub base: usize,
    pub is_buffer: bool,
    pub soffset: Option<Source>,
    /// What `soffset` is multiplied by.
    pub scale: u64,
    pub offset: i64,
}
