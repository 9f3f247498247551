//! Moving about in the focused pane.

use super::App;
use super::actions::Action;
use super::panes::{DagLayout, Motion, Pane, TextPane, Walk};

const DEEPEST: usize = 8;

impl App {
    /// The text of the pane that has the focus, unless that is the tree.
    pub(super) fn focused_text(&mut self) -> Option<&mut TextPane> {
        match self.focused() {
            Pane::Steps => None,
            Pane::Step => Some(&mut self.step.text),
            Pane::Gcn => Some(&mut self.gcn.text),
            Pane::Compare => Some(&mut self.compare.text),
        }
    }

    pub(super) fn go(&mut self, motion: Motion) {
        match self.focused_text() {
            Some(text) => text.go(motion),
            None => self.tree.go(&self.investigation.recording().compilation, motion),
        }
        self.after_move();
    }

    pub(super) fn sideways(&mut self, right: bool) {
        let compilation = &self.investigation.recording().compilation;
        match self.focused() {
            Pane::Steps if right => self.tree.unfold(compilation),
            Pane::Steps => self.tree.fold(compilation),
            Pane::Step if self.step.dag.is_some() => self.walk(if right { Walk::ToUser } else { Walk::ToOperand }),
            _ => self.perform(Action::Scroll { right }),
        }
        self.after_move();
    }

    pub(super) fn jump_to_change(&mut self, forward: bool) {
        match self.focused_text() {
            Some(text) => text.jump_to_change(forward),
            None => self.tree.jump(&self.investigation.recording().compilation, forward),
        }
        self.after_move();
    }

    pub(super) fn walk(&mut self, walk: Walk) {
        let (from, reach) = (self.step.selected_node(), self.step.reach);
        let to = self.step.dag.as_mut().zip(from).and_then(|(dag, from)| dag.walk(from, walk, reach));
        if !to.is_some_and(|node| self.step.select_node(node)) {
            return self.say("There is no node that way. Constants are written inside their users.");
        }
        self.focus = Pane::Step;
        self.after_move();
    }

    pub(super) fn after_move(&mut self) {
        if self.focused() == Pane::Step {
            self.step.pin();
        }
        self.remember_place();
    }

    pub(super) fn change_depth(&mut self, deeper: bool) {
        let depth = self.step.reach.depth;
        self.step.reach.depth = (if deeper { depth + 1 } else { depth - 1 }).clamp(1, DEEPEST);
    }

    /// For a DAG, goes round the graph, the listing and both. Elsewhere, switches the layout of diffs.
    pub(super) fn next_view(&mut self) {
        if self.step.dag.is_none() || self.focus == Pane::Gcn {
            self.side_by_side = !self.side_by_side;
            return;
        }
        let cramped = !self.step.has_room_for_both();
        self.step.layout = match self.step.layout {
            DagLayout::Both => DagLayout::Graph,
            DagLayout::Graph if cramped => DagLayout::Both,
            DagLayout::Graph => DagLayout::Listing,
            DagLayout::Listing => DagLayout::Both,
        };
        if cramped {
            // A graph is no use in a corner of a small screen.
            self.zoomed = self.step.layout == DagLayout::Graph;
            self.focus = if self.zoomed { Pane::Step } else { Pane::Steps };
        }
    }
}
