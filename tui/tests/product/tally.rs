//! Counts of outcomes, which tests with fixed seeds hold to a snapshot.
//!
//! An exact count notices the loss of one case, where a floor would hide dozens. When a change is meant to move one,
//! `INSTA_UPDATE=always scripts/test` rewrites the snapshots, and their diff shows what has moved. What must never
//! happen, such as a false `wrong`, has an assertion of its own, so that no update can accept it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Mutex;

/// For each row, how often each outcome has come up. Threads may share it.
#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<String, BTreeMap<&'static str, usize>>>);

impl Tally {
    pub fn add(&self, row: impl Display, outcome: &'static str) {
        *self.0.lock().unwrap().entry(row.to_string()).or_default().entry(outcome).or_default() += 1;
    }

    /// How often an outcome has come up, in all rows.
    pub fn count_of(&self, outcome: &str) -> usize {
        self.0.lock().unwrap().values().filter_map(|outcomes| outcomes.get(outcome)).sum()
    }

    /// How many outcomes of any kind a row has.
    pub fn count_in(&self, row: &str) -> usize {
        self.0.lock().unwrap().get(row).map_or(0, |outcomes| outcomes.values().sum())
    }
}

/// One line for each row, as in `gfx900: 17 right, 1 unknown`.
impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (row, outcomes) in self.0.lock().unwrap().iter() {
            let counts: Vec<_> = outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
            writeln!(f, "{row}: {}", counts.join(", "))?;
        }
        Ok(())
    }
}

/// A number from the environment. Such a number asks for the large form of a test, which has no snapshot.
pub fn number_from(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|number| number.parse().unwrap())
}

/// Holds a tally to the test's snapshot. In the test's large form, it only prints it.
macro_rules! assert_tally {
    ($tally:expr, unless $is_large:expr) => {
        if $is_large {
            println!("{}", $tally);
        } else {
            insta::assert_snapshot!($tally.to_string());
        }
    };
}
pub(crate) use assert_tally;
