//! Values and places in words.

use crate::ops::{Format, Ty, sign_extend};
use crate::runtime::dispatch::Allocation;

pub fn value(bits: u64, ty: Ty) -> String {
    match ty {
        Ty::Float(Format::Double) => format!("{:?}", f64::from_bits(bits)),
        Ty::Float(format) => format!("{:?}", format.decode(bits) as f32),
        Ty::Unsigned(1) => (bits != 0).to_string(),
        _ => sign_extend(bits, ty.bits()).to_string(),
    }
}

/// As IR spells it.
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

pub fn allocation(place: &Allocation) -> String {
    match place {
        Allocation::Argument(index) => format!("argument {index}"),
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
    let axes = sizes.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1);
    sizes[..axes].iter().map(u32::to_string).collect::<Vec<_>>().join("×")
}
