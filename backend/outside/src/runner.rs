//! One module, compiled by an outside llc with one set of options.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::{Output, SilentExit};
use gcndbg_driver::{FAULT_SIGNALS, Outcome};
use gcndbg_passes::{Failure, FailureKind};

use crate::llc::{self, Ended, Llc};
use crate::log::{Log, PassRun};
use crate::{Abort, triton};

/// What LLVM, the C++ library and the loader say when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["LLVM ERROR: out of memory", "std::bad_alloc", "failed to map segment"];
pub const DUMP_FLAGS: [&str; 2] = ["-print-before-all", "-print-after-all"];
/// A shell exits with this plus the number of the signal that has ended its command.
const SHELL_SIGNAL_BASE: i32 = 128;

pub struct Runner {
    pub llc: Llc,
    /// The arguments that every run has.
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
    /// The input's file name, which stands for `<stdin>` in llc's messages.
    pub input_name: String,
    pub time_limit: Duration,
}

/// What has come of one run of llc.
pub struct Run {
    pub outcome: Outcome,
    /// The pass that was under way when llc died or was stopped.
    pub failed_in: Option<PassRun>,
    /// How many nodes the DAG combiner has visited, if they were counted.
    pub visits: u64,
}

impl Runner {
    /// Runs llc with these further flags. Shows `listen` each pass that is over, until it breaks off.
    pub fn run(&self, flags: &[String], mut listen: impl FnMut(PassRun) -> ControlFlow<()>) -> Result<Run, Abort> {
        let mut arguments = [&self.arguments, flags, &["-debug-pass=Executions".into()]].concat();
        // A crash would lose the end of a buffered log.
        if self.llc.is_tritons() && flags.iter().any(|flag| is_dump_flag(flag)) && self.succeeds(flags) {
            arguments.push(triton::BUFFER_LOG.into());
        }
        let mut log = Log::default();
        let start = Instant::now();
        let mut pass_began = start;
        let ended = llc::run(&self.llc.program, &arguments, &self.input, self.time_limit, |line| {
            let Some(finished) = log.read(line) else { return ControlFlow::Continue(()) };
            pass_began = Instant::now();
            listen(finished)
        });
        let Ended { status, output } =
            ended.map_err(|error| Abort::bad_input(format!("--llc {}: {error}", self.llc.path)))?;
        log.close_dump();
        let messages = log.messages.replace("<stdin>", &self.input_name);
        let Log { current, visits, .. } = log;

        let Some(status) = status else {
            let failure = Failure::new(FailureKind::Limit, Failure::time_limit_message("llc", self.time_limit));
            let failure = failure.unless_it_hangs(pass_began - start, pass_began.elapsed());
            return Ok(Run { outcome: Err(failure), failed_in: current, visits });
        };
        if status.success() {
            if let Some(last) = current {
                let _ = listen(last);
            }
            let output = Output { code: output, log: messages, ..Output::default() };
            return Ok(Run { outcome: Ok(output), failed_in: None, visits });
        }

        let complaint = without_stack_dump(&messages);
        self.require_llvms_fault(status, complaint, flags)?;
        if current.is_none() {
            let version = &self.llc.version;
            return Err(Abort::bad_input(format!("{complaint}\nThat is what LLVM {version} says, as --llc.")));
        }
        let is_fatal_error = complaint.contains("LLVM ERROR");
        let is_signalled = status.signal().is_some();
        let failure = if is_signalled && !is_fatal_error {
            Failure::new(FailureKind::Signal, format!("LLVM crashed with {status}\n{complaint}").trim())
        } else {
            Failure::new(FailureKind::Error, complaint)
        };
        // After a mere diagnostic llc goes on to the end, so its last pass is not the one that failed.
        let failed_in = if is_signalled || is_fatal_error { current } else { None };
        Ok(Run { outcome: Err(failure), failed_in, visits })
    }

    /// Aborts the job if the machine has ended llc, or its crash does not repeat. The next worker then tries again.
    fn require_llvms_fault(&self, status: ExitStatus, complaint: &str, flags: &[String]) -> Result<(), Abort> {
        if OUT_OF_MEMORY.iter().any(|words| complaint.contains(words)) {
            return Err(Abort::Exit(SilentExit::OutOfMemory));
        }
        // llc may be wrapped in a script, which reports a signal as its shell does.
        let signal_in_script = status.code().map(|code| code - SHELL_SIGNAL_BASE).filter(|&signal| signal > 0);
        let Some(signal) = status.signal().or(signal_in_script) else { return Ok(()) };
        let is_fault = FAULT_SIGNALS.iter().any(|fault| fault.as_raw() == signal);
        if is_fault && !self.succeeds(flags) { Ok(()) } else { Err(Abort::Exit(SilentExit::Interrupted)) }
    }

    /// Whether llc succeeds with these flags. It is run without the dumps, which take most of the time.
    fn succeeds(&self, flags: &[String]) -> bool {
        let quiet = flags.iter().filter(|flag| !is_dump_flag(flag));
        let arguments: Vec<_> = self.arguments.iter().chain(quiet).collect();
        let ended =
            llc::run(&self.llc.program, &arguments, &self.input, self.time_limit, |_| ControlFlow::Continue(()));
        ended.is_ok_and(|ended| ended.status.is_some_and(|status| status.success()))
    }
}

fn is_dump_flag(flag: &str) -> bool {
    DUMP_FLAGS.contains(&flag)
}

/// llc's messages, up to where it asks for a bug report and prints its own stack.
fn without_stack_dump(messages: &str) -> &str {
    let starts = ["PLEASE submit", "Stack dump:"].into_iter().filter_map(|start| messages.find(start));
    messages[..starts.min().unwrap_or(messages.len())].trim()
}
