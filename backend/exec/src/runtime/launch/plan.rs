//! What the user or a front end says of a launch. What it leaves out is generated.

use serde::{Deserialize, Serialize};

use super::{Argument, Buffer, Launch, Piece, check_sizes};
use crate::runtime::dispatch::MOST_ARGUMENTS;
use crate::runtime::kernel::Kernel;

/// The fields are those of a [`Launch`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchPlan {
    pub kernel: Option<String>,
    pub grid: Option<[u32; 3]>,
    pub workgroup: Option<[u32; 3]>,
    pub lds: Option<u32>,
    /// All of them, or none.
    pub arguments: Vec<Argument>,
    pub heap: Option<Buffer>,
}

impl From<Launch> for LaunchPlan {
    fn from(Launch { kernel, grid, workgroup, lds, arguments, heap }: Launch) -> Self {
        Self { kernel, grid: Some(grid), workgroup: Some(workgroup), lds, arguments, heap }
    }
}

impl LaunchPlan {
    /// One to three sizes, as all three.
    pub fn axes(sizes: &[u32]) -> Result<[u32; 3], String> {
        match sizes.len() {
            1..=3 => Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))),
            count => Err(format!("has {count} sizes, and takes one to three")),
        }
    }

    /// All the data that it gives for buffers.
    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        let buffers = self.arguments.iter_mut().filter_map(|argument| match argument {
            Argument::Buffer(buffer) => Some(buffer),
            _ => None,
        });
        buffers.chain(&mut self.heap).flat_map(|buffer| &mut buffer.pieces)
    }

    /// Whether it gives the sizes and all arguments.
    pub fn is_whole(&self) -> bool {
        self.is_complete() && !self.arguments.is_empty()
    }

    /// Whether it has nothing left to generate, once it has been fitted.
    pub(crate) fn is_complete(&self) -> bool {
        self.grid.is_some() && self.workgroup.is_some() && !self.arguments.contains(&Argument::Generated)
    }

    /// The launch that it is with these sizes.
    pub fn with_sizes(&self, grid: [u32; 3], workgroup: [u32; 3]) -> Launch {
        let Self { kernel, lds, arguments, heap, .. } = self.clone();
        Launch { kernel, grid, workgroup, lds, arguments, heap }
    }

    /// The same with an entry for each argument and its numbers as bytes, or else why it does not suit the kernel.
    pub(crate) fn fitted(mut self, kernel: &Kernel) -> Result<Self, String> {
        self.kernel = Some(kernel.name.to_string());
        self.workgroup = self.workgroup.or(kernel.required_workgroup);
        match (self.grid, self.workgroup) {
            (grid, Some(workgroup)) => check_sizes(grid.unwrap_or(workgroup), workgroup, kernel)?,
            (Some(grid), None) => _ = workgroup_for(grid, kernel)?,
            (None, None) => {}
        }
        if self.lds.is_some_and(|bytes| u64::from(bytes) > kernel.subtarget.lds_bytes()) {
            return Err(format!("the subtarget has only {} bytes of LDS", kernel.subtarget.lds_bytes()));
        }
        if !self.heap.as_ref().is_none_or(Buffer::is_sound) {
            return Err("the heap's pieces overlap, or lie outside it".into());
        }
        let wanted = kernel.parameters.len();
        match self.arguments.len() {
            _ if wanted > MOST_ARGUMENTS => return Err(format!("the limit is {MOST_ARGUMENTS} arguments")),
            0 => self.arguments = vec![Argument::Generated; wanted],
            given if given != wanted => {
                return Err(format!("it gives {given} arguments, and the kernel takes {wanted}"));
            }
            _ => {}
        }
        for (index, argument) in self.arguments.iter_mut().enumerate() {
            argument.fit(&kernel.parameters[index], kernel).map_err(|why| format!("argument {index}: {why}"))?;
        }
        Ok(self)
    }

    /// The workgroup to use where `wanted` has been picked without regard to this plan, which has been fitted.
    pub(crate) fn workgroup_near(&self, wanted: [u32; 3], kernel: &Kernel) -> [u32; 3] {
        match (self.workgroup, self.grid) {
            (Some(given), _) => given,
            (None, Some(grid)) if check_sizes(grid, wanted, kernel).is_err() => {
                workgroup_for(grid, kernel).unwrap_or(wanted)
            }
            (None, _) => wanted,
        }
    }
}

/// The largest that suits this grid.
fn workgroup_for(grid: [u32; 3], kernel: &Kernel) -> Result<[u32; 3], String> {
    let crate::runtime::kernel::FlatWorkgroupSize { min: least, max: most } = kernel.flat_workgroup_size;
    let mut workgroups = (least..=most).rev().flat_map(factorizations);
    match workgroups.find(|&workgroup| check_sizes(grid, workgroup, kernel).is_ok()) {
        Some(workgroup) => Ok(workgroup),
        None => check_sizes(grid, [least, 1, 1], kernel).map(|()| [least, 1, 1]),
    }
}

/// Each workgroup of this many work-items, the widest first.
pub fn factorizations(items: u32) -> impl Iterator<Item = [u32; 3]> {
    let divisors = |number: u32| (1..=number).rev().filter(move |&divisor| number.is_multiple_of(divisor));
    divisors(items).flat_map(move |x| divisors(items / x).map(move |y| [x, y, items / x / y]))
}
