//! Records a compiler with some steps off, and gives the flags that turn steps off.
//!
//! A step has an id, such as `@k/machine-cse`, but the flags take numbers. `-opt-bisect` numbers the optional passes
//! as they run, and `-debug-counter` numbers the visits of the DAG combiner. So the steps are recorded with their
//! numbers first. If that pass has number 57, skipping it is `-opt-bisect=1-56,58-…`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::Output;
use gcndbg_passes::{Pass, Refusals, Tick, Toggles};

use super::{PassStep, StepList, Steps, VISIT_BITS, VISITS};
use crate::Abort;
use crate::host::Linked;
use crate::log::archive::Archive;
use crate::runner::{Flags, Run, Runner};

/// The debug output that has each block's DAG after each phase, each visit of the combiner, and each new node.
const DAG_FLAG: &str = "-debug-only=isel-dump,dagcombine,selectiondag";

/// A run of the compiler with one set of skips.
pub struct Recording {
    pub steps: Steps,
    pub outcome: Outcome,
    /// The ids of the steps that were turned off.
    skips: BTreeSet<String>,
    refused: Refused,
}

/// The numbers that the skips and the workarounds turn off.
#[derive(Default)]
struct Refused {
    of_opt: BTreeSet<u64>,
    of_llc: BTreeSet<u64>,
    visits: BTreeSet<u64>,
}

impl Recording {
    /// Records with the `skips` and the vetoed passes off. A step's number depends on what is off before it, so it
    /// takes one run for each skip to find all the numbers.
    pub fn make(
        linked: Linked,
        runner: &Runner,
        skips: &BTreeSet<String>,
        is_vetoed: impl Fn(&Pass) -> bool,
    ) -> Result<Self, Abort> {
        let mut refused = Refused::default();
        loop {
            let mut recording = Self::run(linked, runner, skips, refused)?;
            if !recording.refuse_next(&is_vetoed) {
                return Ok(recording);
            }
            refused = recording.refused;
        }
    }

    /// Notes the numbers of the vetoed passes that are still on, or else of the first skip that is. Returns whether any is new.
    fn refuse_next(&mut self, is_vetoed: impl Fn(&Pass) -> bool) -> bool {
        let Self { steps, skips, refused, .. } = self;
        let is_on = |step: &PassStep| step.ending.optional && !step.ending.skipped;
        let mut has_new_veto = false;
        for step in steps.passes.iter().filter(|step| is_on(step) && is_vetoed(&step.pass)) {
            has_new_veto |= refused.add(step);
        }
        if has_new_veto {
            return true;
        }
        for step in &steps.passes {
            if is_on(step) && skips.contains(step.id.as_str()) && refused.add(step) {
                return true;
            }
            if let Some(visit) = step.selection.as_ref().and_then(|selection| selection.first_to_refuse)
                && steps.loose_visits == 0
                && refused.visits.insert(visit)
            {
                return true;
            }
        }
        false
    }

