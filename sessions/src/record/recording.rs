//! One compilation with its steps, and the further compilations that start from its checkpoints.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::{Event, Goal, Job, Output, Target};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome, Worker};
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{
    Compilation, Failure, FailureKind, Name, Options, Source, StepKind, StepRef, Tick, Toggles, gcn, names,
};

use super::{expect_output, timeout_after};
use crate::{Inspector, Setup, Task};

pub struct Recording {
    pub setup: Setup,
    /// Known once the worker has read the module.
    pub target: Option<Target>,
    pub compilation: Compilation,
    /// Absent while LLVM is at work.
    pub result: Option<Result<Outcome, Error>>,
    compiler: Arc<Compiler>,
    /// The setup's skips. A bisection may also turn off all passes from some moment on.
    pub(crate) toggles: Toggles,
    began: Instant,
    brief_names: OnceLock<HashMap<String, String>>,
    /// How long a variant of this compilation may take before it counts as hanging.
    pub(crate) variant_timeout: Duration,
}

/// A message from a recording that runs in the background.
pub(crate) enum RecordingUpdate {
    Events(Vec<Event>),
    Done(Result<Outcome, Error>),
}

impl Recording {
    /// A recording that has not begun.
    pub(crate) fn new(worker: &Worker, source: &Arc<Source>, setup: Setup) -> Self {
        Self {
            compiler: Arc::new(Compiler::new(worker.clone(), Arc::clone(source), setup.options.clone())),
            toggles: setup.toggles(),
            setup,
            target: None,
            compilation: Compilation::default(),
            result: None,
            began: Instant::now(),
            brief_names: OnceLock::new(),
            variant_timeout: worker.time_limit,
        }
    }

    /// Records in this thread. Checkpoints make later probes and inspections faster, and the recording slower.
    pub fn make(worker: &Worker, source: &Arc<Source>, setup: Setup, checkpoints: bool, cancel: &Cancel) -> Self {
        Self::new(worker, source, setup).run(checkpoints, cancel)
    }

    pub(crate) fn run(mut self, checkpoints: bool, cancel: &Cancel) -> Self {
        let compiler = Arc::clone(&self.compiler);
        let job = self.job(Goal::Record { checkpoints });
        let result = record(&compiler, job, cancel, |event| self.absorb_event(event));
        self.absorb(RecordingUpdate::Done(result));
        self
    }

    /// Records in the background. Each update is to be passed to `absorb`.
    pub(crate) fn start(&self, checkpoints: bool) -> Task<RecordingUpdate> {
        let compiler = Arc::clone(&self.compiler);
        let job = self.job(Goal::Record { checkpoints });
        Task::streaming(move |cancel, messages| {
            let mut batch = Vec::new();
            let result = record(&compiler, job, cancel, |event| {
                let is_pause = matches!(event, Event::Pause);
                batch.push(event);
                if is_pause {
                    messages.send(RecordingUpdate::Events(std::mem::take(&mut batch)));
                }
            });
            messages.send(RecordingUpdate::Events(batch));
            RecordingUpdate::Done(result)
        })
    }

    fn job(&self, goal: Goal) -> Job {
        self.compiler.job(goal, self.toggles.clone())
    }

