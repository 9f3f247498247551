//! A few choices, each with its key.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use super::{Reply, Window, motion_for};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;

pub struct Choice<A> {
    key: char,
    words: &'static str,
    answer: A,
}

impl<A> Choice<A> {
    pub fn new(key: char, words: &'static str, answer: A) -> Self {
        Self { key, words, answer }
    }

    fn line(&self) -> Line<'static> {
        Line::from(vec![Span::styled(format!("{}  ", self.key), theme::ACCENT), Span::raw(self.words)])
    }
}

pub struct Menu<A> {
    choices: Vec<Choice<A>>,
    viewport: Viewport,
}

impl<A> Menu<A> {
    pub fn new(choices: Vec<Choice<A>>) -> Self {
        Self { choices, viewport: Viewport::default() }
    }
}

impl<A: Send> Window<A> for Menu<A> {
    fn size(&self) -> Size {
        let width = self.choices.iter().map(|choice| choice.line().width()).max().unwrap_or(0);
        Size::new(width as u16, self.choices.len() as u16)
    }

    fn hint(&self) -> &'static str {
        " Enter choose · Esc cancel "
    }

    fn handle(&mut self, name: &str, _: KeyEvent) -> Reply<A> {
        let chosen = match name {
            "Enter" => Some(self.viewport.cursor),
            _ => self.choices.iter().position(|choice| choice.key.to_string() == name),
        };
        if let Some(index) = chosen {
            return Reply::Answer(self.choices.swap_remove(index).answer);
        }
        if let Some(motion) = motion_for(name, false) {
            self.viewport.go(motion, self.choices.len());
        }
        Reply::Stay
    }

    fn list(&mut self) -> Option<(&mut Viewport, usize)> {
        Some((&mut self.viewport, self.choices.len()))
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        for (index, place) in self.viewport.lay_out(area, self.choices.len()) {
            frame.render_widget(self.choices[index].line(), place);
            if index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }
}
