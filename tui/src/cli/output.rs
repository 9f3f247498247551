//! Standard output and standard error.
//!
//! A write that fails stops no command, which may still have a file to save and a status to give.

use std::io::{self, BufWriter, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use gcndbg_passes::{Failure, FailureKind};
use serde::Serialize;

use super::{Status, progress};
use crate::text::printable;

/// The first write to standard output that has failed.
static FIRST_ERROR: OnceLock<io::Error> = OnceLock::new();

/// Prints text with its control characters escaped.
pub fn print(text: &str) {
    print_bytes(printable(text).as_bytes());
}

pub fn print_bytes(bytes: &[u8]) {
    write(|out| out.write_all(bytes));
}

pub fn print_json(value: &impl Serialize) {
    write(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    });
}

fn write(work: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>) {
    // A pager may have the terminal from now on.
    progress::end();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if let Err(error) = work(&mut out).and_then(|()| out.flush()) {
        FIRST_ERROR.get_or_init(|| error);
    }
}

/// Fails if output was lost, unless its reader had seen enough, as `head` does.
pub fn finish() -> Result<()> {
    match FIRST_ERROR.get() {
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => bail!("cannot write the output: {error}"),
        _ => Ok(()),
    }
}

/// Writes a message to standard error, unless it is empty.
pub fn tell(message: &str) {
    if !message.trim().is_empty() {
        let _paused = progress::pause();
        // There is nowhere left to report a failure of this.
        let _ = writeln!(io::stderr(), "{}", printable(message.trim_end()));
    }
}

/// Reports the compilation's failure, if there is one.
pub fn conclude(failure: Option<&Failure>) -> Status {
    failure.map_or(Status::Done, |failure| {
        tell(&failure.to_string());
        status_of(failure)
    })
}

pub fn status_of(failure: &Failure) -> Status {
    if failure.kind == FailureKind::Killed { Status::CannotTell } else { Status::Negative }
}
