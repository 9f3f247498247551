//! A function as the interpreter runs it: steps on scalar registers, each of which has a value for every lane.

use gcndbg_passes::ir::Type;
use gcndbg_passes::{Flags, Name};

use super::shadow::{Cell, Shadow};
use super::spread::Spread;
use crate::layout::Leaf;
use crate::ops::alu::Alu;
use crate::ops::lanes::Shuffle;
use crate::ops::matrix::Matrix;
use crate::ops::{Env, LANES, Lanes, Op, Ty};
use gcndbg_isa::AtomicOp;

#[derive(Default)]
pub struct Code {
    pub steps: Vec<Step>,
    pub constants: Vec<Register>,
    /// The parameters are the first.
    pub registers: usize,
    pub parameters: usize,
    /// Whether it has control flow after which LLVM is free to choose where the lanes meet again.
    pub converges_freely: bool,
}

pub struct Step {
    pub action: Action,
    pub site: Site,
}

/// An instruction, counted through the whole module.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reg {
    Local(u32),
    Constant(u32),
}

impl Reg {
    /// Every function's first constant.
    pub const ZERO: Self = Self::Constant(0);
}

#[derive(Clone)]
pub struct Register {
    pub lanes: Lanes,
    /// The lanes that have a shadow.
    pub loose: u64,
    shadows: Option<Box<[Shadow; LANES]>>,
}

impl Register {
    pub const ZERO: Self = Self { lanes: [0; LANES], loose: 0, shadows: None };

    pub fn splat(cell: Cell) -> Self {
        let shadows = (!cell.shadow.is_exact()).then(|| Box::new([cell.shadow; LANES]));
        Self { lanes: [cell.bits; LANES], loose: if shadows.is_some() { u64::MAX } else { 0 }, shadows }
    }

    #[inline]
    pub fn cell(&self, lane: usize) -> Cell {
        let shadows = self.shadows.as_ref().filter(|_| self.loose >> lane & 1 == 1);
        Cell { bits: self.lanes[lane], shadow: shadows.map_or(Shadow::EXACT, |shadows| shadows[lane]) }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, cell: Cell) {
        self.lanes[lane] = cell.bits;
        self.loose = self.loose & !(1 << lane) | u64::from(!cell.shadow.is_exact()) << lane;
        if !cell.shadow.is_exact() {
            self.shadows.get_or_insert_with(|| Box::new([Shadow::EXACT; LANES]))[lane] = cell.shadow;
        }
    }

    /// Makes the active lanes exact.
    #[inline]
    pub fn assign(&mut self, values: &[u64], active: u64) {
        self.loose &= !active;
        if active == crate::ops::ones(values.len() as u32) {
            self.lanes[..values.len()].copy_from_slice(values);
        } else {
            crate::ops::lanes_of(active).for_each(|lane| self.lanes[lane] = values[lane]);
        }
    }
}

pub enum Action {
    Compute {
        alu: Alu,
        spread: Spread,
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
    Retag {
        how: Retag,
        value: Reg,
        result: Reg,
        ty: Ty,
    },
    /// The value must be neither poison nor undef.
    Demand {
        value: Reg,
        why: &'static str,
    },
    /// Adds `index * scale` to a pointer.
    Offset {
        base: Reg,
        index: Reg,
        index_bits: u32,
        scale: u64,
        flags: Flags,
        pointer: Leaf,
        result: Reg,
    },
    Read {
        what: Builtin,
        result: Reg,
    },
    /// An operation on integers wider than 64 bits, by its name in IR.
    Wide {
        name: Name,
        flags: Flags,
        sources: Vec<(Vec<Reg>, Scalar)>,
        results: Vec<Reg>,
        to: Scalar,
    },
    Alloca {
        size: u64,
        count: Reg,
        align: u64,
        result: Reg,
    },
    Access(Access),
    /// `memcpy` and `memmove`, or with no space for the source, `memset`.
    Copy {
        to: (Reg, u32),
        from: (Reg, Option<u32>),
        length: Reg,
        aligns: [u64; 2],
        may_overlap: bool,
    },
    Lifetime {
        pointer: Reg,
        begins: bool,
    },
    Cross {
        how: Cross,
        sources: [Reg; 3],
        result: Reg,
        ty: Ty,
    },
    Matrix {
        matrix: Box<Matrix>,
        operands: [Vec<Reg>; 3],
        scales: Option<[(Reg, u32); 2]>,
        results: Vec<Reg>,
    },
    SetMode {
        field: gcndbg_isa::BitField,
        value: Reg,
    },
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// Orders the accesses of a wave's lanes.
    Fence,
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
    /// Undefined behaviour, in these words.
    Undefined(&'static str),
    Trap,
    EndWave,
    Unmodelled(String),
    /// Shows whoever watches an instruction's position in its function, its result and its operands.
    Note(Name, usize, Vec<(Vec<Reg>, Type)>),
}

/// A promise. Where `broken` gives anything but zero, the value becomes poison, or without one the run is undefined.
pub struct Guard {
    pub broken: Op,
    pub env: Env,
    pub sources: [Reg; 3],
    /// Without one, the value is only in doubt.
    pub promise: Option<&'static str>,
    /// The values that a message gives.
    pub shown: Vec<(Reg, Ty)>,
    /// It is marked in place.
    pub value: Option<(Reg, Ty)>,
}

pub struct Field {
    pub source: Reg,
    pub from: u32,
    pub to: u32,
    pub width: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retag {
    Freeze,
    /// A pointer becomes an integer, so that it matters where the compiler puts things.
    Expose,
    /// The reverse.
    Resolve,
}

#[derive(Clone, Copy)]
pub enum Scalar {
    Integer(u32),
    Float(crate::ops::Format),
}

#[derive(Clone, Copy)]
pub enum Builtin {
    ItemId(usize),
    GroupId(usize),
    GroupSize(usize),
    Lane,
    /// The wave's number within its workgroup.
    WaveId,
    ImplicitArguments,
    /// The kernel's row in the tables of LDS addresses.
    KernelId,
    Mode,
}

pub struct Access {
    pub target: Target,
    pub kind: AccessKind,
    pub parts: Vec<(Leaf, Reg)>,
    pub align: u64,
    pub volatile: bool,
    pub atomic: bool,
    pub acquires: bool,
    /// For a masked load or store.
    pub enabled: Option<Reg>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Pointer(Reg, u32),
    Buffer { resource: [Reg; 2], index: Option<Reg>, offset: Reg, scalar_offset: Reg },
}

pub enum AccessKind {
    Load,
    Store,
    /// The parts get the old value. Each has an operand, and the value that an exchange expects.
    Update(AtomicOp, Vec<[Reg; 2]>),
}

/// The first source is the value.
#[derive(Clone, Copy)]
pub enum Cross {
    ReadFirst,
    /// The second source is the lane.
    ReadLane,
    /// The second source is the lane, and the third is what the others get.
    WriteLane,
    /// The second source is the address to read from.
    Pull,
    Push,
    /// The second source is the old value, and the third the selectors of a row pattern.
    Shuffle(Shuffle),
    /// One of the two results of swapping between the first two sources.
    Swap {
        register: usize,
        span: usize,
    },
    /// The first source has all eight bytes.
    Transpose {
        element_bits: u32,
    },
    Ballot,
    Reduce(AtomicOp, Ty),
}

pub struct Edge {
    pub target: usize,
    /// Each phi, and the value that it gets.
    pub moves: Vec<(Reg, Reg)>,
}
