//! Which nodes of a DAG became which, and in which steps.

use std::collections::{BTreeSet, HashMap};

use super::{Edit, NodeId};
use crate::{Name, Origin, StepIndex, StepRef};

/// The life of each node of one block's DAG.
#[derive(Debug, Default)]
pub struct Lineage {
    lives: HashMap<NodeId, Life>,
}

#[derive(Debug)]
pub struct Life {
    pub origin: Origin,
    /// The step that made the node, and then each that changed its opcode, with the opcode that it left.
    pub shaped: Vec<(StepIndex, Name)>,
    /// The steps that put it in the place of another node, when it existed already.
    pub promoted: Vec<StepIndex>,
    /// Constants and registers take over no work.
    inline: bool,
    parents: Vec<NodeId>,
    /// What carries on its work once it is gone.
    heirs: Vec<NodeId>,
}

impl Lineage {
    /// Reads the whole history of the DAG that this step works on.
    pub fn of(step: StepRef) -> Self {
        let mut lineage = Self::default();
        for phase in step.phases_of_dag() {
            let mut made = Vec::new();
            let mut removed = Vec::new();
            for (owner, edits) in phase.edits_by_step() {
                let (own_made, own_removed) = lineage.read(owner, edits);
                match owner.rewrite() {
                    Some(_) => lineage.link_rewrite(owner, &own_made, &own_removed),
                    None => {
                        made.extend(own_made);
                        removed.extend(own_removed);
                    }
                }
            }
            lineage.link_by_origin(&made, &removed);
        }
        lineage
    }

    /// Returns the nodes that were made and those that were removed.
    fn read(&mut self, step: StepRef, edits: impl Iterator<Item = Edit>) -> (Vec<NodeId>, Vec<NodeId>) {
        let mut made = Vec::new();
        let mut removed = Vec::new();
        for edit in edits {
            match edit {
                Edit::Put(id, node) => {
                    let life = self.lives.entry(id).or_insert_with(|| {
                        made.push(id);
                        Life {
                            origin: node.origin.clone(),
                            inline: node.is_inline(),
                            shaped: Vec::new(),
                            promoted: Vec::new(),
                            parents: Vec::new(),
                            heirs: Vec::new(),
                        }
                    });
                    if life.shaped.last().is_none_or(|(_, opcode)| *opcode != node.opcode) {
                        life.shaped.push((step.index, node.opcode));
                    }
                }
                Edit::Remove(id) => removed.push(id),
                _ => {}
            }
        }
        (made, removed)
    }

    fn link_rewrite(&mut self, step: StepRef, made: &[NodeId], removed: &[NodeId]) {
        let Some(rewrite) = step.rewrite() else { return };
        let mut results: Vec<_> =
            rewrite.replacements.iter().filter(|each| each.from.result == 0).map(|each| each.to.node).collect();
        for result in results.iter().filter(|result| !made.contains(result)) {
            if let Some(life) = self.lives.get_mut(result) {
                life.promoted.push(step.index);
            }
        }
        for id in made {
            if let Some(life) = self.lives.get_mut(id) {
                life.parents.extend(rewrite.visited);
            }
        }
        // A node that is selected in place takes over from the operands that its pattern covered.
        results.extend(rewrite.visited.filter(|visited| !removed.contains(visited)));
        results.extend(made.iter().filter(|id| self.lives.get(id).is_some_and(|life| !life.inline)));
        for id in removed {
            if let Some(life) = self.lives.get_mut(id) {
                life.heirs.clone_from(&results);
            }
        }
    }

    /// The type and vector legalizers are one step each, so only the origin tells which node became which.
    fn link_by_origin(&mut self, made: &[NodeId], removed: &[NodeId]) {
        let mut groups: HashMap<Name, (Vec<NodeId>, Vec<NodeId>)> = HashMap::new();
        let origin = |id: &NodeId| Some((self.lives.get(id)?.origin.clone()?, *id));
        removed.iter().filter_map(origin).for_each(|(origin, id)| groups.entry(origin).or_default().0.push(id));
        made.iter().filter_map(origin).for_each(|(origin, id)| groups.entry(origin).or_default().1.push(id));
        for (old, new) in groups.into_values() {
            for id in &old {
                if let Some(life) = self.lives.get_mut(id) {
                    life.heirs.clone_from(&new);
                }
            }
            for id in &new {
                self.lives
                    .get_mut(id)
                    .into_iter()
                    .for_each(|life| life.parents.extend(old.iter().filter(|&old| old < id)));
            }
        }
    }

    pub fn life(&self, id: NodeId) -> Option<&Life> {
        self.lives.get(&id)
    }

    pub fn stemming_from(&self, origin: &str) -> Vec<NodeId> {
        self.lives.iter().filter(|(_, life)| life.origin.as_deref() == Some(origin)).map(|(&id, _)| id).collect()
    }

    /// These nodes and those that they were made from.
    pub fn ancestors(&self, start: impl IntoIterator<Item = NodeId>) -> BTreeSet<NodeId> {
        self.reach(start, |life| &life.parents)
    }

    /// These nodes and those that took over from them.
    pub fn descendants(&self, start: impl IntoIterator<Item = NodeId>) -> BTreeSet<NodeId> {
        self.reach(start, |life| &life.heirs)
    }

    fn reach(&self, start: impl IntoIterator<Item = NodeId>, next: fn(&Life) -> &Vec<NodeId>) -> BTreeSet<NodeId> {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(start);
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.life(id).into_iter().flat_map(next));
            }
        }
        reached
    }
}
