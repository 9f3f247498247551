//! gfx1250's barriers for some of a workgroup's waves, for the interpreter and the emulator alike.
//!
//! | Kind | A wave arrives with | And waits with |
//! |---|---|---|
//! | Named | `s_barrier_signal` | `s_barrier_wait`, for the one that it has joined |
//! | In LDS | `ds_atomic_barrier_arrive`, its async form, or a tensor copy | A loop that loads the barrier's phase |
//!
//! A phase is complete once so many have arrived as the barrier has members. The barrier of the whole workgroup is the
//! [scheduler](super::scheduler)'s. The facts are those of AMD's rocjitsu.
//!
//! # What they order
//!
//! Each wave has a [`VectorClock`], which says up to what time it follows each wave's accesses. An arrival adds its own clock
//! and time to the phase, and a wave that sees the phase complete learns them all. Each machine counts time in its own way.
//!
//! # Limits
//!
//! A wave that loads the phase of a barrier in LDS is taken to wait for it.

use std::sync::Arc;

use gcndbg_isa::NamedBarrierOp;
use rustc_hash::FxHashMap;

use super::kernel::LARGEST_WORKGROUP;
use super::scheduler::Progress;

const MOST_WAVES: usize = LARGEST_WORKGROUP as usize / 32;
/// To join it is to leave the last one joined. Nothing else has an effect on it.
pub const NULL_BARRIER: u64 = 0;
/// The size of a barrier in LDS.
pub const LDS_BARRIER_BYTES: u64 = 8;

/// For each wave, the time before which its accesses are ordered before one's own. It is empty until a barrier says otherwise.
#[derive(Debug, Clone, Default)]
pub struct VectorClock(Option<Arc<[u32; MOST_WAVES]>>);

/// A wave's part in the named barrier that it has joined.
#[derive(Debug, Clone, Copy, Default)]
pub struct Membership {
    barrier: u64,
    /// How many of its phases were complete at the wave's join or last wait.
    phases_seen: u64,
    has_signalled: bool,
    is_waiting: bool,
}

/// A wave at the moment at which it does something to a barrier.
pub struct Participant<'a> {
    /// Its position in the workgroup.
    pub wave: usize,
    /// It is later than all accesses that it passes on.
    pub time: u32,
    pub progress: &'a mut Progress,
}

/// The state of those of one workgroup.
#[derive(Default)]
pub struct Barriers {
    /// The hardware gives a lone wave no named barriers, and skips their instructions.
    has_several_waves: bool,
    named: FxHashMap<u64, NamedBarrier>,
    /// By their flat addresses.
    in_lds: FxHashMap<u64, Phases>,
    /// The most signals that one wave has given the workgroup's barrier.
    most_signalled: u64,
    /// Set once an arrival or a wait could have belonged to another phase, had the waves run in another order.
    pub depend_on_order: bool,
}

#[derive(Default)]
struct NamedBarrier {
    members: u64,
    signals: u64,
    phases: Phases,
}

#[derive(Default)]
struct Phases {
    completed: u64,
    /// The arrivals of all complete phases, and of all phases.
    past: Arrivals,
    all: Arrivals,
}

#[derive(Default, Clone)]
struct Arrivals {
    clock: VectorClock,
    /// The most signals that one of them had given the workgroup's barrier.
    signalled: u64,
}

impl VectorClock {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether what a wave did at this time is ordered before now.
    #[inline]
    pub fn follows(&self, wave: usize, time: u32) -> bool {
        self.0.as_ref().is_some_and(|times| time < times[wave])
    }

    fn includes(&self, other: &Self) -> bool {
        other.times().iter().zip(self.times()).all(|(other, own)| other <= own)
    }

    fn join(&mut self, other: &Self) {
        if !self.includes(other) {
            let later = std::array::from_fn(|wave| self.times()[wave].max(other.times()[wave]));
            self.0 = Some(Arc::new(later));
        }
    }

    fn times(&self) -> &[u32; MOST_WAVES] {
        self.0.as_deref().unwrap_or(&[0; MOST_WAVES])
    }
}

