//! Tries many workarounds on one compilation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use gcndbg_driver::protocol::{Goal, Output};
use gcndbg_driver::{Cancel, Error, Outcome, Worker};
use gcndbg_exec::Criteria;
use gcndbg_passes::bisect::Verdict;
use gcndbg_passes::{Cost, Resources, Source, Workaround};
use serde::Serialize;

use crate::judge::Arbiter;
use crate::system::task::Messages;
use crate::{BuiltInJudge, Digest, Input, InputError, Judge, JudgeError, Recipe, Recording, Setup, Task};

/// The trials, as far as they have come.
pub struct WorkaroundTrials {
    /// What the judge makes of the compilation as it stands.
    pub base: Option<(Verdict, String)>,
    /// The cheapest cure first.
    pub attempts: Vec<Attempt>,
    /// How many suit the subtarget.
    pub count: usize,
    /// Set once they are over.
    pub end: Option<Result<(), String>>,
    task: Task<News>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Attempt {
    pub effect: Effect,
    /// Absent when there is no code on one side.
    pub cost: Option<Cost>,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Fixes,
    /// This and the next are for code that was right.
    Breaks,
    StillRight,
    StillWrong,
    CannotTell,
    Crashes,
    /// The compiler refuses it.
    Unavailable,
    NoEffect,
}

enum News {
    Base(Verdict, String),
    Tried(Attempt),
    End(Result<(), String>),
}

pub(crate) struct Trials {
    pub worker: Worker,
    pub source: Arc<Source>,
    pub recipe: Option<Recipe>,
    pub base: Arc<Recording>,
    pub judge: Judge,
    pub referee: Arc<BuiltInJudge>,
}

struct Running<'a> {
    trials: Trials,
    arbiter: Arbiter,
    /// For the built-in judge.
    check: Option<gcndbg_exec::Report>,
    resources: Option<Vec<Resources>>,
    marks: Mutex<HashMap<Digest, Verdict>>,
    cancel: &'a Cancel,
}

impl WorkaroundTrials {
    pub(crate) fn start(trials: Trials, mut workarounds: Vec<Workaround>) -> Self {
        let Recording { target, setup, .. } = &*trials.base;
        workarounds.retain(|each| {
            target.as_ref().is_some_and(|target| target.suits(each)) && !setup.options.workarounds.contains(each)
        });
        let count = workarounds.len();
        let task = Task::streaming(move |cancel, messages| {
            News::End(trials.run(&workarounds, cancel, messages).map_err(|error| error.to_string()))
        });
        Self { base: None, attempts: Vec::new(), count, end: None, task }
    }

    /// Ends a judge's command that is running, which would outlive the process.
    pub fn stop(self) {
        self.task.stop();
    }

    /// Takes in one piece of news, and returns whether there was any.
    pub fn advance(&mut self, wait: bool) -> bool {
        match self.end.is_none().then(|| self.task.next(wait)).flatten() {
            Some(News::Base(verdict, reason)) => self.base = Some((verdict, reason)),
            Some(News::Tried(attempt)) => {
                self.attempts.insert(self.attempts.partition_point(|other| *other < attempt), attempt)
            }
            Some(News::End(end)) => self.end = Some(end),
            None => return false,
        }
        true
    }
}

