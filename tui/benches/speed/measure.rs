//! Clocks and gauges.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A rival that takes longer is stopped, which understates gcndbg's lead.
const TIMEOUT: Duration = Duration::from_secs(60);
/// No round is begun after this.
const LONGEST_SPELL: Duration = Duration::from_secs(8);

/// The best time of each, in seconds. They take turns for a while, so that a busy spell of the machine slows them
/// alike.
pub fn fastest_of<const N: usize>(work: [&dyn Fn(); N]) -> [f64; N] {
    best_of(15, work)
}

/// The same, in at most this many rounds.
pub fn best_of<const N: usize>(rounds: usize, work: [&dyn Fn(); N]) -> [f64; N] {
    let start = Instant::now();
    let mut best = [f64::INFINITY; N];
    for _ in (0..rounds).take_while(|round| *round == 0 || start.elapsed() < LONGEST_SPELL) {
        best = std::array::from_fn(|index| best[index].min(seconds(work[index])));
    }
    best
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn quiet(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

pub fn run_with_timeout(command: &mut Command) {
    let mut child = command.spawn().unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_micros(500));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
}

/// The sum of the peaks of a command and its children, sampled each millisecond.
pub fn megabytes(command: &mut Command) -> f64 {
    let mut child = command.spawn().unwrap();
    let mut peaks = std::collections::HashMap::new();
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    while child.try_wait().unwrap().is_none() {
        let threads = std::fs::read_dir(format!("/proc/{}/task", child.id())).into_iter().flatten().flatten();
        let children: String = threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
        for id in children.split_whitespace().map(String::from).chain([child.id().to_string()]) {
            let status = read(format!("/proc/{id}/status"));
            let peak =
                status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
            peaks.extend(peak.map(|kilobytes| (id, kilobytes / 1024.0)));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    peaks.values().sum()
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
