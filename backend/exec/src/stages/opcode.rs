//! What the nodes and the instructions of a stage do, as plain data. The tables in `read` have their names.

use gcndbg_isa::{Condition, Direction, Element, Half, NamedBarrierOp};
use gcndbg_passes::ir::RmwOp;

use crate::interpreter::opcode::{Arithmetic, BufferAccess, BufferIndexing, IntOp, NodeOp, Sign};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Opcode {
    /// No table has it, so it cannot be run.
    #[default]
    Unknown,
    /// It steers the compiler, or orders what runs in order here anyway.
    NoEffect,
    /// The same, and its operands are not values.
    Marker,
    Phi,
    /// A machine instruction that runs as LLVM [lowers](gcndbg_passes::runnable::Spelling) it, if LLVM can.
    Machine(MachineKind),
    Pseudo(Pseudo),
    /// A generic node that only computes.
    Compute(NodeOp),
    Memory(MemoryNode),
    Hardware(HardwareNode),
    Structured(Structured),
    Branch(BranchKind),
}

/// What sets a machine instruction apart from the plain ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MachineKind {
    Plain,
    /// It stays after the copies for the successors' phis, as `S_MOV_B64_term` does.
    Terminator,
    /// It may keep a part of its result, whose earlier value is then an implicit operand.
    Sdwa,
    /// M0 is added to the number of one of its registers.
    Movrel,
}

/// What a later pass expands, or what needs no instruction at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pseudo {
    Copy,
    /// The DAG's two, which are read as a `Copy`.
    CopyFromReg,
    CopyToReg,
    CopyToRegClass,
    /// A copy in all lanes, whatever EXEC is.
    WholeWaveCopy,
    /// These two are copies while all lanes are active, and are not modelled otherwise.
    SetInactive,
    StrictWwm,
    /// Each result gets the operand at its position.
    Move,
    Move64,
    ImplicitDef,
    /// It gives a value that no run can foresee.
    Garbage,
    ExtractSubreg,
    InsertSubreg,
    SubregToReg,
    RegSequence,
    /// A symbol's address, in one operand or in two halves.
    PcRelative,
    GetPc,
    GroupStaticSize,
    /// The top of the stack, as an address in one lane's memory.
    WaveAddress,
    InitM0,
    Int64(IntOp),
    /// On 32 bits, with a lane mask for the carry out, and perhaps one for the carry in.
    WithCarry {
        arithmetic: Arithmetic,
        takes_carry: bool,
    },
    /// The DAG's `addc`, `adde`, `subc` and `sube`, whose carries are glue.
    GluedCarry {
        arithmetic: Arithmetic,
        takes_carry: bool,
    },
    /// `V_ADD_CO_U32_e32` and `V_SUB_CO_U32_e32`, which have no encoding from gfx10 on.
    CarryToVcc(Arithmetic),
    Cndmask64,
    FptruncRoundToF16,
    FptruncRoundToF32,
    WaveReduce(RmwOp),
    InlineAsm,
    /// A save to a stack slot, or a restore from one.
    Spill {
        is_scalar: bool,
        is_whole_wave: bool,
    },
    SpillToLane,
    RestoreFromLane,
    /// It reads or writes an element of this many bits, at an index that is not known yet.
    Indirect(Indirect, u32),
    Call,
    TailCall,
    Return,
    /// A return whose operand is the return address.
    ReturnToAddress,
}

/// How an indirect access gets its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indirect {
    /// These two have an index operand and a constant that is added to it.
    Read,
    Write,
    /// These two have an index operand and the subregister from which it counts.
    ReadGprIdx,
    WriteGprIdx,
    /// It has a subregister, and M0 is the index.
    WriteMovrel,
}

/// The generic loads, stores and atomics.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryNode {
    /// With how it extends, where the opcode says so.
    Load(Option<Sign>),
    /// Into one half of a pair of 16-bit values.
    LoadD16(Half, Sign),
    Store,
    Rmw(RmwOp),
    Cmpxchg,
    /// The target's own, with the new and the expected value in one operand.
    PairedCmpxchg,
    Buffer {
        /// `None` for the target's nodes, which have all operands: `vindex`, `voffset`, `soffset`, an offset and `idxen`.
        indexing: Option<BufferIndexing>,
        access: BufferAccess,
        /// The integer in memory, where that is narrower than the value.
        narrow: Option<Element>,
    },
    GlobalLoadToLds,
    /// With the bytes of each lane.
    AsyncCopy(Direction, u32),
    /// A transposing load from LDS, of elements of this many bits.
    LoadTransposed(gcndbg_isa::Type),
}

/// The generic nodes that act on the wave itself, or that stand for a fixed run of instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HardwareNode {
    Endpgm,
    Trap,
    Barrier,
    SplitBarrier(NamedBarrierOp),
    Sleep,
    DenormMode,
    Getreg,
    Urecip,
}

/// The pseudo instructions, nodes and intrinsics of divergent control flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Structured {
    If,
    Else,
    IfBreak,
    Loop,
    EndCf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BranchKind {
    Always,
    /// It is taken if its operand is true.
    OnOperand,
    On(Condition),
}
