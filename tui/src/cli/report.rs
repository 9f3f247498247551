//! `gcndbg report`

use std::path::Path;

use anyhow::{Error, Result};
use gcndbg_sessions::report::{self, Case, PartialCase};
use serde_json::json;

use super::options::{CheckOptions, Compile};
use super::{Status, output, reduce, save};

pub fn run(compile: &Compile, check: &CheckOptions, folder: &Path, reduces: bool) -> Result<Status> {
    report::require_unused(folder).map_err(Error::msg)?;
    let catalogue = compile.setup.catalogue()?;
    let (mut original, blame) = reduce::blamed(compile, check)?;
    let case = Case::find(&mut original, &blame).map_err(Error::msg)?;
    save::if_asked(compile, &mut original)?;

    let mut partial = None;
    let mut reduced = None;
    if reduces && let Case::Blamed(fault) = &case {
        let files = partial.insert(PartialCase::create(folder, &blame).map_err(Error::msg)?);
        match reduce::shrink(fault, &blame, original.session().source(), &files.module) {
            Ok(Some(module)) => reduced = Some(module),
            Ok(None) => return Ok(Status::Interrupted),
            Err(why) => output::tell(&format!("warning: the IR is reported as it is: {why}")),
        }
    }
    let findings = case.findings(&original, blame, reduced, &catalogue).map_err(Error::msg)?;
    let written = findings.write(folder).map_err(Error::msg)?;
    if let Some(partial) = partial {
        partial.remove();
    }

    if compile.general.json {
        output::print_json(&json!({ "files": written, "llc": findings.command() }));
    } else {
        output::print(&written.iter().map(|path| format!("Wrote {}\n", path.display())).collect::<String>());
    }
    Ok(Status::Done)
}
