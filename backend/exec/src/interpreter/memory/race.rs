//! The race detector: it finds two accesses to one byte, from different work-items, that nothing orders.
//!
//! # The idea
//!
//! Work-items run one wave after another here, so a race changes no value by itself. Instead each byte keeps an
//! [`AccessRecord`] of its last writes and one of its last reads: who made them, and when. A [`Clock`] ticks at each fence
//! and barrier. A new access [follows](Accessor::follows) an earlier one if that was made
//!
//! - by the same work-item,
//! - in the same wave, before the wave's last fence,
//! - in the same workgroup, before the last barrier of all its waves, or
//! - by a wave of that workgroup, before its time in the [vector clock](crate::runtime::barriers) of the other barriers.
//!
//! Nothing orders two workgroups. Two accesses that are not ordered conflict if one of them writes:
//!
//! | First | Then | Outcome |
//! |---|---|---|
//! | Write | Read | The read gives poison, whose cause names the write |
//! | Write | Write | The byte becomes poison, unless both write the same value |
//! | Read | Write | The read has given its value already. The write is noted in [`LateWrites`], and the launch is run again, in which that read gives poison |
//! | Atomic | Atomic | No race. The value is left open, unless the operations commute |
//!
//! Three cases are let off. A write that leaves the byte as it was conflicts with no read. A wave's volatile accesses stay
//! in order. And where several work-items have written the same value, a read may be by one of them, so it is only
//! [`Conflict::MaybeOrdered`].
//!
//! So a race is poison like any other, and makes a run undefined only if it reaches a result, a branch or an address.
//!
//! # An example
//!
//! ```text
//! store i32 %id, ptr addrspace(3) %own      ; work-item 1 leaves the record (item 1, time 1)
//! call void @llvm.amdgcn.s.barrier()        ; the workgroup is synchronized at time 2
//! %x = load i32, ptr addrspace(3) %next     ; work-item 0: same workgroup, and 1 < 2, so it follows
//! ```
//!
//! Without the barrier the workgroup's time is still 0, and `%x` is poison. `tests/ir/races.test` has more cases.
//!
//! # Limits
//!
//! A record stands for several accesses by the last of them and the [`Scope`] that holds them all, which can only make
//! them seem less ordered. Atomics are not followed from release to acquire, so an unordered access after an acquire is
//! `MaybeOrdered` too. Such a read gives the value that is there. If the code agrees, the input counts as right, and if not,
//! as undecided. Scopes of fences, and the stack, are not checked.
//!
//! A vector clock cannot be held against a record of several waves. Their reads are left to the second run, which takes each
//! alone. Of their writes, which have all left the same value, it is enough to follow the last.

use gcndbg_isa::BitField;
use rustc_hash::FxHashMap;

use crate::interpreter::code::Site;
use crate::runtime::barriers::VectorClock;
use crate::runtime::dispatch::WorkItem;

// The fields of an access record. They share a word, since each byte of memory has two records.
const SCOPE: BitField = BitField::new(0, 2);
const ATOMIC: BitField = BitField::bit(2);
const VOLATILE: BitField = BitField::bit(3);
const SILENT: BitField = BitField::bit(4);
const TIME: BitField = BitField::new(5, 27);

/// The writes that have raced with an earlier read, by the object's index and the byte's offset.
pub type LateWrites = FxHashMap<(usize, i64), Vec<Accessor>>;

pub struct Clock {
    pub now: u32,
    /// The time of the workgroup's last barrier.
    pub group_synchronized: u32,
}

/// A work-item at the moment at which it makes an access.
#[derive(Debug, Clone)]
pub struct Accessor {
    pub item: WorkItem,
    pub lane: usize,
    pub site: Site,
    pub wave_size: u32,
    pub now: u32,
    /// The time of its wave's last fence.
    pub wave_synchronized: u32,
    /// The time of its workgroup's last barrier.
    pub group_synchronized: u32,
    pub seen: VectorClock,
    pub atomic: bool,
    pub volatile: bool,
    /// Whether its wave may have learnt of others' writes through an atomic.
    pub acquired: bool,
}

/// What a byte remembers of its last reads, or of its last writes. All zeros stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AccessRecord {
    /// The work-item that made the last of them.
    pub item: WorkItem,
    fields: u32,
}

/// The smallest group that holds some work-items.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    WorkItem,
    Wave,
    Workgroup,
    Grid,
}

/// How an access stands to the accesses of other work-items to the same byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflict {
    None,
    /// Both are atomic, so there is no race, but either may come first.
    AtomicOrder,
    /// Nothing that is tracked orders them, but an acquire may, or the reader may be one of several writers.
    MaybeOrdered,
    /// A data race with the access at this site.
    Race(Site),
}

impl Clock {
    pub const START: Self = Self { now: 1, group_synchronized: 0 };

    /// Advances the time, and returns it.
    pub fn tick(&mut self) -> u32 {
        self.now = (self.now + 1).min(TIME.largest() as u32);
        self.now
    }
}

impl AccessRecord {
    #[inline]
    pub fn exists(self) -> bool {
        self.fields != 0
    }

    /// Whether all of the accesses were atomic.
    #[inline]
    pub fn is_atomic(self) -> bool {
        ATOMIC.is_set(self.fields.into())
    }

