//! The steps, as a tree under the names of their functions and blocks.
//!
//! A compilation can have a million steps, so the tree never lists them all. Before each motion and each drawing it
//! lists a few screens of rows around the cursor. For example, Page Down lists the rows around the selected step and
//! moves within those, while End asks the `Outline` for the last step and lists the rows around that. So a row's number
//! holds only until the next listing, and anything that must last is a `StepIndex`.

use gcndbg_exec::Verdict;
use gcndbg_passes::bisect::Candidate;
use gcndbg_passes::{Compilation, StepIndex, StepRef, Subject};
use gcndbg_sessions::blame::Blame;
use gcndbg_sessions::{Investigation, Recording, Trail};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::outline::{Outline, has_children};
use super::text::hits;
use super::{Motion, Viewport};
use crate::debugger::theme;
use crate::describe;
use crate::text::one_line;

#[derive(Default)]
pub struct StepTree {
    pub outline: Outline,
    /// The rows near the cursor.
    rows: Vec<TreeRow>,
    viewport: Viewport,
}

#[derive(Clone, Copy, PartialEq)]
struct TreeRow {
    /// The row's step. For the heading of a function or a block, the first step under it.
    step: StepIndex,
    heading: bool,
}

impl StepTree {
    pub fn selected<'a>(&self, compilation: &'a Compilation) -> Option<StepRef<'a>> {
        compilation.get(self.rows.get(self.viewport.cursor)?.step)
    }

    pub fn title(&self, compilation: &Compilation) -> String {
        let position = self.selected(compilation).map_or(0, |step| step.index.0 + 1);
        format!("Step {position} of {}", compilation.len())
    }

    /// Selects `wanted`, which is shown even if it changed nothing, or else the first step.
    pub fn select(&mut self, compilation: &Compilation, wanted: Option<StepRef>) {
        self.outline.reveal(wanted);
        self.move_to(compilation, wanted.map_or(StepIndex(0), |step| step.index));
    }

    fn move_to(&mut self, compilation: &Compilation, step: StepIndex) {
        self.list_around(compilation, step);
        self.viewport.reveal(self.viewport.cursor);
        self.leave_heading(true);
    }

    /// Lists enough rows for the next motion or drawing, with the cursor on `centre`.
    fn list_around(&mut self, compilation: &Compilation, centre: StepIndex) {
        let reach = 2 * usize::from(self.viewport.area.height) + 8;
        let top = self.rows.get(self.viewport.top).copied();
        let mut earlier = self.outline.before(compilation, centre);
        let first = earlier.by_ref().take(reach).last().map_or(centre, |step| step.index);
        let context = earlier.next();
        let mut function = context.and_then(StepRef::pass).map(|pass| &pass.function);
        let mut block = context.and_then(StepRef::phase).map(|(block, _)| block);
        self.rows.clear();
        for step in self.outline.starting_at(compilation, first).take(2 * reach + 1) {
            let begins_group = match step.subject() {
                Subject::Pass(pass) => {
                    block = None;
                    function.replace(&pass.function) != Some(&pass.function)
                }
                Subject::Phase { block: own, .. } => block.replace(own) != Some(own),
                _ => false,
            };
            self.rows.extend(begins_group.then_some(TreeRow { step: step.index, heading: true }));
            self.rows.push(TreeRow { step: step.index, heading: false });
        }
        let position = |of: TreeRow| self.rows.partition_point(|row| (row.step, !row.heading) < (of.step, !of.heading));
        self.viewport.top = top.map_or(0, position);
        self.viewport.cursor = position(TreeRow { step: centre, heading: false });
    }

    fn list_around_cursor(&mut self, compilation: &Compilation) {
        if let Some(step) = self.selected(compilation) {
            self.list_around(compilation, step.index);
        }
    }

    pub fn go(&mut self, compilation: &Compilation, motion: Motion) {
        match motion {
            Motion::Top => self.move_to(compilation, StepIndex(0)),
            Motion::Bottom => {
                let last = self.outline.before(compilation, end_of(compilation)).next();
                if let Some(step) = last {
                    self.move_to(compilation, step.index);
                }
            }
            _ => {
                self.list_around_cursor(compilation);
                self.viewport.go(motion, self.rows.len());
                self.leave_heading(motion != Motion::Up);
            }
        }
    }

    /// Moves the cursor off a heading, which cannot be selected. There is always a step below one.
    fn leave_heading(&mut self, down: bool) {
        let cursor = self.viewport.cursor;
        if self.rows.get(cursor).is_some_and(|row| row.heading) {
            self.viewport.cursor = if down || cursor == 0 { cursor + 1 } else { cursor - 1 };
        }
    }

    /// Folds the selected step or, if there is nothing to fold, goes to the one that it is in.
    pub fn fold(&mut self, compilation: &Compilation) {
        let Some(step) = self.selected(compilation) else { return };
        if self.outline.is_unfolded(step) {
            self.outline.folds.insert(step.index, false);
            self.select(compilation, Some(step));
        } else if let Some(parent) = step.parent() {
            self.select(compilation, Some(parent));
        }
    }

    pub fn unfold(&mut self, compilation: &Compilation) {
        let Some(step) = self.selected(compilation) else { return };
        if self.outline.is_unfolded(step) {
            self.go(compilation, Motion::Down);
        } else {
            self.outline.folds.insert(step.index, true);
            self.select(compilation, Some(step));
        }
    }

    /// Goes to the next or the previous pass or phase, past the rewrites between.
    pub fn jump(&mut self, compilation: &Compilation, forward: bool) {
        self.seek(compilation, forward, false, |step| step.rewrite().is_none());
    }

    pub fn search(&mut self, compilation: &Compilation, text: &str, forward: bool) -> bool {
        self.seek(compilation, forward, true, |step| hits(&describe::label(step), text).next().is_some())
    }

    /// Goes to the next or the previous step that `wanted` accepts, and returns whether there is one.
    fn seek(
        &mut self,
        compilation: &Compilation,
        forward: bool,
        goes_round: bool,
        wanted: impl Fn(StepRef) -> bool,
    ) -> bool {
        let Some(here) = self.selected(compilation).map(|step| step.index) else { return false };
        let found = if forward {
            let later = self.outline.starting_at(compilation, here).filter(|step| step.index != here);
            let rest = self.outline.starting_at(compilation, StepIndex(0));
            later.chain(rest.take_while(|step| goes_round && step.index <= here)).find(|&step| wanted(step))
        } else {
            let earlier = self.outline.before(compilation, here);
            let rest = self.outline.before(compilation, end_of(compilation));
            earlier.chain(rest.take_while(|step| goes_round && step.index >= here)).find(|&step| wanted(step))
        };
        found.inspect(|step| self.move_to(compilation, step.index)).is_some()
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, investigation: &Investigation, trail: Option<&Trail>) {
        self.viewport.area = area;
        self.list_around_cursor(&investigation.recording().compilation);
        let bisection = investigation.bisection().filter(|bisection| bisection.is_under_way());
        let suspects = bisection.map_or(&[][..], |bisection| &bisection.suspects);
        for (index, place) in self.viewport.lay_out(area, self.rows.len()) {
            let row = self.rows[index];
            let Some(step) = investigation.recording().compilation.get(row.step) else { continue };
            let line = if row.heading {
                heading(step, investigation.recording())
            } else {
                self.line(step, investigation, suspects, trail)
            };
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
        let id = step.id();
        let (flag, style) = flag(step, &id, investigation, suspects);
        let fold = if self.outline.is_unfolded(step) {
            '▾'
        } else if has_children(step) {
            '▸'
        } else {
            ' '
        };
        let label = describe::label(step);
        let (name, rule) = label.split_once(' ').unwrap_or((&label, ""));
        // A folded step shows the link for those inside it.
        let inside = step.index..if self.outline.is_unfolded(step) { StepIndex(step.index.0 + 1) } else { step.end() };
        let linked = trail.is_some_and(|trail| trail.stops.iter().any(|stop| inside.contains(&stop.step)));
        let note = investigation.session().bookmarks().get(&id);
        Line::from(vec![
            Span::raw(format!("{}{fold}", " ".repeat(step.lineage().count() - 1))),
            Span::styled(if linked { "●" } else { "" }, theme::LINK),
            Span::styled(if note.is_some() { "★" } else { "" }, theme::CHANGED),
            Span::styled(format!("{flag}{}", one_line(name)), style),
            // A rule is a chain of LLVM's functions, of which the innermost says most.
            Span::styled(format!(" {}", one_line(rule.rsplit(" › ").next().unwrap_or_default())), theme::FAINT),
        ])
    }
}

/// The sign before a step's name, and the style of both: what the user, LLVM, blame or a bisection has to say about it.
fn flag(step: StepRef, id: &str, investigation: &Investigation, suspects: &[Candidate]) -> (&'static str, Style) {
    let ending = step.ending();
    let blame = investigation.blame().and_then(|blame| blame.as_deref().ok());
    let run = blame.and_then(|blame| blame.runs.iter().find(|(own, _)| *own == id)).map(|(_, verdict)| *verdict);
    if investigation.session().setup().skips.contains(id) {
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
    }
}

fn end_of(compilation: &Compilation) -> StepIndex {
    StepIndex(compilation.len() as u32)
}

fn heading(step: StepRef, recording: &Recording) -> Line<'static> {
    let text = match (step.phase(), step.function()) {
        (Some((block, _)), _) => format!(" {block}"),
        (_, Some(function)) => recording.brief_name(function),
        _ => "module".into(),
    };
    Line::styled(one_line(&text), theme::ACCENT)
}
