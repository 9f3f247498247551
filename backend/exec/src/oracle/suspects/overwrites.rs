//! Finds results in VGPRs that are overwritten before anything can read them.
//!
//! A compiler leaves no such instruction, so either it or the one that overwrites it has the wrong destination. A result
//! that fills half of a register is followed on its own. A conditional branch ends the search, since the other way may
//! read the result.

use gcndbg_isa::{Access, Halves, Inst, RegisterRange, Semantics};
use rustc_hash::FxHashMap;

use super::flow::is_conditional_branch;
use crate::history::{History, StepId};

/// A step's result in one register, which nothing has read yet.
struct Unread {
    step: StepId,
    /// The halves that still hold it.
    held: Halves,
}

pub struct Overwrite {
    /// The step whose result is lost, and the one that overwrites it.
    pub lost: StepId,
    pub by: StepId,
}

pub fn find(history: &History) -> Vec<Overwrite> {
    let mut overwrites = Vec::new();
    for wave in &history.waves {
        let mut unread = FxHashMap::<RegisterRange, Vec<Unread>>::default();
        for &id in &wave.steps {
            let inst = history.inst(id);
            let exec = history.steps[id].exec;
            if is_conditional_branch(inst) {
                unread.clear();
            }
            for (register, read) in vector_registers(inst.uses(&history.subtarget)) {
                unread.entry(register).or_default().retain(|result| !result.held.intersects(read));
            }
            for (register, written) in vector_registers(inst.defs()) {
                let results = unread.entry(register).or_default();
                results.retain(|result| history.steps[result.step].exec & !exec == 0 && !keeps_lanes(inst));
                results.iter_mut().for_each(|result| result.held.remove(written));
                let gone = results.extract_if(.., |result| result.held.is_empty());
                overwrites.extend(gone.map(|result| Overwrite { lost: result.step, by: id }));
                if exec != 0 && !may_bring_more_than_is_needed(inst) {
                    results.push(Unread { step: id, held: written });
                }
            }
        }
    }
    overwrites
}

fn vector_registers(accesses: Vec<Access>) -> impl Iterator<Item = (RegisterRange, Halves)> {
    let vectors = accesses.into_iter().filter(|access| !access.registers.is_scalar());
    vectors.flat_map(|access| access.registers.each().map(move |register| (register, access.halves)))
}

/// Whether some active lanes of its destination may stay as they were.
fn keeps_lanes(inst: &Inst) -> bool {
    inst.modifiers.dpp.is_some() || matches!(inst.opcode.semantics, Semantics::CrossLane(_))
}

/// So it is with a wide load, and with 64-bit arithmetic of which one half is wanted.
fn may_bring_more_than_is_needed(inst: &Inst) -> bool {
    let is_wide = inst.defs().iter().any(|def| def.registers.count > 1 && !def.registers.is_scalar());
    is_wide && !matches!(inst.opcode.semantics, Semantics::Matrix(_))
}
