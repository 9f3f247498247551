//! Says whether a compilation is good or bad.
//!
//! A [`Judge`] is the user's choice of who says so. [`built_in::BuiltInJudge`] runs the IR and the code, and compares
//! them. [`variants::VariantJudge`] puts whichever judge was chosen to work on the variants of one compilation.
//!
//! This module knows nothing of sessions, nor of which variants are worth judging.

pub mod alone;
pub mod built_in;
pub mod variants;

mod script;

use std::io;

use gcndbg_passes::Failure;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// Who is asked whether code is good or bad.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    /// The built-in judge, by the session's criteria. If LLVM fails, a bisection goes by `Crash` instead.
    Check,
    /// The user, who is shown each piece of code.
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
    /// The code cannot be made again, for this reason.
    #[error("{0}")]
    Fixed(&'static str),
    /// The built-in judge cannot read the module, or the criteria do not fit it.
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
    /// Refuses a bad pattern or an empty command, before any compiling is done for it.
    pub fn validate(&self) -> Result<(), JudgeError> {
        match self {
            Self::BadAsm(text) => Ok(pattern(text).map(drop)?),
            Self::Run(command) if command.trim().is_empty() => {
                Err(JudgeError::CannotStart("the command is empty".into()))
            }
            _ => Ok(()),
        }
    }
}

/// The regular expression of a `BadAsm`. As for grep, `^` and `$` match at each line.
fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}
