//! The stacks seen during one visit, from which the rule that applied is named.
//!
//! A visit tries many rules, and those that give up may have made nodes too. So the stack that counts is the one that
//! asked for the replacement node. Failing that, it is the one that did the replacing, or else the editing.

use std::ops::Range;

use gcndbg_passes::Name;
use gcndbg_passes::dag::NodeId;

use super::require;
use crate::binary::{RuleNames, Unwinder};

type Trace = Range<usize>;

#[derive(Default)]
pub struct Evidence {
    unwinder: Option<Unwinder>,
    names: RuleNames,
    collecting: bool,
    frames: Vec<usize>,
    made: Vec<(NodeId, Trace)>,
    edit: Option<Trace>,
    /// The stacks that made the replacement and did the replacing.
    replacement: Option<(Option<Trace>, Trace)>,
    replaced_visited: bool,
    target_depth: u32,
    by_target: bool,
}

impl Evidence {
    /// Forgets the last visit. Stacks are taken only when `collecting`.
    pub fn reset(&mut self, collecting: bool) {
        if collecting && self.unwinder.is_none() {
            self.unwinder = Unwinder::new();
            require(self.unwinder.is_some(), "stack");
        }
        self.collecting = collecting;
        self.frames.clear();
        self.made.clear();
        self.edit = None;
        self.replacement = None;
        self.replaced_visited = false;
        self.by_target = false;
    }

    /// A node was made, or one that exists was asked for.
    pub fn made(&mut self, node: NodeId) {
        if let Some(trace) = self.trace() {
            self.made.push((node, trace));
        }
    }

    pub fn edited(&mut self) {
        if self.edit.is_none() {
            self.edit = self.trace();
        }
    }

    /// The visited node's own replacement says most about the rule, and otherwise the first one does.
    pub fn replaced(&mut self, of_visited: bool, by: NodeId) {
        if self.replacement.is_none() || of_visited && !self.replaced_visited {
            let made = self.made.iter().rfind(|(node, _)| *node == by).map(|(_, trace)| trace.clone());
            self.replacement = self.trace().map(|replacing| (made, replacing));
            self.replaced_visited = of_visited;
        }
    }

    /// The target gets its turn once the generic code has given up, and the other way round.
    pub fn target_hook(&mut self, entering: bool, had_result: bool) {
        self.target_depth = if entering { self.target_depth + 1 } else { self.target_depth - 1 };
        if self.target_depth == u32::from(entering) {
            self.by_target = had_result;
            if !had_result {
                self.made.clear();
            }
        }
    }

    /// Whether the target's own hook had the result.
    pub fn is_by_target(&self) -> bool {
        self.by_target
    }

    /// Nothing when the rule only picked a value that was there, or is inlined into its driver.
    pub fn rule(&mut self, edited: Option<NodeId>) -> Option<Name> {
        let traces = match self.replacement.clone() {
            Some((made, replacing)) => [made, Some(replacing)],
            None => {
                let reused = self.made.iter().rfind(|(node, _)| Some(*node) == edited);
                [self.edit.clone(), reused.map(|(_, trace)| trace.clone())]
            }
        };
        traces.into_iter().flatten().find_map(|trace| self.names.name(&self.frames[trace]))
    }

    fn trace(&mut self) -> Option<Trace> {
        if !self.collecting {
            return None;
        }
        let start = self.frames.len();
        self.unwinder.as_mut()?.trace(&mut self.frames, |address| !self.names.is_driver(address));
        Some(start..self.frames.len())
    }
}
