//! `gcndbg bisect`

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use gcndbg_driver::Outcome;
use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_sessions::{
    BisectionResult, BisectionState, Checkpoints, Command, Destination, Investigation, Judge, Mark, RESCUED,
    StepSummary, Task,
};
use serde_json::{Value, json};

use super::interruption::Interruption;
use super::options::{CheckOptions, Compile};
use super::output::tell;
use super::{CannotTell, Status, compilation, open, output, save};

pub fn run(compile: &Compile, judge: Option<Judge>, check: &CheckOptions) -> Result<Status> {
    let mut opened = open::session(compile)?;
    check.apply(&mut opened.session, judge.as_ref())?;
    let unfinished =
        opened.session.unfinished_bisection().filter(|&own| judge.as_ref().is_none_or(|judge| judge == own)).cloned();
    if judge.is_none()
        && !compile.general.trust
        && let Some(Judge::Run(command)) = &unfinished
    {
        bail!("the session's bisection runs a command: {command}\nPass --trust to go on with it, or give a judge.");
    }
    let mut investigation = compilation::recorded(compile, opened.session, Checkpoints::Leave)?;
    if judge != Some(Judge::Crash) {
        output::conclude(investigation.recording().failure().filter(|failure| failure.is_llvms()));
    }
    match unfinished {
        Some(_) => investigation.resume_bisection(),
        None => investigation.apply(Command::Bisect(judge.unwrap_or(Judge::Check))),
    }
    let result = match search(compile, &mut investigation) {
        Ok(Some(result)) => result,
        stopped => {
            save_unfinished(compile, &investigation)?;
            investigation.stop();
            if compile.general.json
                && let Err(error) = &stopped
                && error.is::<CannotTell>()
            {
                let llc = json!({ "bad": null, "good": null });
                output::print_json(
                    &json!({ "culprit": null, "culprits": [], "reason": error.to_string(), "llc": llc }),
                );
            }
            return stopped.map(|_| Status::Interrupted);
        }
    };
    save::if_asked(compile, &mut investigation)?;

    if compile.general.json {
        output::print_json(&as_json(&result));
    } else {
        output::print(&format!("{}\n\n{}", result.text(), result.commands()));
    }
    Ok(match result.finding {
        Finding::Culprits(_) => Status::Done,
        Finding::NothingWrong => Status::Negative,
        _ => Status::CannotTell,
    })
}

fn as_json(result: &BisectionResult) -> Value {
    let culprits = culprits(result);
    let llc = json!({ "bad": result.as_it_stands.as_ref().ok(), "good": result.cured.iter().flatten().next() });
    let mut printed = json!({ "culprit": culprits.first(), "culprits": culprits, "reason": result.text(), "llc": llc });
    if let Finding::Range { .. } = result.finding {
        printed["range"] = json!(result.steps);
    }
    if result.blames_input() {
        printed["cause"] = json!("input");
    }
    printed
}

/// The steps that a bisection names. The ends of a range are none.
pub fn culprits(result: &BisectionResult) -> &[StepSummary] {
    if let Finding::Culprits(_) = result.finding { &result.steps } else { &[] }
}

/// Drives the bisection to its end. It prints each probe, puts the questions to the user, and keeps `--save` up to
/// date. Returns nothing after a signal.
fn search(compile: &Compile, investigation: &mut Investigation) -> Result<Option<Arc<BisectionResult>>> {
    let interruption = Interruption::watch()?;
    let mut probes_told = 0;
    let mut commands_saved = investigation.session().commands().count();
    let mut question = None;
    while interruption.goes_on(investigation.advance(false)) {
        tell(&investigation.take_judge_output());
        let commands = investigation.session().commands().count();
        if let Some(destination) = &mut *save::destination(compile)
            && commands != commands_saved
        {
            commands_saved = commands;
            tell(&destination.back_up(investigation.session())?.unwrap_or_default());
        }
        let bisection = investigation.bisection().expect("nothing has ended the bisection");
        if let Some(verdict) = bisection.verdicts.get(probes_told) {
            probes_told += 1;
            tell(&format!("probe {probes_told}, {}: {}", bisection.progress(), verdict.name()));
        }
        match bisection.state.clone() {
            BisectionState::Searching => {}
            BisectionState::Asking { assembly, outcome } => {
                if let Some(answer) = question.get_or_insert_with(|| Task::spawn(move |_| ask(&outcome))).next(false) {
                    question = None;
                    investigation.apply(Command::Mark(Mark { assembly, verdict: answer? }));
                }
            }
            BisectionState::Done(result) => return Ok(Some(result)),
            BisectionState::Broken(reason) => bail!(reason),
            BisectionState::Disturbed(reason) => bail!(CannotTell(reason)),
        }
    }
    Ok(None)
}

/// Saves a bisection that has broken off. Without `--save`, it does so only if it has marks that would take a person or
/// a GPU to get again.
fn save_unfinished(compile: &Compile, investigation: &Investigation) -> Result<()> {
    let session = investigation.session();
    let is_worth_saving = session.unfinished_bisection() != Some(&Judge::Check)
        && matches!(session.commands().last(), Some(Command::Mark(_)));
    let rescue = || is_worth_saving.then(|| Destination::own(session.unused_name(RESCUED)));
    if let Some(mut destination) = save::destination(compile).take().or_else(rescue) {
        destination.save(session)?;
        tell(&format!("The bisection is saved. To go on: gcndbg bisect {}", destination.path().display()));
    }
    Ok(())
}

/// Puts the code in a file, and asks the user for a verdict on it.
fn ask(outcome: &Outcome) -> Result<Verdict> {
    let mut file = tempfile::Builder::new().prefix("gcndbg-").suffix(".s").tempfile()?;
    outcome.iter().try_for_each(|output| file.write_all(&output.code))?;
    loop {
        tell(&format!("Is {} good, bad or unknown? [g/b/u]", file.path().display()));
        let answer = io::stdin().lines().next().context("the input ended before the bisection did")??;
        match answer.trim().to_lowercase().as_str() {
            "g" | "good" => return Ok(Verdict::Good),
            "b" | "bad" => return Ok(Verdict::Bad),
            "u" | "unknown" | "skip" => return Ok(Verdict::Unknown),
            _ => {}
        }
    }
}
