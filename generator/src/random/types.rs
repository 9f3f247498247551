//! The types and the values of the IR that is written.

use std::fmt::{self, Display};

/// An integer, a float, or a vector of either.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    /// The number of elements. 1 for a scalar.
    pub length: usize,
    /// The width of one element.
    pub bits: u32,
    /// The element's name, if it is a float.
    pub float: Option<&'static str>,
}

/// An instruction's result or a constant. It displays with its type, as a first operand is written.
#[derive(Clone)]
pub struct Value {
    pub name: String,
    pub ty: Type,
}

pub const fn int(bits: u32) -> Type {
    Type { length: 1, bits, float: None }
}

pub const fn float(bits: u32, name: &'static str) -> Type {
    Type { length: 1, bits, float: Some(name) }
}

pub const I32: Type = int(32);
pub const F32: Type = float(32, "float");

impl Type {
    /// The type with as many elements, of another type.
    pub fn of(self, element: Self) -> Self {
        Self { length: self.length, ..element }
    }

    /// A constant with this in each element.
    pub fn splat(self, element: impl Display) -> String {
        if self.length == 1 { element.to_string() } else { format!("splat ({} {element})", Self { length: 1, ..self }) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let element = self.float.map_or(format!("i{}", self.bits), String::from);
        if self.length == 1 { write!(f, "{element}") } else { write!(f, "<{} x {element}>", self.length) }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}
