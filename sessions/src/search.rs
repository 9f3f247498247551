//! Answers the bisection's questions with real compilations and a judge.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gcndbg_driver::{Cancel, Outcome, Worker};
use gcndbg_passes::bisect::{self, Candidate, Finding, Oracle, Verdict};
use gcndbg_passes::{Source, Toggles};

use crate::bisection::{News, Report, Stage};
use crate::investigation::Checked;
use crate::task::Messages;
use crate::{Digest, Judge, JudgeError, Mark, Recording, Referee, Setup, StepSummary, judge};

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
    pub checked: Option<(Arc<Referee>, Checked)>,
    pub marks: Vec<Mark>,
    pub memory: Arc<Mutex<Memory>>,
}

struct Running<'a> {
    search: Search,
    cancel: &'a Cancel,
    messages: &'a Messages<News>,
}

impl Search {
    pub fn run(self, cancel: &Cancel, messages: &Messages<News>) -> Stage {
        let skips = self.base.setup.skips.clone();
        let mut running = Running { search: self, cancel, messages };
        match bisect::search(&mut running, &skips) {
            Ok(finding) => Stage::Done(running.search.report(finding)),
            Err(stage) => stage,
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The base, and then the recordings with more and more steps off.
    fn recordings(&self) -> Vec<Arc<Recording>> {
        [&self.base].into_iter().chain(&self.memory().recordings).cloned().collect()
    }

    fn report(&self, finding: Finding) -> Report {
        let ids = match &finding {
            Finding::Culprits(ids) => ids.iter().collect(),
            Finding::Range { first, last } => vec![first, last],
            _ => Vec::new(),
        };
        let recordings = self.recordings();
        let summary =
            |id: &String| recordings.iter().find_map(|recording| recording.compilation.find(id)).map(StepSummary::from);
        let check = self.checked.as_ref().and_then(|(_, checked)| checked.clone().ok());
        Report { steps: ids.into_iter().filter_map(summary).collect(), finding, check }
    }
}

impl Running<'_> {
    /// Compiles from the checkpoints of the recording that has the most in common with these toggles.
    fn outcome(&self, toggles: &Toggles) -> Result<Arc<Outcome>, JudgeError> {
        if let Some(outcome) = self.search.memory().outcomes.get(toggles) {
            return Ok(Arc::clone(outcome));
        }
        let recordings = self.search.recordings();
        let nearest = recordings.iter().rfind(|recording| recording.setup.skips.is_subset(&toggles.skips));
        let nearest = nearest.unwrap_or(&self.search.base);
        let outcome = Arc::new(match nearest.outcome() {
            Some(outcome) if *toggles == Toggles::skipping(nearest.setup.skips.clone()) => outcome.clone(),
            _ => nearest.probe(toggles.clone())(self.cancel)?,
        });
        self.search.memory().outcomes.insert(toggles.clone(), Arc::clone(&outcome));
        Ok(outcome)
    }

    fn judge(&mut self, toggles: &Toggles, outcome: &Arc<Outcome>) -> Result<Verdict, Stage> {
        let Search { judge, base, marks, may_run, checked, .. } = &mut self.search;
        let judge = if *judge == Judge::Check && base.failure().is_some() { &Judge::Crash } else { &*judge };
        let output = match (&**outcome, judge) {
            (Ok(_), Judge::Crash) => return Ok(Verdict::Good),
            (Err(failure), Judge::Crash) if base.failure().is_some_and(|first| first.is_same_as(failure)) => {
                return Ok(Verdict::Bad);
            }
            // Turning steps off can break later ones, which says nothing of the fault.
            (Err(_), _) => return Ok(Verdict::Unknown),
            (Ok(output), Judge::BadAsm(pattern)) => {
                let matches = judge::pattern(pattern).map_err(JudgeError::from)?.is_match(&output.code);
                return Ok(if matches { Verdict::Bad } else { Verdict::Good });
            }
            (Ok(output), _) => output,
        };
        let assembly = Digest::of(&output.code);
        if let Some(mark) = marks.iter().find(|mark| mark.assembly == assembly) {
            return Ok(mark.verdict);
        }
        let (verdict, printed) = match (judge, checked) {
            (Judge::Run(command), _) if *may_run => {
                let object = || Ok(base.object(toggles.clone(), self.cancel)?.ok().map(|output| output.code));
                judge::run(command, &output.code, object, self.cancel)?
            }
            (_, Some((_, Err(reason)))) => return Err(Stage::Broken(reason.clone())),
            (_, Some((referee, Ok(report)))) if base.output() == Some(output) => {
                (referee.mark_all(report), String::new())
            }
            (_, Some((referee, Ok(report)))) => {
                (referee.judge_probe(report, &output.text(), self.cancel)?, String::new())
            }
            _ => return Err(Stage::Asking { assembly, outcome: Arc::clone(outcome) }),
        };
        marks.push(Mark { assembly: assembly.clone(), verdict });
        self.messages.send(News::Marked(Mark { assembly, verdict }, printed));
        Ok(verdict)
    }
}

impl Oracle for Running<'_> {
    type Stop = Stage;

    fn candidates(&mut self, skips: &BTreeSet<String>) -> Result<Vec<Candidate>, Stage> {
        let search = &self.search;
        if let Some(known) = search.recordings().iter().find(|recording| recording.setup.skips == *skips) {
            return Ok(Candidate::all_in(&known.compilation));
        }
        let setup = Setup { options: search.base.setup.options.clone(), skips: skips.clone() };
        let mut recording = Recording::make(&search.worker, &search.source, setup, true, self.cancel);
        if let Some(Err(error)) = recording.result.take_if(|result| result.is_err()) {
            return Err(JudgeError::from(error).into());
        }
        let candidates = Candidate::all_in(&recording.compilation);
        // Each recording has its own checkpoints, and only the latest is resumed from.
        let mut memory = search.memory();
        memory.recordings.iter().for_each(|earlier| earlier.release_checkpoints());
        memory.recordings.push(Arc::new(recording));
        Ok(candidates)
    }

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, Stage> {
        let outcome = self.outcome(toggles)?;
        let verdict = self.judge(toggles, &outcome)?;
        self.messages.send(News::Probed(verdict));
        Ok(verdict)
    }

    fn narrowed(&mut self, suspects: &[Candidate]) {
        self.messages.send(News::Narrowed(suspects.into()));
    }
}

impl From<JudgeError> for Stage {
    fn from(error: JudgeError) -> Self {
        Self::Broken(error.to_string())
    }
}
