//! A rule of the hardware or of the runtime that code has broken.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The lines of the assembly that it is about, counted from 1. The one that goes wrong comes last.
    pub lines: Vec<usize>,
    /// What is wrong, as a sentence without its full stop.
    pub text: String,
    /// Whether the sources disagree on the rule, so that it cannot make code `wrong`.
    #[serde(rename = "disputed")]
    pub is_disputed: bool,
    /// Which work of a compiler keeps the rule, where one does.
    #[serde(skip)]
    pub duty: Option<Duty>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// No wait on a counter covers an access.
    Wait,
    /// Two instructions are too close together.
    Hazard,
    /// No barrier lies between the accesses of two waves.
    Race,
    Cache,
    /// The code needs more than its descriptor asks for, or its metadata is untrue.
    Descriptor,
    Encoding,
    /// It goes where there is no memory, or no code.
    Access,
    Hang,
}

/// The parts of a compiler's work that keep rules of timing and of the runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    CacheControl,
    Waits,
    Padding,
    /// gfx12's waits between a write of an SGPR and its use.
    SgprWaits,
    Descriptor,
}

impl Finding {
    pub fn new(kind: FindingKind, lines: impl IntoIterator<Item = Option<usize>>, text: String) -> Self {
        let duty = match kind {
            FindingKind::Wait => Some(Duty::Waits),
            FindingKind::Hazard => Some(Duty::Padding),
            FindingKind::Cache => Some(Duty::CacheControl),
            FindingKind::Descriptor => Some(Duty::Descriptor),
            FindingKind::Race | FindingKind::Encoding | FindingKind::Access | FindingKind::Hang => None,
        };
        Self { kind, lines: lines.into_iter().flatten().collect(), text, is_disputed: false, duty }
    }
}
