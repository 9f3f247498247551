//! `gcndbg steps`

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Error, Result};
use gcndbg_driver::Cancel;
use gcndbg_passes::listing::Pressure;
use gcndbg_passes::{Assembly, Compilation, Failure, StepIndex, StepRef};
use gcndbg_sessions::{Checkpoints, StepSummary};
use serde::{Serialize, Serializer};

use super::options::Compile;
use super::{Status, compilation, open, output, save};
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
    pressures: HashMap<StepIndex, Pressure>,
}

#[derive(Serialize)]
struct ListedStep<'a> {
    #[serde(flatten)]
    summary: StepSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pressure: Option<&'a Pressure>,
}

impl Listed<'_> {
    fn steps(&self) -> impl Iterator<Item = StepRef<'_>> {
        self.compilation.steps().filter(|step| !self.only_changed || step.ending().is_eventful())
    }
}

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let listed = |step: StepRef| ListedStep { summary: step.into(), pressure: self.pressures.get(&step.index) };
        serializer.collect_seq(self.steps().map(listed))
    }
}

pub fn run(compile: &Compile, only_changed: bool, with_pressure: bool) -> Result<Status> {
    let mut investigation = compilation::recorded(compile, open::session(compile)?.session, Checkpoints::None)?;
    save::if_asked(compile, &mut investigation)?;
    let recording = investigation.recording();
    let measured = if with_pressure { recording.pressure_by_pass(None, &Cancel::default()) } else { Ok(Vec::new()) };
    let pressures = measured.map_err(Error::msg)?.into_iter().map(|pass| (pass.step, pass.peak)).collect();
    let listed = Listed { compilation: &recording.compilation, only_changed, pressures };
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
            listed.pressures.get(&step.index).iter().try_for_each(|pressure| write!(text, "  {pressure}"))?;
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
