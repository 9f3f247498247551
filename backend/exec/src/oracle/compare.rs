//! Compares the memory that the emulator left with what the reference allows.

use std::collections::BTreeSet;
use std::ops::Range;

use super::data_type::DataTypes;
use super::report::{GcnLine, Mismatch};
use super::summary::{Element, Summary, WrongElement};
use crate::emulator::{LoadedKernel, Memory, Region};
use crate::interpreter::shadow::{LITERAL, LaneValue, Nondeterminism, Shadow};
use crate::interpreter::{Expected, Program, Stored};
use crate::ops::{Ty, ones};
use crate::runtime::dispatch::Allocation;
use crate::runtime::pages::{PAGE, Pages, split};
use crate::text;

const MOST_LISTED: usize = 4096;

#[derive(Default)]
pub struct Comparison {
    /// Where the reference has poison, these are against the value that it computed all the same.
    pub mismatches: Vec<Mismatch>,
    pub mismatch_count: usize,
    pub summaries: Vec<Summary>,
    /// A difference that may or may not be allowed.
    pub undecided: Option<String>,
    /// The latitude that some difference needed.
    pub allowances: BTreeSet<&'static str>,
}

impl Comparison {
    pub fn summary(&self) -> String {
        format!("the code leaves {} other than the IR allows", text::count(self.mismatch_count, "dword"))
    }
}

/// One place, on both sides.
struct Sides<'a> {
    place: &'a Allocation,
    stored: &'a Pages<[Option<Stored>; PAGE]>,
    region: &'a Region<'a>,
}

enum Agreement {
    Same,
    Allowed(Option<&'static str>),
    Undecided(Nondeterminism),
    Differs,
}

pub fn compare(program: &Program, loaded: &LoadedKernel, expected: &Expected, memory: &Memory) -> Comparison {
    let mut comparison = Comparison::default();
    let mut types = DataTypes::new(program);
    for (place, stored) in &expected.results {
        let Some(region) = memory.regions.iter().find(|region| region.allocation.as_ref() == Some(place)) else {
            if stored.len() > 0 {
                comparison.undecided = Some(format!("the assembly has no symbol for {}", text::allocation(place)));
            }
            continue;
        };
        let sides = Sides { place, stored, region };
        let written =
            region.pages.iter().filter(|(_, page)| page.stores.iter().any(Option::is_some)).map(|(start, _)| start);
        let starts: BTreeSet<_> = stored.iter().map(|(start, _)| start).chain(written).collect();
        let mut wrong = Vec::new();
        for start in starts.into_iter().filter(|&start| !sides.is_same_page(start)) {
            for offset in (start..start + PAGE as i64).step_by(4) {
                let mut differs = false;
                for byte in offset..offset + 4 {
                    match sides.agreement(byte) {
                        Agreement::Same => {}
                        Agreement::Allowed(allowance) => comparison.allowances.extend(allowance),
                        Agreement::Undecided(doubt) => {
                            let words = || {
                                format!(
                                    "offset {byte} of {} differs, but depends on {}",
                                    text::allocation(place),
                                    doubt.describe()
                                )
                            };
                            comparison.undecided.get_or_insert_with(words);
                        }
                        Agreement::Differs => differs = true,
                    }
                }
                if !differs {
                    continue;
                }
                let ty = sides.store_at(offset).map_or(Ty::U32, |stored| types.of_store(stored.site));
                sides.add_wrong_elements(offset, ty, &mut wrong);
                comparison.mismatch_count += 1;
                if comparison.mismatches.len() < MOST_LISTED {
                    comparison.mismatches.push(sides.mismatch(offset, ty, program, loaded, expected));
                }
            }
        }
        let stored_as = |ty| sides.stored_elements(ty, &mut types);
        comparison.summaries.extend(Summary::of_each_type(place, &wrong, stored_as));
    }
    comparison
}

impl Sides<'_> {
    fn initial<const N: usize>(&self, offset: i64) -> [u8; N] {
        self.region.initial.as_ref().map_or([0; N], |buffer| buffer.read(offset))
    }

    /// Nearly all pages are, which is quick to see.
    fn is_same_page(&self, start: i64) -> bool {
        let (Some(stored), Some(actual), initial) =
            (self.stored.get(start), self.region.pages.get(start), self.initial::<PAGE>(start))
        else {
            return false;
        };
        (0..PAGE).all(|at| {
            !self.region.holds(start + at as i64)
                || stored[at].map_or(initial[at], |stored| stored.value) == actual.bytes[at]
        })
    }

    fn stored(&self, offset: i64) -> Option<Stored> {
        let (start, within) = split(offset);
        self.stored.get(start)?[within]
    }

    fn expected(&self, offset: i64, size: usize) -> LaneValue {
        (0..size).fold(LaneValue::default(), |cell, byte| {
            let (value, tag) = self.stored(offset + byte as i64).map_or_else(
                || (self.initial::<1>(offset + byte as i64)[0], [0; 3]),
                |stored| (stored.value, stored.tag),
            );
            LaneValue {
                bits: cell.bits | u64::from(value) << (8 * byte),
                shadow: cell.shadow.beside(Shadow::of_tag(tag, byte)),
            }
        })
    }

