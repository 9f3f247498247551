//! The policy for verdicts: when a kernel's code is right, wrong, undefined or unknown.
//!
//! A false `wrong` or a false `right` is the worst answer, so whatever is in doubt is `unknown`. The code is run on each
//! input on which the IR is defined and ends. The first row that applies gives the verdict.
//!
//! | If | The verdict is |
//! |---|---|
//! | On some input the code faults, or leaves a value that the IR does not allow | `wrong`, and no more are tried |
//! | On some input the IR or the code needs what is not modelled, or the code is invalid or never ends | `unknown` |
//! | Over three inputs are undecided for each that agrees | `unknown` |
//! | No input could be compared, and the IR traps or runs on without being undefined | `unknown` |
//! | No input could be compared, and the IR is undefined on them | `undefined` |
//! | Under 10% of the code has run, or the IR has stores and none has run | `unknown` |
//! | Otherwise | `right` |
//!
//! An input is undecided if the results differ and the IR may yet allow that, as when it has branched on a value that it
//! leaves open, since the interpreter follows only one way. [`approximation`] says what the error of `v_rcp_f32` and its kin
//! does to a run.
//!
//! `right` is evidence and no proof: a fault that needs one exact value may never be drawn. A time limit, or an instruction
//! that cannot be encoded, overrides all of this with `unknown`, in the [`KernelChecker`].

use std::collections::BTreeSet;

use super::compare::Comparison;
use super::inputs::Inputs;
use super::kernel_checker::{GARBAGE_PATTERNS, KernelChecker};
use super::outcome::{Difference, Obstacle, RunOutcome, run_code};
use super::{Interrupted, Judgement, Verdict, approximation};
use crate::emulator::{Conditions, Coverage, Emulator};
use crate::interpreter::Expected;
use crate::runtime::launch::Launch;
use crate::runtime::stop::{Deadline, Stop};
use crate::text::{self, count};

const LEAST_PERCENT_REACHED: usize = 10;
const MOST_UNDECIDED_PER_AGREEMENT: usize = 3;
/// A given input of fewer steps is run with each pattern of garbage. So a generated input that has failed with one of
/// them fails again when it is read from a launch file.
const CHEAP_RUN_STEPS: u64 = 200_000;

/// The runs of one piece of code, and what they have shown so far.
struct Runs<'a> {
    checker: &'a KernelChecker,
    emulator: &'a Emulator<'a>,
    /// How many inputs the code agrees on, and the number of the first.
    agreements: usize,
    first_agreement: Option<usize>,
    /// Whether the IR has stored anything on one of those.
    has_stored: bool,
    /// The reason for each undecided input.
    undecided: Vec<String>,
    first_obstacle: Option<Obstacle>,
    assumptions: BTreeSet<String>,
}

/// Runs the emulator's kernel on the inputs, drawing more as it needs them, and gives the verdict.
pub fn judge<'a>(
    checker: &'a KernelChecker,
    emulator: &'a Emulator<'a>,
    inputs: &mut Inputs,
    deadline: Deadline,
    interrupted: Interrupted,
) -> Judgement {
    let mut runs = Runs::new(checker, emulator);
    for number in 0.. {
        if interrupted() || deadline.has_passed() {
            return Judgement::new(Verdict::Unknown, "the check was interrupted");
        }
        let Some(input) = inputs.get(number, &checker.program, &checker.kernel, deadline) else { break };
        let expected = &input.expected;
        if let Some(difference) = runs.add(number, expected) {
            return runs.wrong(number, expected, difference);
        }
    }
    runs.conclude(inputs)
}

impl<'a> Runs<'a> {
    fn new(checker: &'a KernelChecker, emulator: &'a Emulator<'a>) -> Self {
        Self {
            checker,
            emulator,
            agreements: 0,
            first_agreement: None,
            has_stored: false,
            undecided: Vec::new(),
            first_obstacle: None,
            assumptions: BTreeSet::new(),
        }
    }

