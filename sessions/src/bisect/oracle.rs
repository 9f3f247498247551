//! Answers the search's questions with real compilations and a judge.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_passes::bisect::{self, Candidate, Finding, Oracle, Verdict};
use gcndbg_passes::{FailureKind, Source, Toggles};

use super::BisectionUpdate;
use super::lookahead::Lookahead;
use super::reproducer::{NoCommand, Reproducer};
use crate::judge::variants::{BaseCheck, Ruling, Variant, VariantJudge};
use crate::system::task::Messages;
use crate::{BisectionResult, BisectionState, Digest, Judge, JudgeError, Mark, Recording, Setup, StepSummary};

/// All that one run of the search needs.
pub(crate) struct BisectionPlan {
    pub worker: Worker,
    pub source: Arc<Source>,
    /// The finished recording of the setup that is bisected.
    pub base: Arc<Recording>,
    pub judge: Judge,
    /// Whether the judge's command came from this user, and not from a file.
    pub may_run: bool,
    /// Present if the judge is the built-in one.
    pub check: Option<BaseCheck>,
    /// The verdicts so far, which are not asked for again.
    pub marks: Vec<Mark>,
}

/// The compilations of one bisection. The search starts over after each mark, and finds its earlier probes here.
#[derive(Default)]
pub(crate) struct ProbeCache {
    recordings: Vec<Arc<Recording>>,
    outcomes: HashMap<Toggles, Arc<Outcome>>,
}

/// Which time the judge is asked about some code. It is also the position of the answer among the marks on that code.
#[derive(Clone, Copy)]
enum Opinion {
    First = 0,
    Second = 1,
}

struct CompilingOracle<'a> {
    plan: BisectionPlan,
    cache: &'a Mutex<ProbeCache>,
    judge: VariantJudge,
    lookahead: Lookahead,
    cancel: &'a Cancel,
    messages: &'a Messages<BisectionUpdate>,
}

impl BisectionPlan {
    /// Searches until there is a finding, a question for the user or an error.
    pub fn run(
        self,
        cache: &Mutex<ProbeCache>,
        cancel: &Cancel,
        messages: &Messages<BisectionUpdate>,
    ) -> BisectionState {
        if let Some(why) = self.base.setup.options.why_fixed() {
            return BisectionState::Broken(why.into());
        }
        if let Some(failure) = self.base.failure().filter(|failure| !failure.is_llvms()) {
            return BisectionState::Disturbed(failure.to_string());
        }
        let judge = match &self.judge {
            Judge::Check if self.base.failure().is_some() => Judge::Crash,
            // A command that may not be run leaves the marks, and then the user.
            Judge::Run(_) if !self.may_run => Judge::Person,
            judge => judge.clone(),
        };
        let judge = VariantJudge::new(judge, Arc::clone(&self.base), self.check.clone(), self.worker.time_limit);
        let skips = self.base.setup.skips.clone();
        let mut oracle =
            CompilingOracle { plan: self, cache, judge, lookahead: Lookahead::default(), cancel, messages };
        match bisect::search(&mut oracle, &skips).and_then(|finding| Ok(oracle.result(finding)?)) {
            Ok(result) => BisectionState::Done(result.into()),
            Err(state) => state,
        }
    }
}

impl<'a> CompilingOracle<'a> {
    fn cache(&self) -> MutexGuard<'a, ProbeCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The base, and then the recordings with more and more steps off.
    fn recordings(&self) -> Vec<Arc<Recording>> {
        [&self.plan.base].into_iter().chain(&self.cache().recordings).cloned().collect()
    }

    fn result(&mut self, finding: Finding) -> Result<BisectionResult, JudgeError> {
        let ids = match &finding {
            Finding::Culprits(ids) => ids.iter().collect(),
            Finding::Range { first, last } => vec![first, last],
            _ => Vec::new(),
        };
        let recordings = self.recordings();
        let summary =
            |id: &String| recordings.iter().find_map(|recording| recording.compilation.find(id)).map(StepSummary::from);
        let steps: Vec<_> = ids.into_iter().filter_map(summary).collect();
        Ok(BisectionResult {
            as_it_stands: self.command(&[])?,
            cured: if let Finding::Culprits(_) = finding { Some(self.command(&steps)?) } else { None },
            check: self.plan.check.as_ref().and_then(|check| check.result.clone().ok()),
            steps,
            finding,
        })
    }

