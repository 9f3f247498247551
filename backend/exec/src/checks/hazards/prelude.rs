//! Finds where a [`Prelude`] may have happened. It can lie any distance back, so this is one pass over the whole listing.

use gcndbg_isa::RegisterRange;

use super::Search;
use super::rule::Prelude;

/// The SGPRs for which it has happened on some way. One that names no registers has all or none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sgprs(u128);

impl Sgprs {
    /// A bit for each of them within a range.
    pub fn of(self, range: Option<RegisterRange>) -> u64 {
        self.0.checked_shr(range.map_or(0, |range| range.first as u32)).unwrap_or(0) as u64
    }
}

/// For each line, what holds once it has read its operands.
pub fn holds(search: &Search, prelude: Prelude) -> Vec<Sgprs> {
    let mut after: Vec<Option<Sgprs>> = vec![None; search.lines.len()];
    let mut pending: Vec<_> = search.listing.starts.iter().map(|&start| (start, Sgprs(0))).collect();
    while let Some((at, before)) = pending.pop() {
        let line = &search.lines[at];
        let is_undone = line.is(prelude.undone_by) || search.listing.lines[at].inst.is_none();
        let mut now = if is_undone { 0 } else { before.0 } | after[at].unwrap_or_default().0;
        if prelude.event.matches(line) {
            now |= match prelude.event.registers {
                Some((how, file)) => line.each(how, file).fold(0, |all, range| all | bits(range, prelude.is_by_pairs)),
                None => u128::MAX,
            };
        }
        if after[at].replace(Sgprs(now)) != Some(Sgprs(now)) {
            pending.extend(search.listing.onward(at).map(|next| (next, Sgprs(now))));
        }
    }
    after.into_iter().map(Option::unwrap_or_default).collect()
}

fn bits(range: RegisterRange, is_by_pairs: bool) -> u128 {
    let bit = |sgpr: RegisterRange| if is_by_pairs { (0b11_u128, sgpr.first & !1) } else { (1, sgpr.first) };
    range.each().map(bit).fold(0, |all, (bits, shift)| all | bits.checked_shl(shift as u32).unwrap_or(0))
}
