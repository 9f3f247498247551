//! A named run of bits in a word.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BitField {
    pub shift: u32,
    pub width: u32,
}

impl BitField {
    pub const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }

    pub const fn bit(shift: u32) -> Self {
        Self::new(shift, 1)
    }

    /// The field's bits, in their place in the word.
    #[inline(always)]
    pub const fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.width) << self.shift
    }

    /// The largest value that the field holds.
    pub const fn largest(self) -> u64 {
        self.mask() >> self.shift
    }

    #[inline(always)]
    pub const fn get(self, word: u64) -> u64 {
        (word & self.mask()) >> self.shift
    }

    #[inline(always)]
    pub const fn is_set(self, word: u64) -> bool {
        word & self.mask() != 0
    }

    /// A word that has `value` in this field and zeros elsewhere. Bits that do not fit are dropped.
    #[inline(always)]
    pub const fn place(self, value: u64) -> u64 {
        value << self.shift & self.mask()
    }

    /// `word` with `value` in this field.
    #[inline(always)]
    pub const fn replace(self, word: u64, value: u64) -> u64 {
        word & !self.mask() | self.place(value)
    }
}