    pub(crate) fn absorb(&mut self, update: RecordingUpdate) {
        match update {
            RecordingUpdate::Events(events) => events.into_iter().for_each(|event| self.absorb_event(event)),
            RecordingUpdate::Done(mut result) => {
                if let (Ok(Err(failure)), Some(step)) = (&mut result, self.compilation.current()) {
                    locate(failure, step);
                }
                // A compilation that has failed early says nothing of how long a whole one takes.
                if let Ok(Ok(_)) = result {
                    self.variant_timeout = timeout_after(self.began.elapsed(), self.variant_timeout);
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

    /// The code or LLVM's failure. Absent while LLVM is at work, and if the compilation could not begin.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.result.as_ref()?.as_ref().ok()
    }

    pub fn output(&self) -> Option<&Output> {
        self.outcome()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.outcome()?.as_ref().err()
    }

    /// See [`Compiler::take_disturbance`].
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
        (!self.setup.options.has_steps()).then(|| Arc::clone(self.compiler.source()))
    }

    pub fn inspector(&self) -> Inspector {
        Inspector { compiler: Arc::clone(&self.compiler), toggles: self.toggles.clone() }
    }

    /// Compiles again, to find where each instruction came from.
    pub fn trace(&self, cancel: &Cancel) -> Result<Trace, String> {
        let shown = self.output().ok_or("there is no code to follow, since LLVM failed")?.text();
        let mut trace = None;
        let outcome = self.compiler.run(self.job(Goal::Trace), cancel, |event| {
            if let Event::Trace(found) = event {
                trace = Some(found);
            }
        });
        let traced = expect_output(outcome)?;
        match trace {
            Some(trace) if gcn_lines(&traced.text()).eq(gcn_lines(&shown)) => Ok(trace),
            _ => Err("LLVM emits other code when it is followed, so the links would not hold".into()),
        }
    }

    /// Compiles again, and returns the first complaint of LLVM's verifiers.
    pub(crate) fn verify(&self, cancel: &Cancel) -> Result<Option<Failure>, String> {
        let outcome = self.compiler.run(self.job(Goal::Verify), cancel, |_| {});
        Ok(outcome.map_err(|error| error.to_string())?.err().filter(|failure| failure.kind == FailureKind::Invalid))
    }

    /// A function's name for a narrow pane, with only the template arguments that tell it from the module's others.
    pub fn brief_name(&self, function: &str) -> String {
        let all = |target: &Target| names::brief(target.functions.iter().map(|name| name.as_str()));
        let briefs = self.target.as_ref().map(|target| self.brief_names.get_or_init(|| all(target)));
        briefs.and_then(|briefs| briefs.get(function).cloned()).unwrap_or_else(|| names::readable(function))
    }

    /// The setup in a few words, as in "built-in LLVM 22 gfx1030 -O2 SelectionDAG, 1 off".
    pub fn label(&self) -> String {
        self.setup.label(self.target.as_ref())
    }

    /// Returns a closure that compiles with other toggles, without recording. It resumes from the last checkpoint
    /// before the toggles make a difference.
    pub fn probe(&self, toggles: Toggles) -> impl FnOnce(&Cancel) -> Result<Outcome, Error> + use<> {
        let compiler = Arc::clone(&self.compiler);
        let same_until = self.same_until(&toggles);
        let job = Job { goal: Goal::Assembly, toggles, time_limit: self.variant_timeout };
        move |cancel| compiler.resume(job, same_until, cancel, |_| {})
    }

    /// Like `probe`. If the toggles differ within one kernel only, the closure's second argument is called as soon as
    /// that kernel is done, with its new code and the other kernels' old code.
    pub fn preview(&self, toggles: Toggles) -> impl FnOnce(&Cancel, &dyn Fn(String)) -> Result<Outcome, Error> + use<> {
        let compiler = Arc::clone(&self.compiler);
        let same_until = self.same_until(&toggles);
        let goal = self.only_function_changed_by(&toggles).map_or(Goal::Assembly, Goal::Preview);
        let job = Job { goal, toggles, time_limit: self.variant_timeout };
        let old_code = self.output().map(|output| output.text().into_owned());
        move |cancel, early| {
            compiler.resume(job, same_until, cancel, |event| {
                if let Event::Emitted(start) = event
                    && let Some(code) = old_code.as_ref().and_then(|old| gcn::with_rest_of(&start, old))
                {
                    early(code);
                }
            })
        }
    }

    /// The function in which these toggles skip other steps than the recording did, if there is just one.
    fn only_function_changed_by(&self, toggles: &Toggles) -> Option<Name> {
        // What an IR pass leaves in one kernel can move the LDS of the others, so it changes them all.
        let function_of =
            |id: &String| self.compilation.find(id).filter(|step| step.kind() != StepKind::IrPass)?.function();
        let functions: BTreeSet<_> = toggles.skips.symmetric_difference(&self.setup.skips).map(function_of).collect();
        match Vec::from_iter(functions)[..] {
            [Some(only)] => Some(only.into()),
            _ => None,
        }
    }

    /// Compiles to an object file. That needs other passes from the start, so no checkpoint helps.
    pub(crate) fn object(&self, toggles: Toggles, cancel: &Cancel) -> Result<Outcome, Error> {
        self.compiler.run(self.compiler.job(Goal::Object, toggles), cancel, |_| {})
    }

    /// The first moment at which a compilation with these toggles may differ from the recording.
    fn same_until(&self, toggles: &Toggles) -> Tick {
        let other_skips = toggles.skips.symmetric_difference(&self.setup.skips);
        let skips = other_skips.map(|id| self.compilation.find(id).map_or(Tick(0), StepRef::tick));
        skips.chain(toggles.passes_off_from).chain(toggles.combines_off_from).min().unwrap_or(Tick(u64::MAX))
    }
}

fn gcn_lines(assembly: &str) -> impl Iterator<Item = &str> {
    gcn::instructions(assembly).map(|line| line.text)
}

/// Runs a recording job. A crash counts as LLVM's fault only if it happens again in a second compilation.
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

/// Adds the step that was under way to a failure, whose worker may have died before it could say where it was.
fn locate(failure: &mut Failure, step: StepRef) {
    failure.step = Some(step.id());
    if failure.pass.is_none()
        && let Some(pass) = step.pass()
    {
        failure.pass = Some(pass.name.clone());
        failure.function = pass.function.clone();
    }
}
