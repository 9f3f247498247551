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

    /// The same fault on an input that has only the special floats which it needs.
    ///
    /// It is `None` if it needs those of a `known` fault, and so is likely to be that one again.
    pub fn made_plain(mut self, known: &FloatCases, runs: &mut Runs, plainer: Plainer) -> Option<Self> {
        if self.difference.is_of_timing() || !self.difference.comparison.explaining_cases().is_empty() {
            return Some(self);
        }
        let mut is_needless = |fault: &mut Self, cases: &FloatCases| {
            if fault.input.float_cases.is_disjoint(cases) {
                return true;
            }
            let Some(input) = plainer(&fault.input, cases) else { return false };
            let RunOutcome::Differs(difference) = runs.run(fault.number, &input.expected) else { return false };
            *fault = Self { number: fault.number, input, difference };
            true
        };
        if !is_needless(&mut self, known) {
            return None;
        }
        let all = self.input.float_cases.clone();
        if !is_needless(&mut self, &all) && all.len() > 1 {
            all.into_iter().rev().for_each(|case| _ = is_needless(&mut self, &FloatCases::from([case])));
        }
        Some(self)
    }
}
