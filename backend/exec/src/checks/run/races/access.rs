//! The memory accesses of a workgroup, each with the barriers that order it.

use std::ops::{Index, IndexMut};

use super::RaceCause;
use crate::checks::run::in_flight::Issued;
use crate::runtime::barriers::VectorClock;

/// One execution of an instruction.
#[derive(Default)]
pub struct Access {
    pub wave: usize,
    /// `None` in code that observers are not shown, where it is complete at once.
    pub issued: Option<Issued>,
    /// How many barriers its wave had signalled.
    pub signalled: u64,
    /// How many barriers another wave must have passed to see it.
    pub visible_from: u64,
    /// Its wave's times, as a vector clock has them, at its start and at the first arrival by which it was complete.
    pub issued_at: u32,
    pub completed_at: Option<u32>,
    /// If it is a load to LDS, how many of those its wave has made with it.
    pub copy: Option<u32>,
    pub is_atomic: bool,
    pub is_in_lds: bool,
}

/// The default is [`NONE`](Self::NONE).
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AccessId(u32);

/// The first is a blank, which stands for none and is ordered before all others.
pub struct Accesses(Vec<Access>);

impl AccessId {
    pub const NONE: Self = Self(0);
}

impl Accesses {
    /// No more of a workgroup's accesses are followed.
    const MOST: usize = 1 << 20;

    pub fn new() -> Self {
        Self(vec![Access::default()])
    }

    pub fn clear(&mut self) {
        self.0.truncate(1);
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == Self::MOST
    }

    pub fn push(&mut self, access: Access) -> AccessId {
        let id = AccessId(self.0.len() as u32);
        self.0.push(access);
        id
    }
}

impl Index<AccessId> for Accesses {
    type Output = Access;

    #[inline]
    fn index(&self, id: AccessId) -> &Access {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<AccessId> for Accesses {
    #[inline]
    fn index_mut(&mut self, id: AccessId) -> &mut Access {
        &mut self.0[id.0 as usize]
    }
}

impl Access {
    /// Whether atomics let it come before or after an access of another wave, which has passed so many barriers.
    pub fn may_overlap(&self, later: &Self, passed: u64) -> bool {
        let has_barrier_between = passed > self.signalled;
        (self.is_atomic && later.is_atomic) || ((self.is_atomic || later.is_atomic) && !has_barrier_between)
    }

    /// Why it is not ordered before an access of a wave that has passed so many barriers, given that it is not.
    pub fn cause(&self, wave: usize, passed: u64, seen: &VectorClock) -> RaceCause {
        if wave == self.wave {
            RaceCause::NoWaitForOwnCopy
        } else if passed > self.signalled || seen.follows(self.wave, self.issued_at) {
            RaceCause::NoWait
        } else {
            RaceCause::NoBarrier
        }
    }

    pub fn label(&self) -> &str {
        self.issued.as_ref().map_or("an access", |issued| &issued.label)
    }
}
