//! Does the work that a session calls for.
//!
//! A command only changes the session. `advance` then compares what the session wants with what has been done, and
//! starts or cancels work to close the gap. So several commands in a row cost one compilation, and a session that is
//! opened from a file needs no path of its own.

pub mod replay;

mod query;

use std::sync::Arc;

use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_exec::{Criteria, Report};
use gcndbg_passes::{Options, Source, StepIndex, Toggles, Workaround};

use crate::bisect::oracle::Search;
use crate::blame::{Blame, Stages, Valued};
use crate::investigation::query::Query;
use crate::record::preview::Preview;
use crate::record::recording::RecordingUpdate;
use crate::session::observation::{Code, Observation};
use crate::workarounds::trials::Trials;
use crate::{
    Bisection, BisectionState, BuiltInJudge, Command, Judge, Recipe, Recording, Session, Setup, Task, WorkaroundTrials,
};

pub struct Investigation {
    worker: Worker,
    session: Session,
    checkpoints: bool,
    /// It is shared only once it is finished.
    shown: Arc<Recording>,
    /// Replaces `shown` once it is finished, so that the steps do not vanish at each toggle.
    next: Option<Recording>,
    /// Feeds `next` if there is one, and otherwise `shown`.
    recorder: Option<Task<RecordingUpdate>>,
    /// The code of the wanted setup, which a probe finds sooner than the recording does.
    preview: Preview,
    /// The code with nothing turned off, and the options that it is for.
    untoggled: (Option<Options>, Preview),
    bisection: Option<Bisection>,
    referee: Option<Arc<BuiltInJudge>>,
    /// Absent until someone asks for verdicts.
    check: Option<Query<Judged, Checked>>,
    blame: Query<(Judged, bool), Result<Arc<Blame>, String>>,
    /// The last judge that the user gave in person. No other has its command run.
    own_judge: Option<Judge>,
    generation: u64,
}

/// What a verdict is about.
struct Judged(Setup, Arc<Criteria>);

impl PartialEq for Judged {
    /// A launch may be too large to compare at each frame.
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 && Arc::ptr_eq(&self.1, &other.1)
    }
}

pub(crate) type Checked = Result<Arc<Report>, String>;

impl Investigation {
    /// `checkpoints` pays off when steps will be inspected, toggled or bisected.
    pub fn new(worker: Worker, session: Session, checkpoints: bool) -> Self {
        let shown = Arc::new(Recording::new(&worker, session.source(), session.setup().clone()));
        let bisection = session.bisection().map(|_| Bisection::default());
        let (preview, untoggled) = Default::default();
        Self {
            worker,
            session,
            checkpoints,
            shown,
            next: None,
            recorder: None,
            preview,
            untoggled,
            bisection,
            referee: None,
            check: None,
            blame: Query::default(),
            own_judge: None,
            generation: 0,
        }
    }

    /// Applies a command of the user's own.
    pub fn apply(&mut self, command: Command) {
        if let Command::Bisect(judge) = &command {
            self.own_judge = Some(judge.clone());
        }
        self.apply_from_file(command);
    }

    /// Lets the session's bisection go on from its marks, with its judge taken as the user's own.
    pub fn resume_bisection(&mut self) {
        self.own_judge = self.session.bisection().map(|(judge, _)| judge.clone());
    }

    /// Tries those that suit the subtarget, once the compilation has ended. Source needs its `recipe` for some.
    pub fn try_workarounds(
        &mut self,
        judge: Judge,
        workarounds: Vec<Workaround>,
        recipe: Option<Recipe>,
    ) -> Option<WorkaroundTrials> {
        let (worker, source) = (self.worker.clone(), Arc::clone(self.session.source()));
        Some(WorkaroundTrials::start(
            Trials { worker, source, recipe, base: self.finished()?, judge, referee: self.referee() },
            workarounds,
        ))
    }

