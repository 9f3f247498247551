//! Late machine IR as a [`Listing`], so that the checks which need no run can be applied after any of the last passes.
//!
//! Calls, returns and inline assembly are lines that cannot be read.

use gcndbg_isa::{Condition, Inst, Subtarget};
use gcndbg_passes::machine::{Instruction, Operand};
use gcndbg_passes::runnable::{InstructionForm, Runnable};

use super::opcode::{BranchKind, Opcode};
use super::read::opcode_of;
use crate::checks::listing::{Flow, Line, Listing};

pub fn listing<'a>(machine: &'a Runnable, subtarget: &Subtarget) -> Listing<'a> {
    let blocks = &machine.function.blocks;
    let is_emitted = |instruction: &&Instruction| !matches!(opcode_of(instruction), Opcode::NoEffect | Opcode::Marker);
    let emitted = |block: usize| blocks[block].instructions.iter().filter(is_emitted);
    let mut starts = vec![0];
    for block in 0..blocks.len() {
        starts.push(starts[block] + emitted(block).count());
    }
    let start_of = |operand: &Operand| {
        let position = blocks.iter().position(|block| *operand == Operand::Block(block.number))?;
        Some(starts[position]).filter(|&start| start < starts[blocks.len()])
    };
    let line = |instruction: &Instruction| {
        let lowered = machine.lowered.get(&InstructionForm::of_instruction(instruction));
        let branch = |is_conditional| {
            instruction
                .operands
                .iter()
                .find_map(start_of)
                .map_or(Flow::End, |target| Flow::Branch { target, is_conditional })
        };
        let (text, flow) = match (opcode_of(instruction), lowered) {
            (Opcode::Branch(BranchKind::On(condition)), _) => (branch_on(condition), branch(true)),
            (Opcode::Branch(_), _) => ("s_branch block", branch(false)),
            (Opcode::Machine(_), Some(lowered)) => (lowered.text.as_str(), Flow::Next),
            _ => ("", Flow::Next),
        };
        let inst = Inst::read(text, subtarget, &|_| Some(0)).ok().or_else(|| Inst::stand_in(text, subtarget));
        let flow = if inst.as_ref().is_some_and(Inst::ends_wave) { Flow::End } else { flow };
        Line { number: None, text, inst, flow, function: 0 }
    };
    let lines: Vec<_> = (0..blocks.len()).flat_map(emitted).map(line).collect();
    let entries = Vec::from_iter((!lines.is_empty()).then_some(0));
    Listing::new(lines, entries, subtarget)
}

fn branch_on(condition: Condition) -> &'static str {
    match condition {
        Condition::Scc0 => "s_cbranch_scc0 block",
        Condition::Scc1 => "s_cbranch_scc1 block",
        Condition::Vccz => "s_cbranch_vccz block",
        Condition::Vccnz => "s_cbranch_vccnz block",
        Condition::Execz => "s_cbranch_execz block",
        Condition::Execnz => "s_cbranch_execnz block",
    }
}
