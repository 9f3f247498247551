//! Holds a run to the [`Ordering`]s that its IR demands.
//!
//! | Demand | The code must have |
//! |---|---|
//! | A release | Written back each cache that holds the data, and waited for that and for the store, before it writes the flag |
//! | An acquire | Waited for the read of the flag, and then invalidated each cache that the load of the data goes through |
//! | An atomic | A policy that takes it past the caches which its scope does not share |
//!
//! A release is held only to the work-item's own last store, and not to what it has learnt of other waves' stores.

use gcndbg_isa::{CacheOp, MemoryOp};

use super::caches::{Caches, Hardware};
use super::in_flight::{InFlight, Issued};
use crate::emulator::{Touch, Wave};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::ordering::{Demand, Ordering, SyncScope};

pub struct Orderings {
    hardware: Hardware,
    watched: Vec<Watched>,
}

/// One ordering, with how far the code has come in keeping it.
struct Watched {
    ordering: Ordering<u64>,
    /// The store of a release's data, or the read of an acquire's flag.
    earlier: Option<Issued>,
    /// The caches that have been written back or invalidated since.
    done: Caches,
    /// The write-back, or an invalidate that came before the flag was there.
    cache_control: Option<Issued>,
    /// The last access decides, but any one satisfies an atomic.
    broken: Option<Finding>,
    is_satisfied: bool,
}

impl Orderings {
    pub fn new(hardware: Hardware, orderings: Vec<Ordering<u64>>) -> Self {
        let needs_something = |ordering: &Ordering<u64>| !hardware.between(ordering.scope).is_empty();
        let watch = |ordering| Watched {
            ordering,
            earlier: None,
            done: Caches::empty(),
            cache_control: None,
            broken: None,
            is_satisfied: false,
        };
        Self { hardware, watched: orderings.into_iter().filter(needs_something).map(watch).collect() }
    }

    pub fn first_broken(self) -> Option<Finding> {
        self.watched.into_iter().filter(|each| !each.is_satisfied).find_map(|each| each.broken)
    }

    /// Some of the code has no cache control yet, so there is nothing to hold it to.
    pub fn give_up(&mut self) {
        self.watched.clear();
    }

    pub fn cache_control(&mut self, op: CacheOp, issued: &Issued, in_flight: &InFlight, wave: &Wave) {
        for watched in self.watched.iter_mut().filter(|each| each.lane_in(wave).is_some()) {
            let is_complete = watched.earlier.as_ref().is_none_or(|earlier| in_flight.pending_queue(earlier).is_none());
            let written_back = self.hardware.written_back(op, issued.policy);
            let invalidated = self.hardware.invalidated(op, issued.policy);
            match watched.ordering.demand {
                Demand::Release { .. } if !watched.done.contains(written_back) => {
                    watched.done |= written_back;
                    watched.cache_control = Some(issued.clone());
                }
                Demand::Acquire { .. } if is_complete => watched.done |= invalidated,
                Demand::Acquire { .. } if !invalidated.is_empty() => watched.cache_control = Some(issued.clone()),
                _ => {}
            }
        }
    }

    pub fn add(&mut self, touches: &[Touch], issued: &Issued, in_flight: &InFlight, wave: &Wave) {
        let Some((space, op)) = issued.op else { return };
        for watched in &mut self.watched {
            let Some(lane) = watched.lane_in(wave) else { continue };
            let goes_to = |address: u64, writes: bool| {
                let mut own = touches.iter().filter(|touch| touch.lane == lane || space.is_scalar());
                own.any(|touch| touch.covers(address) && touch.is_store() == writes)
            };
            let stores_to = |address| goes_to(address, true);
            let loads_from = |address| goes_to(address, false);
            match watched.ordering.demand {
                Demand::Release { data, .. } if stores_to(data) => watched.begin(issued),
                Demand::Acquire { flag: Some(flag), .. } if loads_from(flag) && !space.is_scalar() => {
                    watched.begin(issued)
                }
                Demand::Release { flag, .. } if stores_to(flag) => {
                    watched.broken = watched.release(issued, in_flight, &self.hardware);
                }
                Demand::Acquire { data, .. } if loads_from(data) => {
                    watched.broken = watched.acquire(issued, op, space.is_scalar(), &self.hardware);
                }
                Demand::Coherent { place, writes } if goes_to(place, writes) => {
                    watched.broken = watched.coherent(issued, op, &self.hardware);
                    watched.is_satisfied |= watched.broken.is_none();
                }
                _ => {}
            }
        }
    }
}

