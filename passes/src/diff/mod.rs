//! The difference between two listings of code.
//!
//! A pass that removes one instruction renumbers all the values after it, and a plain diff then shows the rest of the
//! function as changed. Here such lines are told apart: a line is only renumbered if each name in it that differs
//! stands for what the old name stood for.

mod align;
mod moves;
mod renaming;

use std::ops::Range;

use crate::statement::Statement;
use crate::syntax::{self, Token};
use renaming::Renaming;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    Renumbered,
    /// The line has only moved up, or down. It has one pair at its old place and one at its new.
    Moved {
        is_up: bool,
    },
    /// Changed, removed or added.
    Different,
}

impl Relation {
    /// The signs of the old line and of the new one.
    pub fn signs(self) -> [char; 2] {
        match self {
            Self::Same => [' '; 2],
            Self::Renumbered => ['≈'; 2],
            Self::Moved { is_up: true } => ['↑'; 2],
            Self::Moved { is_up: false } => ['↓'; 2],
            Self::Different => ['-', '+'],
        }
    }
}

/// One row of a side-by-side diff.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair {
    pub before: Option<Side>,
    pub after: Option<Side>,
    pub relation: Relation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Side {
    /// Counted from 0.
    pub line: usize,
    /// The words that really differ from the other side, as ranges of bytes.
    pub marks: Vec<Range<usize>>,
}

/// One row of a unified diff.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    /// `-`, `+`, `≈` for a renumbered line, `↑` or `↓` for a moved one, or a space. A row is from `after` unless it is a `-`.
    pub sign: char,
    pub text: &'a str,
    pub side: &'a Side,
}

#[derive(Debug, Clone)]
pub struct LineDiff<'a> {
    pub before: Vec<&'a str>,
    pub after: Vec<&'a str>,
    pub pairs: Vec<Pair>,
}

impl<'a> LineDiff<'a> {
    pub fn new(before: &'a str, after: &'a str) -> Self {
        let before: Vec<_> = before.lines().collect();
        let after: Vec<_> = after.lines().collect();
        let by_text = relate(&before, &after, align::by_text_first(&before, &after));
        // After a renumbering, lines with the same text may be different instructions, and match by accident.
        let renumbers = changes(&by_text) > 1 && by_text.iter().any(|pair| pair.relation == Relation::Renumbered);
        let by_shape = renumbers.then(|| relate(&before, &after, align::by_shape(&before, &after)));
        let pairs = by_shape.filter(|by_shape| changes(by_shape) < changes(&by_text)).unwrap_or(by_text);
        Self { before, after, pairs }
    }

    /// Like `new`. Where a pass has mostly put lines in another order, as a scheduler does, those are moved and not changed.
    pub fn with_moves(before: &'a str, after: &'a str) -> Self {
        let old: Vec<_> = before.lines().collect();
        let new: Vec<_> = after.lines().collect();
        match moves::pairs(&old, &new) {
            Some(pairs) => Self { before: old, after: new, pairs },
            None => Self::new(before, after),
        }
    }

    /// Each run of changes lists its old lines and then its new ones. A moved line stands only at its new place.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.pairs.chunk_by(|one, next| one.relation == next.relation).flat_map(move |run| {
            let [_, sign] = run[0].relation.signs();
            let old = if run[0].relation == Relation::Different { run } else { &[] };
            let old = old.iter().flat_map(|pair| &pair.before).map(|side| Row {
                sign: '-',
                text: self.before[side.line],
                side,
            });
            old.chain(run.iter().flat_map(|pair| &pair.after).map(move |side| Row {
                sign,
                text: self.after[side.line],
                side,
            }))
        })
    }

    /// Every line, behind its sign.
    pub fn whole(&self) -> String {
        self.rows().map(|row| format!("{}{}\n", row.sign, row.text)).collect()
    }

    /// The lines that differ with `context` lines around them, and `@@` where lines are left out.
    pub fn unified(&self, context: usize) -> String {
        let rows: Vec<_> = self.rows().collect();
        let mut text = String::new();
        let mut after_gap = false;
        for (index, row) in rows.iter().enumerate() {
            let near = &rows[index.saturating_sub(context)..rows.len().min(index + context + 1)];
            if near.iter().all(|row| row.sign == ' ') {
                after_gap = true;
                continue;
            }
            if std::mem::take(&mut after_gap) {
                text += "@@\n";
            }
            text.push(row.sign);
            text += row.text;
            text.push('\n');
        }
        text
    }
}

