//! `gcndbg check`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use gcndbg_driver::{Cancel, Outcome};
use gcndbg_exec::{Criteria, Report, Reproduction, Verdict};
use gcndbg_passes::Options;
use gcndbg_sessions::{BuiltInJudge, Checkpoints, Command, Session};
use serde::Serialize;

use super::observed::{self, Observed};
use super::options::{CheckOptions, Compile};
use super::{Status, compilation, open, output, progress, save};

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Reproduction>,
}

pub fn run(
    compile: &Compile,
    options: &CheckOptions,
    write_launch: Option<&Path>,
    observed: Option<&Observed>,
) -> Result<Status> {
    let code_alone = compile.file.as_deref().filter(|path| open::is_code(path) && !holds_ir(compile, path));
    let (report, reproduction) = match code_alone {
        Some(_) if observed.is_some() => bail!("--observed needs the IR: give that, and this as --asm"),
        Some(path) => (alone(compile, path)?, None),
        None => {
            let session = open::session(compile)?.session;
            let criteria = options.criteria(session.criteria())?;
            match (&compile.save, observed) {
                (Some(_), _) => recorded(compile, session, criteria, observed)?,
                (None, Some(observed)) => unrecorded_with_observed(compile, session, criteria, observed)?,
                (None, None) => (unrecorded(compile, session, criteria)?, None),
            }
        }
    };
    if compile.general.json {
        output::print_json(&Printed { report: &report, observed: reproduction });
    } else {
        output::print(&report.to_string());
        reproduction.iter().for_each(|reproduction| output::print(&format!("\n{reproduction}")));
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

/// Whether an object is a bundle, or has IR in it otherwise.
fn holds_ir(compile: &Compile, path: &Path) -> bool {
    let is_read = |conversion| gcndbg_sessions::read(path, &conversion).is_ok();
    gcndbg_sessions::is_object(path) && open::conversion(compile).is_ok_and(is_read)
}

/// Checks code that comes with no IR.
fn alone(compile: &Compile, path: &Path) -> Result<Report> {
    ensure!(compile.save.is_none(), "--save needs the IR: give that, and this as --asm");
    let mut options = compile.setup.without_assembly(&Options::default())?;
    compile.setup.take_assembly(path, compile.kernel.as_deref().unwrap_or_default().as_bytes(), &mut options)?;
    let report = gcndbg_sessions::judge_alone(
        open::worker(&compile.general),
        &options,
        compile.kernel.as_deref(),
        &Cancel::default(),
    );
    report.with_context(|| path.display().to_string())
}

/// Checks within an investigation, so that the verdict can be saved.
fn recorded(
    compile: &Compile,
    session: Session,
    mut criteria: Criteria,
    observed: Option<&Observed>,
) -> Result<(Report, Option<Reproduction>)> {
    let mut investigation = compilation::recorded(compile, session, Checkpoints::None)?;
    let mut reproduction = None;
    if let Some(observed) = observed {
        // The session is kept even if the output turns out not to fit.
        save::if_asked(compile, &mut investigation)?;
        let judge = judge_of(compile, investigation.session(), criteria.clone());
        let compared = observed.compare(&judge, investigation.outcome().context("there is no code to check")?)?;
        criteria = observed::narrowed(&criteria, &compared).unwrap_or(criteria);
        reproduction = Some(compared);
    }
    investigation.apply(Command::Check(criteria));
    investigation.keep_verdict();
    investigation.settle();
    let report = investigation.verdict().context("there is no code to check")?.clone().map_err(Error::msg)?;
    save::if_asked(compile, &mut investigation)?;
    Ok((Report::clone(&report), reproduction))
}

/// Checks without recording the steps, which is quicker.
fn unrecorded(compile: &Compile, session: Session, criteria: Criteria) -> Result<Report> {
    let judge = judge_of(compile, &session, criteria);
    if !session.setup().is_toggled()
        && let Some((report, target, outcome)) = judge.judge_isolated(&Cancel::default())
    {
        compilation::review(compile, session.source(), &judge.options, Some(&target), &outcome, &[])?;
        return Ok(report);
    }
    let outcome = compiled_for(&judge, compile, session)?;
    Ok(judge.judge(&outcome, &Cancel::default())?)
}

/// Compares a GPU's output, and then judges the workgroups that have stored wrong elements in it.
fn unrecorded_with_observed(
    compile: &Compile,
    session: Session,
    criteria: Criteria,
    observed: &Observed,
) -> Result<(Report, Option<Reproduction>)> {
    let mut judge = judge_of(compile, &session, criteria);
    let outcome = compiled_for(&judge, compile, session.clone())?;
    let reproduction = observed.compare(&judge, &outcome)?;
    if let Some(criteria) = observed::narrowed(&judge.criteria, &reproduction) {
        judge = judge_of(compile, &session, criteria);
        prepare(&judge);
    }
    Ok((judge.judge(&outcome, &Cancel::default())?, Some(reproduction)))
}

fn judge_of(compile: &Compile, session: &Session, criteria: Criteria) -> BuiltInJudge {
    let options = session.setup().options.clone();
    BuiltInJudge::new(open::worker(&compile.general), Arc::clone(session.source()), options, criteria.into())
}

/// Compiles the module while the judge reads it.
fn compiled_for(judge: &BuiltInJudge, compile: &Compile, session: Session) -> Result<Outcome> {
    std::thread::scope(|scope| {
        scope.spawn(|| prepare(judge));
        compilation::compiled(compile, session)
    })
}

/// Has the judge read the module, and the progress line count its workgroups. Any error comes again when the judge is
/// asked for a verdict.
fn prepare(judge: &BuiltInJudge) {
    if let Ok(checker) = judge.checker(&Cancel::default()) {
        progress::count_with(move || checker.progress().map(|(done, total)| format!("{done} of {total} workgroups")));
    }
}
