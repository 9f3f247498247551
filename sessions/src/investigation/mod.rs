//! Does the work that a session calls for.
//!
//! A command only changes the session. `advance` then compares what the session wants with what has been done, and
//! starts or cancels work to close the gap. So several commands in a row cost one compilation, and a session that is
//! opened from a file needs no path of its own.
//!
//! After `Skip(id)`, say, the session's setup is no longer that of the recording. The next `advance` starts another
//! recording. Later calls take in its steps, then start the verdict, the blame and the bisection that are wanted, and
//! at last write the results into the session.
//!
//! This module only says what is done when. It knows nothing of how, nor of terminals or the command line.

pub mod replay;

mod observe;
mod verdicts;

use std::sync::Arc;

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_exec::{Finding, Judgement, StageChecker, UndefPolicy, WorkgroupChoice};
use gcndbg_passes::{Source, StepIndex, Workaround};

use self::verdicts::{BlameResult, Verdicts};
use crate::bisect::oracle::BisectionPlan;
use crate::blame::{Stages, StepValues};
use crate::judge::built_in::CheckResult;
use crate::judge::variants::BaseCheck;
use crate::record::recorder::Recorder;
use crate::run::CodeRun;
use crate::workarounds::trials::TrialPlan;
use crate::{
    Bisection, BisectionResult, BisectionState, Command, Judge, Recipe, Recording, Session, Setup, Task,
    WorkaroundTrials,
};

pub struct Investigation {
    worker: Worker,
    session: Session,
    recorder: Recorder,
    verdicts: Verdicts,
    bisection: Option<Bisection>,
    /// The last judge that the user gave in person. The command of any other, which came from a file, is not run.
    own_judge: Option<Judge>,
}

/// Whether a recording leaves checkpoints. They pay off when steps will be inspected, toggled or bisected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checkpoints {
    Leave,
    None,
}

impl Investigation {
    pub fn new(worker: Worker, session: Session, checkpoints: Checkpoints) -> Self {
        let source = Arc::clone(session.source());
        let recorder =
            Recorder::new(worker.clone(), source, session.setup().clone(), checkpoints == Checkpoints::Leave);
        Self::with_recorder(worker, session, recorder)
    }

    fn with_recorder(worker: Worker, session: Session, recorder: Recorder) -> Self {
        let verdicts = Verdicts::new(worker.clone());
        let bisection = session.bisection().is_some().then(Bisection::default);
        Self { worker, session, recorder, verdicts, bisection, own_judge: None }
    }

    /// Starts over on another version of the input.
    pub fn reload(&mut self, source: Source) {
        let session = self.session.with_source(source);
        let recorder = self.recorder.for_source(Arc::clone(session.source()), session.setup().clone());
        *self = Self::with_recorder(self.worker.clone(), session, recorder);
    }

    /// Applies a command of the user's own.
    pub fn apply(&mut self, command: Command) {
        if let Command::Bisect(judge) = &command {
            self.own_judge = Some(judge.clone());
        }
        self.apply_from_file(command);
    }

    /// Applies a command that someone else may have written. A judge that it names is never run.
    pub(crate) fn apply_from_file(&mut self, command: Command) {
        let progress = |session: &Session| session.bisection().map(|(judge, marks)| (judge.clone(), marks.len()));
        let starts_anew = matches!(command, Command::Bisect(_));
        let earlier_setup = self.session.setup().clone();
        let earlier = progress(&self.session);
        self.session.apply(command);
        let now = progress(&self.session);
        if starts_anew || earlier_setup != *self.session.setup() || earlier.is_some() != now.is_some() {
            self.bisection = now.is_some().then(Bisection::default);
        } else if earlier != now
            && let Some(bisection) = &mut self.bisection
        {
            bisection.restart();
        }
    }

    /// Starts what is due, and takes in one small update, waiting for it if asked. Returns whether there was any.
    pub fn advance(&mut self, wait: bool) -> bool {
        let setup = self.session.setup();
        self.recorder.follow(setup);
        let has_update = self.recorder.absorb(wait)
            || self.verdicts.advance_check(&self.session, self.recorder.outcome(setup), wait)
            || self.verdicts.advance_blame(&self.session, self.finished(), wait)
            || self.advance_bisection(wait);
        if !self.is_busy()
            && self.session.awaits_observation()
            && let Some(observation) = self.observation()
        {
            let output = self.recorder.shown().output();
            self.session.observe(observation, || output.map(Output::text).unwrap_or_default().into_owned());
        }
        has_update
    }

    /// Works until there is nothing left to do, or a question for the user.
    pub fn settle(&mut self) {
        while self.advance(true) {}
    }