fn changes(pairs: &[Pair]) -> usize {
    pairs.iter().filter(|pair| pair.relation == Relation::Different).count()
}

/// Says how the lines of each aligned pair differ.
fn relate(before: &[&str], after: &[&str], aligned: Vec<align::Aligned>) -> Vec<Pair> {
    let differs = |&(old, new): &align::Aligned| old.zip(new).filter(|&(old, new)| before[old] != after[new]);
    let mut renaming = Renaming::default();
    // A phi or a branch uses a name before the line that defines it.
    for (old, new) in aligned.iter().filter_map(differs) {
        renaming.foresee(&syntax::tokens(before[old]), &syntax::tokens(after[new]));
    }
    let mut pairs = Vec::with_capacity(aligned.len());
    for lines in aligned {
        let (old_line, new_line) = lines;
        let mut marks = Marks::default();
        let mut relation = Relation::Different;
        if let Some((old, new)) = differs(&lines) {
            let old = syntax::tokens(before[old]);
            let new = syntax::tokens(after[new]);
            marks = word_marks(&old, &new, &renaming);
            renaming.define(&old, &new);
            if marks.old.is_empty() && marks.new.is_empty() {
                relation = Relation::Renumbered;
            }
        } else if let (Some(same), Some(_)) = lines {
            renaming.keep(before[same]);
            relation = Relation::Same;
        }
        pairs.push(Pair {
            before: old_line.map(|line| Side { line, marks: marks.old }),
            after: new_line.map(|line| Side { line, marks: marks.new }),
            relation,
        });
    }
    pairs
}

/// The words that really differ between two lines, as ranges of bytes in each.
#[derive(Default)]
struct Marks {
    old: Vec<Range<usize>>,
    new: Vec<Range<usize>>,
}

