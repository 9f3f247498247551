//! Runs the file tests of the emulator, each as a kernel of one workgroup.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use gcndbg_isa::{CodeObject, Opcode, Subtarget, sgpr};
use rayon::prelude::*;

use super::gcn_format::{self, Area, Assignment, Ending, Place, Test};
use crate::checks::run::RunChecks;
use crate::emulator::launch_state::scratch_base;
use crate::emulator::registers::{Registers, vector_index};
use crate::emulator::{Conditions, Emulator, Instruction, LoadedKernel, Machine, Memory, Observer, Store, Wave};
use crate::ops::Mode;
use crate::runtime::dispatch::{self, PRIVATE_APERTURE, SHARED_APERTURE, WorkItem};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Buffer, Launch};
use crate::runtime::stop::{Deadline, Stop};

const GLOBAL_BYTES: usize = 4096;
const STEP_LIMIT: u64 = 100_000;

/// The outcome of each test on each of its subtargets.
static OUTCOMES: LazyLock<Vec<Result<OpcodesRun, String>>> = LazyLock::new(run_all);

#[test]
fn gcn_files_give_their_expected_values() {
    let failures: Vec<_> = OUTCOMES.iter().filter_map(|outcome| outcome.as_ref().err().cloned()).collect();
    assert!(failures.is_empty(), "{} runs failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn gcn_files_run_every_opcode_of_the_table() {
    let tested: BTreeSet<_> = OUTCOMES.iter().flatten().flat_map(|opcodes| &opcodes.0).collect();
    let untested: Vec<_> =
        Opcode::all().filter(|opcode| !tested.contains(&identity(opcode))).map(Opcode::mnemonic).collect();
    assert!(untested.is_empty(), "no passing test in tests/gcn runs these {}: {}", untested.len(), untested.join(" "));
}

fn run_all() -> Vec<Result<OpcodesRun, String>> {
    let files = super::files("gcn", "test");
    let read = |(path, text): &(std::path::PathBuf, String)| gcn_format::read(&path.display().to_string(), text);
    let tests: Vec<_> = files.iter().flat_map(read).collect();
    let runs = tests.par_iter().flat_map_iter(|test| test.subtargets.iter().map(move |subtarget| (test, subtarget)));
    runs.map(|(test, subtarget)| {
        outcome(test, subtarget).map_err(|why| format!("{}, on {}: {why}", test.name, subtarget.name))
    })
    .collect()
}

fn outcome(test: &Test, subtarget: &Subtarget) -> Result<OpcodesRun, String> {
    let assembly = format!(
        "test:\n{}\ns_endpgm\n.amdhsa_kernel test\n.amdhsa_group_segment_fixed_size 65536\n\
         .amdhsa_private_segment_fixed_size 256\n.amdhsa_float_denorm_mode_32 3\n\
         .end_amdhsa_kernel\n",
        test.assembly
    );
    let code = CodeObject::from_assembly(&assembly, &[]).map_err(|error| error.to_string())?;
    let kernel = Kernel::with_one_buffer("test", *subtarget);
    let loaded = LoadedKernel::new(&code, &kernel).map_err(|error| error.to_string())?;
    let global = dispatch::buffer_address(&kernel, 0);

    let mut opcodes = OpcodesRun::default();
    let mut mismatches = Vec::new();
    for case in 0..test.cases() {
        mismatches.extend(run(test, subtarget, &loaded, &Places { code: &code, global, case }, &mut opcodes)?);
    }
    if mismatches.is_empty() { Ok(opcodes) } else { Err(mismatches.join("\n    ")) }
}

/// Two rows may share a mnemonic, so a row is known by its address.
fn identity(opcode: &'static Opcode) -> usize {
    std::ptr::from_ref(opcode).addr()
}

/// The rows of the instructions that have run.
#[derive(Default)]
struct OpcodesRun(BTreeSet<usize>);

impl Observer for OpcodesRun {
    fn before(&mut self, instruction: &Instruction, _: &Wave) -> Result<(), Stop> {
        self.0.extend(instruction.inst.halves().map(|inst| identity(inst.opcode)));
        Ok(())
    }
}

/// Runs one case, and returns what was not as expected.
fn run(
    test: &Test,
    subtarget: &Subtarget,
    loaded: &LoadedKernel,
    places: &Places,
    opcodes: &mut OpcodesRun,
) -> Result<Vec<String>, String> {
    let workgroup = [(test.waves * subtarget.wave_size) as u32, 1, 1];
    let arguments = vec![Argument::Buffer(Buffer::of(vec![0; GLOBAL_BYTES]))];
    let launch = Launch {
        kernel: None,
        grid: workgroup,
        workgroup,
        only: Vec::new(),
        lds: None,
        arguments,
        exec: None,
        heap: None,
        variables: Default::default(),
    };

    let mut checks = RunChecks::new(loaded, Vec::new());
    let mut observers: [&mut dyn Observer; 2] = [&mut checks, opcodes];
    let mut last_registers = None;
    let conditions = Conditions {
        resumes_workgroups: false,
        seed: test.seed,
        approximation: None,
        substitutes: &[],
        step_limit: STEP_LIMIT,
        deadline: Deadline::default(),
    };
    let emulator = Emulator::new(loaded);
    let mut run = emulator.run_with(&launch, conditions, &mut observers, |machine, has_started: &mut bool| {
        if !std::mem::replace(has_started, true) {
            places.set_up(machine, &test.given);
        }
        let steps = machine.take_turn();
        if machine.wave.number + 1 == test.waves {
            last_registers = Some(machine.wave.registers.clone());
        }
        steps
    });

    match (&test.ending, &run.stop) {
        (Ending::Normal, None) => {}
        (Ending::Fault(text), Some(Stop::Fault(message))) if message.contains(text) => {}
        (Ending::Fault(text), Some(Stop::Finding(finding))) if finding.text.contains(text) => {}
        (Ending::Unknown(text), Some(Stop::Unmodelled { what: message } | Stop::Invalid(message)))
            if message.contains(text) => {}
        (_, stop) => return Ok(vec![format!("the run has ended with {stop:?}")]),
    }
    let mut mismatches = Vec::new();
    for assignment in &test.expected {
        let registers = last_registers.as_ref().ok_or("the last wave has not run")?;
        mismatches.extend(places.check(assignment, registers, &mut run.memory, test.waves - 1).err());
    }
    Ok(mismatches)
}

/// Reads and writes the places that a test names.
struct Places<'a> {
    code: &'a CodeObject<'a>,
    global: u64,
    case: usize,
}

