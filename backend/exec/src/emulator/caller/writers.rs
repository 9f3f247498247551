//! Remembers which line has last written each register, so that a wrong result or a clobbered register leads to a line.

use gcndbg_isa::RegisterRange;
use rustc_hash::FxHashMap;

use crate::emulator::Instruction;

#[derive(Default)]
pub struct Writers(FxHashMap<RegisterRange, Vec<Write>>);

/// A line of the code, and the lanes of one register in which it has written last.
struct Write {
    line: u32,
    lanes: u64,
}

impl Writers {
    /// The instruction on this line is about to run.
    pub fn note(&mut self, instruction: &Instruction, line: u32, exec: u64) {
        for register in instruction.accesses.defs.iter().flat_map(|access| access.registers.each()) {
            let lanes = if register.is_scalar() || !instruction.inst.is_per_lane() { u64::MAX } else { exec };
            let writes = self.0.entry(register).or_default();
            writes.iter_mut().for_each(|write| write.lanes &= !lanes);
            writes.push(Write { line, lanes });
            writes.retain(|write| write.lanes != 0);
        }
    }

    pub fn last(&self, register: RegisterRange, lane: usize) -> Option<u32> {
        self.0.get(&register)?.iter().find(|write| write.lanes >> lane & 1 == 1).map(|write| write.line)
    }
}
