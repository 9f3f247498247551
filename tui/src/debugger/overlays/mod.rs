//! The windows that open over the panes and take the keys until they close.
//!
//! A window knows nothing of what it is for. Each of its choices holds an answer of type `A`, which it hands back when
//! the user takes that choice. In the debugger, the answer is a `Request`.

mod menu;
mod picker;
mod prompt;
mod sheet;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use gcndbg_passes::Compilation;
use ratatui::Frame;
use ratatui::layout::{Constraint, Position, Rect, Size};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Clear, Padding};

pub use menu::Choice;
pub use picker::Item;
pub use prompt::typed_path;

use super::actions::{self, KeyAction, When};
use super::panes::{Motion, Viewport};
use super::theme;
use crate::text::one_line;
use picker::Picker;

/// Gives the next items of a list that is too long to make within a frame, or none at its end.
pub type Supply<A> = Box<dyn FnMut(&Compilation) -> Option<Vec<Item<A>>> + Send>;

/// What a key did to a window.
pub enum Reply<A> {
    Stay,
    Close,
    /// The user has chosen this, which closes the window too.
    Answer(A),
}

/// What is inside an overlay's frame.
trait Window<A>: Send {
    /// The room that it would like.
    fn size(&self) -> Size;
    /// The keys to name at the bottom of the frame.
    fn hint(&self) -> &'static str;
    /// Takes a key other than Esc. `name` is what the bindings call it.
    fn handle(&mut self, name: &str, key: KeyEvent) -> Reply<A>;
    fn draw(&mut self, frame: &mut Frame, area: Rect);
    /// The list whose rows can be clicked, with its length.
    fn list(&mut self) -> Option<(&mut Viewport, usize)> {
        None
    }
    /// Replaces the items of a list, and keeps what the user has typed and chosen.
    fn refill(&mut self, _items: Vec<Item<A>>) {}
    /// Whether it has items left to fetch or to match.
    fn has_work(&self) -> bool {
        false
    }
    /// Does a part of that work, in much less time than a frame.
    fn work(&mut self, _compilation: &Compilation) {}
}

pub struct Overlay<A> {
    title: String,
    window: Box<dyn Window<A>>,
    /// Whether its items mean nothing once another recording is shown, as the positions of steps do.
    is_about_the_recording: bool,
    /// Whether its owner keeps refilling it.
    is_live: bool,
}

impl<A: Send + 'static> Overlay<A> {
    fn new(title: &str, window: impl Window<A> + 'static) -> Self {
        Self { title: one_line(title), window: Box::new(window), is_about_the_recording: false, is_live: false }
    }

    pub fn help() -> Self {
        Self::new("Keys", sheet::Sheet::keys())
    }

    pub fn text(title: &str, text: &str) -> Self {
        Self::new(title, sheet::Sheet::text(text))
    }

    pub fn menu(title: &str, choices: Vec<Choice<A>>) -> Self {
        Self::new(title, menu::Menu::new(choices))
    }

    /// Asks for a line of text, of which `answer` makes the answer.
    pub fn prompt(title: &str, suggestion: &str, answer: impl Fn(&str) -> A + Send + 'static) -> Self {
        Self::new(title, prompt::Prompt::new(suggestion, Box::new(answer)))
    }

    /// A list that narrows as the user types.
    pub fn pick(title: &str, items: Vec<Item<A>>) -> Self {
        Self::pick_from(title, items, 0)
    }

    /// Like `pick`, with the cursor on the item at position `start`.
    pub fn pick_from(title: &str, items: Vec<Item<A>>, start: usize) -> Self {
        Self::new(title, Picker::new(items, start))
    }

    /// Like `pick`, for a list that fetches its items in batches while it is open.
    pub fn pick_supplied(title: &str, supply: Supply<A>) -> Self {
        Self::new(title, Picker::supplied_by(supply))
    }

    /// Like `pick`, for a list whose owner calls `refill` as results about the recording come in.
    pub fn live() -> Self {
        Self { is_live: true, ..Self::pick("", Vec::new()) }.about_the_recording()
    }

    /// Marks it to be closed when another recording is shown.
    pub fn about_the_recording(self) -> Self {
        Self { is_about_the_recording: true, ..self }
    }

    pub fn is_about_the_recording(&self) -> bool {
        self.is_about_the_recording
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn refill(&mut self, title: &str, items: Vec<Item<A>>) {
        self.title = one_line(title);
        self.window.refill(items);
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

    /// After any reply but `Stay`, the overlay is used up.
    pub fn handle(&mut self, key: KeyEvent) -> Reply<A> {
        let name = actions::name_of(key);
        if name == "Esc" || name == "^c" { Reply::Close } else { self.window.handle(&name, key) }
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
        let title = Span::styled(format!(" {} ", self.title), theme::STRONG);
        let hint = Span::raw(self.window.hint());
        let Size { width, height } = self.window.size();
        // The frame takes a cell on each side, and the padding another on the left and on the right.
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

/// The motion that a key stands for in a list. Where the user types text, the keys that edit it stand for none.
fn motion_for(name: &str, letters_are_text: bool) -> Option<Motion> {
    let is_text = name.is_ascii() && name.len() == 1 || matches!(name, "Home" | "End" | "^u" | "^d");
    match actions::binding_for(name, |when| when == When::Always)?.action {
        KeyAction::Move(motion) if !(letters_are_text && is_text) => Some(motion),
        _ => None,
    }
}
