//! A DAG's history, as the edits that lead from nothing to its last state.
//!
//! Edits stay encoded until someone looks at a DAG, which keeps a recording small and cheap to receive.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Change, Dag, Node, NodeId, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    /// A node is new, or more than its operands has changed.
    Put(NodeId, Box<Node>),
    Rewire {
        user: NodeId,
        operand: u32,
        to: Value,
    },
    Remove(NodeId),
    Root(Value),
    /// The scheduler emitted this node next.
    Schedule(NodeId),
    /// The number of the machine block.
    Block(i32),
}

/// A run of encoded edits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Edits(#[serde(with = "serde_bytes")] Vec<u8>);

impl Edits {
    pub fn push(&mut self, edit: &Edit) {
        postcard::to_io(edit, &mut self.0).expect("writing to memory cannot fail");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<&'a Edit> for Edits {
    fn from_iter<I: IntoIterator<Item = &'a Edit>>(edits: I) -> Self {
        let mut all = Self::default();
        edits.into_iter().for_each(|edit| all.push(edit));
        all
    }
}

#[derive(Debug, Default)]
pub struct EditLog(Vec<u8>);

impl EditLog {
    pub fn append(&mut self, edits: &Edits) {
        self.0.extend_from_slice(&edits.0);
    }

    /// Stands for the DAG as it is after all edits so far.
    pub fn position(&self) -> usize {
        self.0.len()
    }

    pub fn encoded(&self, positions: Range<usize>) -> &[u8] {
        &self.0[positions]
    }

    /// What it takes to rebuild the DAGs at two positions.
    pub fn history(&self, positions: Range<usize>) -> History {
        History { encoded: self.0[..positions.end].to_vec(), step_start: positions.start }
    }
}

/// The edits up to the end of one step. It borrows nothing, so another thread can do the rebuilding.
pub struct History {
    encoded: Vec<u8>,
    step_start: usize,
}

impl History {
    pub fn before(&self) -> Dag {
        State::default().advance(&self.encoded[..self.step_start])
    }

    pub fn after(&self) -> Dag {
        State::default().advance(&self.encoded)
    }

    pub fn rebuild(&self) -> Change {
        let (earlier, own) = self.encoded.split_at(self.step_start);
        let mut state = State::default();
        Change { before: state.advance(earlier), after: state.advance(own) }
    }
}

pub(crate) fn decode(mut encoded: &[u8]) -> impl Iterator<Item = Edit> {
    std::iter::from_fn(move || {
        if encoded.is_empty() {
            return None;
        }
        let (edit, rest) = postcard::take_from_bytes(encoded).expect("a log holds whole edits");
        encoded = rest;
        Some(edit)
    })
}

#[derive(Default)]
pub(super) struct State {
    nodes: Vec<Option<Arc<Node>>>,
    root: Option<Value>,
    schedule: Vec<NodeId>,
    block: i32,
}

impl State {
    fn advance(&mut self, encoded: &[u8]) -> Dag {
        decode(encoded).for_each(|edit| self.apply(edit));
        Dag::new(&self.nodes, self.root, self.schedule.clone(), self.block)
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.0 as usize)?.as_deref()
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Put(id, node) => *self.slot(id) = Some(node.into()),
            Edit::Rewire { user, operand, to } => {
                if let Some(node) = self.slot(user) {
                    Arc::make_mut(node).operands[operand as usize] = to;
                }
            }
            Edit::Remove(id) => *self.slot(id) = None,
            Edit::Root(root) => self.root = Some(root),
            Edit::Schedule(id) => self.schedule.push(id),
            Edit::Block(number) => self.block = number,
        }
    }

    fn slot(&mut self, id: NodeId) -> &mut Option<Arc<Node>> {
        let index = id.0 as usize;
        if index >= self.nodes.len() {
            self.nodes.resize(index + 1, None);
        }
        &mut self.nodes[index]
    }
}
