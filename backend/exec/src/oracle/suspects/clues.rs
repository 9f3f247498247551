//! What speaks for and against each line, from all the steps that have run it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use gcndbg_isa::{Inst, Space, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::accesses::Access;
use super::flow::Purpose;
use super::matches::Support;
use super::overwrites::{self, Overwrite};
use super::proposal::{Proof, Proposal};
use super::standing::Standings;
use super::trial::ENOUGH;
use super::variants::{Field, does_nothing};
use super::weights::{CLUES, Clue, Row};
use super::{Case, Suspect};
use crate::history::{End, StepId};

/// The logarithm of the depth at which [`Clue::Deep`] holds in full.
const DEEPEST: f32 = 6.0;

pub struct Inquiry<'a> {
    case: &'a Case<'a>,
    standings: &'a Standings,
    /// For each line that does anything, how far each clue holds, from 0 to 1.
    degrees: BTreeMap<usize, [f32; CLUES.len()]>,
}

impl<'a> Inquiry<'a> {
    pub fn new(case: &'a Case, standings: &'a Standings) -> Self {
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for (id, step) in case.history.steps.iter().enumerate() {
            lines.entry(step.line).or_default().push(id);
        }
        lines.retain(|_, steps| !does_nothing(case.history.inst(steps[0]).opcode.semantics));
        let degrees = lines.keys().map(|&line| (line, [0.0; CLUES.len()])).collect();
        let mut inquiry = Self { case, standings, degrees };
        for (&line, steps) in &lines {
            inquiry.note_results(line, steps);
            inquiry.note_accesses(line, steps);
            inquiry.note_doubt(line, steps);
        }
        inquiry.note_order();
        inquiry.note_feeding();
        inquiry.note_likeness();
        inquiry.note_twins();
        for Overwrite { lost, by } in overwrites::find(case.history) {
            inquiry.note(inquiry.line_of(lost), Clue::Overwritten, true);
            inquiry.note(inquiry.line_of(by), Clue::Overwrites, true);
        }
        let findings = case.findings.iter().filter(|finding| !finding.is_disputed);
        findings.flat_map(|finding| &finding.lines).for_each(|&line| inquiry.note(line, Clue::InFinding, true));
        inquiry
    }

    fn note(&mut self, line: usize, clue: Clue, degree: impl Into<f32>) {
        if let Some(degrees) = self.degrees.get_mut(&line) {
            degrees[clue as usize] = degrees[clue as usize].max(degree.into());
        }
    }

    fn line_of(&self, step: StepId) -> usize {
        self.case.history.steps[step].line
    }

    fn note_results(&mut self, line: usize, steps: &[StepId]) {
        let history = self.case.history;
        let standings = self.standings;
        let Standings { flow, borne_out, .. } = standings;
        let by_use = |step| standings.least(history, step, |id| borne_out[id]);
        self.note(line, Clue::BorneOut, share(steps, |step| by_use(step) == Support::Strong));
        self.note(line, Clue::WeaklyBorneOut, share(steps, |step| by_use(step) == Support::Weak));
        let is_unproven = |step: StepId| standings.steps[step].support == Support::None;
        self.note(line, Clue::Unproven, share(steps, |step| is_unproven(step) && !flow.nodes[step].outputs.is_empty()));
        self.note(line, Clue::Steers, steps.iter().any(|&step| is_unproven(step) && standings.steps[step].steers));
        self.note(line, Clue::Scalar, !history.inst(steps[0]).is_per_lane());

        let is_unread =
            steps.iter().flat_map(|&step| flow.nodes[step].outputs.clone()).all(|id| !flow.outputs[id].is_used);
        // What comes after the end of a history is not known.
        let has_run = history.end == End::Finished && steps.iter().any(|&step| history.steps[step].exec != 0);
        if is_unread && has_run && !standings.results(history, steps[0]).is_empty() {
            self.note(line, Clue::Dead, true);
            self.note(line, Clue::DeadValue, steps.iter().any(|&step| standings.gives_ir_value(history, step)));
        }
    }

    fn note_accesses(&mut self, line: usize, steps: &[StepId]) {
        let standings = self.standings;
        let share_that_is = |access| share(steps, |step| standings.steps[step].access == access);
        self.note(line, Clue::Stray, share_that_is(Access::Stray) > 0.0);
        self.note(line, Clue::WrongData, share_that_is(Access::WrongData) > 0.0);
        self.note(line, Clue::AccessAsInIr, share_that_is(Access::AsInIr));
        self.note(line, Clue::LoadsUnset, share(steps, |step| self.loads_unset_lds(step)));
    }

