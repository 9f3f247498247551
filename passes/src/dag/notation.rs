//! Nodes as text, in the notation of LLVM's debug log.

use std::fmt::{self, Write};

use super::{Dag, Node, NodeId, Value};

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.result == 0 { self.node.fmt(f) } else { write!(f, "{}:{}", self.node, self.result) }
    }
}

impl Node {
    /// The opcode with its flags and details: `add nuw`, `load<(load (s32) from %ir.p)>`.
    pub fn operation(&self) -> String {
        let mut text = self.opcode.to_string();
        for flag in self.flags.words() {
            text += " ";
            text += &flag;
        }
        text + &self.suffix
    }
}

impl Dag {
    /// A value as an operand: `t4:1`, or `Constant:i32<8>` for a node that is written inside its users.
    pub fn operand(&self, value: Value) -> String {
        match self.node(value.node) {
            Some(node) if node.is_inline() => format!("{}:{}{}", node.opcode, node.types.join(","), node.suffix),
            _ => value.to_string(),
        }
    }

    /// A node with its operands: `t5: i32 = add nuw t1, Constant:i32<8>`.
    pub fn line(&self, id: NodeId) -> String {
        let Some(node) = self.node(id) else { return id.to_string() };
        let mut line = format!("{id}: {} = {}", node.types.join(","), node.operation());
        if node.divergent {
            line += " # D:1";
        }
        for (position, &value) in node.operands.iter().enumerate() {
            let _ = write!(line, "{} {}", if position == 0 { "" } else { "," }, self.operand(value));
        }
        line
    }
}

impl fmt::Display for Dag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listing_order().into_iter().try_for_each(|id| writeln!(f, "{}", self.line(id)))
    }
}
