//! One allocation of the interpreter's memory.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::page::{Page, Span, WORD};
use crate::interpreter::shadow::{Nondeterminism, Shadow, Tag};
use crate::runtime::dispatch::Allocation;
use crate::runtime::launch::{Buffer, Piece};
use crate::runtime::pages::{PAGE, Pages, split};

/// The bytes for the gaps of a generated buffer, such as those between its rows. Each makes a moderate float in any format.
/// Zeros would hide a load that lacks its mask, and a store of a zero.
const FILLS: RangeInclusive<u8> = 0x3e..=0x43;
const MOST_BYTES_UNCUT: usize = 1 << 20;

pub struct Object<'a> {
    pub kind: ObjectKind,
    /// The flat address that offsets count from.
    pub base: u64,
    /// Addresses this far below the base are still taken to be meant for it.
    pub margin: u64,
    /// Its bounds so far, as offsets.
    pub start: i64,
    pub end: i64,
    /// How far it may grow to fit what is touched.
    pub room: (i64, i64),
    pub writable: bool,
    pub contents: Contents<'a>,
    pub pages: Pages<Page>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ObjectKind {
    /// The host can see what is stored here.
    Visible(Allocation),
    /// A variable that only the kernel can see.
    Internal(gcndbg_passes::Name),
    /// The kernarg segment, the dispatch packet or the queue.
    Segment,
    /// The [hostcall buffer](crate::runtime::dispatch::hostcall), which drops what is stored.
    Hostcall,
    /// That of [the device libraries](crate::runtime::dispatch::library_state).
    LibraryState,
    DynamicLds,
    /// An alloca. Each lane has its own copy, this many bytes after the last one's.
    Stack(i64),
}

pub enum Contents<'a> {
    Undefined,
    Given(Cow<'a, Buffer>),
    /// A value is made up when it is first read, since only then is its type known. This is the seed of the rest.
    Generated(u64),
    Unmodelled(&'a str),
}

impl<'a> Object<'a> {
    pub fn new(kind: ObjectKind, base: u64, margin: u64, (start, end): (i64, i64), contents: Contents<'a>) -> Self {
        Self { kind, base, margin, start, end, room: (start, end), writable: true, contents, pages: Pages::default() }
    }

    pub fn is_written(&self, offset: i64) -> bool {
        let (start, within) = split(offset);
        self.pages.get(start).is_some_and(|page| page.last_writes(within).exists())
    }

    /// The least address that is taken to be meant for it.
    #[inline]
    pub fn least_address(&self) -> u64 {
        self.base - self.margin
    }

    /// The offset of an address, if the object holds that many bytes there or can grow to.
    #[inline]
    pub fn reach(&mut self, address: u64, size: usize) -> Option<i64> {
        let offset = address.wrapping_sub(self.base) as i64;
        let end = offset.checked_add(size as i64)?;
        (offset >= self.room.0 && end <= self.room.1).then(|| {
            self.start = self.start.min(offset);
            self.end = self.end.max(end);
            offset
        })
    }

    #[inline(always)]
    pub fn page(&mut self, start: i64) -> &mut Page {
        let contents = &self.contents;
        self.pages.entry(start, || {
            let mut initial = [0; PAGE];
            let mut tag = Tag::default();
            let mut fresh = 0;
            match contents {
                Contents::Given(buffer) => initial = buffer.read(start),
                Contents::Generated(seed) => {
                    fastrand::Rng::with_seed(seed ^ (start as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
                        .fill(&mut initial);
                    fresh = u64::MAX;
                }
                _ => tag = Shadow::open(255, Nondeterminism::Undef).tag(0),
            }
            Page::new(initial, tag, fresh)
        })
    }

    /// Calls `visit` with each page that some bytes lie in, and their places in it.
    #[inline(always)]
    pub fn each_page(&mut self, mut offset: i64, size: usize, mut visit: impl FnMut(&mut Page, Range<usize>)) {
        let end = offset + size as i64;
        while offset < end {
            let (start, within) = split(offset);
            let count = ((end - offset) as usize).min(PAGE - within);
            visit(self.page(start), within..within + count);
            offset += count as i64;
        }
    }

    /// Calls `visit` with each word that a value lies in, and how many of its bytes came before.
    #[inline(always)]
    pub fn each_span(&mut self, offset: i64, size: usize, mut visit: impl FnMut(&mut Page, Span, usize)) {
        let mut done = 0;
        while done < size {
            let (start, first) = split(offset + done as i64);
            let count = (size - done).min(WORD - first % WORD);
            visit(self.page(start), Span { first, count }, done);
            done += count;
        }
    }

    /// Makes it as it was at the start, as LDS is for each workgroup.
    pub fn reset(&mut self) {
        if let Contents::Undefined = self.contents {
            self.pages = Pages::default();
        }
        for (_, page) in self.pages.iter_mut() {
            *page = Page::new(page.initial, Tag::default(), page.fresh);
        }
    }

    /// What it held at the start, with all that was generated on the way.
    pub fn initial(&self) -> Buffer {
        // Whole dwords read better in a launch file.
        let start = self.start & !3;
        let end = ((self.end + 3) & !3).min(self.room.1);
        let pieces = self.touched_pieces(start, end);
        let fill = match self.contents {
            Contents::Generated(seed) if pieces.len() > 1 => fastrand::Rng::with_seed(seed).u8(FILLS),
            _ => 0,
        };
        Buffer { start, end, pieces, fill }
    }

    /// A large buffer that was given, with only the pages that were touched.
    pub fn cut_down(&self) -> Option<Buffer> {
        let Contents::Given(given) = &self.contents else { return None };
        let cut = || Buffer { pieces: self.touched_pieces(given.start, given.end), ..**given };
        (given.data_bytes() > MOST_BYTES_UNCUT).then(cut)
    }

    /// The first contents of the pages that were touched, within these bounds.
    fn touched_pieces(&self, start: i64, end: i64) -> Vec<Piece> {
        let mut pages: Vec<_> = self.pages.iter().collect();
        pages.sort_by_key(|(first, _)| *first);
        let mut runs: Vec<(i64, Vec<u8>)> = Vec::new();
        for (first, page) in pages {
            let from = first.max(start);
            let to = end.min(first + PAGE as i64);
            let bytes = &page.initial[(from - first) as usize..(to - first) as usize];
            match runs.last_mut().filter(|(offset, run)| offset + run.len() as i64 == from) {
                Some((_, run)) => run.extend(bytes),
                None => runs.push((from, bytes.to_vec())),
            }
        }
        runs.into_iter().map(|(offset, run)| Piece { offset, bytes: run.into() }).collect()
    }

    pub fn name(&self) -> String {
        match &self.kind {
            ObjectKind::Visible(place) => crate::text::allocation(place),
            ObjectKind::Internal(name) => format!("@{name}"),
            ObjectKind::Segment => "the kernel's arguments or dispatch packet".into(),
            ObjectKind::Hostcall => "the hostcall buffer".into(),
            ObjectKind::LibraryState => "the device libraries' memory".into(),
            ObjectKind::DynamicLds => "dynamic LDS".into(),
            ObjectKind::Stack(_) => "an alloca".into(),
        }
    }
}

/// The index of the object that an address is meant for, among objects in the order of their addresses.
#[inline]
pub fn nearest(objects: &[Object], address: u64) -> Option<usize> {
    objects.partition_point(|object| object.least_address() <= address).checked_sub(1)
}
