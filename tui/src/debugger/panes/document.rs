//! Lines of text with the signs of a diff.

use gcndbg_passes::dag::{Change, Mark};
use gcndbg_passes::diff::LineDiff;

use crate::text::one_line;

#[derive(Debug, Default)]
pub struct Document {
    pub rows: Vec<Row>,
    /// Whether it is words, to be wrapped, and not code.
    pub prose: bool,
}

#[derive(Debug)]
pub struct Row {
    pub sign: char,
    /// Safe to show.
    pub text: String,
}

impl Row {
    fn new(sign: char, text: &str) -> Self {
        Self { sign, text: one_line(text) }
    }
}

impl Document {
    pub fn plain(text: &str) -> Self {
        Self { rows: text.lines().map(|line| Row::new(' ', line)).collect(), prose: false }
    }

    pub fn prose(text: &str) -> Self {
        Self { prose: true, ..Self::plain(text) }
    }

    pub fn diff(before: &str, after: &str) -> Self {
        let diff = LineDiff::new(before, after);
        Self { rows: diff.rows.iter().map(|&row| Row::new(row.sign(), diff.text(row))).collect(), prose: false }
    }

    /// The DAG after a step, with the nodes that it removed just before the first that it added or changed.
    pub fn dag(change: &Change) -> Self {
        let sign = |id| if change.before.is_empty() { ' ' } else { change.mark(id).sign() };
        let mut rows: Vec<_> =
            change.after.listing_order().into_iter().map(|id| Row::new(sign(id), &change.after.line(id))).collect();
        let first = rows.iter().position(|row| row.sign != ' ').unwrap_or(rows.len());
        let removed = change.old_nodes().into_iter().filter(|&id| change.mark(id) == Mark::Removed);
        rows.splice(first..first, removed.map(|id| Row::new('-', &change.before.line(id))));
        Self { rows, prose: false }
    }

    /// Whether a run of changed rows begins here.
    pub fn begins_change(&self, row: usize) -> bool {
        self.rows[row].sign != ' ' && (row == 0 || self.rows[row - 1].sign == ' ')
    }

    /// As in `+3 −1`. Empty when nothing differs.
    pub fn tally(&self) -> String {
        let count = |sign| self.rows.iter().filter(|row| row.sign == sign).count();
        let counts = ['+', '-', '~'].into_iter().map(|sign| (sign, count(sign))).filter(|&(_, count)| count > 0);
        counts.map(|(sign, count)| format!(" {sign}{count}")).collect()
    }
}
