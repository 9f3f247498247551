//! `gcndbg compare`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use gcndbg_driver::Cancel;
use gcndbg_passes::Assembly;
use gcndbg_passes::diff::LineDiff;
use gcndbg_sessions::{Checkpoints, Command, Comparison, Position, Session, Setup};

use super::options::{Compile, SetupOptions};
use super::{Status, compilation, open, output, save};
use crate::describe;

/// `other` is the assembly for the other side, and `against` are its options.
pub fn run(compile: &Compile, other: Option<PathBuf>, against: Option<&str>) -> Result<Status> {
    let against = against.map(SetupOptions::parse).transpose()?;
    let comparison = match compile.file.as_deref().filter(|path| open::is_code(path)) {
        Some(first) => {
            let second = other.or(against.and_then(|against| against.asm));
            let second = second.context("assembly can be compared only with assembly: give a second file")?;
            ensure!(compile.save.is_none(), "a session needs the IR: give that, with --asm and the second file");
            Comparison::of_assemblies([assembly(first)?, assembly(&second)?])
        }
        None => {
            let session = open::session(compile)?.session;
            let other = other_side(&session, other.as_deref(), against.as_ref())?;
            of_setups(compile, session, other)?
        }
    };
    if compile.general.json {
        output::print_json(&comparison);
    } else {
        let [first, second] = &comparison.sides;
        let code = LineDiff::new(&describe::code_or_failure(first), &describe::code_or_failure(second)).whole();
        let parting = describe::parting(&comparison).join("\n");
        let tables = [describe::lined_up(&comparison), describe::resource_table(&comparison)];
        let tables: Vec<_> = tables.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
        let table = tables.join("\n\n");
        output::print(&format!("{parting}\n\n{table}\n\n--- {}\n+++ {}\n{code}", first.label, second.label));
    }
    Ok(comparison.sides.iter().find_map(|side| side.failure.as_ref()).map_or(Status::Done, output::status_of))
}

fn assembly(path: &Path) -> Result<Assembly> {
    gcndbg_sessions::read_assembly(path).with_context(|| path.display().to_string())
}

/// The setup to compare with. By default it has nothing turned off or, if this side has nothing off either, the shipped
/// code.
fn other_side(session: &Session, file: Option<&Path>, against: Option<&SetupOptions>) -> Result<Setup> {
    let own = session.setup();
    let mut other = own.untoggled();
    let shipped = if own.is_toggled() { None } else { session.source().shipped.clone() };
    match (against, file.map(assembly).transpose()?.map(Arc::new).or(shipped)) {
        (Some(given), _) => {
            other.options = given.options(&own.options, &session.source().bytes)?;
            other.skips = own.skips.iter().chain(&given.skip).cloned().collect();
        }
        (None, Some(assembly)) => gcndbg_sessions::take_assembly(assembly, &mut other.options),
        (None, None) => {}
    }
    ensure!(
        other != *own,
        "both sides are the same: give --against OPTIONS, or --skip or --with to compare with nothing turned off"
    );
    Ok(other)
}

fn of_setups(compile: &Compile, session: Session, other: Setup) -> Result<Comparison> {
    let asked: Vec<_> = other.skips.difference(&session.setup().skips).cloned().collect();
    let mut investigation = compilation::recorded(compile, session, Checkpoints::None)?;
    let second = investigation.record_other(other.clone())(&Cancel::default());
    compilation::review_recording(compile, investigation.session(), &second, &asked)?;
    let comparison = Comparison::new(investigation.recording(), &second, &Cancel::default()).map_err(Error::msg)?;
    investigation.apply(Command::Go(Position { against: Some(other), ..investigation.session().position().clone() }));
    save::if_asked(compile, &mut investigation)?;
    Ok(comparison)
}
