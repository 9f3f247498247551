//! Names the step that is to blame, given the moment at which right turns to wrong.

use std::ops::Range;

use gcndbg_exec::{Judgement, UndefPolicy, Verdict};
use gcndbg_passes::StepRef;

use super::locate::{Located, Versions, locate};
use super::{Cause, Culprit, Evidence, Moment, Stages};
use crate::StepSummary;

/// Why the steps that build the first DAGs cannot be told apart.
const BUILT_TOGETHER: &str = "each builds a part of the program, and none can be run without the others";

/// Searches the moments for the cause. `last` is the judgement of the last moment, which is bad. Also returns each
/// step that was run, with its verdict.
pub fn find_cause(
    stages: &Stages,
    moments: &[Moment],
    versions: Versions,
    last: &Judgement,
) -> Result<(Cause, Vec<(String, Verdict)>), String> {
    let Located { suspects, comes_true, judgements } = locate(stages, moments, versions, last);
    let steps = |positions: Range<usize>| -> Vec<StepRef> {
        moments[positions].iter().flat_map(|&moment| stages.steps_to(moment)).collect()
    };
    let runs = judgements
        .iter()
        .filter_map(|(&position, judgement)| Some((steps(position..position + 1).last()?.id(), judgement.verdict)))
        .collect();
    let mut step = match steps(suspects.clone())[..] {
        [only] => only,
        [first, .., last] => {
            let unknown = judgements.range(suspects).find(|(_, judgement)| judgement.verdict == Verdict::Unknown);
            let why = unknown.map_or(BUILT_TOGETHER, |(_, judgement)| &judgement.reason);
            return Ok((Cause::Range([first.into(), last.into()], why.into()), runs));
        }
        [] => return Err("the recording has no instruction selection".into()),
    };
    let undef_policy = if comes_true.is_some() { UndefPolicy::Adversarial } else { UndefPolicy::Benign };
    // A phase also edits its DAG between its rewrites. If that is wrong before the rewrite begins, the fault is the phase's.
    if let Some(phase) = step.parent().filter(|phase| phase.dag().is_some()) {
        let before = versions(suspects.start.saturating_sub(1), Moment::Before(step.index))?;
        if stages.checker.judge(&before, undef_policy).verdict == Verdict::Wrong {
            step = phase;
        }
    }
    let judgement = judgements[&(suspects.end - 1)].clone();
    let first_mismatch = judgement.mismatches.first().or(last.mismatches.first());
    let work_item = first_mismatch.map_or(vec![0], |mismatch| mismatch.work_item.clone());
    let values = stages.values(step, &work_item, undef_policy)?;
    let evidence = Evidence::new(&values, work_item, step.dag().is_some());
    let comes_true = comes_true.and_then(|positions| steps(positions).pop()).map(StepSummary::from);
    Ok((Cause::Step(Box::new(Culprit { step: step.into(), evidence, judgement, comes_true })), runs))
}
