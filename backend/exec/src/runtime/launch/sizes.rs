//! The sizes of a grid and its workgroups, and which of them a kernel allows. Each error is a clause for the user.

use std::collections::BTreeSet;

use super::LaunchPlan;
use crate::runtime::kernel::{FlatWorkgroupSize, Kernel};

/// A work-item is known by its workgroup's number and its own, in 32 bits.
const MOST_WORKGROUPS: u64 = 1 << 22;

impl LaunchPlan {
    /// Fails unless each id in `only` is one of the grid's, and is there once.
    pub(super) fn check_sample(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        for id in &self.only {
            let (grid, workgroup) = self.grid.zip(self.workgroup).ok_or("only needs a grid and a workgroup")?;
            let counts = count_workgroups(grid, workgroup);
            if (0..3).any(|axis| id[axis] >= counts[axis]) {
                return Err(format!("only names the workgroup {id:?}, which the grid does not have"));
            }
            if !seen.insert(id) {
                return Err(format!("only names the workgroup {id:?} twice"));
            }
        }
        Ok(())
    }

    /// The workgroup to launch a fitted plan with: its own, or `wanted`, or else one that suits its grid.
    pub(crate) fn workgroup_near(&self, wanted: [u32; 3], kernel: &Kernel) -> [u32; 3] {
        match (self.workgroup, self.grid) {
            (Some(given), _) => given,
            (None, Some(grid)) if check_sizes(grid, wanted, kernel).is_err() => {
                largest_workgroup(grid, kernel).unwrap_or(wanted)
            }
            (None, _) => wanted,
        }
    }
}

/// Fails if the kernel cannot be launched with this grid and this workgroup.
pub fn check_sizes(grid: [u32; 3], workgroup: [u32; 3], kernel: &Kernel) -> Result<(), String> {
    let items = work_items(workgroup);
    if items == 0 || work_items(grid) == 0 {
        return Err("a size of the grid or the workgroup is 0".into());
    }
    let counts = count_workgroups(grid, workgroup);
    if work_items(counts) > MOST_WORKGROUPS {
        return Err(format!("the grid is past the limit of {MOST_WORKGROUPS} workgroups"));
    }
    if let Some(required) = kernel.required_workgroup.filter(|&required| required != workgroup) {
        return Err(format!("the kernel requires a workgroup of {required:?}"));
    }
    let FlatWorkgroupSize { min, max } = kernel.flat_workgroup_size;
    if items < min.into() || items > max.into() {
        return Err(format!("the workgroup has {items} work-items, and the kernel allows {min} to {max}"));
    }
    let has_partial_workgroups = (0..3).any(|axis| !grid[axis].is_multiple_of(workgroup[axis]));
    if has_partial_workgroups && kernel.has("uniform-work-group-size") {
        let why = "the kernel has uniform-work-group-size, so the grid, which counts work-items, must be a multiple of \
                   the workgroup";
        return Err(why.into());
    }
    let most_counts = kernel.max_num_workgroups();
    if counts.into_iter().zip(most_counts).any(|(count, most)| count > most) {
        return Err(format!("the kernel allows at most {most_counts:?} workgroups on this subtarget"));
    }
    Ok(())
}

/// Each shape of workgroup that has this many work-items, the widest first.
pub fn factorizations(items: u32) -> impl Iterator<Item = [u32; 3]> {
    let divisors = |number: u32| (1..=number).rev().filter(move |&divisor| number.is_multiple_of(divisor));
    divisors(items).flat_map(move |x| divisors(items / x).map(move |y| [x, y, items / x / y]))
}

/// The largest workgroup that suits this grid. If none does, the error is that of the smallest.
pub(super) fn largest_workgroup(grid: [u32; 3], kernel: &Kernel) -> Result<[u32; 3], String> {
    let FlatWorkgroupSize { min, max } = kernel.flat_workgroup_size;
    let mut workgroups = (min..=max).rev().flat_map(factorizations);
    let workgroup = workgroups.find(|&workgroup| check_sizes(grid, workgroup, kernel).is_ok()).unwrap_or([min, 1, 1]);
    check_sizes(grid, workgroup, kernel)?;
    Ok(workgroup)
}

/// How many axes a grid or a workgroup has, up to the last on which it is larger than 1.
pub fn dimensions(sizes: [u32; 3]) -> usize {
    sizes.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1)
}

/// How many work-items a grid or a workgroup has. It saturates.
pub fn work_items(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// How many workgroups a grid has on each axis, with a partial one at the edge.
pub fn count_workgroups(grid: [u32; 3], workgroup: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| grid[axis].div_ceil(workgroup[axis]))
}
