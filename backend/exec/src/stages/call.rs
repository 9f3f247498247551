//! Calls and returns of staged functions.
//!
//! Until the prologue and the epilogue are inserted, the run does their work: it keeps the function's frame, and gives
//! the caller its registers back.

use gcndbg_isa::sgpr::FLAT_SCRATCH;

use super::action::Operand;
use super::run::Runner;
use super::storage::{Activation, is_divergent};
use super::{ACTIONS_BASE, STACK_ALIGN};
use crate::runtime::call::convention::{RETURN_ADDRESS, STACK_POINTER};
use crate::runtime::stop::{Limit, Stop};

const MOST_CALLS: usize = 1024;

impl Runner<'_, '_, '_> {
    /// Sets the return address, and gives the callee's address.
    pub(super) fn call(&mut self, callee: &Operand) -> Result<u64, Stop> {
        let address = self.callee(callee)?;
        let return_address = ACTIONS_BASE + self.state.next_action.unwrap_or_default() as u64;
        self.machine.wave.registers.set_scalar(RETURN_ADDRESS, 64, return_address);
        Ok(address)
    }

    pub(super) fn enter(&mut self, number: usize) -> Result<(), Stop> {
        if self.state.activations.len() >= MOST_CALLS {
            return Err(Stop::Limit(Limit::NestedCalls(MOST_CALLS)));
        }
        let function = &self.staged_code.functions[number];
        if !function.has_cache_control {
            self.machine.leave_sight();
        } else if !function.has_waits {
            self.machine.settle();
        }
        let scale = self.stack_scale();
        let launch_state = &self.machine.emulator.kernel.launch_state;
        let flat_scratch = launch_state.flat_scratch(self.machine.wave.number, &self.machine.subtarget);
        let registers = &mut self.machine.wave.registers;
        if function.is_kernel {
            launch_state.preload(registers, self.machine.memory);
        }
        let mut activation =
            Activation { function: number, cells: vec![Vec::new(); function.cells.len()], ..Activation::default() };
        if let Some(frame) = &function.own_frame {
            if !function.is_kernel {
                activation.return_address = registers.scalar(RETURN_ADDRESS, 64);
                activation.incoming = u64::from(registers.sgprs[STACK_POINTER]) / scale;
                activation.saved = Some(registers.clone());
            }
            activation.frame = (activation.incoming + frame.incoming_bytes + 1).next_multiple_of(frame.align);
            registers.sgprs[STACK_POINTER] =
                ((activation.frame + frame.bytes).next_multiple_of(STACK_ALIGN) * scale) as u32;
            registers.set_scalar(FLAT_SCRATCH, 64, flat_scratch);
        }
        self.state.activations.push(activation);
        Ok(())
    }

    /// Returns the address at which the run goes on.
    pub(super) fn leave(&mut self, kept: &[Operand], tail_callee: Option<&Operand>) -> Result<u64, Stop> {
        let callee = tail_callee.map(|callee| self.callee(callee)).transpose()?;
        let mut back = self.machine.wave.registers.scalar(RETURN_ADDRESS, 64);
        if let Some(saved) = self.activation().saved.take() {
            let values: Vec<_> = kept.iter().map(|operand| self.read(operand)).collect();
            self.machine.wave.registers.restore(saved);
            kept.iter().zip(values).for_each(|(operand, words)| self.write(operand, words, false));
            back = self.activation().return_address;
        }
        self.state.activations.pop();
        Ok(callee.unwrap_or(back))
    }

    fn callee(&mut self, callee: &Operand) -> Result<u64, Stop> {
        let words = self.read(callee);
        if is_divergent(&words, self.lanes()) {
            return Err(Stop::Unmodelled {
                what: "a call whose lanes have different callees, before its loop is built".into(),
            });
        }
        Ok(self.read_scalar(callee))
    }
}
