//! One module, compiled by an outside llc with one set of options.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use gcndbg_driver::FAULT_SIGNALS;
use gcndbg_driver::protocol::{Output, Rejection, SilentExit};
use gcndbg_passes::{Failure, FailureKind};

use super::llc::{self, Ended, Llc};
use super::log::{Execution, Log};
use super::triton;
use crate::prepare::bad_input;
use crate::process;

/// What LLVM, the C++ library and the loader say when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["LLVM ERROR: out of memory", "std::bad_alloc", "failed to map segment"];
const DUMP_FLAGS: [&str; 2] = ["-print-before-all", "-print-after-all"];

pub struct Runner {
    pub llc: Llc,
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
    /// The input's, for messages.
    pub name: String,
    pub time_limit: Duration,
}

pub struct Run {
    pub outcome: Result<Output, Failure>,
    /// The pass that was under way when it failed.
    pub last: Option<Execution>,
    /// Of the DAG combiner, if they were counted.
    pub visits: u64,
}

impl Runner {
    /// Shows `listen` each pass that is over, until it breaks off.
    pub fn run(
        &self,
        flags: &[String],
        mut listen: impl FnMut(Execution) -> ControlFlow<()>,
    ) -> Result<Run, Rejection> {
        let mut arguments = [&self.arguments, flags, &["-debug-pass=Executions".into()]].concat();
        if self.llc.is_tritons() && flags.iter().any(|flag| DUMP_FLAGS.contains(&flag.as_str())) && self.succeeds(flags)
        {
            arguments.push(triton::BUFFER_LOG.into());
        }
        let mut log = Log::default();
        let start = Instant::now();
        let mut pass_began = start;
        let ended = llc::run(&self.llc.program, &arguments, &self.input, self.time_limit, |line| {
            let Some(over) = log.read(line) else { return ControlFlow::Continue(()) };
            pass_began = Instant::now();
            listen(over)
        });
        let Ended { status, output } = ended.map_err(|error| bad_input(format!("--llc {}: {error}", self.llc.path)))?;
        log.close_dump();
        let (messages, mut last) = (log.messages.replace("<stdin>", &self.name), log.current);
        // What follows is about llc's own stack.
        let complaint = messages
            .split("PLEASE submit")
            .flat_map(|text| text.split("Stack dump:"))
            .next()
            .unwrap_or_default()
            .trim();
        if let Some(status) = status.filter(|status| !status.success()) {
            self.exit_unless_llvms_fault(status, complaint, flags);
        }
        let (kind, message) = match status {
            Some(status) if status.success() => {
                last.take().into_iter().for_each(|pass| _ = listen(pass));
                return Ok(Run {
                    outcome: Ok(Output { code: output, log: messages, ..Output::default() }),
                    last,
                    visits: log.visits,
                });
            }
            None => (
                FailureKind::Limit,
                format!("llc ran past the time limit of {} s (--time-limit)", self.time_limit.as_secs_f64()),
            ),
            Some(_) if last.is_none() => {
                return Err(bad_input(format!("{complaint}\nThat is what LLVM {} says, as --llc.", self.llc.version)));
            }
            Some(status) if status.signal().is_some() && !complaint.contains("LLVM ERROR") => {
                (FailureKind::Signal, format!("LLVM crashed with {status}\n{complaint}").trim().into())
            }
            Some(_) => (FailureKind::Error, complaint.into()),
        };
        // After a diagnostic, llc goes on to the end.
        last.take_if(|_| status.is_some_and(|status| status.signal().is_none()) && !complaint.contains("LLVM ERROR"));
        let mut failure = Failure::new(kind, message);
        if kind == FailureKind::Limit {
            failure = failure.unless_it_hangs(pass_began - start, pass_began.elapsed());
        }
        Ok(Run { outcome: Err(failure), last, visits: log.visits })
    }

    /// A worker that exits without a conclusion is replaced, which gives llc another try.
    fn exit_unless_llvms_fault(&self, status: ExitStatus, complaint: &str, flags: &[String]) {
        if OUT_OF_MEMORY.iter().any(|words| complaint.contains(words)) {
            process::exit(SilentExit::OutOfMemory)
        }
        // A script around llc reports a signal as its shell does.
        let signal = status.signal().or(status.code().and_then(|code| code.checked_sub(128)).filter(|&code| code > 0));
        let Some(signal) = signal else { return };
        if FAULT_SIGNALS.iter().all(|fault| fault.as_raw() != signal) || self.succeeds(flags) {
            process::exit(SilentExit::Interrupted)
        }
    }

    /// Without the dumps, that is quickly known.
    fn succeeds(&self, flags: &[String]) -> bool {
        let quiet = flags.iter().filter(|flag| !DUMP_FLAGS.contains(&flag.as_str()));
        let arguments: Vec<_> = self.arguments.iter().chain(quiet).collect();
        let ended =
            llc::run(&self.llc.program, &arguments, &self.input, self.time_limit, |_| ControlFlow::Continue(()));
        ended.is_ok_and(|ended| ended.status.is_some_and(|status| status.success()))
    }
}
