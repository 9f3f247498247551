//! One module with one set of options, and the workers that compile it.

use std::io::{self, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gcndbg_passes::{Failure, FailureKind, Options, Source, Tick, Toggles};

use crate::checkpoints::{Checkpoint, Checkpoints};
use crate::protocol::{Conclusion, Event, Goal, Job, Output, Rejection, Request, WORKER_ARGUMENT};
use crate::{Cancel, lock, wire};

/// A listener that works in batches gets them in a size that takes well under a frame.
const MOST_EVENTS_UNPAUSED: usize = 2048;

/// How to start a worker, and how long it may take.
#[derive(Debug, Clone)]
pub struct Worker {
    pub executable: PathBuf,
    pub time_limit: Duration,
}

impl Worker {
    pub fn own_binary(time_limit: Duration) -> Self {
        // This path still leads to the running binary after that has been replaced on disk.
        Self { executable: "/proc/self/exe".into(), time_limit }
    }
}

/// LLVM's failure is a result like any other.
pub type Outcome = Result<Output, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("cannot run the compiler's worker process: {0}")]
    Worker(#[from] io::Error),
    #[error("cancelled")]
    Cancelled,
}

/// Jobs on one `Compiler` share the checkpoints that its recording left.
pub struct Compiler {
    worker: Worker,
    source: Arc<Source>,
    options: Options,
    checkpoints: Mutex<Checkpoints>,
}

impl Compiler {
    pub fn new(worker: Worker, source: Arc<Source>, options: Options) -> Self {
        Self { worker, source, options, checkpoints: Mutex::default() }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn job(&self, goal: Goal, toggles: Toggles) -> Job {
        Job { goal, toggles, time_limit: self.worker.time_limit }
    }

    pub fn has_checkpoints(&self) -> bool {
        !lock(&self.checkpoints).is_empty()
    }

    /// Lets the paused workers exit.
    pub fn release_checkpoints(&self) {
        *lock(&self.checkpoints) = Checkpoints::default();
    }

    /// Compiles from the start, in a new worker.
    pub fn run(&self, job: Job, cancel: &Cancel, mut listen: impl FnMut(Event)) -> Result<Outcome, Error> {
        let (connection, theirs) = UnixStream::pair()?;
        let (descriptors, their_descriptors) = UnixStream::pair()?;
        let mut command = Command::new(&self.worker.executable);
        command
            .arg0("gcndbg")
            .arg(WORKER_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(OwnedFd::from(their_descriptors));
        // In its own group, a worker is not hit by Ctrl-C and mistaken for a crash.
        let child = Reaped(Some(command.process_group(0).spawn()?));
        drop(command);

        let request = Request { source: Source::clone(&self.source), options: self.options.clone(), job };
        let outcome = converse(connection, &request, cancel, |event| match event {
            Event::Checkpoint { tick, spent } => {
                // Without the checkpoint, later jobs are only slower.
                if let Ok(socket) = wire::receive_descriptor(&descriptors) {
                    lock(&self.checkpoints).add(Checkpoint { tick, spent, socket });
                }
            }
            event => listen(event),
        });
        drop(child);
        Ok(outcome?.map_err(|failure| failure.advised(&self.source)))
    }

    /// Compiles from the last checkpoint at or before `same_until`. Up to that moment the job must do just what the
    /// recording did.
    pub fn resume(
        &self,
        job: Job,
        same_until: Tick,
        cancel: &Cancel,
        listen: impl FnMut(Event),
    ) -> Result<Outcome, Error> {
        let (connection, theirs) = UnixStream::pair()?;
        let checkpoint = lock(&self.checkpoints).before(same_until);
        match checkpoint.filter(|checkpoint| wire::send_descriptor(&checkpoint.socket, theirs).is_ok()) {
            Some(_) => converse(connection, &job, cancel, listen),
            None => self.run(job, cancel, listen),
        }
    }
}

fn converse(
    connection: UnixStream,
    request: &impl serde::Serialize,
    cancel: &Cancel,
    mut listen: impl FnMut(Event),
) -> Result<Outcome, Error> {
    let connection = Arc::new(connection);
    cancel.watch(&connection)?;
    let mut buffer = Vec::new();
    wire::encode(request, &mut buffer);
    if let Err(error) = (&*connection).write_all(&buffer) {
        return Err(if cancel.is_cancelled() { Error::Cancelled } else { error.into() });
    }
    let mut reader = BufReader::with_capacity(1 << 16, &*connection);
    let mut unpaused = 0;
    loop {
        unpaused += 1;
        if reader.buffer().is_empty() || unpaused == MOST_EVENTS_UNPAUSED {
            unpaused = 0;
            listen(Event::Pause);
        }
        match wire::decode(&mut reader, &mut buffer) {
            Ok(Event::Done(Conclusion::Compiled(output))) => return Ok(Ok(output)),
            Ok(Event::Done(Conclusion::Failed(failure))) => return Ok(Err(failure)),
            Ok(Event::Done(Conclusion::Rejected(rejection))) => return Err(rejection.into()),
            Ok(event) => listen(event),
            Err(_) if cancel.is_cancelled() => return Err(Error::Cancelled),
            Err(_) => {
                let message = "the compiler's process ended without a word: it was killed, or it ran out of memory";
                return Ok(Err(Failure::new(FailureKind::Signal, message)));
            }
        }
    }
}

/// A worker that is waited for in the background, since freeing its memory takes a while.
struct Reaped(Option<Child>);

impl Drop for Reaped {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            std::thread::spawn(move || child.wait());
        }
    }
}
