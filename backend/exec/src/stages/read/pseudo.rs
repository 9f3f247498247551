//! The names of the machine instructions that do not run as LLVM lowers them: pseudo instructions and branches.

use std::sync::LazyLock;

use gcndbg_isa::Condition;
use gcndbg_passes::ir::RmwOp;
use rustc_hash::FxHashMap;

use super::generic::by_name;
use crate::interpreter::opcode::Arithmetic::{Add, Sub};
use crate::interpreter::opcode::IntOp;
use crate::stages::opcode::Opcode::{self, Branch, Marker, NoEffect};
use crate::stages::opcode::Pseudo::{self, *};
use crate::stages::opcode::{BranchKind, Indirect, MachineKind, Structured};

const fn pseudo(pseudo: Pseudo) -> Opcode {
    Opcode::Pseudo(pseudo)
}

#[rustfmt::skip]
static ROWS: &[(&[&str], Opcode)] = &[
    // Copies and constants.
    (&["COPY", "PRED_COPY"], pseudo(Copy)),
    (&["COPY_TO_REGCLASS"], pseudo(CopyToRegClass)),
    (&["V_SET_INACTIVE_B32"], pseudo(SetInactive)),
    (&["STRICT_WWM"], pseudo(StrictWwm)),
    (&["WWM_COPY"], pseudo(WholeWaveCopy)),
    (&["AV_MOV_B32_IMM_PSEUDO", "S_INVERSE_BALLOT_U32", "S_INVERSE_BALLOT_U64"], pseudo(Move)),
    (&["V_MOV_B64_PSEUDO", "S_MOV_B64_IMM_PSEUDO", "AV_MOV_B64_IMM_PSEUDO"], pseudo(Move64)),
    (&["IMPLICIT_DEF"], pseudo(ImplicitDef)),
    (&["EXTRACT_SUBREG"], pseudo(ExtractSubreg)),
    (&["INSERT_SUBREG"], pseudo(InsertSubreg)),
    (&["SUBREG_TO_REG"], pseudo(SubregToReg)),
    (&["REG_SEQUENCE"], pseudo(RegSequence)),
    (&["SI_PC_ADD_REL_OFFSET", "SI_PC_ADD_REL_OFFSET64"], pseudo(PcRelative)),
    (&["S_GETPC_B64", "S_GETPC_B64_pseudo"], pseudo(GetPc)),
    (&["GET_GROUPSTATICSIZE"], pseudo(GroupStaticSize)),
    (&["SI_INIT_M0"], pseudo(InitM0)),
    (&["SI_SPILL_S32_TO_VGPR"], pseudo(SpillToLane)),
    (&["SI_RESTORE_S32_FROM_VGPR"], pseudo(RestoreFromLane)),
    // Arithmetic.
    (&["S_ADD_U64_PSEUDO", "V_ADD_U64_PSEUDO"], pseudo(Int64(IntOp::ADD))),
    (&["S_SUB_U64_PSEUDO", "V_SUB_U64_PSEUDO"], pseudo(Int64(IntOp::SUB))),
    (&["S_MUL_U64_U32_PSEUDO", "S_MUL_I64_I32_PSEUDO"], pseudo(Int64(IntOp::MUL))),
    (&["S_UADDO_PSEUDO"], pseudo(WithCarry { arithmetic: Add, takes_carry: false })),
    (&["S_USUBO_PSEUDO"], pseudo(WithCarry { arithmetic: Sub, takes_carry: false })),
    (&["S_ADD_CO_PSEUDO"], pseudo(WithCarry { arithmetic: Add, takes_carry: true })),
    (&["S_SUB_CO_PSEUDO"], pseudo(WithCarry { arithmetic: Sub, takes_carry: true })),
    (&["V_ADD_CO_U32_e32"], pseudo(CarryToVcc(Add))),
    (&["V_SUB_CO_U32_e32"], pseudo(CarryToVcc(Sub))),
    (&["V_CNDMASK_B64_PSEUDO"], pseudo(Cndmask64)),
    (&["FPTRUNC_ROUND_F16_F32_PSEUDO", "FPTRUNC_ROUND_F16_F32_PSEUDO_t16_e64"], pseudo(FptruncRoundToF16)),
    (&["FPTRUNC_ROUND_F16_F32_PSEUDO_fake16_e32"], pseudo(FptruncRoundToF16)),
    (&["FPTRUNC_ROUND_F32_F64_PSEUDO"], pseudo(FptruncRoundToF32)),
    (&["WAVE_REDUCE_ADD_PSEUDO_I32", "WAVE_REDUCE_ADD_PSEUDO_U64"], pseudo(WaveReduce(RmwOp::Add))),
    (&["WAVE_REDUCE_SUB_PSEUDO_I32", "WAVE_REDUCE_SUB_PSEUDO_U64"], pseudo(WaveReduce(RmwOp::Sub))),
    (&["WAVE_REDUCE_AND_PSEUDO_B32", "WAVE_REDUCE_AND_PSEUDO_B64"], pseudo(WaveReduce(RmwOp::And))),
    (&["WAVE_REDUCE_OR_PSEUDO_B32", "WAVE_REDUCE_OR_PSEUDO_B64"], pseudo(WaveReduce(RmwOp::Or))),
    (&["WAVE_REDUCE_XOR_PSEUDO_B32", "WAVE_REDUCE_XOR_PSEUDO_B64"], pseudo(WaveReduce(RmwOp::Xor))),
    (&["WAVE_REDUCE_MIN_PSEUDO_I32", "WAVE_REDUCE_MIN_PSEUDO_I64"], pseudo(WaveReduce(RmwOp::Min))),
    (&["WAVE_REDUCE_MAX_PSEUDO_I32", "WAVE_REDUCE_MAX_PSEUDO_I64"], pseudo(WaveReduce(RmwOp::Max))),
    (&["WAVE_REDUCE_UMIN_PSEUDO_U32", "WAVE_REDUCE_UMIN_PSEUDO_U64"], pseudo(WaveReduce(RmwOp::UMin))),
    (&["WAVE_REDUCE_UMAX_PSEUDO_U32", "WAVE_REDUCE_UMAX_PSEUDO_U64"], pseudo(WaveReduce(RmwOp::UMax))),
    (&["INLINEASM"], pseudo(InlineAsm)),
    // Calls.
    (&["SI_CALL", "SI_CALL_ISEL"], pseudo(Call)),
    (&["SI_TCRETURN"], pseudo(TailCall)),
    (&["SI_RETURN"], pseudo(Return)),
    (&["S_SETPC_B64_return"], pseudo(ReturnToAddress)),
    // Control flow.
    (&["PHI"], Opcode::Phi),
    (&["SI_IF"], Opcode::Structured(Structured::If)),
    (&["SI_ELSE"], Opcode::Structured(Structured::Else)),
    (&["SI_IF_BREAK"], Opcode::Structured(Structured::IfBreak)),
    (&["SI_LOOP"], Opcode::Structured(Structured::Loop)),
    (&["SI_END_CF"], Opcode::Structured(Structured::EndCf)),
    (&["S_BRANCH"], Branch(BranchKind::Always)),
    (&["S_CBRANCH_EXECNZ", "SI_WATERFALL_LOOP"], Branch(BranchKind::On(Condition::Execnz))),
    (&["S_CBRANCH_EXECZ"], Branch(BranchKind::On(Condition::Execz))),
    (&["S_CBRANCH_VCCNZ"], Branch(BranchKind::On(Condition::Vccnz))),
    (&["S_CBRANCH_VCCZ"], Branch(BranchKind::On(Condition::Vccz))),
    (&["S_CBRANCH_SCC0"], Branch(BranchKind::On(Condition::Scc0))),
    (&["S_CBRANCH_SCC1"], Branch(BranchKind::On(Condition::Scc1))),
    // No effect. A soft wait is a request to `si-insert-waitcnts`.
    (&["ADJCALLSTACKUP", "ADJCALLSTACKDOWN", "CFI_INSTRUCTION", "KILL", "FAKE_USE", "SI_MASKED_UNREACHABLE"], NoEffect),
    // `si-insert-waitcnts` makes waits of these.
    (&["ASYNCMARK", "WAIT_ASYNCMARK"], NoEffect),
    (&["ATOMIC_FENCE", "MEMBARRIER", "WAVE_BARRIER", "SCHED_BARRIER", "SCHED_GROUP_BARRIER", "IGLP_OPT"], NoEffect),
    (&["S_WAITCNT_soft", "S_WAITCNT_VSCNT_soft", "S_WAITCNT_lds_direct", "S_WAIT_XCNT_soft"], NoEffect),
    (&["S_WAIT_LOADCNT_soft", "S_WAIT_STORECNT_soft", "S_WAIT_DSCNT_soft", "S_WAIT_KMCNT_soft"], NoEffect),
    (&["S_WAIT_SAMPLECNT_soft", "S_WAIT_BVHCNT_soft"], NoEffect),
    (&["DBG_VALUE", "DBG_VALUE_LIST", "DBG_INSTR_REF", "DBG_PHI", "DBG_LABEL"], Marker),
    (&["BUNDLE", "LIFETIME_START", "LIFETIME_END"], Marker),
];

