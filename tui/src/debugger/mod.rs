//! The debugger. [`App`] holds its state and knows nothing of the terminal; this file connects the two.

mod actions;
mod app;
mod bisect;
mod blame;
mod check;
mod choice;
mod compilers;
mod errand;
mod export;
mod find;
mod follow;
mod input;
mod navigate;
mod overlays;
mod panes;
mod perform;
mod reload;
mod replay;
mod saving;
mod screen;
mod terminal;
mod theme;
mod workarounds;

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use gcndbg_sessions::{Catalogue, Destination, Investigation, Judge, Recipe, Replay};

pub use actions::keys_as_markdown;
pub use app::App;
use app::Leave;
pub use choice::pick;
use terminal::Screen;

/// How long to wait for a key before looking for news: briefly while there is work, and otherwise for signals alone.
const BUSY_PATIENCE: Duration = Duration::from_millis(4);
const IDLE_PATIENCE: Duration = Duration::from_millis(200);

/// What the command line says beyond the session.
#[derive(Debug, Default)]
pub struct Launch {
    /// Begins a bisection at once.
    pub judge: Option<Judge>,
    /// Takes the place of the first hint.
    pub greeting: Option<String>,
    pub save_as: Option<Destination>,
    pub save_on_exit: bool,
    pub colour: bool,
    pub catalogue: Catalogue,
    /// The file to read again whenever it changes.
    pub watch: Option<Recipe>,
    /// To be watched, action by action.
    pub replay: Option<Replay>,
}

/// Returns what the user has yet to be told, such as where the session went when the debugger was cut short.
pub fn run(investigation: Investigation, launch: Launch) -> Result<Option<String>> {
    ensure!(
        io::stdout().is_terminal(),
        "the debugger needs a terminal: for text, use a command such as `gcndbg steps FILE`"
    );
    let mut app = App::new(investigation, launch);
    let left = Screen::enter().and_then(|mut screen| interact(&mut app, &mut screen));
    app.investigation.stop();
    match left {
        Ok(Some(Leave::Quit)) => {
            app.discard_backup();
            Ok(app.parting_words)
        }
        Ok(Some(Leave::Refuse(reason))) => bail!(reason),
        interrupted => {
            let rescued = app.rescue()?.map(|path| format!("The session is saved in {}", path.display()));
            // A terminal that has closed gives errors, and the news that matters is where the work went.
            if rescued.is_some() { Ok(rescued) } else { Ok(interrupted.map(|_| None)?) }
        }
    }
}

/// Returns how the user left, or nothing after a signal.
fn interact(app: &mut App, screen: &mut Screen) -> io::Result<Option<Leave>> {
    let mut stale = true;
    while !screen.was_signalled() {
        stale |= app.tick();
        stale |= app.keep_backup();
        match app.leave.take() {
            Some(Leave::Suspend) => screen.suspend()?,
            Some(leave) => return Ok(Some(leave)),
            None => {}
        }
        app.take_clipboard().into_iter().try_for_each(|text| screen.copy(&text))?;
        if std::mem::take(&mut stale) {
            screen.terminal.draw(|frame| app.draw(frame))?;
        }
        if let Some(event) = screen.next_event(if app.is_busy() { BUSY_PATIENCE } else { IDLE_PATIENCE })? {
            app.handle(event);
            stale = true;
        }
    }
    Ok(None)
}
