//! The input of one run of a kernel: its grid and its arguments.
//!
//! A launch file is read into a [`LaunchPlan`], which may leave parts out. The plan is held to the kernel's signature and
//! attributes by [`fit`], and the oracle generates the rest to make a [`Launch`]. That can be written to a file again.

mod argument;
mod call;
mod data_file;
mod encoding;
mod file;
mod fit;
mod plan;
mod sizes;
mod write;

use std::collections::BTreeMap;

pub use self::argument::{Argument, Buffer, Number, Piece};
pub use self::data_file::DataFile;
pub use self::file::LaunchError;
pub use self::plan::LaunchPlan;
pub(crate) use self::sizes::{check_sizes, count_workgroups, dimensions, factorizations, work_items};
pub use self::write::WrittenLaunch;
use super::dispatch::{Allocation, Workgroup};
use super::kernel::Kernel;
use crate::ops::ones;

#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub kernel: Option<String>,
    /// The size of the grid, in work-items as in HSA, and not in workgroups.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// The ids of the workgroups that run, as a sample of a large grid. If it is empty, all do.
    pub only: Vec<[u32; 3]>,
    /// Bytes of dynamic LDS. Without a number it is as large as the kernel needs.
    pub lds: Option<u32>,
    /// For a function: the lanes of each wave that call it. Without a mask, all do.
    pub exec: Option<u64>,
    pub arguments: Vec<Argument>,
    /// The buffer that pointers which are loaded from memory lead to. Without one, it is generated.
    pub heap: Option<Buffer>,
    /// The contents that the host gives variables, by name. Any other variable has its initializer.
    pub variables: BTreeMap<String, Argument>,
}

impl Launch {
    /// How many axes the grid has.
    pub fn dimensions(&self) -> usize {
        dimensions(self.grid)
    }

    /// The same without the workgroups that run after this one.
    pub(crate) fn as_far_as(&self, last: Workgroup) -> Self {
        let earlier = Workgroup::all(self).take_while(|group| group.number != last.number);
        Self { only: earlier.chain([last]).map(|group| group.id).collect(), ..self.clone() }
    }

    /// The lanes that are active at the start of a wave with this many work-items. A mask that leaves it none is ignored.
    pub(crate) fn active_lanes(&self, work_items: usize) -> u64 {
        let all = ones(work_items as u32);
        self.exec.map(|mask| mask & all).filter(|&lanes| lanes != 0).unwrap_or(all)
    }

    /// Whether no argument and no variable is left to generate.
    pub fn is_complete(&self) -> bool {
        !self.arguments.iter().chain(self.variables.values()).any(|each| *each == Argument::Generated)
    }

    /// The first contents of an allocation, if the launch gives them.
    pub(crate) fn buffer(&self, allocation: &Allocation) -> Option<&Buffer> {
        match allocation {
            Allocation::Argument(index) => self.arguments[*index].buffer(),
            Allocation::Heap => self.heap.as_ref(),
            Allocation::Variable(name) => self.variables.get(name.as_str())?.buffer(),
            Allocation::Result => None,
        }
    }

    pub(crate) fn buffer_mut(&mut self, allocation: &Allocation) -> Option<&mut Buffer> {
        match allocation {
            Allocation::Argument(index) => self.arguments[*index].buffer_mut(),
            Allocation::Heap => self.heap.as_mut(),
            Allocation::Variable(name) => self.variables.get_mut(name.as_str())?.buffer_mut(),
            Allocation::Result => None,
        }
    }

    /// The buffers whose bounds the kernel cannot see: the heap, and those of the arguments that are no resources.
    pub(crate) fn buffers_mut(&mut self, kernel: &Kernel) -> impl Iterator<Item = &mut Buffer> {
        let arguments = self.arguments.iter_mut().zip(&kernel.parameters);
        let pointers = arguments.filter(|(_, parameter)| parameter.resource_kind().is_none());
        pointers.filter_map(|(argument, _)| argument.buffer_mut()).chain(&mut self.heap)
    }
}
