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

mod judging;
mod observe;
mod searching;
mod verdicts;

use std::sync::Arc;

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_passes::Source;

use self::verdicts::Verdicts;
use crate::record::recorder::Recorder;
use crate::{Bisection, BisectionState, Command, Judge, Recording, Session, Setup};

/// A session, with the background work that it asks for.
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
