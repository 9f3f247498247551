//! Spreads what is known of some results over the flow, to all steps.
//!
//! Going backwards, a result that the IR does not have is borne out if one that it has is computed from it. And a wrong
//! access is followed to all that leads to it, as far as values of the IR. What is on that way and not borne out is doubtful.
//! Going forwards, each doubtful step counts how many come before it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Case;
use super::accesses::{Access, Accesses};
use super::flow::{Flow, Input, OutputId, Purpose, is_atomic, is_conditional_branch};
use super::matches::{Match, Support};
use crate::history::{History, Register, StepId};
use crate::interpreter::ledger::ValueId;

pub struct Standings {
    pub flow: Flow,
    /// These three have one for each output.
    pub matches: Vec<Match>,
    pub borne_out: Vec<Support>,
    faults_reached: Vec<Faults>,
    pub steps: Vec<Standing>,
    pub all_faults: Faults,
    omits_stores: bool,
}

/// A bit for each line that makes a wrong access. Past 64 lines, they share bits.
pub type Faults = u64;

#[derive(Clone, Copy)]
pub struct Standing {
    pub access: Access,
    /// Whether it only moves values. Its result then is a value of the IR even if it has taken the wrong one.
    pub is_copy: bool,
    /// What speaks for its inputs.
    pub support: Support,
    /// The wrong accesses that it leads to, or is.
    pub faults: Faults,
    pub is_doubtful: bool,
    /// The most doubtful steps on any way to it, itself included.
    pub depth: u32,
    /// Whether it leads to the condition of a branch, by way of no value of the IR.
    pub steers: bool,
}

impl Standings {
    pub fn new(case: &Case, flow: Flow, matches: Vec<Match>, accesses: &Accesses) -> Self {
        let standing = |(step, &access)| Standing {
            access,
            is_copy: is_copy(case.history, &flow, &matches, step),
            support: Support::None,
            faults: 0,
            is_doubtful: false,
            depth: 0,
            steers: false,
        };
        let mut all = Self {
            steps: accesses.of_steps.iter().enumerate().map(standing).collect(),
            borne_out: vec![Support::None; matches.len()],
            faults_reached: vec![0; matches.len()],
            all_faults: 0,
            omits_stores: accesses.omits_stores,
            flow,
            matches,
        };
        let steps = 0..all.steps.len();
        steps.clone().rev().for_each(|step| all.bear_out(case.history, step));
        all.follow_faults(case);
        steps.for_each(|step| all.count_depth(step));
        all
    }

    /// For each wave, the values of the IR that it has at some time.
    pub fn present_values(&self, history: &History) -> Vec<FxHashSet<ValueId>> {
        let mut present = vec![FxHashSet::default(); history.waves.len()];
        for (output, found) in self.flow.outputs.iter().zip(&self.matches) {
            present[history.steps[output.step].wave].extend(&found.ids);
        }
        present
    }

    /// Whether a step is doubtful, and none before it is.
    pub fn is_first(&self, step: StepId) -> bool {
        self.steps[step].is_doubtful && self.steps[step].depth == 1
    }

    /// The outputs of a step that count. A carry or SCC does only where there is no VGPR.
    pub fn results(&self, history: &History, step: StepId) -> Vec<OutputId> {
        let register_of = |id: OutputId| Some(history.steps[step].writes[self.flow.outputs[id].write?].register);
        let those = |test: fn(Register) -> bool| -> Vec<_> {
            self.flow.nodes[step].outputs.clone().filter(|&id| register_of(id).is_some_and(test)).collect()
        };
        let by_preference: [fn(Register) -> bool; 3] = [Register::is_vector, |each| each != Register::Scc, |_| true];
        by_preference.into_iter().map(those).find(|outputs| !outputs.is_empty()).unwrap_or_default()
    }

    /// Whether the results of a step are surely values of the IR.
    pub fn gives_ir_value(&self, history: &History, step: StepId) -> bool {
        self.least(history, step, |id| self.matches[id].support) == Support::Strong
    }

    /// The least that some measure gives the results of a step that are used.
    pub fn least(&self, history: &History, step: StepId, measure: impl Fn(OutputId) -> Support) -> Support {
        let results = self.results(history, step);
        let used = results.iter().filter(|&&id| self.flow.outputs[id].is_used).map(|&id| measure(id)).min();
        used.or(results.iter().map(|&id| measure(id)).max()).unwrap_or_default()
    }

    /// Passes what speaks for the results of a step on to its inputs. The later steps must have been seen.
    fn bear_out(&mut self, history: &History, step: StepId) {
        let Standing { access, is_copy, .. } = self.steps[step];
        let node = &self.flow.nodes[step];
        let stored = self.flow.stored_by(step);
        let own = |id: OutputId| self.matches[id].support.min(if is_copy { Support::Weak } else { Support::Strong });
        let of_data = match (stored, access) {
            (_, Access::WrongData | Access::Stray) => Support::None,
            (Some(_), Access::AsInIr | Access::Repeated) if !is_atomic(history.inst(step)) => Support::Strong,
            (Some(stored), _) => self.borne_out[stored],
            (None, _) => self.least(history, step, |id| own(id).max(self.borne_out[id])),
        };
        let of_address = if self.has_right_address(history, step) { Support::Strong } else { of_data };
        let is_in_same_lanes =
            |id: OutputId| self.matches[id].support == Support::Strong && !self.matches[id].has_other_lanes;
        let has_right_lanes =
            matches!(access, Access::AsInIr | Access::Inexact) || node.outputs.clone().any(is_in_same_lanes);
        for &Input { output, purpose } in &node.inputs {
            let support = match purpose {
                Purpose::Operand | Purpose::Loaded => of_data,
                Purpose::Address => of_address,
                Purpose::Exec if has_right_lanes => of_data.min(Support::Weak),
                Purpose::Exec => Support::None,
            };
            self.borne_out[output] = self.borne_out[output].max(support);
        }
        self.steps[step].support = of_data;
    }

