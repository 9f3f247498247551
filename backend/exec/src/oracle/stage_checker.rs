//! Judges a kernel as it stood at any stage of its compilation, on one input.
//!
//! What the original IR allows on that input is the standard for every stage. A stage that is still IR is
//! [interpreted](super::later_ir). A later stage runs in the emulator, in place of its functions' final code. For example, if
//! the IR after `amdgpu-codegenprepare` is right and the first DAGs are wrong, the fault is in building those.
//!
//! One input says only whether a stage shows this fault. A stage that is `right` here may be wrong on another.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use gcndbg_isa::CodeObject;
use gcndbg_passes::ir::Module;
use rustc_hash::FxHashSet;

use super::compare::Standard;
use super::kernel_checker::{GARBAGE_PATTERNS, KernelChecker};
use super::outcome::{Difference, RunOutcome, run_code};
use super::{Code, FloatCase, FloatCases, Judgement, Verdict};
use crate::emulator::{Emulator, LoadedKernel};
use crate::interpreter::{self, Expected, NoSupply};
use crate::runtime::dispatch::WorkItem;
use crate::runtime::finding::FindingKind;
use crate::runtime::launch::Launch;
use crate::stages::{StagedCode, StagedFunction, UndefPolicy};
use crate::trace::{Subject, Trace, TraceRecord};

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
}
