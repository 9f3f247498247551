//! The file that holds a compilation's dumps. Only their places are kept in memory, since a log may have gigabytes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::dump::Dump;

/// It is read by offsets, so the forks of a worker can share it.
pub struct Archive {
    file: File,
    /// Where the next dump goes, unless the file is the log itself.
    end: Option<u64>,
}

impl Archive {
    pub fn of_log(file: File) -> Self {
        Self { file, end: None }
    }

    /// One for the output of a compiler that is being run.
    pub fn temporary() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, end: Some(0) })
    }

    /// Returns where the dump is kept.
    pub fn keep(&mut self, dump: &Dump) -> io::Result<Range<u64>> {
        let Some(end) = &mut self.end else { return Ok(dump.span.clone()) };
        let start = *end;
        self.file.write_all_at(dump.text.as_bytes(), start)?;
        *end += dump.text.len() as u64;
        Ok(start..*end)
    }

    pub fn read(&self, span: &Range<u64>) -> Result<String, String> {
        let mut bytes = vec![0; (span.end - span.start) as usize];
        self.file
            .read_exact_at(&mut bytes, span.start)
            .map_err(|error| format!("a dump cannot be read again: {error}"))?;
        Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))
    }
}
