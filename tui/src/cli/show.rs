//! `gcndbg show`

use std::fmt::Write;

use anyhow::{Context, Error, Result, anyhow};
use gcndbg_driver::Cancel;
use gcndbg_passes::dag::{Change, Dag, NodeId};
use gcndbg_passes::diff::LineDiff;
use gcndbg_passes::{StepKind, StepRef};
use gcndbg_sessions::blame::StepValues;
use gcndbg_sessions::{Checkpoints, Command, Inspection, Position, Recording, StepSummary};
use serde_json::{Value, json};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output};
use crate::describe;

/// What a step has to show.
enum Content {
    Dag(Change),
    Program(Inspection),
    Assembly(String),
}

pub fn run(compile: &Compile, id: &str, dot: bool, work_item: Vec<u32>, check: &CheckOptions) -> Result<Status> {
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = open::recorded(compile, session, Checkpoints::Leave)?;
    if !work_item.is_empty() {
        investigation.keep_verdict();
        investigation.settle();
    }
    let index = investigation.recording().compilation.find(id).map(|step| step.index);
    let values = match index {
        Some(index) if !work_item.is_empty() => investigation.values(index, work_item),
        _ => None,
    };
    let recording = investigation.recording();
    let Some(step) = recording.compilation.find(id) else {
        let missing = anyhow!("there is no step {id}: `gcndbg steps` lists their ids");
        // The step may be one that LLVM never came to.
        return recording.failure().ok_or(missing).map(|failure| output::conclude(Some(failure)));
    };
    if let Some(values) = values {
        output::print(&with_values(step, &values(&Cancel::default()).map_err(Error::msg)?));
    } else if dot {
        let history =
            step.dag().with_context(|| format!("{id} has no DAG: --dot is for the steps inside amdgpu-isel"))?;
        output::print(&history.rebuild().after.to_dot());
    } else {
        let content = content(recording, step, compile.general.json)?;
        if compile.general.json {
            output::print_json(&as_json(step, content))
        } else {
            output::print(&as_text(step, &content)?)
        }
    }
    let status = if step.ending().failed { output::conclude(recording.failure()) } else { Status::Done };
    investigation.apply(Command::Go(Position { step: Some(id.into()), ..Position::default() }));
    open::save_if_asked(compile, &mut investigation)?;
    Ok(status)
}

fn content(recording: &Recording, step: StepRef, structured: bool) -> Result<Content> {
    Ok(match (step.dag(), recording.output()) {
        (Some(history), _) => Content::Dag(history.rebuild()),
        (_, Some(output)) if step.kind() == StepKind::Emit => Content::Assembly(output.text().into()),
        _ => Content::Program(
            recording.inspector().around(step.into(), structured, &Cancel::default()).map_err(Error::msg)?,
        ),
    })
}

fn as_text(step: StepRef, content: &Content) -> Result<String> {
    let mut text = format!("{}\n{}: {}\n", step.id(), describe::heading(step), describe::status(step));
    let change = if let Content::Dag(change) = content { Some(change) } else { None };
    for (label, fact) in step.rewrite().map(|rewrite| describe::facts(rewrite, change)).unwrap_or_default() {
        writeln!(text, "  {label:<10} {fact}")?;
    }
    text.push('\n');
    match content {
        Content::Assembly(assembly) => text += assembly,
        Content::Program(seen) => match seen.listings().filter(|(before, after)| before != after) {
            Some((before, after)) => text += &LineDiff::new(before, after).whole(),
            None => text += &seen.latest().listing,
        },
        Content::Dag(change) => {
            let lines = |dag: &Dag, ids: Vec<NodeId>| -> String {
                ids.into_iter().map(|id| format!("{} {}\n", change.mark(id).sign(), dag.line(id))).collect()
            };
            if step.rewrite().is_some() {
                writeln!(text, "Before:\n{}", lines(&change.before, change.old_nodes()))?;
                writeln!(text, "After:\n{}", lines(&change.after, change.new_nodes()))?;
            }
            write!(text, "The DAG after this step:\n{}", lines(&change.after, change.after.listing_order()))?;
        }
    }
    Ok(text)
}

/// The lines around a step, each with the values that one work-item sees in it.
fn with_values(step: StepRef, valued: &StepValues) -> String {
    let mut text = format!("{}\n{}: {}\n", step.id(), describe::heading(step), describe::status(step));
    text.extend(valued.trouble.iter().map(|why| format!("It cannot be run to its end: {why}\n")));
    for (heading, lines) in ["Before", "After"].iter().zip(&valued.sides).filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("\n{heading}:\n");
        for line in lines {
            let values = Some(line.values()).filter(|values| !values.is_empty());
            text +=
                &format!("  {}{}\n", line.text.trim(), values.map_or(String::new(), |values| format!("  ; {values}")));
        }
    }
    text
}

fn as_json(step: StepRef, content: Content) -> Value {
    let dag = |dag: &Dag| {
        let nodes: Vec<_> =
            dag.nodes().map(|(id, node)| json!({ "id": id, "text": dag.line(id), "node": node })).collect();
        json!({ "root": dag.root(), "nodes": nodes })
    };
    let (before, after) = match content {
        Content::Dag(change) => (dag(&change.before), dag(&change.after)),
        Content::Program(Inspection { before, after }) => (json!(before), json!(after)),
        Content::Assembly(assembly) => (Value::Null, json!({ "listing": assembly })),
    };
    let replacements = step.rewrite().map(|rewrite| &rewrite.replacements);
    json!({ "step": StepSummary::from(step), "replacements": replacements, "before": before, "after": after })
}
