//! What a wrong step did: the first value that it changed, and the lines that lead to that value.

use std::collections::{BTreeSet, HashMap};

use gcndbg_exec::{Seen, Sighting};
use gcndbg_passes::diff::{LineDiff, Relation};
use gcndbg_passes::ir::Type;
use gcndbg_passes::syntax::{self, Class};
use serde::Serialize;

use super::values::{Valued, ValuedLine, in_words};

/// On each side.
const MOST_LINES: usize = 14;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Evidence {
    pub work_item: Vec<u32>,
    pub before: Vec<Exhibit>,
    pub after: Vec<Exhibit>,
    /// Absent where no line is left that both sides have.
    pub value: Option<Divergence>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Exhibit {
    pub text: String,
    pub changed: bool,
    /// Empty if the work-item does not run it.
    pub values: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Divergence {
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

impl Evidence {
    pub(super) fn new(valued: &Valued, work_item: Vec<u32>, is_dag: bool) -> Self {
        let sides = &valued.sides;
        let links = if is_dag { link_nodes(sides) } else { link_instructions(sides) };
        let found: Vec<_> =
            links.iter().filter_map(|link| first_divergence(sides, link).map(|found| (link, found))).collect();
        // A step may change values harmlessly too, as when it inverts a condition.
        let stores = found.iter().map(|(link, _)| link.lines[1]).filter(|&line| is_store(&sides[1][line].text));
        let stored = all_sources(&sides[1], stores.collect());
        let witness = found.into_iter().min_by_key(|(link, (orders, _))| (!stored.contains(&link.lines[1]), orders[1]));
        let [before, after] = [0, 1].map(|side| {
            let same: BTreeSet<_> = links.iter().filter(|link| link.is_same).map(|link| link.lines[side]).collect();
            let at = witness.as_ref().map(|(link, (orders, _))| (link.lines[side], orders[side]));
            exhibits(&sides[side], &same, at)
        });
        Self { work_item, before, after, value: witness.map(|(_, (_, value))| value) }
    }
}

fn link_nodes([before, after]: &[Vec<ValuedLine>; 2]) -> Vec<Link> {
    let positions: HashMap<_, _> = before.iter().enumerate().map(|(position, line)| (line.number, position)).collect();
    let link = |(new, line): (usize, &ValuedLine)| {
        let old = *positions.get(&line.number)?;
        Some(Link { lines: [old, new], is_same: before[old].text == line.text })
    };
    after.iter().enumerate().filter_map(link).collect()
}

fn link_instructions(sides: &[Vec<ValuedLine>; 2]) -> Vec<Link> {
    let [before, after] =
        sides.each_ref().map(|lines| lines.iter().map(|line| format!("{}\n", line.text)).collect::<String>());
    let (mut links, mut changed) = (Vec::new(), HashMap::<_, [Vec<usize>; 2]>::new());
    for pair in LineDiff::new(&before, &after).pairs {
        match [pair.before, pair.after].map(|side| side.map(|side| side.line)) {
            [Some(old), Some(new)] if pair.relation != Relation::Different => {
                links.push(Link { lines: [old, new], is_same: true })
            }
            lines => {
                for (side, line) in lines.into_iter().enumerate().filter_map(|(side, line)| Some((side, line?))) {
                    role(&sides[side][line].text)
                        .into_iter()
                        .for_each(|role| changed.entry(role).or_default()[side].push(line));
                }
            }
        }
    }
    let heirs = changed
        .into_values()
        .filter(|[old, new]| old.len() == new.len())
        .flat_map(|[old, new]| old.into_iter().zip(new));
    links.extend(heirs.map(|(old, new)| Link { lines: [old, new], is_same: false }));
    links
}

/// What a changed line keeps: its result's name, or else its opcode. A number in IR names nothing that lasts.
fn role(line: &str) -> Option<&str> {
    match defined(line).first() {
        Some(name) if name[1..].parse::<u32>().is_ok() && line.contains(&format!("{name} = ")) => None,
        Some(name) => Some(name),
        None => opcode(line),
    }
}

/// With its position in the run of each side.
fn first_divergence(sides: &[Vec<ValuedLine>; 2], link: &Link) -> Option<([usize; 2], Divergence)> {
    let [old, new] = [0, 1].map(|side| &sides[side][link.lines[side]]);
    let differing = |right: &[Seen], wrong: &[Seen]| {
        let is_bit = |value: &Seen| value.ty == Type::Integer(1);
        let mut pairs = right.iter().zip(wrong).filter(|(right, wrong)| is_bit(right) == is_bit(wrong));
        pairs.find_map(|(right, wrong)| Some((right.clone(), wrong.clone(), right.differing_bits(wrong)?)))
    };
    let name = defined(&new.text).first().copied().or(opcode(&new.text)).unwrap_or_default();
    let divergence = |right: &Sighting, wrong: &Sighting| {
        let is_commuted = wrong.operands.iter().all(|own| right.operands.iter().any(|other| other.bytes == own.bytes));
        let is_comparable =
            opcode(&old.text) == opcode(&new.text) && right.operands.len() == wrong.operands.len() && !is_commuted;
        match (
            differing(&right.results, &wrong.results),
            differing(&right.operands, &wrong.operands).filter(|_| is_comparable),
        ) {
            (None, _) if !wrong.results.is_empty() => None,
            (_, Some(operand)) => Some((operand, true)),
            (result, None) => Some((result?, false)),
        }
    };
    let mut runs = old.runs.iter().zip(&new.runs);
    let (orders, ((right, wrong, bits), is_operand)) =
        runs.find_map(|((old, right), (new, wrong))| Some(([*old, *new], divergence(right, wrong)?)))?;
    let gives_it = |line: &&ValuedLine| {
        line.run_before(orders[1]).is_some_and(|run| run.results.iter().any(|each| each.bytes == wrong.bytes))
    };
    let mut makers = sides[1].iter().filter(|_| is_operand).filter(gives_it).flat_map(|line| defined(&line.text));
    let place = match makers.find(|maker| registers(maker).iter().all(|part| used(&new.text).contains(part))) {
        Some(maker) => format!("{maker}, as {name} uses it"),
        None if is_operand => format!("an operand of {name}"),
        None => name.into(),
    };
    Some((
        orders,
        Divergence { place, right: right.to_string(), wrong: wrong.to_string(), differing_bits: bits.to_string() },
    ))
}

/// All that changed if that is little, and otherwise the changed lines that the witness draws on.
fn exhibits(lines: &[ValuedLine], same: &BTreeSet<usize>, witness: Option<(usize, usize)>) -> Vec<Exhibit> {
    let mut shown: BTreeSet<_> = (0..lines.len()).filter(|line| !same.contains(line)).collect();
    if shown.len() > MOST_LINES {
        shown = witness.map(|(line, _)| sources(lines, same, line)).unwrap_or_default();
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

fn sources(lines: &[ValuedLine], same: &BTreeSet<usize>, start: usize) -> BTreeSet<usize> {
    let (mut found, mut wanted) = (BTreeSet::new(), used(&lines[start].text));
    for (position, line) in lines[..start].iter().enumerate().rev() {
        let own: BTreeSet<_> = defined(&line.text).into_iter().flat_map(registers).collect();
        if found.len() < MOST_LINES
            && wanted.extract_if(.., |name| own.contains(name)).count() > 0
            && !same.contains(&position)
        {
            found.insert(position);
            wanted.extend(used(&line.text));
        }
    }
    found
}

/// These lines, and those that they draw on at any distance.
fn all_sources(lines: &[ValuedLine], mut due: Vec<usize>) -> BTreeSet<usize> {
    let (mut makers, mut found) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (position, line) in lines.iter().enumerate() {
        defined(&line.text)
            .into_iter()
            .flat_map(registers)
            .for_each(|name| makers.entry(name).or_default().push(position));
    }
    while let Some(line) = due.pop() {
        if found.insert(line) {
            due.extend(used(&lines[line].text).into_iter().filter_map(|name| makers.remove(name)).flatten());
        }
    }
    found
}

fn is_store(line: &str) -> bool {
    opcode(line) == Some("store") || line.contains("store (") || opcode(line) == Some("CopyToReg")
}

fn opcode(line: &str) -> Option<&str> {
    syntax::tokens(line).into_iter().find(|token| token.class == Class::Opcode).map(|token| token.text)
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    syntax::tokens(text).into_iter().filter(|token| token.class == Class::Name).map(|token| token.text)
}

fn defined(line: &str) -> Vec<&str> {
    let implicit = line.split("implicit-def ").skip(1).filter_map(|rest| names(rest).next());
    line.split_once(" = ").into_iter().flat_map(|(results, _)| names(results)).chain(implicit).collect()
}

fn used(line: &str) -> BTreeSet<&str> {
    names(line.split_once(" = ").map_or(line, |(_, operands)| operands)).flat_map(registers).collect()
}

/// The parts of `$vgpr0_vgpr1`, and `%5` for `%5.sub0`.
fn registers(name: &str) -> Vec<&str> {
    match name.strip_prefix('$') {
        Some(parts) => parts.split('_').collect(),
        None => vec![name.split_once(".sub").map_or(name, |(whole, _)| whole)],
    }
}
