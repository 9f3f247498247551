//! Steps and comparisons in words, for both the commands and the debugger.

use std::collections::{HashMap, HashSet};

use gcndbg_exec::history::{History, SpecialRegisters, StepId};
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::dag::{Change, Dag, Value, short_opcode};
use gcndbg_passes::{Failure, Pass, Resources, Rewrite, StepKind, StepRef, Subject, gcn, names};
use gcndbg_sessions::blame::Blame;
use gcndbg_sessions::{Attempt, BisectionResult, Comparison, LinedUp, PassResult, Side, StepSummary};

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

/// The facts of a rewrite, each with its label.
pub fn facts(rewrite: &Rewrite, change: Option<&Change>) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if !rewrite.rule.is_empty() {
        facts.push((if rewrite.kind == StepKind::Isel { "chosen" } else { "rule" }, rewrite.rule.to_string()));
    }
    let line = rewrite.visited.zip(change).map(|(id, change)| change.before.line(id));
    facts.push(("visited", line.unwrap_or_else(|| rewrite.node())));
    if let Some(change) = change {
        facts.extend(change.one_line(rewrite).map(|line| ("change", line)));
        let replaced = rewrite.replacements.iter().map(|replacement| {
            format!("{} → {}", value(&change.before, replacement.from), value(&change.after, replacement.to))
        });
        facts.extend(replaced.map(|text| ("replaced", text)));
    }
    facts.extend(rewrite.visit.map(|visit| ("dagcombine", visit.to_string())));
    facts
}

/// The most telling of a rewrite's facts, for a screen that shows the nodes too.
pub fn brief_facts(rewrite: &Rewrite, change: Option<&Change>) -> Vec<(&'static str, String)> {
    let facts = facts(rewrite, change);
    let fact =
        |wanted: &[&str]| wanted.iter().find_map(|&wanted| facts.iter().find(|(label, _)| *label == wanted)).cloned();
    [fact(&["rule", "chosen"]), fact(&["change", "visited"]), fact(&["dagcombine"])].into_iter().flatten().collect()
}

/// Where two compilations part, and what each does there.
pub fn parting(comparison: &Comparison) -> Vec<String> {
    if !comparison.has_steps {
        return vec!["Assembly that is given has no steps, so only the code is compared.".into()];
    }
    let Some(parting) = &comparison.parting else { return vec!["Every step does the same on both sides.".into()] };
    let side = |(side, step): (&Side, &Option<StepSummary>)| {
        let what = match step {
            None => "has no such step",
            Some(step) if step.failed => "fails",
            Some(step) if step.skipped => "has it turned off",
            Some(step) if step.changed => step.rule.as_deref().unwrap_or("changes the code"),
            Some(_) => "changes nothing",
        };
        format!("  {}: {what}", side.label)
    };
    [format!("They part at {}", parting.id)]
        .into_iter()
        .chain(comparison.sides.iter().zip(&parting.steps).map(side))
        .collect()
}

/// The passes of two compilers side by side, with the instructions that each leaves.
pub fn lined_up(comparison: &Comparison) -> Vec<String> {
    let side = |result: Option<PassResult>| match result {
        None => "-".into(),
        Some(result) if result.failed => "fails".into(),
        Some(result) => format!("{}{}", result.instructions, if result.changed { "*" } else { " " }),
    };
    let row = |pass: &LinedUp| {
        let [ours, theirs] = pass.sides.map(side);
        let sign = match (pass.is_shared(), pass.agrees) {
            (false, _) => ' ',
            (true, true) => '=',
            (true, false) => '≠',
        };
        format!("{ours:>7} {sign} {theirs:>7}  {}", pass.id)
    };
    let heading = "The instructions after each pass. * changes the code, - lacks the pass, = has the same opcodes.";
    let heading = (!comparison.passes.is_empty()).then(|| heading.into());
    heading.into_iter().chain(comparison.passes.iter().map(row)).collect()
}

/// A table of what each function uses on each side, with the functions that differ first.
pub fn resources(comparison: &Comparison) -> Vec<String> {
    let [first, second] = comparison
        .sides
        .each_ref()
        .map(|side| side.functions.iter().map(|each| (each.function.as_str(), each)).collect::<HashMap<_, _>>());
    let mut seen = HashSet::new();
    let mut names: Vec<_> = comparison
        .sides
        .iter()
        .flat_map(|side| &side.functions)
        .map(|each| each.function.as_str())
        .filter(|&name| seen.insert(name))
        .collect();
    names.sort_by_key(|name| first.get(name) == second.get(name));
    let headings = Resources::default().figures().map(|(heading, _)| heading.to_owned());
    let figures = |name: &str| {
        let text = |side: &HashMap<&str, &Resources>, column: usize| {
            side.get(name).and_then(|each| each.figures()[column].1).map_or("-".into(), |figure| figure.to_string())
        };
        std::array::from_fn(|column| match (text(&first, column), text(&second, column)) {
            (one, other) if one == other => one,
            (one, other) => format!("{one}→{other}"),
        })
    };
    let rows: Vec<(_, [String; 7])> = [("function".into(), headings)]
        .into_iter()
        .chain(names.into_iter().map(|name| (names::readable(name), figures(name))))
        .collect();
    let width = |column: usize| rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; 7] = std::array::from_fn(width);
    let line = |(name, cells): &(String, [String; 7])| {
        cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$} ")).collect::<String>() + " " + name
    };
    rows.iter().map(line).collect()
}

