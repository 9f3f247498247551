//! The debugger. [`App`] holds its state and knows nothing of the terminal; this file connects the two.

mod actions;
mod app;
mod choice;
mod features;
mod job;
mod message;
mod overlays;
mod panes;
mod request;
mod terminal;
mod theme;

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use gcndbg_sessions::{Catalogue, Destination, Investigation, Judge, Recipe, Replay};

pub use actions::keys_as_markdown;
pub use app::App;
pub use choice::pick;
use request::Leave;
use terminal::Screen;

/// How long to wait for a key before the next tick, while there is background work.
const BUSY_TIMEOUT: Duration = Duration::from_millis(4);
/// The same when there is none, and only a signal or a changed file can bring news.
const IDLE_TIMEOUT: Duration = Duration::from_millis(200);

/// How the debugger starts: what the command line says beyond the session.
#[derive(Debug, Default)]
pub struct Startup {
    /// The judge of a bisection that begins at once.
    pub judge: Option<Judge>,
    /// What to tell the user on the first screen, in place of the usual hint.
    pub greeting: Option<String>,
    pub save_as: Option<Destination>,
    pub save_on_exit: bool,
    pub colour: bool,
    pub catalogue: Catalogue,
    /// The file to read again whenever it changes.
    pub watch: Option<Recipe>,
    /// A saved session to go through, one command for each key.
    pub replay: Option<Replay>,
}

/// Runs the debugger to its end. Returns what the user has yet to be told, such as where the session went when the
/// debugger was cut short.
pub fn run(investigation: Investigation, startup: Startup) -> Result<Option<String>> {
    ensure!(
        io::stdout().is_terminal(),
        "the debugger needs a terminal: for text, use a command such as `gcndbg steps FILE`"
    );
    let mut app = App::new(investigation, startup);
    let left = Screen::enter().and_then(|mut screen| interact(&mut app, &mut screen));
    app.stop();
    match left {
        Ok(Some(Leave::Quit)) => Ok(app.close()),
        Ok(Some(Leave::Refuse(reason))) => bail!(reason),
        interrupted => {
            let rescued = app.rescue()?.map(|path| format!("The session is saved in {}", path.display()));
            // A terminal that has closed gives errors, and the news that matters is where the work went.
            if rescued.is_some() { Ok(rescued) } else { Ok(interrupted.map(|_| None)?) }
        }
    }
}

/// The event loop. Returns how the user left, or nothing after a signal.
fn interact(app: &mut App, screen: &mut Screen) -> io::Result<Option<Leave>> {
    let mut stale = true;
    while !screen.was_signalled() {
        stale |= app.tick();
        stale |= app.keep_backup();
        match app.take_leave() {
            Some(Leave::Suspend) => screen.suspend()?,
            Some(leave) => return Ok(Some(leave)),
            None => {}
        }
        if let Some(text) = app.take_clipboard() {
            screen.copy(&text)?;
        }
        if std::mem::take(&mut stale) {
            screen.terminal.draw(|frame| app.draw(frame))?;
        }
        if let Some(event) = screen.next_event(if app.is_busy() { BUSY_TIMEOUT } else { IDLE_TIMEOUT })? {
            app.handle(event);
            stale = true;
        }
    }
    Ok(None)
}
