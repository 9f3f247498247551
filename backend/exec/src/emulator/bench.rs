//! Runs single instructions apart from any run, on registers and memory that the caller fills in.

use super::alu::AluUnit;
use super::{Emulator, Flow, Instruction, Machine, Memory, Store, Touch, Wave};
use crate::runtime::barriers::Barriers;
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::launch::Launch;

pub struct Bench<'a> {
    emulator: &'a Emulator<'a>,
    launch: &'a Launch,
    memory: Memory<'a>,
    alu: AluUnit,
    /// Those of one workgroup.
    pub waves: Vec<Wave>,
}

impl<'a> Bench<'a> {
    pub fn new(emulator: &'a Emulator<'a>, launch: &'a Launch, group: Workgroup) -> Self {
        let memory = Memory::new(emulator.kernel, launch, 0);
        Self {
            emulator,
            launch,
            memory,
            alu: AluUnit::new(None),
            waves: super::grid::waves(emulator.kernel, group, 0).collect(),
        }
    }

    /// Where the wave would go next, and its accesses. `None` if it faults.
    pub fn execute(&mut self, wave: usize, instruction: &Instruction) -> Option<(Flow, Vec<Touch>)> {
        self.memory.traffic.touches.clear();
        let mut machine = Machine {
            emulator: self.emulator,
            subtarget: *self.emulator.kernel.subtarget(),
            launch: self.launch,
            memory: &mut self.memory,
            wave: &mut self.waves[wave],
            barriers: &mut Barriers::default(),
            alu: &mut self.alu,
            observers: &mut [],
            line: None,
        };
        let flow = machine.execute(&instruction.operation).ok()?;
        Some((flow, std::mem::take(&mut self.memory.traffic.touches)))
    }

    /// Sets a byte of memory, if it may be written.
    pub fn put(&mut self, address: u64, byte: u8) {
        self.memory.store(address, 1, byte.into(), Store { line: None, item: WorkItem::default() });
    }
}