/// What a workaround costs, as in "+3 instructions, -1 VGPRs", or else the first line of its failure.
pub fn cost_or_failure(attempt: &Attempt) -> String {
    let Some(cost) = attempt.cost else {
        return attempt.failure.as_deref().and_then(|failure| failure.lines().next()).unwrap_or_default().into();
    };
    let shown = cost.figures().into_iter().filter(|&(name, growth)| growth != 0 || name == "instructions");
    shown.map(|(name, growth)| format!("{growth:+} {name}")).collect::<Vec<_>>().join(", ")
}

/// Says whether the step whose skipping cures the fault, which bisection finds, is the one that blame names.
pub fn trigger(blame: &Blame, bisection: &BisectionResult) -> String {
    match (&bisection.finding, blame.culprit()) {
        (Finding::Culprits(ids), Some(step)) if *ids == [step.id.clone()] => "Turning that step off cures it.".into(),
        (Finding::Culprits(_), Some(step))
            if step.title.as_deref() == Some(Pass::SELECTION)
                && bisection.steps.iter().all(|each| each.visit.is_some()) =>
        {
            format!("The trigger is a DAG combine. {}", bisection.text())
        }
        (Finding::Culprits(_), _) => format!("The trigger is another. {}", bisection.text()),
        (Finding::NotOptional, _) => "Turning off passes and combines does not hide it.".into(),
        _ => format!("Bisection finds no trigger. {}", bisection.text()),
    }
}

pub fn code_or_failure(side: &Side) -> String {
    side.assembly.as_deref().map(gcn::code).or(side.failure.as_ref().map(Failure::to_string)).unwrap_or_default()
}

/// A value of a DAG as `t12 (or)`, or a constant in full.
fn value(dag: &Dag, value: Value) -> String {
    match dag.node(value.node).filter(|node| !node.is_inline()) {
        Some(node) => format!("{value} ({})", node.opcode),
        None => dag.operand(value),
    }
}

pub fn times(count: usize) -> String {
    match count {
        0 => "at no time".into(),
        1 => "once".into(),
        _ => format!("{count} times"),
    }
}

/// EXEC, VCC, SCC, MODE and the counters in flight, before a step of a wave or after its last.
pub fn wave_state(history: &History, wave: usize, moment: StepId) -> Vec<String> {
    let SpecialRegisters { exec, vcc, scc, mode } = history.special_registers(wave, moment);
    let digits = history.subtarget.wave_size / 4;
    let mut words = vec![
        format!("exec {exec:0digits$x}"),
        vcc.map_or("vcc -".into(), |vcc| format!("vcc {vcc:0digits$x}")),
        scc.map_or("scc -".into(), |scc| format!("scc {}", u8::from(scc))),
        format!("mode {mode:x}"),
    ];
    if history.steps.get(moment).is_some_and(|step| step.wave == wave) {
        words.extend(history.in_flight(moment).into_iter().map(|(counter, count)| format!("{counter} {count}")));
    }
    words
}

/// A function's registers, scratch and occupancy, each with how it differs from an earlier compilation's.
pub fn occupation(now: &Resources, earlier: Option<&Resources>) -> String {
    let figure = |of: fn(&Resources) -> Option<u64>, is_shown_at_zero: bool| {
        let (now, earlier) = (of(now)?, earlier.and_then(of));
        match earlier.filter(|&earlier| earlier != now) {
            Some(earlier) => Some(format!("{earlier}→{now}")),
            None => (now > 0 || is_shown_at_zero).then(|| now.to_string()),
        }
    };
    let parts = [
        figure(|each| each.vgprs, true).map(|count| format!("{count} VGPRs")),
        figure(|each| each.agprs, false).map(|count| format!("{count} AGPRs")),
        figure(|each| each.sgprs, true).map(|count| format!("{count} SGPRs")),
        figure(|each| each.scratch, false).map(|bytes| format!("{bytes} B scratch")),
        figure(|each| each.occupancy, true).map(|waves| format!("occupancy {waves}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// As in "1 spill" or "2 spills".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
