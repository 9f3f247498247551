//! Judges one kernel: runs its code on each input, and weighs what comes of them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gcndbg_isa::{CodeObject, Refusal};

use super::compare::{Comparison, compare};
use super::report::{Judgement, Verdict};
use super::{Criteria, Interrupted};
use crate::checks;
use crate::emulator::{Conditions, Coverage, Emulator, LoadedKernel, Observer, Run};
use crate::interpreter::{Expected, Program};
use crate::ops::Rounding;
use crate::oracle::inputs::{Search, Survey};
use crate::runtime::dispatch::Allocation;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::LaunchPlan;
use crate::runtime::stop::{Deadline, Stop};
use crate::stages::StagedCode;
use crate::text::{self, count};

/// How many patterns of dirt there are. A given input gets each, so that one which was written out fails again.
pub const DIRTS: u64 = 4;
const CHEAP_RUN: u64 = 200_000;
const LEAST_PERCENT_REACHED: usize = 10;

pub struct KernelChecker {
    pub kernel: Kernel,
    pub program: Arc<Program>,
    plan: LaunchPlan,
    seed: u64,
    pub step_limit: u64,
    time_limit: Duration,
    /// The reference's side is the same for any assembly, so it is kept.
    inputs: Mutex<Option<Inputs>>,
}

struct Inputs {
    survey: Survey,
    search: Search,
    found: Vec<Expected>,
    /// The last that showed a fault. It is likely to show it in the next assembly too.
    telling: Option<usize>,
}

