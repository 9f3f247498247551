//! Tries many workarounds on one compilation, which is called the base.
//!
//! The base is judged first. Each workaround is then compiled, on all cores, and judged unless its code is the base's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use gcndbg_driver::protocol::{Goal, Output};
use gcndbg_driver::{Cancel, Error, Worker};
use gcndbg_exec::Criteria;
use gcndbg_passes::bisect::Verdict;
use gcndbg_passes::{Cost, Resources, Source, Workaround};
use serde::Serialize;

use crate::judge::variants::{BaseCheck, Variant, VariantJudge};
use crate::system::task::Messages;
use crate::{BuiltInJudge, Digest, Input, InputError, Judge, JudgeError, Recipe, Recording, Setup, Task};

/// The trials of some workarounds, as far as they have come. They run in the background.
pub struct WorkaroundTrials {
    /// The judge's verdict on the compilation as it stands, with the reason.
    pub base: Option<(Verdict, String)>,
    /// The workarounds that have been tried, by their effect and then by their cost. So the cheapest fix comes first.
    pub attempts: Vec<Attempt>,
    /// How many workarounds are to be tried in all.
    pub count: usize,
    /// Set once the trials are over, or have been stopped by an error.
    pub end: Option<Result<(), String>>,
    task: Task<TrialUpdate>,
}

/// What has come of one workaround.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Attempt {
    pub effect: Effect,
    /// What it adds in instructions and registers. Absent unless there is code both with it and without.
    pub cost: Option<Cost>,
    pub name: String,
    /// Why there is no code with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// What a workaround does to the verdict, in the order in which they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Fixes,
    /// The code was right without it.
    Breaks,
    StillRight,
    StillWrong,
    CannotTell,
    /// LLVM fails with it, and not as it does without.
    Crashes,
    /// The compiler refuses it.
    Unavailable,
    NoEffect,
}

enum TrialUpdate {
    Base(Verdict, String),
    Tried(Attempt),
    End(Result<(), String>),
}

/// All that the trials need.
pub(crate) struct TrialPlan {
    pub worker: Worker,
    pub source: Arc<Source>,
    /// How to make the IR again, if it came of source.
    pub recipe: Option<Recipe>,
    /// The finished recording of the compilation as it stands.
    pub base: Arc<Recording>,
    pub judge: Judge,
    /// It is used only if `judge` chooses it.
    pub built_in: Arc<BuiltInJudge>,
}

struct TrialRunner<'a> {
    plan: &'a TrialPlan,
    judge: VariantJudge,
    /// What each function of the base uses, unless LLVM fails on that.
    resources: Option<Vec<Resources>>,
    /// The verdicts of the judge's command. Many workarounds give the same code.
    known: Mutex<HashMap<Digest, Verdict>>,
    cancel: &'a Cancel,
}

impl WorkaroundTrials {
    /// Starts to try those of the workarounds that suit the subtarget and are not on already.
    pub(crate) fn start(plan: TrialPlan, mut workarounds: Vec<Workaround>) -> Self {
        let Recording { target, setup, .. } = &*plan.base;
        workarounds.retain(|each| {
            target.as_ref().is_some_and(|target| target.suits(each)) && !setup.options.workarounds.contains(each)
        });
        let count = workarounds.len();
        let task = Task::streaming(move |cancel, messages| {
            TrialUpdate::End(plan.run(&workarounds, cancel, messages).map_err(|error| error.to_string()))
        });
        Self { base: None, attempts: Vec::new(), count, end: None, task }
    }

    /// Ends a judge's command that is running, which would outlive the process.
    pub fn stop(self) {
        self.task.stop();
    }

    /// Takes in one update, waiting for it if asked. Returns whether there was any.
    pub fn advance(&mut self, wait: bool) -> bool {
        if self.end.is_some() {
            return false;
        }
        match self.task.next(wait) {
            Some(TrialUpdate::Base(verdict, reason)) => self.base = Some((verdict, reason)),
            Some(TrialUpdate::Tried(attempt)) => {
                let position = self.attempts.partition_point(|other| *other < attempt);
                self.attempts.insert(position, attempt);
            }
            Some(TrialUpdate::End(end)) => self.end = Some(end),
            None => return false,
        }
        true
    }
}

