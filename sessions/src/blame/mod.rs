//! Names the step of the compiler that is wrong, by running the program as it stood along the way.
//!
//! Blame takes the input on which the final code fails. [`stages`] makes a whole program that can be run from the state after
//! any step, and [`locate`] halves those until right turns to wrong. [`cause`] names the step there, and [`evidence`] finds
//! the first value that it changes. For example, if the DAG is right before a combine and wrong after it, that combine is the
//! culprit, and the evidence is the node whose value differs.
//!
//! A fault that needs no run is left to [`rule`]. Nothing is turned off, so unlike a bisection it also finds faults in steps
//! that cannot be skipped. Of several faults it names one, and where the steps around a fault cannot be run it gives their
//! range. The suspects among the lines of the final code need no steps at all.

pub(crate) mod def_use;

mod cause;
mod departure;
mod evidence;
mod link;
mod locate;
mod route;
mod rule;
mod stages;
mod values;
mod words;

use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_exec::{Code, Judgement, Report, Suspect, Verdict};
use gcndbg_passes::dag::first_flaw;
use gcndbg_passes::{Failure, StepRef};
use serde::Serialize;

pub use self::cause::find_cause;
pub use self::evidence::{ChangedValue, Evidence, Exhibit};
pub use self::route::Hop;
pub use self::rule::Lapse;
pub use self::stages::{Moment, Stages};
pub(crate) use self::values::Execution;
pub use self::values::{StepValues, TracedLine};
use crate::{BuiltInJudge, JudgeError, Recording, StepSummary};

/// What blame has found for one compilation.
#[derive(Debug)]
pub struct Blame {
    pub cause: Cause,
    /// The verdict on the final code.
    pub check: Arc<Report>,
    /// The steps that an LLVM with assertions, or its verifiers, would stop at.
    pub flagged: Vec<Flagged>,
    /// The id of each step whose result was run, with the verdict on that.
    pub runs: Vec<(String, Verdict)>,
    /// The lines of the final code that are likeliest to be at fault, in that order.
    pub suspects: Vec<Suspect>,
}

/// Where the fault lies, or why that cannot be told.
#[derive(Debug)]
pub enum Cause {
    /// The code is right.
    Nothing,
    /// The program is undefined.
    Input,
    /// The final code cannot be judged.
    Unjudged,
    /// The machine or a limit has stopped a compilation.
    Disturbed(Failure),
    /// The code is bad, but is given as assembly.
    NoSteps,
    /// LLVM has failed. The step is the one that it failed in, unless it failed between steps.
    Crash(Option<StepSummary>, Failure),
    /// A verifier rejects what this step leaves. The code is right, or LLVM has stopped for that.
    Invalid(StepSummary),
    /// The program is right before this step and wrong after it.
    Step(Box<Culprit>),
    /// The code breaks a rule that needs no run, and this step is to blame.
    Rule(StepSummary, Lapse),
    /// It does, and the compiler has no pass whose work it is to keep that rule.
    NoKeeper,
    /// The program is right before the first and wrong after the last. The text says why that is all there is to tell.
    Range([StepSummary; 2], String),
}

/// The step that is wrong.
#[derive(Debug)]
pub struct Culprit {
    pub step: StepSummary,
    pub evidence: Evidence,
    /// The judgement of the program after it.
    pub judgement: Judgement,
    /// If it only leaves the result open, as poison, this is the later step that first gives the result a wrong value.
    pub comes_true: Option<StepSummary>,
    /// The first and the last of several steps that can only be run together, if the values single it out among those.
    pub among: Option<[StepSummary; 2]>,
}

/// A step that leaves something malformed, whether or not the results are right.
#[derive(Debug, Clone, Serialize)]
pub struct Flagged {
    pub step: StepSummary,
    pub what: String,
}

impl Blame {
    /// `check` is the judge's verdict on the recording, which is finished. `verifies` also runs LLVM's verifiers.
    pub fn find(
        recording: &Recording,
        judge: &BuiltInJudge,
        check: Arc<Report>,
        verifies: bool,
        cancel: &Cancel,
    ) -> Result<Self, String> {
        if let Some(failure) = recording.failure().filter(|failure| !failure.is_llvms()) {
            return Ok(Self::new(Cause::Disturbed(failure.clone()), check));
        }
        if let Err(JudgeError::Disturbed(failure)) = judge.checker(cancel) {
            return Ok(Self::new(Cause::Disturbed(*failure), check));
        }
        // The search compiles again, and only a disturbance of those compilations counts.
        recording.take_disturbance();
        let mut blame = Self::new(Cause::Unjudged, check);
        let searched = blame.search(recording, judge, verifies, cancel);
        match recording.take_disturbance() {
            Some(failure) if recording.failure().is_none() => Ok(Self::new(Cause::Disturbed(failure), blame.check)),
            _ => searched.map(|()| blame),
        }
    }

