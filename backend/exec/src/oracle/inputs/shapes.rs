//! The grid and the workgroup of a generated input.
//!
//! The IR bounds a workgroup's size, but seldom says its shape. A kernel that was written for 64×2 races with itself in
//! 16×8, so the first race is answered by trying the other shapes. A shape that works need not be the intended one, so the
//! verdict names it.

use super::generator::{Generator, LARGE_BUDGET, SurveyedKernel};
use super::values::Values;
use super::{Survey, is_defined};
use crate::interpreter::{self, Expected, Work};
use crate::runtime::kernel::{FlatWorkgroupSize, LARGEST_WORKGROUP};
use crate::runtime::launch::{Launch, check_sizes, factorizations};

/// The work-items in a workgroup, for the inputs in turn. Some leave their last wave partly empty.
const WORKGROUP_SIZES: [u32; 5] = [64, 128, 64, 100, 37];
/// The same for a kernel with barriers, which mostly works in powers of two.
const SIZES_WITH_BARRIERS: [u32; 3] = [256, 64, 128];
const SIZE_ON_ALL_AXES: u32 = 128;
const ATTEMPTS_WITH_MASK: u32 = 3;

/// How many work-items a launch has. The fewer there are, the less they can race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchSize {
    Workgroups,
    OneWorkgroup,
    OneWave,
    OneWorkItem,
}

/// The axes along which a workgroup extends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// Those whose work-item ids the IR reads.
    AxesRead,
    AllAxes,
}

impl LaunchSize {
    /// The largest that is worth running. Work-items that all do the same show no more than one does.
    pub fn largest(survey: &Survey) -> Self {
        if survey.tells_items_apart() || survey.group_ids.contains(&true) {
            Self::Workgroups
        } else {
            Self::OneWorkItem
        }
    }

    pub fn smaller(self) -> Self {
        match self {
            Self::Workgroups => Self::OneWorkgroup,
            Self::OneWorkgroup => Self::OneWave,
            Self::OneWave | Self::OneWorkItem => Self::OneWorkItem,
        }
    }

    fn has_whole_workgroups(self) -> bool {
        matches!(self, Self::Workgroups | Self::OneWorkgroup)
    }
}

impl Generator {
    /// One input in eight is first tried on all axes. The code may read ids that the IR does not: to keep an alloca in
    /// LDS, or by mistake.
    pub(super) fn spread(&self, survey: &Survey, attempt: u32) -> Spread {
        if !survey.has_matrices && attempt == 1 && self.drawn % 8 == 4 { Spread::AllAxes } else { Spread::AxesRead }
    }

    /// On one input in four, only some lanes call a function, unless it needs all or that has led to trouble.
    pub(super) fn exec_mask(&self, target: SurveyedKernel, seed: u64, attempt: u32) -> Option<u64> {
        let needs_all = target.survey.has_matrices || target.survey.has_barriers || attempt > ATTEMPTS_WITH_MASK;
        let has_mask = target.kernel.call.is_some() && !needs_all && self.drawn % 4 == 2;
        has_mask.then(|| fastrand::Rng::with_seed(seed).u64(..))
    }

    /// The plan, with a grid and a workgroup where it has none.
    pub(super) fn sized_launch(&self, target: SurveyedKernel, launch_size: LaunchSize, spread: Spread) -> Launch {
        let SurveyedKernel { kernel, survey, .. } = target;
        let wanted = match (self.found_workgroup, spread) {
            (Some(found), Spread::AxesRead) if launch_size.has_whole_workgroups() => found,
            (_, Spread::AxesRead) => squarest(self.items_in_workgroup(target, launch_size, spread), survey.item_ids),
            (_, Spread::AllAxes) => squarest(self.items_in_workgroup(target, launch_size, spread), [true; 3]),
        };
        let workgroup = self.plan.workgroup_near(wanted, kernel);
        // Every other input has two workgroups on each axis whose workgroup id is read.
        let has_several = launch_size == LaunchSize::Workgroups && self.drawn % 2 == 1;
        let count = |axis: usize| if has_several && survey.group_ids[axis] { 2 } else { 1 };
        let several = std::array::from_fn(|axis| workgroup[axis].saturating_mul(count(axis)));
        let generated = if check_sizes(several, workgroup, kernel).is_ok() { several } else { workgroup };
        self.plan.with_sizes(self.plan.grid.unwrap_or(generated), workgroup)
    }

