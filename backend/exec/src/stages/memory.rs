//! Generic loads, stores and atomics, as the flat, buffer and DS instructions that would do them.

use std::slice;

use gcndbg_isa::{AtomicOp, Direction, Element, Space, sgpr};
use gcndbg_passes::Flags;
use gcndbg_passes::dag::Extension;
use gcndbg_passes::ir::{Predicate, Type};

use super::action::{Operand, Placeholder, Typed};
use super::builder::{Builder, Built};
use super::opcode::MemoryNode;
use super::read::Statement;
use crate::emulator::operation::Location::{Sgpr, Vgpr};
use crate::emulator::operation::{Atomic, BufferOperands, Data, Operation, Source, Vmem, VmemKind};
use crate::interpreter::NodeDetail;
use crate::interpreter::opcode::{
    BufferAccess, BufferIndexing, ElementKind, FloatNode, IntNode, NodeOp, Rearrangement, Sign, Unmodelled, atomic_op,
};
use crate::layout::{self, CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE};
use crate::ops::lanes::Transposition;
use crate::ops::{Format, Ty};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

// The placeholder VGPRs. The first two hold an address, or a buffer's index and offset.
const ADDRESS: usize = 0;
const DATA: usize = 2;
const EXPECTED: usize = 4;
const RETURNED: usize = 6;
// The placeholder SGPRs.
const RESOURCE: usize = 0;
const SOFFSET: usize = 4;

const BITCAST: NodeOp = NodeOp::Rearrange(Rearrangement::Bitcast);
const CMPSWAP: (AtomicOp, ElementKind) = (AtomicOp::Cmpswap, ElementKind::Int(Sign::Unsigned));
/// The sizes of one access, the largest first.
const ACCESS_BYTES: [u32; 5] = [16, 8, 4, 2, 1];

struct Address {
    base: Base,
    /// The instruction's constant offset.
    offset: i64,
}

enum Base {
    /// The two halves of a flat address.
    Flat([Operand; 2]),
    Global(Operand),
    Lds(Operand),
    Buffer {
        resource: Operand,
        vindex: Option<Operand>,
        voffset: Operand,
        soffset: Operand,
    },
}

