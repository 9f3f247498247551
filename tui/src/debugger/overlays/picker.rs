//! A list that narrows as the user types.

use crossterm::event::KeyEvent;
use frizbee::Match;
use gcndbg_passes::{Compilation, Name};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::prompt::Prompt;
use super::{Effect, Supply, Window, motion_for};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;
use crate::text::one_line;

const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 120;
/// How many items are matched at a time.
const BATCH: usize = 4096;

pub struct Item {
    /// The label and then the note, which is all that typing is matched against.
    text: String,
    label_length: usize,
    value: Name,
}

impl Item {
    /// An item whose value is its label.
    pub fn new(label: &str, note: &str) -> Self {
        let shown = one_line(label);
        Self { text: format!("{shown}  {}", one_line(note)), label_length: shown.len(), value: label.into() }
    }

    pub fn standing_for(self, value: impl ToString) -> Self {
        Self { value: value.to_string().into(), ..self }
    }
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

pub struct Picker {
    items: Vec<Item>,
    supply: Option<Supply>,
    /// How many of the items have been matched against the query.
    tried: usize,
    /// Best first.
    matches: Vec<Match>,
    query: Prompt,
    viewport: Viewport,
    width: u16,
}

impl Picker {
    pub fn new(items: Vec<Item>) -> Self {
        let mut picker = Self {
            items: Vec::new(),
            supply: None,
            tried: 0,
            matches: Vec::new(),
            query: Prompt::new(""),
            viewport: Viewport::default(),
            width: 0,
        };
        picker.add(items);
        picker.match_batch();
        picker
    }

    pub fn supplied_by(supply: Supply) -> Self {
        Self { supply: Some(supply), ..Self::new(Vec::new()) }
    }

    fn add(&mut self, items: Vec<Item>) {
        self.width = items.iter().map(|item| item.text.len().min(MOST_COLUMNS) as u16).fold(self.width, u16::max);
        self.items.extend(items);
    }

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
        self.matches.get(self.viewport.cursor).copied().filter(|_| self.viewport.cursor > 0)
    }

    fn item(&self, found: Match) -> &Item {
        &self.items[found.index as usize]
    }
}

impl Window for Picker {
    fn size(&self) -> (u16, u16) {
        (self.width, self.items.len().clamp(1, MOST_ROWS) as u16 + 1)
    }

    fn hint(&self) -> &'static str {
        if self.has_work() {
            " searching… · Enter choose · Esc cancel "
        } else {
            " type to narrow · Enter choose · Esc cancel "
        }
    }

    fn handle(&mut self, name: &str, key: KeyEvent) -> Effect {
        if name == "Enter" {
            return self
                .matches
                .get(self.viewport.cursor)
                .map_or(Effect::None, |&found| Effect::Answer(self.item(found).value.to_string()));
        }
        if let Some(motion) = motion_for(name, true) {
            self.viewport.go(motion, self.matches.len());
        } else {
            self.query.handle(name, key);
            self.filter();
        }
        Effect::None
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

    fn refill(&mut self, items: Vec<Item>) {
        let chosen = self.chosen().map(|found| self.item(found).value.clone());
        self.query = std::mem::replace(self, Self::new(items)).query;
        self.filter();
        let row = self.matches.iter().position(|&found| Some(&self.item(found).value) == chosen.as_ref());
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

    fn start_at(&mut self, item: usize) {
        self.viewport.jump(item);
    }
}
