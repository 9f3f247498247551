//! Names the step that is to blame, given the moment at which right turns to wrong.

use std::ops::Range;

use gcndbg_exec::{Judgement, Mismatch, Subject, UndefPolicy, Verdict};
use gcndbg_passes::StepRef;

use super::locate::{Located, Versions, locate};
use super::{Cause, Culprit, Evidence, Moment, Stages, departure};
use crate::StepSummary;

/// Why the steps that build the first DAGs cannot be told apart.
const BUILT_TOGETHER: &str = "each builds a part of the program, and none can be run without the others";
/// How many wrong dwords are followed back, until one leads to a step.
const MOST_FOLLOWED: usize = 4;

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
    let judgement = judgements[&(suspects.end - 1)].clone();
    let mismatch = judgement.mismatches.first().or(last.mismatches.first());
    let mut among = None;
    let mut step = match steps(suspects.clone())[..] {
        [only] => only,
        [first, .., last] => {
            let ends = [first, last].map(StepSummary::from);
            let is_built = moments[suspects.clone()] == [Moment::Built];
            let likeliest = if is_built { likeliest_build(stages, &judgement) } else { None };
            let Some(likeliest) = likeliest else {
                let mut within = judgements.range(suspects).map(|(_, judgement)| judgement);
                let unknown = within.find(|judgement| judgement.verdict == Verdict::Unknown);
                let why = unknown.map_or(BUILT_TOGETHER, |judgement| &judgement.reason);
                return Ok((Cause::Range(ends, why.into()), runs));
            };
            among = Some(ends);
            likeliest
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
    let work_item = mismatch.map_or(vec![0], |mismatch| mismatch.work_item.clone());
    let values = stages.values(step, &work_item, undef_policy)?;
    let evidence = Evidence::new(&values, work_item, step.dag().is_some(), mismatch);
    let comes_true = comes_true.and_then(|positions| steps(positions).pop()).map(StepSummary::from);
    Ok((Cause::Step(Box::new(Culprit { step: step.into(), evidence, judgement, comes_true, among })), runs))
}

/// Of the steps that build the first form of the program, the one that the wrong dwords of this judgement lead back to.
fn likeliest_build<'a>(stages: &Stages<'a>, judgement: &Judgement) -> Option<StepRef<'a>> {
    judgement.mismatches.iter().take(MOST_FOLLOWED).find_map(|mismatch| first_astray(stages, mismatch))
}

/// The building step in whose part the values that lead to this dword depart from the IR's.
fn first_astray<'a>(stages: &Stages<'a>, mismatch: &Mismatch) -> Option<StepRef<'a>> {
    let steps = stages.steps_to(Moment::Built);
    let selection = stages.selection_of(steps.first()?.function()?)?;
    let trace = |moment| {
        let version = stages.version(moment).ok()?;
        stages.checker.trace(&version, &mismatch.work_item, UndefPolicy::Benign).ok()
    };
    let traces = [trace(Moment::Before(selection.index))?, trace(Moment::Built)?];
    let [right, wrong] =
        traces.each_ref().map(|all| all.iter().filter(|record| record.is_active()).collect::<Vec<_>>());
    let record = match departure::find([&right, &wrong], mismatch) {
        [Some(position), _] => right[position],
        [None, position] => wrong[position?],
    };
    match &record.subject {
        Subject::Node(function, block, _) => steps.into_iter().find(|build| {
            build.function() == Some(function) && build.dag().is_some_and(|history| history.after().block() == *block)
        }),
        Subject::Instruction(function, _) => stages.selection_of(function),
        Subject::Line(_) => None,
    }
}
