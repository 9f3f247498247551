//! Finds instructions that are closer together than the hardware allows. It needs no run.
//!
//! | Module | Finds |
//! |---|---|
//! | [`gaps`] | Two instructions that break a row of the [`table`] |
//! | [`forwarding`] | gfx11's fault of partial forwarding |
//! | [`expert_mode`] | A wait that expert scheduling mode needs |
//! | [`replay`] | A wait that gfx1250's XNACK replay needs |
//!
//! All see an instruction by its [`class`], and follow each way through the [`Listing`] from it.

mod class;
mod classify;
mod expert_mode;
mod forwarding;
mod gaps;
mod modes;
mod precondition;
mod replay;
mod rule;
mod table;

use gcndbg_isa::Xnack;

use self::class::Classified;
use super::listing::Listing;
use crate::runtime::finding::Finding;

/// A listing whose lines have been classified.
struct Search<'a> {
    listing: &'a Listing<'a>,
    lines: Vec<Classified>,
}

pub fn find(listing: &Listing, xnack: Xnack) -> Vec<Finding> {
    let search = Search::new(listing);
    [gaps::find(&search, xnack), forwarding::find(&search), expert_mode::find(&search), replay::find(&search)].concat()
}

/// The rows that find something in a listing, by their positions in the table.
#[cfg(test)]
pub fn rows_broken(listing: &Listing, xnack: Xnack) -> Vec<usize> {
    let hazards = gaps::hazards(&Search::new(listing), xnack);
    let is_broken = |rule| hazards.iter().any(|hazard| std::ptr::eq(hazard.rule, rule));
    table::all().enumerate().filter(|&(_, rule)| is_broken(rule)).map(|(row, _)| row).collect()
}

#[cfg(test)]
pub fn row_names() -> impl Iterator<Item = &'static str> {
    table::all().map(|rule| rule.name)
}

impl<'a> Search<'a> {
    fn new(listing: &'a Listing<'a>) -> Self {
        let classify = |inst| Classified::of(inst, &listing.subtarget);
        let lines = listing.lines.iter().map(|line| line.inst.as_ref().map_or(Classified::UNREAD, classify));
        Self { listing, lines: lines.collect() }
    }
}
