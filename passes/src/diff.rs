//! The difference between two listings.

use std::fmt::Write;

use imara_diff::{Algorithm, Diff, InternedInput};

/// One line of a diff, by its index in the listings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Same { before: u32, after: u32 },
    Removed { before: u32 },
    Added { after: u32 },
}

impl Row {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Same { .. })
    }

    pub fn sign(self) -> char {
        match self {
            Self::Same { .. } => ' ',
            Self::Removed { .. } => '-',
            Self::Added { .. } => '+',
        }
    }
}

/// Two listings, merged so that each of their lines appears once.
#[derive(Debug, Clone, Default)]
pub struct LineDiff {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub rows: Vec<Row>,
}

impl LineDiff {
    pub fn new(before: &str, after: &str) -> Self {
        let mut input = InternedInput::default();
        input.update_before(before.lines());
        input.update_after(after.lines());
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_lines(&input);

        let mut rows = Vec::with_capacity(input.after.len());
        let same = |before, after| (before..).zip(after).map(|(before, after)| Row::Same { before, after });
        let (mut next_before, mut next_after) = (0, 0);
        for hunk in diff.hunks() {
            rows.extend(same(next_before, next_after..hunk.after.start));
            (next_before, next_after) = (hunk.before.end, hunk.after.end);
            rows.extend(hunk.before.map(|before| Row::Removed { before }));
            rows.extend(hunk.after.map(|after| Row::Added { after }));
        }
        rows.extend(same(next_before, next_after..input.after.len() as u32));
        let lines = |text: &str| text.lines().map(str::to_owned).collect();
        Self { before: lines(before), after: lines(after), rows }
    }

    pub fn text(&self, row: Row) -> &str {
        match row {
            Row::Removed { before } => &self.before[before as usize],
            Row::Same { after, .. } | Row::Added { after } => &self.after[after as usize],
        }
    }

    /// Every line, behind its sign.
    pub fn whole(&self) -> String {
        self.rows.iter().map(|&row| format!("{}{}\n", row.sign(), self.text(row))).collect()
    }

    /// The changed lines with `context` lines around them, each behind its sign, and `@@` where lines are left out.
    pub fn unified(&self, context: usize) -> String {
        let mut text = String::new();
        let mut after_gap = false;
        for (index, &row) in self.rows.iter().enumerate() {
            let near = &self.rows[index.saturating_sub(context)..self.rows.len().min(index + context + 1)];
            if !near.iter().any(|row| row.is_change()) {
                after_gap = true;
                continue;
            }
            if std::mem::take(&mut after_gap) {
                text += "@@\n";
            }
            let _ = writeln!(text, "{}{}", row.sign(), self.text(row));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_and_their_context_are_printed() {
        let diff = LineDiff::new("a\nb\nc\nd\ne\nf\n", "a\nb\nc\nD\ne\nf\ng");
        assert_eq!(diff.unified(1), "@@\n c\n-d\n+D\n e\n f\n+g\n");
        assert_eq!(LineDiff::new("a\n", "a").unified(1), "");
    }

    proptest::proptest! {
        #[test]
        fn both_listings_can_be_read_back(before in "([abc]\n){0,12}", after in "([abc]\n){0,12}") {
            let diff = LineDiff::new(&before, &after);
            let without = |sign| -> String {
                diff.rows.iter().filter(|row| row.sign() != sign).map(|&row| format!("{}\n", diff.text(row))).collect()
            };
            assert_eq!((without('+'), without('-')), (before, after));
        }
    }
}
