//! Judges a stage that is still IR, for a [`StageChecker`].
//!
//! The later module is interpreted on the same input. What it stores is put into an emulator's memory, so that the
//! comparison of final code serves for it too.

use std::sync::Arc;

use gcndbg_passes::ir::{Module, Unit, Value};
use rustc_hash::FxHashSet;

use super::StageChecker;
use super::compare::compare;
use super::outcome::{Obstacle, RunOutcome};
use crate::emulator::{LoadedKernel, Memory};
use crate::interpreter::shadow::{LITERAL, Shadow};
use crate::interpreter::{self, Expected, NoSupply, Program, Stored, Watched};
use crate::runtime::call::{Call, caller};
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::kernel::Kernel;
use crate::runtime::stop::Stop;
use crate::stages::UndefPolicy;
use crate::text;

/// The backend may widen a load by this many bytes past either end of a buffer.
const LOAD_WIDENING: i64 = 64;
/// The steps that later IR may take for each of the original's, and on top of those.
const STEPS_PER_ORIGINAL_STEP: u64 = 100;
const SPARE_STEPS: u64 = 1 << 16;

impl StageChecker<'_> {
    /// Runs the kernel of a later module on the input.
    pub(super) fn interpret(&self, module: &Module, traced: Option<WorkItem>) -> Result<Expected, String> {
        let original = &*self.checker.program.unit;
        let mut unit = Unit {
            module: module.clone(),
            triple: original.triple.clone(),
            subtargets: original.subtargets.clone(),
            ..*original
        };
        let kernel = match &self.checker.kernel.call {
            Some(call) => self.caller_in(&mut unit, call)?,
            None => self.kernel_in(&unit)?,
        };
        let mut program = Program::new(Arc::new(unit), self.checker.kernel.subtarget);
        program.watched = traced.map(Watched::Item);
        let mut launch = self.expected.launch.clone();
        for buffer in launch.buffers_mut(&kernel) {
            buffer.start -= LOAD_WIDENING;
            buffer.end += LOAD_WIDENING;
        }
        let steps = self.expected.spent.steps.saturating_mul(STEPS_PER_ORIGINAL_STEP).saturating_add(SPARE_STEPS);
        let limit = self.checker.limit_of_steps(steps);
        Ok(interpreter::run(&program, &kernel, &launch, &mut NoSupply, limit))
    }

    /// Adds the function's caller to a later module.
    fn caller_in(&self, unit: &mut Unit, call: &Call) -> Result<Kernel, String> {
        let original = &self.checker.kernel;
        let position_in = |module: &Module| {
            module.functions.iter().position(|function| function.name == original.name).ok_or("the function is gone")
        };
        let index = position_in(&unit.module)?;
        let before = self.checker.program.function(position_in(&self.checker.program.unit.module)?);
        let now = &unit.module.functions[index];
        if now.result != before.result || now.parameters != before.parameters || now.pointees != before.pointees {
            return Err("the function's type has changed".into());
        }
        let mut kernel = original.clone();
        kernel.index = caller::add(unit, index, call);
        Ok(kernel)
    }

    /// The kernel as a later module has it, with its buffers at the same addresses.
    fn kernel_in(&self, unit: &Unit) -> Result<Kernel, String> {
        let original = &self.checker.kernel;
        let index = unit.module.functions.iter().position(|function| function.name == original.name);
        let mut kernel = Kernel::new(unit, index.ok_or("the kernel is gone")?)?;
        kernel.buffer_align = original.buffer_align;
        // Once the kernel loads its arguments from the kernarg segment, a pass may retype the unused parameters.
        let operands = unit.module.functions[kernel.index].instructions().flat_map(|each| &each.operands);
        let used: FxHashSet<_> = operands
            .filter_map(|each| if let Value::Argument(index) = each { Some(*index as usize) } else { None })
            .collect();
        let has_changed = |&index: &usize| {
            let [now, before] = [&kernel, original].map(|own| &own.parameters[index]);
            now.ty != before.ty || now.offset != before.offset
        };
        if kernel.parameters.len() != original.parameters.len() || used.iter().any(has_changed) {
            return Err("the kernel's parameters have changed".into());
        }
        kernel.parameters = original.parameters.clone();
        Ok(kernel)
    }

    /// Holds a run of later IR to what the original allows.
    pub(super) fn compare_ir(&self, loaded: &LoadedKernel, run: Expected, undef_policy: UndefPolicy) -> RunOutcome {
        if let Some(block) = &self.expected.spin {
            return RunOutcome::beside_spin(block, run.stop);
        }
        match run.stop {
            Some(Stop::Unmodelled { what }) => return RunOutcome::Unfinished(Obstacle::Unmodelled { what }),
            Some(Stop::Invalid(why)) => return RunOutcome::Unfinished(Obstacle::InvalidCode(why)),
            Some(Stop::Limit(limit)) => return RunOutcome::Unfinished(Obstacle::IrLimit(limit)),
            Some(Stop::Trap { at } | Stop::Fault(at)) => return RunOutcome::of_fault(format!("it traps at {at}")),
            Some(Stop::Finding(finding)) => return RunOutcome::of_finding(*finding),
            None => {}
        }
        let mut memory = Memory::new(loaded, &self.expected.launch, 0);
        if let Err(fault) = self.replay_stores(&run, &mut memory, undef_policy) {
            return RunOutcome::of_fault(fault);
        }
        let mut outcome = RunOutcome::of_comparison(compare(self.standard(), loaded, &self.expected, &memory));
        if let RunOutcome::Differs(difference) = &mut outcome {
            difference.fault = run.undefined;
        }
        outcome
    }

    /// Puts what a run of later IR has stored into `memory`. Fails at a store beyond the bounds of the input's buffers.
    fn replay_stores(&self, run: &Expected, memory: &mut Memory, undef_policy: UndefPolicy) -> Result<(), String> {
        let is_compared = |allocation| self.expected.results.iter().any(|(own, _)| own == allocation);
        for (allocation, pages) in run.results.iter().filter(|(allocation, _)| is_compared(allocation)) {
            for (offset, stored) in pages.iter().flat_map(|(start, page)| (start..).zip(page)) {
                let Some(stored) = stored else { continue };
                let has_room = memory.put(allocation, offset, byte_of(stored, undef_policy)).is_some();
                // The final code may have dropped a variable.
                if !has_room && !matches!(allocation, Allocation::Variable(_)) {
                    let name = text::allocation(allocation);
                    return Err(format!("it stores at offset {offset} of {name}, which is out of bounds"));
                }
            }
        }
        Ok(())
    }
}

/// The value of a stored byte. An adversarial run inverts those of its bits that may be anything.
fn byte_of(stored: &Stored, undef_policy: UndefPolicy) -> u8 {
    let shadow = Shadow::of_tag(stored.tag, 0);
    let (open, nondeterminism) = shadow.open_bits();
    let may_be_anything = nondeterminism.allows_any() || shadow.cause() == Some(LITERAL);
    if undef_policy == UndefPolicy::Adversarial && may_be_anything { stored.value ^ open as u8 } else { stored.value }
}
