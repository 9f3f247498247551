//! One thing that LLVM did.

use serde::{Deserialize, Serialize};

use crate::Name;
use crate::dag::{NodeId, Value};

/// A moment in a compilation. It advances with each pass's beginning and end, each block's DAG and each visit of a
/// combiner, so two compilations agree on it for as long as they do the same. To name a step under other toggles, use
/// its id.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tick(pub u64);

/// What is known of a step when it begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The last part of the step's id, such as `combine1`. The id of the step that it lies in comes before that.
    pub place: Name,
    pub tick: Tick,
    pub subject: Subject,
}

/// What is known of a step when it ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    /// Whether the content differs from before, whatever the pass itself claims.
    pub changed: bool,
    /// Whether it can be turned off.
    pub optional: bool,
    /// Whether it was turned off. Instruction selection then still runs, as at -O0.
    pub skipped: bool,
    /// Whether LLVM failed in it.
    pub failed: bool,
    /// The moment at which a pass or a GlobalISel combine had done its work.
    pub tick: Option<Tick>,
}

impl Ending {
    /// Whether the step is worth showing to someone who hides those that did nothing.
    pub fn is_eventful(self) -> bool {
        self.changed || self.skipped || self.failed
    }
}

/// What a step is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Pass(Pass),
    Phase {
        block: Name,
        phase: Phase,
    },
    Rewrite(Rewrite),
    /// The printing of the assembly.
    Emit,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// The name that `-stop-after` takes, or `opt`'s name in the middle end.
    pub name: Name,
    /// LLVM's description, such as "SI Peephole SDWA".
    pub title: Name,
    /// Absent for a pass over the whole module.
    pub function: Option<Name>,
    /// Whether it works on machine IR.
    pub machine: bool,
    /// Whether it is part of the `--passes` pipeline, and not of the backend.
    pub middle_end: bool,
}

impl Pass {
    /// The title of SelectionDAG's instruction selection.
    pub const SELECTION: &str = "AMDGPU DAG->DAG Pattern Instruction Selection";

    /// Whether it is SelectionDAG's instruction selection. It goes by the title, since old releases print no name.
    pub fn is_selection(&self) -> bool {
        self.title == Self::SELECTION
    }
}

/// A stage in the life of one block's DAG.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    Build,
    Combine1,
    LegalizeTypes,
    CombineAfterTypes,
    LegalizeVectors,
    CombineAfterVectors,
    Legalize,
    Combine2,
    Select,
    Schedule,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Combine1 => "combine1",
            Self::LegalizeTypes => "legalize-types",
            Self::CombineAfterTypes => "combine-lt",
            Self::LegalizeVectors => "legalize-vectors",
            Self::CombineAfterVectors => "combine-lv",
            Self::Legalize => "legalize",
            Self::Combine2 => "combine2",
            Self::Select => "select",
            Self::Schedule => "schedule",
        }
    }

    pub fn is_combine(self) -> bool {
        matches!(self, Self::Combine1 | Self::CombineAfterTypes | Self::CombineAfterVectors | Self::Combine2)
    }
}

/// The work on one node or generic instruction: a combine, a legalization or a selection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub kind: StepKind,
    /// The opcode that the visited node had before.
    pub opcode: Name,
    /// What the visited node defines: `t12: i32`, or `%7` in GlobalISel.
    pub defines: Name,
    /// The visited node. Absent in GlobalISel, and where it could not be told.
    pub visited: Option<NodeId>,
    /// The LLVM functions that did it, outermost first, or the instruction that selection chose.
    pub rule: Name,
    /// The value of LLVM's `dagcombine` counter.
    pub visit: Option<u64>,
    /// In GlobalISel, what the combiner's `-disable-rule` flag takes.
    pub rule_number: Option<u32>,
    pub replacements: Vec<Replacement>,
}

impl Rewrite {
    /// The visited node, as in `t12: i32 = or`.
    pub fn node(&self) -> String {
        if self.defines.is_empty() { self.opcode.to_string() } else { format!("{} = {}", self.defines, self.opcode) }
    }
}

/// A value of the DAG whose users were all given another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    pub from: Value,
    pub to: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    IrPass,
    MachinePass,
    DagPhase,
    DagCombine,
    Legalize,
    Isel,
    GiselCombine,
    Emit,
}

impl StepKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::IrPass => "ir-pass",
            Self::MachinePass => "machine-pass",
            Self::DagPhase => "dag-phase",
            Self::DagCombine => "dag-combine",
            Self::Legalize => "legalize",
            Self::Isel => "isel",
            Self::GiselCombine => "gisel-combine",
            Self::Emit => "emit",
        }
    }

    pub fn is_pass(self) -> bool {
        matches!(self, Self::IrPass | Self::MachinePass)
    }

    pub fn is_combine(self) -> bool {
        matches!(self, Self::DagCombine | Self::GiselCombine)
    }
}
