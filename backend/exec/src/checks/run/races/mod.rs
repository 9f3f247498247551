//! Finds two accesses to one byte, within a workgroup, that the hardware may make in either order.
//!
//! # The idea
//!
//! An access becomes visible to other waves at the first barrier that its wave signals once it is complete. Another wave
//! is ordered after it once that has passed this barrier. Each dword of LDS remembers its last write and its last reads.
//! The workgroup's barriers are counted, and [the others](crate::runtime::barriers) give each wave a vector clock.
//!
//! ```text
//! ds_write_b32 v0, v1       ; wave 0
//! s_barrier                 ; no wait has covered the write, so it is not visible yet
//! ds_read_b32 v2, v3        ; wave 1 may get the old value
//! ```
//!
//! A wave's own accesses are in order, but for a load to LDS, which is not there until a wait covers it.
//!
//! A compiler may widen a load or make one that is never used, so a race need not be a fault. Each therefore comes with the
//! [`Substitute`]s that its reads would get in the other order. It is a fault if a run with those goes wrong.
//!
//! # Limits
//!
//! In global memory only writes are remembered, so a write after a read is not seen. Two atomics never race. Nor
//! does one with a plain access unless a barrier lies between them, since a loop of `cmpswap` begins with such a load. Of two writes
//! to different bytes of a dword, the earlier is forgotten. A load to LDS is taken to come after its own wave's earlier reads.
//! A copy that has arrived at a barrier in LDS counts as complete at its wave's later barriers too.

mod access;
mod report;

use gcndbg_isa::{CacheOp, MemoryOp, feature};
use rustc_hash::FxHashMap;

use self::access::{Access, AccessId, Accesses};
use self::report::{Conflict, describe};
pub use self::report::{Race, RaceCause};
use super::caches::{Caches, Hardware};
use super::in_flight::{InFlight, Issued};
use crate::emulator::addresses::{is_in_lds, is_in_scratch_memory};
use crate::emulator::{Substitute, Touch, TouchKind, Wave};
use crate::runtime::barriers::VectorClock;
use crate::runtime::pages::{PAGE, Pages, split};
use crate::runtime::scheduler::Progress;

/// No more races of one cause are kept, and no more substitutes of one race.
const MOST_RACES: usize = 64;
const MOST_SUBSTITUTES: usize = 1 << 16;
/// The `visible_from` of an access that is not visible yet.
const NEVER: u64 = u64::MAX;

pub struct Races {
    hardware: Hardware,
    accesses: Accesses,
    waves: Vec<WaveState>,
    lds: Vec<Dword>,
    global: Pages<[Write; PAGE / 4]>,
    pub found: Vec<Race>,
    /// The position among those of each pair of instructions, by the addresses of their labels.
    pairs: FxHashMap<[usize; 2], usize>,
}

#[derive(Default)]
struct WaveState {
    /// Its accesses that are not visible yet.
    unpublished: Vec<AccessId>,
    /// How many loads to LDS it has made.
    copies: u32,
    /// How many barriers it had passed when it last invalidated its first cache.
    invalidated_at: u64,
}

#[derive(Clone, Copy, Default)]
struct Dword {
    write: Write,
    /// The last read, and the last of another wave.
    reads: [Read; 2],
}

#[derive(Clone, Copy, Default)]
struct Write {
    access: AccessId,
    /// The bits of the dword that it has written, and what they held before.
    mask: u32,
    old: u32,
    /// An earlier write that may yet come after it.
    rival: AccessId,
}

#[derive(Clone, Copy, Default)]
struct Read {
    access: AccessId,
    mask: u32,
    /// Its position among all loads of the run.
    load: u64,
}

/// The access that is being added.
struct Current<'a> {
    access: AccessId,
    is_scalar: bool,
    in_flight: &'a InFlight,
    wave: &'a Wave,
}

impl Races {
    pub fn new(hardware: Hardware) -> Self {
        Self {
            hardware,
            accesses: Accesses::new(),
            waves: Vec::new(),
            lds: Vec::new(),
            global: Pages::default(),
            found: Vec::new(),
            pairs: FxHashMap::default(),
        }
    }

    pub fn begin_workgroup(&mut self) {
        self.accesses.clear();
        self.waves.clear();
        self.lds.clear();
        self.global = Pages::default();
    }

    pub fn cache_control(&mut self, op: CacheOp, issued: &Issued, wave: &Wave) {
        if self.hardware.invalidated(op, issued.policy).contains(Caches::FIRST) {
            self.state(wave).invalidated_at = wave.progress.awaited;
        }
    }

