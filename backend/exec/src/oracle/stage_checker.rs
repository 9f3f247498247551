//! Judges a kernel as it stood at any stage of its compilation, on one input.
//!
//! What the original IR allows on that input is the standard for every stage. A stage that is still IR is interpreted, and
//! what it stores is put into an emulator's memory, so that the same comparison serves. A later stage runs in the emulator,
//! in place of its functions' final code. For example, if the IR after `amdgpu-codegenprepare` is right and the first DAGs
//! are wrong, the fault is in building those.
//!
//! One input says only whether a stage shows this fault. A stage that is `right` here may be wrong on another.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use gcndbg_isa::CodeObject;
use gcndbg_passes::ir::{Module, Unit, Value};
use rustc_hash::FxHashSet;

use super::compare::{Standard, compare};
use super::kernel_checker::{GARBAGE_PATTERNS, KernelChecker};
use super::outcome::{Difference, Obstacle, RunOutcome, run_code};
use super::{Code, FloatCase, FloatCases, Judgement, Verdict};
use crate::emulator::{Emulator, LoadedKernel, Memory};
use crate::interpreter::shadow::{LITERAL, Shadow};
use crate::interpreter::{self, Expected, NoSupply, Program, Stored, Watched};
use crate::runtime::call::{Call, caller};
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::finding::FindingKind;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::stop::Stop;
use crate::stages::{StagedCode, StagedFunction, UndefPolicy};
use crate::text;
use crate::trace::{Subject, Trace, TraceRecord};

/// The backend may widen a load by this many bytes past either end of a buffer.
const LOAD_WIDENING: i64 = 64;
/// The steps that later IR may take for each of the original's, and on top of those.
const STEPS_PER_ORIGINAL_STEP: u64 = 100;
const SPARE_STEPS: u64 = 1 << 16;
/// Tracing an instruction adds a step for its operands and one for its results.
const STEPS_PER_TRACED_INSTRUCTION: u64 = 3;

pub struct StageChecker<'a> {
    pub(super) checker: &'a KernelChecker,
    pub(super) final_code: CodeObject<'a>,
    /// What the original IR allows on the input.
    pub(super) expected: Expected,
    /// How the final code fails on the input, if it does.
    pub(super) failure: Option<Difference>,
    /// The kinds of difference that are set aside.
    ignored: FloatCases,
    /// The pattern of garbage with which the final code fails, if it does.
    pub(super) garbage: u64,
    /// The functions that the final code enters on the input.
    entered: FxHashSet<&'a str>,
    /// Whether the only fault of the final code is that a function changes what it must preserve.
    only_clobbers: bool,
}

/// A whole program as it stood at one stage.
#[derive(Clone)]
pub enum Version {
    Ir(Arc<Module>),
    /// The final code, with these functions as they stood earlier.
    Code(Vec<StagedFunction>),
}

impl<'a> StageChecker<'a> {
    pub(super) fn new(checker: &'a KernelChecker, launch: &Launch, code: Code<'a>) -> Result<Self, String> {
        let launch = launch.fitted(&checker.kernel)?;
        let limit = checker.limit_of_steps(checker.criteria.step_limit);
        let expected = interpreter::run(&checker.program, &checker.kernel, &launch, &mut NoSupply, limit);
        let final_code = code.load(&checker.program.unit.module).map_err(|error| error.to_string())?;
        let ignored = checker.criteria.ignored.clone();
        let mut new = Self {
            checker,
            final_code,
            expected,
            ignored,
            garbage: 0,
            entered: FxHashSet::default(),
            only_clobbers: false,
            failure: None,
        };

        let loaded = new.loaded()?;
        let emulator = Emulator::new(&loaded);
        let failing = (0..GARBAGE_PATTERNS).find_map(|garbage| {
            let outcome = new.run_code(&emulator, None, garbage);
            let RunOutcome::Differs(difference) = checker.with_hang_as_fault(outcome, &new.expected) else {
                return None;
            };
            Some((garbage, difference))
        });
        let starts: FxHashSet<_> = emulator.entered_functions().into_iter().map(|lines| lines.start).collect();
        let entered = new.final_code.functions.iter().filter(|(start, _)| starts.contains(start));
        new.entered = entered.map(|(_, name)| *name).collect();
        new.only_clobbers = failing.is_none() && new.clobbers()?;
        if let Some((garbage, difference)) = failing {
            new.garbage = garbage;
            // A step that only loses the sign of a zero is not what leaves a wrong number beside that.
            if difference.comparison.explaining_cases().is_empty() {
                new.ignored.insert(FloatCase::ZeroSign);
            }
            new.failure = Some(difference);
        }
        Ok(new)
    }

    /// The name of the kernel that it judges.
    pub fn kernel(&self) -> &str {
        &self.checker.kernel.name
    }

    pub fn is_another_kernel(&self, function: &str) -> bool {
        let program = &self.checker.program;
        let index = program.symbol(function).ok().and_then(|symbol| symbol.function);
        index.is_some_and(|index| index != self.checker.kernel.index && program.function(index).is_kernel())
    }

    /// Whether the final code runs this function on the input.
    pub fn has_entered(&self, function: &str) -> bool {
        self.entered.contains(function)
    }

