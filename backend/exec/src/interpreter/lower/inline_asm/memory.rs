//! The loads and stores of inline assembly, as those of the IR.

use gcndbg_isa::{Element, Inst, MemoryOp, Role, Space};
use gcndbg_passes::ir::Type;

use super::super::memory::moved_type;
use super::super::{Lowered, Lowering, Operand, Qualifiers};
use super::destination;
use super::registers::File;
use crate::interpreter::code::{Access, Reg, ShadowChange, Target};
use crate::interpreter::emulated::Place;
use crate::interpreter::opcode::{CrossLaneIntrinsic, Unmodelled};
use crate::interpreter::shadow::Propagation;
use crate::layout::{CONSTANT, FLAT, GLOBAL, LOCAL};
use crate::ops::alu::Alu;
use crate::ops::{Ty, integer};

impl Lowering<'_> {
    pub(super) fn asm_memory(&mut self, inst: &Inst, file: &mut File) -> Lowered<()> {
        let (space, op) = inst.memory_op().ok_or(Unmodelled::Operation)?;
        let one_offset = [inst.modifiers.offset];
        match op {
            MemoryOp::Load(ty) => self.asm_load(inst, space, ty, &one_offset, file),
            MemoryOp::Load2(ty, stride) => {
                self.asm_load(inst, space, ty, &inst.modifiers.two_offsets(ty, stride), file)
            }
            MemoryOp::Store(ty) => self.asm_store(inst, space, ty, &one_offset, file),
            MemoryOp::Store2(ty, stride) => {
                self.asm_store(inst, space, ty, &inst.modifiers.two_offsets(ty, stride), file)
            }
            MemoryOp::LoadTransposed(ty) => {
                let Target::Pointer(pointer, address_space) = self.asm_target(inst, space, one_offset[0], file)? else {
                    return Err(Unmodelled::Operation);
                };
                let pointer = Operand::new(vec![pointer], &Type::Pointer { address_space });
                let load = CrossLaneIntrinsic::LoadTransposed(ty);
                let dwords =
                    self.cross_lane_intrinsic(load, Qualifiers::default(), &[pointer], &moved_type(ty.bits()))?;
                file.extend(Place::all(destination(inst)?).zip(dwords));
                Ok(())
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    fn asm_load(
        &mut self,
        inst: &Inst,
        space: Space,
        ty: gcndbg_isa::Type,
        offsets: &[i64],
        file: &mut File,
    ) -> Lowered<()> {
        let mut dwords = Vec::new();
        for &offset in offsets {
            let target = self.asm_target(inst, space, offset, file)?;
            dwords.extend(self.plain_load(target, &moved_type(ty.bits()))?);
        }
        if let Element::Signed(bits @ ..32) = ty.element {
            dwords[0] = self.run(Alu::new(integer::EXTEND, Ty::U32, &[Ty::Signed(bits)]), Propagation::All, &dwords);
        }
        file.extend(Place::all(destination(inst)?).zip(dwords));
        Ok(())
    }

    fn asm_store(
        &mut self,
        inst: &Inst,
        space: Space,
        ty: gcndbg_isa::Type,
        offsets: &[i64],
        file: &File,
    ) -> Lowered<()> {
        // With equal offsets, only the first data is stored, so that goes last.
        for (&offset, role) in offsets.iter().zip([Role::Data, Role::Data1]).rev() {
            let target = self.asm_target(inst, space, offset, file)?;
            let data = self.asm_source(file, inst.operand(role).ok_or(Unmodelled::Operation)?)?;
            let stored_ty = moved_type(ty.bits());
            let data = Operand::new(self.bitcast(&data, &stored_ty)?, &stored_ty);
            self.store(Access::new(target, 1), &data)?;
        }
        Ok(())
    }

    fn asm_target(&mut self, inst: &Inst, space: Space, offset: i64, file: &File) -> Lowered<Target> {
        let modifiers = &inst.modifiers;
        let mut parts = |role| inst.operand(role).map(|operand| self.asm_source(file, operand)).transpose();
        let vaddr = parts(Role::Vaddr)?;
        let saddr = parts(Role::Saddr)?;
        let soffset = parts(Role::Soffset)?;
        let resource = parts(Role::Srsrc)?;
        let address_space = match (space, resource) {
            _ if modifiers.scale_offset || modifiers.addr64 => return Err(Unmodelled::Operation),
            (Space::Buffer, Some(resource)) => {
                let mut own = vaddr.iter().flat_map(|vaddr| vaddr.regs.iter().copied());
                let index = if modifiers.idxen { own.next() } else { None };
                let voffset = own.next().filter(|_| modifiers.offen).unwrap_or(Reg::ZERO);
                let offset = self.number(offset as u32 as u64);
                return Ok(Target::Buffer {
                    resource: self.resource_words(&resource)?,
                    index,
                    offset: self.add(Ty::U32, voffset, offset),
                    scalar_offset: Some(soffset.map_or(Reg::ZERO, |soffset| soffset.regs[0])),
                });
            }
            (Space::Lds, _) => LOCAL,
            (Space::Global, _) => GLOBAL,
            (Space::Flat, _) => FLAT,
            (Space::Scalar, _) => CONSTANT,
            _ => return Err(Unmodelled::Operation),
        };
        let ty = if space == Space::Lds { Ty::U32 } else { Ty::U64 };
        let integer = Type::Integer(ty.bits());
        let mut sum = self.number(offset as u64 & ty.mask());
        for term in [vaddr, saddr, soffset].into_iter().flatten() {
            let term = self.bitcast(&term, &integer)?[0];
            sum = self.add(ty, sum, term);
        }
        let pointer = self.with_changed_shadow(&Operand::new(vec![sum], &integer), ShadowChange::IntToPtr)?[0];
        Ok(Target::Pointer(pointer, address_space))
    }
}
