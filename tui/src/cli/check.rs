//! `gcndbg check`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use gcndbg_driver::Cancel;
use gcndbg_exec::{Criteria, ModuleChecker, Report, Reproduction, Verdict};
use gcndbg_passes::Options;
use gcndbg_sessions::{BuiltInJudge, Checkpoints, Command, Session};
use serde::Serialize;

use super::observed::Observed;
use super::options::{CheckOptions, Compile};
use super::{Status, open, output, progress};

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
    let is_code = |path: &&Path| gcndbg_sessions::is_assembly(path) || gcndbg_sessions::is_object(path);
    let mut reproduction = None;
    let report = match compile.file.as_deref().filter(is_code).filter(|path| !holds_ir(compile, path)) {
        Some(_) if observed.is_some() => bail!("--observed needs the IR: give that, and this as --asm"),
        Some(path) => alone(compile, path)?,
        None => {
            let session = open::session(compile)?.session;
            let mut criteria = options.criteria(session.criteria())?;
            if let Some(observed) = observed {
                reproduction = Some(observed.reproduce(compile, &session, &mut criteria)?);
            }
            match compile.save {
                Some(_) => recorded(compile, session, criteria)?,
                None => unrecorded(compile, session, criteria)?,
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
    if !session.setup().is_toggled()
        && let Some((report, target, outcome)) = judge.judge_isolated(&Cancel::default())
    {
        open::review(compile, session.source(), &judge.options, Some(&target), &outcome, &[])?;
        return Ok(report);
    }
    let count_workgroups = |checker: Arc<ModuleChecker>| {
        progress::count_with(move || checker.progress().map(|(done, total)| format!("{done} of {total} workgroups")));
    };
    let outcome = std::thread::scope(|scope| {
        // The judge keeps what it has read. Any error comes again when it is asked for the verdict.
        scope.spawn(|| judge.checker(&Cancel::default()).map(count_workgroups));
        open::compiled(compile, session)
    })?;
    Ok(judge.judge(&outcome, &Cancel::default())?)
}
