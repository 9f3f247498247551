//! Judges a launch that is too large for one run, and cuts a failing one down.
//!
//! The first workgroup tells what one costs. If the whole grid would pass the limits of a run, its workgroups run in
//! batches, on all cores. They are a [sample](super::sample) if their steps together would pass the step limit.
//!
//! Each batch begins with the launch's own buffers, so what a workgroup leaves for a later one is seen only within a batch.

use std::sync::atomic::{AtomicUsize, Ordering};

use gcndbg_isa::Refusal;
use rayon::prelude::*;

use super::kernel_checker::KernelChecker;
use super::{Criteria, Interrupted, Judgement, Verdict, sample};
use crate::emulator::LoadedKernel;
use crate::runtime::dispatch::Workgroup;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Launch, LaunchPlan, work_items};
use crate::runtime::stop::{Limit, MOST_MEGABYTES, Stop};
use crate::text::{self, count};

/// So few workgroups always run together. A sample has no fewer, which covers the corners of a grid.
const FEW_WORKGROUPS: usize = 8;
/// The effort that a sample may take, for each step of the limit. A matrix instruction is one step, and much effort.
const SAMPLE_EFFORT_PER_STEP: u64 = 3;
/// What a batch may take. The interpreter needs about 25 bytes for each that is touched.
const BATCH_STEPS: u64 = 1 << 18;
const BATCH_BYTES: usize = 1 << 20;
/// A whole grid is tried in one run only if, to go by its first workgroup, it touches no more than this.
const MOST_BYTES_OF_WHOLE_RUN: usize = (MOST_MEGABYTES << 20) / 4;
/// A given grid of more work-items is sampled where its inputs are generated, since those are many.
const MOST_ITEMS_ON_GENERATED_INPUTS: u64 = 1 << 16;

/// The workgroups that run, in the order in which they do.
pub struct Batches {
    pub batches: Vec<Vec<[u32; 3]>>,
    /// How many the launch asks for.
    total: usize,
}

/// How many workgroups of the batches have been judged, and how many there are.
#[derive(Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

/// Gives a large grid a sample, if the plan leaves inputs to generate. Returns what then goes unchecked.
pub fn sample_for_generated_inputs(plan: &mut LaunchPlan, kernel: &Kernel, criteria: &Criteria) -> Option<String> {
    let is_open = !plan.is_complete() && plan.only.is_empty() && !criteria.all_workgroups;
    let grid = plan.grid.filter(|&grid| is_open && work_items(grid) > MOST_ITEMS_ON_GENERATED_INPUTS)?;
    let workgroup = plan.workgroup_near([kernel.flat_workgroup_size.max, 1, 1], kernel);
    let launch = plan.with_sizes(grid, workgroup);
    plan.workgroup = Some(workgroup);
    plan.only = sample::in_order_of_interest(&launch, criteria.seed).take(FEW_WORKGROUPS).collect();
    plan.only.sort_by_key(|&[x, y, z]| [z, y, x]);
    Some(left_out(plan.only.len(), Workgroup::all(&launch).count()))
}

/// As in "all 16 workgroups" or "a sample of 8 of the 4096 workgroups".
pub fn workgroups_run(chosen: usize, total: usize) -> String {
    let which = if chosen < total { format!("a sample of {chosen} of the") } else { "all".into() };
    format!("{which} {}", count(total, "workgroup"))
}

fn left_out(sampled: usize, total: usize) -> String {
    let others = count(total - sampled, "workgroup");
    format!("{others}, since a sample of {sampled} ran: name others with --only, or ask for --all-workgroups")
}

