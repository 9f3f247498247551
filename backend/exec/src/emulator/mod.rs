//! The emulator: runs a kernel's final assembly as the chosen subtarget would.
//!
//! Instructions are decoded from their text, once, when a wave first comes to them. The waves of a workgroup take turns,
//! and workgroups run one after another.

mod access;
mod alu;
pub mod decode;
pub mod entry;
mod expression;
mod image;
pub mod instruction;
mod listing;
mod memory;
pub mod registers;
pub mod wave;

use std::collections::BTreeSet;

use gcndbg_passes::ir::Unit;

pub use image::Image;
pub use listing::{Line, Listing};
pub use memory::{Memory, Region};

use self::decode::Decoder;
use self::entry::Entry;
use self::instruction::{Instruction, Operation};
use self::memory::LocalLayout;
use self::registers::Registers;
use self::wave::{Machine, Wave};
use crate::interpreter::Program;
use crate::ops::Rounding;
use crate::ops::buffer::Resource;
use crate::runtime::dispatch::{Deadline, Item, MOST_MEGABYTES, Progress, SCRATCH, Stop, Workgroup};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::stages::{self, Draft, Drafts};

pub struct Emulator<'a> {
    loaded: &'a Loaded<'a>,
    code: Decoded,
    assumptions: BTreeSet<&'static str>,
}

/// One kernel of an image.
pub struct Loaded<'a> {
    pub image: &'a Image<'a>,
    pub kernel: &'a Kernel,
    pub entry: Entry,
    pub local: LocalLayout<'a>,
    pub drafts: Drafts<'a>,
}

/// The instructions that have been met, each with whether it has run in any lane.
pub struct Decoded(Vec<Option<Box<(Instruction, bool)>>>);

/// What a run may choose freely.
#[derive(Clone, Copy)]
pub struct Conditions {
    /// Of the dirt in registers and memory.
    pub seed: u64,
    pub approximation: Option<Rounding>,
    pub step_limit: u64,
    pub deadline: Deadline,
    /// The work-item whose values are kept.
    pub watched: Option<Item>,
}

impl<'a> Loaded<'a> {
    /// An error is a whole sentence.
    pub fn new(image: &'a Image, unit: &Unit, kernel: &'a Kernel) -> Result<Self, String> {
        let entry = Entry::find(image, kernel, unit)?;
        Ok(Self { image, kernel, local: LocalLayout::new(image, &entry), entry, drafts: Drafts::default() })
    }

    /// The same with some functions as they stood earlier.
    pub fn with_drafts(mut self, program: &'a Program, drafts: &[Draft], is_harsh: bool, is_watched: bool) -> Self {
        self.drafts = Drafts::new(&self, program, drafts, is_harsh, is_watched);
        if self.drafts.have_own_frames() {
            self.entry.scratch_bytes = (self.entry.scratch_bytes + stages::STACK_BYTES).min(entry::SCRATCH_STRIDE / 64);
        }
        self
    }

    pub fn function_start(&self, name: &str) -> Option<usize> {
        self.image.instruction_at(self.image.address_of(name)?)
    }

    /// An action of a draft has its opcode, and the number 0.
    pub fn line(&self, instruction: usize) -> Line<'_> {
        let opcode = || Line { number: 0, text: self.drafts.action(instruction).map_or("", |(_, opcode)| opcode) };
        self.image.listing.instructions.get(instruction).copied().unwrap_or_else(opcode)
    }

    /// The memory that a run begins with.
    pub fn memory(&'a self, launch: &'a Launch, seed: u64) -> Memory<'a> {
        Memory::new(self.image, &self.entry, &self.local, self.kernel, launch, seed)
    }

    fn describe(&self, instruction: usize) -> String {
        let Line { number, text } = self.line(instruction);
        if number == 0 { text.into() } else { format!("line {number}, `{text}`,") }
    }

    /// A symbol that the linker gives a value, or the driver where there is no OS.
    pub fn linked(&self, name: &str) -> Option<i64> {
        let scratch = Resource::for_scratch(SCRATCH, &self.kernel.subtarget);
        let patched = [("SCRATCH_RSRC_DWORD0", scratch[0].into()), ("SCRATCH_RSRC_DWORD1", scratch[1].into())];
        self.local.symbols.iter().chain(&patched).find(|(own, _)| *own == name).map(|(_, value)| *value as i64)
    }

    /// As if it were the instruction with this index.
    pub fn decode_text(&self, text: &str, index: usize) -> Instruction {
        let decoder = Decoder {
            subtarget: &self.kernel.subtarget,
            evaluate: &|text| self.image.operand(text, index, &|name| self.linked(name)),
            label: &|name| self.image.listing.labels.get(name).copied(),
            next_address: self.image.addresses[index + 1],
            assumption: None,
        };
        decoder.decode(text)
    }
}

impl Decoded {
    #[inline]
    fn fetch(&mut self, loaded: &Loaded, index: usize, any_lane: bool) -> Option<&Operation> {
        let (instruction, ran) = &mut **self
            .0
            .get_mut(index)?
            .get_or_insert_with(|| Box::new((loaded.decode_text(loaded.line(index).text, index), false)));
        *ran |= any_lane || !matches!(instruction.operation, Operation::Vector { .. } | Operation::Transfer(_));
        Some(&instruction.operation)
    }
}

impl<'a> Emulator<'a> {
    pub fn new(loaded: &'a Loaded<'a>) -> Self {
        let code = Decoded(loaded.image.listing.instructions.iter().map(|_| None).collect());
        Self { loaded, code, assumptions: BTreeSet::new() }
    }

