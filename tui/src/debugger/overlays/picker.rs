//! A list that narrows as the user types.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::prompt::Prompt;
use super::{Effect, Window, motion_for};
use crate::debugger::panes::Viewport;
use crate::debugger::theme;
use crate::text::one_line;

const MOST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 120;

pub struct Item {
    /// The label and then the note, which is all that typing is matched against.
    text: String,
    label_length: usize,
    value: String,
}

impl Item {
    /// An item whose value is its label.
    pub fn new(label: &str, note: &str) -> Self {
        let shown = one_line(label);
        Self { text: format!("{shown}  {}", one_line(note)), label_length: shown.len(), value: label.into() }
    }

    pub fn standing_for(self, value: impl ToString) -> Self {
        Self { value: value.to_string(), ..self }
    }
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

pub struct Picker {
    items: Vec<Item>,
    /// Positions in `items`, best first.
    matches: Vec<usize>,
    query: Prompt,
    viewport: Viewport,
    width: u16,
}

impl Picker {
    pub fn new(items: Vec<Item>) -> Self {
        let width = items.iter().map(|item| item.text.len()).max().unwrap_or(0).min(MOST_COLUMNS) as u16;
        Self {
            matches: (0..items.len()).collect(),
            items,
            query: Prompt::new(""),
            viewport: Viewport::default(),
            width,
        }
    }

    fn filter(&mut self) {
        let mut matcher = frizbee::Matcher::from_query(self.query.text(), &frizbee::Config::default());
        self.matches = matcher.match_list(&self.items).into_iter().map(|found| found.index as usize).collect();
        self.viewport.jump(0);
    }
}

impl Window for Picker {
    fn size(&self) -> (u16, u16) {
        (self.width, self.items.len().clamp(1, MOST_ROWS) as u16 + 1)
    }

    fn hint(&self) -> &'static str {
        " type to narrow · Enter choose · Esc cancel "
    }

    fn handle(&mut self, name: &str, key: KeyEvent) -> Effect {
        if name == "Enter" {
            return self
                .matches
                .get(self.viewport.cursor)
                .map_or(Effect::None, |&item| Effect::Answer(self.items[item].value.clone()));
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
            let item = &self.items[self.matches[index]];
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

    /// A cursor that the user has moved stays on its item.
    fn refill(&mut self, items: Vec<Item>) {
        let old = std::mem::replace(self, Self::new(items));
        let chosen = old
            .matches
            .get(old.viewport.cursor)
            .filter(|_| old.viewport.cursor > 0)
            .map(|&item| &old.items[item].value);
        self.query = old.query;
        self.filter();
        self.viewport.jump(self.matches.iter().position(|&item| Some(&self.items[item].value) == chosen).unwrap_or(0));
    }

    fn start_at(&mut self, item: usize) {
        self.viewport.jump(item);
    }
}
