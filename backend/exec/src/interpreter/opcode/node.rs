//! The DAG nodes and generic instructions that only compute. `stages/read/generic.rs` has their names.

use super::{Arithmetic, FloatOp, IntOp, Intrinsic, ScalarOp, Sign};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NodeOp {
    /// The IR's operation, after each operand has been cut or zero-extended to the width of the result.
    Int(IntOp),
    /// The IR's operation, with each operand and the result taken as floats.
    Float(FloatOp),
    /// An addition whose offset is sign-extended to the width of the pointer.
    PtrAdd,
    Rearrange(Rearrangement),
    OnInts(IntNode),
    OnFloats(FloatNode),
    /// An intrinsic, or a node that means what one does.
    Intrinsic(Intrinsic),
    InlineAsm,
}

/// The nodes that only move or choose bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rearrangement {
    /// The first operand's bits in the result's type.
    Bitcast,
    /// Cuts each element, or extends it in this way.
    Resize(Sign),
    AnyExtend,
    SignExtendInReg,
    /// Extends the low elements of a vector. Without a sign, the new bits are undefined.
    ExtendVectorInReg(Option<Sign>),
    /// The operands' bits in a row, the first lowest.
    Concatenate,
    /// The reverse, with a result for each part.
    Unmerge,
    BuildVector,
    /// The DAG's `extract_element`, which takes a half of an integer.
    ExtractHalf,
    ExtractSubvector,
    InsertSubvector,
    /// These two count their position in bits.
    ExtractBits,
    InsertBits,
    ExtractVectorElt,
    InsertVectorElt,
    Shuffle,
    Select,
    /// Its operands are the pointer and the numbers of the two address spaces.
    AddrSpaceCast,
}

/// The nodes on integers that take more than one operation of the IR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IntNode {
    /// A unary operation whose result may have another width than its operand, and is never poison.
    Unary(IntOp),
    /// A count of zeros that is poison for zero.
    ZeroUndef(IntOp),
    Parity,
    /// The funnel shift of a value with itself.
    Rotate(IntOp),
    ThreeWayCompare(Sign),
    DivRem(Sign),
    AbsoluteDifference(Sign),
    MulHigh(Sign),
    MulLowHigh(Sign),
    AverageFloor(Sign),
    AverageCeil(Sign),
    WithOverflow(Arithmetic, Sign),
    /// An unsigned addition or subtraction with a carry in and a carry out.
    WithCarry(Arithmetic),
    BitfieldExtract(Sign),
    /// `v_mad_u64_u32` or `v_mad_i64_i32`, with the carry as a second result.
    Mad64(Sign),
    /// Compares integers, or floats where the operands have a float type.
    SetCc,
    /// The target's `SETCC`, whose result is a lane mask.
    BallotSetCc,
    SelectCc,
    VectorReduce(ScalarOp),
}

/// The nodes on floats that are not just one operation of the IR on floats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FloatNode {
    /// GlobalISel's `G_FCMP`.
    Compare,
    /// To a wider or a narrower format.
    Convert,
    /// From the low 16 bits of an integer.
    FromF16,
    FromBf16,
    ToF16,
    ToBf16,
    /// Its second operand is the number of an `llvm::RoundingMode`.
    FptruncRound,
    FromInt(Sign),
    /// The IR's operation from a float to an integer.
    ToInt(FloatOp),
    /// A second operand gives the width at which it saturates.
    ToIntSaturating(Sign),
    /// The IR's operation whose second operand is an integer.
    WithExponent(FloatOp),
    IsFpclass,
    /// A multiplication and an addition, each rounded.
    Fmad,
    /// The sign may come from a float of another format.
    CopySign,
    Frexp,
    Clamp,
    /// It has the operands of `v_div_scale`, and not those of the intrinsic.
    DivScale,
}
