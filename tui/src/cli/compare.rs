//! `gcndbg compare`

use anyhow::{Result, anyhow, ensure};
use gcndbg_driver::Cancel;
use gcndbg_passes::diff::LineDiff;
use gcndbg_sessions::{Command, Comparison, Place, Setup};

use super::options::{Compile, SetupOptions};
use super::{Status, open, output};
use crate::describe;

pub fn run(compile: &Compile, against: Option<&str>) -> Result<Status> {
    let session = open::session(compile)?.session;
    let own = session.setup().clone();
    let other = match against.map(SetupOptions::parse).transpose()? {
        Some(given) => Setup {
            options: given.options(&own.options)?,
            skips: own.skips.iter().chain(&given.skip).cloned().collect(),
        },
        None => own.untoggled(),
    };
    ensure!(
        other != own,
        "both sides are the same: give --against OPTIONS, or --skip or --with to compare with nothing turned off"
    );

    let mut investigation = open::recorded(compile, session, false)?;
    let second = investigation.record_other(other.clone())(&Cancel::default());
    let asked: Vec<_> = other.skips.difference(&own.skips).cloned().collect();
    open::check_recording(compile, investigation.session(), &second, &asked)?;
    let comparison =
        Comparison::new(investigation.recording(), &second, &Cancel::default()).map_err(|reason| anyhow!(reason))?;
    investigation.apply(Command::Go(Place { against: Some(other), ..investigation.session().place().clone() }));
    open::save_if_asked(compile, &mut investigation)?;

    if compile.general.json {
        output::print_json(&comparison)?;
    } else {
        let [first, second] = &comparison.sides;
        let code = LineDiff::new(&describe::code_or_failure(first), &describe::code_or_failure(second)).whole();
        let (parting, table) = (describe::parting(&comparison).join("\n"), describe::resources(&comparison).join("\n"));
        output::print(&format!("{parting}\n\n{table}\n\n--- {}\n+++ {}\n{code}", first.label, second.label))?;
    }
    Ok(if comparison.sides.iter().any(|side| side.failure.is_some()) { Status::Negative } else { Status::Done })
}
