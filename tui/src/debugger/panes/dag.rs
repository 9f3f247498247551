//! A step's DAG: the pictures around the selected node, and the ways from that node to others.

use gcndbg_passes::StepIndex;
use gcndbg_passes::dag::{Change, Dag, Mark, NodeId, Value};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders};

use super::picture::{self, DIVERGENT, Picture, Reach};
use super::viewport::cycled;
use crate::debugger::theme;

/// The least width at which the DAG is drawn both before and after a rewrite.
const TWO_PICTURES: u16 = 60;

pub struct DagView {
    pub change: Change,
    /// The step that built this DAG.
    pub built_by: StepIndex,
    /// The node that the step is about, and what it became.
    pub subject: Option<(NodeId, Value)>,
    /// The nodes that a rewrite removed or changed.
    old_nodes: Vec<NodeId>,
    /// The nodes that a rewrite added or changed.
    new_nodes: Vec<NodeId>,
    last_walk: Option<LastWalk>,
    /// Each with its title.
    pictures: Vec<(&'static str, Picture)>,
    pictured: Option<PictureKey>,
}

#[derive(Clone, Copy)]
struct LastWalk {
    from: NodeId,
    went_to_operand: bool,
}

/// All that the pictures depend on. They are laid out again when this changes.
#[derive(Clone, Copy, PartialEq)]
struct PictureKey {
    selected: NodeId,
    reach: Reach,
    has_room_for_two: bool,
}

/// A move from the selected node to one of its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    ToOperand,
    /// To the operand with this number, counted from 1.
    ToNumberedOperand(usize),
    ToUser,
    /// To the next or the previous of the nodes that the last walk could have gone to.
    Sideways {
        forward: bool,
    },
}

impl DagView {
    pub fn new(change: Change, built_by: StepIndex, subject: Option<(NodeId, Value)>) -> Self {
        // A whole phase changes too many nodes to draw them all.
        let old_nodes = if subject.is_some() { change.old_nodes() } else { Vec::new() };
        let new_nodes = if subject.is_some() { change.new_nodes() } else { Vec::new() };
        Self { change, built_by, subject, old_nodes, new_nodes, last_walk: None, pictures: Vec::new(), pictured: None }
    }

    /// The DAG in which to find a node's neighbours: for a removed node, the one before the step.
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
                let mut choices = self.last_walk.map(|last| neighbours(last.from, last.went_to_operand))?;
                choices.dedup();
                return cycled(&choices, from, forward);
            }
            Walk::ToNumberedOperand(number) => self.dag_of(from).node(from)?.operands.get(number - 1)?.node,
            Walk::ToOperand | Walk::ToUser => {
                // A walk in the opposite direction returns to the node that the last one left.
                let choices = neighbours(from, walk == Walk::ToOperand);
                self.last_walk
                    .map(|last| last.from)
                    .filter(|node| choices.contains(node))
                    .or(choices.first().copied())?
            }
        };
        self.last_walk = Some(LastWalk { from, went_to_operand: walk != Walk::ToUser });
        Some(to)
    }

    pub fn node_at(&self, position: Position) -> Option<NodeId> {
        self.pictures.iter().find_map(|(_, picture)| picture.node_at(position))
    }

    /// Forgets where the pictures were, for a frame that has none.
    pub fn hide(&mut self) {
        self.pictures.clear();
        self.pictured = None;
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, selected: NodeId, reach: Reach) {
        let wanted = PictureKey { selected, reach, has_room_for_two: area.width >= TWO_PICTURES };
        if self.pictured.replace(wanted) != Some(wanted) {
            self.pictures = self.paint(wanted);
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

    /// Lays out the DAG around the selected node: before and after a rewrite if both fit, and otherwise one of them.
    fn paint(&self, PictureKey { selected, reach, has_room_for_two }: PictureKey) -> Vec<(&'static str, Picture)> {
        let Change { before, after } = &self.change;
        let is_touched = self.old_nodes.contains(&selected) || self.new_nodes.contains(&selected);
        let sign = |node| self.change.sign(node);
        // `fallback` is the centre in a DAG that lacks the selected node.
        let picture = |dag: &Dag, fallback: Option<NodeId>, touched: &[NodeId]| {
            let centre = if dag.node(selected).is_some() { selected } else { fallback.unwrap_or(selected) };
            Picture::new(dag, centre, if is_touched { touched } else { &[] }, reach, sign)
        };
        let old = || match self.subject {
            // A replacement may have existed before, but it is best seen beside the node that it replaced.
            Some((from, to)) if to.node == selected => Picture::new(before, from, &self.old_nodes, reach, sign),
            subject => picture(before, subject.map(|(from, _)| from), &self.old_nodes),
        };
        let new = || picture(after, self.subject.map(|(_, to)| to.node), &self.new_nodes);
        let has_changes = !self.old_nodes.is_empty() || !self.new_nodes.is_empty();
        if has_changes && has_room_for_two {
            vec![(" before ", old()), (" after ", new())]
        } else if self.change.mark(selected) == Mark::Removed {
            vec![(" before ", old())]
        } else {
            vec![(" after ", new())]
        }
    }
}
