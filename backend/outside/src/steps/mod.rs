//! The steps of a compilation that was made elsewhere, with an index of their dumps.
//!
//! A tick has a pass's position in its high half: the pass at position `n` begins at `2n`, and ends at the next. The low half
//! counts the visits of the DAG combiner, over all functions. Without assertions nothing says in which function a visit
//! happens, so such visits are listed after all the passes.

mod changes;
pub mod skips;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;

use compact_str::format_compact;
use gcndbg_passes::{Ending, Failure, Name, Pass, Record, Rewrite, Step, StepKind, Subject, Tick};

use self::changes::Changes;
use crate::dag::{self, Selection};
use crate::host::Linked;
use crate::ir;
use crate::log::archive::Archive;
use crate::log::dump::{Dump, Extent, definitions};
use crate::log::{PassKey, PassRun};

/// The id of the step that holds the visits of the DAG combiner that are known only by number.
const VISITS: &str = "module/dagcombine";
const VISIT_BITS: u32 = 32;
/// The tick of the first of those, which is later than that of any pass.
const FIRST_VISIT: u64 = 1 << 62;
const EMISSION: Tick = Tick(FIRST_VISIT + (1 << VISIT_BITS));

pub struct Steps {
    pub passes: Vec<PassStep>,
    archive: Archive,
    /// How many visits of the DAG combiner are known only by number.
    pub loose_visits: u64,
}

pub struct PassStep {
    pub key: PassKey,
    pub pass: Pass,
    pub id: Name,
    pub ending: Ending,
    /// Whether the compiler's flags know it by its name.
    pub has_own_name: bool,
    /// Its number for `-opt-bisect`, if it is optional. opt and llc each count from 1.
    number: Option<u64>,
    /// Absent if the pass has left the program as it was.
    pub dump: Option<KeptDump>,
    /// The steps inside instruction selection, where the compiler has printed its DAGs.
    pub selection: Option<Selection>,
}

pub struct KeptDump {
    pub extent: Extent,
    span: Range<u64>,
    /// The functions that it has, or has a part of. It is empty for a module.
    pub functions: Vec<Name>,
}

/// Makes steps of the passes in a log, as they come.
pub struct StepList<'a> {
    linked: Linked<'a>,
    pub steps: Steps,
    /// The ids of the steps that are to be off, and the visits of the combiner that are.
    skips: &'a BTreeSet<String>,
    refused_visits: &'a BTreeSet<u64>,
    /// How often each pass has run on each function.
    occurrences: HashMap<Name, u32>,
    changes: Changes,
    /// How many visits of the combiner have been printed.
    pub visits: u64,
}

impl Steps {
    pub fn text(&self, dump: &KeptDump) -> Result<String, String> {
        self.archive.read(&dump.span)
    }

    /// The pass that begins or ends at this moment, and how many passes have ended by then.
    pub fn at(&self, tick: Tick) -> Option<(&PassStep, usize)> {
        let moment = (tick.0 >> VISIT_BITS) as usize;
        Some((self.passes.get(moment / 2)?, moment.div_ceil(2)))
    }

    /// The dumps of the first `end` passes, each with its pass's position.
    pub fn dumps(&self, end: usize) -> impl DoubleEndedIterator<Item = (usize, &KeptDump)> {
        self.passes[..end].iter().enumerate().filter_map(|(position, step)| Some((position, step.dump.as_ref()?)))
    }

    /// The same for one machine function.
    pub fn machine_dumps(&self, function: &str, end: usize) -> impl DoubleEndedIterator<Item = (usize, &KeptDump)> {
        self.dumps(end).filter(move |(_, dump)| dump.extent == Extent::Machine && dump.has(function))
    }

    /// Hands on the steps, as the built-in compiler would have streamed them. `skips` are the ids of those that are off.
    pub fn send(&self, skips: &BTreeSet<String>, has_code: bool, mut send: impl FnMut(Record)) {
        let changed = Ending { changed: true, ..Ending::default() };
        for (position, step) in self.passes.iter().enumerate() {
            let subject = Subject::Pass(step.pass.clone());
            send(Record::Begin(Step { place: step.id.clone(), tick: beginning(position), subject }));
            for record in step.selection.iter().flat_map(|selection| &selection.records) {
                send(match record {
                    Record::End(ending) if self.loose_visits > 0 => Record::End(Ending { optional: false, ..*ending }),
                    other => other.clone(),
                });
            }
            send(Record::End(step.ending));
        }
        if self.loose_visits > 0 {
            send(Record::Begin(holder_of_visits()));
            for visit in 0..self.loose_visits {
                let skipped = skips.contains(&format!("{VISITS}/{visit}"));
                send(Record::Begin(visit_step(visit)));
                send(Record::End(Ending { optional: true, skipped, changed: !skipped, ..Ending::default() }));
            }
            send(Record::End(changed));
        }
        if has_code {
            send(Record::Begin(Step { place: "emit".into(), tick: EMISSION, subject: Subject::Emit }));
            send(Record::End(changed));
        }
    }
}

impl KeptDump {
    pub fn has(&self, function: &str) -> bool {
        self.functions.iter().any(|own| own == function)
    }
}