    fn actual(&self, offset: i64, size: usize) -> u64 {
        let byte = |offset: i64| {
            let ((start, within), held) = (split(offset), self.region.holds(offset));
            self.region
                .pages
                .get(start)
                .filter(|_| held)
                .map_or_else(|| self.initial::<1>(offset)[0], |page| page.bytes[within])
        };
        (offset..offset + size as i64).rfold(0, |bits, offset| bits << 8 | u64::from(byte(offset)))
    }

    fn agreement(&self, offset: i64) -> Agreement {
        let (cell, actual) = (self.expected(offset, 1), self.actual(offset, 1));
        let (open, doubt) = cell.shadow.open_bits();
        match cell.shadow.cause() {
            _ if cell.bits == actual => return Agreement::Same,
            Some(LITERAL) => return Agreement::Allowed(None),
            Some(_) => return Agreement::Differs,
            None if (cell.bits ^ actual) & !open != 0 => return Agreement::Differs,
            None if doubt == Nondeterminism::Address => {
                return Agreement::Allowed(Some(
                    "values that depend on where the compiler puts a variable were not compared",
                ));
            }
            None if doubt.allows_any() => return Agreement::Allowed(None),
            None => {}
        }
        let float = (0..8).map(|back| offset - back).find_map(|start| {
            let format = self.expected(start, 1).shadow.format()?;
            let size = format.bits() as usize / 8;
            Some((
                format,
                self.expected(start, size).range(format).filter(|_| offset < start + size as i64)?,
                self.actual(start, size),
            ))
        });
        match float {
            Some((format, range, actual)) if range.holds(format, actual) && format.is_nan(actual) => {
                Agreement::Allowed(None)
            }
            Some((format, range, actual)) if range.holds(format, actual) => Agreement::Allowed(Some(
                "some floats differ within what contraction, fast math, flushing or an approximate function allows",
            )),
            Some(_) => Agreement::Differs,
            None => Agreement::Undecided(doubt),
        }
    }

    fn differing(&self, bytes: Range<i64>) -> impl Iterator<Item = i64> {
        bytes.filter(|&byte| matches!(self.agreement(byte), Agreement::Differs))
    }

    /// The IR's store to the dword at this offset, and if there are several, to a byte that differs.
    fn store_at(&self, offset: i64) -> Option<Stored> {
        self.differing(offset..offset + 4).chain(offset..offset + 4).find_map(|byte| self.stored(byte))
    }

    /// Those that begin in or reach into the dword at this offset.
    fn add_wrong_elements(&self, offset: i64, ty: Ty, wrong: &mut Vec<WrongElement>) {
        let size = size_of(ty);
        for byte in self.differing(offset..offset + 4) {
            let index = byte.div_euclid(size);
            if wrong.last().is_some_and(|last| last.index == index && last.ty == ty) {
                continue;
            }
            wrong.push(WrongElement {
                ty,
                index,
                item: self.stored(byte).map(|stored| stored.item),
                expected: self.expected(index * size, size as usize).bits & ty.mask(),
                actual: self.actual(index * size, size as usize) & ty.mask(),
            });
        }
    }

    /// All that the IR stores with this type, in order.
    fn stored_elements(&self, ty: Ty, types: &mut DataTypes) -> Vec<Element> {
        let size = size_of(ty);
        let mut elements = Vec::new();
        for (start, page) in self.stored.iter() {
            for (offset, stored) in (start..).zip(page).step_by(size as usize) {
                if let Some(stored) = stored.filter(|stored| types.of_store(stored.site) == ty) {
                    elements.push(Element { index: offset.div_euclid(size), item: stored.item });
                }
            }
        }
        elements.sort_by_key(|element| element.index);
        elements
    }

    fn mismatch(&self, offset: i64, ty: Ty, program: &Program, loaded: &LoadedKernel, expected: &Expected) -> Mismatch {
        let stored = self.store_at(offset);
        let (start, within) = split(offset);
        let store = self.region.pages.get(start).and_then(|page| page.stores[within / 4]);
        // A 64-bit value is shown whole, and smaller ones side by side.
        let (first, size) = if ty.bits() > 32 { (offset & !7, 8) } else { (offset, 4) };
        let typed = |bits: u64| {
            let values: Vec<_> = (0..8 * size)
                .step_by(8 * size_of(ty) as usize)
                .map(|shift| text::value(bits >> shift & ones(ty.bits()), ty))
                .collect();
            if values.len() == 1 { values.concat() } else { format!("<{}>", values.join(", ")) }
        };
        let item = stored.map(|stored| stored.item).or(store.map(|store| store.item)).unwrap_or_default();
        Mismatch {
            arg: if let Allocation::Argument(index) = self.place { Some(*index) } else { None },
            buffer: text::allocation(self.place),
            offset,
            expected: format!("{:#010x}", self.expected(offset, 4).bits),
            actual: format!("{:#010x}", self.actual(offset, 4)),
            r#type: text::type_name(ty),
            expected_value: typed(self.expected(first, size as usize).bits),
            actual_value: typed(self.actual(first, size as usize)),
            work_item: item.in_grid(&expected.launch),
            line: store
                .and_then(|store| loaded.code.lines.get(store.line? as usize))
                .map(|line| GcnLine { number: line.number, text: line.text.into() }),
            store: stored.map(|stored| program.describe(stored.site)),
        }
    }
}

/// In bytes.
fn size_of(ty: Ty) -> i64 {
    (ty.bits().next_power_of_two().max(8) / 8).into()
}
