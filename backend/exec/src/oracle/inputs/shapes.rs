//! The grid and the workgroup of a generated input.
//!
//! The IR bounds a workgroup's size, but seldom says its shape. A kernel that was written for 64×2 races with itself in
//! 16×8, so a race is answered by trying the other shapes. One that was written for 1,024 reads LDS that 256 never write, so
//! until an input has stored something, other sizes are tried too. A shape that works need not be the intended one, so the
//! verdict names it.
//!
//! Large ids are reached by running only one or two workgroups of a large grid.

use fastrand::Rng;

use super::generator::{Generator, WHOLE_BUDGET};
use super::recipe::Recipe;
use super::{Input, Survey, SurveyedKernel, is_defined};
use crate::interpreter::Work;
use crate::runtime::kernel::{FlatWorkgroupSize, Kernel, LARGEST_WORKGROUP};
use crate::runtime::launch::{Launch, check_sizes, factorizations};

/// The work-items in a workgroup, for the inputs in turn. Some leave their last wave partly empty.
const WORKGROUP_SIZES: [u32; 7] = [64, 256, 64, 100, 128, 37, 192];
/// The same for a kernel with barriers, which mostly works in powers of two.
const SIZES_WITH_BARRIERS: [u32; 3] = [256, 64, 128];
const SIZE_ON_ALL_AXES: u32 = 128;
const UNEVEN_SIZES: [u32; 3] = [100, 37, 6];
/// The sizes that are tried where the first is undefined, the likeliest first.
const OTHER_SIZES: [u32; 7] = [1024, 512, 256, 128, 64, 32, 16];
/// How often other shapes are searched, and the effort for each search.
const MOST_SEARCHES: u32 = 3;
const SEARCH_BUDGET: u64 = WHOLE_BUDGET / 4;
/// The input that has the largest workgroup that the kernel allows.
const LARGEST_WORKGROUP_INPUT: usize = 16;

/// An id beyond this is far, and one has at most `FAR_BITS` bits.
const LAST_NEAR_ID: u32 = 2;
const FAR_BITS: u32 = 12;
/// Up to this input, a grid extends only along the axes whose ids the IR reads.
const FIRST_FAR_INPUT: usize = 2;
/// Several workgroups run in one input only if each takes less effort than this.
const CHEAP_WORKGROUP: u64 = 100_000;

/// Which workgroups of a grid run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    First,
    /// Two or three on each axis whose id is read.
    Near,
    Far,
}

/// The size of a grid in workgroups, and the ids of those that run. Without ids, all do.
#[derive(Clone, PartialEq)]
pub struct Workgroups {
    counts: [u32; 3],
    only: Vec<[u32; 3]>,
}

impl Workgroups {
    pub fn is_far(&self) -> bool {
        self.only.iter().flatten().any(|&id| id > LAST_NEAR_ID)
    }

    pub fn can_come_nearer(&self) -> bool {
        self.only.iter().flatten().any(|&id| id > 0)
    }

    /// Far ids shrink but stay above 0. Where none is far, one near id shrinks.
    pub fn bring_nearer(&mut self) {
        let is_far = self.is_far();
        let mut ids = self.only.iter_mut().flatten();
        if is_far {
            ids.filter(|id| **id > LAST_NEAR_ID).for_each(|id| *id = (*id / 16).max(1));
        } else if let Some(id) = ids.find(|id| **id > 0) {
            *id -= 1;
        }
    }

    pub fn keep_last(&mut self) {
        self.run_only(self.only.last().copied().unwrap_or(self.counts.map(|count| count - 1)));
    }

    /// The grid grows to hold this workgroup.
    pub fn run_only(&mut self, id: [u32; 3]) {
        self.counts = std::array::from_fn(|axis| self.counts[axis].max(id[axis] + 1));
        self.only = if self.counts == [1; 3] { Vec::new() } else { vec![id] };
    }
}

