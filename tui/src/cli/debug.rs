//! `gcndbg FILE`

use anyhow::{Result, ensure};
use gcndbg_sessions::{Conversion, Investigation, Judge};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output};
use crate::debugger::{self, Launch};

pub fn run(compile: &Compile, judge: Option<Judge>, check: &CheckOptions) -> Result<Status> {
    ensure!(!compile.general.json, "--json needs a command, such as: gcndbg steps FILE --json");
    let mut opened = open::session(compile)?;
    check.apply(&mut opened.session, None)?;
    let conversion =
        Conversion { options: opened.session.setup().options.clone(), clang_flags: compile.clang_flag.clone() };
    let launch = Launch {
        judge,
        save_as: compile.save.clone().or(opened.path),
        save_on_exit: compile.save.is_some(),
        catalogue: compile.setup.catalogue()?,
        watch: opened.module_path.map(|path| (path, conversion)),
        ..Launch::default()
    };
    enter(open::investigation(compile, opened.session, true), launch)
}

pub fn enter(investigation: Investigation, launch: Launch) -> Result<Status> {
    let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if let Some(path) = debugger::run(investigation, Launch { colour, ..launch })? {
        output::tell(&format!("The session is saved in {}", path.display()));
    }
    Ok(Status::Done)
}
