//! One compilation with its steps, and the further compilations that start from its checkpoints.

use std::collections::BTreeSet;
use std::sync::Arc;

use gcndbg_driver::protocol::{Event, Goal, Target};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome, Worker};
use gcndbg_passes::{Compilation, Failure, Snapshot, Source, StepRef, Tick, Toggles};

use crate::{Setup, Task};

pub struct Recording {
    pub setup: Setup,
    pub target: Option<Target>,
    pub compilation: Compilation,
    /// Absent while LLVM is at work.
    pub result: Option<Result<Outcome, Error>>,
    compiler: Arc<Compiler>,
}

pub(crate) enum News {
    Events(Vec<Event>),
    Done(Result<Outcome, Error>),
}

/// The program around a step. There is no `after` when LLVM failed in the step.
#[derive(Debug, Clone)]
pub struct Inspection {
    pub before: Snapshot,
    pub after: Option<Snapshot>,
}

impl Recording {
    pub(crate) fn new(worker: &Worker, source: &Arc<Source>, setup: Setup) -> Self {
        let compiler = Arc::new(Compiler::new(worker.clone(), Arc::clone(source), setup.options.clone()));
        Self { setup, target: None, compilation: Compilation::default(), result: None, compiler }
    }

    /// Records in this thread. Checkpoints make later probes and inspections faster, and the recording slower.
    pub fn make(worker: &Worker, source: &Arc<Source>, setup: Setup, checkpoints: bool, cancel: &Cancel) -> Self {
        let mut recording = Self::new(worker, source, setup);
        let compiler = Arc::clone(&recording.compiler);
        let job = compiler.job(Goal::Record { checkpoints }, recording.toggles());
        let result = compiler.run(job, cancel, |event| recording.absorb_event(event));
        recording.absorb(News::Done(result));
        recording
    }

    /// Records in the background.
    pub(crate) fn start(&self, checkpoints: bool) -> Task<News> {
        let (compiler, job) =
            (Arc::clone(&self.compiler), self.compiler.job(Goal::Record { checkpoints }, self.toggles()));
        Task::streaming(move |cancel, messages| {
            let mut batch = Vec::new();
            let result = compiler.run(job, cancel, |event| {
                let pause = matches!(event, Event::Pause);
                batch.push(event);
                if pause {
                    messages.send(News::Events(std::mem::take(&mut batch)));
                }
            });
            messages.send(News::Events(batch));
            News::Done(result)
        })
    }

    pub(crate) fn absorb(&mut self, news: News) {
        match news {
            News::Events(events) => events.into_iter().for_each(|event| self.absorb_event(event)),
            News::Done(mut result) => {
                if let (Ok(Err(failure)), Some(step)) = (&mut result, self.compilation.current()) {
                    locate(failure, step);
                }
                self.compilation.fail_open_steps();
                self.result = Some(result);
            }
        }
    }

    fn absorb_event(&mut self, event: Event) {
        match event {
            Event::Prepared(target) => self.target = Some(target),
            Event::Record(record) => self.compilation.add(record),
            _ => {}
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.result.as_ref()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.outcome()?.as_ref().err()
    }

    pub(crate) fn release_checkpoints(&self) {
        self.compiler.release_checkpoints();
    }

    fn toggles(&self) -> Toggles {
        Toggles::skipping(self.setup.skips.clone())
    }

    /// The work of compiling up to a pass or a GlobalISel combine again, to print the program there.
    pub fn inspect(
        &self,
        step: StepRef,
        structured: bool,
    ) -> impl FnOnce(&Cancel) -> Result<Inspection, String> + use<> {
        let (compiler, tick) = (Arc::clone(&self.compiler), step.tick());
        let job = compiler.job(Goal::Inspect { tick, structured }, self.toggles());
        move |cancel| {
            let mut snapshots = Vec::new();
            let outcome = compiler.resume(job, tick, cancel, |event| {
                if let Event::Snapshot(snapshot) = event {
                    snapshots.push(snapshot);
                }
            });
            let mut snapshots = snapshots.into_iter();
            match (snapshots.next(), outcome) {
                (Some(before), _) => Ok(Inspection { before, after: snapshots.next() }),
                (None, Err(error)) => Err(error.to_string()),
                (None, Ok(Err(failure))) => Err(failure.to_string()),
                (None, Ok(Ok(_))) => Err("LLVM did not come to this step again".into()),
            }
        }
    }

    /// The work of compiling with other toggles, without recording. It begins as late as the toggles allow.
    pub(crate) fn probe(&self, toggles: Toggles) -> impl FnOnce(&Cancel) -> Result<Outcome, Error> + use<> {
        let (compiler, same_until) = (Arc::clone(&self.compiler), self.same_until(&toggles));
        move |cancel| compiler.resume(compiler.job(Goal::Assembly, toggles), same_until, cancel, |_| {})
    }

    /// An object file needs other passes from the start, so no checkpoint helps.
    pub(crate) fn object(&self, toggles: Toggles, cancel: &Cancel) -> Result<Outcome, Error> {
        self.compiler.run(self.compiler.job(Goal::Object, toggles), cancel, |_| {})
    }

    fn same_until(&self, toggles: &Toggles) -> Tick {
        let other_skips: BTreeSet<_> = toggles.skips.symmetric_difference(&self.setup.skips).collect();
        let skips = other_skips.into_iter().map(|id| self.compilation.find(id).map_or(Tick(0), StepRef::tick));
        skips.chain(toggles.passes_off_from).chain(toggles.combines_off_from).min().unwrap_or(Tick(u64::MAX))
    }
}

/// Adds what the record knows, for a worker that died before it could say where it was.
fn locate(failure: &mut Failure, step: StepRef) {
    failure.step = Some(step.id());
    if let (None, Some(pass)) = (&failure.pass, step.pass()) {
        (failure.pass, failure.function) = (Some(pass.name.clone()), pass.function.clone());
    }
}
