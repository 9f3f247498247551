//! Puts a [`TextPane`] on the screen.
//!
//! A row has, from the left: its line number, the margin of a view beside it, a mark, the sign of the diff, the text, what
//! its immediates mean, and a work-item's values. Nothing covers the text, and `…` stands where a row is cut.

use std::ops::Range;

use gcndbg_passes::listing::Notation;
use gcndbg_passes::syntax;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::document::{Cell, Remark, Row};
use super::text::hits;
use super::{Emphasis, TextPane};
use crate::debugger::theme;

/// One column for the mark of a trail or of the verdict, and one for the sign of the diff.
const GUTTER: u16 = 2;
/// The column at which values begin, after a line that is shorter.
const VALUES_COLUMN: usize = 44;
const CUT: &str = "…";

/// What a view beside a listing writes before each of its lines.
pub struct Margin<'a> {
    pub width: u16,
    pub of_line: Box<dyn Fn(usize) -> Line<'static> + 'a>,
}

impl Remark {
    pub fn mark(self) -> Span<'static> {
        match self {
            Self::Unreached => Span::styled("○", theme::CHANGED),
            Self::InFinding => Span::styled("✗", theme::ALARM),
            Self::Suspect => Span::styled("?", theme::ALARM),
        }
    }
}

impl TextPane {
    pub fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        with_cursor: bool,
        emphasis: Emphasis,
        margin: Option<&Margin>,
    ) {
        if self.document.prose {
            self.viewport.area = area;
            let rows = self.document.rows.iter().skip(self.viewport.cursor);
            let lines: Vec<_> = rows.map(|row| Line::raw(&row.cell.text)).collect();
            return frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
        }
        let number_width = self.number_width(margin.is_some());
        let margin_width = margin.map_or(0, |margin| margin.width);
        self.indent = number_width + margin_width + GUTTER;
        let area = self.draw_cut_values(frame, area, emphasis);
        for (index, place) in self.viewport.lay_out(area, self.document.rows.len()) {
            let row = &self.document.rows[index];
            let [number, beside, rest] =
                Layout::horizontal([Length(number_width), Length(margin_width), Fill(1)]).areas(place);
            if let Some(line) = row.line() {
                frame.render_widget(Line::styled((line + 1).to_string(), theme::FAINT).right_aligned(), number);
                frame.render_widget(margin.map(|margin| (margin.of_line)(line)).unwrap_or_default(), beside);
            }
            match row {
                Row { old: Some(old), cell } => {
                    let [left, rule, right] = Layout::horizontal([Fill(1), Length(1), Fill(1)]).areas(rest);
                    self.draw_cell(frame, old, left, emphasis);
                    frame.render_widget(Span::styled("│", theme::FAINT), rule);
                    self.draw_cell(frame, cell, right, emphasis);
                }
                Row { cell, .. } => self.draw_cell(frame, cell, rest, emphasis),
            }
            if with_cursor && index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }

    /// Verdicts cite the lines of the assembly, and the views beside a listing cite those of any.
    fn number_width(&self, has_margin: bool) -> u16 {
        let is_numbered =
            self.document.listing.as_ref().is_some_and(|each| has_margin || each.notation == Notation::Assembly);
        let last = self.document.rows.iter().rev().find_map(Row::line).filter(|_| is_numbered);
        last.map_or(0, |last| (last + 1).ilog10() as u16 + 1)
    }

    /// Gives the values of the cursor's line a row of their own if they do not fit beside it. Returns the area that is left.
    fn draw_cut_values(&self, frame: &mut Frame, area: Rect, emphasis: Emphasis) -> Rect {
        let Some(row) = self.row().filter(|_| area.height > 2) else { return area };
        let room = (area.width.saturating_sub(self.indent)) / row.cells().count() as u16;
        let is_cut =
            |_: &&str| self.line_of(row.main(), room, emphasis).width() > usize::from(room) + usize::from(self.left);
        let Some(values) = values_of(row.main(), emphasis).filter(is_cut) else { return area };
        let [rest, bottom] = Layout::vertical([Fill(1), Length(1)]).areas(area);
        draw_cut(frame.buffer_mut(), Line::styled(format!(" = {values}"), theme::VALUE), bottom, 0);
        rest
    }

    fn draw_cell(&self, frame: &mut Frame, cell: &Cell, place: Rect, emphasis: Emphasis) {
        let [gutter, text] = Layout::horizontal([Length(GUTTER), Fill(1)]).areas(place);
        draw_cut(frame.buffer_mut(), self.line_of(cell, text.width, emphasis), text, self.left);
        let sign_style = if cell.sign == '≈' { theme::FAINT } else { theme::of_sign(cell.sign).bold() };
        let mark = match cell.remark {
            _ if is_linked(cell, emphasis) => Span::styled("●", theme::LINK),
            Some(remark) => remark.mark(),
            None => Span::styled(" ", theme::LINK),
        };
        frame.render_widget(Line::from(vec![mark, Span::styled(cell.sign.to_string(), sign_style)]), gutter);
    }

    /// A cell's text and all that follows it, for a pane with this much room.
    fn line_of<'a>(&self, cell: &'a Cell, room: u16, emphasis: Emphasis) -> Line<'a> {
        let (text, marks) = cell.shown(self.shows_details);
        let is_changed = matches!(cell.sign, '+' | '-' | '~');
        let base = if is_changed { theme::of_sign(cell.sign) } else { theme::PLAIN };
        let mut styles = vec![if is_linked(cell, emphasis) { base.bold() } else { base }; text.len()];
        let mut paint =
            |range: Range<usize>, style: Style| styles[range].iter_mut().for_each(|each| *each = each.patch(style));
        if !is_changed {
            syntax::tokens(text).iter().for_each(|token| paint(token.range(), theme::of_class(token.class)));
        }
        if cell.remark == Some(Remark::InFinding) {
            paint(0..text.len(), theme::ALARM);
        }
        marks.iter().for_each(|mark| paint(mark.clone(), theme::CHANGED_WORD));
        hits(text, emphasis.search).for_each(|hit| paint(hit, theme::HIT));

        let mut rest = text;
        let mut line = Line::default();
        for run in styles.chunk_by(PartialEq::eq) {
            let words;
            (words, rest) = rest.split_at(run.len());
            line.push_span(Span::styled(words, run[0]));
        }
        if !cell.decoded.is_empty() {
            line.push_span(Span::styled(format!("  ; {}", cell.decoded), theme::FAINT));
        }
        if let Some(values) = values_of(cell, emphasis) {
            let gap = VALUES_COLUMN.min(usize::from(room / 2)).saturating_sub(line.width()).max(2);
            line.push_span(Span::styled(format!("{:gap$}{values}", ""), theme::VALUE));
        }
        line
    }
}

/// Draws a line from its column `left` on, and shows at each end whether it goes on.
pub fn draw_cut(buffer: &mut Buffer, line: Line, area: Rect, left: u16) {
    let width = line.width();
    Paragraph::new(line).scroll((0, left)).render(area, buffer);
    let ends = [
        (left > 0 && width > 0, area.left()),
        (width > usize::from(left) + usize::from(area.width), area.right().saturating_sub(1)),
    ];
    for (_, x) in ends.into_iter().filter(|(is_cut, _)| *is_cut && !area.is_empty()) {
        buffer.set_string(x, area.y, CUT, Style::reset().patch(theme::FAINT));
    }
}

fn is_linked(cell: &Cell, emphasis: Emphasis) -> bool {
    emphasis.trail.zip(cell.anchor.as_ref()).is_some_and(|(trail, anchor)| trail.holds(anchor))
}

fn values_of<'a>(cell: &Cell, emphasis: Emphasis<'a>) -> Option<&'a str> {
    emphasis.values?.get(&cell.key?).map(String::as_str).filter(|values| !values.is_empty())
}
