//! Where the panes go on the screen, and their frames.

use gcndbg_sessions::Investigation;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Direction, Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType};

use super::{Aside, Emphasis, Pane, Panes};
use crate::debugger::theme;
use crate::text::{one_line, shortened};

/// From this width on, the three panes stand side by side. Below it, the GCN is under the step.
const WIDE: u16 = 190;
/// From this width on, a view stands to the right of its listing. Below it, the view is under the listing.
const WIDE_ENOUGH_FOR_ASIDE: u16 = 140;
/// Above this height, a DAG has room for its pictures if the GCN under it is kept small.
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
        let aside = self.aside(investigation);
        self.areas = self.lay_out(body, investigation);
        for (pane, area) in self.areas.clone() {
            let block = frame_of(&self.title(pane, investigation), area.width, pane == focused);
            let inner = block.inner(area);
            frame.render_widget(block, area);
            // A view is about the cursor's line, so that stays lit. A run has a mark of its own.
            let with_cursor = pane == focused || aside.is_some_and(|aside| aside != Aside::Run);
            let margin = aside.and_then(|aside| self.asides.margin(aside, investigation));
            match pane {
                Pane::Tree => self.tree.draw(frame, inner, investigation, emphasis(pane).trail),
                Pane::Step => self.step.draw(frame, inner, with_cursor, emphasis(pane), margin.as_ref()),
                Pane::Gcn => self.gcn.text.draw(frame, inner, with_cursor, emphasis(pane), margin.as_ref()),
                Pane::Compare => self.compare.draw(frame, inner, emphasis(pane)),
                Pane::Aside => {
                    drop(margin);
                    self.draw_aside(frame, inner, investigation);
                }
            }
        }
    }

    fn lay_out(&self, body: Rect, investigation: &Investigation) -> Vec<(Pane, Rect)> {
        let focused = self.focused(investigation);
        if self.is_zoomed || focused == Pane::Compare {
            return vec![(focused, body)];
        }
        if let Some(aside) = self.aside(investigation) {
            let [code, beside] = match aside {
                Aside::Graph => Layout::horizontal([Fill(1), Length((body.width / 2).min(60))]).areas(body),
                _ if body.width >= WIDE_ENOUGH_FOR_ASIDE => Layout::horizontal([Fill(1); 2]).areas(body),
                _ => Layout::vertical([Percentage(40), Fill(1)]).areas(body),
            };
            return vec![(self.code_pane(), code), (Pane::Aside, beside)];
        }
        let has_steps = investigation.recording().setup.options.has_steps();
        let steps_share = match focused {
            _ if focused == Pane::Gcn || (!has_steps && focused == Pane::Tree) => 35,
            _ if self.shows_dag() && body.height > SHORT && body.width < WIDE => 72,
            _ => 55,
        };
        let [tree, rest] = Layout::horizontal([Length((body.width / 3).clamp(28, 42)), Fill(1)]).areas(body);
        let direction = if body.width >= WIDE { Direction::Horizontal } else { Direction::Vertical };
        let [step, gcn] = Layout::new(direction, [Percentage(steps_share), Fill(1)]).areas(rest);
        vec![(Pane::Tree, tree), (Pane::Step, step), (Pane::Gcn, gcn)]
    }

    fn title(&self, pane: Pane, investigation: &Investigation) -> String {
        match pane {
            Pane::Tree => self.tree.title(&investigation.recording().compilation),
            Pane::Step => self.step.title(),
            Pane::Gcn => self.gcn.title(),
            Pane::Aside => self.aside(investigation).map(|aside| self.asides.title(aside)).unwrap_or_default(),
            Pane::Compare => self.compare.title(),
        }
    }
}

fn frame_of(title: &str, width: u16, is_focused: bool) -> Block<'static> {
    let title = shortened(&one_line(title), usize::from(width.saturating_sub(4).max(1)));
    let block = Block::bordered().title(Span::styled(format!(" {title} "), theme::STRONG.not_dim()));
    if is_focused {
        block.border_type(BorderType::Thick).border_style(theme::ACCENT)
    } else {
        block.border_type(BorderType::Plain).border_style(theme::FAINT)
    }
}
