//! The steps of an outside llc, and the flags that turn them off.
//!
//! A step has an id, such as `@k/machine-cse`, but llc's flags take numbers. `-opt-bisect` numbers the optional passes
//! as they run, and `-debug-counter` numbers the visits of the DAG combiner. So the passes are recorded with their
//! numbers first. If that pass has number 57, skipping it is `-opt-bisect=1-56,58-…`.
//!
//! Nothing says in which function a visit happens, so the visits are listed after all the passes.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use compact_str::format_compact;
use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::Output;
use gcndbg_passes::{Ending, Failure, Name, Pass, Record, Refusals, Rewrite, Step, StepKind, Subject, Tick, Toggles};

use crate::listing::fingerprint;
use crate::log::{PassKey, PassRun, Side};
use crate::runner::{Run, Runner};
use crate::{Abort, Conventions};

/// The id of the step that holds all visits of the DAG combiner.
const VISITS: &str = "module/dagcombine";
/// The tick of the first visit, which is later than that of any pass.
const FIRST_VISIT: u64 = 1 << 40;
const EMISSION: Tick = Tick(2 * FIRST_VISIT);

/// A recording of llc with one set of skips.
pub struct Steps {
    /// The pass at position `n` begins at tick `2n`, and ends at the next.
    pub passes: Vec<PassStep>,
    pub outcome: Outcome,
    /// How many nodes the DAG combiner has visited.
    visits: u64,
    /// The ids of the steps that were turned off.
    skips: BTreeSet<String>,
    /// The `-opt-bisect` numbers of the passes that the skips and the workarounds turn off.
    refused: BTreeSet<u64>,
}

pub struct PassStep {
    pub key: PassKey,
    pub pass: Pass,
    pub id: Name,
    ending: Ending,
    /// Its number for `-opt-bisect`, if it is optional.
    number: Option<u64>,
}

impl Steps {
    /// Records llc with the `skips` and the vetoed passes off. A pass's number depends on what is off before it, so it
    /// takes one run of llc for each skip to find all the numbers.
    pub fn record(
        conventions: &dyn Conventions,
        runner: &Runner,
        skips: &BTreeSet<String>,
        is_vetoed: impl Fn(&Pass) -> bool,
    ) -> Result<Self, Abort> {
        let mut steps = Self {
            passes: Vec::new(),
            outcome: Ok(Output::default()),
            visits: 0,
            skips: skips.clone(),
            refused: BTreeSet::new(),
        };
        loop {
            steps.run(conventions, runner)?;
            let still_on = || steps.passes.iter().filter(|step| step.ending.optional && !step.ending.skipped);
            let next_skip = still_on().find(|step| skips.contains(step.id.as_str()));
            let vetoed = still_on().filter(|step| is_vetoed(&step.pass));
            let numbers: Vec<_> = vetoed.chain(next_skip).filter_map(|step| step.number).collect();
            if numbers.iter().all(|number| steps.refused.contains(number)) {
                return Ok(steps);
            }
            steps.refused.extend(numbers);
        }
    }

    /// Whether these steps also hold for other skips, which differ at most in the combiner's visits.
    pub fn skip_same_passes_as(&self, skips: &BTreeSet<String>) -> bool {
        let is_pass = |id: &&String| visit_in(id).is_none();
        self.skips.iter().filter(is_pass).eq(skips.iter().filter(is_pass))
    }

    /// The pass that begins or ends at this moment, and which of the two it does.
    pub fn at(&self, tick: Tick) -> Option<(&PassStep, Side)> {
        let side = if tick.0.is_multiple_of(2) { Side::Before } else { Side::After };
        Some((self.passes.get(tick.0 as usize / 2)?, side))
    }

