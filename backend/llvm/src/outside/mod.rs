//! Answers a worker's job with an outside llc, from what that can be made to print.
//!
//! The built-in LLVM only reads IR here: the input for the judge, and the dumps for blame.

mod listing;
mod llc;
mod log;
mod runner;
mod steps;
pub mod triton;

use std::collections::HashMap;
use std::ops::ControlFlow;

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Output, Rejection, Target};
use gcndbg_passes::{Change, Failure, FailureKind, Options, Pass, Source, Tick, Toggles, Workaround};
use inkwell::context::Context;

use self::llc::Llc;
use self::log::{Dump, Key};
use self::runner::Runner;
use self::steps::Steps;
use crate::prepare::{Prepared, bad_input, check_features, require_known};
use crate::{linked_release, parse, process, read, releases};

const NO_DAG: &str = "an outside llc shows no DAG, and its machine IR can be read but not run";

struct Outside<'a> {
    context: &'a Context,
    runner: Runner,
    workarounds: Vec<Workaround>,
    steps: Option<Steps>,
}

pub fn serve(
    context: &Context,
    path: &str,
    source: &Source,
    options: &Options,
    job: &Job,
    note: Option<String>,
) -> Result<Conclusion, Rejection> {
    let llc = Llc::probe(path).map_err(bad_input)?;
    // Its IR may be newer than the built-in LLVM can read. Only the judge needs that.
    let (prepared, mut target) = match Prepared::new(context, source, options) {
        Ok((prepared, target)) => (Some(prepared), target),
        Err(Rejection::NoSubtarget { .. }) => return Err(Rejection::NoSubtarget { subtargets: llc.subtargets }),
        Err(why) if job.goal == Goal::Read => return Err(why),
        Err(why) => (None, unread_target(source, options, why)?),
    };
    require_known("subtarget", &target.cpu, &llc.subtargets)?;
    check_features(options, &llc.features)?;
    let workarounds: Vec<_> = options.workarounds.iter().filter(|each| target.suits(each)).cloned().collect();
    check_abilities(&llc, options, &workarounds)?;
    target.notes.extend(note);
    describe(&llc, &mut target);
    let input = match &prepared {
        Some(prepared) if job.goal == Goal::Read => {
            prepared.edit(true);
            process::send(&Event::Prepared(target));
            process::send(&Event::Unit(prepared.unit(options, llc.release()).into()));
            return Ok(Conclusion::Compiled(Output::default()));
        }
        Some(prepared) => input_for(&llc, prepared, source, &mut target)?,
        None => source.bytes.clone(),
    };
    process::send(&Event::Prepared(target.clone()));

    let runner = Runner {
        llc,
        arguments: arguments(&target, options, &workarounds),
        input,
        name: source.name.clone(),
        time_limit: job.time_limit,
    };
    let mut outside = Outside { context, runner, workarounds, steps: None };
    let conclusion = outside.answer(job)?;
    match (job.goal == Goal::Record { checkpoints: true }).then(|| process::leave_checkpoint(Tick(0))).flatten() {
        Some(later) => outside.answer(&later),
        None => Ok(conclusion),
    }
}

/// Makes the target that of this llc, and not of the built-in LLVM.
fn describe(llc: &Llc, target: &mut Target) {
    let limit =
        if llc.skips_single_passes() { "" } else { ". It can turn off a pass only with all later optional ones" };
    target.maker = llc.name();
    target.notes.push(format!("this is {}, and {NO_DAG}{limit}", target.maker));
    target.compiler = Some(llc.version.clone());
    target.llc_command = llc.shell_words();
    target.subtargets = llc.subtargets.clone();
    if llc.is_tritons() && target.opt_level > 0 {
        target.opt_level = triton::OPT_LEVEL;
    }
}

