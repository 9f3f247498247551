//! Sizes and alignments under amdgcn's data layout, which the parser gives every module.

use gcndbg_passes::ir::{Detail, Instruction, Type};

use crate::ops::{Format, Ty};
use crate::runtime::attributes;

// The address spaces, as AMDGPUUsage numbers them.
pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
const REGION: u32 = 2;
pub const LOCAL: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;
const CONSTANT_32BIT: u32 = 6;
pub const FAT_POINTER: u32 = 7;
pub const RESOURCE: u32 = 8;
const STRIDED_POINTER: u32 = 9;

const NAMED_BARRIER: &str = r#"target("amdgcn.named.barrier", 0)"#;
pub const NAMED_BARRIER_BYTES: u64 = 16;

/// The size of the largest value that is taken apart into leaves.
const MOST_VALUE_BYTES: u64 = 1 << 19;

/// A scalar within a value, or one word of a scalar that is wider than 64 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    /// Its offset from the start of the value in memory, in bits.
    pub bit: u64,
    pub ty: Ty,
    /// Its address space, if it is a pointer.
    pub space: Option<u32>,
}

impl Leaf {
    /// A leaf that is no pointer.
    pub fn plain(bit: u64, ty: Ty) -> Self {
        Self { bit, ty, space: None }
    }

    pub fn bytes(&self) -> usize {
        self.ty.bits().div_ceil(8) as usize
    }
}

/// A vector's element type, or else the type itself.
pub fn element(ty: &Type) -> &Type {
    if let Type::Vector(_, element) = ty { element } else { ty }
}

/// How many elements a vector has, or else 1.
pub fn length(ty: &Type) -> usize {
    if let Type::Vector(length, _) = ty { *length as usize } else { 1 }
}

/// The address space of a pointer, or of a vector of pointers.
pub fn space(ty: &Type) -> Option<u32> {
    if let Type::Pointer { address_space } = element(ty) { Some(*address_space) } else { None }
}

/// Whether it is that of a named barrier, or of an array or a struct of those.
pub fn is_of_named_barriers(ty: &Type) -> bool {
    match ty {
        Type::Other(name) => name == NAMED_BARRIER,
        Type::Array(_, element) => is_of_named_barriers(element),
        Type::Struct { fields, .. } => fields.first().is_some_and(is_of_named_barriers),
        _ => false,
    }
}

/// The format of a scalar float.
pub fn format(ty: &Type) -> Option<Format> {
    match ty {
        Type::Half => Some(Format::Half),
        Type::Bfloat => Some(Format::Bfloat),
        Type::Float => Some(Format::Single),
        Type::Double => Some(Format::Double),
        _ => None,
    }
}

/// The width of a type. That of an array or a struct includes its padding.
pub fn bits(ty: &Type) -> u64 {
    match ty {
        Type::Integer(bits) => (*bits).into(),
        Type::Pointer { address_space: REGION | LOCAL | PRIVATE | CONSTANT_32BIT } => 32,
        Type::Pointer { address_space: FAT_POINTER } => 160,
        Type::Pointer { address_space: RESOURCE } => 128,
        Type::Pointer { address_space: STRIDED_POINTER } => 192,
        Type::Pointer { .. } => 64,
        Type::Vector(length, element) => u64::from(*length) * bits(element),
        Type::Array(length, element) => length.saturating_mul(size(element)).saturating_mul(8),
        Type::Struct { fields, .. } => field_offset(ty, fields.len()).next_multiple_of(align(ty)).saturating_mul(8),
        Type::Other(name) if name == NAMED_BARRIER => 8 * NAMED_BARRIER_BYTES,
        Type::Other(name) if name == "fp128" || name == "ppc_fp128" => 128,
        _ => format(ty).map_or(0, |format| format.bits().into()),
    }
}

/// The bytes that a store of this type writes.
pub fn store_size(ty: &Type) -> u64 {
    bits(ty).div_ceil(8)
}

/// The bytes that a value takes, with the padding that an array would put after it.
pub fn size(ty: &Type) -> u64 {
    store_size(ty).next_multiple_of(align(ty))
}

pub fn align(ty: &Type) -> u64 {
    match ty {
        Type::Integer(_) => store_size(ty).next_power_of_two().min(8),
        Type::Array(_, element) => align(element),
        Type::Struct { packed: true, .. } => 1,
        Type::Struct { fields, .. } => fields.iter().map(align).max().unwrap_or(1),
        _ => store_size(ty).next_power_of_two(),
    }
}

