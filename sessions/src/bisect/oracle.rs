//! Answers the bisection's questions with real compilations and a judge.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_passes::bisect::{self, Candidate, Finding, Oracle, Verdict};
use gcndbg_passes::{Assembly, FailureKind, Source, Toggles};

use crate::bisect::lookahead::Lookahead;
use crate::bisect::reproducer::Reproducer;
use crate::bisect::{BisectionResult, BisectionState, News};
use crate::investigation::Checked;
use crate::judge::Arbiter;
use crate::system::task::Messages;
use crate::{BuiltInJudge, Digest, Judge, JudgeError, Mark, Recording, Setup, StepSummary};

/// The compilations of one bisection. The search starts over after each mark, and finds its earlier probes here.
#[derive(Default)]
pub(crate) struct Memory {
    recordings: Vec<Arc<Recording>>,
    outcomes: HashMap<Toggles, Arc<Outcome>>,
}

pub(crate) struct Search {
    pub worker: Worker,
    pub source: Arc<Source>,
    /// The finished recording of the setup that is bisected.
    pub base: Arc<Recording>,
    pub judge: Judge,
    /// Whether the judge's command came from this user, and not from a file.
    pub may_run: bool,
    /// For the built-in judge: what it makes of the base.
    pub checked: Option<(Arc<BuiltInJudge>, Checked)>,
    pub marks: Vec<Mark>,
    pub memory: Arc<Mutex<Memory>>,
}

struct Running<'a> {
    search: Search,
    arbiter: Arbiter,
    lookahead: Lookahead,
    cancel: &'a Cancel,
    messages: &'a Messages<News>,
}

impl Search {
    pub fn run(self, cancel: &Cancel, messages: &Messages<News>) -> BisectionState {
        if self.base.setup.options.asm.is_some() {
            return BisectionState::Broken(Assembly::NO_STEPS.into());
        }
        if let Some(failure) = self.base.failure().filter(|failure| !failure.is_llvms()) {
            return BisectionState::Disturbed(failure.to_string());
        }
        let skips = self.base.setup.skips.clone();
        let arbiter = Arbiter::new(self.judge.clone(), self.base.failure(), self.worker.time_limit);
        let mut running = Running { search: self, arbiter, lookahead: Lookahead::default(), cancel, messages };
        let report = bisect::search(&mut running, &skips).and_then(|finding| Ok(running.report(finding)?));
        report.map_or_else(|stage| stage, |report| BisectionState::Done(report.into()))
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The base, and then the recordings with more and more steps off.
    fn recordings(&self) -> Vec<Arc<Recording>> {
        [&self.base].into_iter().chain(&self.memory().recordings).cloned().collect()
    }

    /// The recording that has the most in common with these toggles.
    fn nearest(&self, toggles: &Toggles) -> Arc<Recording> {
        let nearest = self.recordings().into_iter().rfind(|recording| {
            recording.toggles.passes_off_from.is_none() && recording.toggles.skips.is_subset(&toggles.skips)
        });
        nearest.unwrap_or_else(|| Arc::clone(&self.base))
    }
}

impl Running<'_> {
    fn report(&mut self, finding: Finding) -> Result<BisectionResult, JudgeError> {
        let ids = match &finding {
            Finding::Culprits(ids) => ids.iter().collect(),
            Finding::Range { first, last } => vec![first, last],
            _ => Vec::new(),
        };
        let recordings = self.search.recordings();
        let summary =
            |id: &String| recordings.iter().find_map(|recording| recording.compilation.find(id)).map(StepSummary::from);
        let steps: Vec<_> = ids.into_iter().filter_map(summary).collect();
        Ok(BisectionResult {
            as_it_stands: self.command(&[])?,
            cured: matches!(finding, Finding::Culprits(_)).then(|| self.command(&steps)).transpose()?,
            check: self.search.checked.as_ref().and_then(|(_, checked)| checked.clone().ok()),
            steps,
            finding,
        })
    }

    /// The stock command for the code with these steps off too.
    fn command(&mut self, off: &[StepSummary]) -> Result<Result<String, String>, JudgeError> {
        let mut setup = self.search.base.setup.clone();
        setup.skips.extend(off.iter().map(|step| step.id.clone()));
        let outcome = self.outcome(&Toggles::skipping(setup.skips.clone()))?;
        let Search { worker, source, base, .. } = &self.search;
        let stock = Reproducer { worker, source, target: base.target.as_ref().ok_or(JudgeError::NoCode)? };
        Ok(stock.command(&setup, &outcome, off, self.cancel)?.map_err(|why| why.to_string()))
    }

