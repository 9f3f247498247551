//! A line of text to type.

use std::path::PathBuf;

use crossterm::event::{Event, KeyEvent};
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::widgets::Paragraph;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::{Reply, Window};
use crate::text::one_line;

const WIDTH: u16 = 60;

/// The text and its cursor, with the usual keys for editing.
pub struct LineEditor(Input);

impl LineEditor {
    pub fn new(text: &str) -> Self {
        Self(Input::new(one_line(text)))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn handle(&mut self, key: KeyEvent) {
        self.0.handle_event(&Event::Key(key));
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let scroll = self.0.visual_scroll(usize::from(area.width.saturating_sub(1)));
        frame.render_widget(Paragraph::new(self.text()).scroll((0, scroll as u16)), area);
        frame.set_cursor_position((area.x + self.0.visual_cursor().saturating_sub(scroll) as u16, area.y));
    }
}

/// Makes an answer of what was typed.
type Reader<A> = Box<dyn Fn(&str) -> A + Send>;

pub struct Prompt<A> {
    editor: LineEditor,
    answer: Reader<A>,
}

impl<A> Prompt<A> {
    pub fn new(suggestion: &str, answer: Reader<A>) -> Self {
        Self { editor: LineEditor::new(suggestion), answer }
    }
}

impl<A> Window<A> for Prompt<A> {
    fn size(&self) -> Size {
        Size::new(WIDTH, 1)
    }

    fn hint(&self) -> &'static str {
        " Enter accept · ^u clear · Esc cancel "
    }

    fn handle(&mut self, name: &str, key: KeyEvent) -> Reply<A> {
        if name == "Enter" {
            return Reply::Answer((self.answer)(self.editor.text()));
        }
        self.editor.handle(key);
        Reply::Stay
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.editor.draw(frame, area);
    }
}

/// The path that was typed at a prompt. No shell is there to expand `~/`, and people type it all the same.
pub fn typed_path(text: &str) -> PathBuf {
    text.strip_prefix("~/").zip(std::env::home_dir()).map_or(text.into(), |(rest, home)| home.join(rest))
}
