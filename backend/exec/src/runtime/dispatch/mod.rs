//! What a runtime sets up when it dispatches a kernel: where each thing lies in memory, the workgroups of the grid, and
//! the structures that the kernel reads its arguments and sizes from.

pub mod hostcall;
pub mod library_state;

mod grid;
mod memory_map;
mod resource;
mod segments;

pub use self::grid::{Cluster, WorkItem, Workgroup, workgroup_counts};
pub use self::memory_map::*;
pub use self::resource::{BufferUse, ResourceKind};
pub use self::segments::segments;
