//! `gcndbg show`

use std::fmt::Write;
use std::num::NonZeroUsize;

use anyhow::{Context, Error, Result, bail, ensure};
use gcndbg_driver::Cancel;
use gcndbg_passes::dag::{Change, Dag, NodeId};
use gcndbg_passes::diff::LineDiff;
use gcndbg_passes::listing::Listing;
use gcndbg_passes::{StepKind, StepRef};
use gcndbg_sessions::blame::StepValues;
use gcndbg_sessions::{Checkpoints, Command, Inspection, Position, Recording, StepSummary};
use serde_json::{Value, json};

use super::options::{CheckOptions, Compile};
use super::state::State;
use super::{Status, compilation, open, output, save};
use crate::describe::{self, Fact};

/// What a step has to show.
enum Content {
    Dag(Change),
    Program(Inspection),
    Assembly(String),
}

/// Which step is printed, and in which form.
#[derive(Debug, clap::Args)]
pub struct Shown {
    /// The step's id, as `steps` lists it
    #[arg(long, value_name = "ID")]
    step: String,
    /// Print the DAG after the step for Graphviz
    #[arg(long, group = "form", conflicts_with = "json")]
    dot: bool,
    /// Print the control-flow graph after the step for Graphviz
    #[arg(long, group = "form", conflicts_with = "json")]
    cfg: bool,
    /// Print the values that this work-item sees, as in 5 or 5,1
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',', group = "form", conflicts_with = "json")]
    work_item: Vec<u32>,
    /// With --step emit: print a wave's registers before it runs this line of the assembly
    #[arg(long, value_name = "N", group = "form")]
    line: Option<usize>,
    /// Which wave, counted from 0 through the launch [default: the first that runs the line]
    #[arg(long, value_name = "N", requires = "line")]
    wave: Option<usize>,
    /// Which time that it runs the line, counted from 1
    #[arg(long, value_name = "N", requires = "line", default_value = "1")]
    visit: NonZeroUsize,
}

pub fn run(compile: &Compile, shown: Shown, check: &CheckOptions) -> Result<Status> {
    let Shown { step: id, dot, cfg, work_item, line, wave, visit } = shown;
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = compilation::recorded(compile, session, Checkpoints::Leave)?;
    let Some((index, kind)) = investigation.recording().compilation.find(&id).map(|step| (step.index, step.kind()))
    else {
        // The step may be one that LLVM never came to.
        let Some(failure) = investigation.recording().failure() else {
            bail!("there is no step {id}: `gcndbg steps` lists their ids")
        };
        return Ok(output::conclude(Some(failure)));
    };
    ensure!(line.is_none() || kind == StepKind::Emit, "--line is a line of the final code, so it needs --step emit");
    if !work_item.is_empty() || line.is_some() {
        investigation.keep_verdict();
        investigation.settle();
    }
    let values = if work_item.is_empty() { None } else { investigation.values(index, work_item) };
    let state = line.map(|line| State::before(&mut investigation, line, wave, visit)).transpose()?;
    let recording = investigation.recording();
    let step = recording.compilation.get(index).expect("it was found there");
    if let Some(values) = values {
        output::print(&with_values(step, &values(&Cancel::default()).map_err(Error::msg)?));
    } else if dot {
        let history =
            step.dag().with_context(|| format!("{id} has no DAG: --dot is for the steps inside amdgpu-isel"))?;
        output::print(&history.rebuild().after.to_dot());
    } else if cfg {
        output::print(&control_flow(recording, step)?);
    } else if compile.general.json {
        let mut printed = as_json(step, content(recording, step, true)?);
        if let Some(state) = state {
            printed["state"] = state.as_json();
        }
        output::print_json(&printed)
    } else if let Some(state) = state {
        output::print(&state.to_string())
    } else {
        output::print(&as_text(step, &content(recording, step, false)?)?)
    }
    let status = if step.ending().failed { output::conclude(recording.failure()) } else { Status::Done };
    investigation.apply(Command::Go(Position { step: Some(id), ..Position::default() }));
    save::if_asked(compile, &mut investigation)?;
    Ok(status)
}

/// One graph for each function. A DAG is one block, so a step on one stands for its whole pass.
fn control_flow(recording: &Recording, step: StepRef) -> Result<String> {
    let step = if step.build().is_some() { step.lineage().last().unwrap_or(step) } else { step };
    let listing = match content(recording, step, false)? {
        Content::Assembly(assembly) => Listing::of_assembly(assembly),
        Content::Program(seen) => seen.latest().into(),
        Content::Dag(_) => bail!("{} has only a DAG, which --dot prints", step.id()),
    };
    let cfgs = listing.cfgs();
    ensure!(!cfgs.is_empty(), "there are no blocks after {}", step.id());
    Ok(cfgs.iter().map(|cfg| cfg.to_dot(&listing, |_| None)).collect())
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

fn title(step: StepRef) -> String {
    format!("{}\n{}: {}\n", step.id(), describe::heading(step), describe::status(step))
}

fn as_text(step: StepRef, content: &Content) -> Result<String> {
    let mut text = title(step);
    let change = if let Content::Dag(change) = content { Some(change) } else { None };
    for Fact { kind, text: fact } in step.rewrite().map(|rewrite| describe::facts(rewrite, change)).unwrap_or_default()
    {
        writeln!(text, "  {:<10} {fact}", kind.label())?;
    }
    text.push('\n');
    match content {
        Content::Assembly(assembly) => text += assembly,
        Content::Program(seen) => match seen.listings().filter(|(before, after)| before != after) {
            Some((before, after)) => text += &LineDiff::with_moves(before, after).whole(),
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
    let mut text = title(step);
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
