//! What the linked LLVM knows of a subtarget's machine instructions.

#![allow(unsafe_code, reason = "the tap takes the target machine and the function as pointers")]

use std::collections::HashMap;
use std::marker::PhantomData;

use gcndbg_outside::{InstructionSet, Signature, Slot};
use gcndbg_passes::Name;
use gcndbg_passes::runnable::{InstructionForm, LoweredInstruction, OperandForm};
use inkwell::targets::TargetMachine;
use inkwell::values::{AsValueRef, FunctionValue};

use super::optional;
use crate::tap::{self, RawOperandForm, RawSlot, RawTarget};

pub struct LinkedInstructions<'a> {
    /// Its objects outlive `'a`.
    target: RawTarget,
    borrowed: PhantomData<&'a TargetMachine>,
}

impl<'a> LinkedInstructions<'a> {
    pub fn new(machine: &'a TargetMachine, function: FunctionValue<'a>) -> Self {
        let target = RawTarget { machine: machine.as_mut_ptr().cast(), function: function.as_value_ref().cast() };
        Self { target, borrowed: PhantomData }
    }

    /// Those of the machine function that the innermost pass works on. They must not be kept past that pass.
    pub(super) fn current() -> Self {
        Self { target: tap::current_target(), borrowed: PhantomData }
    }
}

impl InstructionSet for LinkedInstructions<'_> {
    fn subregisters(&self) -> Vec<(Name, u32, u32)> {
        // SAFETY: The target's objects are alive.
        let all = unsafe { tap::subregisters(self.target) };
        all.into_iter().map(|each| (each.name.into(), each.first as u32, each.second as u32)).collect()
    }

    fn target_flags(&self) -> HashMap<u32, Name> {
        // SAFETY: The target's objects are alive.
        let all = unsafe { tap::target_flags(self.target) };
        all.into_iter().map(|each| (each.first as u32, each.name.into())).collect()
    }

    fn signature(&self, opcode: &str) -> Option<Signature> {
        // SAFETY: The target's objects are alive.
        let raw = unsafe { tap::signature_of(self.target, opcode) };
        let slot = |raw: &RawSlot| match (raw.takes_register, raw.takes_immediate) {
            (true, true) => Slot::Source,
            (true, false) => Slot::Register,
            (false, _) => Slot::Immediate,
        };
        let operands = raw.operands.iter().skip(raw.results).map(slot).collect();
        let implicit_results = raw.implicit_results.iter().map(Name::from).collect();
        raw.is_known.then_some(Signature { results: raw.results, operands, implicit_results })
    }

    fn lower(&self, form: &InstructionForm) -> LoweredInstruction {
        let slot = |slot: &OperandForm| match slot {
            OperandForm::Immediate(immediate) => {
                RawOperandForm { is_value: false, name: String::new(), immediate: *immediate }
            }
            OperandForm::Physical(name) => RawOperandForm { is_value: false, name: name.to_string(), immediate: 0 },
            OperandForm::Value | OperandForm::Mnemonic(_) => {
                RawOperandForm { is_value: true, name: String::new(), immediate: 0 }
            }
        };
        let slots: Vec<_> = form.results.iter().chain(&form.operands).map(slot).collect();
        // SAFETY: The target's objects are alive.
        let raw = unsafe { tap::lower_instruction(self.target, &form.opcode, &slots, !form.results.is_empty()) };
        LoweredInstruction {
            text: raw.text.trim().into(),
            placeholders: raw.placeholders.into_iter().map(optional).collect(),
            results: raw.results,
            implicit_results: raw.implicit_results.into_iter().map(Name::from).collect(),
        }
    }
}
