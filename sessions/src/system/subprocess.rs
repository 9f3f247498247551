//! Runs another program so that neither it nor its temporary folder outlives gcndbg, even after a kill.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// A script that waits for the end of its input, which comes only when gcndbg dies. It then kills the process group
/// `$1` and removes the folder `$2`.
const WATCHDOG: &str = r#"read -r _; kill -KILL "-$1"; rm -rf -- "$2""#;

struct Watchdog(Child);

impl Drop for Watchdog {
    fn drop(&mut self) {
        // It may be gone already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs the command to its end. If `must_stop` says so first, this kills it with all that it has started, and returns
/// `None`.
pub fn run(command: &mut Command, folder: &Path, must_stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    // In a group of its own it can be ended whole, and Ctrl-C does not reach it and pass for its answer.
    let mut child = command.stdin(Stdio::null()).process_group(0).spawn()?;
    let mut watchdog = Command::new("sh");
    watchdog.args(["-c", WATCHDOG, "sh", &child.id().to_string()]).arg(folder);
    watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let _watchdog = Watchdog(watchdog.spawn()?);
    let mut pause = Duration::from_micros(200);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if must_stop() {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            return child.wait().map(|_| None);
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.1).min(Duration::from_millis(20));
    }
}
