//! The policy for verdicts: when a kernel's code is right, wrong, undefined or unknown.
//!
//! A false `wrong` or a false `right` is the worst answer, so whatever is in doubt is `unknown`. The code is run on each
//! input on which the IR is defined and ends. The first row that applies gives the verdict.
//!
//! | If | The verdict is |
//! |---|---|
//! | On some input the code races for want of a fence in the IR | `undefined` |
//! | On some input the code faults, hangs, or leaves a value that the IR does not allow | `wrong`, for the most ordinary [fault](super::fault) |
//! | On some input the IR is certain to spin for ever, and the code does not | `wrong` |
//! | On some input the IR or the code needs what is not modelled, or the code is invalid or reaches a limit | `unknown` |
//! | Over three inputs are undecided for each that agrees, or over two of the ordinary ones | `unknown` |
//! | Over a third of the ordinary inputs are undecided, and have no atomics | `unknown` |
//! | No input could be compared, and the IR traps or runs on without being undefined | `unknown` |
//! | The IR is undefined on all inputs, or on all on which it stores something | `undefined` |
//! | The IR races among any two work-items, or stores nothing but undef | `undefined` |
//! | The inputs that agree fall short of the kernel's [reach](super::reach) | `unknown` |
//! | Otherwise | `right` |
//!
//! An input is undecided if the results differ and the IR may yet allow that, as when it has branched on a value that it
//! leaves open, since the interpreter follows only one way. [`approximation`](super::approximation) says what the error of
//! `v_rcp_f32` and its kin does to a run.
//!
//! `right` is evidence and no proof: a fault that needs one exact value in the midst of a block may never be drawn. A time
//! limit, or an instruction that cannot be encoded, overrides all of this with `unknown`, in the [`KernelChecker`]. A
//! [finding that needs no run](super::inspection) then makes any verdict `wrong`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::compare::Comparison;
use super::fault::Fault;
use super::inputs::{Input, Inputs};
use super::kernel_checker::{KeptInputs, KernelChecker};
use super::outcome::{Difference, Obstacle, RunOutcome};
use super::reach::{self, Reach, Shortfall};
use super::runs::Runs;
use super::{FloatCases, Interrupted, Judgement, Verdict};
use crate::emulator::Emulator;
use crate::interpreter::Expected;
use crate::runtime::launch::Launch;
use crate::runtime::stop::{Deadline, Stop};
use crate::text::{self, count};

/// How many inputs may be undecided for each that agrees: of all, and of the ordinary ones.
const MOST_UNDECIDED: usize = 3;
const MOST_ORDINARY_UNDECIDED: usize = 2;
/// How many ordinary inputs must agree for each that is undecided without atomics.
const AGREEMENTS_PER_DOUBT: usize = 2;
/// No more inputs are tried after the code has not ended on this many, since each takes long.
const MOST_ENDLESS_RUNS: usize = 2;

