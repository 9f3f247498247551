//! `gcndbg check`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::Output;
use gcndbg_exec::{Criteria, Report, Verdict};
use gcndbg_sessions::{Command, Referee, Session};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output};

pub fn run(
    compile: &Compile,
    options: &CheckOptions,
    assembly: Option<&Path>,
    write_launch: Option<&Path>,
) -> Result<Status> {
    let session = open::session(compile)?.session;
    let criteria = options.criteria(session.criteria())?;
    let report = match assembly {
        Some(path) => of_assembly(compile, &session, criteria, path)?,
        None if compile.save.is_some() => recorded(compile, session, criteria)?,
        None => {
            let referee = Referee::new(
                open::worker(&compile.general),
                Arc::clone(session.source()),
                session.setup().options.clone(),
                criteria.into(),
            );
            let outcome = std::thread::scope(|scope| {
                scope.spawn(|| referee.checker(&Cancel::default()));
                open::compiled(compile, session, false)
            })?;
            referee.judge(&outcome, &Cancel::default())?
        }
    };
    if compile.general.json {
        output::print_json(&report)?;
    } else {
        output::print(&report.to_string())?;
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

fn recorded(compile: &Compile, session: Session, criteria: Criteria) -> Result<Report> {
    let mut investigation = open::recorded(compile, session, false)?;
    investigation.apply(Command::Check(criteria));
    investigation.keep_verdict();
    investigation.settle();
    let report =
        investigation.verdict().context("there is no code to check")?.clone().map_err(|reason| anyhow!(reason))?;
    open::save_if_asked(compile, &mut investigation)?;
    Ok(Report::clone(&report))
}

/// The assembly's own subtarget and wave size hold, since the IR's meaning depends on them too.
fn of_assembly(compile: &Compile, session: &Session, criteria: Criteria, path: &Path) -> Result<Report> {
    let text = gcndbg_sessions::read_text(path).with_context(|| path.display().to_string())?;
    let mut options = session.setup().options.clone();
    let gcndbg_exec::DeclaredTarget { cpu, wave_size, .. } = gcndbg_exec::DeclaredTarget::of(&text);
    if let Some(cpu) = cpu {
        // The older subtargets also have names, which the assembly does not use.
        let chosen = options.cpu.as_deref().filter(|chosen| chosen.starts_with("gfx")).unwrap_or(cpu);
        ensure!(chosen == cpu, "{} is for {cpu}, and not for {chosen}", path.display());
        options.choose_subtarget(cpu.into());
    }
    if let Some(size) = wave_size.filter(|_| !options.features.contains("wavefrontsize")) {
        options.features = format!("{},+wavefrontsize{size}", options.features).trim_start_matches(',').into();
    }
    let referee = Referee::new(open::worker(&compile.general), Arc::clone(session.source()), options, criteria.into());
    Ok(referee.judge(&Ok(Output { code: text.into(), ..Output::default() }), &Cancel::default())?)
}
