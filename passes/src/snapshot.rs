//! The program as it stood at one moment.

use serde::{Deserialize, Serialize};

use crate::{Name, Origin, ir, machine};

/// What a step works on, just before or just after it: a function, or the module.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// LLVM's own printing.
    pub listing: String,
    /// The lines of the listing that hold instructions, in order.
    pub instructions: Vec<InstructionLine>,
    /// Whether this is machine IR.
    pub machine: bool,
    /// Present when it was asked for.
    pub program: Option<Program>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InstructionLine {
    /// Counted from 0.
    pub line: usize,
    pub function: Name,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// The whole module, since a function cannot run without its callees and globals.
    Ir(ir::Module),
    Machine(machine::Function),
}