/// Runs the emulator's kernel on the inputs, drawing more as it needs them, and gives the verdict.
pub fn judge<'a>(
    checker: &'a KernelChecker,
    emulator: &'a Emulator<'a>,
    kept: &mut KeptInputs,
    deadline: Deadline,
    interrupted: Interrupted,
) -> Judgement {
    let KeptInputs { inputs, last_failing } = kept;
    let mut runs = Runs::new(checker, emulator);
    if let Some((number, input)) = last_failing.clone()
        && let RunOutcome::Differs(difference) = runs.run(number, &input.expected)
    {
        return runs.wrong(Fault { number, input, difference });
    }
    let mut plainest = None::<Fault>;
    let mut is_interrupted = false;
    inputs.each(deadline, |number, input, plainer| {
        is_interrupted = interrupted() || deadline.has_passed();
        if is_interrupted {
            return ControlFlow::Break(());
        }
        if let Some(difference) = runs.add(number, &input) {
            let known = plainest.as_ref().map_or(FloatCases::new(), Fault::cases);
            let fault = Fault { number, input, difference };
            if let Some(fault) = fault.made_plain(&known, &mut runs, plainer)
                && plainest.as_ref().is_none_or(|plainest| fault.is_plainer_than(plainest))
            {
                plainest = Some(fault);
            }
        }
        let has_ordinary_fault = plainest.as_ref().is_some_and(|fault| fault.cases().is_empty());
        if has_ordinary_fault || runs.endless == MOST_ENDLESS_RUNS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if is_interrupted {
        return Judgement::interrupted();
    }
    let Some(fault) = plainest else { return runs.conclude(inputs) };
    *last_failing = Some((fault.number, Arc::clone(&fault.input)));
    runs.wrong(fault)
}

impl Runs<'_> {
    fn wrong(self, fault: Fault) -> Judgement {
        let kinds = fault.cases();
        let Fault { number, input, difference } = fault;
        let mut reason = difference.reason();
        if !self.checker.plan.is_complete() {
            reason += &format!(", on generated input {}{}", number + 1, self.guessed_workgroup(&input.expected));
        }
        let inputs = self.agreements.len() + 1;
        let verdict = if difference.is_fault_of_ir { Verdict::Undefined } else { Verdict::Wrong };
        let about_input = self.about_input(verdict, reason, &input.expected, difference.comparison);
        Judgement { inputs, kinds, findings: Vec::from_iter(difference.finding), differs: Some(true), ..about_input }
    }

    /// The verdict once all inputs have been run, and none has shown the code to be wrong.
    fn conclude(mut self, inputs: &Inputs) -> Judgement {
        if let Some(workgroup) = inputs.found_workgroup() {
            let shape = text::shape(workgroup);
            self.assumptions
                .insert(format!("the workgroup is {shape}, the first shape found in which the IR is defined"));
        }
        let mut judgement = if let Some(obstacle) = &self.first_obstacle {
            Judgement::new(Verdict::Unknown, obstacle.to_string())
        } else if let Some(why) = self.prevailing_doubt() {
            Judgement::new(Verdict::Unknown, why)
        } else if self.agreements.is_empty() {
            return self.without_a_defined_input(inputs.drawn());
        } else if let Some(number) = self.undefined_where_it_stores(inputs) {
            return self.undefined(number, &inputs.drawn()[number].expected, "that stores anything ");
        } else {
            self.of_reach(Reach::of(&self, inputs))
        };
        judgement.inputs = self.agreements.len();
        judgement.launch = self.agreements.first().map(|input| self.launch_of(&input.expected));
        judgement.assumptions = self.assumptions;
        judgement
    }

    /// Why inputs are undecided, if they are too many for the others to count.
    fn prevailing_doubt(&self) -> Option<&str> {
        let ordinary_agreements = self.agreements.iter().filter(|input| input.is_ordinary()).count();
        let ordinary: Vec<_> = self.undecided.iter().filter(|each| each.input.is_ordinary()).collect();
        // Right code often has another order of atomics than the interpreter, and seldom other floats that have no bounds.
        let without_atomics = ordinary.iter().filter(|each| each.input.expected.updates == 0).count();
        let prevails = ordinary.len() > MOST_ORDINARY_UNDECIDED * ordinary_agreements
            || AGREEMENTS_PER_DOUBT * without_atomics > ordinary_agreements
            || self.undecided.len() > MOST_UNDECIDED * self.agreements.len();
        let first = self.undecided.first()?;
        prevails.then_some(&first.why)
    }

    /// The number of an undefined input that gets further than all defined ones, if those store nothing.
    fn undefined_where_it_stores(&self, inputs: &Inputs) -> Option<usize> {
        let has_stored = self.agreements.iter().any(|input| input.expected.has_stored());
        if has_stored || !inputs.survey.has_stores || !self.undecided.is_empty() {
            return None;
        }
        let reached: BTreeSet<_> = self.agreements.iter().flat_map(|input| input.expected.coverage.blocks()).collect();
        inputs.drawn().iter().map(|input| &input.expected).position(|expected| {
            let gets_further =
                expected.has_stored() || expected.coverage.blocks().any(|block| !reached.contains(&block));
            expected.undefined.is_some() && gets_further
        })
    }

    /// The verdict on code that agrees with the IR wherever that could be decided.
    fn of_reach(&self, Reach { shortfall, unreached, not_checked }: Reach) -> Judgement {
        let coverage = self.emulator.coverage();
        let agrees = format!(
            "the code agrees with the IR on {}, which reached {} of its {} ({}%)",
            count(self.agreements.len(), "input"),
            coverage.reached,
            count(coverage.total, "instruction"),
            100 * coverage.reached / coverage.total.max(1)
        );
        let judgement = match shortfall {
            Some(Shortfall::OfInputs(why)) => Judgement::new(Verdict::Unknown, format!("{why}. Otherwise {agrees}")),
            Some(Shortfall::OfIr(why)) => Judgement::new(Verdict::Undefined, format!("{why}. Otherwise {agrees}")),
            None => Judgement::new(Verdict::Right, agrees),
        };
        Judgement { differs: Some(false), unreached, not_checked, ..judgement }
    }

    fn without_a_defined_input(self, drawn: &[Arc<Input>]) -> Judgement {
        let all = || drawn.iter().map(|input| &input.expected);
        let stop = all().filter(|expected| expected.undefined.is_none()).find_map(|expected| expected.stop.as_ref());
        let undefined = all().enumerate().filter(|(_, expected)| expected.undefined.is_some());
        // Only a run that has ended has results to compare.
        let best_undefined = undefined.min_by_key(|(_, expected)| expected.stop.is_some());
        let reason = match (stop, best_undefined) {
            (None, Some((number, expected))) => return self.undefined(number, expected, ""),
            (Some(Stop::Trap { at }), _) => format!("the IR traps at {at}"),
            (Some(Stop::Limit(limit)), _) => Obstacle::IrLimit(*limit).to_string(),
            (Some(Stop::Unmodelled { what }), _) => Obstacle::Unmodelled { what: what.clone() }.to_string(),
            _ => "no input could be run".into(),
        };
        Judgement::new(Verdict::Unknown, reason)
    }

    /// The code is run on the undefined input all the same, since its differences are what the user has to go on.
    ///
    /// `which` narrows down the inputs that are undefined.
    fn undefined(mut self, number: usize, expected: &Expected, which: &str) -> Judgement {
        let why = expected.undefined.as_deref().unwrap_or_default();
        let mut reason = if self.checker.plan.is_complete() {
            why.to_owned()
        } else {
            format!("no defined input {which}was found. On one{}, {why}", self.guessed_workgroup(expected))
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
            not_checked: reach::never_checked(self.checker),
            assumptions: self.assumptions,
            ..Judgement::new(verdict, reason)
        }
    }

    fn launch_of(&self, expected: &Expected) -> Launch {
        expected.launch.clone().with_numbers(&self.checker.kernel)
    }

    /// A clause that names the input's workgroup. It is empty if that was given.
    fn guessed_workgroup(&self, expected: &Expected) -> String {
        match self.checker.plan.workgroup {
            Some(_) => String::new(),
            None => format!(", with a guessed --workgroup of {}", text::shape(expected.launch.workgroup)),
        }
    }
}
