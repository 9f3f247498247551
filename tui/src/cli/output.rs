//! Standard output and standard error.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use gcndbg_passes::Failure;
use serde::Serialize;

use super::Status;
use crate::text::printable;

pub fn print(text: &str) -> Result<()> {
    Ok(io::stdout().write_all(printable(text).as_bytes())?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Writes a message to standard error, unless it is empty.
pub fn tell(message: &str) {
    if !message.trim().is_empty() {
        // There is nowhere left to report a failure of this.
        let _ = writeln!(io::stderr(), "{}", printable(message.trim_end()));
    }
}

/// Reports LLVM's failure, if there is one.
pub fn conclude(failure: Option<&Failure>) -> Status {
    failure.map_or(Status::Done, |failure| {
        tell(&failure.to_string());
        Status::Negative
    })
}
