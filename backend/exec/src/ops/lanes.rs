//! Which lane each lane reads in a cross-lane operation. The controls are encoded as in LLVM's `SIDefines.h`.

use crate::Chip;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Dpp(u16),
    /// Three bits for each lane of eight.
    Dpp8(u32),
    Swizzle(u16),
    /// Four bits for each lane of a row, which reads its own row or the one beside it.
    Row {
        selectors: u64,
        crosses: bool,
    },
    /// The lane whose number differs in these bits.
    Across(usize),
}

impl Pattern {
    /// `None` where there is no such lane.
    pub fn source(self, lane: usize, wave_size: usize) -> Option<usize> {
        let (row, column) = (lane & !15, lane & 15);
        let quad = |selectors: u16| lane & !3 | usize::from(selectors) >> (2 * (lane & 3)) & 3;
        let source = match self {
            Self::Dpp(control) => match (control, usize::from(control & 15)) {
                (..=0xff, _) => quad(control),
                (0x101..=0x10f, by) => row + Some(column + by).filter(|&column| column < 16)?,
                (0x111..=0x11f, by) => row + column.checked_sub(by)?,
                (0x121..=0x12f, by) => row + (column + 16 - by) % 16,
                (0x130, _) => lane + 1,
                (0x134, _) => (lane + 1) % wave_size,
                (0x138, _) => lane.checked_sub(1)?,
                (0x13c, _) => (lane + wave_size - 1) % wave_size,
                (0x140, _) => lane ^ 15,
                (0x141, _) => lane ^ 7,
                (0x142, _) => row.checked_sub(1)?,
                (0x143, _) => (lane >= 32).then_some(31)?,
                (0x150..=0x15f, chosen) => row + chosen,
                (0x160..=0x16f, mask) => lane ^ mask,
                _ => return None,
            },
            Self::Dpp8(selectors) => lane & !7 | (selectors as usize) >> (3 * (lane & 7)) & 7,
            Self::Swizzle(control) if control & 0x8000 != 0 => quad(control),
            Self::Swizzle(control) => {
                let [and, or, xor] = [0, 5, 10].map(|shift| usize::from(control >> shift) & 31);
                lane & 32 | ((lane & and | or) ^ xor)
            }
            Self::Row { selectors, crosses } => {
                (row ^ (usize::from(crosses) * 16)) + (selectors >> (4 * column)) as usize % 16
            }
            Self::Across(bits) => lane ^ (bits % wave_size),
        };
        (source < wave_size).then_some(source)
    }

    /// The rotating and FFT swizzles are not.
    pub fn is_modelled(self) -> bool {
        !matches!(self, Self::Swizzle(0xc000..))
    }
}

/// A pattern, and what becomes of the lanes that it finds nothing for.
#[derive(Debug, Clone, Copy)]
pub struct Shuffle {
    pub pattern: Pattern,
    /// The lanes that may be written.
    pub enabled: u64,
    pub reads_inactive: bool,
    /// Whether a lane without a source gets 0, and is not left as it was.
    pub zeroes: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Lane(usize),
    Zero,
    Keep,
}

impl Shuffle {
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, enabled: u64::MAX, reads_inactive: false, zeroes: true }
    }

    pub fn dpp(control: u64, rows: u64, banks: u64, zeroes: bool) -> Self {
        let enabled = (0..64).fold(0, |mask, lane| mask | (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane);
        Self { pattern: Pattern::Dpp(control as u16), enabled, reads_inactive: false, zeroes }
    }

    pub fn pick(&self, lane: usize, active: u64, wave_size: usize) -> Pick {
        match self.pattern.source(lane, wave_size) {
            _ if self.enabled >> lane & 1 == 0 => Pick::Keep,
            Some(source) if self.reads_inactive || active >> source & 1 == 1 => Pick::Lane(source),
            _ if self.zeroes => Pick::Zero,
            _ => Pick::Keep,
        }
    }
}

/// The lane that a byte address names in `ds_permute` and `ds_bpermute`. LLVM's `supportsWaveWideBPermute` says where
/// they stay within half a wave.
pub fn addressed(address: u64, lane: usize, chip: &Chip) -> usize {
    let reach = if matches!(chip.generation, 10 | 11) { 32 } else { chip.wave_size };
    lane / reach * reach + (address / 4) as usize % reach
}

/// For the swaps of rows or halves between two registers: the register and lane that end up at this place.
pub fn swapped(register: usize, lane: usize, span: usize) -> (usize, usize) {
    match (register, lane & span != 0) {
        (0, true) => (1, lane - span),
        (1, false) => (0, lane + span),
        _ => (register, lane),
    }
}

/// For gfx950's transposing LDS reads of eight bytes: the lane and element that end up at this place. The layout is the
/// one that AMD's rocjitsu emulator gives.
pub fn transposed(lane: usize, element: usize, element_bits: u32) -> (usize, usize) {
    let elements = 64 / element_bits as usize;
    (lane / 16 * 16 + element * (16 / elements) + lane % 16 / elements, lane % elements)
}