impl Trials {
    fn run(mut self, workarounds: &[Workaround], cancel: &Cancel, messages: &Messages<News>) -> Result<(), JudgeError> {
        let base = Arc::clone(&self.base);
        let outcome = base.outcome().ok_or(JudgeError::NoCode)?;
        if base.setup.options.asm.is_some() && !workarounds.is_empty() {
            return Err(JudgeError::NoSteps);
        }
        let check = (self.judge == Judge::Check).then(|| self.referee.judge(outcome, cancel)).transpose()?;
        // Whoever tries workarounds on an undefined program wants its differences gone.
        if check.as_ref().is_some_and(|check| {
            check.worst.verdict == gcndbg_exec::Verdict::Undefined && check.worst.differs == Some(true)
        }) {
            let criteria = Criteria { despite_undefined: true, ..Criteria::clone(&self.referee.criteria) };
            self.referee = Arc::new(self.referee.with(base.setup.options.clone(), criteria));
        }
        let arbiter = Arbiter::new(self.judge.clone(), base.failure(), self.worker.time_limit);
        let resources = base.output().map(|output| Resources::of_each_function(&output.text()));
        let running = Running { trials: self, arbiter, check, resources, marks: Mutex::default(), cancel };
        let (verdict, reason) = match (&running.check, outcome) {
            (Some(check), Ok(_)) => (running.trials.referee.good_or_bad(check), check.worst.headline()),
            (_, Err(failure)) if !failure.is_llvms() => (Verdict::Unknown, failure.to_string()),
            (_, Err(failure)) => (Verdict::Bad, failure.to_string()),
            _ => running
                .verdict(&running.trials.source, &base.setup, outcome, None)
                .map(|verdict| (verdict, format!("The judge says: {}", verdict.name())))?,
        };
        messages.send(News::Base(verdict, reason));

        let waiting = Mutex::new(workarounds.iter());
        let work = || {
            let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
            std::iter::from_fn(next)
                .try_for_each(|each| running.attempt(each, verdict).map(|attempt| messages.send(News::Tried(attempt))))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..std::thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a trial does not panic"))
        })
    }
}

impl Running<'_> {
    fn attempt(&self, workaround: &Workaround, before: Verdict) -> Result<Attempt, JudgeError> {
        let Trials { worker, base, .. } = &self.trials;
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
        let after = match self.verdict(&source, &setup, &outcome, Some(before)) {
            _ if before == Verdict::Unknown && base.failure().is_some() => Verdict::Unknown,
            Err(JudgeError::Disturbed(_)) => Verdict::Unknown,
            after => after?,
        };
        let effect = match (before, after) {
            (Verdict::Good, Verdict::Good) => Effect::StillRight,
            (Verdict::Good, Verdict::Bad) => Effect::Breaks,
            (Verdict::Bad, Verdict::Good) => Effect::Fixes,
            (Verdict::Bad, Verdict::Bad) => Effect::StillWrong,
            _ => Effect::CannotTell,
        };
        let cost =
            self.resources.as_ref().map(|before| Cost::between(before, &Resources::of_each_function(&output.text())));
        Ok(attempt(effect, cost, None))
    }

    fn source_for(&self, setup: &Setup) -> Result<Arc<Source>, InputError> {
        let recipe = self.trials.recipe.as_ref().and_then(|recipe| recipe.with_workarounds(&setup.options.workarounds));
        Ok(match recipe.map(|recipe| crate::read(&recipe.path, &recipe.conversion)).transpose()? {
            Some(Input::Module(module)) => Arc::new(module.source),
            _ => Arc::clone(&self.trials.source),
        })
    }

    /// A command is asked twice, unless it says the same as of the code `before` the workaround.
    fn verdict(
        &self,
        source: &Arc<Source>,
        setup: &Setup,
        outcome: &Outcome,
        before: Option<Verdict>,
    ) -> Result<Verdict, JudgeError> {
        let Trials { worker, referee, .. } = &self.trials;
        match (&self.check, outcome, self.arbiter.at_sight(outcome)?, self.arbiter.judge()) {
            (Some(check), Ok(output), ..) => {
                referee.judge_workaround(check, &setup.options, &output.text(), self.cancel)
            }
            (_, _, Ok(verdict), _) => Ok(verdict),
            (_, _, Err(output), Judge::Run(command)) => {
                let (mut marks, assembly) =
                    (self.marks.lock().unwrap_or_else(PoisonError::into_inner), Digest::of(&output.code));
                if !marks.contains_key(&assembly) {
                    let object = || setup.compile(worker, source, Goal::Object, self.cancel);
                    let ask =
                        || self.arbiter.run(command, &output.code, object, self.cancel).map(|(verdict, _)| verdict);
                    let first = ask()?;
                    let is_steady = before == Some(first) || ask()? == first;
                    marks.insert(assembly.clone(), if is_steady { first } else { Verdict::Unknown });
                }
                Ok(marks[&assembly])
            }
            _ => Err(JudgeError::CannotStart("workarounds are not tried by hand: use --with for one at a time".into())),
        }
    }
}

impl Effect {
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