/// The file as it is, unless this llc cannot read that or the options call for edits.
fn input_for(llc: &Llc, prepared: &Prepared, source: &Source, target: &mut Target) -> Result<Vec<u8>, Rejection> {
    let is_newer = llc.release() > linked_release();
    if prepared.spelling.is_newer && !is_newer {
        prepared.check_intrinsics(source)?;
    }
    if is_newer && prepared.spelling.cpu.is_some() {
        target.triple = releases::triple_with_subarch(&target.triple, &target.cpu).unwrap_or(target.triple.clone());
    }
    target.is_rewritten = prepared.spelling.had_flat_allocas || (prepared.spelling.is_newer && !is_newer);
    let is_edited = prepared.workarounds.iter().any(Workaround::edits_ir);
    if target.is_rewritten || is_edited || (target.retargeted && source.is_bitcode()) {
        prepared.edit(true);
        prepared.edit(false);
        return Ok(prepared.text());
    }
    // The built-in LLVM would print IR that an older one cannot read, so these edits are made to the text.
    let text = str::from_utf8(&source.bytes).ok().filter(|_| llc.release() < linked_release());
    let declarations = text.map(|text| prepared.missing_declarations(text)).unwrap_or_default();
    target.is_rewritten = !declarations.is_empty();
    let input = [&source.bytes, declarations.as_bytes()].concat();
    if !target.retargeted {
        return Ok(input);
    }
    let stamps = regex::bytes::Regex::new(r#""target-(cpu|features)"=""#).expect("it is tested");
    Ok(stamps.replace_all(&input, &br#""former-$1"=""#[..]).into())
}

/// `why` is the built-in LLVM's complaint, which stands if no subtarget can be found without it.
fn unread_target(source: &Source, options: &Options, why: Rejection) -> Result<Target, Rejection> {
    let own_cpu = || releases::downgrade(&source.bytes).triple?.cpu;
    let Some(cpu) = options.cpu.clone().or_else(own_cpu) else { return Err(why) };
    Ok(Target {
        cpu,
        triple: options.triple.clone().unwrap_or("amdgcn-amd-amdhsa".into()),
        opt_level: options.opt_level,
        front_end_flags: options.front_end_flags.clone(),
        notes: vec![format!("the built-in LLVM cannot read this module, so it cannot be judged: {why}")],
        ..Target::default()
    })
}

fn check_abilities(llc: &Llc, options: &Options, workarounds: &[Workaround]) -> Result<(), Rejection> {
    if options.passes.is_some() {
        return Err(bad_input("--passes needs the built-in LLVM: run the opt that goes with --llc first"));
    }
    match workarounds.iter().flat_map(|each| &each.changes).find(|change| {
        matches!(change, Change::Rule(_) | Change::Opcode(_))
            || (matches!(change, Change::Pass(_)) && !llc.skips_single_passes())
    }) {
        Some(change) => Err(bad_input(format!("{} has no way to turn off {change}", llc.path))),
        None => Ok(()),
    }
}

fn arguments(target: &Target, options: &Options, workarounds: &[Workaround]) -> Vec<String> {
    let mut arguments = vec![
        format!("-mtriple={}", target.triple),
        format!("-mcpu={}", target.cpu),
        format!("-O{}", target.opt_level),
        "-o=-".into(),
    ];
    arguments.extend(target.wave_size.iter().map(|feature| format!("-mattr={feature}")));
    let features = workarounds.iter().filter(|each| each.function.is_none()).flat_map(Workaround::features);
    arguments.extend(
        [&options.features]
            .into_iter()
            .chain(features)
            .filter(|list| !list.is_empty())
            .map(|list| format!("-mattr={list}")),
    );
    arguments.extend(options.global_isel.then(|| "-global-isel".into()));
    arguments.extend(options.all_flags().cloned());
    arguments
}

impl Outside<'_> {
    fn answer(&mut self, job: &Job) -> Result<Conclusion, Rejection> {
        self.runner.time_limit = job.time_limit;
        let toggles = &job.toggles;
        let outcome = match &job.goal {
            Goal::Text => Ok(Output { code: self.runner.input.clone(), ..Output::default() }),
            Goal::Assembly | Goal::Preview(_) => self.compile(toggles, None)?,
            Goal::Object => self.compile(toggles, Some("-filetype=obj"))?,
            Goal::Verify => self.verify(toggles)?,
            Goal::Record { .. } => {
                let steps = self.steps(toggles)?;
                steps.records().into_iter().for_each(|record| process::send(&Event::Record(record)));
                steps.outcome.clone()
            }
            Goal::Inspect { ticks, .. } => self.dumps(toggles, ticks, |dump, key| {
                process::send(&Event::Snapshot(listing::snapshot(dump, key.function.as_ref())));
                Ok(())
            })?,
            Goal::Examine { tick, kernel, .. } if self.is_ir_at(*tick, toggles)? => {
                let context = self.context;
                self.dumps(toggles, &[*tick], |dump, _| {
                    let (module, _) = parse::module(context, &Source::new("its dump", dump.text.as_str()), None)?;
                    process::send(&Event::Module(read::module(module.as_mut_ptr(), Some(kernel))));
                    Ok(())
                })?
            }
            _ => Err(Failure::new(FailureKind::Tap, NO_DAG)),
        };
        Ok(outcome.map_or_else(Conclusion::Failed, Conclusion::Compiled))
    }

    fn steps(&mut self, toggles: &Toggles) -> Result<&Steps, Rejection> {
        let is_vetoed = |pass: &Pass| {
            let covering = self.workarounds.iter().filter(|each| each.covers(pass.function.as_deref()));
            covering
                .flat_map(|each| &each.changes)
                .any(|change| matches!(change, Change::Pass(name) if *name == pass.name))
        };
        let known = self.steps.take().filter(|steps| steps.are_of(&toggles.skips));
        Ok(self.steps.insert(known.map_or_else(|| Steps::record(&self.runner, &toggles.skips, is_vetoed), Ok)?))
    }

    fn is_ir_at(&mut self, tick: Tick, toggles: &Toggles) -> Result<bool, Rejection> {
        Ok(self.steps(toggles)?.passes.get(tick.0 as usize / 2).is_some_and(|step| !step.pass.machine))
    }

    fn flags(&mut self, toggles: &Toggles) -> Result<Vec<String>, Rejection> {
        let vetoes =
            self.workarounds.iter().flat_map(|each| &each.changes).any(|change| matches!(change, Change::Pass(_)));
        if *toggles == Toggles::default() && !vetoes {
            return Ok(Vec::new());
        }
        self.steps(toggles)?;
        Ok(self.steps.iter().flat_map(|steps| steps.flags(&self.runner, toggles)).collect())
    }

    fn compile(&mut self, toggles: &Toggles, extra: Option<&str>) -> Result<Result<Output, Failure>, Rejection> {
        let flags = self.flags(toggles)?;
        let run = self.runner.run(&flags.iter().cloned().chain(extra.map(String::from)).collect::<Vec<_>>(), |_| {
            ControlFlow::Continue(())
        })?;
        let unmatched = self
            .steps
            .iter()
            .filter(|_| !toggles.skips.is_empty())
            .flat_map(|steps| steps.unmatched(&toggles.skips))
            .collect();
        let refusals = gcndbg_passes::Refusals { flags, ..Default::default() };
        Ok(run
            .outcome
            .map(|output| Output { refusals, unmatched, ..output })
            .map_err(|failure| steps::located(failure, run.last.as_ref().map(|last| &last.key))))
    }

    fn verify(&mut self, toggles: &Toggles) -> Result<Result<Output, Failure>, Rejection> {
        let (flags, mut passes) = ([self.flags(toggles)?, vec!["-verify-machineinstrs".into()]].concat(), Vec::new());
        let run = self.runner.run(&flags, |pass| {
            passes.push(pass.key);
            ControlFlow::Continue(())
        })?;
        let steps = self.steps(toggles)?;
        let step = passes.iter().rev().find_map(|key| steps.passes.iter().find(|step| step.key == *key));
        Ok(run.outcome.map_err(|failure| match failure.message.find("*** Bad machine code") {
            Some(start) => Failure {
                step: step.map(|step| step.id.to_string()),
                ..Failure::new(FailureKind::Invalid, &failure.message[start..])
            },
            None => failure,
        }))
    }

    /// Hands `take` the dump at each moment, in order.
    fn dumps(
        &mut self,
        toggles: &Toggles,
        ticks: &[Tick],
        mut take: impl FnMut(&Dump, &Key) -> Result<(), Rejection>,
    ) -> Result<Result<Output, Failure>, Rejection> {
        let mut flags = [self.flags(toggles)?, vec!["-print-before-all".into(), "-print-after-all".into()]].concat();
        let (passes, mut wanted) = (&self.steps(toggles)?.passes, HashMap::<_, Vec<_>>::new());
        for tick in ticks {
            let Some(step) = passes.get(tick.0 as usize / 2) else {
                return Ok(Err(Failure::new(FailureKind::Tap, NO_DAG)));
            };
            wanted.entry(step.key.clone()).or_default().push(tick.0 % 2 == 1);
        }
        // Otherwise a pass over a loop prints only that loop. For many passes, the whole module would take too long.
        if let [only] = wanted.keys().collect::<Vec<_>>()[..] {
            flags.push("-print-module-scope".into());
            flags.extend(only.function.iter().map(|name| format!("-filter-print-funcs={name}")));
        }
        let mut result = Ok(());
        let mut look = |pass: log::Execution| {
            let dumps = wanted
                .remove(&pass.key)
                .into_iter()
                .flatten()
                .filter_map(|is_after| if is_after { pass.after.as_ref() } else { pass.before.as_ref() });
            result = dumps.into_iter().try_for_each(|dump| take(dump, &pass.key));
            if wanted.is_empty() || result.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let run = self.runner.run(&flags, &mut look)?;
        run.last
            .into_iter()
            .filter(|_| run.outcome.as_ref().is_err_and(|failure| failure.kind != FailureKind::Limit))
            .for_each(|pass| _ = look(pass));
        result.map(|()| if wanted.is_empty() { Ok(Output::default()) } else { run.outcome })
    }
}
