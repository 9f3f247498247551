//! What the user or a front end says of a launch. What it leaves out is generated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Argument, Buffer, Launch, Piece};

/// A [`Launch`] of which any part may be missing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchPlan {
    pub kernel: Option<String>,
    pub grid: Option<[u32; 3]>,
    pub workgroup: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<[u32; 3]>,
    pub lds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec: Option<u64>,
    /// An entry for each parameter, or none at all.
    pub arguments: Vec<Argument>,
    pub heap: Option<Buffer>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, Argument>,
}

impl From<Launch> for LaunchPlan {
    fn from(Launch { kernel, grid, workgroup, only, lds, exec, arguments, heap, variables }: Launch) -> Self {
        Self { kernel, grid: Some(grid), workgroup: Some(workgroup), only, lds, exec, arguments, heap, variables }
    }
}

impl LaunchPlan {
    /// Fills up one to three sizes with ones. The error lacks its subject, as in "has 4 sizes".
    pub fn axes(sizes: &[u32]) -> Result<[u32; 3], String> {
        match sizes.len() {
            1..=3 => Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))),
            count => Err(format!("has {count} sizes, and takes one to three")),
        }
    }

    /// Fills up a workgroup's id with zeros. The error lacks its subject.
    pub fn workgroup_id(given: &[u32]) -> Result<[u32; 3], String> {
        match given.len() {
            1..=3 => Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(0))),
            count => Err(format!("has an id of {count} numbers, and takes one to three")),
        }
    }

    /// All the data that it gives for buffers.
    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        let buffers = self.arguments.iter_mut().chain(self.variables.values_mut()).filter_map(Argument::buffer_mut);
        buffers.chain(&mut self.heap).flat_map(|buffer| &mut buffer.pieces)
    }

    /// The same with a copy of its data, so that it depends on no mapped file.
    pub fn detached(mut self) -> Self {
        self.pieces_mut().for_each(|piece| piece.bytes = piece.bytes.to_vec().into());
        self
    }

    /// Whether it gives the sizes and all arguments.
    pub fn is_whole(&self) -> bool {
        self.is_complete() && !self.arguments.is_empty()
    }

    /// Whether it has nothing left to generate, once it has been fitted.
    pub(crate) fn is_complete(&self) -> bool {
        let generates = self.arguments.iter().chain(self.variables.values()).any(|each| *each == Argument::Generated);
        self.grid.is_some() && self.workgroup.is_some() && !generates
    }

    /// The launch that it is with these sizes.
    pub fn with_sizes(&self, grid: [u32; 3], workgroup: [u32; 3]) -> Launch {
        let Self { kernel, only, lds, exec, arguments, heap, variables, .. } = self.clone();
        Launch { kernel, grid, workgroup, only, lds, exec, arguments, heap, variables }
    }

    /// The launch that a fitted plan is, if it has nothing left to generate.
    pub(crate) fn as_complete_launch(&self) -> Option<Launch> {
        let (grid, workgroup) = self.grid.zip(self.workgroup)?;
        self.is_complete().then(|| self.with_sizes(grid, workgroup))
    }
}