    fn loads_unset_lds(&self, step: StepId) -> bool {
        let history = self.case.history;
        let own = &history.steps[step];
        let inputs = &self.standings.flow.nodes[step].inputs;
        let is_load = matches!(history.inst(step).memory_op(), Some((Space::Lds, _))) && !own.writes.is_empty();
        let finds_a_store = inputs.iter().any(|input| input.purpose == Purpose::Loaded);
        is_load && own.exec != 0 && !(own.accesses_with_all_lanes() && finds_a_store)
    }

    fn note_doubt(&mut self, line: usize, steps: &[StepId]) {
        let Standings { flow, matches, steps: standings, all_faults, .. } = self.standings;
        let faults = steps.iter().fold(0, |faults, &step| faults | standings[step].faults);
        let coverage = faults.count_ones() as f32 / all_faults.count_ones().max(1) as f32;
        self.note(line, Clue::LeadsToAllFaults, coverage);

        let doubtful: Vec<_> = steps.iter().copied().filter(|&step| standings[step].is_doubtful).collect();
        let Some(depth) = doubtful.iter().map(|&step| standings[step].depth).min() else { return };
        self.note(line, Clue::Doubtful, true);
        self.note(line, Clue::AlwaysDoubtful, doubtful.len() as f32 / steps.len() as f32);
        self.note(line, Clue::DoubtfulAndLeadsToAll, coverage);
        self.note(line, Clue::First, depth == 1);
        self.note(line, Clue::Deep, (depth as f32).log2().min(DEEPEST) / DEEPEST);
        let is_affine = |step: StepId| flow.nodes[step].outputs.clone().any(|id| matches[id].is_affine);
        let has_affine_input =
            |step: StepId| flow.nodes[step].inputs.iter().any(|input| matches[input.output].is_affine);
        let has_other_input = |step| flow.producers(step).any(|each| standings[each].is_doubtful && !is_affine(each));
        let breaks = |step| !is_affine(step) && has_affine_input(step) && !has_other_input(step);
        self.note(line, Clue::BreaksAffine, share(&doubtful, breaks));
    }

    fn note_order(&mut self) {
        let standings = self.standings;
        let mut seen = FxHashSet::default();
        for step in (0..standings.steps.len()).filter(|&step| standings.steps[step].is_doubtful) {
            if seen.insert(self.line_of(step)) {
                self.note(self.line_of(step), Clue::Early, 1.0 / (seen.len() as f32).sqrt());
            }
        }
    }

    /// Goes back from the first doubtful steps, through copies and through results that are no values of the IR.
    fn note_feeding(&mut self) {
        let standings = self.standings;
        let flow = &standings.flow;
        let mut feeds = vec![false; standings.steps.len()];
        for (step, standing) in standings.steps.iter().enumerate().rev() {
            let is_value = || standings.gives_ir_value(self.case.history, step);
            if standings.is_first(step) || (feeds[step] && (standing.is_copy || !is_value())) {
                flow.producers(step).for_each(|producer| feeds[producer] |= standings.steps[producer].faults != 0);
            }
            if feeds[step] {
                let how = if standing.is_copy { Clue::CopyFeedsFirst } else { Clue::UnsureFeedsFirst };
                self.note(self.line_of(step), Clue::FeedsFirst, true);
                self.note(self.line_of(step), how, standing.support < Support::Strong);
            }
        }
    }

    /// Compares each doubtful step with the sound ones. An operation that is expanded many times is so alike each time.
    fn note_likeness(&mut self) {
        let history = self.case.history;
        let standings = self.standings;
        let mut forms = FxHashMap::default();
        // A hash of each step's form, and of those that lead to it from values of the IR.
        let mut shapes = Vec::new();
        for (step, node) in standings.flow.nodes.iter().enumerate() {
            let operands = node.inputs.iter().filter(|input| input.purpose == Purpose::Operand);
            let of_inputs = operands.fold(0_u64, |sum, input| {
                let maker = standings.flow.outputs[input.output].step;
                let is_value = standings.matches[input.output].support > Support::None;
                let opcode = || FxBuildHasher.hash_one(history.inst(maker).opcode.mnemonic());
                sum.wrapping_add(if is_value { opcode() } else { shapes[maker] })
            });
            let own = *forms.entry(self.line_of(step)).or_insert_with(|| form(history.inst(step)));
            shapes.push(FxBuildHasher.hash_one((own, of_inputs)));
        }
        let sound = (0..shapes.len()).filter(|&step| standings.steps[step].support == Support::Strong);
        let usual: FxHashSet<_> = sound.map(|step| shapes[step]).collect();
        let is_usual = |step: StepId| usual.contains(&shapes[step]);
        for step in (0..shapes.len()).filter(|&step| standings.steps[step].is_doubtful) {
            let mut before = standings.flow.producers(step).filter(|&each| standings.steps[each].is_doubtful);
            self.note(self.line_of(step), Clue::Usual, is_usual(step));
            self.note(self.line_of(step), Clue::FirstUnusual, !is_usual(step) && before.all(is_usual));
        }
    }

