//! Operations that change a value's type, or move its elements about.

use super::builder::Builder;
use super::types::{I32, Type, Value, int};

impl Builder {
    pub fn conversion(&mut self) -> Value {
        let is_from_float = self.rng.u8(..3) == 0;
        let is_to_float = self.rng.u8(..3) == 0;
        let mut from = self.any_type(is_from_float);
        if !is_from_float && self.rng.u8(..6) == 0 {
            from = from.of(int(1));
        }
        let element = if is_to_float { self.pick(&self.floats.clone()) } else { int(self.pick(&[8, 16, 32, 32, 64])) };
        let to = from.of(element);
        let value = self.value(from);
        if from.bits == to.bits && (is_from_float == is_to_float || self.rng.bool()) {
            return self.bitcast(value, to);
        }
        let name = match (is_from_float, is_to_float) {
            (false, false) if from.bits > to.bits => "trunc",
            (false, false) => self.pick(&["zext", "sext"]),
            (true, true) if from.bits > to.bits => "fptrunc",
            (true, true) => "fpext",
            (false, true) => self.pick(&["sitofp", "uitofp"]),
            (true, false) => return self.float_to_integer(value, to),
        };
        self.emit(to, format!("{name} {value} to {to}"))
    }

    /// Where `to` is the value's own type, this casts to integers with another number of elements if it can.
    fn bitcast(&mut self, value: Value, to: Type) -> Value {
        let from = value.ty;
        let value = self.without_nans(value);
        let length = self.pick(&[1, 2, 4]);
        let regrouped = Type { length, ..int(from.bits * from.length as u32 / length as u32) };
        let to = if from == to && matches!(regrouped.bits, 8 | 16 | 32 | 64) { regrouped } else { to };
        self.emit(to, format!("bitcast {value} to {to}"))
    }

    /// A plain conversion of a float that does not fit gives poison, so this one saturates or gets a float that fits.
    fn float_to_integer(&mut self, value: Value, to: Type) -> Value {
        if !self.target.global_isel {
            let name = self.pick(&["fptosi.sat", "fptoui.sat"]);
            return self.call(to, name, &[value]);
        }
        let from = value.ty;
        let size = self.call(from, "fabs", std::slice::from_ref(&value));
        let fits = self.emit(from.of(int(1)), format!("fcmp olt {size}, {}", from.splat("127.0")));
        let small = self.emit(from, format!("select {fits}, {value}, {from} {}", from.splat("1.0")));
        self.emit(to, format!("fptosi {small} to {to}"))
    }

    /// An operation on the elements of a vector, or a `select`.
    pub fn rearrangement(&mut self) -> Value {
        let is_float = self.rng.u8(..3) == 0;
        let ty = self.any_type(is_float);
        let element = Type { length: 1, ..ty };
        let a = self.value(ty);
        match self.rng.u8(..4) {
            0 if ty.length > 1 => {
                let index = self.below(I32, ty.length as u32);
                self.emit(element, format!("extractelement {a}, {index}"))
            }
            1 if ty.length > 1 => {
                let new = self.operand(element);
                let index = self.below(I32, ty.length as u32);
                self.emit(ty, format!("insertelement {a}, {new}, {index}"))
            }
            2 if ty.length > 1 => {
                let b = self.operand(ty);
                let length = self.rng.usize(2..=4);
                let mask: Vec<_> = (0..length).map(|_| format!("i32 {}", self.rng.usize(..2 * ty.length))).collect();
                self.emit(
                    Type { length, ..ty },
                    format!("shufflevector {a}, {b}, <{length} x i32> <{}>", mask.join(", ")),
                )
            }
            _ => {
                let length = self.pick(&[1, ty.length]);
                let condition = self.value(Type { length, ..int(1) });
                let b = self.operand(ty);
                self.emit(ty, format!("select {condition}, {a}, {b}"))
            }
        }
    }
}
