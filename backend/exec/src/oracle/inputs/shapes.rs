//! The grid and the workgroup of a generated input.
//!
//! The IR bounds a workgroup's size, but seldom says its shape. A kernel that was written for 64×2 races with itself in
//! 16×8, so the first race is answered by trying the other shapes.

use super::values::Values;
use super::{Search, Survey};
use crate::interpreter::{self, Expected, Program, Work};
use crate::runtime::kernel::{Kernel, LARGEST_WORKGROUP};
use crate::runtime::launch::{Launch, check_sizes, factorizations};

/// The effort that trying shapes may take. It does not count against the inputs.
const BUDGET: u64 = 4 * super::BUDGET;

/// How many work-items a launch has. The fewer there are, the less they can race.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crowd {
    Workgroups,
    Workgroup,
    Wave,
    WorkItem,
}

impl Crowd {
    pub fn fullest(survey: &Survey) -> Self {
        if survey.tells_items_apart() || survey.group_ids.contains(&true) { Self::Workgroups } else { Self::WorkItem }
    }
}

impl Search {
    /// The grid and the workgroup. With `all_axes`, the workgroup also extends along axes whose ids the IR does not read.
    pub(super) fn sizes(&self, kernel: &Kernel, survey: &Survey, crowd: Crowd, all_axes: bool) -> ([u32; 3], [u32; 3]) {
        let found = self.found_workgroup.filter(|_| crowd < Crowd::Wave && !all_axes);
        let wanted = found.unwrap_or_else(|| {
            let items = self.items_in_workgroup(kernel, survey, crowd, all_axes);
            squarest(items, survey.item_ids.map(|is_read| is_read || all_axes))
        });
        let workgroup = self.plan.workgroup_near(wanted, kernel);
        let has_several = crowd == Crowd::Workgroups && self.drawn % 2 == 1;
        let repeats = |axis: usize| if has_several && survey.group_ids[axis] { 2 } else { 1 };
        let several = std::array::from_fn(|axis| workgroup[axis].saturating_mul(repeats(axis)));
        let generated = if check_sizes(several, workgroup, kernel).is_ok() { several } else { workgroup };
        (self.plan.grid.unwrap_or(generated), workgroup)
    }

    fn items_in_workgroup(&self, kernel: &Kernel, survey: &Survey, crowd: Crowd, all_axes: bool) -> u32 {
        let crate::runtime::kernel::FlatWorkgroupSize { min: least, max: most } = kernel.flat_workgroup_size;
        let turn = self.drawn;
        let needs_all = survey.has_barriers && most < LARGEST_WORKGROUP && crowd < Crowd::Wave;
        let items = match crowd {
            _ if survey.has_matrices || needs_all => most,
            _ if all_axes => 128,
            // Work-items that contend for an atomic leave much open, so some inputs have only one.
            _ if survey.has_atomics && turn % 2 == 1 => 1,
            _ if !survey.tells_items_apart() => 1,
            Crowd::WorkItem => 1,
            Crowd::Wave => kernel.subtarget.wave_size as u32,
            _ if survey.has_barriers => [256, 64, 128][turn % 3],
            _ => [64, 128, 64, 100, 37][turn % 5],
        };
        items.clamp(least, most)
    }

    /// The same input in the first other shape of workgroup in which it is defined. Later inputs then get that shape.
    pub(super) fn try_other_shapes(
        &mut self,
        program: &Program,
        kernel: &Kernel,
        failed: &Launch,
        values: &mut Values,
        limit: Work,
    ) -> Option<Expected> {
        let axes_read = values.survey.item_ids;
        if self.plan.workgroup.is_some() || axes_read[1..] == [false; 2] {
            return None;
        }
        // A front end that knows the shape states its size as the bound.
        let most = kernel.flat_workgroup_size.max;
        let items = if most < LARGEST_WORKGROUP { most } else { failed.workgroup.iter().product() };
        let uses_those_axes = |shape: &[u32; 3]| shape.map(|size| size > 1) == axes_read;
        let mut shapes: Vec<_> = factorizations(items).filter(uses_those_axes).collect();
        shapes.sort_by_key(|[width, ..]| width.ilog2().abs_diff(kernel.subtarget.wave_size.ilog2()));
        let mut effort = 0;
        for workgroup in shapes.into_iter().filter(|&shape| shape != failed.workgroup) {
            let grid = self.plan.grid.unwrap_or(workgroup);
            if effort > BUDGET || check_sizes(grid, workgroup, kernel).is_err() {
                continue;
            }
            let expected =
                interpreter::run(program, kernel, &Launch { grid, workgroup, ..failed.clone() }, values, limit);
            effort += expected.spent.effort;
            if expected.stop.is_none() && expected.undefined.is_none() {
                self.found_workgroup = Some(workgroup);
                return Some(expected);
            }
        }
        None
    }
}

/// A workgroup of this many work-items, about as long on each axis up to the last that is wanted.
fn squarest(items: u32, axes: [bool; 3]) -> [u32; 3] {
    let side = |root: u32| 1 << (items.trailing_zeros() / root);
    match axes {
        [_, _, true] => [items / side(3) / side(3), side(3), side(3)],
        [_, true, _] => [items / side(2), side(2), 1],
        _ => [items, 1, 1],
    }
}
