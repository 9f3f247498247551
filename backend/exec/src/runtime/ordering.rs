//! What the IR's atomics and fences demand of the code, as facts about one work-item's accesses.
//!
//! No instruction of the code says which one of the IR it stems from, but both go to the same addresses. So the interpreter
//! states each demand by its addresses, and a check of the code's run looks at whatever goes there.

use super::dispatch::{Allocation, WorkItem};

/// Who is to see an access. Within one wave, the hardware needs no help.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncScope {
    Workgroup,
    Agent,
    System,
}

/// A byte of global memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub allocation: Allocation,
    pub offset: i64,
}

#[derive(Debug, Clone)]
pub struct Ordering<P = Place> {
    pub item: WorkItem,
    pub scope: SyncScope,
    pub demand: Demand<P>,
    /// The atomic or the fence that demands it, in words.
    pub cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Demand<P> {
    /// The last write to `flag` must come after all in the scope can see the store to `data` before it.
    Release { data: P, flag: P },
    /// The last load of `data` must get nothing older than what the read of `flag` before it has got.
    Acquire { flag: Option<P>, data: P },
    /// An atomic access, which must go past the caches that the scope does not share.
    Coherent { place: P, writes: bool },
}

impl SyncScope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Workgroup => "workgroup",
            Self::Agent => "agent",
            Self::System => "system",
        }
    }
}

impl<P> Demand<P> {
    /// The same demand with its places in another form, if each has one.
    pub fn try_map<Q>(&self, convert: impl Fn(&P) -> Option<Q>) -> Option<Demand<Q>> {
        Some(match self {
            Self::Release { data, flag } => Demand::Release { data: convert(data)?, flag: convert(flag)? },
            Self::Acquire { flag: None, data } => Demand::Acquire { flag: None, data: convert(data)? },
            Self::Acquire { flag: Some(flag), data } => {
                Demand::Acquire { flag: Some(convert(flag)?), data: convert(data)? }
            }
            Self::Coherent { place, writes } => Demand::Coherent { place: convert(place)?, writes: *writes },
        })
    }
}
