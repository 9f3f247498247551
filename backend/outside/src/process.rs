//! Runs an outside compiler as a child process, and listens to its standard error.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use gcndbg_driver::clang;
use gcndbg_driver::triton::TRITON_ARGUMENT;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, kill_process_group};

/// After a read of fewer bytes, the pipe is left to fill for this long.
const SMALL_READ: usize = 1 << 14;
const TIME_TO_FILL: Duration = Duration::from_micros(500);

/// A program that takes llc's arguments, or can be made to.
pub enum Program {
    Executable(PathBuf),
    /// A clang, which is given IR and runs only its backend.
    Clang(PathBuf),
    /// Triton's code generator, which this binary runs as an llc.
    Triton(PathBuf),
}

/// How a run of llc has ended.
pub struct Ended {
    /// Absent if gcndbg stopped it.
    pub status: Option<ExitStatus>,
    /// Its standard output.
    pub output: Vec<u8>,
}

impl Program {
    /// `arguments` are an llc's.
    fn command(&self, arguments: &[impl AsRef<str>]) -> Command {
        let (Self::Executable(path) | Self::Clang(path) | Self::Triton(path)) = self;
        let as_they_are = arguments.iter().map(AsRef::as_ref);
        let mut command = Command::new(if let Self::Triton(_) = self { Path::new("/proc/self/exe") } else { path });
        match self {
            Self::Executable(_) => command.args(as_they_are),
            Self::Clang(_) => command.args(clang::backend_arguments(arguments)),
            Self::Triton(library) => command.arg0("gcndbg").arg(TRITON_ARGUMENT).arg(library).args(as_they_are),
        };
        command
    }
}

/// Runs the program on `input`. Shows `listen` each line of standard error, until it breaks off or the time is up.
pub fn run(
    program: &Program,
    arguments: &[impl AsRef<str>],
    input: &[u8],
    time_limit: Duration,
    mut listen: impl FnMut(&str) -> ControlFlow<()>,
) -> io::Result<Ended> {
    let mut given = tempfile::tempfile()?;
    given.write_all(input)?;
    given.rewind()?;
    let mut output = tempfile::tempfile()?;
    let mut command = program.command(arguments);
    command.stdin(given).stdout(output.try_clone()?).stderr(Stdio::piped());
    // It may be a script, so all of its group is ended.
    let mut child = command.process_group(0).spawn()?;
    let pipe = child.stderr.take().expect("it is piped");
    let watched = WatchedPipe { pipe, deadline: Instant::now().checked_add(time_limit) };
    let is_stopped = BufReader::with_capacity(1 << 16, watched).split(b'\n').any(|line| match line {
        Ok(line) => listen(&String::from_utf8_lossy(&line)).is_break(),
        Err(_) => true,
    });
    if is_stopped {
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    }
    let status = child.wait()?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok(Ended { status: (!is_stopped).then_some(status), output: bytes })
}

/// llc's standard error. Reading fails once the time is up, or the debugger has closed the worker's standard input.
struct WatchedPipe {
    pipe: ChildStderr,
    deadline: Option<Instant>,
}

impl Read for WatchedPipe {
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
        let count = self.pipe.read(buffer)?;
        // LLVM writes a dump token by token. To wake a reader for each would take it longer than all of its own work.
        if (1..SMALL_READ).contains(&count) {
            std::thread::sleep(TIME_TO_FILL);
        }
        Ok(count)
    }
}
