//! All the mismatches in one buffer at a glance: how many, how large, and in what pattern.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::ops::{Ty, sign_extend};
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::text;

/// The bounds on a pattern such as "only 1 or 3 modulo 4".
const LARGEST_MODULUS: i64 = 64;
const MOST_RESIDUES: usize = 8;
/// With fewer wrong elements than this for each residue, some residues would be missing by chance.
const LEAST_PER_RESIDUE: i64 = 4;

/// An element of a buffer that the IR stores.
pub struct StoredElement {
    /// Its index from the buffer's pointer, counted in its own type.
    pub index: i64,
    pub item: WorkItem,
}

/// An element of a buffer whose value the IR does not allow.
pub struct WrongElement {
    pub ty: Ty,
    pub index: i64,
    /// The work-item that stores it in the IR, if any does.
    pub item: Option<WorkItem>,
    pub expected: u64,
    pub actual: u64,
}

/// The wrong elements of one type in one buffer.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub buffer: String,
    pub r#type: String,
    /// How many elements are wrong, and how many the IR stores.
    pub wrong: usize,
    pub stored: usize,
    pub largest_error: LargestError,
    /// The pattern of the wrong elements' indexes, as in "1 in every 2, from 1 to 255".
    pub elements: String,
    /// The pattern of the flat ids, within their workgroups, of the work-items that store them.
    pub work_items: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct LargestError {
    /// The distance between the two values. It is absent where one is a NaN or infinite, which counts as the largest.
    pub difference: Option<f64>,
    pub element: i64,
    pub expected_value: String,
    pub actual_value: String,
}

impl Summary {
    /// A summary for each type among the wrong elements. `stored_as` gives all the elements that the IR stores with a type.
    pub fn of_each_type(
        allocation: &Allocation,
        wrong: &[WrongElement],
        mut stored_as: impl FnMut(Ty) -> Vec<StoredElement>,
    ) -> Vec<Self> {
        let mut types = Vec::new();
        for element in wrong {
            if !types.contains(&element.ty) {
                types.push(element.ty);
            }
        }
        let summary = |ty| {
            let own: Vec<_> = wrong.iter().filter(|element| element.ty == ty).collect();
            Self::new(allocation, &own, &stored_as(ty))
        };
        types.into_iter().filter_map(summary).collect()
    }

    fn new(allocation: &Allocation, wrong: &[&WrongElement], stored: &[StoredElement]) -> Option<Self> {
        let worst = wrong.iter().rev().max_by(|one, other| one.error().total_cmp(&other.error()))?;
        let in_workgroup = |item: WorkItem| i64::from(item.in_workgroup());
        Some(Self {
            buffer: text::allocation(allocation),
            r#type: text::type_name(worst.ty),
            wrong: wrong.len(),
            stored: stored.len(),
            largest_error: LargestError {
                difference: Some(worst.error()).filter(|error| error.is_finite()),
                element: worst.index,
                expected_value: text::value(worst.expected, worst.ty),
                actual_value: text::value(worst.actual, worst.ty),
            },
            elements: pattern(wrong.iter().map(|each| each.index), stored.iter().map(|each| each.index)),
            work_items: pattern(
                wrong.iter().filter_map(|each| each.item).map(in_workgroup),
                stored.iter().map(|each| in_workgroup(each.item)),
            ),
        })
    }
}

impl WrongElement {
    fn error(&self) -> f64 {
        let value = |bits| match self.ty.format() {
            Some(format) => format.decode(bits),
            None => sign_extend(bits, self.ty.bits()) as f64,
        };
        let difference = (value(self.expected) - value(self.actual)).abs();
        if difference.is_nan() { f64::INFINITY } else { difference }
    }
}

/// Describes the `chosen` numbers in a few words, where `all` are those that could have been chosen.
fn pattern(chosen: impl Iterator<Item = i64>, all: impl Iterator<Item = i64>) -> String {
    let chosen = Vec::from_iter(chosen.collect::<BTreeSet<_>>());
    let all = Vec::from_iter(all.collect::<BTreeSet<_>>());
    let (first, last) = match chosen[..] {
        [] => return "none".into(),
        [only] => return only.to_string(),
        [first, .., last] => (first, last),
    };
    let runs: Vec<_> = chosen.chunk_by(|one, next| one + 1 == *next).collect();
    if chosen == all {
        return format!("all, from {first} to {last}");
    }
    match runs[..] {
        [_] => return format!("{first} to {last}"),
        [[_], [_]] => return format!("{first} and {last}"),
        _ => {}
    }
    let length = runs[0].len();
    let period = runs[1][0] - first;
    if runs.windows(2).all(|pair| pair[1].len() == length && pair[1][0] - pair[0][0] == period) {
        return format!("{length} in every {period}, from {first} to {last}");
    }
    residue_class(&chosen, &all).unwrap_or("scattered".into()) + &format!(", from {first} to {last}")
}

/// As in "only 1 or 3 modulo 4", if `chosen` has at most half the residues of `all` for some power of two.
fn residue_class(chosen: &[i64], all: &[i64]) -> Option<String> {
    let moduli = (1..=LARGEST_MODULUS.ilog2()).map(|power| 1 << power);
    moduli.take_while(|&modulus| LEAST_PER_RESIDUE * modulus <= chosen.len() as i64).find_map(|modulus| {
        let residues = |numbers: &[i64]| numbers.iter().map(|each| each.rem_euclid(modulus)).collect::<BTreeSet<_>>();
        let own = residues(chosen);
        let is_telling = own.len() <= MOST_RESIDUES && 2 * own.len() <= residues(all).len();
        let listed: Vec<_> = own.iter().map(i64::to_string).collect();
        is_telling.then(|| format!("only {} modulo {modulus}", listed.join(" or ")))
    })
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { buffer, r#type, wrong, stored, largest_error: worst, .. } = self;
        let values = text::count(*wrong, &format!("wrong {type} value"));
        writeln!(f, "  {buffer} has {values}, and the IR stores {stored}")?;
        let difference = match worst.difference {
            None => "not finite".into(),
            Some(whole) if whole.fract() == 0.0 && whole <= u32::MAX.into() => whole.to_string(),
            Some(difference) => format!("{:?}", difference as f32),
        };
        let LargestError { element, expected_value, actual_value, .. } = worst;
        writeln!(f, "    largest error  {difference}, at element {element}: {actual_value} for {expected_value}")?;
        writeln!(f, "    elements       {}", self.elements)?;
        writeln!(f, "    work-items     {}", self.work_items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_named() {
        let of = |is_wrong: fn(&i64) -> bool| pattern((0..256).filter(is_wrong), 0..256);
        assert_eq!(of(|_| true), "all, from 0 to 255");
        assert_eq!(of(|index| *index == 7), "7");
        assert_eq!(of(|index| *index >= 192), "192 to 255");
        assert_eq!(of(|index| index % 2 == 1), "1 in every 2, from 1 to 255");
        assert_eq!(of(|index| index % 64 >= 32), "32 in every 64, from 32 to 255");
        assert_eq!(of(|index| index % 4 == 3 && index % 7 != 0), "only 1 modulo 2, from 3 to 255");
        assert_eq!(of(|index| index % 3 == 0 || index % 5 == 0), "scattered, from 0 to 255");
    }
}
