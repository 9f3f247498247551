//! A kernel's parameters, and where each lies in the kernarg segment.

use gcndbg_passes::ir::{Function, Type};

use super::{Abi, Kernel};
use crate::layout;
use crate::runtime::attributes;
use crate::runtime::dispatch::ResourceKind;

/// Without an OS, the kernarg segment begins with nine dwords: the counts of workgroups, and the grid's and the
/// workgroup's sizes.
const BARE_HEADER_BYTES: u64 = 36;

#[derive(Debug, Clone)]
pub struct Parameter {
    /// The type of what lies in the kernarg segment. For a `byref` parameter, that is what it points to.
    pub ty: Type,
    pub by_reference: bool,
    /// Whether it is `inreg`, which asks that it be preloaded into SGPRs.
    pub is_inreg: bool,
    /// Its position in the kernarg segment, in bytes.
    pub offset: u64,
    /// The alignment that its `align` attribute promises of what it points to.
    pub target_align: u64,
}

impl Parameter {
    /// Whether it points to LDS.
    pub fn is_local(&self) -> bool {
        self.ty == Type::Pointer { address_space: layout::LOCAL }
    }

    /// Whether it can point to global memory.
    pub fn is_global(&self) -> bool {
        matches!(self.ty, Type::Pointer { address_space: layout::FLAT | layout::GLOBAL | layout::CONSTANT })
    }

    /// The form in which it can hold a buffer resource, if it can.
    pub fn resource_kind(&self) -> Option<ResourceKind> {
        match &self.ty {
            Type::Pointer { address_space: layout::FAT_POINTER } => Some(ResourceKind::FatPointer),
            Type::Pointer { address_space: layout::RESOURCE } | Type::Integer(128) => Some(ResourceKind::Plain),
            Type::Vector(4, element) if **element == Type::Integer(32) => Some(ResourceKind::Plain),
            _ => None,
        }
    }
}

impl Kernel {
    /// The alignment of the pointer to the buffer of the argument at this position.
    pub fn align_of_buffer(&self, argument: usize) -> u64 {
        self.parameters[argument].target_align.max(self.buffer_align)
    }

    /// Where the hidden arguments begin in the kernarg segment.
    pub fn implicit_offset(&self) -> u64 {
        let start = explicit_offset(self.abi);
        let end = self.parameters.last().map_or(start, |last| last.offset + layout::size(&last.ty));
        let align = if self.abi == Abi::Hsa { 8 } else { 4 };
        start + (end - start).next_multiple_of(align)
    }
}

/// Puts the parameters one after another, each at its alignment.
pub(super) fn lay_out(function: &Function, abi: Abi) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    let mut end = 0_u64;
    let described = function.parameters.iter().zip(&function.pointees).zip(&function.attributes.parameters);
    for ((ty, pointee), own_attributes) in described {
        let by_reference = pointee.is_some();
        let ty = pointee.as_ref().unwrap_or(ty).clone();
        let stated_align = attributes::align(own_attributes);
        let align = match stated_align {
            Some(align) if by_reference => align,
            _ => layout::align(&ty),
        };
        let start = end.next_multiple_of(align);
        end = start + layout::size(&ty);
        let offset = explicit_offset(abi) + start;
        let is_inreg = attributes::has_keyword(own_attributes, "inreg");
        parameters.push(Parameter { ty, by_reference, is_inreg, offset, target_align: stated_align.unwrap_or(1) });
    }
    parameters
}

/// Where the kernel's own arguments begin in the kernarg segment.
fn explicit_offset(abi: Abi) -> u64 {
    if abi == Abi::Bare { BARE_HEADER_BYTES } else { 0 }
}
