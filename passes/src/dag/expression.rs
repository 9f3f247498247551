//! A rewrite in one line: `(or t48, t46) → (PERM t33, t32, 0x4010606)`.

use super::{Change, Dag, Detail, EdgeKind, Mark, Node, NodeId, Value};
use crate::Rewrite;

/// How many levels of new nodes are spelt out.
const DEPTH: usize = 3;

impl Node {
    /// The opcode without its namespace.
    pub fn short_opcode(&self) -> &str {
        short_opcode(&self.opcode)
    }
}

pub fn short_opcode(opcode: &str) -> &str {
    opcode.trim_start_matches("AMDGPUISD::").trim_start_matches("llvm.amdgcn.")
}

impl Dag {
    /// A node's operands, less the number of an intrinsic, which its name already gives.
    pub fn telling_operands<'a>(&self, node: &'a Node) -> impl Iterator<Item = Value> + use<'a> {
        let after_chain = node.operands.first().is_some_and(|&first| self.edge_kind(first) == EdgeKind::Chain);
        let number = node.is_intrinsic().then_some(usize::from(after_chain));
        node.operands.iter().enumerate().filter(move |&(position, _)| Some(position) != number).map(|(_, &value)| value)
    }

    /// An operand in the fewest letters: `t4`, `0xff00`, `%5`, `setlt`.
    pub fn short_operand(&self, value: Value) -> String {
        let Some(node) = self.node(value.node).filter(|node| node.is_inline()) else { return value.to_string() };
        let plain = node.suffix.trim_matches(['<', '>', ' ', ':']);
        match &node.detail {
            Detail::Bits(words) if node.is_integer_constant() && words.len() == 1 => match plain.parse::<i64>() {
                Ok(-64..=64) => plain.into(),
                _ => format!("{:#x}", words[0]),
            },
            Detail::Bits(_) => plain.parse::<f64>().map_or(plain.into(), |float| format!("{float:?}")),
            Detail::Global { name, .. } => format!("@{name}"),
            Detail::Register(_) | Detail::Block(_) | Detail::Type(_) => plain.into(),
            _ => format!("{}{}", node.opcode, node.suffix),
        }
    }

    /// `(add nuw t1, 8)`, with the operands that `expand` accepts written in the same way.
    fn expression(&self, id: NodeId, depth: usize, expand: &impl Fn(NodeId) -> bool) -> String {
        let Some(node) = self.node(id) else { return id.to_string() };
        let operand = |value| self.value_expression(value, depth - 1, expand);
        let words: Vec<_> = [node.short_opcode().to_owned()].into_iter().chain(node.flags.words()).collect();
        let operands: Vec<_> = self.telling_operands(node).map(operand).collect();
        let inner = format!("{} {}", words.join(" "), operands.join(", "));
        format!("({})", inner.trim_end())
    }

    fn value_expression(&self, value: Value, depth: usize, expand: &impl Fn(NodeId) -> bool) -> String {
        let spelt = depth > 0 && expand(value.node) && self.node(value.node).is_some_and(|node| !node.is_inline());
        if spelt { self.expression(value.node, depth, expand) } else { self.short_operand(value) }
    }
}

impl Change {
    /// The node that a rewrite is about, before it and after it.
    pub fn subject(&self, rewrite: &Rewrite) -> Option<(NodeId, Value)> {
        let own = rewrite.replacements.iter().find(|replacement| Some(replacement.from.node) == rewrite.visited);
        if let Some(replacement) = own.or(rewrite.replacements.first()) {
            return Some((replacement.from.node, replacement.to));
        }
        let changed = |id: &NodeId| self.mark(*id) == Mark::Changed;
        let node = rewrite
            .visited
            .filter(changed)
            .or_else(|| self.new_nodes().into_iter().find(changed))
            .or(rewrite.visited)?;
        Some((node, Value { node, result: 0 }))
    }

    /// Nothing for a step that changed nothing.
    pub fn one_line(&self, rewrite: &Rewrite) -> Option<String> {
        let (from, to) =
            self.subject(rewrite).filter(|&(from, to)| from != to.node || self.mark(from) == Mark::Changed)?;
        let after = self.after.value_expression(to, DEPTH, &|id| id == from || self.mark(id) == Mark::New);
        Some(format!("{} → {after}", self.before.value_expression(Value { node: from, result: 0 }, 1, &|_| true)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dag::tests::doubling;
    use crate::{Replacement, StepKind};

    #[test]
    fn a_replacement_and_an_edit_each_fit_a_line() {
        let value = |id| Value { node: NodeId(id), result: 0 };
        let replacements = vec![Replacement { from: value(2), to: value(5) }];
        let rewrite = Rewrite {
            kind: StepKind::DagCombine,
            opcode: "add".into(),
            defines: "t2: i32".into(),
            visited: Some(NodeId(2)),
            rule: "visitADD".into(),
            visit: None,
            rule_number: None,
            replacements,
        };
        assert_eq!(doubling().one_line(&rewrite).unwrap(), "(add nuw nsw t1, t1) → (shl t1, 1)");
        let edit = Rewrite { visited: Some(NodeId(3)), replacements: Vec::new(), ..rewrite };
        assert_eq!(doubling().one_line(&edit).unwrap(), "(CopyToReg t0, t2) → (CopyToReg t0, (shl t1, 1))");
    }
}
