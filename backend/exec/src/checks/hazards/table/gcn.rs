//! gfx6 to gfx9 and the CDNA line, apart from matrix instructions. The manuals have these as "Required Software-inserted
//! Wait States".

use gcndbg_isa::feature::*;
use gcndbg_isa::{Inst, Role, Subtarget};

use super::super::classify::hardware_register;
use super::super::rule::Gap::*;
use super::super::rule::{Class, Event, File, Needs, Rule, Use, any, rule};
use super::{ACO, CDNA2_MANUAL, CDNA3_MANUAL, CDNA4_MANUAL, ROCROLLER, SALU, SMEM, VALU, VMEM};

const WRITES_SGPR: Event = VALU.writes(File::SGPR_OR_VCC);
const WRITES_VGPR: Event = VALU.writes(File::VECTOR);
const WRITES_EXEC: Event = VALU.writes(File::EXEC);
const WRITES_M0: Event = SALU.writes(File::M0);
const OVERWRITES_DATA: Event = VALU.writes(File::VECTOR);
const WIDE_STORE: Event = any(&[Class::WIDE_STORE]).using(Use::DATA, File::VECTOR);
const LANE_SELECT: Event = any(&[Class::READLANE, Class::WRITELANE]).using(Use::SRC1, File::SGPR_OR_VCC);
const CONDITION: Event = any(&[Class::CNDMASK]).using(Use::LANE_MASK, File::SGPR_OR_VCC);
const SELF_OVERWRITING_SMEM: Event = any(&[Class::OVERWRITES_SOURCE]).but(Class::VMEM).but(Class::FLAT);
const END_OF_SMEM_CLAUSE: &[(u32, Event)] = &[(1, any(&[Class::ANY]).but(Class::SMEM))];
const BREAK_CLAUSE: &str = "an `s_nop 0`";

