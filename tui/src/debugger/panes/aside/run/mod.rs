//! Stepping through a run of the program, forwards and backwards.
//!
//! The run is recorded once, in the background, and each key then only moves a place in it. That place and the breakpoints
//! are the session's, so this view follows the session as the comparison does. It always stands before an instruction, and
//! shows what that reads and what it will write.

mod keys;
mod stage;
mod table;
mod wave;
mod wave_state;

use std::collections::BTreeSet;

use gcndbg_driver::Cancel;
use gcndbg_exec::history::View;
use gcndbg_exec::{Report, WorkgroupChoice};
use gcndbg_passes::{StepIndex, StepRef};
use gcndbg_sessions::run::StageRun;
use gcndbg_sessions::{Investigation, Query, RunPlace, Runner};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

pub use self::keys::RunKey;
use self::table::{Origin, Table};
use self::wave::Workgroup;
pub use self::wave_state::Watched;
use super::{WORKING, go_in_run};
use crate::debugger::panes::paint::Margin;
use crate::debugger::panes::same::Same;
use crate::debugger::panes::{Motion, TextPane, Viewport};
use crate::debugger::theme;

#[derive(Default)]
pub struct RunView {
    run: Query<Question, Result<Box<dyn RecordedRun>, String>>,
    /// The verdict whose code and input the session's place is about.
    verdict: Option<Same<Report>>,
    /// Why no run can be asked for.
    hindrance: Option<String>,
    /// The place that is on screen.
    place: Option<RunPlace>,
    /// Those from which the user has gone to a last write, each with its selected row.
    earlier_places: Vec<(RunPlace, usize)>,
    /// A position in [`View::ALL`].
    view: usize,
    watched: Option<Watched>,
    viewport: Viewport,
    /// How many rows were about the instruction when the table was last drawn.
    own_rows: usize,
    /// Whether the cursor is on a row of a table that has yet to be drawn, so that `own_rows` says nothing of it.
    is_cursor_restored: bool,
}

/// All that a recorded run depends on.
#[derive(Clone, PartialEq)]
struct Question {
    verdict: Same<Report>,
    runner: Runner,
    /// For a run of a stage, the step that leaves it.
    step: Option<StepIndex>,
}

/// A recorded run: of a workgroup through the final code, or of a work-item through a stage.
trait RecordedRun: Send {
    fn has(&self, runner: &Runner) -> bool;
    /// Where it goes wrong, if it does.
    fn failure(&self) -> Option<RunPlace>;
    /// The same place with nothing left open, and within the run. An error says why it has no such place.
    fn settled(&self, place: &RunPlace) -> Result<RunPlace, String>;
    /// How many instructions the runner of a place takes in all.
    fn length(&self, place: &RunPlace) -> usize;
    /// The line of its listing that it runs after so many, counted from 0.
    fn line(&self, place: &RunPlace, taken: usize) -> Option<usize>;
    fn title(&self, place: &RunPlace) -> String;
    fn table(&self, place: &RunPlace, view: View, watched: Option<&Watched>) -> Table;
    /// The place of the instruction that has last written what a row shows.
    fn last_write(&self, place: &RunPlace, origin: &Origin) -> Option<RunPlace>;
    /// The workgroup, if it is a run of the final code.
    fn workgroup(&self) -> Option<&Workgroup> {
        None
    }
}

/// The background work that records a run.
type RunWork = Box<dyn FnOnce(&Cancel) -> Result<Box<dyn RecordedRun>, String> + Send>;

impl RunView {
    pub fn is_loading(&self) -> bool {
        self.run.is_waiting()
    }

    fn run(&self) -> Option<&dyn RecordedRun> {
        self.run.answer()?.as_deref().ok()
    }

    fn shown(&self) -> Option<(&dyn RecordedRun, &RunPlace)> {
        self.run().zip(self.place.as_ref())
    }

    /// The line that is about to run, or the last if the run has ended.
    fn line(&self) -> Option<usize> {
        let (run, place) = self.shown()?;
        run.line(place, place.taken?.min(run.length(place).checked_sub(1)?))
    }

    pub fn title(&self) -> String {
        let Some((run, place)) = self.shown() else { return "Run".into() };
        let view = run.workgroup().map_or(String::new(), |_| format!(" │ {}", View::ALL[self.view].0));
        let progress = match (place.taken.unwrap_or(0), run.length(place)) {
            (taken, length) if taken < length => format!("instruction {} of {length}", taken + 1),
            _ => "at its end".into(),
        };
        format!("{} │ {progress}{view}", run.title(place))
    }

