//! What a run has reached of the IR: the edges between blocks, the trips of loops, and the outcomes of comparisons.

use rustc_hash::FxHashMap;

use super::code::Site;
use crate::runtime::dispatch::WorkItem;

/// How often a loop should go back to its header: enough to see values carried round, and then enough to get past the
/// trips that a compiler peels off and unrolls.
pub const REPEATS: [u32; 2] = [2, 20];

/// Something that a run can be made to do, from the most important kind to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Goal {
    /// A branch takes the edge at this position, to the block that begins at `to`.
    Edge { branch: Site, case: u32, to: Site },
    /// One entry into a loop goes back to its header this often.
    Repeats { times: u32, header: Site },
    /// A comparison has an outcome. The step tells the elements of a vector apart.
    Compared { compare: Site, step: u32, outcome: Outcome },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    True,
    False,
    /// Its operands are equal, which is where an error of one shows.
    Tie,
}

/// How near a run has come to a goal.
#[derive(Debug, Clone, Copy)]
pub struct Approach {
    pub is_met: bool,
    /// For a loop, the most times that it has repeated.
    pub repeats: u32,
    /// The last work-item that has come to the place.
    pub item: WorkItem,
}

/// Each goal whose place a run has come to.
#[derive(Default)]
pub struct Coverage {
    pub goals: FxHashMap<Goal, Approach>,
    /// The first instruction of each function that has been called.
    pub calls: Vec<Site>,
}

impl Coverage {
    #[inline]
    pub(super) fn note(&mut self, goal: Goal, is_met: bool, item: WorkItem) {
        let approach = self.goals.entry(goal).or_insert(Approach { is_met, repeats: 0, item });
        approach.is_met |= is_met;
        approach.item = item;
    }

    pub(super) fn note_repeats(&mut self, header: Site, repeats: u32, item: WorkItem) {
        for times in REPEATS {
            let new = Approach { is_met: repeats >= times, repeats, item };
            let approach = self.goals.entry(Goal::Repeats { times, header }).or_insert(new);
            if repeats >= approach.repeats {
                *approach = new;
            }
        }
    }

    pub(super) fn note_call(&mut self, entry: Site) {
        if !self.calls.contains(&entry) {
            self.calls.push(entry);
        }
    }

    /// The first instruction of each block that has run, but for the kernel's first.
    pub fn blocks(&self) -> impl Iterator<Item = Site> {
        let entered = self.goals.iter().filter_map(|(goal, approach)| match *goal {
            Goal::Edge { to, .. } if approach.is_met => Some(to),
            _ => None,
        });
        entered.chain(self.calls.iter().copied())
    }
}