    /// Ends a judge's command that is running, which would outlive the process.
    pub fn stop(&mut self) {
        if let Some(bisection) = &mut self.bisection {
            bisection.stop();
        }
    }

    pub fn is_busy(&self) -> bool {
        let searching =
            self.bisection.as_ref().is_some_and(|bisection| matches!(bisection.state, BisectionState::Searching));
        self.is_compiling()
            || searching
            || self.is_checking()
            || self.is_blaming()
            || self.recorder.is_compiling_untoggled()
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn worker(&self) -> &Worker {
        &self.worker
    }
}

/// The recording and the code.
impl Investigation {
    /// The recording to show. After a command it is that of the earlier setup, until the new one is finished.
    pub fn recording(&self) -> &Recording {
        self.recorder.shown()
    }

    /// A number that changes whenever `recording` becomes another one.
    pub fn generation(&self) -> u64 {
        self.recorder.generation()
    }

    pub fn is_compiling(&self) -> bool {
        !self.recorder.has_finished(self.session.setup())
    }

    /// The recording, for work in the background, once it is that of the session's setup and is finished.
    pub fn finished(&self) -> Option<Arc<Recording>> {
        (!self.is_compiling()).then(|| Arc::clone(self.recorder.shown()))
    }

    /// The code of the session's setup, as soon as it is known.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.recorder.outcome(self.session.setup())
    }

    /// Like `outcome`, but known sooner. Its instructions are right, but its metadata may not be.
    pub fn code(&self) -> Option<&Outcome> {
        self.outcome().or(self.recorder.early_code())
    }

    /// The code that the session's options give with nothing turned off, once `keep_untoggled` has found it.
    pub fn untoggled(&self) -> Option<&Outcome> {
        self.recorder.untoggled(self.session.setup())
    }

    /// Sees to it that `untoggled` will be known.
    pub fn keep_untoggled(&mut self) {
        self.recorder.keep_untoggled();
    }

    /// Returns a closure that records the same input with another setup.
    pub fn record_other(&self, setup: Setup) -> impl FnOnce(&Cancel) -> Recording + use<> {
        let worker = self.worker.clone();
        let source = Arc::clone(self.session.source());
        move |cancel| Recording::make(&worker, &source, setup, false, cancel)
    }
}

/// The built-in judge's verdict, and blame.
impl Investigation {
    /// Sees to it that `verdict` will be known, from now on.
    pub fn keep_verdict(&mut self) {
        self.verdicts.want_checks();
    }

    /// Has the built-in judge read the module while that is compiled. Dropping the task gives up on it.
    #[must_use]
    pub fn prepare_judge(&mut self) -> Task<()> {
        let judge = self.verdicts.judge(&self.session);
        // An error comes up again when the verdict is asked for.
        Task::spawn(move |cancel| drop(judge.checker(cancel)))
    }

    /// What the built-in judge says of the session's setup, or why it cannot be asked.
    pub fn verdict(&self) -> Option<&CheckResult> {
        self.verdicts.check(&self.session)
    }

    fn is_checking(&self) -> bool {
        self.verdicts.wants_checks() && self.outcome().is_some() && self.verdict().is_none()
    }

    /// The blame that the session asks for, once it is known.
    pub fn blame(&self) -> Option<&BlameResult> {
        self.verdicts.blame(&self.session)
    }

    /// Work that tells what the `s_nop` or the wait on this line of the code guards. There is none until the verdict is in.
    pub fn guarded_by(&mut self, line: usize) -> Option<impl FnOnce(&Cancel) -> Result<Vec<Finding>, String> + use<>> {
        let report = self.verdict()?.clone().ok()?;
        let text = self.outcome()?.as_ref().ok()?.text().into_owned();
        let judge = self.verdicts.judge(&self.session);
        Some(move |cancel: &Cancel| judge.guarded_by(&report, &text, line, cancel))
    }

    pub fn is_blaming(&self) -> bool {
        self.session.blame().is_some() && self.outcome().is_some() && self.blame().is_none()
    }

    /// Asks for blame, and waits for it. The compilation must have ended.
    pub fn await_blame(&mut self, verify: bool) -> BlameResult {
        self.apply(Command::Blame { verify });
        while self.is_blaming() {
            self.advance(true);
        }
        self.blame().ok_or("there is no code")?.clone()
    }

