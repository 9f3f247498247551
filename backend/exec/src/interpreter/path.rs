//! One work-item's way through a run, with each decision as a formula of the input.
//!
//! For `if (id < n / 4)`, where `n` is an argument, the path has the terms `n`, `n / 4` and `5 < n / 4` for work-item 5.
//! If that was false, it has an [`Opening`] for the edge that was not taken. Values that make the opening's conditions
//! hold, and keep the earlier decisions, are likely to take it.
//!
//! Whatever comes from another lane, from a matrix instruction or from an integer of over 64 bits counts as a constant, and
//! so does each address that is loaded from. So a path only suggests inputs, and a run must confirm them.

use rustc_hash::FxHashMap;

use super::code::Site;
use super::coverage::Goal;
use crate::ops::{EQUAL, Env, Op, Ty, integer, ones};

/// A position in [`Path::terms`]. A term's sources come before it.
pub type TermId = u32;
/// The constant that fills up the sources of a term.
pub const ZERO: TermId = 0;

#[derive(Default)]
pub struct Path {
    pub terms: Vec<Term>,
    /// What each branch on the way has found.
    pub decisions: Vec<Condition>,
    /// What the promises on the way need, such as `nsw`.
    pub promises: Vec<Condition>,
    /// The first and the last chance to meet each goal.
    pub openings: FxHashMap<Goal, [Opening; 2]>,
    /// The operands of each instruction, the first time that they depend on the input.
    pub operands: FxHashMap<Site, Vec<(TermId, Ty)>>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub operation: Operation,
    pub sources: [TermId; 3],
    pub bits: u32,
    /// What it was in the run.
    pub value: u64,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Constant,
    Unknown(Unknown),
    Compute {
        op: Op,
        env: Env,
        logic: Logic,
    },
    /// Puts `width` bits of the first source into the second.
    Insert {
        from: u32,
        to: u32,
        width: u32,
    },
}

/// A part of the input that can be chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    /// A number in the kernarg segment or in a generated buffer.
    Number {
        address: u64,
        ty: Ty,
    },
    /// A pointer there. The only other value that it can have is null.
    Pointer {
        address: u64,
        ty: Ty,
    },
    WorkgroupId {
        axis: usize,
    },
}

/// What an operation is to a search for values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logic {
    /// It tests for the relations in [`Env::immediate`].
    Compare,
    And,
    Or,
    Xor,
    /// The sources are the value for false, the value for true, and the condition.
    Select,
    Opaque,
}

/// That a term has a value, or that it has any other.
#[derive(Clone, Copy)]
pub struct Condition {
    pub term: TermId,
    pub value: u64,
    pub is_equal: bool,
}

#[derive(Clone)]
pub struct Opening {
    pub conditions: Vec<Condition>,
    /// How many of the path's decisions come before it.
    pub decisions: usize,
}

impl Term {
    pub fn is_compare(&self) -> bool {
        matches!(self.operation, Operation::Compute { logic: Logic::Compare, .. })
    }
}

impl Operation {
    /// Runs it on as many values as `results` has. A constant or an unknown leaves them as they are.
    pub fn run(self, sources: [&[u64]; 3], bits: u32, results: &mut [u64]) {
        match self {
            Self::Constant | Self::Unknown(_) => {}
            Self::Compute { op, env, .. } => {
                op.run(env, sources, results);
                results.iter_mut().for_each(|result| *result &= ones(bits));
            }
            Self::Insert { from, to, width } => {
                for ((result, field), rest) in results.iter_mut().zip(sources[0]).zip(sources[1]) {
                    *result = rest | (field >> from & ones(width)) << to;
                }
            }
        }
    }
}

impl Path {
    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[id as usize]
    }

    pub fn is_constant(&self, id: TermId) -> bool {
        matches!(self.term(id).operation, Operation::Constant)
    }

    pub fn add_leaf(&mut self, operation: Operation, bits: u32, value: u64) -> TermId {
        self.terms.push(Term { operation, sources: [ZERO; 3], bits, value });
        self.terms.len() as TermId - 1
    }

    pub fn constant(&mut self, value: u64) -> TermId {
        if value == 0 && !self.terms.is_empty() { ZERO } else { self.add_leaf(Operation::Constant, 64, value) }
    }

    pub fn add(&mut self, operation: Operation, sources: [TermId; 3], bits: u32) -> TermId {
        let [a, b, c] = sources.map(|source| self.term(source).value);
        let mut value = [0];
        operation.run([&[a], &[b], &[c]], bits, &mut value);
        self.terms.push(Term { operation, sources, bits, value: value[0] });
        self.terms.len() as TermId - 1
    }

    /// The condition that two terms of this type are equal. A float's bits count as an integer's.
    pub fn equality(&mut self, terms: [TermId; 2], ty: Ty) -> Condition {
        self.relation(EQUAL, terms, if ty.format().is_some() { ty.unsigned() } else { ty })
    }

    /// The condition that two integers stand in one of these relations.
    pub fn relation(&mut self, relations: u8, [a, b]: [TermId; 2], ty: Ty) -> Condition {
        let env = Env::new(ty, Ty::BIT).with(relations);
        let compare = Operation::Compute { op: integer::COMPARE, env, logic: Logic::Compare };
        Condition { term: self.add(compare, [a, b, ZERO], 1), value: 1, is_equal: true }
    }

    pub(super) fn add_opening(&mut self, goal: Goal, conditions: Vec<Condition>) {
        let opening = Opening { conditions, decisions: self.decisions.len() };
        let [_, last] = self.openings.entry(goal).or_insert_with(|| [opening.clone(), opening.clone()]);
        *last = opening;
    }
}