    /// Whether each active lane of a step goes where the IR's does.
    fn has_right_address(&self, history: &History, step: StepId) -> bool {
        matches!(self.steps[step].access, Access::AsInIr | Access::Inexact | Access::WrongData)
            && history.steps[step].accesses_with_all_lanes()
    }

    /// Whether a step makes an access that is known to be wrong, or may be the one that leaves out a store.
    fn is_fault(&self, case: &Case, step: StepId) -> bool {
        let own = &case.history.steps[step];
        let has_right_exec = case.ledger.waves.get(own.wave).is_some_and(|wave| wave.active_masks.contains(&own.exec));
        let stores = self.flow.stored_by(step).is_some();
        match self.steps[step].access {
            Access::WrongData => true,
            // A load may be wider than the IR's, or be made ahead of its condition.
            Access::Stray => stores || own.touches.is_empty(),
            _ => self.omits_stores && stores && !(has_right_exec && own.accesses_with_all_lanes()),
        }
    }

    /// Gives each line with a wrong access a bit, and passes those back to all that leads there.
    fn follow_faults(&mut self, case: &Case) {
        let mut bits_of_lines = FxHashMap::default();
        for step in (0..self.steps.len()).rev() {
            if self.is_fault(case, step) {
                let next = 1 << (bits_of_lines.len() as u32 % Faults::BITS);
                let bit = *bits_of_lines.entry(case.history.steps[step].line).or_insert(next);
                self.steps[step].faults = bit;
                self.steps[step].is_doubtful = true;
                self.all_faults |= bit;
            }
            self.follow_back(case.history, step);
        }
    }

    /// Passes the faults that a step leads to on to its inputs. The later steps must have been seen.
    fn follow_back(&mut self, history: &History, step: StepId) {
        let node = &self.flow.nodes[step];
        let is_fault = self.steps[step].is_doubtful;
        let mut standing = self.steps[step];
        let mut goes_on = is_fault || standing.is_copy;
        for id in node.outputs.clone().filter(|&id| self.faults_reached[id] != 0) {
            standing.faults |= self.faults_reached[id];
            let is_stored_rightly = self.flow.outputs[id].write.is_none() && standing.access == Access::AsInIr;
            let may_be_stored_rightly = is_stored_rightly || standing.access == Access::Inexact;
            let is_unknown = self.matches[id].support == Support::None && !may_be_stored_rightly;
            goes_on |= self.matches[id].support < Support::Strong && !is_stored_rightly;
            standing.is_doubtful |=
                self.borne_out[id] < Support::Strong && (is_unknown || standing.access == Access::Stray);
        }
        standing.steers |= is_conditional_branch(history.inst(step));
        self.steps[step] = standing;

        let has_right_address = self.has_right_address(history, step);
        let has_value = node.outputs.clone().any(|id| self.matches[id].support == Support::Strong);
        for &Input { output, purpose } in &node.inputs {
            let is_relevant = match purpose {
                Purpose::Address => !has_right_address,
                Purpose::Operand | Purpose::Loaded => standing.access != Access::Stray,
                Purpose::Exec => true,
            };
            if goes_on && is_relevant {
                self.faults_reached[output] |= standing.faults;
            }
            self.steps[self.flow.outputs[output].step].steers |=
                standing.steers && !has_value && purpose == Purpose::Operand;
        }
    }

    fn count_depth(&mut self, step: StepId) {
        let node = &self.flow.nodes[step];
        let standing = self.steps[step];
        let is_sound = |id: OutputId| {
            let is_value =
                self.matches[id].support == Support::Strong && !self.steps[self.flow.outputs[id].step].is_copy;
            is_value || self.borne_out[id] == Support::Strong || self.faults_reached[id] == 0
        };
        let unsound = node.inputs.iter().filter(|input| !is_sound(input.output));
        let before = unsound.map(|input| self.steps[self.flow.outputs[input.output].step].depth).max();
        self.steps[step].depth = before.unwrap_or(0) + u32::from(standing.is_doubtful);
    }
}

fn is_copy(history: &History, flow: &Flow, matches: &[Match], step: StepId) -> bool {
    let node = &flow.nodes[step];
    let is_input = |id| node.inputs.iter().any(|input| matches[input.output].ids.contains(id));
    let mut results = node.outputs.clone().map(|output| &matches[output].ids).filter(|ids| !ids.is_empty()).peekable();
    history.inst(step).memory_op().is_some()
        || (results.peek().is_some() && results.all(|ids| ids.iter().any(is_input)))
}
