//! The intrinsics that the interpreter knows. `read/intrinsic.rs` and `read/amdgcn.rs` have their names.

use gcndbg_isa::types::{BF16, I32, MASK, U32};
use gcndbg_isa::{
    AluOp, AluSignature, AtomicOp, Direction, Element, ImageDim, LaneRule, NamedBarrierOp, Opcode, Subtarget, Type,
    feature,
};
use gcndbg_passes::ir::RmwOp;

use super::{Arithmetic, ScalarOp, Sign};
use crate::ops::Format;
use crate::ops::alu::{Alu, Precision};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Intrinsic {
    Elementwise(ScalarOp),
    WithOverflow(Arithmetic, Sign),
    Frexp,
    SinCos,
    /// A comparison whose predicate is a metadata operand.
    ConstrainedFcmp,
    /// A truncation whose rounding is a metadata operand.
    FptruncRound,
    VectorReduce(ScalarOp),
    VectorExtract,
    VectorInsert,
    VectorReverse,
    StepVector,
    /// Gives its first operand.
    Identity,
    /// Steers only the compiler, a debugger, the caches or the clock.
    NoEffect,
    /// Gives a value that the program cannot predict.
    Unspecified,
    /// The same, but one that grows, so that a loop which waits for it ends.
    Clock,
    /// Its metadata operand names the register.
    ReadRegister,
    Trap,
    Assume,
    LifetimeStart,
    LifetimeEnd,
    Memcpy,
    Memmove,
    Memset,
    /// With a vector of pointers, these two are a gather and a scatter.
    MaskedLoad,
    MaskedStore,
    GetRounding,
    SetRounding,
    /// Stands for one ALU instruction.
    Alu(AluForm),
    /// Stands for the MFMA or WMMA instruction of this row.
    Matrix {
        opcode: &'static Opcode,
        is_tied: bool,
    },
    /// Stands for this [`AluOp::CvtEach`].
    Conversion(AluSignature),
    Buffer(BufferIndexing, BufferAccess),
    /// An access to a buffer that converts its data. A typed one has the format as an operand.
    Format {
        indexing: BufferIndexing,
        is_store: bool,
        is_typed: bool,
    },
    Image(ImageOp, ImageDim),
    CrossLane(CrossLaneIntrinsic),
    Amdgcn(Amdgcn),
}

