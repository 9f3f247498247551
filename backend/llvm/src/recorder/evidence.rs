//! The stacks seen during one visit, from which the rule that applied is named.
//!
//! A visit tries many rules, and those that give up may have made nodes too. So the stack that counts is the one that
//! asked for the replacement node. Failing that, it is the one that did the replacing, or else the editing.

use std::ops::Range;

use gcndbg_passes::Name;
use gcndbg_passes::dag::NodeId;

use super::require;
use crate::binary::{RuleNames, Unwinder};

/// One stack, as its place in [`Evidence::frames`].
type Stack = Range<usize>;

/// The stacks behind the replacement that says most about the rule.
#[derive(Clone)]
struct Replacement {
    /// The one that asked for the new node, if this visit did.
    making: Option<Stack>,
    replacing: Stack,
}

#[derive(Default)]
pub struct Evidence {
    unwinder: Option<Unwinder>,
    names: RuleNames,
    collecting: bool,
    /// The return addresses of all stacks of this visit, one stack after another.
    frames: Vec<usize>,
    made: Vec<(NodeId, Stack)>,
    /// That of the first edit.
    edit: Option<Stack>,
    replacement: Option<Replacement>,
    /// Whether that replacement is of the visited node itself.
    replaced_visited: bool,
    /// How many calls of the target's hooks are under way.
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
        if let Some(stack) = self.take_stack() {
            self.made.push((node, stack));
        }
    }

    pub fn edited(&mut self) {
        if self.edit.is_none() {
            self.edit = self.take_stack();
        }
    }

    /// The visited node's own replacement says most about the rule, and otherwise the first one does.
    pub fn replaced(&mut self, of_visited: bool, by: NodeId) {
        if self.replacement.is_none() || of_visited && !self.replaced_visited {
            let making = self.making_of(by);
            self.replacement = self.take_stack().map(|replacing| Replacement { making, replacing });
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
        let stacks = match self.replacement.clone() {
            Some(Replacement { making, replacing }) => [making, Some(replacing)],
            None => [self.edit.clone(), edited.and_then(|node| self.making_of(node))],
        };
        stacks.into_iter().flatten().find_map(|stack| self.names.name(&self.frames[stack]))
    }

    /// The last stack that made this node or asked for it.
    fn making_of(&self, node: NodeId) -> Option<Stack> {
        self.made.iter().rfind(|(own, _)| *own == node).map(|(_, stack)| stack.clone())
    }

    fn take_stack(&mut self) -> Option<Stack> {
        if !self.collecting {
            return None;
        }
        let start = self.frames.len();
        self.unwinder.as_mut()?.trace(&mut self.frames, |address| !self.names.is_driver(address));
        Some(start..self.frames.len())
    }
}
