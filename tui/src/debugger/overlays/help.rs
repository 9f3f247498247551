//! The list of keys.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{Effect, Window, motion_for};
use crate::debugger::actions::{Binding, GROUPS};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;

pub struct Help {
    lines: Vec<Line<'static>>,
    /// Its cursor is the first line shown.
    viewport: Viewport,
}

impl Help {
    pub fn new() -> Self {
        let line = |binding: &Binding| {
            Line::from(vec![
                Span::styled(format!("  {:<9}", binding.shown_keys()), theme::ACCENT),
                Span::raw(binding.help),
            ])
        };
        let lines = GROUPS.iter().flat_map(|(title, bindings)| {
            [Line::styled(*title, theme::STRONG)].into_iter().chain(bindings.iter().map(line))
        });
        Self { lines: lines.collect(), viewport: Viewport::default() }
    }
}

impl Window for Help {
    fn size(&self) -> (u16, u16) {
        (self.lines.iter().map(Line::width).max().unwrap_or(0) as u16, self.lines.len() as u16)
    }

    fn hint(&self) -> &'static str {
        " ↑↓ scroll · Esc close "
    }

    fn handle(&mut self, name: &str, _: KeyEvent) -> Effect {
        let Some(motion) = motion_for(name, false) else { return Effect::Close };
        self.viewport.go(motion, self.lines.len().saturating_sub(self.viewport.area.height.into()) + 1);
        Effect::None
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.viewport.area = area;
        frame.render_widget(Paragraph::new(self.lines.clone()).scroll((self.viewport.cursor as u16, 0)), area);
    }
}
