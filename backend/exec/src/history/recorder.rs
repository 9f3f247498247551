//! Makes a [`History`] by observing a run of the emulator.

use gcndbg_isa::assembly::without_comment;
use gcndbg_isa::sgpr;
use rustc_hash::FxHashMap;

use super::memory::MemoryHistory;
use super::register::Def;
use super::{Area, End, History, Line, MOST_MEGABYTES, Register, Step, WaveHistory, Write};
use crate::checks::run::WaveCounters;
use crate::emulator::operation::Operation;
use crate::emulator::registers::SGPRS;
use crate::emulator::{Conditions, Emulator, Instruction, Observer, Run, Touch, Wave};
use crate::ops::{Mode, ones};
use crate::runtime::dispatch::Workgroup;
use crate::runtime::launch::Launch;
use crate::runtime::stop::{Limit, Stop};

struct Recorder<'a> {
    emulator: &'a Emulator<'a>,
    launch: &'a Launch,
    /// The number of the workgroup that is recorded. Of those before it, only the stores are kept.
    group: u32,
    history: History,
    counters: Vec<WaveCounters>,
    /// Of the running instruction: the registers that it writes by name, and the scalar state before it.
    defs: Vec<Def>,
    sgprs: [u32; SGPRS],
    mode: Mode,
    /// About how large the history is so far.
    bytes: usize,
}

/// Runs a launch as far as one of its workgroups, and records that one.
pub fn record(emulator: &Emulator, launch: &Launch, conditions: Conditions, group: Workgroup) -> History {
    let subtarget = *emulator.kernel.subtarget();
    let waves_of = |group: Workgroup| group.waves(subtarget.wave_size).count();
    let history = History {
        subtarget,
        workgroup: group.id[..launch.dimensions()].to_vec(),
        first_wave: Workgroup::all(launch).take_while(|each| each.number != group.number).map(waves_of).sum(),
        waves_in_launch: Workgroup::all(launch).map(waves_of).sum(),
        waves: Vec::new(),
        steps: Vec::new(),
        end: End::Finished,
        lines: FxHashMap::default(),
        memory: MemoryHistory::default(),
    };
    let launch = &launch.as_far_as(group);
    let mut recorder = Recorder {
        emulator,
        launch,
        group: group.number,
        history,
        counters: Vec::new(),
        defs: Vec::new(),
        sgprs: [0; SGPRS],
        mode: Mode(0),
        bytes: 0,
    };
    let Run { memory, stop } = emulator.run(launch, conditions, &mut [&mut recorder]);
    let areas = Area::all_of(&memory);
    drop(memory);
    let mut history = recorder.history;
    history.memory.areas = areas;
    if let (End::Finished, Some(stop)) = (&history.end, stop) {
        history.end = End::Stopped(stop.to_string());
    }
    history
}

impl Recorder<'_> {
    /// Waves take their first turns in order.
    fn begin_wave(&mut self, wave: &Wave) {
        let lanes = (wave.group.items() as usize - wave.first_in_group()).min(wave.registers.wave_size);
        self.counters.push(WaveCounters::default());
        self.history.waves.push(WaveHistory {
            steps: Vec::new(),
            work_items: (0..lanes).map(|lane| wave.item(lane).in_grid(self.launch)).collect(),
            at_launch: wave.registers.clone(),
            writers: FxHashMap::default(),
        });
    }

    fn line(&self, instruction: &Instruction, wave: &Wave) -> Line {
        let matrix = match &instruction.operation {
            Operation::Matrix { matrix, .. } => Some(matrix.clone()),
            _ => None,
        };
        let position = wave.next_line - 1;
        let text = without_comment(self.emulator.kernel.code.lines[position].text).trim().into();
        Line { position, inst: instruction.inst.clone(), text, matrix }
    }

    fn write(&mut self, Def { register, is_partial }: Def, operation: &Operation, wave: &Wave) {
        let history = &mut self.history;
        let id = history.steps.len() - 1;
        let contents = register.contents(&wave.registers);
        let before = history.held(wave.number, register, id);
        let changed = || (0..contents.len()).map(|lane| u64::from(contents[lane] != before.contents[lane]) << lane);
        let lanes = match operation {
            _ if !register.is_vector() => u64::MAX,
            Operation::Matrix { .. } => ones(contents.len() as u32),
            Operation::WriteLane { .. } => changed().sum(),
            _ => history.steps[id].exec | changed().sum::<u64>(),
        };
        self.bytes += size_of::<Write>() + size_of_val(&*contents);
        history.waves[wave.number].writers.entry(register).or_default().push(id);
        let set_lanes = before.set_lanes | lanes;
        history.steps[id].writes.push(Write { register, lanes, set_lanes, is_partial, contents });
    }
}

impl Observer for Recorder<'_> {
    fn before(&mut self, instruction: &Instruction, wave: &Wave) -> Result<(), Stop> {
        if wave.group.number != self.group {
            return Ok(());
        }
        if self.bytes > MOST_MEGABYTES << 20 {
            self.history.end = End::Cut;
            return Err(Stop::Limit(Limit::MegabytesTouched(MOST_MEGABYTES)));
        }
        if wave.number == self.history.waves.len() {
            self.begin_wave(wave);
        }
        let number = instruction.line_number.unwrap_or_default();
        if !self.history.lines.contains_key(&number) {
            self.history.lines.insert(number, self.line(instruction, wave));
        }
        let subtarget = &self.history.subtarget;
        let accesses = instruction.accesses_under(wave.indexing(&instruction.operation), subtarget);
        let reads: Vec<_> = Register::read_by(&instruction.inst, &accesses).collect();
        self.defs = Register::written_by(&instruction.inst, &accesses).collect();
        self.sgprs = wave.registers.sgprs;
        self.mode = wave.registers.mode;

        let outstanding = self.counters[wave.number].pass(instruction, wave, subtarget);
        self.bytes += size_of::<Step>() + size_of_val(&*reads);
        self.history.waves[wave.number].steps.push(self.history.steps.len());
        self.history.steps.push(Step {
            wave: wave.number,
            line: number,
            exec: wave.registers.exec(),
            reads,
            writes: Vec::new(),
            touches: Vec::new(),
            outstanding,
        });
        Ok(())
    }

    fn after(&mut self, instruction: &Instruction, wave: &Wave) {
        if wave.group.number != self.group {
            return;
        }
        let mut written = std::mem::take(&mut self.defs);
        // Some instructions write M0 or MODE without naming it.
        let changed = (0..sgpr::COUNT).filter(|&number| self.sgprs[number] != wave.registers.sgprs[number]);
        written.extend(changed.map(|number| Def::whole(Register::sgpr(number))));
        written.extend((self.mode != wave.registers.mode).then_some(Def::whole(Register::Mode)));
        for (position, &def) in written.iter().enumerate() {
            if !written[..position].iter().any(|earlier| earlier.register == def.register) {
                self.write(def, &instruction.operation, wave);
            }
        }
    }

    fn touched(&mut self, touches: &[Touch], _: bool, wave: &Wave) {
        let history = &mut self.history;
        let step = (wave.group.number == self.group).then(|| history.steps.len() - 1);
        history.memory.add(touches, step);
        if let Some(step) = step {
            self.bytes += size_of_val(touches);
            history.steps[step].touches.extend(touches);
        }
    }
}
