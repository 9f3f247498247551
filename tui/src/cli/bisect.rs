//! `gcndbg bisect`

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use gcndbg_driver::Outcome;
use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_sessions::{Command, Investigation, Judge, Mark, Report, Stage};
use serde_json::json;

use super::arguments::{CheckOptions, Compile};
use super::output::tell;
use super::{Status, open, output};

pub fn run(compile: &Compile, judge: Judge, check: &CheckOptions) -> Result<Status> {
    let mut session = open::session(compile)?.session;
    let has_criteria = check.apply(&mut session)?;
    ensure!(
        !has_criteria || judge == Judge::Check,
        "--launch and the like are for the built-in judge, and another is given"
    );
    let mut investigation = open::recorded(compile, session, true)?;
    if judge != Judge::Crash {
        output::conclude(investigation.recording().failure());
    }
    investigation.apply(Command::Bisect(judge));
    let report = search(&mut investigation);
    // The marks so far are worth keeping even if the search broke off.
    open::save_if_asked(compile, &mut investigation)?;
    let report = report?;

    if compile.general.json {
        let culprits = if let Finding::Culprits(_) = report.finding { report.steps.as_slice() } else { &[] };
        let mut printed = json!({ "culprit": culprits.first(), "culprits": culprits, "reason": report.text() });
        if let Finding::Range { .. } = report.finding {
            printed["range"] = json!(report.steps);
        }
        if report.blames_input() {
            printed["cause"] = json!("input");
        }
        output::print_json(&printed)?;
    } else {
        output::print(&(report.text() + "\n"))?;
    }
    Ok(match report.finding {
        Finding::Culprits(_) => Status::Done,
        Finding::NothingWrong => Status::Negative,
        _ => Status::CannotTell,
    })
}

fn search(investigation: &mut Investigation) -> Result<Report> {
    let mut told = 0;
    loop {
        investigation.advance(true);
        tell(&investigation.take_judge_output());
        let bisection = investigation.bisection().expect("nothing has ended the bisection");
        if let Some(verdict) = bisection.verdicts.get(told) {
            told += 1;
            tell(&format!("probe {told}, {}: {}", bisection.progress(), verdict.name()));
        }
        match bisection.stage.clone() {
            Stage::Searching => {}
            Stage::Asking { assembly, outcome } => {
                investigation.apply(Command::Mark(Mark { assembly, verdict: ask(&outcome)? }))
            }
            Stage::Done(report) => return Ok(report),
            Stage::Broken(reason) => bail!(reason),
        }
    }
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
