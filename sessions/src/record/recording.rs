//! One compilation with its steps, and the further compilations that start from its checkpoints.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::{Event, Goal, Job, Output, Target};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome, Worker};
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{Compilation, Failure, FailureKind, Options, Source, StepKind, StepRef, Tick, Toggles, gcn, names};

use crate::judge::patience;
use crate::{Inspector, Setup, Task};

pub struct Recording {
    pub setup: Setup,
    pub target: Option<Target>,
    pub compilation: Compilation,
    /// Absent while LLVM is at work.
    pub result: Option<Result<Outcome, Error>>,
    compiler: Arc<Compiler>,
    /// The setup's, and in a bisection perhaps a cut too.
    pub(crate) toggles: Toggles,
    began: Instant,
    brief_names: OnceLock<HashMap<String, String>>,
    /// The time limit for variants of this compilation, past which they hang.
    pub(crate) variant_timeout: Duration,
}

pub(crate) enum News {
    Events(Vec<Event>),
    Done(Result<Outcome, Error>),
}

impl Recording {
    pub(crate) fn new(worker: &Worker, source: &Arc<Source>, setup: Setup) -> Self {
        let compiler = Arc::new(Compiler::new(worker.clone(), Arc::clone(source), setup.options.clone()));
        let (toggles, began, patience) = (Toggles::skipping(setup.skips.clone()), Instant::now(), worker.time_limit);
        Self {
            setup,
            target: None,
            compilation: Compilation::default(),
            result: None,
            compiler,
            toggles,
            began,
            brief_names: OnceLock::new(),
            variant_timeout: patience,
        }
    }

    /// Records in this thread. Checkpoints make later probes and inspections faster, and the recording slower.
    pub fn make(worker: &Worker, source: &Arc<Source>, setup: Setup, checkpoints: bool, cancel: &Cancel) -> Self {
        Self::new(worker, source, setup).run(checkpoints, cancel)
    }

    pub(crate) fn run(mut self, checkpoints: bool, cancel: &Cancel) -> Self {
        let compiler = Arc::clone(&self.compiler);
        let job = compiler.job(Goal::Record { checkpoints }, self.toggles.clone());
        let result = record(&compiler, job, cancel, |event| self.absorb_event(event));
        self.absorb(News::Done(result));
        self
    }

