//! A document with a cursor in it. `paint.rs` puts it on the screen.

use std::ops::Range;

use gcndbg_passes::syntax;
use gcndbg_sessions::Trail;
use ratatui::layout::Rect;

use super::document::{Document, Row};
use super::{Motion, Viewport};

const SIDEWAYS_STEP: u16 = 16;

#[derive(Default)]
pub struct TextPane {
    pub document: Document,
    pub viewport: Viewport,
    /// Whether machine IR has all its words.
    pub shows_details: bool,
    /// How many columns are scrolled out of view.
    pub(super) left: u16,
    /// How many columns stood before the text when it was last drawn.
    pub(super) indent: u16,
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

    /// The cursor's line in the later listing. For a removed line, that is the nearest above.
    pub fn line(&self) -> usize {
        self.document.rows.iter().take(self.viewport.cursor + 1).rev().find_map(Row::line).unwrap_or(0)
    }

    /// Goes to a line of the later listing, or to the next that is shown.
    pub fn go_to_line(&mut self, line: usize) {
        if !self.go_to_first(|row| row.line() == Some(line)) {
            self.go_to_first(|row| row.line() > Some(line));
        }
    }

    /// Goes to a line that has a text, and by preference to one that the step changed.
    pub fn go_to_text(&mut self, text: &str) {
        let has_text = |row: &Row| row.cells().any(|cell| hits(&cell.text, text).next().is_some());
        if self.go_to_first(|row| row.is_change() && has_text(row)) || self.go_to_first(has_text) {
            self.scroll_to_hit(text);
        }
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
        let has_hit = |row: usize| rows[row].cells().any(|cell| hits(&cell.text, text).next().is_some());
        let found = self.viewport.seek_round(forward, rows.len(), has_hit);
        if found {
            self.scroll_to_hit(text);
        }
        found
    }

    /// Brings a text on the cursor's line into view. If that is among the details, they are shown.
    fn scroll_to_hit(&mut self, text: &str) {
        let first_hit =
            |with_details| self.row()?.cells().find_map(|cell| hits(cell.shown(with_details).0, text).next());
        let (shown, any) = (first_hit(self.shows_details), first_hit(true));
        self.shows_details |= shown.is_none() && any.is_some();
        let Some(hit) = shown.or(any) else { return };
        let halves = self.row().map_or(1, |row| row.cells().count());
        let room = usize::from(self.area().width.saturating_sub(self.indent)) / halves;
        let fits = hit.end <= room || hit.start < room / 3;
        self.left = if fits { 0 } else { (hit.start - room / 3).try_into().unwrap_or(0) };
    }

    /// The word of the cursor's line in this column of the screen.
    pub fn word_at(&self, column: u16) -> Option<&str> {
        let offset = usize::from(column.checked_sub(self.area().x + self.indent)?) + usize::from(self.left);
        syntax::tokens(&self.row()?.cell.text)
            .into_iter()
            .find(|token| token.range().contains(&offset))
            .map(|token| token.text)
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
