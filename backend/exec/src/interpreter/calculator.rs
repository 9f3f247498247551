//! Runs the formulas of generic nodes for the emulator, on a wave of its own.

use std::sync::LazyLock;

use super::code::Site;
use super::lower::Formula;
use super::memory::{Contested, Memory};
use super::wave::{Clock, Frame, Machine, Scratch, Wave};
use super::{NoSupply, Program};
use crate::ops::matrix::Register;
use crate::ops::{Mode, lanes_of};
use crate::runtime::dispatch::Workgroup;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::stop::Stop;

static UNCONTESTED: LazyLock<Contested> = LazyLock::new(Contested::default);

pub struct Calculator<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    /// No formula touches it, but it keeps the causes of poison.
    memory: Memory<'a>,
    scratch: Scratch,
}

/// What a formula may know of the wave.
pub struct Situation<'a> {
    pub group: Workgroup,
    /// Its first work-item within the workgroup.
    pub first: usize,
    pub active: u64,
    pub mode: &'a mut Mode,
    /// What open bits get.
    pub dirt: u32,
    /// Whether poison gets it too. Otherwise an operation gives what the hardware would.
    pub spoils_poison: bool,
}

impl<'a> Calculator<'a> {
    pub fn new(program: &'a Program, kernel: &'a Kernel, launch: &'a Launch) -> Self {
        // It has no size, so nothing leaks.
        let memory = Memory::new(program, kernel, launch, Box::leak(Box::new(NoSupply)), &UNCONTESTED);
        Self { program, kernel, launch, memory, scratch: Scratch::new() }
    }

    /// Takes the dwords of all variable inputs, and gives those of each result.
    pub fn run(
        &mut self,
        formula: &'a Formula,
        inputs: &[Register],
        at: Situation,
    ) -> Result<Vec<Vec<Register>>, Stop> {
        let mut frame = Frame::new(&formula.code, at.active);
        for (parameter, words) in frame.registers.iter_mut().zip([[at.dirt; _]].iter().chain(inputs)) {
            parameter.lanes = words.map(u64::from);
        }
        let mut wave = Wave::new(frame, at.group, (at.first, self.kernel.subtarget.wave_size), *at.mode);
        let Self { program, kernel, launch, memory, scratch } = self;
        let clock = &mut Clock { now: 1, group_synchronized: 0 };
        let mut machine =
            Machine { program, kernel, launch, memory, clock, wave: &mut wave, site: Site::default(), scratch };
        machine.run(formula.code.steps.len() as u64, &mut 0)?;
        *at.mode = wave.mode;
        let frame = wave.frame();
        let word = |reg: &_| {
            let register = frame.get(*reg);
            let mut word = register.lanes.map(|bits| bits as u32);
            let poisoned = lanes_of(register.loose)
                .filter(|&lane| at.spoils_poison && register.cell(lane).shadow.cause().is_some());
            poisoned.for_each(|lane| word[lane] = at.dirt);
            word
        };
        Ok(formula.results.iter().map(|words| words.iter().map(word).collect()).collect())
    }
}
