//! A few choices, each with its key.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Effect, Window, motion_for};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;

pub struct Menu {
    choices: &'static [(char, &'static str)],
    viewport: Viewport,
}

impl Menu {
    pub fn new(choices: &'static [(char, &'static str)]) -> Self {
        Self { choices, viewport: Viewport::default() }
    }
}

impl Window for Menu {
    fn size(&self) -> (u16, u16) {
        (self.choices.iter().map(|(_, words)| words.len() as u16 + 3).max().unwrap_or(0), self.choices.len() as u16)
    }

    fn hint(&self) -> &'static str {
        " Enter choose · Esc cancel "
    }

    fn handle(&mut self, name: &str, _: KeyEvent) -> Effect {
        if name == "Enter" {
            return Effect::Answer(self.choices[self.viewport.cursor].0.into());
        }
        if self.choices.iter().any(|(key, _)| key.to_string() == name) {
            return Effect::Answer(name.into());
        }
        if let Some(motion) = motion_for(name, false) {
            self.viewport.go(motion, self.choices.len());
        }
        Effect::None
    }

    fn list(&mut self) -> Option<(&mut Viewport, usize)> {
        Some((&mut self.viewport, self.choices.len()))
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        for (index, place) in self.viewport.lay_out(area, self.choices.len()) {
            let (key, words) = self.choices[index];
            frame.render_widget(
                Line::from(vec![Span::styled(format!("{key}  "), theme::ACCENT), Span::raw(words)]),
                place,
            );
            if index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }
}
