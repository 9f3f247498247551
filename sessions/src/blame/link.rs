//! Pairs the lines before a step with those that they are after it.

use std::collections::HashMap;

use gcndbg_passes::diff::{LineDiff, Relation};

use super::def_use::DefUse;
use super::values::TracedLine;

/// One line on both sides, by its positions there.
pub struct Link {
    pub lines: [usize; 2],
    /// Whether the step has left it as it was.
    pub is_same: bool,
}

/// Links the nodes that have the same number, since a node keeps that through a step.
pub fn link_nodes([before, after]: &[Vec<TracedLine>; 2]) -> Vec<Link> {
    let positions: HashMap<_, _> = before.iter().enumerate().map(|(position, line)| (line.number, position)).collect();
    let link = |(new, line): (usize, &TracedLine)| {
        let old = *positions.get(&line.number)?;
        Some(Link { lines: [old, new], is_same: before[old].text == line.text })
    };
    after.iter().enumerate().filter_map(link).collect()
}

/// The lines that a diff pairs, and then the changed ones that have the same [`identity`] on both sides.
pub fn link_instructions(sides: &[Vec<TracedLine>; 2]) -> Vec<Link> {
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
