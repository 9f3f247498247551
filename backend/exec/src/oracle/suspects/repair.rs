//! Looks for a change to one field of one line that makes the run right.
//!
//! The lines are taken in the order of their clues. Each [variant](super::variants) of one gets a short
//! [trial](super::trial), and the best of those a whole run. The search is bounded by counted work, so it gives the same
//! answer on any machine.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gcndbg_isa::Value;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::proposal::{Proof, Proposal, best_of_line, share_of_runs};
use super::trial::{Yardstick, effort_of};
use super::variants::{self, Choices, Field};
use super::{Case, WORKGROUP_RUN};
use crate::emulator::{Bench, Emulator};
use crate::history::{End, Register, Step, StepId};

/// How many lines are tried before the best variants are run.
const BATCH: usize = 12;
/// After so many lines, an opcode is tried only if the code has it somewhere.
const LIKELY_LINES: usize = 36;
/// What it takes to read a variant, and to set up a run.
const READING_EFFORT: usize = 4;
const LAUNCH_EFFORT: usize = 1000;
/// A run with a variant is given up once it is so many times as long as the one without, and so many steps more.
const MOST_SLOWDOWN: u64 = 4;
const SPARE_STEPS: u64 = 4096;
/// The effort that one trial may take without a score: for a modifier, of which there are few, for any other field, and
/// once a third of the budget is spent.
const PATIENCE_WITH_MODIFIER: usize = 2400;
const PATIENCE: usize = 160;
const PATIENCE_IN_HASTE: usize = 36;
/// The effort of the runs on other inputs that one repair gets.
const MOST_CONFIRMING_EFFORT: usize = 400_000;
/// How many variants of one line may be run on the other inputs.
const MOST_CONFIRMED_OF_LINE: usize = 3;
/// No more of the numbers in the IR and in the code are tried in the place of another.
const MOST_NUMBERS: usize = 48;

/// How much may be spent on the search. A unit of effort takes under a microsecond.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// The effort at which the trials end, and that until which they go on though a repair is found.
    most_trial_effort: usize,
    least_trial_effort: usize,
    /// Divided by the square root of a whole run's effort, it gives how many are made. So a long kernel gets fewer, and
    /// still some.
    runs: usize,
    /// On how many more generated inputs a repair may be run.
    pub(in crate::oracle) other_inputs: usize,
}

impl Budget {
    /// For code of which nothing else can be told.
    pub const THOROUGH: Self =
        Self { most_trial_effort: 10_000_000, least_trial_effort: 800_000, runs: 20_000, other_inputs: 6 };
    /// For code whose steps are blamed at the same time.
    pub const BRIEF: Self = Self { most_trial_effort: 40_000, least_trial_effort: 0, runs: 300, other_inputs: 0 };
}

/// How thoroughly a line is tried.
#[derive(Clone, Copy, PartialEq)]
enum Care {
    Full,
    FamiliarOpcodes,
    Haste,
}

/// All the steps of one line in one wave.
struct Visits {
    first: StepId,
    is_doubtful: bool,
    leads_to_fault: bool,
}

struct Search<'a> {
    case: &'a Case<'a>,
    yardstick: &'a Yardstick<'a>,
    /// For each wave.
    registers: Vec<Vec<Register>>,
    numbers: Vec<i64>,
    mnemonics: FxHashSet<&'static str>,
    effort_of_workgroup_run: usize,
    /// The other inputs on which a repair is run.
    confirming_runs: Vec<usize>,
}

