//! Paused copies of the worker, from which later jobs carry on.
//!
//! A checkpoint is a fork that waits on a socket of its own. For each connection that the driver sends it, it forks
//! again. That copy reads a job and returns into LLVM, in the middle of the compilation. The checkpoint exits when its
//! socket closes.

#![allow(unsafe_code, reason = "fork has no safe interface")]

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

use gcndbg_driver::protocol::{Event, Job};
use gcndbg_driver::wire;
use gcndbg_passes::Tick;

use super::{flush, or_exit, send, signals};

/// The socket over which each checkpoint's own socket is sent to the driver.
static DESCRIPTOR_SOCKET: OnceLock<OwnedFd> = OnceLock::new();

/// Saves the socket that arrives as standard output, before that is given over to LLVM.
pub fn keep_descriptor_socket() -> io::Result<()> {
    let _ = DESCRIPTOR_SOCKET.set(io::stdout().as_fd().try_clone_to_owned()?);
    Ok(())
}

/// Leaves a checkpoint, and returns `None`. For each job that resumes from here, it returns again in a new process.
pub fn leave_checkpoint(tick: Tick) -> Option<Job> {
    // A checkpoint only saves time, so a machine that is short of descriptors or processes does without.
    let (ours, theirs) = UnixStream::pair().ok()?;
    flush();
    if fork()? == Side::Parent {
        wire::send_descriptor(DESCRIPTOR_SOCKET.get()?, theirs).ok()?;
        send(&Event::Checkpoint { tick, spent: signals::time_spent() });
        return None;
    }

    drop(theirs);
    // This also lets go of the recording's socket, whose reader must see it close when the recording dies.
    or_exit(rustix::stdio::dup2_stdin(ours));
    loop {
        let connection = or_exit(wire::receive_descriptor(rustix::stdio::stdin()));
        if or_exit(fork().ok_or(())) == Side::Child {
            or_exit(rustix::stdio::dup2_stdin(connection));
            let job: Job = super::read_request();
            signals::limit_time(job.time_limit);
            return Some(job);
        }
    }
}

/// Which of the two processes a fork has returned in.
#[derive(PartialEq)]
pub enum Side {
    Parent,
    Child,
}

pub fn fork() -> Option<Side> {
    // SAFETY: The worker has one thread, so the child is a whole copy of it.
    match unsafe { libc::fork() } {
        -1 => None,
        0 => Some(Side::Child),
        _ => Some(Side::Parent),
    }
}
