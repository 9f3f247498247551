//! What SMEM, DS, MUBUF and FLAT instructions do.

use crate::{Half, Type};

/// How an instruction reaches memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// A 64-bit address, which may lie in the aperture of LDS or of scratch.
    Flat,
    Global,
    Scratch,
    /// Through a buffer resource.
    Buffer,
    Lds,
    /// The scalar unit, with an address in SGPRs.
    Scalar,
    /// The scalar unit, through a buffer resource.
    ScalarBuffer,
}

/// The type is that of the data in memory. A narrow load extends it by its signedness.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryOp {
    Load(Type),
    /// Into one half of the register.
    LoadD16(Type, Half),
    /// From two DS addresses. Their offsets count in units of this many values.
    Load2(Type, u8),
    /// A vector for each lane, whose elements then change lanes.
    LoadTransposed(Type),
    /// Each lane's data goes to LDS: after the address in M0, or to its own if the opcode is [async](crate::Traits::ASYNC).
    LoadToLds(Type),
    /// Each lane's data comes from its own address in LDS.
    StoreFromLds(Type),
    /// The wave copies a tile between global memory and LDS, by a descriptor in up to four groups of SGPRs.
    TensorCopy(Direction),
    Store(Type),
    /// From one half of the register.
    StoreD16(Type, Half),
    Store2(Type, u8),
    Atomic(AtomicOp, Type),
    CacheControl(CacheOp),
    /// `ds_nop`, which only counts on `lgkmcnt`.
    Nop,
}

/// Which way a copy between global memory and LDS goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToLds,
    FromLds,
}

/// What an instruction does to the vector caches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheOp {
    /// Invalidates the compute unit's own cache: L1 on GCN and CDNA, and GL0 on RDNA.
    InvalidateFirst,
    /// Invalidates RDNA's GL1, which a shader array shares.
    InvalidateGl1,
    InvalidateL2,
    /// Invalidates the caches within the scope of its policy.
    Invalidate,
    /// Writes L2 back. Where its policy has a scope, it does what that needs.
    WriteBack,
    WriteBackAndInvalidate,
}

/// What an atomic leaves in memory. Its type says whether `Min` and `Max` are signed, or on floats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AtomicOp {
    Swap,
    Cmpswap,
    Add,
    Sub,
    /// The operand minus the old value.
    Rsub,
    And,
    Or,
    Xor,
    Min,
    Max,
    /// Counts up, and wraps to 0 past the operand.
    Inc,
    /// Counts down, and wraps to the operand past 0.
    Dec,
    /// Subtracts only if the result is not negative.
    CondSub,
    /// Subtracts, and stops at 0.
    SubClamp,
    /// Takes the operand from the pending count of a barrier in LDS. The async form has no operand, and takes 1.
    BarrierArrive,
    // LLVM IR has these three too. No instruction does them.
    Nand,
    Minimum,
    Maximum,
}

impl Space {
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar | Self::ScalarBuffer)
    }
}