    /// Follows the session's place. `step` and `text` are the listing's, once that is shown. Returns whether anything changed.
    pub fn update(
        &mut self,
        step: Option<StepIndex>,
        text: Option<&mut TextPane>,
        investigation: &mut Investigation,
    ) -> bool {
        let Some(mut place) = investigation.session().position().run.clone() else {
            let changed = self.run.keep_asking(None, |_| None::<RunWork>);
            *self = Self { view: self.view, ..Self::default() };
            return changed;
        };
        self.hindrance = investigation.verdict().and_then(|verdict| verdict.clone().err());
        let verdict = investigation.verdict().and_then(|verdict| verdict.as_ref().ok()).map(Same::of);
        let earlier = verdict.clone().and_then(|verdict| self.verdict.replace(verdict));
        if earlier.is_some() && earlier != verdict {
            // Other code, or another input, has other places.
            place.taken = None;
            if let Runner::Wave { number, .. } = &mut place.runner {
                *number = None;
            }
            self.earlier_places.clear();
            self.watched = None;
            go_in_run(Some(place.clone()), investigation);
        }
        let question = verdict.map(|verdict| self.question(verdict, &place.runner, step));
        let changed = self.run.keep_asking(question, |question| work_for(question, investigation));
        let Some(text) = text else { return changed };

        let settled = self.run().map(|run| run.settled(&place));
        self.hindrance = self.hindrance.take().or(settled.clone().and_then(Result::err));
        let settled = settled.and_then(Result::ok);
        if settled == self.place {
            return changed;
        }
        let has_moved = settled.as_ref().map(|place| (&place.runner, place.taken))
            != self.place.as_ref().map(|place| (&place.runner, place.taken));
        self.place = settled;
        if let Some(line) = self.line().filter(|_| has_moved) {
            text.go_to_line(line);
        }
        if self.place.is_some() {
            go_in_run(self.place.clone(), investigation);
        }
        true
    }

    /// The last question stands for as long as its run has the runner.
    fn question(&self, verdict: Same<Report>, runner: &Runner, step: Option<StepIndex>) -> Question {
        let is_had = self.run().is_some_and(|run| run.has(runner));
        let asked = self.run.question().filter(|asked| is_had && asked.verdict == verdict && asked.step == step);
        asked.cloned().unwrap_or_else(|| Question { verdict, runner: runner.clone(), step })
    }

    /// `▶` at the line that is about to run, and `●` at each breakpoint.
    pub fn margin<'a>(&self, investigation: &'a Investigation) -> Margin<'a> {
        let breakpoints = self.breakpoints(investigation);
        let here = self.line();
        let of_line = move |line: usize| {
            let is_breakpoint = breakpoints.is_some_and(|lines| lines.contains(&(line + 1)));
            let breakpoint = Span::styled(if is_breakpoint { "●" } else { " " }, theme::ALARM);
            Line::from(vec![breakpoint, Span::styled(if here == Some(line) { "▶" } else { " " }, theme::ACCENT)])
        };
        Margin { width: 2, of_line: Box::new(of_line) }
    }

    /// The lines of the listing that have one, counted from 1.
    fn breakpoints<'a>(&self, investigation: &'a Investigation) -> Option<&'a BTreeSet<usize>> {
        investigation.session().position().breakpoints.get(&self.listing_id(investigation)?)
    }

    /// The id of the step whose listing is run. That of the final code is the last.
    fn listing_id(&self, investigation: &Investigation) -> Option<String> {
        let compilation = &investigation.recording().compilation;
        self.run.question()?.step.map_or(compilation.steps().next_back(), |step| compilation.get(step)).map(StepRef::id)
    }

    fn table(&self) -> Option<Table> {
        let (run, place) = self.shown()?;
        Some(run.table(place, View::ALL[self.view].1, self.watched.as_ref()))
    }

    pub fn go(&mut self, motion: Motion) {
        self.viewport.go(motion, self.table().map_or(0, |table| table.rows.len()));
    }

    pub fn watch(&mut self, watched: Option<Watched>) {
        self.watched = watched;
        self.is_cursor_restored = false;
        self.viewport.jump_to_top(self.own_rows);
        // The first row is a heading.
        self.viewport.cursor = self.own_rows + 1;
    }

    /// An error is the text to show instead.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, is_focused: bool) -> Result<(), String> {
        if let Some(why) = self.hindrance.as_ref().or(self.run.answer().and_then(|run| run.as_ref().err())) {
            return Err(format!("It cannot be run: {why}."));
        }
        let table = self.table().ok_or(WORKING)?;
        // Below the instruction's own rows, the selected one stays where it is on screen.
        let earlier = std::mem::replace(&mut self.own_rows, table.own_rows);
        let is_cursor_restored = std::mem::take(&mut self.is_cursor_restored);
        if !is_cursor_restored && self.viewport.cursor >= earlier.max(1) {
            self.viewport.cursor = self.viewport.cursor + table.own_rows - earlier;
            self.viewport.top =
                if self.viewport.top >= earlier { self.viewport.top + table.own_rows - earlier } else { 0 };
        }
        let (run, place) = self.shown().ok_or(WORKING)?;
        let origin = table.rows.get(self.viewport.cursor).and_then(|row| row.origin.as_ref());
        let writer = origin.and_then(|origin| run.last_write(place, origin));
        let written_at = writer.and_then(|writer| run.line(&writer, writer.taken?));
        table.draw(frame, area, &mut self.viewport, is_focused, written_at);
        Ok(())
    }
}

fn work_for(question: &Question, investigation: &mut Investigation) -> Option<RunWork> {
    match question.runner.clone() {
        Runner::Wave { kernel, number } => {
            let record =
                investigation.code_run(kernel, number.map_or(WorkgroupChoice::Failing, WorkgroupChoice::OfWave))?;
            Some(Box::new(move |cancel| Ok(Box::new(Workgroup::new(record(cancel)?)))))
        }
        Runner::WorkItem(work_item) => {
            let trace = investigation.values(question.step?, work_item.clone())?;
            Some(Box::new(move |cancel| Ok(Box::new(StageRun::new(trace(cancel)?, work_item)?))))
        }
    }
}
