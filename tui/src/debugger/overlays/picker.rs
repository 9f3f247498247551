//! A list that narrows as the user types.
//!
//! The finder can have a million items, and no key may wait for them all. So items are fetched and matched in batches,
//! between frames, and each batch's matches are merged into the sorted rows. For example, the best match for `cse` may
//! be on top at once and be overtaken a few frames later. A row that the user has moved to stays under the cursor.
//! Each typed key starts the matching over.

use crossterm::event::KeyEvent;
use frizbee::Match;
use gcndbg_passes::Compilation;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::text::{Line, Span};

use super::prompt::LineEditor;
use super::{Reply, Supply, Window, motion_for};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;
use crate::text::one_line;

const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 120;
/// How many items are matched at a time.
const BATCH: usize = 4096;

pub struct Item<A> {
    /// The label and then the note, which is all that typing is matched against.
    text: String,
    label_length: usize,
    answer: A,
}

impl<A> Item<A> {
    /// The note is shown faintly after the label.
    pub fn new(label: &str, note: &str, answer: A) -> Self {
        let label = one_line(label);
        Self { text: format!("{label}  {}", one_line(note)), label_length: label.len(), answer }
    }
}

impl<A> AsRef<str> for Item<A> {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

pub struct Picker<A> {
    items: Vec<Item<A>>,
    /// Where more items come from, until it has none left.
    supply: Option<Supply<A>>,
    /// How many of the items have been matched against the query.
    tried: usize,
    /// The items that match, best first. These are the rows.
    matches: Vec<Match>,
    query: LineEditor,
    viewport: Viewport,
    width: u16,
}

impl<A> Picker<A> {
    /// The cursor begins on the item at position `start`.
    pub fn new(items: Vec<Item<A>>, start: usize) -> Self {
        let mut picker = Self {
            items: Vec::new(),
            supply: None,
            tried: 0,
            matches: Vec::new(),
            query: LineEditor::new(""),
            viewport: Viewport::default(),
            width: 0,
        };
        picker.add(items);
        picker.match_batch();
        picker.viewport.jump(start);
        picker
    }

    pub fn supplied_by(supply: Supply<A>) -> Self {
        Self { supply: Some(supply), ..Self::new(Vec::new(), 0) }
    }

    fn add(&mut self, items: Vec<Item<A>>) {
        self.width = items.iter().map(|item| item.text.len().min(MOST_COLUMNS) as u16).fold(self.width, u16::max);
        self.items.extend(items);
    }

    /// Starts the matching over, after a change to the query.
    fn filter(&mut self) {
        self.tried = 0;
        self.matches.clear();
        self.viewport.jump(0);
        self.match_batch();
    }

    fn match_batch(&mut self) {
        let batch = self.tried..self.items.len().min(self.tried + BATCH);
        let mut matcher = frizbee::Matcher::from_query(self.query.text(), &frizbee::Config::default());
        let found = matcher.match_list(&self.items[batch.clone()]).into_iter();
        let found: Vec<_> = found.map(|found| Match { index: found.index + batch.start as u32, ..found }).collect();
        self.tried = batch.end;
        let Some(best) = found.first() else { return };
        if let Some(chosen) = self.chosen() {
            let overtaking = found.partition_point(|found| *found < chosen);
            self.viewport.cursor += overtaking;
            self.viewport.top += overtaking;
        }
        let unmoved = self.matches.partition_point(|old| old < best);
        self.matches.extend(found);
        // This sort merges two sorted runs in linear time.
        self.matches[unmoved..].sort();
    }

    /// The match that the user has moved to, on which the cursor stays when the list changes.
    fn chosen(&self) -> Option<Match> {
        if self.viewport.cursor == 0 { None } else { self.matches.get(self.viewport.cursor).copied() }
    }

    fn item(&self, found: Match) -> &Item<A> {
        &self.items[found.index as usize]
    }
}

impl<A: Send> Window<A> for Picker<A> {
    fn size(&self) -> Size {
        // One more row holds the query.
        Size::new(self.width, self.items.len().clamp(1, MOST_ROWS) as u16 + 1)
    }

    fn hint(&self) -> &'static str {
        if self.has_work() {
            " searching… · Enter choose · Esc cancel "
        } else {
            " type to narrow · Enter choose · Esc cancel "
        }
    }

    fn handle(&mut self, name: &str, key: KeyEvent) -> Reply<A> {
        if name == "Enter" {
            let Some(found) = self.matches.get(self.viewport.cursor) else { return Reply::Stay };
            return Reply::Answer(self.items.swap_remove(found.index as usize).answer);
        }
        if let Some(motion) = motion_for(name, true) {
            self.viewport.go(motion, self.matches.len());
        } else {
            self.query.handle(key);
            self.filter();
        }
        Reply::Stay
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let [top, list] = Layout::vertical([Length(1), Fill(1)]).areas(area);
        let [sign, query] = Layout::horizontal([Length(2), Fill(1)]).areas(top);
        frame.render_widget(Span::styled(">", theme::ACCENT), sign);
        self.query.draw(frame, query);
        for (index, place) in self.viewport.lay_out(list, self.matches.len()) {
            let item = self.item(self.matches[index]);
            let (label, note) = item.text.split_at(item.label_length);
            frame.render_widget(Line::from(vec![Span::raw(label), Span::styled(note, theme::FAINT)]), place);
            if index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }

    fn list(&mut self) -> Option<(&mut Viewport, usize)> {
        Some((&mut self.viewport, self.matches.len()))
    }

    fn refill(&mut self, items: Vec<Item<A>>) {
        let chosen = self.chosen().map(|found| self.item(found).text.clone());
        self.query = std::mem::replace(self, Self::new(items, 0)).query;
        self.filter();
        let row = self.matches.iter().position(|&found| Some(&self.item(found).text) == chosen.as_ref());
        self.viewport.jump(row.unwrap_or(0));
    }

    fn has_work(&self) -> bool {
        self.tried < self.items.len() || self.supply.is_some()
    }

    fn work(&mut self, compilation: &Compilation) {
        if self.tried == self.items.len() {
            match self.supply.as_mut().and_then(|supply| supply(compilation)) {
                Some(items) => self.add(items),
                None => self.supply = None,
            }
        }
        self.match_batch();
    }
}
