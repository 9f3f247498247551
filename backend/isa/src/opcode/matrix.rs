//! The shapes of MFMA and WMMA instructions, and how many registers their matrices take.

use crate::{Element, Subtarget, Type, feature};

/// `blocks` products, each of a `size` × `depth` matrix A and a `depth` × `size` matrix B, added to C.
///
/// The blocks of an MFMA lie in different lanes. Those of a WMMA lie in consecutive registers, and share one B.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MatrixShape {
    pub unit: MatrixUnit,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub result: Element,
    pub inputs: [MatrixInput; 2],
    /// That of C, which is the result's in all but two instructions.
    pub addend: Element,
    /// Whether A holds only two of each four elements in K, and a further operand says which.
    pub is_sparse: bool,
    /// How many elements in K share a scale, if the inputs have scales.
    pub scale_block: Option<usize>,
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
    /// One of five narrow floats. A modifier picks that of each side.
    F8F6F4,
}

/// The widths of E4M3, E5M2, E2M3, E3M2 and E2M1, which is the order in which the modifiers number them.
const F8F6F4_BITS: [u32; 5] = [8, 8, 6, 6, 4];

impl MatrixShape {
    /// How many elements of one block of A, or of B, one lane holds.
    pub fn inputs_per_lane(&self, subtarget: &Subtarget) -> usize {
        if subtarget.has(feature::WMMA_REPLICATES_INPUTS) {
            return self.depth;
        }
        let spread = self.size * self.depth * self.blocks_across_lanes() / subtarget.wave_size;
        match self.inputs[0] {
            // A lane has a whole dword or nothing, so half of a wave64 may go without.
            MatrixInput::EitherSign(bits) => spread.max(32 / usize::from(bits)),
            _ => spread,
        }
    }

    pub fn blocks_across_lanes(&self) -> usize {
        if self.unit == MatrixUnit::Mfma { self.blocks } else { 1 }
    }

    /// How many blocks of A (side 0) or B (side 1) follow each other in one lane's registers.
    pub fn blocks_in_lane(&self, side: usize) -> usize {
        if side == 0 { self.blocks / self.blocks_across_lanes() } else { 1 }
    }

    /// The registers of A (side 0) or B (side 1). `format` is the number of that side's, and may be invalid.
    pub fn input_dwords(&self, side: usize, format: u8, subtarget: &Subtarget) -> Option<usize> {
        let bits = match self.inputs[side] {
            MatrixInput::Of(element) => element.bits(),
            MatrixInput::EitherSign(bits) => bits.into(),
            MatrixInput::F8F6F4 => *F8F6F4_BITS.get(usize::from(format))?,
        };
        let kept = if self.is_sparse && side == 0 { 2 } else { 1 };
        let elements = self.inputs_per_lane(subtarget) * self.blocks_in_lane(side) / kept;
        Some((elements * bits as usize).div_ceil(32))
    }

    /// The bits of a sparse instruction's indices that one lane needs: two for each element of A that it holds.
    pub fn index_bits(&self, subtarget: &Subtarget) -> usize {
        self.inputs_per_lane(subtarget)
    }

    /// The registers of each scale. An MFMA has those of one block in each lane, and a WMMA those of all.
    pub fn scale_dwords(&self) -> usize {
        self.scale_block.filter(|_| self.unit == MatrixUnit::Wmma).map_or(1, |block| self.depth / block / 4)
    }

    /// What one lane holds of C or of the result, whichever has this element. On gfx11 each takes a whole register.
    pub fn sums_type(&self, element: Element, subtarget: &Subtarget) -> Type {
        let elements = self.size * self.size * self.blocks / subtarget.wave_size;
        let is_padded = element.bits() == 16 && subtarget.has(feature::WMMA_REPLICATES_INPUTS);
        Type::of(element).times(elements as u8 * if is_padded { 2 } else { 1 })
    }
}
