//! An outside llc as a process, and what it can do.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::ControlFlow;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::SilentExit;
use gcndbg_driver::triton::{self, TRITON_ARGUMENT};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::process;

const PROBE_TIME: Duration = Duration::from_secs(20);

pub struct Llc {
    /// As `--llc` gives it.
    pub path: String,
    pub program: Program,
    /// As in `15.0.6`.
    pub version: String,
    pub subtargets: Vec<String>,
    pub features: Vec<String>,
    help: String,
}

pub enum Program {
    Executable(String),
    /// Triton's code generator, which this binary runs as an llc.
    Triton(PathBuf),
}

pub struct Ended {
    /// Absent if it was stopped.
    pub status: Option<ExitStatus>,
    pub output: Vec<u8>,
}

impl Llc {
    pub fn probe(path: &str) -> Result<Self, String> {
        let program = match triton::library(path.as_ref()) {
            Some(library) => Program::Triton(library.map_err(|why| format!("--llc {path}: {why}"))?),
            None => Program::Executable(path.into()),
        };
        let ask = |arguments: &[&str]| {
            let mut text = String::new();
            let ended = run(&program, arguments, b"", PROBE_TIME, |line| {
                text += &format!("{line}\n");
                ControlFlow::Continue(())
            });
            if ended.as_ref().is_ok_and(|ended| ended.status.is_some_and(|status| status.signal().is_some())) {
                process::exit(SilentExit::Interrupted)
            }
            Ok::<_, String>(
                text + &String::from_utf8_lossy(&ended.map_err(|error| format!("--llc {path}: {error}"))?.output),
            )
        };
        let about = ask(&["--version"])?;
        let version = about.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
        let version = version
            .ok_or(format!("--llc {path}: this is no llc, since --version does not give a version of LLVM"))?
            .into();
        let lists = ask(&["-march=amdgcn", "-mcpu=help"])?;
        let (subtargets, features) = lists
            .split_once("Available features")
            .ok_or(format!("--llc {path}: this is no llc with the amdgcn target"))?;
        let names = |list: &str| {
            list.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(" - ")?.0.trim().into())).collect()
        };
        Ok(Self {
            path: path.into(),
            version,
            subtargets: names(subtargets),
            features: names(features),
            help: ask(&["-help-hidden"])?,
            program,
        })
    }

    pub fn is_tritons(&self) -> bool {
        matches!(self.program, Program::Triton(_))
    }

    pub fn name(&self) -> String {
        format!("{} {}", if self.is_tritons() { "Triton's LLVM" } else { "llc" }, self.version)
    }

    pub fn shell_words(&self) -> Vec<String> {
        let start: &[&str] = if self.is_tritons() { &["gcndbg", TRITON_ARGUMENT] } else { &[] };
        start.iter().map(|&word| word.into()).chain([self.path.clone()]).collect()
    }

    pub fn release(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// Without it, passes can be turned off only from one on.
    pub fn skips_single_passes(&self) -> bool {
        self.help.contains("-opt-bisect=")
    }

    /// Whether its counters take ranges. Before LLVM 22 they count only with assertions.
    pub fn may_count_visits(&self) -> bool {
        self.help.contains("-debug-counter-break-on-last")
    }
}

impl Program {
    fn command(&self) -> Command {
        match self {
            Self::Executable(path) => Command::new(path),
            Self::Triton(library) => {
                let mut command = Command::new("/proc/self/exe");
                command.arg0("gcndbg").arg(TRITON_ARGUMENT).arg(library);
                command
            }
        }
    }
}

/// Shows `listen` each line of standard error, until it breaks off or the time is up.
pub fn run(
    program: &Program,
    arguments: &[impl AsRef<str>],
    input: &[u8],
    time_limit: Duration,
    mut listen: impl FnMut(&str) -> ControlFlow<()>,
) -> io::Result<Ended> {
    let (mut given, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    given.write_all(input).and_then(|()| given.rewind())?;
    process::await_children(true);
    let mut command = program.command();
    command.args(arguments.iter().map(AsRef::as_ref)).stdin(given).stdout(output.try_clone()?).stderr(Stdio::piped());
    // It may be a script, so all of its group is ended.
    let mut child = command.process_group(0).spawn()?;
    let pipe = child.stderr.take().expect("it is piped");
    let mut lines =
        BufReader::with_capacity(1 << 16, Watched { pipe, deadline: Instant::now().checked_add(time_limit) })
            .split(b'\n');
    let is_stopped =
        lines.any(|line| line.is_err() || line.is_ok_and(|line| listen(&String::from_utf8_lossy(&line)).is_break()));
    if is_stopped {
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    }
    let status = child.wait()?;
    process::await_children(false);
    let mut bytes = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut bytes))?;
    Ok(Ended { status: (!is_stopped).then_some(status), output: bytes })
}

/// Reading fails once the time is up, or the worker's own reader has gone.
struct Watched {
    pipe: ChildStderr,
    deadline: Option<Instant>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let mut ends = [
            PollFd::new(&self.pipe, PollFlags::IN),
            PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::empty()),
        ];
        let ready = rustix::event::poll(&mut ends, left.and_then(|left| Timespec::try_from(left).ok()).as_ref())?;
        if ready == 0 || left == Some(Duration::ZERO) || !ends[1].revents().is_empty() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.pipe.read(buffer)
    }
}