    /// Makes visible what the wave has completed, from the workgroup's `barrier` on. One that ends completes all.
    ///
    /// An arrival that is an access, `by`, comes after those that share its queue.
    pub fn arrive(&mut self, barrier: u64, by: Option<&Issued>, in_flight: &InFlight, wave: &Wave) {
        let has_ended = wave.progress.finished;
        let mut unpublished = std::mem::take(&mut self.state(wave).unpublished);
        unpublished.retain(|&id| {
            let access = &mut self.accesses[id];
            // Within a compute unit, accesses keep their order, unless it is one of several queues to LDS that they take.
            let hardware = &self.hardware;
            let keeps_order =
                !hardware.spans_compute_units && (!access.is_in_lds || hardware.subtarget.has(feature::GFX10_UP));
            let queue = access.issued.as_ref().and_then(|issued| in_flight.pending_queue(issued));
            let is_pending = queue.is_some_and(|queue| by.is_none_or(|by| !by.queues.contains(&queue)));
            if has_ended || !is_pending || (keeps_order && access.copy.is_none()) {
                access.visible_from = barrier;
                access.completed_at = Some(wave.arrivals);
            }
            access.visible_from == NEVER
        });
        self.state(wave).unpublished = unpublished;
    }

    pub fn add(
        &mut self,
        touches: &[Touch],
        issued: Option<&Issued>,
        is_scalar: bool,
        in_flight: &InFlight,
        wave: &Wave,
    ) {
        let is_followed = |touch: &Touch| match touch.kind {
            TouchKind::Dropped => false,
            TouchKind::Load(_) => is_in_lds(touch.address) || self.global.get(split(touch.address as i64).0).is_some(),
            TouchKind::Store { .. } => !is_in_scratch_memory(touch.address),
        };
        if self.accesses.is_full() {
            self.lds.clear();
            self.global = Pages::default();
            return;
        }
        if !touches.iter().any(is_followed) {
            return;
        }
        let current = Current { access: self.begin(touches, issued, wave), is_scalar, in_flight, wave };
        for touch in touches.iter().filter(|touch| !is_in_scratch_memory(touch.address)) {
            let (start, within) = split(touch.dword() as i64);
            match (touch.kind, is_in_lds(touch.address)) {
                (TouchKind::Load(load), true) => self.load_lds(touch, load, &current),
                (TouchKind::Store { old, new }, true) => self.store_lds(touch, [old, new], &current),
                (TouchKind::Load(load), false) => {
                    if let Some(page) = self.global.get(start) {
                        self.read(page[within / 4], touch, load, &current);
                    }
                }
                (TouchKind::Store { old, new }, false) => {
                    let last = self.global.entry(start, Default::default)[within / 4];
                    self.global.entry(start, Default::default)[within / 4] =
                        self.written(last, touch, [old, new], &current);
                }
                (TouchKind::Dropped, _) => {}
            }
        }
    }

    fn state(&mut self, wave: &Wave) -> &mut WaveState {
        if self.waves.len() <= wave.number {
            self.waves.resize_with(wave.number + 1, WaveState::default);
        }
        &mut self.waves[wave.number]
    }

    /// Adds an access, which is not visible to other waves yet.
    fn begin(&mut self, touches: &[Touch], issued: Option<&Issued>, wave: &Wave) -> AccessId {
        let op = issued.and_then(|issued| issued.op).map(|(_, op)| op);
        let is_copy = matches!(op, Some(MemoryOp::LoadToLds(_) | MemoryOp::TensorCopy(_)));
        let state = self.state(wave);
        state.copies += u32::from(is_copy);
        let copy = is_copy.then_some(state.copies);
        let is_atomic = match (op, touches) {
            (Some(op), _) => matches!(op, MemoryOp::Atomic(..)),
            // Without its instruction, an atomic is known by a load and a store of one address.
            (None, [first, second, ..]) => first.address == second.address && first.is_store() != second.is_store(),
            (None, _) => false,
        };
        let id = self.accesses.push(Access {
            wave: wave.number,
            issued: issued.cloned(),
            signalled: wave.progress.signalled,
            visible_from: NEVER,
            issued_at: wave.arrivals,
            completed_at: None,
            copy,
            is_atomic,
            is_in_lds: touches.iter().any(|touch| is_in_lds(touch.address)),
        });
        self.state(wave).unpublished.push(id);
        id
    }

    #[inline]
    fn lds_dword(&mut self, touch: &Touch) -> &mut Dword {
        let index = touch.address as u32 as usize / 4;
        if self.lds.len() <= index {
            self.lds.resize(index + 1, Dword::default());
        }
        &mut self.lds[index]
    }

    #[inline]
    fn load_lds(&mut self, touch: &Touch, load: u64, current: &Current) {
        let Dword { write, reads: [last, other] } = *self.lds_dword(touch);
        self.read(write, touch, load, current);
        let other = if self.accesses[last.access].wave == current.wave.number { other } else { last };
        self.lds_dword(touch).reads = [Read { access: current.access, mask: touch.mask(), load }, other];
    }

