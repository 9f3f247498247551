//! The panes: the tree of steps, the selected step, the emitted code, a view beside a listing, and a comparison.
//!
//! Each pane is a type that owns what it shows. On every tick its `update` compares that with what is selected, and
//! loads the difference in the background. [`Panes`] holds them all, with the focus and the layout, and keeps the
//! user's place in step with the session's.

mod aside;
mod compare;
mod content;
mod dag;
mod document;
mod gcn;
mod layout;
mod navigate;
mod outline;
mod paint;
mod picture;
mod same;
mod step;
mod text;
mod tree;
mod viewport;

use std::collections::HashMap;

use gcndbg_passes::{StepIndex, StepRef};
use gcndbg_sessions::{Anchor, Command, Investigation, Position, Trail};
use ratatui::layout::Rect;

use aside::Asides;
pub use aside::{Aside, EdgeWalk, RunKey, Watched};
use compare::ComparePane;
pub use dag::Walk;
pub use document::LineKey;
use gcn::GcnPane;
pub use same::Same;
use step::StepPane;
use text::TextPane;
use tree::StepTree;
pub use viewport::{Motion, Viewport};

#[derive(Default)]
pub struct Panes {
    tree: StepTree,
    step: StepPane,
    gcn: GcnPane,
    compare: ComparePane,
    asides: Asides,
    /// Which of the three has the keys while there is no comparison. A view stands beside this one's listing.
    focus: Pane,
    /// Whether the focused pane has the whole screen.
    is_zoomed: bool,
    /// Whether diffs have two columns.
    is_side_by_side: bool,
    /// Where each pane was last drawn.
    areas: Vec<(Pane, Rect)>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Tree,
    Step,
    Gcn,
    /// The view beside a listing.
    Aside,
    /// A comparison, which takes the place of the others while it is open.
    Compare,
}

/// What the features want to stand out in a pane.
#[derive(Clone, Copy)]
pub struct Emphasis<'a> {
    pub trail: Option<&'a Trail>,
    /// The text that is searched for. Empty for none.
    pub search: &'a str,
    /// What the chosen work-item sees on each line.
    pub values: Option<&'a HashMap<LineKey, String>>,
}

/// The session knows whether a comparison is open, so that it opens again with it.
pub fn is_comparing(investigation: &Investigation) -> bool {
    investigation.session().position().against.is_some()
}

impl Panes {
    /// Lets each pane load what it lacks. Returns whether anything changed.
    pub fn update(&mut self, investigation: &mut Investigation, trail: Option<&Trail>) -> bool {
        let selected = self.selected(investigation);
        let mut changed = self.compare.update(investigation);
        changed |= self.step.update(investigation, selected, self.is_side_by_side, trail);
        changed |= self.gcn.update(investigation, selected, self.is_side_by_side);
        changed | self.update_aside(investigation)
    }

    pub fn is_loading(&self) -> bool {
        self.step.is_decoding() || self.gcn.is_loading() || self.compare.is_loading() || self.asides.is_loading()
    }

    /// Drops what names steps by their position, when another recording is shown.
    pub fn forget_recording(&mut self) {
        self.tree.outline.folds.clear();
        self.step.pinned = None;
    }