impl TrialPlan {
    fn run(
        &self,
        workarounds: &[Workaround],
        cancel: &Cancel,
        messages: &Messages<TrialUpdate>,
    ) -> Result<(), JudgeError> {
        let outcome = self.base.outcome().ok_or(JudgeError::NoCode)?;
        if let Some(why) = self.base.setup.options.why_fixed().filter(|_| !workarounds.is_empty()) {
            return Err(JudgeError::Fixed(why));
        }
        let report =
            if self.judge == Judge::Check { Some(Arc::new(self.built_in.judge(outcome, cancel)?)) } else { None };
        let check = report.clone().map(|report| BaseCheck { judge: self.built_in_after(&report), result: Ok(report) });
        let runner = TrialRunner {
            plan: self,
            judge: VariantJudge::new(self.judge.clone(), Arc::clone(&self.base), check, self.worker.time_limit),
            resources: self.base.output().map(|output| Resources::of_each_function(&output.text())),
            known: Mutex::default(),
            cancel,
        };
        let verdict = match outcome {
            Ok(output) => runner.verdict(&self.source, &self.base.setup, output, None)?,
            Err(failure) if failure.is_llvms() => Verdict::Bad,
            Err(_) => Verdict::Unknown,
        };
        let reason = match (outcome, report) {
            (Err(failure), _) => failure.to_string(),
            (Ok(_), Some(report)) => report.worst.headline(),
            (Ok(_), None) => format!("The judge says: {}", verdict.name()),
        };
        messages.send(TrialUpdate::Base(verdict, reason));
        runner.attempt_all(workarounds, verdict, messages)
    }

    /// The built-in judge for the trials, given its report on the base. Whoever tries workarounds on an undefined
    /// program wants its differences gone, so those count as bad then.
    fn built_in_after(&self, report: &gcndbg_exec::Report) -> Arc<BuiltInJudge> {
        if report.worst.verdict != gcndbg_exec::Verdict::Undefined || report.worst.differs != Some(true) {
            return Arc::clone(&self.built_in);
        }
        let criteria = Criteria { despite_undefined: true, ..Criteria::clone(&self.built_in.criteria) };
        Arc::new(self.built_in.with(self.base.setup.options.clone(), criteria))
    }
}

