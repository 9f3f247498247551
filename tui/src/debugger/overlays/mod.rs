//! The windows that open over the panes and take the keys until they close.

mod menu;
mod picker;
mod prompt;
mod sheet;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use gcndbg_passes::{Compilation, StepIndex};
use ratatui::Frame;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Clear, Padding};

pub use picker::Item;

use super::panes::{Motion, Viewport};
use super::{App, actions, theme};
use crate::text::one_line;

/// What to do with the user's answer.
pub type Answer = Box<dyn FnOnce(&mut App, String)>;

/// Gives the next items of a list that is too long to make within a frame, or none at its end.
pub type Supply = Box<dyn FnMut(&Compilation) -> Option<Vec<Item>>>;

pub enum Reply {
    Stay,
    Close,
    Answer(Answer, String),
}

/// What a key did inside a window.
enum Effect {
    None,
    Close,
    Answer(String),
}

trait Window {
    /// The width and the height that it would like inside its frame.
    fn size(&self) -> (u16, u16);
    fn hint(&self) -> &'static str;
    /// `name` is the key as the list of actions names it.
    fn handle(&mut self, name: &str, key: KeyEvent) -> Effect;
    fn draw(&mut self, frame: &mut Frame, area: Rect);
    /// The list whose rows can be clicked, with its length.
    fn list(&mut self) -> Option<(&mut Viewport, usize)> {
        None
    }
    fn start_at(&mut self, _item: usize) {}
    fn refill(&mut self, _items: Vec<Item>) {}
    fn has_work(&self) -> bool {
        false
    }
    /// Does a part of that work which is short beside a frame.
    fn work(&mut self, _compilation: &Compilation) {}
}

pub struct Overlay {
    /// Whether its answer is a step's position, which means nothing once another recording is shown.
    pub names_steps: bool,
    /// Whether its items are still coming in.
    pub is_live: bool,
    title: String,
    window: Box<dyn Window>,
    answer: Option<Answer>,
}

impl Overlay {
    fn new(title: &str, window: impl Window + 'static, answer: impl FnOnce(&mut App, String) + 'static) -> Self {
        Self {
            names_steps: false,
            is_live: false,
            title: one_line(title),
            window: Box::new(window),
            answer: Some(Box::new(answer)),
        }
    }

    pub fn help() -> Self {
        Self::new("Keys", sheet::Sheet::keys(), |_, _| {})
    }

    pub fn text(title: &str, text: &str) -> Self {
        Self::new(title, sheet::Sheet::text(text), |_, _| {})
    }

    /// Answers with the key of the choice.
    pub fn menu(
        title: &str,
        choices: &'static [(char, &'static str)],
        answer: impl FnOnce(&mut App, String) + 'static,
    ) -> Self {
        Self::new(title, menu::Menu::new(choices), answer)
    }

    /// Answers with the value of the item.
    pub fn pick(title: &str, items: Vec<Item>, answer: impl FnOnce(&mut App, String) + 'static) -> Self {
        Self::new(title, picker::Picker::new(items), answer)
    }

    /// Like `pick`, for a list that is filled and refilled while it is open.
    pub fn live(answer: impl FnOnce(&mut App, String) + 'static) -> Self {
        Self { is_live: true, ..Self::pick("", Vec::new(), answer) }
    }

    pub fn refill(&mut self, title: &str, items: Vec<Item>) {
        self.title = one_line(title);
        self.window.refill(items);
    }

    /// Goes to the step whose position is the value of the item.
    pub fn pick_step(title: &str, items: Vec<Item>) -> Self {
        Self::going_to_step(title, picker::Picker::new(items))
    }

    /// The same, with items that come in while it is open.
    pub fn pick_step_from(title: &str, supply: Supply) -> Self {
        Self::going_to_step(title, picker::Picker::supplied_by(supply))
    }

    fn going_to_step(title: &str, picker: picker::Picker) -> Self {
        let go =
            |app: &mut App, index: String| index.parse().into_iter().for_each(|index| app.go_to_step(StepIndex(index)));
        Self { names_steps: true, ..Self::new(title, picker, go) }
    }

    pub fn prompt(title: &str, suggestion: &str, answer: impl FnOnce(&mut App, String) + 'static) -> Self {
        Self::new(title, prompt::Prompt::new(suggestion), answer)
    }

    pub fn starting_at(mut self, item: usize) -> Self {
        self.window.start_at(item);
        self
    }

    pub fn has_work(&self) -> bool {
        self.window.has_work()
    }

    pub fn work(&mut self, compilation: &Compilation) {
        self.window.work(compilation);
    }

    /// Finishes matching unless the user has moved to an item, so that typing ahead chooses the same as waiting.
    pub fn find_best(&mut self, compilation: &Compilation) {
        while self.has_work() && self.window.list().is_some_and(|(list, _)| list.cursor == 0) {
            self.work(compilation);
        }
    }

    pub fn handle(&mut self, key: KeyEvent) -> Reply {
        let name = actions::name_of(key);
        match if name == "Esc" || name == "^c" { Effect::Close } else { self.window.handle(&name, key) } {
            Effect::None => Reply::Stay,
            Effect::Close => Reply::Close,
            Effect::Answer(text) => self.answer.take().map_or(Reply::Close, |answer| Reply::Answer(answer, text)),
        }
    }

    /// The key that the mouse stands for. A click on a row of a list selects the row first.
    pub fn key_for(&mut self, mouse: MouseEvent) -> Option<KeyCode> {
        let position = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollDown => Some(KeyCode::Down),
            MouseEventKind::ScrollUp => Some(KeyCode::Up),
            MouseEventKind::Down(MouseButton::Left) => {
                let (list, length) = self.window.list()?;
                list.cursor = list.row_at(position).filter(|&row| row < length)?;
                Some(KeyCode::Enter)
            }
            _ => None,
        }
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let (title, hint) = (Span::styled(format!(" {} ", self.title), theme::STRONG), Span::raw(self.window.hint()));
        let (width, height) = self.window.size();
        let width = width.max(title.width() as u16).max(hint.width() as u16).saturating_add(4);
        let height = height.saturating_add(2).min(frame.area().height.saturating_sub(2));
        let area = frame.area().centered(Constraint::Length(width), Constraint::Length(height));
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(theme::ACCENT);
        let block = block.padding(Padding::horizontal(1)).title(title).title_bottom(hint);
        let inner = block.inner(area);
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        self.window.draw(frame, inner);
    }
}

/// The motion that a key stands for in a list. Where letters are typed text, they are none.
fn motion_for(name: &str, letters_are_text: bool) -> Option<Motion> {
    let is_text = name.is_ascii() && name.len() == 1 || matches!(name, "Home" | "End" | "^u" | "^d");
    match actions::binding_for(name, |when| when == actions::When::Always)?.action {
        actions::Action::Move(motion) if !(letters_are_text && is_text) => Some(motion),
        _ => None,
    }
}
