//! A line of text to type.

use crossterm::event::{Event, KeyEvent};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::Paragraph;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::{Effect, Window};
use crate::text::one_line;

const WIDTH: u16 = 60;

pub struct Prompt(Input);

impl Prompt {
    pub fn new(suggestion: &str) -> Self {
        Self(Input::new(one_line(suggestion)))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }
}

impl Window for Prompt {
    fn size(&self) -> (u16, u16) {
        (WIDTH, 1)
    }

    fn hint(&self) -> &'static str {
        " Enter accept · ^u clear · Esc cancel "
    }

    fn handle(&mut self, name: &str, key: KeyEvent) -> Effect {
        if name == "Enter" {
            return Effect::Answer(self.text().into());
        }
        self.0.handle_event(&Event::Key(key));
        Effect::None
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let scroll = self.0.visual_scroll(usize::from(area.width.saturating_sub(1)));
        frame.render_widget(Paragraph::new(self.text()).scroll((0, scroll as u16)), area);
        frame.set_cursor_position((area.x + self.0.visual_cursor().saturating_sub(scroll) as u16, area.y));
    }
}