    fn run(linked: Linked, runner: &Runner, skips: &BTreeSet<String>, refused: Refused) -> Result<Self, Abort> {
        let llc = &runner.llc;
        let toggles = Toggles::skipping(skips.clone());
        let skipping = refused.flags(&[], &toggles, llc.skips_single_passes());
        let mut flags = skipping.clone().numbering().with("-print-after-all");
        if llc.may_count_visits() {
            // llc counts visits only if it is given a limit on them.
            if !flags.llc.iter().any(|flag| flag.starts_with("-debug-counter")) {
                flags.llc.push(format!("-debug-counter=dagcombine=0-{}", Refusals::LAST_NUMBER));
            }
            flags.llc.push("-print-debug-counter".into());
        }
        flags.llc.extend(llc.prints_dags().then(|| DAG_FLAG.into()));

        let no_room = |error| Abort::bad_input(format!("the compiler's dumps cannot be kept: {error}"));
        let mut list = StepList::new(linked, Archive::temporary().map_err(no_room)?, skips, &refused.visits);
        let mut kept = Ok(());
        let Run { outcome, failed_in, visits } = runner.run(&flags, |pass| {
            kept = list.add(pass);
            if kept.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        kept.map_err(no_room)?;
        let outcome = outcome.map_err(|failure| match &failed_in {
            Some(pass) => list.add_failed(pass, failure),
            None => failure,
        });
        // The combiner counts a few visits that it does not print. After one of those, no printed visit has its number.
        let are_placed = outcome.is_err() || visits == list.visits;
        let steps = Steps { loose_visits: if are_placed { 0 } else { visits }, ..list.steps };
        let mut recording = Self { steps, outcome, skips: skips.clone(), refused };
        let unmatched = recording.unmatched(skips);
        recording.outcome = recording.outcome.map(|output| Output { unmatched, refusals: skipping.into(), ..output });
        Ok(recording)
    }

    /// Whether its steps also hold for other skips, which differ at most in visits that go by number.
    pub fn holds_for(&self, skips: &BTreeSet<String>) -> bool {
        let is_placed = |id: &&String| visit_in(id).is_none();
        self.skips.iter().filter(is_placed).eq(skips.iter().filter(is_placed))
    }

    /// Those of the skips that name no optional step.
    pub fn unmatched(&self, skips: &BTreeSet<String>) -> Vec<String> {
        let Steps { passes, loose_visits, .. } = &self.steps;
        let names = |step: &PassStep, id: &str| match (id.strip_prefix(step.id.as_str()), &step.selection) {
            (Some(""), _) => step.ending.optional,
            (Some(inner), Some(selection)) => selection.skipped.iter().any(|own| inner.strip_prefix('/') == Some(own)),
            _ => false,
        };
        let printed_visits = passes.iter().filter_map(|step| step.selection.as_ref()).map(|each| each.visits).sum();
        let is_matched = |id: &str| match visit_in(id) {
            Some(visit) => visit < *loose_visits.max(&printed_visits),
            None => passes.iter().any(|step| names(step, id)),
        };
        skips.iter().filter(|id| !is_matched(id)).cloned().collect()
    }

    /// The flags for toggles that these steps [hold for](Self::holds_for).
    pub fn flags(&self, toggles: &Toggles, skips_single_passes: bool) -> Flags {
        self.refused.flags(&self.steps.passes, toggles, skips_single_passes)
    }
}

impl Refused {
    /// Returns whether the step is optional, and was not refused yet.
    fn add(&mut self, step: &PassStep) -> bool {
        let numbers = if step.pass.middle_end { &mut self.of_opt } else { &mut self.of_llc };
        step.number.is_some_and(|number| numbers.insert(number))
    }

    /// `passes` give the numbers at which the toggles cut.
    fn flags(&self, passes: &[PassStep], toggles: &Toggles, skips_single_passes: bool) -> Flags {
        let cut = |of_opt: bool| {
            let first = toggles.passes_off_from?.0.div_ceil(2 << VISIT_BITS) as usize;
            passes.iter().skip(first).filter(|step| step.pass.middle_end == of_opt).find_map(|step| step.number)
        };
        let opt = pass_flag(&self.of_opt, cut(true), skips_single_passes);
        let llc = pass_flag(&self.of_llc, cut(false), skips_single_passes);
        Flags { opt: opt.into_iter().collect(), llc: llc.into_iter().chain(self.visit_flag(toggles)).collect() }
    }

    fn visit_flag(&self, toggles: &Toggles) -> Option<String> {
        let by_number = toggles.skips.iter().filter_map(|id| visit_in(id));
        let skipped: BTreeSet<_> = by_number.chain(self.visits.iter().copied()).collect();
        let visit_at = |Tick(tick)| tick % (1 << VISIT_BITS);
        let list = allowed(0, skipped.into_iter(), toggles.combines_off_from.map(visit_at), ":")?;
        Some(format!("-debug-counter=dagcombine={list}"))
    }
}

fn pass_flag(refused: &BTreeSet<u64>, cut: Option<u64>, skips_single_passes: bool) -> Option<String> {
    let first_refused = refused.first().copied().filter(|&first| cut.is_none_or(|cut| first < cut));
    if first_refused.is_some() && skips_single_passes {
        let list = allowed(1, refused.iter().copied(), cut, ",")?;
        return Some(format!("-opt-bisect={list}"));
    }
    Some(format!("-opt-bisect-limit={}", first_refused.or(cut)? - 1))
}

/// The number of the visit that an id names by number.
fn visit_in(id: &str) -> Option<u64> {
    id.strip_prefix(VISITS)?.strip_prefix('/')?.parse().ok()
}

/// A list of the numbers from `first` on that are neither refused nor at or past `cut`. Nothing if that is all of them.
fn allowed(first: u64, refused: impl Iterator<Item = u64>, cut: Option<u64>, separator: &str) -> Option<String> {
    let mut runs = Vec::new();
    for number in refused.take_while(|&number| cut.is_none_or(|cut| number < cut)) {
        Refusals::add(&mut runs, number);
    }
    // A list cannot be empty, so it ends with numbers that are never reached.
    runs.extend(cut.map(|cut| cut..Refusals::LAST_NUMBER - 1));
    Refusals::others(first, runs, separator)
}
