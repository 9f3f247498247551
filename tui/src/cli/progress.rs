//! The line with which a command that takes over a second tells a terminal that it is still at work.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(1);
const ERASE_LINE: &str = "\r\x1b[K";

static LINE: Mutex<Line> = Mutex::new(Line { is_shown: false, has_ended: false, count: None });

/// Says how much of how much is done, if that is known by now.
type Count = Box<dyn Fn() -> Option<String> + Send>;

pub struct Line {
    is_shown: bool,
    has_ended: bool,
    count: Option<Count>,
}

/// From now on, shows this activity with the time that it has taken.
pub fn start(activity: &'static str) {
    if !io::stderr().is_terminal() {
        return;
    }
    let began = Instant::now();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            let mut line = lock();
            if line.has_ended {
                return;
            }
            let count =
                line.count.as_ref().and_then(|count| count()).map_or(String::new(), |count| format!(", {count}"));
            _ = write!(io::stderr(), "{ERASE_LINE}{activity}… {} s{count}", began.elapsed().as_secs());
            line.is_shown = true;
        }
    });
}

pub fn count_with(count: impl Fn() -> Option<String> + Send + 'static) {
    lock().count = Some(Box::new(count));
}

/// Takes the line off the screen for as long as the result is kept.
pub fn pause() -> MutexGuard<'static, Line> {
    let mut line = lock();
    if std::mem::take(&mut line.is_shown) {
        _ = write!(io::stderr(), "{ERASE_LINE}");
    }
    line
}

/// Takes it off for good.
pub fn end() {
    pause().has_ended = true;
}

fn lock() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}
