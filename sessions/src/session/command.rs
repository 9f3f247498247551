//! The actions of a user, as a session keeps them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use gcndbg_exec::Criteria;
use gcndbg_passes::Options;
use gcndbg_passes::bisect::Verdict;
use gcndbg_passes::dag::NodeId;
use serde::{Deserialize, Serialize};

use crate::{Digest, Judge, Setup};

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
    /// Start a bisection with this judge, in position of any other.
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

/// What the user is looking at in the debugger.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The id of the selected step.
    pub step: Option<String>,
    /// Whether the steps that changed nothing are listed.
    pub show_unchanged: bool,
    /// The node that the user has picked in the step's DAG.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeId>,
    /// The other side of the comparison that is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Setup>,
    /// Where the program stands, while the user steps through it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunPlace>,
    /// By the id of a step, the lines of its listing at which a run stops. They count from 1.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub breakpoints: BTreeMap<String, BTreeSet<usize>>,
}

/// A moment in a run of the program, on the input that the verdict is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunPlace {
    pub runner: Runner,
    /// How many instructions it has behind it. Without that, it stands where it goes wrong, or else at its start.
    pub taken: Option<usize>,
    pub lane: usize,
}

/// Whose way through the program is followed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    /// A wave of the final code, by its number in the launch. Without a kernel or a number, it is the one that goes wrong.
    Wave { kernel: Option<String>, number: Option<usize> },
    /// A work-item of the program after the selected step, by its global id.
    WorkItem(Vec<u32>),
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
