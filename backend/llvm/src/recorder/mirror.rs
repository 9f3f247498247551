//! A copy of LLVM's DAG with lasting node numbers, which turns changes into edits.
//!
//! The hooks say which nodes may have changed, and only those are read again, so a visit costs what it touches. A few
//! changes to flags reach no hook. Each phase therefore ends by reading every node.

#![allow(unsafe_code, reason = "nodes are read through their addresses")]

use std::hash::BuildHasher;

use gcndbg_passes::dag::{Edit, Edits, Node, NodeId, Value};
use gcndbg_passes::{Flags, Name, Origin};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::place;
use crate::read;
use crate::tap::{self, NodeState, RawValue};

#[derive(Default)]
pub struct Mirror {
    nodes: Vec<Tracked>,
    /// The live nodes.
    ids: FxHashMap<usize, NodeId>,
    dirty: Vec<NodeId>,
    root: Option<Value>,
    /// The edits since `take_edits`.
    edits: Edits,
    /// How many nodes of each opcode and origin this phase has seen.
    ranks: FxHashMap<u64, u32>,
    /// By LLVM's number for the opcode.
    names: FxHashMap<i32, Name>,
    /// By the address at which LLVM has interned each.
    types: FxHashMap<usize, TypeList>,
    /// By a node's IR order.
    origins: FxHashMap<u32, Origin>,
    raw_operands: Vec<RawValue>,
}

#[derive(Default)]
struct Tracked {
    address: usize,
    live: bool,
    dirty: bool,
    /// Whether the edits have told of this node. The fields below hold what they last told.
    told: bool,
    state: NodeState,
    operands: Vec<Value>,
    opcode: Name,
    origin: Origin,
    /// How many nodes with its opcode and origin come before it in this phase.
    rank: u32,
}

/// The types of a node's results.
#[derive(Clone)]
struct TypeList {
    names: Vec<Name>,
    is_legal: bool,
}

/// A node as a visit found it.
pub struct Visited {
    pub id: NodeId,
    pub opcode: Name,
    types: usize,
}

impl Mirror {
    pub fn insert(&mut self, address: usize) -> NodeId {
        // The address may be that of a node whose deletion reached no hook.
        self.delete(address);
        let id = self.next_id();
        self.nodes.push(Tracked { address, live: true, ..Tracked::default() });
        self.ids.insert(address, id);
        self.mark(id);
        id
    }

    pub fn delete(&mut self, address: usize) {
        if let Some(id) = self.ids.remove(&address) {
            self.nodes[id.0 as usize].live = false;
            self.mark(id);
        }
    }

    /// Notes that a node may have changed. Any number is safe to pass: one that is no live node gives nothing.
    pub fn touch(&mut self, address: usize) -> Option<NodeId> {
        self.id(address).inspect(|&id| self.mark(id))
    }

    pub fn schedule(&mut self, address: usize) -> Option<NodeId> {
        self.id(address).inspect(|&id| self.edits.push(&Edit::Schedule(id)))
    }

    pub fn note_block(&mut self) {
        self.edits.push(&Edit::Block(tap::dag_block()));
    }

    pub fn id(&self, address: usize) -> Option<NodeId> {
        self.ids.get(&address).copied()
    }

    pub fn next_id(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    /// A value of LLVM's, whose node becomes known here if it was not.
    pub fn value(&mut self, raw: RawValue) -> Value {
        Value { node: self.id(raw.node).unwrap_or_else(|| self.insert(raw.node)), result: raw.result }
    }

    fn mark(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self.nodes[id.0 as usize].dirty, true) {
            self.dirty.push(id);
        }
    }

    /// Reads the touched nodes again. Returns the first one older than `first_new` that is still there and differs.
    pub fn settle(&mut self, first_new: NodeId) -> Option<NodeId> {
        let root = Some(tap::root()).filter(|root| root.node != 0).map(|root| self.value(root));
        let mut edited = None;
        let mut next = 0;
        // Reading a node may mark more.
        while let Some(&id) = self.dirty.get(next) {
            next += 1;
            self.nodes[id.0 as usize].dirty = false;
            if self.refresh(id) && id < first_new {
                edited.get_or_insert(id);
            }
        }
        self.dirty.clear();
        if let Some(root) = root.filter(|&root| self.root != Some(root)) {
            self.root = Some(root);
            self.edits.push(&Edit::Root(root));
        }
        edited
    }

