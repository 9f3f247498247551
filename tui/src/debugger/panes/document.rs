//! Lines of text, with the signs of a diff and what each line stands for.

use std::ops::Range;
use std::sync::Arc;

use gcndbg_passes::dag::{Change, Dag, Mark, NodeId};
use gcndbg_passes::diff::{LineDiff, Side};
use gcndbg_passes::listing::{Abridged, Listing, Notation};
use gcndbg_passes::{StepIndex, gcn};
use gcndbg_sessions::Anchor;

use crate::text::{one_line, printable};

#[derive(Debug, Default)]
pub struct Document {
    pub rows: Vec<Row>,
    /// Whether it is words, to be wrapped, and not code.
    pub prose: bool,
    /// The program whose lines the later side has.
    pub listing: Option<Arc<Listing>>,
}

#[derive(Debug, Default)]
pub struct Row {
    /// The left half, in a side-by-side diff.
    pub old: Option<Cell>,
    pub cell: Cell,
}

#[derive(Debug)]
pub struct Cell {
    /// `+`, `-`, `~` for a node that changed, `≈` for a line that is only renumbered, `↑` or `↓` for a moved one, or a space.
    pub sign: char,
    /// The line, with its control characters escaped.
    pub text: String,
    /// The byte ranges of the words that changed.
    pub marks: Vec<Range<usize>>,
    /// The shorter form of a line of machine IR.
    pub abridged: Option<Abridged>,
    /// What its immediates mean.
    pub decoded: String,
    pub anchor: Option<Anchor>,
    pub key: Option<LineKey>,
    pub remark: Option<Remark>,
}

/// What the verdict or blame says of an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remark {
    /// No input has run it.
    Unreached,
    InFinding,
    Suspect,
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
        let text = one_line(text);
        Self { sign, text, marks: Vec::new(), abridged: None, decoded: String::new(), anchor, key, remark: None }
    }

    /// The text on screen, and the words in it that changed.
    pub fn shown(&self, with_details: bool) -> (&str, &[Range<usize>]) {
        match &self.abridged {
            Some(Abridged { text, marks }) if !with_details => (text, marks),
            _ => (&self.text, &self.marks),
        }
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

    fn cells_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.old.iter_mut().chain([&mut self.cell])
    }

    /// The cell that stands for the row: the later half, unless the line was removed.
    pub fn main(&self) -> &Cell {
        self.cells().rfind(|cell| !cell.text.is_empty()).unwrap_or(&self.cell)
    }

    /// Whether the line is added, removed, changed or moved. One that is only renumbered is none of these.
    pub fn is_change(&self) -> bool {
        self.cells().any(|cell| matches!(cell.sign, '+' | '-' | '~' | '↑' | '↓'))
    }

    /// Whether it has only a line of the earlier listing.
    pub fn is_earlier(&self) -> bool {
        self.cell.sign == '-' || (self.cell.sign == ' ' && self.is_change())
    }

    /// Its number in the later listing.
    pub fn line(&self) -> Option<usize> {
        self.cell.key.filter(|key| key.is_later).map(|key| key.number)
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
        Self { rows: text.lines().enumerate().map(row).collect(), ..Self::default() }
    }

    pub fn prose(text: &str) -> Self {
        Self { prose: true, ..Self::plain(text, NO_ANCHORS) }
    }

    pub fn diff(before: &str, after: &str, side_by_side: bool, anchors: Anchors) -> Self {
        // The marks are positions in the text as it is shown.
        let [before, after] = [before, after].map(|listing| printable(listing).replace('\t', "  "));
        let diff = LineDiff::with_moves(&before, &after);
        let cell = |sign, is_later: bool, side: &Side| {
            let key = LineKey { is_later, number: side.line };
            let text = if is_later { diff.after[side.line] } else { diff.before[side.line] };
            Cell { text: text.into(), marks: side.marks.clone(), ..Cell::new(sign, "", anchors(key), Some(key)) }
        };
        let halves = diff.pairs.iter().map(|pair| {
            let [old_sign, new_sign] = pair.relation.signs();
            let half = |sign, is_later, side: &Option<Side>| {
                side.as_ref().map(|side| cell(sign, is_later, side)).unwrap_or_default()
            };
            Row { old: Some(half(old_sign, false, &pair.before)), cell: half(new_sign, true, &pair.after) }
        });
        let unified = || diff.rows().map(|row| cell(row.sign, row.sign != '-', row.side).into()).collect();
        Self { rows: if side_by_side { halves.collect() } else { unified() }, ..Self::default() }
    }

    /// The same, known to show this program.
    pub fn of(mut self, listing: Listing) -> Self {
        if listing.notation == Notation::MachineIr {
            for cell in self.rows.iter_mut().flat_map(Row::cells_mut) {
                cell.abridged = Some(Abridged::new(&cell.text, &cell.marks));
            }
        }
        Self { listing: Some(listing.into()), ..self }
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
        // A work-item's values are those of the recording's code, and must not appear beside other code.
        let numbers: Vec<_> = gcn::code_lines(after).map(|line| line.number).collect();
        for cell in document.rows.iter_mut().flat_map(Row::cells_mut) {
            let own = cell.key.filter(|key| key.is_later && followable);
            cell.key = own.map(|key| LineKey { number: numbers[key.number], ..key });
        }
        if followable { document.of(Listing::of_assembly(after)) } else { document }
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
        Self { rows, ..Self::default() }
    }

    /// Whether a run of changed rows, or of unreached ones, begins here.
    pub fn begins_change(&self, row: usize) -> bool {
        let stands_out = |row: usize| self.rows[row].is_change() || self.rows[row].cell.remark.is_some();
        stands_out(row) && (row == 0 || !stands_out(row - 1))
    }

    /// How many lines have each sign, as in ` +3 -1`. Empty when nothing differs.
    pub fn tally(&self) -> String {
        let count = |sign| self.rows.iter().flat_map(Row::cells).filter(|cell| cell.sign == sign).count();
        let on_both_sides =
            ['↑', '↓', '≈'].map(|sign| (sign, self.rows.iter().filter(|row| row.cell.sign == sign).count()));
        let counts = ['+', '-', '~'].map(|sign| (sign, count(sign))).into_iter().chain(on_both_sides);
        counts.filter(|&(_, count)| count > 0).map(|(sign, count)| format!(" {sign}{count}")).collect()
    }

    /// The later side, as plain text.
    pub fn text(&self) -> String {
        let kept = self.rows.iter().filter(|row| !row.is_earlier());
        kept.map(|row| format!("{}\n", row.cell.text)).collect()
    }
}
