//! Inputs that are about where a tensor ends, which way it runs, and where its indexes lead.
//!
//! The IR does not say how large a grid its sizes call for. But a workgroup past the end stores nothing, so a bisection over
//! the ids finds the last one. That is where masks cut tiles short, and where a matmul's last group of rows is smaller. The
//! workgroups on the way there are inputs too, and so is the first one past the end.

use fastrand::Rng;

use super::generator::Generator;
use super::recipe::{Indexes, Recipe, Sizes, Variety};
use super::{Input, SurveyedKernel, is_defined};
use crate::interpreter::Work;
use crate::runtime::stop::Deadline;

/// No workgroup with a larger id is taken to be the last.
const LARGEST_ID: u32 = 4095;
/// A probe is given up once it takes this many times the effort of the first workgroup.
const PROBE_FACTOR: u64 = 4;
/// The bound of loops in the search for the last workgroup, which takes many runs.
const SEARCH_BOUND: u64 = 16;
/// These inputs are drawn only if a workgroup takes less effort than this.
const CHEAP_WORKGROUP: u64 = 400_000;

#[derive(Clone, Copy)]
pub enum Layout {
    /// The strides are negative, which tells a sign extension from a zero extension.
    Flipped,
    /// Most loaded indexes are the same.
    Crowded,
    /// One workgroup runs at a time, on the way to the last of extents that are at most this large.
    LastWorkgroup(u64, Variety),
    /// One far workgroup runs, of a tensor whose offsets need all of 32 bits.
    Vast,
    /// The same with a count as large, which only a loop that strides by the whole grid gets through.
    VastCount,
    /// All sizes are zero, so that each mask is off in every lane.
    Empty,
    /// Loops have this bound. An unrolled or pipelined loop has other code for each count of its last trips.
    Tail(u64),
}

const LAYOUTS: [Layout; 5] = [Layout::Empty, Layout::Flipped, Layout::Crowded, Layout::Vast, Layout::VastCount];
const ENDS: [Layout; 2] = [Layout::LastWorkgroup(700, Variety::Ragged), Layout::LastWorkgroup(3000, Variety::Ragged)];
/// A kernel that finds its tile by dividing has many more ways to go wrong at the end.
const ENDS_FOR_DIVISIONS: [Layout; 3] = [
    Layout::LastWorkgroup(24, Variety::Ragged),
    Layout::LastWorkgroup(4096, Variety::Scattered),
    Layout::LastWorkgroup(400, Variety::Ragged),
];
/// The bounds of the tails: a little past each count of tiles of 32 from two to six, and some on other parts of a tile.
const TAIL_BOUNDS: [u64; 8] = [68, 92, 100, 108, 132, 148, 164, 196];
/// The extents of a vast tensor with rows, and of one without.
const VAST_EXTENTS: [u64; 2] = [1 << 20, Sizes::VAST];
/// The ids that are tried for it have this many bits, until one stores something.
const VAST_ID_BITS: [u32; 4] = [21, 19, 14, 9];
/// A vast count is given up at this effort.
const VAST_COUNT_EFFORT: u64 = 200_000;
const FLIPPED_EXTENT: u64 = 300;
const TAIL_EXTENT: u64 = 256;

impl Generator {
    /// The layouts that are worth an input for this kernel.
    pub(super) fn layouts(&self, target: SurveyedKernel) -> impl Iterator<Item = Layout> {
        let is_cheap = self.workgroup_effort.is_some_and(|effort| effort < CHEAP_WORKGROUP);
        let has_free_grid = self.plan.grid.is_none() && target.survey.group_ids.contains(&true);
        let suits = move |layout: &Layout| match layout {
            Layout::Flipped => target.survey.roles.has_strides(),
            Layout::Empty => target.survey.roles.has_sizes(),
            Layout::Tail(_) => target.survey.has_matrices && target.survey.roles.has_bounds,
            Layout::VastCount => has_free_grid && target.survey.roles.has_bounds && !target.survey.has_matrices,
            Layout::Crowded => target.survey.has_atomics,
            Layout::LastWorkgroup(..) | Layout::Vast => has_free_grid,
        };
        let further = ENDS_FOR_DIVISIONS.into_iter().filter(move |_| target.survey.has_variable_divisor);
        LAYOUTS
            .into_iter()
            .chain(TAIL_BOUNDS.map(Layout::Tail))
            .chain(ENDS)
            .chain(further)
            .filter(move |layout| self.has_stored && is_cheap && suits(layout))
    }

