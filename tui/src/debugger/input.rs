//! From keys and the mouse to actions.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use gcndbg_passes::dag::NodeId;
use gcndbg_sessions::Stage;
use ratatui::layout::Position;

use super::App;
use super::actions::{self, Action, When};
use super::overlays::Reply;
use super::panes::{Motion, Pane, Walk};

const WHEEL_LINES: usize = 3;

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                if let Some(overlay) = self.overlay.as_mut().filter(|_| key.code == KeyCode::Enter) {
                    overlay.find_best(&self.investigation.recording().compilation);
                }
                self.handle_key(key);
            }
            Event::Mouse(mouse) => match &mut self.overlay {
                Some(overlay) => overlay.key_for(mouse).into_iter().for_each(|key| self.handle_key(key.into())),
                None => self.handle_mouse(mouse),
            },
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
            return;
        }
        let name = actions::name_of(key);
        match (actions::binding_for(&name, |when| self.holds(when)).map(|binding| binding.action), name.parse()) {
            (Some(Action::Walk(Walk::ToNumberedOperand(_))), Ok(number)) => self.walk(Walk::ToNumberedOperand(number)),
            (Some(action), _) => self.perform(action),
            (None, _) => {}
        }
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let Some(&(pane, _)) = self.panes.iter().find(|(_, area)| area.contains(position)) else { return };
        let wheel = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Motion::Down),
            MouseEventKind::ScrollUp => Some(Motion::Up),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        self.message = None;
        if pane != Pane::Compare {
            self.focus = pane;
        }
        match wheel {
            Some(motion) => (0..WHEEL_LINES).for_each(|_| self.go(motion)),
            None => self.click(position),
        }
    }

    fn click(&mut self, position: Position) {
        self.go(Motion::ToPoint(position));
        // In a DAG, a box or a node's name in the listing leads to that node.
        let Some(dag) = self.step.dag.as_ref().filter(|_| self.focused() == Pane::Step) else { return };
        let named = || self.step.text.word_at(position.x)?.strip_prefix('t')?.parse().ok().map(NodeId);
        if let Some(node) = if self.step.text.area().contains(position) { named() } else { dag.node_at(position) } {
            self.step.select_node(node);
            self.after_move();
        }
    }

    pub(super) fn holds(&self, when: When) -> bool {
        let stage = self.investigation.bisection().map(|bisection| &bisection.stage);
        match when {
            When::Always => true,
            When::Optional => self.selected().is_some_and(|step| step.ending().optional) && !self.is_comparing(),
            When::Dag => self.step.dag.is_some() && !self.is_comparing(),
            When::InDag => self.step.dag.is_some() && self.focused() == Pane::Step,
            When::InCode => matches!(self.focused(), Pane::Step | Pane::Gcn),
            When::Following => self.trail.is_some(),
            When::Searching => !self.search.is_empty(),
            When::Comparing => self.is_comparing(),
            When::Dismissable => {
                self.errand.is_some()
                    || self.is_comparing()
                    || self.trail.is_some()
                    || self.lane.is_some()
                    || !self.search.is_empty()
                    || self.step.pinned.is_some()
            }
            When::Replaying => self.replay.as_ref().is_some_and(|replay| replay.upcoming().is_some()),
            When::Bisecting => stage.is_some(),
            When::Asking => matches!(stage, Some(Stage::Asking { .. })),
        }
    }
}
