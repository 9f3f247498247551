//! What the selected step did: a diff for a pass, and the DAG for the steps of instruction selection.

use gcndbg_passes::dag::Change;
use gcndbg_passes::{StepIndex, StepKind, StepRef};
use gcndbg_sessions::{Inspection, Investigation, Task};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::TextPane;
use super::document::Document;
use crate::debugger::theme;
use crate::describe;
use crate::text::one_line;

#[derive(Default)]
pub struct StepPane {
    pub text: TextPane,
    title: String,
    facts: Vec<(&'static str, String)>,
    /// What is shown or on its way.
    wanted: Option<Wanted>,
    loading: Option<Loading>,
}

#[derive(Clone, Copy, PartialEq)]
struct Wanted {
    generation: u64,
    step: StepIndex,
    /// A step that is under way has more to show once it and the compilation have ended.
    ended: (bool, bool),
}

struct Loading {
    task: Task<Content>,
    /// A worker stops when it is told to. The rebuilding of a DAG does not, so the next one waits for it.
    cancellable: bool,
}

struct Content {
    title: String,
    facts: Vec<(&'static str, String)>,
    document: Document,
}

impl StepPane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn area(&self) -> Rect {
        self.text.area()
    }

    pub fn title(&self) -> String {
        format!("{}{}", self.title, if self.is_loading() { " …" } else { "" })
    }

    /// Loads the step in the background, while the last one stays on screen. Returns whether anything changed.
    pub fn show(&mut self, investigation: &Investigation, step: Option<StepRef>) -> bool {
        let loaded = self.loading.as_ref().and_then(|loading| loading.task.next(false));
        let mut changed = loaded.is_some();
        if let Some(Content { title, facts, document }) = loaded {
            (self.title, self.facts, self.loading) = (title, facts, None);
            self.text.open(document);
        }
        let finished = investigation.recording().result.is_some();
        let wanted = step.map(|step| Wanted {
            generation: investigation.generation(),
            step: step.index,
            ended: (step.has_ended(), finished && step.kind() == StepKind::Emit),
        });
        if wanted != self.wanted && self.loading.as_ref().is_none_or(|loading| loading.cancellable) {
            (self.wanted, self.loading, changed) = (wanted, step.map(|step| load(investigation, step)), true);
            if step.is_none() {
                *self = Self::default();
            }
        }
        changed
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool) {
        let fact = |(label, text): &(&str, String)| {
            let style = if matches!(*label, "rule" | "chosen") { theme::ACCENT } else { theme::PLAIN };
            Line::from(vec![Span::styled(format!(" {label:<11}"), theme::FAINT), Span::styled(one_line(text), style)])
        };
        let height = (self.facts.len() as u16).min(area.height / 2);
        let [facts, text] = Layout::vertical([Length(height), Fill(1)]).areas(area);
        frame.render_widget(Paragraph::new(self.facts.iter().map(fact).collect::<Vec<_>>()), facts);
        self.text.draw(frame, text, focused);
    }
}

fn load(investigation: &Investigation, step: StepRef) -> Loading {
    let recording = investigation.recording();
    let (heading, status, rewrite) = (describe::heading(step), describe::status(step), step.rewrite().cloned());
    let content = move |document: Document, change: Option<&Change>| {
        let tally = Some(document.tally()).filter(|tally| !tally.is_empty() && status == "changed");
        let facts = rewrite.map(|rewrite| describe::facts(&rewrite, change)).unwrap_or_default();
        Content { title: format!("{} │ {heading}", tally.as_deref().unwrap_or(status).trim()), facts, document }
    };
    if let Some(history) = step.dag() {
        let task = Task::spawn(move |_| {
            let change = history.rebuild();
            content(Document::dag(&change), Some(&change))
        });
        return Loading { task, cancellable: false };
    }
    let task = if step.kind() == StepKind::Emit {
        let assembly = recording.outcome().and_then(|outcome| Some(outcome.as_ref().ok()?.text().into_owned()));
        Task::spawn(move |_| content(Document::plain(&assembly.unwrap_or_default()), None))
    } else {
        let inspect = recording.inspect(step, false);
        Task::spawn(move |cancel| {
            content(inspect(cancel).map_or_else(|reason| Document::prose(&reason), |seen| document_of(&seen)), None)
        })
    };
    Loading { task, cancellable: true }
}

fn document_of(Inspection { before, after }: &Inspection) -> Document {
    match after {
        Some(after) if after.machine == before.machine => Document::diff(&before.listing, &after.listing),
        after => Document::plain(&after.as_ref().unwrap_or(before).listing),
    }
}
