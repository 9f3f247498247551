//! Finds a function that does not wait for what its caller has in flight. It needs no run.
//!
//! By LLVM's calling conventions, a caller does not wait before a call, and takes all as complete after it. So at a
//! function's entry, any register may still be the target of a load.

use gcndbg_isa::{Access, Inst, RegisterRange, feature, sgpr};

use super::counters::Queue;
use super::listing::{Interface, Listing};
use crate::runtime::finding::{Finding, FindingKind};

/// The queues on which a caller may leave something that bears on registers.
const LEFT_BY_CALLERS: [Queue; 6] = [Queue::Vmem, Queue::Lds, Queue::Smem, Queue::Sample, Queue::Bvh, Queue::Export];

pub fn find(listing: &Listing) -> Option<Finding> {
    let subtarget = &listing.subtarget;
    let exists = |queue: &Queue| match queue {
        Queue::Sample | Queue::Bvh => subtarget.has(feature::GFX12_0),
        Queue::Export => !subtarget.has(feature::CDNA2_UP.or(feature::GFX1250)),
        _ => true,
    };
    let entry = *listing.starts.first().filter(|_| listing.interface == Interface::Function)?;
    LEFT_BY_CALLERS.into_iter().filter(exists).find_map(|queue| too_early(listing, entry, queue))
}

/// The first line that needs a queue to be empty, on a way with no wait for that.
fn too_early(listing: &Listing, entry: usize, queue: Queue) -> Option<Finding> {
    let counter = queue.counter(&listing.subtarget);
    let mut found = None;
    let mut visit = |at: usize, ()| {
        let inst = listing.lines[at].inst.as_ref()?;
        if found.is_some() || inst.modifiers.waits.contains(&(counter, 0)) {
            return None;
        }
        if let Some(register) = at_risk(inst, queue, listing) {
            found = Some((at, format!("uses {register}")));
        } else if listing.hands_over(at) {
            found = Some((at, "returns".into()));
        }
        Some(())
    };
    visit(entry, ())?;
    listing.walk(entry, (), visit);
    let (at, deed) = found?;
    let line = &listing.lines[at];
    let text = format!(
        "{} {deed} before a wait for 0 on {counter}. By the calling convention, that is the function's to make, for what \
         its caller has in flight",
        line.label()
    );
    Some(Finding::new(FindingKind::Wait, [line.number], text))
}

/// A register of an instruction that one of the queue may still write, or for an export still read.
fn at_risk(inst: &Inst, queue: Queue, listing: &Listing) -> Option<RegisterRange> {
    let uses = if queue == Queue::Export { Vec::new() } else { inst.uses(&listing.subtarget) };
    let is_at_risk = |registers: &RegisterRange| match queue {
        Queue::Smem => registers.is_scalar() && registers.first < sgpr::NUMBERED,
        _ => !registers.is_scalar(),
    };
    uses.into_iter().chain(inst.defs()).map(|Access { registers, .. }| registers).find(is_at_risk)
}
