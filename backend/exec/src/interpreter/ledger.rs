//! All that one workgroup computes and accesses in the IR, so that the values of the final code can be looked up in it.
//!
//! A [`Value`] is one scalar, or one dword of a wider one, in all the active lanes of a wave. That is what one register of
//! the code would hold. Equal values are kept once, so a shuffle or a bitcast adds nothing.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use gcndbg_passes::ir::Opcode;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::code::WaveValue;
use super::shadow::{LaneValue, Nan, Nondeterminism};
use crate::ops::{Format, LANES, Ty, lanes_of, mask_where, ones};
use crate::runtime::dispatch::WorkItem;

/// A wave's later values are left out.
const MOST_VALUES: usize = 1 << 17;
/// A float is near another within so many ulps, by its width. One lane in so many need not be, as after a cancellation.
const NEAR_ULPS_32: i32 = 1 << 15;
const NEAR_ULPS_16: i32 = 8;
const STRAYING_SHARE: u32 = 8;

pub struct Ledger {
    /// The number of the workgroup.
    pub group: u32,
    pub waves: Vec<WaveLedger>,
    /// By work-item and aligned dword, in the interpreter's flat addresses.
    pub accesses: FxHashMap<(WorkItem, u64), DwordAccesses>,
    /// The addresses of the objects in LDS that were accessed.
    pub lds_objects: BTreeSet<u64>,
}

#[derive(Default)]
pub struct WaveLedger {
    pub values: Vec<Value>,
    hashes: FxHashSet<u64>,
    /// Each set of lanes that has run something.
    pub active_masks: FxHashSet<u64>,
    /// Each set of lanes in which an `i1` was true, or false.
    pub conditions: FxHashSet<u64>,
}

/// A position in [`WaveLedger::values`].
pub type ValueId = u32;

#[derive(Hash)]
pub struct Value {
    /// 8, 16 or 32.
    pub bits: u32,
    pub active: u64,
    /// It is zero in the other lanes.
    pub lanes: [u32; LANES],
    /// The active lanes in which it may not be anything.
    pub known: u64,
    /// What else each lane may hold, unless all are exact.
    leeway: Option<Box<[Leeway; LANES]>>,
}

#[derive(Clone, Copy, Hash)]
enum Leeway {
    /// These bits may be anything.
    Open(u32),
    /// It is a float between two [ranks](rank).
    Between(i32, i32),
}

/// What one work-item does to one dword.
#[derive(Default)]
pub struct DwordAccesses {
    /// How often it loads each byte, and how often it stores it.
    pub counts: [[u16; 4]; 2],
    /// Of each store: the bits that it sets exactly, their values, and the bits that it reaches.
    stored: Vec<[u32; 3]>,
}

/// The scalars of a value of the IR, each with its type.
pub type Scalars<'a> = Vec<(&'a WaveValue, Ty)>;

impl Ledger {
    pub fn new(group: u32) -> Self {
        Self { group, waves: Vec::new(), accesses: FxHashMap::default(), lds_objects: BTreeSet::new() }
    }

    /// Notes one execution of an instruction. `values` are its result and then its operands.
    pub(super) fn computed(&mut self, wave: usize, active: u64, opcode: Opcode, values: &[Scalars]) {
        if self.waves.len() <= wave {
            self.waves.resize_with(wave + 1, WaveLedger::default);
        }
        let ledger = &mut self.waves[wave];
        ledger.active_masks.insert(active);
        let rearranges = matches!(
            opcode,
            Opcode::ExtractElement
                | Opcode::InsertElement
                | Opcode::ShuffleVector
                | Opcode::ExtractValue
                | Opcode::InsertValue
        );
        if rearranges || ledger.values.len() > MOST_VALUES {
            return;
        }
        values.iter().flatten().for_each(|&(value, ty)| ledger.add(value, ty, active));
    }

    /// Notes one work-item's access to some bytes. `stored` is `None` for a load.
    pub(super) fn accessed(&mut self, item: WorkItem, address: u64, bytes: usize, stored: Option<LaneValue>) {
        let bits = stored.map_or(0, |held| held.bits);
        let open = stored.map_or(0, |held| held.shadow.open_mask());
        let reached = ones(8 * bytes as u32);
        for dword in (address & !3..address + bytes as u64).step_by(4) {
            let in_dword =
                |value: u64| (u128::from(value) << (8 * (address % 4)) >> (8 * (dword - (address & !3)))) as u32;
            let [bits, open, mask] = [bits, open, reached].map(in_dword);
            let accesses = self.accesses.entry((item, dword)).or_default();
            count_bytes(&mut accesses.counts[usize::from(stored.is_some())], mask);
            accesses.stored.extend(stored.map(|_| [mask & !open, bits, mask]));
        }
    }
}

/// Adds one for each byte that has bits in `mask`.
pub fn count_bytes(counts: &mut [u16; 4], mask: u32) {
    for (count, byte) in counts.iter_mut().zip(mask.to_le_bytes()) {
        *count = count.saturating_add((byte != 0).into());
    }
}

