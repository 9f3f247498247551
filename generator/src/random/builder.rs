//! The state of a kernel that is being written, and the writing of single lines. The other files add to its methods.

use std::fmt::Display;

use fastrand::Rng;

use super::types::{F32, I32, Type, Value, float, int};
use super::{OUTPUT_BYTES, SLOT_BYTES, Target};

pub struct Builder {
    pub rng: Rng,
    pub target: Target,
    /// The float types that the subtarget can compute with. One that stands twice is drawn twice as often.
    pub floats: Vec<Type>,
    /// The instructions so far.
    pub text: String,
    /// The functions that they call.
    pub functions: String,
    /// The label of the block that is being written.
    pub block: String,
    /// The values that the next instruction may use.
    pub scope: Vec<InScope>,
    /// The index in the scope of what was used last, which the next operand avoids. `x / x` and the like test little.
    pub last_used: Option<usize>,
    /// The values that live through the whole body. Only a crowded kernel has any.
    pub held: Vec<Value>,
    /// How many names have been given out.
    names: usize,
    /// The pointer to the work-item's part of the output.
    output: &'static str,
    /// How many of that part's slots are taken.
    slots: usize,
}

pub struct InScope {
    pub value: Value,
    pub is_used: bool,
}

impl Builder {
    pub fn new(seed: u64, target: Target) -> Self {
        let mut floats = vec![F32, F32, float(64, "double")];
        if target.generation >= 8 {
            floats.push(float(16, "half"));
        }
        Self {
            rng: Rng::with_seed(seed),
            target,
            floats,
            text: String::new(),
            functions: String::new(),
            block: "%entry".into(),
            scope: Vec::new(),
            last_used: None,
            held: Vec::new(),
            names: 0,
            output: "%mine.out",
            slots: 0,
        }
    }

    /// Sends all later stores to another output.
    pub fn store_to(&mut self, output: &'static str) {
        self.output = output;
        self.slots = 0;
    }

    /// Puts a value in the scope. It is stored unless something uses it.
    pub fn offer(&mut self, value: Value) {
        self.scope.push(InScope { value, is_used: false });
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// A new name for a value or a block.
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("%{prefix}{}", self.names)
    }

    pub fn line(&mut self, text: impl Display) {
        self.text += &format!("  {text}\n");
    }

    /// Writes an instruction, and keeps its result out of the scope.
    pub fn emit(&mut self, ty: Type, text: impl Display) -> Value {
        let name = self.name("v");
        self.line(format!("{name} = {text}"));
        Value { name, ty }
    }

    /// Writes an instruction, and offers its result to later ones.
    pub fn define(&mut self, ty: Type, text: impl Display) {
        let value = self.emit(ty, text);
        self.offer(value);
    }

    /// Begins a block.
    pub fn label(&mut self, label: &str) {
        self.text += &format!("{}:\n", &label[1..]);
        self.block = label.into();
    }

    /// Writes a call to the intrinsic `llvm.<name>`.
    pub fn call(&mut self, ty: Type, name: &str, arguments: &[Value]) -> Value {
        self.emit(
            ty,
            format!(
                "call {ty} @llvm.{name}({})",
                arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
            ),
        )
    }

    /// The value with each NaN replaced by a number, since IR leaves the bits of a NaN open.
    pub fn without_nans(&mut self, value: Value) -> Value {
        if value.ty.float.is_none() {
            return value;
        }
        let is_nan = self.emit(value.ty.of(int(1)), format!("fcmp uno {value}, {}", value.name));
        self.emit(value.ty, format!("select {is_nan}, {} {}, {value}", value.ty, value.ty.splat("7.0")))
    }

    /// Stores the values of the scope from this index on that nothing has used, so that none of them is dead.
    pub fn store_unused(&mut self, from: usize) {
        for index in from..self.scope.len() {
            if std::mem::replace(&mut self.scope[index].is_used, true) || self.slots == OUTPUT_BYTES / SLOT_BYTES {
                continue;
            }
            let mut value = self.without_nans(self.scope[index].value.clone());
            if value.ty.bits == 1 {
                value = self.emit(value.ty.of(int(8)), format!("zext {value} to {}", value.ty.of(int(8))));
            }
            let pointer = self
                .emit(I32, format!("getelementptr i8, ptr GLOBAL {}, i32 {}", self.output, SLOT_BYTES * self.slots));
            self.line(format!("store {value}, ptr GLOBAL {}, align 16", pointer.name));
            self.slots += 1;
        }
    }
}
