//! Finds the buffer resources within a value that is loaded or passed, so that each can lead to memory.

use gcndbg_passes::ir::Type;

use crate::layout::{self, FAT_POINTER, Leaf, RESOURCE};
use crate::runtime::dispatch::ResourceKind;

pub const RESOURCE_BITS: u64 = 128;

/// The part of a resource that one leaf of a value is.
pub struct ResourcePart {
    pub kind: ResourceKind,
    /// The leaf's offset within the resource, in bytes.
    pub offset: usize,
}

/// Whether some leaf of this type may be part of a resource. `is_used_as_one` is the value's role.
pub fn has_resources(ty: &Type, is_used_as_one: bool) -> bool {
    match ty {
        Type::Struct { fields, .. } => fields.iter().any(|field| has_resources(field, is_used_as_one)),
        Type::Array(_, element) => has_resources(element, is_used_as_one),
        _ => kind_of(ty, is_used_as_one).is_some(),
    }
}

/// The part that a leaf of a value of type `ty` is, if it lies in a resource.
pub fn part_at(ty: &Type, leaf: &Leaf, is_used_as_one: bool) -> Option<ResourcePart> {
    let mut ty = ty;
    let mut bit = leaf.bit;
    loop {
        let index = match ty {
            Type::Struct { fields, .. } => {
                (0..fields.len()).rfind(|&index| 8 * layout::field_offset(ty, index) <= bit)?
            }
            Type::Array(_, element) => bit.checked_div(8 * layout::size(element))? as usize,
            _ => break,
        };
        bit -= 8 * layout::field_offset(ty, index);
        ty = layout::field(ty, index);
    }
    let kind = kind_of(ty, is_used_as_one)?;
    let width = if kind == ResourceKind::Plain { RESOURCE_BITS } else { layout::bits(layout::element(ty)) };
    Some(ResourcePart { kind, offset: (bit % width / 8) as usize })
}

/// The kind of the resources that a scalar or a vector consists of.
fn kind_of(ty: &Type, is_used_as_one: bool) -> Option<ResourceKind> {
    match layout::space(ty) {
        Some(FAT_POINTER) => Some(ResourceKind::FatPointer),
        Some(RESOURCE) => Some(ResourceKind::Plain),
        None if is_used_as_one && layout::bits(ty).is_multiple_of(RESOURCE_BITS) => Some(ResourceKind::Plain),
        _ => None,
    }
}
