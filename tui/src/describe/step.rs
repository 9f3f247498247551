//! A step in words: its heading, its label, its status, and the facts of a rewrite.

use gcndbg_passes::dag::{Change, Dag, Value, short_opcode};
use gcndbg_passes::{Rewrite, StepKind, StepRef, Subject, names};

/// One labelled line about a rewrite.
#[derive(Clone)]
pub struct Fact {
    pub kind: FactKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FactKind {
    Rule,
    /// The instruction that the selector chose.
    Chosen,
    Visited,
    /// The whole change in one line.
    Change,
    Replaced,
    /// The value of LLVM's `dagcombine` debug counter.
    Counter,
}

impl FactKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Rule => "rule",
            Self::Chosen => "chosen",
            Self::Visited => "visited",
            Self::Change => "change",
            Self::Replaced => "replaced",
            Self::Counter => "dagcombine",
        }
    }
}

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
    let within = step.function().map_or("the module".into(), names::readable);
    let phase = step.phase().map(|(block, phase)| format!(", block {block}, phase {}", phase.name()));
    format!("{what} in {within}{}", phase.unwrap_or_default())
}

/// A step within its parent: `early-cse:2`, `combine1`, or `or performOrCombine › matchPERM`.
pub fn label(step: StepRef) -> String {
    match step.rewrite() {
        Some(rewrite) => format!("{} {}", short_opcode(&rewrite.opcode), rewrite.rule),
        None => step.place().rsplit('/').next().unwrap_or_default().into(),
    }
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

/// `change` is what the rewrite did to its DAG. A combine of GlobalISel's has none.
pub fn facts(rewrite: &Rewrite, change: Option<&Change>) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |kind, text| facts.push(Fact { kind, text });
    if !rewrite.rule.is_empty() {
        add(if rewrite.kind == StepKind::Isel { FactKind::Chosen } else { FactKind::Rule }, rewrite.rule.to_string());
    }
    let visited = rewrite.visited.zip(change).map(|(id, change)| change.before.line(id));
    add(FactKind::Visited, visited.unwrap_or_else(|| rewrite.node()));
    if let Some(change) = change {
        if let Some(line) = change.one_line(rewrite) {
            add(FactKind::Change, line);
        }
        for replacement in &rewrite.replacements {
            let from = value(&change.before, replacement.from);
            let to = value(&change.after, replacement.to);
            add(FactKind::Replaced, format!("{from} → {to}"));
        }
    }
    if let Some(visit) = rewrite.visit {
        add(FactKind::Counter, visit.to_string());
    }
    facts
}

/// The most telling of a rewrite's facts, for a screen that shows the nodes too.
pub fn brief_facts(rewrite: &Rewrite, change: Option<&Change>) -> Vec<Fact> {
    let facts = facts(rewrite, change);
    let fact = |kind| facts.iter().find(|fact| fact.kind == kind);
    let rule = fact(FactKind::Rule).or(fact(FactKind::Chosen));
    let node = fact(FactKind::Change).or(fact(FactKind::Visited));
    [rule, node, fact(FactKind::Counter)].into_iter().flatten().cloned().collect()
}

/// A value of a DAG as `t12 (or)`, or a constant in full.
fn value(dag: &Dag, value: Value) -> String {
    match dag.node(value.node).filter(|node| !node.is_inline()) {
        Some(node) => format!("{value} ({})", node.opcode),
        None => dag.operand(value),
    }
}
