//! Shrinks a module with `llvm-reduce`, which asks gcndbg about each smaller one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use gcndbg_driver::protocol::Goal;
use gcndbg_driver::{Cancel, Worker};
use gcndbg_exec::Criteria;
use gcndbg_passes::{Failure, Name, Options, Source};
use serde::{Deserialize, Serialize};

use crate::blame::{Blame, Cause};
use crate::disk::read_text;
use crate::system::subprocess;
use crate::{BuiltInJudge, Investigation, Recording, Setup, disk};

/// The command with which the binary answers `llvm-reduce`.
pub const QUESTION: &str = "has-fault";
const RESULT: &str = "reduced.ll";
const LOG: &str = "log";

/// What a smaller module must keep.
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub setup: Setup,
    /// With the one input on which it shows. The program must stay defined on that.
    pub criteria: Criteria,
    culprit: Culprit,
    time_limit: Duration,
    /// For a crash: whether the program has no defined input to keep.
    is_undefined: bool,
}

/// What `llvm-reduce` hands to the command that it asks.
#[derive(Serialize, Deserialize)]
struct Question<F> {
    fault: F,
    /// Where the smallest module so far is kept.
    best: PathBuf,
}

/// Whether the module has the fault in the question's file. If it does and is the smallest so far, it is kept.
pub fn answer(question: &Path, module: &Path) -> io::Result<bool> {
    let Question::<Fault> { fault, best } = serde_json::from_slice(&std::fs::read(question)?)?;
    let module = std::fs::read(module)?;
    let has_fault = fault.is_in(Source::new("candidate", &*module));
    if has_fault && (module.len() as u64) < best.metadata()?.len() {
        disk::replace(&best, &module)?;
    }
    Ok(has_fault)
}

#[derive(Serialize, Deserialize)]
enum Culprit {
    Crash(Box<Failure>),
    /// Its kind, pass and rule. Of a range, those of the first step.
    Step(String, Option<Name>, Option<Name>),
}

impl Culprit {
    fn of(blame: &Blame) -> Option<Self> {
        let step = match &blame.cause {
            Cause::Crash(_, failure) => return Some(Self::Crash(failure.clone().into())),
            Cause::Step(culprit) => &culprit.step,
            Cause::Range([first, _], _) => first,
            _ => return None,
        };
        Some(Self::Step(step.kind.into(), step.pass.clone(), step.rule.clone()))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Crash(one), Self::Crash(other)) => one.is_same_as(other),
            (Self::Step(a, b, c), Self::Step(x, y, z)) => (a, b, c) == (x, y, z),
            _ => false,
        }
    }
}

impl Fault {
    /// Nothing unless the blame, which is the investigation's, finds a fault of LLVM's.
    pub fn of(investigation: &Investigation, blame: &Blame) -> Option<Self> {
        let (recording, criteria) = (investigation.recording(), investigation.session().criteria());
        let (target, worst) = (recording.target.as_ref()?, &blame.check.worst);
        let mut setup = recording.setup.clone();
        // The reducer strips the attributes that name them.
        (setup.options.cpu, setup.options.triple) = (Some(target.cpu.clone()), Some(target.triple.clone()));
        let criteria = Criteria {
            launch: worst.launch.clone().map(Into::into),
            kernel: worst.kernel.as_ref().map(Name::to_string),
            ..Criteria::clone(criteria)
        };
        let fault = Self {
            setup,
            criteria,
            culprit: Culprit::of(blame)?,
            time_limit: recording.variant_timeout,
            is_undefined: false,
        };
        let is_undefined =
            recording.failure().is_some() && is_undefined(&fault.referee(investigation.session().source()));
        Some(Self { is_undefined, ..fault })
    }

    fn referee(&self, source: &Arc<Source>) -> BuiltInJudge {
        BuiltInJudge::new(
            Worker::own_binary(self.time_limit),
            Arc::clone(source),
            self.setup.options.clone(),
            self.criteria.clone().into(),
        )
    }

    pub fn is_in(&self, source: Source) -> bool {
        let (worker, source, cancel) = (Worker::own_binary(self.time_limit), Arc::new(source), Cancel::default());
        let (referee, is_crash) = (self.referee(&source), matches!(self.culprit, Culprit::Crash(_)));
        // Most candidates no longer fit the launch, which is quickest to see.
        if !is_crash && referee.checker(&cancel).is_err() {
            return false;
        }
        let recording = Recording::make(&worker, &source, self.setup.clone(), !is_crash, &cancel);
        let culprit = || match recording.outcome()? {
            Err(failure) => Some(Culprit::Crash(failure.clone().into())),
            Ok(_) if is_crash => None,
            outcome => Culprit::of(
                &Blame::find(&recording, &referee, referee.judge(outcome, &cancel).ok()?.into(), false, &cancel)
                    .ok()?,
            ),
        };
        culprit().is_some_and(|culprit| culprit.is_same_as(&self.culprit))
            && (!is_crash || self.is_undefined || !is_undefined(&referee))
    }

