//! The patterns by which DPP and `ds_swizzle_b32` choose the lane that each lane reads.

use crate::BitField;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dpp {
    pub control: DppControl,
    /// A bit for each row of 16 lanes that may be written.
    pub row_mask: u8,
    /// A bit for each bank of 4 lanes in a row that may be written.
    pub bank_mask: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DppControl {
    QuadPerm([u8; 4]),
    RowShl(u8),
    RowShr(u8),
    RowRor(u8),
    WaveShl,
    WaveRol,
    WaveShr,
    WaveRor,
    RowMirror,
    RowHalfMirror,
    RowBcast15,
    RowBcast31,
    /// CDNA calls it `row_newbcast`.
    RowShare(u8),
    RowXmask(u8),
    Dpp8([u8; 8]),
}

impl DppControl {
    /// From the DPP_CTRL field, which the intrinsics take too.
    pub fn from_bits(bits: u64) -> Option<Self> {
        let amount = (bits % 16) as u8;
        Some(match bits {
            0x000..=0x0ff => Self::QuadPerm(selectors(bits, 2)),
            0x101..=0x10f => Self::RowShl(amount),
            0x111..=0x11f => Self::RowShr(amount),
            0x121..=0x12f => Self::RowRor(amount),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13c => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15f => Self::RowShare(amount),
            0x160..=0x16f => Self::RowXmask(amount),
            _ => return None,
        })
    }

    /// From DPP8's eight selectors of three bits.
    pub fn from_dpp8_bits(bits: u64) -> Self {
        Self::Dpp8(selectors(bits, 3))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Swizzle {
    QuadPerm([u8; 4]),
    /// Within 32 lanes, a lane reads the one numbered `(lane & and | or) ^ xor`.
    Bitmask {
        and: u8,
        or: u8,
        xor: u8,
    },
}

impl Swizzle {
    const AND: BitField = BitField::new(0, 5);
    const OR: BitField = BitField::new(5, 5);
    const XOR: BitField = BitField::new(10, 5);
    const MODE: BitField = BitField::new(14, 2);

    /// From the instruction's offset. The rotating and FFT modes are not modelled, and give `None`.
    pub fn from_offset(offset: u64) -> Option<Self> {
        match Self::MODE.get(offset) {
            0 | 1 => {
                let [and, or, xor] = [Self::AND, Self::OR, Self::XOR].map(|field| field.get(offset) as u8);
                Some(Self::Bitmask { and, or, xor })
            }
            2 => Some(Self::QuadPerm(selectors(offset, 2))),
            _ => None,
        }
    }
}

/// Fields of `width` bits, lowest first.
fn selectors<const N: usize>(bits: u64, width: u32) -> [u8; N] {
    std::array::from_fn(|index| BitField::new(index as u32 * width, width).get(bits) as u8)
}
