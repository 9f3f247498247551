//! Where the panes go on the screen, and their frames.

use gcndbg_sessions::Investigation;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType};

use super::{Emphasis, Pane, Panes};
use crate::debugger::theme;
use crate::text::one_line;

/// From this width on, the three panes stand side by side. Below it, the GCN is under the step.
const WIDE: u16 = 190;
/// Up to this height, the GCN under the step grows when it has the focus.
const SHORT: u16 = 30;

impl Panes {
    pub fn draw<'a>(
        &mut self,
        frame: &mut Frame,
        body: Rect,
        investigation: &Investigation,
        emphasis: impl Fn(Pane) -> Emphasis<'a>,
    ) {
        let focused = self.focused(investigation);
        self.areas = self.lay_out(body, focused);
        for (pane, area) in self.areas.clone() {
            let block = frame_of(&self.title(pane, investigation), pane == focused);
            let inner = block.inner(area);
            frame.render_widget(block, area);
            match pane {
                Pane::Tree => self.tree.draw(frame, inner, investigation, emphasis(pane).trail),
                Pane::Step => self.step.draw(frame, inner, pane == focused, emphasis(pane)),
                Pane::Gcn => self.gcn.text.draw(frame, inner, pane == focused, emphasis(pane)),
                Pane::Compare => self.compare.draw(frame, inner, emphasis(pane)),
            }
        }
    }

    fn lay_out(&self, body: Rect, focused: Pane) -> Vec<(Pane, Rect)> {
        if self.is_zoomed || focused == Pane::Compare {
            return vec![(focused, body)];
        }
        let [tree, rest] = Layout::horizontal([Length((body.width / 3).clamp(28, 42)), Fill(1)]).areas(body);
        let [step, gcn] = if body.width >= WIDE {
            Layout::horizontal([Fill(1), Length((rest.width / 3).min(60))]).areas(rest)
        } else {
            let steps_share = match focused {
                _ if body.height > SHORT => 72,
                Pane::Gcn => 40,
                _ => 60,
            };
            Layout::vertical([Percentage(steps_share), Fill(1)]).areas(rest)
        };
        vec![(Pane::Tree, tree), (Pane::Step, step), (Pane::Gcn, gcn)]
    }

    fn title(&self, pane: Pane, investigation: &Investigation) -> String {
        match pane {
            Pane::Tree => self.tree.title(&investigation.recording().compilation),
            Pane::Step => self.step.title(),
            Pane::Gcn => self.gcn.title(),
            Pane::Compare => self.compare.title(),
        }
    }
}

fn frame_of(title: &str, is_focused: bool) -> Block<'static> {
    let block = Block::bordered().title(Span::styled(format!(" {} ", one_line(title)), theme::STRONG.not_dim()));
    if is_focused {
        block.border_type(BorderType::Thick).border_style(theme::ACCENT)
    } else {
        block.border_type(BorderType::Plain).border_style(theme::FAINT)
    }
}
