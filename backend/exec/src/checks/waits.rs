//! Finds a register that is used, on some way through the code, before a wait has covered its load. It needs no run.
//!
//! At each line it knows which instructions may be in flight, each with the fewest younger ones that any way gives it. It
//! also finds a register that is overwritten while an export, or a store of gfx6, is still reading it, and a load that
//! is in flight when a function returns.
//!
//! A flat access is taken as covered by a wait on either of its counters, since only a [run](super::run) knows where it
//! goes. A callee is taken to leave nothing in flight.

use std::collections::{BTreeMap, BTreeSet};

use gcndbg_isa::{Access, Halves, Inst, RegisterRange, Role, Subtarget, Traits, feature, sgpr};

use super::counters::{Queue, disturbs_other_half, early_use};
use super::listing::{Flow, Listing};
use crate::runtime::finding::{Finding, FindingKind};

/// An instruction that may be in flight.
#[derive(Clone, Copy, PartialEq)]
struct Pending {
    line: usize,
    /// Whether it is the data that it has yet to read, and not the result that it has yet to write.
    is_reading: bool,
    /// For each of its queues, how many have been issued after it.
    younger: [u8; 2],
}

/// What the check needs of one line.
#[derive(Default)]
struct Effects {
    queues: &'static [Queue],
    defs: Vec<Access>,
    uses: Vec<Access>,
    /// What it goes on reading after it has been issued.
    held: Vec<Access>,
}

struct Analysis<'a> {
    listing: &'a Listing<'a>,
    effects: Vec<Effects>,
    /// By the line that is too early.
    findings: BTreeMap<usize, Finding>,
}

pub fn find(listing: &Listing) -> Vec<Finding> {
    let effects_of = |inst| Effects::of(inst, &listing.subtarget);
    let effects = listing.lines.iter().map(|line| line.inst.as_ref().map(effects_of).unwrap_or_default()).collect();
    let mut analysis = Analysis { listing, effects, findings: BTreeMap::new() };
    let targets = listing.lines.iter().filter_map(|line| line.flow.target());
    // What is in flight at each line where ways may meet. It is `None` until one has come there.
    let mut at_joins: BTreeMap<usize, Option<Vec<Pending>>> = targets.map(|target| (target, None)).collect();
    at_joins.extend(listing.starts.iter().map(|&start| (start, Some(Vec::new()))));
    let mut changed: BTreeSet<_> = listing.starts.iter().copied().collect();
    while let Some(join) = changed.pop_first() {
        let mut pending = at_joins[&join].clone().unwrap_or_default();
        let mut next = Some(join);
        while let Some(at) = next.take() {
            analysis.run(at, &mut pending);
            for onward in listing.onward(at) {
                match at_joins.get_mut(&onward) {
                    Some(known) => {
                        if merge(known, &pending) {
                            changed.insert(onward);
                        }
                    }
                    None => next = Some(onward),
                }
            }
        }
    }
    analysis.findings.into_values().collect()
}

/// Adds what one more way brings. Returns whether that is anything new.
fn merge(known: &mut Option<Vec<Pending>>, more: &[Pending]) -> bool {
    let mut is_new = known.is_none();
    let known = known.get_or_insert_default();
    for &each in more {
        match known.iter_mut().find(|own| own.line == each.line && own.is_reading == each.is_reading) {
            Some(own) => {
                let younger = [0, 1].map(|queue| own.younger[queue].min(each.younger[queue]));
                is_new |= younger != own.younger;
                own.younger = younger;
            }
            None => {
                known.push(each);
                is_new = true;
            }
        }
    }
    is_new
}

impl Effects {
    fn of(inst: &Inst, subtarget: &Subtarget) -> Self {
        let queues = Queue::of(inst, subtarget);
        let data = inst.operands.iter().filter(|operand| operand.role == Role::Data && queues.contains(&Queue::Export));
        let mut held: Vec<_> = data.filter_map(|operand| operand.registers()).collect();
        if queues == [Queue::Export] && inst.operand(Role::Dst).is_none() {
            held.push(RegisterRange::sgprs(sgpr::EXEC, 2));
        }
        let held = held.into_iter().map(|registers| Access { registers, halves: Halves::all() }).collect();
        let mut new = Self { queues, defs: inst.defs(), uses: inst.uses(subtarget), held };
        // M0 moves these registers to where only a run can tell.
        if inst.opcode.is_relative() {
            new.defs.clear();
            new.uses.clear();
        }
        new
    }
}

