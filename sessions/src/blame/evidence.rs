//! What a wrong step did: the first value that it changed, and the lines that lead to that value.
//!
//! The program is run before the step and after it, for one work-item. Lines that both sides have are linked, and their
//! values compared execution by execution. If a combine turns `t5 = and t3, 255` into a `perm`, the link is the node that
//! used t5, and the evidence is its operand that changed, with the nodes that were replaced.
//!
//! Where a step rewrites the whole function, no line is shared. The evidence is then each side's [`departure`].

use std::collections::{BTreeSet, HashMap};

use gcndbg_exec::{Mismatch, TraceRecord, TracedValue};
use gcndbg_passes::diff::{LineDiff, Relation};
use gcndbg_passes::ir::Type;
use serde::Serialize;

use super::def_use::{DefUse, registers};
use super::departure;
use super::route::{self, Hop};
use super::values::{StepValues, TracedLine, in_words};

/// How many lines are shown on each side.
const MOST_LINES: usize = 14;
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

/// One line on both sides, by its positions there.
struct Link {
    lines: [usize; 2],
    is_same: bool,
}

/// The first value that differs on a line that both sides have.
struct Witness<'a> {
    /// The line's position on each side.
    lines: [usize; 2],
    /// The position of that execution in each side's run.
    orders: [usize; 2],
    value: ChangedValue,
    difference: Difference<'a>,
}

impl Evidence {
    pub(super) fn new(values: &StepValues, work_item: Vec<u32>, is_dag: bool, mismatch: Option<&Mismatch>) -> Self {
        let sides = &values.sides;
        let links = if is_dag { link_nodes(sides) } else { link_instructions(sides) };
        let witnesses: Vec<_> = links.iter().filter_map(|link| first_change(sides, link)).collect();
        // A step may change values harmlessly too, as when it inverts a condition. So one that reaches a store is preferred.
        let stores =
            witnesses.iter().map(|witness| witness.lines[1]).filter(|&line| DefUse::of(&sides[1][line]).is_store);
        let stored = all_sources(&sides[1], stores.collect());
        let witness =
            witnesses.into_iter().min_by_key(|witness| (!stored.contains(&witness.lines[1]), witness.orders[1]));
        let departures = mismatch.filter(|_| witness.is_none()).map(|mismatch| departures(sides, mismatch));
        let [before, after] = [0, 1].map(|side| {
            let same: BTreeSet<_> = links.iter().filter(|link| link.is_same).map(|link| link.lines[side]).collect();
            let at = witness.as_ref().map(|witness| (witness.lines[side], witness.orders[side]));
            match departures.and_then(|both| both[side]) {
                Some(departure) => exhibits(&sides[side], &same, Some(departure), SOURCES_OF_A_DEPARTURE),
                None => exhibits(&sides[side], &same, at, MOST_LINES),
            }
        });
        let route = witness.as_ref().filter(|_| !is_dag).map(|witness| witness.route(&sides[1])).unwrap_or_default();
        Self { work_item, before, after, value: witness.map(|witness| witness.value), route }
    }
}

impl Witness<'_> {
    /// Empty if the line before the use has simply computed the value.
    fn route(&self, lines: &[TracedLine]) -> Vec<Hop> {
        let Difference { right, wrong, is_operand: true, .. } = self.difference else { return Vec::new() };
        let hops = route::find(lines, (self.lines[1], self.orders[1]), [right, wrong]);
        if matches!(&hops[..], [only] if only.takes_effect) { Vec::new() } else { hops }
    }
}

/// On each side, the line at which it departs from the other, and the position of that execution in the run.
fn departures(sides: &[Vec<TracedLine>; 2], mismatch: &Mismatch) -> [Option<(usize, usize)>; 2] {
    let executions = sides.each_ref().map(|lines| {
        let mut all = Vec::new();
        for (position, line) in lines.iter().enumerate() {
            all.extend(line.runs.iter().map(|(order, run)| ((position, *order), run)));
        }
        all.sort_by_key(|((_, order), _)| *order);
        all
    });
    let [right, wrong] = executions.each_ref().map(|all| all.iter().map(|(_, run)| *run).collect::<Vec<_>>());
    let found = departure::find([&right, &wrong], mismatch);
    [0, 1].map(|side| Some(executions[side][found[side]?].0))
}