impl Builder<'_> {
    pub fn memory(&mut self, op: MemoryNode, statement: &Statement) -> Built {
        let at = |pointer: &Typed| flat_address(pointer, statement);
        let stored = || statement.stored_type.as_ref().ok_or(Unmodelled::Operation);
        match (op, &statement.results[..], &statement.operands[..]) {
            (MemoryNode::Load(sign), [result], [pointer, ..]) => {
                let sign = sign.or(match statement.extension {
                    Some(Extension::Sign) => Some(Sign::Signed),
                    Some(Extension::Zero) => Some(Sign::Unsigned),
                    Some(Extension::Any) | None => None,
                });
                self.load(&at(pointer)?, stored()?, sign, result)
            }
            (MemoryNode::LoadD16(half, sign), [result], [pointer, old]) => {
                let loaded = self.temporary(Type::Integer(16));
                self.load(&at(pointer)?, &Type::Integer(layout::bits(stored()?) as u32), Some(sign), &loaded)?;
                let as_pair = |value: &Typed| value.operand.clone().typed(Type::Vector(2, Type::Integer(16).into()));
                let operands = [as_pair(old), loaded, Operand::number(half as u64).untyped()];
                self.formula(NodeOp::Rearrange(Rearrangement::InsertVectorElt), &operands, &[as_pair(result)])
            }
            (MemoryNode::Store, [], [value, pointer, ..]) => self.store(&at(pointer)?, stored()?, value),
            (MemoryNode::Rmw(op), [result], [pointer, value]) if *stored()? == result.ty => {
                self.atomic(&at(pointer)?, atomic_op(op), &value.operand, None, result)
            }
            (MemoryNode::Cmpxchg, [old, success @ ..], [pointer, expected, new]) if *stored()? == old.ty => {
                self.atomic(&at(pointer)?, CMPSWAP, &new.operand, Some(&expected.operand), old)?;
                if success.is_empty() {
                    return Ok(());
                }
                let equal = NodeDetail::Predicate(Predicate::Eq);
                let operands = [old.clone(), expected.clone()];
                self.formula_with(NodeOp::OnInts(IntNode::SetCc), Flags::empty(), &equal, &operands, success)
            }
            (MemoryNode::PairedCmpxchg, [result], [pointer, pair]) => {
                let bits = layout::bits(&result.ty) as u32;
                let [new, expected] = [0, bits].map(|first| pair.operand.part(first, bits));
                self.atomic(&at(pointer)?, CMPSWAP, &new, Some(&expected), result)
            }
            (MemoryNode::Buffer { indexing, access, narrow }, ..) => self.buffer(indexing, access, narrow, statement),
            (MemoryNode::GlobalLoadToLds, [], [pointer, lds, bytes, offset, _]) => {
                let address = global_address(pointer, offset)?;
                self.load_to_lds(&address, lds, bytes)
            }
            (MemoryNode::LoadTransposed(ty), [result], [pointer]) => self.load_transposed(ty, pointer, result),
            (MemoryNode::AsyncCopy(direction, bytes), [], [pointer, lds, offset, ..]) => {
                let address = global_address(pointer, offset)?;
                let kind = if direction == Direction::ToLds { VmemKind::AsyncLoad } else { VmemKind::AsyncStore };
                self.vmem(&address, 0, bytes, kind, vec![Placeholder::source(Operand::vgprs(DATA, 1), &lds.operand)]);
                Ok(())
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    fn buffer(
        &mut self,
        indexing: Option<BufferIndexing>,
        access: BufferAccess,
        narrow: Option<Element>,
        statement: &Statement,
    ) -> Built {
        let Some((data, [resource, rest @ ..])) = statement.operands.split_at_checked(access.data_operands()) else {
            return Err(Unmodelled::Operation);
        };
        if let (BufferAccess::LoadToLds { .. }, [lds, bytes, place @ .., offset, _]) = (access, rest) {
            let address = Address { offset: signed_offset(offset)?, ..buffer_address(indexing, resource, place)? };
            return self.load_to_lds(&address, lds, bytes);
        }
        let address = buffer_address(indexing, resource, rest)?;
        let stored = |value: &Typed| narrow.map_or(value.ty.clone(), |element| Type::Integer(element.bits()));
        match (access, statement.results.first(), data) {
            (BufferAccess::Load, Some(result), []) => {
                let sign = if let Some(Element::Signed(_)) = narrow { Sign::Signed } else { Sign::Unsigned };
                self.load(&address, &stored(result), Some(sign), result)
            }
            (BufferAccess::Store, None, [value]) => self.store(&address, &stored(value), value),
            (BufferAccess::Atomic(op), Some(result), [value]) => {
                self.atomic(&address, atomic_op(op), &value.operand, None, result)
            }
            (BufferAccess::Cmpswap, Some(result), [new, expected]) => {
                self.atomic(&address, CMPSWAP, &new.operand, Some(&expected.operand), result)
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    /// Without a sign, the bits that an extension adds are undefined.
    fn load(&mut self, address: &Address, stored: &Type, extension: Option<Sign>, result: &Typed) -> Built {
        let bytes = self.temporary(Type::Integer(8 * layout::store_size(stored) as u32));
        self.in_pieces(address, &bytes, VmemKind::Load);
        if layout::bits(stored) == layout::bits(&result.ty) {
            return self.formula(BITCAST, &[bytes], slice::from_ref(result));
        }
        let narrow = self.temporary(stored.clone());
        self.formula(BITCAST, &[bytes], slice::from_ref(&narrow))?;
        let extend = match extension {
            _ if has_floats(stored) => NodeOp::OnFloats(FloatNode::Convert),
            Some(sign) => NodeOp::Rearrange(Rearrangement::Resize(sign)),
            None => NodeOp::Rearrange(Rearrangement::AnyExtend),
        };
        self.formula(extend, &[narrow], slice::from_ref(result))
    }

    fn store(&mut self, address: &Address, stored: &Type, value: &Typed) -> Built {
        let mut value = value.clone();
        if layout::bits(stored) != layout::bits(&value.ty) {
            let narrow = self.temporary(stored.clone());
            let truncate = if has_floats(stored) {
                NodeOp::OnFloats(FloatNode::Convert)
            } else {
                NodeOp::Rearrange(Rearrangement::Resize(Sign::Unsigned))
            };
            self.formula(truncate, &[value], slice::from_ref(&narrow))?;
            value = narrow;
        }
        let bytes = self.temporary(Type::Integer(8 * layout::store_size(stored) as u32));
        self.formula(BITCAST, &[value], slice::from_ref(&bytes))?;
        self.in_pieces(address, &bytes, VmemKind::Store);
        Ok(())
    }

    /// Loads or stores a value of any size, with as few instructions as possible.
    fn in_pieces(&mut self, address: &Address, value: &Typed, kind: VmemKind) {
        let size = layout::store_size(&value.ty) as u32;
        let mut done = 0;
        while let Some(bytes) = ACCESS_BYTES.into_iter().find(|&bytes| done + bytes <= size) {
            let piece = value.operand.part(8 * done, 8 * bytes);
            let data = Placeholder::new(Operand::vgprs(DATA, 4), &piece, matches!(kind, VmemKind::Load));
            self.vmem(address, done, bytes, kind, vec![data]);
            done += bytes;
        }
    }

    fn atomic(
        &mut self,
        address: &Address,
        (op, kind): (AtomicOp, ElementKind),
        value: &Operand,
        expected: Option<&Operand>,
        result: &Typed,
    ) -> Built {
        let bits = layout::bits(&result.ty) as u32;
        let element = layout::element(&result.ty);
        let ty = match (kind, layout::bits(element)) {
            _ if !matches!(bits, 32 | 64) => return Err(format!("an atomic of {bits} bits").into()),
            (ElementKind::Int(sign), _) => sign.of(Ty::Unsigned(bits as u8)),
            (ElementKind::Float, _) if *element == Type::Bfloat => Ty::Float(Format::Bfloat),
            (ElementKind::Float, 16) => Ty::F16,
            (ElementKind::Float, 32) => Ty::F32,
            (ElementKind::Float, _) => Ty::F64,
        };
        let old = self.temporary(result.ty.clone());
        let mut data = vec![
            Placeholder::source(Operand::vgprs(DATA, 2), value),
            Placeholder::result(Operand::vgprs(RETURNED, 2), &old.operand),
        ];
        data.extend(expected.map(|expected| Placeholder::source(Operand::vgprs(EXPECTED, 2), expected)));
        let atomic = Atomic { op, constant: None, ty, compare: expected.and(Some(EXPECTED)), result: Some(RETURNED) };
        self.vmem(address, 0, bits / 8, VmemKind::Atomic(atomic), data);
        self.copy(&result.operand, &old.operand);
        Ok(())
    }

    /// A pointer of 32 bits is into LDS.
    fn load_transposed(&mut self, ty: gcndbg_isa::Type, pointer: &Typed, result: &Typed) -> Built {
        let how = Transposition::of(ty, self.loaded.subtarget()).ok_or(Unmodelled::Operation)?;
        let pointer = pointer.operand.clone();
        let base = if pointer.bits == 32 { Base::Lds(pointer) } else { Base::Global(pointer) };
        let data = Placeholder::result(Operand::vgprs(DATA, ty.dwords()), &result.operand);
        self.vmem(&Address { base, offset: 0 }, 0, how.bytes() as u32, VmemKind::TransposingLoad(how), vec![data]);
        Ok(())
    }

    fn load_to_lds(&mut self, address: &Address, lds: &Typed, bytes: &Typed) -> Built {
        self.copy(&Operand::sgprs(sgpr::M0, 1), &lds.operand);
        self.vmem(address, 0, bytes.number()? as u32, VmemKind::LoadToLds, Vec::new());
        Ok(())
    }

    /// One instruction, for `bytes` bytes from `start` on. `placeholders` are those of its data.
    fn vmem(&mut self, address: &Address, start: u32, bytes: u32, kind: VmemKind, mut placeholders: Vec<Placeholder>) {
        let mut vmem = Vmem {
            texel: None,
            forced_alignment: 1,
            space: Space::Flat,
            vaddr: Some(Source::new(Vgpr(ADDRESS), Ty::U64)),
            scalar: None,
            scale: 1,
            buffer: None,
            data: Data::plain(bytes as usize),
            pieces: vec![(address.offset + i64::from(start), DATA)],
            kind,
        };
        let in_vgprs = |first, count, value: &Operand| Placeholder::source(Operand::vgprs(first, count), value);
        match &address.base {
            Base::Flat([low, high]) => placeholders.extend([in_vgprs(ADDRESS, 1, low), in_vgprs(ADDRESS + 1, 1, high)]),
            Base::Global(pointer) => {
                vmem.space = Space::Global;
                placeholders.push(in_vgprs(ADDRESS, 2, pointer));
            }
            Base::Lds(pointer) => {
                vmem.space = Space::Lds;
                vmem.vaddr = Some(Source::new(Vgpr(ADDRESS), Ty::U32));
                placeholders.push(in_vgprs(ADDRESS, 1, pointer));
            }
            Base::Buffer { resource, vindex, voffset, soffset } => {
                vmem.space = Space::Buffer;
                vmem.vaddr = Some(Source::new(Vgpr(ADDRESS + 1), Ty::U32));
                vmem.scalar = Some(Source::new(Sgpr(SOFFSET), Ty::U32));
                vmem.buffer = Some(BufferOperands { resource: RESOURCE, index: vindex.as_ref().and(Some(ADDRESS)) });
                placeholders.extend(vindex.iter().map(|vindex| in_vgprs(ADDRESS, 1, vindex)));
                placeholders.push(in_vgprs(ADDRESS + 1, 1, voffset));
                placeholders.push(Placeholder::source(Operand::sgprs(RESOURCE, 4), resource));
                placeholders.push(Placeholder::source(Operand::sgprs(SOFFSET, 1), soffset));
            }
        }
        self.operation(Operation::Vmem(vmem), placeholders);
    }
}

/// The address of a pointer into the address space that a statement accesses.
fn flat_address(pointer: &Typed, statement: &Statement) -> Built<Address> {
    let high = match statement.access.ok_or(Unmodelled::Operation)?.address_space {
        FLAT | GLOBAL | CONSTANT => pointer.operand.part(32, 32),
        LOCAL => Operand::number(SHARED_APERTURE >> 32),
        PRIVATE => Operand::number(PRIVATE_APERTURE >> 32),
        space => return Err(format!("address space {space}").into()),
    };
    Ok(Address { base: Base::Flat([pointer.operand.part(0, 32), high]), offset: 0 })
}

fn global_address(pointer: &Typed, offset: &Typed) -> Built<Address> {
    Ok(Address { base: Base::Global(pointer.operand.clone()), offset: signed_offset(offset)? })
}

/// `operands` are those after the resource. See [`MemoryNode::Buffer`].
fn buffer_address(indexing: Option<BufferIndexing>, resource: &Typed, operands: &[Typed]) -> Built<Address> {
    let zero = Operand::number(0).untyped();
    let (vindex, voffset, soffset, offset) = match (indexing, operands) {
        (Some(BufferIndexing::Scalar), [offset, ..]) => (None, offset, &zero, 0),
        (Some(BufferIndexing::Raw), [voffset, soffset, ..]) => (None, voffset, soffset, 0),
        (Some(BufferIndexing::Struct), [vindex, voffset, soffset, ..]) => (Some(vindex), voffset, soffset, 0),
        (None, [vindex, voffset, soffset, offset, _, idxen]) => {
            ((idxen.number()? != 0).then_some(vindex), voffset, soffset, offset.number()? as i64)
        }
        _ => return Err(Unmodelled::Operation),
    };
    let base = Base::Buffer {
        resource: resource.operand.clone(),
        vindex: vindex.map(|vindex| vindex.operand.clone()),
        voffset: voffset.operand.clone(),
        soffset: soffset.operand.clone(),
    };
    Ok(Address { base, offset })
}

fn signed_offset(constant: &Typed) -> Built<i64> {
    Ok((constant.number()? as i32).into())
}

fn has_floats(ty: &Type) -> bool {
    layout::format(layout::element(ty)).is_some()
}
