//! Holds a listing to the rows of the [`table`].
//!
//! Each [`Rule`] names two kinds of instruction, and the gap that must lie between them. From each instruction of the
//! first kind, every way is followed until the gap is over:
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

use gcndbg_isa::{RegisterRange, Subtarget, Xnack};

use super::class::{Class, Classified, File, Use};
use super::classify::passes;
use super::rule::{Gap, Needs, Rule};
use super::{Search, precondition, table};
use crate::runtime::finding::{Finding, FindingKind};
use crate::text::count;

/// The most kinds of instruction that one gap counts.
const MOST_COUNTS: usize = 3;

/// Two lines that break a rule.
pub struct Hazard {
    pub rule: &'static Rule,
    first: usize,
    second: usize,
    /// The first that they share, if the rule is about registers.
    register: Option<RegisterRange>,
    /// The wait states between them, or what the gap counts in their place.
    passed: u32,
    /// `None` for a [`Gap::Until`].
    needed: Option<u32>,
}

/// How far one way has come from the first instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Progress {
    /// A bit for each of its registers that is still followed.
    registers: u64,
    /// Wait states, or else instructions of each kind that the gap counts.
    passed: [u32; MOST_COUNTS],
}

pub fn find(search: &Search, xnack: Xnack) -> Vec<Finding> {
    let is_disputed = |rule: &Rule| rule.is_disputed || (rule.needs == Needs::Xnack && xnack == Xnack::Any);
    let mut hazards = hazards(search, xnack);
    // One instruction that is too early for several others gets the finding that asks the most.
    hazards.sort_by_key(|hazard| (hazard.second, is_disputed(hazard.rule), std::cmp::Reverse(hazard.missing())));
    hazards.dedup_by_key(|hazard| hazard.second);
    hazards.iter().map(|hazard| Finding { is_disputed: is_disputed(hazard.rule), ..hazard.describe(search) }).collect()
}

/// At most one for each rule and first instruction.
pub fn hazards(search: &Search, xnack: Xnack) -> Vec<Hazard> {
    let present: Class = search.lines.iter().map(|line| line.class).collect();
    let may_be_broken = |rule: &&Rule| {
        applies(rule, &search.listing.subtarget, xnack)
            && present.intersects(rule.first.any)
            && present.intersects(rule.second.any)
    };
    let mut hazards = Vec::new();
    for rule in table::all().filter(may_be_broken) {
        let holds = rule.precondition.map(|precondition| precondition::holds(search, precondition));
        for (first, line) in search.lines.iter().enumerate().filter(|(_, line)| rule.first.matches(line)) {
            let from = |range: Option<RegisterRange>| {
                let meeting_precondition = holds.as_ref().map_or(u64::MAX, |holds| holds[first].of(range));
                let registers = range.map_or(u64::MAX, RegisterRange::mask) & meeting_precondition;
                follow(search, rule, first, range, registers)
            };
            hazards.extend(match rule.first.registers {
                Some((how, file)) => line.each(how, file).find_map(|range| from(Some(range))),
                None => from(None),
            });
        }
    }
    hazards
}

fn applies(rule: &Rule, subtarget: &Subtarget, xnack: Xnack) -> bool {
    let is_met = match rule.needs {
        Needs::Nothing => true,
        Needs::Wave64 => subtarget.wave_size == 64,
        Needs::Xnack => xnack != Xnack::Off,
    };
    is_met && subtarget.has(rule.subtargets)
}

