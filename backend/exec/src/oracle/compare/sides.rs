//! One buffer or variable, as the interpreter and as the code have left it. All offsets are in bytes from its pointer.

use std::collections::BTreeSet;
use std::ops::Range;

use super::data_type::DataTypes;
use super::summary::{StoredElement, WrongElement};
use crate::emulator::{LoadedKernel, Memory, Region};
use crate::interpreter::shadow::{FrozenByte, LITERAL, LaneValue, Nondeterminism, Shadow, Tag};
use crate::interpreter::{Program, Stored};
use crate::ops::{Ty, ones};
use crate::oracle::report::{GcnLine, Mismatch};
use crate::runtime::dispatch::Allocation;
use crate::runtime::launch::Launch;
use crate::runtime::pages::{PAGE, Pages, split};
use crate::text;

pub const DWORD: i64 = 4;
const WIDEST_FLOAT_BYTES: i64 = 8;

const ADDRESSES_NOT_COMPARED: &str = "values that depend on where the compiler puts a variable were not compared";
const FLOATS_WITHIN_BOUNDS: &str =
    "some floats differ within what contraction, fast math, flushing or an approximate function allows";

pub struct Sides<'a> {
    pub allocation: &'a Allocation,
    /// The bytes that the IR stores.
    pub stored: &'a Pages<[Option<Stored>; PAGE]>,
    /// The emulator's memory, which also has the first contents.
    pub region: &'a Region<'a>,
}

/// Whether the IR allows the value that the code has left in one byte.
pub enum Agreement {
    Allowed,
    /// It is allowed by a tolerance that the verdict must mention.
    AllowedAssuming(&'static str),
    /// It differs, and the IR leaves it open for this reason, but within bounds that are not known.
    Undecided(Nondeterminism),
    Differs,
}

impl<'a> Sides<'a> {
    /// `None` if the code has no such allocation.
    pub fn new(
        allocation: &'a Allocation,
        stored: &'a Pages<[Option<Stored>; PAGE]>,
        memory: &'a Memory,
    ) -> Option<Self> {
        let region = memory.regions.iter().find(|region| region.allocation.as_ref() == Some(allocation))?;
        Some(Self { allocation, stored, region })
    }

    /// Each copy of a frozen byte that the IR stores, with what the code has left in its place.
    pub fn frozen_bytes(&self) -> impl Iterator<Item = (FrozenByte, u8)> {
        let bytes = self.stored.iter().flat_map(|(start, page)| (start..).zip(page));
        bytes.filter_map(|(offset, stored)| {
            Some((FrozenByte::of_tag(stored.as_ref()?.tag)?, self.actual(offset, 1) as u8))
        })
    }

    /// The offset of each dword in the pages that either side has written, unless a page is the same on both.
    pub fn dwords_to_compare(&self) -> impl Iterator<Item = i64> {
        let by_ir = self.stored.iter().map(|(start, _)| start);
        let by_code = self.region.pages.iter().filter(|(_, page)| page.stores.iter().any(Option::is_some));
        let starts: BTreeSet<_> = by_ir.chain(by_code.map(|(start, _)| start)).collect();
        let differing = starts.into_iter().filter(|&start| !self.is_same_page(start));
        differing.flat_map(|start| (start..start + PAGE as i64).step_by(DWORD as usize))
    }

    pub fn agreement(&self, offset: i64) -> Agreement {
        let expected = self.expected(offset, 1);
        let differing_bits = expected.bits ^ self.actual(offset, 1);
        if differing_bits == 0 {
            return Agreement::Allowed;
        }
        match expected.shadow.cause() {
            // The constant `poison` is how IR says that part of a value does not matter.
            Some(LITERAL) => return Agreement::Allowed,
            // Other poison has made the input undefined, and the user gets the differences all the same.
            Some(_) => return Agreement::Differs,
            None => {}
        }
        let (open_bits, nondeterminism) = expected.shadow.open_bits();
        if differing_bits & !open_bits != 0 {
            Agreement::Differs
        } else if nondeterminism == Nondeterminism::Address {
            Agreement::AllowedAssuming(ADDRESSES_NOT_COMPARED)
        } else if nondeterminism.allows_any() {
            Agreement::Allowed
        } else {
            self.float_agreement(offset).unwrap_or(Agreement::Undecided(nondeterminism))
        }
    }

