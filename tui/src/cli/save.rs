//! The files that a command writes: the session of `--save`, and that of `-o`.

use std::path::Path;
use std::sync::{MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use gcndbg_sessions::{Destination, Investigation, disk};

use super::options::Compile;
use super::output::tell;

/// Refuses a path for `-o` that is the input or a session.
pub fn require_replaceable(compile: &Compile, path: &Path) -> Result<()> {
    let is_input = compile.file.as_ref().is_some_and(|input| disk::is_same_file(input, path));
    ensure!(!is_input, "{} is the input, which is left as it is: give another name", path.display());
    ensure!(
        !gcndbg_sessions::is_session(path),
        "{} is a session, which is left as it is: give another name",
        path.display()
    );
    Ok(())
}

/// The file of `--save`, once a session has been opened.
pub fn destination(compile: &Compile) -> MutexGuard<'_, Option<Destination>> {
    compile.destination.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn if_asked(compile: &Compile, investigation: &mut Investigation) -> Result<()> {
    if let Some(destination) = &mut *destination(compile) {
        investigation.settle();
        tell(&destination.save(investigation.session())?.unwrap_or_default());
    }
    Ok(())
}