/// Links the nodes that have the same number, since a node keeps that through a step.
fn link_nodes([before, after]: &[Vec<TracedLine>; 2]) -> Vec<Link> {
    let positions: HashMap<_, _> = before.iter().enumerate().map(|(position, line)| (line.number, position)).collect();
    let link = |(new, line): (usize, &TracedLine)| {
        let old = *positions.get(&line.number)?;
        Some(Link { lines: [old, new], is_same: before[old].text == line.text })
    };
    after.iter().enumerate().filter_map(link).collect()
}

/// The lines that a diff pairs, and then the changed ones that have the same [`identity`] on both sides.
fn link_instructions(sides: &[Vec<TracedLine>; 2]) -> Vec<Link> {
    let [before, after] =
        sides.each_ref().map(|lines| lines.iter().map(|line| format!("{}\n", line.text)).collect::<String>());
    let mut links = Vec::new();
    let mut changed = HashMap::<_, [Vec<usize>; 2]>::new();
    for pair in LineDiff::new(&before, &after).pairs {
        match [pair.before, pair.after].map(|side| side.map(|side| side.line)) {
            [Some(old), Some(new)] if pair.relation != Relation::Different => {
                links.push(Link { lines: [old, new], is_same: true })
            }
            lines => {
                for (side, line) in lines.into_iter().enumerate() {
                    let Some(line) = line else { continue };
                    if let Some(identity) = identity(&sides[side][line]) {
                        changed.entry(identity).or_default()[side].push(line);
                    }
                }
            }
        }
    }
    for [old, new] in changed.into_values().filter(|[old, new]| old.len() == new.len()) {
        links.extend(old.into_iter().zip(new).map(|(old, new)| Link { lines: [old, new], is_same: false }));
    }
    links
}

/// What a changed line keeps: its result's name, or else its opcode. A number in IR names nothing that lasts.
fn identity(line: &TracedLine) -> Option<&str> {
    let def_use = DefUse::of(line);
    match def_use.defined.first() {
        Some(name) if name[1..].parse::<u32>().is_ok() && line.text.contains(&format!("{name} = ")) => None,
        Some(name) => Some(name),
        None => def_use.opcode,
    }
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
    let [old, new] = [0, 1].map(|side| &sides[side][link.lines[side]]);
    let def_use = DefUse::of(new);
    let has_same_opcode = DefUse::of(old).opcode == def_use.opcode;
    let mut runs = old.runs.iter().zip(&new.runs);
    let (orders, difference) =
        runs.find_map(|((old, right), (new, wrong))| Some(([*old, *new], difference(right, wrong, has_same_opcode)?)))?;

    let name = def_use.defined.first().copied().or(def_use.opcode).unwrap_or_default();
    let place = if difference.is_operand {
        let gives_it = |line: &&TracedLine| {
            let run = line.run_before(orders[1]);
            run.is_some_and(|run| run.results.iter().any(|each| each.bytes == difference.wrong.bytes))
        };
        let mut makers = sides[1].iter().filter(gives_it).flat_map(|line| DefUse::of(line).defined);
        match makers.find(|maker| registers(maker).iter().all(|part| def_use.used.contains(part))) {
            Some(maker) => format!("{maker}, as {name} uses it"),
            None => format!("an operand of {name}"),
        }
    } else {
        name.into()
    };
    let [right, wrong, differing_bits] =
        [difference.right, difference.wrong, &difference.bits].map(TracedValue::to_string);
    Some(Witness { lines: link.lines, orders, value: ChangedValue { place, right, wrong, differing_bits }, difference })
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

/// The lines to show of one side: all that changed if that is little, and otherwise those that the witness draws on.
/// `witness` is its line on this side, and the position of its execution in the run.
fn exhibits(
    lines: &[TracedLine],
    same: &BTreeSet<usize>,
    witness: Option<(usize, usize)>,
    most: usize,
) -> Vec<Exhibit> {
    let mut shown: BTreeSet<_> = (0..lines.len()).filter(|line| !same.contains(line)).collect();
    if shown.len() > MOST_LINES {
        shown = witness.map(|(line, _)| sources(lines, same, line, most)).unwrap_or_default();
    }
    shown.extend(witness.map(|(line, _)| line));
    let exhibit = |position: usize| {
        let line = &lines[position];
        let run = witness.and_then(|(_, order)| line.run_before(order + 1)).or(line.runs.first().map(|(_, run)| run));
        Exhibit {
            text: line.text.trim().into(),
            changed: !same.contains(&position),
            values: run.map(in_words).unwrap_or_default(),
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
