//! Sums up an investigation's results, for the session to keep and for a replay to compare.

use crate::session::observation::{Code, Observation, REVISION};
use crate::{BisectionState, Digest, Investigation};

impl Investigation {
    /// What has come of the commands so far. Nothing where the machine or a limit has decided that, and not LLVM.
    pub(super) fn observation(&self) -> Option<Observation> {
        let recording = self.recording();
        let code = match recording.result.as_ref()? {
            Ok(Ok(output)) => Code::Assembly(Digest::of(&output.code)),
            Ok(Err(failure)) if !failure.is_llvms() => return None,
            Ok(Err(failure)) => Code::Failure(Box::new(failure.clone())),
            Err(error) => Code::Rejected(error.to_string()),
        };
        let changing = || recording.compilation.steps().filter(|step| step.ending().changed).map(|step| step.kind());
        let blame = self.blame().and_then(|blame| blame.as_ref().ok());
        let mut observation = Observation {
            revision: REVISION,
            compiler: recording.target.as_ref().and_then(|target| target.compiler.clone()),
            code,
            changing_passes: changing().filter(|kind| kind.is_pass()).count(),
            combines: changing().filter(|kind| kind.is_combine()).count(),
            finding: None,
            question: None,
            verdict: self.verdict().and_then(|check| Some(check.as_ref().ok()?.worst.verdict)),
            blame: blame.map(|blame| blame.culprit().map_or(blame.headline(), |step| step.id.clone())),
        };
        match self.bisection().map(|bisection| &bisection.state) {
            Some(BisectionState::Done(result)) => observation.finding = Some(result.finding.clone()),
            Some(BisectionState::Asking { assembly, .. }) => observation.question = Some(assembly.clone()),
            _ => {}
        }
        Some(observation)
    }
}
