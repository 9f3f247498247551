//! Names the step that is wrong, by running the program as it stood along the way. Nothing is turned off.

mod cause;
mod evidence;
mod locate;
mod stages;
mod values;
mod words;

use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_exec::{Judgement, Report, Verdict};
use gcndbg_passes::Failure;
use gcndbg_passes::dag::first_flaw;
use serde::Serialize;

pub use self::cause::find_cause;
pub use self::evidence::{ChangedValue, Evidence, Exhibit};
pub use self::stages::{Moment, Stages};
pub use self::values::{StepValues, TracedLine};
use crate::{BuiltInJudge, JudgeError, Recording, StepSummary};

#[derive(Debug)]
pub struct Blame {
    pub cause: Cause,
    /// The verdict on the final code.
    pub check: Arc<Report>,
    /// The steps that an LLVM with assertions, or its verifiers, would stop at.
    pub flagged: Vec<Flagged>,
    /// The id of each step whose result was run, with the verdict on that.
    pub runs: Vec<(String, Verdict)>,
}

#[derive(Debug)]
pub enum Cause {
    Nothing,
    /// The program is undefined.
    Input,
    /// The final code cannot be judged.
    Unjudged,
    /// The machine or a limit has stopped a compilation.
    Disturbed(Failure),
    /// The code is bad, but is given as assembly.
    NoSteps,
    /// With the step that LLVM failed in, unless it failed between steps.
    Crash(Option<StepSummary>, Failure),
    /// The code is right, but a verifier rejects what this step leaves.
    Invalid(StepSummary),
    Step(Box<Culprit>),
    /// The program is right before the first and wrong after the last. The text says why that is all there is to tell.
    Range([StepSummary; 2], String),
}

#[derive(Debug)]
pub struct Culprit {
    pub step: StepSummary,
    pub evidence: Evidence,
    /// Of the program after it.
    pub judgement: Judgement,
    /// Where it only leaves the result open, the step that first gives it a wrong value.
    pub comes_true: Option<StepSummary>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Flagged {
    pub step: StepSummary,
    pub what: String,
}

impl Blame {
    /// `check` is the referee's verdict on the recording, which is finished.
    pub fn find(
        recording: &Recording,
        referee: &BuiltInJudge,
        check: Arc<Report>,
        verifies: bool,
        cancel: &Cancel,
    ) -> Result<Self, String> {
        let disturbed = |failure: Failure| Self {
            cause: Cause::Disturbed(failure),
            check: Arc::clone(&check),
            flagged: Vec::new(),
            runs: Vec::new(),
        };
        if let Some(failure) = recording.failure().filter(|failure| !failure.is_llvms()) {
            return Ok(disturbed(failure.clone()));
        }
        if let Err(JudgeError::Disturbed(failure)) = referee.checker(cancel) {
            return Ok(disturbed(*failure));
        }
        recording.take_disturbance();
        let blame = Self::search(recording, referee, Arc::clone(&check), verifies, cancel);
        recording.take_disturbance().filter(|_| recording.failure().is_none()).map(disturbed).map_or(blame, Ok)
    }

    fn search(
        recording: &Recording,
        referee: &BuiltInJudge,
        check: Arc<Report>,
        verifies: bool,
        cancel: &Cancel,
    ) -> Result<Self, String> {
        let summary = |failure: &Failure| recording.compilation.find(failure.step.as_ref()?).map(StepSummary::from);
        let invalid = if verifies { recording.verify(cancel)? } else { None };
        let invalid = invalid.and_then(|failure| Some(Flagged { step: summary(&failure)?, what: failure.message }));
        let mut blame =
            Self { cause: Cause::Unjudged, check: Arc::clone(&check), flagged: Vec::new(), runs: Vec::new() };
        let mut builds: Vec<_> = recording.compilation.steps().filter(|step| step.builds_dag()).collect();
        let checker = referee.checker(cancel).map_err(|error| error.to_string())?;
        let assembly = recording.output().map(|output| output.text()).unwrap_or_default();
        let encoded = referee.encoded_if_needed(&check, &assembly, cancel).map_err(|error| error.to_string())?;
        blame.cause = match (recording.failure(), referee.faulty_kernel(&check), check.worst.verdict) {
            (Some(failure), ..) => {
                builds.retain(|build| build.function() == failure.function.as_deref());
                Cause::Crash(summary(failure), failure.clone())
            }
            (_, Some(_), _) if recording.setup.options.asm.is_some() => Cause::NoSteps,
            (_, Some(kernel), _) => {
                let code = gcndbg_exec::Code { text: &assembly, encoded: encoded.as_ref() };
                let stages = Stages::new(recording, checker.stage_checker(kernel, code)?, cancel);
                builds = stages.builds().collect();
                let cause;
                (cause, blame.runs) =
                    find_cause(&stages, &stages.moments(), &|_, moment| stages.version(moment), kernel)?;
                cause
            }
            (.., verdict) => match (&invalid, verdict) {
                (Some(invalid), _) => Cause::Invalid(invalid.step.clone()),
                (_, Verdict::Right) => Cause::Nothing,
                (_, Verdict::Undefined) => Cause::Input,
                _ => Cause::Unjudged,
            },
        };
        let flagged = |build| {
            let flaw = first_flaw(build)?;
            Some(Flagged {
                step: recording.compilation.get(flaw.step)?.into(),
                what: format!("{}: {}", flaw.node, flaw.what),
            })
        };
        blame.flagged = builds.into_iter().filter_map(flagged).chain(invalid).collect();
        if cancel.is_cancelled() { Err(gcndbg_driver::Error::Cancelled.to_string()) } else { Ok(blame) }
    }

    pub fn culprit(&self) -> Option<&StepSummary> {
        match &self.cause {
            Cause::Crash(step, _) => step.as_ref(),
            Cause::Invalid(step) => Some(step),
            Cause::Step(culprit) => Some(&culprit.step),
            _ => None,
        }
    }
}