    /// Whether the writes left the byte as it was, so that no reader can tell when they happened.
    #[inline]
    pub fn is_silent(self) -> bool {
        SILENT.is_set(self.fields.into())
    }

    #[inline]
    pub fn silent_if(self, is_silent: bool) -> Self {
        Self { fields: self.fields | SILENT.place(is_silent.into()) as u32, ..self }
    }

    #[inline]
    pub fn without_silence(self) -> Self {
        Self { fields: self.fields & !SILENT.place(1) as u32, ..self }
    }

    #[inline]
    fn time(self) -> u32 {
        TIME.get(self.fields.into()) as u32
    }

    #[inline]
    fn is_volatile(self) -> bool {
        VOLATILE.is_set(self.fields.into())
    }

    /// The scope of all the work-items that it stands for.
    #[inline]
    fn scope(self) -> Scope {
        match SCOPE.get(self.fields.into()) {
            0 => Scope::WorkItem,
            1 => Scope::Wave,
            2 => Scope::Workgroup,
            _ => Scope::Grid,
        }
    }
}

impl Accessor {
    /// Whether all of some earlier accesses happen before this one.
    #[inline]
    pub fn follows(&self, earlier: AccessRecord) -> bool {
        self.follows_as(self.volatile, earlier)
    }

    /// The same for the last writes to a byte.
    #[inline]
    pub fn follows_writes(&self, earlier: AccessRecord) -> bool {
        self.follows(earlier) || (earlier.scope() == Scope::Workgroup && self.has_seen_last(earlier))
    }

    /// The record of this access together with the earlier ones. It forgets those that this one follows.
    #[inline]
    pub fn added_to(&self, earlier: AccessRecord) -> AccessRecord {
        self.added_as(self.volatile, earlier)
    }

    /// The same for a record of many bytes. Volatile accesses are in order only with each other, so none counts as one.
    #[inline]
    pub fn added_to_page(&self, earlier: AccessRecord) -> AccessRecord {
        self.added_as(false, earlier)
    }

    #[inline]
    fn follows_as(&self, is_volatile: bool, earlier: AccessRecord) -> bool {
        if !earlier.exists() {
            return true;
        }
        let time = earlier.time();
        let is_seen = || earlier.scope() <= Scope::Wave && self.has_seen_last(earlier);
        match self.scope_with(earlier) {
            Scope::WorkItem => true,
            // A wave's volatile accesses stay in order, and old code relies on that.
            Scope::Wave if is_volatile && earlier.is_volatile() => time < self.now,
            Scope::Wave => time < self.wave_synchronized.max(self.group_synchronized) || is_seen(),
            Scope::Workgroup => time < self.group_synchronized || is_seen(),
            Scope::Grid => false,
        }
    }

    /// Whether its vector clock has the last of some accesses.
    #[inline]
    fn has_seen_last(&self, earlier: AccessRecord) -> bool {
        !self.seen.is_empty()
            && earlier.item.group() == self.item.group()
            && self.seen.follows((earlier.item.in_workgroup() / self.wave_size) as usize, earlier.time())
    }

    #[inline]
    fn added_as(&self, is_volatile: bool, earlier: AccessRecord) -> AccessRecord {
        if self.follows_as(is_volatile, earlier) {
            return self.record(Scope::WorkItem, self.atomic, is_volatile);
        }
        self.record(self.scope_with(earlier), self.atomic && earlier.is_atomic(), is_volatile && earlier.is_volatile())
    }

    /// How this read stands to a byte's last writes, of which the last was made at `site`.
    #[inline]
    pub fn conflict_with_writes(&self, writes: AccessRecord, site: Site) -> Conflict {
        if self.follows_writes(writes) || writes.is_silent() {
            Conflict::None
        } else if self.atomic && writes.is_atomic() {
            Conflict::AtomicOrder
        } else if self.acquired || writes.scope() != Scope::WorkItem {
            // Where several have written the same value, the reader may be one of them.
            Conflict::MaybeOrdered
        } else {
            Conflict::Race(site)
        }
    }

    /// How this read stands to a write that the first run has found to come later.
    pub fn conflict_with_late_write(&self, writer: &Self) -> Conflict {
        if writer.now < self.now || writer.follows(self.record(Scope::WorkItem, self.atomic, self.volatile)) {
            Conflict::None
        } else if self.atomic && writer.atomic {
            Conflict::AtomicOrder
        } else if writer.acquired {
            Conflict::MaybeOrdered
        } else {
            Conflict::Race(writer.site)
        }
    }

    #[inline]
    fn record(&self, scope: Scope, is_atomic: bool, is_volatile: bool) -> AccessRecord {
        let flags = ATOMIC.place(is_atomic.into()) | VOLATILE.place(is_volatile.into());
        AccessRecord {
            item: self.item,
            fields: (TIME.place(self.now.into()) | flags | SCOPE.place(scope as u64)) as u32,
        }
    }

    /// The scope of this work-item together with those of some earlier accesses.
    #[inline]
    fn scope_with(&self, earlier: AccessRecord) -> Scope {
        let with_last = match earlier.item.0 ^ self.item.0 {
            0 => Scope::WorkItem,
            differing if differing < self.wave_size => Scope::Wave,
            _ if earlier.item.group() == self.item.group() => Scope::Workgroup,
            _ => Scope::Grid,
        };
        with_last.max(earlier.scope())
    }
}
