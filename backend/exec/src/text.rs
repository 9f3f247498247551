//! Puts values, types and the parts of a launch into words, for messages.

use crate::ops::{Format, Ty, sign_extend};
use crate::runtime::dispatch::Allocation;
use crate::runtime::launch;

/// A float in decimal, an `i1` as `true` or `false`, and any other integer as signed.
pub fn value(bits: u64, ty: Ty) -> String {
    match ty {
        Ty::Float(Format::Double) => format!("{:?}", f64::from_bits(bits)),
        Ty::Float(format) => format!("{:?}", format.decode(bits) as f32),
        Ty::Unsigned(1) => (bits != 0).to_string(),
        _ => sign_extend(bits, ty.bits()).to_string(),
    }
}

/// A type's name, as IR spells it.
pub fn type_name(ty: Ty) -> String {
    match ty {
        Ty::F16 => "half".into(),
        Ty::F32 => "float".into(),
        Ty::F64 => "double".into(),
        Ty::Float(Format::Bfloat) => "bfloat".into(),
        // IR has no type for the narrower floats.
        Ty::Float(format) => format!("{format:?}").to_lowercase(),
        _ => format!("i{}", ty.bits()),
    }
}

/// As in "argument 2" or "@table".
pub fn allocation(allocation: &Allocation) -> String {
    match allocation {
        Allocation::Argument(index) => format!("argument {index}"),
        Allocation::Result => "the result".into(),
        Allocation::Heap => "the heap".into(),
        Allocation::Variable(name) => format!("@{name}"),
    }
}

/// As in "1 input" and "2 inputs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in "work-item 5" or "work-item (5, 2)".
pub fn work_item(coordinates: &[u32]) -> String {
    let numbers = coordinates.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
    if coordinates.len() == 1 { format!("work-item {numbers}") } else { format!("work-item ({numbers})") }
}

/// As in "64" or "64×2".
pub fn shape(sizes: [u32; 3]) -> String {
    let axes = launch::dimensions(sizes);
    sizes[..axes].iter().map(u32::to_string).collect::<Vec<_>>().join("×")
}

/// As `--only` takes it.
pub fn workgroup_id(id: &[u32]) -> String {
    id.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}
