//! A function as the interpreter runs it: micro-ops on scalar registers, each of which has a value for every lane.

use gcndbg_isa::{AtomicOp, BitField, Direction, ImageDim, NamedBarrierOp, TexelFormat};
use gcndbg_passes::ir::{Opcode, Type};
use gcndbg_passes::{Flags, Name};

use super::emulated::Emulated;
use super::fences::Sync;
use super::opcode::{ClusterValue, ScalarOp};
use super::read::atomics::Atomicity;
use super::shadow::{LaneValue, Propagation, Shadow};
use crate::layout::Leaf;
use crate::ops::alu::Alu;
use crate::ops::lanes::{Shuffle, Transposition};
use crate::ops::matrix::Matrix;
use crate::ops::{Env, Format, LANES, Lanes, Op, Ty, lanes_of, ones};

#[derive(Default)]
pub struct Code {
    pub steps: Vec<Step>,
    pub constants: Vec<WaveValue>,
    /// How many registers it has.
    pub registers: usize,
    /// How many of the first of them are its parameters.
    pub parameters: usize,
    /// Whether it has control flow after which LLVM is free to choose where the lanes meet again.
    pub converges_freely: bool,
}

/// A micro-op, with the instruction that it stems from.
pub struct Step {
    pub op: MicroOp,
    pub site: Site,
}

/// An instruction, counted through the whole module.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reg {
    Local(u32),
    Constant(u32),
}

impl Reg {
    /// Every function's first constant.
    pub const ZERO: Self = Self::Constant(0);
    /// In a formula, the dword that undefined bits get.
    pub const GARBAGE: Self = Self::Local(0);
}

/// What a register holds in all lanes. Most values are exact, and need no room for shadows.
#[derive(Clone)]
pub struct WaveValue {
    pub lanes: Lanes,
    /// The lanes that have a shadow.
    pub inexact: u64,
    shadows: Option<Box<[Shadow; LANES]>>,
}

impl WaveValue {
    pub const ZERO: Self = Self { lanes: [0; LANES], inexact: 0, shadows: None };

