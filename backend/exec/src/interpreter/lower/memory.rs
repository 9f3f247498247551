//! Loads, stores, atomics, fences and allocas.

use gcndbg_isa::{AtomicOp, feature};
use gcndbg_passes::ir::{AtomicOrdering, Detail, Instruction, Opcode, Type};

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, AccessKind, MemoryCopy, MicroOp, Reg, Target};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{ElementKind, Intrinsic, Sign, Unmodelled, atomic_op};
use crate::interpreter::read::atomics::Atomicity;
use crate::interpreter::read::attributes::Promises;
use crate::interpreter::shadow::{LaneValue, Nondeterminism};
use crate::layout::{self, CONSTANT, FAT_POINTER, FLAT, GLOBAL, LOCAL, Leaf, PRIVATE};
use crate::ops::{EQUAL, LESS, Ty};
use crate::runtime::attributes;

impl Access {
    /// A plain load of nothing yet.
    pub fn new(target: Target, align: u64) -> Self {
        Self {
            target,
            kind: AccessKind::Load,
            parts: Vec::new(),
            align,
            volatile: false,
            atomic: false,
            acquires: false,
            atomicity: None,
            is_invariant: false,
            is_copy_to_lds: false,
            enabled: None,
        }
    }

    /// The pieces in which a value is accessed: its leaves, unless those share bytes or straddle the dwords of a buffer.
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
    /// Where an access through this pointer goes.
    pub fn target(&self) -> Lowered<Target> {
        match (layout::space(&self.ty), &self.regs[..]) {
            (Some(space @ (FLAT | GLOBAL | LOCAL | CONSTANT | PRIVATE)), &[pointer]) => {
                Ok(Target::Pointer(pointer, space))
            }
            (Some(FAT_POINTER), &[offset, low, high]) => {
                Ok(Target::Buffer { resource: [low, high], index: None, offset, scalar_offset: Some(Reg::ZERO) })
            }
            (space, _) => Err(format!("address space {}", space.unwrap_or_default()).into()),
        }
    }

    /// The register and the address space of a pointer that is not a fat one.
    pub fn pointer(&self) -> Lowered<(Reg, u32)> {
        match self.target()? {
            Target::Pointer(pointer, space) => Ok((pointer, space)),
            Target::Buffer { .. } => Err("a fat pointer here".into()),
        }
    }
}

