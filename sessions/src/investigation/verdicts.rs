//! Keeps the built-in judge's verdict, and the blame that rests on it, up to date with a session.

use std::sync::Arc;

use gcndbg_driver::{Outcome, Worker};
use gcndbg_exec::Criteria;

use crate::blame::Blame;
use crate::judge::built_in::CheckResult;
use crate::{BuiltInJudge, Query, Recording, Session, Setup};

pub type BlameResult = Result<Arc<Blame>, String>;

pub struct Verdicts {
    worker: Worker,
    /// It is kept for as long as the options and the criteria stay, since reading the module takes a while.
    judge: Option<Arc<BuiltInJudge>>,
    /// Absent until someone asks for verdicts.
    check: Option<Query<CheckQuestion, CheckResult>>,
    blame: Query<BlameQuestion, BlameResult>,
}

/// All that a verdict depends on.
struct CheckQuestion {
    setup: Setup,
    criteria: Arc<Criteria>,
}

#[derive(PartialEq)]
struct BlameQuestion {
    check: CheckQuestion,
    /// Whether LLVM's verifiers are run too.
    verify: bool,
}

impl PartialEq for CheckQuestion {
    /// The criteria are compared by address, since a launch may be too large to compare at each frame.
    fn eq(&self, other: &Self) -> bool {
        self.setup == other.setup && Arc::ptr_eq(&self.criteria, &other.criteria)
    }
}

impl CheckQuestion {
    fn of(session: &Session) -> Self {
        Self { setup: session.setup().clone(), criteria: Arc::clone(session.criteria()) }
    }
}

impl BlameQuestion {
    /// Absent unless the session asks for blame.
    fn of(session: &Session) -> Option<Self> {
        Some(Self { verify: session.blame()?, check: CheckQuestion::of(session) })
    }
}

impl Verdicts {
    pub fn new(worker: Worker) -> Self {
        Self { worker, judge: None, check: None, blame: Query::default() }
    }

    /// From now on, each setup of the session is judged.
    pub fn want_checks(&mut self) {
        self.check.get_or_insert_default();
    }

    pub fn wants_checks(&self) -> bool {
        self.check.is_some()
    }

    pub fn check(&self, session: &Session) -> Option<&CheckResult> {
        self.check.as_ref()?.answer_to(&CheckQuestion::of(session))
    }

    pub fn blame(&self, session: &Session) -> Option<&BlameResult> {
        self.blame.answer_to(&BlameQuestion::of(session)?)
    }

    /// The built-in judge for the session's options and criteria.
    pub fn judge(&mut self, session: &Session) -> Arc<BuiltInJudge> {
        let options = &session.setup().options;
        let criteria = session.criteria();
        self.judge.take_if(|judge| judge.options != *options || !Arc::ptr_eq(&judge.criteria, criteria));
        Arc::clone(self.judge.get_or_insert_with(|| {
            let source = Arc::clone(session.source());
            Arc::new(BuiltInJudge::new(self.worker.clone(), source, options.clone(), Arc::clone(criteria)))
        }))
    }

    /// Starts to judge the session's `outcome` if that is due. Returns whether the verdict has just come.
    pub fn advance_check(&mut self, session: &Session, outcome: Option<&Outcome>, wait: bool) -> bool {
        if session.blame().is_some() {
            self.want_checks();
        }
        if self.check.as_ref().is_some_and(|check| !check.is_about(&CheckQuestion::of(session))) {
            self.check = Some(outcome.cloned().map_or_else(Query::default, |outcome| {
                let judge = self.judge(session);
                Query::start(CheckQuestion::of(session), move |cancel| {
                    judge.judge(&outcome, cancel).map(Arc::new).map_err(|error| error.to_string())
                })
            }));
        }
        self.check.as_mut().is_some_and(|check| check.absorb(wait))
    }

    /// Starts the blame if that is due, which takes a finished recording. Returns whether the blame has just come.
    pub fn advance_blame(&mut self, session: &Session, finished: Option<Arc<Recording>>, wait: bool) -> bool {
        if let Some(question) = BlameQuestion::of(session)
            && let Some(recording) = finished
            && let Some(check) = self.check(session).cloned()
        {
            if !self.blame.is_about(&question) {
                let judge = self.judge(session);
                let verify = question.verify;
                self.blame = Query::start(question, move |cancel| {
                    Blame::with_suspects(&recording, &judge, check?, verify, cancel).map(Arc::new)
                });
            }
            return self.blame.absorb(wait);
        }
        self.blame = Query::default();
        false
    }
}