/// The operation and the types of the ALU instruction that an intrinsic or a target node stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AluForm {
    Fixed(AluSignature),
    /// Its sources and its result are as wide as the elements of its first operand.
    Overloaded {
        op: AluOp,
        kind: ElementKind,
        sources: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ElementKind {
    Float,
    Int(Sign),
}

/// The amdgcn intrinsics within one lane that are more than one ALU instruction. A number is an axis, with 0 for x.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Amdgcn {
    WorkitemId(usize),
    WorkgroupId(usize),
    WorkgroupSize(usize),
    WaveId,
    /// It is no intrinsic of LLVM's. Only the made-up caller of a function uses it.
    WorkItemNumber,
    WavefrontSize,
    ImplicitargPtr,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    LdsKernelId,
    GroupStaticSize,
    IsShared,
    IsPrivate,
    If,
    Else,
    IfBreak,
    Loop,
    EndCf,
    /// It signals the workgroup's barrier and waits for it.
    Barrier,
    /// The same, and then for the cluster's.
    ClusterBarrier,
    /// One half of the barrier with the id in its operand. A signal may return whether it is the first.
    SplitBarrier(NamedBarrierOp),
    /// The barrier is the variable that its first operand points to, if the operation names one.
    NamedBarrier(NamedBarrierOp),
    /// An arrival at a barrier in LDS. The async one has no count and no result.
    ArriveInLds,
    Sleep,
    /// It orders the accesses of a wave's lanes, as the two kinds of wait do too.
    WaveFence,
    /// The instruction of this mnemonic.
    Wait(&'static str),
    AsyncMark,
    WaitForMark,
    WaitForTensors,
    Endpgm,
    Getreg,
    Setreg,
    DivScale,
    DivFmas,
    CvtPkrtz,
    /// A dot product of vectors of this type, with an operand for each that says whether it is signed.
    Sudot(Type),
    /// Converts the part of a dword that its last operand picks from the first type, FP8 or BF8, to the second.
    CvtFromFp8(Type, Type),
    /// Converts two floats to this type, into the half of a dword that its last operand picks.
    CvtPkToFp8(Type),
    MakeBufferRsrc,
    /// A load to LDS through a pointer.
    LoadToLds {
        is_async: bool,
    },
    /// Each lane copies this many bytes between global memory and its own address in LDS.
    AsyncCopy(Direction, u32),
    TensorCopy(Direction),
    /// A plain load through its first operand, whatever the others say of caches or of other workgroups.
    Load,
    /// The same for a store of its second operand.
    Store,
    /// Each lane makes its own part of an atomic access of the whole wave.
    CooperativeLoad,
    CooperativeStore,
    /// An `atomicrmw` with no ordering.
    Atomic(RmwOp),
    /// It stops the wave if its operand is odd.
    SetHalt,
    Cluster(ClusterValue, usize),
    /// These two have no axis.
    ClusterWorkgroupFlatId,
    ClusterWorkgroupMaxFlatId,
}

/// What a workgroup knows of its cluster, on one axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClusterValue {
    Id,
    WorkgroupId,
    WorkgroupMaxId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CrossLaneIntrinsic {
    ReadFirstLane,
    ReadLane,
    WriteLane,
    WaveShuffle,
    SetInactive,
    /// It gives its operand, which is computed in all lanes.
    StrictWwm,
    DsBpermute {
        fi: bool,
    },
    DsPermute,
    DsSwizzle,
    UpdateDpp,
    MovDpp,
    MovDpp8,
    Permlane16,
    PermlaneX16,
    Permlane(LaneRule),
    Permlane64,
    /// Two values exchange runs of this many lanes.
    PermlaneSwap(usize),
    Ballot,
    InverseBallot,
    /// These two give the ballot of a comparison.
    Icmp,
    Fcmp,
    WaveReduce(RmwOp),
    /// A transposing load, of which each lane reads a vector of this type.
    LoadTransposed(Type),
}

/// The operands that follow a buffer intrinsic's resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferIndexing {
    /// `voffset` and `soffset`.
    Raw,
    /// `vindex`, `voffset` and `soffset`.
    Struct,
    /// One offset, as in `s.buffer.load`.
    Scalar,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferAccess {
    Load,
    AtomicLoad,
    LoadToLds { is_async: bool },
    Store,
    Atomic(RmwOp),
    Cmpswap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageOp {
    Load,
    Store,
    Atomic(RmwOp),
    /// An atomic on floats of this format.
    FloatAtomic(RmwOp, Format),
    Cmpswap,
    Sizes,
}

impl ImageOp {
    /// How many operands come before the coordinates: the data, and `dmask` unless it is an atomic.
    pub fn leading_operands(self) -> usize {
        if matches!(self, Self::Store | Self::Cmpswap) { 2 } else { 1 }
    }
}

impl BufferAccess {
    /// How many operands come before the resource.
    pub fn data_operands(self) -> usize {
        match self {
            Self::Load | Self::AtomicLoad | Self::LoadToLds { .. } => 0,
            Self::Store | Self::Atomic(_) => 1,
            Self::Cmpswap => 2,
        }
    }
}

impl AluForm {
    pub const fn fixed(op: AluOp, result: Type, sources: &'static [Type]) -> Self {
        Self::Fixed(AluSignature { op, result, sources })
    }

    pub const fn on_floats(op: AluOp, sources: usize) -> Self {
        Self::Overloaded { op, kind: ElementKind::Float, sources }
    }

    pub const fn on_ints(op: AluOp, sign: Sign, sources: usize) -> Self {
        Self::Overloaded { op, kind: ElementKind::Int(sign), sources }
    }

    pub fn op(self) -> AluOp {
        match self {
            Self::Fixed(AluSignature { op, .. }) | Self::Overloaded { op, .. } => op,
        }
    }

    /// The operation, for a first operand of `bfloat`. Only gfx1250 has it, and only for transcendentals.
    pub fn alu_on_bfloats(self, subtarget: &Subtarget) -> Option<Alu> {
        match self {
            Self::Fixed(_) => self.alu(16, subtarget),
            Self::Overloaded { op, sources, .. } => Alu::of(op, BF16, &vec![BF16; sources], subtarget)
                .filter(|alu| subtarget.has(feature::GFX1250) && matches!(alu.precision, Precision::Approximate(_))),
        }
    }

    /// The operation, for a first operand whose elements have `bits` bits. `None` if no instruction has that width.
    pub fn alu(self, bits: u64, subtarget: &Subtarget) -> Option<Alu> {
        let (op, kind, sources) = match self {
            Self::Fixed(AluSignature { op, result, sources }) => return Alu::of(op, result, sources, subtarget),
            Self::Overloaded { op, kind, sources } => (op, kind, sources),
        };
        let ty = Type::of(match (kind, bits) {
            (ElementKind::Float, 16) => Element::F16,
            (ElementKind::Float, 32) => Element::F32,
            (ElementKind::Float, 64) => Element::F64,
            (ElementKind::Int(Sign::Signed), 8 | 16 | 32 | 64) => Element::Signed(bits as u8),
            (ElementKind::Int(Sign::Unsigned), 8 | 16 | 32 | 64) => Element::Unsigned(bits as u8),
            _ => return None,
        });
        match op {
            AluOp::FrexpExp => Alu::of(op, I32, &[ty], subtarget),
            AluOp::CmpClass => Alu::of(op, MASK, &[ty, U32], subtarget),
            _ => Alu::of(op, ty, &vec![ty; sources], subtarget),
        }
    }
}

/// What an `atomicrmw` does, and what it takes its operands for.
pub fn atomic_op(op: RmwOp) -> (AtomicOp, ElementKind) {
    const UNSIGNED: ElementKind = ElementKind::Int(Sign::Unsigned);
    const SIGNED: ElementKind = ElementKind::Int(Sign::Signed);
    match op {
        RmwOp::Xchg => (AtomicOp::Swap, UNSIGNED),
        RmwOp::Add => (AtomicOp::Add, UNSIGNED),
        RmwOp::Sub => (AtomicOp::Sub, UNSIGNED),
        RmwOp::And => (AtomicOp::And, UNSIGNED),
        RmwOp::Nand => (AtomicOp::Nand, UNSIGNED),
        RmwOp::Or => (AtomicOp::Or, UNSIGNED),
        RmwOp::Xor => (AtomicOp::Xor, UNSIGNED),
        RmwOp::Max => (AtomicOp::Max, SIGNED),
        RmwOp::Min => (AtomicOp::Min, SIGNED),
        RmwOp::UMax => (AtomicOp::Max, UNSIGNED),
        RmwOp::UMin => (AtomicOp::Min, UNSIGNED),
        RmwOp::FAdd => (AtomicOp::Add, ElementKind::Float),
        RmwOp::FSub => (AtomicOp::Sub, ElementKind::Float),
        RmwOp::FMax => (AtomicOp::Max, ElementKind::Float),
        RmwOp::FMin => (AtomicOp::Min, ElementKind::Float),
        RmwOp::FMaximum => (AtomicOp::Maximum, ElementKind::Float),
        RmwOp::FMinimum => (AtomicOp::Minimum, ElementKind::Float),
        RmwOp::UIncWrap => (AtomicOp::Inc, UNSIGNED),
        RmwOp::UDecWrap => (AtomicOp::Dec, UNSIGNED),
        RmwOp::USubCond => (AtomicOp::CondSub, UNSIGNED),
        RmwOp::USubSat => (AtomicOp::SubClamp, UNSIGNED),
    }
}