fn beginning(position: usize) -> Tick {
    Tick((2 * position as u64) << VISIT_BITS)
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

impl<'a> StepList<'a> {
    pub fn new(
        linked: Linked<'a>,
        archive: Archive,
        skips: &'a BTreeSet<String>,
        refused_visits: &'a BTreeSet<u64>,
    ) -> Self {
        let steps = Steps { passes: Vec::new(), archive, loose_visits: 0 };
        Self {
            linked,
            steps,
            skips,
            refused_visits,
            occurrences: HashMap::new(),
            changes: Changes::default(),
            visits: 0,
        }
    }

    /// Adds a pass that has ended. An analysis has no dump, and is no step.
    pub fn add(&mut self, run: PassRun) -> io::Result<()> {
        if run.dump.is_none() && !run.is_of_middle_end {
            return Ok(());
        }
        let extent = run.dump.as_ref().and_then(Dump::extent);
        let changed = self.changes.has_changed(&run, extent);
        // Only the last region of a function is all of it, so the runs of a pass over regions are one step.
        if extent == Some(Extent::Region)
            && run.gate.is_none()
            && let Some(last) = self.steps.passes.last_mut()
            && (&last.key.title, &last.key.function) == (&run.key.title, &run.key.function)
        {
            last.ending.changed |= changed;
            last.key = run.key;
            if last.ending.changed {
                last.dump = keep(&mut self.steps.archive, run.dump.as_ref(), &last.key)?;
            }
            return Ok(());
        }
        let mut step = self.new_step(&run, extent);
        step.ending.changed = changed;
        // The attributes and the metadata of a module are of use even if no instruction has changed.
        if changed || extent == Some(Extent::Module) {
            step.dump = keep(&mut self.steps.archive, run.dump.as_ref(), &run.key)?;
        }
        self.steps.passes.push(step);
        Ok(())
    }

    /// Adds the pass in which the compiler has failed, and returns the failure with its place.
    pub fn add_failed(&mut self, run: &PassRun, failure: Failure) -> Failure {
        let mut step = self.new_step(run, None);
        step.ending = Ending { failed: true, tick: None, ..step.ending };
        let failure = Failure {
            step: Some(step.id.to_string()),
            pass: Some(step.pass.name.clone()),
            function: step.pass.function.clone(),
            ..failure
        };
        self.steps.passes.push(step);
        failure
    }

    fn new_step(&mut self, run: &PassRun, extent: Option<Extent>) -> PassStep {
        let PassKey { title, function, .. } = run.key.clone();
        let conventions = self.linked.conventions();
        let name = run.name.clone().unwrap_or_else(|| conventions.pass_name(&title));
        let mut pass = Pass { name, title, function, machine: false, middle_end: run.is_of_middle_end };
        pass.machine = match extent {
            Some(extent) => extent == Extent::Machine,
            // A pass that fails leaves no dump, so the pass before it tells.
            None => {
                let previous = self.steps.passes.iter().rfind(|step| step.key.function == run.key.function);
                previous.is_some_and(|step| step.pass.machine) || pass.is_selection()
            }
        };
        let earlier = self.occurrences.entry(conventions.pass_id(&pass, 0)).or_default();
        let id = conventions.pass_id(&pass, *earlier);
        *earlier += 1;

        let position = self.steps.passes.len();
        let ending = Ending {
            changed: false,
            optional: run.gate.is_some(),
            skipped: run.gate.is_some_and(|gate| !gate.has_run),
            failed: false,
            tick: Some(Tick(beginning(position).0 + (1 << VISIT_BITS))),
        };
        PassStep {
            selection: self.selection(run, &id),
            key: run.key.clone(),
            pass,
            id,
            ending,
            has_own_name: run.name.is_some(),
            number: run.gate.map(|gate| gate.number),
            dump: None,
        }
    }

    /// The steps inside the pass with this id, which is about to be added.
    fn selection(&mut self, run: &PassRun, id: &str) -> Option<Selection> {
        let function = run.key.function.as_ref().filter(|_| !run.debug.is_empty())?;
        let position = self.steps.passes.len();
        let setting = dag::Setting {
            linked: self.linked,
            function,
            ir: &ir::function(&self.steps, function, position).text,
            selected: run.dump.as_ref().map(|dump| dump.text.as_str()),
            tick: beginning(position),
            skips: self.skips.iter().filter_map(|skip| skip.strip_prefix(id)?.strip_prefix('/')).collect(),
            refused_visits: self.refused_visits,
        };
        dag::read(&run.debug, &setting, &mut self.visits)
    }
}

fn keep(archive: &mut Archive, dump: Option<&Dump>, key: &PassKey) -> io::Result<Option<KeptDump>> {
    let Some((dump, extent)) = dump.zip(dump.and_then(Dump::extent)) else { return Ok(None) };
    let functions = match extent {
        Extent::Module => Vec::new(),
        Extent::Functions => definitions(&dump.text).iter().map(|each| each.name.into()).collect(),
        Extent::Loop | Extent::Region | Extent::Machine => key.function.iter().cloned().collect(),
    };
    Ok(Some(KeptDump { extent, span: archive.keep(dump)?, functions }))
}
