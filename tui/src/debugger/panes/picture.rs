//! A part of a DAG, drawn as boxes and edges with operands above their users.
//!
//! The nodes within a few edges of one centre are laid out in layers by `ascii_dag`, which also draws the edges. Rows
//! in which every edge only goes straight on are then dropped, and the boxes are drawn on top. The picture is kept in a
//! buffer of its own, of which a pane shows the part around the centre. For example:
//!
//! ```text
//! ╭t5 i32────╮
//! │shl t4, 2 │
//! ╰──────────╯
//!       │
//! ┏+t9 i32━━━┓
//! ┃add t5, t7┃
//! ┗━━━━━━━━━━┛
//! ```
//!
//! Even a hundred nodes fill many screens, so a picture has at most `MOST_NODES`. A box counts the users that are left
//! out.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ascii_dag::render::engine::{EdgeStyle, EdgeStyleCtx};
use ascii_dag::{CustomNode, Graph, LayoutConfig, LineWeight, MarkerShape, RenderOptions};
use gcndbg_passes::dag::{Dag, EdgeKind, NodeId};
use ratatui::buffer::Buffer;
use ratatui::layout::{Offset, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Widget};

use crate::debugger::theme;
use crate::text::{one_line, shortened};

const MOST_NODES: usize = 40;
/// The most operands and the most users that are drawn of one node. A chain or a base address may have thousands.
const MOST_NEIGHBOURS: usize = 5;
const WIDEST_LABEL: usize = 34;
/// A label between two borders.
const BOX_HEIGHT: usize = 3;

pub const DIVERGENT: &str = "◆";

/// How much of the DAG around a node is drawn and walked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    /// How many edges away from the centre.
    pub depth: usize,
    /// Whether chain and glue edges count.
    pub chains: bool,
}

impl Default for Reach {
    fn default() -> Self {
        Self { depth: 2, chains: true }
    }
}

pub struct Picture {
    buffer: Buffer,
    boxes: BTreeMap<NodeId, Rect>,
    centre: NodeId,
    /// Where on the screen it was last drawn.
    area: Rect,
    /// Which of its own points was at the top left there. That is negative if it is smaller than the area.
    corner: Offset,
}

thread_local! {
    /// The kind of each edge of the picture that is being made. The layout library asks for an edge's style through
    /// a plain function, which can capture nothing.
    static EDGE_KINDS: RefCell<Vec<EdgeKind>> = const { RefCell::new(Vec::new()) };
}

impl Picture {
    /// Draws the nodes within reach of `centre`, and those of `also`.
    pub fn new(dag: &Dag, centre: NodeId, also: &[NodeId], reach: Reach, sign: impl Fn(NodeId) -> char) -> Self {
        let nodes = neighbourhood(dag, centre, also, reach);
        let boxes: Vec<_> = nodes.iter().map(|&id| NodeBox::new(dag, id, sign(id), &nodes, reach)).collect();
        let mut graph = Graph::new();
        for (index, each) in boxes.iter().enumerate() {
            graph.add_node(
                index,
                CustomNode { label: "", width: each.width(), height: BOX_HEIGHT, painter: None, payload: "" },
            );
        }
        let mut edges = BTreeMap::new();
        for (user, &id) in nodes.iter().enumerate() {
            for (operand, kind) in operands(dag, id, reach) {
                // Two nodes get one line between them, where data matters more than glue, and glue more than a chain.
                if let Some(operand) = nodes.iter().position(|&node| node == operand) {
                    let shown = edges.entry((operand, user)).or_insert(kind);
                    *shown = kind.min(*shown);
                }
            }
        }
        edges.keys().for_each(|&(operand, user)| _ = graph.add_edge(operand, user, None));
        EDGE_KINDS.set(edges.into_values().collect());

        let mut config = LayoutConfig::standard();
        config.node_spacing = 1;
        let layout = graph.compute_layout_with_config(&config);
        let mut options = RenderOptions::plain();
        options.plan.edge_style_fn = edge_style;
        let placed: Vec<_> = (0..nodes.len()).filter_map(|index| layout.node_by_id(index)).collect();
        let edges = layout.render_string(&options);
        let has_box = |row: usize| placed.iter().any(|node| (node.y..node.y + BOX_HEIGHT).contains(&row));
        let kept = needed_rows(&edges, has_box);

        let area = Rect::new(0, 0, layout.width() as u16, kept.len() as u16);
        let mut picture = Self {
            buffer: Buffer::empty(area),
            boxes: BTreeMap::new(),
            centre,
            area: Rect::ZERO,
            corner: Offset::default(),
        };
        Paragraph::new(kept.iter().map(|&(_, text)| Line::raw(text)).collect::<Vec<_>>())
            .render(area, &mut picture.buffer);
        for node in placed {
            let top = kept.partition_point(|&(row, _)| row < node.y);
            let place = Rect::new(node.x as u16, top as u16, boxes[node.id].width() as u16, BOX_HEIGHT as u16)
                .intersection(area);
            boxes[node.id].render(nodes[node.id] == centre, place, &mut picture.buffer);
            picture.boxes.insert(nodes[node.id], place);
        }
        picture
    }

