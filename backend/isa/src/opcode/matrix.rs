//! The shapes of MFMA and WMMA instructions, and how many registers their matrices take.

use crate::{Element, Subtarget, Type, feature};

/// `blocks` products, each of a `size` × `depth` matrix A and a `depth` × `size` matrix B, added to C.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MatrixShape {
    pub unit: MatrixUnit,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub result: Element,
    pub inputs: [MatrixInput; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatrixUnit {
    Mfma,
    Wmma,
}

/// The elements of A or of B.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatrixInput {
    Of(Element),
    /// Integers of this width, which `neg_lo` makes signed.
    EitherSign(u8),
    /// One of five narrow floats. `cbsz` picks that of A, and `blgp` that of B.
    F8F6F4,
}

/// The widths of E4M3, E5M2, E2M3, E3M2 and E2M1, which is the order in which `cbsz` and `blgp` number them.
const F8F6F4_BITS: [u32; 5] = [8, 8, 6, 6, 4];

impl MatrixShape {
    /// How many elements of A, or of B, one lane holds.
    pub fn inputs_per_lane(&self, subtarget: &Subtarget) -> usize {
        if subtarget.has(feature::WMMA_REPLICATES_INPUTS) {
            return self.depth;
        }
        let spread = self.size * self.depth * self.blocks / subtarget.wave_size;
        match self.inputs[0] {
            // A lane has a whole dword or nothing, so half of a wave64 may go without.
            MatrixInput::EitherSign(bits) => spread.max(32 / usize::from(bits)),
            _ => spread,
        }
    }

    /// The registers of A (side 0) or B (side 1). `format` is that side's `cbsz` or `blgp`, and may be invalid.
    pub fn input_dwords(&self, side: usize, format: u8, subtarget: &Subtarget) -> Option<usize> {
        let bits = match self.inputs[side] {
            MatrixInput::Of(element) => element.bits(),
            MatrixInput::EitherSign(bits) => bits.into(),
            MatrixInput::F8F6F4 => *F8F6F4_BITS.get(usize::from(format))?,
        };
        Some((self.inputs_per_lane(subtarget) * bits as usize).div_ceil(32))
    }

    /// What one lane holds of C and of the result.
    pub fn result_type(&self, subtarget: &Subtarget) -> Type {
        let elements = self.size * self.size * self.blocks / subtarget.wave_size;
        Type::of(self.result).times(elements as u8)
    }
}
