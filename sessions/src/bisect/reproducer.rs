//! The shell command with which a stock LLVM gives the same code as a setup, so that others can do without gcndbg.
//!
//! A skipped pass becomes `-opt-disable=NAME` if that gives the same code, and otherwise `-opt-bisect` with its number.
//! A skipped DAG combine becomes a gap in a counter, as in `-debug-counter=dagcombine=0-5:7-2147483647`. Numbers hold
//! only for this input. An edit to the IR has no flag, and so no command.

use std::ops::Range;
use std::sync::Arc;

use gcndbg_driver::protocol::{Goal, Target};
use gcndbg_driver::{Cancel, Error, Outcome, Worker, clang};
use gcndbg_passes::{Options, Refusals, Source, Workaround};

use crate::{Setup, StepSummary, shell};

/// Why no command of a stock LLVM gives some code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoCommand {
    #[error("no stock flags can, since the IR is edited: `gcndbg asm --emit-llvm` prints it")]
    EditedIr,
    #[error("no stock flags give just this code")]
    OtherCode,
}

pub(crate) struct Reproducer<'a> {
    pub worker: &'a Worker,
    pub source: &'a Arc<Source>,
    pub target: &'a Target,
}

/// Flags that stand in for toggles.
#[derive(Default)]
struct ToggleFlags {
    opt: Vec<String>,
    llc: Vec<String>,
    /// The flags with which a worker tries them out. It runs the middle end and the backend in one process.
    both: Vec<String>,
}

impl Reproducer<'_> {
    /// A command line that gives `outcome`, which is that of `setup`. `skipped` describes steps that the setup turns
    /// off. Flags that stand in for toggles are offered only if they give that very code.
    pub fn command(
        &self,
        setup: &Setup,
        outcome: &Outcome,
        skipped: &[StepSummary],
        cancel: &Cancel,
    ) -> Result<Result<String, NoCommand>, Error> {
        let mut workarounds = setup.options.workarounds.iter().filter(|each| self.target.suits(each));
        if self.target.retargeted || workarounds.any(Workaround::edits_ir) {
            return Ok(Err(NoCommand::EditedIr));
        }
        let options = self.target.llc_options(&setup.options);
        let refusals = outcome.as_ref().map(|output| output.refusals.clone()).unwrap_or_default();
        if setup.options.llc.is_some() {
            return Ok(Ok(
                self.spell(&options, &ToggleFlags { llc: refusals.flags, opt: refusals.opt_flags, both: Vec::new() })
            ));
        }
        // A DAG combine is turned off through the very counter that the flag sets, so that needs no trial.
        let by_counter_alone = setup.options.workarounds.is_empty()
            && options.llvm_flags.is_empty()
            && !options.global_isel
            && outcome.is_ok()
            && refusals.passes.is_empty();
        let needs_trial = setup.is_toggled() && !by_counter_alone;
        for flags in [by_name(&refusals, skipped), by_number(&refusals, skipped)] {
            let mut trial = setup.untoggled();
            trial.options.features = options.features.clone();
            trial.options.front_end_flags.clear();
            trial.options.llvm_flags = [&options.llvm_flags[..], &flags.both].concat();
            if !needs_trial || self.gives(&trial, outcome, cancel)? {
                return Ok(Ok(self.spell(&options, &flags)));
            }
        }
        Ok(Err(NoCommand::OtherCode))
    }

    /// Whether the setup compiles to the same code, or fails in the same way.
    fn gives(&self, setup: &Setup, outcome: &Outcome, cancel: &Cancel) -> Result<bool, Error> {
        match (setup.compile(self.worker, self.source, Goal::Assembly, cancel), outcome) {
            (Ok(Ok(theirs)), Ok(ours)) => Ok(theirs.code == ours.code),
            (Ok(Err(theirs)), Err(ours)) => Ok(theirs.is_same_as(ours)),
            (Ok(_) | Err(Error::Rejected(_)), _) => Ok(false),
            (Err(error), _) => Err(error),
        }
    }

    /// A pipeline that ends in llc. gcndbg comes before it if llc cannot read the file, and opt if there is a middle
    /// end.
    fn spell(&self, options: &Options, flags: &ToggleFlags) -> String {
        let mut pipeline = Vec::new();
        if let Some(origin) = &self.source.origin {
            pipeline.push(format!("gcndbg asm --emit-input {}", shell::join(origin)));
        }
        // Only the first program reads the file.
        let input = |pipeline: &[String]| {
            shell::file_argument(if pipeline.is_empty() { &self.source.name } else { shell::STDIN_NAME })
        };
        if self.target.is_rewritten {
            let mut arguments = vec![format!("-mcpu={}", self.target.cpu), input(&pipeline)];
            arguments.extend(options.llc.iter().flat_map(|llc| ["--llc".into(), llc.clone()]));
            pipeline.push(format!("gcndbg asm --emit-llvm {}", shell::join(arguments)));
        }
        let arguments = |own: &[String], toggles: &[String], input: String| {
            let files = [input, "-o".into(), "-".into()];
            [&options.target_arguments(), &options.llvm_flags, own, toggles, &files].concat()
        };
        if let Some(passes) = &options.passes {
            let opt = self.target.opt_command.clone().unwrap_or("opt-22".into());
            let own = arguments(&self.target.opt_arguments(passes), &flags.opt, input(&pipeline));
            pipeline.push(shell::join([vec![opt], own].concat()));
        }
        let llc = if options.llc.is_some() { self.target.llc_command.clone() } else { vec!["llc-22".into()] };
        let own = arguments(&options.codegen_arguments(), &flags.llc, input(&pipeline));
        let own = if self.target.is_clang { clang::backend_arguments(&own) } else { own };
        pipeline.push(shell::join([llc, own].concat()));
        pipeline.join(" | ")
    }
}

