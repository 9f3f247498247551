//! Finds the resources within a value that is loaded or passed, so that each can lead to memory.

use gcndbg_passes::ir::Type;

use crate::layout::{self, FAT_POINTER, Leaf, RESOURCE};
use crate::runtime::dispatch::ResourceKind;

/// The part of a resource that one leaf of a value is.
pub struct ResourcePart {
    pub kind: ResourceKind,
    /// The leaf's offset within the resource, in bytes.
    pub offset: usize,
}

/// Whether some leaf of this type may be part of a resource. `used_as` is the value's role.
pub fn has_resources(ty: &Type, used_as: Option<ResourceKind>) -> bool {
    match ty {
        Type::Struct { fields, .. } => fields.iter().any(|field| has_resources(field, used_as)),
        Type::Array(_, element) => has_resources(element, used_as),
        _ => kind_of(ty, used_as).is_some(),
    }
}

/// The part that a leaf of a value of type `ty` is, if it lies in a resource.
pub fn part_at(ty: &Type, leaf: &Leaf, used_as: Option<ResourceKind>) -> Option<ResourcePart> {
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
    let kind = kind_of(ty, used_as)?;
    let width = if kind == ResourceKind::FatPointer { layout::bits(layout::element(ty)) } else { kind.bits() };
    Some(ResourcePart { kind, offset: (bit % width / 8) as usize })
}

/// The kind of the resources that a scalar or a vector consists of.
fn kind_of(ty: &Type, used_as: Option<ResourceKind>) -> Option<ResourceKind> {
    match layout::space(ty) {
        Some(FAT_POINTER) => Some(ResourceKind::FatPointer),
        Some(RESOURCE) => Some(ResourceKind::Plain),
        None => used_as.filter(|kind| layout::bits(ty).is_multiple_of(kind.bits())),
        _ => None,
    }
}
