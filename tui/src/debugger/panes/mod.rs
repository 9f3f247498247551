//! The panes, and the scrolling text that most of them are made of.

mod compare;
mod content;
mod dag;
mod document;
mod gcn;
mod outline;
mod picture;
mod step;
mod text;
mod tree;
mod viewport;

use std::collections::HashMap;

use gcndbg_sessions::Trail;

pub use compare::ComparePane;
pub use dag::Walk;
pub use document::LineKey;
pub use gcn::GcnPane;
pub use step::{DagLayout, StepPane};
pub use text::TextPane;
pub use tree::StepTree;
pub use viewport::{Motion, Viewport};

/// What stands out in every pane.
#[derive(Clone, Copy)]
pub struct Emphasis<'a> {
    pub trail: Option<&'a Trail>,
    /// Empty for none.
    pub search: &'a str,
    /// What the chosen work-item sees on each line.
    pub values: Option<&'a HashMap<LineKey, String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Steps,
    Step,
    Gcn,
    /// It takes the place of the others while it is open.
    Compare,
}

impl Pane {
    pub fn next(self) -> Self {
        match self {
            Self::Steps => Self::Step,
            Self::Step => Self::Gcn,
            Self::Gcn | Self::Compare => Self::Steps,
        }
    }
}
