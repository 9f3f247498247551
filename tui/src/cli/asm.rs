//! `gcndbg asm`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde_json::json;

use super::arguments::Compile;
use super::{Status, open, output};

pub fn run(compile: &Compile, record: bool) -> Result<Status> {
    let outcome = open::compiled(compile, open::session(compile)?.session, record)?;
    let (code, failure) = (outcome.as_ref().ok(), outcome.as_ref().err());
    match code {
        _ if compile.general.json => {
            output::print_json(&json!({ "assembly": code.map(|code| code.text()), "failure": failure }))?
        }
        Some(code) if io::stdout().is_terminal() => output::print(&code.text())?,
        // A file or a pipe gets just what llc would write.
        Some(code) => io::stdout().write_all(&code.code)?,
        None => {}
    }
    Ok(output::conclude(failure))
}