/// `lines` are in the order in which they are to be tried.
pub fn search(case: &Case, yardstick: &Yardstick, mut lines: Vec<usize>) -> Vec<Proposal> {
    let budget = case.budget;
    let search = Search::new(case, yardstick);
    let starts = search.starts();
    let mut judged = Vec::<Proposal>::new();
    let mut waiting = Vec::<Proposal>::new();
    let mut effort = 0;
    let mut runs_left = budget.runs.div_ceil(search.effort_of_workgroup_run.isqrt());
    let mut is_mended = false;
    let mut lines_tried = 0;
    while !lines.is_empty() && !(case.interrupted)() {
        let batch: Vec<_> = lines.drain(..BATCH.min(lines.len())).collect();
        lines_tried += batch.len();
        let care = match effort {
            _ if lines_tried <= LIKELY_LINES => Care::Full,
            _ if 3 * effort < budget.most_trial_effort => Care::FamiliarOpcodes,
            _ => Care::Haste,
        };
        let of_line = |line| search.proposals(starts[line], care);
        for (proposals, spent) in batch.par_iter().map(of_line).collect::<Vec<_>>() {
            waiting.extend(proposals);
            effort += spent;
        }
        if effort > budget.most_trial_effort {
            lines.clear();
        }
        waiting.sort_by_key(|proposal| Reverse(proposal.priority()));
        let count = if lines.is_empty() && !is_mended { runs_left } else { share_of_runs(&waiting, runs_left) };
        let tried: Vec<_> = waiting.drain(..count.min(waiting.len())).collect();
        runs_left -= tried.len();
        judged.extend(search.judge(tried));
        if is_mended && effort > budget.least_trial_effort {
            break;
        }
        // Another way through the code may only go round the fault.
        is_mended = judged.iter().any(|proposal| proposal.proof == Proof::MendsAll && proposal.outcome.turn.is_none());
        if is_mended {
            // At least one more batch is tried, since a line near by may do as well.
            let near = search.neighbours(&judged);
            lines.sort_by_key(|line| !near.contains(line));
        }
    }
    judged.extend(waiting);
    judged
}

/// The runs that fit [`MOST_CONFIRMING_EFFORT`] together, by preference the earlier.
fn affordable(runs: impl Iterator<Item = usize>, effort_of_run: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut chosen = Vec::new();
    let mut left = MOST_CONFIRMING_EFFORT;
    for run in runs {
        if let Some(rest) = left.checked_sub(effort_of_run(run)) {
            left = rest;
            chosen.push(run);
        }
    }
    chosen
}

impl<'a> Search<'a> {
    fn new(case: &'a Case<'a>, yardstick: &'a Yardstick<'a>) -> Self {
        let history = case.history;
        let of_workgroup: usize = (0..history.steps.len()).map(|step| effort_of(history.inst(step))).sum();
        let effort_of_run = |run: usize| LAUNCH_EFFORT + (of_workgroup as f64 * case.run_lengths[run]) as usize;
        Self {
            case,
            yardstick,
            registers: (0..history.waves.len()).map(|wave| history.registers(wave)).collect(),
            numbers: numbers(case),
            mnemonics: history.lines().map(|line| line.inst.opcode.mnemonic()).collect(),
            effort_of_workgroup_run: effort_of_run(WORKGROUP_RUN),
            confirming_runs: affordable(WORKGROUP_RUN + 1..case.run_lengths.len(), effort_of_run),
        }
    }

    /// For each line, its first step in the wave in which it is likeliest to go wrong.
    fn starts(&self) -> FxHashMap<usize, StepId> {
        let standings = self.yardstick.standings;
        let steps = &self.case.history.steps;
        let mut doubts_of_wave = vec![0; self.case.history.waves.len()];
        let mut by_wave = FxHashMap::default();
        for (id, (step, standing)) in steps.iter().zip(&standings.steps).enumerate() {
            let first_visit = Visits { first: id, is_doubtful: false, leads_to_fault: false };
            let visits = by_wave.entry((step.line, step.wave)).or_insert(first_visit);
            visits.is_doubtful |= standing.is_doubtful;
            visits.leads_to_fault |= standing.faults != 0;
            doubts_of_wave[step.wave] += usize::from(standing.is_doubtful);
        }
        let mut ranked: Vec<_> = by_wave.into_values().collect();
        ranked.sort_by_key(|visits| {
            let Step { exec, wave, .. } = steps[visits.first];
            (exec != 0, visits.is_doubtful, visits.leads_to_fault, doubts_of_wave[wave], wave)
        });
        // The last of each line stays in the map.
        ranked.into_iter().map(|visits| (steps[visits.first].line, visits.first)).collect()
    }

