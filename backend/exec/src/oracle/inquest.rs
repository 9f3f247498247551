//! Looks into the run of the final code that a [`StageChecker`] is about: its history, and the suspects in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inputs::Input;
use super::outcome::{RunOutcome, run_code};
use super::suspects::{Budget, Case, Suspect};
use super::{Interrupted, Mismatch, StageChecker};
use crate::checks::run::RunChecks;
use crate::emulator::{Conditions, Emulator, Instruction, Observer, Wave};
use crate::history::{self, History};
use crate::interpreter::{self, Expected, NoSupply, Program, Watched};
use crate::runtime::dispatch::Workgroup;
use crate::runtime::finding::Finding;
use crate::runtime::launch::Launch;
use crate::runtime::stop::Stop;

/// Keeping the ledger adds a step to each instruction.
const STEPS_PER_WATCHED_STEP: u64 = 2;
/// Code that does not end is followed for one instruction for each step of the IR, and so many more.
const SPARE_INSTRUCTIONS: u64 = 1 << 14;
/// No more inputs are drawn for repairs once those have taken so many steps of the IR.
const MOST_STEPS_OF_OTHERS: u64 = 1 << 20;

/// Which workgroup of a launch is recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkgroupChoice {
    /// The one that goes wrong, or else the first.
    Failing,
    /// That of a wave, by its number among all of the launch.
    OfWave(usize),
    /// The first that runs a line of the assembly.
    FirstAtLine(usize),
}

/// Notes the last workgroup of a run, which it ends at a line.
struct LastWorkgroup {
    group: Option<Workgroup>,
    /// The line at which to stop, until a wave has come to it.
    end: Option<usize>,
}

