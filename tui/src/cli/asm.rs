//! `gcndbg asm`

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::Result;
use gcndbg_driver::protocol::{Event, Goal};
use gcndbg_driver::{Cancel, Compiler, Outcome};
use gcndbg_passes::{FailureKind, Toggles};
use serde_json::json;

use super::arguments::Compile;
use super::{Status, open, output};

pub fn run(compile: &Compile, record: bool) -> Result<Status> {
    let session = open::session(compile)?.session;
    if !record && compile.save.is_none() {
        let setup = session.setup().clone();
        let compiler = Compiler::new(open::worker(&compile.general), Arc::clone(session.source()), setup.options);
        let mut target = None;
        let outcome = compiler.run(
            compiler.job(Goal::Assembly, Toggles::skipping(setup.skips)),
            &Cancel::default(),
            |event| {
                if let Event::Prepared(prepared) = event {
                    target = Some(prepared);
                }
            },
        )?;
        // Only a recording knows the node that LLVM failed in, but that is not worth waiting out the time limit twice.
        if !outcome.as_ref().is_err_and(|failure| failure.kind != FailureKind::Limit) {
            open::check(
                compile,
                session.source(),
                &session.setup().options,
                target.as_ref(),
                &outcome,
                &compile.setup.skip,
            )?;
            return print(compile, &outcome);
        }
    }
    let mut investigation = open::recorded(compile, session, false)?;
    open::save_if_asked(compile, &mut investigation)?;
    print(compile, investigation.outcome().expect("the compilation has ended"))
}

fn print(compile: &Compile, outcome: &Outcome) -> Result<Status> {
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
