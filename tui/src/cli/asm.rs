//! `gcndbg asm`

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail};
use gcndbg_driver::protocol::{Goal, Output};
use gcndbg_driver::{Cancel, Outcome};
use gcndbg_sessions::Input;
use serde_json::json;

use super::options::Compile;
use super::{Status, open, output, save};

/// The IR as the backend gets it.
pub fn ir(compile: &Compile) -> Result<Outcome> {
    let session = open::session(compile)?.session;
    Ok(session.setup().compile(&open::worker(&compile.general), session.source(), Goal::Text, &Cancel::default())?)
}

/// The IR that the file holds or is converted to. Nothing is compiled, so a session needs no consent.
pub fn input(compile: &Compile) -> Result<Outcome> {
    let code = match open::input(compile, &open::conversion(compile)?, |entries| bail!("{}", open::choices(entries)))? {
        Input::Module(module) => module.source.bytes,
        Input::Session(session) => session.source().bytes.clone(),
    };
    Ok(Ok(Output { code, ..Output::default() }))
}

/// Prints the code, or writes it to `file`. Only a terminal has control characters escaped.
pub fn deliver(compile: &Compile, outcome: &Outcome, file: Option<&Path>) -> Result<Status> {
    let failure = outcome.as_ref().err();
    match (outcome, file.filter(|path| *path != Path::new("-"))) {
        _ if compile.general.json => {
            output::print_json(&json!({ "assembly": outcome.as_ref().ok().map(Output::text), "failure": failure }))
        }
        (Ok(Output { code, .. }), Some(path)) => {
            save::require_replaceable(compile, path)?;
            std::fs::write(path, code).with_context(|| path.display().to_string())?
        }
        (Ok(code), None) if io::stdout().is_terminal() => output::print(&code.text()),
        (Ok(code), None) => output::print_bytes(&code.code),
        (Err(_), _) => {}
    }
    Ok(output::conclude(failure))
}