    /// Runs llc once, with the passes off whose numbers are known so far.
    fn run(&mut self, conventions: &dyn Conventions, runner: &Runner) -> Result<(), Abort> {
        let skipping = self.flags(&Toggles::skipping(self.skips.clone()), runner.llc.skips_single_passes());
        let has_flag = |start: &str| skipping.iter().any(|flag| flag.starts_with(start));
        let mut flags = skipping.clone();
        flags.push("-print-after-all".into());
        // llc numbers passes and visits only if it is given a limit on them.
        if !has_flag("-opt-bisect") {
            flags.push("-opt-bisect-limit=-1".into());
        }
        if runner.llc.may_count_visits() {
            if !has_flag("-debug-counter") {
                flags.push(format!("-debug-counter=dagcombine=0-{}", Refusals::LAST_NUMBER));
            }
            flags.push("-print-debug-counter".into());
        }

        let mut list = PassList::default();
        let Run { outcome, failed_in, visits } = runner.run(&flags, |pass| {
            // An analysis has no dump, and is no step.
            if pass.after.is_some() {
                list.add(conventions, pass);
            }
            ControlFlow::Continue(())
        })?;
        let outcome = outcome.map_err(|failure| {
            let Some(pass) = failed_in else { return failure };
            let step = list.add(conventions, pass);
            step.ending = Ending { failed: true, tick: None, ..step.ending };
            Failure { step: Some(step.id.to_string()), ..located(conventions, failure, Some(&step.key)) }
        });
        self.passes = list.passes;
        self.visits = visits;
        let refusals = Refusals { flags: skipping, ..Refusals::default() };
        self.outcome = outcome.map(|output| Output { unmatched: self.unmatched(&self.skips), refusals, ..output });
        Ok(())
    }

    /// Those of the skips that name no optional step.
    pub fn unmatched(&self, skips: &BTreeSet<String>) -> Vec<String> {
        let is_matched = |id: &str| match visit_in(id) {
            Some(visit) => visit < self.visits,
            None => self.passes.iter().any(|step| step.id == id && step.ending.optional),
        };
        skips.iter().filter(|id| !is_matched(id)).cloned().collect()
    }

    /// llc's flags for toggles that skip the same passes as these steps do.
    pub fn flags(&self, toggles: &Toggles, skips_single_passes: bool) -> Vec<String> {
        self.pass_flag(toggles, skips_single_passes).into_iter().chain(visit_flag(toggles)).collect()
    }

    fn pass_flag(&self, toggles: &Toggles, skips_single_passes: bool) -> Option<String> {
        let first_number_from = |tick: Tick| {
            let mut later = self.passes.iter().skip(tick.0.div_ceil(2) as usize);
            later.find_map(|step| step.number)
        };
        let cut = toggles.passes_off_from.and_then(first_number_from);
        let first_refused = self.refused.first().copied().filter(|&first| cut.is_none_or(|cut| first < cut));
        if first_refused.is_some() && skips_single_passes {
            let list = allowed(1, self.refused.iter().copied(), cut, ",")?;
            return Some(format!("-opt-bisect={list}"));
        }
        Some(format!("-opt-bisect-limit={}", first_refused.or(cut)? - 1))
    }

    /// The steps, as the built-in compiler would have streamed them.
    pub fn records(&self) -> Vec<Record> {
        let changed = Ending { changed: true, ..Ending::default() };
        let mut records = Vec::new();
        for (step, position) in self.passes.iter().zip(0..) {
            let subject = Subject::Pass(step.pass.clone());
            records.push(Record::Begin(Step { place: step.id.clone(), tick: Tick(2 * position), subject }));
            records.push(Record::End(step.ending));
        }
        if self.visits > 0 {
            records.push(Record::Begin(holder_of_visits()));
            for visit in 0..self.visits {
                let skipped = self.skips.contains(&format!("{VISITS}/{visit}"));
                records.push(Record::Begin(visit_step(visit)));
                records.push(Record::End(Ending { optional: true, skipped, changed: !skipped, ..Ending::default() }));
            }
            records.push(Record::End(changed));
        }
        if self.outcome.is_ok() {
            records.push(Record::Begin(Step { place: "emit".into(), tick: EMISSION, subject: Subject::Emit }));
            records.push(Record::End(changed));
        }
        records
    }
}

fn holder_of_visits() -> Step {
    let title = "The visits of the DAG combiner, in all functions".into();
    let pass = Pass { name: "dagcombine".into(), title, function: None, machine: true, middle_end: false };
    Step { place: VISITS.into(), tick: Tick(FIRST_VISIT), subject: Subject::Pass(pass) }
}