    /// `right`, `wrong` or `unknown`. An adversarial run also spoils what a version leaves open in ways that LLVM's later steps
    /// may rely on: poison, the high half of a 16-bit value, and the order of nodes.
    pub fn judge(&self, version: &Version, undef_policy: UndefPolicy) -> Judgement {
        match self.run(version, undef_policy) {
            Ok(RunOutcome::Agrees) => Judgement::new(Verdict::Right, ""),
            Ok(RunOutcome::Differs(difference)) => {
                let mut judgement = Judgement::new(Verdict::Wrong, difference.reason());
                judgement.findings = Vec::from_iter(difference.finding);
                judgement.mismatches = difference.comparison.mismatches;
                judgement.mismatch_count = difference.comparison.mismatch_count;
                judgement
            }
            Ok(RunOutcome::Unfinished(obstacle)) => Judgement::new(Verdict::Unknown, obstacle.to_string()),
            Ok(RunOutcome::Undecided(why)) | Err(why) => Judgement::new(Verdict::Unknown, why),
        }
    }

    /// Each instruction or node that the work-item with this global id runs, in order, with its values.
    pub fn trace(
        &self,
        version: &Version,
        work_item: &[u32],
        undef_policy: UndefPolicy,
    ) -> Result<Vec<TraceRecord>, String> {
        let item = WorkItem::at(work_item, &self.expected.launch).ok_or("the launch has no such work-item")?;
        match version {
            Version::Ir(module) => {
                let mut records = self.interpret(module, Some(item))?.trace;
                if self.checker.kernel.call.is_some() {
                    let caller = &self.checker.program.function(self.checker.kernel.index).name;
                    records.retain(|record| !matches!(&record.subject, Subject::Instruction(own, _) if own == caller));
                }
                Ok(records)
            }
            Version::Code(functions) => {
                let mut loaded = self.loaded()?;
                let staged_code = StagedCode::new(&mut loaded, &self.checker.program, functions, undef_policy, true);
                let mut conditions = self.checker.conditions(&self.expected, self.garbage);
                conditions.step_limit = conditions.step_limit.saturating_mul(STEPS_PER_TRACED_INSTRUCTION);
                let trace = RefCell::new(Trace { item: Some(item), records: Vec::new() });
                let emulator = Emulator::new(&loaded);
                staged_code.run(&emulator, &self.expected.launch, conditions, &mut [&mut &trace], &trace);
                Ok(trace.take().records)
            }
        }
    }

    fn run(&self, version: &Version, undef_policy: UndefPolicy) -> Result<RunOutcome, String> {
        let mut loaded = self.loaded()?;
        match version {
            Version::Ir(module) => Ok(self.compare_ir(&loaded, self.interpret(module, None)?, undef_policy)),
            Version::Code(_) if self.only_clobbers => {
                Err("only the final code can be held to the registers that a function must preserve".into())
            }
            Version::Code(functions) => {
                let staged_code = StagedCode::new(&mut loaded, &self.checker.program, functions, undef_policy, false);
                let emulator = Emulator::new(&loaded);
                // An even pattern and an odd one put opposite garbage into the bits that a stage leaves open.
                match self.run_code(&emulator, Some(&staged_code), self.garbage) {
                    RunOutcome::Agrees => Ok(self.run_code(&emulator, Some(&staged_code), self.garbage ^ 1)),
                    other => Ok(other),
                }
            }
        }
    }

    /// Whether the final code never ends. Only then is a stage that runs on taken to be wrong.
    pub(super) fn hangs(&self) -> bool {
        let finding = self.failure.as_ref().and_then(|failure| failure.finding.as_ref());
        finding.is_some_and(|finding| finding.kind == FindingKind::Hang)
    }

    pub(super) fn standard(&self) -> Standard<'_> {
        Standard { program: &self.checker.program, ignored: &self.ignored }
    }

    /// A stage is not held to what a function must preserve, since the run itself saves registers for it.
    pub(super) fn loaded(&self) -> Result<LoadedKernel<'_>, String> {
        let mut loaded =
            LoadedKernel::new(&self.final_code, &self.checker.kernel).map_err(|error| error.to_string())?;
        loaded.checks_preserved = false;
        Ok(loaded)
    }

    /// Whether the final code is of a function, and fails when it is held to what it must preserve.
    fn clobbers(&self) -> Result<bool, String> {
        let mut loaded = self.loaded()?;
        loaded.checks_preserved = true;
        let emulator = Emulator::new(&loaded);
        let fails = |garbage| self.run_code(&emulator, None, garbage).differs();
        Ok(self.checker.kernel.call.is_some() && (0..GARBAGE_PATTERNS).any(fails))
    }

    fn run_code(&self, emulator: &Emulator, staged_code: Option<&StagedCode>, garbage: u64) -> RunOutcome {
        let conditions = self.checker.conditions(&self.expected, garbage);
        let outcome =
            run_code(self.standard(), emulator, staged_code, &self.expected, conditions, &mut BTreeSet::new());
        outcome.with_hang_as_fault(|_| self.hangs())
    }

    /// Runs the kernel of a later module on the input.
    fn interpret(&self, module: &Module, traced: Option<WorkItem>) -> Result<Expected, String> {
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
    fn compare_ir(&self, loaded: &LoadedKernel, run: Expected, undef_policy: UndefPolicy) -> RunOutcome {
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
