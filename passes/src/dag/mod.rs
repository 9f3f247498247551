//! One block's SelectionDAG, at one moment.

mod change;
mod dot;
mod edit;
mod expression;
mod flaws;
mod lineage;
mod node;
mod notation;
mod read;

use std::sync::Arc;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};

pub use change::{Change, Mark};
pub(crate) use dot::dot_label;
pub(crate) use edit::decode;
pub use edit::{Edit, EditLog, Edits, History};
pub use expression::short_opcode;
pub use flaws::{Flaw, first_flaw};
pub use lineage::{Life, Lineage};
pub use node::{Detail, EdgeKind, Extension, Node, NodeId, Value};
pub use read::{value_bits, value_type};

/// The edge from a node to one of its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Use {
    /// The position among the user's operands.
    pub operand: u32,
    pub kind: EdgeKind,
}

#[derive(Debug, Clone, Default)]
pub struct Dag {
    graph: DiGraph<(NodeId, Arc<Node>), Use>,
    /// Where each node number is in the graph.
    indices: Vec<Option<NodeIndex>>,
    root: Option<Value>,
    schedule: Vec<NodeId>,
    block: i32,
}

impl Dag {
    fn new(slots: &[Option<Arc<Node>>], root: Option<Value>, schedule: Vec<NodeId>, block: i32) -> Self {
        let mut graph = DiGraph::new();
        let indices = (0..).zip(slots).map(|(id, slot)| Some(graph.add_node((NodeId(id), slot.clone()?)))).collect();
        let mut dag = Self { graph, indices, root, schedule, block };
        for user in dag.graph.node_indices() {
            let node = Arc::clone(&dag.graph[user].1);
            for (operand, &value) in (0..).zip(&node.operands) {
                if let Some(index) = dag.index(value.node) {
                    dag.graph.add_edge(user, index, Use { operand, kind: dag.edge_kind(value) });
                }
            }
        }
        dag
    }

    /// The graph, with an edge from each node to each of its operands.
    pub fn graph(&self) -> &DiGraph<(NodeId, Arc<Node>), Use> {
        &self.graph
    }

    fn index(&self, id: NodeId) -> Option<NodeIndex> {
        *self.indices.get(id.0 as usize)?
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        Some(&self.graph[self.index(id)?].1)
    }

    /// Every node, by number.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.graph.node_weights().map(|(id, node)| (*id, &**node))
    }

    pub fn len(&self) -> usize {
        self.graph.node_count()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of the machine block that it becomes.
    pub fn block(&self) -> i32 {
        self.block
    }

    /// The same with another node in the place of one.
    pub fn with_node(&self, id: NodeId, node: Node) -> Self {
        let mut slots: Vec<_> = self.indices.iter().map(|index| Some(Arc::clone(&self.graph[(*index)?].1))).collect();
        slots[id.0 as usize] = Some(node.into());
        Self::new(&slots, self.root, self.schedule.clone(), self.block)
    }

    pub fn root(&self) -> Option<Value> {
        self.root
    }

    pub fn edge_kind(&self, value: Value) -> EdgeKind {
        self.node(value.node).map_or(EdgeKind::Data, |node| node.edge_kind(value.result))
    }

    /// The nodes that use a result of this one, by number, each once.
    pub fn users(&self, id: NodeId) -> Vec<NodeId> {
        let edges = self.index(id).into_iter().flat_map(|index| self.graph.edges_directed(index, Direction::Incoming));
        let mut users: Vec<_> = edges.map(|edge| self.graph[edge.source()].0).collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// The nodes that get a line of their own, operands before users: in the scheduler's order once there is one,
    /// and otherwise as near to the order of their making as that allows.
    pub fn listing_order(&self) -> Vec<NodeId> {
        let mut walk = DfsPostOrder::empty(&self.graph);
        let mut order = Vec::with_capacity(self.len());
        let scheduled = self.schedule.iter().filter_map(|&id| self.index(id));
        for start in scheduled.chain(self.graph.node_indices()) {
            walk.move_to(start);
            while let Some(index) = walk.next(&self.graph) {
                let (id, node) = &self.graph[index];
                if !node.is_inline() {
                    order.push(*id);
                }
            }
        }
        order
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::Flags;

    pub fn node(opcode: &str, types: &str, operands: &[u32]) -> Box<Node> {
        Box::new(Node {
            opcode: opcode.into(),
            machine: false,
            types: types.split(',').map(Into::into).collect(),
            operands: operands.iter().map(|&id| Value { node: NodeId(id), result: 0 }).collect(),
            flags: Flags::empty(),
            divergent: false,
            legal: true,
            detail: Detail::None,
            suffix: "".into(),
            origin: None,
        })
    }

    /// A DAG before and after `(add x, x)` becomes `(shl x, 1)`.
    pub fn doubling() -> Change {
        let mut log = EditLog::default();
        let mut append = |edits: Vec<Edit>| {
            log.append(&edits.iter().collect());
            log.position()
        };
        let built = append(vec![
            Edit::Put(NodeId(0), node("EntryToken", "ch", &[])),
            Edit::Put(NodeId(1), Box::new(Node { divergent: true, ..*node("CopyFromReg", "i32,ch", &[0]) })),
            Edit::Put(NodeId(2), Box::new(Node { flags: Flags::NSW | Flags::NUW, ..*node("add", "i32", &[1, 1]) })),
            Edit::Put(NodeId(3), node("CopyToReg", "ch", &[0, 2])),
            Edit::Root(Value { node: NodeId(3), result: 0 }),
        ]);
        let combined = append(vec![
            Edit::Put(
                NodeId(4),
                Box::new(Node { suffix: "<1>".into(), detail: Detail::Bits(vec![1]), ..*node("Constant", "i32", &[]) }),
            ),
            Edit::Put(NodeId(5), node("shl", "i32", &[1, 4])),
            Edit::Rewire { user: NodeId(3), operand: 1, to: Value { node: NodeId(5), result: 0 } },
            Edit::Remove(NodeId(2)),
        ]);
        log.history(built..combined).rebuild()
    }

    #[test]
    fn nodes_keep_their_numbers_and_are_listed_after_their_operands() {
        let Change { before, after } = doubling();
        assert_eq!(before.line(NodeId(2)), "t2: i32 = add nuw nsw t1, t1");
        assert_eq!(
            after.to_string(),
            "t0: ch = EntryToken\n\
             t1: i32,ch = CopyFromReg # D:1 t0\n\
             t5: i32 = shl t1, Constant:i32<1>\n\
             t3: ch = CopyToReg t0, t5\n"
        );
    }

    #[test]
    fn users_are_found_through_the_graph() {
        let Change { before, after } = doubling();
        assert_eq!(before.users(NodeId(1)), [NodeId(2)]);
        assert_eq!(after.users(NodeId(0)), [NodeId(1), NodeId(3)]);
        assert_eq!(after.users(NodeId(2)), []);
    }
}
