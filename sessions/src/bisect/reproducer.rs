//! The commands with which a stock LLVM gives the same code.

use std::ops::Range;
use std::sync::Arc;

use gcndbg_driver::protocol::{Goal, Target};
use gcndbg_driver::{Cancel, Error, Outcome, Worker};
use gcndbg_passes::{Options, Refusals, Source, Workaround};

use crate::{Setup, StepSummary, shell};

pub struct Reproducer<'a> {
    pub worker: &'a Worker,
    pub source: &'a Arc<Source>,
    pub target: &'a Target,
}

/// Flags that stand in for toggles.
#[derive(Default)]
struct Flags {
    opt: Vec<String>,
    llc: Vec<String>,
    /// For a worker, which runs both in one.
    both: Vec<String>,
}

impl Reproducer<'_> {
    /// A command line that gives `outcome`, which is that of `setup`, or why there is none. `skipped` describes steps that
    /// it turns off. Flags that stand in for toggles are offered only if they give that very code.
    pub fn command(
        &self,
        setup: &Setup,
        outcome: &Outcome,
        skipped: &[StepSummary],
        cancel: &Cancel,
    ) -> Result<Result<String, String>, Error> {
        let mut plain = setup.untoggled();
        let options = Options { front_end_flags: self.target.front_end_flags.clone(), ..setup.options.clone() };
        let workarounds = || setup.options.workarounds.iter().filter(|each| self.target.suits(each));
        if self.target.retargeted || workarounds().any(Workaround::edits_ir) {
            return Ok(Err("no stock flags can, since the IR is edited: `gcndbg asm --emit-llvm` prints it".into()));
        }
        plain.options.llvm_flags = options.all_flags().cloned().collect();
        plain.options.front_end_flags.clear();
        let features = [&setup.options.features].into_iter().chain(workarounds().flat_map(Workaround::features));
        plain.options.features =
            features.map(String::as_str).filter(|each| !each.is_empty()).collect::<Vec<_>>().join(",");

        let refusals = outcome.as_ref().map(|output| output.refusals.clone()).unwrap_or_default();
        if setup.options.llc.is_some() {
            return Ok(Ok(self.spell(&plain.options, &Flags { llc: refusals.flags, ..Flags::default() })));
        }
        // A combine is turned off through the very counter that the flag sets, so that needs no trial.
        let by_counter_alone = plain.options == setup.options
            && plain.options.llvm_flags.is_empty()
            && !plain.options.global_isel
            && outcome.is_ok()
            && refusals.passes.is_empty();
        for flags in [by_name(&refusals, skipped), by_number(&refusals, skipped)] {
            let mut trial = plain.clone();
            trial.options.llvm_flags.extend(flags.both.iter().cloned());
            let is_same = !setup.is_toggled()
                || by_counter_alone
                || match (trial.compile(self.worker, self.source, Goal::Assembly, cancel), outcome) {
                    (Ok(Ok(theirs)), Ok(ours)) => theirs.code == ours.code,
                    (Ok(Err(theirs)), Err(ours)) => theirs.is_same_as(ours),
                    (Ok(_) | Err(Error::Rejected(_)), _) => false,
                    (Err(error), _) => return Err(error),
                };
            if is_same {
                return Ok(Ok(self.spell(&plain.options, &flags)));
            }
        }
        Ok(Err("no stock flags give just this code".into()))
    }

    fn spell(&self, options: &Options, flags: &Flags) -> String {
        let mut common = vec![format!("-mtriple={}", self.target.triple), format!("-mcpu={}", self.target.cpu)];
        common.extend((!options.features.is_empty()).then(|| format!("-mattr={}", options.features)));
        common.extend(options.llvm_flags.iter().cloned());
        let mut file = shell::file_argument(&self.source.name);
        let mut start = String::new();
        if let Some(origin) = &self.source.origin {
            start += &format!("gcndbg asm --emit-input {} | ", shell::join(origin));
            file = "-".into();
        }
        if self.target.is_rewritten {
            let llc = options.llc.iter().flat_map(|llc| ["--llc", llc]);
            start += &format!(
                "gcndbg asm --emit-llvm {} | ",
                shell::join([common[1].as_str(), &file].into_iter().chain(llc))
            );
            file = "-".into();
        }
        let tool = |program: &[String], own: &[String], flags: &[String], file: &str| {
            shell::join([program, &common, own, flags, &[file, "-o", "-"].map(String::from)].concat())
        };
        let llc = if options.llc.is_some() { &self.target.llc_command } else { &vec!["llc-22".into()] };
        let mut own = vec![format!("-O{}", self.target.opt_level)];
        own.extend(options.global_isel.then(|| "-global-isel".into()));
        start
            + &match &options.passes {
                None => tool(llc, &own, &flags.llc, &file),
                Some(pipeline) => {
                    let opt = tool(&["opt-22".into()], &[format!("-passes={pipeline}")], &flags.opt, &file);
                    format!("{opt} | {}", tool(llc, &own, &flags.llc, "-"))
                }
            }
    }
}

/// A pass's name holds for other inputs too, but turns off all its runs.
fn by_name(refusals: &Refusals, skipped: &[StepSummary]) -> Flags {
    let mut names: Vec<_> =
        skipped.iter().filter(|step| step.rule.is_none()).filter_map(|step| step.pass.as_deref()).collect();
    names.sort_unstable();
    names.dedup();
    let passes = Vec::from_iter((!names.is_empty()).then(|| format!("-opt-disable={}", names.join(","))));
    let llc = [passes.clone(), combine_flags(refusals, skipped)].concat();
    Flags { opt: passes, both: llc.clone(), llc }
}

fn by_number(refusals: &Refusals, skipped: &[StepSummary]) -> Flags {
    let passes = |own: Range<u64>| {
        let shifted = |number: u64| number.clamp(own.start, own.end) - own.start + 1;
        let runs = refusals.passes.iter().map(|run| shifted(run.start)..shifted(run.end)).filter(|run| !run.is_empty());
        Vec::from_iter(Refusals::others(1, runs, ",").map(|list| format!("-opt-bisect={list}")))
    };
    let (backend, combines) = (refusals.middle_end_passes + 1, combine_flags(refusals, skipped));
    Flags {
        opt: passes(1..backend),
        llc: [passes(backend..Refusals::LAST_NUMBER), combines.clone()].concat(),
        both: [passes(1..Refusals::LAST_NUMBER), combines].concat(),
    }
}

fn combine_flags(refusals: &Refusals, skipped: &[StepSummary]) -> Vec<String> {
    let visits = Refusals::others(0, refusals.visits.iter().cloned(), ":")
        .map(|list| format!("-debug-counter=dagcombine={list}"));
    let rule = |step: &StepSummary| {
        Some(format!("-{}-disable-rule={}", step.pass.as_ref()?.replace('-', ""), step.rule_number?))
    };
    visits.into_iter().chain(skipped.iter().filter_map(rule)).collect()
}
