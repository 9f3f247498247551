//! The emulator: runs a kernel's final code as the chosen subtarget would.
//!
//! When a wave first comes to an instruction, it is read into an [`Inst`](gcndbg_isa::Inst) and lowered to an
//! [`Operation`](operation::Operation), which [`Machine::execute`] runs. For `v_add_f32 v0, -v1, 2.0` that is one
//! [`Part`](operation::Part) whose first source has the sign bit as its `neg`, and whose second is the bits of 2.0.
//! Workgroups and waves run in the [scheduler]'s order.
//!
//! The emulator computes values and nothing else. Each instruction completes at once, and there are no caches. Rules of
//! timing are for [observers](Observer) to check. It knows nothing of IR, or of code that is not final.

pub mod addresses;
pub mod launch_state;
pub mod operation;
pub mod registers;

mod alu;
mod barriers;
mod bench;
mod caller;
mod cross_lane;
mod grid;
mod instruction;
mod loaded;
mod lower;
mod machine;
mod memory;
mod observer;
mod operand;
mod tensor;
mod texel;
mod traffic;
mod vmem;
mod wave;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::ops::Range;

pub use self::alu::{AluUnit, Indexing};
pub use self::bench::Bench;
pub use self::instruction::{Accesses, Instruction};
pub use self::loaded::LoadedKernel;
pub use self::lower::{constant_bits, is_same_operation, lower, lower_barrier};
pub use self::machine::{Exception, Flow, Machine};
pub use self::memory::{Memory, Region, Store};
pub use self::observer::{Observer, Observers};
pub use self::traffic::{Substitute, Touch, TouchKind};
pub use self::wave::Wave;

use self::grid::Grid;
use self::traffic::Traffic;
use crate::ops::transcendental::{Deviation, Transcendental};
use crate::runtime::dispatch::Workgroup;
use crate::runtime::finding::FindingKind;
use crate::runtime::launch::Launch;
use crate::runtime::repetition::Repetition;
use crate::runtime::scheduler;
use crate::runtime::stop::{Deadline, Stop};

/// It runs one kernel any number of times, and remembers which instructions have run.
pub struct Emulator<'a> {
    pub kernel: &'a LoadedKernel<'a>,
    /// For each line of the code that a wave has come to: the instruction, or what stops a run there.
    instructions: Vec<OnceCell<Box<Result<Instruction, Stop>>>>,
    assumptions: RefCell<BTreeSet<&'static str>>,
    /// Whether lanes of one store have had different data for one address. Which stays depends on the seed's parity.
    pub has_chosen_among_lanes: Cell<bool>,
}

/// What a run may choose freely, and when it is given up.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    /// Of the garbage in registers and memory.
    pub seed: u64,
    /// How the transcendental instructions stray, where their results have not been measured.
    pub approximation: Option<Deviation>,
    pub substitutes: &'a [Substitute],
    /// Whether a workgroup that spins may be waiting for a later one. If not, it hangs.
    pub resumes_workgroups: bool,
    pub step_limit: u64,
    pub deadline: Deadline,
}

/// The memory as a run has left it, and why it has stopped early, if it has.
pub struct Run<'a> {
    pub memory: Memory<'a>,
    pub stop: Option<Stop>,
}

/// How many instructions have run, of those in the functions that were entered.
#[derive(Debug, Clone, Copy)]
pub struct Coverage {
    pub reached: usize,
    pub total: usize,
}

impl<'a> Emulator<'a> {
    pub fn new(kernel: &'a LoadedKernel<'a>) -> Self {
        let instructions = kernel.code.lines.iter().map(|_| OnceCell::new()).collect();
        Self { kernel, instructions, assumptions: RefCell::default(), has_chosen_among_lanes: Cell::new(false) }
    }

    /// One that runs another instruction in the place of a line.
    pub fn with_line(kernel: &'a LoadedKernel<'a>, line: usize, instruction: Instruction) -> Self {
        let mut emulator = Self::new(kernel);
        emulator.instructions[line] = OnceCell::from(Box::new(Ok(instruction)));
        emulator
    }

