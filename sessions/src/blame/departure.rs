//! Where a wrong run first departs from a right one with which it shares no line, as after instruction selection.
//!
//! Only values can be compared then. The wrong dword in memory is followed back through the wrong run for as long as it comes
//! of dwords that the right run never has in that function. The right dword is followed back through the right run in the same way. If a
//! multiplication gives -0 for 0 and that is stored, the wrong run departs at the multiplication.
//!
//! A dword that both runs have anyway, as 0 often is, leads nowhere. One that only helps to compute another, as in an
//! expanded division, leads a little too far back.

use std::collections::{HashMap, HashSet};

use gcndbg_exec::{Mismatch, TraceRecord, TracedValue};

/// In the right run and in the wrong one, the position of the record that first gives a value which the other lacks.
pub(super) fn find(runs: [&[&TraceRecord]; 2], mismatch: &Mismatch) -> [Option<usize>; 2] {
    let words = mismatch.words();
    [0, 1].map(|side| source(runs[side], runs[1 - side], words[side]?))
}

fn source(own: &[&TraceRecord], other: &[&TraceRecord], word: u32) -> Option<usize> {
    let mut in_other = HashSet::new();
    for record in other {
        let all = words(&record.results).chain(words(&record.operands));
        in_other.extend(all.map(|word| (record.subject.function(), word)));
    }
    let mut first_makers = HashMap::new();
    for (position, record) in own.iter().enumerate() {
        for word in words(&record.results).filter(|&word| !in_other.contains(&(record.subject.function(), word))) {
            first_makers.entry(word).or_insert(position);
        }
    }
    let mut position = *first_makers.get(&word)?;
    loop {
        let makers = words(&own[position].operands).filter_map(|word| first_makers.get(&word).copied());
        // A line without operands only sets up a constant.
        let computes = |&maker: &usize| own[maker].operands.iter().any(|operand| !operand.is_constant);
        match makers.filter(|&maker| maker < position).filter(computes).max() {
            Some(maker) => position = maker,
            None => return Some(position),
        }
    }
}

fn words(values: &[TracedValue]) -> impl Iterator<Item = u32> {
    values.iter().flat_map(TracedValue::words)
}