impl WaveLedger {
    /// Keeps the low dword and the high one. An `i1` is kept as a set of lanes instead.
    fn add(&mut self, value: &WaveValue, ty: Ty, active: u64) {
        if ty == Ty::BIT {
            let holds = mask_where(&value.lanes, |bit| bit != 0);
            return self.conditions.extend([active & holds, active & !holds]);
        }
        let dwords = [0, 32].into_iter().filter_map(|shift| Value::of(value, ty, shift, active));
        self.values.extend(dwords.filter(|value| self.hashes.insert(FxBuildHasher.hash_one(value))));
    }
}

impl Value {
    /// The dword of a scalar that begins at bit `shift`. `None` if it has none, or that may be anything.
    fn of(value: &WaveValue, ty: Ty, shift: u32, active: u64) -> Option<Self> {
        let bits = ty.bits().checked_sub(shift).filter(|&bits| bits > 0)?.next_power_of_two().clamp(8, 32);
        let mut lanes = [0; LANES];
        lanes_of(active).for_each(|lane| lanes[lane] = (value.lanes[lane] >> shift) as u32);
        let mut new = Self { bits, active, lanes, known: active, leeway: None };
        let all = ones(bits) as u32;
        for lane in lanes_of(active & value.inexact) {
            let leeway = Leeway::of(value.lane(lane), ty, shift);
            new.leeway.get_or_insert_with(|| Box::new([Leeway::Open(0); LANES]))[lane] = leeway;
            new.known &= !(u64::from(matches!(leeway, Leeway::Open(open) if open & all == all)) << lane);
        }
        (new.known != 0).then_some(new)
    }

    pub fn is_exact(&self) -> bool {
        self.leeway.is_none()
    }

    /// Whether these lanes may be the value. A float must also be near the one that the interpreter has in most of them,
    /// since its bounds may be wide.
    #[inline]
    pub fn is_in(&self, lanes: &[u32; LANES], active: u64) -> bool {
        let Some(leeway) = &self.leeway else { return lanes_of(active).all(|lane| lanes[lane] == self.lanes[lane]) };
        let mut may_stray = active.count_ones() / STRAYING_SHARE;
        lanes_of(active).filter(|&lane| lanes[lane] != self.lanes[lane]).all(|lane| match leeway[lane] {
            Leeway::Open(open) => (lanes[lane] ^ self.lanes[lane]) & !open == 0,
            Leeway::Between(low, high) => {
                let own = rank(lanes[lane], self.bits);
                let [near_low, near_high] = self.ranks(lane);
                let is_near = (near_low..=near_high).contains(&own);
                let has_room = is_near || may_stray > 0;
                may_stray = may_stray.saturating_sub((!is_near).into());
                has_room && (low..=high).contains(&own)
            }
        })
    }

    /// The least and the greatest [`rank`] that a lane is likely to have.
    pub fn ranks(&self, lane: usize) -> [i32; 2] {
        let own = rank(self.lanes[lane], self.bits);
        let near = if self.bits == 32 { NEAR_ULPS_32 } else { NEAR_ULPS_16 };
        match self.leeway.as_ref().map_or(Leeway::Open(0), |leeway| leeway[lane]) {
            Leeway::Open(0) => [own; 2],
            Leeway::Open(_) => [i32::MIN, i32::MAX],
            Leeway::Between(low, high) => [low.max(own.saturating_sub(near)), high.min(own.saturating_add(near))],
        }
    }
}

/// Orders bit patterns of some width as the floats that they would be. It is the same as [`Format::rank`].
#[inline]
pub fn rank(pattern: u32, bits: u32) -> i32 {
    let magnitude = (pattern & ones(bits - 1) as u32) as i32;
    if pattern >> (bits - 1) & 1 == 0 { magnitude } else { !magnitude }
}

impl Leeway {
    fn of(held: LaneValue, ty: Ty, shift: u32) -> Self {
        let format = ty.format().or(held.shadow.format());
        let fills = |format: &Format| format.bits() == ty.bits() && ty.bits() <= 32;
        let (open, reason) = held.shadow.open_bits();
        let open = (open >> shift) as u32;
        match format.filter(fills).and_then(|format| held.range(format)) {
            Some(range) if range.nan == Nan::Never => Self::Between(range.low as i32, range.high as i32),
            // The high dword of a double is ordered as a float is. The low one says nothing.
            _ if reason >= Nondeterminism::Rounding && ty.bits() - shift <= 32 && open != 0 => {
                let is_nan = ty.format().is_some_and(|format| format.is_nan(held.bits));
                if is_nan { Self::Open(u32::MAX) } else { Self::Between(i32::MIN, i32::MAX) }
            }
            _ => Self::Open(open),
        }
    }
}

impl DwordAccesses {
    /// Whether each byte of `mask` has a store that may leave it as in `bits`.
    pub fn may_store(&self, mask: u32, bits: u32) -> bool {
        let mut bytes = (0..4).map(|byte| 0xff << (8 * byte) & mask).filter(|&byte| byte != 0);
        bytes.all(|byte| {
            self.stored.iter().any(|&[exact, own, all]| all & byte != 0 && (own ^ bits) & exact & byte == 0)
        })
    }

    /// Whether all stores to the bits of `mask` set them exactly.
    pub fn is_exact(&self, mask: u32) -> bool {
        self.stored.iter().all(|&[exact, _, all]| all & mask & !exact == 0)
    }

    /// The bits of its first store, as far as they are exact.
    pub fn first_stored(&self) -> Option<(u32, u32)> {
        self.stored.first().map(|&[exact, bits, _]| (exact, bits & exact))
    }
}
