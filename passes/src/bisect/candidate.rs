//! The steps of a compilation among which the search looks.

use crate::{Compilation, Name, Pass, StepKind, Tick};

/// A step that did something and can be turned off.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub id: String,
    pub tick: Tick,
    pub role: Role,
    pub function: Option<Name>,
}

/// What kind of step a candidate is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Pass,
    /// Instruction selection or a combiner, where one combine is a narrower answer than the pass.
    PassWithCombines,
    Combine,
}

impl Candidate {
    /// The candidates of a compilation, in order.
    pub fn all_in(compilation: &Compilation) -> Vec<Self> {
        // An outside llc only counts the visits of its combiner, over all functions.
        let has_loose_visits = compilation.steps().any(|step| step.kind().is_combine() && step.function().is_none());
        let applied = compilation.steps().filter(|step| {
            let ending = step.ending();
            ending.optional && !ending.skipped && (ending.changed || ending.failed)
        });
        let candidates = applied.map(|step| {
            let role = match step.kind() {
                StepKind::MachinePass if has_loose_visits && step.pass().is_some_and(Pass::is_selection) => {
                    Role::PassWithCombines
                }
                kind if kind.is_combine() => Role::Combine,
                _ if step.descendants().any(|inner| inner.kind().is_combine()) => Role::PassWithCombines,
                _ => Role::Pass,
            };
            Self { id: step.id(), tick: step.tick(), role, function: step.function().map(Name::from) }
        });
        candidates.collect()
    }
}
