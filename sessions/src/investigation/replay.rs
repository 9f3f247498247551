//! Runs a session's commands again, and compares.
//!
//! Only what LLVM does counts as a difference. On the same code, another verdict or another order of probes comes from
//! a change in gcndbg, and says nothing of the user's bug. That is a note.

use std::sync::Arc;

use gcndbg_driver::{Cancel, Worker};
use gcndbg_passes::Toggles;
use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_passes::diff::LineDiff;
use serde::Serialize;

use crate::session::observation::{Code, Observation, REVISION};
use crate::{Checkpoints, Command, Digest, Investigation, Mark, Session};

/// The first command whose result is not the recorded one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// Counted from 1.
    pub position: usize,
    pub command: String,
    pub what: String,
}

/// A replay in progress. Verdicts come from the session, so no judge's command is run.
#[derive(Debug)]
pub struct Replay {
    recorded: Session,
    /// How many commands have been applied.
    applied: usize,
    /// Whether the last command's result has been compared, or has none to compare with.
    is_compared: bool,
    /// How many results were the same.
    pub same: usize,
    pub difference: Option<Difference>,
    /// Where gcndbg now concludes something else from the same code.
    pub notes: Vec<Difference>,
    /// Why a result could not be compared, if the machine or a limit is the cause.
    pub disturbance: Option<String>,
}

impl Replay {
    pub fn new(recorded: Session) -> Self {
        Self {
            recorded,
            applied: 0,
            is_compared: true,
            same: 0,
            difference: None,
            notes: Vec::new(),
            disturbance: None,
        }
    }

    /// An empty investigation of the same input, to replay in. `llvm` is the version of the built-in LLVM.
    pub fn investigation(&self, worker: Worker, llvm: String, checkpoints: Checkpoints) -> Investigation {
        let searches =
            self.recorded.commands().any(|command| matches!(command, Command::Bisect(_) | Command::Blame { .. }));
        let checkpoints = if searches { Checkpoints::Leave } else { checkpoints };
        Investigation::new(worker, Session::new(Arc::clone(self.recorded.source()), llvm), checkpoints)
    }

    /// Goes on to the end or to the first difference.
    pub fn finish(&mut self, again: &mut Investigation) {
        while self.difference.is_none() && self.disturbance.is_none() && self.apply_next(again) {
            if !self.is_compared {
                again.settle();
                self.compare(again);
            }
        }
    }

    /// Applies one action of the user's, with the marks that a judge gave for it. Returns whether there was one.
    pub fn apply_next(&mut self, again: &mut Investigation) -> bool {
        let Some(entry) = self.recorded.history.get(self.applied) else { return false };
        again.apply_from_file(entry.command.clone());
        self.applied += 1;
        self.is_compared = entry.observed.is_none();
        if entry.observed.as_ref().is_some_and(|then| then.verdict.is_some()) {
            again.keep_verdict();
        }
        if self.is_compared && matches!(self.upcoming(), Some(Command::Mark(_))) {
            self.apply_next(again)
        } else {
            true
        }
    }

    /// Compares the last action's result with the recorded one, once the work is done. Returns whether it did so now.
    pub fn compare(&mut self, again: &Investigation) -> bool {
        if self.is_compared || again.is_busy() {
            return false;
        }
        self.is_compared = true;
        let entry = &self.recorded.history[self.applied - 1];
        let (Some(then), Some(now)) = (&entry.observed, again.observation()) else {
            self.disturbance = again.recording().failure().map(ToString::to_string);
            return true;
        };
        let at_entry = |what| Difference { position: self.applied, command: entry.command.to_string(), what };
        let mut difference = compilation_difference(&self.recorded, then, again.session(), &now);
        if difference.is_none() {
            let mut notes = judge_differences(then, &now);
            match bisection_difference(then, &now) {
                Some(what) if is_due_to_other_probes(then, again) => notes.push(what),
                what => difference = what,
            }
            if is_contradicted(then, &now) {
                difference = Some(notes.remove(0));
            }
            notes.retain(|what| self.notes.iter().all(|earlier| earlier.what != *what));
            self.notes.extend(notes.into_iter().map(at_entry));
        }
        match difference {
            Some(what) => _ = self.difference.get_or_insert(at_entry(what)),
            None => self.same += 1,
        }
        true
    }

    /// Whether the last action's result has yet to be compared.
    pub fn is_waiting(&self) -> bool {
        !self.is_compared
    }

