//! Holds each load and store of the code to those that the same work-item makes in the IR.
//!
//! Buffers have the same addresses in both. Where a variable lies in LDS is the compiler's choice, and is told from the
//! data that both store there. Scratch and the runtime's memory are not judged.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Case;
use super::flow::{bytes_in, is_atomic};
use crate::emulator::addresses::is_in_lds;
use crate::emulator::{Touch, TouchKind};
use crate::history::{End, Step, StepId};
use crate::interpreter::ledger::count_bytes;
use crate::runtime::dispatch::{SHARED_APERTURE, WorkItem, is_in_buffer};

/// No more dwords that the code has left out are tried as the right place of an access.
const MOST_GAPS: usize = 48;
/// The position of the stores in [`Counts`].
const STORES: usize = 1;

/// From the best to the worst. A step gets that of its worst lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It makes none, or none that can be judged.
    Unjudged,
    AsInIr,
    /// It stores at the right place a float that the IR leaves open, so the data cannot be judged by the store.
    Inexact,
    /// The code goes there more often than the IR, with this step or with another.
    Repeated,
    /// It stores at the right place what the IR does not.
    WrongData,
    /// The IR does not go there.
    Stray,
}

/// A work-item, and an aligned dword in the interpreter's addresses.
type Place = (WorkItem, u64);

/// How often each byte of a dword is loaded, and how often it is stored.
type Counts = [[u16; 4]; 2];

pub struct Accesses<'a> {
    case: &'a Case<'a>,
    /// From where each object of LDS begins in the code, to where it does in the interpreter.
    lds: BTreeMap<u64, u64>,
    /// Those of the code.
    counts: FxHashMap<Place, Counts>,
    pub of_steps: Vec<Access>,
    /// For each work-item, some dwords to which the IR goes more often than the code.
    missed: FxHashMap<WorkItem, Vec<u64>>,
    /// Whether the IR stores somewhere that the code does not.
    pub omits_stores: bool,
}

pub fn judge<'a>(case: &'a Case) -> Accesses<'a> {
    let mut accesses = Accesses {
        case,
        lds: lds_layout(case),
        counts: FxHashMap::default(),
        of_steps: Vec::new(),
        missed: FxHashMap::default(),
        omits_stores: false,
    };
    accesses.counts = accesses.count();
    accesses.of_steps = accesses.judge_steps();
    accesses.find_gaps();
    accesses
}

