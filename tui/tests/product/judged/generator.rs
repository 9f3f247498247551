//! Random kernels that have exactly one result on any input.
//!
//! The body runs on a GPU and on the host alike. A tail that only the GPU gets adds cross-lane operations, LDS, atomics,
//! bfloat and amdgcn intrinsics, and writes a buffer of its own.
//!
//! They keep clear of what LLVM 22 is known to miscompile often or to reject, which `docs/check.md` lists.

use std::fmt::{self, Display, Write};

use fastrand::Rng;

/// The bytes that each work-item has of the input, and of each output.
pub const INPUT_BYTES: usize = 256;
pub const OUTPUT_BYTES: usize = SLOT * 96;
const SLOT: usize = 64;

pub struct Program {
    body: String,
    tail: String,
    functions: String,
}

#[derive(Clone, Copy, PartialEq)]
struct Type {
    lanes: usize,
    bits: u32,
    float: Option<&'static str>,
}

#[derive(Clone)]
struct Value {
    name: String,
    ty: Type,
}

struct Generator {
    rng: Rng,
    text: String,
    functions: String,
    /// What the current place may use, each with whether anything has used it.
    scope: Vec<(Value, bool)>,
    /// The index in the scope of what was used last. `x / x` and the like test little.
    last_used: Option<usize>,
    block: String,
    names: usize,
    slots: usize,
    output: &'static str,
    /// The floats that this kernel uses.
    floats: Vec<Type>,
    /// 6 for gfx6, and so on.
    generation: u32,
    global_isel: bool,
}

const fn int(bits: u32) -> Type {
    Type { lanes: 1, bits, float: None }
}

const fn float(bits: u32, name: &'static str) -> Type {
    Type { lanes: 1, bits, float: Some(name) }
}

const I32: Type = int(32);
const F32: Type = float(32, "float");

impl Type {
    fn of(self, element: Self) -> Self {
        Self { lanes: self.lanes, ..element }
    }

