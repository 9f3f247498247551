//! The job, the clock and the steps that are open.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::time::Duration;

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Output};
use gcndbg_passes::{Ending, FailureKind, Name, Record, Refusals, Step, Subject, Tick, Toggles};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::place;
use super::vetoes::Vetoes;
use crate::{process, read};

/// A combiner that loops would otherwise fill the memory before its time is up.
const MOST_STEPS: usize = 5_000_000;
/// A checkpoint costs about 2 ms. Most probes begin within instruction selection, so there they lie closer.
pub const GAP_BETWEEN_PASSES: Duration = Duration::from_millis(20);
pub const GAP_IN_SELECTION: Duration = Duration::from_millis(6);
/// A gap is also at least the time spent so far over this, so that a long compilation leaves ever fewer checkpoints.
const GAP_DIVISOR: u32 = 64;

pub struct Timeline {
    job: Job,
    tick: Tick,
    /// The id of the innermost open step.
    id: String,
    open: Vec<OpenStep>,
    /// How often each id has come up, by its hash.
    occurrences: FxHashMap<u64, u32>,
    matched_skips: BTreeSet<String>,
    steps: usize,
    last_checkpoint: Option<Duration>,
    pub vetoes: Vetoes,
    pub refusals: Refusals,
}

struct OpenStep {
    parent_id_length: usize,
    ending: Ending,
}

impl Timeline {
    pub fn new(job: Job, vetoes: Vetoes) -> Self {
        Self {
            job,
            tick: Tick(0),
            id: String::new(),
            open: Vec::new(),
            occurrences: FxHashMap::default(),
            matched_skips: BTreeSet::new(),
            steps: 0,
            last_checkpoint: None,
            vetoes,
            refusals: Refusals::default(),
        }
    }

    pub fn goal(&self) -> &Goal {
        if self.vetoes.is_scouting() { &Goal::Assembly } else { &self.job.goal }
    }

    pub fn is_recording(&self) -> bool {
        matches!(self.goal(), Goal::Record { .. } | Goal::Audit { .. })
    }

    pub fn names_rules(&self) -> bool {
        self.is_recording() || self.vetoes.is_scouting()
    }

    pub fn toggles(&self) -> &Toggles {
        &self.job.toggles
    }

    /// The moment of whatever begins now.
    pub fn advance(&mut self) -> Tick {
        self.tick.0 += 1;
        self.now()
    }

    pub fn now(&self) -> Tick {
        Tick(self.tick.0 - 1)
    }

    /// Leaves a checkpoint if one is due. Afterwards this may be another process, with another job.
    pub fn offer_checkpoint(&mut self, shortest_gap: Duration) {
        let spent = process::time_spent();
        let is_due = |last| spent >= last + shortest_gap.max(last / GAP_DIVISOR);
        if *self.goal() == (Goal::Record { checkpoints: true }) && self.last_checkpoint.is_none_or(is_due) {
            self.last_checkpoint = Some(spent);
            if let Some(job) = process::leave_checkpoint(self.tick) {
                self.job = job;
                self.vetoes.forget_findings();
            }
        }
    }

    /// Adds to a place how often it has come up before in the open step.
    pub fn numbered(&mut self, mut place: Name) -> Name {
        let earlier = self.occurrences.entry(FxBuildHasher.hash_one((&self.id, &place))).or_default();
        place::push_occurrence(&mut place, *earlier);
        *earlier += 1;
        place
    }

    pub fn begin(&mut self, place: Name, tick: Tick, subject: Subject) {
        self.open.push(OpenStep { parent_id_length: self.id.len(), ending: Ending::default() });
        if !self.id.is_empty() {
            self.id.push('/');
        }
        self.id += &place;
        self.steps += usize::from(self.is_recording());
        if self.steps > MOST_STEPS {
            super::fail(
                FailureKind::Limit,
                format!("the compilation has over {MOST_STEPS} steps, so LLVM may be in a loop"),
            );
        }
        self.record(Record::Begin(Step { place, tick, subject }));
    }

    /// What will be said of the innermost open step when it ends.
    pub fn ending(&mut self) -> &mut Ending {
        &mut self.open.last_mut().expect("a step is open").ending
    }

    pub fn end(&mut self) {
        let step = self.open.pop().expect("a step is open");
        self.id.truncate(step.parent_id_length);
        self.record(Record::End(step.ending));
    }

    pub fn record(&self, record: Record) {
        if self.is_recording() {
            process::send(&Event::Record(record));
        }
    }

    /// Ends all open steps as failed, and returns the id of the innermost.
    pub fn fail_open_steps(&mut self) -> Option<String> {
        let innermost = Some(self.id.clone()).filter(|id| !id.is_empty());
        while !self.open.is_empty() {
            self.ending().failed = true;
            self.end();
        }
        innermost
    }

    /// The places of the skipped steps inside the open one.
    pub fn skips_inside(&self) -> impl Iterator<Item = &str> {
        self.job.toggles.skips_inside(&self.id)
    }

    /// Notes that the innermost open step can be turned off. Returns whether it is, by its id or by a veto.
    pub fn mark_optional(&mut self, is_vetoed: bool) -> bool {
        let is_named = self.job.toggles.skips.contains(&self.id);
        if is_named {
            self.matched_skips.insert(self.id.clone());
        }
        let skipped = is_named || is_vetoed;
        let ending = self.ending();
        ending.optional = true;
        ending.skipped = skipped;
        skipped
    }

    /// Ends the innermost open step as one that is turned off.
    pub fn end_vetoed(&mut self) {
        self.mark_optional(true);
        self.end();
    }

    pub fn unmatched_skips(&self) -> Vec<String> {
        self.job.toggles.skips.difference(&self.matched_skips).cloned().collect()
    }

    /// Sends the program if it is wanted at this moment, and exits after the last that is.
    pub fn inspect(&self) {
        if let Goal::Examine { tick, kernel, forms } = self.goal()
            && *tick == self.now()
        {
            process::send(&read::examined(kernel, forms));
            process::conclude(Conclusion::Compiled(Output::default()));
        }
        if let Goal::Inspect { ticks, structured } = self.goal()
            && let Ok(position) = ticks.binary_search(&self.now())
        {
            process::send(&Event::Snapshot(read::snapshot(*structured)));
            if position + 1 == ticks.len() {
                process::conclude(Conclusion::Compiled(Output::default()));
            }
        }
    }
}