impl TrialRunner<'_> {
    /// Tries the workarounds on all cores, and sends what comes of each. `before` is the verdict on the base.
    fn attempt_all(
        &self,
        workarounds: &[Workaround],
        before: Verdict,
        messages: &Messages<TrialUpdate>,
    ) -> Result<(), JudgeError> {
        let waiting = Mutex::new(workarounds.iter());
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            while let Some(workaround) = next() {
                messages.send(TrialUpdate::Tried(self.attempt(workaround, before)?));
            }
            Ok(())
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a trial does not panic"))
        })
    }

    /// Compiles with the workaround, and judges that. `before` is the verdict on the base.
    fn attempt(&self, workaround: &Workaround, before: Verdict) -> Result<Attempt, JudgeError> {
        let TrialPlan { worker, base, .. } = self.plan;
        let setup = Setup { options: base.setup.options.clone().with(workaround.clone()), ..base.setup.clone() };
        let worker = Worker { time_limit: base.variant_timeout, ..worker.clone() };
        let attempt = |effect, cost, failure| Attempt { name: workaround.to_string(), effect, cost, failure };
        let source = match self.source_for(&setup) {
            Ok(source) => source,
            Err(why) => return Ok(attempt(Effect::Unavailable, None, Some(why.to_string()))),
        };
        let outcome = match setup.compile(&worker, &source, Goal::Assembly, self.cancel) {
            Err(Error::Rejected(why)) => return Ok(attempt(Effect::Unavailable, None, Some(why.to_string()))),
            outcome => outcome?,
        };
        let output = match &outcome {
            Err(failure) if !failure.is_llvms() => {
                return Ok(attempt(Effect::CannotTell, None, Some(failure.to_string())));
            }
            Err(failure) if base.failure().is_some_and(|first| first.is_same_as(failure)) => {
                return Ok(attempt(Effect::NoEffect, None, None));
            }
            Err(failure) => return Ok(attempt(Effect::Crashes, None, Some(failure.to_string()))),
            Ok(output) if base.output().is_some_and(|base| base.code == output.code) => {
                return Ok(attempt(Effect::NoEffect, None, None));
            }
            Ok(output) => output,
        };
        let was_there = |kernel: &&String| base.output().is_none_or(|base| !base.deleted.contains(kernel));
        if let Some(kernel) = output.deleted.iter().find(was_there) {
            return Ok(attempt(Effect::Unavailable, None, Some(Output::why_deleted(kernel))));
        }
        let after = match self.verdict(&source, &setup, output, Some(before)) {
            // The base's failure may have been the machine's doing, so compiling proves nothing.
            _ if before == Verdict::Unknown && base.failure().is_some() => Verdict::Unknown,
            Err(JudgeError::Disturbed(_)) => Verdict::Unknown,
            after => after?,
        };
        let cost =
            self.resources.as_ref().map(|before| Cost::between(before, &Resources::of_each_function(&output.text())));
        Ok(attempt(Effect::between(before, after), cost, None))
    }

    /// The IR for this setup. It is made from the source again if a workaround acts in clang.
    fn source_for(&self, setup: &Setup) -> Result<Arc<Source>, InputError> {
        let recipe = self.plan.recipe.as_ref().and_then(|recipe| recipe.with_workarounds(&setup.options.workarounds));
        Ok(match recipe.map(|recipe| crate::read(&recipe.path, &recipe.conversion)).transpose()? {
            Some(Input::Module(module)) => Arc::new(module.source),
            _ => Arc::clone(&self.plan.source),
        })
    }

    /// Judges the code of a setup. A command is asked twice, unless it says the same as `before` the workaround.
    fn verdict(
        &self,
        source: &Arc<Source>,
        setup: &Setup,
        output: &Output,
        before: Option<Verdict>,
    ) -> Result<Verdict, JudgeError> {
        let object = || setup.compile(&self.plan.worker, source, Goal::Object, self.cancel);
        let variant = Variant { output, options: Some(&setup.options), object: &object };
        let ask = || match self.judge.judge_code(&variant, self.cancel)? {
            Some(ruling) => Ok(ruling.verdict),
            None => {
                Err(JudgeError::CannotStart("workarounds are not tried by hand: use --with for one at a time".into()))
            }
        };
        if !self.judge.may_be_flaky() {
            return ask();
        }
        let assembly = Digest::of(&output.code);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&verdict) = known.get(&assembly) {
            return Ok(verdict);
        }
        let first = ask()?;
        let is_steady = before == Some(first) || ask()? == first;
        let verdict = if is_steady { first } else { Verdict::Unknown };
        known.insert(assembly, verdict);
        Ok(verdict)
    }
}

impl Effect {
    /// The effect of a workaround that changes the code, given the verdicts without it and with it.
    fn between(before: Verdict, after: Verdict) -> Self {
        match (before, after) {
            (Verdict::Good, Verdict::Good) => Self::StillRight,
            (Verdict::Good, Verdict::Bad) => Self::Breaks,
            (Verdict::Bad, Verdict::Good) => Self::Fixes,
            (Verdict::Bad, Verdict::Bad) => Self::StillWrong,
            _ => Self::CannotTell,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Fixes => "fixes it",
            Self::Breaks => "makes it wrong",
            Self::StillRight => "changes the code, still right",
            Self::StillWrong => "changes the code but still wrong",
            Self::CannotTell => "changes the code, cannot tell",
            Self::Crashes => "crashes",
            Self::Unavailable => "not available",
            Self::NoEffect => "no effect",
        }
    }
}
