//! `check --observed`, which takes the output of a real GPU.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use gcndbg_driver::{Cancel, Outcome};
use gcndbg_exec::{Criteria, Reproduction};
use gcndbg_sessions::BuiltInJudge;

/// So many of the wrong workgroups are enough for a verdict.
const MOST_WORKGROUPS_JUDGED: usize = 8;

/// As in `2=out.npy` or `2=outputs.npz:c`.
#[derive(Debug, Clone)]
pub struct Observed {
    argument: usize,
    file: String,
}

impl FromStr for Observed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('=').and_then(|(number, file)| Some((number.parse().ok()?, file.into())));
        let (argument, file) = parsed.ok_or("give an argument's number and a file, as in 2=out.npy")?;
        Ok(Self { argument, file })
    }
}

impl Observed {
    /// Compares the output with the IR, and with the emulator's run of the compiled code.
    pub fn compare(&self, judge: &BuiltInJudge, outcome: &Outcome) -> Result<Reproduction> {
        let (path, array) = match self.file.rsplit_once(':') {
            Some((path, array)) if !PathBuf::from(&self.file).exists() => (PathBuf::from(path), Some(array)),
            _ => (PathBuf::from(&self.file), None),
        };
        let bytes = gcndbg_sessions::read_array(&path, array).with_context(|| path.display().to_string())?;
        let output = outcome.as_ref().map_err(|failure| anyhow!("{failure}"))?;
        let compared = judge.reproduce(output, self.argument, bytes, &Cancel::default());
        compared.with_context(|| format!("--observed {}", path.display()))
    }
}

/// The criteria for just the workgroups that have stored wrong elements. Nothing if none has.
pub fn narrowed(criteria: &Criteria, reproduction: &Reproduction) -> Option<Criteria> {
    if reproduction.wrong_workgroups.is_empty() {
        return None;
    }
    let mut narrowed = criteria.clone();
    narrowed.launch.as_mut()?.only =
        reproduction.wrong_workgroups.iter().copied().take(MOST_WORKGROUPS_JUDGED).collect();
    Some(narrowed)
}
