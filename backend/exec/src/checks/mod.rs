//! Checks of the rules that code must keep besides computing the right values.
//!
//! | Module | Finds | From |
//! |---|---|---|
//! | [`hazards`] | Instructions that are too close together, and the waits of expert scheduling mode and of XNACK replay | Each way through the [`Listing`] |
//! | [`waits`] | Registers that are used before their load is waited for | The same |
//! | [`callers`] | A function that does not wait for its caller's loads | The same |
//! | [`invalidates`] | Caches that are invalidated in the wrong order | The same |
//! | [`descriptor`] | Code that does not fit its descriptor, and untrue metadata | The code object |
//! | [`run`] | Races, and releases and acquires that do not work | One run of the emulator |

pub mod descriptor;
pub mod hazards;
pub mod listing;
pub mod run;

mod callers;
mod counters;
mod invalidates;
mod waits;

use gcndbg_isa::Xnack;

pub use self::listing::Listing;
use crate::runtime::finding::Finding;

/// What the instructions alone show, in the order of their lines.
pub fn of_listing(listing: &Listing, xnack: Xnack) -> Vec<Finding> {
    let mut findings = [waits::find(listing), hazards::find(listing, xnack), invalidates::find(listing)].concat();
    findings.extend(callers::find(listing));
    findings.sort_by_key(|finding| finding.lines.last().copied());
    findings
}