    /// Shows as much as fits around the centre. Its operands get more room than its users.
    pub fn draw(&mut self, target: &mut Buffer, area: Rect) {
        let centre = self.boxes.get(&self.centre).copied().unwrap_or_default();
        let start = |middle: u16, before_middle: u16, room: u16, size: u16| {
            let wanted = i32::from(middle) - i32::from(before_middle);
            let spare = i32::from(size) - i32::from(room);
            if spare <= 0 { spare / 2 } else { wanted.clamp(0, spare) }
        };
        let Rect { width, height, .. } = self.buffer.area;
        let above = area.height.saturating_sub(6).max(area.height / 2);
        self.corner = Offset {
            x: start(centre.x + centre.width / 2, area.width / 2, area.width, width),
            y: start(centre.y + 1, above, area.height, height),
        };
        self.area = area;
        for position in area.positions() {
            if let Some(cell) = self.own_position(position).and_then(|own| self.buffer.cell(own)) {
                target[position] = cell.clone();
            }
        }
    }

    pub fn node_at(&self, position: Position) -> Option<NodeId> {
        let own = self.own_position(position)?;
        self.boxes.iter().find(|(_, place)| place.contains(own)).map(|(&id, _)| id)
    }

    /// The point of the picture that is shown at this point of the screen.
    fn own_position(&self, position: Position) -> Option<Position> {
        if !self.area.contains(position) {
            return None;
        }
        let along = |offset: u16, start: i32| u16::try_from(i32::from(offset) + start).ok();
        Some(Position::new(
            along(position.x - self.area.x, self.corner.x)?,
            along(position.y - self.area.y, self.corner.y)?,
        ))
    }
}

/// The rows of a drawing with their numbers, less those in which the edges only go straight on.
fn needed_rows(drawing: &str, has_box: impl Fn(usize) -> bool) -> Vec<(usize, &str)> {
    let rows: Vec<_> = drawing.lines().enumerate().collect();
    let turns = |&(row, text): &(usize, &str)| has_box(row) || text.contains(|glyph| !" │┊║".contains(glyph));
    let mut kept = Vec::new();
    for band in rows.chunk_by(|(one, _), (next, _)| has_box(*one) == has_box(*next)) {
        // A corner is solid whatever its edge, so a chain may need one straight row to show what it is.
        let straight = band.iter().find(|row| !turns(row) && (row.1.contains(['┊', '║']) || !band.iter().any(turns)));
        kept.extend(band.iter().filter(|&row| turns(row) || Some(row) == straight));
    }
    kept
}

