//! The steps, as a tree under the names of their functions and blocks.

use std::collections::HashMap;

use gcndbg_exec::Verdict;
use gcndbg_passes::bisect::Candidate;
use gcndbg_passes::{Compilation, Phase, StepIndex, StepKind, StepRef, Subject};
use gcndbg_sessions::blame::Blame;
use gcndbg_sessions::{Investigation, Trail};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text::hits;
use super::{Motion, Viewport};
use crate::debugger::theme;
use crate::describe;
use crate::text::one_line;

#[derive(Default)]
pub struct StepTree {
    pub show_unchanged: bool,
    rows: Vec<Row>,
    viewport: Viewport,
    /// The steps that the user has unfolded (true) or folded (false).
    folds: HashMap<StepIndex, bool>,
}

#[derive(Clone, Copy, PartialEq)]
struct Row {
    /// A heading has the first step under it.
    step: StepIndex,
    heading: bool,
}

impl Row {
    fn step(self, compilation: &Compilation) -> Option<StepRef<'_>> {
        compilation.get(self.step).filter(|_| !self.heading)
    }
}

impl StepTree {
    pub fn selected<'a>(&self, compilation: &'a Compilation) -> Option<StepRef<'a>> {
        compilation.get(self.rows.get(self.viewport.cursor)?.step)
    }

    pub fn title(&self, compilation: &Compilation) -> String {
        let position = self.selected(compilation).map_or(0, |step| step.index.0 + 1);
        format!("Step {position} of {}", compilation.len())
    }

    pub fn forget_folds(&mut self) {
        self.folds.clear();
    }

    /// Lists the steps again, and selects `wanted`, which is shown even if it changed nothing.
    pub fn rebuild(&mut self, compilation: &Compilation, wanted: Option<StepIndex>) {
        let lineage: Vec<_> = wanted
            .and_then(|index| compilation.get(index))
            .into_iter()
            .flat_map(StepRef::lineage)
            .map(|step| step.index)
            .collect();
        self.folds.extend(lineage.iter().skip(1).map(|&index| (index, true)));
        self.rows.clear();
        let (mut function, mut block) = (None, None);
        let mut next = StepIndex(0);
        while let Some(step) = compilation.get(next) {
            let shown =
                self.show_unchanged || step.ending().is_eventful() || !step.has_ended() || lineage.contains(&next);
            let begins_group = match step.subject() {
                _ if !shown => false,
                Subject::Pass(pass) => {
                    block = None;
                    function.replace(&pass.function) != Some(&pass.function)
                }
                Subject::Phase { block: own, .. } => block.replace(own) != Some(own),
                _ => false,
            };
            self.rows.extend(begins_group.then_some(Row { step: next, heading: true }));
            self.rows.extend(shown.then_some(Row { step: next, heading: false }));
            next = if shown && self.is_unfolded(step) { StepIndex(next.0 + 1) } else { step.end() };
        }
        let row = wanted.map_or(0, |wanted| self.rows.partition_point(|row| row.step < wanted));
        self.viewport.reveal(row);
        self.leave_heading(true);
    }

    /// Legalization and selection touch nearly every node, so they begin folded. So do an outside llc's visits.
    fn is_unfolded(&self, step: StepRef) -> bool {
        let begins_folded = match step.subject() {
            Subject::Phase { phase, .. } => matches!(phase, Phase::Legalize | Phase::Select),
            _ => step.function().is_none() && step.kind() == StepKind::MachinePass,
        };
        has_children(step) && self.folds.get(&step.index).copied().unwrap_or(!begins_folded)
    }

    pub fn go(&mut self, motion: Motion) {
        self.viewport.go(motion, self.rows.len());
        self.leave_heading(motion != Motion::Up);
    }

    /// A heading is always followed by a step, and the first row is a heading.
    fn leave_heading(&mut self, down: bool) {
        let cursor = self.viewport.cursor;
        if self.rows.get(cursor).is_some_and(|row| row.heading) {
            self.viewport.cursor = if down || cursor == 0 { cursor + 1 } else { cursor - 1 };
        }
    }

    /// Folds the selected step or, if there is nothing to fold, goes to the one that it is in.
    pub fn fold(&mut self, compilation: &Compilation) {
        let Some(step) = self.selected(compilation) else { return };
        if self.is_unfolded(step) {
            self.folds.insert(step.index, false);
            self.rebuild(compilation, Some(step.index));
        } else if let Some(parent) = step.parent() {
            self.rebuild(compilation, Some(parent.index));
        }
    }

    pub fn unfold(&mut self, compilation: &Compilation) {
        let Some(step) = self.selected(compilation) else { return };
        if self.is_unfolded(step) {
            self.go(Motion::Down);
        } else {
            self.folds.insert(step.index, true);
            self.rebuild(compilation, Some(step.index));
        }
    }

    /// Goes to the next or the previous pass or phase, past the rewrites between.
    pub fn jump(&mut self, compilation: &Compilation, forward: bool) {
        let is_stage = |row: usize| self.rows[row].step(compilation).is_some_and(|step| step.rewrite().is_none());
        self.viewport.seek(forward, self.rows.len(), is_stage);
    }

    pub fn search(&mut self, compilation: &Compilation, text: &str, forward: bool) -> bool {
        let matches = |row: usize| {
            self.rows[row].step(compilation).is_some_and(|step| hits(&describe::label(step), text).next().is_some())
        };
        self.viewport.seek_round(forward, self.rows.len(), matches)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, investigation: &Investigation, trail: Option<&Trail>) {
        let bisection = investigation.bisection().filter(|bisection| bisection.is_under_way());
        let suspects = bisection.map_or(&[][..], |bisection| &bisection.suspects);
        for (index, place) in self.viewport.lay_out(area, self.rows.len()) {
            let row = self.rows[index];
            let Some(step) = investigation.recording().compilation.get(row.step) else { continue };
            let line = if row.heading { heading(step) } else { self.line(step, investigation, suspects, trail) };
            frame.render_widget(line, place);
            if index == self.viewport.cursor {
                frame.buffer_mut().set_style(place, theme::CURSOR);
            }
        }
    }

    fn line(
        &self,
        step: StepRef,
        investigation: &Investigation,
        suspects: &[Candidate],
        trail: Option<&Trail>,
    ) -> Line<'static> {
        let (id, ending) = (step.id(), step.ending());
        let blame = investigation.blame().and_then(|blame| blame.as_deref().ok());
        let run = blame.and_then(|blame| blame.runs.iter().find(|(own, _)| *own == id)).map(|(_, verdict)| *verdict);
        let (flag, style) = if investigation.session().setup().skips.contains(&id) {
            ("off ", theme::CHANGED.bold())
        } else if ending.failed {
            ("✗ ", theme::ALARM)
        } else if blame.and_then(Blame::culprit).is_some_and(|culprit| culprit.id == id) {
            ("✗✗ ", theme::ALARM)
        } else if blame.is_some_and(|blame| blame.flagged.iter().any(|flagged| flagged.step.id == id)) {
            ("! ", theme::ALARM)
        } else if let Some(verdict @ (Verdict::Right | Verdict::Wrong)) = run {
            if verdict == Verdict::Right { ("✓ ", theme::ADDED) } else { ("✗ ", theme::REMOVED) }
        } else if run.is_some() || suspects.iter().any(|suspect| suspect.id == id) {
            ("? ", theme::CHANGED)
        } else if step.has_ended() && !ending.changed {
            ("· ", theme::FAINT)
        } else {
            ("", theme::PLAIN)
        };
        let fold = if self.is_unfolded(step) {
            '▾'
        } else if has_children(step) {
            '▸'
        } else {
            ' '
        };
        let label = describe::label(step);
        let (name, rule) = label.split_once(' ').unwrap_or((&label, ""));
        // A folded step shows the link for those inside it.
        let inside = step.index..if self.is_unfolded(step) { StepIndex(step.index.0 + 1) } else { step.end() };
        let linked = trail.is_some_and(|trail| trail.stops.iter().any(|stop| inside.contains(&stop.step)));
        let note = investigation.session().bookmarks().get(&id);
        Line::from(vec![
            Span::raw(format!("{}{fold}", " ".repeat(step.lineage().count() - 1))),
            Span::styled(if linked { "●" } else { "" }, theme::LINK),
            Span::styled(if note.is_some() { "★" } else { "" }, theme::CHANGED),
            Span::styled(format!("{flag}{}", one_line(name)), style),
            // The innermost function says most.
            Span::styled(format!(" {}", one_line(rule.rsplit(" › ").next().unwrap_or_default())), theme::FAINT),
        ])
    }
}

fn has_children(step: StepRef) -> bool {
    step.end().0 > step.index.0 + 1
}

fn heading(step: StepRef) -> Line<'static> {
    let text = match (step.phase(), step.function()) {
        (Some((block, _)), _) => format!(" {block}"),
        (_, Some(function)) => describe::function(function),
        _ => "module".into(),
    };
    Line::styled(one_line(&text), theme::ACCENT)
}
