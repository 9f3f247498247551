//! Loads, stores, atomics, allocas and pointer arithmetic.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Detail, Instruction, Type};

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, AccessKind, Action, Reg, Target};
use crate::interpreter::spread::Spread;
use crate::layout::{self, CONSTANT, FAT_POINTER, FLAT, GLOBAL, LOCAL, Leaf, PRIVATE};
use crate::ops::{EQUAL, Ty};
use crate::runtime::attributes;
use gcndbg_isa::AtomicOp;

impl Access {
    pub fn new(target: Target, align: u64) -> Self {
        Self {
            target,
            kind: AccessKind::Load,
            parts: Vec::new(),
            align,
            volatile: false,
            atomic: false,
            acquires: false,
            enabled: None,
        }
    }

    /// The leaves of a value, unless those share bytes or straddle the dwords of a buffer.
    fn leaves(&self, ty: &Type) -> Lowered<Vec<Leaf>> {
        let leaves = layout::leaves(ty)?;
        let widest = if let Target::Buffer { .. } = self.target { 32 } else { 64 };
        let is_plain = |leaf: &Leaf| leaf.bit.is_multiple_of(8) && leaf.ty.bits() <= widest;
        match ty {
            _ if leaves.iter().all(is_plain) => Ok(leaves),
            Type::Array(..) | Type::Struct { .. } => Err("this kind of aggregate in memory".into()),
            _ => Ok(layout::words(layout::bits(ty), widest.into())),
        }
    }
}

impl Operand {
    pub fn target(&self) -> Lowered<Target> {
        match (layout::space(&self.ty), &self.regs[..]) {
            (Some(space @ (FLAT | GLOBAL | LOCAL | CONSTANT | PRIVATE)), &[pointer]) => {
                Ok(Target::Pointer(pointer, space))
            }
            (Some(FAT_POINTER), &[offset, low, high]) => {
                Ok(Target::Buffer { resource: [low, high], index: None, offset, scalar_offset: Reg::ZERO })
            }
            (space, _) => Err(format!("address space {}", space.unwrap_or_default())),
        }
    }

    pub fn pointer(&self) -> Lowered<(Reg, u32)> {
        if let Target::Pointer(pointer, space) = self.target()? {
            Ok((pointer, space))
        } else {
            Err("a fat pointer here".into())
        }
    }
}

