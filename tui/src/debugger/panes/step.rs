//! What the selected step did: a diff for a pass, and the DAG for the steps of instruction selection.

use std::collections::HashMap;

use gcndbg_passes::dag::{Mark, NodeId};
use gcndbg_passes::{StepIndex, StepKind, StepRef};
use gcndbg_sessions::{Investigation, Task, Trail};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Position, Rect, Size};
use ratatui::text::{Line, Span};

use super::content::{self, Content, Loaded};
use super::dag::{DagView, Walk};
use super::document::Row;
use super::paint::{Margin, draw_cut};
use super::picture::Reach;
use super::{Emphasis, TextPane};
use crate::debugger::theme;
use crate::describe::{Fact, FactKind};
use crate::text::one_line;

/// The room that the listing and the pictures need to stand beside each other.
const ROOM_BESIDE: Size = Size::new(130, 14);
/// The height that they need to stand one above the other.
const HEIGHT_ABOVE: u16 = 22;

#[derive(Default)]
pub struct StepPane {
    pub text: TextPane,
    pub dag: Option<DagView>,
    pub layout: DagLayout,
    pub reach: Reach,
    /// The node that the user has picked. Without one, each step selects the node that it is about.
    pub pinned: Option<PinnedNode>,
    /// Where the pane was last drawn.
    area: Rect,
    title: String,
    /// Labelled lines above the listing, such as a combine's rule.
    facts: Vec<Fact>,
    /// What is shown or on its way.
    wanted: Option<StepKey>,
    /// It goes on after the content has come, until that is decoded.
    task: Option<Task<Loaded>>,
    is_loading: bool,
    /// A text to scroll to once the selected step is shown.
    pub sought: Option<String>,
}

#[derive(Clone, Copy)]
pub struct PinnedNode {
    /// The step that built the node's DAG. A node's number means nothing in another DAG.
    pub built_by: StepIndex,
    pub node: NodeId,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum DagLayout {
    /// Both where there is room, and otherwise the listing.
    #[default]
    Both,
    Graph,
    Listing,
}

/// All that the pane's content depends on. It is loaded again when this changes.
#[derive(Clone, Copy, PartialEq)]
struct StepKey {
    generation: u64,
    step: StepIndex,
    /// A step that is under way has more to show once it has ended.
    has_ended: bool,
    /// The last step shows the assembly, which comes only with the end of the compilation.
    has_assembly: bool,
    side_by_side: bool,
    has_dag: bool,
}

impl StepPane {
    pub fn is_loading(&self) -> bool {
        self.is_loading
    }

    pub fn is_decoding(&self) -> bool {
        self.task.is_some()
    }

