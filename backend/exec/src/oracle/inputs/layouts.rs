//! Inputs that are about where a tensor ends, which way it runs, and where its indexes lead.
//!
//! The IR does not say how large a grid its sizes call for. But a workgroup past the end stores nothing, so a bisection over
//! the ids finds the last one. That is where masks cut tiles short, and where a matmul's last group of rows is smaller.

use fastrand::Rng;

use super::generator::Generator;
use super::recipe::Indexes;
use super::{Input, SurveyedKernel, is_defined};
use crate::interpreter::Work;
use crate::runtime::stop::Deadline;

/// No workgroup with a larger id is taken to be the last.
const LARGEST_ID: u32 = 4095;
/// A probe is given up once it takes this many times the effort of the first workgroup.
const PROBE_FACTOR: u64 = 4;
/// These inputs are drawn only if a workgroup takes less effort than this.
const CHEAP_WORKGROUP: u64 = 400_000;

#[derive(Clone, Copy)]
pub enum Layout {
    /// The strides are negative, which tells a sign extension from a zero extension.
    Flipped,
    /// Most loaded indexes are the same.
    Crowded,
    /// Only the last workgroup runs, of extents that are at most this large.
    LastWorkgroup(u64),
    /// One far workgroup runs, of a tensor whose offsets need all of 32 bits.
    Vast,
}

const LAYOUTS: [Layout; 5] =
    [Layout::Flipped, Layout::Crowded, Layout::Vast, Layout::LastWorkgroup(700), Layout::LastWorkgroup(3000)];
/// The extents of a vast tensor with rows, and of one without.
const VAST_EXTENTS: [u64; 2] = [1 << 20, 1 << 29];
/// The ids that are tried for it have this many bits, until one stores something.
const VAST_ID_BITS: [u32; 3] = [19, 14, 9];
const FLIPPED_EXTENT: u64 = 300;

impl Generator {
    /// The layouts that are worth an input for this kernel.
    pub(super) fn layouts(&self, target: SurveyedKernel) -> impl Iterator<Item = Layout> {
        let is_cheap = self.workgroup_effort.is_some_and(|effort| effort < CHEAP_WORKGROUP);
        let has_free_grid = self.plan.grid.is_none() && target.survey.group_ids.contains(&true);
        let suits = move |layout: &Layout| match layout {
            Layout::Flipped => target.survey.roles.has_strides(),
            Layout::Crowded => target.survey.has_atomics,
            Layout::LastWorkgroup(_) | Layout::Vast => has_free_grid,
        };
        LAYOUTS.into_iter().filter(move |layout| self.has_stored && is_cheap && suits(layout))
    }

    pub(super) fn input_with_layout(&mut self, layout: Layout, target: SurveyedKernel, deadline: Deadline) -> Input {
        match layout {
            Layout::Flipped => {
                let mut recipe = self.ragged_recipe(target, FLIPPED_EXTENT);
                recipe.sizes.are_strides_negative = true;
                recipe.workgroups.run_only(target.survey.second_workgroup());
                self.run(target, recipe, self.limit(deadline))
            }
            Layout::Crowded => {
                let mut recipe = self.full_recipe(target);
                recipe.sizes.indexes = Indexes::Crowded;
                self.run(target, recipe, self.limit(deadline))
            }
            Layout::LastWorkgroup(extent) => {
                let first = self.run(target, self.ragged_recipe(target, extent), self.limit(deadline));
                if is_busy(&first) { self.in_last_workgroup(target, first, deadline) } else { first }
            }
            Layout::Vast => self.in_vast_tensor(target, deadline),
        }
    }

    fn in_vast_tensor(&mut self, target: SurveyedKernel, deadline: Deadline) -> Input {
        let survey = target.survey;
        let [with_rows, without_rows] = VAST_EXTENTS;
        let recipe = self.ragged_recipe(target, if survey.roles.has_strides() { with_rows } else { without_rows });
        let axis = survey.group_ids.iter().position(|&is_read| is_read).unwrap_or_default();
        let mut rng = Rng::with_seed(recipe.size_draw.seed);
        let mut with_id_of = |bits: u32| {
            let mut id = [0; 3];
            id[axis] = rng.u32(1 << (bits - 1)..1 << bits).min(survey.most_workgroups[axis] - 1);
            let mut recipe = recipe.clone();
            recipe.workgroups.run_only(id);
            self.run(target, recipe, self.limit(deadline))
        };
        let [farther @ .., nearest] = VAST_ID_BITS;
        farther.into_iter().map(&mut with_id_of).find(is_busy).unwrap_or_else(|| with_id_of(nearest))
    }

    /// An axis on which even the largest id stores something has no end, and keeps its first id.
    fn in_last_workgroup(&mut self, target: SurveyedKernel, first: Input, deadline: Deadline) -> Input {
        let limit = Work { effort: PROBE_FACTOR * first.expected.spent.effort, ..self.limit(deadline) };
        let recipe = first.recipe.clone();
        let mut probe = |mut id: [u32; 3], axis: usize, position: u32| {
            id[axis] = position;
            let mut recipe = recipe.clone();
            recipe.workgroups.run_only(id);
            Some(self.run(target, recipe, limit)).filter(is_busy)
        };
        let mut last = first;
        let mut id = [0; 3];
        for axis in (0..3).filter(|&axis| target.survey.group_ids[axis]) {
            let mut idle = LARGEST_ID.min(target.survey.most_workgroups[axis] - 1);
            if probe(id, axis, idle).is_some() {
                continue;
            }
            while idle - id[axis] > 1 {
                // Most grids are far smaller than the largest.
                let middle = id[axis].midpoint(idle).min(4 * (id[axis] + 1));
                match probe(id, axis, middle) {
                    Some(busy) => (last, id[axis]) = (busy, middle),
                    None => idle = middle,
                }
            }
        }
        last
    }
}

fn is_busy(input: &Input) -> bool {
    is_defined(&input.expected) && input.expected.has_stored()
}
