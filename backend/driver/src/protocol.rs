//! What a worker is asked and what it answers.
//!
//! A new worker reads a [`Request`] from its standard input, which is a socket, and writes [`Event`]s back until it is
//! done. Along the way it may leave checkpoints: paused copies of itself. It sends a socket to each over its standard
//! output. A checkpoint that is sent a socket forks, and the copy reads a [`Job`] there and carries on compiling.

use std::borrow::Cow;
use std::time::Duration;

use gcndbg_isa::Encoded;
use gcndbg_passes::ir::{Module, Unit};
use gcndbg_passes::runnable::{InstructionForm, Runnable};
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{Failure, Name, Options, Record, Refusals, Snapshot, Source, Tick, Toggles};
use serde::{Deserialize, Serialize};

pub use crate::target::Target;

/// The argument that makes the binary a worker.
pub const WORKER_ARGUMENT: &str = "--worker";

/// All that a new worker needs. One that resumes from a checkpoint needs only the job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub source: Source,
    pub options: Options,
    /// Names the kernels that the linked LLVM is to compile without the others. It refuses where that may change their code.
    pub isolated: Option<String>,
    pub job: Job,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub goal: Goal,
    pub toggles: Toggles,
    /// Processor time for the whole compilation.
    pub time_limit: Duration,
}

/// What a job is to give.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// The input as data. Nothing is compiled.
    Read,
    /// The module as the backend would get it, as text.
    Text,
    /// The text of all inline assembly in the input. Nothing is compiled.
    InlineAssembly,
    Assembly,
    /// The assembly. As soon as this function has been printed, the part so far is sent as [`Event::Emitted`].
    Preview(Name),
    /// An object file.
    Object,
    /// The assembly, and every step on the way.
    Record {
        checkpoints: bool,
    },
    /// A recording for tests to check. LLVM's own DAG is sent as a [`Walk`] after each phase and, if asked, each
    /// rewrite.
    Audit {
        rewrites: bool,
    },
    /// The program at each of these moments, which are in order. Each begins or ends a pass or a GlobalISel combine.
    Inspect {
        ticks: Vec<Tick>,
        structured: bool,
    },
    /// The program at the end of a step, to be run. Machine IR comes with the lowered instructions of these forms too.
    Examine {
        tick: Tick,
        /// The other kernels are left out of IR.
        kernel: Name,
        forms: Vec<InstructionForm>,
    },
    /// Runs LLVM's verifiers after each pass, and fails at the first complaint.
    Verify,
    /// The assembly, and where each of its instructions came from.
    Trace,
    /// Puts some code through LLVM's assembler and disassembler. The request's module is not read.
    Encode(MachineCode),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum MachineCode {
    Assembly {
        text: String,
        triple: String,
        processor: String,
        wave_size: usize,
    },
    /// An ELF file, which says itself what it is for.
    Object(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Event {
    /// The module has been read, and is about to be compiled for this target.
    Prepared(Target),
    /// The answer to [`Goal::Read`].
    Unit(Box<Unit>),
    Record(Record),
    /// The worker has left a checkpoint at this moment, after this much processor time.
    Checkpoint {
        tick: Tick,
        spent: Duration,
    },
    /// One answer to [`Goal::Inspect`].
    Snapshot(Snapshot),
    /// The answer to [`Goal::Examine`], for IR.
    Module(Module),
    Runnable(Box<Runnable>),
    Trace(Trace),
    Encoded(Box<Encoded>),
    /// The assembly so far.
    Emitted(String),
    /// LLVM's DAG as the step that has just ended left it.
    Walk(Walk),
    /// No worker sends this. The driver puts it where the events that have arrived so far end.
    Pause,
    /// The last event, unless the worker is killed.
    Done(Conclusion),
}

/// How a job has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Conclusion {
    Compiled(Output),
    Failed(Failure),
    Rejected(Rejection),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// Assembly text or an object file.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// What LLVM wrote to standard error.
    pub log: String,
    /// The skips that turned nothing off.
    pub unmatched: Vec<String>,
    /// The workarounds that found nothing to act on.
    pub idle: Vec<String>,
    /// The kernels that LLVM has deleted, since the subtarget cannot run them.
    pub deleted: Vec<String>,
    /// What was turned off, in a form that a stock LLVM can be told.
    pub refusals: Refusals,
}

impl Output {
    /// A warning for each toggle that did nothing, and for each kernel that is gone.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let skips =
            self.unmatched.iter().map(|id| format!("{id} is turned off, but this compilation does not come to it"));
        let idle = self.idle.iter().map(|name| format!("the workaround {name} matches nothing in this compilation"));
        skips.chain(idle).chain(self.deleted.iter().map(|name| Self::why_deleted(name)))
    }

    pub fn why_deleted(kernel: &str) -> String {
        format!(
            "LLVM has deleted @{kernel}, whose target-features ask for a feature or a wave size that the subtarget lacks: \
             remove that, or choose another -mcpu"
        )
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.code)
    }
}

/// The exit statuses of a worker that cannot send a conclusion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SilentExit {
    /// Its reader has gone, or a process that it relies on was killed.
    Interrupted = 0,
    /// LLVM has crashed and left too much broken to say where.
    Crashed = 3,
    OutOfTime = 4,
    OutOfMemory = 5,
}

/// Why a compilation could not begin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    BadInput(String),
    #[error("no subtarget is given, and the module names none: choose one, as in -mcpu=gfx1030")]
    NoSubtarget { subtargets: Vec<String> },
}

/// A DAG as LLVM itself prints it, read without the recorder's help.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Walk {
    pub nodes: Vec<WalkedNode>,
    /// The root's address and result.
    pub root: (usize, u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WalkedNode {
    pub address: usize,
    pub opcode: String,
    pub types: String,
    /// The flags and the details.
    pub details: String,
    pub divergent: bool,
    pub operands: Vec<(usize, u32)>,
}
