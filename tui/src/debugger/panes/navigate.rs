//! Moving between the panes and within the focused one, and changing how they show things.

use gcndbg_sessions::{Investigation, Trail};
use ratatui::layout::Position;

use super::step::DagLayout;
use super::viewport::cycled;
use super::{Motion, Pane, Panes, Walk};
use crate::debugger::request::Request;

/// The most levels of operands and users that the graph shows.
const DEEPEST: usize = 8;

impl Panes {
    pub fn set_focus(&mut self, pane: Pane) {
        self.focus = pane;
    }

    pub fn focus_next(&mut self, forward: bool, investigation: &Investigation) {
        if self.aside(investigation).is_some() {
            self.asides.is_listing_focused ^= true;
            return;
        }
        self.focus = cycled(&[Pane::Tree, Pane::Step, Pane::Gcn], self.focus, forward).unwrap_or_default();
    }

    /// Gives the keys to the pane at this point of the screen, and returns whether there is one.
    pub fn focus_at(&mut self, position: Position) -> bool {
        let Some(&(pane, _)) = self.areas.iter().find(|(_, area)| area.contains(position)) else { return false };
        self.asides.is_listing_focused = pane != Pane::Aside;
        if !matches!(pane, Pane::Compare | Pane::Aside) {
            self.focus = pane;
        }
        true
    }

    pub fn go(&mut self, motion: Motion, investigation: &mut Investigation) {
        match self.focused(investigation) {
            Pane::Tree => self.tree.go(&investigation.recording().compilation, motion),
            Pane::Aside => self.go_in_aside(motion, investigation),
            pane => self.text_mut(pane).go(motion),
        }
        self.after_move(investigation);
    }

    /// Moves among the steps, whichever pane has the focus.
    pub fn go_in_tree(&mut self, motion: Motion, investigation: &mut Investigation) {
        self.tree.go(&investigation.recording().compilation, motion);
        self.remember_place(investigation);
    }

    /// Moves the cursor to a click in the focused pane. In a DAG, a box or a node's name leads to that node.
    pub fn click(&mut self, position: Position, investigation: &mut Investigation) {
        self.go(Motion::ToPoint(position), investigation);
        if self.focused(investigation) == Pane::Step
            && let Some(node) = self.step.node_at(position)
        {
            self.step.select_node(node);
            self.after_move(investigation);
        }
    }

    /// What the left and right arrows do: fold in the tree, walk in a DAG, and scroll elsewhere.
    pub fn go_sideways(&mut self, right: bool, investigation: &mut Investigation) -> Request {
        let compilation = &investigation.recording().compilation;
        let mut request = Request::Nothing;
        match self.focused(investigation) {
            Pane::Tree if right => self.tree.unfold(compilation),
            Pane::Tree => self.tree.fold(compilation),
            Pane::Step if self.shows_dag() => {
                request = self.walk(if right { Walk::ToUser } else { Walk::ToOperand }, investigation);
            }
            _ => self.scroll_sideways(right, investigation),
        }
        self.after_move(investigation);
        request
    }

    pub fn scroll_sideways(&mut self, right: bool, investigation: &Investigation) {
        self.text_mut(self.focused(investigation)).scroll_sideways(right);
    }

    pub fn jump_to_change(&mut self, forward: bool, investigation: &mut Investigation) {
        match self.focused(investigation) {
            Pane::Tree => self.tree.jump(&investigation.recording().compilation, forward),
            pane => self.text_mut(pane).jump_to_change(forward),
        }
        self.after_move(investigation);
    }

    /// Goes to the next or the previous match in the focused pane, and returns whether there is one.
    pub fn search(&mut self, text: &str, forward: bool, investigation: &mut Investigation) -> bool {
        let is_found = match self.focused(investigation) {
            Pane::Tree => self.tree.search(&investigation.recording().compilation, text, forward),
            pane => self.text_mut(pane).search(text, forward),
        };
        if is_found {
            self.after_move(investigation);
        }
        is_found
    }

    /// Selects a neighbour of the selected node.
    pub fn walk(&mut self, walk: Walk, investigation: &mut Investigation) -> Request {
        if !self.step.walk(walk) {
            return Request::say("There is no node that way. Constants are written inside their users.");
        }
        self.focus = Pane::Step;
        self.after_move(investigation);
        Request::Nothing
    }

    /// Lets each step pick its own node again.
    pub fn unpin_node(&mut self, investigation: &mut Investigation) {
        self.step.pinned = None;
        self.remember_place(investigation);
    }

    pub fn reveal_trail_in_step(&mut self, trail: &Trail) {
        self.step.text.go_to_trail(trail);
    }

    /// Returns whether the trail reaches the emitted code.
    pub fn reveal_trail_in_gcn(&mut self, trail: &Trail) -> bool {
        self.gcn.text.go_to_trail(trail)
    }

    /// Ends a comparison, at the first step in which its sides differ.
    pub fn go_to_parting(&self) -> Request {
        let Some(id) = self.compare.parting.clone() else { return Request::Nothing };
        Request::Several(vec![Request::CompareWith(None), Request::Focus(Pane::Tree), Request::GoTo(id)])
    }

    fn after_move(&mut self, investigation: &mut Investigation) {
        if self.focused(investigation) == Pane::Step {
            self.step.pin();
        }
        self.remember_place(investigation);
    }

    pub fn toggle_zoom(&mut self) {
        self.is_zoomed = !self.is_zoomed;
    }

    /// Shows or hides the steps that changed nothing.
    pub fn toggle_unchanged(&mut self, investigation: &mut Investigation) {
        self.tree.outline.show_unchanged = !self.shows_unchanged();
        self.remember_place(investigation);
        self.return_to_place(investigation);
    }

    /// Shows or hides the words that nearly every line of machine IR has.
    pub fn toggle_details(&mut self) {
        self.step.text.shows_details ^= true;
    }

    pub fn toggle_chains(&mut self) {
        self.step.reach.chains = !self.step.reach.chains;
    }

    pub fn change_depth(&mut self, deeper: bool) {
        let depth = self.step.reach.depth;
        self.step.reach.depth = (if deeper { depth + 1 } else { depth - 1 }).clamp(1, DEEPEST);
    }

    /// For a DAG, goes round the graph, the listing and both. Elsewhere, switches the layout of diffs.
    pub fn next_view(&mut self) {
        if !self.shows_dag() || self.focus == Pane::Gcn {
            self.is_side_by_side = !self.is_side_by_side;
            return;
        }
        let is_cramped = !self.step.has_room_for_both();
        self.step.layout = match self.step.layout {
            DagLayout::Both => DagLayout::Graph,
            DagLayout::Graph if is_cramped => DagLayout::Both,
            DagLayout::Graph => DagLayout::Listing,
            DagLayout::Listing => DagLayout::Both,
        };
        if is_cramped {
            // A graph is no use in a corner of a small screen.
            self.is_zoomed = self.step.layout == DagLayout::Graph;
            self.focus = if self.is_zoomed { Pane::Step } else { Pane::Tree };
        }
    }
}
