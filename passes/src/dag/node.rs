//! A node of a SelectionDAG.

use serde::{Deserialize, Serialize};

use crate::{Flags, MemoryAccess, Name, Origin};

/// A node's number. It is given when the node is made and never used again in that DAG, unlike LLVM's addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

/// One result of a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value {
    pub node: NodeId,
    pub result: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub opcode: Name,
    /// Whether the opcode is a machine instruction.
    pub machine: bool,
    /// One for each result.
    pub types: Vec<Name>,
    pub operands: Vec<Value>,
    pub flags: Flags,
    pub divergent: bool,
    /// Whether the subtarget has registers for the type of each result.
    pub legal: bool,
    pub detail: Detail,
    /// How LLVM prints the detail.
    pub suffix: Name,
    pub origin: Origin,
}

/// What a node holds besides its operands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    None,
    /// An integer or a float as its bits, lowest word first.
    Bits(Vec<u64>),
    /// `%5` or `$vgpr0`.
    Register(Name),
    Global {
        name: Name,
        offset: i64,
        target_flags: u32,
    },
    FrameIndex(i32),
    Block(i32),
    Type(Name),
    /// A shuffle's mask, with -1 for an undefined element.
    Mask(Vec<i32>),
    AddressSpaces {
        from: u32,
        to: u32,
    },
    Align(u64),
    /// `stored_type` is the type in memory, which machine nodes do not have.
    Memory {
        accesses: Vec<MemoryAccess>,
        stored_type: Option<Name>,
        extension: Option<Extension>,
    },
}

/// How a load fills the bits above those in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extension {
    Any,
    Sign,
    Zero,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeKind {
    Data,
    /// Keeps two nodes next to each other.
    Glue,
    /// Orders side effects.
    Chain,
}

impl Node {
    /// Whether LLVM's notation writes this node inside its users, as it does constants and registers.
    pub fn is_inline(&self) -> bool {
        self.operands.is_empty() && !self.machine && self.opcode != "EntryToken"
    }

    pub fn edge_kind(&self, result: u32) -> EdgeKind {
        match self.types.get(result as usize).map(Name::as_str) {
            Some("ch") => EdgeKind::Chain,
            Some("glue") => EdgeKind::Glue,
            _ => EdgeKind::Data,
        }
    }
}
