//! Reaches each goal of the worker's protocol by running the compiler with the flags for it.

use std::ops::ControlFlow;

use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::{Event, Goal, Job, Output};
use gcndbg_passes::{Change, Failure, FailureKind, Pass, Toggles, Workaround};

use crate::Abort;
use crate::host::Linked;
use crate::programs::{Programs, cannot};
use crate::runner::{Flags, Runner};
use crate::steps::skips::Recording;

/// The jobs on one module with one set of options.
pub struct Jobs<'a> {
    linked: Linked<'a>,
    runner: Runner,
    /// Those that suit the subtarget.
    workarounds: Vec<Workaround>,
    /// The latest, which serves each job that skips the same steps.
    recording: Option<Recording>,
}

impl<'a> Jobs<'a> {
    pub fn new(linked: Linked<'a>, runner: Runner, workarounds: Vec<Workaround>) -> Self {
        Self { linked, runner, workarounds, recording: None }
    }

    pub fn answer(&mut self, job: &Job) -> Result<Outcome, Abort> {
        self.runner.time_limit = job.time_limit;
        let host = self.linked.host;
        let toggles = &job.toggles;
        match &job.goal {
            Goal::Text => self.text(toggles),
            Goal::Assembly | Goal::Preview(_) => self.compile(toggles, None),
            Goal::Object => self.compile(toggles, Some("-filetype=obj")),
            Goal::Verify => self.verify(toggles),
            Goal::Record { .. } => {
                let Recording { steps, outcome, .. } = self.recording(toggles)?;
                steps.send(&toggles.skips, outcome.is_ok(), |record| host.send(&Event::Record(record)));
                Ok(outcome.clone())
            }
            Goal::Inspect { ticks, .. } => self.programs(toggles)?.inspect(ticks),
            Goal::Examine { tick, kernel, forms } => self.programs(toggles)?.examine(*tick, kernel, forms),
            _ => Ok(cannot("values can be followed only through the built-in LLVM")),
        }
    }

    /// A recording with these toggles' steps skipped. It is made unless the latest will do.
    fn recording(&mut self, toggles: &Toggles) -> Result<&Recording, Abort> {
        let is_vetoed = |pass: &Pass| {
            let covering = self.workarounds.iter().filter(|each| each.covers(pass.function.as_deref()));
            let mut changes = covering.flat_map(|each| &each.changes);
            changes.any(|change| matches!(change, Change::Pass(name) if *name == pass.name))
        };
        let recording = match self.recording.take() {
            Some(recording) if recording.holds_for(&toggles.skips) => recording,
            _ => Recording::make(self.linked, &self.runner, &toggles.skips, is_vetoed)?,
        };
        Ok(self.recording.insert(recording))
    }

    fn programs(&mut self, toggles: &Toggles) -> Result<Programs<'_>, Abort> {
        let flags = self.flags(toggles)?;
        self.recording(toggles)?;
        let steps = &self.recording.as_ref().expect("it has just been made").steps;
        Ok(Programs { linked: self.linked, steps, compiler: Some((&self.runner, flags)) })
    }

    /// The flags that turn off what the toggles and the workarounds do.
    fn flags(&mut self, toggles: &Toggles) -> Result<Flags, Abort> {
        let mut changes = self.workarounds.iter().flat_map(|each| &each.changes);
        let vetoes_a_pass = changes.any(|change| matches!(change, Change::Pass(_)));
        if *toggles == Toggles::default() && !vetoes_a_pass {
            return Ok(Flags::default());
        }
        let skips_single_passes = self.runner.llc.skips_single_passes();
        Ok(self.recording(toggles)?.flags(toggles, skips_single_passes))
    }

    /// The module as llc gets it.
    fn text(&mut self, toggles: &Toggles) -> Result<Outcome, Abort> {
        let flags = self.flags(toggles)?;
        Ok(self.runner.run_middle_end(&flags, &mut |_| ControlFlow::Continue(()))?.outcome)
    }

    fn compile(&mut self, toggles: &Toggles, extra_flag: Option<&str>) -> Result<Outcome, Abort> {
        let flags = self.flags(toggles)?;
        let mut all_flags = flags.clone();
        all_flags.llc.extend(extra_flag.map(String::from));
        let run = match &self.recording {
            Some(Recording { outcome: Ok(_), .. }) => self.runner.run_quietly(&all_flags)?,
            _ => self.runner.run(&all_flags, |_| ControlFlow::Continue(()))?,
        };
        Ok(match run.outcome {
            Ok(output) => {
                let unmatched = self.recording.as_ref().map(|each| each.unmatched(&toggles.skips)).unwrap_or_default();
                Ok(Output { refusals: flags.into(), unmatched, ..output })
            }
            // A pass that fails prints no name, so it goes by its title.
            Err(failure) => Err(Failure {
                pass: run.failed_in.as_ref().map(|pass| self.linked.conventions().pass_name(&pass.key.title)),
                function: run.failed_in.and_then(|pass| pass.key.function),
                ..failure
            }),
        })
    }

    /// Compiles with the machine verifier on. Its complaint is charged to the last step before it.
    fn verify(&mut self, toggles: &Toggles) -> Result<Outcome, Abort> {
        if let Err(failure) = self.recording(toggles)?.outcome.clone()
            && let Some(invalid) = self.programs(toggles)?.first_invalid(&failure)?
        {
            return Ok(Err(invalid));
        }
        let mut flags = self.flags(toggles)?;
        flags.llc.push("-verify-machineinstrs".into());
        let mut finished = Vec::new();
        let run = self.runner.run(&flags, |pass| {
            finished.push(pass.key);
            ControlFlow::Continue(())
        })?;
        let passes = &self.recording(toggles)?.steps.passes;
        let step = finished.iter().rev().find_map(|key| passes.iter().find(|step| step.key == *key));
        Ok(run.outcome.map_err(|failure| match failure.message.find("*** Bad machine code") {
            Some(start) => Failure {
                step: step.map(|step| step.id.to_string()),
                ..Failure::new(FailureKind::Invalid, &failure.message[start..])
            },
            None => failure,
        }))
    }
}
