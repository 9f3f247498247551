//! The runs of one piece of code on a kernel's inputs, and what they have shown so far.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::approximation;
use super::compare::Standard;
use super::inputs::Input;
use super::kernel_checker::{GARBAGE_PATTERNS, KernelChecker};
use super::outcome::{Difference, Obstacle, RunOutcome, run_code};
use crate::emulator::Emulator;
use crate::interpreter::Expected;
use crate::runtime::stop::Stop;

/// A given input of fewer steps is run with each pattern of garbage. So a generated input that has failed with one of
/// them fails again when it is read from a launch file.
const CHEAP_RUN_STEPS: u64 = 200_000;

pub struct Runs<'a> {
    pub checker: &'a KernelChecker,
    pub emulator: &'a Emulator<'a>,
    /// The inputs on which the code agrees with the IR.
    pub agreements: Vec<Arc<Input>>,
    pub undecided: Vec<Undecided>,
    pub first_obstacle: Option<Obstacle>,
    /// How often the code has not ended.
    pub endless: usize,
    pub assumptions: BTreeSet<String>,
}

/// An input on which the code differs in a way that the IR may yet allow.
pub struct Undecided {
    pub input: Arc<Input>,
    pub why: String,
}

impl<'a> Runs<'a> {
    pub fn new(checker: &'a KernelChecker, emulator: &'a Emulator<'a>) -> Self {
        Self {
            checker,
            emulator,
            agreements: Vec::new(),
            undecided: Vec::new(),
            first_obstacle: None,
            endless: 0,
            assumptions: BTreeSet::new(),
        }
    }

    /// Runs the input of this number, if the IR is defined on it and ends or spins. Returns how the code is wrong on it, if it is.
    pub fn add(&mut self, number: usize, input: &Arc<Input>) -> Option<Difference> {
        let expected = &input.expected;
        if expected.undefined.is_some() {
            return None;
        }
        let outcome = match &expected.stop {
            None => self.run(number, expected),
            // It has no results, so it can only count against the code.
            Some(_) if expected.spin.is_some() => match self.run(number, expected) {
                RunOutcome::Agrees => return None,
                outcome => outcome,
            },
            // On its way to a trap, a failed assertion may need what is not modelled, and bears on no result.
            Some(Stop::Unmodelled { .. }) if input.is_doomed => return None,
            Some(Stop::Unmodelled { what }) => RunOutcome::Unfinished(Obstacle::Unmodelled { what: what.clone() }),
            Some(_) => return None,
        };
        match outcome {
            RunOutcome::Differs(difference) => return Some(difference),
            RunOutcome::Agrees => self.agreements.push(Arc::clone(input)),
            RunOutcome::Undecided(why) => self.undecided.push(Undecided { input: Arc::clone(input), why }),
            RunOutcome::Unfinished(obstacle) => {
                self.endless += usize::from(matches!(obstacle, Obstacle::CodeLimit { .. }));
                self.first_obstacle.get_or_insert(obstacle);
            }
        }
        None
    }

    /// Runs the code on one input, with the pattern of garbage of this number or with each.
    pub fn run(&mut self, number: usize, expected: &Expected) -> RunOutcome {
        let is_cheap = expected.spent.steps < CHEAP_RUN_STEPS;
        let tries_all = self.checker.plan.is_complete() && is_cheap;
        let standard = Standard { program: &self.checker.program, ignored: &self.checker.criteria.ignored };
        for turn in 0..GARBAGE_PATTERNS {
            // Of the lanes that store to one address, an even and an odd pattern let different ones win.
            let needed = if self.emulator.has_chosen_among_lanes.get() { 2 } else { 1 };
            if turn >= needed && !tries_all {
                break;
            }
            let conditions = self.checker.conditions(expected, number as u64 + turn);
            let run_once = |each| run_code(standard, self.emulator, None, expected, each, &mut self.assumptions);
            let outcome = approximation::run(self.emulator, expected, conditions, run_once);
            match self.checker.with_hang_as_fault(outcome, expected) {
                RunOutcome::Agrees => {}
                RunOutcome::Differs(difference) if !difference.is_of_timing() => {
                    return excuse(expected).map_or(RunOutcome::Differs(difference), RunOutcome::Undecided);
                }
                other => return other,
            }
        }
        RunOutcome::Agrees
    }
}

/// Why a difference on this input proves nothing, if that is so.
fn excuse(expected: &Expected) -> Option<String> {
    let choice = expected.open_choice.as_ref()?;
    expected.undefined.is_none().then(|| format!("the results differ, but {choice}"))
}
