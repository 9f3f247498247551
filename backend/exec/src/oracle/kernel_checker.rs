//! Judges the final code of one kernel, within a time limit. It keeps the inputs from one compilation to the next, and
//! leaves the verdict to the [`policy`](super::policy).

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gcndbg_isa::{CodeObject, Refusal};

use super::inputs::Inputs;
use super::{Criteria, Interrupted, Judgement, Verdict, policy};
use crate::emulator::{Conditions, Emulator, LoadedKernel};
use crate::interpreter::{Expected, Program};
use crate::runtime::dispatch::Allocation;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::LaunchPlan;
use crate::runtime::stop::Deadline;

/// How many patterns of garbage there are for registers, LDS and scratch to start with.
pub const GARBAGE_PATTERNS: u64 = 4;
/// An odd number with well-mixed bits, which turns a pattern's number into a seed.
const SEED_MULTIPLIER: u64 = 0x9e37_79b9;

/// The instructions that the code may run for each step of the IR. Unoptimized code spends many.
const INSTRUCTIONS_PER_STEP: u64 = 1000;
/// The instructions that it may run on top of those.
const SPARE_INSTRUCTIONS: u64 = 1 << 20;
/// It never runs more than this many times the interpreter's step limit.
const MOST_STEP_LIMITS: u64 = 20;

pub struct KernelChecker {
    pub kernel: Kernel,
    pub program: Arc<Program>,
    /// What is given of each input. It has been fitted to the kernel.
    pub plan: LaunchPlan,
    pub step_limit: u64,
    seed: u64,
    time_limit: Duration,
    /// The inputs so far. What the interpreter makes of them is the same for any code.
    inputs: Mutex<Option<Inputs>>,
}

impl KernelChecker {
    pub fn new(
        program: Arc<Program>,
        kernel: Kernel,
        plan: LaunchPlan,
        criteria: &Criteria,
        time_limit: Duration,
    ) -> Self {
        Self {
            kernel,
            program,
            plan,
            step_limit: criteria.step_limit,
            seed: criteria.seed,
            time_limit,
            inputs: Mutex::default(),
        }
    }

    /// `refusals` are the instructions of the code that cannot be encoded.
    pub fn judge(&self, code: &CodeObject, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let judgement = match LoadedKernel::new(code, &self.kernel) {
            Ok(loaded) => self.judge_loaded(&loaded, refusals, interrupted),
            Err(why) => Judgement::new(Verdict::Unknown, why.to_string()),
        };
        Judgement { kernel: Some(self.kernel.name.clone()), ..judgement }
    }

    /// A buffer argument as the interpreter leaves it on the first input, unless that run is undefined or stops early.
    pub fn interpreter_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        let expected = self.new_inputs().get(0, &self.program, &self.kernel, self.deadline());
        let expected = &expected.as_ref().ok_or("there is no input")?.expected;
        match (&expected.undefined, &expected.stop) {
            (Some(why), _) => Err(why.clone()),
            (None, Some(stop)) => Err(format!("the run has ended with {stop:?}")),
            (None, None) => expected.contents(&Allocation::Argument(argument)).ok_or("that is no buffer".into()),
        }
    }

    /// Whether the IR is undefined on every input that can be found.
    pub fn is_undefined(&self) -> bool {
        let mut inputs = self.new_inputs();
        let deadline = self.deadline();
        let mut all = (0..).map_while(|number| inputs.get(number, &self.program, &self.kernel, deadline));
        all.all(|input| input.expected.undefined.is_some())
    }

    /// The deadline for work that begins now.
    pub fn deadline(&self) -> Deadline {
        Deadline::after(self.time_limit)
    }

    /// The emulator's conditions for a run on the input of `expected`, with the pattern of garbage of this number.
    pub fn conditions(&self, expected: &Expected, garbage: u64) -> Conditions {
        let ample = expected.spent.steps.saturating_mul(INSTRUCTIONS_PER_STEP).saturating_add(SPARE_INSTRUCTIONS);
        Conditions {
            seed: self.seed ^ (garbage % GARBAGE_PATTERNS).wrapping_mul(SEED_MULTIPLIER),
            approximation: None,
            step_limit: ample.min(self.step_limit.saturating_mul(MOST_STEP_LIMITS)),
            deadline: self.deadline(),
        }
    }

    fn judge_loaded(&self, loaded: &LoadedKernel, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let emulator = Emulator::new(loaded);
        let mut judgement = self.judge_in_time(&emulator, interrupted);
        if let Some(why) = first_refusal(&emulator, refusals) {
            // What was run is not what any GPU would run, so neither a match nor a difference says anything.
            return Judgement::new(Verdict::Unknown, why);
        }
        let coverage = emulator.coverage();
        judgement.instructions_reached = coverage.reached;
        judgement.instructions = coverage.total;
        judgement.assumptions.extend(emulator.assumptions());
        judgement
    }

    fn judge_in_time(&self, emulator: &Emulator, interrupted: Interrupted) -> Judgement {
        let mut kept = self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = self.deadline();
        let inputs = kept.get_or_insert_with(|| self.new_inputs());
        let judgement = policy::judge(self, emulator, inputs, deadline, interrupted);
        if !deadline.has_passed() {
            return judgement;
        }
        // A run that was cut short must not pass for an input's result later.
        *kept = None;
        let seconds = self.time_limit.as_secs_f64();
        Judgement::new(Verdict::Unknown, format!("the check ran past the time limit of {seconds} s (--time-limit)"))
    }

    fn new_inputs(&self) -> Inputs {
        let criteria = Criteria { seed: self.seed, step_limit: self.step_limit, ..Criteria::default() };
        Inputs::new(&self.program, &self.kernel, self.plan.clone(), &criteria)
    }
}

/// Names the first instruction that the assembler has refused, of all in the functions that were entered.
fn first_refusal(emulator: &Emulator, refusals: &[Refusal]) -> Option<String> {
    if refusals.is_empty() {
        return None;
    }
    emulator.entered_functions().into_iter().flatten().find_map(|line| {
        let refusal = refusals.iter().find(|refusal| refusal.line == emulator.kernel.code.lines[line].number)?;
        Some(format!("{} cannot be encoded: {}", emulator.kernel.label(line), refusal.message))
    })
}
