//! One workgroup's run of the final code.

use std::collections::HashMap;

use gcndbg_exec::history::{End, History, StepId};
use gcndbg_exec::{Finding, Judgement, StageChecker, WorkgroupChoice};

use super::LineCounts;

pub struct CodeRun {
    pub history: History,
    pub kernel: Option<String>,
    /// Where the run goes wrong, if it does so in this workgroup.
    pub failure: Option<FailingStep>,
}

pub struct FailingStep {
    pub step: StepId,
    pub lane: usize,
    /// What is wrong there, as a clause.
    pub what: String,
}

impl CodeRun {
    pub(crate) fn new(checker: &StageChecker, judgement: &Judgement, choice: WorkgroupChoice) -> Result<Self, String> {
        let history = checker.history(choice)?;
        let end = history.steps.len();
        let wrong_store = checker.mismatches().iter().find_map(|mismatch| {
            let stores = (mismatch.address..)
                .take(size_of::<u32>())
                .filter_map(|byte| Some((history.last_store(byte, end)?, byte)));
            let (step, byte) = stores.max()?;
            let what = format!("the IR stores {}, not {}", mismatch.expected_value, mismatch.actual_value);
            Some(FailingStep { step, lane: history.steps[step].lane_at(byte)?, what })
        });
        let in_first_lane = |step: StepId, what: &str| {
            // With no lane on, this is lane 0.
            let lane = history.steps[step].exec.trailing_zeros() % u64::BITS;
            FailingStep { step, lane: lane as usize, what: what.into() }
        };
        let stop = || match &history.end {
            End::Stopped(why) => Some(in_first_lane(end.checked_sub(1)?, why)),
            _ => None,
        };
        let of_finding = |finding: &Finding| {
            let step = history.steps.iter().position(|step| finding.lines.last() == Some(&step.line))?;
            Some(in_first_lane(step, &finding.text))
        };
        let finding = || judgement.findings.iter().filter(|finding| !finding.is_disputed).find_map(of_finding);
        let failure = wrong_store.or_else(stop).or_else(finding);
        Ok(Self { history, kernel: judgement.kernel.as_deref().map(String::from), failure })
    }

    /// As in "workgroup (2, 0)".
    pub fn workgroup_in_words(&self) -> String {
        let axes: Vec<_> = self.history.workgroup.iter().map(u32::to_string).collect();
        if let [only] = &axes[..] { format!("workgroup {only}") } else { format!("workgroup ({})", axes.join(", ")) }
    }

    pub fn line_counts(&self) -> LineCounts {
        let mut counts = HashMap::new();
        self.history.steps.iter().for_each(|step| *counts.entry(step.line - 1).or_default() += 1);
        let waves = match self.history.waves.len() {
            1 => "the wave".into(),
            count => format!("the {count} waves"),
        };
        let runner = format!("{waves} of {}", self.workgroup_in_words());
        LineCounts { runner, counts, is_complete: self.history.end != End::Cut }
    }
}
