//! A step's DAG: the pictures around the selected node, and the ways from that node to others.

use gcndbg_passes::StepIndex;
use gcndbg_passes::dag::{Change, Dag, Mark, NodeId, Value};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders};

use super::picture::{self, DIVERGENT, Picture, Reach};
use crate::debugger::theme;

/// Narrower than this, before and after do not both fit.
const TWO_PICTURES: u16 = 60;

pub struct DagView {
    pub change: Change,
    pub built_by: StepIndex,
    /// The node that the step is about, and what it became.
    pub subject: Option<(NodeId, Value)>,
    /// The nodes that a rewrite removed or changed, and those that it added or changed.
    touched: [Vec<NodeId>; 2],
    /// The node that the last walk left, and whether the walk went to an operand.
    came_from: Option<(NodeId, bool)>,
    pictures: Vec<(&'static str, Picture)>,
    pictured: Option<(NodeId, Reach, bool)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    ToOperand,
    /// Counted from 1.
    ToNumberedOperand(usize),
    ToUser,
    /// To the next or the previous of the nodes that the last walk could have gone to.
    Sideways {
        forward: bool,
    },
}

impl DagView {
    pub fn new(change: Change, built_by: StepIndex, subject: Option<(NodeId, Value)>) -> Self {
        let touched = if subject.is_some() { [change.old_nodes(), change.new_nodes()] } else { Default::default() };
        Self { change, built_by, subject, touched, came_from: None, pictures: Vec::new(), pictured: None }
    }

    /// A removed node is walked in the DAG that still had it.
    fn dag_of(&self, node: NodeId) -> &Dag {
        if self.change.mark(node) == Mark::Removed { &self.change.before } else { &self.change.after }
    }

    pub fn walk(&mut self, from: NodeId, walk: Walk, reach: Reach) -> Option<NodeId> {
        let neighbours = |node, operands: bool| -> Vec<NodeId> {
            let dag = self.dag_of(node);
            if operands {
                picture::operands(dag, node, reach).map(|(id, _)| id).collect()
            } else {
                picture::users(dag, node, reach).collect()
            }
        };
        let to = match walk {
            Walk::Sideways { forward } => {
                let mut choices = self.came_from.map(|(node, operands)| neighbours(node, operands))?;
                choices.dedup();
                let step = if forward { 1 } else { choices.len().saturating_sub(1) };
                return Some(choices[(choices.iter().position(|&node| node == from)? + step) % choices.len()]);
            }
            Walk::ToNumberedOperand(number) => self.dag_of(from).node(from)?.operands.get(number - 1)?.node,
            Walk::ToOperand | Walk::ToUser => {
                // Turning round leads back.
                let choices = neighbours(from, walk == Walk::ToOperand);
                self.came_from
                    .map(|(node, _)| node)
                    .filter(|node| choices.contains(node))
                    .or(choices.first().copied())?
            }
        };
        self.came_from = Some((from, walk != Walk::ToUser));
        Some(to)
    }

    pub fn node_at(&self, position: Position) -> Option<NodeId> {
        self.pictures.iter().find_map(|(_, picture)| picture.node_at(position))
    }

    /// Forgets where the pictures were, for a frame that has none.
    pub fn hide(&mut self) {
        (self.pictures, self.pictured) = Default::default();
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, selected: NodeId, reach: Reach) {
        let wanted = (selected, reach, area.width >= TWO_PICTURES);
        if self.pictured.replace(wanted) != Some(wanted) {
            self.pictures = self.paint(selected, reach, wanted.2);
        }
        let [pictures, legend] = Layout::vertical([Fill(1), Length(1)]).areas(area);
        let places = Layout::horizontal(vec![Fill(1); self.pictures.len()]).spacing(1).split(pictures);
        for ((title, picture), &place) in self.pictures.iter_mut().zip(places.iter()) {
            let block =
                Block::new().borders(Borders::TOP).border_style(theme::FAINT).title(Line::raw(*title).centered());
            picture.draw(frame.buffer_mut(), block.inner(place));
            frame.render_widget(block, place);
        }
        let chains = if reach.chains { "┊ chain  ║ glue" } else { "chains hidden" };
        let text = format!("depth {}  {DIVERGENT} divergent  {chains}  2↓ more users", reach.depth);
        frame.render_widget(Line::styled(text, theme::FAINT).centered(), legend);
    }

    fn paint(&self, selected: NodeId, reach: Reach, two: bool) -> Vec<(&'static str, Picture)> {
        let Change { before, after } = &self.change;
        let is_touched = self.touched.iter().any(|nodes| nodes.contains(&selected));
        let sign = |node| self.change.sign(node);
        let picture = |dag: &Dag, stand_in: Option<NodeId>, touched: &[NodeId]| {
            let centre = Some(selected).filter(|&node| dag.node(node).is_some()).or(stand_in).unwrap_or(selected);
            Picture::new(dag, centre, if is_touched { touched } else { &[] }, reach, sign)
        };
        let (from, to) = self.subject.map(|(from, to)| (from, to.node)).unzip();
        // The node that stood in for the subject is best seen beside the subject.
        let old = || match from.filter(|_| to == Some(selected)) {
            Some(from) => Picture::new(before, from, &self.touched[0], reach, sign),
            None => picture(before, from, &self.touched[0]),
        };
        let new = || picture(after, to, &self.touched[1]);
        match self.touched.iter().any(|nodes| !nodes.is_empty()) {
            true if two => vec![(" before ", old()), (" after ", new())],
            _ if self.change.mark(selected) == Mark::Removed => vec![(" before ", old())],
            _ => vec![(" after ", new())],
        }
    }
}
