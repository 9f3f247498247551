//! Runs the formulas of generic nodes for the stages, on a wave of its own.

use std::sync::LazyLock;

use super::{Frame, Interpreter, Wave, Workspace};
use crate::interpreter::code::Site;
use crate::interpreter::memory::race::Clock;
use crate::interpreter::memory::{LateWrites, Memory};
use crate::interpreter::{Formula, NoSupply, Program};
use crate::ops::matrix::Register;
use crate::ops::{Mode, lanes_of};
use crate::runtime::barriers::Barriers;
use crate::runtime::dispatch::Workgroup;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::stop::Stop;

static NO_LATE_WRITES: LazyLock<LateWrites> = LazyLock::new(LateWrites::default);

pub struct FormulaRunner<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch,
    /// No formula touches it, but it keeps the causes of poison.
    memory: Memory<'a>,
    workspace: Workspace,
}

/// What a formula may know of the wave.
pub struct WaveContext<'a> {
    pub group: Workgroup,
    /// Its first work-item within the workgroup.
    pub first: usize,
    pub active: u64,
    pub mode: &'a mut Mode,
    /// What open bits get.
    pub garbage: u32,
    /// Whether poison gets it too. Otherwise an operation gives what the hardware would.
    pub poison_is_garbage: bool,
}

impl<'a> FormulaRunner<'a> {
    pub fn new(program: &'a Program, kernel: &'a Kernel, launch: &'a Launch) -> Self {
        // `NoSupply` has no size, so nothing leaks.
        let memory = Memory::new(program, kernel, launch, Box::leak(Box::new(NoSupply)), &NO_LATE_WRITES);
        Self { program, kernel, launch, memory, workspace: Workspace::new() }
    }

    /// Takes the dwords of all variable inputs, and gives those of each result.
    pub fn run(
        &mut self,
        formula: &'a Formula,
        inputs: &[Register],
        at: WaveContext,
    ) -> Result<Vec<Vec<Register>>, Stop> {
        let mut frame = Frame::new(&formula.code, at.active);
        for (parameter, words) in frame.registers.iter_mut().zip([[at.garbage; _]].iter().chain(inputs)) {
            parameter.lanes = words.map(u64::from);
        }
        let mut wave = Wave::new(frame, at.group, at.first, self.kernel.subtarget.wave_size, *at.mode);
        let Self { program, kernel, launch, memory, workspace } = self;
        let mut clock = Clock::START;
        let mut interpreter = Interpreter {
            program,
            kernel,
            launch,
            memory,
            clock: &mut clock,
            wave: &mut wave,
            barriers: &mut Barriers::default(),
            site: Site::default(),
            workspace,
        };
        interpreter.run(formula.code.steps.len() as u64, &mut 0)?;
        *at.mode = wave.mode;
        let frame = wave.frame();
        let word = |reg: &_| {
            let register = frame.get(*reg);
            let mut word = register.lanes.map(|bits| bits as u32);
            if at.poison_is_garbage {
                for lane in lanes_of(register.inexact) {
                    let poisoned = register.lane(lane).shadow.poisoned_bytes() as u32;
                    word[lane] = word[lane] & !poisoned | at.garbage & poisoned;
                }
            }
            word
        };
        Ok(formula.results.iter().map(|words| words.iter().map(word).collect()).collect())
    }
}
