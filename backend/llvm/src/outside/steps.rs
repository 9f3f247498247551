//! The steps of an outside llc, and the flags that turn them off.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use compact_str::format_compact;
use gcndbg_driver::protocol::{Output, Rejection};
use gcndbg_passes::{Ending, Failure, Name, Pass, Record, Refusals, Rewrite, Step, StepKind, Subject, Tick, Toggles};

use super::listing::fingerprint;
use super::log::{Execution, Key};
use super::runner::{Run, Runner};
use crate::recorder::place;

/// The visits of the DAG combiner are known only by their numbers, so they come after all passes.
const VISITS: &str = "module/dagcombine";
const FIRST_VISIT: u64 = 1 << 40;

pub struct Steps {
    /// The one at position `n` begins at the moment `2n`, and ends at the next.
    pub passes: Vec<PassStep>,
    pub outcome: Result<Output, Failure>,
    visits: u64,
    /// The skips that they are the steps of.
    skips: BTreeSet<String>,
    /// The numbers of the passes that those turn off.
    refused: BTreeSet<u64>,
}

pub struct PassStep {
    pub key: Key,
    pub pass: Pass,
    pub id: Name,
    ending: Ending,
    number: Option<u64>,
}

impl Steps {
    /// A pass's number depends on what is off before it, so it takes a run for each skip to find them all.
    pub fn record(
        runner: &Runner,
        skips: &BTreeSet<String>,
        is_vetoed: impl Fn(&Pass) -> bool,
    ) -> Result<Self, Rejection> {
        let mut steps = Self {
            passes: Vec::new(),
            outcome: Ok(Output::default()),
            visits: 0,
            skips: skips.clone(),
            refused: BTreeSet::new(),
        };
        loop {
            steps.run(runner)?;
            let running = || steps.passes.iter().filter(|step| step.ending.optional && !step.ending.skipped);
            let named = running().find(|step| skips.contains(step.id.as_str()));
            let numbers: Vec<_> =
                running().filter(|step| is_vetoed(&step.pass)).chain(named).filter_map(|step| step.number).collect();
            if numbers.iter().all(|number| steps.refused.contains(number)) {
                return Ok(steps);
            }
            steps.refused.extend(numbers);
        }
    }

    pub fn are_of(&self, skips: &BTreeSet<String>) -> bool {
        self.skips.iter().filter(|id| visit_in(id).is_none()).eq(skips.iter().filter(|id| visit_in(id).is_none()))
    }

    fn run(&mut self, runner: &Runner) -> Result<(), Rejection> {
        let own = self.flags(runner, &Toggles::skipping(self.skips.clone()));
        let unless = |start: &str, flag: String| (!own.iter().any(|own| own.starts_with(start))).then_some(flag);
        let mut flags = [&own[..], &["-print-after-all".into()]].concat();
        flags.extend(unless("-opt-bisect", "-opt-bisect-limit=-1".into()));
        if runner.llc.may_count_visits() {
            flags.extend(unless("-debug-counter", format!("-debug-counter=dagcombine=0-{}", Refusals::LAST_NUMBER)));
            flags.push("-print-debug-counter".into());
        }
        let mut reader = Reader::default();
        let Run { mut outcome, last, visits } = runner.run(&flags, |pass| {
            pass.after.is_some().then(|| reader.add(pass));
            ControlFlow::Continue(())
        })?;
        if let (Err(failure), Some(last)) = (&mut outcome, last) {
            let step = reader.add(last);
            step.ending = Ending { failed: true, tick: None, ..step.ending };
            *failure = Failure { step: Some(step.id.to_string()), ..located(failure.clone(), Some(&step.key)) };
        }
        (self.passes, self.outcome, self.visits) = (reader.passes, outcome, visits);
        let unmatched = self.unmatched(&self.skips);
        if let Ok(output) = &mut self.outcome {
            (output.unmatched, output.refusals.flags) = (unmatched, own);
        }
        Ok(())
    }

    pub fn unmatched(&self, skips: &BTreeSet<String>) -> Vec<String> {
        let is_pass = |id: &str| self.passes.iter().any(|step| step.id == id && step.ending.optional);
        skips
            .iter()
            .filter(|id| !visit_in(id).map_or_else(|| is_pass(id), |visit| visit < self.visits))
            .cloned()
            .collect()
    }

    /// For toggles whose skips of passes these are the steps of.
    pub fn flags(&self, runner: &Runner, toggles: &Toggles) -> Vec<String> {
        let from = toggles
            .passes_off_from
            .and_then(|from| self.passes.iter().skip(from.0.div_ceil(2) as usize).find_map(|step| step.number));
        let passes = match (self.refused.first().filter(|&&first| from.is_none_or(|from| first < from)), from) {
            (Some(_), _) if runner.llc.skips_single_passes() => {
                allowed(1, self.refused.iter().copied(), from, ",").map(|list| format!("-opt-bisect={list}"))
            }
            (first, _) => first.or(from.as_ref()).map(|first| format!("-opt-bisect-limit={}", first - 1)),
        };
        let skipped: BTreeSet<_> = toggles.skips.iter().filter_map(|id| visit_in(id)).collect();
        let from = toggles.combines_off_from.map(|from| from.0.saturating_sub(FIRST_VISIT));
        passes
            .into_iter()
            .chain(allowed(0, skipped.into_iter(), from, ":").map(|list| format!("-debug-counter=dagcombine={list}")))
            .collect()
    }

