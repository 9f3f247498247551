//! The session's compilation beside another.

use gcndbg_sessions::{Comparison, Investigation, Setup, Task};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::document::{Document, NO_ANCHORS};
use super::{Emphasis, TextPane};
use crate::debugger::theme;
use crate::describe;
use crate::text::one_line;

/// How much of the table of registers and occupancy is shown: its heading, and the first few functions.
const MOST_TABLE_LINES: usize = 5;

#[derive(Default)]
pub struct ComparePane {
    pub text: TextPane,
    /// The id of the first step that differs.
    pub parting: Option<String>,
    /// The lines above the code: where the sides part, and their resources.
    summary: Vec<String>,
    labels: [String; 2],
    /// The generation of the recording and the other side's setup, for which the content is shown or on its way.
    wanted: Option<(u64, Setup)>,
    loading: Option<Task<Result<(Comparison, Document), String>>>,
}

impl ComparePane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn title(&self) -> String {
        if self.is_loading() {
            "Comparing…".into()
        } else {
            format!("Comparison │{}", self.text.document.tally()).trim_end_matches('│').into()
        }
    }

    /// Compiles the other side in the background when the session asks for a new one. Returns whether anything changed.
    pub fn update(&mut self, investigation: &Investigation) -> bool {
        let wanted =
            investigation.session().position().against.clone().map(|setup| (investigation.generation(), setup));
        if wanted != self.wanted
            && let Some(own) = investigation.finished()
        {
            let loading = wanted.as_ref().map(|(_, setup)| {
                let record_other = investigation.record_other(setup.clone());
                Task::spawn(move |cancel| Comparison::new(&own, &record_other(cancel), cancel).map(with_document))
            });
            *self = Self { wanted, loading, ..Self::default() };
            return true;
        }
        let Some(loaded) = self.loading.as_ref().and_then(|task| task.next(false)) else { return false };
        self.loading = None;
        match loaded {
            Err(reason) => self.text.open(Document::prose(&reason)),
            Ok((comparison, document)) => {
                self.summary = describe::parting(&comparison)
                    .into_iter()
                    .chain(describe::resource_table(&comparison).into_iter().take(MOST_TABLE_LINES))
                    .collect();
                self.labels = comparison.sides.map(|side| side.label);
                self.parting = comparison.parting.map(|parting| parting.id);
                self.text.open(document);
            }
        }
        true
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, emphasis: Emphasis) {
        let height = (self.summary.len() as u16).min(area.height / 2);
        let [summary, labels, code] = Layout::vertical([Length(height), Length(1), Fill(1)]).areas(area);
        frame.render_widget(
            Paragraph::new(self.summary.iter().map(|line| Line::raw(one_line(line))).collect::<Vec<_>>()),
            summary,
        );
        for (label, place) in self.labels.iter().zip(Layout::horizontal([Fill(1); 2]).areas::<2>(labels)) {
            frame.render_widget(Line::styled(format!("  {}", one_line(label)), theme::ACCENT), place);
        }
        self.text.draw(frame, code, true, emphasis, None);
    }
}

fn with_document(comparison: Comparison) -> (Comparison, Document) {
    let [first, second] = comparison.sides.each_ref().map(describe::code_or_failure);
    (comparison, Document::diff(&first, &second, true, NO_ANCHORS))
}
