//! What a wrong step did: the first value that it changed, and the lines that lead to that value.
//!
//! The program is run before the step and after it, for one work-item. Lines that both sides have are linked, and their
//! values compared execution by execution. If a combine turns `t5 = and t3, 255` into a `perm`, the link is the node that
//! used t5, and the evidence is its operand that changed, with the nodes that were replaced.
//!
//! Where a step rewrites the whole function, no line is shared. The evidence is then each side's [`departure`].

use std::collections::{BTreeSet, HashMap};

use gcndbg_exec::{Mismatch, TraceRecord, TracedValue};
use gcndbg_passes::ir::Type;
use serde::Serialize;

use super::def_use::{DefUse, registers};
use super::departure;
use super::link::{Link, link_instructions, link_nodes};
use super::route::{self, Hop};
use super::values::{AFTER, BEFORE, ExecutionId, StepValues, TracedLine, in_words};

/// How many lines are shown on each side.
const MOST_LINES: usize = 14;
/// How many of the lines that a departure draws on are shown with it.
const SOURCES_OF_A_DEPARTURE: usize = 3;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Evidence {
    /// The global id of the work-item whose values are shown.
    pub work_item: Vec<u32>,
    pub before: Vec<Exhibit>,
    pub after: Vec<Exhibit>,
    /// The first value that the step changes. It is absent where no line is left that both sides have.
    pub value: Option<ChangedValue>,
    /// How that value has come to its register, if it has been copied or spilled.
    pub route: Vec<Hop>,
}

/// A line that is shown as evidence.
#[derive(Debug, Clone, Serialize)]
pub struct Exhibit {
    pub text: String,
    pub changed: bool,
    /// Its results and operands in words. It is empty if the work-item does not run it.
    pub values: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct ChangedValue {
    /// As in "an operand of t5".
    pub place: String,
    pub right: String,
    pub wrong: String,
    pub differing_bits: String,
}

/// The first value that differs on a line that both sides have.
struct Witness<'a> {
    /// The execution in which it differs, on each side.
    at: [ExecutionId; 2],
    value: ChangedValue,
    difference: Difference<'a>,
}

impl Evidence {
    pub(super) fn new(values: &StepValues, work_item: Vec<u32>, is_dag: bool, mismatch: Option<&Mismatch>) -> Self {
        let sides = &values.sides;
        let links = if is_dag { link_nodes(sides) } else { link_instructions(sides) };
        let witness = best_witness(sides, &links);
        let departures = mismatch.filter(|_| witness.is_none()).map(|mismatch| departures(sides, mismatch));
        let [before, after] = [BEFORE, AFTER].map(|side| {
            let same: BTreeSet<_> = links.iter().filter(|link| link.is_same).map(|link| link.lines[side]).collect();
            let at = witness.as_ref().map(|witness| witness.at[side]);
            match departures.and_then(|both| both[side]) {
                Some(departure) => exhibits(&sides[side], &same, Some(departure), SOURCES_OF_A_DEPARTURE),
                None => exhibits(&sides[side], &same, at, MOST_LINES),
            }
        });
        let route =
            witness.as_ref().filter(|_| !is_dag).map(|witness| witness.route(&sides[AFTER])).unwrap_or_default();
        Self { work_item, before, after, value: witness.map(|witness| witness.value), route }
    }
}

impl Witness<'_> {
    /// Empty if the line before the use has simply computed the value.
    fn route(&self, lines: &[TracedLine]) -> Vec<Hop> {
        let Difference { right, wrong, is_operand: true, .. } = self.difference else { return Vec::new() };
        let hops = route::find(lines, self.at[AFTER], right, wrong);
        if matches!(&hops[..], [only] if only.takes_effect) { Vec::new() } else { hops }
    }
}

/// The earliest change on a linked line. A step may change values harmlessly too, as when it inverts a condition, so one
/// that reaches a store is preferred.
fn best_witness<'a>(sides: &'a [Vec<TracedLine>; 2], links: &[Link]) -> Option<Witness<'a>> {
    let after = &sides[AFTER];
    let witnesses: Vec<_> = links.iter().filter_map(|link| first_change(sides, link)).collect();
    let stores =
        witnesses.iter().map(|witness| witness.at[AFTER].line).filter(|&line| DefUse::of(&after[line]).is_store);
    let stored = all_sources(after, stores.collect());
    witnesses.into_iter().min_by_key(|witness| {
        let ExecutionId { line, order } = witness.at[AFTER];
        (!stored.contains(&line), order)
    })
}

/// On each side, the execution at which it departs from the other.
fn departures(sides: &[Vec<TracedLine>; 2], mismatch: &Mismatch) -> [Option<ExecutionId>; 2] {
    let executions = sides.each_ref().map(|lines| {
        let mut all = Vec::new();
        for (line, traced) in lines.iter().enumerate() {
            all.extend(traced.executions.iter().map(|each| (ExecutionId { line, order: each.order }, &each.record)));
        }
        all.sort_by_key(|(id, _)| id.order);
        all
    });
    let [right, wrong] = executions.each_ref().map(|all| all.iter().map(|(_, record)| *record).collect::<Vec<_>>());
    let found = departure::find([&right, &wrong], mismatch);
    [BEFORE, AFTER].map(|side| Some(executions[side][found[side]?].0))
}

