//! A worker that ends without a conclusion: whether to start another, and which of that one's events are new.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use gcndbg_passes::{Failure, FailureKind};
use rustix::process::Signal;

use crate::protocol::{Event, SilentExit};

/// The signals that a process brings on itself, by crashing.
pub const FAULT_SIGNALS: [Signal; 6] =
    [Signal::SEGV, Signal::BUS, Signal::ILL, Signal::FPE, Signal::TRAP, Signal::ABORT];

/// How many workers may die on one job. Another may well live, if the first was killed.
const MOST_DEATHS: usize = 3;

/// The failure to report for a job whose workers have ended in these ways. Nothing if another worker is worth starting.
pub fn failure(deaths: &[ExitStatus], time_limit: Duration) -> Option<Failure> {
    let last = deaths.last()?;
    let is_crash = |status: &ExitStatus| {
        status.code() == Some(SilentExit::Crashed as i32)
            || FAULT_SIGNALS.iter().any(|signal| status.signal() == Some(signal.as_raw()))
    };
    if last.code() == Some(SilentExit::OutOfTime as i32) {
        let message = Failure::time_limit_message("LLVM", time_limit);
        return Some(Failure::new(FailureKind::Limit, message).unless_it_hangs(time_limit, Duration::ZERO));
    }
    if deaths.len() < MOST_DEATHS {
        return None;
    }
    if deaths.iter().all(is_crash) {
        return Some(Failure::new(FailureKind::Signal, "LLVM crashed, and left no way to say where"));
    }
    let how = match last.signal() {
        Some(signal) => format!("was killed by signal {signal}, as happens when the machine is out of memory"),
        None if last.code() == Some(SilentExit::OutOfMemory as i32) => "ran out of memory".into(),
        None => "was killed, or could not be started".into(),
    };
    Some(Failure::new(FailureKind::Killed, format!("the compiler's process {how}. It was tried {MOST_DEATHS} times")))
}

/// Passes on the events of one job. A compilation is deterministic, so those of a worker that died are not passed on
/// again when the next repeats them.
pub struct Relay<L> {
    listen: L,
    /// How many events the listener has had.
    passed_on: usize,
    /// How many events the present worker has sent.
    heard: usize,
}

impl<L: FnMut(Event)> Relay<L> {
    pub fn new(listen: L) -> Self {
        Self { listen, passed_on: 0, heard: 0 }
    }

    /// Is told that a new worker begins the job from its start.
    pub fn restart(&mut self) {
        self.heard = 0;
    }

    pub fn pass_on(&mut self, event: Event) {
        if !matches!(event, Event::Pause | Event::Prepared(_)) {
            self.heard += 1;
            if self.heard <= self.passed_on {
                return;
            }
            self.passed_on = self.heard;
        }
        (self.listen)(event)
    }
}
