//! `gcndbg blame`

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use gcndbg_passes::bisect::Finding;
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::{BisectionResult, BisectionState, Command, Investigation, Judge, Position};
use serde_json::{Value, json};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output};
use crate::describe;

pub fn run(compile: &Compile, check: &CheckOptions, verify: bool, with_trigger: Option<bool>) -> Result<Status> {
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = open::recorded_to_judge(compile, session)?;
    let blame = find(&mut investigation, verify)?;
    if !compile.general.json {
        output::print(&blame.to_string());
    }
    let wants_trigger =
        with_trigger.unwrap_or(!compile.general.json) && matches!(blame.cause, Cause::Step(_) | Cause::Range(..));
    let trigger = wants_trigger.then(|| bisect(&mut investigation)).flatten();
    if compile.general.json {
        output::print_json(&as_json(&blame, trigger.as_deref()));
    } else if let Some(trigger) = trigger {
        output::print(&format!("\n{}\n", describe::trigger(&blame, &trigger)));
    }
    if let Some(step) = blame.culprit() {
        investigation.apply(Command::Go(Position { step: Some(step.id.clone()), ..Position::default() }));
    }
    open::save_if_asked(compile, &mut investigation)?;
    Ok(match blame.cause {
        _ if blame.culprit().is_some() => Status::Done,
        Cause::Nothing => Status::Negative,
        _ => Status::CannotTell,
    })
}

pub fn find(investigation: &mut Investigation, verify: bool) -> Result<Arc<Blame>> {
    investigation.apply(Command::Blame { verify });
    while investigation.is_blaming() {
        investigation.advance(true);
    }
    investigation.blame().context("there is no code")?.clone().map_err(|reason| anyhow!(reason))
}

/// By the built-in judge, unless the session has a bisection of its own.
pub fn bisect(investigation: &mut Investigation) -> Option<Arc<BisectionResult>> {
    if investigation.bisection().is_none() {
        investigation.apply(Command::Bisect(Judge::Check));
    }
    investigation.settle();
    if let BisectionState::Done(report) = &investigation.bisection()?.stage { Some(Arc::clone(report)) } else { None }
}

fn as_json(blame: &Blame, trigger: Option<&BisectionResult>) -> Value {
    let mut printed = json!({
        "culprit": blame.culprit(),
        "culprits": Vec::from_iter(blame.culprit()),
        "reason": blame.headline(),
        "flagged": blame.flagged,
        "runs": Vec::from_iter(blame.runs.iter().map(|(step, verdict)| json!({ "step": step, "verdict": verdict }))),
        "check": blame.check.worst,
    });
    match &blame.cause {
        Cause::Input => printed["cause"] = json!("input"),
        Cause::Crash(_, failure) => printed["failure"] = json!(failure),
        Cause::Step(culprit) => {
            (printed["evidence"], printed["comes_true"]) = (json!(culprit.evidence), json!(culprit.comes_true))
        }
        Cause::Range(ends, _) => printed["range"] = json!(ends),
        _ => {}
    }
    if let Some(report) = trigger {
        printed["triggers"] = json!(if let Finding::Culprits(_) = report.finding { &report.steps[..] } else { &[] });
    }
    printed
}
