//! Two compilations side by side, in words and tables.

use std::collections::{HashMap, HashSet};

use gcndbg_passes::{Failure, Resources, gcn, names};
use gcndbg_sessions::{Comparison, LinedUp, PassResult, Side, StepSummary};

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
pub fn resource_table(comparison: &Comparison) -> Vec<String> {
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

pub fn code_or_failure(side: &Side) -> String {
    side.assembly.as_deref().map(gcn::code).or(side.failure.as_ref().map(Failure::to_string)).unwrap_or_default()
}