    #[inline]
    fn store_lds(&mut self, touch: &Touch, [old, new]: [u32; 2], current: &Current) {
        let Dword { write, reads } = *self.lds_dword(touch);
        for read in reads.into_iter().filter(|read| old != new && read.mask & touch.mask() != 0) {
            if let Some(cause) = self.unordered(read.access, current) {
                let substitute = Substitute {
                    load: read.load,
                    dword: touch.dword(),
                    mask: touch.mask(),
                    bits: new << touch.shift(),
                };
                self.note([read.access, current.access], Conflict::WriteAfterRead, cause, substitute, current);
            }
        }
        self.lds_dword(touch).write = self.written(write, touch, [old, new], current);
    }

    /// Checks a read against the last write to its dword.
    #[inline]
    fn read(&mut self, write: Write, touch: &Touch, load: u64, current: &Current) {
        if write.mask & touch.mask() == 0 {
            return;
        }
        let substitute = Substitute { load, dword: touch.dword(), mask: write.mask, bits: write.old };
        if let Some(cause) = self.unordered(write.access, current).or_else(|| self.stale(write.access, touch, current))
        {
            self.note([write.access, current.access], Conflict::ReadAfterWrite, cause, substitute, current);
        } else if write.rival != AccessId::NONE {
            let [first, second] = [write.rival, write.access].map(|access| &self.accesses[access]);
            let cause = first.cause(second.wave, second.signalled, &VectorClock::default());
            self.note([write.rival, write.access], Conflict::WriteAfterWrite, cause, substitute, current);
        }
    }

    /// What a dword remembers after a store. One that changes nothing leaves no doubt about the value.
    #[inline]
    fn written(&self, last: Write, touch: &Touch, [old, new]: [u32; 2], current: &Current) -> Write {
        let is_contested = last.mask & touch.mask() != 0 && self.unordered(last.access, current).is_some();
        match (old == new, is_contested) {
            (true, true) => Write::default(),
            (true, false) => last,
            (false, _) => {
                let rival = if is_contested && last.mask == touch.mask() { last.access } else { AccessId::NONE };
                Write { access: current.access, mask: touch.mask(), old: old << touch.shift(), rival }
            }
        }
    }

    /// Why an earlier access may come after the current one, if it may.
    #[inline]
    fn unordered(&self, earlier: AccessId, current: &Current) -> Option<RaceCause> {
        let [first, second] = [earlier, current.access].map(|access| &self.accesses[access]);
        let Progress { awaited: passed, ref seen, .. } = current.wave.progress;
        if first.visible_from <= passed {
            return None;
        }
        let is_ordered = if first.wave == second.wave {
            let is_pending = |issued| current.in_flight.pending_queue(issued).is_some();
            first.copy.is_none() || second.copy.is_some() || !first.issued.as_ref().is_some_and(is_pending)
        } else {
            first.may_overlap(second, passed)
        };
        let is_seen = || first.completed_at.is_some_and(|time| seen.follows(first.wave, time));
        (!is_ordered && !is_seen()).then(|| first.cause(second.wave, passed, seen))
    }

    /// Why a load from global memory may miss an earlier write that is complete, if it may.
    #[inline]
    fn stale(&self, write: AccessId, touch: &Touch, current: &Current) -> Option<RaceCause> {
        let [first, second] = [write, current.access].map(|access| &self.accesses[access]);
        let may_overlap = first.wave != second.wave && first.may_overlap(second, current.wave.progress.awaited);
        if is_in_lds(touch.address) || may_overlap {
            return None;
        }
        if current.is_scalar {
            return Some(RaceCause::ScalarCache);
        }
        let load = second.issued.as_ref().filter(|_| first.wave != second.wave && !second.is_atomic)?;
        let is_fresh = !self.hardware.spans_compute_units
            || self.waves[second.wave].invalidated_at >= first.visible_from
            || self.hardware.bypassed(load.op?.1, load.policy).contains(Caches::FIRST);
        (!is_fresh).then_some(RaceCause::NoInvalidate)
    }

    /// Adds a substitute to the race of two instructions, and first the race itself if it is new.
    #[cold]
    fn note(
        &mut self,
        pair: [AccessId; 2],
        conflict: Conflict,
        cause: RaceCause,
        substitute: Substitute,
        current: &Current,
    ) {
        let [first, second] = pair.map(|access| &self.accesses[access]);
        let key = [first, second].map(|access| access.issued.as_ref().map_or(0, |issued| issued.label.as_ptr().addr()));
        let has_room = || self.found.iter().filter(|race| race.cause == cause).count() < MOST_RACES;
        if !self.pairs.contains_key(&key) && has_room() {
            self.pairs.insert(key, self.found.len());
            let passed = if pair[1] == current.access { current.wave.progress.awaited } else { second.signalled };
            self.found.push(Race {
                finding: describe([first, second], conflict, substitute.dword, cause, &self.hardware),
                substitutes: Vec::new(),
                cause,
                is_in_lds: is_in_lds(substitute.dword),
                barriers: first.signalled..passed,
                copy: first.copy,
            });
        }
        let race = self.pairs.get(&key).map(|&position| &mut self.found[position]);
        if let Some(race) = race.filter(|race| race.substitutes.len() < MOST_SUBSTITUTES) {
            race.substitutes.push(substitute);
        }
    }
}
