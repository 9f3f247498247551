//! Lowers SMEM, DS, MUBUF and FLAT instructions.

use gcndbg_isa::{AtomicOp, Element, MemoryOp, Operand, Role, Space, Traits, Type, feature};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Atomic, BufferOperands, Data, Location, Operation, Smem, Source, Vmem, VmemKind};
use crate::ops::Ty;
use crate::ops::lanes::Transposition;

impl Lowering<'_> {
    pub(super) fn memory(&self) -> Lowered {
        let (space, op) = self.inst.memory_op().ok_or("this instruction as an access")?;
        let offset = self.inst.modifiers.offset;
        if space == Space::Flat && offset != 0 && self.subtarget.has(feature::FLAT_OFFSET_BUG) {
            return Err("an offset on a flat access, which gfx10.1 mishandles".into());
        }
        if let Some(form) = self.inst.opcode.texel {
            return self.texel(form, op);
        }
        let at_offset = |role| self.vgpr(role).map(|first| vec![(offset, first)]);
        let (kind, data, pieces) = match op {
            MemoryOp::CacheControl(_) | MemoryOp::Nop => return Ok(Operation::Nothing),
            MemoryOp::TensorCopy(direction) => {
                let groups = self.inst.sources().map_while(Operand::registers);
                let groups = groups.map(|group| group.first..group.first + group.count).collect();
                return Ok(Operation::TensorCopy { direction, groups });
            }
            MemoryOp::Load(ty) if space.is_scalar() => return self.smem(space, data_of(ty)),
            MemoryOp::Load(ty) => (VmemKind::Load, data_of(ty), at_offset(Role::Dst)?),
            MemoryOp::LoadD16(ty, half) => {
                (VmemKind::Load, Data { d16: Some(half), ..data_of(ty) }, at_offset(Role::Dst)?)
            }
            MemoryOp::Load2(ty, stride) => {
                let first = self.vgpr(Role::Dst)?;
                (VmemKind::Load, data_of(ty), self.two_pieces(ty, stride, [first, first + ty.dwords()]))
            }
            MemoryOp::LoadTransposed(ty) => {
                let how = Transposition::of(ty, self.subtarget).ok_or("a transposing load in wave64")?;
                (VmemKind::TransposingLoad(how), data_of(ty), at_offset(Role::Dst)?)
            }
            MemoryOp::LoadToLds(ty) if self.inst.opcode.is(Traits::ASYNC) => {
                (VmemKind::AsyncLoad, data_of(ty), at_offset(Role::LdsAddress)?)
            }
            MemoryOp::StoreFromLds(ty) => (VmemKind::AsyncStore, data_of(ty), at_offset(Role::LdsAddress)?),
            MemoryOp::LoadToLds(ty) => (VmemKind::LoadToLds, data_of(ty), vec![(offset, 0)]),
            MemoryOp::Store(ty) => (VmemKind::Store, data_of(ty), at_offset(Role::Data)?),
            MemoryOp::StoreD16(ty, half) => {
                (VmemKind::Store, Data { d16: Some(half), ..data_of(ty) }, at_offset(Role::Data)?)
            }
            MemoryOp::Store2(ty, stride) => {
                let registers = [self.vgpr(Role::Data)?, self.vgpr(Role::Data1)?];
                let mut pieces = self.two_pieces(ty, stride, registers);
                // With equal offsets, only the first data is stored.
                pieces.dedup_by_key(|(offset, _)| *offset);
                (VmemKind::Store, data_of(ty), pieces)
            }
            MemoryOp::Atomic(op @ AtomicOp::BarrierArrive, ty) if self.inst.opcode.is(Traits::ASYNC) => {
                let arrival = Atomic { op, constant: Some(1), ty: Ty::U64, compare: None, result: None };
                (VmemKind::Atomic(arrival), data_of(ty), vec![(offset, 0)])
            }
            MemoryOp::Atomic(op, ty) => (self.atomic(op, ty)?, Data::plain(4 * ty.dwords()), at_offset(Role::Data)?),
        };
        let scalar = self.source_in(Role::Saddr).or_else(|_| self.source_in(Role::Soffset)).ok();
        let (vaddr, buffer) =
            if space == Space::Buffer { self.buffer_address()? } else { (self.source_in(Role::Vaddr).ok(), None) };
        let aligns = space == Space::Lds && self.subtarget.has(feature::DS_ALIGNS_ADDRESS);
        let forced_alignment = if aligns { data.bytes.next_power_of_two() as u64 } else { 1 };
        Ok(Operation::Vmem(Vmem {
            space,
            vaddr,
            scalar,
            scale: self.scale(data),
            buffer,
            data,
            pieces,
            forced_alignment,
            kind,
            texel: None,
        }))
    }

    fn smem(&self, space: Space, data: Data) -> Lowered {
        let is_buffer = space == Space::ScalarBuffer;
        Ok(Operation::Smem(Smem {
            result: self.location(self.operand(Role::Dst)?),
            data,
            base: self.sgpr(if is_buffer { Role::Srsrc } else { Role::Saddr })?,
            is_buffer,
            soffset: self.source_in(Role::Soffset).ok(),
            scale: self.scale(data),
            offset: self.inst.modifiers.offset,
        }))
    }

    fn scale(&self, data: Data) -> u64 {
        if self.inst.modifiers.scale_offset { data.bytes as u64 } else { 1 }
    }

    fn two_pieces(&self, ty: Type, stride: u8, registers: [usize; 2]) -> Vec<(i64, usize)> {
        self.inst.modifiers.two_offsets(ty, stride).into_iter().zip(registers).collect()
    }

    pub(super) fn atomic(&self, op: AtomicOp, ty: Type) -> Lowered<VmemKind> {
        // Outside DS, the value to compare with follows the new one in the same operand.
        let compare = self.vgpr(Role::Compare).unwrap_or(self.vgpr(Role::Data)? + ty.dwords());
        Ok(VmemKind::Atomic(Atomic {
            op,
            constant: None,
            ty: Ty::of_element(ty.element, self.subtarget),
            compare: (op == AtomicOp::Cmpswap).then_some(compare),
            result: self.vgpr(Role::Dst).ok(),
        }))
    }

    /// The lanes' offset or address, and the operands that only a buffer has.
    pub(super) fn buffer_address(&self) -> Lowered<(Option<Source>, Option<BufferOperands>)> {
        let modifiers = &self.inst.modifiers;
        let first = self.vgpr(Role::Vaddr).ok();
        let index = if modifiers.idxen { first } else { None };
        let vaddr = match first {
            Some(first) if modifiers.addr64 => Some(Source::new(Location::Vgpr(first), Ty::U64)),
            Some(first) if modifiers.offen => {
                Some(Source::new(Location::Vgpr(first + usize::from(modifiers.idxen)), Ty::U32))
            }
            _ => None,
        };
        Ok((vaddr, Some(BufferOperands { resource: self.sgpr(Role::Srsrc)?, index })))
    }
}

fn data_of(ty: Type) -> Data {
    Data { is_signed: matches!(ty.element, Element::Signed(_)), ..Data::plain(ty.bits() as usize / 8) }
}