    /// Applies a command that someone else may have written. A judge that it names is never run.
    pub(crate) fn apply_from_file(&mut self, command: Command) {
        let bisection = |session: &Session| session.bisection().map(|(judge, marks)| (judge.clone(), marks.len()));
        let (setup, earlier, anew) =
            (self.session.setup().clone(), bisection(&self.session), matches!(command, Command::Bisect(_)));
        self.session.apply(command);
        let now = bisection(&self.session);
        if anew || setup != *self.session.setup() || earlier.is_some() != now.is_some() {
            self.bisection = now.map(|_| Bisection::default());
        } else if earlier != now
            && let Some(bisection) = &mut self.bisection
        {
            bisection.restart();
        }
    }

    /// Ends a judge's command that is running, which would outlive the process.
    pub fn stop(&mut self) {
        self.bisection.iter_mut().for_each(Bisection::stop);
    }

    /// Starts over on another version of the input.
    pub fn reload(&mut self, source: Source) {
        let session = self.session.with_source(source);
        *self = Self { generation: self.generation + 1, ..Self::new(self.worker.clone(), session, self.checkpoints) };
    }

    /// The recording, for work in the background, once it is that of the session's setup and is finished.
    pub fn finished(&self) -> Option<Arc<Recording>> {
        (!self.is_compiling()).then(|| Arc::clone(&self.shown))
    }

    /// The work of recording the same input with another setup.
    pub fn record_other(&self, setup: Setup) -> impl FnOnce(&Cancel) -> Recording + use<> {
        let (worker, source) = (self.worker.clone(), Arc::clone(self.session.source()));
        move |cancel| Recording::make(&worker, &source, setup, false, cancel)
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The recording to show. After a command it is that of the earlier setup, until the new one is finished.
    pub fn recording(&self) -> &Recording {
        &self.shown
    }

    /// Changes whenever `recording` becomes another one.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn bisection(&self) -> Option<&Bisection> {
        self.bisection.as_ref()
    }

    pub fn take_judge_output(&mut self) -> String {
        self.bisection.as_mut().map(|bisection| std::mem::take(&mut bisection.printed)).unwrap_or_default()
    }

    /// The code of the session's setup, as soon as it is known.
    pub fn outcome(&self) -> Option<&Outcome> {
        if self.shown.setup == *self.session.setup() { self.shown.outcome() } else { self.preview.outcome.as_ref() }
    }

    /// Like `outcome`, but known sooner, and good only for its instructions.
    pub fn code(&self) -> Option<&Outcome> {
        self.outcome().or(self.preview.early.as_ref())
    }

    /// The code that the session's options give with nothing turned off, once `keep_untoggled` has found it.
    pub fn untoggled(&self) -> Option<&Outcome> {
        self.untoggled
            .1
            .outcome
            .as_ref()
            .filter(|_| self.untoggled.0.as_ref() == Some(&self.session.setup().untoggled().options))
    }

    /// Sees to it that `untoggled` will be known.
    pub fn keep_untoggled(&mut self) {
        let plain = self.shown.setup.untoggled();
        if self.untoggled.0.as_ref() != Some(&plain.options)
            && let Some(outcome) = self.shown.outcome()
        {
            let probe = if plain == self.shown.setup {
                Preview::known(outcome.clone())
            } else if plain.options == self.shown.setup.options {
                Preview::start(&self.shown, Toggles::default())
            } else {
                Preview::start(&Recording::new(&self.worker, self.session.source(), plain.clone()), Toggles::default())
            };
            self.untoggled = (Some(plain.options), probe);
        }
    }

    /// Sees to it that `verdict` will be known, from now on.
    pub fn keep_verdict(&mut self) {
        self.check.get_or_insert_default();
    }

    /// Has the built-in judge read the module while that is compiled. Dropping the task gives up on it.
    #[must_use]
    pub fn prepare_judge(&mut self) -> Task<()> {
        let referee = self.referee();
        // An error comes up again when the verdict is asked for.
        Task::spawn(move |cancel| drop(referee.checker(cancel)))
    }