    pub fn selected<'a>(&self, investigation: &'a Investigation) -> Option<StepRef<'a>> {
        self.tree.selected(&investigation.recording().compilation)
    }

    /// The pane that has the keys.
    pub fn focused(&self, investigation: &Investigation) -> Pane {
        match self.aside(investigation) {
            _ if is_comparing(investigation) => Pane::Compare,
            Some(_) if self.asides.is_listing_focused => self.code_pane(),
            Some(_) => Pane::Aside,
            None => self.focus,
        }
    }

    /// The pane whose listing a view stands beside.
    fn code_pane(&self) -> Pane {
        if self.focus == Pane::Gcn { Pane::Gcn } else { Pane::Step }
    }

    /// The pane that has the keys unless there is a comparison.
    pub fn focus(&self) -> Pane {
        self.focus
    }

    pub fn shows_dag(&self) -> bool {
        self.step.dag.is_some()
    }

    pub fn shows_unchanged(&self) -> bool {
        self.tree.outline.show_unchanged
    }

    pub fn has_pinned_node(&self) -> bool {
        self.step.pinned.is_some()
    }

    /// The cursor's line in the focused pane. In the tree, that is the step's id.
    pub fn line(&self, investigation: &Investigation) -> Option<String> {
        match self.focused(investigation) {
            Pane::Tree => self.selected(investigation).map(StepRef::id),
            pane => self.text(pane).row().map(|row| row.main().text.trim().to_owned()),
        }
    }

    /// The number in the assembly of the line at which the GCN's cursor is.
    pub fn gcn_line(&self) -> Option<usize> {
        self.gcn.line_number()
    }

    pub fn go_to_gcn_lines(&mut self, numbers: &[usize]) {
        self.focus = Pane::Gcn;
        self.gcn.go_to_lines(numbers);
    }

    /// Scrolls the GCN to a line, and leaves the focus where it is.
    pub fn reveal_gcn_line(&mut self, number: usize) {
        self.gcn.go_to_lines(&[number]);
    }

    /// Scrolls the selected step to a text, once it is shown.
    pub fn reveal_in_step(&mut self, text: String) {
        self.step.sought = Some(text);
    }

    /// All the text of the focused pane. In the tree, that of the selected step.
    pub fn listing(&self, investigation: &Investigation) -> String {
        self.text(self.focused(investigation)).document.text()
    }

    /// The line of code that the user means, with what it stands for. Nothing while it may be about to change.
    pub fn anchored_line(&self) -> Option<(Anchor, String)> {
        if self.step.is_loading() || self.gcn.is_loading() {
            return None;
        }
        let cell = self.text(self.focus).row()?.main();
        Some((cell.anchor.clone()?, cell.text.clone()))
    }

    /// A pane's text. The tree has none, so the selected step's stands in for it.
    fn text(&self, pane: Pane) -> &TextPane {
        match pane {
            Pane::Tree | Pane::Step => &self.step.text,
            Pane::Gcn => &self.gcn.text,
            Pane::Aside => self.text(self.code_pane()),
            Pane::Compare => &self.compare.text,
        }
    }

    fn text_mut(&mut self, pane: Pane) -> &mut TextPane {
        match pane {
            Pane::Tree | Pane::Step => &mut self.step.text,
            Pane::Gcn => &mut self.gcn.text,
            Pane::Aside => self.text_mut(self.code_pane()),
            Pane::Compare => &mut self.compare.text,
        }
    }

    /// Selects the step with this id, or the nearest to it.
    pub fn go_to(&mut self, id: String, investigation: &mut Investigation) {
        let place = Position { step: Some(id), node: None, ..investigation.session().position().clone() };
        investigation.apply(Command::Go(place));
        self.return_to_place(investigation);
    }

    pub fn go_to_step(&mut self, index: StepIndex, investigation: &mut Investigation) {
        if let Some(step) = investigation.recording().compilation.get(index) {
            self.go_to(step.id(), investigation);
        }
    }

    /// Selects the session's step or the nearest to it. If the session has none, selects the step at which LLVM failed.
    pub fn return_to_place(&mut self, investigation: &Investigation) {
        let recording = investigation.recording();
        let place = investigation.session().position();
        let failed = recording.failure().and_then(|failure| failure.step.as_deref());
        let wanted = place.step.as_deref().or(failed).and_then(|id| recording.compilation.find_nearest(id));
        if let Some(build) = wanted.and_then(StepRef::build)
            && let Some(node) = place.node
        {
            self.step.pinned = Some(step::PinnedNode { built_by: build.index, node });
        }
        self.tree.outline.show_unchanged = place.show_unchanged;
        self.tree.select(&recording.compilation, wanted);
    }

    /// Tells the session where the user is.
    pub fn remember_place(&self, investigation: &mut Investigation) {
        let Some(step) = self.selected(investigation) else { return };
        let built_by = step.build().map(|build| build.index);
        let old = investigation.session().position();
        let place = Position {
            step: Some(step.id()),
            show_unchanged: self.shows_unchanged(),
            node: self.step.pinned.filter(|pinned| Some(pinned.built_by) == built_by).map(|pinned| pinned.node),
            ..old.clone()
        };
        if place != *old {
            investigation.apply(Command::Go(place));
        }
    }
}
