//! Which steps the tree shows. It is walked from a step, so that nothing here grows with the compilation.

use std::collections::HashMap;
use std::iter::from_fn;

use gcndbg_passes::{Compilation, Phase, StepIndex, StepKind, StepRef, Subject};

/// A pass with more steps than this inside it begins folded, and so do its phases.
const MOST_UNFOLDED: u32 = 1000;

#[derive(Default)]
pub struct Outline {
    pub show_unchanged: bool,
    /// The steps that the user has unfolded (true) or folded (false).
    pub folds: HashMap<StepIndex, bool>,
    /// The step that was last gone to, and those that it lies in. They are shown even if they changed nothing.
    revealed: Vec<StepIndex>,
}

impl Outline {
    /// Shows this step, in place of the last one that was revealed, and unfolds those that it lies in.
    pub fn reveal(&mut self, step: Option<StepRef>) {
        self.revealed = step.into_iter().flat_map(StepRef::lineage).map(|step| step.index).collect();
        self.folds.extend(self.revealed.iter().skip(1).map(|&index| (index, true)));
    }

    /// The steps that are shown from `next` on, which must not lie in a folded one.
    pub fn starting_at<'a>(
        &self,
        compilation: &'a Compilation,
        mut next: StepIndex,
    ) -> impl Iterator<Item = StepRef<'a>> {
        let walk = from_fn(move || {
            let step = compilation.get(next)?;
            next = if self.is_open(step) { StepIndex(next.0 + 1) } else { step.end() };
            Some(step)
        });
        walk.filter(|&step| self.shows(step))
    }

    /// The steps that are shown before `end`, nearest first.
    pub fn before<'a>(&self, compilation: &'a Compilation, mut end: StepIndex) -> impl Iterator<Item = StepRef<'a>> {
        let walk = from_fn(move || {
            let last = compilation.get(StepIndex(end.0.checked_sub(1)?))?;
            let step = last.lineage().filter(|&step| !self.is_open(step)).last().unwrap_or(last);
            end = step.index;
            Some(step)
        });
        walk.filter(|&step| self.shows(step))
    }

    /// Whether the steps inside this one are shown. Legalization and selection touch nearly every node, so they begin
    /// folded. So does the step that holds the combiner visits of an outside llc.
    pub fn is_unfolded(&self, step: StepRef) -> bool {
        let is_large = |pass: StepRef| pass.end().0 - pass.index.0 > MOST_UNFOLDED;
        let begins_folded = || match step.subject() {
            _ if step.lineage().last().is_some_and(is_large) => true,
            Subject::Phase { phase, .. } => matches!(phase, Phase::Legalize | Phase::Select),
            _ => step.function().is_none() && step.kind() == StepKind::MachinePass,
        };
        has_children(step) && self.folds.get(&step.index).copied().unwrap_or_else(|| !begins_folded())
    }

    fn shows(&self, step: StepRef) -> bool {
        self.show_unchanged || step.ending().is_eventful() || !step.has_ended() || self.revealed.contains(&step.index)
    }

    fn is_open(&self, step: StepRef) -> bool {
        self.shows(step) && self.is_unfolded(step)
    }
}

pub fn has_children(step: StepRef) -> bool {
    step.end().0 > step.index.0 + 1
}
