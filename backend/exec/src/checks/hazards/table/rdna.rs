//! gfx10 to gfx12. These are faults of the hardware, which the manuals mostly pass over.

use gcndbg_isa::feature::*;

use super::super::rule::Gap::*;
use super::super::rule::{Class, Event, File, Needs, Precondition, Rule, Use, any, rule};
use super::{ACO, SALU, SMEM, VALU, reads_written_half};
use crate::runtime::finding::Duty;

const ALU: Event = any(&[Class::SALU, Class::VALU]);
const PERMLANE: Event = any(&[Class::PERMLANE]);
const DS: Event = any(&[Class::DS]);
const VMEM: Event = any(&[Class::VMEM]);
const BRANCH: Event = any(&[Class::BRANCH]);
const READ_OR_IMPLIED: Use = Use::READ.union(Use::IMPLIED);

const SA_SDST: Event = any(&[Class::WAITS_SA_SDST]);
const WAIT_SA_SDST: &str = "a wait for `depctr_sa_sdst(0)`";
const WAIT_VA_SDST: &str = "a wait for `depctr_va_sdst(0)`";
const WAIT_VA_VCC: &str = "a wait for `depctr_va_vcc(0)`";
const WAIT_VA_VDST: &str = "a wait for `depctr_va_vdst(0)`";
const WAIT_VSCNT: &str = "an `s_waitcnt_vscnt null, 0`";
const A_VALU: &str = "a VALU instruction";

const fn since(event: Event, undone_by: Class) -> Precondition {
    Precondition { event, undone_by, is_by_pairs: false }
}

const SINCE_DS: Precondition = since(DS, Class::VMEM.union(Class::WAITS_VSCNT));
const SINCE_VMEM: Precondition = since(VMEM, Class::DS.union(Class::WAITS_VSCNT));
const SINCE_READ_AS_MASK: Precondition =
    since(VALU.using(Use::LANE_MASK, File::SGPR_OR_VCC), Class::VALU_READS_SGPR.union(Class::STATES_SA_SDST));
const SINCE_READ_BY_VALU: Precondition =
    Precondition { is_by_pairs: true, ..since(VALU.reads(File::SGPR_OR_VCC), Class::empty()) };