    /// Records in the background.
    pub(crate) fn start(&self, checkpoints: bool) -> Task<News> {
        let (compiler, job) =
            (Arc::clone(&self.compiler), self.compiler.job(Goal::Record { checkpoints }, self.toggles.clone()));
        Task::streaming(move |cancel, messages| {
            let mut batch = Vec::new();
            let result = record(&compiler, job, cancel, |event| {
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
                // One that has failed early says nothing of how long a whole one takes.
                if let Ok(Ok(_)) = result {
                    self.variant_timeout = patience(self.began.elapsed(), self.variant_timeout);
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

    pub fn output(&self) -> Option<&Output> {
        self.outcome()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.outcome()?.as_ref().err()
    }

    pub(crate) fn take_disturbance(&self) -> Option<Failure> {
        self.compiler.take_disturbance()
    }

    pub(crate) fn release_checkpoints(&self) {
        self.compiler.release_checkpoints();
    }

    /// The flags for LLVM that change what the IR allows, with those that the compiler or the front end sets itself.
    pub fn meaningful_flags(&self) -> Vec<String> {
        let front_end_flags = self.target.iter().flat_map(|target| target.front_end_flags.clone()).collect();
        let options = Options { front_end_flags, ..self.setup.options.clone() };
        options.all_flags().filter(|flag| Options::bears_on_meaning(flag)).cloned().collect()
    }

    /// The input, if the code is given as assembly and so has no steps to show.
    pub fn source_of_given_code(&self) -> Option<Arc<Source>> {
        self.setup.options.asm.as_ref().map(|_| Arc::clone(self.compiler.source()))
    }

    pub fn inspector(&self) -> Inspector {
        Inspector { compiler: Arc::clone(&self.compiler), toggles: self.toggles.clone() }
    }

    /// Compiles again, to find where each instruction came from.
    pub fn trace(&self, cancel: &Cancel) -> Result<Trace, String> {
        let shown = self.output().ok_or("there is no code to follow, since LLVM failed")?;
        let mut trace = None;
        let outcome = self.compiler.run(self.compiler.job(Goal::Trace, self.toggles.clone()), cancel, |event| {
            if let Event::Trace(found) = event {
                trace = Some(found);
            }
        });
        let traced = outcome.map_err(|error| error.to_string())?.map_err(|failure| failure.to_string())?;
        let same = gcn::instructions(&traced.text())
            .map(|line| line.text)
            .eq(gcn::instructions(&shown.text()).map(|line| line.text));
        trace
            .filter(|_| same)
            .ok_or_else(|| "LLVM emits other code when it is followed, so the links would not hold".into())
    }

    /// Compiles again, and returns the first complaint of LLVM's verifiers.
    pub(crate) fn verify(&self, cancel: &Cancel) -> Result<Option<Failure>, String> {
        let outcome = self.compiler.run(self.compiler.job(Goal::Verify, self.toggles.clone()), cancel, |_| {});
        Ok(outcome.map_err(|error| error.to_string())?.err().filter(|failure| failure.kind == FailureKind::Invalid))
    }

    /// A function's name for a narrow pane, with only the template arguments that tell it from the module's others.
    pub fn brief_name(&self, function: &str) -> String {
        let all = |target: &Target| names::brief(target.functions.iter().map(|name| name.as_str()));
        let briefs = self.target.as_ref().map(|target| self.brief_names.get_or_init(|| all(target)));
        briefs.and_then(|briefs| briefs.get(function).cloned()).unwrap_or_else(|| names::readable(function))
    }

    /// As in "built-in LLVM 22 gfx1030 -O2 SelectionDAG, 1 off".
    pub fn label(&self) -> String {
        self.setup.label(self.target.as_ref())
    }

    /// The work of compiling with other toggles, without recording. It begins as late as the toggles allow.
    pub fn probe(&self, toggles: Toggles) -> impl FnOnce(&Cancel) -> Result<Outcome, Error> + use<> {
        let (compiler, same_until) = (Arc::clone(&self.compiler), self.same_until(&toggles));
        let job = Job { goal: Goal::Assembly, toggles, time_limit: self.variant_timeout };
        move |cancel| compiler.resume(job, same_until, cancel, |_| {})
    }

    /// Like `probe`. Where the toggles differ within one kernel, `early` gets the code as soon as that one is done.
    pub fn preview(&self, toggles: Toggles) -> impl FnOnce(&Cancel, &dyn Fn(String)) -> Result<Outcome, Error> + use<> {
        let others = toggles.skips.symmetric_difference(&self.setup.skips);
        // What an IR pass leaves in one kernel can move the LDS of the others.
        let local = |id: &String| self.compilation.find(id).filter(|step| step.kind() != StepKind::IrPass);
        let mut functions: BTreeSet<_> = others.map(|id| local(id)?.function()).collect();
        let goal = functions
            .pop_first()
            .flatten()
            .filter(|_| functions.is_empty())
            .map_or(Goal::Assembly, |name| Goal::Preview(name.into()));
        let (compiler, same_until) = (Arc::clone(&self.compiler), self.same_until(&toggles));
        let (job, earlier) = (
            Job { goal, toggles, time_limit: self.variant_timeout },
            self.output().map(|output| output.text().into_owned()),
        );
        move |cancel, early| {
            compiler.resume(job, same_until, cancel, |event| {
                if let (Event::Emitted(start), Some(earlier)) = (event, &earlier) {
                    gcn::with_rest_of(&start, earlier).into_iter().for_each(early);
                }
            })
        }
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

/// A crash is LLVM's only if it repeats.
fn record(compiler: &Compiler, job: Job, cancel: &Cancel, listen: impl FnMut(Event)) -> Result<Outcome, Error> {
    let again = Job { goal: Goal::Assembly, ..job.clone() };
    let mut outcome = compiler.run(job, cancel, listen)?;
    if let Err(failure @ Failure { kind: FailureKind::Signal, .. }) = &mut outcome
        && !compiler.run(again, cancel, |_| {})?.is_err_and(|second| second.is_llvms())
    {
        failure.inconclusive = Some("It did not happen again in a second compilation.".into());
    }
    Ok(outcome)
}

/// Adds what the record knows, for a worker that died before it could say where it was.
fn locate(failure: &mut Failure, step: StepRef) {
    failure.step = Some(step.id());
    if let (None, Some(pass)) = (&failure.pass, step.pass()) {
        (failure.pass, failure.function) = (Some(pass.name.clone()), pass.function.clone());
    }
}
