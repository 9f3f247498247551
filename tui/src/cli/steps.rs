//! `gcndbg steps`

use std::fmt::Write;

use anyhow::Result;
use gcndbg_passes::{Assembly, Compilation, Failure, StepRef};
use gcndbg_sessions::{Checkpoints, StepSummary};
use serde::{Serialize, Serializer};

use super::options::Compile;
use super::{Status, open, output};
use crate::describe;

#[derive(Serialize)]
struct Printed<'a> {
    steps: Listed<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'a Failure>,
}

/// The steps to list. They are written one by one, since there may be millions.
struct Listed<'a> {
    compilation: &'a Compilation,
    only_changed: bool,
}

impl Listed<'_> {
    fn steps(&self) -> impl Iterator<Item = StepRef<'_>> {
        self.compilation.steps().filter(|step| !self.only_changed || step.ending().is_eventful())
    }
}

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.steps().map(StepSummary::from))
    }
}

pub fn run(compile: &Compile, only_changed: bool) -> Result<Status> {
    let mut investigation = open::recorded(compile, open::session(compile)?.session, Checkpoints::None)?;
    open::save_if_asked(compile, &mut investigation)?;
    let recording = investigation.recording();
    let listed = Listed { compilation: &recording.compilation, only_changed };
    if compile.general.json {
        output::print_json(&Printed { steps: listed, failure: recording.failure() });
    } else {
        let mut text = String::new();
        for step in listed.steps() {
            write!(text, "{:<13} {:<9} {}", step.kind().name(), describe::status(step), step.id())?;
            if let Some(rewrite) = step.rewrite() {
                write!(text, "  {}", rewrite.rule)?;
                rewrite.visit.iter().try_for_each(|visit| write!(text, "  (dagcombine {visit})"))?;
            }
            text.push('\n');
        }
        output::print(&text);
    }
    if !recording.setup.options.has_steps() {
        output::tell(&format!("note: {}", Assembly::NO_STEPS));
    }
    let status = output::conclude(recording.failure());
    // The process ends next, and freeing each step would only delay that.
    std::mem::forget(investigation);
    Ok(status)
}
