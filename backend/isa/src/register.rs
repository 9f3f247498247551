//! Registers and runs of them, as operands name them.

use std::fmt::{self, Display, Formatter};

/// The numbers of the scalar registers that have names. Up to EXEC they are those of gfx10's operand fields.
pub mod sgpr {
    /// How many SGPRs have only a number.
    pub const NUMBERED: usize = 106;
    pub const VCC: usize = 106;
    pub const TTMP: usize = 108;
    pub const TTMP_COUNT: usize = 16;
    pub const M0: usize = 124;
    pub const EXEC: usize = 126;
    pub const FLAT_SCRATCH: usize = 128;
    pub const XNACK_MASK: usize = 130;
    /// It can only be read.
    pub const FLAT_SCRATCH_BASE: usize = 132;
    pub const COUNT: usize = 134;

    /// The pairs, whose halves end in `_lo` and `_hi`.
    pub const PAIRS: [(&str, usize); 5] = [
        ("vcc", VCC),
        ("exec", EXEC),
        ("flat_scratch", FLAT_SCRATCH),
        ("xnack_mask", XNACK_MASK),
        ("src_flat_scratch_base", FLAT_SCRATCH_BASE),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterFile {
    Sgpr,
    Vgpr,
    Agpr,
}

/// Registers in a row, as in `v[4:7]`, `s3` or `vcc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegisterRange {
    pub file: RegisterFile,
    pub first: usize,
    pub count: usize,
}

impl RegisterRange {
    /// How many VGPRs an operand can name, and how many AGPRs.
    pub const VECTOR_FILE_SIZE: usize = 256;
    /// How many VGPRs it can name with [high bits](crate::VgprMsbs) from MODE.
    pub const MOST_VGPRS: usize = 1024;

    pub const fn sgprs(first: usize, count: usize) -> Self {
        Self { file: RegisterFile::Sgpr, first, count }
    }

    pub const fn vgprs(first: usize, count: usize) -> Self {
        Self { file: RegisterFile::Vgpr, first, count }
    }

    /// Whether the two have a register in common.
    pub fn meets(self, other: Self) -> bool {
        self.file == other.file && self.first < other.first + other.count && other.first < self.first + self.count
    }

    pub fn is_scalar(self) -> bool {
        self.file == RegisterFile::Sgpr
    }

    /// The register at this position in the run.
    pub fn nth(self, position: usize) -> Self {
        Self { first: self.first + position, count: 1, ..self }
    }

    /// A bit for each register of the run that is in another too. Only the run's first 64 have one, which is more than
    /// any valid operand has.
    #[inline]
    pub fn overlap(self, other: Self) -> u64 {
        if !self.meets(other) {
            return 0;
        }
        let start = other.first.saturating_sub(self.first);
        let end = self.count.min(other.first + other.count - self.first);
        let from = |position: usize| u64::MAX.unbounded_shl(position as u32);
        from(start) & !from(end)
    }

    /// A bit for each register of the run, as [`overlap`](Self::overlap) numbers them.
    pub fn mask(self) -> u64 {
        self.overlap(self)
    }

    /// The first register of the run that has its bit in such a mask.
    pub fn first_in(self, mask: u64) -> Option<Self> {
        (mask != 0).then(|| self.nth(mask.trailing_zeros() as usize))
    }

    pub fn each(self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.count).map(move |position| self.nth(position))
    }
}

impl Display for RegisterRange {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (prefix, first) = match (self.file, self.first) {
            (RegisterFile::Vgpr, first) => ("v", first),
            (RegisterFile::Agpr, first) => ("a", first),
            (_, first @ ..sgpr::NUMBERED) => ("s", first),
            (_, sgpr::M0) => return f.write_str("m0"),
            (_, first) => match sgpr::PAIRS.iter().find(|(_, pair)| *pair == first & !1) {
                Some((name, _)) if self.count == 2 => return f.write_str(name),
                Some((name, pair)) if first == *pair => return write!(f, "{name}_lo"),
                Some((name, _)) => return write!(f, "{name}_hi"),
                None => ("ttmp", first - sgpr::TTMP),
            },
        };
        match self.count {
            1 => write!(f, "{prefix}{first}"),
            count => write!(f, "{prefix}[{first}:{}]", first + count - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlap_has_a_bit_for_each_shared_register() {
        let vgprs = RegisterRange::vgprs;
        assert_eq!(vgprs(4, 4).overlap(vgprs(6, 8)), 0b1100);
        assert_eq!(vgprs(4, 4).overlap(vgprs(0, 5)), 0b0001);
        assert_eq!(vgprs(4, 4).overlap(vgprs(8, 1)), 0);
        assert_eq!(vgprs(4, 4).overlap(RegisterRange::sgprs(4, 4)), 0);
        // A stand-in takes a run of any length.
        assert_eq!(vgprs(0, 100).mask(), u64::MAX);
        assert_eq!(vgprs(0, 100).overlap(vgprs(70, 1)), 0);
    }
}