    pub fn upcoming(&self) -> Option<&Command> {
        self.recorded.history.get(self.applied).map(|entry| &entry.command)
    }

    /// How many commands have been applied, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.applied, self.recorded.history.len())
    }
}

fn changed(what: &str, then: &str, now: &str) -> String {
    format!("{what} differs\nrecorded: {then}\nnow:      {now}")
}

/// How LLVM's work differs: the code, or the number of steps that led to it.
fn compilation_difference(
    recorded: &Session,
    then: &Observation,
    replayed: &Session,
    now: &Observation,
) -> Option<String> {
    match (&then.code, &now.code) {
        (Code::Failure(then), Code::Failure(now)) if then.is_same_as(now) => {}
        (then, now) if then == now => {}
        (Code::Assembly(then), Code::Assembly(now)) => {
            let listings = recorded.assemblies.get(then).zip(replayed.assemblies.get(now));
            let diff = listings.map(|(then, now)| LineDiff::new(then, now).unified(2)).unwrap_or_default();
            return Some(format!("the assembly differs (- recorded, + now)\n{}", diff.trim_end()));
        }
        (then, now) => return Some(changed("the result", &describe_code(then), &describe_code(now))),
    }
    let counts = |seen: &Observation| {
        format!("{} passes that change the code, {} combines", seen.changing_passes, seen.combines)
    };
    if counts(then) != counts(now) {
        return Some(changed("the way to the same code", &counts(then), &counts(now)));
    }
    None
}

/// Whether this very revision of the judge has called right what it now calls wrong, or the reverse. No change in
/// gcndbg explains that, so it is a difference and not a note.
fn is_contradicted(then: &Observation, now: &Observation) -> bool {
    use gcndbg_exec::Verdict::{Right, Wrong};
    then.revision == REVISION && matches!(then.verdict.zip(now.verdict), Some((Right, Wrong) | (Wrong, Right)))
}

/// How the verdict and the blame differ, in that order.
fn judge_differences(then: &Observation, now: &Observation) -> Vec<String> {
    let mut differences = Vec::new();
    if let Some(verdict) = then.verdict
        && now.verdict != then.verdict
    {
        differences.push(changed("the verdict", verdict.name(), now.verdict.map_or("none", |now| now.name())));
    }
    if let Some(blame) = &then.blame
        && now.blame != then.blame
    {
        differences.push(changed("the blame", blame, now.blame.as_deref().unwrap_or("none")));
    }
    differences
}

/// Whether a bisection may end otherwise only because this gcndbg makes other probes. Steps that the recorded one has
/// named must still give code that it has marked as good.
fn is_due_to_other_probes(then: &Observation, again: &Investigation) -> bool {
    if then.revision == REVISION {
        return false;
    }
    let Some((_, marks)) = again.session().bisection() else { return false };
    let Some(Finding::Culprits(culprits)) = &then.finding else { return true };
    let recording = again.recording();
    let toggles = Toggles::skipping(recording.setup.skips.iter().chain(culprits).cloned().collect());
    let Ok(Ok(cured)) = recording.probe(toggles)(&Cancel::default()) else { return false };
    // The judges of `--bad-asm` and `--crash` leave no marks.
    marks.is_empty() || marks.contains(&Mark { assembly: Digest::of(&cured.code), verdict: Verdict::Good })
}

fn bisection_difference(then: &Observation, now: &Observation) -> Option<String> {
    // With neither, the judge could not be run, and there is nothing to hold the replay to.
    let bisected = then.finding.is_some() || then.question.is_some();
    if bisected && (&then.finding, &then.question) != (&now.finding, &now.question) {
        return Some(changed("the bisection", &describe_bisection(then), &describe_bisection(now)));
    }
    None
}

fn describe_code(code: &Code) -> String {
    match code {
        Code::Assembly(_) => "it compiles".into(),
        Code::Failure(failure) => failure.to_string(),
        Code::Rejected(reason) => reason.clone(),
    }
}

fn describe_bisection(seen: &Observation) -> String {
    match &seen.finding {
        Some(Finding::Culprits(ids)) => format!("it names {}", ids.join(", ")),
        Some(Finding::NothingWrong) => "it finds nothing wrong".into(),
        Some(_) => "it cannot tell".into(),
        None => "it asks about assembly that has no mark".into(),
    }
}