    fn items_in_workgroup(&self, target: SurveyedKernel, launch_size: LaunchSize, spread: Spread) -> u32 {
        let SurveyedKernel { kernel, survey, .. } = target;
        let FlatWorkgroupSize { min, max } = kernel.flat_workgroup_size;
        // A kernel that states its size and has barriers likely shares out its work among exactly that many.
        let needs_all = survey.has_barriers && max < LARGEST_WORKGROUP && launch_size.has_whole_workgroups();
        let items = match launch_size {
            _ if survey.has_matrices || needs_all => max,
            _ if spread == Spread::AllAxes => SIZE_ON_ALL_AXES,
            // Work-items that contend for an atomic leave much open, so every other input has only one.
            _ if survey.has_atomics && self.drawn % 2 == 1 => 1,
            _ if !survey.tells_items_apart() => 1,
            LaunchSize::OneWorkItem => 1,
            LaunchSize::OneWave => kernel.subtarget.wave_size as u32,
            _ if survey.has_barriers => SIZES_WITH_BARRIERS[self.drawn % SIZES_WITH_BARRIERS.len()],
            _ => WORKGROUP_SIZES[self.drawn % WORKGROUP_SIZES.len()],
        };
        items.clamp(min, max)
    }

    /// The same input in the first other shape of workgroup in which it is defined. Later inputs then get that shape.
    ///
    /// This has a budget of its own, so that it costs no inputs.
    pub(super) fn try_other_shapes(
        &mut self,
        target: SurveyedKernel,
        failed: &Launch,
        values: &mut Values,
        limit: Work,
    ) -> Option<Expected> {
        let SurveyedKernel { program, kernel, survey } = target;
        let [_, reads_y, reads_z] = survey.item_ids;
        if self.plan.workgroup.is_some() || !(reads_y || reads_z) {
            return None;
        }
        // A front end that knows the shape states its size as the bound.
        let bound = kernel.flat_workgroup_size.max;
        let items = if bound < LARGEST_WORKGROUP { bound } else { failed.workgroup.iter().product() };
        let has_axes_read = |shape: &[u32; 3]| shape.map(|size| size > 1) == survey.item_ids;
        let mut shapes: Vec<_> = factorizations(items).filter(has_axes_read).collect();
        // Rows of about one wave are the likeliest.
        shapes.sort_by_key(|[width, ..]| width.ilog2().abs_diff(kernel.subtarget.wave_size.ilog2()));
        let mut effort = 0;
        for workgroup in shapes.into_iter().filter(|&shape| shape != failed.workgroup) {
            let grid = self.plan.grid.unwrap_or(workgroup);
            if effort > LARGE_BUDGET || check_sizes(grid, workgroup, kernel).is_err() {
                continue;
            }
            let launch = Launch { grid, workgroup, ..failed.clone() };
            let expected = interpreter::run(program, kernel, &launch, values, limit);
            effort += expected.spent.effort;
            if is_defined(&expected) {
                self.found_workgroup = Some(workgroup);
                return Some(expected);
            }
        }
        None
    }
}

/// A workgroup of this many work-items, about as long on each axis up to the last that is wanted.
fn squarest(items: u32, wanted_axes: [bool; 3]) -> [u32; 3] {
    let side = |axes: u32| 1 << (items.trailing_zeros() / axes);
    match wanted_axes {
        [_, _, true] => [items / side(3) / side(3), side(3), side(3)],
        [_, true, _] => [items / side(2), side(2), 1],
        _ => [items, 1, 1],
    }
}
