//! Puts the chosen judge to work on the variants of one compilation, which is called the base. A variant is a probe of
//! a bisection, or the code with a workaround.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Cancel, Error, Outcome};
use gcndbg_passes::bisect::Verdict;
use gcndbg_passes::{Failure, FailureKind, Options};

use super::built_in::CheckResult;
use super::{pattern, script};
use crate::record::timeout_after;
use crate::{BuiltInJudge, Judge, JudgeError, Recording};

pub struct VariantJudge {
    judge: Judge,
    base: Arc<Recording>,
    /// Present if the judge is the built-in one.
    check: Option<BaseCheck>,
    time_limit: Duration,
    /// The longest that the judge's command has taken. The lock also keeps two runs from sharing a GPU or a file.
    slowest: Mutex<Option<Duration>>,
}

/// The built-in judge, with what it says of the base.
#[derive(Clone)]
pub struct BaseCheck {
    pub judge: Arc<BuiltInJudge>,
    pub result: CheckResult,
}

/// A variant that has compiled.
pub struct Variant<'a> {
    pub output: &'a Output,
    /// Its options, if a workaround makes them differ from the base's. A probe has none.
    pub options: Option<&'a Options>,
    /// Compiles it again as an object file, for a command that wants one.
    pub object: &'a dyn Fn() -> Result<Outcome, Error>,
}

/// A judge's answer on one variant.
pub struct Ruling {
    pub verdict: Verdict,
    /// What the judge's command has printed.
    pub printed: String,
}

impl From<Verdict> for Ruling {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, printed: String::new() }
    }
}

impl VariantJudge {
    pub fn new(judge: Judge, base: Arc<Recording>, check: Option<BaseCheck>, time_limit: Duration) -> Self {
        Self { judge, base, check, time_limit, slowest: Mutex::default() }
    }

    /// Whether a verdict takes no time, and so is not worth keeping.
    pub fn is_instant(&self) -> bool {
        matches!(self.judge, Judge::BadAsm(_) | Judge::Crash)
    }

    /// Whether it may give two verdicts on the same code, as a command on a GPU can.
    pub fn may_be_flaky(&self) -> bool {
        matches!(self.judge, Judge::Run(_))
    }

    /// Judges a variant that has compiled. Returns nothing if only the user can.
    pub fn judge_code(&self, variant: &Variant, cancel: &Cancel) -> Result<Option<Ruling>, JudgeError> {
        Ok(match &self.judge {
            Judge::Person => None,
            Judge::Crash => Some(Verdict::Good.into()),
            Judge::BadAsm(text) if pattern(text)?.is_match(&variant.output.code) => Some(Verdict::Bad.into()),
            Judge::BadAsm(_) => Some(Verdict::Good.into()),
            Judge::Run(command) => Some(self.run(command, variant, cancel)?),
            Judge::Check => Some(self.check(variant, cancel)?.into()),
        })
    }

    /// Judges a variant on which LLVM has failed.
    pub fn judge_failure(&self, failure: &Failure) -> Result<Verdict, JudgeError> {
        if failure.kind == FailureKind::Killed {
            return Err(JudgeError::Disturbed(failure.clone().into()));
        }
        let repeats_base = self.base.failure().is_some_and(|base| base.is_llvms() && base.is_same_as(failure));
        // Turning steps off can break later ones, so any other failure says nothing of the fault.
        let is_the_fault = self.judge == Judge::Crash && failure.is_llvms() && repeats_base;
        Ok(if is_the_fault { Verdict::Bad } else { Verdict::Unknown })
    }

    fn check(&self, variant: &Variant, cancel: &Cancel) -> Result<Verdict, JudgeError> {
        let BaseCheck { judge, result } = self.check.as_ref().ok_or(JudgeError::NoCode)?;
        let report = result.as_ref().map_err(|why| JudgeError::Criteria(why.clone()))?;
        if self.base.output().is_some_and(|base| base.code == variant.output.code) {
            return Ok(judge.good_or_bad(report));
        }
        match variant.options {
            Some(options) => judge.judge_workaround(report, options, &variant.output.text(), cancel),
            None => judge.judge_probe(report, &variant.output.text(), cancel),
        }
    }

    /// Runs the user's command. Once it has given a verdict, a run that takes many times as long counts as hanging.
    fn run(&self, command: &str, variant: &Variant, cancel: &Cancel) -> Result<Ruling, JudgeError> {
        let mut slowest = self.slowest.lock().unwrap_or_else(PoisonError::into_inner);
        let timeout = slowest.map_or(self.time_limit, |took| timeout_after(took, self.time_limit));
        let object = || Ok((variant.object)()?.ok().map(|output| output.code));
        let start = Instant::now();
        let (verdict, printed) = script::run(command, &variant.output.code, object, timeout, cancel)?;
        if verdict != Verdict::Unknown {
            *slowest = slowest.max(Some(start.elapsed()));
        }
        Ok(Ruling { verdict, printed })
    }
}
