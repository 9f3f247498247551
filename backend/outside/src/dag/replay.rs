//! Follows a DAG through a phase of the combiner, by what the combiner prints.
//!
//! After `Combining: t7` and `... into: t9`, the users of t7 get t9, and t7 goes with all that only it used. But the combiner
//! makes some replacements in silence, and names a node without saying which of its results it means. Where that leaves a
//! doubt, the old node stays: it gives the same value, if the combine is right. The next line that prints its user corrects
//! that, and the dump at the end of the phase corrects all. Such edits belong to the phase, and not to a combine.

use gcndbg_passes::dag::{EdgeKind, Edit, Edits, Node, NodeId, Value};
use gcndbg_passes::{Name, Replacement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::node::NodeReader;

/// What the combiner says that it has replaced.
pub enum Replaces {
    /// All results of a node, or its only one.
    Node { old: NodeId, new: NodeId },
    /// One value of a node, and maybe others that it does not name.
    Value { old: NodeId, new: NodeId },
    /// The chain of a load whose value is not used.
    Chain { old: NodeId, new: NodeId },
}

#[derive(Default)]
pub struct Replay {
    nodes: FxHashMap<NodeId, Node>,
    /// Each node's users, once for each use.
    users: FxHashMap<NodeId, Vec<NodeId>>,
    /// The nodes that have been printed and are not in the DAG.
    loose: FxHashMap<NodeId, Node>,
    root: Option<Value>,
    /// The node that the combiner is at.
    pub visited: Option<NodeId>,
    /// The edits that have not been taken.
    pub edits: Edits,
}

impl Replay {
    /// Each node with its opcode, by number.
    pub fn opcodes(&self) -> Vec<(NodeId, &Name)> {
        let mut all: Vec<_> = self.nodes.iter().map(|(&id, node)| (id, &node.opcode)).collect();
        all.sort_unstable();
        all
    }

    /// Makes the DAG that of a dump, whose last node is the root.
    pub fn become_dump(&mut self, printed: Vec<(NodeId, Node)>, reader: &NodeReader) {
        let root = printed.last().map(|(id, node)| Value { node: *id, result: chain_of(node).unwrap_or(0) });
        // An unused constant is printed on a line of its own.
        let mut all: Vec<_> = printed.into_iter().filter(|(id, _)| reader.inline(*id).is_none()).collect();
        let inline: FxHashSet<_> = all.iter().flat_map(|(_, node)| &node.operands).map(|value| value.node).collect();
        all.extend(inline.into_iter().filter_map(|id| Some((id, reader.inline(id)?.clone()))));
        all.sort_unstable_by_key(|(id, _)| *id);

        let mut old = std::mem::take(&mut self.nodes);
        self.users.clear();
        self.loose.clear();
        for (id, node) in all {
            if old.remove(&id).as_ref() != Some(&node) {
                self.edits.push(&Edit::Put(id, node.clone().into()));
            }
            self.insert(id, node);
        }
        let mut gone: Vec<_> = old.into_keys().collect();
        gone.sort_unstable();
        gone.into_iter().for_each(|id| self.edits.push(&Edit::Remove(id)));
        root.into_iter().for_each(|root| self.set_root(root));
    }

    pub fn drop_dead_nodes(&mut self) {
        let all = self.opcodes().into_iter().map(|(id, _)| id).collect();
        self.release(all);
    }

    /// Takes note of a node that the combiner has printed. It joins the DAG once something uses it.
    pub fn note(&mut self, id: NodeId, node: Node) {
        if !self.nodes.contains_key(&id) {
            self.loose.insert(id, node);
        }
    }

    /// Gives the node that the combiner turns to the form in which it is printed.
    pub fn correct(&mut self, id: NodeId, node: Node, reader: &NodeReader) {
        self.visited = Some(id);
        let Some(old) = self.nodes.get(&id) else { return self.note(id, node) };
        if *old == node || self.attach(node.operands.iter().map(|value| value.node).collect(), reader).is_none() {
            return;
        }
        let old = self.remove(id);
        self.edits.push(&Edit::Put(id, node.clone().into()));
        self.insert(id, node);
        self.release(old.iter().flat_map(|old| &old.operands).map(|value| value.node).collect());
    }

    /// Gives the users of a node's results their new values. `made` are the nodes that the visit has made, in order.
    pub fn replace(&mut self, replaces: &Replaces, made: &[NodeId], reader: &NodeReader) -> Vec<Replacement> {
        let mut done = Vec::new();
        let mut unused = Vec::new();
        let pairs = self.pairs(replaces, made, reader).unwrap_or_default();
        // A new node that uses the old one keeps it.
        let users: Vec<_> =
            pairs.iter().map(|each| self.users.get(&each.from.node).cloned().unwrap_or_default()).collect();
        for (replacement, users) in pairs.into_iter().zip(users) {
            if self.attach(vec![replacement.to.node], reader).is_none() {
                continue;
            }
            for user in users.into_iter().filter(|user| !made.contains(user) && *user != replacement.to.node) {
                self.rewire(user, replacement);
            }
            if self.root == Some(replacement.from) {
                self.set_root(replacement.to);
            }
            unused.extend([replacement.from.node, replacement.to.node]);
            done.push(replacement);
        }
        self.release(unused);
        done
    }

    /// The replacements that are certain.
    fn pairs(&self, replaces: &Replaces, made: &[NodeId], reader: &NodeReader) -> Option<Vec<Replacement>> {
        let (Replaces::Node { old, new } | Replaces::Value { old, new } | Replaces::Chain { old, new }) = *replaces;
        let known = |id| self.nodes.get(&id).or(self.loose.get(&id)).or(reader.inline(id));
        let old_node = self.nodes.get(&old).filter(|_| old != new)?;
        let new_node = known(new)?;
        let pair =
            |from, node, result| Replacement { from: Value { node: old, result: from }, to: Value { node, result } };
        let by_type = |from: u32| {
            let alike = (0..).zip(&new_node.types).filter(|(_, ty)| **ty == old_node.types[from as usize]);
            let [(result, _)] = alike.collect::<Vec<_>>()[..] else { return None };
            Some(pair(from, new, result))
        };
        let results = 0..old_node.types.len() as u32;
        let data: Vec<_> = results.clone().filter(|&result| old_node.edge_kind(result) == EdgeKind::Data).collect();
        match (replaces, &data[..], chain_of(old_node)) {
            (Replaces::Node { .. }, ..) if old_node.types == new_node.types => {
                Some(results.map(|result| pair(result, new, result)).collect())
            }
            (Replaces::Chain { .. }, _, Some(chain)) | (_, [], Some(chain)) => Some(vec![by_type(chain)?]),
            (_, &[value], None) => Some(vec![by_type(value)?]),
            (_, &[value], Some(chain)) => {
                // The last new chain orders the new loads. Without it, a later store could overtake them.
                let last = made.iter().rev().find_map(|&id| Some(pair(chain, id, chain_of(known(id)?)?)));
                Some([by_type(value)?].into_iter().chain(last).collect())
            }
            _ => None,
        }
    }

    fn rewire(&mut self, user: NodeId, Replacement { from, to }: Replacement) {
        let Some(node) = self.nodes.get_mut(&user) else { return };
        for (operand, value) in (0..).zip(&mut node.operands).filter(|(_, value)| **value == from) {
            *value = to;
            self.edits.push(&Edit::Rewire { user, operand, to });
            forget_use(&mut self.users, from.node, user);
            self.users.entry(to.node).or_default().push(user);
        }
    }

    /// Puts these nodes into the DAG, with all that they use. It does nothing if one of those has not been printed.
    fn attach(&mut self, mut due: Vec<NodeId>, reader: &NodeReader) -> Option<()> {
        let mut added: Vec<(NodeId, Node)> = Vec::new();
        let mut seen = FxHashSet::default();
        while let Some(id) = due.pop() {
            if !self.nodes.contains_key(&id) && seen.insert(id) {
                let node = self.loose.get(&id).or(reader.inline(id))?;
                due.extend(node.operands.iter().map(|value| value.node));
                added.push((id, node.clone()));
            }
        }
        for (id, node) in added {
            self.edits.push(&Edit::Put(id, node.clone().into()));
            self.insert(id, node);
        }
        Some(())
    }

    /// Takes those of these nodes out of the DAG that nothing uses, and then their operands likewise.
    fn release(&mut self, mut due: Vec<NodeId>) {
        while let Some(id) = due.pop() {
            let is_used = self.users.get(&id).is_some_and(|users| !users.is_empty());
            let is_kept = id == NodeId(0) || self.root.is_some_and(|root| root.node == id);
            if !is_used
                && !is_kept
                && let Some(node) = self.remove(id)
            {
                self.edits.push(&Edit::Remove(id));
                due.extend(node.operands.iter().map(|value| value.node));
                self.loose.insert(id, node);
            }
        }
    }

    fn insert(&mut self, id: NodeId, node: Node) {
        node.operands.iter().for_each(|value| self.users.entry(value.node).or_default().push(id));
        self.nodes.insert(id, node);
    }

    fn remove(&mut self, id: NodeId) -> Option<Node> {
        let node = self.nodes.remove(&id)?;
        node.operands.iter().for_each(|value| forget_use(&mut self.users, value.node, id));
        Some(node)
    }

    fn set_root(&mut self, root: Value) {
        if self.root.replace(root) != Some(root) {
            self.edits.push(&Edit::Root(root));
        }
    }
}

fn forget_use(users: &mut FxHashMap<NodeId, Vec<NodeId>>, used: NodeId, user: NodeId) {
    if let Some(users) = users.get_mut(&used)
        && let Some(position) = users.iter().rposition(|own| *own == user)
    {
        users.swap_remove(position);
    }
}

fn chain_of(node: &Node) -> Option<u32> {
    (0..node.types.len() as u32).find(|&result| node.edge_kind(result) == EdgeKind::Chain)
}
