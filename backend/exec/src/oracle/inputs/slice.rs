//! The terms of a path that bear on some conditions, ready to be worked out for 64 candidates at once.

use rustc_hash::FxHashMap;

use crate::interpreter::path::{Condition, Logic, Operation, Path, Term, TermId, Unknown};
use crate::ops::{Env, LANES, Lanes};

/// How many unknowns the wanted conditions may bring in, and how many there are with those of the decisions.
const MOST_WANTED_UNKNOWNS: usize = 10;
const MOST_UNKNOWNS: usize = 16;
/// How many of the first and of the last decisions are kept, and how many promises.
const MOST_KEPT: usize = 16;
const MOST_TERMS: usize = 4000;
/// How far a distance looks through `and`, `or` and `select`.
const MOST_DEPTH: u32 = 6;
/// A constant cannot change, so it is further from another value than any [`gap`] is.
const DISTANCE_OF_CONSTANT: f64 = 100.0;

pub struct Slice {
    /// Their sources count within the slice. Whatever the chosen unknowns do not reach is a constant.
    pub terms: Vec<Term>,
    /// The positions of the unknowns among the terms.
    pub unknowns: Vec<usize>,
    pub wanted: Vec<Condition>,
    /// The decisions and promises that the unknowns bear on.
    pub kept: Vec<Condition>,
    values: Vec<Lanes>,
}

impl Slice {
    /// `None` if the wanted conditions have no unknown, or too many terms.
    pub fn new(path: &Path, wanted: &[Condition], decisions: &[Condition]) -> Option<Self> {
        let mut unknowns = unknowns_of(path, wanted, MOST_WANTED_UNKNOWNS);
        let varies = reached_from(path, &unknowns);
        let bears = |condition: &&Condition| varies[condition.term as usize];
        let decisions: Vec<_> = decisions.iter().filter(bears).copied().collect();
        let is_at_an_end = |index: usize| index < MOST_KEPT || index + MOST_KEPT >= decisions.len();
        let mut kept: Vec<_> =
            (0..decisions.len()).filter(|&index| is_at_an_end(index)).map(|i| decisions[i]).collect();
        for other in unknowns_of(path, &kept, MOST_UNKNOWNS) {
            if !unknowns.is_empty() && unknowns.len() < MOST_UNKNOWNS && !unknowns.contains(&other) {
                unknowns.push(other);
            }
        }
        kept.extend(path.promises.iter().filter(bears).take(2 * MOST_KEPT));
        let varies = reached_from(path, &unknowns);
        let slice = Self::cut(path, &varies, wanted, &kept).or_else(|| Self::cut(path, &varies, wanted, &[]))?;
        (!slice.unknowns.is_empty()).then_some(slice)
    }

    fn cut(path: &Path, varies: &[bool], wanted: &[Condition], kept: &[Condition]) -> Option<Self> {
        let needed = sources_of(path, wanted.iter().chain(kept), |term| varies[term as usize]);
        if needed.len() > MOST_TERMS {
            return None;
        }
        let positions: FxHashMap<_, _> = needed.iter().rev().copied().zip(0..).collect();
        let moved = |id: TermId| {
            let term = *path.term(id);
            match varies[id as usize] {
                true => Term { sources: term.sources.map(|source| positions[&source]), ..term },
                false => Term { operation: Operation::Constant, ..term },
            }
        };
        let terms: Vec<_> = needed.iter().rev().copied().map(moved).collect();
        let [wanted, kept] = [wanted, kept].map(|conditions| {
            conditions.iter().map(|&condition| Condition { term: positions[&condition.term], ..condition }).collect()
        });
        let unknowns = (0..terms.len()).filter(|&at| matches!(terms[at].operation, Operation::Unknown(_))).collect();
        let values = terms.iter().map(|term| [term.value; LANES]).collect();
        Some(Self { terms, unknowns, wanted, kept, values })
    }

    /// Works out all terms, with a value of one unknown in each lane. The other unknowns stay as they are.
    pub fn run(&mut self, unknown: usize, candidates: Lanes) {
        self.set(unknown, candidates);
        for (at, term) in self.terms.iter().enumerate() {
            let (earlier, rest) = self.values.split_at_mut(at);
            if !matches!(term.operation, Operation::Constant | Operation::Unknown(_)) {
                let sources = term.sources.map(|source| &earlier[source as usize][..]);
                term.operation.run(sources, term.bits, &mut rest[0]);
            }
        }
    }

    /// Gives an unknown a value in each lane, for the next run.
    pub fn set(&mut self, unknown: usize, values: Lanes) {
        self.values[unknown] = values;
    }

    pub fn value(&self, term: TermId, lane: usize) -> u64 {
        self.values[term as usize][lane]
    }

