//! A DAG in Graphviz's language.

use std::fmt::Write;

use petgraph::visit::EdgeRef;

use super::{Dag, EdgeKind};

impl Dag {
    /// Each box holds a node's line, and edges point from users to operands, as in LLVM's own pictures.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph dag {\n  rankdir=BT;\n  node [shape=box, fontname=monospace];\n");
        for id in self.listing_order() {
            let label = dot_label(&self.line(id));
            let _ = writeln!(dot, "  {id} [label=\"{label}\"];");
        }
        let graph = self.graph();
        for edge in graph.edge_references() {
            let (user, _) = &graph[edge.source()];
            let (operand, node) = &graph[edge.target()];
            let style = match edge.weight().kind {
                EdgeKind::Data => "",
                EdgeKind::Chain => ", style=dashed, color=blue",
                EdgeKind::Glue => ", style=bold, color=red",
            };
            if !node.is_inline() {
                let _ = writeln!(dot, "  {user} -> {operand} [taillabel={}{style}];", edge.weight().operand);
            }
        }
        dot + "}\n"
    }
}

/// A text as it must stand between quotes.
pub(crate) fn dot_label(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

#[cfg(test)]
mod tests {
    use crate::dag::tests::doubling;

    #[test]
    fn constants_stay_inside_their_users_and_chains_are_dashed() {
        let dot = doubling().after.to_dot();
        assert!(dot.contains("t5 [label=\"t5: i32 = shl t1, Constant:i32<1>\"];"), "{dot}");
        assert!(dot.contains("t3 -> t0 [taillabel=0, style=dashed, color=blue];"), "{dot}");
        assert!(!dot.contains("t4"), "{dot}");
    }
}
