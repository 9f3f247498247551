//! For commands that have something to save or to end when a signal comes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, TERM_SIGNALS};

pub struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub fn watch() -> std::io::Result<Self> {
        let flag = Arc::default();
        for &signal in TERM_SIGNALS.iter().chain(&[SIGHUP]) {
            signal_hook::flag::register(signal, Arc::clone(&flag))?;
        }
        Ok(Self(flag))
    }

    /// For a loop that polls work in the background. It pauses when there was no news.
    pub fn goes_on(&self, had_news: bool) -> bool {
        if !had_news {
            std::thread::sleep(Duration::from_micros(500));
        }
        !self.0.load(Relaxed)
    }
}
