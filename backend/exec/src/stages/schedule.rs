//! An order in which the nodes of a DAG can run.

use std::iter::successors;

use gcndbg_passes::dag::{Dag, EdgeKind, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

enum Visit {
    Enter(NodeId),
    /// Its operands are in the order.
    Leave(NodeId),
}

/// The nodes that the root needs, each after its operands. Those that are glued together stay together.
///
/// The two orders of visiting operands differ where a chain is missing, so that such a fault can show.
pub fn schedule(dag: &Dag, last_operand_first: bool) -> Vec<NodeId> {
    let glued_users = glued_users(dag);
    let group_of = |id: NodeId| {
        let top = successors(Some(id), |&id| glue_of(dag, dag.node(id)?)).last();
        successors(top, |id| glued_users.get(id).copied()).collect::<Vec<_>>()
    };
    let mut order = Vec::new();
    let mut entered = FxHashSet::<NodeId>::default();
    let mut due = Vec::from_iter(dag.root().map(|root| Visit::Enter(root.node)));
    while let Some(visit) = due.pop() {
        match visit {
            Visit::Leave(id) => order.extend(group_of(id)),
            Visit::Enter(id) if entered.contains(&id) => {}
            Visit::Enter(id) => {
                let group = group_of(id);
                entered.extend(&group);
                due.push(Visit::Leave(id));
                let operands = group.iter().filter_map(|&id| dag.node(id)).flat_map(|node| &node.operands);
                let visits = operands.map(|value| Visit::Enter(value.node));
                if last_operand_first { due.extend(visits) } else { due.extend(visits.rev()) }
            }
        }
    }
    order
}

/// The node that this one is glued to.
fn glue_of(dag: &Dag, node: &Node) -> Option<NodeId> {
    node.operands.last().filter(|&&value| dag.edge_kind(value) == EdgeKind::Glue).map(|value| value.node)
}

/// For each node whose glue the root needs, the node that uses it.
fn glued_users(dag: &Dag) -> FxHashMap<NodeId, NodeId> {
    let mut users = FxHashMap::default();
    let mut seen = FxHashSet::default();
    let mut due = Vec::from_iter(dag.root().map(|root| root.node));
    while let Some(id) = due.pop() {
        if let Some(node) = dag.node(id)
            && seen.insert(id)
        {
            users.extend(glue_of(dag, node).map(|glue| (glue, id)));
            due.extend(node.operands.iter().map(|value| value.node));
        }
    }
    users
}
