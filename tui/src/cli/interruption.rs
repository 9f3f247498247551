//! Catches Ctrl-C and other signals that would end the process, for commands that must save or stop something first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, TERM_SIGNALS};

/// While it lives, such a signal only sets a flag.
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

    /// Whether a loop that polls work in the background should go on. It pauses a moment if the last poll brought
    /// nothing.
    pub fn goes_on(&self, had_update: bool) -> bool {
        if !had_update {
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