    /// The IR's store to the dword at this offset. Of several, it is one to a byte that differs.
    pub fn store_at(&self, offset: i64) -> Option<Stored> {
        let bytes = offset..offset + DWORD;
        self.differing(bytes.clone()).chain(bytes).find_map(|byte| self.stored(byte))
    }

    /// Each element of type `ty` that has a differing byte in the dword at this offset.
    pub fn wrong_elements(&self, offset: i64, ty: Ty) -> Vec<WrongElement> {
        let size = bytes_of(ty);
        let mut wrong = Vec::<WrongElement>::new();
        for byte in self.differing(offset..offset + DWORD) {
            let index = byte.div_euclid(size);
            if wrong.last().is_some_and(|last| last.index == index) {
                continue;
            }
            wrong.push(WrongElement {
                ty,
                index,
                item: self.stored(byte).map(|stored| stored.item),
                expected: self.expected(index * size, size).bits & ty.mask(),
                actual: self.actual(index * size, size) & ty.mask(),
            });
        }
        wrong
    }

    /// All the elements that the IR stores with this type, in order.
    pub fn stored_elements(&self, ty: Ty, types: &mut DataTypes) -> Vec<StoredElement> {
        let size = bytes_of(ty);
        let mut elements = Vec::new();
        for (start, page) in self.stored.iter() {
            for (offset, stored) in (start..).zip(page).step_by(size as usize) {
                if let Some(stored) = stored.filter(|stored| types.of_store(stored.site) == ty) {
                    elements.push(StoredElement { index: offset.div_euclid(size), item: stored.item });
                }
            }
        }
        elements.sort_by_key(|element| element.index);
        elements
    }

    /// Describes the dword at this offset, whose data has the type `ty`.
    pub fn mismatch(&self, offset: i64, ty: Ty, program: &Program, loaded: &LoadedKernel, launch: &Launch) -> Mismatch {
        let ir_store = self.store_at(offset);
        let (start, within) = split(offset);
        let code_store = self.region.pages.get(start).and_then(|page| page.stores[within / DWORD as usize]);
        let item = ir_store.map(|store| store.item).or(code_store.map(|store| store.item)).unwrap_or_default();
        let line = code_store.and_then(|store| loaded.code.lines.get(store.line? as usize));
        // A 64-bit value is shown whole, and smaller ones side by side.
        let shown_bytes = if ty.bits() > 32 { 2 * DWORD } else { DWORD };
        let shown_start = offset - offset.rem_euclid(shown_bytes);
        // The offsets of a function's result and pointers count from the work-item's own.
        let call = loaded.signature.call.as_ref();
        let own_part = call.map_or(0, |call| call.start_of_part(self.allocation, item.number(launch)));
        Mismatch {
            arg: if let Allocation::Argument(index) = self.allocation { Some(*index) } else { None },
            buffer: text::allocation(self.allocation),
            offset: offset - own_part as i64,
            expected: format!("{:#010x}", self.expected(offset, DWORD).bits),
            actual: format!("{:#010x}", self.actual(offset, DWORD)),
            r#type: text::type_name(ty),
            expected_value: elements_in_words(self.expected(shown_start, shown_bytes).bits, shown_bytes, ty),
            actual_value: elements_in_words(self.actual(shown_start, shown_bytes), shown_bytes, ty),
            kind: None,
            work_item: item.in_grid(launch),
            line: line.map(|line| GcnLine { number: line.number, text: line.text.into() }),
            store: ir_store.map(|store| program.describe(store.site)),
            address: self.region.base.wrapping_add_signed(offset),
            stored_by: code_store.map_or(item, |store| store.item),
        }
    }

