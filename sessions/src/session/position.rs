//! Where the user stands in the debugger, as a session keeps it.

use std::collections::{BTreeMap, BTreeSet};

use gcndbg_passes::dag::NodeId;
use serde::{Deserialize, Serialize};

use crate::Setup;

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
