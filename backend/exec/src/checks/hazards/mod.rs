//! Finds instructions that are closer together than the hardware allows. It needs no run.
//!
//! Each [rule](rule::Rule) of the [`table`] names two kinds of instruction, and the gap that must lie between them. From each
//! instruction of the first kind, every way through the [`Listing`] is followed until the gap is over:
//!
//! ```text
//! v_mfma_f32_32x32x8_f16 v[0:15], …    ; 8 passes, so its result needs 11 wait states
//! s_nop 7                              ; 8
//! s_cbranch_scc1 .Lnext                ; 9, whichever way it goes
//! v_max_f32 v20, v12, v13              ; reads v12 too early
//! ```
//!
//! An instruction is one wait state, however long it takes. A register that is written again within the gap is no longer
//! followed. Registers count as they are named, without what M0 adds to them.

mod class;
mod expert_mode;
mod forwarding;
mod modes;
mod prelude;
mod replay;
mod rule;
mod table;

use gcndbg_isa::{RegisterRange, Xnack};

use self::class::{Class, Classified, File, Use, passes};
use self::rule::{Gap, Needs, Rule};
use super::listing::Listing;
use crate::runtime::finding::{Finding, FindingKind};
use crate::text::count;

/// The most kinds of instruction that one gap counts.
const MOST_COUNTS: usize = 3;

/// A listing whose lines have been classified.
struct Search<'a> {
    listing: &'a Listing<'a>,
    lines: Vec<Classified>,
}

/// How far one way has come from the first instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Progress {
    /// A bit for each of its registers that is still followed.
    registers: u64,
    /// Wait states, or else instructions of each kind that the gap counts.
    passed: [u32; MOST_COUNTS],
}

struct Hazard {
    rule: &'static Rule,
    first: usize,
    second: usize,
    register: Option<RegisterRange>,
    wait_states: u32,
}

pub fn find(listing: &Listing, xnack: Xnack) -> Vec<Finding> {
    let search = Search::new(listing);
    let is_disputed = |rule: &Rule| rule.is_disputed || (rule.needs == Needs::Xnack && xnack == Xnack::Any);
    let mut hazards = search.hazards(xnack);
    // One instruction that is too early for several others gets the finding that asks the most.
    hazards.sort_by_key(|hazard| (hazard.second, is_disputed(hazard.rule), std::cmp::Reverse(search.lack(hazard))));
    hazards.dedup_by_key(|hazard| hazard.second);
    let findings =
        hazards.iter().map(|hazard| Finding { is_disputed: is_disputed(hazard.rule), ..search.describe(hazard) });
    findings.chain(forwarding::find(&search)).chain(expert_mode::find(&search)).chain(replay::find(&search)).collect()
}

/// The rows that find something in a listing, by their positions in the table.
#[cfg(test)]
pub fn rows_broken(listing: &Listing, xnack: Xnack) -> Vec<usize> {
    let hazards = Search::new(listing).hazards(xnack);
    let is_broken = |rule| hazards.iter().any(|hazard| std::ptr::eq(hazard.rule, rule));
    table::all().enumerate().filter(|&(_, rule)| is_broken(rule)).map(|(row, _)| row).collect()
}

#[cfg(test)]
pub fn row_names() -> impl Iterator<Item = &'static str> {
    table::all().map(|rule| rule.name)
}

impl<'a> Search<'a> {
    fn new(listing: &'a Listing<'a>) -> Self {
        let classify = |inst| Classified::of(inst, &listing.subtarget);
        let lines = listing.lines.iter().map(|line| line.inst.as_ref().map_or(Classified::UNREAD, classify));
        Self { listing, lines: lines.collect() }
    }

    fn hazards(&self, xnack: Xnack) -> Vec<Hazard> {
        let subtarget = &self.listing.subtarget;
        let present: Class = self.lines.iter().map(|line| line.class).collect();
        let applies = |rule: &&Rule| {
            let is_met = match rule.needs {
                Needs::Nothing => true,
                Needs::Wave64 => subtarget.wave_size == 64,
                Needs::Xnack => xnack != Xnack::Off,
            };
            is_met
                && subtarget.has(rule.subtargets)
                && present.intersects(rule.first.any)
                && present.intersects(rule.second.any)
        };
        let mut hazards = Vec::new();
        for rule in table::all().filter(applies) {
            let preludes = rule.prelude.map(|prelude| prelude::holds(self, prelude));
            for (first, line) in self.lines.iter().enumerate().filter(|(_, line)| rule.first.matches(line)) {
                let followed = |range| preludes.as_ref().map_or(u64::MAX, |holds| holds[first].of(range));
                match rule.first.registers {
                    Some((how, file)) => hazards.extend(line.each(how, file).find_map(|range| {
                        self.follow(rule, first, Some(range), followed(Some(range)) & range.overlap(range))
                    })),
                    None => hazards.extend(self.follow(rule, first, None, followed(None))),
                }
            }
        }
        hazards
    }

