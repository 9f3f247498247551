//! The names of intrinsics, without the types that they are overloaded on. The target's own are in `amdgcn.rs` and `image.rs`.

use std::sync::LazyLock;

use gcndbg_passes::ir::Opcode;
use rustc_hash::FxHashMap;

use super::{amdgcn, image};
use crate::interpreter::opcode::Arithmetic::{Add, Mul, Shl, Sub};
use crate::interpreter::opcode::Intrinsic::{self, *};
use crate::interpreter::opcode::Sign::{Signed, Unsigned};
use crate::interpreter::opcode::{FloatOp, IntOp, ScalarOp};

/// Each constrained intrinsic means what the instruction or the intrinsic with the rest of its name does. It rounds as
/// MODE says, like all others, and exceptions are not modelled.
const CONSTRAINED: &str = "llvm.experimental.constrained.";

const fn int(op: IntOp) -> Intrinsic {
    Elementwise(ScalarOp::Int(op))
}

const fn float(op: FloatOp) -> Intrinsic {
    Elementwise(ScalarOp::Float(op))
}

#[rustfmt::skip]
static ROWS: &[(&str, Intrinsic)] = &[
    // Integers.
    ("llvm.abs", int(IntOp::Abs)),
    ("llvm.bitreverse", int(IntOp::Bitreverse)),
    ("llvm.bswap", int(IntOp::Bswap)),
    ("llvm.ctlz", int(IntOp::Ctlz)),
    ("llvm.ctpop", int(IntOp::Ctpop)),
    ("llvm.cttz", int(IntOp::Cttz)),
    ("llvm.fshl", int(IntOp::Fshl)),
    ("llvm.fshr", int(IntOp::Fshr)),
    ("llvm.ptrmask", int(IntOp::And)),
    ("llvm.smin", int(IntOp::Min(Signed))),
    ("llvm.smax", int(IntOp::Max(Signed))),
    ("llvm.scmp", int(IntOp::ThreeWayCompare(Signed))),
    ("llvm.sadd.sat", int(IntOp::Saturating(Add, Signed))),
    ("llvm.ssub.sat", int(IntOp::Saturating(Sub, Signed))),
    ("llvm.sshl.sat", int(IntOp::Saturating(Shl, Signed))),
    ("llvm.sadd.with.overflow", WithOverflow(Add, Signed)),
    ("llvm.ssub.with.overflow", WithOverflow(Sub, Signed)),
    ("llvm.smul.with.overflow", WithOverflow(Mul, Signed)),
    ("llvm.umin", int(IntOp::Min(Unsigned))),
    ("llvm.umax", int(IntOp::Max(Unsigned))),
    ("llvm.ucmp", int(IntOp::ThreeWayCompare(Unsigned))),
    ("llvm.uadd.sat", int(IntOp::Saturating(Add, Unsigned))),
    ("llvm.usub.sat", int(IntOp::Saturating(Sub, Unsigned))),
    ("llvm.ushl.sat", int(IntOp::Saturating(Shl, Unsigned))),
    ("llvm.uadd.with.overflow", WithOverflow(Add, Unsigned)),
    ("llvm.usub.with.overflow", WithOverflow(Sub, Unsigned)),
    ("llvm.umul.with.overflow", WithOverflow(Mul, Unsigned)),
    // Floats.
    ("llvm.canonicalize", float(FloatOp::Canonicalize)),
    ("llvm.ceil", float(FloatOp::Ceil)),
    ("llvm.copysign", float(FloatOp::CopySign)),
    ("llvm.cos", float(FloatOp::Cos)),
    ("llvm.exp", float(FloatOp::Exp)),
    ("llvm.exp10", float(FloatOp::Exp10)),
    ("llvm.exp2", float(FloatOp::Exp2)),
    ("llvm.experimental.constrained.fcmp", ConstrainedFcmp),
    ("llvm.experimental.constrained.fcmps", ConstrainedFcmp),
    ("llvm.fabs", float(FloatOp::Abs)),
    ("llvm.floor", float(FloatOp::Floor)),
    ("llvm.fma", float(FloatOp::Fma)),
    ("llvm.fmuladd", float(FloatOp::Fmuladd)),
    ("llvm.fptosi.sat", float(FloatOp::ToIntSaturating(Signed))),
    ("llvm.fptoui.sat", float(FloatOp::ToIntSaturating(Unsigned))),
    ("llvm.fptrunc.round", FptruncRound),
    ("llvm.frexp", Frexp),
    ("llvm.get.rounding", GetRounding),
    ("llvm.is.fpclass", float(FloatOp::IsFpclass)),
    ("llvm.ldexp", float(FloatOp::Ldexp)),
    ("llvm.llrint", float(FloatOp::Lrint)),
    ("llvm.llround", float(FloatOp::Lround)),
    ("llvm.log", float(FloatOp::Log)),
    ("llvm.log10", float(FloatOp::Log10)),
    ("llvm.log2", float(FloatOp::Log2)),
    ("llvm.lrint", float(FloatOp::Lrint)),
    ("llvm.lround", float(FloatOp::Lround)),
    ("llvm.maximum", float(FloatOp::Maximum)),
    ("llvm.maximumnum", float(FloatOp::Maximumnum)),
    ("llvm.maxnum", float(FloatOp::Maxnum)),
    ("llvm.minimum", float(FloatOp::Minimum)),
    ("llvm.minimumnum", float(FloatOp::Minimumnum)),
    ("llvm.minnum", float(FloatOp::Minnum)),
    ("llvm.nearbyint", float(FloatOp::RoundEven)),
    ("llvm.pow", float(FloatOp::Pow)),
    ("llvm.powi", float(FloatOp::Powi)),
    ("llvm.rint", float(FloatOp::RoundEven)),
    ("llvm.round", float(FloatOp::Round)),
    ("llvm.roundeven", float(FloatOp::RoundEven)),
    ("llvm.set.rounding", SetRounding),
    ("llvm.sin", float(FloatOp::Sin)),
    ("llvm.sincos", SinCos),
    ("llvm.sqrt", float(FloatOp::Sqrt)),
    ("llvm.trunc", float(FloatOp::Trunc)),
    // Vectors.
    ("llvm.stepvector", StepVector),
    ("llvm.vector.extract", VectorExtract),
    ("llvm.vector.insert", VectorInsert),
    ("llvm.vector.reverse", VectorReverse),
    ("llvm.vector.reduce.add", VectorReduce(ScalarOp::Int(IntOp::ADD))),
    ("llvm.vector.reduce.mul", VectorReduce(ScalarOp::Int(IntOp::MUL))),
    ("llvm.vector.reduce.and", VectorReduce(ScalarOp::Int(IntOp::And))),
    ("llvm.vector.reduce.or", VectorReduce(ScalarOp::Int(IntOp::Or))),
    ("llvm.vector.reduce.xor", VectorReduce(ScalarOp::Int(IntOp::Xor))),
    ("llvm.vector.reduce.smin", VectorReduce(ScalarOp::Int(IntOp::Min(Signed)))),
    ("llvm.vector.reduce.smax", VectorReduce(ScalarOp::Int(IntOp::Max(Signed)))),
    ("llvm.vector.reduce.umin", VectorReduce(ScalarOp::Int(IntOp::Min(Unsigned)))),
    ("llvm.vector.reduce.umax", VectorReduce(ScalarOp::Int(IntOp::Max(Unsigned)))),
    ("llvm.vector.reduce.fadd", VectorReduce(ScalarOp::Float(FloatOp::Add))),
    ("llvm.vector.reduce.fmul", VectorReduce(ScalarOp::Float(FloatOp::Mul))),
    ("llvm.vector.reduce.fmin", VectorReduce(ScalarOp::Float(FloatOp::Minnum))),
    ("llvm.vector.reduce.fmax", VectorReduce(ScalarOp::Float(FloatOp::Maxnum))),
    ("llvm.vector.reduce.fminimum", VectorReduce(ScalarOp::Float(FloatOp::Minimum))),
    ("llvm.vector.reduce.fmaximum", VectorReduce(ScalarOp::Float(FloatOp::Maximum))),
    // Memory.
    ("llvm.lifetime.start", LifetimeStart),
    ("llvm.lifetime.end", LifetimeEnd),
    ("llvm.masked.load", MaskedLoad),
    ("llvm.masked.gather", MaskedLoad),
    ("llvm.masked.store", MaskedStore),
    ("llvm.masked.scatter", MaskedStore),
    ("llvm.memcpy", Memcpy),
    ("llvm.memcpy.inline", Memcpy),
    ("llvm.memmove", Memmove),
    ("llvm.memset", Memset),
    ("llvm.memset.inline", Memset),
    // Promises, traps and hints.
    ("llvm.assume", Assume),
    ("llvm.trap", Trap),
    ("llvm.ubsantrap", Trap),
    ("llvm.annotation", Identity),
    ("llvm.arithmetic.fence", Identity),
    ("llvm.expect", Identity),
    ("llvm.expect.with.probability", Identity),
    ("llvm.launder.invariant.group", Identity),
    ("llvm.ptr.annotation", Identity),
    ("llvm.ssa.copy", Identity),
    ("llvm.strip.invariant.group", Identity),
    ("llvm.dbg.assign", NoEffect),
    ("llvm.dbg.declare", NoEffect),
    ("llvm.dbg.label", NoEffect),
    ("llvm.dbg.value", NoEffect),
    ("llvm.debugtrap", NoEffect),
    ("llvm.donothing", NoEffect),
    ("llvm.experimental.noalias.scope.decl", NoEffect),
    ("llvm.fake.use", NoEffect),
    ("llvm.invariant.end", NoEffect),
    ("llvm.prefetch", NoEffect),
    ("llvm.pseudoprobe", NoEffect),
    ("llvm.sideeffect", NoEffect),
    ("llvm.stackrestore", NoEffect),
    ("llvm.var.annotation", NoEffect),
    ("llvm.frameaddress", Unspecified),
    ("llvm.invariant.start", Unspecified),
    ("llvm.is.constant", Unspecified),
    ("llvm.objectsize", Unspecified),
    ("llvm.read_register", ReadRegister),
    ("llvm.read_volatile_register", Unspecified),
    ("llvm.readcyclecounter", Clock),
    ("llvm.readsteadycounter", Clock),
    ("llvm.returnaddress", Unspecified),
    ("llvm.stacksave", Unspecified),
];

