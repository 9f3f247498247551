//! The reference: an interpreter of LLVM IR, as LangRef and AMDGPUUsage define it.
//!
//! A function is first lowered to steps on scalar registers. A wave's lanes then take those steps together. The run follows
//! one allowed execution, and [`shadow`] covers the others.

pub mod names;
pub mod shadow;

mod access;
mod calculator;
mod code;
mod compute;
mod cross;
mod expected;
mod findings;
mod latitude;
mod lower;
mod memory;
mod object;
mod order;
mod program;
mod race;
mod spread;
mod wave;
mod wide;

pub use calculator::{Calculator, Situation};
pub use code::Site;
pub use expected::{Expected, Stored};
pub use lower::{Formula, Input, Node};
pub use order::blocks_in_loops;
pub use program::Program;

use self::memory::{Contested, Memory};
use self::shadow::Cell;
use self::wave::{Clock, Frame, Machine, Scratch, Wave};
use crate::layout::Leaf;
use crate::ops::ones;
use crate::runtime::dispatch::{KERNARG, WorkItem, Workgroup};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::scheduler::{self, TURN};
use crate::runtime::stop::{Deadline, Limit, MOST_MEGABYTES, Stop};

/// Makes up the contents of generated buffers. It must give the same answers when a run is repeated.
pub trait Supply {
    fn seed(&self) -> u64;
    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64;
}

/// For a launch that leaves nothing to generate.
pub struct NoSupply;

impl Supply for NoSupply {
    fn seed(&self) -> u64 {
        0
    }

    fn value(&mut self, _: Site, _: &Leaf, _: u64, _: WorkItem) -> u64 {
        0
    }
}

/// What a run may spend, or has spent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    pub steps: u64,
    /// See [`Scratch::effort`].
    pub effort: u64,
    /// Only a limit has one.
    pub deadline: Deadline,
}

/// `launch` has been fitted to the kernel, and only buffers are left to generate.
pub fn run(program: &Program, kernel: &Kernel, launch: &Launch, supply: &mut dyn Supply, limit: Work) -> Expected {
    let mut attempt = |foreseen: &Contested| {
        let (mut memory, mut spent) = (Memory::new(program, kernel, launch, supply, foreseen), Work::default());
        let stop = run_grid(program, kernel, launch, &mut memory, limit, &mut spent).err();
        let stop = memory.unmodelled.take().map(|what| Stop::Unmodelled { what }).or(stop);
        (Expected::new(program, launch, &mut memory, stop, spent), memory.contested)
    };
    let (first, contested) = attempt(&Contested::default());
    if contested.is_empty() || first.stop.is_some() || first.undefined.is_some() {
        return first;
    }
    let (second, _) = attempt(&contested);
    Expected { spent: Work { effort: first.spent.effort + second.spent.effort, ..second.spent }, ..second }
}

fn run_grid<'a>(
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    memory: &mut Memory<'a>,
    mut limit: Work,
    spent: &mut Work,
) -> Result<(), Stop> {
    let mut clock = Clock { now: 1, group_synchronized: 0 };
    let mut scratch = Scratch::new();
    let (code, mode) = (program.code(kernel.index), kernel.mode());
    for group in Workgroup::all(launch) {
        memory.begin_workgroup();
        let start = |(first, width): (usize, usize)| {
            // A kernel's code loads its arguments from the kernarg segment, which is its only parameter.
            let mut frame = Frame::new(code, ones(width as u32));
            frame.registers[0] = code::Register::splat(Cell::exact(KERNARG));
            Wave::new(frame, group, (first, width), mode)
        };
        let mut waves: Vec<_> = group.waves(kernel.subtarget.wave_size).map(start).collect();
        let mut passed = 0;
        let take_turn = |wave: &mut Wave<'a>, barriers| {
            if barriers > std::mem::replace(&mut passed, barriers) {
                clock.group_synchronized = clock.tick();
            }
            std::mem::swap(&mut memory.stack, &mut wave.stack);
            let mut machine = Machine {
                program,
                kernel,
                launch,
                memory,
                clock: &mut clock,
                wave,
                site: Site::default(),
                scratch: &mut scratch,
            };
            let turn =
                machine.run(TURN.min(limit.steps.saturating_sub(spent.steps).saturating_add(1)), &mut spent.steps);
            spent.effort = scratch.effort;
            turn?;
            limit.deadline.check()?;
            if memory.bytes_touched() > MOST_MEGABYTES << 20 {
                return Err(Stop::Limit(Limit::MegabytesTouched(MOST_MEGABYTES)));
            }
            std::mem::swap(&mut memory.stack, &mut wave.stack);
            if spent.steps > limit.steps || spent.effort > limit.effort {
                return Err(Stop::Limit(Limit::Steps(spent.steps.min(limit.steps))));
            }
            // An undefined run goes on only so that its differences can be listed.
            if memory.findings.undefined.is_some() && !launch.is_complete() {
                limit.steps = limit.steps.min(8 * spent.steps);
            }
            Ok(())
        };
        let deadlock = Stop::Limit(Limit::Deadlock);
        scheduler::run_workgroup(&mut waves, |wave| wave.progress, take_turn, deadlock)?;
    }
    Ok(())
}
