//! For commands that have something to save or to end when a signal comes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, TERM_SIGNALS};

pub struct Interruption {
    has_come: Arc<AtomicBool>,
    /// Once it is set, a signal ends the process again.
    is_dropped: Arc<AtomicBool>,
}

impl Interruption {
    pub fn watch() -> std::io::Result<Self> {
        let interruption = Self { has_come: Arc::default(), is_dropped: Arc::default() };
        for &signal in TERM_SIGNALS.iter().chain(&[SIGHUP]) {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&interruption.is_dropped))?;
            signal_hook::flag::register(signal, Arc::clone(&interruption.has_come))?;
        }
        Ok(interruption)
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Relaxed)
    }

    /// For a loop that polls work in the background. It pauses when there was no news.
    pub fn goes_on(&self, had_news: bool) -> bool {
        if !had_news {
            std::thread::sleep(Duration::from_micros(500));
        }
        !self.has_come()
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.is_dropped.store(true, Relaxed);
    }
}