    /// Reads the whole DAG again, and returns a hash of it.
    pub fn settle_all(&mut self) -> u64 {
        let mut addresses = Vec::with_capacity(self.ids.len());
        tap::all_nodes(&mut addresses);
        // A node that is gone reads as deleted.
        for id in (0..self.next_id().0).map(NodeId) {
            if self.nodes[id.0 as usize].live {
                self.mark(id);
            }
        }
        for address in addresses {
            self.value(RawValue { node: address, result: 0 });
        }
        self.settle(NodeId(0));
        let hash = |(id, node): (usize, &Tracked)| {
            FxBuildHasher.hash_one((
                id,
                node.state.opcode,
                node.state.flags,
                node.state.divergent,
                node.state.memory,
                &node.operands,
            ))
        };
        self.nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.live)
            .map(hash)
            .fold(FxBuildHasher.hash_one(self.root), u64::wrapping_add)
    }

    pub fn take_edits(&mut self) -> Edits {
        std::mem::take(&mut self.edits)
    }

    /// Returns whether the node is live and differs from what was last told.
    fn refresh(&mut self, id: NodeId) -> bool {
        let Tracked { address, live, .. } = self.nodes[id.0 as usize];
        let mut raw_operands = std::mem::take(&mut self.raw_operands);
        raw_operands.clear();
        // SAFETY: The address was reported for this DAG. If its node has been freed since, it reads as deleted.
        let state = live.then(|| unsafe { tap::read_node(address, &mut raw_operands) }).filter(|state| !state.deleted);
        let differs = state.is_some_and(|state| self.update(id, state, &raw_operands));
        self.raw_operands = raw_operands;
        if state.is_none() {
            if live {
                self.ids.remove(&address);
            }
            let node = &mut self.nodes[id.0 as usize];
            node.live = false;
            node.operands = Vec::new();
            if std::mem::take(&mut node.told) {
                self.edits.push(&Edit::Remove(id));
            }
        }
        differs
    }

    fn update(&mut self, id: NodeId, state: NodeState, raw_operands: &[RawValue]) -> bool {
        let node = &self.nodes[id.0 as usize];
        if !node.told || node.state != state || node.operands.len() != raw_operands.len() {
            let operands = raw_operands.iter().map(|&raw| self.value(raw)).collect();
            self.put(id, state, operands);
            return true;
        }
        let mut differs = false;
        for (position, &raw) in raw_operands.iter().enumerate() {
            let old = self.nodes[id.0 as usize].operands[position];
            let used = &self.nodes[old.node.0 as usize];
            if !used.live || used.address != raw.node || old.result != raw.result {
                let to = self.value(raw);
                self.nodes[id.0 as usize].operands[position] = to;
                self.edits.push(&Edit::Rewire { user: id, operand: position as u32, to });
                differs = true;
            }
        }
        differs
    }

    fn put(&mut self, id: NodeId, state: NodeState, operands: Vec<Value>) {
        let Tracked { address, told, state: old, .. } = self.nodes[id.0 as usize];
        if told && old.divergent != state.divergent {
            // LLVM hands divergence on to the users without telling anyone.
            let mut users = Vec::new();
            // SAFETY: The caller has just read this node as live.
            unsafe { tap::node_users(address, &mut users) };
            users.into_iter().for_each(|user| _ = self.touch(user));
        }
        // SAFETY: As above.
        let opcode =
            self.names.get(&state.opcode).cloned().unwrap_or_else(|| unsafe { tap::node_name(address) }.into());
        // SAFETY: As above.
        let read_types = || unsafe {
            let names = tap::node_types(address).into_iter().map(Name::from).collect();
            TypeList { names, is_legal: tap::node_is_legal(address) }
        };
        let TypeList { names: types, is_legal: legal } =
            self.types.entry(state.types).or_insert_with(read_types).clone();
        // SAFETY: As above.
        let order = unsafe { tap::node_order(address) };
        // SAFETY: As above.
        let raw = unsafe { tap::node_detail(address) };
        // An intrinsic is named after its operand, and an opaque constant shares its opcode with the plain ones.
        if !opcode.starts_with("llvm.") && !operands.is_empty() {
            self.names.entry(state.opcode).or_insert_with(|| opcode.clone());
        }

        let node = &mut self.nodes[id.0 as usize];
        node.told = true;
        node.state = state;
        node.opcode = opcode.clone();
        node.operands.clone_from(&operands);
        if !told {
            node.origin = self.origins.entry(order).or_insert_with(|| read::optional(tap::origin_at(order))).clone();
            node.take_rank(&mut self.ranks);
        }
        let suffix = raw.text.as_str().into();
        let detail = read::node_detail(raw);
        let machine = state.opcode < 0;
        let flags = Flags::from_bits_truncate(state.flags);
        let origin = node.origin.clone();
        let node =
            Node { opcode, machine, types, operands, flags, divergent: state.divergent, legal, detail, suffix, origin };
        self.edits.push(&Edit::Put(id, Box::new(node)));
    }

    /// Ranks the nodes anew, so that a place depends on what a phase finds and not on how that came about.
    pub fn rank_nodes(&mut self) {
        self.ranks.clear();
        self.nodes.iter_mut().filter(|node| node.live).for_each(|node| node.take_rank(&mut self.ranks));
    }

    pub fn visited(&self, id: NodeId) -> Visited {
        let node = &self.nodes[id.0 as usize];
        Visited { id, opcode: node.opcode.clone(), types: node.state.types }
    }

    pub fn opcode(&self, id: NodeId) -> &Name {
        &self.nodes[id.0 as usize].opcode
    }

    /// `t12: i32,ch`
    pub fn defines(&self, visited: &Visited) -> Name {
        let types = self.types.get(&visited.types).map(|types| types.names.join(",")).unwrap_or_default();
        compact_str::format_compact!("{}: {types}", visited.id)
    }

    pub fn place(&self, visited: &Visited, earlier_rewrites: u32) -> Name {
        let node = &self.nodes[visited.id.0 as usize];
        place::of_rewrite(&visited.opcode, node.origin.as_deref(), node.rank, earlier_rewrites)
    }
}

impl Tracked {
    fn take_rank(&mut self, ranks: &mut FxHashMap<u64, u32>) {
        let count = ranks.entry(FxBuildHasher.hash_one((self.opcode.rsplit("::").next(), &self.origin))).or_default();
        self.rank = *count;
        *count += 1;
    }
}