    /// Runs the final code.
    pub fn run<'run>(
        &'run self,
        launch: &'run Launch,
        conditions: Conditions,
        observers: Observers<'_, 'run>,
    ) -> Run<'run>
    where
        'a: 'run,
    {
        let mut repetition = Repetition::new();
        self.run_with(launch, conditions, observers, |machine, (): &mut ()| {
            let steps = machine.take_turn()?;
            if repetition.is_endless(machine.wave, machine.memory.changes) {
                machine.wave.progress.spins = conditions.resumes_workgroups;
                let words = "is in a loop that never ends, though the IR does: its registers and memory repeat";
                return Err(machine.in_final_code(Exception::of_kind(FindingKind::Hang, words.into())));
            }
            Ok(steps)
        })
    }

    /// Runs the grid, and has `take_turn` run each turn of a wave. That gets some state of its own for each wave, and
    /// returns how many steps it took.
    pub fn run_with<'run, State: Default>(
        &'run self,
        launch: &'run Launch,
        conditions: Conditions,
        observers: Observers<'_, 'run>,
        take_turn: impl FnMut(&mut Machine<'run, '_>, &mut State) -> Result<u64, Stop>,
    ) -> Run<'run>
    where
        'a: 'run,
    {
        let mut memory = Memory::new(self.kernel, launch, conditions.seed);
        memory.traffic = Traffic::new(conditions.substitutes);
        let alu = AluUnit::new(conditions.approximation);
        let mut grid = Grid {
            emulator: self,
            launch,
            conditions,
            observers,
            memory,
            alu,
            steps: 0,
            take_turn,
            state: PhantomData,
        };
        let stop = scheduler::run_grid(&mut grid, Workgroup::all(launch)).err();
        Run { memory: grid.memory, stop }
    }

    pub fn coverage(&self) -> Coverage {
        let is_counted = |line: &usize| !self.kernel.code.lines[*line].is_padding;
        Coverage {
            reached: self.have_run().map(|(line, _)| line).filter(is_counted).count(),
            total: self.entered_functions().into_iter().flatten().filter(is_counted).count(),
        }
    }

    /// The lines of the kernel, and of each function that a wave has come to.
    pub fn entered_functions(&self) -> Vec<Range<usize>> {
        let met = (0..self.instructions.len()).filter(|&line| self.instructions[line].get().is_some());
        let mut functions = vec![self.kernel.code.function_around(self.kernel.launch_state.first_line)];
        for line in met {
            if !functions.iter().rev().any(|function| function.contains(&line)) {
                functions.push(self.kernel.code.function_around(line));
            }
        }
        functions
    }

    /// Whether a line has run with any lane active.
    pub fn has_run(&self, line: usize) -> bool {
        self.instructions[line].get().is_some_and(|met| (**met).as_ref().is_ok_and(|each| each.has_run.get()))
    }

    /// What a line of an entered function does, if it can be read.
    pub fn operation(&self, line: usize) -> Option<&operation::Operation> {
        Some(&self.instruction(line)?.as_ref().ok()?.operation)
    }

    /// What the runs so far have taken for granted about the hardware.
    pub fn assumptions(&self) -> BTreeSet<String> {
        let of_instructions =
            self.have_run().flat_map(|(_, instruction)| instruction.assumption(self.kernel.subtarget()));
        of_instructions.chain(self.assumptions.borrow().iter().map(|&assumption| assumption.into())).collect()
    }

    /// The approximate instructions that have run, each with its mnemonic.
    pub fn transcendentals(&self) -> impl Iterator<Item = (Transcendental, &'static str)> {
        self.have_run().filter_map(|(_, instruction)| {
            Some((instruction.transcendental()?, instruction.inst.opcode.mnemonic_on(self.kernel.subtarget())))
        })
    }

    /// `None` past the last line.
    #[inline]
    pub fn instruction(&self, line: usize) -> Option<&Result<Instruction, Stop>> {
        Some(self.instructions.get(line)?.get_or_init(|| self.kernel.decode(line).into()))
    }

    fn have_run(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        let met =
            self.instructions.iter().enumerate().filter_map(|(line, met)| Some((line, (**met.get()?).as_ref().ok()?)));
        met.filter(|(_, instruction)| instruction.has_run.get())
    }

    fn assume(&self, assumption: &'static str) {
        self.assumptions.borrow_mut().insert(assumption);
    }
}