static BY_NAME: LazyLock<FxHashMap<&str, Intrinsic>> = LazyLock::new(|| rows().collect());

/// Each intrinsic that has a row, with its name. Images, and those that are constrained or named after an instruction, need none.
pub fn rows() -> impl Iterator<Item = (&'static str, Intrinsic)> {
    ROWS.iter().chain(amdgcn::ROWS).copied()
}

/// The intrinsic with a name such as `llvm.ctpop`, if the interpreter knows it.
pub fn named(name: &str) -> Option<Intrinsic> {
    let by_pattern = || [constrained, image::named, amdgcn::named_after_instruction].iter().find_map(|read| read(name));
    BY_NAME.get(name).copied().or_else(by_pattern)
}

pub fn is_constrained(name: &str) -> bool {
    name.starts_with(CONSTRAINED)
}

fn constrained(name: &str) -> Option<Intrinsic> {
    let operation = name.strip_prefix(CONSTRAINED)?;
    match Opcode::named(operation).and_then(ScalarOp::of_opcode) {
        // `trunc` is both an instruction on integers and an intrinsic on floats.
        Some(op @ ScalarOp::Float(_)) => Some(Elementwise(op)),
        _ => BY_NAME.get(format!("llvm.{operation}").as_str()).copied(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_has_two_rows() {
        assert_eq!(BY_NAME.len(), rows().count());
    }

    #[test]
    fn a_name_that_is_only_like_a_known_one_means_nothing() {
        for name in [
            "llvm.smul.sat",
            "llvm.amdgcn.s.sleep.forever",
            "llvm.amdgcn.tensor.load.to.lds.d3",
            "llvm.amdgcn.mfma.f32.2x2x2f32",
            "llvm.amdgcn.add.f32",
            "llvm.experimental.constrained.tan",
        ] {
            assert_eq!(named(name), None, "{name}");
        }
    }
}
