//! Runs a session's commands again, and compares.

use std::sync::Arc;

use gcndbg_driver::Worker;
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::diff::LineDiff;
use serde::Serialize;

use crate::observation::{Code, Observation};
use crate::{Command, Investigation, Session};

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
    is_compared: bool,
    /// How many results were the same.
    pub same: usize,
    pub difference: Option<Difference>,
}

impl Replay {
    pub fn new(recorded: Session) -> Self {
        Self { recorded, applied: 0, is_compared: true, same: 0, difference: None }
    }

    /// One to replay in. `llvm` is the built-in version.
    pub fn investigation(&self, worker: Worker, llvm: String, checkpoints: bool) -> Investigation {
        let searches =
            self.recorded.commands().any(|command| matches!(command, Command::Bisect(_) | Command::Blame { .. }));
        Investigation::new(worker, Session::new(Arc::clone(self.recorded.source()), llvm), checkpoints || searches)
    }

    /// Goes on to the end or to the first difference.
    pub fn finish(&mut self, again: &mut Investigation) {
        while self.difference.is_none() && self.apply_next(again) {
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
        (self.applied, self.is_compared) = (self.applied + 1, entry.observed.is_none());
        if entry.observed.as_ref().is_some_and(|then| then.verdict.is_some()) {
            again.keep_verdict();
        }
        if self.is_compared && matches!(self.upcoming(), Some(Command::Mark(_))) {
            self.apply_next(again)
        } else {
            true
        }
    }

    /// Holds the last action's result to the recorded one, once the work is done. Returns whether it did so now.
    pub fn compare(&mut self, again: &Investigation) -> bool {
        let Some(now) = (!self.is_compared && !again.is_busy()).then(|| Observation::of(again)).flatten() else {
            return false;
        };
        let entry = &self.recorded.history[self.applied - 1];
        match entry.observed.as_ref().and_then(|then| difference((&self.recorded, then), (again.session(), &now))) {
            Some(what) => {
                _ = self.difference.get_or_insert(Difference {
                    position: self.applied,
                    command: entry.command.to_string(),
                    what,
                })
            }
            None => self.same += 1,
        }
        self.is_compared = true;
        true
    }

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

fn difference((recorded, then): (&Session, &Observation), (replayed, now): (&Session, &Observation)) -> Option<String> {
    let changed =
        |what: &str, then: String, now: String| Some(format!("{what} differs\nrecorded: {then}\nnow:      {now}"));
    match (&then.code, &now.code) {
        (Code::Failure(then), Code::Failure(now)) if then.is_same_as(now) => {}
        (then, now) if then == now => {}
        (Code::Assembly(then), Code::Assembly(now)) => {
            let listings = recorded.assemblies.get(then).zip(replayed.assemblies.get(now));
            let diff = listings.map(|(then, now)| LineDiff::new(then, now).unified(2)).unwrap_or_default();
            return Some(format!("the assembly differs (- recorded, + now)\n{}", diff.trim_end()));
        }
        (then, now) => return changed("the result", describe_code(then), describe_code(now)),
    }
    let counts = |seen: &Observation| {
        format!("{} passes that change the code, {} combines", seen.changing_passes, seen.combines)
    };
    if counts(then) != counts(now) {
        return changed("the way to the same code", counts(then), counts(now));
    }
    if let Some(then) = then.verdict.filter(|&then| Some(then) != now.verdict) {
        return changed("the verdict", then.name().into(), now.verdict.map_or("none", |now| now.name()).into());
    }
    if let Some(then) = then.blame.clone().filter(|then| Some(then) != now.blame.as_ref()) {
        return changed("the blame", then, now.blame.clone().unwrap_or("none".into()));
    }
    // With neither, the judge could not be run, and there is nothing to hold the replay to.
    let bisected = then.finding.is_some() || then.question.is_some();
    if bisected && (&then.finding, &then.question) != (&now.finding, &now.question) {
        return changed("the bisection", describe_bisection(then), describe_bisection(now));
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