    /// The command with which a stock LLVM gives the code with these steps off too.
    fn command(&mut self, off: &[StepSummary]) -> Result<Result<String, NoCommand>, JudgeError> {
        let mut setup = self.plan.base.setup.clone();
        setup.skips.extend(off.iter().map(|step| step.id.clone()));
        let outcome = self.outcome(&setup.toggles())?;
        let BisectionPlan { worker, source, base, .. } = &self.plan;
        let reproducer = Reproducer { worker, source, target: base.target.as_ref().ok_or(JudgeError::NoCode)? };
        Ok(reproducer.command(&setup, &outcome, off, self.cancel)?)
    }

    /// The code of a probe: from the cache, from a recording, or newly compiled.
    fn outcome(&mut self, toggles: &Toggles) -> Result<Arc<Outcome>, JudgeError> {
        if let Some(outcome) = self.cache().outcomes.get(toggles) {
            return Ok(Arc::clone(outcome));
        }
        let recordings = self.recordings();
        let recording = nearest(&recordings, toggles);
        let outcome = Arc::new(match recording.outcome() {
            Some(outcome) if *toggles == recording.toggles => outcome.clone(),
            _ => self.lookahead.outcome(toggles, |toggles| nearest(&recordings, toggles), self.cancel)?,
        });
        self.cache().outcomes.insert(toggles.clone(), Arc::clone(&outcome));
        Ok(outcome)
    }

    /// The verdict on a probe, from a mark if there is one.
    fn judge(&mut self, toggles: &Toggles, opinion: Opinion) -> Result<Verdict, BisectionState> {
        let outcome = self.outcome(toggles)?;
        let output = match &*outcome {
            Ok(output) => output,
            Err(failure) => return Ok(self.judge.judge_failure(failure)?),
        };
        let assembly = Digest::of(&output.code);
        let own_marks: Vec<_> = self.plan.marks.iter().filter(|mark| mark.assembly == assembly).collect();
        // A judge that cannot be flaky is not asked twice.
        let steady_mark = if self.judge.may_be_flaky() { None } else { own_marks.first() };
        if !self.judge.is_instant()
            && let Some(mark) = own_marks.get(opinion as usize).or(steady_mark)
        {
            return Ok(mark.verdict);
        }

        let object = || self.plan.base.object(toggles.clone(), self.cancel);
        let variant = Variant { output, options: None, object: &object };
        let Some(Ruling { verdict, printed }) = self.judge.judge_code(&variant, self.cancel)? else {
            return Err(BisectionState::Asking { assembly, outcome });
        };
        if !self.judge.is_instant() {
            let mark = Mark { assembly, verdict };
            self.plan.marks.push(mark.clone());
            self.messages.send(BisectionUpdate::Marked(mark, printed));
        }
        Ok(verdict)
    }
}

/// The recording that has the most in common with these toggles. The first is the base, which will always do.
fn nearest(recordings: &[Arc<Recording>], toggles: &Toggles) -> Arc<Recording> {
    let suits = |recording: &&Arc<Recording>| {
        recording.toggles.passes_off_from.is_none() && recording.toggles.skips.is_subset(&toggles.skips)
    };
    Arc::clone(recordings.iter().rfind(suits).unwrap_or(&recordings[0]))
}

impl Oracle for CompilingOracle<'_> {
    type Stop = BisectionState;

    fn candidates(&mut self, toggles: &Toggles) -> Result<Vec<Candidate>, BisectionState> {
        if let Some(known) = self.recordings().iter().find(|recording| recording.toggles == *toggles) {
            return Ok(Candidate::all_in(&known.compilation));
        }
        let BisectionPlan { worker, source, base, .. } = &self.plan;
        let setup = Setup { options: base.setup.options.clone(), skips: toggles.skips.clone() };
        let worker = Worker { time_limit: base.variant_timeout, ..worker.clone() };
        let mut recording = Recording::new(&worker, source, setup);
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
        let mut cache = self.cache();
        cache.recordings.iter().for_each(|earlier| earlier.release_checkpoints());
        cache.recordings.push(Arc::new(recording));
        Ok(candidates)
    }

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, BisectionState> {
        let verdict = self.judge(toggles, Opinion::First)?;
        self.messages.send(BisectionUpdate::Probed(verdict));
        Ok(verdict)
    }

    fn verdict_again(&mut self, toggles: &Toggles) -> Result<Verdict, BisectionState> {
        self.judge(toggles, Opinion::Second)
    }

    fn foresee(&mut self, mut probes: impl Iterator<Item = Toggles>) {
        // A probe that is cached shows that the search is only catching up with its marks.
        if let Some(next) = probes.next().filter(|next| !self.cache().outcomes.contains_key(next)) {
            self.lookahead.want([next].into_iter().chain(probes));
        }
    }

    fn narrowed(&mut self, suspects: &[Candidate]) {
        self.messages.send(BisectionUpdate::Narrowed(suspects.into()));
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
