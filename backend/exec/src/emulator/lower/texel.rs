//! Lowers format, typed and image instructions.

use gcndbg_isa::{AtomicOp, BitField, DstUnused, MemoryOp, Operand, Role, Space, TexelForm, Type, feature, types};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Data, Operation, TexelAccess, Vmem, VmemKind};
use crate::emulator::registers::vector_index;

/// Three for a texel, and its mip level.
const MOST_COORDINATES: usize = 4;

impl Lowering<'_> {
    pub(super) fn texel(&self, form: TexelForm, op: MemoryOp) -> Lowered {
        let modifiers = &self.inst.modifiers;
        let is_load = matches!(op, MemoryOp::Load(_) | MemoryOp::LoadD16(..));
        let role = if is_load { Role::Dst } else { Role::Data };
        let first = self.vgpr(role)?;
        let operand = self.operand(role)?;
        let (kind, dwords) = match op {
            MemoryOp::Atomic(atomic, ty) => {
                let ty = self.image_atomic_type(atomic, ty)?;
                (self.atomic(atomic, ty)?, ty.dwords())
            }
            _ => (if is_load { VmemKind::Load } else { VmemKind::Store }, operand.ty.dwords()),
        };
        if modifiers.addr64 || modifiers.texel.dmask == 0 || (modifiers.texel.tfe && !is_load) {
            return Err("a format access with addr64, with no dmask, or that stores with tfe".into());
        }
        let (vaddr, buffer) = self.buffer_address()?;
        let texel = TexelAccess {
            form,
            modifiers: modifiers.texel,
            components: self.components(operand, first),
            preserves: modifiers.dst_unused == DstUnused::Preserve,
            coordinates: self.coordinates(),
        };
        Ok(Operation::Vmem(Vmem {
            space: Space::Buffer,
            vaddr,
            scalar: self.source_in(Role::Soffset).ok(),
            scale: 1,
            buffer,
            data: Data::plain(4 * dwords),
            pieces: vec![(modifiers.offset, first)],
            forced_alignment: 1,
            kind,
            texel: Some(texel.into()),
        }))
    }

    /// `dmask` counts the dwords of an atomic's data, and so makes it one of 64 bits.
    fn image_atomic_type(&self, atomic: AtomicOp, narrow: Type) -> Lowered<Type> {
        let dwords = self.inst.modifiers.texel.dmask.count_ones() / if atomic == AtomicOp::Cmpswap { 2 } else { 1 };
        match (dwords, narrow) {
            (1, _) => Ok(narrow),
            (2, types::U32) => Ok(types::U64),
            (2, types::I32) => Ok(types::I64),
            (2, types::F32) => Ok(types::F64),
            _ => Err("this dmask of an atomic".into()),
        }
    }

    fn components(&self, data: &Operand, first: usize) -> Vec<(usize, BitField)> {
        let texel = self.inst.modifiers.texel;
        let count = texel.dmask.count_ones() as usize;
        let is_unpacked = self.subtarget.has(feature::GFX8) && data.ty.dwords() - usize::from(texel.tfe) == count;
        let place = |position: usize| match data.select.bits() {
            Some(half) => (first, half),
            None if !texel.d16 => (first + position, BitField::new(0, 32)),
            None if is_unpacked => (first + position, BitField::new(0, 16)),
            None => (first + position / 2, BitField::new(16 * (position as u32 % 2), 16)),
        };
        (0..count).map(place).collect()
    }

    /// The encoding has no count of them, so they go on after the last that the text names.
    fn coordinates(&self) -> Vec<usize> {
        let addresses = self.inst.operands.iter().filter(|operand| operand.role == Role::Vaddr);
        let mut firsts: Vec<_> = addresses.filter_map(Operand::registers).map(vector_index).collect();
        let last = firsts.pop();
        firsts.into_iter().chain(last.into_iter().flat_map(|last| last..)).take(MOST_COORDINATES).collect()
    }
}