    fn splat(self, element: impl Display) -> String {
        if self.lanes == 1 { element.to_string() } else { format!("splat ({} {element})", Self { lanes: 1, ..self }) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let element = self.float.map_or(format!("i{}", self.bits), String::from);
        if self.lanes == 1 { write!(f, "{element}") } else { write!(f, "<{} x {element}>", self.lanes) }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

impl Program {
    pub fn new(seed: u64, generation: u32, global_isel: bool) -> Self {
        let (text, functions, scope, names, slots) = Default::default();
        let floats = [F32, F32, float(64, "double"), float(16, "half")][..3 + usize::from(generation >= 8)].to_vec();
        let block = "%entry".into();
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            text,
            functions,
            scope,
            last_used: None,
            block,
            names,
            slots,
            output: "%mine.out",
            floats,
            generation,
            global_isel,
        };
        let length = generator.rng.usize(4..28);
        generator.region(length, 2);
        let body = std::mem::take(&mut generator.text);
        (generator.output, generator.slots) = ("%mine.more", 0);
        (0..generator.rng.usize(..4)).for_each(|_| generator.gpu_operation());
        generator.store_unused(0);
        Self { body, tail: generator.text, functions: generator.functions }
    }

    fn text(&self, start: &str, tail: &str) -> String {
        format!(
            "{start}  %array = alloca [8 x i32], align 4, PRIVATE\n  store [8 x i32] [i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2], ptr PRIVATE %array\n  \
             %mine.in = getelementptr [{INPUT_BYTES} x i8], ptr GLOBAL %in, i32 %id\n  %mine.out = getelementptr [{OUTPUT_BYTES} x i8], ptr GLOBAL %out, i32 %id\n\
             {}{tail}  ret void\n}}\n{}",
            self.body, self.functions
        )
    }

    /// The kernel takes the input, the output and the tail's output.
    pub fn for_gpu(&self) -> String {
        let start = format!(
            "target triple = \"amdgcn-amd-amdhsa\"\n@tile = internal addrspace(3) global [1024 x i64] poison\n\
             define amdgpu_kernel void @k(ptr GLOBAL noalias %in, ptr GLOBAL noalias %out, ptr GLOBAL noalias %more) {{\nentry:\n  \
             %id = call i32 @llvm.amdgcn.workitem.id.x()\n  %mine.more = getelementptr [{OUTPUT_BYTES} x i8], ptr GLOBAL %more, i32 %id\n"
        );
        self.text(&start, &self.tail).replace("GLOBAL", "addrspace(1)").replace("PRIVATE", "addrspace(5)")
    }

    /// A program that runs each work-item in turn, and writes the output to standard output.
    pub fn for_host(&self, input: &[u8]) -> String {
        let (items, bytes) =
            (input.len() / INPUT_BYTES, input.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>());
        let (size, calls) =
            (items * OUTPUT_BYTES, (0..items).map(|id| format!("  call void @k(ptr @in, ptr @out, i32 {id})\n")));
        let start = format!(
            "@in = global [{} x i8] c\"{bytes}\", align 64\n@out = global [{size} x i8] zeroinitializer, align 64\ndeclare i64 @write(i32, ptr, i64)\n\
             define i32 @main() {{\n{}  call i64 @write(i32 1, ptr @out, i64 {size})\n  ret i32 0\n}}\n\
             define void @k(ptr %in, ptr %out, i32 %id) {{\nentry:\n",
            input.len(),
            calls.collect::<String>()
        );
        self.text(&start, "").replace("GLOBAL", "addrspace(0)").replace("PRIVATE", "addrspace(0)")
    }
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("%{prefix}{}", self.names)
    }

    fn line(&mut self, text: impl Display) {
        writeln!(self.text, "  {text}").unwrap();
    }

    /// A value that nothing else may use.
    fn emit(&mut self, ty: Type, text: impl Display) -> Value {
        let name = self.name("v");
        self.line(format!("{name} = {text}"));
        Value { name, ty }
    }

    fn define(&mut self, ty: Type, text: impl Display) {
        let value = self.emit(ty, text);
        self.scope.push((value, false));
    }

    fn label(&mut self, label: &str) {
        writeln!(self.text, "{}:", &label[1..]).unwrap();
        self.block = label.into();
    }

    fn any_type(&mut self, is_float: bool) -> Type {
        let known: Vec<_> = self
            .scope
            .iter()
            .rev()
            .take(6)
            .map(|(value, _)| value.ty)
            .filter(|ty| ty.float.is_some() == is_float && ty.bits > 1)
            .collect();
        if !known.is_empty() && self.rng.u8(..4) > 0 {
            return self.pick(&known);
        }
        let element = if is_float {
            self.pick(&self.floats.clone())
        } else {
            int(self.pick(
                &[8, 8, 16, 16, 32, 32, 32, 32, 32, 64, 64, 128, 24, 48][..if self.global_isel { 12 } else { 14 }],
            ))
        };
        Type {
            lanes: if element.bits.is_power_of_two() && element.bits <= 64 {
                self.pick(&[1, 1, 1, 1, 2, 2, 3, 4])
            } else {
                1
            },
            ..element
        }
    }

    fn constant(&mut self, ty: Type) -> Value {
        let (number, shift) = (self.rng.i64(..), self.rng.u32(64 - ty.bits.min(64)..64));
        let name = match ty.float {
            Some(_) => {
                ty.splat(self.pick(&["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "-4.0", "3.0", "255.0", "0.125"]))
            }
            None => ty.splat(
                self.pick(&[
                    0,
                    1,
                    -1,
                    2,
                    8,
                    16,
                    24,
                    127,
                    255,
                    65535,
                    0xff00,
                    0xff_ffff,
                    number >> shift,
                    number >> shift,
                ]) << (64 - ty.bits.min(64))
                    >> (64 - ty.bits.min(64)),
            ),
        };
        Value { name, ty }
    }

    fn value(&mut self, ty: Type) -> Value {
        let avoided = self.last_used.take().filter(|_| self.rng.u8(..16) > 0);
        let fits = |&index: &usize| self.scope[index].0.ty == ty && Some(index) != avoided;
        let fitting: Vec<_> = (0..self.scope.len()).rev().filter(fits).take(4).collect();
        if !fitting.is_empty() && self.rng.u8(..5) > 0 {
            let index = self.pick(&fitting);
            (self.scope[index].1, self.last_used) = (true, Some(index));
            return self.scope[index].0.clone();
        }
        if ty.bits == 1 {
            let is_float = self.rng.u8(..3) == 0;
            let compared = ty.of(self.any_type(is_float));
            let (a, b) = (self.value(compared), self.operand(compared));
            let predicate = match compared.float {
                Some(_) => format!(
                    "fcmp {}",
                    self.pick(&[
                        "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
                        "une"
                    ])
                ),
                None => {
                    format!("icmp {}", self.pick(&["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]))
                }
            };
            return self.emit(ty, format!("{predicate} {a}, {}", b.name));
        }
        // What all work-items read alike goes to the scalar unit.
        let (base, offset) =
            (self.pick(&["%mine.in", "%mine.in", "%in"]), 8 * self.rng.usize(..(INPUT_BYTES - SLOT) / 8));
        let pointer = self.emit(ty, format!("getelementptr i8, ptr GLOBAL {base}, i32 {offset}"));
        let align = self.pick(&[1, 4, 8, 8, 8, 8]);
        self.emit(ty, format!("load {ty}, ptr GLOBAL {}, align {align}", pointer.name))
    }

    fn operand(&mut self, ty: Type) -> Value {
        if self.rng.u8(..4) == 0 { self.constant(ty) } else { self.value(ty) }
    }

    /// Replaces a NaN, whose bits are open.
    fn settled(&mut self, value: Value) -> Value {
        if value.ty.float.is_none() {
            return value;
        }
        let is_nan = self.emit(value.ty.of(int(1)), format!("fcmp uno {value}, {}", value.name));
        self.emit(value.ty, format!("select {is_nan}, {} {}, {value}", value.ty, value.ty.splat("7.0")))
    }

    fn below(&mut self, ty: Type, limit: u32) -> Value {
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

    fn call(&mut self, ty: Type, name: &str, arguments: &[Value]) -> Value {
        self.emit(
            ty,
            format!(
                "call {ty} @llvm.{name}({})",
                arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
            ),
        )
    }

    fn integer_operation(&mut self) -> Value {
        let ty = self.any_type(false);
        let (a, no) = (self.value(ty), Value { name: "false".into(), ty: int(1) });
        let (binary, is_narrow) = (|name, b: Value| format!("{name} {a}, {}", b.name), ty.bits <= 64);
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
            9 if ty.lanes <= 2 && is_narrow => {
                // The divisor is neither 0 nor -1.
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
                let (name, b, flag) = (
                    self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"][..if is_narrow { 6 } else { 4 }]),
                    self.operand(ty),
                    ty.of(int(1)),
                );
                let pair = self.emit(ty, format!("call {{{ty}, {flag}}} @llvm.{name}.with.overflow({a}, {b})")).name;
                self.define(flag, format!("extractvalue {{{ty}, {flag}}} {pair}, 1"));
                return self.emit(ty, format!("extractvalue {{{ty}, {flag}}} {pair}, 0"));
            }
        };
        self.call(ty, name, &arguments)
    }

    fn float_operation(&mut self) -> Value {
        let ty = self.any_type(true);
        let a = self.value(ty);
        let (name, arguments) = match self.rng.u8(..12) {
            0..5 => {
                let (name, b) = (self.pick(&["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv"]), self.operand(ty));
                return self.emit(ty, format!("{name} {a}, {}", b.name));
            }
            5 => return self.emit(ty, format!("fneg {a}")),
            // The host rounds a half's twice.
            6 if ty.bits > 16 => ("fma", vec![a, self.operand(ty), self.operand(ty)]),
            6..9 => {
                let names = ["fabs", "fabs", "sqrt", "trunc", "floor", "ceil", "roundeven", "round"];
                (self.pick(&names[..if self.generation == 6 && ty.bits == 64 { 4 } else { 8 }]), vec![a])
            }
            9 => (self.pick(&["minimum", "maximum"]), vec![a, self.operand(ty)]),
            10 if ty.bits > 16 && ty.lanes == 1 => {
                let exponent = self.value(int(8));
                ("ldexp", vec![a, self.emit(I32, format!("sext {exponent} to i32"))])
            }
            _ => {
                let b = self.operand(ty);
                (self.pick(&["copysign", "minimumnum", "maximumnum"]), vec![self.settled(a), self.settled(b)])
            }
        };
        self.call(ty, name, &arguments)
    }

    fn conversion(&mut self) -> Value {
        let kinds = [self.rng.u8(..3) == 0, self.rng.u8(..3) == 0];
        let from = self.any_type(kinds[0]);
        let from = if from.float.is_none() && self.rng.u8(..6) == 0 { from.of(int(1)) } else { from };
        let to = from.of(if kinds[1] { self.pick(&self.floats.clone()) } else { int(self.pick(&[8, 16, 32, 32, 64])) });
        let value = self.value(from);
        let name = match (kinds, from.bits.cmp(&to.bits)) {
            (_, std::cmp::Ordering::Equal) if kinds[0] == kinds[1] || self.rng.bool() => {
                let (value, lanes) = (self.settled(value), self.pick(&[1, 2, 4]));
                let regrouped = Type { lanes, ..int(from.bits * from.lanes as u32 / lanes as u32) };
                let to =
                    if kinds[0] == kinds[1] && matches!(regrouped.bits, 8 | 16 | 32 | 64) { regrouped } else { to };
                return self.emit(to, format!("bitcast {value} to {to}"));
            }
            ([false, false], order) => {
                if order.is_gt() {
                    "trunc"
                } else {
                    self.pick(&["zext", "sext"])
                }
            }
            ([true, true], order) => {
                if order.is_gt() {
                    "fptrunc"
                } else {
                    "fpext"
                }
            }
            ([false, true], _) => self.pick(&["sitofp", "uitofp"]),
            ([true, false], _) if self.global_isel => {
                let size = self.call(from, "fabs", std::slice::from_ref(&value));
                let fits = self.emit(from.of(int(1)), format!("fcmp olt {size}, {}", from.splat("127.0")));
                let small = self.emit(from, format!("select {fits}, {value}, {from} {}", from.splat("1.0")));
                return self.emit(to, format!("fptosi {small} to {to}"));
            }
            ([true, false], _) => {
                let name = self.pick(&["fptosi.sat", "fptoui.sat"]);
                return self.call(to, name, &[value]);
            }
        };
        self.emit(to, format!("{name} {value} to {to}"))
    }

    fn rearrangement(&mut self) -> Value {
        let is_float = self.rng.u8(..3) == 0;
        let ty = self.any_type(is_float);
        let (element, a) = (Type { lanes: 1, ..ty }, self.value(ty));
        match self.rng.u8(..4) {
            0 if ty.lanes > 1 => {
                let index = self.below(I32, ty.lanes as u32);
                self.emit(element, format!("extractelement {a}, {index}"))
            }
            1 if ty.lanes > 1 => {
                let (new, index) = (self.operand(element), self.below(I32, ty.lanes as u32));
                self.emit(ty, format!("insertelement {a}, {new}, {index}"))
            }
            2 if ty.lanes > 1 => {
                let (b, lanes) = (self.operand(ty), self.rng.usize(2..=4));
                let mask: Vec<_> = (0..lanes).map(|_| format!("i32 {}", self.rng.usize(..2 * ty.lanes))).collect();
                self.emit(
                    Type { lanes, ..ty },
                    format!("shufflevector {a}, {b}, <{lanes} x i32> <{}>", mask.join(", ")),
                )
            }
            _ => {
                let lanes = self.pick(&[1, ty.lanes]);
                let (condition, b) = (self.value(Type { lanes, ..int(1) }), self.operand(ty));
                self.emit(ty, format!("select {condition}, {a}, {b}"))
            }
        }
    }

    fn operation(&mut self) -> Value {
        match self.rng.u8(..20) {
            0..8 => self.integer_operation(),
            8..13 => self.float_operation(),
            13..16 => self.conversion(),
            16..19 => self.rearrangement(),
            _ => {
                let [written, read] = [(); 2].map(|()| {
                    let index = self.below(I32, 8);
                    self.emit(I32, format!("getelementptr i32, ptr PRIVATE %array, {index}")).name
                });
                let value = self.value(I32);
                self.line(format!("store {value}, ptr PRIVATE {written}"));
                self.emit(I32, format!("load i32, ptr PRIVATE {read}"))
            }
        }
    }

    fn region(&mut self, length: usize, depth: u32) {
        for _ in 0..length {
            match self.rng.u8(..if depth > 0 { 24 } else { 21 }) {
                21 => self.choice(depth - 1),
                22 => self.repetition(depth - 1),
                23 => self.function_call(),
                _ => {
                    let value = self.operation();
                    self.scope.push((value, false));
                }
            }
        }
        if depth == 2 {
            self.store_unused(0);
        }
    }

    /// Runs a nested region, and returns a value from its end.
    fn nested(&mut self, ty: Type, depth: u32) -> Value {
        let (outer, length) = (self.scope.len(), self.rng.usize(..4));
        self.region(length, depth);
        let mut value = self.operand(ty);
        if self.global_isel {
            // It keeps a phi of uniform values in a scalar register, even where the lanes came different ways.
            let (own, condition) =
                (self.emit(ty, format!("load {ty}, ptr GLOBAL %mine.in, align 8")), self.value(int(1)));
            value = self.emit(ty, format!("select {condition}, {value}, {own}"));
        }
        self.store_unused(outer);
        self.scope.truncate(outer);
        value
    }

    fn choice(&mut self, depth: u32) {
        let (is_float, end) = (self.rng.u8(..3) == 0, self.name("join"));
        let (ty, arms) =
            (self.any_type(is_float), (0..self.pick(&[2, 2, 2, 3])).map(|_| self.name("arm")).collect::<Vec<_>>());
        let branch = match &arms[..] {
            [yes, no] => format!("br {}, label {yes}, label {no}", self.value(int(1))),
            _ => format!(
                "switch {}, label {} [i32 0, label {} i32 2, label {}]",
                self.below(I32, 4),
                arms[0],
                arms[1],
                arms[2]
            ),
        };
        self.line(branch);
        let mut incoming = Vec::new();
        for arm in arms {
            self.label(&arm);
            let value = self.nested(ty, depth);
            incoming.push(format!("[{}, {}]", value.name, self.block));
            self.line(format!("br label {end}"));
        }
        self.label(&end);
        self.define(ty, format!("phi {ty} {}", incoming.join(", ")));
    }

    /// A loop of up to eight rounds, which a lane may leave early.
    fn repetition(&mut self, depth: u32) {
        let is_float = self.rng.u8(..3) == 0;
        let ty = self.any_type(is_float);
        let (rounds, first, before) = (self.below(I32, 8), self.operand(ty), self.block.clone());
        let [head, latch, end, count, next, carried, result] =
            ["head", "latch", "end", "count", "next", "carried", "result"].map(|prefix| self.name(prefix));
        self.line(format!("br label {head}"));
        self.label(&head);
        self.line(format!("{count} = phi i32 [0, {before}], [{next}, {latch}]"));
        self.line(format!("{carried} = phi {ty} [{}, {before}], [{result}, {latch}]", first.name));
        self.scope
            .extend([(Value { name: count.clone(), ty: I32 }, true), (Value { name: carried.clone(), ty }, true)]);
        let value = self.nested(ty, depth);
        self.line(format!("{result} = {} {value}, {carried}", if is_float { "fadd" } else { "sub" }));
        let branch = if self.rng.bool() {
            format!("br {}, label {end}, label {latch}", self.value(int(1)))
        } else {
            format!("br label {latch}")
        };
        self.line(branch);
        self.label(&latch);
        self.line(format!("{next} = add i32 {count}, 1"));
        let again = self.emit(int(1), format!("icmp ult i32 {count}, {}", rounds.name));
        self.line(format!("br {again}, label {head}, label {end}"));
        self.label(&end);
        self.scope.push((Value { name: result, ty }, false));
    }

    fn function_call(&mut self) {
        let (name, is_float) = (self.name("f").replace('%', "@"), self.rng.bool());
        let ty = self.any_type(is_float);
        let (a, b, operation) = (self.value(ty), self.operand(ty), if is_float { "fsub" } else { "sub" });
        writeln!(self.functions, "define internal {ty} {name}({ty} %a, {ty} %b) noinline {{\n  %r = {operation} {ty} %a, %b\n  ret {ty} %r\n}}").unwrap();
        self.define(ty, format!("call {ty} {name}({a}, {b})"));
    }

    fn store_unused(&mut self, from: usize) {
        for index in from..self.scope.len() {
            if std::mem::replace(&mut self.scope[index].1, true) || self.slots == OUTPUT_BYTES / SLOT {
                continue;
            }
            let mut value = self.settled(self.scope[index].0.clone());
            if value.ty.bits == 1 {
                value = self.emit(value.ty.of(int(8)), format!("zext {value} to {}", value.ty.of(int(8))));
            }
            let pointer =
                self.emit(I32, format!("getelementptr i8, ptr GLOBAL {}, i32 {}", self.output, SLOT * self.slots));
            self.line(format!("store {value}, ptr GLOBAL {}, align 16", pointer.name));
            self.slots += 1;
        }
    }

    fn gpu_operation(&mut self) {
        let generation = self.generation;
        let (a, b, number) =
            (self.value(I32), self.operand(I32), |value: u32| Value { name: value.to_string(), ty: I32 });
        let value = match self.rng.u8(..12) {
            0 => self.call(I32, "amdgcn.readfirstlane", &[a]),
            1 => {
                let lane = number(self.rng.u32(..32));
                self.call(I32, "amdgcn.readlane", &[a, lane])
            }
            2 => {
                let condition = self.emit(int(1), format!("icmp slt {a}, {}", b.name));
                self.call(int(64), "amdgcn.ballot", &[condition])
            }
            3 if generation >= 8 => self.call(I32, "amdgcn.ds.bpermute", &[b, a]),
            4 if generation >= 8 => {
                let controls = [
                    self.rng.u32(..256),
                    0x101 + self.rng.u32(..15),
                    0x111 + self.rng.u32(..15),
                    0x121 + self.rng.u32(..15),
                    0x140,
                    0x141,
                ];
                let [control, rows, banks] =
                    [self.pick(&controls), self.pick(&[15, 15, 5]), self.pick(&[15, 15, 6])].map(number);
                let zeroes = Value { name: self.rng.bool().to_string(), ty: int(1) };
                let moved = self.call(I32, "amdgcn.update.dpp", &[b, a.clone(), control, rows, banks, zeroes]);
                let name = self.pick(&["add", "sub", "and", "xor"]);
                self.emit(I32, format!("{name} {moved}, {}", a.name))
            }
            3..6 => {
                let pattern = number(self.rng.u32(..0x8100));
                self.call(I32, "amdgcn.ds.swizzle", &[a, pattern])
            }
            6 => {
                let name = self.pick(&["amdgcn.wave.reduce.umin", "amdgcn.wave.reduce.max", "amdgcn.wave.reduce.or"]);
                self.call(I32, name, &[a, number(1)])
            }
            7 => {
                let (name, c) = (
                    self.pick(&[
                        "amdgcn.lerp",
                        "amdgcn.sad.u8",
                        "amdgcn.sad.u16",
                        "amdgcn.alignbyte",
                        "amdgcn.msad.u8",
                    ]),
                    self.operand(I32),
                );
                self.call(I32, name, &[a, b, c])
            }
            8 => {
                let (name, x) = (
                    self.pick(&["amdgcn.rcp", "amdgcn.rsq", "amdgcn.fract", "amdgcn.frexp.mant", "exp2", "log", "exp"]),
                    self.value(F32),
                );
                let result = self.call(F32, name, &[x]);
                // Its last bits are open, so nothing may be computed from it.
                self.scope.push((result, false));
                return self.store_unused(0);
            }
            9 if generation >= 8 && !self.global_isel => {
                let (x, y, narrow) = (self.value(F32), self.value(F32), float(16, "bfloat"));
                let [x, y] = [x, y].map(|wide| self.emit(narrow, format!("fptrunc {wide} to bfloat")));
                let product = self.emit(narrow, format!("fmul {x}, {}", y.name));
                self.emit(F32, format!("fpext {product} to float"))
            }
            kind => self.through_lds(a, kind == 10),
        };
        self.scope.push((value, false));
    }

    /// Each work-item reads what another has stored, or what all have done to one slot.
    fn through_lds(&mut self, value: Value, is_atomic: bool) -> Value {
        const BARRIER: &str = "fence syncscope(\"workgroup\") release\n  call void @llvm.amdgcn.s.barrier()\n  fence syncscope(\"workgroup\") acquire";
        let (distance, update) = (self.rng.u32(..32), self.pick(&["add", "sub", "xor", "and", "umax", "min"]));
        let other = self.emit(
            I32,
            if is_atomic { format!("and i32 %id, {}", distance % 4) } else { format!("xor i32 %id, {distance}") },
        );
        let [own, other] = ["%id", &other.name]
            .map(|index| self.emit(I32, format!("getelementptr i64, ptr addrspace(3) @tile, i32 {index}")).name);
        self.line(format!("{BARRIER}\n  store {value}, ptr addrspace(3) {own}\n  {BARRIER}"));
        if is_atomic {
            self.line(format!(
                "atomicrmw {update} ptr addrspace(3) {other}, {value} syncscope(\"workgroup\") monotonic\n  {BARRIER}"
            ));
        }
        self.emit(I32, format!("load i32, ptr addrspace(3) {other}"))
    }
}
