//! One module with one set of options, and the workers that compile it.

use std::io::{self, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gcndbg_passes::{Failure, FailureKind, Options, Source, Tick, Toggles};

use crate::checkpoints::{Checkpoint, Checkpoints};
use crate::death::{self, Relay};
use crate::protocol::{Conclusion, Event, Goal, Job, Output, Rejection, Request, WORKER_ARGUMENT};
use crate::{Cancel, lock, wire};

/// The most events between two [`Event::Pause`]. The debugger takes in such a batch in well under a frame.
const MOST_EVENTS_UNPAUSED: usize = 2048;

/// How to start a worker, and how long it may take.
#[derive(Debug, Clone)]
pub struct Worker {
    pub executable: PathBuf,
    pub time_limit: Duration,
}

impl Worker {
    /// A worker that is this very binary, started again.
    pub fn own_binary(time_limit: Duration) -> Self {
        // This path still leads to the running binary after that has been replaced on disk.
        Self { executable: "/proc/self/exe".into(), time_limit }
    }
}

/// The code, or LLVM's failure. That is a result like any other, unlike an [`Error`].
pub type Outcome = Result<Output, Failure>;

/// Why a job has no outcome.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("cannot run the compiler's worker process: {0}")]
    Worker(#[from] io::Error),
    #[error("cancelled")]
    Cancelled,
}

/// Runs jobs on one module with one set of options. They share the checkpoints that its recording has left.
pub struct Compiler {
    worker: Worker,
    source: Arc<Source>,
    options: Options,
    isolated: Option<String>,
    checkpoints: Mutex<Checkpoints>,
    /// The latest failure that came of a kill or a limit.
    disturbance: Mutex<Option<Failure>>,
}

/// What has come of one worker.
enum WorkerEnd {
    Concluded(Box<Outcome>),
    /// It has exited or been killed without a conclusion.
    Died(ExitStatus),
}

impl Compiler {
    pub fn new(worker: Worker, source: Arc<Source>, options: Options) -> Self {
        Self { worker, source, options, isolated: None, checkpoints: Mutex::default(), disturbance: Mutex::default() }
    }

    /// A compiler of only the kernels that have this name. See [`Request::isolated`].
    pub fn isolating(&self, kernels: &str) -> Self {
        let whole = Self::new(self.worker.clone(), Arc::clone(&self.source), self.options.clone());
        Self { isolated: Some(kernels.into()), ..whole }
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

    /// The latest failure since the last call that came of a kill or a limit. After one, an answer that rests on
    /// several jobs is in doubt.
    pub fn take_disturbance(&self) -> Option<Failure> {
        lock(&self.disturbance).take()
    }

    /// Compiles from the start, in a new worker. One that is killed is replaced.
    pub fn run(&self, job: Job, cancel: &Cancel, listen: impl FnMut(Event)) -> Result<Outcome, Error> {
        self.run_with_retries(job, cancel, &mut Relay::new(listen))
    }

    fn run_with_retries(
        &self,
        job: Job,
        cancel: &Cancel,
        relay: &mut Relay<impl FnMut(Event)>,
    ) -> Result<Outcome, Error> {
        let request = Request {
            source: Source::clone(&self.source),
            options: self.options.clone(),
            isolated: self.isolated.clone(),
            job,
        };
        let mut deaths = Vec::new();
        loop {
            relay.restart();
            match self.run_worker(&request, cancel, |event| relay.pass_on(event))? {
                WorkerEnd::Concluded(outcome) => return Ok(self.annotate(*outcome)),
                WorkerEnd::Died(status) => deaths.push(status),
            }
            if let Some(failure) = death::failure(&deaths, request.job.time_limit) {
                return Ok(self.annotate(Err(failure)));
            }
            if let Goal::Record { .. } = request.job.goal {
                self.release_checkpoints();
            }
        }
    }

    /// Adds advice to a failure, and remembers one that came of a kill or a limit.
    fn annotate(&self, outcome: Outcome) -> Outcome {
        outcome.map_err(|failure| {
            let failure = failure.with_advice(&self.source);
            if matches!(failure.kind, FailureKind::Killed | FailureKind::Limit) {
                *lock(&self.disturbance) = Some(failure.clone());
            }
            failure
        })
    }

    /// Starts one worker on the request, and keeps the checkpoints that it leaves.
    fn run_worker(
        &self,
        request: &Request,
        cancel: &Cancel,
        mut listen: impl FnMut(Event),
    ) -> Result<WorkerEnd, Error> {
        let (connection, theirs) = UnixStream::pair()?;
        let (descriptors, their_descriptors) = UnixStream::pair()?;
        let mut command = Command::new(&self.worker.executable);
        command
            .arg0("gcndbg")
            .arg(WORKER_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(OwnedFd::from(their_descriptors));
        // In its own group, a worker is not hit by Ctrl-C and mistaken for a crash.
        let mut child = BackgroundChild(Some(command.process_group(0).spawn()?));
        drop(command);

        let outcome = exchange(connection, request, cancel, |event| match event {
            Event::Checkpoint { tick, spent } => {
                // Without the checkpoint, later jobs are only slower.
                if let Ok(socket) = wire::receive_descriptor(&descriptors) {
                    lock(&self.checkpoints).add(Checkpoint { tick, spent, socket });
                }
            }
            event => listen(event),
        });
        match outcome? {
            Some(outcome) => Ok(WorkerEnd::Concluded(outcome.into())),
            None => Ok(WorkerEnd::Died(child.0.take().expect("it has not been reaped").wait()?)),
        }
    }

    /// Compiles from the last checkpoint at or before `same_until`, or from the start if there is none. Up to that
    /// moment the job must do just what the recording did.
    pub fn resume(
        &self,
        job: Job,
        same_until: Tick,
        cancel: &Cancel,
        listen: impl FnMut(Event),
    ) -> Result<Outcome, Error> {
        let (connection, theirs) = UnixStream::pair()?;
        let checkpoint = lock(&self.checkpoints).before(same_until);
        let mut relay = Relay::new(listen);
        if checkpoint.is_some_and(|checkpoint| wire::send_descriptor(&checkpoint.socket, theirs).is_ok())
            && let Some(outcome) = exchange(connection, &job, cancel, |event| relay.pass_on(event))?
        {
            return Ok(self.annotate(outcome));
        }
        self.run_with_retries(job, cancel, &mut relay)
    }
}

/// Sends a request, and passes on the events up to the conclusion. Returns nothing if the worker dies before that.
fn exchange(
    connection: UnixStream,
    request: &impl serde::Serialize,
    cancel: &Cancel,
    mut listen: impl FnMut(Event),
) -> Result<Option<Outcome>, Error> {
    let died = || if cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(None) };
    let connection = Arc::new(connection);
    cancel.watch(&connection)?;
    let mut buffer = Vec::new();
    wire::encode(request, &mut buffer);
    if (&*connection).write_all(&buffer).is_err() {
        return died();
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
            Ok(Event::Done(Conclusion::Compiled(output))) => return Ok(Some(Ok(output))),
            Ok(Event::Done(Conclusion::Failed(failure))) => return Ok(Some(Err(failure))),
            Ok(Event::Done(Conclusion::Rejected(rejection))) => return Err(rejection.into()),
            Ok(event) => listen(event),
            Err(_) => return died(),
        }
    }
}

/// A worker's process. When dropped, it is waited for on another thread, since freeing its memory takes a while.
struct BackgroundChild(Option<Child>);

impl Drop for BackgroundChild {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            std::thread::spawn(move || child.wait());
        }
    }
}
