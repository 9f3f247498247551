//! Sparse memory, so that a buffer costs only what is touched of it.

use rustc_hash::FxHashMap;

/// The bytes of memory that one page stands for.
pub const PAGE: usize = 64;

/// The pages of one buffer that have been touched, each of type `P`, by the offset of their first byte. An offset may be
/// negative, since a kernel's pointer may point into the middle of its buffer.
#[derive(Clone)]
pub struct Pages<P> {
    /// From a page's offset to its position in `pages`.
    index: FxHashMap<i64, usize>,
    /// Each page with its offset, in the order in which they were touched.
    pages: Vec<(i64, Box<P>)>,
    /// The position of the page that was used last. Neighbouring lanes mostly use the same one.
    last: usize,
}

impl<P> Default for Pages<P> {
    fn default() -> Self {
        Self { index: FxHashMap::default(), pages: Vec::new(), last: 0 }
    }
}

/// The start of the page that holds an offset, and the offset within it.
#[inline]
pub fn split(offset: i64) -> (i64, usize) {
    (offset & -(PAGE as i64), offset as usize % PAGE)
}

impl<P> Pages<P> {
    /// The page that begins at `start`. `make` is called on first use.
    #[inline(always)]
    pub fn entry(&mut self, start: i64, make: impl FnOnce() -> P) -> &mut P {
        if self.pages.get(self.last).is_none_or(|(first, _)| *first != start) {
            self.turn_to(start, make);
        }
        &mut self.pages[self.last].1
    }

    #[inline(never)]
    fn turn_to(&mut self, start: i64, make: impl FnOnce() -> P) {
        self.last = *self.index.entry(start).or_insert_with(|| {
            self.pages.push((start, Box::new(make())));
            self.pages.len() - 1
        });
    }

    pub fn get(&self, start: i64) -> Option<&P> {
        self.index.get(&start).map(|&index| &*self.pages[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &P)> {
        self.pages.iter().map(|(start, page)| (*start, &**page))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (i64, &mut P)> {
        self.pages.iter_mut().map(|(start, page)| (*start, &mut **page))
    }

    pub fn len(&self) -> usize {
        self.pages.len()
    }
}
