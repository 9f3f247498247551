//! Whether one access happens before another.
//!
//! A clock ticks at each barrier and fence. An access follows another by the same work-item, one in its wave before that
//! wave's last fence, and one in its workgroup before the last barrier.

use super::code::Site;
use crate::runtime::dispatch::WorkItem;

/// An access that is being made.
#[derive(Debug, Clone, Copy)]
pub struct Actor {
    pub item: WorkItem,
    pub lane: usize,
    pub site: Site,
    pub wave_size: u32,
    pub now: u32,
    pub wave_synchronized: u32,
    pub group_synchronized: u32,
    pub atomic: bool,
    pub volatile: bool,
    /// Whether its wave may have learnt of others' writes through an atomic.
    pub acquired: bool,
}

/// What a byte remembers of its last reads, or of its last writes. All zeros is none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stamp {
    pub item: WorkItem,
    /// The time, above the flags and the reach.
    packed: u32,
}

/// How far apart some work-items lie.
const ITEM: u32 = 0;
const WAVE: u32 = 1;
const GROUP: u32 = 2;
const GRID: u32 = 3;
const ATOMIC: u32 = 4;
const VOLATILE: u32 = 8;
const SILENT: u32 = 16;
const TIME_SHIFT: u32 = 5;
pub const LAST_TIME: u32 = u32::MAX >> TIME_SHIFT;

impl Stamp {
    #[inline]
    pub fn exists(self) -> bool {
        self.packed != 0
    }

    pub fn is_atomic(self) -> bool {
        self.packed & ATOMIC != 0
    }

    /// Whether it stands for several work-items.
    pub fn is_shared(self) -> bool {
        self.packed & GRID != ITEM
    }

    /// Whether the writes left the byte as it was, so that no reader can tell when they happened.
    pub fn is_silent(self) -> bool {
        self.packed & SILENT != 0
    }

    pub fn silent(self, silent: bool) -> Self {
        Self { packed: self.packed | if silent { SILENT } else { 0 }, ..self }
    }
}

impl Actor {
    #[inline]
    pub fn stamp(&self) -> Stamp {
        let flags = if self.atomic { ATOMIC } else { 0 } | if self.volatile { VOLATILE } else { 0 };
        Stamp { item: self.item, packed: self.now << TIME_SHIFT | flags }
    }

    #[inline]
    fn reach(&self, earlier: Stamp) -> u32 {
        let distance = match earlier.item.0 ^ self.item.0 {
            0 => ITEM,
            differing if differing < self.wave_size => WAVE,
            _ if earlier.item.group() == self.item.group() => GROUP,
            _ => GRID,
        };
        distance.max(earlier.packed & GRID)
    }

    #[inline]
    pub fn follows(&self, earlier: Stamp) -> bool {
        let time = earlier.packed >> TIME_SHIFT;
        !earlier.exists()
            || match self.reach(earlier) {
                ITEM => true,
                // A wave's volatile accesses stay in order, and old code relies on that.
                WAVE if self.volatile && earlier.packed & VOLATILE != 0 => time < self.now,
                WAVE => time < self.wave_synchronized.max(self.group_synchronized),
                GROUP => time < self.group_synchronized,
                _ => false,
            }
    }

    /// A stamp for this access and the earlier ones together.
    #[inline]
    pub fn after(&self, earlier: Stamp) -> Stamp {
        let own = self.stamp();
        if self.follows(earlier) {
            return own;
        }
        Stamp { packed: own.packed & (earlier.packed | !(ATOMIC | VOLATILE)) | self.reach(earlier), ..own }
    }
}