/// The families whose names end in the length of a vector, as in `SI_INDIRECT_SRC_V4`, with the bits of an element.
const INDIRECT: [(&str, Indirect, u32); 7] = [
    ("SI_INDIRECT_SRC", Indirect::Read, 32),
    ("SI_INDIRECT_DST", Indirect::Write, 32),
    ("V_INDIRECT_REG_READ_GPR_IDX_B32", Indirect::ReadGprIdx, 32),
    ("V_INDIRECT_REG_WRITE_GPR_IDX_B32", Indirect::WriteGprIdx, 32),
    ("V_INDIRECT_REG_WRITE_MOVREL_B32", Indirect::WriteMovrel, 32),
    ("S_INDIRECT_REG_WRITE_MOVREL_B32", Indirect::WriteMovrel, 32),
    ("S_INDIRECT_REG_WRITE_MOVREL_B64", Indirect::WriteMovrel, 64),
];

static BY_NAME: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| by_name(ROWS));

/// A machine node, or an instruction that is not generic. One with no row runs as LLVM lowers it, or else not at all.
pub fn named(name: &str) -> Opcode {
    let known = BY_NAME.get(name).copied().or_else(|| spill(name).or_else(|| indirect(name)).map(pseudo));
    known.unwrap_or_else(|| Opcode::Machine(machine_kind(name)))
}

