//! The workgroups, waves and work-items of a launch. All are numbered with x varying fastest, and z slowest.

use std::array;

use crate::runtime::kernel::LARGEST_WORKGROUP;
use crate::runtime::launch::{Launch, count_workgroups, work_items};
use crate::text;

/// One work-item of a launch. It packs its workgroup's number and its own flat id within that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct WorkItem(pub u32);

impl WorkItem {
    pub fn new(group: u32, index: usize) -> Self {
        Self(group * LARGEST_WORKGROUP + index as u32)
    }

    /// The work-item with this global id, if the grid has one. Axes that are left out count as 0.
    pub fn at(coordinates: &[u32], launch: &Launch) -> Option<Self> {
        let global_id: [u32; 3] = array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0));
        if (0..3).any(|axis| global_id[axis] >= launch.grid[axis]) {
            return None;
        }
        let group_id = array::from_fn(|axis| global_id[axis] / launch.workgroup[axis]);
        let local_id = array::from_fn(|axis| global_id[axis] % launch.workgroup[axis]);
        let group = Workgroup::new(launch, flatten(group_id, workgroup_counts(launch)));
        Some(Self::new(group.number, flatten(local_id, group.size) as usize))
    }

    /// The number of its workgroup.
    pub fn group(self) -> u32 {
        self.0 / LARGEST_WORKGROUP
    }

    pub fn workgroup(self, launch: &Launch) -> Workgroup {
        Workgroup::new(launch, self.group())
    }

    /// Its flat id within its workgroup, which counts through the lanes of each wave in turn.
    pub fn in_workgroup(self) -> u32 {
        self.0 % LARGEST_WORKGROUP
    }

    /// Its position among all work-items, if each workgroup were a whole one.
    pub fn number(self, launch: &Launch) -> u64 {
        u64::from(self.group()) * work_items(launch.workgroup) + u64::from(self.in_workgroup())
    }

    /// Its global id, on each axis that the grid has.
    pub fn in_grid(self, launch: &Launch) -> Vec<u32> {
        let group = self.workgroup(launch);
        let local_id = group.item(self.in_workgroup() as usize);
        (0..launch.dimensions()).map(|axis| group.id[axis] * launch.workgroup[axis] + local_id[axis]).collect()
    }

    /// As in "work-item (5, 2)".
    pub fn describe(self, launch: &Launch) -> String {
        text::work_item(&self.in_grid(launch))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Workgroup {
    /// Its position in the grid.
    pub number: u32,
    pub id: [u32; 3],
    /// Its work-items on each axis. A workgroup at the grid's edge may have fewer than the rest.
    size: [u32; 3],
}

impl Workgroup {
    pub fn new(launch: &Launch, number: u32) -> Self {
        let id = unflatten(number, workgroup_counts(launch));
        let size = array::from_fn(|axis| {
            let left_in_grid = launch.grid[axis] - id[axis] * launch.workgroup[axis];
            launch.workgroup[axis].min(left_in_grid)
        });
        Self { number, id, size }
    }

    /// The workgroups that run, in order.
    pub fn all(launch: &Launch) -> impl Iterator<Item = Self> {
        let counts = workgroup_counts(launch);
        let whole_grid = 0..if launch.only.is_empty() { counts.iter().product() } else { 0 };
        let sample = launch.only.iter().map(move |&id| flatten(id, counts));
        whole_grid.chain(sample).map(|number| Self::new(launch, number))
    }

    pub fn items(&self) -> u32 {
        self.size.iter().product()
    }

    /// For each wave, the flat id of its first work-item and how many lanes it fills.
    pub fn waves(&self, wave_size: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let items = self.items() as usize;
        (0..items).step_by(wave_size).map(move |first| (first, wave_size.min(items - first)))
    }

    /// The local id of the work-item with this flat id.
    pub fn item(&self, index: usize) -> [u32; 3] {
        unflatten(index as u32, self.size)
    }
}

/// A box of workgroups that run together, as one of them sees it.
pub struct Cluster {
    pub id: [u32; 3],
    pub size: [u32; 3],
    /// That workgroup's place in it.
    pub workgroup_id: [u32; 3],
}

impl Cluster {
    pub fn around(workgroup: [u32; 3], size: [u32; 3]) -> Self {
        let id = array::from_fn(|axis| workgroup[axis] / size[axis]);
        Self { id, size, workgroup_id: array::from_fn(|axis| workgroup[axis] % size[axis]) }
    }

    pub fn workgroup_flat_id(&self) -> u32 {
        flatten(self.workgroup_id, self.size)
    }

    pub fn max_flat_id(&self) -> u32 {
        self.size.iter().product::<u32>() - 1
    }
}

/// How many workgroups there are on each axis, with a partial one at the edge.
pub fn workgroup_counts(launch: &Launch) -> [u32; 3] {
    count_workgroups(launch.grid, launch.workgroup)
}

fn flatten([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u32 {
    x + width * (y + height * z)
}

fn unflatten(number: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [number % width, number / width % height, number / width / height]
}
