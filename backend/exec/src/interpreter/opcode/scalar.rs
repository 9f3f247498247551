//! The operations that work on each element of a vector alone.

use gcndbg_passes::ir::{Opcode, Predicate};

use crate::ops::{EQUAL, GREATER, LESS, Rounding, Ty, UNORDERED};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScalarOp {
    Int(IntOp),
    Float(FloatOp),
    PtrToInt,
    IntToPtr,
    AddrSpaceCast,
}

/// How an operation takes its integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// The integer operations whose exact result may not fit its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Shl,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IntOp {
    Wrapping(Arithmetic),
    Saturating(Arithmetic, Sign),
    /// Gives whether the result overflows, and not the result.
    Overflows(Arithmetic, Sign),
    Div(Sign),
    Rem(Sign),
    And,
    Or,
    Xor,
    Lshr,
    Ashr,
    Fshl,
    Fshr,
    Trunc,
    Extend(Sign),
    Bswap,
    Bitreverse,
    /// For these three, a second operand of `true` makes the least value, or zero, give poison.
    Abs,
    Ctlz,
    Cttz,
    Ctpop,
    Min(Sign),
    Max(Sign),
    /// `llvm.scmp` and `llvm.ucmp`, which give -1, 0 or 1.
    ThreeWayCompare(Sign),
    Compare(Predicate),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FloatOp {
    Neg,
    Abs,
    CopySign,
    Add,
    Sub,
    Mul,
    Div,
    /// `llvm.amdgcn.fdiv.fast`.
    FastDiv,
    Rem,
    Fma,
    /// It may be fused or not.
    Fmuladd,
    Sqrt,
    Ldexp,
    FrexpMantissa,
    FrexpExponent,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Ties go away from zero.
    Round,
    Minnum,
    Maxnum,
    Minimumnum,
    Maximumnum,
    Minimum,
    Maximum,
    Canonicalize,
    IsFpclass,
    Compare(Predicate),
    Fpext,
    Fptrunc,
    FptruncRound(Rounding),
    FromInt(Sign),
    ToInt(Sign),
    ToIntSaturating(Sign),
    Lround,
    Lrint,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Pow,
    Powi,
}

impl ScalarOp {
    /// The operation of an IR instruction, if it is a unary or a binary one, or a cast that changes bits.
    pub fn of_opcode(opcode: Opcode) -> Option<Self> {
        use Sign::{Signed, Unsigned};
        Some(match opcode {
            Opcode::Add => IntOp::ADD.into(),
            Opcode::Sub => IntOp::SUB.into(),
            Opcode::Mul => IntOp::MUL.into(),
            Opcode::Shl => IntOp::SHL.into(),
            Opcode::UDiv => IntOp::Div(Unsigned).into(),
            Opcode::SDiv => IntOp::Div(Signed).into(),
            Opcode::URem => IntOp::Rem(Unsigned).into(),
            Opcode::SRem => IntOp::Rem(Signed).into(),
            Opcode::LShr => IntOp::Lshr.into(),
            Opcode::AShr => IntOp::Ashr.into(),
            Opcode::And => IntOp::And.into(),
            Opcode::Or => IntOp::Or.into(),
            Opcode::Xor => IntOp::Xor.into(),
            Opcode::Trunc => IntOp::Trunc.into(),
            Opcode::ZExt => IntOp::Extend(Unsigned).into(),
            Opcode::SExt => IntOp::Extend(Signed).into(),
            Opcode::FNeg => FloatOp::Neg.into(),
            Opcode::FAdd => FloatOp::Add.into(),
            Opcode::FSub => FloatOp::Sub.into(),
            Opcode::FMul => FloatOp::Mul.into(),
            Opcode::FDiv => FloatOp::Div.into(),
            Opcode::FRem => FloatOp::Rem.into(),
            Opcode::FpToUi => FloatOp::ToInt(Unsigned).into(),
            Opcode::FpToSi => FloatOp::ToInt(Signed).into(),
            Opcode::UiToFp => FloatOp::FromInt(Unsigned).into(),
            Opcode::SiToFp => FloatOp::FromInt(Signed).into(),
            Opcode::FpTrunc => FloatOp::Fptrunc.into(),
            Opcode::FpExt => FloatOp::Fpext.into(),
            Opcode::PtrToInt | Opcode::PtrToAddr => Self::PtrToInt,
            Opcode::IntToPtr => Self::IntToPtr,
            Opcode::AddrSpaceCast => Self::AddrSpaceCast,
            _ => return None,
        })
    }
}

