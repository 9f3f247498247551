//! The steps of one compilation, put together from the records that a worker streams out.
//!
//! Steps form a tree: a pass holds the phases of each block's DAG, and a phase holds its rewrites. The tree is kept as
//! one list, in the order in which the steps began, so the steps inside one follow it directly. An id is the path from
//! the root, as in `@k/amdgpu-isel/%entry/combine1/or@%r`.
//!
//! No DAG and no listing is stored. Each DAG has a log of edits, and each step knows the part of that log that it
//! wrote.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::dag::{self, Edit, EditLog, Edits, History};
use crate::{Ending, Pass, Phase, Rewrite, Step, StepKind, Subject, Tick};

/// One message from a compilation. Steps nest: a `Begin` opens a step inside those that are still open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Begin(Step),
    /// Changes to the DAG of the latest `build` phase. They belong to every open step.
    Edits(Edits),
    End(Ending),
}

/// A step's position in the order in which steps began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepIndex(pub u32);

#[derive(Debug, Default)]
pub struct Compilation {
    steps: Vec<StoredStep>,
    /// The steps that are under way, outermost first.
    open: Vec<StepIndex>,
    dags: Vec<EditLog>,
    /// The step that built each DAG.
    builds: Vec<StepIndex>,
}

#[derive(Debug)]
struct StoredStep {
    step: Step,
    ending: Option<Ending>,
    parent: Option<StepIndex>,
    /// How many steps lie inside this one, once it has ended.
    descendants: u32,
    dag: Option<DagSpan>,
}

/// The part of one DAG's log that a step wrote.
#[derive(Debug)]
struct DagSpan {
    dag: u32,
    edits: Range<usize>,
}

impl Compilation {
    pub fn add(&mut self, record: Record) {
        match record {
            Record::Begin(step) => self.begin(step),
            Record::Edits(edits) => {
                if let Some(log) = self.dags.last_mut() {
                    log.append(&edits);
                }
            }
            Record::End(ending) => self.end(ending),
        }
    }

    /// Ends the steps that were under way when the compiler died.
    pub fn fail_open_steps(&mut self) {
        while !self.open.is_empty() {
            self.end(Ending { failed: true, ..Ending::default() });
        }
    }

    fn begin(&mut self, step: Step) {
        let has_dag = match &step.subject {
            Subject::Phase { phase, .. } => {
                if *phase == Phase::Build {
                    self.dags.push(EditLog::default());
                    self.builds.push(StepIndex(self.steps.len() as u32));
                }
                true
            }
            Subject::Rewrite(rewrite) => rewrite.kind != StepKind::GiselCombine,
            Subject::Pass(_) | Subject::Emit => false,
        };
        let dag = match self.dags.last() {
            Some(log) if has_dag => {
                Some(DagSpan { dag: self.dags.len() as u32 - 1, edits: log.position()..log.position() })
            }
            _ => None,
        };
        let parent = self.open.last().copied();
        self.open.push(StepIndex(self.steps.len() as u32));
        self.steps.push(StoredStep { step, ending: None, parent, descendants: 0, dag });
    }

    fn end(&mut self, ending: Ending) {
        let Some(index) = self.open.pop() else { return };
        let descendants = self.steps.len() as u32 - index.0 - 1;
        let stored = &mut self.steps[index.0 as usize];
        stored.ending = Some(ending);
        stored.descendants = descendants;
        if let Some(span) = &mut stored.dag {
            span.edits.end = self.dags[span.dag as usize].position();
        }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn get(&self, index: StepIndex) -> Option<StepRef<'_>> {
        self.steps.get(index.0 as usize).map(|stored| StepRef { compilation: self, index, stored })
    }

    /// Every step, each before the steps inside it.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = StepRef<'_>> + ExactSizeIterator {
        self.steps.iter().enumerate().map(|(index, stored)| StepRef {
            compilation: self,
            index: StepIndex(index as u32),
            stored,
        })
    }

    /// The innermost step that is under way.
    pub fn current(&self) -> Option<StepRef<'_>> {
        self.get(*self.open.last()?)
    }

    /// The pass, or the building of a DAG, that began at this moment.
    pub fn at(&self, tick: Tick) -> Option<StepRef<'_>> {
        self.get(StepIndex(self.steps.partition_point(|stored| stored.step.tick < tick) as u32))
    }

    pub fn find(&self, id: &str) -> Option<StepRef<'_>> {
        self.find_nearest(id).filter(|step| step.id() == id)
    }

    /// The step with this id or, when there is none, the innermost one that it would lie in.
    pub fn find_nearest(&self, id: &str) -> Option<StepRef<'_>> {
        let mut nearest = None;
        let mut rest = id;
        // The steps inside `nearest` that have yet to be looked at.
        let mut next = 0;
        let mut end = self.steps.len() as u32;
        while next < end {
            let step = self.get(StepIndex(next))?;
            match rest.strip_prefix(step.place()) {
                Some("") => return Some(step),
                Some(inner) if inner.starts_with('/') => {
                    nearest = Some(step);
                    rest = &inner[1..];
                    next += 1;
                    end = step.end().0;
                }
                _ => next = step.end().0,
            }
        }
        nearest
    }
}

/// A step, with the compilation that gives it its context.
#[derive(Clone, Copy)]
pub struct StepRef<'a> {
    compilation: &'a Compilation,
    stored: &'a StoredStep,
    pub index: StepIndex,
}

