//! The edges of a control-flow graph, as lines down the left of a list of its blocks.
//!
//! A block has two rows: edges arrive at the first and leave from the second. An edge to the next block needs no line. The
//! others each take the innermost column that is free, the shortest first, so that nested flow looks nested:
//!
//! ```text
//!    bb.0
//! ╭─ ↓
//! │┏▶bb.1
//! │┗━↓
//! ╰─▶bb.2
//! ```

use std::ops::RangeInclusive;

use gcndbg_passes::listing::Cfg;
use ratatui::text::Span;

use crate::debugger::theme;

pub const ROWS_PER_BLOCK: usize = 2;
/// An edge for which no column is left is only named.
const MOST_COLUMNS: usize = 10;

#[derive(Default)]
pub struct EdgeColumns {
    /// The innermost first. The edges of each are in the order of their rows.
    columns: Vec<Vec<Edge>>,
}

struct Edge {
    from: usize,
    to: usize,
    rows: RangeInclusive<usize>,
    is_back: bool,
}

impl EdgeColumns {
    pub fn new(cfg: &Cfg) -> Self {
        let mut edges = Vec::new();
        for (from, block) in cfg.blocks.iter().enumerate() {
            for &to in block.successors.iter().filter(|&&to| to != from + 1) {
                let [leaves, arrives] = [ROWS_PER_BLOCK * from + 1, ROWS_PER_BLOCK * to];
                let rows = leaves.min(arrives)..=leaves.max(arrives);
                edges.push(Edge { from, to, rows, is_back: cfg.is_back_edge(from, to) });
            }
        }
        edges.sort_by_key(|edge| edge.rows.end() - edge.rows.start());
        let mut columns: Vec<Vec<Edge>> = (0..MOST_COLUMNS).map(|_| Vec::new()).collect();
        for edge in edges {
            let free_place = |column: &Vec<Edge>| {
                let place = first_reaching(column, *edge.rows.start());
                column.get(place).is_none_or(|next| next.rows.start() > edge.rows.end()).then_some(place)
            };
            if let Some((place, column)) = columns.iter_mut().find_map(|column| Some((free_place(column)?, column))) {
                column.insert(place, edge);
            }
        }
        columns.retain(|column| !column.is_empty());
        Self { columns }
    }

    /// One row of the lines. Those of the selected block stand out.
    pub fn row(&self, row: usize, selected: usize) -> Vec<Span<'static>> {
        let style = |edge: &Edge| if [edge.from, edge.to].contains(&selected) { theme::ACCENT } else { theme::PLAIN };
        let mut spans = Vec::new();
        // The edge that has turned further out, and runs across to the block.
        let mut across: Option<&Edge> = None;
        for column in self.columns.iter().rev() {
            let Some(edge) = column.get(first_reaching(column, row)).filter(|edge| edge.rows.contains(&row)) else {
                spans.push(across.map_or(Span::raw(" "), |edge| Span::styled(edge.across(), style(edge))));
                continue;
            };
            let [top, bottom, straight] = match (across.is_some(), edge.is_back) {
                (false, false) => ["╭", "╰", "│"],
                (false, true) => ["┏", "┗", "┃"],
                (true, false) => ["┬", "┴", "│"],
                (true, true) => ["┳", "┻", "┃"],
            };
            let turn = [(edge.rows.start(), top), (edge.rows.end(), bottom)].into_iter().find(|(end, _)| **end == row);
            spans.push(Span::styled(turn.map_or(straight, |(_, corner)| corner), style(edge)));
            across = turn.map(|_| edge).or(across);
        }
        let tip = |edge: &Edge| if row.is_multiple_of(ROWS_PER_BLOCK) { "▶" } else { edge.across() };
        spans.push(across.map_or(Span::raw(" "), |edge| Span::styled(tip(edge), style(edge))));
        spans
    }
}

impl Edge {
    fn across(&self) -> &'static str {
        if self.is_back { "━" } else { "─" }
    }
}

/// The position of a column's first edge that does not end above a row.
fn first_reaching(column: &[Edge], row: usize) -> usize {
    column.partition_point(|edge| *edge.rows.end() < row)
}
