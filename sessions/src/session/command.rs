//! The actions of a user, as a session keeps them.

use std::fmt;

use gcndbg_exec::Criteria;
use gcndbg_passes::Options;
use gcndbg_passes::bisect::Verdict;
use serde::{Deserialize, Serialize};

use crate::{Digest, Judge, Position};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Compile with these options. Skipped steps stay skipped.
    Configure(Options),
    /// Turn off the step with this id.
    Skip(String),
    Unskip(String),
    /// Judge by these criteria from now on.
    Check(Criteria),
    /// Name the step that is wrong, and perhaps run LLVM's verifiers too.
    Blame {
        verify: bool,
    },
    /// Start a bisection with this judge, in place of any other.
    Bisect(Judge),
    /// Give the bisection a verdict.
    Mark(Mark),
    /// Take back the last mark.
    Unmark,
    EndBisection,
    Bookmark {
        step: String,
        note: String,
    },
    Unbookmark(String),
    /// Take back the last command that changed the setup, the bisection or the bookmarks.
    Undo,
    Redo,
    /// Move in the debugger. This calls for no work, and is not undone.
    Go(Position),
}

impl Command {
    /// The options that this has LLVM run with. Every kind is listed, so that a new one cannot escape the trust check.
    pub(crate) fn options(&self) -> Option<&Options> {
        match self {
            Self::Configure(options) => Some(options),
            Self::Go(position) => position.against.as_ref().map(|setup| &setup.options),
            Self::Skip(_)
            | Self::Unskip(_)
            | Self::Check(_)
            | Self::Blame { .. }
            | Self::Bisect(_)
            | Self::Mark(_)
            | Self::Unmark
            | Self::EndBisection
            | Self::Bookmark { .. }
            | Self::Unbookmark(_)
            | Self::Undo
            | Self::Redo => None,
        }
    }

    pub(crate) fn options_mut(&mut self) -> Option<&mut Options> {
        match self {
            Self::Configure(options) => Some(options),
            Self::Go(position) => position.against.as_mut().map(|setup| &mut setup.options),
            _ => None,
        }
    }
}

/// A verdict on one piece of assembly, whichever toggles led to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub assembly: Digest,
    pub verdict: Verdict,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configure(Options { asm: Some(assembly), .. }) => write!(f, "take {}", assembly.label()),
            Self::Configure(options) => {
                write!(f, "compile for {}", options.cpu.as_deref().unwrap_or("the module's subtarget"))?;
                options.workarounds.iter().try_for_each(|workaround| write!(f, ", with {workaround}"))
            }
            Self::Skip(id) => write!(f, "turn off {id}"),
            Self::Unskip(id) => write!(f, "turn on {id}"),
            Self::Check(_) => write!(f, "check"),
            Self::Blame { .. } => write!(f, "blame"),
            Self::Bisect(_) => write!(f, "bisect"),
            Self::Mark(mark) => write!(f, "mark as {}", mark.verdict.name()),
            Self::Unmark => write!(f, "take back a mark"),
            Self::EndBisection => write!(f, "end the bisection"),
            Self::Bookmark { step, .. } => write!(f, "bookmark {step}"),
            Self::Unbookmark(step) => write!(f, "remove the bookmark on {step}"),
            Self::Undo => write!(f, "undo"),
            Self::Redo => write!(f, "redo"),
            Self::Go(position) => write!(f, "go to {}", position.step.as_deref().unwrap_or("the start")),
        }
    }
}
