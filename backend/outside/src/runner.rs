//! One module, compiled by an outside llc, and by its opt before that, with one set of options.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use gcndbg_driver::protocol::{Output, SilentExit};
use gcndbg_driver::{FAULT_SIGNALS, Outcome};
use gcndbg_passes::{Failure, FailureKind, Name, Refusals, flag_name};

use crate::llc::Llc;
use crate::log::{Log, PassRun, Writer};
use crate::process::{self, Ended, Program};
use crate::{Abort, triton};

/// What LLVM, the C++ library and the loader say when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["LLVM ERROR: out of memory", "std::bad_alloc", "failed to map segment"];
/// The flags that only make a compiler print more.
const PRINTING_FLAGS: [&str; 4] = ["print-after", "print-after-all", "print-module-scope", "debug-only"];
/// A shell exits with this plus the number of the signal that has ended its command.
const SHELL_SIGNAL_BASE: i32 = 128;

pub struct Runner {
    pub llc: Llc,
    /// The arguments that every run has.
    pub arguments: Vec<String>,
    pub opt: Option<Opt>,
    pub input: Vec<u8>,
    /// The input's file name, which stands for `<stdin>` in llc's messages.
    pub input_name: String,
    /// The functions that it defines.
    pub functions: Vec<Name>,
    pub time_limit: Duration,
}

/// The opt that runs `--passes` before llc.
pub struct Opt {
    pub program: Program,
    pub arguments: Vec<String>,
}

/// The further flags of one run.
#[derive(Clone, Default)]
pub struct Flags {
    pub opt: Vec<String>,
    pub llc: Vec<String>,
}

/// One program with its arguments and its input.
struct Invocation<'a> {
    program: &'a Program,
    writer: Writer,
    arguments: Vec<String>,
    input: &'a [u8],
}

type Listener<'a> = &'a mut dyn FnMut(PassRun) -> ControlFlow<()>;

/// What has come of one run of llc.
pub struct Run {
    pub outcome: Outcome,
    /// The pass that was under way when llc died or was stopped.
    pub failed_in: Option<PassRun>,
    /// How many nodes the DAG combiner has visited, if they were counted.
    pub visits: u64,
}

impl Flags {
    /// The same with one more for both programs.
    pub fn with(mut self, flag: &str) -> Self {
        self.opt.push(flag.into());
        self.llc.push(flag.into());
        self
    }

    /// The same with a limit on optional passes, without which a compiler does not number those.
    pub fn numbering(mut self) -> Self {
        for flags in [&mut self.opt, &mut self.llc] {
            if !flags.iter().any(|flag| flag.starts_with("-opt-bisect")) {
                flags.push("-opt-bisect-limit=-1".into());
            }
        }
        self
    }
}

impl From<Flags> for Refusals {
    fn from(Flags { opt, llc }: Flags) -> Self {
        Self { flags: llc, opt_flags: opt, ..Self::default() }
    }
}

impl Runner {
    /// Compiles with these further flags. Shows `listen` each pass that is over, until it breaks off.
    pub fn run(&self, flags: &Flags, mut listen: impl FnMut(PassRun) -> ControlFlow<()>) -> Result<Run, Abort> {
        self.run_both(flags, &mut listen, Self::invoke)
    }

    /// The same for a compilation that is likely to succeed, and whose passes are of no interest.
    pub fn run_quietly(&self, flags: &Flags) -> Result<Run, Abort> {
        self.run_both(flags, &mut |_| ControlFlow::Continue(()), Self::invoke_quietly)
    }

    /// Runs the middle end, and then has `invoke` run llc on its output.
    fn run_both(
        &self,
        flags: &Flags,
        listen: Listener,
        invoke: fn(&Self, &Invocation, Listener) -> Result<Run, Abort>,
    ) -> Result<Run, Abort> {
        let middle_end = self.run_middle_end(flags, listen)?;
        let Ok(Output { code: input, log, .. }) = &middle_end.outcome else { return Ok(middle_end) };
        let arguments = [&self.arguments[..], &flags.llc].concat();
        let mut llc = Invocation { program: &self.llc.program, writer: Writer::Llc, arguments, input };
        // A crash would lose the end of a buffered log.
        if self.llc.is_tritons() && flags.llc.iter().any(|flag| is_printing(flag)) && self.succeeds(&llc) {
            llc.arguments.push(triton::BUFFER_LOG.into());
        }
        let mut run = invoke(self, &llc, listen)?;
        run.outcome.iter_mut().for_each(|output| output.log.insert_str(0, log));
        Ok(run)
    }