impl Lowering<'_> {
    pub fn alloca(&mut self, allocated: &Type, count: &Operand, align: u32, to: &Type) -> Lowered {
        if layout::space(to) != Some(PRIVATE) {
            return Err("an alloca outside address space 5".into());
        }
        let size = layout::size(allocated);
        let (count, _) = count.single()?;
        Ok(vec![self.define(|result| MicroOp::Alloca { size, count, align: align.into(), result })])
    }

    /// A fence or a wait. It orders the accesses of a wave's lanes, and `sync` is what it does for other waves.
    pub fn fence(&mut self, sync: Option<Sync>) -> Lowered {
        if let Some(sync) = sync {
            self.emit(MicroOp::Sync(sync));
        }
        self.effect(MicroOp::Fence)
    }

    /// A `load`, a `store`, a `cmpxchg` or an `atomicrmw`.
    pub fn memory_instruction(&mut self, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let Detail::Memory { align, volatile, ordering, operation, .. } = instruction.detail else {
            return Err(Unmodelled::Operation);
        };
        let access = |pointer: &Operand| -> Lowered<_> {
            let acquires = ordering.is_some_and(AtomicOrdering::acquires);
            Ok(Access {
                volatile,
                atomic: ordering.is_some(),
                acquires,
                atomicity: Atomicity::of(&instruction.detail),
                is_invariant: attributes::attached(&instruction.metadata, "invariant.load").is_some(),
                ..Access::new(pointer.target()?, align.into())
            })
        };
        match (instruction.opcode, operands) {
            (Opcode::Load, [pointer]) => {
                let regs = self.load(access(pointer)?, &instruction.result)?;
                self.promised(Operand::new(regs, &instruction.result), &Promises::of_metadata(instruction))
            }
            (Opcode::Store, [value, pointer]) => self.store(access(pointer)?, value),
            (Opcode::CmpXchg, [pointer, expected, new]) => {
                let old = self.compare_and_swap(access(pointer)?, expected, new)?[0];
                let (expected, ty) = expected.single()?;
                Ok(vec![old, self.compare(EQUAL, ty, old, expected)])
            }
            (Opcode::AtomicRmw, [pointer, value]) => {
                self.atomic(access(pointer)?, atomic_op(operation.ok_or("this operation of atomicrmw")?), value, None)
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    pub fn load(&mut self, mut access: Access, ty: &Type) -> Lowered {
        let leaves = access.leaves(ty)?;
        let regs: Vec<_> = leaves.iter().map(|_| self.fresh()).collect();
        access.parts = leaves.iter().copied().zip(regs.iter().copied()).collect();
        self.emit(MicroOp::Access(access));
        let regs = self.repack(&regs, &leaves, &layout::leaves(ty)?);
        self.with_whole_poison(regs, ty)
    }

    /// A load that promises no alignment.
    pub fn plain_load(&mut self, target: Target, ty: &Type) -> Lowered {
        self.load(Access::new(target, 1), ty)
    }

    pub fn store(&mut self, mut access: Access, value: &Operand) -> Lowered {
        if let (Target::Pointer(pointer, LOCAL), None) = (access.target, access.enabled)
            && self.program.subtarget.has(feature::GFX1250)
        {
            access.enabled = Some(self.is_unmasked(pointer));
        }
        let leaves = access.leaves(&value.ty)?;
        let regs = self.carried(value, &leaves)?;
        let padding = padding(&value.ty, &leaves);
        let mut parts: Vec<_> = leaves.into_iter().zip(regs).collect();
        for leaf in padding {
            parts.push((leaf, self.constant(LaneValue::open(0, leaf.ty, Nondeterminism::Undef))));
        }
        parts.sort_by_key(|(leaf, _)| leaf.bit);
        self.effect(MicroOp::Access(Access { kind: AccessKind::Store, parts, ..access }))
    }

    /// Whether a write to this address in LDS takes place. The hardware drops what lies past all of LDS, and Triton masks
    /// lanes in this way on gfx1250.
    pub fn is_unmasked(&mut self, address: Reg) -> Reg {
        /// No object in LDS has an address from here on.
        const MASKING_ADDRESS: u64 = 1 << 30;
        let end = self.number(MASKING_ADDRESS);
        self.compare(LESS, Ty::U32, address, end)
    }

    /// Gives the old value.
    pub fn compare_and_swap(&mut self, access: Access, expected: &Operand, new: &Operand) -> Lowered {
        self.atomic(access, (AtomicOp::Cmpswap, ElementKind::Int(Sign::Unsigned)), new, Some(expected))
    }

    /// Gives the old value. Only a compare and swap has `expected`.
    pub fn atomic(
        &mut self,
        access: Access,
        (op, kind): (AtomicOp, ElementKind),
        value: &Operand,
        expected: Option<&Operand>,
    ) -> Lowered {
        if layout::bits(layout::element(&value.ty)) > 64 {
            return Err("an atomic of more than 64 bits".into());
        }
        let mut leaves = layout::leaves(&value.ty)?;
        if kind == ElementKind::Int(Sign::Signed) {
            leaves.iter_mut().for_each(|leaf| leaf.ty = leaf.ty.signed());
        }
        let expected_at = |at: usize| expected.map_or(Reg::ZERO, |expected| expected.regs[at]);
        let operands = (0..leaves.len()).map(|at| [value.regs[at], expected_at(at)]).collect();
        let old = self.fresh_value(&value.ty)?;
        let parts = leaves.into_iter().zip(old.iter().copied()).collect();
        self.emit(MicroOp::Access(Access { kind: AccessKind::Atomic(op, operands), parts, atomic: true, ..access }));
        Ok(old)
    }

    /// Copies what a `byval` parameter points to onto the stack, and gives the address of the copy.
    pub fn private_copy(&mut self, pointer: &Operand, ty: &Type) -> Lowered<Reg> {
        let (from, space) = pointer.pointer()?;
        let size = layout::size(ty);
        let count = self.number(1);
        let length = self.number(size);
        let copy = self.define(|result| MicroOp::Alloca { size, count, align: 1, result });
        let to = (copy, PRIVATE);
        self.emit(MicroOp::Copy(MemoryCopy {
            to,
            from,
            from_space: Some(space),
            length,
            aligns: [1; 2],
            may_overlap: false,
        }));
        Ok(copy)
    }

    /// `memcpy`, `memmove` or `memset`, with the alignments of its destination and its source.
    pub fn memory_intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Operand], aligns: [u64; 2]) -> Lowered {
        let [to, from, length, ..] = operands else { return Err(Unmodelled::Operation) };
        self.effect(MicroOp::Copy(MemoryCopy {
            to: to.pointer()?,
            from: from.regs[0],
            from_space: if intrinsic == Intrinsic::Memset { None } else { Some(from.pointer()?.1) },
            length: length.single()?.0,
            aligns,
            may_overlap: intrinsic == Intrinsic::Memmove,
        }))
    }
}

/// The type in which a memory instruction moves so many bits: a narrow integer, or else dwords.
pub fn moved_type(bits: u32) -> Type {
    if bits < 32 { Type::Integer(bits) } else { dword_vector(bits.div_ceil(32)) }
}

pub fn dword_vector(count: u32) -> Type {
    Type::Vector(count, Type::Integer(32).into())
}

/// A leaf for each byte of an aggregate that none of its `leaves` has. A store makes those undef.
fn padding(ty: &Type, leaves: &[Leaf]) -> Vec<Leaf> {
    let starts = leaves.iter().map(|leaf| leaf.bit / 8).chain([layout::store_size(ty)]);
    let ends = leaves.iter().map(|leaf| leaf.bit / 8 + leaf.bytes() as u64);
    let gaps = [0].into_iter().chain(ends).zip(starts).flat_map(|(end, start)| end..start);
    gaps.map(|byte| Leaf::plain(8 * byte, Ty::Unsigned(8))).collect()
}
