//! Takes over the terminal, and gives it back on every way out: a return, an error, a panic or a signal.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

pub struct Screen {
    pub terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    signalled: Arc<AtomicBool>,
}

/// The terminal's keys and clicks. One thread reads the terminal for all screens, so that none takes a key that is
/// meant for the next. Once the terminal has closed, crossterm never returns, so the thread that watches for signals
/// must not call it.
static EVENTS: LazyLock<Mutex<Receiver<io::Result<Event>>>> = LazyLock::new(|| {
    let (sender, events) = mpsc::channel();
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    Mutex::new(events)
});

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let signalled = Arc::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&signalled))?;
        }
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // After a panic in another thread, the debugger would wait for it forever.
            std::process::exit(101);
        }));
        let screen = Self { terminal: new_terminal()?, signalled };
        take_over()?;
        Ok(screen)
    }

    pub fn next_event(&self, timeout: Duration) -> io::Result<Option<Event>> {
        EVENTS.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(timeout).ok().transpose()
    }

    /// Asks the terminal to fill the clipboard, which works over ssh too.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn was_signalled(&self) -> bool {
        self.signalled.load(Ordering::Relaxed)
    }

    /// Stops, as Ctrl-Z does outside raw mode, and returns once the shell has resumed the process.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        signal_hook::low_level::raise(SIGTSTP)?;
        self.terminal = new_terminal()?;
        take_over()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn new_terminal() -> io::Result<Terminal<CrosstermBackend<BufWriter<Stdout>>>> {
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))
}

fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)
}

fn restore() {
    // These fail only when the terminal is gone.
    let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = disable_raw_mode();
}