fn word_marks(old: &[Token], new: &[Token], renaming: &Renaming) -> Marks {
    let shapes = |tokens: &[Token<'_>]| tokens.iter().map(renaming::shape).collect::<Vec<_>>();
    let defined = Statement::read(new).results;
    let mut marks = Marks::default();
    for (from, to) in align::equal(&shapes(old), &shapes(new)) {
        // A result may take any name.
        let is_same = |(from, to)| defined.contains(&to) || renaming.explains(&old[from], &new[to]);
        if !from.zip(to).is_some_and(is_same) {
            marks.old.extend(from.map(|from| old[from].range()));
            marks.new.extend(to.map(|to| new[to].range()));
        }
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The unified diff, with brackets around the marked words.
    fn marked(before: &str, after: &str) -> String {
        let line = |row: Row| {
            let mut text = row.text.to_owned();
            row.side
                .marks
                .iter()
                .rev()
                .for_each(|mark| text.replace_range(mark.clone(), &format!("«{}»", &row.text[mark.clone()])));
            format!("{}{}\n", row.sign, text.trim())
        };
        LineDiff::new(before, after).rows().map(line).collect()
    }

    #[test]
    fn only_changes_and_their_context_are_printed() {
        let diff = LineDiff::new("a\nb\nc\nd\ne\nf\n", "a\nb\nc\nD\ne\nf\ng");
        assert_eq!(diff.unified(1), "@@\n c\n-d\n+D\n e\n f\n+g\n");
        assert_eq!(LineDiff::new("a\n", "a").unified(1), "");
    }

    #[test]
    fn renumbered_values_do_not_hide_the_use_that_changed() {
        let before = " %2 = mul i32 %0, 8\n %3 = mul i32 %0, 8\n %4 = xor i32 %2, -1\n br label %5\n5:\n %6 = or i32 %4, %3\n ret i32 %6";
        let after = " %2 = mul i32 %0, 8\n %3 = xor i32 %2, -1\n br label %4\n4:\n %5 = or i32 %3, %2\n ret i32 %5";
        assert_eq!(
            marked(before, after),
            " %2 = mul i32 %0, 8\n-%3 = mul i32 %0, 8\n≈%3 = xor i32 %2, -1\n≈br label %4\n≈4:\n\
             -%6 = or i32 %4, «%3»\n+%5 = or i32 %3, «%2»\n≈ret i32 %5\n"
        );
    }

    #[test]
    fn of_two_like_instructions_the_first_is_taken_to_be_the_one_kept() {
        let before = " %2 = add i32 %0, 0\n %3 = mul i32 %1, 8\n %4 = mul i32 %1, 8\n %5 = or i32 %3, %4";
        let after = " %2 = mul i32 %1, 8\n %3 = or i32 %2, %2";
        assert!(
            marked(before, after).contains("-%4 = mul i32 %1, 8\n-%5 = or i32 %3, «%4»\n"),
            "{}",
            marked(before, after)
        );
    }

    #[test]
    fn another_allocation_of_registers_is_no_change_but_swapped_operands_are() {
        let before = "  global_load_dwordx2 v[0:1], v4, s[0:1]\n  v_add_u32 v2, v0, v1\n  v_sub_u32 v0, v2, v1\n  global_store_dword v4, v0, s[2:3]";
        let after = "  global_load_dwordx2 v[2:3], v4, s[0:1]\n  v_add_u32 v0, v2, v3\n  v_sub_u32 v1, v3, v0\n  global_store_dword v4, v1, s[2:3]";
        assert_eq!(
            marked(before, after),
            "≈global_load_dwordx2 v[2:3], v4, s[0:1]\n≈v_add_u32 v0, v2, v3\n\
             -v_sub_u32 v0, «v2», «v1»\n+v_sub_u32 v1, «v3», «v0»\n≈global_store_dword v4, v1, s[2:3]\n"
        );
    }

    #[test]
    fn an_exponent_instruction_writes_its_first_operand() {
        for (opcode, sources) in [
            ("v_exp_f32_e32", "v4"),
            ("v_ldexp_f32", "v4, v5"),
            ("v_frexp_mant_f32_e32", "v4"),
            ("v_frexp_exp_i32_f32_e32", "v4"),
        ] {
            let code = |result| format!("  {opcode} {result}, {sources}\n  ds_write_b32 v0, {result}");
            assert_eq!(marked(&code("v1"), &code("v2")), format!("≈{opcode} v2, {sources}\n≈ds_write_b32 v0, v2\n"));
        }
    }

    #[test]
    fn a_store_of_another_register_and_another_constant_are_changes() {
        assert_eq!(
            marked("  ds_write_b32 v1, v2", "  ds_write_b32 v0, v2"),
            "-ds_write_b32 «v1», v2\n+ds_write_b32 «v0», v2\n"
        );
        assert_eq!(
            marked("  %1 = S_MOV_B32 16", "  %1 = S_MOV_B32 17"),
            "-%1 = S_MOV_B32 «16»\n+%1 = S_MOV_B32 «17»\n"
        );
    }

    #[test]
    fn slot_indexes_and_metadata_numbers_are_no_change() {
        assert_eq!(marked("16B  %1 = COPY %0, !dbg !4", "32B  %1 = COPY %0, !dbg !9"), "≈32B  %1 = COPY %0, !dbg !9\n");
    }

    #[test]
    fn a_scheduled_line_is_moved_though_its_kill_flags_change() {
        let before =
            "  %1 = LOAD %0\n  %2 = ADD %1, 1\n  %3 = ADD %2, 2\n  %4 = LOAD killed %0\n  NOP 0\n  STORE %3, %4";
        let after = "  %4 = LOAD %0\n  %1 = LOAD killed %0\n  %2 = ADD %1, 1\n  %3 = ADD %2, 2\n  STORE %3, %4";
        let signs = |diff: LineDiff| diff.rows().map(|row| row.sign).collect::<String>();
        assert_eq!(signs(LineDiff::with_moves(before, after)), "↑≈  - ");
        assert_eq!(signs(LineDiff::with_moves("  a\n  b\n  c", "  b\n  c\n  a")), "  ↓");
    }

    proptest::proptest! {
        #[test]
        fn every_line_appears_once_and_in_order(before in "( %[1-3] = [ab] %[1-3]\n){0,12}", after in "( %[1-3] = [ab] %[1-3]\n){0,12}") {
            let diff = LineDiff::new(&before, &after);
            let lines = |side: fn(&Pair) -> &Option<Side>| diff.pairs.iter().flat_map(side).map(|side| side.line).collect::<Vec<_>>();
            assert_eq!(lines(|pair| &pair.before), (0..before.lines().count()).collect::<Vec<_>>());
            assert_eq!(lines(|pair| &pair.after), (0..after.lines().count()).collect::<Vec<_>>());
        }
    }
}
