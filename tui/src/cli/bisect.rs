//! `gcndbg bisect`

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use gcndbg_driver::Outcome;
use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_sessions::{
    BisectionResult, BisectionState, Command, Destination, Investigation, Judge, Mark, RESCUED, Task,
};
use serde_json::json;

use super::interruption::Interruption;
use super::options::{CheckOptions, Compile};
use super::output::tell;
use super::{CannotTell, Status, open, output};

pub fn run(compile: &Compile, judge: Option<Judge>, check: &CheckOptions) -> Result<Status> {
    let mut opened = open::session(compile)?;
    check.apply(&mut opened.session, judge.as_ref())?;
    let unfinished =
        opened.session.unfinished_bisection().filter(|&own| judge.as_ref().is_none_or(|judge| judge == own)).cloned();
    if let (Some(Judge::Run(command)), None, false) = (&unfinished, &judge, compile.general.trust) {
        bail!("the session's bisection runs a command: {command}\nPass --trust to go on with it, or give a judge.");
    }
    let mut investigation = open::recorded(compile, opened.session, true)?;
    if judge != Some(Judge::Crash) {
        output::conclude(investigation.recording().failure().filter(|failure| failure.is_llvms()));
    }
    match unfinished {
        Some(_) => investigation.resume_bisection(),
        None => investigation.apply(Command::Bisect(judge.unwrap_or(Judge::Check))),
    }
    let report = match search(compile, &mut investigation) {
        Ok(Some(report)) => report,
        stopped => {
            put_aside(compile, &investigation)?;
            investigation.stop();
            let undecided = stopped.as_ref().err().filter(|error| error.is::<CannotTell>() && compile.general.json);
            if let Some(error) = undecided {
                let llc = json!({ "bad": null, "good": null });
                output::print_json(
                    &json!({ "culprit": null, "culprits": [], "reason": error.to_string(), "llc": llc }),
                );
            }
            return stopped.map(|_| Status::Interrupted);
        }
    };
    open::save_if_asked(compile, &mut investigation)?;

    if compile.general.json {
        let culprits = if let Finding::Culprits(_) = report.finding { report.steps.as_slice() } else { &[] };
        let llc = json!({ "bad": report.as_it_stands.as_ref().ok(), "good": report.cured.iter().flatten().next() });
        let mut printed =
            json!({ "culprit": culprits.first(), "culprits": culprits, "reason": report.text(), "llc": llc });
        if let Finding::Range { .. } = report.finding {
            printed["range"] = json!(report.steps);
        }
        if report.blames_input() {
            printed["cause"] = json!("input");
        }
        output::print_json(&printed);
    } else {
        output::print(&format!("{}\n\n{}", report.text(), report.commands()));
    }
    Ok(match report.finding {
        Finding::Culprits(_) => Status::Done,
        Finding::NothingWrong => Status::Negative,
        _ => Status::CannotTell,
    })
}

/// Returns nothing after a signal.
fn search(compile: &Compile, investigation: &mut Investigation) -> Result<Option<Arc<BisectionResult>>> {
    let interruption = Interruption::watch()?;
    let (mut told, mut saved, mut question) = (0, investigation.session().commands().count(), None);
    while interruption.goes_on(investigation.advance(false)) {
        tell(&investigation.take_judge_output());
        let commands = investigation.session().commands().count();
        if let Some(destination) = &mut *open::destination(compile)
            && std::mem::replace(&mut saved, commands) != commands
        {
            tell(&destination.back_up(investigation.session())?.unwrap_or_default());
        }
        let bisection = investigation.bisection().expect("nothing has ended the bisection");
        if let Some(verdict) = bisection.verdicts.get(told) {
            told += 1;
            tell(&format!("probe {told}, {}: {}", bisection.progress(), verdict.name()));
        }
        match bisection.stage.clone() {
            BisectionState::Searching => {}
            BisectionState::Asking { assembly, outcome } => {
                if let Some(answer) = question.get_or_insert_with(|| Task::spawn(move |_| ask(&outcome))).next(false) {
                    question = None;
                    investigation.apply(Command::Mark(Mark { assembly, verdict: answer? }));
                }
            }
            BisectionState::Done(report) => return Ok(Some(report)),
            BisectionState::Broken(reason) => bail!(reason),
            BisectionState::Disturbed(reason) => bail!(CannotTell(reason)),
        }
    }
    Ok(None)
}

/// Saves a bisection that has broken off, unless there is nothing in it that would take a person or a GPU to get again.
fn put_aside(compile: &Compile, investigation: &Investigation) -> Result<()> {
    let session = investigation.session();
    let is_dear = session.unfinished_bisection() != Some(&Judge::Check)
        && matches!(session.commands().last(), Some(Command::Mark(_)));
    let rescue = || is_dear.then(|| Destination::own(session.unused_name(RESCUED)));
    if let Some(mut destination) = open::destination(compile).take().or_else(rescue) {
        destination.save(session)?;
        tell(&format!("The bisection is saved. To go on: gcndbg bisect {}", destination.path().display()));
    }
    Ok(())
}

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
