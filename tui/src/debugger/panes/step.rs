//! What the selected step did: a diff for a pass, and the DAG for the steps of instruction selection.

use gcndbg_passes::dag::{Mark, NodeId};
use gcndbg_passes::{StepIndex, StepKind, StepRef};
use gcndbg_sessions::{Investigation, Task, Trail};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::content::{self, Content};
use super::dag::DagView;
use super::document::Row;
use super::picture::Reach;
use super::{Emphasis, TextPane};
use crate::debugger::theme;
use crate::text::one_line;

/// The room that the listing and the pictures need, to stand beside each other or one above the other.
const BESIDE: (u16, u16) = (130, 14);
const ABOVE: u16 = 22;

pub struct StepPane {
    pub text: TextPane,
    pub dag: Option<DagView>,
    pub layout: DagLayout,
    pub reach: Reach,
    /// The node that the user has picked, with the step that built its DAG. Otherwise each step picks its own.
    pub pinned: Option<(StepIndex, NodeId)>,
    /// Where it was last drawn.
    pub area: Rect,
    title: String,
    facts: Vec<(&'static str, String)>,
    /// What is shown or on its way.
    wanted: Option<Wanted>,
    loading: Option<Task<Content>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DagLayout {
    /// Both where there is room, and otherwise the listing.
    Both,
    Graph,
    Listing,
}

#[derive(Clone, Copy, PartialEq)]
struct Wanted {
    generation: u64,
    step: StepIndex,
    /// A step that is under way has more to show once it and the compilation have ended.
    ended: (bool, bool),
    side_by_side: bool,
    has_dag: bool,
}

impl Default for StepPane {
    fn default() -> Self {
        let (text, dag, pinned, area, title, facts, wanted, loading) = Default::default();
        Self {
            text,
            dag,
            layout: DagLayout::Both,
            reach: Reach { depth: 2, chains: true },
            pinned,
            area,
            title,
            facts,
            wanted,
            loading,
        }
    }
}

impl StepPane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn title(&self) -> String {
        format!("{}{}", self.title, if self.is_loading() { " …" } else { "" })
    }

    pub fn selected_node(&self) -> Option<NodeId> {
        self.text.row()?.node()
    }

    /// Returns whether the node has a line to select.
    pub fn select_node(&mut self, node: NodeId) -> bool {
        self.text.go_to_first(|row| row.node() == Some(node))
    }

    /// Keeps the selected node selected in later steps.
    pub fn pin(&mut self) {
        self.pinned = self.dag.as_ref().map(|dag| dag.built_by).zip(self.selected_node()).or(self.pinned);
    }

    /// Loads the step in the background, while the last one stays on screen. Returns whether anything changed.
    pub fn show(
        &mut self,
        investigation: &Investigation,
        step: Option<StepRef>,
        side_by_side: bool,
        trail: Option<&Trail>,
    ) -> bool {
        let loaded = self.loading.as_ref().and_then(|task| task.next(false));
        let mut changed = loaded.map(|content| self.open(content, trail)).is_some();
        let finished = investigation.recording().result.is_some();
        let wanted = step.map(|step| Wanted {
            generation: investigation.generation(),
            step: step.index,
            ended: (step.has_ended(), finished && step.kind() == StepKind::Emit),
            side_by_side,
            has_dag: step.build().is_some(),
        });
        // A worker stops when it is told to. The rebuilding of a DAG does not, so the next one waits for it.
        let must_wait = self.is_loading() && self.wanted.is_some_and(|wanted| wanted.has_dag);
        if wanted != self.wanted && !must_wait {
            (self.wanted, changed) = (wanted, true);
            self.loading = step.map(|step| content::load(investigation.recording(), step, side_by_side));
            if step.is_none() {
                self.open(Content::default(), None);
            }
        }
        changed
    }

    fn open(&mut self, Content { title, facts, document, dag }: Content, trail: Option<&Trail>) {
        // When the last step removed the picked node, the pick passes to what replaced it.
        let heir =
            self.dag.as_ref().zip(self.pinned).filter(|(old, (_, node))| old.change.mark(*node) == Mark::Removed);
        let heir = heir.and_then(|(old, (built_by, _))| Some((built_by, old.subject?.1.node)));
        let old = (std::mem::replace(&mut self.dag, dag), std::mem::take(&mut self.text.document));
        // Freeing a large DAG takes longer than a key may wait.
        std::thread::spawn(move || drop(old));
        (self.title, self.facts, self.loading) = (title, facts, None);
        self.text.open(document);

        if trail.is_some_and(|trail| self.text.go_to_trail(trail)) {
            return;
        }
        let Some(DagView { built_by, subject, change, .. }) = &self.dag else { return };
        let (built_by, subject, root) = (*built_by, *subject, change.after.root());
        if let Some(kept) =
            [self.pinned, heir].into_iter().flatten().find(|&(dag, node)| dag == built_by && self.select_node(node))
        {
            self.pinned = Some(kept);
            return;
        }
        let root = root.filter(|_| !self.text.document.rows.iter().any(Row::is_change));
        let choices = subject.into_iter().flat_map(|(from, to)| [to.node, from]).chain(root.map(|root| root.node));
        for node in choices {
            if self.select_node(node) {
                break;
            }
        }
    }

    /// Whether the pictures are on screen with the listing.
    pub fn has_room_for_both(&self) -> bool {
        let Rect { width, height, .. } = self.area;
        width >= BESIDE.0 && height >= BESIDE.1 || height >= ABOVE
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool, emphasis: Emphasis) {
        self.area = area;
        let fact = |(label, text): &(&str, String)| {
            let style = if matches!(*label, "rule" | "chosen") { theme::ACCENT } else { theme::PLAIN };
            Line::from(vec![Span::styled(format!(" {label} "), theme::FAINT), Span::styled(one_line(text), style)])
        };
        let mut lines: Vec<_> = self.facts.iter().map(fact).collect();
        // Rows are dear, and the last of three facts is only a number.
        if let [first, _, last] = &mut lines[..]
            && first.width() + last.width() < usize::from(area.width)
        {
            first.extend([Span::raw(" ")].into_iter().chain(std::mem::take(&mut last.spans)));
            lines.pop();
        }
        let [facts, body] = Layout::vertical([Length((lines.len() as u16).min(area.height / 2)), Fill(1)]).areas(area);
        frame.render_widget(Paragraph::new(lines), facts);

        let [listing, graph] = match self.layout {
            _ if self.dag.is_none() => [body, Rect::ZERO],
            DagLayout::Graph => [Rect::ZERO, body],
            DagLayout::Both if area.width >= BESIDE.0 && self.has_room_for_both() => {
                Layout::horizontal([Percentage(38), Fill(1)]).spacing(1).areas(body)
            }
            DagLayout::Both if self.has_room_for_both() => Layout::vertical([Percentage(25), Fill(1)]).areas(body),
            _ => [body, Rect::ZERO],
        };
        self.text.draw(frame, listing, focused || self.dag.is_some(), emphasis);
        match (self.selected_node(), &mut self.dag) {
            (Some(node), Some(dag)) if !graph.is_empty() => dag.draw(frame, graph, node, self.reach),
            (_, dag) => dag.iter_mut().for_each(DagView::hide),
        }
    }
}
