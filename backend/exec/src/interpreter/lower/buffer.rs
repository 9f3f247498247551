//! The buffer intrinsics, and the loads whose data goes to LDS.

use gcndbg_isa::{AtomicOp, Direction, feature};
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, Builtin, MicroOp, Reg, Target};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{BufferAccess, BufferIndexing, ElementKind, Sign, Unmodelled, atomic_op};
use crate::interpreter::shadow::Propagation;
use crate::layout::{self, FAT_POINTER, GLOBAL, LOCAL, Leaf};
use crate::ops::{Ty, integer};

/// Where the operands of `make.buffer.rsrc` lie in a resource, as AMDGPUUsage has it: each operand's position, its first
/// bit and its width. They are the base, the stride, the number of records and the flags.
const RESOURCE_FIELDS: [(usize, u64, u8); 4] = [(0, 0, 48), (1, 48, 16), (2, 64, 32), (3, 96, 32)];
const WIDE_RESOURCE_FIELDS: [(usize, u64, u8); 4] = [(0, 0, 57), (2, 57, 45), (1, 108, 16), (3, 124, 4)];

impl Lowering<'_> {
    pub fn make_buffer_rsrc(&mut self, operands: &[Operand], to: &Type) -> Lowered {
        let is_wide = self.program.subtarget.has(feature::BUFFER_RESOURCE_57_BITS);
        let layout = if is_wide { WIDE_RESOURCE_FIELDS } else { RESOURCE_FIELDS };
        let fields = layout.map(|(_, bit, width)| Leaf::plain(bit, Ty::Unsigned(width)));
        let regs = layout.map(|(operand, _, width)| self.copied(operands[operand].regs[0], Ty::Unsigned(width)));
        let mut resource = self.repack(&regs, &fields, &layout::words(128, 64));
        if layout::space(to) == Some(FAT_POINTER) {
            // A fat pointer begins with its offset.
            resource.insert(0, Reg::ZERO);
        }
        Ok(resource)
    }

    /// The operands are the data, the resource, for a load to LDS its pointer and size, and then the address.
    pub fn buffer(
        &mut self,
        indexing: BufferIndexing,
        access: BufferAccess,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        let (data, [resource, rest @ ..]) = operands.split_at(access.data_operands().min(operands.len())) else {
            return Err(Unmodelled::Operation);
        };
        let before_address = if matches!(access, BufferAccess::LoadToLds { .. }) { 2 } else { 0 };
        let mut address = rest.iter().skip(before_address).map(|operand| operand.regs[0]);
        let mut next = || address.next().ok_or(Unmodelled::Operation);
        let target = Target::Buffer {
            resource: self.split(resource, 64)?.try_into().map_err(|_| Unmodelled::Operation)?,
            index: if indexing == BufferIndexing::Struct { Some(next()?) } else { None },
            offset: next()?,
            scalar_offset: if indexing == BufferIndexing::Scalar { None } else { Some(next()?) },
        };
        let unaligned = Access::new(target, 1);
        match access {
            BufferAccess::Load => self.load(unaligned, to),
            BufferAccess::LoadToLds { is_async } => self.load_to_lds(target, &rest[0], &rest[1], next()?, is_async),
            BufferAccess::Store => self.store(unaligned, &data[0]),
            BufferAccess::Atomic(op) => self.atomic(unaligned, atomic_op(op), &data[0], None),
            BufferAccess::Cmpswap => {
                self.atomic(unaligned, (AtomicOp::Cmpswap, ElementKind::Int(Sign::Unsigned)), &data[0], Some(&data[1]))
            }
        }
    }

    /// Each lane copies so many bytes between its own two pointers. `offset` is added to both.
    pub fn async_copy(&mut self, direction: Direction, bytes: u32, [global, lds, offset]: [&Operand; 3]) -> Lowered {
        let offset = self.known(offset)? as i32 as u64;
        let global = Target::Pointer(self.displaced(global.regs[0], GLOBAL, offset), GLOBAL);
        let lds = self.displaced(lds.regs[0], LOCAL, offset & Ty::U32.mask());
        let ty = if bytes < 4 { Type::Integer(8 * bytes) } else { Type::Vector(bytes / 4, Type::Integer(32).into()) };
        let (from, to) = match direction {
            Direction::ToLds => (global, Target::Pointer(lds, LOCAL)),
            Direction::FromLds => (Target::Pointer(lds, LOCAL), global),
        };
        let is_copy_to_lds = direction == Direction::ToLds;
        let mut enabled = None;
        if is_copy_to_lds {
            self.emit(MicroOp::Sync(Sync::Copy { is_async: true }));
            enabled = Some(self.is_unmasked(lds));
        }
        let data = Operand::new(self.load(Access { enabled, ..Access::new(from, 1) }, &ty)?, &ty);
        self.store(Access { is_copy_to_lds, enabled, ..Access::new(to, 1) }, &data)
    }

    /// Each lane's data goes to its own slot after the LDS pointer. `offset` is added on both sides.
    pub fn load_to_lds(
        &mut self,
        mut source: Target,
        lds: &Operand,
        size: &Operand,
        offset: Reg,
        is_async: bool,
    ) -> Lowered {
        self.emit(MicroOp::Sync(Sync::Copy { is_async }));
        let bytes = self.known(size)? as u32;
        let (address, address_ty) = match &mut source {
            Target::Pointer(pointer, _) => (pointer, Ty::U64),
            Target::Buffer { offset, .. } => (offset, Ty::U32),
        };
        *address = self.compute(integer::ADD, Propagation::Carry, address_ty, &[*address, offset]);

        // A byte or a short is extended to a dword, and three dwords take the room of four.
        let dwords = Type::Vector(bytes.div_ceil(4), Type::Integer(32).into());
        let loaded_ty = if bytes < 4 { Type::Integer(8 * bytes) } else { dwords.clone() };
        let data = Operand::new(self.plain_load(source, &loaded_ty)?, &dwords);
        let lane = self.read(Builtin::Lane);
        let stride = self.number(if bytes > 4 { 16 } else { 4 });
        let start = self.first_lane(lds.regs[0], Ty::U32);
        let slot = self.compute(integer::MULTIPLY_ADD, Propagation::Product, Ty::U32, &[lane, stride, start]);
        let slot = self.compute(integer::ADD, Propagation::Carry, Ty::U32, &[slot, offset]);
        self.store(Access { is_copy_to_lds: true, ..Access::new(Target::Pointer(slot, LOCAL), 1) }, &data)
    }
}
