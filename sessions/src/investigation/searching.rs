//! An investigation's searches for what cures a fault: its bisection, and the trials of workarounds.

use std::sync::Arc;

use gcndbg_passes::Workaround;

use crate::bisect::oracle::BisectionPlan;
use crate::judge::variants::BaseCheck;
use crate::workarounds::trials::TrialPlan;
use crate::{Bisection, BisectionResult, BisectionState, Command, Investigation, Judge, Recipe, WorkaroundTrials};

impl Investigation {
    pub fn bisection(&self) -> Option<&Bisection> {
        self.bisection.as_ref()
    }

    /// Lets the session's bisection go on from its marks, with its judge taken as the user's own.
    pub fn resume_bisection(&mut self) {
        self.own_judge = self.session.bisection().map(|(judge, _)| judge.clone());
    }

    /// Runs the session's bisection, or else one by the built-in judge. Returns nothing unless that comes to a finding.
    pub fn await_bisection(&mut self) -> Option<Arc<BisectionResult>> {
        if self.bisection.is_none() {
            self.apply(Command::Bisect(Judge::Check));
        }
        self.settle();
        match &self.bisection.as_ref()?.state {
            BisectionState::Done(result) => Some(Arc::clone(result)),
            _ => None,
        }
    }

    /// What the judge's command has printed since the last call.
    pub fn take_judge_output(&mut self) -> String {
        self.bisection.as_mut().map(|bisection| std::mem::take(&mut bisection.printed)).unwrap_or_default()
    }

    /// Starts to try the workarounds that suit the subtarget, or returns nothing if the compilation has not ended. If
    /// the input is source, those that act in clang need its `recipe`.
    pub fn try_workarounds(
        &mut self,
        judge: Judge,
        workarounds: Vec<Workaround>,
        recipe: Option<Recipe>,
    ) -> Option<WorkaroundTrials> {
        let plan = TrialPlan {
            worker: self.worker.clone(),
            source: Arc::clone(self.session.source()),
            recipe,
            base: self.finished()?,
            judge,
            built_in: self.verdicts.judge(&self.session),
        };
        Some(WorkaroundTrials::start(plan, workarounds))
    }

    /// Starts the bisection if that is due, and takes in one update. Returns whether there was any.
    pub(super) fn advance_bisection(&mut self, wait: bool) -> bool {
        let Some((judge, marks)) = self.session.bisection() else { return false };
        // The built-in judge needs its verdict on the compilation as it stands, to know which kernels are at fault.
        let needs_check = *judge == Judge::Check;
        if needs_check && !self.verdicts.wants_checks() {
            self.verdicts.want_checks();
            return true;
        }
        let Some(base) = self.finished() else { return false };
        if needs_check && self.is_checking() {
            return false;
        }
        let Some(bisection) = &mut self.bisection else { return false };
        if bisection.is_due() {
            let check = if needs_check { self.verdicts.check(&self.session).cloned() } else { None };
            bisection.start(BisectionPlan {
                worker: self.worker.clone(),
                source: Arc::clone(self.session.source()),
                base,
                judge: judge.clone(),
                may_run: self.own_judge.as_ref() == Some(judge),
                check: check.map(|result| BaseCheck { judge: self.verdicts.judge(&self.session), result }),
                marks: marks.to_vec(),
            });
        }
        bisection.absorb(wait, |mark| self.session.apply(Command::Mark(mark)))
    }
}