    /// The variants of a line that are worth a whole run, and the effort that it took to find them.
    fn proposals(&self, first: StepId, care: Care) -> (Vec<Proposal>, usize) {
        let Case { history, kernel, launch, group, .. } = *self.case;
        let step = &history.steps[first];
        let line = history.line(step);
        let emulator = Emulator::new(kernel);
        let mut bench = Bench::new(&emulator, launch, group);
        let choices = Choices {
            subtarget: &history.subtarget,
            registers: &self.registers[step.wave],
            numbers: &self.numbers,
            mnemonics: Some(&self.mnemonics).filter(|_| care != Care::Full),
            distances: self.yardstick.accesses.distances_to_gaps(step),
        };
        let mut effort = 0;
        let mut proposals = Vec::new();
        for (field, text) in variants::of_line(&line.text, &line.inst, &choices) {
            effort += READING_EFFORT;
            let Some(variant) = kernel.decode_as(line.position, &text) else { continue };
            let patience = match field {
                _ if care == Care::Haste => PATIENCE_IN_HASTE,
                Field::Modifier => PATIENCE_WITH_MODIFIER,
                _ => PATIENCE,
            };
            let outcome = self.yardstick.try_variant(&emulator, &mut bench, first, &variant, patience);
            effort += outcome.effort;
            if outcome.score > 0 || (outcome.score == 0 && outcome.turn.is_some()) {
                let is_familiar = self.mnemonics.contains(variant.inst.opcode.mnemonic());
                let proof = Proof::NotRun;
                proposals.push(Proposal { line: step.line, text, field, is_familiar, outcome, proof, first, rank: 0 });
            }
        }
        (best_of_line(proposals), effort)
    }

    /// Runs the workgroup with each proposal, and the other inputs with the first of each line that mend it.
    fn judge(&self, mut proposals: Vec<Proposal>) -> Vec<Proposal> {
        proposals.par_iter_mut().for_each(|proposal| {
            let mends = self.is_right(proposal, &[WORKGROUP_RUN]);
            proposal.proof = if mends { Proof::MendsWorkgroup } else { Proof::StillWrong };
        });
        proposals.sort_by_key(|proposal| (proposal.line, !proposal.is_familiar));
        proposals.par_chunk_by_mut(|one, next| one.line == next.line).for_each(|of_line| {
            let mending = of_line.iter_mut().filter(|proposal| proposal.proof == Proof::MendsWorkgroup);
            let mut first_ones = mending.take(MOST_CONFIRMED_OF_LINE);
            if let Some(best) = first_ones.find(|proposal| self.is_right(proposal, &self.confirming_runs)) {
                best.proof = Proof::MendsAll;
            }
        });
        proposals
    }

    fn is_right(&self, proposal: &Proposal, runs: &[usize]) -> bool {
        let Case { history, kernel, .. } = self.case;
        let position = history.line(&history.steps[proposal.first]).position;
        let Some(variant) = kernel.decode_as(position, &proposal.text) else { return false };
        let emulator = Emulator::with_line(kernel, position, variant);
        // A variant may well loop for ever.
        let limit =
            |run: usize| (history.steps.len() as f64 * self.case.run_lengths[run]) as u64 * MOST_SLOWDOWN + SPARE_STEPS;
        runs.iter().all(|&run| (self.case.is_right)(&emulator, run, (history.end == End::Finished).then(|| limit(run))))
    }

    /// The lines that make what a repaired line reads, before or after its repair, and those that read what it makes.
    fn neighbours(&self, proposals: &[Proposal]) -> FxHashSet<usize> {
        let history = self.case.history;
        let flow = &self.yardstick.standings.flow;
        let mut steps = Vec::new();
        for &Proposal { first, ref text, .. } in proposals.iter().filter(|each| each.proof == Proof::MendsAll) {
            let step = &history.steps[first];
            let Some(variant) = self.case.kernel.decode_as(history.line(step).position, text) else { continue };
            let read = Register::read_by(&variant.inst, &variant.accesses).chain(step.reads.iter().copied());
            steps.extend(read.filter_map(|register| history.held(step.wave, register, first).writer));
            let written = Register::written_by(&variant.inst, &variant.accesses);
            let written: Vec<_> = written.map(|def| def.register).collect();
            let later = &history.waves[step.wave].steps[history.taken_before(first) + 1..];
            steps.extend(later.iter().find(|&&id| history.steps[id].reads.iter().any(|each| written.contains(each))));
            steps.extend(later.iter().find(|&&id| flow.producers(id).any(|producer| producer == first)));
        }
        steps.into_iter().map(|step| history.steps[step].line).collect()
    }
}

/// The literals of the code, the commonest first, and then the constants of the IR.
fn numbers(case: &Case) -> Vec<i64> {
    let mut counts = BTreeMap::<i64, usize>::new();
    for operand in case.history.lines().flat_map(|line| &line.inst.operands) {
        if let Value::Integer(number) = operand.value {
            *counts.entry(number).or_default() += 1;
        }
    }
    for &constant in &case.constants {
        counts.entry(constant.into()).or_default();
    }
    let mut numbers = Vec::from_iter(counts);
    numbers.sort_by_key(|&(_, count)| Reverse(count));
    numbers.into_iter().map(|(number, _)| number).take(MOST_NUMBERS).collect()
}
