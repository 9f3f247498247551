//! Who says whether a compilation is good or bad.

pub mod built_in;

mod script;

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Cancel, Outcome};
use gcndbg_passes::bisect::Verdict;
use gcndbg_passes::{Failure, FailureKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    /// The built-in one, by the session's criteria. Where LLVM fails, it is like `Crash`.
    Check,
    Person,
    /// A shell command, whose exit status counts as it does for `git bisect run`.
    Run(String),
    /// Bad when the assembly matches this regular expression.
    BadAsm(String),
    /// Bad when LLVM fails as it does with nothing turned off.
    Crash,
}

#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error("the pattern is no regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error("the judge could not be started: {0}")]
    CannotStart(String),
    #[error("the compilation has not begun, so there is nothing to judge")]
    NoCode,
    #[error("{}", gcndbg_passes::Assembly::NO_STEPS)]
    NoSteps,
    #[error("{0}")]
    Criteria(String),
    /// The machine or a limit has stopped a compilation that the answer rests on.
    #[error("{0}")]
    Disturbed(Box<Failure>),
    #[error("{{hsaco}} needs LLD to link the code object: install lld-22, or put ld.lld on the PATH")]
    NoLinker,
    #[error("cannot run the judge: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Compiler(#[from] gcndbg_driver::Error),
}

impl Judge {
    /// Finds what is wrong with a judge before any compiling is done for it.
    pub fn check(&self) -> Result<(), JudgeError> {
        match self {
            Self::BadAsm(text) => Ok(pattern(text).map(drop)?),
            Self::Run(command) if command.trim().is_empty() => {
                Err(JudgeError::CannotStart("the command is empty".into()))
            }
            _ => Ok(()),
        }
    }
}

/// As for grep, `^` and `$` match at each line.
fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}

/// A judge at work on the variants of one compilation.
pub(crate) struct Arbiter {
    judge: Judge,
    /// That of the compilation as it stands.
    failure: Option<Failure>,
    time_limit: Duration,
    /// The longest that the command has taken. The lock also keeps two runs from sharing a GPU or a file.
    slowest: Mutex<Option<Duration>>,
}

impl Arbiter {
    pub fn new(judge: Judge, failure: Option<&Failure>, time_limit: Duration) -> Self {
        let failure = failure.filter(|failure| failure.is_llvms());
        let judge = if judge == Judge::Check && failure.is_some() { Judge::Crash } else { judge };
        Self { judge, failure: failure.cloned(), time_limit, slowest: Mutex::default() }
    }

    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    /// The verdict where nothing has to be run for it, and otherwise the code.
    pub fn at_sight<'a>(&self, outcome: &'a Outcome) -> Result<Result<Verdict, &'a Output>, JudgeError> {
        Ok(match (outcome, &self.judge) {
            (Err(failure), _) if failure.kind == FailureKind::Killed => {
                return Err(JudgeError::Disturbed(failure.clone().into()));
            }
            (Err(failure), _) if !failure.is_llvms() => Ok(Verdict::Unknown),
            (Ok(_), Judge::Crash) => Ok(Verdict::Good),
            (Err(failure), Judge::Crash) if self.failure.as_ref().is_some_and(|first| first.is_same_as(failure)) => {
                Ok(Verdict::Bad)
            }
            // Turning steps off can break later ones, which says nothing of the fault.
            (Err(_), _) => Ok(Verdict::Unknown),
            (Ok(output), Judge::BadAsm(text)) => {
                Ok(if pattern(text)?.is_match(&output.code) { Verdict::Bad } else { Verdict::Good })
            }
            (Ok(output), _) => Err(output),
        })
    }

    /// Runs the user's command, and returns its verdict with what it printed.
    pub fn run(
        &self,
        command: &str,
        assembly: &[u8],
        object: impl FnOnce() -> Result<Outcome, gcndbg_driver::Error>,
        cancel: &Cancel,
    ) -> Result<(Verdict, String), JudgeError> {
        let mut slowest = self.slowest.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, limit) = (Instant::now(), slowest.map_or(self.time_limit, |took| patience(took, self.time_limit)));
        let object = || Ok(object()?.ok().map(|output| output.code));
        let (verdict, printed) = script::run(command, assembly, object, limit, cancel)?;
        if verdict != Verdict::Unknown {
            *slowest = slowest.max(Some(start.elapsed()));
        }
        Ok((verdict, printed))
    }
}

/// When work counts as hanging, if the same kind of work has once taken this long.
pub(crate) fn patience(took: Duration, time_limit: Duration) -> Duration {
    gcndbg_passes::hang_threshold(took).min(time_limit)
}