    /// What the built-in judge says of the session's setup, or why it cannot be asked.
    pub fn verdict(&self) -> Option<&Checked> {
        self.check.as_ref()?.answer_to(&self.judged())
    }

    /// The blame that the session asks for, once it is known.
    pub fn blame(&self) -> Option<&Result<Arc<Blame>, String>> {
        self.blame.answer_to(&(self.judged(), self.session.blame()?))
    }

    pub fn is_blaming(&self) -> bool {
        self.session.blame().is_some() && self.outcome().is_some() && self.blame().is_none()
    }

    /// The work of finding the values that a work-item sees around a step, on the input that the verdict is about.
    pub fn values(
        &mut self,
        step: StepIndex,
        work_item: Vec<u32>,
    ) -> Option<impl FnOnce(&Cancel) -> Result<Valued, String> + use<>> {
        let (recording, check, referee) = (self.finished()?, self.verdict()?.clone(), self.referee());
        Some(move |cancel: &Cancel| {
            let (check, checker) = (check?, referee.checker(cancel).map_err(|error| error.to_string())?);
            let step = recording.compilation.get(step).ok_or("there is no such step")?;
            let own = check.kernels.iter().find(|kernel| kernel.kernel.as_deref() == step.function());
            let assembly = recording.output().ok_or("there is no code to run")?.text();
            let stages = Stages::new(&recording, checker.examiner(own.unwrap_or(&check.worst), &assembly)?, cancel);
            stages.values(step, &work_item, false)
        })
    }

    fn judged(&self) -> Judged {
        Judged(self.session.setup().clone(), Arc::clone(self.session.criteria()))
    }

    fn referee(&mut self) -> Arc<BuiltInJudge> {
        let (options, criteria) = (&self.session.setup().options, self.session.criteria());
        self.referee.take_if(|referee| referee.options != *options || !Arc::ptr_eq(&referee.criteria, criteria));
        let new = || {
            BuiltInJudge::new(
                self.worker.clone(),
                Arc::clone(self.session.source()),
                options.clone(),
                Arc::clone(criteria),
            )
        };
        Arc::clone(self.referee.get_or_insert_with(|| Arc::new(new())))
    }

    fn absorb_check(&mut self, wait: bool) -> bool {
        if self.session.blame().is_some() {
            self.keep_verdict();
        }
        if self.check.as_ref().is_some_and(|check| !check.is_about(&self.judged())) {
            self.check = Some(self.outcome().cloned().map_or_else(Query::default, |outcome| {
                let referee = self.referee();
                let judge = move |cancel: &Cancel| {
                    referee.judge(&outcome, cancel).map(Arc::new).map_err(|error| error.to_string())
                };
                Query::start(self.judged(), judge)
            }));
        }
        self.check.as_mut().is_some_and(|check| check.absorb(wait))
    }

    fn absorb_blame(&mut self, wait: bool) -> bool {
        let (Some(verify), Some(recording), Some(check)) =
            (self.session.blame(), self.finished(), self.verdict().cloned())
        else {
            self.blame = Query::default();
            return false;
        };
        let question = (self.judged(), verify);
        if !self.blame.is_about(&question) {
            let referee = self.referee();
            self.blame = Query::start(question, move |cancel| {
                Blame::find(&recording, &referee, check?, verify, cancel).map(Arc::new)
            });
        }
        self.blame.absorb(wait)
    }

    pub fn is_compiling(&self) -> bool {
        self.shown.result.is_none() || self.shown.setup != *self.session.setup()
    }

    pub fn is_busy(&self) -> bool {
        let searching =
            self.bisection.as_ref().is_some_and(|bisection| matches!(bisection.stage, BisectionState::Searching));
        let checking = self.check.is_some() && self.outcome().is_some() && self.verdict().is_none();
        self.is_compiling() || searching || checking || self.is_blaming() || self.untoggled.1.is_running()
    }