/// As in `SI_SPILL_V128_SAVE` or `SI_SPILL_WWM_AV32_RESTORE`.
fn spill(name: &str) -> Option<Pseudo> {
    let (class, "SAVE" | "RESTORE") = name.strip_prefix("SI_SPILL_")?.rsplit_once('_')? else { return None };
    // From LLVM 23 on, the save of a preserved register also tells the unwinder of it.
    let class = class.strip_suffix("_CFI").unwrap_or(class);
    match class.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "S" => Some(Spill { is_scalar: true, is_whole_wave: false }),
        "V" | "A" | "AV" => Some(Spill { is_scalar: false, is_whole_wave: false }),
        "WWM_V" | "WWM_AV" => Some(Spill { is_scalar: false, is_whole_wave: true }),
        _ => None,
    }
}

fn indirect(name: &str) -> Option<Pseudo> {
    let (family, length) = name.rsplit_once("_V")?;
    length.parse::<u32>().ok()?;
    INDIRECT.iter().find(|(own, ..)| *own == family).map(|&(_, kind, bits)| Pseudo::Indirect(kind, bits))
}

fn machine_kind(name: &str) -> MachineKind {
    match name.rsplit_once('_') {
        _ if name.starts_with("V_MOVREL") || name.starts_with("S_MOVREL") => MachineKind::Movrel,
        Some((_, "term")) => MachineKind::Terminator,
        Some((_, "sdwa")) => MachineKind::Sdwa,
        _ => MachineKind::Plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_has_only_the_members_that_are_known() {
        assert_eq!(named("SI_SPILL_WWM_AV32_RESTORE"), pseudo(Spill { is_scalar: false, is_whole_wave: true }));
        assert_eq!(named("SI_SPILL_S1024_SAVE"), pseudo(Spill { is_scalar: true, is_whole_wave: false }));
        assert_eq!(named("S_INDIRECT_REG_WRITE_MOVREL_B64_V8"), pseudo(Pseudo::Indirect(Indirect::WriteMovrel, 64)));
        for name in ["SI_SPILL_X32_SAVE", "SI_INDIRECT_SRC_VX", "KILL_ALL", "S_MUL_U128_PSEUDO"] {
            assert_eq!(named(name), Opcode::Machine(MachineKind::Plain), "{name}");
        }
    }
}