impl<'a> StepRef<'a> {
    /// The name that stays with this step when other steps are turned off.
    pub fn id(self) -> String {
        match self.parent() {
            Some(parent) => parent.id() + "/" + self.place(),
            None => self.place().to_owned(),
        }
    }

    /// The last part of the step's id.
    pub fn place(self) -> &'a str {
        &self.stored.step.place
    }

    pub fn tick(self) -> Tick {
        self.stored.step.tick
    }

    pub fn subject(self) -> &'a Subject {
        &self.stored.step.subject
    }

    pub fn has_ended(self) -> bool {
        self.stored.ending.is_some()
    }

    /// How the step ended. All is false while it is under way.
    pub fn ending(self) -> Ending {
        self.stored.ending.unwrap_or_default()
    }

    pub fn kind(self) -> StepKind {
        match self.subject() {
            Subject::Pass(pass) if pass.machine => StepKind::MachinePass,
            Subject::Pass(_) => StepKind::IrPass,
            Subject::Phase { phase: Phase::LegalizeTypes | Phase::LegalizeVectors, .. } => StepKind::Legalize,
            Subject::Phase { .. } => StepKind::DagPhase,
            Subject::Rewrite(rewrite) => rewrite.kind,
            Subject::Emit => StepKind::Emit,
        }
    }

    pub fn parent(self) -> Option<StepRef<'a>> {
        self.compilation.get(self.stored.parent?)
    }

    /// This step, and then each step that it lies in.
    pub fn lineage(self) -> impl Iterator<Item = StepRef<'a>> {
        std::iter::successors(Some(self), |step| step.parent())
    }

    /// The first step after this one that is not inside it.
    pub fn end(self) -> StepIndex {
        let all = self.compilation.steps.len() as u32;
        StepIndex(if self.has_ended() { self.index.0 + 1 + self.stored.descendants } else { all })
    }

    /// A key that sorts steps by when their work is done, which puts a step after those inside it.
    pub fn finishing_order(self) -> impl Ord + use<> {
        (self.end(), std::cmp::Reverse(self.index))
    }

    /// The steps inside this one, at any depth.
    pub fn descendants(self) -> impl Iterator<Item = StepRef<'a>> {
        (self.index.0 + 1..self.end().0).filter_map(move |index| self.compilation.get(StepIndex(index)))
    }

    /// The pass that this step is, or is part of.
    pub fn pass(self) -> Option<&'a Pass> {
        self.lineage().find_map(|step| match step.subject() {
            Subject::Pass(pass) => Some(pass),
            _ => None,
        })
    }

    pub fn function(self) -> Option<&'a str> {
        self.pass()?.function.as_deref()
    }

    /// The block and the phase of the DAG that this step works on.
    pub fn phase(self) -> Option<(&'a str, Phase)> {
        self.lineage().find_map(|step| match step.subject() {
            Subject::Phase { block, phase } => Some((block.as_str(), *phase)),
            _ => None,
        })
    }

    pub fn rewrite(self) -> Option<&'a Rewrite> {
        match self.subject() {
            Subject::Rewrite(rewrite) => Some(rewrite),
            _ => None,
        }
    }

    /// The log of this step's DAG, and the part of it that the step wrote.
    fn span(self) -> Option<(&'a EditLog, Range<usize>)> {
        let span = self.stored.dag.as_ref()?;
        let log = &self.compilation.dags[span.dag as usize];
        Some((log, span.edits.start..if self.has_ended() { span.edits.end } else { log.position() }))
    }

    /// The history of this step's DAG, from which that can be rebuilt as it stood before the step and after it.
    pub fn dag(self) -> Option<History> {
        self.span().map(|(log, positions)| log.history(positions))
    }

    /// The `build` phase of the DAG that this step works on, which stands for that DAG.
    pub fn build(self) -> Option<StepRef<'a>> {
        self.compilation.get(self.compilation.builds[self.stored.dag.as_ref()?.dag as usize])
    }

    pub fn builds_dag(self) -> bool {
        matches!(self.subject(), Subject::Phase { phase: Phase::Build, .. })
    }

    /// Every phase of the DAG that this step works on.
    pub fn phases_of_dag(self) -> impl Iterator<Item = StepRef<'a>> {
        let build = self.build().map(|build| build.index);
        let phases = std::iter::successors(self.build(), move |phase| self.compilation.get(phase.end()));
        phases.take_while(move |phase| phase.build().map(|own| own.index) == build)
    }

    /// What this step did to its DAG, apart from what the rewrites inside it did.
    pub fn own_edits(self) -> impl Iterator<Item = Edit> {
        self.edits_by_step().filter(move |(owner, _)| owner.index == self.index).flat_map(|(_, edits)| edits)
    }

    /// All that this step did to its DAG, in order. Each run of edits comes with the rewrite that made it, or else
    /// with this step.
    pub fn edits_by_step(self) -> impl Iterator<Item = (StepRef<'a>, impl Iterator<Item = Edit>)> {
        let mut runs = Vec::new();
        if let Some((log, mut rest)) = self.span() {
            for (inner, (_, own)) in self.descendants().filter_map(|inner| Some((inner, inner.span()?))) {
                runs.extend([(self, log.encoded(rest.start..own.start)), (inner, log.encoded(own.clone()))]);
                rest.start = own.end;
            }
            runs.push((self, log.encoded(rest)));
        }
        runs.into_iter().map(|(step, encoded)| (step, dag::decode(encoded)))
    }
}
