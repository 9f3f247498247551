//! Values and places in words.

use crate::dispatch::Place;
use crate::ops::{Format, Ty, sign_extend};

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
        Ty::Float(_) => "bfloat".into(),
        _ => format!("i{}", ty.bits()),
    }
}

pub fn place(place: &Place) -> String {
    match place {
        Place::Argument(index) => format!("argument {index}"),
        Place::Heap => "the heap".into(),
        Place::Variable(name) => format!("@{name}"),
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