/// Looks for a second instruction within the gap. `registers` has a bit for each of `range` that matters.
fn follow(
    search: &Search,
    rule: &'static Rule,
    first: usize,
    range: Option<RegisterRange>,
    registers: u64,
) -> Option<Hazard> {
    let needed = length_of_gap(search, rule, first);
    if registers == 0 || needed == Some(0) {
        return None;
    }
    let mut found = None;
    search.listing.walk(first, Progress { registers, passed: [0; MOST_COUNTS] }, |second, mut progress| {
        if found.is_some() {
            return None;
        }
        let line = &search.lines[second];
        if rule.second.matches(line) && is_pair(search, rule, first, second) {
            let hazard = |register| Hazard { rule, first, second, register, passed: progress.passed[0], needed };
            found = match range.zip(rule.second.registers) {
                Some((range, (how, file))) => {
                    let shared = line.overlap(how, file, range) & progress.registers;
                    range.first_in(shared).map(|register| hazard(Some(register)))
                }
                None => Some(hazard(None)),
            };
        }
        if let Some(range) = range {
            progress.registers &= !line.overlap(Use::WRITTEN, File::all(), range);
        }
        let is_over = progress.pass(line, rule.gap, needed);
        (found.is_none() && !is_over && progress.registers != 0).then_some(progress)
    });
    found
}

fn is_pair(search: &Search, rule: &Rule, first: usize, second: usize) -> bool {
    let listing = search.listing;
    match (rule.pairs, &listing.lines[first].inst, &listing.lines[second].inst) {
        (Some(test), Some(first), Some(second)) => test(first, second, &listing.subtarget),
        _ => true,
    }
}

/// In wait states, or in VALU instructions where those count in their place. A [`Gap::Until`] has none.
fn length_of_gap(search: &Search, rule: &Rule, first: usize) -> Option<u32> {
    let inst = search.listing.lines[first].inst.as_ref();
    match rule.gap {
        Gap::WaitStates(needed) | Gap::WaitStatesOr(needed, _) => Some(needed),
        Gap::ByPasses(needed) => Some(needed[passes(inst?, &search.listing.subtarget).ilog2() as usize - 1]),
        Gap::Valus(needed) => inst.map(needed),
        Gap::Until(..) => None,
    }
}

impl Progress {
    /// Counts a line, and returns whether the gap is over after it.
    fn pass(&mut self, line: &Classified, gap: Gap, needed: Option<u32>) -> bool {
        match gap {
            Gap::WaitStatesOr(_, class) if line.is(class) => return true,
            Gap::WaitStates(_) | Gap::WaitStatesOr(..) | Gap::ByPasses(_) => self.passed[0] += line.wait_states,
            Gap::Valus(_) => self.passed[0] += u32::from(line.is(Class::VALU)),
            Gap::Until(ends, _) => {
                for ((_, event), passed) in ends.iter().zip(&mut self.passed) {
                    *passed += u32::from(event.matches(line));
                }
                return ends.iter().zip(self.passed).any(|((enough, _), passed)| passed >= *enough);
            }
        }
        needed.is_none_or(|needed| self.passed[0] >= needed)
    }
}

impl Hazard {
    /// How many wait states are missing.
    fn missing(&self) -> u32 {
        self.needed.map_or(0, |needed| needed - self.passed)
    }

    fn describe(&self, search: &Search) -> Finding {
        let Self { rule, passed, .. } = *self;
        let [first, second] = [self.first, self.second].map(|at| &search.listing.lines[at]);
        let is_about_write = matches!(rule.second.registers, Some((Use::WRITTEN, _)));
        let is_read = |register| search.lines[self.second].overlap(Use::READ, File::all(), register) != 0;
        let deed = match self.register {
            Some(register) if is_read(register) && !is_about_write => format!("reads {register}"),
            Some(register) => format!("writes {register}"),
            None => "runs".into(),
        };
        let lack = match rule.gap {
            Gap::Until(_, remedy) => format!("too soon after {} and needs {remedy} between them", first.label()),
            _ => {
                let needed = passed + self.missing();
                let unit = if let Gap::Valus(_) = rule.gap { "VALU instruction" } else { "wait state" };
                format!("after {}, and {} needs {needed}", count(passed as usize, unit), first.label())
            }
        };
        let text =
            format!("{} {deed} {lack}. That is the rule for {}, from {}", second.label(), rule.name, rule.source);
        Finding { duty: Some(rule.duty), ..Finding::new(FindingKind::Hazard, [first.number, second.number], text) }
    }
}