    /// How far a lane is from meeting some conditions. Each adds 0 if it holds, and otherwise at least 1.
    pub fn distance(&self, conditions: &[Condition], lane: usize) -> f64 {
        let of_one = |&Condition { term, value, is_equal }: &Condition| {
            let actual = self.value(term, lane);
            match (actual == value) == is_equal {
                true => 0.0,
                false if self.terms[term as usize].bits == 1 => self.distance_to(term, actual ^ 1, lane, MOST_DEPTH),
                false => gap(actual.into(), value.into()),
            }
        };
        conditions.iter().map(of_one).sum()
    }

    /// The sum of the differences between the operands of the wanted comparisons that fail in a lane.
    pub fn shortfall(&self, lane: usize) -> u128 {
        let of_one = |condition: &Condition| match self.terms[condition.term as usize] {
            _ if (self.value(condition.term, lane) == condition.value) == condition.is_equal => 0,
            Term { operation: Operation::Compute { env, .. }, sources: [a, b, _], .. } => {
                1 + rank(env, self.value(a, lane)).abs_diff(rank(env, self.value(b, lane)))
            }
            _ => 1,
        };
        self.wanted.iter().map(of_one).sum()
    }

    /// How far a term of one bit is from having this value.
    fn distance_to(&self, id: TermId, wanted: u64, lane: usize, depth: u32) -> f64 {
        let Term { operation, sources: [a, b, c], .. } = self.terms[id as usize];
        if self.value(id, lane) == wanted {
            return 0.0;
        }
        let of = |source, wanted| self.distance_to(source, wanted, lane, depth - 1);
        match operation {
            Operation::Constant => DISTANCE_OF_CONSTANT,
            Operation::Compute { env, logic: Logic::Compare, .. } => {
                gap(rank(env, self.value(a, lane)), rank(env, self.value(b, lane)))
            }
            Operation::Compute { logic, .. } if depth > 0 => match (logic, wanted) {
                (Logic::And, 1) | (Logic::Or, 0) => of(a, wanted) + of(b, wanted),
                (Logic::And | Logic::Or, _) => of(a, wanted).min(of(b, wanted)),
                (Logic::Xor, _) => of(a, self.value(a, lane) ^ 1).min(of(b, self.value(b, lane) ^ 1)),
                (Logic::Select, _) => (of(c, 0) + of(a, wanted)).min(of(c, 1) + of(b, wanted)),
                (Logic::Compare | Logic::Opaque, _) => 1.0,
            },
            _ => 1.0,
        }
    }
}

/// It grows with the logarithm of the difference, so that no one condition drowns the others.
pub fn gap(a: i128, b: i128) -> f64 {
    1.0 + (a.abs_diff(b) as f64 + 1.0).log2()
}

/// A value's place in the order of a comparison.
fn rank(env: Env, bits: u64) -> i128 {
    env.from.format().map_or(env.from.integer(bits), |format| format.rank(bits).into())
}

/// The terms that some conditions are made of, the last first. Those that `is_open` refuses are not looked into.
fn sources_of<'a>(
    path: &Path,
    conditions: impl Iterator<Item = &'a Condition>,
    is_open: impl Fn(TermId) -> bool,
) -> Vec<TermId> {
    let mut is_needed = vec![false; path.terms.len()];
    conditions.for_each(|condition| is_needed[condition.term as usize] = true);
    let mut needed = Vec::new();
    for id in (0..path.terms.len() as TermId).rev() {
        if is_needed[id as usize] {
            needed.push(id);
            if is_open(id) {
                path.term(id).sources.iter().for_each(|&source| is_needed[source as usize] = true);
            }
        }
    }
    needed
}

/// At most so many unknowns of some conditions: the first that were read, which are the arguments, and the last.
fn unknowns_of(path: &Path, conditions: &[Condition], most: usize) -> Vec<TermId> {
    let terms = sources_of(path, conditions.iter(), |_| true);
    let is_tested_for_null = |pointer: TermId| {
        terms.iter().map(|&id| path.term(id)).any(|term| {
            let [a, b, _] = term.sources;
            term.is_compare() && a == pointer && path.is_constant(b) && path.term(b).value == 0
        })
    };
    let can_be_chosen = |&id: &TermId| match path.term(id).operation {
        Operation::Unknown(Unknown::Pointer { .. }) => is_tested_for_null(id),
        Operation::Unknown(_) => true,
        _ => false,
    };
    let mut unknowns: Vec<_> = terms.iter().copied().filter(can_be_chosen).collect();
    if unknowns.len() > most {
        unknowns.drain(most / 2..unknowns.len() - most / 2);
    }
    unknowns
}

/// For each term, whether it depends on one of these unknowns.
fn reached_from(path: &Path, unknowns: &[TermId]) -> Vec<bool> {
    let mut varies = vec![false; path.terms.len()];
    unknowns.iter().for_each(|&unknown| varies[unknown as usize] = true);
    for (id, term) in path.terms.iter().enumerate() {
        varies[id] |= term.sources.iter().any(|&source| varies[source as usize]);
    }
    varies
}