    fn outcome(&mut self, toggles: &Toggles) -> Result<Arc<Outcome>, JudgeError> {
        if let Some(outcome) = self.search.memory().outcomes.get(toggles) {
            return Ok(Arc::clone(outcome));
        }
        let nearest = self.search.nearest(toggles);
        let outcome = Arc::new(match nearest.outcome() {
            Some(outcome) if *toggles == nearest.toggles => outcome.clone(),
            _ => self.lookahead.outcome(toggles, |toggles| self.search.nearest(toggles), self.cancel)?,
        });
        self.search.memory().outcomes.insert(toggles.clone(), Arc::clone(&outcome));
        Ok(outcome)
    }

    /// `earlier` is how often this assembly has been judged before.
    fn judge(&mut self, toggles: &Toggles, earlier: usize) -> Result<Verdict, BisectionState> {
        let outcome = self.outcome(toggles)?;
        let output = match self.arbiter.at_sight(&outcome)? {
            Ok(verdict) => return Ok(verdict),
            Err(output) => output,
        };
        let Search { base, marks, may_run, checked, .. } = &mut self.search;
        let assembly = Digest::of(&output.code);
        let own_marks = || marks.iter().filter(|mark| mark.assembly == assembly);
        let command =
            if let (Judge::Run(command), true) = (self.arbiter.judge(), *may_run) { Some(command) } else { None };
        // Only a command is ever asked twice.
        if let Some(mark) = own_marks().nth(earlier).or(own_marks().next().filter(|_| command.is_none())) {
            return Ok(mark.verdict);
        }
        let (verdict, printed) = match (command, checked) {
            (Some(command), _) => {
                self.arbiter.run(command, &output.code, || base.object(toggles.clone(), self.cancel), self.cancel)?
            }
            (_, Some((_, Err(reason)))) => return Err(BisectionState::Broken(reason.clone())),
            (_, Some((referee, Ok(report)))) if base.output().is_some_and(|base| base.code == output.code) => {
                (referee.good_or_bad(report), String::new())
            }
            (_, Some((referee, Ok(report)))) => {
                (referee.judge_probe(report, &output.text(), self.cancel)?, String::new())
            }
            _ => return Err(BisectionState::Asking { assembly, outcome: Arc::clone(&outcome) }),
        };
        marks.push(Mark { assembly: assembly.clone(), verdict });
        self.messages.send(News::Marked(Mark { assembly, verdict }, printed));
        Ok(verdict)
    }
}

impl Oracle for Running<'_> {
    type Stop = BisectionState;

    fn candidates(&mut self, toggles: &Toggles) -> Result<Vec<Candidate>, BisectionState> {
        let search = &self.search;
        if let Some(known) = search.recordings().iter().find(|recording| recording.toggles == *toggles) {
            return Ok(Candidate::all_in(&known.compilation));
        }
        let setup = Setup { options: search.base.setup.options.clone(), skips: toggles.skips.clone() };
        let worker = Worker { time_limit: search.base.variant_timeout, ..search.worker.clone() };
        let mut recording = Recording::new(&worker, &search.source, setup);
        recording.toggles = toggles.clone();
        let mut recording = recording.run(toggles.passes_off_from.is_none(), self.cancel);
        if let Some(Err(error)) = recording.result.take_if(|result| result.is_err()) {
            return Err(JudgeError::from(error).into());
        }
        if let Some(failure) = recording.failure().filter(|failure| failure.kind == FailureKind::Killed) {
            return Err(BisectionState::Disturbed(failure.to_string()));
        }
        let candidates = Candidate::all_in(&recording.compilation);
        // Each recording has its own checkpoints, and only the latest is resumed from.
        let mut memory = search.memory();
        memory.recordings.iter().for_each(|earlier| earlier.release_checkpoints());
        memory.recordings.push(Arc::new(recording));
        Ok(candidates)
    }

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, BisectionState> {
        self.judge(toggles, 0).inspect(|&verdict| self.messages.send(News::Probed(verdict)))
    }

    fn verdict_again(&mut self, toggles: &Toggles) -> Result<Verdict, BisectionState> {
        self.judge(toggles, 1)
    }

    fn foresee(&mut self, mut probes: impl Iterator<Item = Toggles>) {
        let memory = self.search.memory();
        if let Some(next) = probes.next().filter(|next| !memory.outcomes.contains_key(next)) {
            self.lookahead.want([next].into_iter().chain(probes));
        }
    }

    fn narrowed(&mut self, suspects: &[Candidate]) {
        self.messages.send(News::Narrowed(suspects.into()));
    }
}

impl From<JudgeError> for BisectionState {
    fn from(error: JudgeError) -> Self {
        match error {
            JudgeError::Disturbed(failure) => Self::Disturbed(failure.to_string()),
            error => Self::Broken(error.to_string()),
        }
    }
}
