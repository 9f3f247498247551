//! Works out the [`Ordering`]s that a run's atomics and fences demand, for a few of its work-items.
//!
//! ```text
//! store i32 1, ptr %data
//! fence syncscope("agent") release
//! store atomic i32 1, ptr %flag syncscope("agent") monotonic    ; Release { data, flag }
//! ```
//!
//! The code is held to its last access to a place. So a demand is dropped when the work-item goes there again without
//! one. A load counts for an acquire only if the compiler may not move it or take its value from an earlier one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Site;
use super::memory::ObjectOffset;
use super::read::atomics::Atomicity;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::ordering::{Demand, SyncScope};

const MOST_ITEMS: usize = 8;
/// For one work-item.
const MOST_DEMANDS: usize = 32;

#[derive(Default)]
pub struct Demands {
    items: FxHashMap<WorkItem, History>,
}

/// A demand, and the atomic or the fence that makes it.
#[derive(Clone, Copy)]
pub struct Demanded {
    pub demand: Demand<ObjectOffset>,
    pub scope: SyncScope,
    pub site: Site,
}

/// One access of a work-item to global memory.
pub struct GlobalAccess {
    pub place: ObjectOffset,
    pub site: Site,
    pub reads: bool,
    pub writes: bool,
    pub atomicity: Option<Atomicity>,
    /// Whether the IR promises that no one else changes it.
    pub is_invariant: bool,
}

/// A release or an acquire that later accesses are under.
#[derive(Clone, Copy)]
struct Pending<P> {
    place: P,
    scope: SyncScope,
    site: Site,
}

#[derive(Default)]
pub struct History {
    last_write: Option<ObjectOffset>,
    last_atomic_read: Option<(ObjectOffset, SyncScope)>,
    /// With the data that it releases, and with the flag that it has read.
    released: Option<Pending<ObjectOffset>>,
    acquired: Option<Pending<Option<ObjectOffset>>>,
    /// The places whose values the compiler may know without a load under an acquire.
    known: FxHashSet<ObjectOffset>,
    demands: Vec<Demanded>,
}

impl Demands {
    /// `None` if enough others are followed.
    pub fn of(&mut self, item: WorkItem) -> Option<&mut History> {
        let has_room = self.items.len() < MOST_ITEMS || self.items.contains_key(&item);
        has_room.then(|| self.items.entry(item).or_default())
    }

    /// In the order of the work-items.
    pub fn all(&self) -> Vec<(WorkItem, Demanded)> {
        let own = |(&item, history): (&WorkItem, &History)| {
            history.demands.iter().map(move |&each| (item, each)).collect::<Vec<_>>()
        };
        let mut all: Vec<_> = self.items.iter().flat_map(own).collect();
        all.sort_by_key(|(item, _)| item.0);
        all
    }
}

impl History {
    pub fn fence(&mut self, fence: Atomicity, site: Site) {
        if !fence.orders_global {
            return;
        }
        if fence.ordering.releases() && self.released.is_none_or(|earlier| earlier.scope <= fence.scope) {
            self.released = self.last_write.map(|place| Pending { place, scope: fence.scope, site });
        }
        // With no atomic before it, a fence within a workgroup is that of a barrier, which the check of races covers.
        let acquired = match self.last_atomic_read {
            Some((flag, scope)) => Some(Pending { place: Some(flag), scope: scope.min(fence.scope), site }),
            None => (fence.scope > SyncScope::Workgroup).then_some(Pending { place: None, scope: fence.scope, site }),
        };
        if fence.ordering.acquires() && self.acquired.is_none_or(|earlier| earlier.scope <= fence.scope) {
            self.acquired = acquired;
        }
    }

    pub fn access(&mut self, access: &GlobalAccess) {
        if let Some(atomicity) = access.atomicity {
            self.demand(Demand::Coherent { place: access.place, writes: access.writes }, atomicity.scope, access.site);
        }
        if access.writes {
            self.write(access);
        }
        if access.reads {
            self.read(access);
        }
    }

    fn write(&mut self, access: &GlobalAccess) {
        let flag = access.place;
        self.demands.retain(|each| !matches!(each.demand, Demand::Release { flag: own, .. } if own == flag));
        self.released.take_if(|released| released.place == flag);
        if let Some(Atomicity { ordering, scope, .. }) = access.atomicity {
            let own = self.last_write.filter(|&data| ordering.releases() && data != flag);
            let own = own.map(|place| Pending { place, scope, site: access.site });
            if let Some(release) = own.or(self.released) {
                self.demand(Demand::Release { data: release.place, flag }, release.scope.min(scope), release.site);
            }
        }
        self.last_write = Some(flag);
    }

    fn read(&mut self, access: &GlobalAccess) {
        let data = access.place;
        self.demands.retain(|each| !matches!(each.demand, Demand::Acquire { data: own, .. } if own == data));
        self.acquired.take_if(|acquired| acquired.place == Some(data));
        match (access.atomicity, self.acquired) {
            (Some(Atomicity { ordering, scope, .. }), _) => {
                self.last_atomic_read = Some((data, scope));
                if ordering.acquires() {
                    self.acquired = Some(Pending { place: Some(data), scope, site: access.site });
                }
            }
            (None, Some(acquire)) if !access.is_invariant && !access.writes && !self.known.contains(&data) => {
                return self.demand(Demand::Acquire { flag: acquire.place, data }, acquire.scope, acquire.site);
            }
            _ => {}
        }
        self.known.insert(data);
    }

    /// One of each kind is enough for each atomic or fence, but for the loads under an acquire, which differ.
    fn demand(&mut self, demand: Demand<ObjectOffset>, scope: SyncScope, site: Site) {
        let is_alike = |each: &Demanded| {
            each.site == site && std::mem::discriminant(&each.demand) == std::mem::discriminant(&demand)
        };
        let is_new = matches!(demand, Demand::Acquire { .. }) || !self.demands.iter().any(is_alike);
        if is_new && self.demands.len() < MOST_DEMANDS {
            self.demands.push(Demanded { demand, scope, site });
        }
    }
}
