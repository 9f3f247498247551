//! What a step did to a DAG, node by node.

use super::{Dag, NodeId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Same,
    Removed,
    New,
    Changed,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Removed => '-',
            Self::New => '+',
            Self::Changed => '~',
        }
    }
}

/// A DAG before and after a step.
#[derive(Debug, Clone)]
pub struct Change {
    pub before: Dag,
    pub after: Dag,
}

impl Change {
    pub fn mark(&self, id: NodeId) -> Mark {
        match (self.before.node(id), self.after.node(id)) {
            (Some(_), None) => Mark::Removed,
            (None, Some(_)) => Mark::New,
            (Some(before), Some(after)) if !std::ptr::eq(before, after) && before != after => Mark::Changed,
            _ => Mark::Same,
        }
    }

    /// The sign to draw beside a node. A DAG that has just been built is all new, so signs would say nothing.
    pub fn sign(&self, id: NodeId) -> char {
        if self.before.is_empty() { ' ' } else { self.mark(id).sign() }
    }

    /// The listed nodes of `before` that are gone or changed.
    pub fn old_nodes(&self) -> Vec<NodeId> {
        self.differing(&self.before)
    }

    /// The listed nodes of `after` that are new or changed.
    pub fn new_nodes(&self) -> Vec<NodeId> {
        self.differing(&self.after)
    }

    fn differing(&self, dag: &Dag) -> Vec<NodeId> {
        dag.listing_order().into_iter().filter(|&id| self.mark(id) != Mark::Same).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dag::tests::doubling;

    #[test]
    fn each_node_is_marked_by_what_happened_to_it() {
        let change = doubling();
        let signs: String = (0..6).map(|id| change.mark(NodeId(id)).sign()).collect();
        assert_eq!(signs, "  -~++");
        assert_eq!(change.old_nodes(), [NodeId(2), NodeId(3)]);
        assert_eq!(change.new_nodes(), [NodeId(5), NodeId(3)]);
    }
}
