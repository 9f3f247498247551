//! What came of a command, as a session keeps it.

use gcndbg_passes::Failure;
use gcndbg_passes::bisect::Finding;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{BisectionState, Investigation};

/// Raise this with any change to what the judge concludes, or to the probes that a bisection makes. A replay then knows
/// that another result on the same code is gcndbg's doing.
pub(crate) const REVISION: u32 = 1;

/// The SHA-256 of an assembly listing, in hex.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for Digest {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// What a replay compares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Observation {
    #[serde(default)]
    pub revision: u32,
    /// The version of an outside llc.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    pub code: Code,
    pub changing_passes: usize,
    pub combines: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The assembly that the bisection waits for a verdict on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<gcndbg_exec::Verdict>,
    /// The id of the step that is blamed, or else what blame says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    Assembly(Digest),
    Failure(Box<Failure>),
    Rejected(String),
}

impl Observation {
    /// What has come of the commands so far. Nothing where the machine or a limit has decided that, and not LLVM.
    pub fn of(investigation: &Investigation) -> Option<Self> {
        let shown = investigation.recording();
        let code = match shown.result.as_ref()? {
            Ok(Ok(output)) => Code::Assembly(Digest::of(&output.code)),
            Ok(Err(failure)) if !failure.is_llvms() => return None,
            Ok(Err(failure)) => Code::Failure(Box::new(failure.clone())),
            Err(error) => Code::Rejected(error.to_string()),
        };
        let changing = || shown.compilation.steps().filter(|step| step.ending().changed).map(|step| step.kind());
        let (finding, question) = match investigation.bisection().map(|bisection| &bisection.stage) {
            Some(BisectionState::Done(report)) => (Some(report.finding.clone()), None),
            Some(BisectionState::Asking { assembly, .. }) => (None, Some(assembly.clone())),
            _ => (None, None),
        };
        Some(Self {
            compiler: shown.target.as_ref().and_then(|target| target.compiler.clone()),
            code,
            changing_passes: changing().filter(|kind| kind.is_pass()).count(),
            combines: changing().filter(|kind| kind.is_combine()).count(),
            finding,
            revision: REVISION,
            question,
            blame: investigation
                .blame()
                .and_then(|blame| blame.as_ref().ok())
                .map(|blame| blame.culprit().map_or(blame.headline(), |step| step.id.clone())),
            verdict: investigation.verdict().and_then(|checked| Some(checked.as_ref().ok()?.worst.verdict)),
        })
    }
}