    /// The step that is on screen, unless another is on its way.
    pub fn shown(&self) -> Option<StepIndex> {
        self.wanted.filter(|_| !self.is_loading).map(|key| key.step)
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

    /// The node whose box or name is at this point of the screen. A name must be on the cursor's line.
    pub fn node_at(&self, position: Position) -> Option<NodeId> {
        let dag = self.dag.as_ref()?;
        if !self.text.area().contains(position) {
            return dag.node_at(position);
        }
        self.text.word_at(position.x)?.strip_prefix('t')?.parse().ok().map(NodeId)
    }

    /// Selects a neighbour of the selected node, and returns whether there is one.
    pub fn walk(&mut self, walk: Walk) -> bool {
        let Some(from) = self.selected_node() else { return false };
        let to = self.dag.as_mut().and_then(|dag| dag.walk(from, walk, self.reach));
        to.is_some_and(|node| self.select_node(node))
    }

    /// Keeps the selected node selected in later steps.
    pub fn pin(&mut self) {
        if let Some(dag) = &self.dag
            && let Some(node) = self.selected_node()
        {
            self.pinned = Some(PinnedNode { built_by: dag.built_by, node });
        }
    }

    /// Loads the step in the background, while the last one stays on screen. Returns whether anything changed.
    pub fn update(
        &mut self,
        investigation: &Investigation,
        step: Option<StepRef>,
        side_by_side: bool,
        trail: Option<&Trail>,
    ) -> bool {
        let mut changed = false;
        while let Some(loaded) = self.task.as_ref().and_then(|task| task.next(false)) {
            match loaded {
                Loaded::Content(content) => self.open(*content, trail),
                Loaded::Decoded(decoded) => self.add_decoded(decoded),
            }
            changed = true;
        }
        let finished = investigation.recording().result.is_some();
        let wanted = step.map(|step| StepKey {
            generation: investigation.generation(),
            step: step.index,
            has_ended: step.has_ended(),
            has_assembly: finished && step.kind() == StepKind::Emit,
            side_by_side,
            has_dag: step.build().is_some(),
        });
        // The rebuilding of a DAG cannot be cancelled. Waiting for it keeps a held key from piling such work up.
        let must_wait = self.is_loading() && self.wanted.is_some_and(|wanted| wanted.has_dag);
        if wanted != self.wanted && !must_wait {
            self.wanted = wanted;
            changed = true;
            self.is_loading = true;
            self.task = step.map(|step| content::load(investigation.recording(), step, side_by_side));
            if step.is_none() {
                self.open(Content::default(), None);
            }
        }
        if let Some(text) = self.sought.take_if(|_| !self.is_loading) {
            self.text.go_to_text(&text);
            changed = true;
        }
        changed
    }

    fn add_decoded(&mut self, mut decoded: HashMap<usize, String>) {
        self.task = None;
        for row in &mut self.text.document.rows {
            row.cell.decoded = row.line().and_then(|line| decoded.remove(&line)).unwrap_or_default();
        }
    }

    fn open(&mut self, Content { title, facts, document, dag }: Content, trail: Option<&Trail>) {
        let heir = self.heir_of_pinned_node();
        let old_dag = std::mem::replace(&mut self.dag, dag);
        let old_document = std::mem::take(&mut self.text.document);
        // Freeing a large DAG takes longer than a key may wait.
        std::thread::spawn(move || drop((old_dag, old_document)));
        self.title = title;
        self.facts = facts;
        self.is_loading = false;
        self.text.open(document);
        if !trail.is_some_and(|trail| self.text.go_to_trail(trail)) {
            self.select_first_node(heir);
        }
    }

    /// What replaced the pinned node, if the step on screen removes that.
    fn heir_of_pinned_node(&self) -> Option<PinnedNode> {
        let pinned = self.pinned?;
        let dag = self.dag.as_ref().filter(|dag| dag.change.mark(pinned.node) == Mark::Removed)?;
        let (_, replacement) = dag.subject?;
        Some(PinnedNode { node: replacement.node, ..pinned })
    }

    /// Selects the first of these that a new DAG has: the pinned node, its heir, what the step made, what it was about.
    /// In a DAG without changes, the root comes last.
    fn select_first_node(&mut self, heir: Option<PinnedNode>) {
        let Some(dag) = &self.dag else { return };
        let built_by = dag.built_by;
        let mut own: Vec<NodeId> = dag.subject.into_iter().flat_map(|(from, to)| [to.node, from]).collect();
        if !self.text.document.rows.iter().any(Row::is_change) {
            own.extend(dag.change.after.root().map(|root| root.node));
        }
        for pinned in [self.pinned, heir].into_iter().flatten() {
            if pinned.built_by == built_by && self.select_node(pinned.node) {
                self.pinned = Some(pinned);
                return;
            }
        }
        for node in own {
            if self.select_node(node) {
                return;
            }
        }
    }

    /// Whether the pictures fit on screen with the listing.
    pub fn has_room_for_both(&self) -> bool {
        let Rect { width, height, .. } = self.area;
        width >= ROOM_BESIDE.width && height >= ROOM_BESIDE.height || height >= HEIGHT_ABOVE
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool, emphasis: Emphasis, margin: Option<&Margin>) {
        self.area = area;
        let body = self.draw_facts(frame, area);

        let [listing, graph] = match self.layout {
            _ if self.dag.is_none() => [body, Rect::ZERO],
            DagLayout::Graph => [Rect::ZERO, body],
            DagLayout::Both if area.width >= ROOM_BESIDE.width && self.has_room_for_both() => {
                Layout::horizontal([Percentage(38), Fill(1)]).spacing(1).areas(body)
            }
            DagLayout::Both if self.has_room_for_both() => Layout::vertical([Percentage(25), Fill(1)]).areas(body),
            _ => [body, Rect::ZERO],
        };
        self.text.draw(frame, listing, focused || self.dag.is_some(), emphasis, margin);
        match (self.selected_node(), &mut self.dag) {
            (Some(node), Some(dag)) if !graph.is_empty() => dag.draw(frame, graph, node, self.reach),
            (_, dag) => dag.iter_mut().for_each(DagView::hide),
        }
    }

    /// Returns the area that is left below them.
    fn draw_facts(&self, frame: &mut Frame, area: Rect) -> Rect {
        let mut lines: Vec<_> = self.facts.iter().map(fact_line).collect();
        // The last of three facts is only a number, so it shares the first row if it fits.
        if let [first, _, last] = &mut lines[..]
            && first.width() + last.width() < usize::from(area.width)
        {
            first.extend([Span::raw(" ")].into_iter().chain(std::mem::take(&mut last.spans)));
            lines.pop();
        }
        let [facts, body] = Layout::vertical([Length((lines.len() as u16).min(area.height / 2)), Fill(1)]).areas(area);
        lines.into_iter().zip(facts.rows()).for_each(|(line, place)| draw_cut(frame.buffer_mut(), line, place, 0));
        body
    }
}

fn fact_line(Fact { kind, text }: &Fact) -> Line<'static> {
    let style = if matches!(kind, FactKind::Rule | FactKind::Chosen) { theme::ACCENT } else { theme::PLAIN };
    Line::from(vec![Span::styled(format!(" {} ", kind.label()), theme::FAINT), Span::styled(one_line(text), style)])
}