/// One value's place, with what its expression may name.
struct Cell {
    place: Place,
    /// The position of its value in the list.
    position: usize,
    lane: usize,
    /// The position of its register in a long range.
    reg: usize,
}

impl Places<'_> {
    fn set_up(&self, machine: &mut Machine, given: &[Assignment]) {
        let wave = machine.wave.number;
        let flat_scratch = machine.emulator.kernel.launch_state.flat_scratch(wave, &machine.subtarget);
        machine.wave.registers.set_scalar(sgpr::FLAT_SCRATCH, 64, flat_scratch);
        // Only the first wave sets up memory, since it may have changed it before the others start.
        for assignment in given.iter().filter(|each| wave == 0 || !matches!(each.place, Place::Memory { .. })) {
            for cell in cells(assignment, self.case, Some(machine.subtarget.wave_size)) {
                let value = &assignment.values[cell.position % assignment.values.len()];
                if let Some(bits) = value.bits(&|name| self.symbol(name, &cell, wave)) {
                    self.write(cell.place, bits, &mut machine.wave.registers, machine.memory);
                }
            }
        }
    }

    fn check(
        &self,
        assignment: &Assignment,
        registers: &Registers,
        memory: &mut Memory,
        wave: usize,
    ) -> Result<(), String> {
        for cell in cells(assignment, self.case, None) {
            let value = &assignment.values[cell.position];
            let symbols = |name: &str| self.symbol(name, &cell, wave);
            let (actual, width) = self.read(cell.place, registers, memory);
            if !value.accepts(actual, width, &symbols) {
                let expected = value.bits(&symbols).unwrap_or_default();
                return Err(format!(
                    "value {} of {} is {actual:#x}, and not {expected:#x}",
                    cell.position, assignment.text
                ));
            }
        }
        Ok(())
    }

    fn symbol(&self, name: &str, cell: &Cell, wave: usize) -> Option<i64> {
        let value = match name {
            "lane" => cell.lane as u64,
            "reg" => cell.reg as u64,
            "wave" => wave as u64,
            "global" => self.global,
            "shared_base" => SHARED_APERTURE,
            "private_base" => PRIVATE_APERTURE,
            label => self.code.address_of(label)?,
        };
        Some(value as i64)
    }

    fn address(&self, area: Area, offset: u64) -> u64 {
        let base = match area {
            Area::Global => self.global,
            Area::Lds => SHARED_APERTURE,
            Area::Scratch => scratch_base(0),
        };
        base + offset
    }

    fn write(&self, place: Place, bits: u64, registers: &mut Registers, memory: &mut Memory) {
        match place {
            Place::Registers { range, .. } if range.is_scalar() => {
                registers.set_scalar(range.first, 32 * range.count as u32, bits)
            }
            Place::Registers { range, first_lane } => {
                for (dword, register) in range.each().enumerate() {
                    registers.vector(vector_index(register))[first_lane] = (bits >> (32 * dword)) as u32;
                }
            }
            Place::Scc => registers.scc = bits != 0,
            Place::Mode => registers.mode = Mode(bits as u32),
            Place::Memory { area, offset, bytes } => {
                for (address, byte) in (self.address(area, offset)..).zip(&bits.to_le_bytes()[..bytes]) {
                    memory.store(address, 1, (*byte).into(), Store { line: None, item: WorkItem::default() }).unwrap();
                }
            }
        }
    }

    /// Returns the bits, and how many they are.
    fn read(&self, place: Place, registers: &Registers, memory: &mut Memory) -> (u64, u32) {
        match place {
            Place::Registers { range, first_lane } => {
                let bits = registers.in_lane(range, first_lane).rfold(0, |bits, dword| bits << 32 | u64::from(dword));
                (bits, 32 * range.count as u32)
            }
            Place::Scc => (registers.scc.into(), 1),
            Place::Mode => (registers.mode.0.into(), 32),
            Place::Memory { area, offset, bytes } => {
                let addresses = (0..bytes as u64).map(|byte| self.address(area, offset + byte));
                let bits = addresses.rfold(0, |bits, address| bits << 8 | u64::from(memory.load(address, 1).unwrap()));
                (bits, 8 * bytes as u32)
            }
        }
    }
}

