//! Which nodes of a DAG became which, and in which steps.

use std::collections::{BTreeSet, HashMap};

use super::{Edit, NodeId};
use crate::{Name, Origin, Rewrite, StepIndex, StepRef};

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

/// The nodes that some edits have made, and those that they have removed.
#[derive(Default)]
struct Turnover {
    made: Vec<NodeId>,
    removed: Vec<NodeId>,
}

impl Lineage {
    /// Reads the whole history of the DAG that this step works on.
    pub fn of(step: StepRef) -> Self {
        let mut lineage = Self::default();
        for phase in step.phases_of_dag() {
            let mut outside_rewrites = Turnover::default();
            for (owner, edits) in phase.edits_by_step() {
                let turnover = lineage.read(owner, edits);
                match owner.rewrite() {
                    Some(rewrite) => lineage.link_rewrite(owner.index, rewrite, &turnover),
                    None => {
                        outside_rewrites.made.extend(turnover.made);
                        outside_rewrites.removed.extend(turnover.removed);
                    }
                }
            }
            lineage.link_by_origin(&outside_rewrites);
        }
        lineage
    }

    /// Begins a life for each new node, and notes each change of an opcode.
    fn read(&mut self, step: StepRef, edits: impl Iterator<Item = Edit>) -> Turnover {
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
        Turnover { made, removed }
    }

    fn link_rewrite(&mut self, step: StepIndex, rewrite: &Rewrite, Turnover { made, removed }: &Turnover) {
        let mut results: Vec<_> =
            rewrite.replacements.iter().filter(|each| each.from.result == 0).map(|each| each.to.node).collect();
        for result in results.iter().filter(|result| !made.contains(result)) {
            if let Some(life) = self.lives.get_mut(result) {
                life.promoted.push(step);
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
    fn link_by_origin(&mut self, turnover: &Turnover) {
        let mut by_origin: HashMap<Name, Turnover> = HashMap::new();
        let with_origin = |id: &NodeId| Some((*id, self.lives.get(id)?.origin.clone()?));
        for (id, origin) in turnover.removed.iter().filter_map(with_origin) {
            by_origin.entry(origin).or_default().removed.push(id);
        }
        for (id, origin) in turnover.made.iter().filter_map(with_origin) {
            by_origin.entry(origin).or_default().made.push(id);
        }
        for Turnover { made, removed } in by_origin.into_values() {
            for id in &removed {
                if let Some(life) = self.lives.get_mut(id) {
                    life.heirs.clone_from(&made);
                }
            }
            for id in &made {
                if let Some(life) = self.lives.get_mut(id) {
                    life.parents.extend(removed.iter().filter(|&older| older < id));
                }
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
