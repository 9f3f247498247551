//! Runs a session's commands again, and compares.

use std::sync::Arc;

use gcndbg_driver::Worker;
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::diff::LineDiff;
use serde::Serialize;

use crate::session::{Code, Observation};
use crate::{Investigation, Session};

/// The first command whose result is not the recorded one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// Counted from 1.
    pub position: usize,
    pub command: String,
    pub what: String,
}

/// Returns how many results were the same, or the first difference. Verdicts come from the session, so no judge's
/// command is run.
pub fn replay(worker: Worker, recorded: &Session, llvm: String) -> Result<usize, Difference> {
    let bisects =
        recorded.commands().any(|command| matches!(command, crate::Command::Bisect(_) | crate::Command::Blame { .. }));
    let mut again = Investigation::new(worker, Session::new(Arc::clone(recorded.source()), llvm), bisects);
    let mut compared = 0;
    for (entry, position) in recorded.history.iter().zip(1..) {
        again.apply_from_file(entry.command.clone());
        let Some(then) = &entry.observed else { continue };
        if then.verdict.is_some() {
            again.keep_verdict();
        }
        again.settle();
        let now = again.observe().expect("a settled investigation has a result");
        if let Some(what) = difference((recorded, then), (again.session(), &now)) {
            return Err(Difference { position, command: entry.command.to_string(), what });
        }
        compared += 1;
    }
    Ok(compared)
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
