//! `gcndbg asm`

use std::io::{self, IsTerminal};

use anyhow::Result;
use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::{Goal, Output};
use serde_json::json;

use super::options::Compile;
use super::{Status, open, output};

pub fn run(compile: &Compile, record: bool) -> Result<Status> {
    let outcome = open::compiled(compile, open::session(compile)?.session, record)?;
    let (code, failure) = (outcome.as_ref().ok(), outcome.as_ref().err());
    match code {
        _ if compile.general.json => {
            output::print_json(&json!({ "assembly": code.map(|code| code.text()), "failure": failure }))
        }
        code => code.into_iter().for_each(print),
    }
    Ok(output::conclude(failure))
}

pub fn print_ir(compile: &Compile) -> Result<Status> {
    let session = open::session(compile)?.session;
    let outcome =
        session.setup().compile(&open::worker(&compile.general), session.source(), Goal::Text, &Cancel::default())?;
    outcome.iter().for_each(print);
    Ok(output::conclude(outcome.as_ref().err()))
}

/// A file or a pipe gets just what LLVM would write.
fn print(code: &Output) {
    if io::stdout().is_terminal() { output::print(&code.text()) } else { output::print_bytes(&code.code) }
}
