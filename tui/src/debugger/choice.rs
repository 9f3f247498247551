//! A choice from a list, before there is anything to debug.

use std::io;

use crossterm::event::{Event, KeyEvent, KeyEventKind};

use super::overlays::{Item, Overlay, Reply};
use super::terminal::Screen;
use super::{IDLE_TIMEOUT, theme};

/// Lets the user choose a label, and returns its position. Nothing if the user backs out.
pub fn pick(title: &str, labels: &[String], has_colour: bool) -> io::Result<Option<usize>> {
    let items = labels.iter().enumerate().map(|(position, label)| Item::new(label, "", position));
    let mut overlay = Overlay::pick(title, items.collect());
    let mut screen = Screen::enter()?;
    while !screen.was_signalled() {
        overlay.find_best(&Default::default());
        screen.terminal.draw(|frame| {
            overlay.draw(frame);
            if !has_colour {
                theme::remove_colour(frame.buffer_mut());
            }
        })?;
        let key = match screen.next_event(IDLE_TIMEOUT)? {
            Some(Event::Key(key)) if key.kind != KeyEventKind::Release => Some(key),
            Some(Event::Mouse(mouse)) => overlay.key_for(mouse).map(KeyEvent::from),
            _ => None,
        };
        match key.map(|key| overlay.handle(key)) {
            Some(Reply::Answer(position)) => return Ok(Some(position)),
            Some(Reply::Close) => break,
            Some(Reply::Stay) | None => {}
        }
    }
    Ok(None)
}
