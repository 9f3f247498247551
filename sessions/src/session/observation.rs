//! What came of a command, as a session keeps it.

use gcndbg_passes::Failure;
use gcndbg_passes::bisect::Finding;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// The revision of gcndbg's own logic. Raise it with any change to what the judge concludes, or to the probes that a
/// bisection makes. A replay then knows that another result on the same code is gcndbg's doing.
pub(crate) const REVISION: u32 = 9;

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

/// The result of a command, in the detail that a replay compares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Observation {
    /// The [`REVISION`] that made it.
    #[serde(default)]
    pub revision: u32,
    /// The version of an outside llc.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    pub code: Code,
    /// How many passes changed the program.
    pub changing_passes: usize,
    /// How many combines applied.
    pub combines: usize,
    /// What the bisection has found, if it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The assembly that the bisection waits for a verdict on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Digest>,
    /// The built-in judge's verdict, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<gcndbg_exec::Verdict>,
    /// The id of the step that is blamed, or else what blame says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<String>,
}

/// What the compiler made of the input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    Assembly(Digest),
    Failure(Box<Failure>),
    /// The compilation could not begin, for this reason.
    Rejected(String),
}