/// A value that is not the same on both sides.
struct Difference<'a> {
    right: &'a TracedValue,
    wrong: &'a TracedValue,
    bits: TracedValue,
    is_operand: bool,
}

/// The first execution of a line in which a result differs, or an operand of a line that has no result.
fn first_change<'a>(sides: &'a [Vec<TracedLine>; 2], link: &Link) -> Option<Witness<'a>> {
    let [old, new] = [BEFORE, AFTER].map(|side| &sides[side][link.lines[side]]);
    let def_use = DefUse::of(new);
    let has_same_opcode = DefUse::of(old).opcode == def_use.opcode;
    let (orders, difference) = old.executions.iter().zip(&new.executions).find_map(|(right, wrong)| {
        Some(([right.order, wrong.order], difference(&right.record, &wrong.record, has_same_opcode)?))
    })?;
    let at = [BEFORE, AFTER].map(|side| ExecutionId { line: link.lines[side], order: orders[side] });
    let value = ChangedValue {
        place: place_in_words(&sides[AFTER], &def_use, at[AFTER].order, &difference),
        right: difference.right.to_string(),
        wrong: difference.wrong.to_string(),
        differing_bits: difference.bits.to_string(),
    };
    Some(Witness { at, value, difference })
}

/// Names the value that differs on the line `user`, in its execution at position `order`.
fn place_in_words(lines: &[TracedLine], user: &DefUse, order: usize, difference: &Difference) -> String {
    let name = user.defined.first().copied().or(user.opcode).unwrap_or_default();
    if !difference.is_operand {
        return name.into();
    }
    let gives_it = |line: &&TracedLine| {
        let record = line.record_before(order);
        record.is_some_and(|record| record.results.iter().any(|each| each.bytes == difference.wrong.bytes))
    };
    let mut makers = lines.iter().filter(gives_it).flat_map(|line| DefUse::of(line).defined);
    match makers.find(|maker| registers(maker).iter().all(|part| user.used.contains(part))) {
        Some(maker) => format!("{maker}, as {name} uses it"),
        None => format!("an operand of {name}"),
    }
}

/// The first value that differs between two executions. An operand is named in preference to the result that follows from it.
fn difference<'a>(right: &'a TraceRecord, wrong: &'a TraceRecord, has_same_opcode: bool) -> Option<Difference<'a>> {
    let first_of = |right: &'a [TracedValue], wrong: &'a [TracedValue], is_operand| {
        let is_bit = |value: &TracedValue| value.ty == Type::Integer(1);
        let mut pairs = right.iter().zip(wrong).filter(|(right, wrong)| is_bit(right) == is_bit(wrong));
        pairs.find_map(|(right, wrong)| {
            Some(Difference { right, wrong, bits: right.differing_bits(wrong)?, is_operand })
        })
    };
    let result = first_of(&right.results, &wrong.results, false);
    if result.is_none() && !wrong.results.is_empty() {
        return None;
    }
    let is_commuted = wrong.operands.iter().all(|own| right.operands.iter().any(|other| other.bytes == own.bytes));
    if has_same_opcode && right.operands.len() == wrong.operands.len() && !is_commuted {
        return first_of(&right.operands, &wrong.operands, true).or(result);
    }
    result
}

/// The lines to show of one side: all that changed if that is little, and otherwise up to `most` that the witness draws
/// on.
fn exhibits(lines: &[TracedLine], same: &BTreeSet<usize>, witness: Option<ExecutionId>, most: usize) -> Vec<Exhibit> {
    let mut shown: BTreeSet<_> = (0..lines.len()).filter(|line| !same.contains(line)).collect();
    if shown.len() > MOST_LINES {
        shown = witness.map(|witness| sources(lines, same, witness.line, most)).unwrap_or_default();
    }
    shown.extend(witness.map(|witness| witness.line));
    let exhibit = |position: usize| {
        let line = &lines[position];
        let latest = witness.and_then(|witness| line.record_before(witness.order + 1));
        let record = latest.or(line.executions.first().map(|execution| &execution.record));
        Exhibit {
            text: line.text.trim().into(),
            changed: !same.contains(&position),
            values: record.map(in_words).unwrap_or_default(),
        }
    };
    shown.into_iter().map(exhibit).collect()
}

/// Up to `most` changed lines before `start` that it draws on, through other changed lines.
fn sources(lines: &[TracedLine], same: &BTreeSet<usize>, start: usize, most: usize) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    let mut wanted = DefUse::of(&lines[start]).used;
    for (position, line) in lines[..start].iter().enumerate().rev() {
        if found.len() == most {
            break;
        }
        let def_use = DefUse::of(line);
        let provided = def_use.defined_registers().filter(|name| wanted.remove(name)).count();
        if provided > 0 && !same.contains(&position) {
            found.insert(position);
            wanted.extend(def_use.used);
        }
    }
    found
}

/// These lines, and those that they draw on at any distance.
fn all_sources(lines: &[TracedLine], mut due: Vec<usize>) -> BTreeSet<usize> {
    let mut makers = HashMap::<_, Vec<_>>::new();
    for (position, line) in lines.iter().enumerate() {
        DefUse::of(line).defined_registers().for_each(|name| makers.entry(name).or_default().push(position));
    }
    let mut found = BTreeSet::new();
    while let Some(line) = due.pop() {
        if found.insert(line) {
            due.extend(DefUse::of(&lines[line]).used.into_iter().filter_map(|name| makers.remove(name)).flatten());
        }
    }
    found
}