    /// A value that two lines compute may be one's by mistake.
    fn note_twins(&mut self) {
        let standings = self.standings;
        let mut makers = FxHashMap::default();
        for (output, found) in standings.flow.outputs.iter().zip(&standings.matches) {
            let step = &self.case.history.steps[output.step];
            let is_made = !standings.steps[output.step].is_copy && found.support == Support::Strong;
            let Some(&id) = found.ids.first().filter(|_| is_made) else { continue };
            let earlier = *makers.entry((step.wave, id)).or_insert(step.line);
            if earlier != step.line {
                [earlier, step.line].into_iter().for_each(|line| self.note(line, Clue::Twin, true));
            }
        }
    }

    /// Adds what the search for a repair has found.
    pub fn note_proposals(&mut self, proposals: &[Proposal]) {
        for proposal in proposals.iter().filter(|proposal| proposal.is_familiar) {
            self.note(proposal.line, Clue::Gains, (proposal.outcome.score.min(ENOUGH) as f32 / ENOUGH as f32).sqrt());
        }
        let mending = || proposals.iter().filter(|proposal| proposal.proof >= Proof::MendsWorkgroup);
        let best = mending().map(|proposal| proposal.outcome.score).max();
        let mut seen = FxHashSet::default();
        for &Proposal { line, field, is_familiar, outcome, proof, .. } in mending() {
            self.note(line, Clue::Mended, true);
            self.note(line, Clue::MendedAlways, proof == Proof::MendsAll);
            self.note(line, Clue::MendedBest, Some(outcome.score) == best);
            self.note(line, Clue::MendedFamiliarly, is_familiar);
            self.note(line, Clue::MendedInManyWays, !seen.insert(line));
            self.note(line, Clue::MendedByDestination, field == Field::Destination);
            self.note(line, Clue::MendedBySource, field == Field::Source);
            self.note(line, Clue::MendedByTurn, outcome.turn.is_some());
        }
    }

    /// The likeliest first.
    fn order(&self) -> Vec<usize> {
        let score = |degrees: &[f32]| CLUES.iter().map(|row| row.weight * degrees[row.clue as usize]).sum::<f32>();
        let mut lines: Vec<_> = self.degrees.iter().map(|(&line, degrees)| (score(degrees), line)).collect();
        lines.sort_by(|one, other| other.0.total_cmp(&one.0));
        lines.into_iter().map(|(_, line)| line).collect()
    }

    fn holds(&self, line: usize, clue: Clue) -> bool {
        self.degrees[&line][clue as usize] > 0.0
    }

    /// The order in which lines are tried for a repair: the likeliest take turns with those that are odd in themselves.
    /// A wrong value that the IR has too leaves no other trace, and neither does a wrong branch.
    pub fn order_of_search(&self) -> Vec<usize> {
        let order = self.order();
        let having = |clue| Vec::from_iter(order.iter().copied().filter(|&line| self.holds(line, clue)));
        let odd = [Clue::Overwrites, Clue::Overwritten, Clue::Dead, Clue::Twin, Clue::Steers].map(having);
        let mut odd = (0..order.len()).flat_map(|turn| odd.iter().filter_map(move |lines| lines.get(turn)));
        let mut seen = FxHashSet::default();
        let mut lines = Vec::new();
        for &likely in &order {
            lines.push(likely);
            lines.extend(odd.next());
        }
        lines.retain(|&line| seen.insert(line));
        lines
    }

    /// The likeliest first, less those of which nothing can be said.
    pub fn suspects(&self, proposals: &[Proposal]) -> impl Iterator<Item = Suspect> {
        let suspect = |line: usize| {
            let why = CLUES.iter().find_map(|&Row { clue, words, .. }| words.filter(|_| self.holds(line, clue)))?;
            let step = self.case.history.steps.iter().find(|step| step.line == line)?;
            let repair = proposals.iter().find(|proposal| proposal.line == line && proposal.proof == Proof::MendsAll);
            let text = self.case.history.line(step).text.clone();
            Some(Suspect { line, text, why, repair: repair.map(|repair| repair.text.clone()) })
        };
        self.order().into_iter().filter_map(suspect)
    }
}

/// The part of some steps for which something holds.
fn share(steps: &[StepId], holds: impl Fn(StepId) -> bool) -> f32 {
    steps.iter().filter(|&&step| holds(step)).count() as f32 / steps.len() as f32
}

/// A hash of all that an instruction says but for its registers.
fn form(inst: &Inst) -> u64 {
    let mut inst = inst.clone();
    for operand in inst.operands.iter_mut().filter(|operand| operand.registers().is_some()) {
        operand.value = Value::Null;
    }
    FxBuildHasher.hash_one(format!("{:?}", (inst.opcode.mnemonic(), &inst.operands, &inst.modifiers)))
}