impl KernelChecker {
    /// `None` if the launch can run whole, or if not even one workgroup can.
    pub(super) fn plan_batches(&self) -> Option<Batches> {
        let launch = self.plan.as_complete_launch().filter(|_| self.kernel.call.is_none())?;
        let total = Workgroup::all(&launch).count();
        let first = Workgroup::all(&launch).next().filter(|_| total > FEW_WORKGROUPS)?;
        let probe = self.on(Launch { only: vec![first.id], ..launch.clone() }).first_input()?;
        if probe.expected.stop.is_some() {
            return None;
        }
        let steps = probe.expected.spent.steps.max(1);
        let bytes = probe.expected.bytes_touched.max(1);
        let affordable = (self.criteria.step_limit / steps) as usize;
        if total <= affordable && total * bytes <= MOST_BYTES_OF_WHOLE_RUN {
            let stop = &self.first_input()?.expected.stop;
            if !matches!(stop, Some(Stop::Limit(Limit::Steps(_) | Limit::MegabytesTouched(_)))) {
                return None;
            }
        }
        let ids: Vec<_> = if total <= affordable || self.criteria.all_workgroups || !launch.only.is_empty() {
            Workgroup::all(&launch).map(|group| group.id).collect()
        } else {
            let budget = self.criteria.step_limit.saturating_mul(SAMPLE_EFFORT_PER_STEP);
            let size = affordable.min((budget / probe.expected.spent.effort.max(1)) as usize).max(FEW_WORKGROUPS);
            sample::in_order_of_interest(&launch, self.criteria.seed).take(size).collect()
        };
        let batch_steps = BATCH_STEPS.min(self.criteria.step_limit / 2);
        let size = ((batch_steps / steps) as usize).min(BATCH_BYTES / bytes).min(ids.len() / FEW_WORKGROUPS).max(1);
        Some(Batches { batches: ids.chunks(size).map(<[_]>::to_vec).collect(), total })
    }

    /// The first `wrong` in the order of the batches, or else the worst verdict.
    pub(super) fn judge_batches(
        &self,
        Batches { batches, total }: &Batches,
        loaded: &LoadedKernel,
        refusals: &[Refusal],
        interrupted: Interrupted,
    ) -> Judgement {
        let launch = self.plan.as_complete_launch().expect("only such a plan has batches");
        let judge = |ids: &[[u32; 3]]| {
            self.on(Launch { only: ids.to_vec(), ..launch.clone() }).judge_whole(loaded, refusals, interrupted)
        };
        let chosen = batches.iter().map(Vec::len).sum();
        self.progress.total.store(chosen, Ordering::Relaxed);
        self.progress.done.store(0, Ordering::Relaxed);
        let mut judgements = Vec::new();
        // Rounds keep the order, so that the same workgroup is found with any number of cores.
        for round in batches.chunks(rayon::current_num_threads()) {
            let judged: Vec<_> = round.par_iter().map(|ids| judge(ids)).collect();
            self.progress.done.fetch_add(round.iter().map(Vec::len).sum(), Ordering::Relaxed);
            if interrupted() {
                return Judgement::interrupted();
            }
            for (ids, judgement) in round.iter().zip(judged) {
                if judgement.verdict == Verdict::Wrong {
                    return narrowed(ids, judgement, &launch, judge);
                }
                judgements.push(judgement);
            }
        }
        merged(judgements, chosen, *total)
    }
}

/// Halves a batch for as long as one half is wrong too.
fn narrowed(
    ids: &[[u32; 3]],
    judgement: Judgement,
    launch: &Launch,
    judge: impl Fn(&[[u32; 3]]) -> Judgement,
) -> Judgement {
    if let [id] = ids {
        let name = text::workgroup_id(&id[..launch.dimensions()]);
        return Judgement { reason: format!("{}, in workgroup {name}", judgement.reason), ..judgement };
    }
    let (early, late) = ids.split_at(ids.len() / 2);
    match [early, late].into_iter().map(|half| (half, judge(half))).find(|(_, own)| own.verdict == Verdict::Wrong) {
        Some((half, own)) => narrowed(half, own, launch, judge),
        None => judgement,
    }
}

/// One judgement for batches of which none is wrong. A batch that agrees and runs little, as one past the end of the data
/// does, takes nothing from the others.
fn merged(judgements: Vec<Judgement>, chosen: usize, total: usize) -> Judgement {
    let assumptions = judgements.iter().flat_map(|each| each.assumptions.iter().cloned()).collect();
    let rank = |each: &Judgement| {
        let is_undefined = each.verdict == Verdict::Undefined && !each.agrees();
        (is_undefined, !each.agrees(), each.verdict == Verdict::Right, each.instructions_reached)
    };
    let mut judgement = judgements.into_iter().rev().max_by_key(rank).expect("there is a batch");
    if judgement.verdict == Verdict::Right {
        judgement.reason = format!("the code agrees with the IR in {}", workgroups_run(chosen, total));
    }
    judgement.not_checked.extend((chosen < total).then(|| left_out(chosen, total)));
    judgement.not_checked.push("what a workgroup leaves for a later one, since they ran apart".into());
    Judgement { assumptions, ..judgement }
}
