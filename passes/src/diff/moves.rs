//! Finds the lines that a pass has only put elsewhere.

use std::collections::{HashMap, VecDeque};

use super::{Pair, Relation, Side, align, relate};

/// Flags of machine IR that follow from the order of the instructions.
const ORDER_FLAGS: [&str; 2] = ["killed ", "undef "];

/// `None` unless at least half of the lines that differ have moved.
pub fn pairs(before: &[&str], after: &[&str]) -> Option<Vec<Pair>> {
    let essence = |line: &&str| ORDER_FLAGS.iter().fold(line.to_string(), |line, flag| line.replace(flag, ""));
    let [old, new] = [before, after].map(|lines| lines.iter().map(essence).collect::<Vec<_>>());
    let aligned = align::equal(&old, &new);

    // The rows at which each text is gone, and then for each row the one at the other end of its move.
    let mut gone = HashMap::<&str, VecDeque<usize>>::new();
    for (row, lines) in aligned.iter().enumerate() {
        if let (Some(line), None) = *lines {
            gone.entry(&old[line]).or_default().push_back(row);
        }
    }
    let mut moves = Vec::new();
    for (row, lines) in aligned.iter().enumerate() {
        if let (None, Some(line)) = *lines {
            moves.extend(gone.get_mut(new[line].as_str()).and_then(VecDeque::pop_front).map(|from| (from, row)));
        }
    }
    let lone = aligned.iter().filter(|(old, new)| old.is_none() || new.is_none()).count();
    // A move takes two lone rows.
    let moved = 2 * moves.len();
    if moved == 0 || 2 * moved < lone {
        return None;
    }

    let mut pairs = relate(before, after, aligned);
    for pair in &mut pairs {
        if let Pair { before: Some(old), after: Some(new), relation: Relation::Different } = pair {
            let side = |side: &Side| Some(Side { line: side.line, marks: Vec::new() });
            *pair = Pair { before: side(old), after: side(new), relation: Relation::Renumbered };
        }
    }
    for (from, to) in moves {
        [from, to].into_iter().for_each(|row| pairs[row].relation = Relation::Moved { is_up: to < from });
    }
    Some(pairs)
}
