//! Finds two accesses to one byte, within a workgroup, that the hardware may make in either order.
//!
//! # The idea
//!
//! An access becomes visible to other waves at the first barrier that its wave signals once it is complete. Another wave
//! is ordered after it once that has passed this barrier. Each dword of LDS remembers its last write and its last reads.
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

use gcndbg_isa::{CacheOp, MemoryOp, feature};
use rustc_hash::FxHashMap;

use super::caches::{Caches, Hardware};
use super::in_flight::{InFlight, Issued};
use crate::emulator::addresses::{is_in_lds, is_in_scratch_memory};
use crate::emulator::{Substitute, Touch, TouchKind, Wave};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::pages::{PAGE, Pages, split};

/// No more of a workgroup's accesses are followed, and no more races of one cause and substitutes of one race are kept.
const MOST_ACCESSES: usize = 1 << 20;
const MOST_RACES: usize = 64;
const MOST_SUBSTITUTES: usize = 1 << 16;
const NEVER: u64 = u64::MAX;

/// Two instructions that race.
pub struct Race {
    pub finding: Finding,
    pub substitutes: Vec<Substitute>,
    pub cause: RaceCause,
    pub is_in_lds: bool,
    /// The barriers between the two, counted from 0 in the workgroup.
    pub barriers: std::ops::Range<u64>,
    /// If the first is a load to LDS, how many of those its wave has made with it.
    pub copy: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RaceCause {
    NoBarrier,
    /// The first is still in flight at the barriers between them.
    NoWait,
    /// It is a load to LDS of the same wave.
    NoWaitForOwnCopy,
    /// The second goes through a first cache that its wave has not invalidated.
    NoInvalidate,
    ScalarCache,
}

pub struct Races {
    hardware: Hardware,
    /// Those of the workgroup. The first stands for none.
    accesses: Vec<Access>,
    waves: Vec<WaveState>,
    lds: Vec<Dword>,
    global: Pages<[Write; PAGE / 4]>,
    pub found: Vec<Race>,
    /// The position among those of each pair of instructions, by the addresses of their labels.
    pairs: FxHashMap<[usize; 2], usize>,
}

/// One execution of an instruction.
#[derive(Default)]
struct Access {
    wave: usize,
    /// `None` in code that observers are not shown, where it is complete at once.
    issued: Option<Issued>,
    /// How many barriers its wave had signalled, and the one from which it is visible.
    signalled: u64,
    visible_from: u64,
    copy: Option<u32>,
    is_atomic: bool,
    is_in_lds: bool,
}

#[derive(Default)]
struct WaveState {
    /// Its accesses that are not visible yet.
    unpublished: Vec<u32>,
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
    access: u32,
    mask: u32,
    old: u32,
    /// An earlier write that may yet come after it.
    rival: u32,
}

#[derive(Clone, Copy, Default)]
struct Read {
    access: u32,
    mask: u32,
    load: u64,
}

/// The access that is being added.
struct Current<'a> {
    access: u32,
    is_scalar: bool,
    in_flight: &'a InFlight,
    wave: &'a Wave,
}

impl Races {
    pub fn new(hardware: Hardware) -> Self {
        let (waves, lds, found) = Default::default();
        Self {
            hardware,
            accesses: vec![Access::default()],
            waves,
            lds,
            global: Pages::default(),
            found,
            pairs: FxHashMap::default(),
        }
    }

    pub fn begin_workgroup(&mut self) {
        self.accesses.truncate(1);
        self.waves.clear();
        self.lds.clear();
        self.global = Pages::default();
    }

    pub fn cache_control(&mut self, op: CacheOp, issued: &Issued, wave: &Wave) {
        if self.hardware.invalidated(op, issued.policy).contains(Caches::FIRST) {
            self.state(wave).invalidated_at = wave.progress.awaited;
        }
    }