    /// Returns a closure that finds the values that a work-item sees around a step, on the input that the verdict is
    /// about.
    pub fn values(
        &mut self,
        step: StepIndex,
        work_item: Vec<u32>,
    ) -> Option<impl FnOnce(&Cancel) -> Result<StepValues, String> + use<>> {
        let function = self.recording().compilation.get(step)?.function().map(String::from);
        self.with_stage_checker(function, move |recording, checker, _, cancel| {
            let step = recording.compilation.get(step).ok_or("there is no such step")?;
            Stages::new(recording, checker, cancel).values(step, &work_item, UndefPolicy::Benign)
        })
    }

    /// Returns a closure that records a workgroup of the final code, on the input that the verdict is about.
    pub fn code_run(
        &mut self,
        function: Option<String>,
        choice: WorkgroupChoice,
    ) -> Option<impl FnOnce(&Cancel) -> Result<CodeRun, String> + use<>> {
        self.with_stage_checker(function, move |_, checker, judgement, _| CodeRun::new(&checker, judgement, choice))
    }

    /// Work on the verdict of a function, or else on the worst. There is none until the verdict is in.
    fn with_stage_checker<T, Work>(
        &mut self,
        function: Option<String>,
        work: Work,
    ) -> Option<impl FnOnce(&Cancel) -> Result<T, String> + use<T, Work>>
    where
        Work: FnOnce(&Recording, StageChecker, &Judgement, &Cancel) -> Result<T, String>,
    {
        let recording = self.finished()?;
        let check = self.verdict()?.clone();
        let judge = self.verdicts.judge(&self.session);
        Some(move |cancel: &Cancel| {
            let check = check?;
            let own = check.kernels.iter().find(|kernel| kernel.kernel.as_deref() == function.as_deref());
            let judgement = own.unwrap_or(&check.worst);
            let assembly = recording.output().ok_or("there is no code to run")?.text();
            judge.with_code(&check, &assembly, cancel, |checker, code| {
                work(&recording, checker.stage_checker(judgement, code)?, judgement, cancel)
            })
        })
    }
}

/// Bisection and workarounds.
impl Investigation {
    pub fn bisection(&self) -> Option<&Bisection> {
        self.bisection.as_ref()
    }

    /// Lets the session's bisection go on from its marks, with its judge taken as the user's own.
    pub fn resume_bisection(&mut self) {
        self.own_judge = self.session.bisection().map(|(judge, _)| judge.clone());
    }

    /// Runs the session's bisection, or else one by the built-in judge. Returns nothing unless that comes to a finding.
    pub fn await_bisection(&mut self) -> Option<Arc<BisectionResult>> {
        if self.bisection.is_none() {
            self.apply(Command::Bisect(Judge::Check));
        }
        self.settle();
        match &self.bisection.as_ref()?.state {
            BisectionState::Done(result) => Some(Arc::clone(result)),
            _ => None,
        }
    }

    /// What the judge's command has printed since the last call.
    pub fn take_judge_output(&mut self) -> String {
        self.bisection.as_mut().map(|bisection| std::mem::take(&mut bisection.printed)).unwrap_or_default()
    }

    /// Starts to try the workarounds that suit the subtarget, or returns nothing if the compilation has not ended. If
    /// the input is source, those that act in clang need its `recipe`.
    pub fn try_workarounds(
        &mut self,
        judge: Judge,
        workarounds: Vec<Workaround>,
        recipe: Option<Recipe>,
    ) -> Option<WorkaroundTrials> {
        let plan = TrialPlan {
            worker: self.worker.clone(),
            source: Arc::clone(self.session.source()),
            recipe,
            base: self.finished()?,
            judge,
            built_in: self.verdicts.judge(&self.session),
        };
        Some(WorkaroundTrials::start(plan, workarounds))
    }

    fn advance_bisection(&mut self, wait: bool) -> bool {
        let Some((judge, marks)) = self.session.bisection() else { return false };
        // The built-in judge needs its verdict on the compilation as it stands, to know which kernels are at fault.
        let needs_check = *judge == Judge::Check;
        if needs_check && !self.verdicts.wants_checks() {
            self.verdicts.want_checks();
            return true;
        }
        let Some(base) = self.finished() else { return false };
        if needs_check && self.is_checking() {
            return false;
        }
        let Some(bisection) = &mut self.bisection else { return false };
        if bisection.is_due() {
            let check = if needs_check { self.verdicts.check(&self.session).cloned() } else { None };
            bisection.start(BisectionPlan {
                worker: self.worker.clone(),
                source: Arc::clone(self.session.source()),
                base,
                judge: judge.clone(),
                may_run: self.own_judge.as_ref() == Some(judge),
                check: check.map(|result| BaseCheck { judge: self.verdicts.judge(&self.session), result }),
                marks: marks.to_vec(),
            });
        }
        bisection.absorb(wait, |mark| self.session.apply(Command::Mark(mark)))
    }
}