/// How many work-items a launch has. The fewer there are, the less they can race.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaunchSize {
    Workgroups,
    OneWorkgroup,
    OneWave,
    OneWorkItem,
}

/// Why a larger launch was undefined.
pub struct Cut {
    pub why: String,
    pub is_race: bool,
}

/// The axes along which a workgroup extends. All but the first are given up at the first trouble.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// Those whose work-item ids the IR reads.
    AxesRead,
    AllAxes,
    /// The axes that are read, with a size that is no power of two even though the kernel has barriers.
    Uneven,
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
    /// The plan's workgroup, or else one of this size and spread.
    pub(super) fn workgroup(&self, target: SurveyedKernel, launch_size: LaunchSize, spread: Spread) -> [u32; 3] {
        let SurveyedKernel { kernel, survey, .. } = target;
        let wanted = match (self.found_workgroup, spread) {
            (Some(found), Spread::AxesRead) if launch_size.has_whole_workgroups() => found,
            (_, Spread::AllAxes) => squarest(self.items_in_workgroup(target, launch_size, spread), [true; 3]),
            _ if self.drawn % 2 == 1 => in_rows(self.items_in_workgroup(target, launch_size, spread), survey.item_ids),
            _ => squarest(self.items_in_workgroup(target, launch_size, spread), survey.item_ids),
        };
        self.plan.workgroup_near(wanted, kernel)
    }

    pub(super) fn workgroups(
        &self,
        target: SurveyedKernel,
        placement: Placement,
        launch_size: LaunchSize,
        rng: &mut Rng,
    ) -> Workgroups {
        let survey = target.survey;
        let axes: Vec<_> = (0..3).filter(|&axis| survey.group_ids[axis]).collect();
        let mut workgroups = Workgroups { counts: [1; 3], only: Vec::new() };
        if placement == Placement::First || axes.is_empty() {
            return workgroups;
        }
        for &axis in &axes {
            let count = if axes.len() == 1 && self.drawn > 1 { LAST_NEAR_ID + 1 } else { 2 };
            workgroups.counts[axis] = count.min(survey.most_workgroups[axis]);
        }
        let is_cheap = self.workgroup_effort.is_some_and(|effort| effort < CHEAP_WORKGROUP);
        // Where the IR states the grid, each id is as real as the first, and a costly kernel may get no later input.
        if !is_cheap && axes.iter().all(|&axis| survey.most_workgroups[axis] <= 1 << FAR_BITS) {
            let mut id = [0; 3];
            for axis in axes {
                let count = survey.most_workgroups[axis];
                id[axis] = rng.u32(count / 2..count);
            }
            workgroups.run_only(id);
            return workgroups;
        }
        if placement == Placement::Far {
            // The code may take the register of an id that the IR does not read to be zero.
            let mut id = survey.most_workgroups.map(|most| u32::from(most > 1 && self.drawn > FIRST_FAR_INPUT));
            let mut bits_left = FAR_BITS;
            for &axis in axes.iter().cycle().skip(self.drawn).take(axes.len()) {
                let bits = rng.u32(bits_left / 3..=bits_left);
                id[axis] = rng.u32(..survey.most_workgroups[axis].min(1 << bits));
                bits_left -= bits;
            }
            workgroups.run_only(id);
            return workgroups;
        }
        if launch_size != LaunchSize::Workgroups || !is_cheap {
            workgroups.keep_last();
        }
        workgroups
    }

    /// The plan, with the recipe's grid and workgroup where it has none.
    pub(super) fn sized_launch(&self, kernel: &Kernel, recipe: &Recipe) -> Launch {
        let Recipe { workgroup, ref workgroups, .. } = *recipe;
        let grid = std::array::from_fn(|axis| workgroup[axis].saturating_mul(workgroups.counts[axis]));
        match self.plan.grid {
            Some(given) => self.plan.with_sizes(given, workgroup),
            None if check_sizes(grid, workgroup, kernel).is_err() => self.plan.with_sizes(workgroup, workgroup),
            None => Launch { only: workgroups.only.clone(), ..self.plan.with_sizes(grid, workgroup) },
        }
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
            _ if survey.has_atomics && !survey.needs_company() && self.drawn % 2 == 1 => 1,
            _ if !survey.tells_items_apart() => 1,
            LaunchSize::OneWorkItem => 1,
            LaunchSize::OneWave => kernel.subtarget.wave_size as u32,
            _ if spread == Spread::Uneven => UNEVEN_SIZES[self.drawn / 8 % UNEVEN_SIZES.len()],
            _ if self.drawn == LARGEST_WORKGROUP_INPUT => max,
            _ if survey.has_barriers => SIZES_WITH_BARRIERS[self.drawn % SIZES_WITH_BARRIERS.len()],
            _ => WORKGROUP_SIZES[self.drawn % WORKGROUP_SIZES.len()],
        };
        items.clamp(min, max)
    }

    /// The same input in the first other workgroup in which it is defined. Later inputs then get that one.
    ///
    /// This has a budget of its own, so that it costs no inputs.
    pub(super) fn try_other_shapes(&mut self, target: SurveyedKernel, failed: &Input, limit: Work) -> Option<Input> {
        let shapes = self.other_shapes(target, failed.recipe.workgroup);
        if self.plan.workgroup.is_some() || self.shape_searches == MOST_SEARCHES || shapes.is_empty() {
            return None;
        }
        self.shape_searches += 1;
        let mut effort = 0;
        for workgroup in shapes {
            let grid = self.plan.grid.unwrap_or(workgroup);
            if effort > SEARCH_BUDGET || check_sizes(grid, workgroup, target.kernel).is_err() {
                continue;
            }
            let input = self.run_unpaid(target, Recipe { workgroup, ..failed.recipe.clone() }, limit);
            effort += input.expected.spent.effort;
            let stores_too = input.expected.has_stored() || !failed.expected.has_stored();
            if is_defined(&input.expected) && stores_too && !input.stores.has_undef() {
                self.found_workgroup = Some(workgroup);
                return Some(input);
            }
        }
        None
    }

    /// The likeliest come first.
    fn other_shapes(&self, target: SurveyedKernel, failed: [u32; 3]) -> Vec<[u32; 3]> {
        let SurveyedKernel { kernel, survey, .. } = target;
        // A front end that knows the shape states its size as the bound.
        let bound = kernel.flat_workgroup_size.max;
        let mut sizes = vec![if bound < LARGEST_WORKGROUP { bound } else { failed.iter().product() }];
        if !self.has_stored && !survey.has_matrices {
            sizes.extend(OTHER_SIZES.into_iter().filter(|&size| size != sizes[0]).collect::<Vec<_>>());
        }
        let wave_size = kernel.subtarget.wave_size;
        let of_size = |items: u32| {
            let extends_only_where_read =
                |shape: &[u32; 3]| (1..3).all(|axis| shape[axis] == 1 || survey.item_ids[axis]);
            let mut shapes: Vec<_> = factorizations(items).filter(extends_only_where_read).collect();
            // Rows of about one wave are the likeliest, on all the axes that are read.
            shapes.sort_by_key(|shape| {
                (shape.map(|size| size > 1) != survey.item_ids, shape[0].ilog2().abs_diff(wave_size.ilog2()))
            });
            shapes
        };
        sizes.into_iter().flat_map(of_size).filter(|&shape| shape != failed).collect()
    }
}

/// A workgroup of this many work-items, in rows of 32 if more than one axis is wanted.
fn in_rows(items: u32, wanted_axes: [bool; 3]) -> [u32; 3] {
    const ROW: u32 = 32;
    match wanted_axes {
        [_, true, _] if items.is_multiple_of(ROW) => [ROW, items / ROW, 1],
        _ => squarest(items, wanted_axes),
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