    /// Leaves out the lines that tell which pass is under way, since they take longer than the passes do. Only a run that
    /// has failed is repeated with them.
    fn invoke_quietly(&self, llc: &Invocation, listen: Listener) -> Result<Run, Abort> {
        let mut log = Log::new(Writer::Unknown, &self.functions);
        let ended = process::run(llc.program, &llc.arguments, llc.input, self.time_limit, |line| {
            log.read(line, 0..0, &mut Vec::new());
            ControlFlow::Continue(())
        });
        let outcome = match ended {
            Ok(Ended { status: Some(status), output }) if status.success() => {
                Ok(Output { code: output, log: self.messages(&log), ..Output::default() })
            }
            Ok(Ended { status: None, .. }) => Err(self.time_is_up()),
            _ => return self.invoke(llc, listen),
        };
        Ok(Run { outcome, failed_in: None, visits: log.other.visits })
    }

    /// Its output is the module that llc gets.
    pub fn run_middle_end(&self, flags: &Flags, listen: Listener) -> Result<Run, Abort> {
        let Some(Opt { program, arguments }) = &self.opt else {
            let output = Output { code: self.input.clone(), ..Output::default() };
            return Ok(Run { outcome: Ok(output), failed_in: None, visits: 0 });
        };
        let arguments = [&arguments[..], &flags.opt].concat();
        self.invoke(&Invocation { program, writer: Writer::Opt, arguments, input: &self.input }, listen)
    }

    fn invoke(&self, invocation: &Invocation, listen: Listener) -> Result<Run, Abort> {
        let mut arguments = invocation.arguments.clone();
        arguments.extend((invocation.writer == Writer::Llc).then(|| "-debug-pass=Executions".into()));
        let mut log = Log::new(invocation.writer, &self.functions);
        let mut finished = Vec::new();
        let mut has_passes = false;
        let start = Instant::now();
        let mut pass_began = start;
        let ended = process::run(invocation.program, &arguments, invocation.input, self.time_limit, |line| {
            // The dumps are copied, so their places in the log do not matter.
            log.read(line, 0..0, &mut finished);
            if !finished.is_empty() {
                has_passes = true;
                pass_began = Instant::now();
            }
            finished.drain(..).try_for_each(&mut *listen)
        });
        let Ended { status, output } =
            ended.map_err(|error| Abort::bad_input(format!("--llc {}: {error}", self.llc.path)))?;
        let current = log.finish(&mut finished);
        let messages = self.messages(&log);
        let visits = log.other.visits;

        let Some(status) = status else {
            let failure = self.time_is_up().unless_it_hangs(pass_began - start, pass_began.elapsed());
            return Ok(Run { outcome: Err(failure), failed_in: current, visits });
        };
        let _ = finished.drain(..).try_for_each(&mut *listen);
        if status.success() {
            let _ = current.map(listen);
            let output = Output { code: output, log: messages, ..Output::default() };
            return Ok(Run { outcome: Ok(output), failed_in: None, visits });
        }

        let complaint = without_stack_dump(&messages);
        self.require_llvms_fault(status, complaint, invocation)?;
        if current.is_none() && !has_passes && status.signal().is_none() {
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

    fn messages(&self, log: &Log) -> String {
        log.other.messages.replace("<stdin>", &self.input_name)
    }

    fn time_is_up(&self) -> Failure {
        Failure::new(FailureKind::Limit, Failure::time_limit_message("llc", self.time_limit))
    }

    /// Aborts the job if the machine has ended llc, or its crash does not repeat. The next worker then tries again.
    fn require_llvms_fault(&self, status: ExitStatus, complaint: &str, invocation: &Invocation) -> Result<(), Abort> {
        if OUT_OF_MEMORY.iter().any(|words| complaint.contains(words)) {
            return Err(Abort::Exit(SilentExit::OutOfMemory));
        }
        // llc may be wrapped in a script, which reports a signal as its shell does.
        let signal_in_script = status.code().map(|code| code - SHELL_SIGNAL_BASE).filter(|&signal| signal > 0);
        let Some(signal) = status.signal().or(signal_in_script) else { return Ok(()) };
        let is_fault = FAULT_SIGNALS.iter().any(|fault| fault.as_raw() == signal);
        if is_fault && !self.succeeds(invocation) { Ok(()) } else { Err(Abort::Exit(SilentExit::Interrupted)) }
    }

    /// Whether a program succeeds. It is run without the dumps, which take most of the time.
    fn succeeds(&self, Invocation { program, arguments, input, .. }: &Invocation) -> bool {
        let quiet: Vec<_> = arguments.iter().filter(|flag| !is_printing(flag)).collect();
        let ended = process::run(program, &quiet, input, self.time_limit, |_| ControlFlow::Continue(()));
        ended.is_ok_and(|ended| ended.status.is_some_and(|status| status.success()))
    }
}

fn is_printing(flag: &str) -> bool {
    PRINTING_FLAGS.contains(&flag_name(flag))
}

/// llc's messages, up to where it asks for a bug report and prints its own stack.
pub fn without_stack_dump(messages: &str) -> &str {
    let starts = ["PLEASE submit", "Stack dump:"].into_iter().filter_map(|start| messages.find(start));
    messages[..starts.min().unwrap_or(messages.len())].trim()
}