#[rustfmt::skip]
pub static ROWS: &[Rule] = &[
    rule("`s_denorm_mode` after an atomic on floats", GFX10,
        [any(&[Class::FLOAT_ATOMIC]), any(&[Class::DENORM_MODE])], WaitStatesOr(3, Class::VALU.union(Class::WAITCNT)), ACO),

    rule("an SGPR that a memory instruction is still reading", GFX10_1,
        [any(&[Class::VMEM, Class::FLAT, Class::DS]).using(READ_OR_IMPLIED, File::SCALAR),
            any(&[Class::SALU, Class::SMEM]).writes(File::SCALAR)],
        Until(&[(1, any(&[Class::VALU, Class::WAITS_VM_VSRC, Class::WAITS_VMCNT, Class::WAITS_VSCNT, Class::WAITS_LGKMCNT]))],
            "a wait for `depctr_vm_vsrc(0)`"), ACO),
    rule("`v_permlane` after the VALU has written EXEC", GFX10_1,
        [VALU.writes(File::EXEC), PERMLANE], Until(&[(1, VALU.but(Class::V_NOP))], "a VALU instruction other than `v_nop`"), ACO),
    rule("a VALU write of EXEC after the SALU has read it", GFX10_1,
        [SALU.reads(File::EXEC), VALU.writes(File::EXEC)], Until(&[(1, SA_SDST)], WAIT_SA_SDST), ACO),
    rule("an SGPR that a scalar load is still reading", GFX10_1,
        [SMEM.reads(File::SGPR_OR_VCC), VALU.writes(File::SGPR_OR_VCC)],
        Until(&[(1, any(&[Class::SALU, Class::WAITS_LGKMCNT]))], "an SALU instruction"), ACO),
    rule("vector memory after LDS and a branch", GFX10_1,
        [BRANCH, VMEM], Until(&[(1, any(&[Class::DS, Class::WAITS_VSCNT]))], WAIT_VSCNT), ACO).after(SINCE_DS),
    rule("LDS after vector memory and a branch", GFX10_1,
        [BRANCH, DS], Until(&[(1, any(&[Class::VMEM, Class::WAITS_VSCNT]))], WAIT_VSCNT), ACO).after(SINCE_VMEM),

    rule("`v_permlane` after the VALU has written EXEC", GFX11_UP,
        [VALU.writes(File::EXEC), PERMLANE], Until(&[(1, VALU)], A_VALU), ACO),
    rule("a WMMA's result as A or B", GFX11_UP,
        [any(&[Class::WMMA]).writes(File::VGPR), any(&[Class::WMMA]).using(Use::SRC_A_OR_B, File::VGPR)],
        Until(&[(1, VALU)], A_VALU), ACO),
    rule("the message that frees the VGPRs", GFX11_TO_12_0,
        [any(&[Class::ANY]).but(Class::S_NOP), any(&[Class::DEALLOC_VGPRS])], Until(&[(1, any(&[Class::ANY]))], "an `s_nop 0`"), ACO),
    rule("the result of a transcendental", GFX11_0,
        [any(&[Class::TRANS]).writes(File::VGPR), VALU.reads(File::VGPR)],
        Until(&[(6, VALU), (2, any(&[Class::TRANS])), (1, any(&[Class::WAITS_VA_VDST]))], WAIT_VA_VDST), ACO)
        .only(reads_written_half),

    rule("an SGPR that was read as a lane mask, and then written by the SALU", GFX11,
        [SALU.writes(File::SGPR_OR_VCC), ALU.reads(File::SGPR_OR_VCC)], Until(&[(1, SA_SDST)], WAIT_SA_SDST), ACO)
        .after(SINCE_READ_AS_MASK).needs(Needs::Wave64),
    rule("an SGPR that was read as a lane mask, and then written by the VALU", GFX11,
        [VALU.writes(File::SGPR), VALU.reads(File::SGPR)],
        Until(&[(1, any(&[Class::WAITS_VA_SDST, Class::WAITS_VA_VDST]))], WAIT_VA_SDST), ACO)
        .after(SINCE_READ_AS_MASK).needs(Needs::Wave64),
    rule("VCC that was read as a lane mask, and then written by the VALU", GFX11,
        [VALU.writes(File::VCC), VALU.reads(File::VCC)],
        Until(&[(1, any(&[Class::WAITS_VA_VCC, Class::WAITS_VA_VDST]))], WAIT_VA_VCC), ACO)
        .after(SINCE_READ_AS_MASK).needs(Needs::Wave64),

    rule("an SGPR that was read by the VALU, and then written by the SALU", GFX12_0,
        [SALU.writes(File::SGPR_OR_VCC), ALU.reads(File::SGPR_OR_VCC)], Until(&[(1, SA_SDST), (10, SALU)], WAIT_SA_SDST), ACO)
        .after(SINCE_READ_BY_VALU).kept_by(Duty::SgprWaits),
    rule("an SGPR that was read by the VALU, and then written by it", GFX12_0,
        [VALU.writes(File::SGPR), VALU.reads(File::SGPR)], Until(&[(1, any(&[Class::WAITS_VA_SDST]))], WAIT_VA_SDST), ACO)
        .after(SINCE_READ_BY_VALU).kept_by(Duty::SgprWaits),
    rule("VCC that was read by the VALU, and then written by it", GFX12_0,
        [VALU.writes(File::VCC), VALU.reads(File::VCC)], Until(&[(1, any(&[Class::WAITS_VA_VCC]))], WAIT_VA_VCC), ACO)
        .after(SINCE_READ_BY_VALU).kept_by(Duty::SgprWaits),
];
