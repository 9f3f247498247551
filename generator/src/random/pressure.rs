//! Register pressure: values that live from the start of the kernel to its end, across its branches, loops and calls.

use super::INPUT_BYTES;
use super::builder::Builder;
use super::types::{I32, Value};

impl Builder {
    /// Loads the values. The divergent loads are volatile, so that no pass moves them to their uses.
    pub fn hold_values(&mut self) {
        for _ in 0..self.rng.usize(24..72) {
            let is_uniform = self.rng.u8(..3) == 0;
            let base = if is_uniform { "%in" } else { "%mine.in" };
            let offset = 4 * self.rng.usize(..INPUT_BYTES / 4);
            let pointer = self.emit(I32, format!("getelementptr i8, ptr GLOBAL {base}, i32 {offset}"));
            let volatile = if is_uniform { "" } else { "volatile " };
            let loaded = self.emit(I32, format!("load {volatile}i32, ptr GLOBAL {}, align 4", pointer.name));
            // A product is too dear to be computed again in place of a spill.
            let factor = self.rng.u32(..) | 1;
            let product = self.emit(I32, format!("mul {loaded}, {factor}"));
            self.held.push(product);
        }
    }

    /// A value that draws on several of them.
    pub fn mix_of_held(&mut self) -> Value {
        let count = self.rng.usize(1..12);
        let chosen = self.rng.choose_multiple(self.held.clone(), count);
        let start = self.value(I32);
        self.mixed(start, chosen)
    }

    /// Offers a value that draws on all of them.
    pub fn release_held(&mut self) {
        let all = std::mem::take(&mut self.held);
        let start = self.value(I32);
        let mix = self.mixed(start, all);
        self.offer(mix);
    }

    fn mixed(&mut self, mut mix: Value, values: Vec<Value>) -> Value {
        for (value, operation) in values.iter().zip(["add", "xor"].into_iter().cycle()) {
            mix = self.emit(I32, format!("{operation} {mix}, {}", value.name));
        }
        mix
    }
}