    /// Runs the input of this number, if the IR is defined on it and ends. Returns how the code is wrong on it, if it is.
    fn add(&mut self, number: usize, expected: &Expected) -> Option<Difference> {
        if expected.undefined.is_some() {
            return None;
        }
        let outcome = match &expected.stop {
            None => self.run(number, expected),
            Some(Stop::Unmodelled { what }) => RunOutcome::Unfinished(Obstacle::Unmodelled { what: what.clone() }),
            Some(_) => return None,
        };
        match outcome {
            RunOutcome::Differs(difference) => return Some(difference),
            RunOutcome::Agrees => {
                self.agreements += 1;
                self.first_agreement.get_or_insert(number);
                self.has_stored |= expected.has_stored();
            }
            RunOutcome::Undecided(why) => self.undecided.push(why),
            RunOutcome::Unfinished(obstacle) => {
                self.first_obstacle.get_or_insert(obstacle);
            }
        }
        None
    }

    /// Runs the code on one input, with one pattern of garbage or with each.
    fn run(&mut self, number: usize, expected: &Expected) -> RunOutcome {
        let is_cheap = expected.spent.steps < CHEAP_RUN_STEPS;
        let tries_all = self.is_input_given() && is_cheap;
        for turn in 0..GARBAGE_PATTERNS {
            // Of the lanes that store to one address, an even and an odd pattern let different ones win.
            let needed = if self.emulator.has_chosen_among_lanes.get() { 2 } else { 1 };
            if turn >= needed && !tries_all {
                break;
            }
            let conditions = self.checker.conditions(expected, number as u64 + turn);
            match approximation::run(self.emulator, expected, conditions, |each| self.run_once(expected, each)) {
                RunOutcome::Agrees => {}
                RunOutcome::Differs(difference) => {
                    let excuse = Self::excuse(expected);
                    return excuse.map_or(RunOutcome::Differs(difference), RunOutcome::Undecided);
                }
                other => return other,
            }
        }
        RunOutcome::Agrees
    }

    fn run_once(&mut self, expected: &Expected, conditions: Conditions) -> RunOutcome {
        run_code(&self.checker.program, self.emulator, None, expected, conditions, &mut self.assumptions)
    }

    /// Why a difference on this input proves nothing, if that is so.
    fn excuse(expected: &Expected) -> Option<String> {
        let choice = expected.open_choice.as_ref()?;
        expected.undefined.is_none().then(|| format!("the results differ, but {choice}"))
    }

    fn wrong(self, number: usize, expected: &Expected, difference: Difference) -> Judgement {
        let mut reason = difference.reason();
        if !self.is_input_given() {
            reason += &format!(", on generated input {}{}", number + 1, self.guessed_workgroup(expected));
        }
        let inputs = self.agreements + 1;
        Judgement { inputs, ..self.about_input(Verdict::Wrong, reason, expected, difference.comparison) }
    }

