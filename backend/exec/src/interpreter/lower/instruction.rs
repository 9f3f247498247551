//! Sends each instruction to where it is lowered, and lowers those that only move elements and fields.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Detail, Instruction, Opcode, Type, Value};

use super::builder::Test;
use super::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::code::{MicroOp, Reg, ShadowChange};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{FloatOp, IntOp, ScalarOp, Sign, Unmodelled};
use crate::interpreter::read::atomics::Atomicity;
use crate::interpreter::read::attributes::Promises;
use crate::interpreter::shadow::Propagation;
use crate::layout::{self, CONSTANT, FAT_POINTER, FLAT, GLOBAL, LOCAL, PRIVATE, RESOURCE};
use crate::ops::{EQUAL, GREATER, Ty, integer};
use crate::runtime::attributes;
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The null pointer of LDS and of the stack.
const SEGMENT_NULL: u64 = 0xffff_ffff;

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
        let resize = IntOp::Extend(Sign::Unsigned);
        match op {
            ScalarOp::PtrToInt => {
                let mut exposed = Operand::new(self.with_changed_shadow(first, ShadowChange::PtrToInt)?, &first.ty);
                if let Some(RESOURCE | FAT_POINTER) = layout::space(&first.ty) {
                    // A resource's last word has its size and its flags, which only look like an address.
                    exposed.regs.pop();
                    exposed.regs.extend(first.regs.last());
                }
                self.int_op(resize, Flags::empty(), &[exposed], to)
            }
            ScalarOp::IntToPtr => {
                let resized = Operand::new(self.int_op(resize, Flags::empty(), &operands[..1], to)?, to);
                self.with_changed_shadow(&resized, ShadowChange::IntToPtr)
            }
            ScalarOp::AddrSpaceCast => self.addrspacecast(first, to),
            ScalarOp::Int(op) if !has_floats => self.int_op(op, qualifiers.flags, operands, to),
            ScalarOp::Float(_) if has_floats && is_wide => self.wide(op, qualifiers.flags, operands, to),
            ScalarOp::Float(op) if has_floats => Ok(vec![self.float_op(op, qualifiers, operands, to)?]),
            ScalarOp::Int(_) | ScalarOp::Float(_) => Err(Unmodelled::Operation),
        }
    }

    /// A `select`. There is one condition for the whole value, or one for each element.
    pub fn select_leaves(&mut self, conditions: &[Reg], yes: &Operand, no: &[Reg]) -> Lowered {
        let leaves = layout::leaves(&yes.ty)?;
        let leaves_each = (leaves.len() / conditions.len()).max(1);
        let select = |(at, leaf): (usize, &layout::Leaf)| {
            self.select(conditions[at / leaves_each], yes.regs[at], no[at], leaf.ty)
        };
        Ok(leaves.iter().enumerate().map(select).collect())
    }

    /// `extractelement`, or with an element `insertelement`. `constant` is the index, where that is known.
    pub fn indexed(
        &mut self,
        vector: &Operand,
        inserted: Option<&Operand>,
        index: &Operand,
        constant: Option<u64>,
    ) -> Lowered {
        let mut elements: Vec<_> = vector.elements().map(|element| element.regs).collect();
        if let Some(known) = constant.map(|known| known as usize).filter(|&known| known < elements.len()) {
            let Some(inserted) = inserted else { return Ok(elements.swap_remove(known)) };
            elements[known] = inserted.regs.clone();
            return Ok(elements.concat());
        }
        let (index, index_ty) = index.single()?;
        let leaves = layout::leaves(layout::element(&vector.ty))?;
        let length = self.number(elements.len() as u64);
        let mut extracted = elements[0].clone();
        for (position, element) in elements.iter_mut().enumerate() {
            let position = self.number(position as u64);
            let is_here = self.compare(EQUAL, Ty::U64, index, position);
            for (word, leaf) in leaves.iter().enumerate() {
                match inserted {
                    Some(inserted) => element[word] = self.select(is_here, inserted.regs[word], element[word], leaf.ty),
                    None => extracted[word] = self.select(is_here, element[word], extracted[word], leaf.ty),
                }
            }
        }
        let regs = if inserted.is_some() { elements.concat() } else { extracted };
        for (&reg, leaf) in regs.iter().zip(leaves.iter().cycle()) {
            let is_outside = Test::compare(GREATER | EQUAL, Ty::U64, index, length);
            self.guard(is_outside, "the length of its vector", &[(index, index_ty)], Some((reg, leaf.ty)));
        }
        Ok(regs)
    }

    fn addrspacecast(&mut self, pointer: &Operand, to: &Type) -> Lowered {
        let from = layout::space(&pointer.ty).unwrap_or(FLAT);
        let into = layout::space(to).unwrap_or(FLAT);
        let address = pointer.regs[0];
        let segment_null = self.number(SEGMENT_NULL);
        match (from, into) {
            (FLAT | GLOBAL | CONSTANT, FLAT | GLOBAL | CONSTANT) if from != into => Ok(pointer.regs.clone()),
            (RESOURCE, FAT_POINTER) => Ok([&[Reg::ZERO], &pointer.regs[..]].concat()),
            (LOCAL | PRIVATE, FLAT) => {
                let aperture = self.number(if from == LOCAL { SHARED_APERTURE } else { PRIVATE_APERTURE });
                let flat = self.compute(integer::OR, Propagation::Or, Ty::U64, &[address, aperture]);
                let is_null = self.compare(EQUAL, Ty::U64, address, segment_null);
                Ok(vec![self.select(is_null, Reg::ZERO, flat, Ty::U64)])
            }
            (FLAT, LOCAL | PRIVATE) => {
                let offset = self.copied(address, Ty::U32);
                let is_null = self.compare(EQUAL, Ty::U64, address, Reg::ZERO);
                Ok(vec![self.select(is_null, segment_null, offset, Ty::U32)])
            }
            _ => Err(format!("a cast from address space {from} to {into}").into()),
        }
    }
}

/// The elements that a mask picks from two vectors. A negative number picks `missing`.
pub fn shuffled(first: &Operand, second: &Operand, mask: &[i32], missing: &Operand) -> Vec<Reg> {
    let elements: Vec<_> = first.elements().chain(second.elements()).collect();
    let pick = |index: i32| usize::try_from(index).ok().and_then(|index| elements.get(index)).unwrap_or(missing);
    mask.iter().flat_map(|&index| pick(index).regs.clone()).collect()
}

/// Which of an aggregate's leaves belong to the field that some indices lead to.
fn leaves_of_field(mut ty: &Type, indices: &[u32]) -> Lowered<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in indices {
        for earlier in 0..index as usize {
            start += layout::leaves(layout::field(ty, earlier))?.len();
        }
        ty = layout::field(ty, index as usize);
    }
    Ok(start..start + layout::leaves(ty)?.len())
}
