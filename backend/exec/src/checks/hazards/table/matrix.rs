//! MFMAs and dot products on the CDNA line. The manuals have these as "Required Independent Instructions".

use gcndbg_isa::feature::*;
use gcndbg_isa::{Inst, Role, Semantics, Subtarget};

use super::super::classify::passes;
use super::super::rule::Gap::*;
use super::super::rule::{Class, Event, File, Rule, Use, any, rule};
use super::{CDNA2_MANUAL, CDNA3_MANUAL, CDNA4_MANUAL, ROCROLLER, VALU};

const MFMA: Event = any(&[Class::MFMA]);
const XDL: Event = any(&[Class::XDL]);
const PLAIN_VALU: Event = VALU.but(Class::MFMA);
const ACCVGPR_WRITE: Event = any(&[Class::ACCVGPR_WRITE]);

const XDL_RESULT: Event = XDL.writes(File::VECTOR);
const SGEMM_RESULT: Event = any(&[Class::SGEMM]).writes(File::VECTOR);
const DGEMM_4X4_RESULT: Event = any(&[Class::DGEMM_4X4]).writes(File::VECTOR);
const DGEMM_16X16_RESULT: Event = any(&[Class::DGEMM_16X16]).writes(File::VECTOR);
const DOT_RESULT: Event = any(&[Class::DOT]).writes(File::VECTOR);

const AS_A_OR_B: Event = MFMA.using(Use::SRC_A_OR_B, File::VECTOR);
const AS_C: Event = MFMA.using(Use::SRC2, File::VECTOR);
const AS_XDL_C: Event = XDL.using(Use::SRC2, File::VECTOR);
const AS_GEMM_C: Event = AS_C.but(Class::XDL);
const IN_VALU: Event = PLAIN_VALU.reads_or_writes(File::VECTOR);
const IN_MEMORY: Event = any(&[Class::VMEM, Class::FLAT, Class::DS, Class::EXPORT]).reads(File::VECTOR);

const A_OR_B: &str = "an MFMA's result as A or B";
const C: &str = "an MFMA's result as C";
const SAME_C: &str = "the result of a short MFMA as the same C";
const VALU_USE: &str = "an MFMA's result in the VALU";
const MEMORY_USE: &str = "an MFMA's result in a memory instruction";
const C_OVERWRITTEN: &str = "the C that an MFMA is still reading";

const CDNA2_AND_3: Feature = GFX90A.or(CDNA3);

