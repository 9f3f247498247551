//! `gcndbg FILE`

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use gcndbg_sessions::{Checkpoints, Destination, Investigation, Judge};

use super::options::{CheckOptions, Compile};
use super::{Status, open, output, save};
use crate::debugger::{self, Startup};

pub fn run(compile: &Compile, judge: Option<Judge>, check: &CheckOptions) -> Result<Status> {
    ensure!(!compile.general.json, "--json needs a command, such as: gcndbg steps FILE --json");
    let mut opened = open::session_picking(compile, |entries| {
        ensure!(io::stdout().is_terminal(), "{}", open::choices(entries));
        let labels: Vec<_> = entries.iter().map(ToString::to_string).collect();
        debugger::pick("Kernel", &labels, has_colour())?.context("no kernel was picked")
    })?;
    check.apply_for_long(&mut opened.session)?;
    let watch = open::recipe(compile, &opened)?;
    let is_rescued = opened.file.as_ref().is_some_and(Destination::is_rescued);
    let startup = Startup {
        judge,
        greeting: if is_rescued { None } else { open::rescue_note(&opened.session) },
        save_as: save::destination(compile).take().or(opened.file),
        save_on_exit: compile.save.is_some(),
        catalogue: compile.setup.catalogue()?,
        watch,
        ..Startup::default()
    };
    enter(open::investigation(compile, opened.session, Checkpoints::Leave), startup)
}

/// Runs the debugger, and prints its last message once the terminal is restored.
pub fn enter(investigation: Investigation, startup: Startup) -> Result<Status> {
    output::tell(&debugger::run(investigation, Startup { colour: has_colour(), ..startup })?.unwrap_or_default());
    Ok(Status::Done)
}

fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
