//! The names of the DAG's nodes and of GlobalISel's generic instructions. A row has all the names of one operation.

use std::sync::LazyLock;

use gcndbg_isa::types::*;
use gcndbg_isa::{AluOp, Element, Half};
use gcndbg_passes::ir::RmwOp;
use rustc_hash::FxHashMap;

use crate::interpreter::opcode::Arithmetic::{Add, Mul, Shl, Sub};
use crate::interpreter::opcode::Sign::{self, Signed, Unsigned};
use crate::interpreter::opcode::{
    AluForm, Amdgcn, BufferAccess, BufferIndexing, CrossLaneIntrinsic, FloatNode, FloatOp, IntNode, IntOp, Intrinsic,
    NodeOp, Rearrangement, ScalarOp,
};
use crate::interpreter::read::intrinsic;
use crate::stages::opcode::Opcode::{self, Branch, Compute, Hardware, Marker, Memory, NoEffect};
use crate::stages::opcode::{BranchKind, HardwareNode, MemoryNode, Pseudo, Structured};

const fn int(op: IntOp) -> Opcode {
    Compute(NodeOp::Int(op))
}

const fn float(op: FloatOp) -> Opcode {
    Compute(NodeOp::Float(op))
}

const fn bits(op: Rearrangement) -> Opcode {
    Compute(NodeOp::Rearrange(op))
}

const fn on_ints(op: IntNode) -> Opcode {
    Compute(NodeOp::OnInts(op))
}

const fn on_floats(op: FloatNode) -> Opcode {
    Compute(NodeOp::OnFloats(op))
}

const fn like(intrinsic: Intrinsic) -> Opcode {
    Compute(NodeOp::Intrinsic(intrinsic))
}

const fn alu(op: AluOp, result: Type, sources: &'static [Type]) -> Opcode {
    like(Intrinsic::Alu(AluForm::fixed(op, result, sources)))
}

const fn float_alu(op: AluOp, sources: usize) -> Opcode {
    like(Intrinsic::Alu(AluForm::on_floats(op, sources)))
}

const fn int_alu(op: AluOp, sign: Sign, sources: usize) -> Opcode {
    like(Intrinsic::Alu(AluForm::on_ints(op, sign, sources)))
}

const fn buffer(access: BufferAccess, narrow: Option<Element>) -> Opcode {
    Memory(MemoryNode::Buffer { indexing: None, access, narrow })
}

const fn scalar_buffer_load(narrow: Option<Element>) -> Opcode {
    Memory(MemoryNode::Buffer { indexing: Some(BufferIndexing::Scalar), access: BufferAccess::Load, narrow })
}

