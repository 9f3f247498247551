//! Sequences of operations, and the branches, loops and calls among them.

use super::builder::{Builder, InScope};
use super::types::{I32, Type, Value, int};

/// How many branches and loops may lie inside each other.
pub const DEEPEST_NESTING: u32 = 2;

impl Builder {
    /// Writes `length` operations, of which some are branches or loops if `depth` is not 0.
    pub fn region(&mut self, length: usize, depth: u32) {
        for _ in 0..length {
            // The draws from 21 on are control flow. A crowded kernel leaves out most of the others, so it has more.
            let first = if self.held.is_empty() { 0 } else { 17 };
            let end = if depth > 0 { 24 } else { 21 };
            match self.rng.u8(first..end) {
                19 | 20 if !self.held.is_empty() => {
                    let mix = self.mix_of_held();
                    self.offer(mix);
                }
                21 => self.branch(depth - 1),
                22 => self.counted_loop(depth - 1),
                23 => self.function_call(),
                _ => {
                    let value = self.operation();
                    self.offer(value);
                }
            }
        }
    }

    /// Any operation without control flow.
    fn operation(&mut self) -> Value {
        match self.rng.u8(..20) {
            0..8 => self.integer_operation(),
            8..13 => self.float_operation(),
            13..16 => self.conversion(),
            16..19 => self.rearrangement(),
            _ => self.through_private_array(),
        }
    }

    /// A store to the private array, and a load that may or may not see it.
    fn through_private_array(&mut self) -> Value {
        let written = self.private_pointer();
        let read = self.private_pointer();
        let value = self.value(I32);
        self.line(format!("store {value}, ptr PRIVATE {written}"));
        self.emit(I32, format!("load i32, ptr PRIVATE {read}"))
    }

    /// The name of a pointer to one of the array's eight elements.
    fn private_pointer(&mut self) -> String {
        let index = self.below(I32, 8);
        self.emit(I32, format!("getelementptr i32, ptr PRIVATE %array, {index}")).name
    }

    /// Runs a nested region, and returns a value from its end.
    fn nested(&mut self, ty: Type, depth: u32) -> Value {
        let outer = self.scope.len();
        let length = self.rng.usize(..4);
        self.region(length, depth);
        let mut value = self.operand(ty);
        if self.target.global_isel {
            // GlobalISel wrongly keeps a divergent phi of uniform values in an SGPR, so this value is made divergent.
            let own = self.emit(ty, format!("load {ty}, ptr GLOBAL %mine.in, align 8"));
            let condition = self.value(int(1));
            value = self.emit(ty, format!("select {condition}, {value}, {own}"));
        }
        self.store_unused(outer);
        self.scope.truncate(outer);
        value
    }

    /// A branch or a switch, whose arms join in a phi.
    fn branch(&mut self, depth: u32) {
        let is_float = self.rng.u8(..3) == 0;
        let end = self.name("join");
        let ty = self.any_type(is_float);
        let arms = (0..self.pick(&[2, 2, 2, 3])).map(|_| self.name("arm")).collect::<Vec<_>>();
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
    fn counted_loop(&mut self, depth: u32) {
        let is_float = self.rng.u8(..3) == 0;
        let ty = self.any_type(is_float);
        let rounds = self.below(I32, 8);
        let first = self.operand(ty);
        let before = self.block.clone();
        let [head, latch, end, count, next, carried, result] =
            ["head", "latch", "end", "count", "next", "carried", "result"].map(|prefix| self.name(prefix));
        self.line(format!("br label {head}"));
        self.label(&head);
        self.line(format!("{count} = phi i32 [0, {before}], [{next}, {latch}]"));
        self.line(format!("{carried} = phi {ty} [{}, {before}], [{result}, {latch}]", first.name));
        for value in [Value { name: count.clone(), ty: I32 }, Value { name: carried.clone(), ty }] {
            self.scope.push(InScope { value, is_used: true });
        }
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
        self.offer(Value { name: result, ty });
    }

    fn function_call(&mut self) {
        let name = self.name("f").replace('%', "@");
        let is_float = self.rng.bool();
        let ty = self.any_type(is_float);
        let a = self.value(ty);
        let b = self.operand(ty);
        let operation = if is_float { "fsub" } else { "sub" };
        self.functions += &format!(
            "define internal {ty} {name}({ty} %a, {ty} %b) noinline {{\n  %r = {operation} {ty} %a, %b\n  ret {ty} %r\n}}\n"
        );
        self.define(ty, format!("call {ty} {name}({a}, {b})"));
    }
}