/// Turns passes off by name. That holds for other inputs too, but turns off all runs of each pass.
fn by_name(refusals: &Refusals, skipped: &[StepSummary]) -> ToggleFlags {
    let mut names: Vec<_> =
        skipped.iter().filter(|step| step.rule.is_none()).filter_map(|step| step.pass.as_deref()).collect();
    names.sort_unstable();
    names.dedup();
    let passes = Vec::from_iter((!names.is_empty()).then(|| format!("-opt-disable={}", names.join(","))));
    let llc = [passes.clone(), combine_flags(refusals, skipped)].concat();
    ToggleFlags { opt: passes, both: llc.clone(), llc }
}

/// Turns passes off by their numbers for `-opt-bisect`. A worker counts through both halves, but opt and llc each from
/// 1.
fn by_number(refusals: &Refusals, skipped: &[StepSummary]) -> ToggleFlags {
    let passes = |own: Range<u64>| {
        let shifted = |number: u64| number.clamp(own.start, own.end) - own.start + 1;
        let runs = refusals.passes.iter().map(|run| shifted(run.start)..shifted(run.end)).filter(|run| !run.is_empty());
        Vec::from_iter(Refusals::others(1, runs, ",").map(|list| format!("-opt-bisect={list}")))
    };
    let backend = refusals.middle_end_passes + 1;
    let combines = combine_flags(refusals, skipped);
    ToggleFlags {
        opt: passes(1..backend),
        llc: [passes(backend..Refusals::LAST_NUMBER), combines.clone()].concat(),
        both: [passes(1..Refusals::LAST_NUMBER), combines].concat(),
    }
}

/// Turns DAG combines off by the counter, and GlobalISel combines by their rules.
fn combine_flags(refusals: &Refusals, skipped: &[StepSummary]) -> Vec<String> {
    let visits = Refusals::others(0, refusals.visits.iter().cloned(), ":")
        .map(|list| format!("-debug-counter=dagcombine={list}"));
    let rule = |step: &StepSummary| {
        Some(format!("-{}-disable-rule={}", step.pass.as_ref()?.replace('-', ""), step.rule_number?))
    };
    visits.into_iter().chain(skipped.iter().filter_map(rule)).collect()
}
