//! Shrinks a module with `llvm-reduce`, which asks gcndbg about each smaller one.
//!
//! The [`Fault`] is written to a file, and `llvm-reduce` is told to test each candidate with `gcndbg has-fault FILE`.
//! That compiles and blames the candidate. It will do only if the culprit is the same and the program is still defined,
//! since a reducer otherwise drifts to another bug, or to undefined behaviour.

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
use crate::record::expect_output;
use crate::system::subprocess;
use crate::{BuiltInJudge, Digest, Investigation, Recording, Setup, disk};

/// The hidden command with which the binary answers `llvm-reduce`.
pub const QUESTION: &str = "has-fault";
const RESULT: &str = "reduced.ll";
const LOG: &str = "log";
/// How the lines begin that LLVM prints, and that no compiler needs.
const ADDED_BY_PRINTING: [&str; 3] = [";", "source_filename = ", "target datalayout = "];

/// What a smaller module must keep.
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub setup: Setup,
    /// The judge's criteria, with the one input on which the fault shows. The program must stay defined on that.
    pub criteria: Criteria,
    culprit: Signature,
    time_limit: Duration,
    /// For a crash: whether the program is undefined to begin with, so that a smaller one may be too.
    is_undefined: bool,
    /// Whether the code is wrong only as it is encoded, so that its text says nothing.
    is_of_encoding: bool,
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
    let module = std::fs::read(module)?;
    // The reducer comes to many a module several times, so each answer is kept beside the question.
    let kept = question.with_file_name(Digest::of(&module).as_str());
    if let Ok(known) = std::fs::read_to_string(&kept).unwrap_or_default().parse() {
        return Ok(known);
    }
    let Question::<Fault> { fault, best } = serde_json::from_slice(&std::fs::read(question)?)?;
    let has_fault = fault.is_in(Source::new("candidate", &*module));
    std::fs::write(kept, has_fault.to_string())?;
    if has_fault && (module.len() as u64) < best.metadata()?.len() {
        disk::replace(&best, &module)?;
    }
    Ok(has_fault)
}

/// What blame has found, without the ids that change as the module shrinks.
#[derive(Serialize, Deserialize)]
enum Signature {
    Crash(Box<Failure>),
    /// Of a range of steps, the first is taken.
    Step(StepSignature),
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StepSignature {
    kind: String,
    pass: Option<Name>,
    rule: Option<Name>,
}

impl Signature {
    fn of(blame: &Blame, recording: &Recording) -> Option<Self> {
        let step = match &blame.cause {
            Cause::Crash(..) | Cause::Invalid(_) => return Some(Self::Crash(recording.failure()?.clone().into())),
            Cause::Step(culprit) => &culprit.step,
            Cause::Rule(step, _) | Cause::Range([step, _], _) => step,
            _ => return None,
        };
        Some(Self::Step(StepSignature { kind: step.kind.into(), pass: step.pass.clone(), rule: step.rule.clone() }))
    }
}

impl Fault {
    /// The fault that the investigation's blame has found, unless that is none of LLVM's.
    pub fn of(investigation: &Investigation, blame: &Blame) -> Option<Self> {
        let recording = investigation.recording();
        let target = recording.target.as_ref()?;
        let worst = &blame.check.worst;
        let mut setup = recording.setup.clone();
        // The reducer strips the attributes that name the target.
        setup.options.cpu = Some(target.cpu.clone());
        setup.options.triple = Some(target.triple.clone());
        let criteria = Criteria {
            launch: worst.launch.clone().map(Into::into),
            kernel: worst.kernel.as_ref().map(Name::to_string),
            ..Criteria::clone(investigation.session().criteria())
        };
        let fault = Self {
            setup,
            criteria,
            culprit: Signature::of(blame, recording)?,
            time_limit: recording.variant_timeout,
            is_undefined: false,
            is_of_encoding: worst.is_fault_of_encoding,
        };
        let is_undefined =
            recording.failure().is_some() && is_undefined(&fault.judge(investigation.session().source()));
        Some(Self { is_undefined, ..fault })
    }

    fn judge(&self, source: &Arc<Source>) -> BuiltInJudge {
        BuiltInJudge::new(
            Worker::own_binary(self.time_limit),
            Arc::clone(source),
            self.setup.options.clone(),
            self.criteria.clone().into(),
        )
    }

    /// Whether this module shows the same fault, in a program that is still defined.
    pub fn is_in(&self, source: Source) -> bool {
        let source = Arc::new(source);
        let cancel = Cancel::default();
        let judge = self.judge(&source);
        let record = |checkpoints| {
            Recording::make(&Worker::own_binary(self.time_limit), &source, self.setup.clone(), checkpoints, &cancel)
        };
        match &self.culprit {
            Signature::Crash(crash) => {
                let crashes_alike = record(false).failure().is_some_and(|failure| failure.is_same_as(crash));
                crashes_alike && (self.is_undefined || !is_undefined(&judge))
            }
            // Most candidates no longer fit the launch or have right code, which takes no recording to see.
            Signature::Step(_)
                if !judge
                    .compiles_to_bad_text(self.setup.toggles(), &cancel)
                    .is_ok_and(|is_bad| is_bad || self.is_of_encoding) =>
            {
                false
            }
            Signature::Step(step) => {
                let recording = record(true);
                let Some(outcome @ Ok(_)) = recording.outcome() else { return false };
                let Ok(check) = judge.judge(outcome, &cancel) else { return false };
                let Ok(blame) = Blame::find(&recording, &judge, check.into(), false, &cancel) else { return false };
                matches!(Signature::of(&blame, &recording), Some(Signature::Step(found)) if found == *step)
            }
        }
    }

