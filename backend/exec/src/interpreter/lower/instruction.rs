//! Sends each instruction, and each operation on one element, to where it is lowered.

use gcndbg_passes::ir::{Detail, Instruction, Opcode, Type, Value};

use super::elements::{leaves_of_field, shuffled};
use super::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::code::{MicroOp, ShadowChange};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{FloatOp, IntOp, ScalarOp, Unmodelled};
use crate::interpreter::read::atomics::Atomicity;
use crate::interpreter::read::attributes::Promises;
use crate::layout;
use crate::runtime::attributes;

impl Lowering<'_> {
    /// Any instruction but a branch or a phi, or a constant expression.
    pub fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        if instruction.opcode == Opcode::Call {
            return self.call(instruction);
        }
        let operands = instruction.operands.iter().map(|value| self.operand(value)).collect::<Lowered<Vec<_>>>()?;
        let result = &instruction.result;
        let qualifiers = Qualifiers::of(instruction);
        let constant_at = |position: usize| attributes::constant(&instruction.operands[position]);
        match (instruction.opcode, &instruction.detail, &operands[..]) {
            (Opcode::Ret, _, []) => self.effect(MicroOp::Return(Vec::new())),
            (Opcode::Ret, _, [value]) => {
                let promises = Promises::of_attributes(&self.function.attributes.result);
                let regs = self.promised(value.clone(), &promises)?;
                self.effect(MicroOp::Return(regs))
            }
            (Opcode::Unreachable, ..) => self.effect(MicroOp::Undefined("is reached")),
            (Opcode::Fence, detail, _) => self.fence(Atomicity::of(detail).map(Sync::Fence)),
            (Opcode::Alloca, Detail::Alloca { allocated, align }, [count]) => {
                self.alloca(allocated, count, *align, result)
            }
            (Opcode::GetElementPtr, Detail::ElementPointer { source }, _) => {
                self.elementwise(&operands, result, |this, each, _| {
                    this.element_pointer(source, qualifiers.flags, each)
                })
            }
            (Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw, ..) => {
                self.memory_instruction(instruction, &operands)
            }
            (Opcode::Select, _, [condition, yes, no]) => {
                let regs = self.select_leaves(&condition.regs, yes, &no.regs)?;
                self.fast_math_value(Operand::new(regs, result), instruction.flags)
            }
            (Opcode::ExtractValue, Detail::Indices(indices), [aggregate]) => {
                Ok(aggregate.regs[leaves_of_field(&aggregate.ty, indices)?].into())
            }
            (Opcode::InsertValue, Detail::Indices(indices), [aggregate, field]) => {
                let mut regs = aggregate.regs.clone();
                regs[leaves_of_field(&aggregate.ty, indices)?].copy_from_slice(&field.regs);
                Ok(regs)
            }
            (Opcode::ShuffleVector, Detail::Mask(mask), [first, second]) => {
                let poison = self.operand(&Value::Poison(layout::element(result).clone()))?;
                Ok(shuffled(first, second, mask, &poison))
            }
            (Opcode::ExtractElement, _, [vector, index]) => self.indexed(vector, None, index, constant_at(1)),
            (Opcode::InsertElement, _, [vector, element, index]) => {
                self.indexed(vector, Some(element), index, constant_at(2))
            }
            (Opcode::Freeze, _, [value]) => self.with_changed_shadow(value, ShadowChange::Freeze),
            (Opcode::BitCast, _, [value]) => self.bitcast(value, result),
            (Opcode::ICmp, &Detail::Predicate(predicate), _) => {
                self.on_each_element(IntOp::Compare(predicate).into(), qualifiers, &operands, result)
            }
            (Opcode::FCmp, &Detail::Predicate(predicate), _) => {
                self.on_each_element(FloatOp::Compare(predicate).into(), qualifiers, &operands, result)
            }
            (opcode, ..) => {
                let op = ScalarOp::of_opcode(opcode).ok_or(Unmodelled::Operation)?;
                self.on_each_element(op, qualifiers, &operands, result)
            }
        }
    }

    pub fn on_each_element(
        &mut self,
        op: ScalarOp,
        qualifiers: Qualifiers,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        self.elementwise(operands, to, |this, elements, to| this.scalar_op(op, qualifiers, elements, to))
    }

    pub fn scalar_op(&mut self, op: ScalarOp, qualifiers: Qualifiers, operands: &[Operand], to: &Type) -> Lowered {
        let first = operands.first().ok_or(Unmodelled::Operation)?;
        let is_wide = layout::bits(&first.ty).max(layout::bits(to)) > 64;
        let has_floats = layout::format(&first.ty).or(layout::format(to)).is_some();
        match op {
            ScalarOp::PtrToInt => self.ptrtoint(first, to),
            ScalarOp::IntToPtr => self.inttoptr(first, to),
            ScalarOp::AddrSpaceCast => self.addrspacecast(first, to),
            ScalarOp::Int(op) if !has_floats => self.int_op(op, qualifiers.flags, operands, to),
            ScalarOp::Float(_) if has_floats && is_wide => self.wide(op, qualifiers.flags, operands, to),
            ScalarOp::Float(op) if has_floats => Ok(vec![self.float_op(op, qualifiers, operands, to)?]),
            ScalarOp::Int(_) | ScalarOp::Float(_) => Err(Unmodelled::Operation),
        }
    }
}
