//! `gcndbg check`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result};
use gcndbg_driver::Cancel;
use gcndbg_exec::{Criteria, Report, Verdict};
use gcndbg_sessions::{BuiltInJudge, Checkpoints, Command, Session};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output};

pub fn run(compile: &Compile, options: &CheckOptions, write_launch: Option<&Path>) -> Result<Status> {
    let session = open::session(compile)?.session;
    let criteria = options.criteria(session.criteria())?;
    let report = match compile.save {
        Some(_) => recorded(compile, session, criteria)?,
        None => unrecorded(compile, session, criteria)?,
    };
    if compile.general.json {
        output::print_json(&report);
    } else {
        output::print(&report.to_string());
    }
    match (write_launch, &report.worst.launch) {
        (Some(path), Some(launch)) => gcndbg_sessions::write_launch(launch, path)?,
        (Some(path), None) => {
            output::tell(&format!("warning: no input was compared, so {} is not written", path.display()))
        }
        (None, _) => {}
    }
    Ok(match report.worst.verdict {
        Verdict::Right => Status::Done,
        Verdict::Wrong | Verdict::Crash => Status::Negative,
        Verdict::Undefined | Verdict::Unknown => Status::CannotTell,
    })
}

/// Checks within an investigation, so that the verdict can be saved.
fn recorded(compile: &Compile, session: Session, criteria: Criteria) -> Result<Report> {
    let mut investigation = open::recorded(compile, session, Checkpoints::None)?;
    investigation.apply(Command::Check(criteria));
    investigation.keep_verdict();
    investigation.settle();
    let report = investigation.verdict().context("there is no code to check")?.clone().map_err(Error::msg)?;
    open::save_if_asked(compile, &mut investigation)?;
    Ok(Report::clone(&report))
}

/// Checks without recording the steps, which is quicker. The judge reads the module while that is compiled.
fn unrecorded(compile: &Compile, session: Session, criteria: Criteria) -> Result<Report> {
    let options = session.setup().options.clone();
    let judge =
        BuiltInJudge::new(open::worker(&compile.general), Arc::clone(session.source()), options, criteria.into());
    let outcome = std::thread::scope(|scope| {
        // The judge keeps what it has read. Any error comes again when it is asked for the verdict.
        scope.spawn(|| judge.checker(&Cancel::default()));
        open::compiled(compile, session)
    })?;
    Ok(judge.judge(&outcome, &Cancel::default())?)
}