#[rustfmt::skip]
static ROWS: &[(&[&str], Opcode)] = &[
    // Integers, as in IR.
    (&["add", "G_ADD"], int(IntOp::ADD)),
    (&["sub", "G_SUB"], int(IntOp::SUB)),
    (&["mul", "G_MUL"], int(IntOp::MUL)),
    (&["shl", "G_SHL"], int(IntOp::SHL)),
    (&["sdiv", "G_SDIV"], int(IntOp::Div(Signed))),
    (&["udiv", "G_UDIV"], int(IntOp::Div(Unsigned))),
    (&["srem", "G_SREM"], int(IntOp::Rem(Signed))),
    (&["urem", "G_UREM"], int(IntOp::Rem(Unsigned))),
    (&["and", "G_AND", "G_PTRMASK"], int(IntOp::And)),
    (&["or", "G_OR"], int(IntOp::Or)),
    (&["xor", "G_XOR"], int(IntOp::Xor)),
    (&["srl", "G_LSHR"], int(IntOp::Lshr)),
    (&["sra", "G_ASHR"], int(IntOp::Ashr)),
    (&["fshl", "G_FSHL"], int(IntOp::Fshl)),
    (&["fshr", "G_FSHR"], int(IntOp::Fshr)),
    (&["smin", "G_SMIN"], int(IntOp::Min(Signed))),
    (&["umin", "G_UMIN"], int(IntOp::Min(Unsigned))),
    (&["smax", "G_SMAX"], int(IntOp::Max(Signed))),
    (&["umax", "G_UMAX"], int(IntOp::Max(Unsigned))),
    (&["saddsat", "G_SADDSAT"], int(IntOp::Saturating(Add, Signed))),
    (&["uaddsat", "G_UADDSAT"], int(IntOp::Saturating(Add, Unsigned))),
    (&["ssubsat", "G_SSUBSAT"], int(IntOp::Saturating(Sub, Signed))),
    (&["usubsat", "G_USUBSAT"], int(IntOp::Saturating(Sub, Unsigned))),
    (&["sshlsat", "G_SSHLSAT"], int(IntOp::Saturating(Shl, Signed))),
    (&["ushlsat", "G_USHLSAT"], int(IntOp::Saturating(Shl, Unsigned))),
    (&["ptradd", "G_PTR_ADD"], Compute(NodeOp::PtrAdd)),
    // Other integer nodes.
    (&["abs", "G_ABS"], on_ints(IntNode::Unary(IntOp::Abs))),
    (&["bitreverse", "G_BITREVERSE"], on_ints(IntNode::Unary(IntOp::Bitreverse))),
    (&["bswap", "G_BSWAP"], on_ints(IntNode::Unary(IntOp::Bswap))),
    (&["ctpop", "G_CTPOP"], on_ints(IntNode::Unary(IntOp::Ctpop))),
    (&["ctlz", "G_CTLZ"], on_ints(IntNode::Unary(IntOp::Ctlz))),
    (&["cttz", "G_CTTZ"], on_ints(IntNode::Unary(IntOp::Cttz))),
    (&["ctlz_zero_undef", "G_CTLZ_ZERO_UNDEF"], on_ints(IntNode::ZeroUndef(IntOp::Ctlz))),
    (&["cttz_zero_undef", "G_CTTZ_ZERO_UNDEF"], on_ints(IntNode::ZeroUndef(IntOp::Cttz))),
    (&["parity"], on_ints(IntNode::Parity)),
    (&["rotl", "G_ROTL"], on_ints(IntNode::Rotate(IntOp::Fshl))),
    (&["rotr", "G_ROTR"], on_ints(IntNode::Rotate(IntOp::Fshr))),
    (&["scmp", "G_SCMP"], on_ints(IntNode::ThreeWayCompare(Signed))),
    (&["ucmp", "G_UCMP"], on_ints(IntNode::ThreeWayCompare(Unsigned))),
    (&["sdivrem", "G_SDIVREM"], on_ints(IntNode::DivRem(Signed))),
    (&["udivrem", "G_UDIVREM"], on_ints(IntNode::DivRem(Unsigned))),
    (&["abds", "G_ABDS"], on_ints(IntNode::AbsoluteDifference(Signed))),
    (&["abdu", "G_ABDU"], on_ints(IntNode::AbsoluteDifference(Unsigned))),
    (&["mulhs", "G_SMULH"], on_ints(IntNode::MulHigh(Signed))),
    (&["mulhu", "G_UMULH"], on_ints(IntNode::MulHigh(Unsigned))),
    (&["smul_lohi"], on_ints(IntNode::MulLowHigh(Signed))),
    (&["umul_lohi"], on_ints(IntNode::MulLowHigh(Unsigned))),
    (&["avgfloors"], on_ints(IntNode::AverageFloor(Signed))),
    (&["avgflooru"], on_ints(IntNode::AverageFloor(Unsigned))),
    (&["avgceils"], on_ints(IntNode::AverageCeil(Signed))),
    (&["avgceilu"], on_ints(IntNode::AverageCeil(Unsigned))),
    (&["saddo", "G_SADDO"], on_ints(IntNode::WithOverflow(Add, Signed))),
    (&["uaddo", "G_UADDO"], on_ints(IntNode::WithOverflow(Add, Unsigned))),
    (&["ssubo", "G_SSUBO"], on_ints(IntNode::WithOverflow(Sub, Signed))),
    (&["usubo", "G_USUBO"], on_ints(IntNode::WithOverflow(Sub, Unsigned))),
    (&["smulo", "G_SMULO"], on_ints(IntNode::WithOverflow(Mul, Signed))),
    (&["umulo", "G_UMULO"], on_ints(IntNode::WithOverflow(Mul, Unsigned))),
    (&["uaddo_carry", "G_UADDE"], on_ints(IntNode::WithCarry(Add))),
    (&["usubo_carry", "G_USUBE"], on_ints(IntNode::WithCarry(Sub))),
    (&["G_SBFX"], on_ints(IntNode::BitfieldExtract(Signed))),
    (&["G_UBFX"], on_ints(IntNode::BitfieldExtract(Unsigned))),
    (&["AMDGPUISD::MAD_I64_I32", "G_AMDGPU_MAD_I64_I32"], on_ints(IntNode::Mad64(Signed))),
    (&["AMDGPUISD::MAD_U64_U32", "G_AMDGPU_MAD_U64_U32"], on_ints(IntNode::Mad64(Unsigned))),
    (&["setcc", "strict_fsetcc", "strict_fsetccs", "G_ICMP"], on_ints(IntNode::SetCc)),
    (&["AMDGPUISD::SETCC"], on_ints(IntNode::BallotSetCc)),
    (&["select_cc"], on_ints(IntNode::SelectCc)),
    // Reductions.
    (&["vecreduce_add", "G_VECREDUCE_ADD"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::ADD)))),
    (&["vecreduce_mul", "G_VECREDUCE_MUL"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::MUL)))),
    (&["vecreduce_and", "G_VECREDUCE_AND"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::And)))),
    (&["vecreduce_or", "G_VECREDUCE_OR"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Or)))),
    (&["vecreduce_xor", "G_VECREDUCE_XOR"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Xor)))),
    (&["vecreduce_smin", "G_VECREDUCE_SMIN"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Min(Signed))))),
    (&["vecreduce_smax", "G_VECREDUCE_SMAX"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Max(Signed))))),
    (&["vecreduce_umin", "G_VECREDUCE_UMIN"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Min(Unsigned))))),
    (&["vecreduce_umax", "G_VECREDUCE_UMAX"], on_ints(IntNode::VectorReduce(ScalarOp::Int(IntOp::Max(Unsigned))))),
    (&["vecreduce_fadd", "G_VECREDUCE_FADD"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Add)))),
    (&["vecreduce_seq_fadd", "G_VECREDUCE_SEQ_FADD"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Add)))),
    (&["vecreduce_fmul", "G_VECREDUCE_FMUL"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Mul)))),
    (&["vecreduce_seq_fmul", "G_VECREDUCE_SEQ_FMUL"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Mul)))),
    (&["vecreduce_fmin", "G_VECREDUCE_FMIN"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Minnum)))),
    (&["vecreduce_fmax", "G_VECREDUCE_FMAX"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Maxnum)))),
    (&["vecreduce_fminimum", "G_VECREDUCE_FMINIMUM"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Minimum)))),
    (&["vecreduce_fmaximum", "G_VECREDUCE_FMAXIMUM"], on_ints(IntNode::VectorReduce(ScalarOp::Float(FloatOp::Maximum)))),
    // Floats, as in IR. With the IEEE bit off, `fminnum` and `fmaxnum` take a signalling NaN for a quiet one.
    (&["fadd", "G_FADD"], float(FloatOp::Add)),
    (&["fsub", "G_FSUB"], float(FloatOp::Sub)),
    (&["fmul", "G_FMUL", "AMDGPUISD::FMUL_W_CHAIN"], float(FloatOp::Mul)),
    (&["fdiv", "G_FDIV"], float(FloatOp::Div)),
    (&["frem", "G_FREM"], float(FloatOp::Rem)),
    (&["fma", "G_FMA", "AMDGPUISD::FMA_W_CHAIN"], float(FloatOp::Fma)),
    (&["fmuladd"], float(FloatOp::Fmuladd)),
    (&["fneg", "G_FNEG"], float(FloatOp::Neg)),
    (&["fabs", "G_FABS"], float(FloatOp::Abs)),
    (&["fsqrt", "G_FSQRT"], float(FloatOp::Sqrt)),
    (&["fcanonicalize", "G_FCANONICALIZE"], float(FloatOp::Canonicalize)),
    (&["fminnum_ieee", "G_FMINNUM_IEEE"], float(FloatOp::Minnum)),
    (&["fmaxnum_ieee", "G_FMAXNUM_IEEE"], float(FloatOp::Maxnum)),
    (&["fminnum", "G_FMINNUM", "fminimumnum", "G_FMINIMUMNUM"], float(FloatOp::Minimumnum)),
    (&["fmaxnum", "G_FMAXNUM", "fmaximumnum", "G_FMAXIMUMNUM"], float(FloatOp::Maximumnum)),
    (&["fminimum", "G_FMINIMUM"], float(FloatOp::Minimum)),
    (&["fmaximum", "G_FMAXIMUM"], float(FloatOp::Maximum)),
    (&["ffloor", "G_FFLOOR"], float(FloatOp::Floor)),
    (&["fceil", "G_FCEIL"], float(FloatOp::Ceil)),
    (&["ftrunc", "G_INTRINSIC_TRUNC"], float(FloatOp::Trunc)),
    (&["frint", "G_FRINT", "fnearbyint", "G_FNEARBYINT"], float(FloatOp::RoundEven)),
    (&["froundeven", "G_INTRINSIC_ROUNDEVEN"], float(FloatOp::RoundEven)),
    (&["fround", "G_INTRINSIC_ROUND"], float(FloatOp::Round)),
    (&["fexp", "G_FEXP"], float(FloatOp::Exp)),
    (&["fexp2", "G_FEXP2"], float(FloatOp::Exp2)),
    (&["fexp10", "G_FEXP10"], float(FloatOp::Exp10)),
    (&["flog", "G_FLOG"], float(FloatOp::Log)),
    (&["flog2", "G_FLOG2"], float(FloatOp::Log2)),
    (&["flog10", "G_FLOG10"], float(FloatOp::Log10)),
    (&["fsin", "G_FSIN"], float(FloatOp::Sin)),
    (&["fcos", "G_FCOS"], float(FloatOp::Cos)),
    (&["fpow", "G_FPOW"], float(FloatOp::Pow)),
    // Other float nodes.
    (&["G_FCMP"], on_floats(FloatNode::Compare)),
    (&["fp_round", "fp_extend", "G_FPTRUNC", "G_FPEXT"], on_floats(FloatNode::Convert)),
    (&["fp16_to_fp"], on_floats(FloatNode::FromF16)),
    (&["bf16_to_fp"], on_floats(FloatNode::FromBf16)),
    (&["fp_to_fp16", "AMDGPUISD::FP_TO_FP16"], on_floats(FloatNode::ToF16)),
    (&["fp_to_bf16"], on_floats(FloatNode::ToBf16)),
    (&["fptrunc_round", "G_INTRINSIC_FPTRUNC_ROUND"], on_floats(FloatNode::FptruncRound)),
    (&["sint_to_fp", "G_SITOFP"], on_floats(FloatNode::FromInt(Signed))),
    (&["uint_to_fp", "G_UITOFP"], on_floats(FloatNode::FromInt(Unsigned))),
    (&["fp_to_sint", "G_FPTOSI"], on_floats(FloatNode::ToInt(FloatOp::ToInt(Signed)))),
    (&["fp_to_uint", "G_FPTOUI"], on_floats(FloatNode::ToInt(FloatOp::ToInt(Unsigned)))),
    (&["lround", "G_LROUND", "llround", "G_LLROUND"], on_floats(FloatNode::ToInt(FloatOp::Lround))),
    (&["lrint", "llrint", "G_INTRINSIC_LRINT", "G_INTRINSIC_LLRINT"], on_floats(FloatNode::ToInt(FloatOp::Lrint))),
    (&["fp_to_sint_sat", "G_FPTOSI_SAT"], on_floats(FloatNode::ToIntSaturating(Signed))),
    (&["fp_to_uint_sat", "G_FPTOUI_SAT"], on_floats(FloatNode::ToIntSaturating(Unsigned))),
    (&["fldexp", "G_FLDEXP"], on_floats(FloatNode::WithExponent(FloatOp::Ldexp))),
    (&["fpowi", "G_FPOWI"], on_floats(FloatNode::WithExponent(FloatOp::Powi))),
    (&["is_fpclass", "G_IS_FPCLASS"], on_floats(FloatNode::IsFpclass)),
    (&["fmad", "G_FMAD"], on_floats(FloatNode::Fmad)),
    (&["fcopysign", "G_FCOPYSIGN"], on_floats(FloatNode::CopySign)),
    (&["ffrexp", "G_FFREXP"], on_floats(FloatNode::Frexp)),
    (&["AMDGPUISD::CLAMP", "G_AMDGPU_CLAMP"], on_floats(FloatNode::Clamp)),
    (&["AMDGPUISD::DIV_SCALE"], on_floats(FloatNode::DivScale)),
    // Bits and elements.
    (&["bitcast", "G_BITCAST", "freeze", "G_CONSTANT_FOLD_BARRIER", "G_AMDGPU_READANYLANE"], bits(Rearrangement::Bitcast)),
    (&["AssertSext", "AssertZext", "AssertAlign", "AssertNoFPClass"], bits(Rearrangement::Bitcast)),
    (&["G_ASSERT_SEXT", "G_ASSERT_ZEXT", "G_ASSERT_ALIGN"], bits(Rearrangement::Bitcast)),
    (&["truncate", "zero_extend", "G_TRUNC", "G_ZEXT", "G_PTRTOINT", "G_INTTOPTR"], bits(Rearrangement::Resize(Unsigned))),
    (&["G_AMDGPU_COPY_VCC_SCC", "G_AMDGPU_COPY_SCC_VCC"], bits(Rearrangement::Resize(Unsigned))),
    (&["sign_extend", "G_SEXT"], bits(Rearrangement::Resize(Signed))),
    (&["any_extend", "G_ANYEXT"], bits(Rearrangement::AnyExtend)),
    (&["sign_extend_inreg", "G_SEXT_INREG"], bits(Rearrangement::SignExtendInReg)),
    (&["sign_extend_vector_inreg"], bits(Rearrangement::ExtendVectorInReg(Some(Signed)))),
    (&["zero_extend_vector_inreg"], bits(Rearrangement::ExtendVectorInReg(Some(Unsigned)))),
    (&["any_extend_vector_inreg"], bits(Rearrangement::ExtendVectorInReg(None))),
    (&["build_pair", "G_MERGE_VALUES", "concat_vectors", "G_CONCAT_VECTORS"], bits(Rearrangement::Concatenate)),
    (&["G_UNMERGE_VALUES"], bits(Rearrangement::Unmerge)),
    (&["BUILD_VECTOR", "scalar_to_vector", "G_BUILD_VECTOR", "G_BUILD_VECTOR_TRUNC"], bits(Rearrangement::BuildVector)),
    (&["extract_element"], bits(Rearrangement::ExtractHalf)),
    (&["extract_subvector", "G_EXTRACT_SUBVECTOR"], bits(Rearrangement::ExtractSubvector)),
    (&["insert_subvector", "G_INSERT_SUBVECTOR"], bits(Rearrangement::InsertSubvector)),
    (&["G_EXTRACT"], bits(Rearrangement::ExtractBits)),
    (&["G_INSERT"], bits(Rearrangement::InsertBits)),
    (&["extract_vector_elt", "G_EXTRACT_VECTOR_ELT"], bits(Rearrangement::ExtractVectorElt)),
    (&["insert_vector_elt", "G_INSERT_VECTOR_ELT"], bits(Rearrangement::InsertVectorElt)),
    (&["vector_shuffle", "G_SHUFFLE_VECTOR"], bits(Rearrangement::Shuffle)),
    (&["select", "G_SELECT", "vselect"], bits(Rearrangement::Select)),
    (&["addrspacecast", "G_ADDRSPACE_CAST"], bits(Rearrangement::AddrSpaceCast)),
    // One ALU instruction.
    (&["AMDGPUISD::RCP", "AMDGPUISD::RCP_IFLAG", "G_AMDGPU_RCP_IFLAG"], float_alu(AluOp::Rcp, 1)),
    (&["AMDGPUISD::RSQ"], float_alu(AluOp::Rsq, 1)),
    (&["AMDGPUISD::LOG"], float_alu(AluOp::Log, 1)),
    (&["AMDGPUISD::EXP"], float_alu(AluOp::Exp, 1)),
    (&["AMDGPUISD::FRACT"], float_alu(AluOp::Fract, 1)),
    (&["AMDGPUISD::SIN_HW"], float_alu(AluOp::Sin, 1)),
    (&["AMDGPUISD::COS_HW"], float_alu(AluOp::Cos, 1)),
    (&["AMDGPUISD::FMAD_FTZ"], float_alu(AluOp::Mad, 3)),
    (&["AMDGPUISD::FMIN3"], float_alu(AluOp::Min3, 3)),
    (&["AMDGPUISD::FMAX3"], float_alu(AluOp::Max3, 3)),
    (&["AMDGPUISD::FMINIMUM3"], float_alu(AluOp::Minimum3, 3)),
    (&["AMDGPUISD::FMAXIMUM3"], float_alu(AluOp::Maximum3, 3)),
    (&["AMDGPUISD::FMED3", "G_AMDGPU_FMED3"], float_alu(AluOp::Med3, 3)),
    (&["AMDGPUISD::DIV_FIXUP"], float_alu(AluOp::DivFixup, 3)),
    (&["AMDGPUISD::FP_CLASS"], float_alu(AluOp::CmpClass, 2)),
    (&["AMDGPUISD::SMIN3"], int_alu(AluOp::Min3, Signed, 3)),
    (&["AMDGPUISD::SMAX3"], int_alu(AluOp::Max3, Signed, 3)),
    (&["AMDGPUISD::SMED3", "G_AMDGPU_SMED3"], int_alu(AluOp::Med3, Signed, 3)),
    (&["AMDGPUISD::UMIN3"], int_alu(AluOp::Min3, Unsigned, 3)),
    (&["AMDGPUISD::UMAX3"], int_alu(AluOp::Max3, Unsigned, 3)),
    (&["AMDGPUISD::UMED3", "G_AMDGPU_UMED3"], int_alu(AluOp::Med3, Unsigned, 3)),
    (&["AMDGPUISD::BFE_I32"], int_alu(AluOp::Bfe, Signed, 3)),
    (&["AMDGPUISD::BFE_U32"], int_alu(AluOp::Bfe, Unsigned, 3)),
    (&["AMDGPUISD::FFBH_I32"], int_alu(AluOp::Ffbh, Signed, 1)),
    (&["AMDGPUISD::FFBH_U32", "G_AMDGPU_FFBH_U32"], int_alu(AluOp::Ffbh, Unsigned, 1)),
    (&["AMDGPUISD::FFBL_B32", "G_AMDGPU_FFBL_B32"], int_alu(AluOp::Ffbl, Unsigned, 1)),
    (&["AMDGPUISD::FMIN_LEGACY", "G_AMDGPU_FMIN_LEGACY"], alu(AluOp::MinLegacy, F32, &[F32, F32])),
    (&["AMDGPUISD::FMAX_LEGACY", "G_AMDGPU_FMAX_LEGACY"], alu(AluOp::MaxLegacy, F32, &[F32, F32])),
    (&["AMDGPUISD::FMUL_LEGACY"], alu(AluOp::MulLegacy, F32, &[F32, F32])),
    (&["AMDGPUISD::FDOT2"], alu(AluOp::Dot, F32, &[V2F16, V2F16, F32])),
    (&["AMDGPUISD::BFI"], alu(AluOp::Bfi, B32, &[B32, B32, B32])),
    (&["AMDGPUISD::BFM"], alu(AluOp::Bfm, B32, &[B32, B32])),
    (&["AMDGPUISD::PERM"], alu(AluOp::Perm, B32, &[B32, B32, B32])),
    (&["AMDGPUISD::MUL_I24"], alu(AluOp::Mul, I64, &[I24, I24])),
    (&["AMDGPUISD::MUL_U24"], alu(AluOp::Mul, U64, &[U24, U24])),
    (&["AMDGPUISD::MULHI_I24"], alu(AluOp::MulHi, I32, &[I24, I24])),
    (&["AMDGPUISD::MULHI_U24"], alu(AluOp::MulHi, U32, &[U24, U24])),
    (&["AMDGPUISD::MAD_I24"], alu(AluOp::Mad, I32, &[I24, I24, I32])),
    (&["AMDGPUISD::MAD_U24"], alu(AluOp::Mad, U32, &[U24, U24, U32])),
    (&["G_AMDGPU_S_MUL_I64_I32"], alu(AluOp::Mul, I64, &[I32, I32])),
    (&["G_AMDGPU_S_MUL_U64_U32"], alu(AluOp::Mul, U64, &[U32, U32])),
    (&["AMDGPUISD::CVT_PKNORM_I16_F32"], alu(AluOp::CvtPkNorm, V2I16, &[F32, F32])),
    (&["AMDGPUISD::CVT_PKNORM_U16_F32"], alu(AluOp::CvtPkNorm, V2U16, &[F32, F32])),
    (&["AMDGPUISD::CVT_PKRTZ_F16_F32"], alu(AluOp::CvtPkRtz, V2F16, &[F32, F32])),
    (&["AMDGPUISD::CVT_PK_I16_I32", "G_AMDGPU_CVT_PK_I16_I32"], alu(AluOp::CvtPk, V2I16, &[I32, I32])),
    (&["AMDGPUISD::CVT_PK_U16_U32"], alu(AluOp::CvtPk, V2U16, &[U32, U32])),
    (&["AMDGPUISD::CVT_F32_UBYTE0", "G_AMDGPU_CVT_F32_UBYTE0"], alu(AluOp::CvtUbyte(0), F32, &[U32])),
    (&["AMDGPUISD::CVT_F32_UBYTE1", "G_AMDGPU_CVT_F32_UBYTE1"], alu(AluOp::CvtUbyte(1), F32, &[U32])),
    (&["AMDGPUISD::CVT_F32_UBYTE2", "G_AMDGPU_CVT_F32_UBYTE2"], alu(AluOp::CvtUbyte(2), F32, &[U32])),
    (&["AMDGPUISD::CVT_F32_UBYTE3", "G_AMDGPU_CVT_F32_UBYTE3"], alu(AluOp::CvtUbyte(3), F32, &[U32])),
    // What an intrinsic does.
    (&["AMDGPUISD::DIV_FMAS"], like(Intrinsic::Amdgcn(Amdgcn::DivFmas))),
    (&["get_rounding", "G_GET_ROUNDING"], like(Intrinsic::GetRounding)),
    (&["set_rounding", "G_SET_ROUNDING"], like(Intrinsic::SetRounding)),
    // Memory.
    (&["load", "G_LOAD", "AtomicLoad"], Memory(MemoryNode::Load(None))),
    (&["G_SEXTLOAD"], Memory(MemoryNode::Load(Some(Signed)))),
    (&["G_ZEXTLOAD"], Memory(MemoryNode::Load(Some(Unsigned)))),
    (&["AMDGPUISD::LOAD_D16_LO", "G_AMDGPU_LOAD_D16_LO"], Memory(MemoryNode::LoadD16(Half::Lo, Unsigned))),
    (&["AMDGPUISD::LOAD_D16_LO_U8", "G_AMDGPU_LOAD_D16_LO_U8"], Memory(MemoryNode::LoadD16(Half::Lo, Unsigned))),
    (&["AMDGPUISD::LOAD_D16_LO_I8", "G_AMDGPU_LOAD_D16_LO_I8"], Memory(MemoryNode::LoadD16(Half::Lo, Signed))),
    (&["AMDGPUISD::LOAD_D16_HI", "G_AMDGPU_LOAD_D16_HI"], Memory(MemoryNode::LoadD16(Half::Hi, Unsigned))),
    (&["AMDGPUISD::LOAD_D16_HI_U8", "G_AMDGPU_LOAD_D16_HI_U8"], Memory(MemoryNode::LoadD16(Half::Hi, Unsigned))),
    (&["AMDGPUISD::LOAD_D16_HI_I8", "G_AMDGPU_LOAD_D16_HI_I8"], Memory(MemoryNode::LoadD16(Half::Hi, Signed))),
    (&["store", "G_STORE", "AtomicStore"], Memory(MemoryNode::Store)),
    (&["AtomicCmpSwap", "G_ATOMIC_CMPXCHG"], Memory(MemoryNode::Cmpxchg)),
    (&["AtomicCmpSwapWithSuccess", "G_ATOMIC_CMPXCHG_WITH_SUCCESS"], Memory(MemoryNode::Cmpxchg)),
    (&["AMDGPUISD::ATOMIC_CMP_SWAP", "G_AMDGPU_ATOMIC_CMPXCHG"], Memory(MemoryNode::PairedCmpxchg)),
    (&["AtomicLoadAdd", "G_ATOMICRMW_ADD"], Memory(MemoryNode::Rmw(RmwOp::Add))),
    (&["AtomicLoadSub", "G_ATOMICRMW_SUB"], Memory(MemoryNode::Rmw(RmwOp::Sub))),
    (&["AtomicLoadAnd", "G_ATOMICRMW_AND"], Memory(MemoryNode::Rmw(RmwOp::And))),
    (&["AtomicLoadOr", "G_ATOMICRMW_OR"], Memory(MemoryNode::Rmw(RmwOp::Or))),
    (&["AtomicLoadXor", "G_ATOMICRMW_XOR"], Memory(MemoryNode::Rmw(RmwOp::Xor))),
    (&["AtomicLoadNand", "G_ATOMICRMW_NAND"], Memory(MemoryNode::Rmw(RmwOp::Nand))),
    (&["AtomicLoadMin", "G_ATOMICRMW_MIN"], Memory(MemoryNode::Rmw(RmwOp::Min))),
    (&["AtomicLoadMax", "G_ATOMICRMW_MAX"], Memory(MemoryNode::Rmw(RmwOp::Max))),
    (&["AtomicLoadUMin", "G_ATOMICRMW_UMIN"], Memory(MemoryNode::Rmw(RmwOp::UMin))),
    (&["AtomicLoadUMax", "G_ATOMICRMW_UMAX"], Memory(MemoryNode::Rmw(RmwOp::UMax))),
    (&["AtomicLoadFAdd", "G_ATOMICRMW_FADD"], Memory(MemoryNode::Rmw(RmwOp::FAdd))),
    (&["AtomicLoadFSub", "G_ATOMICRMW_FSUB"], Memory(MemoryNode::Rmw(RmwOp::FSub))),
    (&["AtomicLoadFMin", "G_ATOMICRMW_FMIN"], Memory(MemoryNode::Rmw(RmwOp::FMin))),
    (&["AtomicLoadFMax", "G_ATOMICRMW_FMAX"], Memory(MemoryNode::Rmw(RmwOp::FMax))),
    (&["AtomicLoadFMinimum", "G_ATOMICRMW_FMINIMUM"], Memory(MemoryNode::Rmw(RmwOp::FMinimum))),
    (&["AtomicLoadFMaximum", "G_ATOMICRMW_FMAXIMUM"], Memory(MemoryNode::Rmw(RmwOp::FMaximum))),
    (&["AtomicSwap", "G_ATOMICRMW_XCHG"], Memory(MemoryNode::Rmw(RmwOp::Xchg))),
    (&["AtomicLoadUIncWrap", "G_ATOMICRMW_UINC_WRAP"], Memory(MemoryNode::Rmw(RmwOp::UIncWrap))),
    (&["AtomicLoadUDecWrap", "G_ATOMICRMW_UDEC_WRAP"], Memory(MemoryNode::Rmw(RmwOp::UDecWrap))),
    (&["AtomicLoadUSubCond", "G_ATOMICRMW_USUB_COND"], Memory(MemoryNode::Rmw(RmwOp::USubCond))),
    (&["AtomicLoadUSubSat", "G_ATOMICRMW_USUB_SAT"], Memory(MemoryNode::Rmw(RmwOp::USubSat))),
    // Buffers.
    (&["AMDGPUISD::BUFFER_LOAD", "G_AMDGPU_BUFFER_LOAD"], buffer(BufferAccess::Load, None)),
    (&["AMDGPUISD::BUFFER_LOAD_BYTE", "G_AMDGPU_BUFFER_LOAD_SBYTE"], buffer(BufferAccess::Load, Some(I8.element))),
    (&["AMDGPUISD::BUFFER_LOAD_UBYTE", "G_AMDGPU_BUFFER_LOAD_UBYTE"], buffer(BufferAccess::Load, Some(U8.element))),
    (&["AMDGPUISD::BUFFER_LOAD_SHORT", "G_AMDGPU_BUFFER_LOAD_SSHORT"], buffer(BufferAccess::Load, Some(I16.element))),
    (&["AMDGPUISD::BUFFER_LOAD_USHORT", "G_AMDGPU_BUFFER_LOAD_USHORT"], buffer(BufferAccess::Load, Some(U16.element))),
    (&["AMDGPUISD::SBUFFER_LOAD", "G_AMDGPU_S_BUFFER_LOAD"], scalar_buffer_load(None)),
    (&["AMDGPUISD::SBUFFER_LOAD_BYTE", "G_AMDGPU_S_BUFFER_LOAD_SBYTE"], scalar_buffer_load(Some(I8.element))),
    (&["AMDGPUISD::SBUFFER_LOAD_UBYTE", "G_AMDGPU_S_BUFFER_LOAD_UBYTE"], scalar_buffer_load(Some(U8.element))),
    (&["AMDGPUISD::SBUFFER_LOAD_SHORT", "G_AMDGPU_S_BUFFER_LOAD_SSHORT"], scalar_buffer_load(Some(I16.element))),
    (&["AMDGPUISD::SBUFFER_LOAD_USHORT", "G_AMDGPU_S_BUFFER_LOAD_USHORT"], scalar_buffer_load(Some(U16.element))),
    (&["AMDGPUISD::BUFFER_STORE", "G_AMDGPU_BUFFER_STORE"], buffer(BufferAccess::Store, None)),
    (&["AMDGPUISD::BUFFER_STORE_BYTE", "G_AMDGPU_BUFFER_STORE_BYTE"], buffer(BufferAccess::Store, Some(U8.element))),
    (&["AMDGPUISD::BUFFER_STORE_SHORT", "G_AMDGPU_BUFFER_STORE_SHORT"], buffer(BufferAccess::Store, Some(U16.element))),
    (&["AMDGPUISD::BUFFER_ATOMIC_CMPSWAP", "G_AMDGPU_BUFFER_ATOMIC_CMPSWAP"], buffer(BufferAccess::Cmpswap, None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_SWAP", "G_AMDGPU_BUFFER_ATOMIC_SWAP"], buffer(BufferAccess::Atomic(RmwOp::Xchg), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_ADD", "G_AMDGPU_BUFFER_ATOMIC_ADD"], buffer(BufferAccess::Atomic(RmwOp::Add), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_SUB", "G_AMDGPU_BUFFER_ATOMIC_SUB"], buffer(BufferAccess::Atomic(RmwOp::Sub), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_AND", "G_AMDGPU_BUFFER_ATOMIC_AND"], buffer(BufferAccess::Atomic(RmwOp::And), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_OR", "G_AMDGPU_BUFFER_ATOMIC_OR"], buffer(BufferAccess::Atomic(RmwOp::Or), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_XOR", "G_AMDGPU_BUFFER_ATOMIC_XOR"], buffer(BufferAccess::Atomic(RmwOp::Xor), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_SMIN", "G_AMDGPU_BUFFER_ATOMIC_SMIN"], buffer(BufferAccess::Atomic(RmwOp::Min), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_SMAX", "G_AMDGPU_BUFFER_ATOMIC_SMAX"], buffer(BufferAccess::Atomic(RmwOp::Max), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_UMIN", "G_AMDGPU_BUFFER_ATOMIC_UMIN"], buffer(BufferAccess::Atomic(RmwOp::UMin), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_UMAX", "G_AMDGPU_BUFFER_ATOMIC_UMAX"], buffer(BufferAccess::Atomic(RmwOp::UMax), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_INC", "G_AMDGPU_BUFFER_ATOMIC_INC"], buffer(BufferAccess::Atomic(RmwOp::UIncWrap), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_DEC", "G_AMDGPU_BUFFER_ATOMIC_DEC"], buffer(BufferAccess::Atomic(RmwOp::UDecWrap), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_FADD", "G_AMDGPU_BUFFER_ATOMIC_FADD"], buffer(BufferAccess::Atomic(RmwOp::FAdd), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_FMIN", "G_AMDGPU_BUFFER_ATOMIC_FMIN"], buffer(BufferAccess::Atomic(RmwOp::FMin), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_FMAX", "G_AMDGPU_BUFFER_ATOMIC_FMAX"], buffer(BufferAccess::Atomic(RmwOp::FMax), None)),
    (&["AMDGPUISD::BUFFER_ATOMIC_CSUB"], buffer(BufferAccess::Atomic(RmwOp::USubSat), None)),
    // Registers, constants and calls.
    (&["CopyFromReg"], Opcode::Pseudo(Pseudo::CopyFromReg)),
    (&["CopyToReg"], Opcode::Pseudo(Pseudo::CopyToReg)),
    (&["merge_values", "G_FREEZE", "AMDGPUISD::LDS", "AMDGPUISD::DWORDADDR"], Opcode::Pseudo(Pseudo::Move)),
    (&["G_CONSTANT", "G_FCONSTANT", "G_FRAME_INDEX", "G_GLOBAL_VALUE"], Opcode::Pseudo(Pseudo::Move)),
    (&["AMDGPUISD::PC_ADD_REL_OFFSET", "AMDGPUISD::PC_ADD_REL_OFFSET64"], Opcode::Pseudo(Pseudo::PcRelative)),
    (&["G_IMPLICIT_DEF", "READ_REGISTER", "G_READ_REGISTER"], Opcode::Pseudo(Pseudo::Garbage)),
    (&["ReadCycleCounter", "G_READCYCLECOUNTER"], Opcode::Pseudo(Pseudo::Garbage)),
    (&["G_AMDGPU_WAVE_ADDRESS"], Opcode::Pseudo(Pseudo::WaveAddress)),
    (&["addc"], Opcode::Pseudo(Pseudo::GluedCarry { arithmetic: Add, takes_carry: false })),
    (&["adde"], Opcode::Pseudo(Pseudo::GluedCarry { arithmetic: Add, takes_carry: true })),
    (&["subc"], Opcode::Pseudo(Pseudo::GluedCarry { arithmetic: Sub, takes_carry: false })),
    (&["sube"], Opcode::Pseudo(Pseudo::GluedCarry { arithmetic: Sub, takes_carry: true })),
    (&["inlineasm"], Opcode::Pseudo(Pseudo::InlineAsm)),
    (&["AMDGPUISD::CALL", "G_SI_CALL"], Opcode::Pseudo(Pseudo::Call)),
    (&["AMDGPUISD::TC_RETURN"], Opcode::Pseudo(Pseudo::TailCall)),
    (&["AMDGPUISD::RET_GLUE"], Opcode::Pseudo(Pseudo::Return)),
    // Control flow, and the wave itself.
    (&["G_PHI"], Opcode::Phi),
    (&["br", "G_BR"], Branch(BranchKind::Always)),
    (&["brcond", "G_BRCOND"], Branch(BranchKind::OnOperand)),
    (&["AMDGPUISD::IF"], Opcode::Structured(Structured::If)),
    (&["AMDGPUISD::ELSE"], Opcode::Structured(Structured::Else)),
    (&["AMDGPUISD::LOOP"], Opcode::Structured(Structured::Loop)),
    (&["AMDGPUISD::ENDPGM"], Hardware(HardwareNode::Endpgm)),
    (&["trap", "G_TRAP", "AMDGPUISD::TRAP"], Hardware(HardwareNode::Trap)),
    (&["AMDGPUISD::ENDPGM_TRAP", "AMDGPUISD::SIMULATED_TRAP"], Hardware(HardwareNode::Trap)),
    (&["AMDGPUISD::DENORM_MODE"], Hardware(HardwareNode::DenormMode)),
    (&["AMDGPUISD::URECIP"], Hardware(HardwareNode::Urecip)),
    // No effect.
    (&["EntryToken", "TokenFactor", "AtomicFence", "G_FENCE", "fake_use"], NoEffect),
    (&["Prefetch", "G_PREFETCH", "debugtrap", "G_DEBUGTRAP"], NoEffect),
    (&["callseq_start", "callseq_end", "lifetime.start", "lifetime.end"], Marker),
];

static BY_NAME: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| by_name(ROWS));

