//! Finds an acquire that invalidates RDNA's two vector caches in the wrong order. It needs no run.
//!
//! GL0 fills from GL1. If it is invalidated first, another wave can fill it again with what GL1 still holds, as LLVM's
//! pull request 81450 reports.

use gcndbg_isa::{CacheOp, Control, Inst, MemoryOp, Semantics};

use super::listing::Listing;
use crate::runtime::finding::{Finding, FindingKind};

pub fn find(listing: &Listing) -> Vec<Finding> {
    let invalidates_gl0 = |(_, inst): &(usize, &Inst)| cache_op(inst) == Some(CacheOp::InvalidateFirst);
    listing.instructions().filter(invalidates_gl0).filter_map(|(at, _)| out_of_order(listing, at)).collect()
}

/// A finding if GL1 is invalidated straight after this line, and GL0 is not again before the next access or the end.
fn out_of_order(listing: &Listing, gl0: usize) -> Option<Finding> {
    let mut found = None;
    listing.walk(gl0, None, |at, gl1| {
        let inst = listing.lines[at].inst.as_ref()?;
        match (cache_op(inst), inst.opcode.semantics) {
            (Some(CacheOp::InvalidateGl1), _) => Some(Some(at)),
            (Some(_), _) => None,
            (_, Semantics::Memory(..) | Semantics::Control(Control::Endpgm | Control::SetPc)) => {
                found = found.or(gl1);
                None
            }
            _ => (gl1.is_some() || inst.is_wait_or_nop()).then_some(gl1),
        }
    });
    let [first, second] = [gl0, found?].map(|at| &listing.lines[at]);
    let text = format!(
        "{} comes after {} so GL0 can fill again with stale data from GL1. GL1 must be invalidated first",
        second.label(),
        first.label()
    );
    Some(Finding::new(FindingKind::Cache, [first.number, second.number], text))
}

fn cache_op(inst: &Inst) -> Option<CacheOp> {
    if let (_, MemoryOp::CacheControl(op)) = inst.memory_op()? { Some(op) } else { None }
}