fn edge_style(edge: EdgeStyleCtx) -> EdgeStyle {
    let weight = match EDGE_KINDS.with_borrow(|kinds| kinds.get(edge.edge_index).copied()) {
        Some(EdgeKind::Chain) => LineWeight::Dashed,
        Some(EdgeKind::Glue) => LineWeight::Double,
        _ => LineWeight::Light,
    };
    EdgeStyle { weight: Some(weight), marker_end: MarkerShape::None, ..EdgeStyle::default() }
}

/// The operands that have boxes of their own.
pub fn operands(dag: &Dag, id: NodeId, reach: Reach) -> impl Iterator<Item = (NodeId, EdgeKind)> {
    let values = dag.node(id).into_iter().flat_map(|node| &node.operands);
    let boxed = values.filter(|value| dag.node(value.node).is_some_and(|node| !node.is_inline()));
    boxed
        .map(|&value| (value.node, dag.edge_kind(value)))
        .filter(move |&(_, kind)| reach.chains || kind == EdgeKind::Data)
}

pub fn users(dag: &Dag, id: NodeId, reach: Reach) -> impl Iterator<Item = NodeId> {
    dag.users(id)
        .into_iter()
        .filter(move |&user| reach.chains || operands(dag, user, reach).any(|(operand, _)| operand == id))
}

/// The nodes to draw: what the centre is computed from and what is computed from it. The nearest have priority.
fn neighbourhood(dag: &Dag, centre: NodeId, also: &[NodeId], reach: Reach) -> Vec<NodeId> {
    let mut nodes = vec![centre];
    let mut add = |new: &[NodeId]| {
        for &id in new {
            if nodes.len() < MOST_NODES && !nodes.contains(&id) {
                nodes.push(id);
            }
        }
    };
    let mut above = vec![centre];
    let mut below = vec![centre];
    for level in 0..reach.depth {
        above = above
            .iter()
            .flat_map(|&id| operands(dag, id, reach).map(|(id, _)| id).take(MOST_NEIGHBOURS))
            .take(MOST_NODES)
            .collect();
        below = below.iter().flat_map(|&id| users(dag, id, reach).take(MOST_NEIGHBOURS)).take(MOST_NODES).collect();
        add(&[above.as_slice(), &below, if level == 0 { also } else { &[] }].concat());
    }
    nodes.sort_unstable();
    nodes
}

struct NodeBox {
    sign: char,
    title: String,
    label: String,
    /// How many users are not drawn.
    more: String,
}

impl NodeBox {
    fn new(dag: &Dag, id: NodeId, sign: char, drawn: &[NodeId], reach: Reach) -> Self {
        let Some(node) = dag.node(id) else {
            return Self { sign, title: id.to_string(), label: "?".into(), more: String::new() };
        };
        let operands: Vec<_> =
            dag.telling_operands(node).take(WIDEST_LABEL).map(|value| dag.short_operand(value)).collect();
        let label = if node.is_inline() {
            node.operation()
        } else {
            format!("{} {}", node.short_opcode(), operands.join(", "))
        };
        let hidden = users(dag, id, reach).filter(|user| !drawn.contains(user)).count();
        Self {
            sign,
            title: format!("{sign}{id} {}{}", node.types.join(","), if node.divergent { DIVERGENT } else { "" })
                .trim_start()
                .into(),
            label: shortened(one_line(&label).trim_end(), WIDEST_LABEL),
            more: if hidden > 0 { format!("{hidden}↓") } else { String::new() },
        }
    }

    fn width(&self) -> usize {
        Span::raw(&self.title).width().max(Span::raw(&self.label).width()) + 2
    }

    fn render(&self, selected: bool, place: Rect, buffer: &mut Buffer) {
        let style = theme::of_sign(self.sign);
        let block = Block::bordered()
            .border_type(if selected { BorderType::Thick } else { BorderType::Rounded })
            .border_style(style);
        let block = block
            .title(Span::styled(&self.title, style.bold()))
            .title_bottom(Line::styled(&self.more, theme::FAINT).right_aligned());
        Paragraph::new(Span::styled(&self.label, if selected { style.bold() } else { style }))
            .block(block)
            .render(place, buffer);
    }
}