    /// Like `find`, with the suspects too. Those are looked for at the same time.
    pub fn with_suspects(
        recording: &Recording,
        judge: &BuiltInJudge,
        check: Arc<Report>,
        verifies: bool,
        cancel: &Cancel,
    ) -> Result<Self, String> {
        let find_suspects = || {
            let assembly = recording.output()?.text();
            judge.suspects(&check, &assembly, cancel).ok()
        };
        std::thread::scope(|scope| {
            let suspects = scope.spawn(find_suspects);
            let blame = Self::find(recording, judge, Arc::clone(&check), verifies, cancel)?;
            Ok(Self { suspects: suspects.join().expect("a panic ends the process").unwrap_or_default(), ..blame })
        })
    }

    fn new(cause: Cause, check: Arc<Report>) -> Self {
        Self { cause, check, flagged: Vec::new(), runs: Vec::new(), suspects: Vec::new() }
    }

    /// Fills in the cause, the runs and the flagged steps.
    fn search(
        &mut self,
        recording: &Recording,
        judge: &BuiltInJudge,
        verifies: bool,
        cancel: &Cancel,
    ) -> Result<(), String> {
        let step_of = |failure: &Failure| recording.compilation.find(failure.step.as_ref()?).map(StepSummary::from);
        let is_rejected = recording.failure().is_some_and(Failure::is_of_ir_verifier);
        let rejection = if verifies || is_rejected { recording.verify(cancel)? } else { None };
        let invalid = rejection.and_then(|failure| Some(Flagged { step: step_of(&failure)?, what: failure.message }));
        let checker = judge.checker(cancel).map_err(|error| error.to_string())?;
        let assembly = recording.output().map(|output| output.text()).unwrap_or_default();
        let encoded = judge.encoded_if_needed(&self.check, &assembly, cancel).map_err(|error| error.to_string())?;
        // The DAGs that are read for flaws: those of the functions at fault, or all if none is.
        let mut builds: Vec<_> = recording.compilation.steps().filter(|step| step.builds_dag()).collect();
        self.cause = match (recording.failure(), judge.faulty_kernel(&self.check)) {
            (Some(failure), _) => {
                builds.retain(|build| build.function() == failure.function.as_deref());
                match &invalid {
                    Some(invalid) if is_rejected => Cause::Invalid(invalid.step.clone()),
                    _ => Cause::Crash(step_of(failure), failure.clone()),
                }
            }
            (None, Some(_)) if !recording.setup.options.has_steps() => Cause::NoSteps,
            (None, Some(Judgement { broken_rule: Some(rule), kernel, .. })) => {
                builds.clear();
                rule::find_cause(recording, kernel.as_deref().unwrap_or_default(), rule, cancel)?
            }
            (None, Some(kernel)) => {
                let code = Code { text: &assembly, encoded: encoded.as_ref() };
                let stages = Stages::new(recording, checker.stage_checker(kernel, code)?, cancel);
                builds = stages.builds().collect();
                let (cause, runs) =
                    find_cause(&stages, &stages.moments(), &|_, moment| stages.version(moment), kernel)?;
                self.runs = runs;
                cause
            }
            (None, None) => match (&invalid, self.check.worst.verdict) {
                (Some(invalid), _) => Cause::Invalid(invalid.step.clone()),
                (None, Verdict::Right) => Cause::Nothing,
                (None, Verdict::Undefined) => Cause::Input,
                (None, _) => Cause::Unjudged,
            },
        };
        self.flagged = builds.into_iter().filter_map(|build| flag_flaw(recording, build)).chain(invalid).collect();
        if cancel.is_cancelled() { Err(gcndbg_driver::Error::Cancelled.to_string()) } else { Ok(()) }
    }

    /// The one step that is to blame, if there is one.
    pub fn culprit(&self) -> Option<&StepSummary> {
        match &self.cause {
            Cause::Crash(step, _) => step.as_ref(),
            Cause::Invalid(step) | Cause::Rule(step, _) => Some(step),
            Cause::Step(culprit) => Some(&culprit.step),
            _ => None,
        }
    }
}

/// The step that first makes a malformed node in the DAG that `build` has built.
fn flag_flaw(recording: &Recording, build: StepRef) -> Option<Flagged> {
    let flaw = first_flaw(build)?;
    let step = recording.compilation.get(flaw.step)?.into();
    Some(Flagged { step, what: format!("{}: {}", flaw.node, flaw.what) })
}