impl Watched {
    fn lane_in(&self, wave: &Wave) -> Option<u8> {
        let lane = self.ordering.item.0.wrapping_sub(wave.item(0).0);
        (lane < wave.registers.wave_size as u32).then_some(lane as u8)
    }

    fn begin(&mut self, earlier: &Issued) {
        self.earlier = Some(earlier.clone());
        self.done = Caches::empty();
        self.cache_control = None;
    }

    fn release(&self, flag: &Issued, in_flight: &InFlight, hardware: &Hardware) -> Option<Finding> {
        let store = self.earlier.as_ref()?;
        let holding = hardware.holding_back(store.op?.1, store.policy, self.ordering.scope);
        if !self.done.contains(holding) {
            let lack = format!("with no write-back of {} after the store at {}", hardware.names(holding), store.label);
            return Some(self.finding(FindingKind::Cache, Some(store), flag, &format!("releases {lack}")));
        }
        let mut awaited = self.cache_control.iter().filter(|_| !holding.is_empty()).chain([store]);
        let (earlier, queue) = awaited.find_map(|each| Some((each, in_flight.pending_queue(each)?)))?;
        let lack = format!("releases before a wait on {} covers {}", queue.counter(&hardware.subtarget), earlier.label);
        Some(self.finding(FindingKind::Wait, Some(earlier), flag, &lack))
    }

    fn acquire(&self, load: &Issued, op: MemoryOp, is_scalar: bool, hardware: &Hardware) -> Option<Finding> {
        let flag = self.earlier.as_ref();
        if is_scalar {
            // A workgroup's own stores are all in the compiler's sight, so it may know that none goes there.
            let lack = "loads through the scalar cache, which no acquire invalidates,";
            return (self.ordering.scope > SyncScope::Workgroup)
                .then(|| self.finding(FindingKind::Cache, flag, load, lack));
        }
        let stale = hardware.between(self.ordering.scope) - self.done - hardware.bypassed(op, load.policy);
        if stale.is_empty() {
            return None;
        }
        Some(match self.cache_control.as_ref().zip(flag) {
            Some((early, flag)) => {
                let counter = flag.queues[0].counter(&hardware.subtarget);
                let lack = format!("invalidates before a wait on {counter} covers {}", flag.label);
                self.finding(FindingKind::Wait, Some(flag), early, &lack)
            }
            None => {
                let lack =
                    format!("may load stale data from {}, which nothing has invalidated,", hardware.names(stale));
                self.finding(FindingKind::Cache, flag, load, &lack)
            }
        })
    }

    fn coherent(&self, access: &Issued, op: MemoryOp, hardware: &Hardware) -> Option<Finding> {
        let kept_in = hardware.between(self.ordering.scope) - hardware.bypassed(op, access.policy);
        let lack = format!("has no policy that takes it past {},", hardware.names(kept_in));
        (!kept_in.is_empty()).then(|| self.finding(FindingKind::Cache, None, access, &lack))
    }

    /// `lack` says what `second` does wrong, and ends in a comma.
    fn finding(&self, kind: FindingKind, first: Option<&Issued>, second: &Issued, lack: &str) -> Finding {
        let Ordering { scope, cause, .. } = &self.ordering;
        let text = format!("{} {lack} though {cause} has {} scope", second.label, scope.name());
        Finding::new(kind, [first.and_then(|first| first.line), second.line], text)
    }
}
