//! Operations on integers and on floats.

use super::builder::Builder;
use super::types::{I32, Value, int};

impl Builder {
    pub fn integer_operation(&mut self) -> Value {
        let ty = self.any_type(false);
        let a = self.value(ty);
        let no = Value { name: "false".into(), ty: int(1) };
        let binary = |name, b: Value| format!("{name} {a}, {}", b.name);
        let is_narrow = ty.bits <= 64;
        let (name, arguments) = match self.rng.u8(..16) {
            0..6 => {
                let text =
                    binary(self.pick(&["add", "add", "sub", "mul", "and", "and", "or", "xor"]), self.operand(ty));
                return self.emit(ty, text);
            }
            6..9 => {
                let text = binary(self.pick(&["shl", "lshr", "ashr"]), self.below(ty, ty.bits));
                return self.emit(ty, text);
            }
            9 if ty.length <= 2 && is_narrow => {
                // A divisor of 0 or -1 may be undefined, so 3 takes its place.
                let b = self.operand(ty);
                let next = self.emit(ty, format!("add {b}, {}", ty.splat(1)));
                let fails = self.emit(ty.of(int(1)), format!("icmp ult {next}, {}", ty.splat(2)));
                let divisor = self.emit(ty, format!("select {fails}, {ty} {}, {b}", ty.splat(3)));
                let text = binary(self.pick(&["udiv", "sdiv", "urem", "srem"]), divisor);
                return self.emit(ty, text);
            }
            9..12 => (
                self.pick(&["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]),
                vec![a, self.operand(ty)],
            ),
            12 => (self.pick(&["fshl", "fshr"]), vec![a, self.operand(ty), self.operand(ty)]),
            13 => (self.pick(&["abs", "ctlz", "cttz"]), vec![a, no]),
            14 => (
                self.pick(&["ctpop", "bitreverse", if ty.bits.is_multiple_of(16) { "bswap" } else { "ctpop" }]),
                vec![a],
            ),
            _ => {
                let name =
                    self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"][..if is_narrow { 6 } else { 4 }]);
                let b = self.operand(ty);
                let flag = ty.of(int(1));
                let pair = self.emit(ty, format!("call {{{ty}, {flag}}} @llvm.{name}.with.overflow({a}, {b})")).name;
                self.define(flag, format!("extractvalue {{{ty}, {flag}}} {pair}, 1"));
                return self.emit(ty, format!("extractvalue {{{ty}, {flag}}} {pair}, 0"));
            }
        };
        self.call(ty, name, &arguments)
    }

    pub fn float_operation(&mut self) -> Value {
        let ty = self.any_type(true);
        let a = self.value(ty);
        let (name, arguments) = match self.rng.u8(..12) {
            0..5 => {
                let name = self.pick(&["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv"]);
                let b = self.operand(ty);
                return self.emit(ty, format!("{name} {a}, {}", b.name));
            }
            5 => return self.emit(ty, format!("fneg {a}")),
            // The host rounds an fma of halves twice, so it is no oracle for one.
            6 if ty.bits > 16 => ("fma", vec![a, self.operand(ty), self.operand(ty)]),
            6..9 => {
                let names = ["fabs", "fabs", "sqrt", "trunc", "floor", "ceil", "roundeven", "round"];
                (self.pick(&names[..if self.target.generation == 6 && ty.bits == 64 { 4 } else { 8 }]), vec![a])
            }
            9 => (self.pick(&["minimum", "maximum"]), vec![a, self.operand(ty)]),
            10 if ty.bits > 16 && ty.length == 1 => {
                let exponent = self.value(int(8));
                ("ldexp", vec![a, self.emit(I32, format!("sext {exponent} to i32"))])
            }
            _ => {
                let b = self.operand(ty);
                (self.pick(&["copysign", "minimumnum", "maximumnum"]), vec![self.without_nans(a), self.without_nans(b)])
            }
        };
        self.call(ty, name, &arguments)
    }
}
