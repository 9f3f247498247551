//! A document on the screen.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::document::Document;
use super::{Motion, Viewport};
use crate::debugger::theme;

const SIDEWAYS_STEP: u16 = 16;

#[derive(Default)]
pub struct TextPane {
    pub document: Document,
    pub viewport: Viewport,
    left: u16,
}

impl TextPane {
    /// Shows another document, from its first change.
    pub fn open(&mut self, document: Document) {
        self.viewport.jump(document.rows.iter().position(|row| row.sign != ' ').unwrap_or(0));
        (self.document, self.left) = (document, 0);
    }

    pub fn area(&self) -> Rect {
        self.viewport.area
    }

    pub fn go(&mut self, motion: Motion) {
        self.viewport.go(motion, self.document.rows.len());
    }

    pub fn scroll_sideways(&mut self, right: bool) {
        self.left =
            if right { self.left.saturating_add(SIDEWAYS_STEP) } else { self.left.saturating_sub(SIDEWAYS_STEP) };
    }

    pub fn jump_to_change(&mut self, forward: bool) {
        let (cursor, begins) = (self.viewport.cursor, |row: &usize| self.document.begins_change(*row));
        let length = self.document.rows.len();
        let found = if forward { (cursor + 1..length).find(begins) } else { (0..cursor.min(length)).rfind(begins) };
        found.into_iter().for_each(|row| self.viewport.jump(row));
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool) {
        let rows = &self.document.rows;
        if self.document.prose {
            self.viewport.area = area;
            let lines: Vec<_> = rows.iter().skip(self.viewport.cursor).map(|row| Line::raw(&row.text)).collect();
            return frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
        }
        for (index, place) in self.viewport.lay_out(area, rows.len()) {
            let (row, [sign, text]) = (&rows[index], Layout::horizontal([Length(1), Fill(1)]).areas(place));
            let style = theme::of_sign(row.sign);
            frame.render_widget(Span::styled(row.sign.to_string(), style.bold()), sign);
            frame.render_widget(Paragraph::new(Span::styled(&row.text, style)).scroll((0, self.left)), text);
            if focused && index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }
}