impl StageChecker<'_> {
    /// The wrong dwords of this run, if it leaves any.
    pub fn mismatches(&self) -> &[Mismatch] {
        self.failure.as_ref().map_or(&[], |failure| &failure.comparison.mismatches)
    }

    pub fn history(&self, choice: WorkgroupChoice) -> Result<History, String> {
        let loaded = self.loaded()?;
        let emulator = Emulator::new(&loaded);
        let group = self.workgroup(&emulator, choice)?;
        Ok(history::record(
            &emulator,
            &self.expected.launch,
            self.brief_conditions(&self.expected, self.garbage),
            group,
        ))
    }

    /// The lines that are likeliest to be at fault, in that order. `findings` are those of the verdict.
    pub fn suspects(
        &self,
        findings: &[Finding],
        budget: Budget,
        interrupted: Interrupted,
    ) -> Result<Vec<Suspect>, String> {
        let loaded = self.loaded()?;
        let emulator = Emulator::new(&loaded);
        let group = self.workgroup(&emulator, WorkgroupChoice::Failing)?;
        let checker = self.checker;
        let mut program = Program::new(Arc::clone(&checker.program.unit), checker.kernel.subtarget);
        program.watched = Some(Watched::Workgroup(group.number));

        // The workgroup is looked at alone, unless it needs those before it to go wrong.
        let launch = &self.expected.launch;
        let mut expected = self.interpret_watched(&program, &Launch { only: vec![group.id], ..launch.clone() });
        if self.is_right(&emulator, &expected, self.garbage, None) {
            expected = self.interpret_watched(&program, &launch.as_far_as(group));
        }
        let history =
            history::record(&emulator, &expected.launch, self.brief_conditions(&expected, self.garbage), group);
        let others =
            if self.expected.spent.steps < MOST_STEPS_OF_OTHERS { self.other_inputs(budget) } else { Vec::new() };
        let runs: Vec<_> =
            [&expected, &self.expected].into_iter().chain(others.iter().map(|input| &input.expected)).collect();
        let steps_of_launch = self.expected.spent.steps.max(1) as f64;
        let steps_of_workgroup = steps_of_launch / Workgroup::all(launch).count() as f64;
        let other_lengths = runs[1..].iter().map(|run| run.spent.steps as f64 / steps_of_workgroup);
        let case = Case {
            kernel: &loaded,
            launch: &expected.launch,
            group,
            history: &history,
            ledger: expected.ledger.as_ref().ok_or("the IR could not be run")?,
            constants: program.constants().collect(),
            wrong_dwords: self.mismatches().iter().map(|mismatch| mismatch.address).collect(),
            findings,
            interrupted,
            budget,
            // The first two runs are of the failing input, and each other gets garbage of its own.
            is_right: &|emulator, run, limit| {
                self.is_right(emulator, runs[run], self.garbage + run.saturating_sub(1) as u64, limit)
            },
            run_lengths: [expected.launch.only.len() as f64].into_iter().chain(other_lengths).collect(),
        };
        let mut suspects = case.suspects();
        if suspects.is_empty() {
            suspects = Suspect::of_findings(findings, &self.final_code);
        }
        Ok(suspects)
    }

    /// Those on which a repair is run too, since many a change happens to be right on one.
    fn other_inputs(&self, budget: Budget) -> Vec<Arc<Input>> {
        let mut steps = 0;
        let is_affordable = |input: &Arc<Input>| {
            steps += input.expected.spent.steps;
            steps < MOST_STEPS_OF_OTHERS
        };
        self.checker.defined_inputs().take(budget.other_inputs).take_while(is_affordable).collect()
    }

    fn interpret_watched(&self, program: &Program, launch: &Launch) -> Expected {
        let steps =
            self.expected.spent.steps.saturating_mul(STEPS_PER_WATCHED_STEP).max(self.checker.criteria.step_limit);
        let limit = self.checker.limit_of_steps(steps);
        interpreter::run(program, &self.checker.kernel, launch, &mut NoSupply, limit)
    }

    /// Whether a run ends, and shows no fault.
    fn is_right(&self, emulator: &Emulator, expected: &Expected, garbage: u64, limit: Option<u64>) -> bool {
        let mut conditions = self.checker.conditions(expected, garbage);
        conditions.step_limit = conditions.step_limit.min(limit.unwrap_or(ample_steps(expected)));
        let outcome = run_code(self.standard(), emulator, None, expected, conditions, &mut BTreeSet::new());
        matches!(outcome, RunOutcome::Agrees | RunOutcome::Undecided(_))
    }

    /// The conditions of a run, which is given up soon if the code is known not to end.
    fn brief_conditions(&self, expected: &Expected, garbage: u64) -> Conditions<'static> {
        let conditions = self.checker.conditions(expected, garbage);
        let most = if self.hangs() { ample_steps(expected) } else { u64::MAX };
        Conditions { step_limit: conditions.step_limit.min(most), ..conditions }
    }

    fn workgroup(&self, emulator: &Emulator, choice: WorkgroupChoice) -> Result<Workgroup, String> {
        let launch = &self.expected.launch;
        let conditions = self.checker.conditions(&self.expected, self.garbage);
        let first = Workgroup::all(launch).next().ok_or("the launch has no workgroup")?;
        match (choice, self.mismatches().first()) {
            (WorkgroupChoice::Failing, Some(mismatch)) => Ok(mismatch.stored_by.workgroup(launch)),
            (WorkgroupChoice::Failing, None) if self.failure.is_none() => Ok(first),
            (WorkgroupChoice::Failing, None) => {
                let mut last = LastWorkgroup { group: None, end: None };
                let mut checks = RunChecks::new(emulator.kernel, Vec::new());
                let is_stopped = emulator.run(launch, conditions, &mut [&mut last, &mut checks]).stop.is_some();
                Ok(last.group.filter(|_| is_stopped).unwrap_or(first))
            }
            (WorkgroupChoice::OfWave(wave), _) => {
                let wave_size = self.checker.kernel.subtarget.wave_size;
                let waves = || Workgroup::all(launch).flat_map(|group| group.waves(wave_size).map(move |_| group));
                waves().nth(wave).ok_or_else(|| format!("the launch has waves 0 to {}", waves().count() - 1))
            }
            (WorkgroupChoice::FirstAtLine(line), _) => {
                let mut last = LastWorkgroup { group: None, end: Some(line) };
                emulator.run(launch, conditions, &mut [&mut last]);
                last.group.filter(|_| last.end.is_none()).ok_or_else(|| format!("no wave runs line {line}"))
            }
        }
    }
}

fn ample_steps(expected: &Expected) -> u64 {
    expected.spent.steps.saturating_add(SPARE_INSTRUCTIONS)
}

impl Observer for LastWorkgroup {
    fn before(&mut self, instruction: &Instruction, wave: &Wave) -> Result<(), Stop> {
        self.group = Some(wave.group);
        match self.end.take_if(|end| Some(*end) == instruction.line_number) {
            Some(line) => Err(Stop::Fault(format!("it has come to line {line}"))),
            None => Ok(()),
        }
    }
}
