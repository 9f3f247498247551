//! Looks up each result of the code among the values that the same wave has in the IR.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use gcndbg_isa::sgpr;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Case;
use super::flow::{Flow, Output};
use crate::history::{Register, Step, Write};
use crate::interpreter::ledger::{ValueId, WaveLedger, rank};
use crate::ops::{LANES, lanes_of, ones};

/// A result is held to no more values than this, and to values of no more sets of lanes.
const MOST_COMPARED: usize = 2048;
const MOST_MASKS: usize = 64;
/// A float with bounds is found by the high bits of its rank. One that spans more of those than this is tried for any.
const MOST_BUCKETS: i64 = 16;
/// A number below this that is the same in all lanes may be some value of the IR by chance.
const SMALL: u32 = 64;

/// How much speaks for a result's being right.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    #[default]
    None,
    /// It may be chance, as with a zero.
    Weak,
    Strong,
}

#[derive(Clone, Default)]
pub struct Match {
    pub support: Support,
    /// The values that it is, or that its halves or its bytes are.
    pub ids: Vec<ValueId>,
    /// Whether the IR has it in other lanes than the code.
    pub has_other_lanes: bool,
    /// Whether it is an integer of the IR times a power of two, plus a constant. Addresses mostly are.
    pub is_affine: bool,
}

/// The values of one wave, ready to be looked up.
pub struct Index<'a> {
    ledger: &'a WaveLedger,
    constants: &'a FxHashSet<u32>,
    /// The largest first.
    groups: Vec<Group>,
    affine_classes: FxHashSet<u64>,
}

/// The values of one width that have the same active lanes.
struct Group {
    bits: u32,
    active: u64,
    ids: Vec<ValueId>,
    /// For each lane that has been looked up by.
    tables: Vec<OnceLock<Table>>,
}

/// Values by what they may have in one lane.
#[derive(Default)]
struct Table {
    exact: FxHashMap<i32, Vec<ValueId>>,
    bounded: FxHashMap<i32, Vec<ValueId>>,
    open: Vec<ValueId>,
}

/// One for each output of the flow.
pub fn of_outputs(case: &Case, flow: &Flow, indexes: &[Index]) -> Vec<Match> {
    let matched = |output: &Output| {
        let step = &case.history.steps[output.step];
        Some(indexes.get(step.wave)?.of_write(step, &step.writes[output.write?]))
    };
    flow.outputs.par_iter().map(|output| matched(output).unwrap_or_default()).collect()
}

impl<'a> Index<'a> {
    pub fn new(ledger: &'a WaveLedger, constants: &'a FxHashSet<u32>) -> Self {
        let mut ids = FxHashMap::<_, Vec<_>>::default();
        for (id, value) in (0..).zip(&ledger.values) {
            ids.entry((value.bits, value.active)).or_default().push(id);
        }
        let group =
            |((bits, active), ids)| Group { bits, active, ids, tables: (0..LANES).map(|_| OnceLock::new()).collect() };
        let mut groups: Vec<_> = ids.into_iter().map(group).collect();
        groups.sort_by_key(|group| (Reverse(group.ids.len()), group.bits, group.active));
        groups.truncate(MOST_MASKS);
        let exact = ledger.values.iter().filter(|value| value.is_exact());
        let affine_classes = exact.filter_map(|value| affine_class(&value.lanes, value.active)).collect();
        Self { ledger, constants, groups, affine_classes }
    }

    /// Looks up what a step has written to a register under this EXEC.
    pub fn of_contents(&self, register: Register, contents: &[u32], exec: u64) -> Match {
        if register.is_exec() || !matches!(register, Register::Numbered(_)) {
            return Match::default();
        }
        self.of_lanes(&in_all_lanes(contents), exec)
    }

    /// The same, and also as a lane mask, as a constant, and as an affine function of a value.
    fn of_write(&self, step: &Step, write: &Write) -> Match {
        let Register::Numbered(register) = write.register else { return Match::default() };
        let active = if register.is_scalar() { step.exec } else { write.lanes };
        let lanes = in_all_lanes(&write.contents);
        let mut found = self.of_contents(write.register, &write.contents, active);
        if register.is_scalar() {
            found.support = found.support.max(self.as_lane_mask(step, register.first));
        }
        if found.support == Support::None && is_uniform(&lanes, active) {
            let value = lanes[active.trailing_zeros() as usize % LANES];
            found.support = if self.constants.contains(&value) { Support::Weak } else { Support::None };
        }
        found.is_affine = affine_class(&lanes, active).is_some_and(|class| self.affine_classes.contains(&class));
        found
    }