pub fn by_name(rows: &'static [(&'static [&'static str], Opcode)]) -> FxHashMap<&'static str, Opcode> {
    rows.iter().flat_map(|(names, opcode)| names.iter().map(|name| (*name, *opcode))).collect()
}

/// A node that is not a machine node, or a generic instruction. An intrinsic goes by its own name.
pub fn named(name: &str) -> Opcode {
    let known = BY_NAME.get(name).copied().or_else(|| strict(name)).or_else(|| without_prefix(name));
    known.or_else(|| intrinsic::named(name).map(of_intrinsic)).unwrap_or_default()
}

/// `strict_fadd` and `G_STRICT_FADD` compute what the plain ones do. Exceptions are not modelled.
fn strict(name: &str) -> Option<Opcode> {
    match name.strip_prefix("G_STRICT_") {
        Some(operation) => BY_NAME.get(format!("G_{operation}").as_str()).copied(),
        None => BY_NAME.get(name.strip_prefix("strict_")?).copied(),
    }
}

/// Before LLVM 22, the target's own nodes were printed without their namespace.
fn without_prefix(name: &str) -> Option<Opcode> {
    BY_NAME.get(format!("AMDGPUISD::{name}").as_str()).copied()
}

/// Most intrinsics run as they do in the interpreter. Those that touch memory or the wave's state run in the emulator.
fn of_intrinsic(intrinsic: Intrinsic) -> Opcode {
    match intrinsic {
        Intrinsic::NoEffect => NoEffect,
        Intrinsic::Elementwise(ScalarOp::AddrSpaceCast) => bits(Rearrangement::AddrSpaceCast),
        Intrinsic::Buffer(indexing, access) => {
            Memory(MemoryNode::Buffer { indexing: Some(indexing), access, narrow: None })
        }
        Intrinsic::CrossLane(CrossLaneIntrinsic::LoadTransposed(ty)) => Memory(MemoryNode::LoadTransposed(ty)),
        Intrinsic::Amdgcn(Amdgcn::LoadToLds { .. }) => Memory(MemoryNode::GlobalLoadToLds),
        Intrinsic::Amdgcn(Amdgcn::AsyncCopy(direction, bytes)) => Memory(MemoryNode::AsyncCopy(direction, bytes)),
        Intrinsic::Amdgcn(Amdgcn::Load) => Opcode::Unknown,
        Intrinsic::Amdgcn(Amdgcn::If) => Opcode::Structured(Structured::If),
        Intrinsic::Amdgcn(Amdgcn::Else) => Opcode::Structured(Structured::Else),
        Intrinsic::Amdgcn(Amdgcn::IfBreak) => Opcode::Structured(Structured::IfBreak),
        Intrinsic::Amdgcn(Amdgcn::Loop) => Opcode::Structured(Structured::Loop),
        Intrinsic::Amdgcn(Amdgcn::EndCf) => Opcode::Structured(Structured::EndCf),
        Intrinsic::Amdgcn(Amdgcn::Endpgm) => Hardware(HardwareNode::Endpgm),
        Intrinsic::Amdgcn(Amdgcn::Barrier) => Hardware(HardwareNode::Barrier),
        Intrinsic::Amdgcn(Amdgcn::SplitBarrier(op)) => Hardware(HardwareNode::SplitBarrier(op)),
        Intrinsic::Amdgcn(Amdgcn::Sleep) => Hardware(HardwareNode::Sleep),
        Intrinsic::Amdgcn(Amdgcn::Getreg) => Hardware(HardwareNode::Getreg),
        Intrinsic::Amdgcn(Amdgcn::GroupStaticSize) => Opcode::Pseudo(Pseudo::GroupStaticSize),
        other => like(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_in_two_rows() {
        assert_eq!(BY_NAME.len(), ROWS.iter().map(|(names, _)| names.len()).sum::<usize>());
    }

    #[test]
    fn a_name_that_is_only_like_a_known_one_is_unknown() {
        for name in ["ADD", "G_SRL", "saddo_carry", "AssertOdd", "AMDGPUISD::BUFFER_LOAD_TFE", "strict_ftan"] {
            assert_eq!(named(name), Opcode::Unknown, "{name}");
        }
    }
}