fn visit_step(visit: u64) -> Step {
    let rewrite = Rewrite {
        kind: StepKind::DagCombine,
        opcode: format_compact!("visit-{visit}"),
        defines: Name::default(),
        visited: None,
        rule: Name::default(),
        visit: Some(visit),
        rule_number: None,
        replacements: Vec::new(),
    };
    Step { place: format_compact!("{visit}"), tick: Tick(FIRST_VISIT + visit), subject: Subject::Rewrite(rewrite) }
}

/// Makes steps of the passes in llc's log, as they come.
#[derive(Default)]
struct PassList {
    passes: Vec<PassStep>,
    /// How often each pass has run on each function.
    occurrences: HashMap<(Option<Name>, Name), u32>,
    /// The fingerprint of each function's last dump, unless something may have changed the function since.
    fingerprints: HashMap<Option<Name>, u64>,
}

impl PassList {
    fn add(&mut self, conventions: &dyn Conventions, run: PassRun) -> &mut PassStep {
        let changed = self.has_changed(&run);
        let PassRun { key, gate, after, .. } = run;
        let printed_name =
            after.as_ref().and_then(|dump| dump.heading[key.title.len()..].trim().strip_prefix('(')?.strip_suffix(')'));
        let name = printed_name.map_or_else(|| conventions.pass_name(&key.title), Name::from);
        let earlier = self.occurrences.entry((key.function.clone(), name.clone())).or_default();
        let id = conventions.pass_id(key.function.as_deref(), &name, *earlier);
        *earlier += 1;

        let mut pass =
            Pass { name, title: key.title.clone(), function: key.function.clone(), machine: false, middle_end: false };
        pass.machine = match after {
            Some(dump) => dump.is_machine,
            // A pass that fails leaves no dump, so the pass before it tells.
            None => {
                let previous = self.passes.iter().rfind(|step| step.key.function == key.function);
                previous.is_some_and(|step| step.pass.machine) || pass.is_selection()
            }
        };
        let ending = Ending {
            changed,
            optional: gate.is_some(),
            skipped: gate.is_some_and(|gate| !gate.has_run),
            failed: false,
            tick: Some(Tick(2 * self.passes.len() as u64 + 1)),
        };
        self.passes.push(PassStep { key, pass, id, ending, number: gate.map(|gate| gate.number) });
        self.passes.last_mut().expect("it has just been added")
    }

    /// Compares the pass's dump with the function's last. Where there are not two to compare, the pass is believed.
    fn has_changed(&mut self, run: &PassRun) -> bool {
        let function = &run.key.function;
        if run.is_of_function
            && let Some(dump) = &run.after
        {
            let now = fingerprint(dump);
            return self.fingerprints.insert(function.clone(), now).map_or(run.claims_change, |before| before != now);
        }
        if run.claims_change {
            match function {
                Some(_) => _ = self.fingerprints.remove(function),
                None => self.fingerprints.clear(),
            }
        }
        run.claims_change
    }
}

/// Adds the pass and the function to a failure. A pass that fails prints no name, so it goes by its title.
pub fn located(conventions: &dyn Conventions, failure: Failure, key: Option<&PassKey>) -> Failure {
    Failure {
        pass: key.map(|key| conventions.pass_name(&key.title)),
        function: key.and_then(|key| key.function.clone()),
        ..failure
    }
}

/// The number of the visit that an id names. Nothing for the id of a pass.
fn visit_in(id: &str) -> Option<u64> {
    id.strip_prefix(VISITS)?.strip_prefix('/')?.parse().ok()
}

fn visit_flag(toggles: &Toggles) -> Option<String> {
    let skipped: BTreeSet<_> = toggles.skips.iter().filter_map(|id| visit_in(id)).collect();
    let cut = toggles.combines_off_from.map(|from| from.0.saturating_sub(FIRST_VISIT));
    let list = allowed(0, skipped.into_iter(), cut, ":")?;
    Some(format!("-debug-counter=dagcombine={list}"))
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
