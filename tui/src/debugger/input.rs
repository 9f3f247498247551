//! From keys and the mouse to actions.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use gcndbg_sessions::Stage;
use ratatui::layout::Position;

use super::App;
use super::actions::{self, Action, When};
use super::overlays::Reply;
use super::panes::{Motion, Pane};

const WHEEL_LINES: usize = 3;

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.handle_key(key),
            Event::Mouse(mouse) if self.overlay.is_none() => self.handle_mouse(mouse),
            _ => {}
        }
    }

    fn handle_key(&mut self, key: KeyEvent) {
        self.message = None;
        if let Some(mut overlay) = self.overlay.take() {
            match overlay.handle(key) {
                Reply::Stay => self.overlay = Some(overlay),
                Reply::Close => {}
                Reply::Answer(answer, text) => answer(self, text),
            }
        } else if let Some(binding) = actions::binding_for(&actions::name_of(key), |when| self.holds(when)) {
            self.perform(binding.action);
        }
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let areas =
            [(Pane::Steps, self.tree.area()), (Pane::Step, self.step.area()), (Pane::Gcn, self.gcn.text.area())];
        let mut shown = areas.into_iter().filter(|&(pane, _)| !self.zoomed || pane == self.focus);
        let Some((pane, area)) = shown.find(|(_, area)| area.contains(position)) else { return };
        let (motion, times) = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => (Motion::ToVisibleRow(usize::from(position.y - area.y)), 1),
            MouseEventKind::ScrollDown => (Motion::Down, WHEEL_LINES),
            MouseEventKind::ScrollUp => (Motion::Up, WHEEL_LINES),
            _ => return,
        };
        self.focus = pane;
        (0..times).for_each(|_| self.perform(Action::Move(motion)));
    }

    pub(super) fn holds(&self, when: When) -> bool {
        let stage = self.investigation.bisection().map(|bisection| &bisection.stage);
        match when {
            When::Always => true,
            When::Optional => self.selected().is_some_and(|step| step.ending().optional),
            When::Bisecting => stage.is_some(),
            When::Asking => matches!(stage, Some(Stage::Asking { .. })),
        }
    }
}