    pub fn splat(held: LaneValue) -> Self {
        let shadows = (!held.shadow.is_exact()).then(|| Box::new([held.shadow; LANES]));
        Self { lanes: [held.bits; LANES], inexact: if shadows.is_some() { u64::MAX } else { 0 }, shadows }
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> LaneValue {
        let shadow = match &self.shadows {
            Some(shadows) if self.inexact >> lane & 1 == 1 => shadows[lane],
            _ => Shadow::EXACT,
        };
        LaneValue { bits: self.lanes[lane], shadow }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, held: LaneValue) {
        self.lanes[lane] = held.bits;
        self.inexact = self.inexact & !(1 << lane) | u64::from(!held.shadow.is_exact()) << lane;
        if !held.shadow.is_exact() {
            self.shadows.get_or_insert_with(|| Box::new([Shadow::EXACT; LANES]))[lane] = held.shadow;
        }
    }

    /// Whether all of these lanes have the same bits.
    pub fn is_uniform(&self, lanes: u64) -> bool {
        lanes_of(lanes).all(|lane| self.lanes[lane] == self.lanes[lanes.trailing_zeros() as usize])
    }

    /// Gives the active lanes exact values.
    #[inline]
    pub fn assign(&mut self, values: &[u64], active: u64) {
        self.inexact &= !active;
        if active == ones(values.len() as u32) {
            self.lanes[..values.len()].copy_from_slice(values);
        } else {
            lanes_of(active).for_each(|lane| self.lanes[lane] = values[lane]);
        }
    }
}

pub enum MicroOp {
    Compute {
        alu: Alu,
        propagation: Propagation,
        sources: [Reg; 3],
        result: Reg,
    },
    Guard(Guard),
    /// Joins fields of registers into one.
    Repack {
        fields: Vec<Field>,
        result: Reg,
        ty: Ty,
    },
    Select {
        condition: Reg,
        yes: Reg,
        no: Reg,
        result: Reg,
        ty: Ty,
    },
    /// Copies a value with another shadow.
    ChangeShadow {
        change: ShadowChange,
        value: Reg,
        result: Reg,
        ty: Ty,
    },
    /// The run is undefined if the value is poison or undef. `purpose` completes "has poison …".
    RequireDefined {
        value: Reg,
        purpose: &'static str,
    },
    Offset(Offset),
    Read {
        what: Builtin,
        result: Reg,
    },
    Wide(WideOp),
    Alloca {
        size: u64,
        count: Reg,
        align: u64,
        result: Reg,
    },
    Access(Access),
    Texel(TexelAccess),
    Clock {
        result: Reg,
        ty: Ty,
    },
    Copy(MemoryCopy),
    /// It has the dwords of the descriptor's groups. Those that are left out count as zeros.
    TensorCopy {
        direction: Direction,
        descriptor: Vec<Reg>,
    },
    Lifetime {
        pointer: Reg,
        begins: bool,
    },
    CrossLane {
        op: CrossLaneOp,
        sources: [Reg; 3],
        result: Reg,
        ty: Ty,
    },
    /// It has the dwords of each of [`Matrix::operands`].
    Matrix {
        matrix: Box<Matrix>,
        operands: Vec<Vec<Reg>>,
        results: Vec<Reg>,
    },
    SetMode {
        field: BitField,
        value: Reg,
    },
    /// On the workgroup's barrier.
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// A wait for the other workgroups of a cluster.
    ClusterBarrier,
    NamedBarrier {
        op: NamedBarrierOp,
        /// A pointer to its variable.
        barrier: Reg,
        members: Reg,
    },
    /// Each lane arrives at a barrier in LDS so many times.
    ArriveInLds {
        barrier: Reg,
        count: Reg,
    },
    Sleep,
    /// Makes all lanes of the wave active, until `LeaveWholeWave`.
    EnterWholeWave,
    LeaveWholeWave,
    /// Stops the run unless all lanes are active already.
    RequireWholeWave,
    /// Orders the accesses of a wave's lanes.
    Fence,
    Sync(Sync),
    Call {
        callee: Reg,
        arguments: Vec<Reg>,
        results: Vec<Reg>,
    },
    Return(Vec<Reg>),
    /// Takes the edge whose value the condition has, or else the last.
    Branch {
        condition: Reg,
        values: Vec<u64>,
        edges: Vec<Edge>,
    },
    /// The end of a loop, from which the lanes go back to its header at this step. Its site is the header's first.
    Repeat(usize),
    /// Undefined behaviour, in these words.
    Undefined(&'static str),
    /// The same for inline assembly that breaks its constraints. The run goes on.
    Flawed(String),
    Emulated(Box<Emulated>),
    Trap,
    EndWave,
    /// Stops the run, and names what is not modelled.
    Unmodelled(String),
    /// Records the result and then the operands of the instruction at this position, for those who are watched.
    Trace {
        function: Name,
        position: usize,
        opcode: Opcode,
        values: Vec<(Vec<Reg>, Type)>,
    },
}

/// The check of a promise, such as `nsw`. It is broken in the lanes where `broken` gives anything but zero.
pub struct Guard {
    pub broken: Op,
    pub env: Env,
    pub sources: [Reg; 3],
    /// What a message calls the promise. Without one, the value is left open instead of becoming poison.
    pub promise: Option<&'static str>,
    /// The values that a message gives.
    pub shown: Vec<(Reg, Ty)>,
    /// The value that becomes poison, in place. Without one, the run is undefined.
    pub value: Option<(Reg, Ty)>,
}

/// `width` bits that move from bit `from` of a register to bit `to` of the result.
pub struct Field {
    pub source: Reg,
    pub from: u32,
    pub to: u32,
    pub width: u32,
    pub poison: PoisonIn,
}

/// How far the poison in one field reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PoisonIn {
    /// The result is one scalar.
    Result,
    /// The result only carries several scalars. Where those share a byte, the poison becomes undef.
    Field,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShadowChange {
    Freeze,
    /// A pointer becomes an integer, whose bits depend on where the compiler puts things.
    PtrToInt,
    /// Such an integer becomes a pointer again, which is exact.
    IntToPtr,
}

/// One index of a `getelementptr`: it adds `index * scale` to a pointer.
pub struct Offset {
    pub base: Reg,
    pub index: Reg,
    pub index_bits: u32,
    pub scale: u64,
    pub flags: Flags,
    /// The type and the address space of the pointer.
    pub pointer: Leaf,
    pub result: Reg,
}

/// An operation that takes or gives an integer of more than 64 bits. Each value is a list of 64-bit words.
pub struct WideOp {
    pub op: ScalarOp,
    pub flags: Flags,
    pub sources: Vec<Vec<Reg>>,
    pub results: Vec<Reg>,
    /// The type of the first source.
    pub from: WideType,
    pub to: WideType,
}

#[derive(Clone, Copy)]
pub enum WideType {
    Int(u32),
    Float(Format),
}

/// A `memcpy`, a `memmove` or a `memset`.
pub struct MemoryCopy {
    /// The destination, with its address space.
    pub to: (Reg, u32),
    /// The source, or the byte of a `memset`, which has no address space.
    pub from: Reg,
    pub from_space: Option<u32>,
    pub length: Reg,
    /// Those of the destination and of the source.
    pub aligns: [u64; 2],
    pub may_overlap: bool,
}

/// What a wave knows of its launch. A number is an axis, with 0 for x.
#[derive(Clone, Copy)]
pub enum Builtin {
    ItemId(usize),
    GroupId(usize),
    GroupSize(usize),
    Cluster(ClusterValue, usize),
    ClusterWorkgroupFlatId,
    ClusterWorkgroupMaxFlatId,
    Lane,
    /// The work-item's number within the launch.
    WorkItemNumber,
    /// The wave's number within its workgroup.
    WaveId,
    ImplicitArguments,
    /// The kernel's row in the tables of LDS addresses.
    KernelId,
    Mode,
}

/// A load, a store or an atomic.
pub struct Access {
    pub target: Target,
    pub kind: AccessKind,
    /// Each piece of the value, with the register that has it or gets it.
    pub parts: Vec<(Leaf, Reg)>,
    pub align: u64,
    pub volatile: bool,
    pub atomic: bool,
    pub acquires: bool,
    pub atomicity: Option<Atomicity>,
    /// Whether it has `!invariant.load`.
    pub is_invariant: bool,
    /// Whether it is the second half of a load to LDS.
    pub is_copy_to_lds: bool,
    /// For a masked load or store, whether the lane takes part.
    pub enabled: Option<Reg>,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// With its address space.
    Pointer(Reg, u32),
    Buffer {
        resource: [Reg; 2],
        index: Option<Reg>,
        offset: Reg,
        /// `None` for `s.buffer.load`, which has a range check of its own.
        scalar_offset: Option<Reg>,
    },
}

/// What a format, typed or image intrinsic does.
pub struct TexelAccess {
    pub source: TexelSource,
    pub kind: TexelKind,
    pub is_d16: bool,
}

pub enum TexelSource {
    /// With the format of a typed access.
    Buffer(Target, Option<TexelFormat>),
    Image {
        /// Its dwords.
        resource: Vec<Reg>,
        dim: ImageDim,
        /// The last may be the mip level.
        coordinates: Vec<Reg>,
    },
}

/// A list has each component's number, with the register that has it or gets it.
pub enum TexelKind {
    Load(Vec<(usize, Reg)>),
    Store(Vec<(usize, Reg)>),
    Sizes(Vec<(usize, Reg)>),
    /// Gives an atomic of this many bytes the texel's address, or 0 outside the image.
    Locate(usize, Reg),
}

pub enum AccessKind {
    Load,
    Store,
    /// The parts get the old value. Each has an operand, and the value that an exchange expects.
    Atomic(AtomicOp, Vec<[Reg; 2]>),
}

/// An operation in which lanes see each other. The first source is the value.
#[derive(Clone, Copy)]
pub enum CrossLaneOp {
    ReadFirstLane,
    /// The operand of a scalar instruction, which must be the same in all lanes.
    Uniform,
    /// The second source is the lane.
    ReadLane,
    /// The second source is the lane, and the third is what the others get.
    WriteLane,
    /// The second source is each lane's own choice of a lane.
    Gather,
    /// It writes all lanes of the wave. Those that are inactive get the second source, if that is uniform.
    SetInactive,
    /// The second source is the address to read from. Without `fi`, an inactive lane gives 0.
    Bpermute {
        fi: bool,
    },
    /// The mask of the active lanes. Where those are not all, it is open, since the compiler lays out the branches.
    Exec,
    /// The second source is the address to write to.
    Permute,
    /// The second source is the old value, and the third the selectors of a row pattern or the operands of a rule.
    Shuffle(Shuffle),
    /// One of the two results of swapping between the first two sources.
    Swap {
        register: usize,
        span: usize,
    },
    /// 64 bits of the result of a transposing load. The first two sources have the bits that each lane has loaded.
    Transpose {
        how: Transposition,
        word: u32,
    },
    Ballot,
    Reduce(AtomicOp, Ty),
}

pub struct Edge {
    /// The step at which the lanes go on.
    pub target: usize,
    /// The first instruction of the block that it leads to.
    pub block: Site,
    /// The first instruction of the loop that it stays in, if another edge of the branch leaves that.
    pub stays_in_loop: Option<Site>,
    /// Each phi, and the value that it gets.
    pub moves: Vec<(Reg, Reg)>,
}
