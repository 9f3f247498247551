//! Finds where a [`Precondition`] may hold. Its event can lie any distance back, so this is one pass over the whole listing.

use gcndbg_isa::RegisterRange;

use super::Search;
use super::class::Classified;
use super::rule::Precondition;

/// A bit for each SGPR for which it holds on some way. One that names no registers has all or none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sgprs(u128);

impl Sgprs {
    /// A bit for each of them within a range.
    pub fn of(self, range: Option<RegisterRange>) -> u64 {
        self.0.unbounded_shr(range.map_or(0, |range| range.first as u32)) as u64
    }
}

/// For each line, what holds once it has read its operands.
pub fn holds(search: &Search, precondition: Precondition) -> Vec<Sgprs> {
    let mut after: Vec<Option<Sgprs>> = vec![None; search.lines.len()];
    let mut pending: Vec<_> = search.listing.starts.iter().map(|&start| (start, Sgprs(0))).collect();
    while let Some((at, before)) = pending.pop() {
        let line = &search.lines[at];
        let is_undone = line.is(precondition.undone_by) || search.listing.lines[at].inst.is_none();
        let kept = if is_undone { 0 } else { before.0 };
        let on_other_ways = after[at].unwrap_or_default().0;
        let now = Sgprs(kept | on_other_ways | brought_about(precondition, line));
        if after[at] != Some(now) {
            after[at] = Some(now);
            pending.extend(search.listing.onward(at).map(|next| (next, now)));
        }
    }
    after.into_iter().map(Option::unwrap_or_default).collect()
}

/// A bit for each SGPR for which a line makes it hold.
fn brought_about(precondition: Precondition, line: &Classified) -> u128 {
    if !precondition.event.matches(line) {
        return 0;
    }
    let Some((how, file)) = precondition.event.registers else { return u128::MAX };
    let bits = |sgpr: RegisterRange| {
        let number = sgpr.first as u32;
        if precondition.is_by_pairs { 0b11_u128.unbounded_shl(number & !1) } else { 1_u128.unbounded_shl(number) }
    };
    line.each(how, file).flat_map(RegisterRange::each).fold(0, |all, sgpr| all | bits(sgpr))
}
