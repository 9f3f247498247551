//! Choosing types, and finding or making a value of a type.

use super::builder::Builder;
use super::types::{Type, Value, int};
use super::{INPUT_BYTES, SLOT_BYTES};

/// In these lists, what stands several times is drawn as much more often. GlobalISel does without the last two widths.
const WIDTHS: [u32; 14] = [8, 8, 16, 16, 32, 32, 32, 32, 32, 64, 64, 128, 24, 48];
const LENGTHS: [usize; 8] = [1, 1, 1, 1, 2, 2, 3, 4];
const ALIGNMENTS: [u32; 6] = [1, 4, 8, 8, 8, 8];

const FLOAT_CONSTANTS: [&str; 10] = ["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "-4.0", "3.0", "255.0", "0.125"];
const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

impl Builder {
    /// A float or an integer type. Mostly it is that of a recent value, so that results get used.
    pub fn any_type(&mut self, is_float: bool) -> Type {
        let recent = self.scope.iter().rev().take(6).map(|entry| entry.value.ty);
        let recent: Vec<_> = recent.filter(|ty| ty.float.is_some() == is_float && ty.bits > 1).collect();
        if !recent.is_empty() && self.rng.u8(..4) > 0 {
            return self.pick(&recent);
        }
        let widths = if self.target.global_isel { &WIDTHS[..WIDTHS.len() - 2] } else { &WIDTHS };
        let element = if is_float { self.pick(&self.floats.clone()) } else { int(self.pick(widths)) };
        let may_be_a_vector = element.bits.is_power_of_two() && element.bits <= 64;
        Type { length: if may_be_a_vector { self.pick(&LENGTHS) } else { 1 }, ..element }
    }

    /// A value of this type that is no constant. Mostly it is a recent one from the scope.
    pub fn value(&mut self, ty: Type) -> Value {
        let mut avoided = self.last_used.take();
        if avoided.is_some() && self.rng.u8(..16) == 0 {
            avoided = None;
        }
        let fits = |&index: &usize| self.scope[index].value.ty == ty && Some(index) != avoided;
        let fitting: Vec<_> = (0..self.scope.len()).rev().filter(fits).take(4).collect();
        if !fitting.is_empty() && self.rng.u8(..5) > 0 {
            let index = self.pick(&fitting);
            self.scope[index].is_used = true;
            self.last_used = Some(index);
            return self.scope[index].value.clone();
        }
        if ty.bits == 1 { self.comparison(ty) } else { self.load(ty) }
    }

    fn comparison(&mut self, ty: Type) -> Value {
        let is_float = self.rng.u8(..3) == 0;
        let compared = ty.of(self.any_type(is_float));
        let a = self.value(compared);
        let b = self.operand(compared);
        let predicate = match compared.float {
            Some(_) => format!("fcmp {}", self.pick(&FLOAT_PREDICATES)),
            None => format!("icmp {}", self.pick(&INTEGER_PREDICATES)),
        };
        self.emit(ty, format!("{predicate} {a}, {}", b.name))
    }

    fn load(&mut self, ty: Type) -> Value {
        // All work-items read the same through `%in`, which gives the scalar unit work.
        let base = self.pick(&["%mine.in", "%mine.in", "%in"]);
        let offset = 8 * self.rng.usize(..(INPUT_BYTES - SLOT_BYTES) / 8);
        let pointer = self.emit(ty, format!("getelementptr i8, ptr GLOBAL {base}, i32 {offset}"));
        let align = self.pick(&ALIGNMENTS);
        self.emit(ty, format!("load {ty}, ptr GLOBAL {}, align {align}", pointer.name))
    }

    fn constant(&mut self, ty: Type) -> Value {
        let spare_bits = 64 - ty.bits.min(64);
        let noise = self.rng.i64(..) >> self.rng.u32(spare_bits..64);
        if ty.float.is_some() {
            return Value { name: ty.splat(self.pick(&FLOAT_CONSTANTS)), ty };
        }
        let number = self.pick(&[0, 1, -1, 2, 8, 16, 24, 127, 255, 65535, 0xff00, 0xff_ffff, noise, noise]);
        let sign_extended = number << spare_bits >> spare_bits;
        Value { name: ty.splat(sign_extended), ty }
    }

    /// A value of this type, which is sometimes a constant.
    pub fn operand(&mut self, ty: Type) -> Value {
        if self.rng.u8(..4) == 0 { self.constant(ty) } else { self.value(ty) }
    }

    /// An integer with each element less than `limit`.
    pub fn below(&mut self, ty: Type, limit: u32) -> Value {
        if self.rng.bool() {
            return Value { name: ty.splat(self.rng.u32(..limit)), ty };
        }
        let value = self.value(ty);
        self.emit(
            ty,
            if limit.is_power_of_two() {
                format!("and {value}, {}", ty.splat(limit - 1))
            } else {
                format!("urem {value}, {}", ty.splat(limit))
            },
        )
    }
}