impl Accesses<'_> {
    fn count(&self) -> FxHashMap<Place, Counts> {
        let mut counts = FxHashMap::<_, Counts>::default();
        counts.reserve(self.case.ledger.accesses.len());
        for step in &self.case.history.steps {
            for (touch, place, mask) in self.dwords(step.wave, &step.touches) {
                count_bytes(&mut counts.entry(place).or_default()[usize::from(touch.is_store())], mask);
            }
        }
        counts
    }

    fn judge_steps(&self) -> Vec<Access> {
        let history = self.case.history;
        let of_step = |id| self.access(id, &history.steps[id].touches);
        let mut of_steps: Vec<_> = (0..history.steps.len()).into_par_iter().map(of_step).collect();

        // A dword that the run leaves wrong is charged to its last store, and to each atomic on it.
        let wrong: FxHashSet<_> = self.case.wrong_dwords.iter().copied().collect();
        for (id, step) in history.steps.iter().enumerate() {
            let is_last = |touch: &Touch| history.last_store(touch.address, history.steps.len()) == Some(id);
            let lasts = |touch: &Touch| is_atomic(history.inst(id)) || is_last(touch);
            let is_wrong = |touch: &Touch| touch.bytes == 4 && wrong.contains(&touch.dword()) && lasts(touch);
            if step.touches.iter().filter(|touch| touch.is_store()).any(is_wrong) {
                of_steps[id] = of_steps[id].max(Access::WrongData);
            }
        }
        // An access that has stopped the run has no touches.
        if let (End::Stopped(_), Some(last)) = (&history.end, history.steps.len().checked_sub(1))
            && history.inst(last).memory_op().is_some()
        {
            of_steps[last] = Access::Stray;
        }
        of_steps
    }

    /// Notes the accesses of the IR that the code leaves out.
    fn find_gaps(&mut self) {
        for (&(item, dword), in_ir) in &self.case.ledger.accesses {
            let made = self.made_at((item, dword));
            self.omits_stores |= is_in_buffer(dword) && made[STORES] == [0; 4] && in_ir.counts[STORES] != [0; 4];
            if made.as_flattened().iter().zip(in_ir.counts.as_flattened()).any(|(made, wanted)| made < wanted) {
                self.missed.entry(item).or_default().push(dword);
            }
        }
    }

    fn made_at(&self, place: Place) -> Counts {
        self.counts.get(&place).copied().unwrap_or_default()
    }

    /// Whether some accesses of a wave include one that the IR makes and the code has left out.
    pub fn fills_gap(&self, wave: usize, touches: &[Touch]) -> bool {
        self.dwords(wave, touches).any(|(touch, place, mask)| {
            let kind = usize::from(touch.is_store());
            let made = self.made_at(place)[kind];
            let in_ir = self.case.ledger.accesses.get(&place);
            in_ir.is_some_and(|in_ir| bytes_in(mask).any(|byte| made[byte] < in_ir.counts[kind][byte]))
        })
    }

    /// How far it is from a step's first and last accesses to the nearest dwords that their work-items have left out.
    pub fn distances_to_gaps(&self, step: &Step) -> Vec<i64> {
        let mut distances = Vec::new();
        for touch in [step.touches.first(), step.touches.last()].into_iter().flatten() {
            let gaps = self.missed.get(&item_of(self.case, step.wave, touch)).into_iter().flatten();
            let Some(address) = self.translated(touch.address) else { continue };
            distances.extend(gaps.map(|gap| gap.wrapping_sub(address & !3) as i64));
        }
        distances.sort_unstable_by_key(|distance| (distance.unsigned_abs(), *distance));
        distances.dedup();
        distances.truncate(MOST_GAPS);
        distances
    }

    /// Each dword that some accesses reach and that can be judged, with their bits there.
    fn dwords<'a>(&'a self, wave: usize, touches: &'a [Touch]) -> impl Iterator<Item = (&'a Touch, Place, u32)> {
        touches.iter().flat_map(move |touch| {
            let item = item_of(self.case, wave, touch);
            let translated = self.translated(touch.address).map(|address| Touch { address, ..*touch });
            translated.into_iter().flat_map(|own| own.dwords()).map(move |(dword, mask)| (touch, (item, dword), mask))
        })
    }

    /// The interpreter's address for one of the emulator's.
    fn translated(&self, address: u64) -> Option<u64> {
        if !is_in_lds(address) {
            return is_in_buffer(address).then_some(address);
        }
        let (start, own) = self.lds.range(..=address).next_back()?;
        Some(own + (address - start))
    }

    /// What a step is if it makes these accesses.
    pub fn access(&self, id: StepId, touches: &[Touch]) -> Access {
        // The scalar unit loads once for all lanes, and may take more than is needed.
        if !self.case.history.inst(id).is_per_lane() {
            return Access::Unjudged;
        }
        let of_dword = |(touch, place, mask): (&Touch, _, u32)| {
            let Some(in_ir) = self.case.ledger.accesses.get(&place) else { return Access::Stray };
            let kind = usize::from(touch.is_store());
            let allowed = in_ir.counts[kind];
            let made = self.made_at(place)[kind];
            match touch.kind {
                _ if bytes_in(mask).any(|byte| allowed[byte] == 0) => Access::Stray,
                TouchKind::Store { new, .. }
                    if mask == touch.mask() && !in_ir.may_store(mask, new << touch.shift()) =>
                {
                    Access::WrongData
                }
                _ if bytes_in(mask).any(|byte| made[byte] > allowed[byte]) => Access::Repeated,
                TouchKind::Store { .. } if !in_ir.is_exact(mask) => Access::Inexact,
                _ => Access::AsInIr,
            }
        };
        let mut worst = Access::Unjudged;
        for access in self.dwords(self.case.history.steps[id].wave, touches).map(of_dword) {
            worst = worst.max(access);
            if worst == Access::Stray {
                break;
            }
        }
        worst
    }
}

fn item_of(case: &Case, wave: usize, touch: &Touch) -> WorkItem {
    WorkItem::new(case.ledger.group, wave * case.history.subtarget.wave_size + usize::from(touch.lane))
}

/// Where each object of LDS begins in the code. A lone one is at 0. Of several, each is where most of its data is stored.
fn lds_layout(case: &Case) -> BTreeMap<u64, u64> {
    let objects = &case.ledger.lds_objects;
    if objects.len() <= 1 {
        return objects.iter().map(|&object| (SHARED_APERTURE, object)).collect();
    }
    // Stores are matched by the high half of their dword.
    const HALF: u32 = 0xffff;
    let mut stored = FxHashMap::default();
    for (&(item, dword), accesses) in case.ledger.accesses.iter().filter(|((_, dword), _)| is_in_lds(*dword)) {
        if let Some((exact, bits)) = accesses.first_stored().filter(|(exact, _)| exact >> 16 == HALF) {
            stored.insert((item, (bits & exact) >> 16), dword);
        }
    }
    let mut votes = BTreeMap::<u64, BTreeMap<u64, usize>>::new();
    for step in &case.history.steps {
        for touch in step.touches.iter().filter(|touch| is_in_lds(touch.address) && touch.mask() >> 16 == HALF) {
            let TouchKind::Store { new, .. } = touch.kind else { continue };
            let Some(&dword) = stored.get(&(item_of(case, step.wave, touch), new << touch.shift() >> 16)) else {
                continue;
            };
            let Some(&object) = objects.range(..=dword).next_back() else { continue };
            *votes.entry(object).or_default().entry(touch.dword().wrapping_sub(dword - object)).or_default() += 1;
        }
    }
    if votes.len() < objects.len() {
        return BTreeMap::new();
    }
    let likeliest = |starts: BTreeMap<u64, usize>| Some(starts.into_iter().max_by_key(|(_, count)| *count)?.0);
    votes.into_iter().filter_map(|(object, starts)| Some((likeliest(starts)?, object))).collect()
}
