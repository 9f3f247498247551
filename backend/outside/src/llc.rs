//! The outside compiler that `--llc` names, and what it can do.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gcndbg_driver::clang;
use gcndbg_driver::protocol::SilentExit;
use gcndbg_driver::triton::{self, TRITON_ARGUMENT};

use crate::Abort;
use crate::process::{Program, run};

/// How long llc may take to print its version or its help.
const QUERY_TIME: Duration = Duration::from_secs(20);

/// The first release that has `-debug-only=isel-dump`.
const FIRST_WITH_ISEL_DUMP: u32 = 18;

/// The compiler that `--llc` names, with what it says of itself.
pub struct Llc {
    /// The path as `--llc` gives it.
    pub path: String,
    pub program: Program,
    /// Its LLVM's version, as in `15.0.6`.
    pub version: String,
    pub subtargets: Vec<String>,
    pub features: Vec<String>,
    /// What `-help-hidden` prints, which shows the flags that it has.
    help: String,
}

impl Llc {
    /// Runs the compiler to learn its version, subtargets, features and flags.
    pub fn query(path: &str) -> Result<Self, Abort> {
        let refuse = |why: String| Abort::bad_input(format!("--llc {path}: {why}"));
        let mut program = match triton::library(path.as_ref()) {
            Some(library) => Program::Triton(library.map_err(|why| refuse(why.to_string()))?),
            None => Program::Executable(path.into()),
        };
        // Returns standard error and then standard output.
        let ask = |program: &Program, arguments: &[&str]| {
            let mut text = String::new();
            let ended = run(program, arguments, b"", QUERY_TIME, |line| {
                text.extend([line, "\n"]);
                ControlFlow::Continue(())
            });
            let ended = ended.map_err(|error| refuse(error.to_string()))?;
            if ended.status.is_some_and(|status| status.signal().is_some()) {
                return Err(Abort::Exit(SilentExit::Interrupted));
            }
            Ok(text + &String::from_utf8_lossy(&ended.output))
        };
        let about = ask(&program, &["--version"])?;
        let version_after = |words: &str| about.split_once(words)?.1.split_whitespace().next();
        let Some(version) = version_after("LLVM version ").or_else(|| version_after("clang version ")) else {
            return Err(refuse("this is no llc or clang, since --version does not give a version of LLVM".into()));
        };
        let mut asking_for_lists = ["-march=amdgcn", "-mcpu=help"];
        if about.contains("clang version ") {
            program =
                Program::Clang(clang::behind(path.as_ref()).ok_or_else(|| refuse("it runs no clang -cc1".into()))?);
            asking_for_lists = ["-mtriple=amdgcn-amd-amdhsa", "-mattr=+help"];
        }
        let lists = ask(&program, &asking_for_lists)?;
        let Some((subtargets, features)) = lists.split_once("Available features") else {
            return Err(refuse("this is no llc with the amdgcn target".into()));
        };
        let names = |list: &str| {
            list.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(" - ")?.0.trim().into())).collect()
        };
        Ok(Self {
            path: path.into(),
            version: version.into(),
            subtargets: names(subtargets),
            features: names(features),
            help: ask(&program, &["-help-hidden"])?,
            program,
        })
    }

    pub fn is_tritons(&self) -> bool {
        matches!(self.program, Program::Triton(_))
    }

    pub fn is_clang(&self) -> bool {
        matches!(self.program, Program::Clang(_))
    }

    pub fn name(&self) -> String {
        let kind = match self.program {
            Program::Executable(_) => "llc",
            Program::Clang(_) => "clang",
            Program::Triton(_) => "Triton's LLVM",
        };
        format!("{kind} {}", self.version)
    }

    /// The words with which a shell runs it.
    pub fn shell_words(&self) -> Vec<String> {
        match &self.program {
            Program::Executable(_) => vec![self.path.clone()],
            Program::Clang(clang) => vec![clang.to_string_lossy().into()],
            Program::Triton(_) => vec!["gcndbg".into(), TRITON_ARGUMENT.into(), self.path.clone()],
        }
    }

    /// The opt of the same build, as `opt-19` beside `llc-19`.
    pub fn opt(&self) -> Option<PathBuf> {
        let opt = match &self.program {
            Program::Executable(llc) => llc.with_file_name(llc.file_name()?.to_str()?.replace("llc", "opt")),
            Program::Clang(clang) => clang.with_file_name("opt"),
            Program::Triton(_) => return None,
        };
        let answer =
            run(&Program::Executable(opt.clone()), &["--version"], b"", QUERY_TIME, |_| ControlFlow::Continue(()));
        let is_of_same_build = String::from_utf8_lossy(&answer.ok()?.output).contains(&self.version);
        (is_of_same_build && opt != Path::new(&self.path)).then_some(opt)
    }

    /// The major version of its LLVM.
    pub fn release(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// Whether it has `-opt-bisect` with a list. Otherwise a pass can be turned off only with all later optional ones.
    pub fn skips_single_passes(&self) -> bool {
        self.help.contains("-opt-bisect=")
    }

    /// Whether `-debug-counter` takes ranges, so that DAG combines can be turned off. Before LLVM 22, the counters also
    /// need a build with assertions.
    pub fn may_count_visits(&self) -> bool {
        self.help.contains("-debug-counter-break-on-last")
    }

    /// Whether it has assertions, and can print its DAGs without all else that selection has to say.
    pub fn prints_dags(&self) -> bool {
        self.help.contains("-debug-only=") && self.release() >= FIRST_WITH_ISEL_DUMP
    }
}
