//! Decides which old line each new line stands beside.

use std::hash::Hash;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use super::renaming;
use crate::syntax::{self, Class};

/// An old position, a new one, or one of each that belong together.
pub type Aligned = (Option<usize>, Option<usize>);

/// How many new lines an old one looks through for its changed self.
const SIMILARITY_WINDOW: usize = 8;

/// Lines with the same text belong together, and the others are aligned [by their shapes](by_shape).
pub fn by_text_first(before: &[&str], after: &[&str]) -> Vec<Aligned> {
    refine(equal(before, after), before, after, by_shape)
}

/// Lines belong together when they differ only in the numbers in names, and otherwise when they are much alike.
pub fn by_shape(before: &[&str], after: &[&str]) -> Vec<Aligned> {
    let shape = |line: &&str| {
        syntax::tokens(line)
            .iter()
            .fold(String::with_capacity(line.len()), |shape, token| shape + &renaming::shape(token) + " ")
    };
    let shapes = |lines: &[&str]| lines.iter().map(shape).collect::<Vec<_>>();
    let old_shapes = shapes(before);
    let mut aligned = equal(&old_shapes, &shapes(after));
    // Of two like instructions, a pass keeps the first.
    for later in (1..aligned.len()).rev() {
        if let [(Some(removed), None), (Some(kept), Some(new))] = aligned[later - 1..=later]
            && old_shapes[removed] == old_shapes[kept]
        {
            aligned[later - 1] = (Some(removed), Some(new));
            aligned[later] = (Some(kept), None);
        }
    }
    refine(aligned, before, after, by_similarity)
}

fn by_similarity(before: &[&str], after: &[&str]) -> Vec<Aligned> {
    let new_words: Vec<_> = after.iter().map(|line| words(line)).collect();
    let mut aligned = Vec::new();
    let mut next = 0;
    for (old, line) in before.iter().enumerate() {
        let own = words(line);
        let shared = |new: usize| own.iter().filter(|word| new_words[new].contains(word)).count();
        let candidates = (next..after.len().min(next + SIMILARITY_WINDOW)).rev();
        let best = candidates
            .max_by_key(|&new| shared(new))
            .filter(|&new| 2 * shared(new) > own.len().max(new_words[new].len()));
        if let Some(new) = best {
            aligned.extend((next..new).map(|new| (None, Some(new))));
            next = new + 1;
        }
        aligned.push((Some(old), best));
    }
    aligned.extend((next..after.len()).map(|new| (None, Some(new))));
    aligned
}

/// The words that tell a line from others. Nearly all lines have the same punctuation and types.
fn words(line: &str) -> Vec<&str> {
    const MOST_WORDS: usize = 32;
    let telling =
        syntax::tokens(line).into_iter().filter(|token| !matches!(token.class, Class::Punctuation | Class::Type));
    telling.map(|token| token.text).take(MOST_WORDS).collect()
}

/// Aligns each run of lone lines again, by a looser rule.
fn refine(
    aligned: Vec<Aligned>,
    before: &[&str],
    after: &[&str],
    looser: fn(&[&str], &[&str]) -> Vec<Aligned>,
) -> Vec<Aligned> {
    let is_lone = |(old, new): &Aligned| old.is_none() || new.is_none();
    let mut refined = Vec::with_capacity(aligned.len());
    for run in aligned.chunk_by(|one, next| is_lone(one) && is_lone(next)) {
        let old: Vec<_> = run.iter().filter_map(|(old, _)| *old).collect();
        let new: Vec<_> = run.iter().filter_map(|(_, new)| *new).collect();
        match (old.first(), new.first()) {
            (Some(&old_start), Some(&new_start)) if is_lone(&run[0]) => {
                let inner = looser(&before[old_start..][..old.len()], &after[new_start..][..new.len()]);
                refined.extend(
                    inner
                        .into_iter()
                        .map(|(old, new)| (old.map(|old| old + old_start), new.map(|new| new + new_start))),
                );
            }
            _ => refined.extend(run),
        }
    }
    refined
}

/// A plain diff: only equal items belong together.
pub fn equal<T: Eq + Hash>(before: &[T], after: &[T]) -> Vec<Aligned> {
    // Most lines that differ are only renumbered, and setting up a diff for each would take most of the time.
    if before == after {
        return (0..before.len()).map(|position| (Some(position), Some(position))).collect();
    }
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(before.len() + after.len()) };
    input.update_before(before.iter());
    input.update_after(after.iter());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let mut old = 0..before.len();
    let mut new = 0..after.len();
    let mut aligned = Vec::new();
    while !old.is_empty() || !new.is_empty() {
        if !old.is_empty() && diff.is_removed(old.start as u32) {
            aligned.push((old.next(), None));
        } else if !new.is_empty() && diff.is_added(new.start as u32) {
            aligned.push((None, new.next()));
        } else {
            aligned.push((old.next(), new.next()));
        }
    }
    aligned
}
