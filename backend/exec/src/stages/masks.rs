//! What divergent control flow does to EXEC and to the saved masks, as LLVM's `SILowerControlFlow` has it.

use gcndbg_isa::sgpr::EXEC;

use super::action::{MaskUpdate, Operand};
use super::run::Runner;
use super::storage::uniform;
use crate::ops::ones;

impl Runner<'_, '_, '_> {
    pub(super) fn change_masks(&mut self, update: &MaskUpdate) {
        let exec = self.machine.wave.registers.exec();
        match update {
            MaskUpdate::If { condition, saved, flag } => {
                let taken = exec & self.read_scalar(condition);
                self.write(saved, uniform(exec ^ taken), false);
                self.leave_block_with(taken, flag, taken != 0);
            }
            MaskUpdate::BeginElse { saved, then_lanes } => {
                let others = self.read_scalar(saved);
                self.set_exec(exec | others);
                self.write(then_lanes, uniform(exec), false);
            }
            MaskUpdate::Else { then_lanes, saved, flag } => {
                let done = exec & self.read_scalar(then_lanes);
                self.write(saved, uniform(done), false);
                self.leave_block_with(exec ^ done, flag, exec != done);
            }
            MaskUpdate::IfBreak { condition, left, result } => {
                let have_left = exec & self.read_scalar(condition) | self.read_scalar(left);
                self.write(result, uniform(have_left), false);
            }
            MaskUpdate::Loop { left, flag } => {
                let staying = exec & !self.read_scalar(left);
                self.leave_block_with(staying, flag, staying == 0);
            }
            MaskUpdate::EndCf { saved } => {
                let others = self.read_scalar(saved);
                self.set_exec(exec | others);
            }
        }
    }

    /// Chooses the EXEC with which the block is left, and sets an intrinsic's flag in all lanes or in none.
    fn leave_block_with(&mut self, exec: u64, flag: &Option<Operand>, is_set: bool) {
        if let Some(flag) = flag {
            let all_lanes = ones(self.machine.subtarget.wave_size as u32);
            self.write(flag, uniform(if is_set { all_lanes } else { 0 }), false);
        }
        self.activation().next_exec = Some(exec);
    }

    /// Gives EXEC the value that the block has chosen for it, if any.
    pub(super) fn apply_next_exec(&mut self) {
        if let Some(exec) = self.activation().next_exec.take() {
            self.set_exec(exec);
        }
    }

    fn set_exec(&mut self, exec: u64) {
        self.machine.wave.registers.set_scalar(EXEC, self.machine.subtarget.wave_size as u32, exec);
    }
}
