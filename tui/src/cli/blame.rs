//! `gcndbg blame`

use anyhow::{Error, Result};
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::{BisectionResult, Command, Position};
use serde_json::{Value, json};

use super::options::{CheckOptions, Compile};
use super::{Status, bisect, compilation, open, output, save};
use crate::describe;

pub fn run(compile: &Compile, check: &CheckOptions, verify: bool, with_trigger: Option<bool>) -> Result<Status> {
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = compilation::recorded_to_judge(compile, session)?;
    let blame = investigation.await_blame(verify).map_err(Error::msg)?;
    if !compile.general.json {
        output::print(&blame.to_string());
    }
    let wants_trigger = with_trigger.unwrap_or(!compile.general.json)
        && matches!(blame.cause, Cause::Step(_) | Cause::Range(..))
        && investigation.recording().setup.options.why_fixed().is_none();
    let trigger = if wants_trigger { investigation.await_bisection() } else { None };
    if compile.general.json {
        output::print_json(&as_json(&blame, trigger.as_deref()));
    } else if let Some(trigger) = trigger {
        output::print(&format!("\n{}\n", describe::trigger(&blame, &trigger)));
    }
    if let Some(step) = blame.culprit() {
        investigation.apply(Command::Go(Position { step: Some(step.id.clone()), ..Position::default() }));
    }
    save::if_asked(compile, &mut investigation)?;
    Ok(match blame.cause {
        _ if blame.culprit().is_some() => Status::Done,
        Cause::NoSteps if !blame.suspects.is_empty() => Status::Done,
        Cause::Nothing => Status::Negative,
        _ => Status::CannotTell,
    })
}

fn as_json(blame: &Blame, trigger: Option<&BisectionResult>) -> Value {
    let mut printed = json!({
        "culprit": blame.culprit(),
        "culprits": Vec::from_iter(blame.culprit()),
        "reason": blame.headline(),
        "flagged": blame.flagged,
        "suspects": blame.suspects,
        "runs": Vec::from_iter(blame.runs.iter().map(|(step, verdict)| json!({ "step": step, "verdict": verdict }))),
        "check": blame.check.worst,
    });
    match &blame.cause {
        Cause::Input => printed["cause"] = json!("input"),
        Cause::Crash(_, failure) => printed["failure"] = json!(failure),
        Cause::Step(culprit) => {
            printed["evidence"] = json!(culprit.evidence);
            printed["comes_true"] = json!(culprit.comes_true);
            printed["among"] = json!(culprit.among);
        }
        Cause::Range(ends, _) => printed["range"] = json!(ends),
        _ => {}
    }
    if let Some(trigger) = trigger {
        printed["triggers"] = json!(bisect::culprits(trigger));
    }
    printed
}
