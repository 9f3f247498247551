//! Runs a bisection in the background, and keeps its progress for the front ends.
//!
//! The search itself is [`gcndbg_passes::bisect`], a pure function of the verdicts that it is given. The [`oracle`]
//! gives it those, by compiling each probe and asking the judge. When only the user can answer, the search ends with a
//! question. The answer becomes a [`Mark`], and the search runs again from the start, on cached compilations.
//!
//! This module knows nothing of sessions: it is given the marks so far, and hands back new ones.

pub mod lookahead;
pub mod oracle;
pub mod reproducer;
pub mod result;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gcndbg_driver::Outcome;
use gcndbg_passes::bisect::{Candidate, Role, Verdict};

use self::oracle::{BisectionPlan, ProbeCache};
use crate::{BisectionResult, Digest, Mark, Task};

#[derive(Default)]
pub struct Bisection {
    pub state: BisectionState,
    /// The steps still under suspicion, in order.
    pub suspects: Vec<Candidate>,
    /// The verdict on each probe so far.
    pub verdicts: Vec<Verdict>,
    /// What the judge's command has printed, for the front end to take.
    pub printed: String,
    cache: Arc<Mutex<ProbeCache>>,
    task: Option<Task<BisectionUpdate>>,
}

#[derive(Debug, Clone, Default)]
pub enum BisectionState {
    #[default]
    Searching,
    /// It waits for the user's mark on this assembly.
    Asking {
        assembly: Digest,
        outcome: Arc<Outcome>,
    },
    Done(Arc<BisectionResult>),
    /// The judge or the compiler could not be run.
    Broken(String),
    /// The machine or a limit has stopped a compilation.
    Disturbed(String),
}

/// A message from the search.
pub(crate) enum BisectionUpdate {
    /// These steps are still under suspicion.
    Narrowed(Vec<Candidate>),
    Probed(Verdict),
    /// The judge has given this mark. A command has also printed this text.
    Marked(Mark, String),
    Stopped(BisectionState),
}

impl Bisection {
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, BisectionState::Searching | BisectionState::Asking { .. })
    }

    /// Whether the search has yet to be started.
    pub(crate) fn is_due(&self) -> bool {
        matches!(self.state, BisectionState::Searching) && self.task.is_none()
    }

    pub(crate) fn start(&mut self, plan: BisectionPlan) {
        self.verdicts.clear();
        self.suspects.clear();
        let cache = Arc::clone(&self.cache);
        self.task =
            Some(Task::streaming(move |cancel, messages| BisectionUpdate::Stopped(plan.run(&cache, cancel, messages))));
    }

    /// Cancels the search, and waits until any command of the judge's has been ended.
    pub(crate) fn stop(&mut self) {
        if let Some(task) = self.task.take() {
            task.stop();
        }
    }

    /// Makes the search run again, with the marks as they now are.
    pub(crate) fn restart(&mut self) {
        self.state = BisectionState::Searching;
        self.task = None;
    }

    /// Takes in one update, and returns whether there was any. A new mark of the judge's is handed to `keep`.
    pub(crate) fn absorb(&mut self, wait: bool, keep: impl FnOnce(Mark)) -> bool {
        let Some(update) = self.task.as_ref().and_then(|task| task.next(wait)) else { return false };
        match update {
            BisectionUpdate::Narrowed(suspects) => self.suspects = suspects,
            BisectionUpdate::Probed(verdict) => self.verdicts.push(verdict),
            BisectionUpdate::Marked(mark, printed) => {
                self.printed += &printed;
                keep(mark);
            }
            BisectionUpdate::Stopped(state) => {
                self.state = state;
                self.task = None;
            }
        }
        true
    }

    /// How far it has come, as in "5 combines left, about 4 probes".
    pub fn progress(&self) -> String {
        let Some(first) = self.suspects.first() else {
            return if self.verdicts.len() <= 1 {
                "checking the compilation as it stands"
            } else {
                "dropping needless steps"
            }
            .into();
        };
        let what = if first.role == Role::Combine { "combines" } else { "passes" };
        let functions: HashSet<_> = self.suspects.iter().filter_map(|suspect| suspect.function.as_ref()).collect();
        let within = if functions.len() > 1 { format!(" in {} functions", functions.len()) } else { String::new() };
        match self.suspects.len() {
            1 => format!("trying without {}", first.id),
            count => format!("{count} {what} left{within}, about {} probes", count.next_power_of_two().ilog2() + 1),
        }
    }
}
