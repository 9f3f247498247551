//! A cursor in a list that is longer than its place on the screen.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

/// How many rows stay in view beyond the cursor.
const MARGIN: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    ToPoint(Position),
}

#[derive(Debug, Default)]
pub struct Viewport {
    pub cursor: usize,
    /// Where it was last drawn.
    pub area: Rect,
    /// The first row on the screen.
    pub top: usize,
    /// Whether the next drawing puts the cursor near the top, with room for what follows it.
    recentre: bool,
}

impl Viewport {
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = usize::from(self.area.height).max(2) - 1;
        let wanted = match motion {
            Motion::Up => self.cursor.saturating_sub(1),
            Motion::Down => self.cursor + 1,
            Motion::PageUp => self.cursor.saturating_sub(page),
            Motion::PageDown => self.cursor + page,
            Motion::Top => 0,
            Motion::Bottom => length,
            Motion::ToPoint(position) => self.row_at(position).unwrap_or(self.cursor),
        };
        self.cursor = wanted.min(length.saturating_sub(1));
    }

    /// The row at this point of the screen, which may lie past the end of the list.
    pub fn row_at(&self, position: Position) -> Option<usize> {
        self.area.contains(position).then(|| self.top + usize::from(position.y - self.area.y))
    }

    /// Moves the cursor far, so that the rows around the old one no longer matter.
    pub fn jump(&mut self, row: usize) {
        self.cursor = row;
        self.recentre = true;
    }

    /// Moves the cursor, and scrolls only if the row is far from the screen.
    pub fn reveal(&mut self, row: usize) {
        let near = self.top.saturating_sub(MARGIN)..self.top + usize::from(self.area.height) + MARGIN;
        self.cursor = row;
        self.recentre |= !near.contains(&row);
    }

    /// Goes to the next or the previous row that `wanted` accepts, and returns whether there is one.
    pub fn seek(&mut self, forward: bool, length: usize, wanted: impl Fn(usize) -> bool) -> bool {
        let found = if forward {
            (self.cursor + 1..length).find(|&row| wanted(row))
        } else {
            (0..self.cursor.min(length)).rfind(|&row| wanted(row))
        };
        found.inspect(|&row| self.reveal(row)).is_some()
    }

    /// Like `seek`, but goes on from the other end of the list.
    pub fn seek_round(&mut self, forward: bool, length: usize, wanted: impl Fn(usize) -> bool) -> bool {
        let from_the_other_end =
            || if forward { (0..length).find(|&row| wanted(row)) } else { (0..length).rfind(|&row| wanted(row)) };
        self.seek(forward, length, &wanted) || from_the_other_end().inspect(|&row| self.reveal(row)).is_some()
    }

    /// Makes this row the first on screen.
    pub fn jump_to_top(&mut self, row: usize) {
        self.top = row;
        self.cursor = row + MARGIN;
        self.recentre = false;
    }

    /// Scrolls to the cursor, and returns each row to draw with its place.
    pub fn lay_out(&mut self, area: Rect, length: usize) -> impl Iterator<Item = (usize, Rect)> + use<> {
        self.area = area;
        self.visible(length).zip(area.rows())
    }

    fn visible(&mut self, length: usize) -> Range<usize> {
        let height = usize::from(self.area.height);
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        self.cursor = self.cursor.min(length.saturating_sub(1));
        if std::mem::take(&mut self.recentre) {
            self.top = self.cursor.saturating_sub(height / 4);
        }
        self.top =
            self.top.min(self.cursor.saturating_sub(margin)).max((self.cursor + margin + 1).saturating_sub(height));
        self.top = self.top.min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}

/// The item after or before `current`, going round at the ends. Nothing if `current` is not among them.
pub fn cycled<T: Copy + PartialEq>(items: &[T], current: T, forward: bool) -> Option<T> {
    let position = items.iter().position(|&item| item == current)?;
    let distance = if forward { 1 } else { items.len() - 1 };
    Some(items[(position + distance) % items.len()])
}
