//! What is turned off in a compilation.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Tick;

/// The steps that are turned off: single ones by their ids, and in a bisection all from some moment on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Toggles {
    /// The ids of the steps that are turned off.
    pub skips: BTreeSet<String>,
    /// Bisection turns off every optional pass from this moment on.
    pub passes_off_from: Option<Tick>,
    /// Bisection turns off every combine from this moment on.
    pub combines_off_from: Option<Tick>,
}

impl Toggles {
    pub fn skipping(skips: BTreeSet<String>) -> Self {
        Self { skips, ..Self::default() }
    }

    pub fn passes_are_off_at(&self, tick: Tick) -> bool {
        self.passes_off_from.is_some_and(|from| tick >= from)
    }

    pub fn combines_are_off_at(&self, tick: Tick) -> bool {
        self.combines_off_from.is_some_and(|from| tick >= from)
    }

    /// The skips that lie inside the step with this id, each without that part of its id.
    pub fn skips_inside<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a str> {
        self.skips.iter().filter_map(move |skip| skip.strip_prefix(id)?.strip_prefix('/'))
    }
}

/// What was turned off, in the numbers that LLVM's own flags take.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusals {
    /// The values of the `dagcombine` counter at which a combine was refused, as runs.
    pub visits: Vec<Range<u64>>,
    /// The numbers that `-opt-bisect` gives to the refused passes, as runs. They count through the middle end and the
    /// backend.
    pub passes: Vec<Range<u64>>,
    /// How many of those numbers the middle end has used.
    pub middle_end_passes: u64,
    /// For an outside llc, in place of the others: the flags that it was given.
    pub flags: Vec<String>,
    /// The flags that its opt was given.
    pub opt_flags: Vec<String>,
}

impl Refusals {
    /// The largest number that both `-opt-bisect` and `-debug-counter` take.
    pub const LAST_NUMBER: u64 = i32::MAX as u64;

    /// The numbers from `first` on that are in none of the runs, as in `0-5:7:9-…`. Nothing if there are no runs.
    pub fn others(first: u64, runs: impl IntoIterator<Item = Range<u64>>, separator: &str) -> Option<String> {
        let mut next = first;
        let mut parts = Vec::new();
        for run in runs {
            match run.start.saturating_sub(next) {
                0 => {}
                // LLVM refuses a range of one.
                1 => parts.push(next.to_string()),
                _ => parts.push(format!("{next}-{}", run.start - 1)),
            }
            next = run.end;
        }
        parts.push(format!("{next}-{}", Self::LAST_NUMBER));
        (next != first).then(|| parts.join(separator))
    }

    /// Adds a number to a list of runs. It must be larger than all that are there.
    pub fn add(runs: &mut Vec<Range<u64>>, number: u64) {
        match runs.last_mut() {
            Some(last) if last.end == number => last.end += 1,
            _ => runs.push(number..number + 1),
        }
    }
}
