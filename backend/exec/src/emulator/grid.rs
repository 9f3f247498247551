//! Starts the waves of each workgroup, and gives them their turns within the run's limits.

use std::marker::PhantomData;

use super::memory::Page;
use super::operation::Indexed;
use super::registers::Registers;
use super::{AluUnit, Conditions, Emulator, LoadedKernel, Machine, Memory, Observers, Wave, caller};
use crate::runtime::barriers::Barriers;
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::launch::Launch;
use crate::runtime::pages::Pages;
use crate::runtime::scheduler::{self, Dispatcher, Progress};
use crate::runtime::stop::{Limit, MOST_MEGABYTES, Stop};

/// Spills and stack frames come on top of the memory that the IR touches.
const MOST_MEGABYTES_TOUCHED: usize = 8 * MOST_MEGABYTES;

/// A run in progress. `take_turn` and `State` are those of [`Emulator::run_with`].
pub struct Grid<'run, 'call, State, TakeTurn> {
    pub emulator: &'run Emulator<'run>,
    pub launch: &'run Launch,
    pub conditions: Conditions<'call>,
    pub observers: Observers<'call, 'run>,
    pub memory: Memory<'run>,
    pub alu: AluUnit,
    pub steps: u64,
    pub take_turn: TakeTurn,
    pub state: PhantomData<State>,
}

pub struct Resident<State> {
    waves: Vec<(Wave, State)>,
    barriers: Barriers,
    /// Its LDS and scratch memory, while it is set aside.
    memory: Vec<Pages<Page>>,
}

impl<'run, State, TakeTurn> Dispatcher for Grid<'run, '_, State, TakeTurn>
where
    State: Default,
    TakeTurn: FnMut(&mut Machine<'run, '_>, &mut State) -> Result<u64, Stop>,
{
    type Resident = Resident<State>;

    fn start(&mut self, group: Workgroup) -> Self::Resident {
        self.memory.begin_workgroup();
        self.observers.iter_mut().for_each(|observer| observer.begin_workgroup());
        let kernel = self.emulator.kernel;
        let mut waves: Vec<_> =
            waves(kernel, group, self.conditions.seed).map(|wave| (wave, State::default())).collect();
        for (wave, _) in &mut waves {
            if let Some(call) = &kernel.signature.call {
                caller::enter(kernel.signature, call, self.launch, wave, &mut self.memory);
            } else if kernel.launch_state.starts_preloaded {
                kernel.launch_state.preload(&mut wave.registers, &mut self.memory);
            }
        }
        Resident { barriers: Barriers::new(waves.len()), waves, memory: Vec::new() }
    }

    fn run(&mut self, resident: &mut Self::Resident) -> Result<(), Stop> {
        let turn = |(wave, state): &mut (Wave, State), barriers: &mut Barriers, _| {
            let mut machine = Machine {
                emulator: self.emulator,
                subtarget: *self.emulator.kernel.subtarget(),
                launch: self.launch,
                memory: &mut self.memory,
                wave,
                barriers,
                alu: &mut self.alu,
                observers: self.observers,
                line: None,
            };
            self.steps += (self.take_turn)(&mut machine, state)?;
            if machine.wave.progress.finished {
                machine.arrive_elsewhere();
            }
            check_limits(&self.conditions, self.steps, &self.memory)
        };
        let deadlock =
            Finding::new(FindingKind::Hang, [], "every wave waits at a barrier that too few have signalled".into());
        let Resident { waves, barriers, .. } = resident;
        scheduler::run_workgroup(waves, barriers, |(wave, _)| &mut wave.progress, turn, deadlock.into())
    }

    fn set_aside(&mut self, resident: &mut Self::Resident) -> bool {
        if !resident.waves.iter_mut().any(|(wave, _)| std::mem::take(&mut wave.progress.spins)) {
            return false;
        }
        resident.memory = self.memory.of_workgroup().map(std::mem::take).collect();
        true
    }

    /// Observers follow one workgroup at a time, so they have forgotten this one.
    fn resume(&mut self, resident: &mut Self::Resident) {
        self.memory.of_workgroup().zip(resident.memory.drain(..)).for_each(|(pages, own)| *pages = own);
        for observer in &mut *self.observers {
            observer.begin_workgroup();
            resident.waves.iter().for_each(|(wave, _)| observer.lose_sight(wave));
        }
    }

    fn memory_changes(&self) -> u64 {
        self.memory.changes
    }
}

pub fn waves(kernel: &LoadedKernel, group: Workgroup, seed: u64) -> impl Iterator<Item = Wave> {
    let LoadedKernel { signature, launch_state, .. } = kernel;
    let wave_size = signature.subtarget.wave_size;
    group.waves(wave_size).enumerate().map(move |(number, (first, lanes))| {
        let own_seed = seed ^ u64::from(WorkItem::new(group.number, first).0) << 32;
        let mut registers = Registers::with_garbage(own_seed, wave_size);
        launch_state.set_up(&mut registers, signature, &group, number, lanes);
        let next_line = launch_state.first_line;
        Wave {
            registers,
            next_line,
            group,
            number,
            progress: Progress::default(),
            arrivals: 0,
            gpr_idx: Indexed::empty(),
            call: None,
        }
    })
}

fn check_limits(conditions: &Conditions, steps: u64, memory: &Memory) -> Result<(), Stop> {
    conditions.deadline.check()?;
    if steps > conditions.step_limit {
        return Err(Stop::Limit(Limit::Instructions(conditions.step_limit)));
    }
    if memory.bytes_touched() > MOST_MEGABYTES_TOUCHED << 20 {
        return Err(Stop::Limit(Limit::MegabytesTouched(MOST_MEGABYTES_TOUCHED)));
    }
    Ok(())
}