/// The places of an assignment's values. With a wave size, those for vector registers repeat to the end of the wave.
fn cells(assignment: &Assignment, case: usize, wave_size: Option<usize>) -> Vec<Cell> {
    let positions = 0..assignment.values.len();
    let cell = |place, position| Cell { place, position, lane: position, reg: position };
    match assignment.place {
        Place::Registers { range, first_lane } if !range.is_scalar() => {
            let lanes = first_lane..wave_size.unwrap_or(first_lane + positions.len());
            let parts: Vec<_> = if range.count > 2 { range.each().collect() } else { vec![range] };
            let cells = parts.into_iter().enumerate().flat_map(|(reg, range)| {
                let in_lane = move |lane| Cell {
                    place: Place::Registers { range, first_lane: lane },
                    position: lane - first_lane,
                    lane,
                    reg,
                };
                lanes.clone().map(in_lane)
            });
            cells.collect()
        }
        Place::Registers { range, .. } if range.count > 2 => positions
            .map(|position| cell(Place::Registers { range: range.nth(position), first_lane: 0 }, position))
            .collect(),
        Place::Memory { area, offset, bytes } => {
            let element = |position| Place::Memory { area, offset: offset + (position * bytes) as u64, bytes };
            positions.map(|position| cell(element(position), position)).collect()
        }
        place => vec![cell(place, case % positions.len())],
    }
}
