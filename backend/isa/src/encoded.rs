//! What LLVM's MC layer makes of some code.

use serde::{Deserialize, Serialize};

use crate::Disassembly;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoded {
    /// A code object that the user has given.
    Given(Disassembly),
    /// Assembly, encoded and decoded again.
    Assembled(Disassembly),
    /// Assembly of which the assembler refuses these instructions. What it says of the others holds.
    Refused(Vec<Refusal>),
    /// Assembly whose instructions are all valid, but which is judged by its text, for this reason.
    TextOnly(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
    /// Whether the instruction's fields could hold it as it is written, and only a rule for its operands is broken.
    pub has_encoding: bool,
}
