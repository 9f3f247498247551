//! The state of one wave.

use gcndbg_isa::{Condition, sgpr};

use super::alu::Indexing;
use super::caller::ActiveCall;
use super::operation::{Indexed, Operation};
use super::registers::Registers;
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::repetition::Repeatable;
use crate::runtime::scheduler::Progress;

pub struct Wave {
    pub registers: Registers,
    /// The position of its next instruction among the lines of the code.
    pub next_line: usize,
    pub group: Workgroup,
    /// Its position among the waves of the workgroup.
    pub number: usize,
    pub progress: Progress,
    /// How often it has arrived at a barrier other than the workgroup's. That is its time in a vector clock.
    pub arrivals: u32,
    /// The operands that `s_set_gpr_idx_on` has made relative.
    pub gpr_idx: Indexed,
    /// Set while it runs a function that is called on its own.
    pub call: Option<Box<ActiveCall>>,
}

impl Wave {
    /// The position of its first work-item within the workgroup.
    pub fn first_in_group(&self) -> usize {
        self.number * self.registers.wave_size
    }

    pub fn item(&self, lane: usize) -> WorkItem {
        WorkItem::new(self.group.number, self.first_in_group() + lane)
    }

    pub fn meets(&self, condition: Condition) -> bool {
        match condition {
            Condition::Scc0 => !self.registers.scc,
            Condition::Scc1 => self.registers.scc,
            Condition::Vccz => self.registers.lane_mask(sgpr::VCC) == 0,
            Condition::Vccnz => self.registers.lane_mask(sgpr::VCC) != 0,
            Condition::Execz => self.registers.exec() == 0,
            Condition::Execnz => self.registers.exec() != 0,
        }
    }

    /// How M0 moves the registers of an operation. `v_movrel` adds all of it, and `s_set_gpr_idx_on` its low byte.
    #[inline]
    pub fn indexing(&self, operation: &Operation) -> Indexing {
        let m0 = self.registers.sgprs[sgpr::M0];
        match *operation {
            Operation::Valu { indexed, .. } if indexed.is_empty() => {
                Indexing { operands: self.gpr_idx, index: Indexing::GPR_IDX.get(m0.into()) as usize }
            }
            Operation::Valu { indexed, .. } | Operation::Salu { indexed, .. } => {
                Indexing { operands: indexed, index: m0 as usize }
            }
            _ => Indexing::NONE,
        }
    }
}

impl Repeatable for Wave {
    /// Its next line, and its registers.
    type State = (usize, Registers);

    fn first_item(&self) -> WorkItem {
        self.item(0)
    }

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn state(&self) -> Self::State {
        (self.next_line, self.registers.clone())
    }

    fn is_back_in(&self, (next_line, registers): &Self::State) -> bool {
        self.next_line == *next_line && self.registers == *registers
    }
}