    /// Returns the memory as the run left it, and why it stopped early if it did.
    pub fn run<'b>(&mut self, launch: &'b Launch, conditions: Conditions) -> (Memory<'b>, Option<Stop>)
    where
        'a: 'b,
    {
        let mut memory = self.loaded.memory(launch, conditions.seed);
        memory.watch.item = conditions.watched;
        let stop = self.run_grid(launch, &mut memory, conditions).err();
        (memory, stop)
    }

    fn run_grid<'b>(&mut self, launch: &'b Launch, memory: &mut Memory<'b>, conditions: Conditions) -> Result<(), Stop>
    where
        'a: 'b,
    {
        let (loaded, kernel) = (self.loaded, self.loaded.kernel);
        let (mut alu, mut steps) = (alu::Alu::new(conditions.approximation), 0);
        // Of two seeds in a row, one has each bit set.
        let (mut calculator, dirt) = (None, if conditions.seed.is_multiple_of(2) { 0x5aa5_c33c } else { !0x5aa5_c33c });
        for group in Workgroup::all(launch) {
            memory.begin_workgroup();
            let start = |items: (usize, usize)| {
                let first = Item::new(group.number, items.0);
                let mut registers = Registers::dirty(conditions.seed ^ u64::from(first.0) << 32, &kernel.subtarget);
                loaded.entry.start(&mut registers, kernel, &group, items);
                let (progress, indexed, activations, stage, noted) = Default::default();
                let next = loaded.drafts.in_place_of(loaded.entry.instruction);
                Wave { registers, next, first, progress, indexed, group, index: items.0, activations, stage, noted }
            };
            let mut waves: Vec<_> = group.waves(kernel.subtarget.wave_size).map(start).collect();
            while let Some(passed) = Progress::barriers_passed(waves.iter().map(|wave| wave.progress)) {
                if !waves.iter().any(|wave| wave.progress.may_run(passed)) {
                    return Err(Stop::Fault("every wave waits at a barrier that none has signalled".into()));
                }
                for wave in waves.iter_mut().filter(|wave| wave.progress.may_run(passed)) {
                    let (current, assumptions) = (loaded.entry.instruction, &mut self.assumptions);
                    let mut machine = Machine {
                        loaded,
                        kernel,
                        launch,
                        memory,
                        alu: &mut alu,
                        assumptions,
                        wave,
                        current,
                        calculator: &mut calculator,
                        dirt,
                    };
                    machine.run(&mut self.code, Progress::TURN, &mut steps)?;
                    conditions.deadline.check()?;
                    if steps > conditions.step_limit {
                        return Err(Stop::Limit(format!("{} instructions", conditions.step_limit)));
                    }
                    // Spills and stack frames come on top of what the reference touches.
                    if memory.bytes_touched() > (8 * MOST_MEGABYTES) << 20 {
                        return Err(Stop::Limit(format!("{} MB of memory touched", 8 * MOST_MEGABYTES)));
                    }
                }
            }
        }
        Ok(())
    }

    fn ran(&self) -> impl Iterator<Item = (usize, &Instruction)> {
        self.code.0.iter().enumerate().filter_map(|(index, met)| {
            met.as_deref().filter(|(_, ran)| *ran).map(|(instruction, _)| (index, instruction))
        })
    }

    /// How many instructions have run, and how many the functions that were entered have.
    pub fn coverage(&self) -> (usize, usize) {
        let entered = self.ran().map(|(index, _)| index).chain([self.loaded.entry.instruction]);
        let functions: BTreeSet<_> = entered
            .map(|index| self.loaded.image.listing.function_around(index))
            .map(|span| (span.start, span.len()))
            .collect();
        (self.ran().count(), functions.iter().map(|(_, length)| length).sum())
    }

    /// Whether any instruction of this function has run.
    pub fn has_entered(&self, function: &str) -> bool {
        self.loaded.function_start(function).is_some_and(|start| self.code.0[start].is_some())
    }

    pub fn assumptions(&self) -> BTreeSet<String> {
        let noted = self.ran().filter_map(|(_, instruction)| instruction.assumption.clone());
        noted.chain(self.assumptions.iter().map(|&assumption| assumption.into())).collect()
    }

    pub fn has_approximated(&self) -> bool {
        let approximates = |part: &instruction::Part| part.alu.precision == crate::ops::alu::Precision::Approximate;
        self.ran().any(|(_, instruction)| matches!(&instruction.operation, Operation::Vector { parts, .. } | Operation::Scalar { parts, .. } if parts.iter().any(approximates)))
    }
}

/// What some assembly says that it is for.
pub struct DeclaredTarget<'a> {
    pub cpu: Option<&'a str>,
    /// Where a kernel descriptor gives one.
    pub wave_size: Option<u32>,
    pub kernels: Vec<&'a str>,
}

impl<'a> DeclaredTarget<'a> {
    pub fn of(assembly: &'a str) -> Self {
        let listing = Listing::parse(assembly);
        let mut is_wave32 = listing
            .descriptors
            .values()
            .filter_map(|fields| fields.get(".amdhsa_wavefront_size32").or(fields.get("enable_wavefront_size32")));
        let wave_size = is_wave32.next().map(|is_wave32| if is_wave32.trim() == "1" { 32 } else { 64 });
        let mut kernels: Vec<_> = listing.descriptors.keys().copied().collect();
        kernels.sort_unstable();
        Self { cpu: listing.cpu, wave_size, kernels }
    }
}