    /// As one value, or as several narrower ones side by side.
    fn of_lanes(&self, lanes: &[u32; LANES], active: u64) -> Match {
        let mut best = Match::default();
        for bits in [32, 16, 8].into_iter().filter(|&bits| self.groups.iter().any(|group| group.bits == bits)) {
            let part = |shift: u32| lanes.map(|dword| dword >> shift & ones(bits) as u32);
            let parts: Vec<_> =
                (0..32).step_by(bits as usize).map(|shift| self.find(&part(shift), bits, active)).collect();
            // The rest of a register that holds one narrow value is not looked at.
            let is_padding = |position: usize| is_uniform(&part(position as u32 * bits), active);
            let is_whole =
                (0..parts.len()).all(|each| parts[each].support > Support::None || (each > 0 && is_padding(each)));
            let greatest = parts.iter().map(|part| part.support).max().unwrap_or_default();
            let support = match (is_whole, greatest) {
                (true, Support::Strong) => Support::Strong,
                (true, Support::Weak) if bits == 32 => Support::Weak,
                (false, Support::Strong) if parts[0].support == Support::Strong => Support::Weak,
                _ => continue,
            };
            best.support = best.support.max(support);
            for part in parts.into_iter().filter(|part| part.support == greatest) {
                best.ids.extend(part.ids);
                best.has_other_lanes |= part.has_other_lanes;
            }
        }
        best
    }

    /// The values that are these in all lanes of the one or of the other. The code may compute a value earlier or later
    /// than the IR, and so in more lanes or in fewer.
    fn find(&self, lanes: &[u32; LANES], bits: u32, active: u64) -> Match {
        let mut found = Match { has_other_lanes: true, ..Match::default() };
        for group in self.groups.iter().filter(|group| group.bits == bits) {
            let common = group.active & active;
            if common == 0 || (common != group.active && common != active) {
                continue;
            }
            // A float may be far from the interpreter's in any one lane.
            for anchor in [common.ilog2(), common.trailing_zeros()].map(|lane| lane as usize) {
                let table = group.tables[anchor].get_or_init(|| Table::new(self.ledger, &group.ids, anchor));
                for id in table.candidates(rank(lanes[anchor], bits), bits).take(MOST_COMPARED) {
                    let value = &self.ledger.values[id as usize];
                    if value.known & common == 0 || found.ids.contains(&id) || !value.is_in(lanes, common) {
                        continue;
                    }
                    let known = value.known & common;
                    let is_rare = bits == 32 && !is_commonplace(lanes[known.ilog2() as usize]);
                    let is_telling = is_rare || !is_uniform(lanes, known);
                    found.support = found.support.max(if is_telling { Support::Strong } else { Support::Weak });
                    found.has_other_lanes &= group.active != active;
                    found.ids.push(id);
                }
                if table.bounded.is_empty() {
                    break;
                }
            }
        }
        found
    }

    /// Whether an SGPR is, or is a half of, a set of lanes that the IR has.
    fn as_lane_mask(&self, step: &Step, number: usize) -> Support {
        let written = |number| {
            let write = step.write_of(Register::sgpr(number))?;
            Some(u64::from(write.contents[0]))
        };
        let pair = written(number & !1).zip(written(number | 1)).map(|(low, high)| low | high << 32);
        let is_exec = number & !1 == sgpr::EXEC;
        let support = |mask: u64| {
            let is_condition = [mask, mask & step.exec].iter().any(|each| self.ledger.conditions.contains(each));
            match self.ledger.active_masks.contains(&mask) || (is_condition && !is_exec) || mask == 0 {
                true if mask == 0 || mask & step.exec == step.exec => Support::Weak,
                true => Support::Strong,
                false => Support::None,
            }
        };
        pair.or(written(number)).map_or(Support::None, support)
    }
}

impl Table {
    fn new(ledger: &WaveLedger, ids: &[ValueId], lane: usize) -> Self {
        let mut table = Self::default();
        for &id in ids {
            let value = &ledger.values[id as usize];
            let [low, high] = value.ranks(lane);
            let buckets = bucket(low, value.bits)..=bucket(high, value.bits);
            if low == high {
                table.exact.entry(low).or_default().push(id);
            } else if i64::from(*buckets.end()) - i64::from(*buckets.start()) < MOST_BUCKETS {
                buckets.for_each(|bucket| table.bounded.entry(bucket).or_default().push(id));
            } else {
                table.open.push(id);
            }
        }
        table
    }

    fn candidates(&self, rank: i32, bits: u32) -> impl Iterator<Item = ValueId> {
        let lists = [self.exact.get(&rank), self.bounded.get(&bucket(rank, bits)), Some(&self.open)];
        lists.into_iter().flatten().flatten().copied()
    }
}

/// An SGPR is the same in all.
fn in_all_lanes(contents: &[u32]) -> [u32; LANES] {
    let mut lanes = [contents[0]; LANES];
    lanes[..contents.len()].copy_from_slice(contents);
    lanes
}

fn bucket(rank: i32, bits: u32) -> i32 {
    rank >> (bits / 2)
}

fn is_uniform(lanes: &[u32; LANES], active: u64) -> bool {
    lanes_of(active).all(|lane| lanes[lane] == lanes[active.trailing_zeros() as usize])
}

fn is_commonplace(value: u32) -> bool {
    value < SMALL || value.wrapping_neg() < SMALL || value.count_ones() == 1
}

/// A hash that is the same for all `x << shift + constant`. `None` if the lanes are alike.
fn affine_class(lanes: &[u32; LANES], active: u64) -> Option<u64> {
    let differences = || lanes_of(active).map(|lane| lanes[lane].wrapping_sub(lanes[active.trailing_zeros() as usize]));
    let shift = differences().filter(|&each| each != 0).map(u32::trailing_zeros).min()?;
    Some(differences().fold(active, |hash, each| FxBuildHasher.hash_one((hash, each as i32 >> shift))))
}
