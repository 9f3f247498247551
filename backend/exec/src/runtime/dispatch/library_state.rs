//! The memory that the runtime sets up for ROCm's device libraries: the counter of a grid-wide barrier, and the heap of `malloc`.
//!
//! It holds zeros but for a few fields, whose offsets are those of `__ockl_grid_sync` and `__ockl_dm_init_v1`. Nothing in it
//! is a result.

use super::grid::workgroup_counts;
use super::memory_map::LIBRARY_STATE;
use crate::runtime::launch::{Buffer, Launch, Piece};

/// What the hidden arguments `multigrid_sync_arg` and `heap_v1` point to.
pub const GRID_INFO: u64 = LIBRARY_STATE;
pub const MALLOC_HEAP: u64 = LIBRARY_STATE + 0x1000;
/// The offset of `heap_v1`.
pub const HEAP_ARGUMENT: u64 = 96;

const NUMBER_OF_WORKGROUPS: u64 = GRID_INFO + 40;
/// The next slab that the runtime has provided, the end of those, and their start.
const INITIAL_SLABS: u64 = MALLOC_HEAP + 108_544;

const SLAB_BYTES: u64 = 2 << 20;
const FIRST_SLAB: u64 = LIBRARY_STATE + SLAB_BYTES;
const END: u64 = FIRST_SLAB + 128 * SLAB_BYTES;

/// Where only some workgroups run, the barrier waits for those alone.
pub fn buffer(launch: &Launch) -> Buffer {
    let workgroups =
        if launch.only.is_empty() { workgroup_counts(launch).iter().product() } else { launch.only.len() as u32 };
    let slabs = [FIRST_SLAB, END, FIRST_SLAB].into_iter().flat_map(u64::to_le_bytes).collect();
    let fields: [(u64, Vec<u8>); 2] = [(NUMBER_OF_WORKGROUPS, workgroups.to_le_bytes().into()), (INITIAL_SLABS, slabs)];
    let pieces = fields.map(|(address, bytes)| Piece { offset: (address - LIBRARY_STATE) as i64, bytes: bytes.into() });
    Buffer { end: (END - LIBRARY_STATE) as i64, pieces: pieces.into(), ..Buffer::default() }
}
