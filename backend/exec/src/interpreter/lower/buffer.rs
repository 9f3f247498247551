//! The buffer intrinsics, and the loads whose data goes to LDS.

use gcndbg_isa::{Direction, feature};
use gcndbg_passes::ir::Type;

use super::memory::{dword_vector, moved_type};
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, Builtin, MicroOp, Reg, Target};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{BufferAccess, BufferIndexing, Unmodelled, atomic_op};
use crate::interpreter::shadow::Propagation;
use crate::layout::{self, FAT_POINTER, GLOBAL, LOCAL, Leaf};
use crate::ops::{Ty, integer};

/// Where an operand of `make.buffer.rsrc` lies in a resource.
#[derive(Clone, Copy)]
struct ResourceField {
    operand: usize,
    first_bit: u64,
    width: u8,
}

// The positions of its operands.
const BASE: usize = 0;
const STRIDE: usize = 1;
const NUM_RECORDS: usize = 2;
const FLAGS: usize = 3;

/// From the lowest bit up, as AMDGPUUsage has them.
const RESOURCE_FIELDS: [ResourceField; 4] = [
    ResourceField { operand: BASE, first_bit: 0, width: 48 },
    ResourceField { operand: STRIDE, first_bit: 48, width: 16 },
    ResourceField { operand: NUM_RECORDS, first_bit: 64, width: 32 },
    ResourceField { operand: FLAGS, first_bit: 96, width: 32 },
];
const WIDE_RESOURCE_FIELDS: [ResourceField; 4] = [
    ResourceField { operand: BASE, first_bit: 0, width: 57 },
    ResourceField { operand: NUM_RECORDS, first_bit: 57, width: 45 },
    ResourceField { operand: STRIDE, first_bit: 108, width: 16 },
    ResourceField { operand: FLAGS, first_bit: 124, width: 4 },
];

impl Lowering<'_> {
    pub fn make_buffer_rsrc(&mut self, operands: &[Operand], to: &Type) -> Lowered {
        let is_wide = self.program.subtarget.has(feature::BUFFER_RESOURCE_57_BITS);
        let fields = if is_wide { WIDE_RESOURCE_FIELDS } else { RESOURCE_FIELDS };
        let leaves = fields.map(|field| Leaf::plain(field.first_bit, Ty::Unsigned(field.width)));
        let regs = fields.map(|field| self.copied(operands[field.operand].regs[0], Ty::Unsigned(field.width)));
        let mut resource = self.repack(&regs, &leaves, &layout::words(128, 64));
        if layout::space(to) == Some(FAT_POINTER) {
            // A fat pointer begins with its offset.
            resource.insert(0, Reg::ZERO);
        }
        Ok(resource)
    }

    /// The low and the high 64 bits of a resource.
    pub fn resource_words(&mut self, resource: &Operand) -> Lowered<[Reg; 2]> {
        self.split(resource, 64)?.try_into().map_err(|_| Unmodelled::Operation)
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
        let target = self.buffer_target(indexing, resource, &mut address)?;
        let unaligned = Access::new(target, 1);
        match access {
            BufferAccess::Load => self.load(unaligned, to),
            BufferAccess::AtomicLoad => self.load(Access { atomic: true, volatile: true, ..unaligned }, to),
            BufferAccess::LoadToLds { is_async } => {
                self.load_to_lds(target, &rest[0], &rest[1], address.next().ok_or(Unmodelled::Operation)?, is_async)
            }
            BufferAccess::Store => self.store(unaligned, &data[0]),
            BufferAccess::Atomic(op) => self.atomic(unaligned, atomic_op(op), &data[0], None),
            BufferAccess::Cmpswap => self.compare_and_swap(unaligned, &data[1], &data[0]),
        }
    }

    /// It takes from `address` the index and the offsets that `indexing` calls for.
    pub fn buffer_target(
        &mut self,
        indexing: BufferIndexing,
        resource: &Operand,
        address: &mut impl Iterator<Item = Reg>,
    ) -> Lowered<Target> {
        let mut next = || address.next().ok_or(Unmodelled::Operation);
        Ok(Target::Buffer {
            resource: self.resource_words(resource)?,
            index: if indexing == BufferIndexing::Struct { Some(next()?) } else { None },
            offset: next()?,
            scalar_offset: if indexing == BufferIndexing::Scalar { None } else { Some(next()?) },
        })
    }

    /// Each lane copies so many bytes between its own two pointers. `offset` is added to both.
    pub fn async_copy(&mut self, direction: Direction, bytes: u32, [global, lds, offset]: [&Operand; 3]) -> Lowered {
        let offset = self.known(offset)? as i32 as u64;
        let global = Target::Pointer(self.displaced(global.regs[0], GLOBAL, offset), GLOBAL);
        let lds = self.displaced(lds.regs[0], LOCAL, offset & Ty::U32.mask());
        let ty = moved_type(8 * bytes);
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
        match &mut source {
            Target::Pointer(pointer, _) => {
                // The offset of a global access is signed.
                let signed = self.known(&Operand::new(vec![offset], &Type::Integer(32)))? as i32;
                *pointer = self.displaced(*pointer, GLOBAL, signed as u64);
            }
            Target::Buffer { offset: own, .. } => *own = self.add(Ty::U32, *own, offset),
        }

        // A byte or a short is extended to a dword, and three dwords take the room of four.
        let data = Operand::new(self.plain_load(source, &moved_type(8 * bytes))?, &dword_vector(bytes.div_ceil(4)));
        let lane = self.read(Builtin::Lane);
        let stride = self.number(if bytes > 4 { 16 } else { 4 });
        let start = self.first_lane(lds.regs[0], Ty::U32);
        let slot = self.compute(integer::MULTIPLY_ADD, Propagation::Product, Ty::U32, &[lane, stride, start]);
        let slot = self.add(Ty::U32, slot, offset);
        self.store(Access { is_copy_to_lds: true, ..Access::new(Target::Pointer(slot, LOCAL), 1) }, &data)
    }
}