    /// Makes visible what the wave has completed. One that ends completes all, and counts at the next barrier.
    pub fn arrive(&mut self, in_flight: &InFlight, wave: &Wave) {
        let has_ended = wave.progress.finished;
        let mut unpublished = std::mem::take(&mut self.state(wave).unpublished);
        unpublished.retain(|&number| {
            let access = &mut self.accesses[number as usize];
            // Within a compute unit, accesses keep their order, unless it is one of several queues to LDS that they take.
            let hardware = &self.hardware;
            let keeps_order =
                !hardware.spans_compute_units && (!access.is_in_lds || hardware.subtarget.has(feature::GFX10_UP));
            let is_pending = access.issued.as_ref().is_some_and(|issued| in_flight.pending_queue(issued).is_some());
            if has_ended || !is_pending || (keeps_order && access.copy.is_none()) {
                access.visible_from = wave.progress.signalled + u64::from(has_ended);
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
        if self.accesses.len() == MOST_ACCESSES {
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

    /// Adds an access, and returns its number.
    fn begin(&mut self, touches: &[Touch], issued: Option<&Issued>, wave: &Wave) -> u32 {
        let number = self.accesses.len() as u32;
        let op = issued.and_then(|issued| issued.op).map(|(_, op)| op);
        let state = self.state(wave);
        state.unpublished.push(number);
        let is_copy = matches!(op, Some(MemoryOp::LoadToLds(_) | MemoryOp::TensorCopy(_)));
        state.copies += u32::from(is_copy);
        let copy = is_copy.then_some(state.copies);
        let is_update = |pair: &[Touch]| {
            pair[0].address == pair[1].address
                && matches!(pair[0].kind, TouchKind::Load(_)) != matches!(pair[1].kind, TouchKind::Load(_))
        };
        self.accesses.push(Access {
            wave: wave.number,
            issued: issued.cloned(),
            signalled: wave.progress.signalled,
            visible_from: NEVER,
            copy,
            is_atomic: op.map_or_else(
                || touches.first_chunk::<2>().is_some_and(|pair| is_update(pair)),
                |op| matches!(op, MemoryOp::Atomic(..)),
            ),
            is_in_lds: touches.iter().any(|touch| is_in_lds(touch.address)),
        });
        number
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
        let other = if self.accesses[last.access as usize].wave == current.wave.number { other } else { last };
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
                self.note([read.access, current.access], ["reads", "overwrites"], cause, substitute, current);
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
            self.note([write.access, current.access], ["writes", "reads"], cause, substitute, current);
        } else if write.rival != 0 {
            let [first, second] = [write.rival, write.access].map(|access| &self.accesses[access as usize]);
            let cause = first.cause(second.wave, second.signalled);
            self.note([write.rival, write.access], ["writes", "overwrites"], cause, substitute, current);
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
                let rival = if is_contested && last.mask == touch.mask() { last.access } else { 0 };
                Write { access: current.access, mask: touch.mask(), old: old << touch.shift(), rival }
            }
        }
    }

    /// Why an earlier access may come after the current one, if it may.
    #[inline]
    fn unordered(&self, earlier: u32, current: &Current) -> Option<RaceCause> {
        let [first, second] = [earlier, current.access].map(|access| &self.accesses[access as usize]);
        let passed = current.wave.progress.awaited;
        let is_ordered = if first.wave == second.wave {
            let is_pending = |issued| current.in_flight.pending_queue(issued).is_some();
            first.copy.is_none() || second.copy.is_some() || !first.issued.as_ref().is_some_and(is_pending)
        } else {
            first.visible_from <= passed || first.may_overlap(second, passed)
        };
        (!is_ordered).then(|| first.cause(second.wave, passed))
    }

    /// Why a load from global memory may miss an earlier write that is complete, if it may.
    #[inline]
    fn stale(&self, write: u32, touch: &Touch, current: &Current) -> Option<RaceCause> {
        let [first, second] = [write, current.access].map(|access| &self.accesses[access as usize]);
        let may_be_stale = first.wave != second.wave && first.may_overlap(second, current.wave.progress.awaited);
        if is_in_lds(touch.address) || may_be_stale {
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

    #[cold]
    fn note(&mut self, pair: [u32; 2], verbs: [&str; 2], cause: RaceCause, substitute: Substitute, current: &Current) {
        let [first, second] = pair.map(|access| &self.accesses[access as usize]);
        let key = [first, second].map(|access| access.issued.as_ref().map_or(0, |issued| issued.label.as_ptr().addr()));
        let has_room = || self.found.iter().filter(|race| race.cause == cause).count() < MOST_RACES;
        if !self.pairs.contains_key(&key) && has_room() {
            self.pairs.insert(key, self.found.len());
            let passed = if pair[1] == current.access { current.wave.progress.awaited } else { second.signalled };
            self.found.push(Race {
                finding: describe([first, second], verbs, substitute.dword, cause, &self.hardware),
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

impl Access {
    /// Whether atomics let it come before or after an access of another wave, which has passed so many barriers.
    fn may_overlap(&self, later: &Self, passed: u64) -> bool {
        let has_barrier_between = passed > self.signalled;
        (self.is_atomic && later.is_atomic) || ((self.is_atomic || later.is_atomic) && !has_barrier_between)
    }

    /// Why it is not ordered before an access of a wave that has passed so many barriers, given that it is not.
    fn cause(&self, wave: usize, passed: u64) -> RaceCause {
        if wave == self.wave {
            RaceCause::NoWaitForOwnCopy
        } else if passed > self.signalled {
            RaceCause::NoWait
        } else {
            RaceCause::NoBarrier
        }
    }

    fn label(&self) -> &str {
        self.issued.as_ref().map_or("an access", |issued| &issued.label)
    }
}

fn describe(
    [first, second]: [&Access; 2],
    verbs: [&str; 2],
    dword: u64,
    cause: RaceCause,
    hardware: &Hardware,
) -> Finding {
    let counter = first.issued.as_ref().map(|issued| issued.queues[0].counter(&hardware.subtarget).to_string());
    let counter = counter.unwrap_or_default();
    let (kind, lack) = match cause {
        RaceCause::NoBarrier => (FindingKind::Race, "No barrier lies between them".into()),
        RaceCause::NoWait => {
            (FindingKind::Wait, format!("No wait on {counter} covers the earlier before the barrier between them"))
        }
        RaceCause::NoWaitForOwnCopy => (FindingKind::Wait, format!("No wait on {counter} covers that load to LDS")),
        RaceCause::NoInvalidate => {
            let cache = hardware.names(Caches::FIRST);
            (FindingKind::Cache, format!("Nothing invalidates {cache} after the barrier between them"))
        }
        RaceCause::ScalarCache => (FindingKind::Cache, "The scalar cache does not see that".into()),
    };
    let place = if is_in_lds(dword) { format!("LDS at {:#x}", dword as u32) } else { "global memory".into() };
    let text = format!(
        "{} {} {place} in wave {}, which {} {} in wave {}. {lack}",
        second.label(),
        verbs[1],
        second.wave,
        first.label(),
        verbs[0],
        first.wave
    );
    Finding::new(kind, [first, second].map(|access| access.issued.as_ref()?.line), text)
}