/// Where a struct's field or an array's element begins, in bytes. One past the last field gives the end of that.
pub fn field_offset(ty: &Type, index: usize) -> u64 {
    match ty {
        Type::Struct { packed, fields } => {
            let start = |end: u64, field| if *packed { end } else { end.next_multiple_of(align(field)) };
            let end = fields[..index].iter().fold(0, |end, field| start(end, field) + size(field));
            fields.get(index).map_or(end, |field| start(end, field))
        }
        _ => index as u64 * size(field(ty, 0)),
    }
}

/// The type of a struct's field, or of an element of an array or a vector.
pub fn field(ty: &Type, index: usize) -> &Type {
    match ty {
        Type::Struct { fields, .. } => &fields[index],
        Type::Array(_, element) | Type::Vector(_, element) => element,
        _ => ty,
    }
}

/// The scalars of a value, in the order of memory. Fails with the name of a type that is not modelled.
pub fn leaves(ty: &Type) -> Result<Vec<Leaf>, String> {
    let mut found = Vec::new();
    if store_size(ty) > MOST_VALUE_BYTES {
        return Err(format!("a value of {} bytes", store_size(ty)));
    }
    collect(ty, 0, &mut found)?;
    Ok(found)
}

fn collect(ty: &Type, bit: u64, found: &mut Vec<Leaf>) -> Result<(), String> {
    let mut parts = |count: usize, start: &dyn Fn(usize) -> u64| {
        (0..count).try_for_each(|index| collect(field(ty, index), bit + start(index), found))
    };
    match ty {
        Type::Void => {}
        Type::Other(name) if name == "token" || name == "metadata" => {}
        Type::Other(name) => return Err(format!("the type {name}")),
        Type::Vector(length, element) => parts(*length as usize, &|index| index as u64 * bits(element))?,
        Type::Array(length, _) => {
            parts((*length).min(MOST_VALUE_BYTES) as usize, &|index| 8 * field_offset(ty, index))?
        }
        Type::Struct { fields, .. } => parts(fields.len(), &|index| 8 * field_offset(ty, index))?,
        // A buffer fat pointer is a 32-bit offset, and then a 128-bit resource.
        Type::Pointer { address_space: FAT_POINTER } => {
            found.extend([(0, Ty::U32), (32, Ty::U64), (96, Ty::U64)].map(|(start, ty)| Leaf::plain(bit + start, ty)));
        }
        _ => found.extend((0..bits(ty)).step_by(64).map(|start| Leaf {
            bit: bit + start,
            ty: format(ty).map_or(Ty::Unsigned((bits(ty) - start).min(64) as u8), Ty::Float),
            space: space(ty),
        })),
    }
    Ok(())
}

/// The leaves that cut `bits` bits into integers of `width` bits, of which the last may be shorter.
pub fn words(bits: u64, width: u64) -> Vec<Leaf> {
    (0..bits).step_by(width as usize).map(|bit| Leaf::plain(bit, Ty::Unsigned((bits - bit).min(width) as u8))).collect()
}

/// Writes a leaf's value into `bytes`, which must be zero there.
pub fn deposit(bytes: &mut [u8], leaf: &Leaf, value: u64) {
    let shifted = u128::from(value & leaf.ty.mask()) << (leaf.bit % 8);
    for (byte, part) in bytes[leaf.bit as usize / 8..].iter_mut().zip(shifted.to_le_bytes()) {
        *byte |= part;
    }
}

/// A leaf's value in `bytes`.
pub fn extract(bytes: &[u8], leaf: &Leaf) -> u64 {
    let from_leaf = bytes[leaf.bit as usize / 8..].iter().take(leaf.bytes() + 1);
    let shifted = from_leaf.rev().fold(0, |value, &byte| value << 8 | u128::from(byte));
    (shifted >> (leaf.bit % 8)) as u64 & leaf.ty.mask()
}

/// The number in up to eight little-endian bytes.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The bytes by which an instruction moves a pointer, if it is a cast or has only constant indices.
pub fn constant_offset(instruction: &Instruction) -> Option<u64> {
    let Detail::ElementPointer { source } = &instruction.detail else { return Some(0) };
    let mut ty = &Type::Array(0, Box::new(source.clone()));
    let mut offset = 0_u64;
    for index in &instruction.operands[1..] {
        let index = u32::try_from(attributes::constant(index)?).ok()? as usize;
        offset = offset.wrapping_add(field_offset(ty, index));
        ty = field(ty, index);
    }
    Some(offset)
}
