//! Finds out how ordinary a fault is, so that one which needs a signalling NaN does not hide one that needs nothing.
//!
//! A fault is confined to a [special case](FloatCase) if that explains all its mismatches, as the sign of zero may. It is also
//! confined to one if it goes away when the input has ordinary floats in their place.

use std::sync::Arc;

use super::inputs::{Input, Plainer};
use super::outcome::{Difference, RunOutcome};
use super::runs::Runs;
use super::{FloatCase, FloatCases};

/// An input on which the code is wrong.
pub struct Fault {
    /// The number of the input that it was made from.
    pub number: usize,
    pub input: Arc<Input>,
    pub difference: Difference,
}

impl Fault {
    /// The special cases that it is confined to, once its input is [plain](Self::made_plain).
    pub fn cases(&self) -> FloatCases {
        let explaining = self.difference.comparison.explaining_cases();
        if !explaining.is_empty() || self.difference.is_of_timing() {
            return explaining;
        }
        let mut needed = self.input.float_cases.clone();
        if needed.contains(&FloatCase::SignallingNan) {
            needed.remove(&FloatCase::Nan);
        }
        needed
    }

    /// Whether the rarest case that it is confined to is more ordinary than the other's. To have none is the most ordinary.
    pub fn is_plainer_than(&self, other: &Self) -> bool {
        self.cases().last() < other.cases().last()
    }

    /// The same fault on an input that has only the special floats which it needs.
    ///
    /// It is `None` if it needs those of a `known` fault, and so is likely to be that one again.
    pub fn made_plain(mut self, known: &FloatCases, runs: &mut Runs, plainer: Plainer) -> Option<Self> {
        if self.difference.is_of_timing() || !self.difference.comparison.explaining_cases().is_empty() {
            return Some(self);
        }
        if !self.do_without(known, runs, plainer) {
            return None;
        }
        let all = self.input.float_cases.clone();
        if !self.do_without(&all, runs, plainer) && all.len() > 1 {
            for case in all.into_iter().rev() {
                self.do_without(&FloatCases::from([case]), runs, plainer);
            }
        }
        Some(self)
    }

    /// Takes these cases out of the input if the code is still wrong then. Returns whether the input is now free of them.
    fn do_without(&mut self, cases: &FloatCases, runs: &mut Runs, plainer: Plainer) -> bool {
        if self.input.float_cases.is_disjoint(cases) {
            return true;
        }
        let Some(input) = plainer(&self.input, cases) else { return false };
        let RunOutcome::Differs(difference) = runs.run(self.number, &input.expected) else { return false };
        self.input = input;
        self.difference = difference;
        true
    }
}