    /// Holds the float that this byte is part of to its bounds. It is `None` if the byte is part of no float with bounds.
    fn float_agreement(&self, offset: i64) -> Option<Agreement> {
        (0..WIDEST_FLOAT_BYTES).map(|back| offset - back).find_map(|start| {
            let format = self.expected(start, 1).shadow.format()?;
            let size = i64::from(format.bits() / 8);
            if start + size <= offset {
                return None;
            }
            let bounds = self.expected(start, size).range(format)?;
            let actual = self.actual(start, size);
            Some(if !bounds.holds(format, actual) {
                Agreement::Differs
            } else if format.is_nan(actual) {
                Agreement::Allowed
            } else {
                Agreement::AllowedAssuming(FLOATS_WITHIN_BOUNDS)
            })
        })
    }

    /// Whether both sides have exactly the same bytes in a page. Nearly all pages do, and this is quick.
    fn is_same_page(&self, start: i64) -> bool {
        let Some(stored) = self.stored.get(start) else { return false };
        let Some(actual) = self.region.pages.get(start) else { return false };
        let initial = self.initial::<PAGE>(start);
        (0..PAGE).all(|at| {
            !self.region.holds(start + at as i64)
                || stored[at].map_or(initial[at], |stored| stored.value) == actual.bytes[at]
        })
    }

    fn differing(&self, bytes: Range<i64>) -> impl Iterator<Item = i64> {
        bytes.filter(|&byte| matches!(self.agreement(byte), Agreement::Differs))
    }

    /// The bytes at an offset before the launch.
    fn initial<const N: usize>(&self, offset: i64) -> [u8; N] {
        self.region.initial.as_ref().map_or([0; N], |buffer| buffer.read(offset))
    }

    pub fn stored(&self, offset: i64) -> Option<Stored> {
        let (start, within) = split(offset);
        self.stored.get(start)?[within]
    }

    /// Up to eight bytes as the interpreter leaves them, with their shadow.
    pub fn expected(&self, offset: i64, size: i64) -> LaneValue {
        let mut whole = LaneValue::default();
        for (position, offset) in (offset..offset + size).enumerate() {
            let stored = self.stored(offset);
            let value = stored.map_or_else(|| self.initial::<1>(offset)[0], |stored| stored.value);
            let tag = stored.map_or(Tag::default(), |stored| stored.tag);
            whole.bits |= u64::from(value) << (8 * position);
            whole.shadow = whole.shadow.beside(Shadow::of_tag(tag, position));
        }
        whole
    }

    /// Up to eight bytes as the code leaves them.
    pub fn actual(&self, offset: i64, size: i64) -> u64 {
        let byte_at = |offset: i64| {
            let (start, within) = split(offset);
            match self.region.pages.get(start) {
                Some(page) if self.region.holds(offset) => page.bytes[within],
                _ => self.initial::<1>(offset)[0],
            }
        };
        (offset..offset + size).rfold(0, |bits, offset| bits << 8 | u64::from(byte_at(offset)))
    }
}

/// The values of type `ty` in the low `bytes` bytes of `bits`, as in `1.5` or `<1, 2>`.
fn elements_in_words(bits: u64, bytes: i64, ty: Ty) -> String {
    let shifts = (0..8 * bytes).step_by(8 * bytes_of(ty) as usize);
    let values: Vec<_> = shifts.map(|shift| text::value(bits >> shift & ones(ty.bits()), ty)).collect();
    if values.len() == 1 { values.concat() } else { format!("<{}>", values.join(", ")) }
}

/// The bytes from one element of this type to the next.
fn bytes_of(ty: Ty) -> i64 {
    (ty.bits().next_power_of_two().max(8) / 8).into()
}
