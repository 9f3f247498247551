//! The three panes, and the scrolling text that two of them are made of.

mod document;
mod gcn;
mod step;
mod text;
mod tree;
mod viewport;

pub use gcn::GcnPane;
pub use step::StepPane;
pub use text::TextPane;
pub use tree::StepTree;
pub use viewport::{Motion, Viewport};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Steps,
    Step,
    Gcn,
}

impl Pane {
    pub fn next(self) -> Self {
        match self {
            Self::Steps => Self::Step,
            Self::Step => Self::Gcn,
            Self::Gcn => Self::Steps,
        }
    }
}