    /// Reduces the module, and returns the result. Each smaller module is written to `output` at once. So if it
    /// `is_interrupted`, this returns nothing and leaves the best so far there.
    pub fn reduce(
        &self,
        source: &Arc<Source>,
        output: &Path,
        is_interrupted: impl Fn() -> bool,
    ) -> Result<Option<Vec<u8>>, String> {
        let Reducer { program: reducer, llc } = self.reducer()?;
        // The reducer of an old release takes no `-j`.
        let jobs = llc.is_none().then(|| std::thread::available_parallelism().map_or(1, usize::from));
        let options = Options { llc, ..self.setup.options.clone() };
        let text = as_text(&Worker::own_binary(self.time_limit), source, &options)?;
        let failed = |error: io::Error| format!("{} on {}: {error}", reducer.display(), output.display());
        disk::replace(output, &text).map_err(failed)?;
        let folder = tempfile::Builder::new().prefix("gcndbg-").tempdir().map_err(failed)?;
        let mut command = self.command(&reducer, folder.path(), &text, output).map_err(failed)?;
        command.args(jobs.map(|jobs| format!("-j={jobs}")));
        let Some(status) = subprocess::run(&mut command, folder.path(), is_interrupted).map_err(failed)? else {
            return Ok(None);
        };
        // The reducer may fail late, and then the best module so far is still a good result.
        let last = if status.success() { std::fs::read(folder.path().join(RESULT)).ok() } else { None };
        let reduced = last.map_or_else(|| std::fs::read(output), Ok).map_err(failed)?;
        if (status.success() || reduced != text) && self.is_in(Source::new(&source.name, &*reduced)) {
            let shortest = self.shortest(source, reduced);
            return disk::replace(output, &shortest).map(|()| Some(shortest)).map_err(failed);
        }
        let said = read_text(&folder.path().join(LOG)).map_err(failed)?;
        Err(format!("{} has failed: {}", reducer.display(), said.trim_end().lines().last().unwrap_or_default()))
    }

    /// The reduced module without the lines that only printing has added, or else the input if that is no longer.
    fn shortest(&self, source: &Source, reduced: Vec<u8>) -> Vec<u8> {
        let text = String::from_utf8_lossy(&reduced);
        let is_added = |line: &&str| line.is_empty() || ADDED_BY_PRINTING.iter().any(|start| line.starts_with(start));
        let bare: Vec<u8> =
            text.lines().filter(|line| !is_added(line)).flat_map(|line| [line, "\n"]).flat_map(str::bytes).collect();
        let best = if self.is_in(Source::new(&source.name, &*bare)) { bare } else { reduced };
        let lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
        let is_longer = lines(&best) > lines(&source.bytes) || best.len() > source.bytes.len();
        if is_longer && !source.is_bitcode() { source.bytes.clone() } else { best }
    }

    /// The command that runs the reducer on `module`. All of its files go in `folder`.
    fn command(&self, reducer: &Path, folder: &Path, module: &[u8], best: &Path) -> io::Result<Command> {
        let [input, question] = ["input.ll", "question.json"].map(|name| folder.join(name));
        std::fs::write(&input, module)?;
        std::fs::write(&question, serde_json::to_vec(&Question { fault: self, best: std::path::absolute(best)? })?)?;
        let mut command = Command::new(reducer);
        command.arg(&input).arg("-o").arg(folder.join(RESULT)).arg("--test").arg(std::env::current_exe()?);
        command.args(["--test-arg", QUESTION, "--test-arg"]).arg(&question).env("TMPDIR", folder);
        command.stdout(Stdio::null()).stderr(File::create(folder.join(LOG))?);
        Ok(command)
    }

    /// An outside llc needs IR in its own syntax, so the reducer beside it is preferred to that of the built-in
    /// release.
    fn reducer(&self) -> Result<Reducer, String> {
        let beside = |llc: &String| {
            let name = Path::new(llc).file_name()?.to_str().filter(|name| name.contains("llc"))?;
            let program = Path::new(llc).with_file_name(name.replace("llc", "llvm-reduce"));
            Some(Reducer { program, llc: Some(llc.clone()) })
        };
        let theirs = self.setup.options.llc.iter().filter_map(beside);
        let ours = ["llvm-reduce-22", "llvm-reduce"].map(|name| Reducer { program: name.into(), llc: None });
        let runs = |reducer: &Reducer| Command::new(&reducer.program).arg("--version").output().is_ok();
        theirs.chain(ours).find(runs).ok_or("reducing needs llvm-reduce: install llvm-22".into())
    }
}

/// An `llvm-reduce`.
struct Reducer {
    program: PathBuf,
    /// The outside llc whose syntax it reads, unless that is the built-in LLVM's.
    llc: Option<String>,
}

/// The module as text for the compiler that the options name, with no middle end and no workarounds applied.
pub(super) fn as_text(worker: &Worker, source: &Arc<Source>, options: &Options) -> Result<Vec<u8>, String> {
    let options = Options { passes: None, workarounds: Vec::new(), ..options.clone() };
    let setup = Setup { options, ..Setup::default() };
    Ok(expect_output(setup.compile(worker, source, Goal::Text, &Cancel::default()))?.code)
}

/// The launch file that goes with a reduced module.
pub fn launch_beside(module: &Path) -> PathBuf {
    module.with_extension("launch.toml")
}

fn is_undefined(judge: &BuiltInJudge) -> bool {
    judge.checker(&Cancel::default()).is_ok_and(|checker| checker.is_undefined())
}
