//! From keys and the mouse to actions.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use gcndbg_sessions::BisectionState;
use ratatui::layout::Position;

use super::App;
use crate::debugger::actions::{self, KeyAction, When};
use crate::debugger::overlays::Reply;
use crate::debugger::panes::{self, Motion, Pane, Walk};

const WHEEL_LINES: usize = 3;

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                if key.code == KeyCode::Enter
                    && let Some(overlay) = &mut self.overlay
                {
                    overlay.find_best(&self.investigation.recording().compilation);
                }
                self.handle_key(key);
            }
            Event::Mouse(mouse) => match &mut self.overlay {
                Some(overlay) => {
                    if let Some(key) = overlay.key_for(mouse) {
                        self.handle_key(key.into());
                    }
                }
                None => self.handle_mouse(mouse),
            },
            _ => {}
        }
    }

    fn handle_key(&mut self, key: KeyEvent) {
        self.message.clear();
        if let Some(mut overlay) = self.overlay.take() {
            match overlay.handle(key) {
                Reply::Stay => self.overlay = Some(overlay),
                Reply::Close => {}
                Reply::Answer(request) => self.carry_out(request),
            }
            return;
        }
        let name = actions::name_of(key);
        let Some(binding) = actions::binding_for(&name, |when| self.holds(when)) else { return };
        // All the digits share one binding.
        if let KeyAction::Walk(Walk::ToNumberedOperand(_)) = binding.action
            && let Ok(number) = name.parse()
        {
            return self.perform(KeyAction::Walk(Walk::ToNumberedOperand(number)));
        }
        self.perform(binding.action);
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let wheel = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Motion::Down),
            MouseEventKind::ScrollUp => Some(Motion::Up),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        if !self.panes.focus_at(position) {
            return;
        }
        self.message.clear();
        match wheel {
            Some(motion) => (0..WHEEL_LINES).for_each(|_| self.panes.go(motion, &mut self.investigation)),
            None => self.panes.click(position, &mut self.investigation),
        }
    }

    /// Whether the bindings with this condition apply now.
    pub(super) fn holds(&self, when: When) -> bool {
        let bisection = self.investigation.bisection().map(|bisection| &bisection.state);
        let is_comparing = panes::is_comparing(&self.investigation);
        let focused = self.panes.focused(&self.investigation);
        let aside = self.panes.aside(&self.investigation);
        match when {
            When::Always => true,
            When::Optional => {
                !is_comparing && self.panes.selected(&self.investigation).is_some_and(|step| step.ending().optional)
            }
            When::Dag => self.panes.shows_dag() && !is_comparing,
            When::InDag => self.panes.shows_dag() && focused == Pane::Step,
            When::InCode => matches!(focused, Pane::Step | Pane::Gcn | Pane::Aside),
            When::Beside(own) => aside == Some(own),
            When::In(own) => aside == Some(own) && focused == Pane::Aside,
            When::Following => self.follower.trail().is_some(),
            When::Searching => self.search.is_active(),
            When::Comparing => is_comparing,
            When::Dismissable => {
                self.job.is_some()
                    || is_comparing
                    || aside.is_some()
                    || self.follower.trail().is_some()
                    || self.search.is_active()
                    || self.values.is_some()
                    || self.panes.has_pinned_node()
            }
            When::Replaying => self.replay.as_ref().is_some_and(|replay| replay.upcoming().is_some()),
            When::Bisecting => bisection.is_some(),
            When::Asking => matches!(bisection, Some(BisectionState::Asking { .. })),
        }
    }
}