    pub(super) fn inputs_with_layout(
        &mut self,
        layout: Layout,
        target: SurveyedKernel,
        deadline: Deadline,
    ) -> Vec<Input> {
        match layout {
            Layout::Flipped => {
                let mut recipe = self.ragged_recipe(target, FLIPPED_EXTENT);
                recipe.sizes.are_strides_negative = true;
                recipe.workgroups.run_only(target.survey.second_workgroup());
                vec![self.run(target, recipe, self.limit(deadline))]
            }
            Layout::Crowded => {
                let mut recipe = self.full_recipe(target);
                recipe.sizes.indexes = Indexes::Crowded;
                vec![self.run(target, recipe, self.limit(deadline))]
            }
            Layout::LastWorkgroup(extent, variety) => {
                let mut recipe = self.ragged_recipe(target, extent);
                recipe.sizes.variety = variety;
                recipe.sizes.bound = recipe.sizes.bound.min(SEARCH_BOUND);
                let first = self.run(target, recipe, self.limit(deadline));
                if is_busy(&first) { self.up_to_last_workgroup(target, first, deadline) } else { vec![first] }
            }
            Layout::Vast => vec![self.in_vast_tensor(target, deadline)],
            Layout::Tail(bound) => {
                let mut recipe = self.ragged_recipe(target, TAIL_EXTENT);
                recipe.sizes = Sizes { bound, variety: Variety::Even, ..recipe.sizes };
                vec![self.run(target, recipe, self.limit(deadline))]
            }
            Layout::VastCount => {
                let mut recipe = self.ragged_recipe(target, Sizes::VAST);
                recipe.sizes.bound = Sizes::VAST;
                let limit = Work { effort: VAST_COUNT_EFFORT, ..self.limit(deadline) };
                vec![self.run(target, in_far_workgroup(recipe, target, VAST_ID_BITS[0]), limit)]
            }
            Layout::Empty => {
                let mut recipe = self.ragged_recipe(target, 0);
                recipe.sizes.bound = 0;
                vec![self.run(target, recipe, self.limit(deadline))]
            }
        }
    }

    fn in_vast_tensor(&mut self, target: SurveyedKernel, deadline: Deadline) -> Input {
        let survey = target.survey;
        let [with_rows, without_rows] = VAST_EXTENTS;
        let recipe = self.ragged_recipe(target, if survey.roles.has_strides() { with_rows } else { without_rows });
        let mut with_id_of =
            |bits| self.run(target, in_far_workgroup(recipe.clone(), target, bits), self.limit(deadline));
        let [farther @ .., nearest] = VAST_ID_BITS;
        farther.into_iter().map(&mut with_id_of).find(is_busy).unwrap_or_else(|| with_id_of(nearest))
    }

    /// The probes that store something, and on each axis the nearest that does not.
    ///
    /// An axis on which even the largest id stores something has no end, and keeps its first id.
    fn up_to_last_workgroup(&mut self, target: SurveyedKernel, first: Input, deadline: Deadline) -> Vec<Input> {
        let limit = Work { effort: PROBE_FACTOR * first.expected.spent.effort, ..self.limit(deadline) };
        let recipe = first.recipe.clone();
        let mut probe = |mut id: [u32; 3], axis: usize, position: u32| {
            id[axis] = position;
            let mut recipe = recipe.clone();
            recipe.workgroups.run_only(id);
            self.run(target, recipe, limit)
        };
        let mut inputs = vec![first];
        let mut id = [0; 3];
        for axis in (0..3).filter(|&axis| target.survey.group_ids[axis]) {
            let mut idle = LARGEST_ID.min(target.survey.most_workgroups[axis] - 1);
            let mut past_the_end = probe(id, axis, idle);
            if is_busy(&past_the_end) {
                continue;
            }
            while idle - id[axis] > 1 {
                // Most grids are far smaller than the largest.
                let middle = id[axis].midpoint(idle).min(4 * (id[axis] + 1));
                let input = probe(id, axis, middle);
                if is_busy(&input) {
                    id[axis] = middle;
                    inputs.push(input);
                } else {
                    idle = middle;
                    past_the_end = input;
                }
            }
            inputs.extend(is_defined(&past_the_end.expected).then_some(past_the_end));
        }
        inputs
    }
}

/// The recipe with only one workgroup, whose id has so many bits on the first axis that is read.
fn in_far_workgroup(mut recipe: Recipe, target: SurveyedKernel, bits: u32) -> Recipe {
    let axis = target.survey.group_ids.iter().position(|&is_read| is_read).unwrap_or_default();
    let drawn = Rng::with_seed(recipe.size_draw.seed).u32(1 << (bits - 1)..1 << bits);
    let mut id = [0; 3];
    id[axis] = drawn.min(target.survey.most_workgroups[axis] - 1);
    recipe.workgroups.run_only(id);
    recipe
}

fn is_busy(input: &Input) -> bool {
    is_defined(&input.expected) && input.expected.has_stored()
}
