//! Runs the workgroups of a launch, in the [scheduler]'s order and within a limit of work.

use super::Work;
use super::code::WaveValue;
use super::execute::{Frame, Interpreter, Wave, Workspace};
use super::memory::Memory;
use super::memory::page::Page;
use super::memory::race::Clock;
use super::program::Program;
use super::shadow::LaneValue;
use crate::interpreter::Site;
use crate::runtime::barriers::Barriers;
use crate::runtime::dispatch::{KERNARG, Workgroup};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::pages::Pages;
use crate::runtime::repetition::Repetition;
use crate::runtime::scheduler::{self, Dispatcher, TURN};
use crate::runtime::stop::{Limit, MOST_MEGABYTES, Stop};

/// To set up this many bytes of memory takes about one unit of effort.
const BYTES_PER_EFFORT: usize = 2;

struct Grid<'a, 'b> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    memory: &'b mut Memory<'a>,
    limit: Work,
    spent: &'b mut Work,
    clock: Clock,
    workspace: Workspace,
    repetition: Repetition<Wave<'a>>,
    /// Whether another order of the lanes could have ended a workgroup's spinning.
    may_release_itself: bool,
}

struct Resident<'a> {
    waves: Vec<Wave<'a>>,
    barrier: WorkgroupBarrier,
    other_barriers: Barriers,
    /// While it is set aside.
    lds: Vec<Pages<Page>>,
}

#[derive(Default)]
struct WorkgroupBarrier {
    passed: u64,
    /// The time of the last.
    synchronized: u32,
    /// What one wave has acquired, the others learn at the next barrier.
    has_acquired: bool,
    have_all_acquired: bool,
}

pub fn run_grid<'a>(
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    memory: &mut Memory<'a>,
    limit: Work,
    spent: &mut Work,
) -> Result<(), Stop> {
    let mut grid = Grid {
        program,
        kernel,
        launch,
        memory,
        limit,
        spent,
        clock: Clock::START,
        workspace: Workspace::new(),
        repetition: Repetition::new(),
        may_release_itself: false,
    };
    let outcome = scheduler::run_grid(&mut grid, Workgroup::all(launch));
    if grid.may_release_itself || !matches!(outcome, Err(Stop::Limit(Limit::Spin))) {
        grid.memory.spin = None;
    }
    outcome
}

impl<'a> Dispatcher for Grid<'a, '_> {
    type Resident = Resident<'a>;

    fn start(&mut self, group: Workgroup) -> Resident<'a> {
        self.memory.begin_workgroup();
        let code = self.program.code(self.kernel.index);
        let mode = self.kernel.mode();
        let start = |(first, width): (usize, usize)| {
            // A kernel's code loads its arguments from the kernarg segment, which is its only parameter.
            let mut frame = Frame::new(code, self.launch.active_lanes(width));
            frame.registers[0] = WaveValue::splat(LaneValue::exact(KERNARG));
            Wave::new(frame, group, first, width, mode)
        };
        let waves: Vec<_> = group.waves(self.kernel.subtarget.wave_size).map(start).collect();
        Resident {
            other_barriers: Barriers::new(waves.len()),
            waves,
            barrier: WorkgroupBarrier::default(),
            lds: Vec::new(),
        }
    }

    fn run(&mut self, Resident { waves, barrier, other_barriers, .. }: &mut Resident<'a>) -> Result<(), Stop> {
        let take_turn = |wave: &mut Wave<'a>, other_barriers: &mut Barriers, passed| {
            if passed > std::mem::replace(&mut barrier.passed, passed) {
                barrier.synchronized = self.clock.tick();
                barrier.have_all_acquired = barrier.has_acquired;
            }
            self.clock.group_synchronized = barrier.synchronized;
            wave.acquired |= barrier.have_all_acquired || (barrier.has_acquired && !wave.progress.seen.is_empty());
            let turn = self.take_turn(wave, other_barriers);
            barrier.has_acquired |= wave.acquired;
            turn
        };
        let deadlock = Stop::Limit(Limit::Deadlock);
        scheduler::run_workgroup(waves, other_barriers, |wave| &mut wave.progress, take_turn, deadlock)
    }

    fn set_aside(&mut self, resident: &mut Resident<'a>) -> bool {
        if !resident.waves.iter_mut().any(|wave| std::mem::take(&mut wave.progress.spins)) {
            return false;
        }
        self.may_release_itself |= resident.waves.iter().any(Wave::may_release_itself);
        resident.lds = self.memory.lds().map(|object| object.pages.clone()).collect();
        true
    }

    fn resume(&mut self, resident: &mut Resident<'a>) {
        self.memory.has_resumed_workgroups = true;
        for (object, pages) in self.memory.lds().zip(resident.lds.drain(..)) {
            object.pages = pages;
        }
    }

    fn memory_changes(&self) -> u64 {
        self.memory.changes.unwrap_or(0)
    }
}

impl<'a> Grid<'a, '_> {
    fn take_turn(&mut self, wave: &mut Wave<'a>, barriers: &mut Barriers) -> Result<(), Stop> {
        let Self { program, kernel, launch, memory, limit, spent, clock, workspace, .. } = self;
        std::mem::swap(&mut memory.stack, &mut wave.stack);
        let mut interpreter =
            Interpreter { program, kernel, launch, memory, clock, wave, barriers, site: Site::default(), workspace };
        let steps = TURN.min(limit.steps.saturating_sub(spent.steps).saturating_add(1));
        let turn = interpreter.run(steps, &mut spent.steps);
        let site = interpreter.site;
        let bytes_touched = memory.bytes_touched();
        spent.effort = workspace.effort + (bytes_touched / BYTES_PER_EFFORT) as u64;
        turn?;
        limit.deadline.check()?;
        if bytes_touched > MOST_MEGABYTES << 20 {
            return Err(Stop::Limit(Limit::MegabytesTouched(MOST_MEGABYTES)));
        }
        std::mem::swap(&mut memory.stack, &mut wave.stack);
        if spent.steps > limit.steps || spent.effort > limit.effort {
            return Err(Stop::Limit(Limit::Steps(spent.steps.min(limit.steps))));
        }
        if memory.changes.is_some_and(|changes| self.repetition.is_endless(wave, changes)) {
            memory.spin = Some(site);
            wave.progress.spins = true;
            return Err(Stop::Limit(Limit::Spin));
        }
        // An undefined run goes on only so that its differences can be listed.
        if memory.findings.undefined.is_some() && !launch.is_complete() {
            limit.steps = limit.steps.min(8 * spent.steps);
        }
        Ok(())
    }
}
