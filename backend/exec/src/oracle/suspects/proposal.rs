//! The variants that have done well in their trials, and the order in which they get whole runs.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::trial::{ENOUGH, Outcome};
use super::variants::Field;
use crate::history::StepId;

/// How many variants of one line may get a whole run.
const MOST_OF_LINE: usize = 12;
/// What it counts for, beside the score, that a variant takes a branch the other way. Its trial cannot go on from there.
const TURN_SCORE: i32 = 10;
/// After each batch of lines, at most one in so many of the remaining runs is made, and at least one in so many.
const LARGEST_SHARE_OF_RUNS: usize = 4;
const LEAST_SHARE_OF_RUNS: usize = 24;

/// A variant that has done well in its trial.
#[derive(Clone)]
pub struct Proposal {
    pub line: usize,
    pub text: String,
    pub field: Field,
    /// Whether its opcode is the line's own, or that of another line.
    pub is_familiar: bool,
    pub outcome: Outcome,
    pub proof: Proof,
    /// The step at which its trial has begun.
    pub first: StepId,
    /// How many better ones its line has.
    pub rank: usize,
}

impl Proposal {
    /// How soon it gets a whole run. The best of each line go before the lesser ones of a better line.
    pub fn priority(&self) -> usize {
        let worth = self.outcome.score.min(ENOUGH) + if self.outcome.turn.is_some() { TURN_SCORE } else { 0 };
        worth as usize * MOST_OF_LINE / (1 + self.rank)
    }
}

/// What whole runs have shown of a variant, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    StillWrong,
    NotRun,
    /// The workgroup is right with it. Another input is not, or was not run.
    MendsWorkgroup,
    /// All inputs that were run are right with it.
    MendsAll,
}

/// Ranks the proposals of one line, and keeps the best.
///
/// Many variants do just the same on this input, so each kind gets a turn before any gets a third.
pub fn best_of_line(mut proposals: Vec<Proposal>) -> Vec<Proposal> {
    proposals.sort_by_key(|proposal| !proposal.is_familiar);
    let mut seen = FxHashMap::default();
    proposals.sort_by_cached_key(|proposal| {
        let Outcome { score, turn, effort } = proposal.outcome;
        let alike: &mut usize = seen.entry((proposal.field as u8, score, turn, effort)).or_default();
        *alike += 1;
        (score <= 0, *alike > 2, Reverse(score), *alike)
    });
    proposals.truncate(MOST_OF_LINE);
    for (rank, proposal) in proposals.iter_mut().enumerate() {
        proposal.rank = rank;
    }
    proposals
}

/// How many proposals get a whole run now. The other runs are kept back for what later lines may bring.
///
/// `waiting` is in the order of priority.
pub fn share_of_runs(waiting: &[Proposal], runs_left: usize) -> usize {
    let is_promising = |proposal: &&Proposal| proposal.priority() >= TURN_SCORE as usize * MOST_OF_LINE;
    let promising = waiting.iter().take_while(is_promising).count();
    promising.min(runs_left.div_ceil(LARGEST_SHARE_OF_RUNS)).max(runs_left / LEAST_SHARE_OF_RUNS)
}
