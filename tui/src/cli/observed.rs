//! `check --observed`, which takes the output of a real GPU.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use gcndbg_driver::Cancel;
use gcndbg_exec::{Criteria, Reproduction};
use gcndbg_sessions::{BuiltInJudge, Session};

use super::open;
use super::options::Compile;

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
    /// Compares the output, and narrows the criteria to the workgroups that have stored wrong elements.
    pub fn reproduce(&self, compile: &Compile, session: &Session, criteria: &mut Criteria) -> Result<Reproduction> {
        let (path, array) = match self.file.rsplit_once(':') {
            Some((path, array)) if !PathBuf::from(&self.file).exists() => (PathBuf::from(path), Some(array)),
            _ => (PathBuf::from(&self.file), None),
        };
        let bytes = gcndbg_sessions::read_array(&path, array).with_context(|| path.display().to_string())?;
        let output = open::compiled(compile, session.clone())?.map_err(|failure| anyhow!("{failure}"))?;
        let (source, options) = (Arc::clone(session.source()), session.setup().options.clone());
        let judge = BuiltInJudge::new(open::worker(&compile.general), source, options, criteria.clone().into());
        let compared = judge.reproduce(&output, self.argument, bytes, &Cancel::default());
        let reproduction = compared.with_context(|| format!("--observed {}", path.display()))?;
        if let (Some(launch), 1..) = (&mut criteria.launch, reproduction.wrong_workgroups.len()) {
            launch.only = reproduction.wrong_workgroups.iter().copied().take(MOST_WORKGROUPS_JUDGED).collect();
        }
        Ok(reproduction)
    }
}
