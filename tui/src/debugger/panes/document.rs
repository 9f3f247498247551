//! Lines of text, with the signs of a diff and what each line stands for.

use std::ops::Range;

use gcndbg_passes::dag::{Change, Dag, Mark, NodeId};
use gcndbg_passes::diff::{LineDiff, Side};
use gcndbg_passes::{StepIndex, gcn};
use gcndbg_sessions::Anchor;

use crate::text::{one_line, printable};

#[derive(Debug, Default)]
pub struct Document {
    pub rows: Vec<Row>,
    /// Whether it is words, to be wrapped, and not code.
    pub prose: bool,
}

#[derive(Debug, Default)]
pub struct Row {
    /// The left half, in a side-by-side diff.
    pub old: Option<Cell>,
    pub cell: Cell,
}

#[derive(Debug)]
pub struct Cell {
    /// `+`, `-`, `~` for a node that changed, `≈` for a line that is only renumbered, or a space.
    pub sign: char,
    /// The line, with its control characters escaped.
    pub text: String,
    /// The byte ranges of the words that changed.
    pub marks: Vec<Range<usize>>,
    pub anchor: Option<Anchor>,
    pub key: Option<LineKey>,
    pub remark: Option<Remark>,
}

/// What the verdict says of an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remark {
    /// No input has run it.
    Unreached,
    InFinding,
}

/// Which line of which listing a cell shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LineKey {
    /// Whether it is from the listing after the step. A document that is no diff has only that one.
    pub is_later: bool,
    /// The line's number there, counted from 0. In a DAG, the number of its node.
    pub number: usize,
}

/// Tells what a line stands for, so that its value can be followed.
pub type Anchors<'a> = &'a dyn Fn(LineKey) -> Option<Anchor>;

pub const NO_ANCHORS: Anchors = &|_| None;

impl Default for Cell {
    fn default() -> Self {
        Self::new(' ', "", None, None)
    }
}

impl Cell {
    fn new(sign: char, text: &str, anchor: Option<Anchor>, key: Option<LineKey>) -> Self {
        Self { sign, text: one_line(text), marks: Vec::new(), anchor, key, remark: None }
    }
}

impl From<Cell> for Row {
    fn from(cell: Cell) -> Self {
        Self { old: None, cell }
    }
}

impl Row {
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &Cell> {
        self.old.iter().chain([&self.cell])
    }

    /// The cell that stands for the row: the later half, unless the line was removed.
    pub fn main(&self) -> &Cell {
        self.cells().rfind(|cell| !cell.text.is_empty()).unwrap_or(&self.cell)
    }

    /// Whether the line is added, removed or changed. One that is only renumbered is none of these.
    pub fn is_change(&self) -> bool {
        self.cells().any(|cell| matches!(cell.sign, '+' | '-' | '~'))
    }

    pub fn node(&self) -> Option<NodeId> {
        if let Some(Anchor::Node { node, .. }) = self.cell.anchor { Some(node) } else { None }
    }
}

impl Document {
    pub fn plain(text: &str, anchors: Anchors) -> Self {
        let row = |(number, line)| {
            let key = LineKey { is_later: true, number };
            Cell::new(' ', line, anchors(key), Some(key)).into()
        };
        Self { rows: text.lines().enumerate().map(row).collect(), prose: false }
    }

    pub fn prose(text: &str) -> Self {
        Self { prose: true, ..Self::plain(text, NO_ANCHORS) }
    }

    pub fn diff(before: &str, after: &str, side_by_side: bool, anchors: Anchors) -> Self {
        // The marks are positions in the text as it is shown.
        let [before, after] = [before, after].map(|listing| printable(listing).replace('\t', "  "));
        let diff = LineDiff::new(&before, &after);
        let cell = |sign, is_later: bool, side: &Side| {
            let key = LineKey { is_later, number: side.line };
            Cell {
                sign,
                text: if is_later { diff.after[side.line] } else { diff.before[side.line] }.into(),
                marks: side.marks.clone(),
                anchor: anchors(key),
                key: Some(key),
                remark: None,
            }
        };
        let halves = diff.pairs.iter().map(|pair| {
            let [old_sign, new_sign] = pair.relation.signs();
            let half = |sign, is_later, side: &Option<Side>| {
                side.as_ref().map(|side| cell(sign, is_later, side)).unwrap_or_default()
            };
            Row { old: Some(half(old_sign, false, &pair.before)), cell: half(new_sign, true, &pair.after) }
        });
        let unified = || diff.rows().map(|row| cell(row.sign, row.sign != '-', row.side).into()).collect();
        Self { rows: if side_by_side { halves.collect() } else { unified() }, prose: false }
    }

    /// The code in an assembly file, as a diff if there is an earlier one. `followable` says that it is the code of the
    /// recording on screen.
    pub fn gcn(before: Option<&str>, after: &str, side_by_side: bool, followable: bool) -> Self {
        let mut positions = 0..;
        let position = |line: gcn::CodeLine| (line.kind == gcn::LineKind::Instruction).then(|| positions.next())?;
        let positions: Vec<_> = gcn::code_lines(after).map(position).collect();
        let anchors =
            |key: LineKey| if key.is_later && followable { positions.get(key.number)?.map(Anchor::Gcn) } else { None };
        let mut document = match before {
            Some(before) => Self::diff(&gcn::code(before), &gcn::code(after), side_by_side, &anchors),
            None => Self::plain(&gcn::code(after), &anchors),
        };
        if !followable {
            // A work-item's values are those of the recording's code, and must not appear beside other code.
            document.rows.iter_mut().for_each(|row| row.cell.key = None);
        }
        document
    }

    /// The DAG after a step, with the nodes that it removed just before the first that it added or changed.
    pub fn dag(change: &Change, built_by: StepIndex) -> Self {
        let row = |dag: &Dag, node: NodeId| {
            let anchor = Anchor::Node { dag: built_by, node };
            let key = LineKey { is_later: change.mark(node) != Mark::Removed, number: node.0 as usize };
            Row::from(Cell::new(change.sign(node), &dag.line(node), Some(anchor), Some(key)))
        };
        let mut rows: Vec<_> = change.after.listing_order().into_iter().map(|id| row(&change.after, id)).collect();
        let first = rows.iter().position(Row::is_change).unwrap_or(rows.len());
        let removed = change.old_nodes().into_iter().filter(|&id| change.mark(id) == Mark::Removed);
        rows.splice(first..first, removed.map(|id| row(&change.before, id)));
        Self { rows, prose: false }
    }

    /// Whether a run of changed rows, or of unreached ones, begins here.
    pub fn begins_change(&self, row: usize) -> bool {
        let stands_out = |row: usize| self.rows[row].is_change() || self.rows[row].cell.remark.is_some();
        stands_out(row) && (row == 0 || !stands_out(row - 1))
    }

    /// How many lines have each sign, as in ` +3 -1`. Empty when nothing differs.
    pub fn tally(&self) -> String {
        let count = |sign| self.rows.iter().flat_map(Row::cells).filter(|cell| cell.sign == sign).count();
        let renumbered = self.rows.iter().filter(|row| row.cell.sign == '≈').count();
        let counts = ['+', '-', '~'].map(|sign| (sign, count(sign))).into_iter().chain([('≈', renumbered)]);
        counts.filter(|&(_, count)| count > 0).map(|(sign, count)| format!(" {sign}{count}")).collect()
    }

    /// The later side, as plain text.
    pub fn text(&self) -> String {
        let kept = self.rows.iter().filter(|row| row.main().sign != '-');
        kept.map(|row| format!("{}\n", row.cell.text)).collect()
    }
}
