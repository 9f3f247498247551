//! Judges the final code of one kernel, within a time limit. It keeps the inputs from one compilation to the next, and
//! leaves the verdict to the [`policy`](super::policy).

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use gcndbg_isa::{CodeObject, Refusal};

use super::inputs::{Input, Inputs, Survey, is_defined};
use super::large_launch::{self, Batches, Progress};
use super::outcome::RunOutcome;
use super::{Criteria, Interrupted, Judgement, Verdict, code, policy};
use crate::emulator::{Conditions, Emulator, LoadedKernel};
use crate::interpreter::{Expected, Program, Work};
use crate::runtime::dispatch::Allocation;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Launch, LaunchPlan};
use crate::runtime::stop::Deadline;

/// How many patterns of garbage there are for registers, LDS and scratch to start with.
pub const GARBAGE_PATTERNS: u64 = 4;
/// An odd number with well-mixed bits, which turns a pattern's number into a seed.
const SEED_MULTIPLIER: u64 = 0x9e37_79b9;

/// The instructions that the code may run, of which the lesser bound holds. Unoptimized code spends many on a step of the
/// IR, and so does a wide division, but not all through a long run.
const SHORT_RUN_BOUND: InstructionBound = InstructionBound { spare: 1 << 20, per_step: 1000 };
const LONG_RUN_BOUND: InstructionBound = InstructionBound { spare: 1 << 24, per_step: 50 };
/// It never runs more than this many times the interpreter's step limit.
const MOST_STEP_LIMITS: u64 = 20;

pub struct KernelChecker {
    pub kernel: Kernel,
    pub program: Arc<Program>,
    /// What is given of each input. It has been fitted to the kernel.
    pub plan: LaunchPlan,
    /// The user's choices, without the launch.
    pub criteria: Criteria,
    time_limit: Duration,
    /// The inputs so far. What the interpreter makes of them is the same for any code.
    inputs: Mutex<Option<KeptInputs>>,
    /// How a launch that is too large for one run is split.
    batches: OnceLock<Option<Batches>>,
    pub progress: Progress,
    /// What a sample leaves out, where inputs are generated.
    left_out: Option<String>,
}

pub struct KeptInputs {
    pub inputs: Inputs,
    /// The last input that has shown a fault, with its number. It is likely to show it in the next compilation too.
    pub last_failing: Option<(usize, Arc<Input>)>,
}

/// So many instructions for each step of the IR, and some to spare.
struct InstructionBound {
    spare: u64,
    per_step: u64,
}

impl KernelChecker {
    pub fn new(
        program: Arc<Program>,
        kernel: Kernel,
        mut plan: LaunchPlan,
        criteria: &Criteria,
        time_limit: Duration,
    ) -> Self {
        let left_out = large_launch::sample_for_generated_inputs(&mut plan, &kernel, criteria);
        Self {
            kernel,
            program,
            plan,
            criteria: Criteria { launch: None, ..criteria.clone() },
            time_limit,
            inputs: Mutex::default(),
            batches: OnceLock::new(),
            progress: Progress::default(),
            left_out,
        }
    }

    /// A checker of the same kernel on a launch that has been fitted to it.
    pub(super) fn on(&self, launch: Launch) -> Self {
        Self::new(Arc::clone(&self.program), self.kernel.clone(), launch.into(), &self.criteria, self.time_limit)
    }

    pub(super) fn batches(&self) -> Option<&Batches> {
        self.batches.get_or_init(|| self.plan_batches()).as_ref()
    }

    /// It is kept for the verdict.
    pub(super) fn first_input(&self) -> Option<Arc<Input>> {
        self.in_time(|kept, deadline| kept.inputs.get(0, deadline))?
    }

    /// Does some work with the inputs that are kept. It is `None` if that runs past the time limit.
    fn in_time<T>(&self, work: impl FnOnce(&mut KeptInputs, Deadline) -> T) -> Option<T> {
        let mut kept = self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = self.deadline();
        let result =
            work(kept.get_or_insert_with(|| KeptInputs { inputs: self.new_inputs(), last_failing: None }), deadline);
        if deadline.has_passed() {
            // A run that was cut short must not pass for an input's result later.
            *kept = None;
            return None;
        }
        Some(result)
    }

    /// `refusals` are the instructions of the code that cannot be encoded.
    pub fn judge(&self, code: &CodeObject, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let mut judgement = match LoadedKernel::new(code, &self.kernel) {
            Ok(loaded) => match self.batches() {
                Some(batches) => self.judge_batches(batches, &loaded, refusals, interrupted),
                None => self.judge_whole(&loaded, refusals, interrupted),
            },
            Err(why) => Judgement::new(Verdict::Unknown, why.to_string()),
        };
        judgement.not_checked.extend(self.left_out.clone());
        Judgement { kernel: Some(self.kernel.name.clone()), ..judgement }
    }

