//! Loads and stores of plain data, which move a word at a time.
//!
//! A load of `<8 x half>` has eight parts in each lane. Here memory is asked only for its two words, and those are then
//! cut into parts for all lanes at once. The outcome is that of [one part after the other](super::access).

use super::Interpreter;
use super::access::loaded;
use crate::interpreter::code::{Access, AccessKind, WaveValue};
use crate::interpreter::memory::ObjectOffset;
use crate::interpreter::memory::page::WORD;
use crate::interpreter::memory::race::Accessor;
use crate::interpreter::shadow::LaneValue;
use crate::layout::Leaf;
use crate::ops::{LANES, lanes_of};

const WORD_BITS: u64 = 8 * WORD as u64;

impl AccessKind {
    #[inline]
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Load)
    }
}

impl Access {
    /// Whether it is a load or a store of numbers that have whole bytes, leave no gap, and each lie in one word.
    pub fn fills_words(&self) -> bool {
        let end_after = |start: u64, (leaf, _): &(Leaf, _)| {
            let bits = u64::from(leaf.ty.bits());
            let is_plain = leaf.space.is_none() && bits.is_multiple_of(8) && start % WORD_BITS + bits <= WORD_BITS;
            (is_plain && leaf.bit == start).then_some(start + bits)
        };
        !matches!(self.kind, AccessKind::Atomic(..)) && self.parts.iter().try_fold(0, end_after).is_some()
    }
}

impl Interpreter<'_, '_> {
    /// Makes room for the words of an access of so many bytes, and puts a store's parts into them.
    pub(super) fn prepare_words(&mut self, access: &Access, size: usize) {
        let count = size.div_ceil(WORD);
        let words = &mut self.workspace.words;
        words.resize(words.len().max(count), WaveValue::ZERO);
        if !access.kind.writes() {
            return;
        }
        for word in &mut words[..count] {
            word.assign(&[0; LANES], u64::MAX);
        }
        let frame = self.wave.frame();
        for (leaf, reg) in &access.parts {
            let (word, shift) = place_of(leaf);
            let word = &mut words[word];
            let part = frame.get(*reg);
            let mask = leaf.ty.mask();
            word.lanes.iter_mut().zip(&part.lanes).for_each(|(word, bits)| *word |= (bits & mask) << shift);
            for lane in lanes_of(part.inexact & frame.active) {
                let held = word.lane(lane);
                let shadow = held.shadow.beside(part.lane(lane).shadow.map(|plane| (plane & mask) << shift));
                word.set(lane, LaneValue { shadow, ..held });
            }
        }
    }

    /// Moves one lane's words. Returns whether it has, which it does not for a load that may race.
    #[inline(always)]
    pub(super) fn move_words(
        &mut self,
        access: &Access,
        start: ObjectOffset,
        size: usize,
        accessor: &Accessor,
    ) -> bool {
        let lane = accessor.lane;
        let writes = access.kind.writes();
        if !writes {
            if self.memory.note_read(start, size, accessor) {
                return false;
            }
            self.memory.generate(start, size, access.parts.iter().map(|(leaf, _)| leaf), accessor);
        }
        self.note_access(start, lane, writes, Some(access));
        for (word, offset) in self.workspace.words.iter_mut().zip((0..size).step_by(WORD)) {
            let at = start.after(offset as u64);
            let count = WORD.min(size - offset);
            if writes {
                self.memory.store(at, count, word.lane(lane), accessor);
            } else {
                word.set(lane, self.memory.contents(at, count));
            }
        }
        true
    }

    /// Cuts the words that some lanes have loaded into the parts of the access.
    pub(super) fn unpack_words(&mut self, access: &Access, lanes: u64) {
        let results = &mut self.workspace.results[..self.wave.width];
        let frame = self.wave.frame();
        for (leaf, reg) in &access.parts {
            let (word, shift) = place_of(leaf);
            let word = &self.workspace.words[word];
            let mask = leaf.ty.mask();
            let cut = |bits: u64| bits >> shift & mask;
            results.iter_mut().zip(&word.lanes).for_each(|(result, &bits)| *result = cut(bits));
            let part = frame.get_mut(*reg);
            part.assign(results, lanes);
            for lane in lanes_of(word.inexact & lanes) {
                part.set(
                    lane,
                    loaded(LaneValue { bits: results[lane], shadow: word.lane(lane).shadow.map(cut) }, leaf),
                );
            }
        }
    }
}

/// The word that a part lies in, and its first bit there.
fn place_of(leaf: &Leaf) -> (usize, u64) {
    ((leaf.bit / WORD_BITS) as usize, leaf.bit % WORD_BITS)
}
