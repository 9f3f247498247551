//! Compiles the probes that a bisection may want next, on the cores that it leaves idle.

use std::collections::HashMap;
use std::sync::Arc;

use gcndbg_driver::{Cancel, Error, Outcome};
use gcndbg_passes::Toggles;

use crate::{Recording, Task};

/// The most probes that are compiled at a time. Each takes as much memory as llc, and twice as many would save only one
/// more step of a search.
const MOST_AT_ONCE: usize = 8;

pub(crate) fn probes_at_once() -> usize {
    rayon::current_num_threads().min(MOST_AT_ONCE)
}

#[derive(Default)]
pub(crate) struct Lookahead {
    /// The probes that are expected and have not been asked for yet, the likeliest last.
    due: Vec<Toggles>,
    running: HashMap<Toggles, Task<Result<Outcome, Error>>>,
}

impl Lookahead {
    /// Expects these probes, of which the likeliest comes first, and cancels all others.
    pub fn want(&mut self, probes: impl Iterator<Item = Toggles>) {
        // One more starts when the first is done, and runs while that is judged.
        self.due = probes.take(probes_at_once() + 1).collect();
        self.running.retain(|toggles, _| self.due.contains(toggles));
        self.due.reverse();
    }

    /// Waits for the code of this probe, while it keeps the other cores busy. `base` gives the recording whose
    /// checkpoints suit a probe.
    pub fn outcome(
        &mut self,
        toggles: &Toggles,
        base: impl Fn(&Toggles) -> Arc<Recording>,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let start = |toggles: &Toggles| Task::within(cancel, base(toggles).probe(toggles.clone()));
        let task = self.running.remove(toggles).unwrap_or_else(|| start(toggles));
        // A probe that was not foreseen shows that the search has moved on.
        if self.due.pop_if(|next| next == toggles).is_none() {
            *self = Self::default();
        }
        self.fill(probes_at_once() - 1, start);
        let result = task.next(true).expect("it has waited");
        self.fill(probes_at_once(), start);
        result
    }

    /// Starts probes that are due, until `room` of them are running.
    fn fill(&mut self, room: usize, start: impl Fn(&Toggles) -> Task<Result<Outcome, Error>>) {
        while self.running.len() < room
            && let Some(toggles) = self.due.pop()
        {
            self.running.entry(toggles).or_insert_with_key(&start);
        }
    }
}
