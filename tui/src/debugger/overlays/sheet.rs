//! Lines to read, such as the list of keys.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{Reply, Window, motion_for};
use crate::debugger::actions::{Binding, GROUPS};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;
use crate::text::one_line;

/// The width of text that fits a window on a screen of 80 columns.
const WIDTH: usize = 76;

pub struct Sheet {
    lines: Vec<Line<'static>>,
    /// A sheet has no cursor to show, so this one is the first line on screen.
    viewport: Viewport,
}

impl Sheet {
    pub fn text(text: &str) -> Self {
        let wrapped = |line: &str| {
            let line = one_line(line);
            let indent = format!("{}  ", &line[..line.len() - line.trim_start().len()]);
            let rows = textwrap::wrap(&line, textwrap::Options::new(WIDTH).subsequent_indent(&indent));
            rows.into_iter().map(|row| Line::raw(row.into_owned())).collect::<Vec<_>>()
        };
        Self { lines: text.lines().flat_map(wrapped).collect(), viewport: Viewport::default() }
    }

    pub fn keys() -> Self {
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

impl<A> Window<A> for Sheet {
    fn size(&self) -> Size {
        Size::new(self.lines.iter().map(Line::width).max().unwrap_or(0) as u16, self.lines.len() as u16)
    }

    fn hint(&self) -> &'static str {
        " ↑↓ scroll · Esc close "
    }

    fn handle(&mut self, name: &str, _: KeyEvent) -> Reply<A> {
        let Some(motion) = motion_for(name, false) else { return Reply::Close };
        self.viewport.go(motion, self.lines.len().saturating_sub(self.viewport.area.height.into()) + 1);
        Reply::Stay
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.viewport.area = area;
        frame.render_widget(Paragraph::new(self.lines.clone()).scroll((self.viewport.cursor as u16, 0)), area);
    }
}
