//! How and where LLVM gave up.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Name, Source};

/// How LLVM says that it has no code for an operation, in lower case.
const REFUSALS: [&str; 4] = ["cannot select", "unable to legalize", "not supported", "unsupported"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// LLVM's own words, where it had any.
    pub message: String,
    /// The id of the innermost step that was under way.
    pub step: Option<String>,
    pub pass: Option<Name>,
    pub function: Option<Name>,
    /// The node or instruction that LLVM was working on.
    pub node: Option<String>,
    /// LLVM's functions, innermost first.
    pub stack: Vec<String>,
    /// Where the input may be at fault, its place and the way out.
    #[serde(default)]
    pub advice: Option<String>,
    /// Why this may be no fault of LLVM's, and so proves nothing.
    #[serde(default)]
    pub inconclusive: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// LLVM reported an error.
    Error,
    /// The process got a fatal signal.
    Signal,
    /// The compilation ran past a limit on its time or its steps.
    Limit,
    /// The process was killed, or had no more memory.
    Killed,
    /// LLVM's verifier, which runs only on request, rejects what a pass has left.
    Invalid,
    /// gcndbg could not watch this LLVM, or get from it what was asked for.
    Tap,
}

impl Failure {
    /// A failure whose place is not known.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            step: None,
            pass: None,
            function: None,
            node: None,
            stack: Vec::new(),
            advice: None,
            inconclusive: None,
        }
    }

    /// The message of a [`FailureKind::Limit`] on time. `who` is "LLVM" or "llc".
    pub fn time_limit_message(who: &str, limit: Duration) -> String {
        format!("{who} ran past the time limit of {} s (--time-limit)", limit.as_secs_f64())
    }

    /// Whether it is shown to be LLVM's fault, and not that of the machine or of a limit.
    pub fn is_llvms(&self) -> bool {
        self.inconclusive.is_none() && !matches!(self.kind, FailureKind::Killed | FailureKind::Tap)
    }

    /// Whether LLVM's own run of its IR verifier has stopped it. An earlier pass is then at fault.
    pub fn is_of_ir_verifier(&self) -> bool {
        self.pass.as_deref() == Some("verify")
    }

    /// Marks a time limit as inconclusive, unless it shows a hang. The last pass ran for `in_pass`, and all earlier
    /// ones for `before`. Only a pass that has taken many times as long as those is taken to hang.
    pub fn unless_it_hangs(self, before: Duration, in_pass: Duration) -> Self {
        let hangs = in_pass >= hang_threshold(before);
        let why = "No step is shown to hang, so LLVM may only need more time.";
        Self { inconclusive: (!hangs).then(|| why.into()), ..self }
    }

    /// Adds advice if the failure is about an intrinsic that the subtarget lacks, which LLVM reports as it does its own
    /// bugs.
    pub fn with_advice(self, source: &Source) -> Self {
        let advice = self.refused_intrinsic().map(|name| {
            let place = source.place_of(&format!("@{name}"));
            format!("{place}: the subtarget seems to lack {name}, or this form of it: choose one that has it with -mcpu or -mattr")
        });
        Self { advice, ..self }
    }

    /// The amdgcn intrinsic that LLVM says it has no code for.
    fn refused_intrinsic(&self) -> Option<String> {
        let line = self.message.lines().next().unwrap_or_default().to_lowercase();
        if !REFUSALS.iter().any(|words| line.contains(words)) {
            return None;
        }
        let texts = [line.as_str(), self.node.as_deref().unwrap_or_default()];
        let mut words = texts.into_iter().flat_map(|text| text.split([' ', '%', '@', ')', ',']));
        words.find(|word| word.starts_with("llvm.amdgcn.")).map(String::from)
    }

    /// Whether this is the same fault, although other toggles gave its nodes other numbers and operands.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.pass == other.pass
            && self.function == other.function
            && match self.kind {
                FailureKind::Error | FailureKind::Invalid | FailureKind::Killed | FailureKind::Tap => {
                    gist(&self.message) == gist(&other.message)
                }
                FailureKind::Signal => self.message == other.message && self.stack.first() == other.stack.first(),
                // A loop is interrupted anywhere.
                FailureKind::Limit => true,
            }
    }
}

/// How long work may take before it counts as hanging, if work of its kind usually takes this long.
pub fn hang_threshold(usual: Duration) -> Duration {
    (usual * 20).max(Duration::from_secs(10))
}

/// The first line of a message without its numbers and, where it prints a node, without what follows the opcode.
fn gist(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let end = line.find(" = ").map_or(line.len(), |equals| {
        let opcode = equals + " = ".len();
        line[opcode..].find([' ', '<']).map_or(line.len(), |length| opcode + length)
    });
    let is_number = |word: &&str| word.trim_start_matches(['t', '%']).starts_with(|first: char| first.is_ascii_digit());
    line[..end].split([' ', ':']).filter(|word| !is_number(word)).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // LLVM's message may go on for pages, so the place comes right after its first line.
        let mut lines = self.message.trim_end().lines();
        write!(f, "{}", lines.next().unwrap_or_default())?;
        self.advice.iter().chain(&self.inconclusive).try_for_each(|advice| write!(f, "\n{advice}"))?;
        let places =
            [("pass", self.pass.as_deref()), ("function", self.function.as_deref()), ("node", self.node.as_deref())];
        for (what, name) in places {
            if let Some(name) = name {
                write!(f, "\n  in {what} {name}")?;
            }
        }
        self.stack.iter().try_for_each(|function| write!(f, "\n  at {function}"))?;
        lines.try_for_each(|line| write!(f, "\n{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(message: &str) -> Failure {
        Failure::new(FailureKind::Error, message)
    }

    #[test]
    fn node_numbers_and_operands_do_not_make_another_failure() {
        let first = error("Cannot select: t12: i64 = AMDGPUISD::BFE_U32 t3, Constant:i32<4>\n  t3: i64 = load");
        let second = error("Cannot select: 0x55d0c8: i64 = AMDGPUISD::BFE_U32 # D:1 0x55d1f0, 0x55d200");
        assert!(first.is_same_as(&second));
    }

    #[test]
    fn another_opcode_type_or_pass_is_another_failure() {
        let first = error("Cannot select: t12: i64 = AMDGPUISD::BFE_U32 t3");
        assert!(!first.is_same_as(&error("Cannot select: t12: i64 = fneg t3")));
        assert!(!first.is_same_as(&error("Cannot select: t12: i16 = AMDGPUISD::BFE_U32 t3")));
        assert!(!first.is_same_as(&Failure { pass: Some("greedy".into()), ..first.clone() }));
    }

    #[test]
    fn a_limit_is_llvms_fault_only_where_one_pass_took_nearly_all_of_a_long_time() {
        let is_llvms = |before, in_pass| {
            let limit = Failure::new(FailureKind::Limit, "");
            limit.unless_it_hangs(Duration::from_secs(before), Duration::from_secs(in_pass)).is_llvms()
        };
        assert_eq!([is_llvms(1, 299), is_llvms(100, 200), is_llvms(0, 2)], [true, false, false]);
    }

    #[test]
    fn signals_are_told_apart_by_their_function() {
        let crash =
            |function: &str| Failure { stack: vec![function.into()], ..Failure::new(FailureKind::Signal, "SEGV") };
        assert!(crash("matchSDWAOperand").is_same_as(&crash("matchSDWAOperand")));
        assert!(!crash("matchSDWAOperand").is_same_as(&crash("convertToSDWA")));
    }
}