#[rustfmt::skip]
pub static ROWS: &[Rule] = &[
    rule("an SGPR from the VALU in a vector memory instruction", GFX8_TO_9,
        [WRITES_SGPR, VMEM.reads(File::SGPR_OR_VCC)], WaitStates(5), CDNA2_MANUAL),
    // LLVM has never padded this before gfx8, and its code is in wide use there.
    rule("an SGPR from the VALU in a vector memory instruction", GFX6_TO_7,
        [WRITES_SGPR, VMEM.reads(File::SGPR_OR_VCC)], WaitStates(5), ACO).disputed(),
    rule("an SGPR from the VALU as a lane's number", GFX6_TO_9, [WRITES_SGPR, LANE_SELECT], WaitStates(4), CDNA2_MANUAL),
    rule("VCC from the VALU in `v_div_fmas`", GFX6_TO_9,
        [VALU.writes(File::VCC), any(&[Class::DIV_FMAS]).using(Use::LANE_MASK, File::VCC)], WaitStates(4), CDNA2_MANUAL),
    rule("DPP after the VALU has written EXEC", GFX8_TO_9, [WRITES_EXEC, any(&[Class::DPP])], WaitStates(5), CDNA2_MANUAL),
    rule("a VGPR from the VALU in DPP", GFX8_TO_9,
        [WRITES_VGPR, any(&[Class::DPP]).using(Use::SRC0, File::VECTOR)], WaitStates(2), CDNA2_MANUAL),
    rule("a hardware register after `s_setreg`", GFX6_TO_9,
        [any(&[Class::SETREG]), any(&[Class::SETREG, Class::GETREG])], WaitStates(2), CDNA2_MANUAL).only(is_same_register),
    rule("M0 from the SALU in a message", GFX6_TO_9, [WRITES_M0, any(&[Class::SEND])], WaitStates(1), CDNA2_MANUAL),
    rule("M0 from the SALU in `s_movrel` or a load to LDS", GFX9,
        [WRITES_M0, any(&[Class::S_MOVREL, Class::LOAD_TO_LDS])], WaitStates(1), CDNA2_MANUAL),
    rule("the data of a store of over 64 bits", GFX7_TO_9.without(CDNA3_UP),
        [WIDE_STORE, OVERWRITES_DATA], WaitStates(1), CDNA2_MANUAL),

    rule("an SGPR from the VALU in a scalar load", GFX6, [WRITES_SGPR, SMEM.reads(File::SGPR_OR_VCC)], WaitStates(4), ACO),
    rule("a resource from the SALU in a scalar load", GFX6,
        [SALU.writes(File::SGPR), SMEM.reads(File::SGPR)], WaitStates(4), ACO).only(writes_resource),

    // After a page fault, a run of scalar loads is run again from its start.
    rule("a source of a clause of scalar loads under XNACK", XNACK,
        [SMEM.reads(File::SCALAR), SMEM.writes(File::SCALAR)], Until(END_OF_SMEM_CLAUSE, BREAK_CLAUSE), ACO)
        .needs(Needs::Xnack),
    rule("a scalar load that overwrites its source, after another under XNACK", XNACK,
        [SMEM, SELF_OVERWRITING_SMEM], Until(END_OF_SMEM_CLAUSE, BREAK_CLAUSE), ACO).needs(Needs::Xnack),
    rule("a scalar load that overwrites its source, before another under XNACK", XNACK,
        [SELF_OVERWRITING_SMEM, SMEM], Until(END_OF_SMEM_CLAUSE, BREAK_CLAUSE), ACO).needs(Needs::Xnack),

    rule("the data of a store of over 64 bits", CDNA3_UP, [WIDE_STORE, OVERWRITES_DATA], WaitStates(2), CDNA3_MANUAL),
    // The manuals exempt these.
    rule("the data of a store of over 64 bits with an SGPR offset", CDNA3_UP,
        [any(&[Class::WIDE_STORE_WITH_SOFFSET]).using(Use::DATA, File::VECTOR), OVERWRITES_DATA], WaitStates(1),
        "a failure on gfx950 in LLVM's pull request 197267"),
    rule("an SGPR from the VALU as a VALU constant", CDNA3_UP,
        [WRITES_SGPR, VALU.using(Use::VALUE, File::SGPR_OR_VCC)], WaitStates(2), CDNA3_MANUAL),
    // The manual asks for 2 before a constant and none before a carry, and does not say which a condition is. rocRoller
    // leaves at least 1, and Composable Kernel's conversion to bf16 has just 1.
    rule("an SGPR from the VALU as the condition of `v_cndmask`", CDNA3_UP, [WRITES_SGPR, CONDITION], WaitStates(1), ROCROLLER),
    rule("an SGPR from the VALU as the condition of `v_cndmask`, if that counts as a constant", CDNA3_UP,
        [WRITES_SGPR, CONDITION], WaitStates(2), CDNA3_MANUAL).disputed(),
    rule("EXEC from the VALU as a VALU constant", CDNA3_UP,
        [WRITES_EXEC, VALU.using(Use::VALUE, File::EXEC)], WaitStates(2), CDNA3_MANUAL),
    rule("an access to one lane after the VALU has written EXEC", CDNA3_UP,
        [WRITES_EXEC, any(&[Class::READLANE, Class::READFIRSTLANE, Class::WRITELANE])], WaitStates(4), CDNA3_MANUAL),
    rule("a VGPR from the VALU in `v_readlane`", CDNA3_UP,
        [WRITES_VGPR, any(&[Class::READLANE, Class::READFIRSTLANE]).using(Use::SRC0, File::VECTOR)], WaitStates(1), CDNA3_MANUAL),
    rule("a result that SDWA or `op_sel` has moved", CDNA3_UP,
        [any(&[Class::MOVES_RESULT]).writes(File::VECTOR), VALU.reads(File::VECTOR)], WaitStates(1), CDNA3_MANUAL),
    rule("the result of a transcendental", CDNA3_UP,
        [any(&[Class::TRANS]).writes(File::VECTOR), VALU.but(Class::TRANS).reads(File::VECTOR)], WaitStates(1), CDNA3_MANUAL),

    rule("`v_permlane` after the VALU has written EXEC", GFX950, [WRITES_EXEC, any(&[Class::PERMLANE])], WaitStates(4), CDNA4_MANUAL),
    rule("a VGPR from the VALU in `v_permlane`", GFX950,
        [WRITES_VGPR, any(&[Class::PERMLANE]).reads(File::VECTOR)], WaitStates(2), CDNA4_MANUAL),
];

fn is_same_register(first: &Inst, second: &Inst, _: &Subtarget) -> bool {
    hardware_register(first).is_some_and(|register| hardware_register(second) == Some(register))
}

fn writes_resource(first: &Inst, second: &Inst, _: &Subtarget) -> bool {
    let registers = first.registers(Role::Dst).zip(second.registers(Role::Srsrc));
    registers.is_some_and(|(written, resource)| resource.meets(written))
}