    /// Works until there is nothing left to do, or a question for the user.
    pub fn settle(&mut self) {
        while self.advance(true) {}
    }

    /// Starts what is due, and takes in one small piece of news, waiting for it if asked. Returns whether there was any.
    pub fn advance(&mut self, wait: bool) -> bool {
        self.start_recording();
        let news = self.preview.absorb()
            || self.untoggled.1.absorb()
            || self.absorb_recording(wait)
            || self.absorb_check(wait)
            || self.absorb_blame(wait)
            || self.absorb_bisection(wait);
        if !self.is_busy() && self.session.unobserved().is_some() {
            self.write_observation();
        }
        news
    }

    fn start_recording(&mut self) {
        let wanted = self.session.setup();
        if self.shown.setup == *wanted && self.next.take().is_some() {
            self.recorder = None;
        }
        let latest = self.next.as_ref().unwrap_or(&self.shown);
        if latest.setup == *wanted && (self.recorder.is_some() || latest.result.is_some()) {
            return;
        }
        let recording = Recording::new(&self.worker, self.session.source(), wanted.clone());
        self.recorder = Some(recording.start(self.checkpoints));
        self.preview = Preview::default();
        if self.shown.outcome().is_none() {
            self.show(recording);
            return;
        }
        if self.checkpoints && self.shown.setup.options == wanted.options {
            self.preview = Preview::start(&self.shown, Toggles::skipping(wanted.skips.clone()));
        }
        self.next = Some(recording);
    }

    fn absorb_recording(&mut self, wait: bool) -> bool {
        let Some(news) = self.recorder.as_ref().and_then(|recorder| recorder.next(wait)) else { return false };
        let done = matches!(news, RecordingUpdate::Done(_));
        self.next
            .as_mut()
            .or(Arc::get_mut(&mut self.shown))
            .expect("an unfinished recording is not shared")
            .absorb(news);
        if done {
            (self.recorder, self.preview) = Default::default();
            if let Some(next) = self.next.take() {
                self.show(next);
            }
        }
        true
    }

    fn show(&mut self, recording: Recording) {
        let old = std::mem::replace(&mut self.shown, Arc::new(recording));
        self.generation += 1;
        // Freeing a large recording takes longer than a key may wait.
        std::thread::spawn(move || drop(old));
    }

    fn absorb_bisection(&mut self, wait: bool) -> bool {
        // The built-in judge bisects by its verdict on the whole, which the debugger shows anyway.
        let by_check = self.session.bisection().is_some_and(|(judge, _)| *judge == Judge::Check);
        if by_check && self.check.is_none() {
            self.keep_verdict();
            return true;
        }
        let checked = by_check.then(|| self.referee()).zip(self.verdict().cloned());
        let compiling = self.is_compiling() || (by_check && checked.is_none() && self.outcome().is_some());
        let (Some(bisection), Some((judge, marks)), false) = (&mut self.bisection, self.session.bisection(), compiling)
        else {
            return false;
        };
        if bisection.is_due() {
            bisection.start(Search {
                worker: self.worker.clone(),
                source: Arc::clone(self.session.source()),
                base: Arc::clone(&self.shown),
                judge: judge.clone(),
                may_run: self.own_judge.as_ref() == Some(judge),
                checked,
                marks: marks.to_vec(),
                memory: Arc::clone(&bisection.memory),
            });
        }
        let Some(mark) = bisection.absorb(wait) else { return false };
        if let Some(mark) = mark {
            self.session.apply(Command::Mark(mark));
        }
        true
    }

    fn write_observation(&mut self) {
        let observation = Observation::of(self);
        if let (Some(Observation { code: Code::Assembly(digest), .. }), Some(output)) =
            (&observation, self.shown.output())
        {
            self.session.assemblies.entry(digest.clone()).or_insert_with(|| output.text().into_owned());
        }
        if let Some(slot) = self.session.unobserved() {
            *slot = observation;
        }
    }
}
