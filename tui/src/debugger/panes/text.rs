//! A document on the screen.

use std::ops::Range;

use gcndbg_passes::syntax;
use gcndbg_sessions::Trail;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::document::{Cell, Document, Remark, Row};
use super::{Emphasis, Motion, Viewport};
use crate::debugger::theme;
use crate::text::shortened;

const SIDEWAYS_STEP: u16 = 16;
/// The width of the margin: one column for the mark of a trail or of the verdict, and one for the sign of the diff.
const GUTTER: u16 = 2;
/// The mark of an instruction that has never run.
pub(super) const UNREACHED: &str = "○";
/// That of one which a finding is about.
pub(super) const IN_FINDING: &str = "✗";

#[derive(Default)]
pub struct TextPane {
    pub document: Document,
    pub viewport: Viewport,
    /// How many columns are scrolled out of view.
    left: u16,
}

impl TextPane {
    /// Shows another document, from its first change.
    pub fn open(&mut self, document: Document) {
        self.viewport.jump(document.rows.iter().position(Row::is_change).unwrap_or(0));
        self.document = document;
        self.left = 0;
    }

    pub fn area(&self) -> Rect {
        self.viewport.area
    }

    pub fn row(&self) -> Option<&Row> {
        self.document.rows.get(self.viewport.cursor)
    }

    pub fn go(&mut self, motion: Motion) {
        self.viewport.go(motion, self.document.rows.len());
    }

    /// Goes to the first row that `wanted` accepts, and returns whether there is one.
    pub fn go_to_first(&mut self, wanted: impl Fn(&Row) -> bool) -> bool {
        self.document.rows.iter().position(wanted).inspect(|&row| self.viewport.reveal(row)).is_some()
    }

    /// Goes to a line of the trail, and by preference to one that the step changed.
    pub fn go_to_trail(&mut self, trail: &Trail) -> bool {
        let is_linked = |row: &Row| row.main().anchor.as_ref().is_some_and(|anchor| trail.holds(anchor));
        self.go_to_first(|row| matches!(row.cell.sign, '+' | '~') && is_linked(row)) || self.go_to_first(is_linked)
    }

    pub fn scroll_sideways(&mut self, right: bool) {
        self.left =
            if right { self.left.saturating_add(SIDEWAYS_STEP) } else { self.left.saturating_sub(SIDEWAYS_STEP) };
    }

    pub fn jump_to_change(&mut self, forward: bool) {
        self.viewport.seek(forward, self.document.rows.len(), |row| self.document.begins_change(row));
    }

    /// Goes to the next or the previous match and scrolls it into view. Returns whether there is one.
    pub fn search(&mut self, text: &str, forward: bool) -> bool {
        let rows = &self.document.rows;
        let first_hit = |row: &Row| row.cells().find_map(|cell| hits(&cell.text, text).next());
        let found = self.viewport.seek_round(forward, rows.len(), |row| first_hit(&rows[row]).is_some());
        if found && let Some(hit) = self.row().and_then(first_hit) {
            let room =
                usize::from(self.area().width.saturating_sub(GUTTER)) / self.row().map_or(1, |row| row.cells().count());
            self.left = if hit.end > room { hit.start.saturating_sub(room / 3).try_into().unwrap_or(0) } else { 0 };
        }
        found
    }

    /// The word of the cursor's line in this column of the screen.
    pub fn word_at(&self, column: u16) -> Option<&str> {
        let offset = usize::from(column.checked_sub(self.area().x + GUTTER)?) + usize::from(self.left);
        syntax::tokens(&self.row()?.cell.text)
            .into_iter()
            .find(|token| token.range().contains(&offset))
            .map(|token| token.text)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, with_cursor: bool, emphasis: Emphasis) {
        let rows = &self.document.rows;
        if self.document.prose {
            self.viewport.area = area;
            let lines: Vec<_> = rows.iter().skip(self.viewport.cursor).map(|row| Line::raw(&row.cell.text)).collect();
            return frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
        }
        for (index, place) in self.viewport.lay_out(area, rows.len()) {
            let cursor = with_cursor && index == self.viewport.cursor;
            match &rows[index] {
                Row { old: Some(old), cell } => {
                    let [left, rule, right] = Layout::horizontal([Fill(1), Length(1), Fill(1)]).areas(place);
                    self.draw_cell(frame, old, left, emphasis);
                    frame.render_widget(Span::styled("│", theme::FAINT), rule);
                    self.draw_cell(frame, cell, right, emphasis);
                }
                Row { cell, .. } => self.draw_cell(frame, cell, place, emphasis),
            }
            if cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }

    fn draw_cell(&self, frame: &mut Frame, cell: &Cell, place: Rect, emphasis: Emphasis) {
        let linked = emphasis.trail.zip(cell.anchor.as_ref()).is_some_and(|(trail, anchor)| trail.holds(anchor));
        let base = theme::of_sign(cell.sign);
        let mut styles = vec![if linked { base.bold() } else { base }; cell.text.len()];
        let mut paint =
            |range: Range<usize>, style: Style| styles[range].iter_mut().for_each(|each| *each = each.patch(style));
        if !matches!(cell.sign, '+' | '-' | '~') {
            syntax::tokens(&cell.text).iter().for_each(|token| paint(token.range(), theme::of_class(token.class)));
        }
        if cell.remark == Some(Remark::InFinding) {
            paint(0..cell.text.len(), theme::ALARM);
        }
        cell.marks.iter().for_each(|mark| paint(mark.clone(), theme::CHANGED_WORD));
        hits(&cell.text, emphasis.search).for_each(|hit| paint(hit, theme::HIT));

        let mut rest = cell.text.as_str();
        let spans = styles.chunk_by(PartialEq::eq).map(|run| {
            let text;
            (text, rest) = rest.split_at(run.len());
            Span::styled(text, run[0])
        });
        let [gutter, text] = Layout::horizontal([Length(GUTTER), Fill(1)]).areas(place);
        let values = emphasis
            .values
            .zip(cell.key)
            .and_then(|(values, key)| values.get(&key))
            .filter(|values| !values.is_empty());
        // Values keep the right edge, so that a long line does not hide them.
        let room = usize::from(text.width / 2).max(1);
        let values = values.map(|values| Span::styled(shortened(&format!("  {values}"), room), theme::VALUE));
        let width = values.as_ref().map_or(0, |values| values.width() as u16);
        let [text, margin] = Layout::horizontal([Fill(1), Length(width)]).areas(text);
        if let Some(values) = values {
            frame.render_widget(values, margin);
        }
        frame.render_widget(Paragraph::new(Line::from_iter(spans)).scroll((0, self.left)), text);
        let sign = Span::styled(cell.sign.to_string(), if cell.sign == '≈' { theme::FAINT } else { base.bold() });
        let mark = match (linked, cell.remark) {
            (true, _) => Span::styled("●", theme::LINK),
            (_, Some(Remark::Unreached)) => Span::styled(UNREACHED, theme::CHANGED),
            (_, Some(Remark::InFinding)) => Span::styled(IN_FINDING, theme::ALARM),
            _ => Span::styled(" ", theme::LINK),
        };
        frame.render_widget(Line::from(vec![mark, sign]), gutter);
    }
}

/// Where `wanted` stands in a text, whatever the case.
pub fn hits(text: &str, wanted: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    let mut ranges = Vec::new();
    if !wanted.is_empty() {
        let text = text.to_ascii_lowercase();
        ranges.extend(text.match_indices(&wanted.to_ascii_lowercase()).map(|(start, hit)| start..start + hit.len()));
    }
    ranges.into_iter()
}
