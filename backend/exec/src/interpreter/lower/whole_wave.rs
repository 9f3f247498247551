//! Whole-wave mode: all that `llvm.amdgcn.strict.wwm` depends on runs in every lane, back to a `set.inactive`.
//!
//! Only computations are run so. What else they read, such as a load, a phi or an argument, is undef in the inactive lanes.
//! Where an operation across lanes lies behind such a value, the function runs only with all lanes active.

use gcndbg_passes::ir::{Instruction, Opcode, Value};
use rustc_hash::FxHashSet;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{CrossLaneOp, MicroOp, Reg};
use crate::interpreter::opcode::CrossLaneIntrinsic::{LoadTransposed, SetInactive, StrictWwm};
use crate::interpreter::opcode::Intrinsic::{self, CrossLane};
use crate::interpreter::read::intrinsic;
use crate::interpreter::shadow::Nondeterminism;

impl Lowering<'_> {
    /// `None` if the function's use of the mode is not modelled.
    pub fn find_whole_wave(&self) -> Option<FxHashSet<usize>> {
        let roots =
            (0..self.instructions.len()).filter(|&index| self.intrinsic_at(index) == Some(CrossLane(StrictWwm)));
        // Each has whether only computations lie between it and the root.
        let mut pending: Vec<_> = roots.map(|index| (index, true)).collect();
        let mut seen = FxHashSet::default();
        let mut found = FxHashSet::default();
        while let Some((index, is_direct)) = pending.pop() {
            if !seen.insert((index, is_direct)) {
                continue;
            }
            let intrinsic = self.intrinsic_at(index);
            let is_marked = is_direct && self.only_computes(index);
            if is_marked {
                found.insert(index);
            } else if intrinsic == Some(CrossLane(StrictWwm)) {
                continue;
            } else if let Some(CrossLane(_)) = intrinsic {
                return None;
            }
            if intrinsic != Some(CrossLane(SetInactive)) {
                pending.extend(self.instructions[index].operands.iter().filter_map(|value| match value {
                    Value::Instruction(source) => Some((*source as usize, is_marked)),
                    _ => None,
                }));
            }
        }
        Some(found)
    }

    pub fn runs_in_whole_wave(&self, index: usize) -> bool {
        self.whole_wave.contains(&index) && self.intrinsic_at(index) != Some(CrossLane(SetInactive))
    }

    pub fn in_whole_wave(&mut self, instruction: &Instruction) -> Lowered {
        let mut replaced = Vec::new();
        for value in &instruction.operands {
            if self.registers_of_outsider(value).is_some() {
                let own = self.operand(value)?;
                let undef = Operand::new(self.unspecified(&own.ty, Nondeterminism::Undef)?, &own.ty);
                let widened = self.on_each_leaf(CrossLaneOp::SetInactive, &[&own, &undef], &own.ty)?;
                replaced.push((value, widened));
            }
        }
        replaced.iter_mut().for_each(|(value, regs)| self.exchange(value, regs));
        self.emit(MicroOp::EnterWholeWave);
        let lowered = self.instruction(instruction);
        self.emit(MicroOp::LeaveWholeWave);
        replaced.iter_mut().rev().for_each(|(value, regs)| self.exchange(value, regs));
        lowered
    }

    fn exchange(&mut self, value: &Value, regs: &mut Vec<Reg>) {
        if let Some(own) = self.registers_of_outsider(value) {
            std::mem::swap(own, regs);
        }
    }

    /// The registers of a variable that only the active lanes have. So it is with the result of a `strict.wwm`.
    fn registers_of_outsider(&mut self, value: &Value) -> Option<&mut Vec<Reg>> {
        match *value {
            Value::Argument(index) => Some(&mut self.arguments[index as usize]),
            Value::Instruction(index) => {
                let index = index as usize;
                let is_outside =
                    !self.whole_wave.contains(&index) || self.intrinsic_at(index) == Some(CrossLane(StrictWwm));
                is_outside.then(|| &mut self.values[index])
            }
            _ => None,
        }
    }

    fn intrinsic_at(&self, index: usize) -> Option<Intrinsic> {
        let instruction = self.instructions[index];
        let (Opcode::Call, Some(Value::Global(name))) = (instruction.opcode, instruction.operands.last()) else {
            return None;
        };
        let callee = self.program.function(self.program.symbol(name).ok()?.function?);
        intrinsic::named(callee.intrinsic.as_deref()?)
    }

    /// Whether an instruction is defined on any operands, and touches no memory.
    fn only_computes(&self, index: usize) -> bool {
        use Opcode::*;
        match (self.instructions[index].opcode, self.intrinsic_at(index)) {
            (Call, Some(CrossLane(intrinsic))) => !matches!(intrinsic, LoadTransposed(_)),
            (Call, Some(Intrinsic::Elementwise(_) | Intrinsic::Alu(_))) => true,
            (Call | Phi | Load | Alloca | AtomicRmw | CmpXchg | UDiv | SDiv | URem | SRem, _) => false,
            _ => true,
        }
    }
}