    /// A buffer argument as the interpreter leaves it on the first input, unless that run is undefined or stops early.
    pub fn interpreter_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        let input = self.new_inputs().get(0, self.deadline());
        let expected = &input.as_ref().ok_or("there is no input")?.expected;
        match (&expected.undefined, &expected.stop) {
            (Some(why), _) => Err(why.clone()),
            (None, Some(stop)) => Err(format!("the run has ended with {stop:?}")),
            (None, None) => expected.contents(&Allocation::Argument(argument)).ok_or("that is no buffer".into()),
        }
    }

    /// Whether the IR is undefined on every input that can be found.
    pub fn is_undefined(&self) -> bool {
        self.all_inputs().all(|input| input.expected.undefined.is_some())
    }

    /// The inputs of a verdict that are defined and run to their end, drawn as they are asked for.
    pub(super) fn defined_inputs(&self) -> impl Iterator<Item = Arc<Input>> {
        self.all_inputs().filter(|input| is_defined(&input.expected))
    }

    fn all_inputs(&self) -> impl Iterator<Item = Arc<Input>> {
        let mut inputs = self.new_inputs();
        let deadline = self.deadline();
        (0..).map_while(move |number| inputs.get(number, deadline))
    }

    /// The deadline for work that begins now.
    pub fn deadline(&self) -> Deadline {
        Deadline::after(self.time_limit)
    }

    /// The limit for a run of the interpreter that begins now, and may take any effort.
    pub(super) fn limit_of_steps(&self, steps: u64) -> Work {
        Work { steps, effort: u64::MAX, deadline: self.deadline() }
    }

    /// The emulator's conditions for a run on the input of `expected`, with the pattern of garbage of this number.
    pub fn conditions(&self, expected: &Expected, garbage: u64) -> Conditions<'static> {
        let ample = SHORT_RUN_BOUND.on(expected).min(LONG_RUN_BOUND.on(expected));
        Conditions {
            resumes_workgroups: expected.has_resumed_workgroups,
            seed: self.criteria.seed ^ (garbage % GARBAGE_PATTERNS).wrapping_mul(SEED_MULTIPLIER),
            approximation: None,
            substitutes: &[],
            step_limit: ample.min(self.criteria.step_limit.saturating_mul(MOST_STEP_LIMITS)),
            deadline: self.deadline(),
        }
    }

    /// The outcome as a fault, if the code has run on so far beyond the IR that it is taken never to end.
    ///
    /// Only [`SHORT_RUN_BOUND`] is that far.
    pub(super) fn with_hang_as_fault(&self, outcome: RunOutcome, expected: &Expected) -> RunOutcome {
        outcome.with_hang_as_fault(|limit| {
            limit >= SHORT_RUN_BOUND.on(expected) && !Survey::of(&self.program, &self.kernel).has_long_steps
        })
    }

    /// Judges in runs of the whole launch. A launch that fails loses the data that the IR does not touch, if the code is
    /// as wrong without them.
    pub(super) fn judge_whole(
        &self,
        loaded: &LoadedKernel,
        refusals: &[Refusal],
        interrupted: Interrupted,
    ) -> Judgement {
        let judgement = self.judge_loaded(loaded, refusals, interrupted);
        if judgement.verdict != Verdict::Wrong || !self.plan.is_complete() {
            return judgement;
        }
        let Some(cut) = self.first_input().and_then(|input| input.expected.cut_launch()) else { return judgement };
        let again = self.on(cut).judge_loaded(loaded, refusals, interrupted);
        if again.verdict == Verdict::Wrong && again.mismatch_count == judgement.mismatch_count {
            again
        } else {
            judgement
        }
    }

    fn judge_loaded(&self, loaded: &LoadedKernel, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let emulator = Emulator::new(loaded);
        let mut judgement = self.judge_in_time(&emulator, interrupted);
        let refused = refused_lines(&emulator, refusals);
        // What was run is not what any GPU would run, so a match says nothing. Nor does a difference, unless the lines
        // have an encoding.
        let stands = judgement.verdict == Verdict::Wrong && refused.iter().all(|(_, refusal)| refusal.has_encoding);
        match refused.first() {
            Some((label, refusal)) if stands => {
                judgement.reason += &format!(". Also, {label} is invalid: {}", refusal.message)
            }
            Some((label, refusal)) => {
                let reason = format!("{label} cannot be encoded: {}", refusal.message);
                let findings = refused.iter().map(|(_, refusal)| code::refused(refusal)).collect();
                return Judgement { findings, ..Judgement::new(Verdict::Unknown, reason) };
            }
            None => {}
        }
        let coverage = emulator.coverage();
        judgement.instructions_reached = coverage.reached;
        judgement.instructions = coverage.total;
        judgement.assumptions.extend(emulator.assumptions());
        judgement
    }

    fn judge_in_time(&self, emulator: &Emulator, interrupted: Interrupted) -> Judgement {
        self.in_time(|kept, deadline| policy::judge(self, emulator, kept, deadline, interrupted)).unwrap_or_else(|| {
            let seconds = self.time_limit.as_secs_f64();
            Judgement::new(Verdict::Unknown, format!("the check ran past the time limit of {seconds} s (--time-limit)"))
        })
    }

    fn new_inputs(&self) -> Inputs {
        Inputs::new(&self.program, &self.kernel, self.plan.clone(), &self.criteria)
    }
}

impl InstructionBound {
    /// An atomic counts as a step for each lane, since the code may loop over the lanes or try a `cmpswap` again for each.
    fn on(&self, expected: &Expected) -> u64 {
        let steps = expected.spent.steps.saturating_add(expected.updates);
        steps.saturating_mul(self.per_step).saturating_add(self.spare)
    }
}

/// The instructions that the assembler has refused in the functions that were entered, each with its label.
fn refused_lines<'a>(emulator: &Emulator, refusals: &'a [Refusal]) -> Vec<(String, &'a Refusal)> {
    if refusals.is_empty() {
        return Vec::new();
    }
    let refused = |line: usize| {
        let refusal = refusals.iter().find(|refusal| refusal.line == emulator.kernel.code.lines[line].number)?;
        Some((emulator.kernel.label(line), refusal))
    };
    emulator.entered_functions().into_iter().flatten().filter_map(refused).collect()
}
