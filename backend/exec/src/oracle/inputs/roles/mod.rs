//! What a kernel's arguments and loads are used for, which decides the values that make sense for them.
//!
//! A role starts at a use, such as an index or a loop's condition, and flows backward through the instructions, allocas
//! and calls that lead there. In `a[row * n + column]` all three are indexes, and `row` and `n` are strides too.
//!
//! A role is not followed through memory other than allocas and `byref` arguments. It only steers the generator: a wrong
//! guess costs an input, never a verdict.

mod dataflow;

use rustc_hash::FxHashMap;

use self::dataflow::{Dataflow, Node};
use crate::interpreter::{Program, Site};
use crate::ops::Format;
use crate::runtime::dispatch::ResourceKind;

/// All the uses that a value leads to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Role {
    /// It is an integer that becomes a pointer.
    pub address: bool,
    pub resource: Option<ResourceKind>,
    /// It is an index or an offset into memory.
    pub index: bool,
    /// An index is multiplied by it.
    pub stride: bool,
    /// It decides when a loop ends.
    pub bound: bool,
    /// It is compared with something, to decide a branch or a choice.
    pub compared: bool,
    /// A bound that it must stay below. Larger values make poison, or a size that no run could get through.
    pub below: Option<u64>,
    /// It is the high dword of a size.
    pub high_dword: bool,
    /// It is an integer that is cast to floats of this format.
    pub float: Option<Format>,
}

/// The bytes of a field, from `start` up to `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Span {
    start: u64,
    end: u64,
}

const ALL_BYTES: Span = Span { start: 0, end: u64::MAX };

#[derive(Default)]
pub struct Roles {
    loads: FxHashMap<Site, Role>,
    /// The roles of the parts of each of the kernel's arguments. For a `byref` one, those are the fields that are loaded.
    arguments: Vec<Vec<(Span, Role)>>,
    /// Whether an argument or a value in memory decides when a loop ends.
    pub has_bounds: bool,
}

impl Role {
    /// Whether it looks like a count or an extent.
    pub fn is_size(self) -> bool {
        (self.index || self.bound || self.compared) && !self.address && self.below.is_none() && !self.high_dword
    }

    fn join(self, other: Self) -> Self {
        Self {
            address: self.address | other.address,
            resource: joined(self.resource, other.resource),
            index: self.index | other.index,
            stride: self.stride | other.stride,
            bound: self.bound | other.bound,
            compared: self.compared | other.compared,
            below: self.below.into_iter().chain(other.below).min(),
            high_dword: self.high_dword | other.high_dword,
            float: self.float.or(other.float),
        }
    }

    /// The role of the operands of arithmetic whose result has this role.
    fn through_arithmetic(self) -> Self {
        Self {
            index: self.index | self.address,
            stride: self.stride,
            bound: self.bound,
            compared: self.compared,
            ..Self::default()
        }
    }
}

/// An image that has atomics among its uses needs the format for those.
fn joined(one: Option<ResourceKind>, other: Option<ResourceKind>) -> Option<ResourceKind> {
    match one {
        Some(ResourceKind::Image { dim, atomic_bytes: None }) => match other {
            Some(ResourceKind::Image { atomic_bytes, .. }) => Some(ResourceKind::Image { dim, atomic_bytes }),
            _ => one,
        },
        _ => one.or(other),
    }
}

impl Roles {
    /// `functions` are the kernel, and then all that it may call.
    pub fn of(program: &Program, functions: &[usize]) -> Self {
        let flow = Dataflow::of(program, functions);
        let kernel = functions[0];
        let pointees = &program.function(kernel).pointees;
        let mut arguments = vec![Vec::new(); pointees.len()];
        for (&node, &role) in &flow.roles {
            match node {
                Node::ArgumentContents(function, index, span) if function == kernel => {
                    arguments[index as usize].push((span, role));
                }
                Node::Argument(function, index) if function == kernel && pointees[index as usize].is_none() => {
                    arguments[index as usize].push((ALL_BYTES, role));
                }
                _ => {}
            }
        }
        let sites = flow.roles.iter().filter_map(|(node, role)| match *node {
            Node::Instruction(function, index) => Some((program.site(function, index as usize), *role)),
            _ => None,
        });
        Self {
            has_bounds: flow.roles.iter().any(|(node, role)| role.bound && flow.is_input(*node)),
            loads: sites.collect(),
            arguments,
        }
    }

    /// The role of the byte at this offset in one of the kernel's arguments.
    pub fn of_argument(&self, index: usize, offset: u64) -> Role {
        let parts = self.arguments[index].iter().filter(|(span, _)| (span.start..span.end).contains(&offset));
        parts.map(|&(_, role)| role).fold(Role::default(), Role::join)
    }

    /// Whether an argument is a stride and no size besides.
    pub fn has_strides(&self) -> bool {
        self.arguments.iter().flatten().any(|(_, role)| role.stride && !role.compared)
    }

    pub fn has_sizes(&self) -> bool {
        self.arguments.iter().flatten().any(|(_, role)| role.is_size())
    }

    pub fn of_load(&self, site: Site) -> Role {
        self.loads.get(&site).copied().unwrap_or_default()
    }
}
