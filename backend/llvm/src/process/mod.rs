//! The worker as a process: its socket, its signals and its forks. This module knows nothing of what is compiled.

mod checkpoint;
mod outbox;
mod scout;
mod signals;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;

use gcndbg_driver::protocol::{Conclusion, Event, SilentExit};
use gcndbg_driver::wire;
use serde::de::DeserializeOwned;

pub use checkpoint::leave_checkpoint;
pub use outbox::{flush, send, with_fences};
pub use scout::{Scout, send_scout};
pub use signals::{await_children, exit, exit_if_out_of_memory, limit_time, time_spent};

/// Takes over the process, and reads the request.
pub fn start<T: DeserializeOwned>() -> T {
    let _ = rustix::thread::set_name(c"gcndbg-worker");
    or_exit(checkpoint::keep_descriptor_socket());
    signals::install();
    read_request()
}

/// Sends standard output and standard error to a new file in memory, so that nothing LLVM prints reaches the terminal.
fn begin_log() {
    let log = or_exit(rustix::fs::memfd_create(c"log", rustix::fs::MemfdFlags::CLOEXEC));
    or_exit(rustix::stdio::dup2_stdout(&log).and(rustix::stdio::dup2_stderr(&log)));
}

fn read_request<T: DeserializeOwned>() -> T {
    begin_log();
    let mut socket = File::from(or_exit(io::stdin().as_fd().try_clone_to_owned()));
    or_exit(wire::decode(&mut socket, &mut Vec::new()))
}

/// What LLVM has printed.
pub fn log() -> String {
    let mut file = File::from(or_exit(rustix::stdio::stderr().try_clone_to_owned()));
    let mut bytes = Vec::new();
    or_exit(file.rewind().and_then(|()| file.read_to_end(&mut bytes)));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Sends the last event, and exits.
pub fn conclude(conclusion: Conclusion) -> ! {
    send(&Event::Done(conclusion));
    flush();
    scout::report_the_end();
    exit(SilentExit::Interrupted)
}

/// Unwraps the result of a system call, or exits. These fail when the debugger has gone, and then there is no one to
/// tell.
fn or_exit<T, E>(result: Result<T, E>) -> T {
    result.unwrap_or_else(|_| exit(SilentExit::Interrupted))
}
