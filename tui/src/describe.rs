//! Steps in words, for both the commands and the debugger.

use gcndbg_passes::dag::{Change, Dag, Value};
use gcndbg_passes::{Rewrite, StepKind, StepRef, Subject};

/// What kind of step it is and where, as in "DAG combine in @kernel, block %entry, phase combine1".
pub fn heading(step: StepRef) -> String {
    let what = match step.subject() {
        Subject::Pass(pass) => pass.title.as_str(),
        Subject::Phase { .. } => "The DAG",
        Subject::Emit => return "The emitted GCN".into(),
        Subject::Rewrite(rewrite) => match rewrite.kind {
            StepKind::Legalize => "Legalization",
            StepKind::Isel => "Selection",
            StepKind::GiselCombine => "GlobalISel combine",
            _ => "DAG combine",
        },
    };
    let function = step.function().map_or("the module".into(), |function| format!("@{function}"));
    let phase = step.phase().map(|(block, phase)| format!(", block {block}, phase {}", phase.name()));
    format!("{what} in {function}{}", phase.unwrap_or_default())
}

pub fn status(step: StepRef) -> &'static str {
    match step.ending() {
        _ if !step.has_ended() => "running",
        ending if ending.failed => "failed",
        ending if ending.skipped => "off",
        ending if ending.changed => "changed",
        _ => "unchanged",
    }
}

/// The facts of a rewrite, each with its label.
pub fn facts(rewrite: &Rewrite, change: Option<&Change>) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if !rewrite.rule.is_empty() {
        facts.push((if rewrite.kind == StepKind::Isel { "chosen" } else { "rule" }, rewrite.rule.to_string()));
    }
    let line = rewrite.visited.zip(change).map(|(id, change)| change.before.line(id));
    facts.push(("visited", line.unwrap_or_else(|| rewrite.node())));
    if let Some(change) = change {
        let replaced = rewrite.replacements.iter().map(|replacement| {
            format!("{} → {}", value(&change.before, replacement.from), value(&change.after, replacement.to))
        });
        facts.extend(replaced.map(|text| ("replaced", text)));
    }
    facts.extend(rewrite.visit.map(|visit| ("dagcombine", visit.to_string())));
    facts
}

/// `t12 (or)`, or a constant in full.
fn value(dag: &Dag, value: Value) -> String {
    match dag.node(value.node).filter(|node| !node.is_inline()) {
        Some(node) => format!("{value} ({})", node.opcode),
        None => dag.operand(value),
    }
}