    pub fn records(&self) -> Vec<Record> {
        let begin = |place, tick, subject| Record::Begin(Step { place, tick: Tick(tick), subject });
        let changed = Ending { changed: true, ..Ending::default() };
        let mut records = Vec::new();
        for (step, position) in self.passes.iter().zip(0..) {
            records.extend([
                begin(step.id.clone(), 2 * position, Subject::Pass(step.pass.clone())),
                Record::End(step.ending),
            ]);
        }
        if self.visits > 0 {
            let title = "The visits of the DAG combiner, in all functions".into();
            records.push(begin(
                VISITS.into(),
                FIRST_VISIT,
                Subject::Pass(Pass {
                    name: "dagcombine".into(),
                    title,
                    function: None,
                    machine: true,
                    middle_end: false,
                }),
            ));
            for visit in 0..self.visits {
                let (defines, visited, rule, rule_number, replacements) = Default::default();
                let rewrite = Rewrite {
                    kind: StepKind::DagCombine,
                    opcode: format_compact!("visit-{visit}"),
                    defines,
                    visited,
                    rule,
                    visit: Some(visit),
                    rule_number,
                    replacements,
                };
                let skipped = self.skips.contains(&format!("{VISITS}/{visit}"));
                records.push(begin(format_compact!("{visit}"), FIRST_VISIT + visit, Subject::Rewrite(rewrite)));
                records.push(Record::End(Ending { optional: true, skipped, changed: !skipped, ..changed }));
            }
            records.push(Record::End(changed));
        }
        records.extend(
            self.outcome
                .iter()
                .flat_map(|_| [begin("emit".into(), 2 * FIRST_VISIT, Subject::Emit), Record::End(changed)]),
        );
        records
    }
}

#[derive(Default)]
struct Reader {
    passes: Vec<PassStep>,
    occurrences: HashMap<Name, u32>,
    /// Of each function's last dump, unless something may have changed it since.
    fingerprints: HashMap<Option<Name>, u64>,
}

impl Reader {
    fn add(&mut self, Execution { key, is_of_function, claims_change, gate, after, .. }: Execution) -> &mut PassStep {
        let named =
            after.as_ref().and_then(|dump| dump.heading[key.title.len()..].trim().strip_prefix('(')?.strip_suffix(')'));
        let name = named.map_or_else(|| place::name_from_title(&key.title), Name::from);
        let mut id = place::of_pass(key.function.as_deref(), &name, false, "");
        let earlier = self.occurrences.entry(id.clone()).or_default();
        place::push_occurrence(&mut id, std::mem::replace(earlier, *earlier + 1));
        let changed = match after.as_ref().filter(|_| is_of_function).map(fingerprint) {
            Some(now) => {
                self.fingerprints.insert(key.function.clone(), now).map_or(claims_change, |before| before != now)
            }
            None => {
                self.fingerprints
                    .retain(|function, _| !claims_change || (key.function.is_some() && *function != key.function));
                claims_change
            }
        };
        // A pass that fails leaves no dump.
        let last_is_machine =
            || self.passes.iter().rfind(|step| step.key.function == key.function).is_some_and(|step| step.pass.machine);
        let mut pass =
            Pass { name, title: key.title.clone(), function: key.function.clone(), machine: false, middle_end: false };
        pass.machine = after.map_or_else(|| last_is_machine() || pass.is_selection(), |dump| dump.is_machine);
        let (skipped, tick) = (gate.is_some_and(|(_, ran)| !ran), Some(Tick(2 * self.passes.len() as u64 + 1)));
        let ending = Ending { changed, optional: gate.is_some(), skipped, failed: false, tick };
        self.passes.push(PassStep { key, pass, id, ending, number: gate.map(|(number, _)| number) });
        self.passes.last_mut().expect("it has just been added")
    }
}

/// A pass that fails prints no name, so it goes by its title.
pub fn located(failure: Failure, key: Option<&Key>) -> Failure {
    Failure {
        pass: key.map(|key| place::name_from_title(&key.title)),
        function: key.and_then(|key| key.function.clone()),
        ..failure
    }
}

fn visit_in(id: &str) -> Option<u64> {
    id.strip_prefix(VISITS)?.strip_prefix('/')?.parse().ok()
}

/// The numbers from `first` on that are neither refused nor at or past `from`. Nothing if that is all of them.
fn allowed(first: u64, refused: impl Iterator<Item = u64>, from: Option<u64>, separator: &str) -> Option<String> {
    let mut runs = Vec::new();
    refused
        .take_while(|&number| from.is_none_or(|from| number < from))
        .for_each(|number| Refusals::add(&mut runs, number));
    // A list cannot be empty, so it ends with numbers that are never reached.
    Refusals::others(first, runs.into_iter().chain(from.map(|from| from..Refusals::LAST_NUMBER - 1)), separator)
}
