//! A step as the commands print it in JSON.

use gcndbg_passes::{Name, StepRef, Subject};
use serde::Serialize;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_number: Option<u32>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl From<StepRef<'_>> for StepSummary {
    fn from(step: StepRef) -> Self {
        let (pass, ending, rewrite) = (step.pass(), step.ending(), step.rewrite());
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
            title: pass.filter(|_| matches!(step.subject(), Subject::Pass(_))).map(|pass| pass.title.clone()),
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
    /// As in "the combine matchPERM in @kernel".
    pub fn in_words(&self) -> String {
        let (pass, rule) =
            (self.pass.as_deref().unwrap_or_default(), self.rule.as_deref().filter(|rule| !rule.is_empty()));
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
