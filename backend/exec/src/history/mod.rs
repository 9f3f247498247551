//! All that one workgroup does in the final code, kept so that any moment of it can be looked at without a new run.
//!
//! A [`Step`] is one instruction of one wave, with the whole contents of each register that it writes and each access that
//! it makes. What a register holds at some moment is its last write before that, found by bisection, and memory is the same.
//! So a step backwards costs as much as one forwards.
//!
//! The waves run in the emulator's one order, and each load completes at once. A history ends at [`MOST_MEGABYTES`].

mod matrices;
mod memory;
mod recorder;
mod register;
mod view;

use std::borrow::Cow;

use gcndbg_isa::{Counter, Inst, RegisterRange, Role, Subtarget, sgpr};
use rustc_hash::FxHashMap;

pub use self::matrices::MatrixOperand;
pub use self::memory::{Area, AreaKind};
pub use self::recorder::record;
pub use self::register::Register;
pub use self::view::View;

use self::memory::MemoryHistory;
use crate::checks::run::Outstanding;
use crate::emulator::Touch;
use crate::emulator::registers::Registers;
use crate::ops::matrix::Matrix;
use crate::ops::ones;

pub const MOST_MEGABYTES: usize = 512;

pub struct History {
    pub subtarget: Subtarget,
    /// The workgroup's id, on each axis that the grid has.
    pub workgroup: Vec<u32>,
    /// The number of its first wave among all of the launch, and how many those are.
    pub first_wave: usize,
    pub waves_in_launch: usize,
    pub waves: Vec<WaveHistory>,
    /// Those of all waves, in the order in which they ran.
    pub steps: Vec<Step>,
    pub end: End,
    /// Each line that has run, by its number.
    lines: FxHashMap<usize, Line>,
    memory: MemoryHistory,
}

/// Why a history has no more steps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Finished,
    /// The run has stopped at the last step, for this reason.
    Stopped(String),
    /// It has reached [`MOST_MEGABYTES`].
    Cut,
}

/// A position in [`History::steps`]. As a moment, it is just before that step.
pub type StepId = usize;

pub struct WaveHistory {
    pub steps: Vec<StepId>,
    /// The global id of the work-item in each lane.
    pub work_items: Vec<Vec<u32>>,
    at_launch: Registers,
    /// For each register, the steps that write it.
    writers: FxHashMap<Register, Vec<StepId>>,
}

/// One execution of an instruction.
pub struct Step {
    /// The wave's position in its workgroup.
    pub wave: usize,
    /// The line of the assembly, counted from 1.
    pub line: usize,
    /// EXEC before it.
    pub exec: u64,
    pub(crate) reads: Vec<Register>,
    pub(crate) writes: Vec<Write>,
    pub(crate) touches: Vec<Touch>,
    /// What is in flight before it.
    outstanding: Outstanding,
}

pub(crate) struct Write {
    pub register: Register,
    /// The lanes that it writes. A scalar register has all.
    pub lanes: u64,
    /// Those that it, an earlier step or the launch has set.
    set_lanes: u64,
    /// Whether it leaves a part of each dword as it was.
    pub is_partial: bool,
    /// The whole register afterwards: one dword, or one for each lane.
    pub contents: Box<[u32]>,
}

pub(crate) struct Line {
    /// Among the lines of the code object.
    pub position: usize,
    pub inst: Inst,
    pub text: String,
    matrix: Option<Box<Matrix>>,
}

/// What a register holds at some moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Held {
    /// One dword, or one for each lane.
    pub contents: Vec<u32>,
    /// The lanes that anything has set. The others hold garbage.
    pub set_lanes: u64,
    pub writer: Option<StepId>,
}

/// `None` is one that nothing has set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SpecialRegisters {
    pub exec: u64,
    pub vcc: Option<u64>,
    pub scc: Option<bool>,
    pub mode: u32,
}

impl History {
    pub(crate) fn line(&self, step: &Step) -> &Line {
        &self.lines[&step.line]
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.values()
    }

    pub fn inst(&self, step: StepId) -> &Inst {
        &self.line(&self.steps[step]).inst
    }

    /// The moment after a wave has taken so many steps.
    pub fn moment(&self, wave: usize, taken: usize) -> StepId {
        let steps = &self.waves[wave].steps;
        steps.get(taken).copied().or(steps.last().map(|last| last + 1)).unwrap_or(0)
    }

    /// How many steps its wave has taken before a step.
    pub fn taken_before(&self, step: StepId) -> usize {
        self.waves[self.steps[step].wave].steps.partition_point(|&own| own < step)
    }

    /// Each step of a wave that runs a line.
    pub fn visits(&self, wave: usize, line: usize) -> impl DoubleEndedIterator<Item = StepId> {
        self.waves[wave].steps.iter().copied().filter(move |&step| self.steps[step].line == line)
    }

    pub fn held(&self, wave: usize, register: Register, moment: StepId) -> Held {
        let last = self.write_before(wave, register, moment);
        Held {
            contents: self.contents(wave, register, moment).into_owned(),
            set_lanes: last.map_or_else(|| self.waves[wave].set_at_launch(register), |(_, write)| write.set_lanes),
            writer: last.map(|(step, _)| step),
        }
    }