impl Lowering<'_> {
    pub fn memory(&mut self, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let result = &instruction.result;
        let (align, volatile, ordering, operation) = match &instruction.detail {
            Detail::Alloca { allocated, align } => {
                let (size, count, align) = (layout::size(allocated), operands[0].single()?.0, u64::from(*align));
                if layout::space(result) != Some(PRIVATE) {
                    return Err("an alloca outside address space 5".into());
                }
                return Ok(vec![self.define(|result| Action::Alloca { size, count, align, result })]);
            }
            Detail::ElementPointer { source } => {
                return self.elementwise(operands, result, |this, operands, _| {
                    this.element_pointer(source, instruction.flags, operands)
                });
            }
            Detail::Memory { align, volatile, ordering, operation } => (*align, *volatile, *ordering, operation),
            _ => return Err(format!("the instruction {}", instruction.opcode)),
        };
        let pointer = &operands[usize::from(instruction.opcode == gcndbg_passes::ir::Opcode::Store)];
        let acquires = ordering.is_some_and(|ordering| ordering.acquires());
        let access =
            Access { volatile, atomic: ordering.is_some(), acquires, ..Access::new(pointer.target()?, align.into()) };
        match (instruction.opcode.name(), operands) {
            ("load", _) => {
                let regs = self.load(access, result)?;
                self.annotated(Operand { regs, ty: result.clone() }, instruction)
            }
            ("store", [value, _]) => self.store(access, value),
            ("cmpxchg", [_, expected, new]) => {
                let old = self.update(access, AtomicOp::Cmpswap, false, new, Some(expected))?;
                let ((expected, ty), [old]) = (expected.single()?, &old[..]) else {
                    return Err("a wide cmpxchg".into());
                };
                Ok(vec![*old, self.compare(EQUAL, ty, *old, expected)])
            }
            (_, [_, value]) => {
                let name = operation.map_or("", |operation| operation.name());
                let (update, signed) =
                    crate::interpreter::names::atomic_named(name).ok_or_else(|| format!("atomicrmw {name}"))?;
                self.update(access, update, signed, value, None)
            }
            (name, _) => Err(format!("the instruction {name}")),
        }
    }

    pub fn load(&mut self, mut access: Access, ty: &Type) -> Lowered {
        let leaves = access.leaves(ty)?;
        let regs: Vec<_> = leaves.iter().map(|_| self.fresh()).collect();
        access.parts = leaves.iter().copied().zip(regs.iter().copied()).collect();
        self.emit(Action::Access(access));
        Ok(self.repack(&regs, &leaves, &layout::leaves(ty)?))
    }

    pub fn plain_load(&mut self, target: Target, ty: &Type) -> Lowered {
        self.load(Access::new(target, 1), ty)
    }

    pub fn store(&mut self, access: Access, value: &Operand) -> Lowered {
        let leaves = access.leaves(&value.ty)?;
        let regs = self.repack(&value.regs, &layout::leaves(&value.ty)?, &leaves);
        self.effect(Action::Access(Access {
            kind: AccessKind::Store,
            parts: leaves.into_iter().zip(regs).collect(),
            ..access
        }))
    }

    pub fn update(
        &mut self,
        access: Access,
        update: AtomicOp,
        signed: bool,
        value: &Operand,
        expected: Option<&Operand>,
    ) -> Lowered {
        let mut leaves = layout::leaves(&value.ty)?;
        if layout::bits(layout::element(&value.ty)) > 64 {
            return Err("an atomic of more than 64 bits".into());
        }
        leaves
            .iter_mut()
            .filter(|leaf| signed && leaf.ty.format().is_none())
            .for_each(|leaf| leaf.ty = leaf.ty.signed());
        let operands = (0..leaves.len())
            .map(|at| [value.regs[at], expected.map_or(Reg::ZERO, |expected| expected.regs[at])])
            .collect();
        let old = self.fresh_value(&value.ty)?;
        let parts = leaves.into_iter().zip(old.iter().copied()).collect();
        self.emit(Action::Access(Access { kind: AccessKind::Update(update, operands), parts, atomic: true, ..access }));
        Ok(old)
    }

    fn element_pointer(&mut self, source: &Type, flags: Flags, operands: &[Operand]) -> Lowered {
        let (mut regs, pointer) = (operands[0].regs.clone(), layout::leaves(&operands[0].ty)?[0]);
        let mut ty = &Type::Array(0, Box::new(source.clone()));
        for operand in &operands[1..] {
            let (index, index_bits, scale, field) = match ty {
                Type::Struct { .. } => {
                    let field = self.known(operand)? as usize;
                    (self.number(layout::field_offset(ty, field)), 64, 1, field)
                }
                _ => (operand.regs[0], layout::bits(&operand.ty).min(64) as u32, layout::field_offset(ty, 1), 0),
            };
            ty = layout::field(ty, field);
            if index != Reg::ZERO {
                let base = regs[0];
                regs[0] =
                    self.define(|result| Action::Offset { base, index, index_bits, scale, flags, pointer, result });
            }
        }
        Ok(regs)
    }

    pub fn displaced(&mut self, pointer: Reg, space: u32, bytes: u64) -> Reg {
        let (ty, bytes) = (if matches!(space, LOCAL | PRIVATE) { Ty::U32 } else { Ty::U64 }, self.number(bytes));
        self.compute(crate::ops::integer::ADD, Spread::Carry, ty, &[pointer, bytes])
    }

    /// What a `byval` parameter points to.
    pub fn private_copy(&mut self, pointer: &Operand, ty: &Type) -> Lowered<Reg> {
        let (size, (from, space)) = (layout::size(ty), pointer.pointer()?);
        let (count, length) = (self.number(1), self.number(size));
        let copy = self.define(|result| Action::Alloca { size, count, align: 1, result });
        self.emit(Action::Copy {
            to: (copy, PRIVATE),
            from: (from, Some(space)),
            length,
            aligns: [1; 2],
            may_overlap: false,
        });
        Ok(copy)
    }

    pub fn copy(&mut self, name: &str, operands: &[Operand], attributes: &[Vec<String>]) -> Lowered {
        let align = |index: usize| attributes::align(&attributes[index]).unwrap_or(1);
        let from = if name.starts_with("memset") {
            (operands[1].regs[0], None)
        } else {
            operands[1].pointer().map(|(from, space)| (from, Some(space)))?
        };
        let (to, length) = (operands[0].pointer()?, operands[2].single()?.0);
        self.effect(Action::Copy { to, from, length, aligns: [align(0), align(1)], may_overlap: name == "memmove" })
    }
}
