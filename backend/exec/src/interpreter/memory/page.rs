//! One page of an object: its bytes, their shadows, and what the [race detector](super::race) remembers of them.

use std::ops::Range;

use super::race::{AccessRecord, Accessor};
use crate::interpreter::code::Site;
use crate::interpreter::shadow::{LaneValue, Shadow, Tag, bytes_with};
use crate::ops::ones;
use crate::runtime::pages::PAGE;

/// Bytes are kept in words of this many, which is as many as a value and its shadow have.
pub const WORD: usize = 8;
const DWORD: usize = 4;

#[derive(Clone)]
pub struct Page {
    words: [u64; PAGE / WORD],
    /// `None` while all bytes are exact.
    shadows: Option<Box<[Shadow; PAGE / WORD]>>,
    pub initial: [u8; PAGE],
    /// A bit for each byte that is yet to be generated.
    pub fresh: u64,
    pub reads: Reads,
    /// `None` until a byte is written. The stack has none, since nothing can race there.
    pub writes: Option<Box<Writes>>,
}

/// The last reads of each byte. The bytes of a dword share a record until a read parts them.
#[derive(Default, Clone)]
pub struct Reads {
    by_dword: [AccessRecord; PAGE / DWORD],
    by_byte: Option<Box<[AccessRecord; PAGE]>>,
}

/// The last writes to each byte.
#[derive(Clone)]
pub struct Writes {
    pub records: [AccessRecord; PAGE],
    /// The store that made the last of them.
    pub sites: [Site; PAGE],
    /// A record that stands for all of the page. A read that follows it need not look at its own bytes.
    pub of_page: AccessRecord,
}

/// Some bytes within one word of a page.
#[derive(Clone, Copy)]
pub struct Span {
    /// The first one's place in the page.
    pub first: usize,
    pub count: usize,
}

impl Span {
    #[inline]
    pub fn places(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    /// A bit for each of them, among those of the page.
    #[inline]
    pub fn bits(self) -> u64 {
        ones(self.count as u32) << self.first
    }

    #[inline]
    fn word(self) -> usize {
        self.first / WORD % (PAGE / WORD)
    }

    #[inline]
    fn shift(self) -> usize {
        8 * (self.first % WORD)
    }

    #[inline]
    fn mask(self) -> u64 {
        u64::MAX >> (8 * (WORD - self.count))
    }
}

impl Page {
    /// A page whose bytes all have this tag.
    pub fn new(initial: [u8; PAGE], tag: Tag, fresh: u64) -> Self {
        let (words, _) = initial.as_chunks();
        let words = std::array::from_fn(|word| u64::from_le_bytes(words[word]));
        let shadow = Shadow::of_each_byte(tag);
        let shadows = (!shadow.is_exact()).then(|| Box::new([shadow; _]));
        Self { words, shadows, initial, fresh, reads: Reads::default(), writes: None }
    }

    #[inline]
    pub fn get(&self, span: Span) -> LaneValue {
        let cut = |word: u64| word >> span.shift() & span.mask();
        let shadow = self.shadows.as_ref().map_or(Shadow::EXACT, |shadows| shadows[span.word()].map(cut));
        LaneValue { bits: cut(self.words[span.word()]), shadow }
    }

    #[inline]
    pub fn set(&mut self, span: Span, value: LaneValue) {
        let placed = |low: u64| (low & span.mask()) << span.shift();
        let others = !placed(u64::MAX);
        let word = &mut self.words[span.word()];
        *word = *word & others | placed(value.bits);
        if self.shadows.is_some() || !value.shadow.is_exact() {
            let shadow = &mut self.shadows.get_or_insert_default()[span.word()];
            *shadow = shadow.only(others).beside(value.shadow.map(placed));
        }
    }

    /// Changes the tag of one byte, and keeps its value.
    pub fn set_tag(&mut self, place: usize, tag: Tag) {
        let span = Span { first: place, count: 1 };
        self.set(span, LaneValue { shadow: Shadow::of_tag(tag, 0), ..self.get(span) });
    }

    /// Gives those of some bytes that are fresh their first contents.
    #[inline]
    pub fn generate(&mut self, span: Span, bits: u64) {
        const OWN_BIT_OF_EACH_BYTE: u64 = 0x8040_2010_0804_0201;
        let fresh = (self.fresh & span.bits()) >> (WORD * span.word());
        let fresh = bytes_with(u64::from_le_bytes([fresh as u8; WORD]) & OWN_BIT_OF_EACH_BYTE);
        let with_new = |old: u64| old & !fresh | bits << span.shift() & fresh;
        self.words[span.word()] = with_new(self.words[span.word()]);
        let initial = &mut self.initial.as_chunks_mut().0[span.word()];
        *initial = with_new(u64::from_le_bytes(*initial)).to_le_bytes();
        self.fresh &= !span.bits();
    }

    pub fn last_writes(&self, place: usize) -> AccessRecord {
        self.writes.as_ref().map_or_else(AccessRecord::default, |writes| writes.records[place])
    }
}

impl Reads {
    #[inline]
    pub fn of(&self, place: usize) -> AccessRecord {
        self.by_byte.as_ref().map_or(self.by_dword[place / DWORD], |by_byte| by_byte[place])
    }

    /// Whether an access follows all the reads of some bytes.
    #[inline]
    pub fn are_followed(&self, places: Range<usize>, accessor: &Accessor) -> bool {
        let records = match &self.by_byte {
            Some(by_byte) => &by_byte[places],
            None => &self.by_dword[places.start / DWORD..places.end.div_ceil(DWORD)],
        };
        records.iter().all(|&record| accessor.follows(record))
    }

    #[inline(always)]
    pub fn add(&mut self, places: Range<usize>, accessor: &Accessor) {
        let by_dword = &mut self.by_dword;
        let records = if self.by_byte.is_none() && (places.start | places.end).is_multiple_of(DWORD) {
            &mut by_dword[places.start / DWORD..places.end / DWORD]
        } else {
            let parted = || Box::new(std::array::from_fn(|place| by_dword[place / DWORD]));
            &mut self.by_byte.get_or_insert_with(parted)[places]
        };
        if records.iter().all(|record| *record == records[0]) {
            records.fill(accessor.added_to(records[0]));
        } else {
            records.iter_mut().for_each(|record| *record = accessor.added_to(*record));
        }
    }
}

impl Default for Writes {
    fn default() -> Self {
        Self { records: [AccessRecord::default(); _], sites: [Site::default(); _], of_page: AccessRecord::default() }
    }
}
