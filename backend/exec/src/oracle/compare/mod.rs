//! Compares the memory that the code leaves with what the IR allows.
//!
//! The IR often allows more than one result. So the interpreter gives each byte that it stores a value and a
//! [shadow](crate::interpreter::shadow), which says what else that byte might have been. Each byte that either side has
//! stored is [held to both](sides), and a dword with a byte that the IR does not allow is a mismatch. A byte that the IR does
//! not store must keep its first value.
//!
//! For example, the IR stores `a * b + c` with `contract`, and the code uses `v_fma_f32`. The last bit differs, but the shadow
//! has the bounds of the fused and the unfused result, so the difference is allowed. If the IR had stored a hash of that
//! float's bits, the bounds would be lost, and the difference would be undecided, or left to [`spread`].
//!
//! Only the final contents of buffers and variables are compared: not LDS or scratch, nor the order of stores. Each value is
//! judged on its own, so two that are each allowed pass even if no one execution gives both.

mod data_type;
mod frozen;
pub mod observed;
mod sides;
mod spread;
mod summary;

use std::collections::BTreeSet;

pub use self::frozen::with_picks_of;
pub use self::spread::{WITHIN_SPREAD, is_within_spread};
pub use self::summary::Summary;

use self::data_type::DataTypes;
use self::sides::{Agreement, DWORD, Sides};
use self::summary::WrongElement;
use super::report::Mismatch;
use super::{FloatCase, FloatCases};
use crate::emulator::{LoadedKernel, Memory};
use crate::interpreter::{Expected, Program};
use crate::ops::Ty;
use crate::text;

const MOST_MISMATCHES_LISTED: usize = 4096;

/// What results are held to, besides what the interpreter expects of one input.
#[derive(Clone, Copy)]
pub struct Standard<'a> {
    pub program: &'a Program,
    /// The kinds of difference that are set aside.
    pub ignored: &'a FloatCases,
}

#[derive(Default)]
pub struct Comparison {
    /// The first dwords that differ. Where the IR has poison, they differ from what the interpreter computed all the same.
    pub mismatches: Vec<Mismatch>,
    pub mismatch_count: usize,
    pub summaries: Vec<Summary>,
    /// The special cases of floats that explain some of them, and how many are left without one.
    float_cases: FloatCases,
    unexplained: usize,
    /// Describes a difference that may or may not be allowed.
    pub undecided: Option<String>,
    /// What had to be taken for granted to allow some difference.
    pub assumptions: BTreeSet<&'static str>,
}

/// `memory` is what the code of `loaded` has left, on the launch of `expected`.
pub fn compare(standard: Standard, loaded: &LoadedKernel, expected: &Expected, memory: &Memory) -> Comparison {
    let Standard { program, ignored } = standard;
    let mut comparison = Comparison::default();
    let mut types = DataTypes::new(program);
    for (allocation, stored) in &expected.results {
        let Some(sides) = Sides::new(allocation, stored, memory) else {
            if stored.len() > 0 {
                comparison.undecided = Some(format!("the assembly has no symbol for {}", text::allocation(allocation)));
            }
            continue;
        };
        let mut wrong_elements = Vec::new();
        for offset in sides.dwords_to_compare() {
            if !comparison.is_mismatch(&sides, offset) {
                continue;
            }
            let ty = sides.store_at(offset).map_or(Ty::U32, |stored| types.of_store(stored.site));
            let mut elements = sides.wrong_elements(offset, ty);
            elements.retain(|element| !float_case(element).is_some_and(|case| case.is_among(ignored)));
            if elements.is_empty() {
                continue;
            }
            let case = elements.iter().map(float_case).min().flatten();
            comparison.add(case, || sides.mismatch(offset, ty, program, loaded, &expected.launch));
            wrong_elements.extend(elements);
        }
        // Both dwords of a wider element have named it.
        wrong_elements.dedup_by_key(|element| (element.index, element.ty));
        let stored_as = |ty| sides.stored_elements(ty, &mut types);
        comparison.summaries.extend(Summary::of_each_type(allocation, &wrong_elements, stored_as));
    }
    comparison.mismatches.sort_by_key(|mismatch| mismatch.kind);
    comparison
}

fn float_case(element: &WrongElement) -> Option<FloatCase> {
    FloatCase::of_difference(element.ty.format()?, [element.expected, element.actual])
}

impl Comparison {
    /// The special cases of floats that explain all mismatches. It is empty if they do not.
    pub fn explaining_cases(&self) -> FloatCases {
        if self.unexplained == 0 { self.float_cases.clone() } else { FloatCases::new() }
    }

    /// Those that a special case explains do not crowd out the others.
    fn add(&mut self, kind: Option<FloatCase>, mismatch: impl FnOnce() -> Mismatch) {
        let alike = if kind.is_some() { self.mismatch_count - self.unexplained } else { self.unexplained };
        if alike < MOST_MISMATCHES_LISTED {
            self.mismatches.push(Mismatch { kind, ..mismatch() });
        }
        self.mismatch_count += 1;
        self.unexplained += usize::from(kind.is_none());
        self.float_cases.extend(kind);
    }

    pub fn summary(&self) -> String {
        format!("the code leaves {} other than the IR allows", text::count(self.mismatch_count, "dword"))
    }

    /// Whether the dword at this offset has a byte that the IR does not allow. Lesser differences are noted on the way.
    fn is_mismatch(&mut self, sides: &Sides, offset: i64) -> bool {
        let mut differs = false;
        for byte in offset..offset + DWORD {
            match sides.agreement(byte) {
                Agreement::Allowed => {}
                Agreement::AllowedAssuming(assumption) => {
                    self.assumptions.insert(assumption);
                }
                Agreement::Undecided(nondeterminism) => {
                    self.undecided.get_or_insert_with(|| {
                        let name = text::allocation(sides.allocation);
                        format!("offset {byte} of {name} differs, but depends on {}", nondeterminism.describe())
                    });
                }
                Agreement::Differs => differs = true,
            }
        }
        differs
    }
}