    /// Writes each smaller module to `output`, so that an interruption leaves the best so far. Returns the last, or nothing
    /// once it `is_interrupted`.
    pub fn reduce(
        &self,
        source: &Arc<Source>,
        output: &Path,
        is_interrupted: impl Fn() -> bool,
    ) -> Result<Option<Vec<u8>>, String> {
        let (reducer, is_ours) = self.reducer()?;
        // The reducer must be able to read the text.
        let llc = self.setup.options.llc.clone().filter(|_| !is_ours);
        let options = Options { passes: None, workarounds: Vec::new(), llc, ..self.setup.options.clone() };
        let text = Setup { options, ..Setup::default() }.compile(
            &Worker::own_binary(self.time_limit),
            source,
            Goal::Text,
            &Cancel::default(),
        );
        let text = text.map_err(|error| error.to_string())?.map_err(|failure| failure.to_string())?.code;
        let failed = |error: io::Error| format!("{} on {}: {error}", reducer.display(), output.display());
        disk::replace(output, &text).map_err(failed)?;
        let folder = tempfile::Builder::new().prefix("gcndbg-").tempdir().map_err(failed)?;
        let mut command = self.command(&reducer, folder.path(), &text, output).map_err(failed)?;
        let Some(status) = subprocess::run(&mut command, folder.path(), is_interrupted).map_err(failed)? else {
            return Ok(None);
        };
        // It may fail late, with a good result.
        let last = std::fs::read(folder.path().join(RESULT)).ok().filter(|_| status.success());
        let reduced = last.map_or_else(|| std::fs::read(output), Ok).map_err(failed)?;
        if (status.success() || reduced != text) && self.is_in(Source::new(&source.name, &*reduced)) {
            return disk::replace(output, &reduced).map(|()| Some(reduced)).map_err(failed);
        }
        let said = read_text(&folder.path().join(LOG)).map_err(failed)?;
        Err(format!("{} has failed: {}", reducer.display(), said.trim_end().lines().last().unwrap_or_default()))
    }

    /// All of its files go in `folder`.
    fn command(&self, reducer: &Path, folder: &Path, module: &[u8], best: &Path) -> io::Result<Command> {
        let [input, question] = ["input.ll", "question.json"].map(|name| folder.join(name));
        std::fs::write(&input, module)?;
        std::fs::write(&question, serde_json::to_vec(&Question { fault: self, best: std::path::absolute(best)? })?)?;
        let mut command = Command::new(reducer);
        command.arg(&input).arg("-o").arg(folder.join(RESULT)).arg("--test").arg(std::env::current_exe()?);
        command.args(["--test-arg", QUESTION, "--test-arg"]).arg(&question).env("TMPDIR", folder);
        if self.setup.options.llc.is_none() {
            command.arg(format!("-j={}", std::thread::available_parallelism()?));
        }
        command.stdout(Stdio::null()).stderr(File::create(folder.join(LOG))?);
        Ok(command)
    }

    /// The one beside an outside llc, which needs IR in its own syntax. Or else that of the built-in release, with `true`.
    fn reducer(&self) -> Result<(PathBuf, bool), String> {
        let beside = |llc: &String| {
            let name = Path::new(llc).file_name()?.to_str()?;
            Some(Path::new(llc).with_file_name(name.replace("llc", "llvm-reduce"))).filter(|_| name.contains("llc"))
        };
        let theirs = self.setup.options.llc.iter().filter_map(beside).map(|path| (path, false));
        let ours = ["llvm-reduce-22", "llvm-reduce"].map(|name| (PathBuf::from(name), true));
        let runs = |(path, _): &(PathBuf, bool)| Command::new(path).arg("--version").output().is_ok();
        theirs.chain(ours).find(runs).ok_or("reducing needs llvm-reduce: install llvm-22".into())
    }
}

fn is_undefined(referee: &BuiltInJudge) -> bool {
    referee.checker(&Cancel::default()).is_ok_and(|checker| checker.is_undefined())
}
