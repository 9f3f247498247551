//! Random kernels that have exactly one result on any input, so that any difference in a result is someone's fault.
//!
//! A kernel is built forwards. Each step picks an operation, takes its operands from the values in scope or loads them
//! from the input, and adds the result to the scope. What nothing has used by the end of a region is stored. Whatever
//! IR leaves open is closed as it is written. For example, a shift's amount is masked to the width first, a divisor of
//! 0 or -1 is replaced, and so is a NaN before its bits are looked at.
//!
//! The body runs on a GPU and on the host alike, so `lli` can vouch for its result. A tail that only the GPU gets adds
//! cross-lane operations, LDS, atomics, bfloat and amdgcn intrinsics, and writes a buffer of its own.
//!
//! From [`FIRST_CROWDED_SEED`] on, a kernel has more branches, loops and calls, and more live values than it may have registers.
//!
//! The kernels keep clear of what LLVM 22 is known to miscompile often or to reject, which `docs/check.md` lists. Any
//! change to the order of the draws gives each seed another kernel, and so changes the tests' tallies. A kernel that
//! must stay as it is belongs in a file.

mod arithmetic;
mod builder;
mod control;
mod conversions;
mod gpu;
mod input;
mod operands;
mod pressure;
mod program;
mod types;

use fastrand::Rng;

use program::Program;

/// The first seed whose kernel is made to spill.
pub const FIRST_CROWDED_SEED: u64 = 1_000_000;

/// The bytes that each work-item has of the input.
const INPUT_BYTES: usize = 256;
/// The bytes that each work-item has of each output.
const OUTPUT_BYTES: usize = SLOT_BYTES * 96;
/// The room for one value of any type.
const SLOT_BYTES: usize = 64;

/// The subtargets that the seeds go round, each with its generation.
const SUBTARGETS: [(&str, u32); 9] = [
    ("tahiti", 6),
    ("gfx803", 8),
    ("gfx900", 9),
    ("gfx90a", 9),
    ("gfx942", 9),
    ("gfx950", 9),
    ("gfx1030", 10),
    ("gfx1100", 11),
    ("gfx1201", 12),
];
/// The sizes of the workgroup, which change once the seeds have gone round the subtargets.
const WORK_ITEMS: [usize; 3] = [32, 64, 96];

/// A kernel named `k`, with what to compile it for and what to run it on.
///
/// It runs as one workgroup. Its arguments are the input, the body's output and the tail's output.
pub struct RandomKernel {
    pub target: Target,
    pub work_items: usize,
    pub input: Vec<u8>,
    program: Program,
}

/// What a kernel is to be compiled for. That decides what it may contain.
#[derive(Clone, Copy)]
pub struct Target {
    cpu: &'static str,
    /// 6 for gfx6, and so on.
    generation: u32,
    asks_for_wave64: bool,
    opt_level: u8,
    global_isel: bool,
}

impl Target {
    /// As llc takes them.
    pub fn flags(&self) -> String {
        let features = if self.asks_for_wave64 { " -mattr=+wavefrontsize64" } else { "" };
        let selector = if self.global_isel { " -global-isel" } else { "" };
        format!("-mcpu={}{features} -O{}{selector}", self.cpu, self.opt_level)
    }
}

impl RandomKernel {
    pub fn new(seed: u64) -> Self {
        // The program draws from the seed itself, so these draws take another.
        let mut rng = Rng::with_seed(!seed);
        let (cpu, generation) = SUBTARGETS[seed as usize % SUBTARGETS.len()];
        let target = Target {
            cpu,
            generation,
            asks_for_wave64: generation >= 10 && rng.u8(..3) == 0,
            opt_level: if rng.u8(..4) == 0 { 0 } else { 2 },
            global_isel: rng.u8(..3) == 0,
        };
        let work_items = WORK_ITEMS[seed as usize / SUBTARGETS.len() % WORK_ITEMS.len()];
        let input = input::bytes(work_items * INPUT_BYTES, &mut rng);
        Self { target, work_items, input, program: Program::new(seed, target) }
    }

    /// The size of each of its two outputs.
    pub fn output_bytes(&self) -> usize {
        self.work_items * OUTPUT_BYTES
    }

    pub fn for_gpu(&self) -> String {
        self.program.for_gpu()
    }

    /// A program for `lli` that runs the body for each work-item in turn, and writes its output to standard output.
    pub fn for_host(&self) -> String {
        self.program.for_host(&self.input)
    }
}