#[rustfmt::skip]
pub static ROWS: &[Rule] = &[
    rule("an MFMA after the VALU has written EXEC", CDNA, [VALU.writes(File::EXEC), MFMA], WaitStates(4), CDNA2_MANUAL),

    // gfx908, where only `v_accvgpr_read` and `v_accvgpr_write` reach the results.
    rule("a VGPR from the VALU in the matrix unit", GFX908,
        [VALU.writes(File::VGPR), any(&[Class::MFMA, Class::ACCVGPR_WRITE]).reads(File::VGPR)], WaitStates(2), ROCROLLER),
    rule("`v_accvgpr_write` after the VALU has written EXEC", GFX908,
        [VALU.writes(File::EXEC), ACCVGPR_WRITE], WaitStates(4), ROCROLLER),
    rule(C, GFX908, [XDL_RESULT, AS_C], WaitStates(2), ROCROLLER).only(is_not_in_place),
    rule(A_OR_B, GFX908, [XDL_RESULT, AS_A_OR_B], WaitStates(4), ROCROLLER),
    rule("an MFMA's result in `v_accvgpr_read`", GFX908,
        [XDL_RESULT, PLAIN_VALU.reads(File::AGPR)], ByPasses([4, 0, 10, 18]), ROCROLLER),
    rule("`v_accvgpr_write` over an MFMA's result", GFX908,
        [XDL_RESULT, PLAIN_VALU.writes(File::AGPR)], ByPasses([1, 0, 7, 15]), ROCROLLER),
    rule(C_OVERWRITTEN, GFX908, [AS_XDL_C, PLAIN_VALU.writes(File::AGPR)], ByPasses([0, 0, 5, 13]), ROCROLLER),
    rule("the result of `v_accvgpr_write` as C", GFX908, [ACCVGPR_WRITE.writes(File::AGPR), AS_C], WaitStates(1), ROCROLLER),
    rule("the result of `v_accvgpr_write` as A or B", GFX908,
        [ACCVGPR_WRITE.writes(File::AGPR), AS_A_OR_B], WaitStates(3), ROCROLLER),
    rule("the result of `v_accvgpr_write` in `v_accvgpr_read`", GFX908,
        [ACCVGPR_WRITE.writes(File::AGPR), PLAIN_VALU.reads(File::AGPR)], WaitStates(3), ROCROLLER),

    // From gfx90a on.
    rule("a VGPR from the VALU in an MFMA", CDNA2_UP,
        [PLAIN_VALU.writes(File::VECTOR), MFMA.reads(File::VECTOR)], WaitStates(2), CDNA2_MANUAL),
    rule("a dot product's result as a factor", CDNA2_UP,
        [DOT_RESULT, any(&[Class::DOT]).using(Use::SRC_A_OR_B, File::VECTOR)], WaitStates(3), CDNA2_MANUAL),
    rule("a dot product's result in another kind of instruction", CDNA2_UP,
        [DOT_RESULT, VALU.reads_or_writes(File::VECTOR)], WaitStates(3), CDNA2_MANUAL).only(is_another_opcode),
    rule("a dot product's result in a memory instruction", CDNA2_UP, [DOT_RESULT, IN_MEMORY], WaitStates(3), CDNA2_MANUAL),
    // The CDNA2 manual has 11 and 19 for the two longest.
    rule(C_OVERWRITTEN, CDNA2_UP, [AS_XDL_C, PLAIN_VALU.writes(File::VECTOR)], ByPasses([1, 3, 7, 15]), CDNA3_MANUAL),

    rule(C, GFX90A, [XDL_RESULT, AS_XDL_C], ByPasses([2, 0, 8, 16]), CDNA2_MANUAL).only(is_not_in_place),
    rule(C, GFX90A, [XDL_RESULT, AS_GEMM_C], ByPasses([3, 0, 9, 17]), CDNA2_MANUAL).only(is_not_in_place),

    rule(SAME_C, CDNA3_UP, [XDL_RESULT, AS_XDL_C], ByPasses([2, 0, 0, 0]), CDNA3_MANUAL),
    rule(C, CDNA3, [XDL_RESULT, AS_C], ByPasses([3, 5, 9, 17]), CDNA3_MANUAL).only(is_not_forwarded),
    rule(A_OR_B, CDNA2_AND_3, [XDL_RESULT, AS_A_OR_B], ByPasses([5, 7, 11, 19]), CDNA3_MANUAL),
    rule(VALU_USE, CDNA2_AND_3, [XDL_RESULT, IN_VALU], ByPasses([5, 7, 11, 19]), CDNA3_MANUAL),
    rule(MEMORY_USE, CDNA2_AND_3, [XDL_RESULT, IN_MEMORY], ByPasses([5, 7, 11, 19]), CDNA3_MANUAL),

    rule(C, GFX950, [XDL_RESULT, AS_XDL_C], ByPasses([4, 6, 10, 18]), CDNA4_MANUAL).only(is_not_forwarded),
    rule(C, GFX950, [XDL_RESULT, AS_GEMM_C], ByPasses([3, 6, 10, 18]), CDNA4_MANUAL).only(is_not_forwarded),
    // The manual allows any two of as many passes.
    rule("an MFMA's result as the C of one with another depth", GFX950,
        [XDL_RESULT, AS_XDL_C], ByPasses([3, 5, 9, 17]), "AMD's report in LLVM's pull request 218363").only(has_another_depth),
    rule(A_OR_B, GFX950, [XDL_RESULT, AS_A_OR_B], ByPasses([5, 8, 12, 20]), CDNA4_MANUAL),
    rule(VALU_USE, GFX950, [XDL_RESULT, IN_VALU], ByPasses([5, 8, 12, 20]), CDNA4_MANUAL),
    rule(MEMORY_USE, GFX950, [XDL_RESULT, IN_MEMORY], ByPasses([5, 8, 12, 20]), CDNA4_MANUAL),

    rule(C, CDNA3_UP, [SGEMM_RESULT, AS_GEMM_C], ByPasses([2, 4, 8, 16]), CDNA3_MANUAL).only(is_not_forwarded),
    rule(C, CDNA3, [SGEMM_RESULT, AS_XDL_C], ByPasses([2, 4, 8, 16]), CDNA3_MANUAL).only(is_not_forwarded),
    rule(A_OR_B, CDNA3_UP, [SGEMM_RESULT, AS_A_OR_B], ByPasses([4, 6, 10, 18]), CDNA3_MANUAL),
    rule(VALU_USE, CDNA3_UP, [SGEMM_RESULT, IN_VALU], ByPasses([4, 6, 10, 18]), CDNA3_MANUAL),
    rule(MEMORY_USE, CDNA3_UP, [SGEMM_RESULT, IN_MEMORY], ByPasses([4, 6, 10, 18]), CDNA3_MANUAL),

    rule(C, CDNA2_UP, [DGEMM_4X4_RESULT, AS_GEMM_C], WaitStates(4), CDNA3_MANUAL),
    rule(A_OR_B, CDNA2_UP, [DGEMM_4X4_RESULT, AS_A_OR_B], WaitStates(6), CDNA3_MANUAL),
    rule(VALU_USE, CDNA2_UP, [DGEMM_4X4_RESULT, IN_VALU], WaitStates(6), CDNA3_MANUAL),
    rule(MEMORY_USE, CDNA2_UP, [DGEMM_4X4_RESULT, IN_MEMORY], WaitStates(9), CDNA3_MANUAL),
    // On gfx950 it takes twice as many passes. Only LLVM has figures for that, so these are CDNA3's.
    rule(C, CDNA2_UP, [DGEMM_16X16_RESULT, AS_GEMM_C], WaitStates(9), CDNA3_MANUAL).only(is_not_in_place),
    rule(A_OR_B, CDNA2_UP, [DGEMM_16X16_RESULT, AS_A_OR_B], WaitStates(11), CDNA3_MANUAL),
    rule(VALU_USE, CDNA2_UP, [DGEMM_16X16_RESULT, IN_VALU], WaitStates(11), CDNA3_MANUAL),
    rule(MEMORY_USE, CDNA2_UP, [DGEMM_16X16_RESULT, IN_MEMORY], WaitStates(18), CDNA3_MANUAL),
];

/// Whether C is other than exactly the first's result.
fn is_not_in_place(first: &Inst, second: &Inst, _: &Subtarget) -> bool {
    first.registers(Role::Dst) != second.registers(Role::Src(2))
}

/// From CDNA3 on, the two must also take as many passes.
fn is_not_forwarded(first: &Inst, second: &Inst, subtarget: &Subtarget) -> bool {
    is_not_in_place(first, second, subtarget) || passes(first, subtarget) != passes(second, subtarget)
}

fn has_another_depth(first: &Inst, second: &Inst, _: &Subtarget) -> bool {
    match [first, second].map(|inst| inst.opcode.semantics) {
        [Semantics::Matrix(first), Semantics::Matrix(second)] => first.depth != second.depth,
        _ => false,
    }
}

fn is_another_opcode(first: &Inst, second: &Inst, _: &Subtarget) -> bool {
    !std::ptr::eq(first.opcode, second.opcode)
}