impl From<IntOp> for ScalarOp {
    fn from(op: IntOp) -> Self {
        Self::Int(op)
    }
}

impl From<FloatOp> for ScalarOp {
    fn from(op: FloatOp) -> Self {
        Self::Float(op)
    }
}

impl Sign {
    /// The integer type of the same width as `ty` that has this signedness.
    pub fn of(self, ty: Ty) -> Ty {
        match self {
            Self::Signed => ty.signed(),
            Self::Unsigned => ty.unsigned(),
        }
    }
}

impl IntOp {
    pub const ADD: Self = Self::Wrapping(Arithmetic::Add);
    pub const SUB: Self = Self::Wrapping(Arithmetic::Sub);
    pub const MUL: Self = Self::Wrapping(Arithmetic::Mul);
    pub const SHL: Self = Self::Wrapping(Arithmetic::Shl);

    /// How it takes its operands. Where that makes no difference, they count as unsigned.
    pub fn sign(self) -> Sign {
        match self {
            Self::Saturating(_, sign) | Self::Overflows(_, sign) | Self::Div(sign) | Self::Rem(sign) => sign,
            Self::Extend(sign) | Self::Min(sign) | Self::Max(sign) | Self::ThreeWayCompare(sign) => sign,
            Self::Compare(Predicate::Sgt | Predicate::Sge | Predicate::Slt | Predicate::Sle) => Sign::Signed,
            _ => Sign::Unsigned,
        }
    }

    /// The relations in which two integers meet a predicate, if it is one of `icmp`.
    pub fn relations(predicate: Predicate) -> Option<u8> {
        Some(match predicate {
            Predicate::Eq => EQUAL,
            Predicate::Ne => LESS | GREATER,
            Predicate::Ult | Predicate::Slt => LESS,
            Predicate::Ule | Predicate::Sle => LESS | EQUAL,
            Predicate::Ugt | Predicate::Sgt => GREATER,
            Predicate::Uge | Predicate::Sge => GREATER | EQUAL,
            _ => return None,
        })
    }
}

impl FloatOp {
    /// The relations in which two floats meet a predicate.
    ///
    /// A DAG also compares floats with the predicates of signed integers, which say nothing of NaN. The target takes
    /// those as ordered, except for `ne`.
    pub fn relations(predicate: Predicate) -> u8 {
        match predicate {
            Predicate::False => 0,
            Predicate::Oeq | Predicate::Eq => EQUAL,
            Predicate::Ogt | Predicate::Sgt => GREATER,
            Predicate::Oge | Predicate::Sge => GREATER | EQUAL,
            Predicate::Olt | Predicate::Slt => LESS,
            Predicate::Ole | Predicate::Sle => LESS | EQUAL,
            Predicate::One => LESS | GREATER,
            Predicate::Ord => LESS | EQUAL | GREATER,
            Predicate::Uno => UNORDERED,
            Predicate::Ueq => UNORDERED | EQUAL,
            Predicate::Ugt => UNORDERED | GREATER,
            Predicate::Uge => UNORDERED | GREATER | EQUAL,
            Predicate::Ult => UNORDERED | LESS,
            Predicate::Ule => UNORDERED | LESS | EQUAL,
            Predicate::Une | Predicate::Ne => UNORDERED | LESS | GREATER,
            Predicate::True => UNORDERED | LESS | EQUAL | GREATER,
        }
    }
}
