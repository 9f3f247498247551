//! `gcndbg replay`

use std::path::Path;

use anyhow::{Result, bail, ensure};
use gcndbg_sessions::Input;
use serde_json::json;

use super::arguments::General;
use super::{Status, open, output};

pub fn run(path: &Path, general: &General) -> Result<Status> {
    let Input::Session(session) = open::read(path, general)? else {
        bail!("{} is not a session: save one with --save, or with the w key in the debugger", path.display())
    };
    let llvm = gcndbg_llvm::llvm_version();
    if session.llvm() != llvm {
        output::tell(&format!("note: the session was recorded with LLVM {}, and this is LLVM {llvm}", session.llvm()));
    }
    let result = gcndbg_sessions::replay(open::worker(general), &session, llvm);
    ensure!(
        result != Ok(0),
        "{} was saved before any compilation had ended, so there is nothing to compare",
        path.display()
    );
    match &result {
        _ if general.json => {
            output::print_json(&json!({ "same": result.is_ok(), "difference": result.as_ref().err() }))?
        }
        Ok(compared) => output::print(&format!(
            "Same as recorded: {} commands, {compared} results compared.\n",
            session.commands().count()
        ))?,
        Err(first) => output::print(&format!("Command {} ({}): {}\n", first.position, first.command, first.what))?,
    }
    Ok(if result.is_ok() { Status::Done } else { Status::Negative })
}