    /// The verdict once all inputs have been run, and none has shown the code to be wrong.
    fn conclude(mut self, inputs: &Inputs) -> Judgement {
        if let Some(workgroup) = inputs.found_workgroup() {
            let shape = text::shape(workgroup);
            self.assumptions
                .insert(format!("the workgroup is {shape}, the first shape found in which the IR is defined"));
        }
        let Coverage { reached, total } = self.emulator.coverage();
        let tried = format!(
            "{}, which reached {reached} of its {} ({}%)",
            count(self.agreements, "input"),
            count(total, "instruction"),
            100 * reached / total.max(1)
        );
        let mut judgement = if let Some(obstacle) = &self.first_obstacle {
            Judgement::new(Verdict::Unknown, obstacle.to_string())
        } else if self.undecided.len() > MOST_UNDECIDED_PER_AGREEMENT * self.agreements {
            Judgement::new(Verdict::Unknown, &self.undecided[0])
        } else if self.agreements == 0 {
            return self
                .without_a_defined_input(&inputs.drawn().iter().map(|input| &input.expected).collect::<Vec<_>>());
        } else if 100 * reached < LEAST_PERCENT_REACHED * total {
            Judgement::new(Verdict::Unknown, format!("almost nothing ran on {tried}"))
        } else if inputs.survey.has_stores && !self.has_stored {
            Judgement::new(Verdict::Unknown, format!("it stored nothing on {tried}"))
        } else {
            if let Some(why) = self.undecided.first() {
                let others = count(self.undecided.len(), "other input");
                self.assumptions.insert(format!("{others} could not be decided, as in: {why}"));
            }
            Judgement::new(Verdict::Right, format!("the code agrees with the IR on {tried}"))
        };
        judgement.inputs = self.agreements;
        judgement.launch = self.first_agreement.map(|number| self.launch_of(&inputs.drawn()[number].expected));
        judgement.assumptions = self.assumptions;
        judgement
    }

    fn without_a_defined_input(self, drawn: &[&Expected]) -> Judgement {
        let mut not_undefined = drawn.iter().filter(|expected| expected.undefined.is_none());
        let stop = not_undefined.find_map(|expected| expected.stop.as_ref());
        let undefined =
            drawn.iter().enumerate().filter_map(|(number, expected)| Some((number, expected.undefined.as_ref()?)));
        // Only a run that has ended has results to compare.
        let best_undefined = undefined.min_by_key(|&(number, _)| drawn[number].stop.is_some());
        let reason = match (stop, best_undefined) {
            (None, Some((number, why))) => return self.undefined(number, &drawn[number], why),
            (Some(Stop::Trap { at }), _) => format!("the IR traps at {at}"),
            (Some(Stop::Limit(limit)), _) => Obstacle::IrLimit(*limit).to_string(),
            _ => "no input could be run".into(),
        };
        Judgement::new(Verdict::Unknown, reason)
    }

    /// The code is run on the undefined input all the same, since its differences are what the user has to go on.
    fn undefined(mut self, number: usize, expected: &Expected, why: &str) -> Judgement {
        let mut reason = if self.is_input_given() {
            why.to_owned()
        } else {
            format!("no defined input was found. On one{}, {why}", self.guessed_workgroup(expected))
        };
        let outcome = expected.stop.is_none().then(|| self.run(number, expected));
        let differs = match outcome {
            Some(RunOutcome::Agrees) => Some(false),
            Some(RunOutcome::Differs(_)) => Some(true),
            _ => None,
        };
        let difference = match outcome {
            Some(RunOutcome::Differs(difference)) => difference,
            _ => Difference::default(),
        };
        if let Some(fault) = difference.fault {
            reason += &format!(". When the code is run all the same, {fault}");
        }
        Judgement { differs, ..self.about_input(Verdict::Undefined, reason, expected, difference.comparison) }
    }

    /// A judgement that shows one input and its mismatches.
    fn about_input(self, verdict: Verdict, reason: String, expected: &Expected, comparison: Comparison) -> Judgement {
        Judgement {
            mismatches: comparison.mismatches,
            mismatch_count: comparison.mismatch_count,
            summaries: comparison.summaries,
            launch: Some(self.launch_of(expected)),
            assumptions: self.assumptions,
            ..Judgement::new(verdict, reason)
        }
    }

    fn launch_of(&self, expected: &Expected) -> Launch {
        expected.launch.clone().with_numbers(&self.checker.kernel)
    }

    fn is_input_given(&self) -> bool {
        self.checker.plan.is_complete()
    }

    /// A clause that names the input's workgroup. It is empty if that was given.
    fn guessed_workgroup(&self, expected: &Expected) -> String {
        match self.checker.plan.workgroup {
            Some(_) => String::new(),
            None => format!(", with a guessed --workgroup of {}", text::shape(expected.launch.workgroup)),
        }
    }
}
