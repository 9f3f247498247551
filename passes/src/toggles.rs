//! What is turned off in a compilation.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Tick;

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

    /// The places of the skipped steps that lie inside the step with this id.
    pub fn skips_inside<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a str> {
        self.skips.iter().filter_map(move |skip| skip.strip_prefix(id)?.strip_prefix('/'))
    }
}

/// What was turned off, in the numbers that LLVM's own flags take.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusals {
    /// Runs of values of the `dagcombine` counter.
    pub visits: Vec<Range<u64>>,
    /// Runs of the numbers that `-opt-bisect` gives to passes, counted through the middle end and the backend.
    pub passes: Vec<Range<u64>>,
    pub middle_end_passes: u64,
    /// For an outside llc, in place of the others: the flags that it was given.
    pub flags: Vec<String>,
}

impl Refusals {
    /// The largest that both `-opt-bisect` and `-debug-counter` take.
    pub const LAST_NUMBER: u64 = i32::MAX as u64;

    /// The numbers from `first` on that are in none of the runs, as in `0-5:7:9-…`. Nothing if there are no runs.
    pub fn others(first: u64, runs: impl IntoIterator<Item = Range<u64>>, separator: &str) -> Option<String> {
        let (mut next, mut parts) = (first, Vec::new());
        for run in runs {
            // LLVM refuses a range of one.
            parts.extend(
                (run.start > next).then(|| {
                    if run.start == next + 1 { next.to_string() } else { format!("{next}-{}", run.start - 1) }
                }),
            );
            next = run.end;
        }
        parts.push(format!("{next}-{}", Self::LAST_NUMBER));
        (next != first).then(|| parts.join(separator))
    }

    /// Numbers come in order.
    pub fn add(runs: &mut Vec<Range<u64>>, number: u64) {
        match runs.last_mut() {
            Some(last) if last.end == number => last.end += 1,
            _ => runs.push(number..number + 1),
        }
    }
}
