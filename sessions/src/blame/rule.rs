//! Names the pass that is to blame for a rule which needs no run, such as a missing wait state.
//!
//! Code before the pass whose work it is to keep the rule need not keep it. So that pass is to blame if the rule is broken
//! when it ends, and otherwise the first later one after which it is.

use gcndbg_driver::Cancel;
use gcndbg_exec::BrokenRule;
use gcndbg_passes::{StepKind, StepRef};

use super::Cause;
use crate::Recording;

/// How a step has come to be blamed for a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lapse {
    /// It is its work to keep the rule.
    NotKept,
    /// The rule held before it.
    Broken,
}

pub fn find_cause(recording: &Recording, kernel: &str, rule: &BrokenRule, cancel: &Cancel) -> Result<Cause, String> {
    let steps = || recording.compilation.steps();
    let emit = steps().next_back().ok_or("the recording has no steps")?;
    if rule.is_of_descriptor() {
        return Ok(Cause::Rule(emit.into(), Lapse::NotKept));
    }
    let passes: Vec<_> = steps()
        .filter(|step| step.kind() == StepKind::MachinePass && step.function() == Some(&rule.function))
        .collect();
    let is_keeper = |step: &StepRef| step.pass().is_some_and(|pass| rule.is_kept_by(&pass.name));
    let Some(keeper) = passes.iter().rposition(is_keeper) else { return Ok(Cause::NoKeeper) };
    let is_broken_after = |pass: StepRef| {
        let machine = recording.inspector().machine_at(pass.ending().tick?, kernel, Vec::new(), cancel).ok()?;
        rule.is_broken_in(&machine)
    };
    let mut last = is_broken_after(passes[keeper]);
    if last != Some(true) {
        for &pass in passes[keeper + 1..].iter().filter(|pass| pass.ending().changed) {
            last = is_broken_after(pass);
            if last == Some(true) {
                return Ok(Cause::Rule(pass.into(), Lapse::Broken));
            }
        }
    }
    // What cannot be seen in machine IR lies in inline assembly or across a call, and no later pass deals with those.
    Ok(match last {
        Some(false) => Cause::Rule(emit.into(), Lapse::Broken),
        _ => Cause::Rule(passes[keeper].into(), Lapse::NotKept),
    })
}