    /// One dword, or one for each lane.
    pub(crate) fn contents(&self, wave: usize, register: Register, moment: StepId) -> Cow<'_, [u32]> {
        match self.write_before(wave, register, moment) {
            Some((_, write)) => Cow::Borrowed(&write.contents),
            None => Cow::Owned(register.contents(&self.waves[wave].at_launch).into()),
        }
    }

    /// The steps before a moment that write a register, in order.
    fn writers_before(&self, wave: usize, register: Register, moment: StepId) -> &[StepId] {
        let Some(writers) = self.waves[wave].writers.get(&register) else { return &[] };
        &writers[..writers.partition_point(|&step| step < moment)]
    }

    fn write_before(&self, wave: usize, register: Register, moment: StepId) -> Option<(StepId, &Write)> {
        let step = *self.writers_before(wave, register, moment).last()?;
        Some((step, self.steps[step].write_of(register)?))
    }

    /// The last step before a moment that has written one lane of a register.
    pub fn last_write(&self, wave: usize, register: Register, lane: usize, moment: StepId) -> Option<StepId> {
        let writes_lane =
            |step: &StepId| self.steps[*step].write_of(register).is_some_and(|write| write.lanes >> lane & 1 == 1);
        self.writers_before(wave, register, moment).iter().copied().rfind(writes_lane)
    }

    pub fn special_registers(&self, wave: usize, moment: StepId) -> SpecialRegisters {
        let dword = |register| self.contents(wave, register, moment)[0];
        let is_set = |register| self.held(wave, register, moment).set_lanes != 0;
        let lane_mask = |first| {
            let [low, high] = [first, first + 1].map(|number| u64::from(dword(Register::sgpr(number))));
            (low | high << 32) & ones(self.subtarget.wave_size as u32)
        };
        SpecialRegisters {
            exec: lane_mask(sgpr::EXEC),
            vcc: is_set(Register::sgpr(sgpr::VCC)).then(|| lane_mask(sgpr::VCC)),
            scc: is_set(Register::Scc).then(|| dword(Register::Scc) != 0),
            mode: dword(Register::Mode),
        }
    }

    /// The registers that a wave ever reads or writes, or that the launch has set: the SGPRs, the VGPRs and the AGPRs.
    pub fn registers(&self, wave: usize) -> Vec<Register> {
        let history = &self.waves[wave];
        let read = self.lines.values().flat_map(|line| line.inst.uses(&self.subtarget));
        let mut all: Vec<_> = read.flat_map(|access| access.registers.each()).map(Register::Numbered).collect();
        all.extend(history.writers.keys());
        all.extend((0..sgpr::NUMBERED).map(Register::sgpr).filter(|&each| history.set_at_launch(each) != 0));
        all.retain(|register| matches!(register, Register::Numbered(_)));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The registers that a step reads, what it stores first. The EXEC of a vector instruction goes without saying.
    pub fn inputs(&self, step: StepId) -> Vec<Register> {
        let inst = self.inst(step);
        let stored = inst.registers(Role::Data).into_iter().flat_map(RegisterRange::each).map(Register::Numbered);
        let mut inputs = Vec::new();
        for register in stored.chain(self.steps[step].reads.iter().copied()) {
            let is_implied = register.is_exec() && inst.is_per_lane();
            if !inputs.contains(&register) && !is_implied {
                inputs.push(register);
            }
        }
        inputs
    }

    /// How many instructions no wait has covered before a step, on each counter that has any.
    pub fn in_flight(&self, step: StepId) -> Vec<(Counter, u32)> {
        self.steps.get(step).map(|step| step.outstanding.by_counter(&self.subtarget)).unwrap_or_default()
    }
}

impl WaveHistory {
    pub(crate) fn set_at_launch(&self, register: Register) -> u64 {
        match register {
            Register::Numbered(range) => self.at_launch.set_lanes(range),
            Register::Scc => 0,
            Register::Mode => u64::MAX,
        }
    }
}

impl Step {
    pub fn written(&self) -> impl Iterator<Item = Register> {
        self.writes.iter().map(|write| write.register)
    }

    /// The addresses that a lane goes to. A scalar load counts as lane 0's.
    pub fn addresses(&self, lane: usize) -> impl Iterator<Item = u64> {
        self.touches.iter().filter(move |touch| usize::from(touch.lane) == lane).map(|touch| touch.address)
    }

    pub fn stores(&self) -> bool {
        self.touches.iter().any(Touch::is_store)
    }

    /// The first lane that goes to an address.
    pub fn lane_at(&self, address: u64) -> Option<usize> {
        self.touches.iter().find(|touch| touch.covers(address)).map(|touch| touch.lane.into())
    }

    /// Whether it has active lanes, and each goes to memory. A buffer access that is out of range goes nowhere.
    pub(crate) fn accesses_with_all_lanes(&self) -> bool {
        self.exec != 0 && self.touches.iter().fold(0, |lanes, touch| lanes | 1 << touch.lane) == self.exec
    }

    pub(crate) fn write_of(&self, register: Register) -> Option<&Write> {
        self.writes.iter().find(|write| write.register == register)
    }
}