impl Analysis<'_> {
    fn run(&mut self, at: usize, pending: &mut Vec<Pending>) {
        let line = &self.listing.lines[at];
        let Some(inst) = &line.inst else { return pending.clear() };
        for &(counter, left) in &inst.modifiers.waits {
            for &queue in Queue::counted_by(counter) {
                pending.retain(|each| !self.is_covered(each, queue, left.into()));
            }
        }
        if let Some(finding) = pending.iter().find_map(|each| self.conflict(each, at, inst)) {
            self.findings.entry(at).or_insert(finding);
        }
        self.issue(at, pending);
        if self.listing.hands_over(at)
            && let Some(load) = pending.iter().find(|each| !each.is_reading)
        {
            let finding = self.left_in_flight(load, at);
            self.findings.entry(at).or_insert(finding);
        }
        if line.flow == Flow::Call(None) {
            pending.clear();
        }
    }

    /// Counts a line on its queues, and adds what it leaves in flight.
    fn issue(&self, at: usize, pending: &mut Vec<Pending>) {
        let effects = &self.effects[at];
        if effects.queues.is_empty() {
            return;
        }
        for &queue in effects.queues {
            for each in pending.iter_mut() {
                if let Some(position) = self.queues(each).iter().position(|&own| own == queue) {
                    each.younger[position] = each.younger[position].saturating_add(1);
                }
            }
            pending.retain(|each| !self.is_covered(each, queue, queue.capacity(&self.listing.subtarget)));
        }
        // In a loop, this time round says all that an earlier one did.
        pending.retain(|each| each.line != at);
        if !effects.defs.is_empty() {
            pending.push(Pending { line: at, is_reading: false, younger: [0; 2] });
        }
        if !effects.held.is_empty() {
            pending.push(Pending { line: at, is_reading: true, younger: [0; 2] });
        }
    }

    /// The queues of which any one covers it.
    fn queues(&self, pending: &Pending) -> &'static [Queue] {
        match self.effects[pending.line].queues {
            [Queue::Vmem, Queue::Export] if !pending.is_reading => &[Queue::Vmem],
            queues => queues,
        }
    }

    fn is_covered(&self, pending: &Pending, queue: Queue, left: u64) -> bool {
        let mut queues = self.queues(pending).iter().zip(pending.younger);
        queues.any(|(&own, younger)| own == queue && queue.is_covered(younger.into(), left))
    }

    fn conflict(&self, pending: &Pending, at: usize, inst: &Inst) -> Option<Finding> {
        let subtarget = &self.listing.subtarget;
        let [earlier, own] = [pending.line, at].map(|line| &self.effects[line]);
        let queues = self.queues(pending);
        let register = if pending.is_reading {
            shared(&earlier.held, &own.defs, Halves::empty())?
        } else {
            let is_disturbed = queues == [Queue::Vmem] && disturbs_other_half(inst, subtarget);
            let also = if is_disturbed { Halves::all() } else { Halves::empty() };
            let overwritten = shared(&earlier.defs, &own.defs, also).filter(|_| !self.may_follow(pending, at));
            shared(&earlier.defs, &own.uses, Halves::empty()).or(overwritten)?
        };
        let [first, second] = [pending.line, at].map(|line| &self.listing.lines[line]);
        let text = if pending.is_reading {
            let reader = first.label();
            format!("{} overwrites {register} before a wait on expcnt says that {reader} has read it", second.label())
        } else {
            early_use(&second.label(), register, queues[0].counter(subtarget), &first.label())
        };
        Some(Finding::new(FindingKind::Wait, [first.number, second.number], text))
    }

    fn left_in_flight(&self, load: &Pending, at: usize) -> Finding {
        let [first, last] = [load.line, at].map(|line| &self.listing.lines[line]);
        let counter = self.queues(load)[0].counter(&self.listing.subtarget);
        let text = format!(
            "{} ends the function before a wait on {counter} covers the load at {} and the code that follows will not wait",
            last.label(),
            first.label()
        );
        Finding::new(FindingKind::Wait, [first.number, last.number], text)
    }

    /// Whether a load writes its registers after an earlier one has.
    fn may_follow(&self, earlier: &Pending, at: usize) -> bool {
        let subtarget = &self.listing.subtarget;
        let [first, second] = [earlier.line, at].map(|line| self.listing.lines[line].inst.as_ref());
        let kind = |inst: Option<&Inst>| inst.map(|inst| inst.opcode.traits & (Traits::SAMPLES | Traits::BVH));
        let is_one_kind = kind(first) == kind(second) || !subtarget.has(feature::GFX10_UP);
        let queue = self.queues(earlier)[0];
        is_one_kind && self.effects[at].queues.first() == Some(&queue) && queue.writes_in_order(subtarget)
    }
}

/// The first register that two lists have in common. The halves `also` count as touched in the second.
fn shared(first: &[Access], second: &[Access], also: Halves) -> Option<RegisterRange> {
    first.iter().find_map(|one| {
        let touching = second.iter().filter(|other| (other.halves | also).intersects(one.halves));
        let common = touching.fold(0, |mask, other| mask | one.registers.overlap(other.registers));
        one.registers.first_in(common)
    })
}
