//! A step as the commands print it in JSON.

use gcndbg_passes::{Name, StepRef, Subject};
use serde::Serialize;

/// The facts of a step. Unlike a [`StepRef`], it outlives its recording.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct StepSummary {
    pub id: String,
    pub kind: &'static str,
    pub pass: Option<Name>,
    pub function: Option<Name>,
    pub changed: bool,
    pub optional: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub skipped: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub failed: bool,
    /// LLVM's description of a pass. The steps inside a pass have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Name>,
    /// For a DAG combine, the value of LLVM's `dagcombine` counter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<u64>,
    /// For a GlobalISel combine, what the combiner's `-disable-rule` flag takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_number: Option<u32>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl From<StepRef<'_>> for StepSummary {
    fn from(step: StepRef) -> Self {
        let pass = step.pass();
        let ending = step.ending();
        let rewrite = step.rewrite();
        let (block, phase) = step.phase().map(|(block, phase)| (block.into(), phase.name())).unzip();
        Self {
            id: step.id(),
            kind: step.kind().name(),
            pass: pass.map(|pass| pass.name.clone()),
            function: pass.and_then(|pass| pass.function.clone()),
            changed: ending.changed,
            optional: ending.optional,
            skipped: ending.skipped,
            failed: ending.failed,
            title: if let Subject::Pass(pass) = step.subject() { Some(pass.title.clone()) } else { None },
            block,
            phase,
            node: rewrite.map(|rewrite| rewrite.node()),
            rule: rewrite.map(|rewrite| rewrite.rule.clone()),
            visit: rewrite.and_then(|rewrite| rewrite.visit),
            rule_number: rewrite.and_then(|rewrite| rewrite.rule_number),
        }
    }
}

impl StepSummary {
    /// The step for use in a sentence, as in "the combine of or by matchPERM in @kernel".
    pub fn in_words(&self) -> String {
        let pass = self.pass.as_deref().unwrap_or_default();
        let rule = self.rule.as_deref().filter(|rule| !rule.is_empty());
        let opcode = self.node.as_deref().and_then(|node| node.rsplit(' ').next());
        let what = match (self.kind, opcode, self.phase) {
            ("emit", ..) => return "the printing of the assembly".into(),
            ("isel", Some(opcode), _) => {
                format!("the selection of {opcode}{}", rule.map_or(String::new(), |rule| format!(" as {rule}")))
            }
            (kind, Some(opcode), _) => {
                let by = rule.map_or(String::new(), |rule| format!(" by {rule}"));
                format!("the {} of {opcode}{by}", if kind == "legalize" { "legalization" } else { "combine" })
            }
            (.., Some(phase)) => format!("the phase {phase} of {pass}"),
            _ => format!("the pass {pass}"),
        };
        what + &self.function.as_ref().map_or(String::new(), |function| format!(" in @{function}"))
    }
}