pub enum Outcome {
    Same,
    Differs(Comparison, Option<String>),
    /// Another input may do better.
    Undecided(String),
    Unmodelled(String),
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
            seed: criteria.seed,
            step_limit: criteria.step_limit,
            time_limit,
            inputs: Mutex::default(),
        }
    }

    /// For work that begins now.
    pub fn deadline(&self) -> Deadline {
        Deadline::after(self.time_limit)
    }

    /// `refusals` are the instructions of the code that cannot be encoded.
    pub fn judge(&self, code: &CodeObject, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let judgement = match LoadedKernel::new(code, &self.kernel) {
            Ok(loaded) => self.judge_loaded(&loaded, refusals, interrupted),
            Err(why) => Judgement::new(Verdict::Unknown, why.to_string()),
        };
        Judgement { kernel: Some(self.kernel.name.clone()), ..judgement }
    }

    fn judge_loaded(&self, loaded: &LoadedKernel, refusals: &[Refusal], interrupted: Interrupted) -> Judgement {
        let emulator = Emulator::new(loaded);
        let mut judgement = self.weigh_in_time(&emulator, interrupted);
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

    fn weigh_in_time(&self, emulator: &Emulator, interrupted: Interrupted) -> Judgement {
        let mut inputs = self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = self.deadline();
        let known = inputs.get_or_insert_with(|| self.no_inputs());
        let judgement = self.weigh(known, emulator, deadline, &|| interrupted() || deadline.has_passed());
        if !deadline.has_passed() {
            return judgement;
        }
        // A run that was cut short must not pass for an input's result later.
        *inputs = None;
        let seconds = self.time_limit.as_secs_f64();
        Judgement::new(Verdict::Unknown, format!("the check ran past the time limit of {seconds} s (--time-limit)"))
    }

    fn weigh(
        &self,
        inputs: &mut Inputs,
        emulator: &Emulator,
        deadline: Deadline,
        interrupted: Interrupted,
    ) -> Judgement {
        let Inputs { survey, search, found, telling } = inputs;
        let mut judgement = Judgement::new(Verdict::Right, "");
        let (mut first_right, mut has_stored, mut undecided, mut unmodelled) = (None, false, Vec::new(), None);
        let first = *telling;
        for number in first.into_iter().chain((0..).filter(|&number| Some(number) != first)) {
            if interrupted() {
                return Judgement::new(Verdict::Unknown, "the check was interrupted");
            }
            if number == found.len() {
                let Some(next) = search.next(&self.program, &self.kernel, survey, deadline) else { break };
                found.push(next);
            }
            let expected = &found[number];
            match (&expected.stop, &expected.undefined) {
                (Some(Stop::Unmodelled { what }), None) => _ = unmodelled.get_or_insert_with(|| not_modelled(what)),
                (None, None) => match self.run(emulator, expected, number, &mut judgement) {
                    Outcome::Same => {
                        (first_right, has_stored) = (first_right.or(Some(number)), has_stored || expected.has_stored());
                        judgement.inputs += 1;
                    }
                    Outcome::Differs(comparison, fault) => {
                        *telling = Some(number);
                        let reason = fault.unwrap_or_else(|| comparison.summary());
                        let source = if self.is_given() {
                            String::new()
                        } else {
                            format!(", on generated input {}{}", number + 1, self.guessed_workgroup(expected))
                        };
                        return self.about(
                            expected,
                            Verdict::Wrong,
                            reason + &source,
                            comparison,
                            Judgement { inputs: judgement.inputs + 1, ..judgement },
                        );
                    }
                    Outcome::Undecided(why) => undecided.push(why),
                    Outcome::Unmodelled(why) => _ = unmodelled.get_or_insert(why),
                },
                _ => {}
            }
        }

        if let Some(workgroup) = search.found_workgroup {
            let shape = text::shape(workgroup);
            judgement
                .assumptions
                .insert(format!("the workgroup is {shape}, the first shape found in which the IR is defined"));
        }
        let Coverage { reached, total } = emulator.coverage();
        let tried = format!(
            "{}, which reached {reached} of its {} ({}%)",
            count(judgement.inputs, "input"),
            count(total, "instruction"),
            100 * reached / total.max(1)
        );
        let (verdict, reason) = match (unmodelled, first_right, undecided.first()) {
            (Some(why), ..) => (Verdict::Unknown, why),
            (_, _, Some(why)) if undecided.len() > 3 * judgement.inputs => (Verdict::Unknown, why.clone()),
            (_, None, _) => return self.without_a_defined_input(emulator, found, judgement),
            _ if 100 * reached < LEAST_PERCENT_REACHED * total => {
                (Verdict::Unknown, format!("almost nothing ran on {tried}"))
            }
            _ if survey.has_stores && !has_stored => (Verdict::Unknown, format!("it stored nothing on {tried}")),
            (.., None) => (Verdict::Right, format!("the code agrees with the IR on {tried}")),
            (.., Some(why)) => {
                judgement
                    .assumptions
                    .insert(format!("{} could not be decided, as in: {why}", count(undecided.len(), "other input")));
                (Verdict::Right, format!("the code agrees with the IR on {tried}"))
            }
        };
        Judgement {
            verdict,
            reason,
            launch: first_right.map(|number| found[number].launch.clone().with_numbers(&self.kernel)),
            ..judgement
        }
    }

    pub fn interpreter_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        let Inputs { survey, mut search, .. } = self.no_inputs();
        let expected = search.next(&self.program, &self.kernel, &survey, self.deadline()).ok_or("there is no input")?;
        match (expected.stop.as_ref(), &expected.undefined) {
            (None, None) => expected.contents(&Allocation::Argument(argument)).ok_or("that is no buffer".into()),
            (stop, undefined) => Err(undefined.clone().unwrap_or(format!("{stop:?}"))),
        }
    }

    pub fn is_undefined(&self) -> bool {
        let Inputs { survey, mut search, .. } = self.no_inputs();
        let deadline = self.deadline();
        std::iter::from_fn(|| search.next(&self.program, &self.kernel, &survey, deadline))
            .all(|expected| expected.undefined.is_some())
    }

    fn no_inputs(&self) -> Inputs {
        let survey = Survey::of(&self.program, &self.kernel);
        let search = Search::new(self.seed, self.step_limit, self.plan.clone(), &survey);
        Inputs { survey, search, found: Vec::new(), telling: None }
    }

    fn is_given(&self) -> bool {
        self.plan.is_complete()
    }

    /// Names the input's workgroup, unless that was given.
    fn guessed_workgroup(&self, expected: &Expected) -> String {
        match self.plan.workgroup {
            Some(_) => String::new(),
            None => format!(", with a guessed --workgroup of {}", text::shape(expected.launch.workgroup)),
        }
    }

    /// An undefined input is run all the same, since its differences are what the user has to go on.
    fn without_a_defined_input(&self, emulator: &Emulator, found: &[Expected], mut judgement: Judgement) -> Judgement {
        let stopped = found.iter().find_map(|expected| expected.stop.as_ref().filter(|_| expected.undefined.is_none()));
        let undefined = found
            .iter()
            .enumerate()
            .filter_map(|(number, expected)| Some((number, expected, expected.undefined.as_ref()?)));
        let (Some((number, expected, why)), None) =
            (undefined.min_by_key(|(_, expected, _)| expected.stop.is_some()), stopped)
        else {
            return Judgement::new(
                Verdict::Unknown,
                match stopped {
                    Some(Stop::Trap { at: place }) => format!("the IR traps at {place}"),
                    Some(Stop::Limit(limit)) => format!("the IR has not ended at the limit of {limit}"),
                    _ => "no input could be run".into(),
                },
            );
        };
        let mut reason = if self.is_given() {
            why.clone()
        } else {
            format!("no defined input was found. On one{}, {why}", self.guessed_workgroup(expected))
        };
        let (differs, comparison) =
            match expected.stop.is_none().then(|| self.run(emulator, expected, number, &mut judgement)) {
                Some(Outcome::Same) => (Some(false), Comparison::default()),
                Some(Outcome::Differs(comparison, fault)) => {
                    reason +=
                        &fault.map_or(String::new(), |fault| format!(". When the code is run all the same, {fault}"));
                    (Some(true), comparison)
                }
                _ => (None, Comparison::default()),
            };
        self.about(expected, Verdict::Undefined, reason, comparison, Judgement { differs, ..judgement })
    }

    fn about(
        &self,
        expected: &Expected,
        verdict: Verdict,
        reason: String,
        comparison: Comparison,
        judgement: Judgement,
    ) -> Judgement {
        let Comparison { mismatches, mismatch_count, summaries, .. } = comparison;
        let launch = Some(expected.launch.clone().with_numbers(&self.kernel));
        Judgement { verdict, reason, mismatches, mismatch_count, summaries, launch, ..judgement }
    }

    fn run(&self, emulator: &Emulator, expected: &Expected, number: usize, judgement: &mut Judgement) -> Outcome {
        let repeats = if self.is_given() && expected.spent.steps < CHEAP_RUN { DIRTS } else { 1 };
        for dirt in (number as u64..).take(repeats as usize) {
            let conditions = self.conditions(expected, dirt);
            let outcome = self.run_once(emulator, None, expected, conditions, judgement);
            let Outcome::Differs(..) = outcome else {
                if let Outcome::Same = outcome { continue } else { return outcome }
            };
            if let (Some(fork), None) = (&expected.open_choice, &expected.undefined) {
                return Outcome::Undecided(format!("the results differ, but {fork}"));
            }
            for rounding in
                [Rounding::Down, Rounding::Up].into_iter().take(if emulator.has_approximated() { 2 } else { 0 })
            {
                let conditions = Conditions { approximation: Some(rounding), ..conditions };
                if !matches!(self.run_once(emulator, None, expected, conditions, judgement), Outcome::Differs(..)) {
                    return Outcome::Undecided(
                        "the results differ, but that depends on the last bit of an approximate instruction".into(),
                    );
                }
            }
            return outcome;
        }
        Outcome::Same
    }

    pub fn conditions(&self, expected: &Expected, dirt: u64) -> Conditions {
        // Unoptimized code spends many instructions on a step.
        let step_limit =
            expected.spent.steps.saturating_mul(1000).saturating_add(1 << 20).min(self.step_limit.saturating_mul(20));
        Conditions {
            seed: self.seed ^ (dirt % DIRTS).wrapping_mul(0x9e37_79b9),
            approximation: None,
            step_limit,
            deadline: self.deadline(),
        }
    }

    pub fn run_once(
        &self,
        emulator: &Emulator,
        staged_code: Option<&StagedCode>,
        expected: &Expected,
        conditions: Conditions,
        judgement: &mut Judgement,
    ) -> Outcome {
        let mut checks = checks::all(&self.kernel.subtarget);
        let mut observers: Vec<_> = checks.iter_mut().map(|check| &mut **check as &mut dyn Observer).collect();
        let Run { memory, stop } = match staged_code {
            Some(staged_code) => {
                staged_code.run(emulator, &expected.launch, conditions, &mut observers, &Default::default())
            }
            None => emulator.run(&expected.launch, conditions, &mut observers),
        };
        let comparison = match stop {
            Some(Stop::Fault(fault) | Stop::Trap { at: fault }) => {
                return Outcome::Differs(Comparison::default(), Some(fault));
            }
            Some(Stop::Unmodelled { what }) => return Outcome::Unmodelled(not_modelled(&what)),
            Some(Stop::Invalid(why)) => return Outcome::Unmodelled(why),
            Some(Stop::Limit(limit)) => {
                return Outcome::Unmodelled(format!(
                    "the code has not ended at the limit of {limit}, though the IR ends after {} steps",
                    expected.spent.steps
                ));
            }
            None => compare(&self.program, emulator.kernel, expected, &memory),
        };
        judgement.assumptions.extend(comparison.assumptions.iter().map(|&allowance| allowance.into()));
        match comparison.undecided {
            _ if comparison.mismatch_count > 0 => Outcome::Differs(comparison, None),
            Some(why) => Outcome::Undecided(why),
            None => Outcome::Same,
        }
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

pub fn not_modelled(what: &str) -> String {
    format!("gcndbg does not model {what}")
}
