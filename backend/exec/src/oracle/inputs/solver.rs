//! Looks for values that make some conditions of a path hold.
//!
//! It is a search and no proof. One unknown at a time tries values: steps of each power of two, flipped bits, and the
//! operands of the comparisons. It keeps the one that comes nearest, until none comes nearer. For `n * n == 1522756` from
//! `n` = 64, that goes 1088, 1216, 1232, 1234. So it inverts arithmetic, masks and float functions, but no hash.

use std::cmp::Ordering;

use fastrand::Rng;

use super::edges::{corner_float, edge_integer};
use super::slice::{Slice, gap};
use crate::interpreter::path::{Condition, Operation, Path, TermId, Unknown};
use crate::ops::{LANES, Rounding, Ty};

const MOST_ROUNDS: u32 = 40;
/// The effort after which a search is given up. A term takes two units for each batch of candidates.
const MOST_EFFORT: u64 = 300_000;
/// How many of the last comparisons and constants suggest values.
const MOST_HINTS: usize = 16;
/// How many of the last comparisons should keep their operands near the old values.
const STEADY_COMPARES: usize = 2;
const RANDOM_CANDIDATES: usize = 32;
/// How much more a wanted condition weighs than a kept one, where it must hold.
const WANTED_WEIGHT: f64 = 1000.0;

pub struct Problem<'a> {
    pub path: &'a Path,
    pub wanted: &'a [Condition],
    /// What should stay as it is, besides the path's promises.
    pub decisions: &'a [Condition],
    pub aim: Aim,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// The wanted conditions must hold, even if the path then goes another way.
    Exactly,
    /// The path must stay, and the wanted conditions come as near as that allows.
    Nearly,
}

pub struct Solution {
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy)]
pub struct Change {
    pub unknown: Unknown,
    old: u64,
    pub new: u64,
}

/// How bad some values are. Each field counts only where those before it are equal.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Cost {
    /// The distance from the conditions that must hold.
    unmet: f64,
    /// The exact difference from those that are only to be approached.
    shortfall: u128,
    /// The distance from the old values.
    moved: f64,
}

/// A new value for one unknown, with the cost that it brings about.
struct Move {
    /// The unknown's position in [`Search::changes`].
    index: usize,
    value: u64,
    cost: Cost,
}

struct Search {
    slice: Slice,
    aim: Aim,
    /// One for each of the slice's unknowns.
    changes: Vec<Change>,
    /// The operands of the last comparisons that the wanted conditions may hang on, by their positions in the slice.
    compared: Vec<TermId>,
    cost: Cost,
    most_workgroups: [u32; 3],
    rng: Rng,
    effort: u64,
}

impl Problem<'_> {
    /// Adds its work to `effort`.
    pub fn solve(self, most_workgroups: [u32; 3], rng: Rng, effort: &mut u64) -> Option<Solution> {
        *effort += 1 + self.path.terms.len() as u64 / 8;
        let slice = Slice::new(self.path, self.wanted, self.decisions)?;
        let unchanged = |&at: &usize| match slice.terms[at].operation {
            Operation::Unknown(unknown) => {
                Some(Change { unknown, old: slice.terms[at].value, new: slice.terms[at].value })
            }
            _ => None,
        };
        let changes = slice.unknowns.iter().filter_map(unchanged).collect();
        let last_wanted = slice.wanted.iter().map(|condition| condition.term as usize).max()?;
        let compares = slice.terms[..=last_wanted].iter().rev().filter(|term| term.is_compare());
        let compared = compares.take(STEADY_COMPARES).flat_map(|term| [term.sources[0], term.sources[1]]).collect();
        let mut search =
            Search { slice, aim: self.aim, changes, compared, cost: Cost::default(), most_workgroups, rng, effort: 0 };
        search.cost = search.cost_of(0);
        search.descend();
        if self.aim == Aim::Exactly && !search.is_solved() && search.grow_together() {
            search.descend();
        }
        *effort += search.effort;
        let is_solved = self.aim == Aim::Nearly || search.is_solved();
        let changes: Vec<_> = search.changes.into_iter().filter(|change| change.new != change.old).collect();
        (is_solved && !changes.is_empty()).then_some(Solution { changes })
    }
}

impl Solution {
    /// Multiplies each integer that has grown.
    pub fn scale(&mut self, factor: u64) {
        for change in &mut self.changes {
            if let Unknown::Number { ty, .. } = change.unknown
                && ty.format().is_none()
                && change.new > change.old
            {
                change.new = change.new.checked_mul(factor).filter(|&new| new < ty.top_bit()).unwrap_or(change.new);
            }
        }
    }
}

impl Search {
    fn descend(&mut self) {
        for round in 0..MOST_ROUNDS {
            let cost_before = self.cost;
            // Each unknown's best move is found first, so that the one that helps the most goes before the others.
            let moves: Vec<_> = (0..self.changes.len()).filter_map(|index| self.best_move(index, round)).collect();
            let best = moves.iter().min_by(|one, other| one.cost.partial_cmp(&other.cost).unwrap_or(Ordering::Equal));
            if let Some(&Move { index, value, .. }) = best {
                self.changes[index].new = value;
                self.settle(index);
                self.cost = self.cost_of(0);
            }
            if self.cost >= cost_before || self.effort > MOST_EFFORT {
                return;
            }
        }
    }

    fn is_solved(&self) -> bool {
        self.slice.distance(&self.slice.wanted, 0) == 0.0
    }