    /// Looks for a second instruction within the gap. `registers` has a bit for each of `range` that matters.
    fn follow(
        &self,
        rule: &'static Rule,
        first: usize,
        range: Option<RegisterRange>,
        registers: u64,
    ) -> Option<Hazard> {
        let needed = self.wait_states_needed(rule, first);
        if registers == 0 || needed == Some(0) {
            return None;
        }
        let mut found = None;
        self.listing.walk(first, Progress { registers, passed: [0; MOST_COUNTS] }, |second, mut progress| {
            let line = &self.lines[second];
            if rule.second.matches(line) && self.is_pair(rule, first, second) {
                let shared =
                    range.zip(rule.second.registers).map(|(range, (how, file))| line.overlap(how, file, range));
                let shared = shared.map(|shared| shared & progress.registers);
                if shared != Some(0) {
                    let register = range.zip(shared).map(|(range, shared)| range.nth(shared.trailing_zeros() as usize));
                    found.get_or_insert(Hazard { rule, first, second, register, wait_states: progress.passed[0] });
                }
            }
            progress.registers &= !range.map_or(0, |range| line.overlap(Use::WRITTEN, File::all(), range));
            let is_over = match rule.gap {
                Gap::WaitStatesOr(_, class) if line.is(class) => true,
                Gap::Until(ends, _) => ends.iter().zip(&mut progress.passed).any(|((enough, event), passed)| {
                    *passed += u32::from(event.matches(line));
                    *passed >= *enough
                }),
                _ => {
                    let counts_valus = matches!(rule.gap, Gap::Valus(_));
                    progress.passed[0] += if counts_valus { line.is(Class::VALU).into() } else { line.wait_states };
                    Some(progress.passed[0]) >= needed
                }
            };
            (found.is_none() && !is_over && progress.registers != 0).then_some(progress)
        });
        found
    }

    fn is_pair(&self, rule: &Rule, first: usize, second: usize) -> bool {
        match (rule.pairs, &self.listing.lines[first].inst, &self.listing.lines[second].inst) {
            (Some(test), Some(first), Some(second)) => test(first, second, &self.listing.subtarget),
            _ => true,
        }
    }

    /// `None` if the gap is not of wait states, or of VALU instructions in their place.
    fn wait_states_needed(&self, rule: &Rule, first: usize) -> Option<u32> {
        match rule.gap {
            Gap::WaitStates(needed) | Gap::WaitStatesOr(needed, _) => Some(needed),
            Gap::ByPasses(needed) => {
                let passes = passes(self.listing.lines[first].inst.as_ref()?, &self.listing.subtarget);
                Some(needed[passes.ilog2() as usize - 1])
            }
            Gap::Valus(needed) => self.listing.lines[first].inst.as_ref().map(needed),
            Gap::Until(..) => None,
        }
    }

    /// How many wait states are missing.
    fn lack(&self, hazard: &Hazard) -> u32 {
        self.wait_states_needed(hazard.rule, hazard.first).map_or(0, |needed| needed - hazard.wait_states)
    }

    fn describe(&self, hazard: &Hazard) -> Finding {
        let Hazard { rule, register, wait_states, .. } = *hazard;
        let [first, second] = [hazard.first, hazard.second].map(|at| &self.listing.lines[at]);
        let deed = match register {
            Some(register) if self.lines[hazard.second].overlap(Use::READ, File::all(), register) != 0 => {
                match rule.second.registers {
                    Some((Use::WRITTEN, _)) => format!("writes {register}"),
                    _ => format!("reads {register}"),
                }
            }
            Some(register) => format!("writes {register}"),
            None => "runs".into(),
        };
        let lack = match rule.gap {
            Gap::Until(_, remedy) => format!("too soon after {} and needs {remedy} between them", first.label()),
            _ => {
                let needed = wait_states + self.lack(hazard);
                let unit = if let Gap::Valus(_) = rule.gap { "VALU instruction" } else { "wait state" };
                format!("after {}, and {} needs {needed}", count(wait_states as usize, unit), first.label())
            }
        };
        let text =
            format!("{} {deed} {lack}. That is the rule for {}, from {}", second.label(), rule.name, rule.source);
        Finding { duty: Some(rule.duty), ..Finding::new(FindingKind::Hazard, [first.number, second.number], text) }
    }
}
