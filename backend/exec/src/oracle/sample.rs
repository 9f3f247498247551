//! Chooses the workgroups of a large grid that are likeliest to show a fault.

use std::collections::BTreeSet;

use crate::runtime::dispatch::{Workgroup, workgroup_counts};
use crate::runtime::launch::{Launch, work_items};

/// The ids of a grid's workgroups, each once: the first and the last, the other corners, their
/// neighbours and the middles of the edges, and then any.
pub fn in_order_of_interest(launch: &Launch, seed: u64) -> impl Iterator<Item = [u32; 3]> {
    let counts = workgroup_counts(launch);
    let total = work_items(counts) as u32;
    let last = counts.map(|count| count - 1);
    let corners =
        (0..8).map(move |ends| std::array::from_fn(|axis| if ends >> axis & 1 == 1 { last[axis] } else { 0 }));
    let on_edges = [[0; 3], last].into_iter().flat_map(move |corner| {
        (0..3).flat_map(move |axis| {
            [corner[axis].abs_diff(1).min(last[axis]), last[axis] / 2].map(|id| {
                let mut moved = corner;
                moved[axis] = id;
                moved
            })
        })
    });
    let mut rng = fastrand::Rng::with_seed(seed);
    let any = std::iter::repeat_with(move || Workgroup::new(launch, rng.u32(..total)).id);
    let mut seen = BTreeSet::new();
    let all = [[0; 3], last].into_iter().chain(corners).chain(on_edges).chain(any);
    all.filter(move |&id| seen.insert(id)).take(total as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::launch::LaunchPlan;

    #[test]
    fn the_corners_come_first_and_each_workgroup_once() {
        let launch = LaunchPlan::default().with_sizes([630, 7, 1], [64, 1, 1]);
        let ids: Vec<_> = in_order_of_interest(&launch, 0).collect();
        assert_eq!(ids[..4], [[0, 0, 0], [9, 6, 0], [9, 0, 0], [0, 6, 0]]);
        assert_eq!((ids.len(), ids.iter().collect::<BTreeSet<_>>().len()), (70, 70));
    }
}