    /// Raises all integers and workgroup ids to one power of two, the least that helps, and returns whether one does.
    ///
    /// In `min(n, m) > 1024`, neither can come nearer on its own.
    fn grow_together(&mut self) -> bool {
        let most_workgroups = self.most_workgroups;
        let grown = |change: &Change, lane: usize| {
            let largest = match change.unknown {
                Unknown::Number { ty, .. } if ty.format().is_none() => ty.top_bit() / 2,
                Unknown::WorkgroupId { axis } => most_workgroups[axis].saturating_sub(1).into(),
                Unknown::Number { .. } | Unknown::Pointer { .. } => 0,
            };
            change.old.max(largest.min(1 << lane))
        };
        for (index, change) in self.changes.iter().enumerate() {
            self.slice.set(self.slice.unknowns[index], std::array::from_fn(|lane| grown(change, lane)));
        }
        self.slice.run(self.slice.unknowns[0], std::array::from_fn(|lane| grown(&self.changes[0], lane)));
        let solving = (0..LANES).find(|&lane| self.slice.distance(&self.slice.wanted, lane) == 0.0);
        for index in 0..self.changes.len() {
            self.changes[index].new = solving.map_or(self.changes[index].new, |lane| grown(&self.changes[index], lane));
            self.settle(index);
        }
        self.cost = self.cost_of(0);
        solving.is_some()
    }

    /// The move of one unknown that has the least cost, if that is less than now.
    fn best_move(&mut self, index: usize, round: u32) -> Option<Move> {
        let current = self.changes[index].new;
        let mut best = None;
        let mut least_cost = self.cost;
        for batch in self.candidates(index, round).chunks(LANES) {
            let lanes = std::array::from_fn(|lane| batch.get(lane).copied().unwrap_or(current));
            self.slice.run(self.slice.unknowns[index], lanes);
            self.effort += 2 * (self.slice.terms.len() + 4 * self.slice.kept.len()) as u64 + LANES as u64;
            for (lane, &value) in batch.iter().enumerate() {
                self.changes[index].new = value;
                let cost = self.cost_of(lane);
                if cost < least_cost {
                    least_cost = cost;
                    best = Some(Move { index, value, cost });
                }
            }
        }
        self.changes[index].new = current;
        self.settle(index);
        best
    }

    /// Gives an unknown its value in all lanes.
    fn settle(&mut self, index: usize) {
        self.slice.run(self.slice.unknowns[index], [self.changes[index].new; LANES]);
    }

    fn cost_of(&self, lane: usize) -> Cost {
        let kept = self.slice.distance(&self.slice.kept, lane);
        let moved = self.changes.iter().filter(|change| change.new != change.old);
        let moved: f64 = moved.map(|change| gap(change.new.into(), change.old.into())).sum();
        // A small change of an unknown can be a huge one of a loop's count, as in the high half of a size.
        let shift =
            |&term: &TermId| gap(self.slice.value(term, lane).into(), self.slice.terms[term as usize].value.into());
        let moved = moved + self.compared.iter().map(shift).sum::<f64>();
        match self.aim {
            Aim::Exactly => Cost {
                unmet: WANTED_WEIGHT * self.slice.distance(&self.slice.wanted, lane) + kept,
                shortfall: 0,
                moved,
            },
            Aim::Nearly => Cost { unmet: kept, shortfall: self.slice.shortfall(lane), moved },
        }
    }

    fn candidates(&mut self, index: usize, round: u32) -> Vec<u64> {
        let Change { unknown, old, new } = self.changes[index];
        let ty = match unknown {
            Unknown::Pointer { .. } => return vec![0, old],
            Unknown::Number { ty, .. } => ty,
            Unknown::WorkgroupId { .. } => Ty::U32,
        };
        let mut values = vec![old];
        for step in (0..ty.bits()).map(|bit| 1 << bit) {
            values.extend([new.wrapping_add(step), new.wrapping_sub(step)]);
        }
        if round < self.changes.len() as u32 + 1 {
            self.add_hints(&mut values, new, ty);
        }
        values.iter_mut().for_each(|value| *value &= ty.mask());
        if let Unknown::WorkgroupId { axis } = unknown {
            values.retain(|&id| id < self.most_workgroups[axis].into());
        }
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Adds the values that the slice's comparisons and constants suggest, and some random ones.
    fn add_hints(&mut self, values: &mut Vec<u64>, current: u64, ty: Ty) {
        let terms = self.slice.terms.iter().rev();
        let compares = terms.clone().filter(|term| term.is_compare());
        for compare in compares.take(MOST_HINTS) {
            let [a, b, _] = compare.sources.map(|source| self.slice.value(source, 0));
            let difference = b.wrapping_sub(a);
            for hint in [a, b, current ^ a ^ b, current.wrapping_add(difference), current.wrapping_sub(difference)] {
                values.extend([hint, hint.wrapping_add(1), hint.wrapping_sub(1)]);
            }
        }
        let constants = terms.filter(|term| matches!(term.operation, Operation::Constant)).map(|term| term.value);
        values.extend(constants.take(MOST_HINTS).chain(self.slice.wanted.iter().map(|condition| condition.value)));
        values.extend(0..=8);
        for _ in 0..RANDOM_CANDIDATES {
            let rng = &mut self.rng;
            values.push(match ty.format() {
                Some(format) if rng.bool() => {
                    let corner = rng.u64(..);
                    corner_float(rng, format, corner) ^ (rng.u64(..) & format.sign())
                }
                Some(format) => format.encode(f64::from(rng.i8(..)) / 2.0, Rounding::Nearest),
                None if rng.bool() => edge_integer(rng, ty),
                None => rng.u64(..) >> rng.u32(64 - ty.bits()..64),
            });
        }
    }
}
