//! Reaches each goal of the worker's protocol by running llc with the flags for it.

use std::collections::HashMap;
use std::ops::ControlFlow;

use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Output, Rejection};
use gcndbg_passes::{Change, Failure, FailureKind, Pass, Refusals, Tick, Toggles, Workaround};

use crate::log::{Dump, PassKey, PassRun, Side};
use crate::runner::{DUMP_FLAGS, Runner};
use crate::steps::{self, Steps};
use crate::{Abort, Host, NO_DAG, listing};

/// The jobs on one module with one set of options.
pub struct Jobs<'a> {
    host: &'a dyn Host,
    runner: Runner,
    /// Those that suit the subtarget.
    workarounds: Vec<Workaround>,
    /// The latest recording, which serves each job that skips the same passes.
    steps: Option<Steps>,
}

impl<'a> Jobs<'a> {
    pub fn new(host: &'a dyn Host, runner: Runner, workarounds: Vec<Workaround>) -> Self {
        Self { host, runner, workarounds, steps: None }
    }

    pub fn answer(&mut self, job: &Job) -> Result<Conclusion, Abort> {
        self.runner.time_limit = job.time_limit;
        let host = self.host;
        let toggles = &job.toggles;
        let outcome = match &job.goal {
            Goal::Text => Ok(Output { code: self.runner.input.clone(), ..Output::default() }),
            Goal::Assembly | Goal::Preview(_) => self.compile(toggles, None)?,
            Goal::Object => self.compile(toggles, Some("-filetype=obj"))?,
            Goal::Verify => self.verify(toggles)?,
            Goal::Record { .. } => {
                let steps = self.steps(toggles)?;
                for record in steps.records() {
                    host.send(&Event::Record(record));
                }
                steps.outcome.clone()
            }
            Goal::Inspect { ticks, .. } => self.dumps(toggles, ticks, |dump, key| {
                host.send(&Event::Snapshot(listing::snapshot(host.conventions(), dump, key.function.as_ref())));
                Ok(())
            })?,
            Goal::Examine { tick, kernel, .. } if self.is_ir_at(*tick, toggles)? => {
                self.dumps(toggles, &[*tick], |dump, _| {
                    host.send(&Event::Module(host.parse_dump(&dump.text, kernel)?));
                    Ok(())
                })?
            }
            _ => Err(Failure::new(FailureKind::Tap, NO_DAG)),
        };
        Ok(outcome.map_or_else(Conclusion::Failed, Conclusion::Compiled))
    }

    /// The steps with these toggles' passes skipped. They are recorded unless the latest recording has them.
    fn steps(&mut self, toggles: &Toggles) -> Result<&Steps, Abort> {
        let is_vetoed = |pass: &Pass| {
            let covering = self.workarounds.iter().filter(|each| each.covers(pass.function.as_deref()));
            let mut changes = covering.flat_map(|each| &each.changes);
            changes.any(|change| matches!(change, Change::Pass(name) if *name == pass.name))
        };
        let steps = match self.steps.take() {
            Some(steps) if steps.skip_same_passes_as(&toggles.skips) => steps,
            _ => Steps::record(self.host.conventions(), &self.runner, &toggles.skips, is_vetoed)?,
        };
        Ok(self.steps.insert(steps))
    }

    fn is_ir_at(&mut self, tick: Tick, toggles: &Toggles) -> Result<bool, Abort> {
        Ok(self.steps(toggles)?.at(tick).is_some_and(|(step, _)| !step.pass.machine))
    }

    /// The flags that turn off what the toggles and the workarounds do.
    fn flags(&mut self, toggles: &Toggles) -> Result<Vec<String>, Abort> {
        let mut changes = self.workarounds.iter().flat_map(|each| &each.changes);
        let vetoes_a_pass = changes.any(|change| matches!(change, Change::Pass(_)));
        if *toggles == Toggles::default() && !vetoes_a_pass {
            return Ok(Vec::new());
        }
        let skips_single_passes = self.runner.llc.skips_single_passes();
        Ok(self.steps(toggles)?.flags(toggles, skips_single_passes))
    }

    fn compile(&mut self, toggles: &Toggles, extra_flag: Option<&str>) -> Result<Outcome, Abort> {
        let flags = self.flags(toggles)?;
        let mut all_flags = flags.clone();
        all_flags.extend(extra_flag.map(String::from));
        let run = self.runner.run(&all_flags, |_| ControlFlow::Continue(()))?;
        Ok(match run.outcome {
            Ok(output) => {
                let unmatched = self.steps.as_ref().map(|steps| steps.unmatched(&toggles.skips)).unwrap_or_default();
                Ok(Output { refusals: Refusals { flags, ..Refusals::default() }, unmatched, ..output })
            }
            Err(failure) => {
                Err(steps::located(self.host.conventions(), failure, run.failed_in.as_ref().map(|pass| &pass.key)))
            }
        })
    }

    /// Compiles with the machine verifier on. Its complaint is charged to the last step before it.
    fn verify(&mut self, toggles: &Toggles) -> Result<Outcome, Abort> {
        let mut flags = self.flags(toggles)?;
        flags.push("-verify-machineinstrs".into());
        let mut finished = Vec::new();
        let run = self.runner.run(&flags, |pass| {
            finished.push(pass.key);
            ControlFlow::Continue(())
        })?;
        let steps = self.steps(toggles)?;
        let step = finished.iter().rev().find_map(|key| steps.passes.iter().find(|step| step.key == *key));
        Ok(run.outcome.map_err(|failure| match failure.message.find("*** Bad machine code") {
            Some(start) => Failure {
                step: step.map(|step| step.id.to_string()),
                ..Failure::new(FailureKind::Invalid, &failure.message[start..])
            },
            None => failure,
        }))
    }

    /// Hands `take` the dump at each of these moments, in order. llc is stopped after the last.
    fn dumps(
        &mut self,
        toggles: &Toggles,
        ticks: &[Tick],
        mut take: impl FnMut(&Dump, &PassKey) -> Result<(), Rejection>,
    ) -> Result<Outcome, Abort> {
        let mut flags = self.flags(toggles)?;
        flags.extend(DUMP_FLAGS.map(String::from));
        let steps = self.steps(toggles)?;
        let mut wanted: HashMap<PassKey, Vec<Side>> = HashMap::new();
        for &tick in ticks {
            let Some((step, side)) = steps.at(tick) else { return Ok(Err(Failure::new(FailureKind::Tap, NO_DAG))) };
            wanted.entry(step.key.clone()).or_default().push(side);
        }
        // Without these flags a pass over a loop prints only that loop. For many passes they would take too long.
        if let [only] = wanted.keys().collect::<Vec<_>>()[..] {
            flags.push("-print-module-scope".into());
            flags.extend(only.function.iter().map(|name| format!("-filter-print-funcs={name}")));
        }

        let mut taken = Ok(());
        let mut deliver = |pass: PassRun| {
            let sides = wanted.remove(&pass.key).unwrap_or_default();
            taken = sides.into_iter().filter_map(|side| pass.dump(side)).try_for_each(|dump| take(dump, &pass.key));
            if wanted.is_empty() || taken.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let run = self.runner.run(&flags, &mut deliver)?;
        // A pass that crashes still has the dump from before it.
        let has_crashed = run.outcome.as_ref().is_err_and(|failure| failure.kind != FailureKind::Limit);
        if has_crashed && let Some(pass) = run.failed_in {
            let _ = deliver(pass);
        }
        taken?;
        Ok(if wanted.is_empty() { Ok(Output::default()) } else { run.outcome })
    }
}
