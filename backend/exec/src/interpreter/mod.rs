//! The interpreter of LLVM IR, as LangRef and AMDGPUUsage define it. It says what a kernel should leave in memory.
//!
//! | Module | Job |
//! |---|---|
//! | `read`, `opcode` | Turn LLVM's names into typed operations |
//! | `lower` | Turns a function into [micro-ops](code::MicroOp) on scalar registers |
//! | `execute`, `grid` | Run those, with a wave's lanes in lockstep |
//! | `memory` | Checks bounds, and finds data races |
//! | `shadow` | Keeps beside each value what else the IR allows it to be |
//! | `fences`, `orderings` | Say what a run asks of waits and caches |
//! | `ledger` | Keeps all the values of one workgroup, for finding suspects |
//! | `coverage`, `path`, `follower` | Say what a run has reached, and which inputs would take it elsewhere |
//!
//! A run follows one execution that the IR allows, and the shadows cover the others. Where they cannot, as when a branch
//! depends on a value that is left open, the run says so, and a difference then proves nothing.

pub mod block_order;
pub mod coverage;
pub mod fences;
pub mod ledger;
pub mod opcode;
pub mod path;
pub mod read;
pub mod shadow;

mod code;
mod emulated;
mod execute;
mod expected;
mod findings;
mod follower;
mod grid;
mod initializer;
mod lower;
mod memory;
mod orderings;
mod program;

use std::ops::Range;

pub use self::code::Site;
pub use self::execute::{FormulaRunner, WaveContext};
pub use self::expected::{Expected, Stored};
pub use self::lower::{Formula, Input, Node, NodeDetail};
pub use self::program::{Program, Watched};

use self::follower::Follower;
use self::grid::run_grid;
use self::memory::{LateWrites, Memory};
use self::path::Path;
use self::shadow::FrozenByte;
use crate::layout::Leaf;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::stop::{Deadline, Stop};

/// Makes up the contents of generated buffers. It must give the same answers when a run is repeated.
pub trait Supply {
    fn seed(&self) -> u64;
    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64;

    /// The value that a `freeze` gives a byte. Without one, that is left open.
    fn frozen(&self, _: FrozenByte) -> Option<u8> {
        None
    }

    /// With a seed, each float operation that may err gives one end of its bounds, and that value alone.
    fn straying(&self) -> Option<u64> {
        None
    }
}

/// The supply for a launch that leaves nothing to generate.
pub struct NoSupply;

impl Supply for NoSupply {
    fn seed(&self) -> u64 {
        0
    }

    fn value(&mut self, _: Site, _: &Leaf, _: u64, _: WorkItem) -> u64 {
        0
    }
}

/// The work that a run may do, or has done.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    pub steps: u64,
    /// See [`Workspace::effort`](execute::Workspace::effort).
    pub effort: u64,
    /// When the run must end. It is unused where this tells of work that is done.
    pub deadline: Deadline,
}

/// Runs a launch that has been fitted to the kernel, so that only buffers are left to generate.
///
/// If a write has raced with an earlier read, the launch is run again. See [`memory::race`].
pub fn run(program: &Program, kernel: &Kernel, launch: &Launch, supply: &mut dyn Supply, limit: Work) -> Expected {
    let mut attempt = |known_late_writes: &LateWrites| {
        let mut memory = Memory::new(program, kernel, launch, supply, known_late_writes);
        let mut spent = Work::default();
        let stop = run_grid(program, kernel, launch, &mut memory, limit, &mut spent).err();
        if memory.has_cluster_barriers && memory.findings.has_races() {
            memory.unmodelled = Some("accesses that a cluster's barrier may order".into());
        }
        let stop = memory.unmodelled.take().map(|what| Stop::Unmodelled { what }).or(stop);
        (Expected::new(program, launch, &mut memory, stop, spent), memory.late_writes)
    };
    let (first, late_writes) = attempt(&LateWrites::default());
    let is_lost = first.stop.is_some() || (first.undefined.is_some() && !first.only_results_race);
    if late_writes.is_empty() || is_lost {
        return first;
    }
    let (second, _) = attempt(&late_writes);
    Expected { spent: Work { effort: first.spent.effort + second.spent.effort, ..second.spent }, ..second }
}

/// Runs the workgroup of one work-item, and gives that one's path and the work that it took.
///
/// `free_arguments` are the addresses in the kernarg segment whose values can be chosen.
pub fn follow(
    program: &Program,
    kernel: &Kernel,
    launch: &Launch,
    supply: &mut dyn Supply,
    limit: Work,
    item: WorkItem,
    free_arguments: Vec<Range<u64>>,
) -> (Path, Work) {
    let launch = Launch { only: vec![item.workgroup(launch).id], ..launch.clone() };
    let no_late_writes = LateWrites::default();
    let mut memory = Memory::new(program, kernel, &launch, supply, &no_late_writes);
    memory.follower = Some(Follower::new(item, free_arguments));
    let mut spent = Work::default();
    // The path of a run that stops early is of use as far as it goes.
    _ = run_grid(program, kernel, &launch, &mut memory, limit, &mut spent);
    (memory.follower.map(|follower| follower.path).unwrap_or_default(), spent)
}
