//! An instruction as the emulator runs it.

use super::registers::{BOTH, Counter, Halves};
use crate::ops::alu::Alu;
use crate::ops::lanes::Shuffle;
use crate::ops::matrix::Matrix;
use crate::ops::{Format, Ty};
use gcndbg_isa::AtomicOp;

pub struct Instruction {
    pub operation: Operation,
    /// What is assumed of the hardware when it runs.
    pub assumption: Option<String>,
}

pub enum Operation {
    /// All parts read before any writes. `relative` has a bit for each source, and then for the result, that M0 indexes.
    Vector {
        parts: Vec<Part>,
        relative: u8,
    },
    Scalar {
        parts: Vec<Part>,
        relative: u8,
    },
    Transfer(Transfer),
    ScalarLoad {
        first: usize,
        data: Data,
        base: usize,
        through_resource: bool,
        offsets: Vec<Source>,
    },
    /// Without a lane, it reads the first active one.
    ReadLane {
        result: Place,
        value: usize,
        lane: Option<Source>,
    },
    WriteLane {
        result: usize,
        value: Source,
        lane: Source,
    },
    /// A row pattern takes its selectors from two scalars.
    Permute {
        result: usize,
        value: usize,
        how: Permutation,
        through_lds: bool,
    },
    Swap {
        registers: [usize; 2],
        span: usize,
    },
    Matrix {
        matrix: Box<Matrix>,
        result: usize,
        operands: [Source; 3],
        scales: Option<[(Source, u32); 2]>,
    },
    Branch {
        target: usize,
        condition: Option<(Condition, bool)>,
    },
    Jump {
        target: Source,
        link: Option<usize>,
    },
    Wait(Vec<(Counter, u64)>),
    /// It does nothing here but count.
    Count(Counter),
    Barrier {
        signals: bool,
        waits: bool,
    },
    SetMode {
        first: u32,
        width: u32,
        value: Source,
    },
    GetMode {
        first: u32,
        width: u32,
        result: Place,
    },
    /// Reads a clock or an id.
    Unpredictable {
        result: Place,
        bits: u32,
    },
    /// The bits are those of `relative`.
    Index(u8, Option<Source>),
    End,
    Trap,
    Nothing,
    Unmodelled(String),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Scc,
    Vcc,
    Exec,
}

impl Condition {
    /// By the end of a branch's name, with the value at which it is taken.
    pub fn named(name: &str) -> Option<(Self, bool)> {
        Some(match name {
            "scc0" | "scc1" => (Self::Scc, name == "scc1"),
            "vccz" | "vccnz" => (Self::Vcc, name == "vccnz"),
            "execz" | "execnz" => (Self::Exec, name == "execnz"),
            _ => return None,
        })
    }
}

pub enum Permutation {
    Fixed(Shuffle),
    Row(Shuffle, [Source; 2]),
    Pull { address: usize, offset: u64 },
    Push { address: usize, offset: u64 },
}

/// One operation of an ALU instruction. Packed and dual instructions have two.
#[derive(Clone)]
pub struct Part {
    pub alu: Alu,
    /// In the operation's order.
    pub sources: Vec<Source>,
    pub results: Vec<Target>,
    /// Where the operation's flag goes, or without one whether the result is not zero.
    pub flag: Option<Place>,
    pub clamp: bool,
    /// The power of two that the result is multiplied by.
    pub scale: i32,
    pub narrows: bool,
    /// For the first operand.
    pub shuffle: Option<Shuffle>,
    /// It writes only the lanes whose bit of VCC is this.
    pub only_where_vcc: Option<bool>,
}

impl Part {
    pub fn new(alu: Alu, sources: Vec<Source>, result: Target) -> Self {
        Self {
            alu,
            sources,
            results: vec![result],
            flag: None,
            clamp: false,
            scale: 0,
            narrows: false,
            shuffle: None,
            only_where_vcc: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Scalar(usize),
    Vector(usize),
    Constant(u64),
    Scc,
    Lane,
}

impl Place {
    /// The next dword of a wider operand.
    pub fn next(self) -> Self {
        match self {
            Self::Scalar(index) => Self::Scalar(index + 1),
            Self::Vector(index) => Self::Vector(index + 1),
            Self::Constant(value) => Self::Constant(value >> 32),
            other => other,
        }
    }
}

/// Some bits of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
}

impl Field {
    pub fn low(width: u32) -> Self {
        Self { shift: 0, width }
    }

    pub fn half(high: bool) -> Self {
        Self { shift: 16 * u32::from(high), width: 16 }
    }

    pub fn halves(self) -> Halves {
        if self.shift >= 16 {
            2
        } else if self.width <= 16 {
            1
        } else {
            BOTH
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub place: Place,
    /// [`Ty::BIT`] reads a lane mask.
    pub ty: Ty,
    pub field: Field,
    pub sign_extends: bool,
    /// What `abs` clears, and then what `neg` flips.
    pub cleared: u64,
    pub flipped: u64,
    /// It is converted from this format to f32.
    pub widened: Option<Format>,
}

impl Source {
    pub fn new(place: Place, ty: Ty) -> Self {
        Self { place, ty, field: Field::low(ty.bits()), sign_extends: false, cleared: 0, flipped: 0, widened: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub place: Place,
    pub field: Field,
    pub rest: Rest,
}

impl Target {
    pub fn whole(place: Place, bits: u32) -> Self {
        Self { place, field: Field::low(bits), rest: Rest::Cleared }
    }
}

/// What becomes of a register's other bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Cleared,
    SignExtended,
    Kept,
}

/// A vector memory instruction.
pub struct Transfer {
    pub space: Space,
    /// A register and its width in bits.
    pub vector: Option<(usize, u32)>,
    pub scalar: Option<Source>,
    pub data: Data,
    /// Each offset with its first register. The two-address forms of DS have two.
    pub pieces: Vec<(i64, usize)>,
    pub direction: Direction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Flat,
    Global,
    Scratch,
    Local,
    Buffer { resource: usize, index: Option<usize> },
}

#[derive(Clone, Copy)]
pub struct Data {
    pub bytes: usize,
    pub signed: bool,
    /// Whether a d16 form uses the high half.
    pub half: Option<bool>,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Load,
    /// With the width of the elements.
    TransposingLoad(u32),
    LoadToLds,
    Store,
    /// The piece has the operand.
    Atomic {
        update: AtomicOp,
        ty: Ty,
        expected: usize,
        result: Option<usize>,
    },
}
