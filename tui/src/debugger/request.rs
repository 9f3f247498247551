//! What a feature, a window or a background job asks of the rest of the debugger.
//!
//! None of them can reach `App`. Each returns a [`Request`], and `App::carry_out` does it. For example, `m` makes
//! `bookmarks::toggle` return `Apply(Command::Bookmark { .. })`, and each row of the finder holds a `GoToStep`.

use std::path::PathBuf;

use gcndbg_passes::StepIndex;
use gcndbg_sessions::{Command, Setup};

use super::actions::KeyAction;
use super::features::follow::Followed;
use super::job::BackgroundJob;
use super::message::Message;
use super::overlays::Overlay;
use super::panes::{Pane, Watched};

/// Large contents are boxed, because the finder holds a request for each step of the compilation.
pub enum Request {
    Nothing,
    /// Carries these out in order.
    Several(Vec<Request>),
    /// Does what the key for this action does.
    Perform(KeyAction),
    Show(Message),
    Open(Box<Overlay<Request>>),
    /// Waits for this job, and cancels any earlier one.
    Await(Box<BackgroundJob>),
    /// Changes the session, which then has unsaved work.
    Apply(Box<Command>),
    /// Changes the session in a way that is not worth a question on the way out.
    ApplyUncounted(Box<Command>),
    /// Shows the session's compilation beside that of this setup, or ends the comparison.
    CompareWith(Option<Box<Setup>>),
    Focus(Pane),
    /// Selects the step with this id, or the nearest to it.
    GoTo(String),
    GoToStep(StepIndex),
    /// Lights up this text in every pane.
    Highlight(String),
    /// Scrolls the selected step to this text.
    RevealInStep(String),
    /// Scrolls the GCN to the line with this number.
    RevealInGcn(usize),
    /// Shows this memory in a run, or none.
    Watch(Option<Watched>),
    /// Goes to the next step that touches this text.
    RunTo(String),
    /// Goes to the step that brings this text in.
    GoToFirstAppearance(String),
    ShowTrail(Box<Followed>),
    /// Shows the values that the work-item with these coordinates sees, or stops showing any.
    ShowValues(Option<Vec<u32>>),
    /// Turns a workaround on or off. The text is what `--with` takes.
    ToggleWorkaround(String),
    /// Puts this text on the clipboard.
    Copy(String),
    /// Saves the session in this file, or else in the one that it has.
    Save {
        path: Option<PathBuf>,
        then_quit: bool,
    },
    Leave(Leave),
}

/// Why the debugger wants to give up the terminal.
pub enum Leave {
    Quit,
    Suspend,
    /// The input cannot be compiled at all, for this reason.
    Refuse(String),
}

impl Request {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Show(Message::plain(text))
    }

    pub fn complain(text: impl ToString) -> Self {
        Self::Show(Message::alarming(text))
    }
}

impl From<Command> for Request {
    fn from(command: Command) -> Self {
        Self::Apply(Box::new(command))
    }
}

impl From<Overlay<Request>> for Request {
    fn from(overlay: Overlay<Request>) -> Self {
        Self::Open(Box::new(overlay))
    }
}