impl Phases {
    /// Returns whether the arrival is sure to come after those of all complete phases.
    fn arrive(&mut self, arriving: &Participant) -> bool {
        let Progress { seen, signalled, awaited, .. } = &*arriving.progress;
        let mut times = *seen.times();
        times[arriving.wave] = arriving.time;
        let clock = VectorClock(Some(Arc::new(times)));
        self.all.clock.join(&clock);
        self.all.signalled = self.all.signalled.max(*signalled);
        *awaited > self.past.signalled || clock.includes(&self.past.clock)
    }

    fn complete(&mut self) {
        self.completed += 1;
        self.past = self.all.clone();
    }
}

impl NamedBarrier {
    fn complete_if_all_have_signalled(&mut self) {
        if self.signals >= self.members {
            self.signals = 0;
            self.phases.complete();
        }
    }
}

impl Barriers {
    pub fn new(waves: usize) -> Self {
        Self { has_several_waves: waves > 1, ..Self::default() }
    }

    /// Notes that a wave has signalled the workgroup's barrier. Returns whether it is the first to.
    pub fn is_first_to_signal(&mut self, progress: &Progress) -> bool {
        let is_first = progress.signalled > self.most_signalled;
        self.most_signalled = self.most_signalled.max(progress.signalled);
        is_first
    }

    /// Does an operation on a named barrier, where 0 `members` keep their number. A wait ends the wave's turn.
    ///
    /// Returns what SCC may get: whether a signal is the first of its phase, or whether the last member has left.
    pub fn named(&mut self, op: NamedBarrierOp, barrier: u64, members: u64, participant: Participant) -> bool {
        let joined = participant.progress.membership;
        let id = if op.names_its_barrier() { barrier } else { joined.barrier };
        if id == NULL_BARRIER || !self.has_several_waves {
            if op == NamedBarrierOp::Join {
                participant.progress.membership = Membership::default();
            }
            return op == NamedBarrierOp::Leave;
        }
        let barrier = self.named.entry(id).or_default();
        if members != 0 {
            barrier.members = members;
        }
        match op {
            NamedBarrierOp::Init => barrier.signals = 0,
            NamedBarrierOp::Join => {
                let phases_seen = barrier.phases.completed;
                participant.progress.membership = Membership { barrier: id, phases_seen, ..Membership::default() };
            }
            NamedBarrierOp::Signal if barrier.members == 0 => {}
            NamedBarrierOp::Signal => {
                self.depend_on_order |= !barrier.phases.arrive(&participant);
                participant.progress.membership.has_signalled |= joined.barrier == id;
                let is_first = barrier.signals == 0;
                barrier.signals += 1;
                barrier.complete_if_all_have_signalled();
                return is_first;
            }
            NamedBarrierOp::Wait => {
                // A phase that does not need this wave may be complete before it joins.
                self.depend_on_order |= !joined.has_signalled;
                participant.progress.membership.is_waiting = true;
            }
            NamedBarrierOp::Leave => {
                participant.progress.membership = Membership::default();
                barrier.members = barrier.members.saturating_sub(1);
                barrier.complete_if_all_have_signalled();
                return barrier.members == 0;
            }
        }
        false
    }

    /// Returns whether no named barrier holds a wave back, and ends its wait if that is over.
    pub fn let_go(&self, progress: &mut Progress) -> bool {
        let joined = &mut progress.membership;
        if !joined.is_waiting {
            return true;
        }
        let phases = &self.named[&joined.barrier].phases;
        if phases.completed == joined.phases_seen {
            return false;
        }
        *joined = Membership { barrier: joined.barrier, phases_seen: phases.completed, ..Membership::default() };
        progress.seen.join(&phases.past.clock);
        true
    }

    /// Notes an arrival at the barrier in LDS at this address, which may have completed its phase.
    pub fn arrive_in_lds(&mut self, address: u64, completes: bool, arriving: &Participant) {
        let phases = self.in_lds.entry(address).or_default();
        self.depend_on_order |= !phases.arrive(arriving);
        if completes {
            phases.complete();
        }
    }

    #[inline]
    pub fn has_any_in_lds(&self) -> bool {
        !self.in_lds.is_empty()
    }

    /// Notes a load from this address, which may be that of a barrier's phase.
    pub fn poll(&self, address: u64, progress: &mut Progress) {
        if let Some(phases) = self.in_lds.get(&(address & !(LDS_BARRIER_BYTES - 1))) {
            progress.seen.join(&phases.past.clock);
        }
    }
}
