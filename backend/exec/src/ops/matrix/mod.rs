//! MFMA and WMMA: a whole wave multiplies matrices that are spread over its lanes.
//!
//! Products are summed in `f64` and rounded or clamped once, which is an assumption. An intrinsic and its instruction share
//! this definition, so what is checked is how operands reach it. [`layout`] says where each element lies.

mod elements;
mod layout;

use gcndbg_isa::{MatrixInput, MatrixShape, Modifiers, Subtarget, feature};
use multiversion::multiversion;

pub use self::elements::{ElementPlace, Elements, Register};
use self::layout::Layout;
use super::format::power_of_two;
use super::{Format, Rounding, Ty, ones};

/// In the order of their numbers.
const F8F6F4_FORMATS: [Format; 5] = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];
const LARGEST_CBSZ: u8 = 4;
const LARGEST_BLGP: u8 = 7;
/// The bit of `neg_lo` that negates C, and of `neg_hi` that takes its magnitude first.
const OF_ADDEND: u8 = 1 << 2;

/// In E8M0. A WMMA takes an inline constant of 0 for it.
pub const SCALE_OF_ONE: u64 = 0x7f;

#[derive(Debug, Clone)]
pub struct Matrix {
    shape: MatrixShape,
    modifiers: Modifiers,
    /// A by block, row and depth, B by block, depth and column, and C by block, row and column. Then either the index of
    /// each element of a sparse A, or the scales of A and of B by row or column, and by depth.
    pub operands: Vec<Elements>,
    /// It has the order of C.
    pub result: Elements,
    /// The bits of each of its registers that the result leaves as they were.
    pub kept_bits: u32,
}

impl Matrix {
    pub const ADDEND: usize = 2;
    /// The position of the indices, or of the first scale.
    pub const FURTHER: usize = 3;

    /// `None` if the modifiers are not valid, or not modelled.
    pub fn new(shape: MatrixShape, modifiers: &Modifiers, subtarget: &Subtarget) -> Option<Self> {
        let &Modifiers { cbsz, abid, blgp, neg_lo, neg_hi, matrix_formats, .. } = modifiers;
        let input = |side: usize| match shape.inputs[side] {
            MatrixInput::Of(element) => Some(Ty::of_element(element, subtarget)),
            MatrixInput::EitherSign(bits) if neg_lo >> side & 1 == 1 => Some(Ty::Signed(bits)),
            MatrixInput::EitherSign(bits) => Some(Ty::Unsigned(bits)),
            MatrixInput::F8F6F4 => F8F6F4_FORMATS.get(usize::from(matrix_formats[side])).copied().map(Ty::Float),
        };
        let inputs = [input(0)?, input(1)?];
        let can_negate = match inputs[0] {
            Ty::Float(format) => format.bits() >= 16 && !subtarget.has(feature::GFX1250),
            _ => true,
        };
        let is_valid = cbsz <= LARGEST_CBSZ && abid >> cbsz == 0 && blgp <= LARGEST_BLGP;
        let broadcasts_doubles = inputs[0] == Ty::F64 && cbsz | abid | blgp != 0;
        if !is_valid || broadcasts_doubles || (!can_negate && (neg_lo | neg_hi) & !OF_ADDEND != 0) {
            return None;
        }

        let layout = Layout::new(shape, modifiers, subtarget)?;
        let mut operands = Vec::new();
        for (side, ty) in inputs.into_iter().enumerate() {
            let registers = shape.input_dwords(side, matrix_formats[side], subtarget)?;
            operands.push(Elements::new(ty, registers, layout.inputs(side, ty.bits() as usize)));
        }
        let sums = |element| {
            let ty = Ty::of_element(element, subtarget);
            Elements::new(ty, shape.sums_type(element, subtarget).dwords(), layout.sums(ty))
        };
        operands.push(sums(shape.addend));
        if shape.is_sparse {
            let registers = shape.index_bits(subtarget).div_ceil(32);
            operands.push(Elements::new(Ty::Unsigned(2), registers, layout.indices()?));
        }
        if let Some(block) = shape.scale_block {
            let scales = |side| Elements::new(Ty::Unsigned(8), shape.scale_dwords(), layout.scales(side, block));
            operands.extend([0, 1].map(scales));
        }
        let result = sums(shape.result);
        let is_padded = result.ty.bits() == 16 && subtarget.has(feature::WMMA_REPLICATES_INPUTS);
        let kept_bits = if is_padded { !(0xffff << (result.places[0].1 % 32)) } else { 0 };
        Some(Self { shape, modifiers: modifiers.clone(), operands, result, kept_bits })
    }

    /// How many columns an operand has as it is stored. The result has as many as C.
    pub fn columns(&self, position: usize) -> usize {
        match position {
            0 if self.shape.is_sparse => self.shape.depth / 2,
            0 => self.shape.depth,
            _ => self.shape.size,
        }
    }

    /// An input's elements as the product takes them: scaled, and with zeros for those that a sparse A leaves out.
    pub fn expanded(&self, side: usize, mut elements: Vec<f64>, operands: &[Vec<Register>]) -> Vec<f64> {
        let further = |position: usize| self.operands[position].gather(&operands[position]);
        if let Some(block) = self.shape.scale_block {
            let format = self.modifiers.scale_formats[side];
            let factors: Vec<_> =
                further(Self::FURTHER + side).into_iter().map(|byte| scale(byte as u8, format)).collect();
            for (index, element) in elements.iter_mut().enumerate() {
                let (line, k) = layout::line_and_depth(&self.shape, side, index);
                let earlier_blocks = index - index % (self.shape.size * self.shape.depth);
                *element *= factors[(earlier_blocks + line * self.shape.depth + k) / block];
            }
        }
        if self.shape.is_sparse && side == 0 {
            let mut dense = vec![0.0; 2 * elements.len()];
            for (stored, (element, index)) in elements.into_iter().zip(further(Self::FURTHER)).enumerate() {
                dense[stored / 2 * 4 + index as usize] += element;
            }
            return dense;
        }
        elements
    }

    /// Adds A times B to `sums`.
    pub fn accumulate(&self, a: &[f64], b: &[f64], sums: &mut [f64]) {
        let MatrixShape { size, depth, is_sparse, .. } = self.shape;
        let blocks = sums.chunks_mut(size * size).zip(a.chunks(size * depth)).zip(b.chunks(size * depth));
        for ((sums, a), b) in blocks {
            add_product(a, b, sums, size, is_sparse);
        }
    }

    /// The registers of A times B plus C. Bits that hold no element are zero.
    pub fn run(&self, operands: &[Vec<Register>]) -> Vec<Register> {
        let [a, b] = [0, 1].map(|side| self.expanded(side, self.signed(side, &operands[side]), operands));
        let mut sums = self.signed(Self::ADDEND, &operands[Self::ADDEND]);
        self.accumulate(&a, &b, &mut sums);
        match self.result.ty {
            Ty::F32 => self.result.scatter_singles(&sums),
            _ => self.result.scatter(sums.into_iter().map(|sum| self.encode(sum))),
        }
    }

    /// An operand's elements after `neg_lo` and `neg_hi`.
    fn signed(&self, position: usize, registers: &[Register]) -> Vec<f64> {
        let own = &self.operands[position];
        let mut elements = own.gather(registers);
        let [low, high] = [self.modifiers.neg_lo, self.modifiers.neg_hi].map(|bits| bits >> position & 1 == 1);
        if own.ty.format().is_some() && (low || high) {
            for (element, (_, bit)) in elements.iter_mut().zip(&own.places) {
                let is_negated = if position != Self::ADDEND && bit % 32 == 16 { high } else { low };
                let unsigned = if position == Self::ADDEND && high { element.abs() } else { *element };
                *element = if is_negated { -unsigned } else { unsigned };
            }
        }
        elements
    }

    fn encode(&self, sum: f64) -> u64 {
        match self.result.ty.format() {
            Some(format) => format.encode(sum, Rounding::Nearest),
            None if self.modifiers.clamp => sum as i32 as u64 & ones(32),
            None => sum as i64 as u64 & ones(32),
        }
    }
}

/// Adds A times B to a square of sums. Each sum takes its products in the order of their depth, on any processor.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_product(a: &[f64], b: &[f64], sums: &mut [f64], size: usize, skips_zeros: bool) {
    /// Does `WIDTH` columns at a time, whose sums stay in registers.
    #[inline(always)]
    fn by_columns<const WIDTH: usize>(a: &[f64], b: &[f64], sums: &mut [f64], size: usize, skips_zeros: bool) {
        let (b, _) = b.as_chunks::<WIDTH>();
        for (row, a) in sums.chunks_mut(size).zip(a.chunks(a.len() / size)) {
            for (column, sums) in row.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                let mut held = *sums;
                for (depth, a) in a.iter().enumerate().filter(|(_, a)| !skips_zeros || **a != 0.0) {
                    held.iter_mut().zip(&b[depth * (size / WIDTH) + column]).for_each(|(sum, b)| *sum += a * b);
                }
                *sums = held;
            }
        }
    }
    match size {
        32 => by_columns::<32>(a, b, sums, 32, skips_zeros),
        16 => by_columns::<16>(a, b, sums, 16, skips_zeros),
        _ => by_columns::<1>(a, b, sums, size, skips_zeros),
    }
}

/// What a scale stands for in the format of this number: E8M0, E5M3 or E4M3.
fn scale(byte: u8, format: u8) -> f64 {
    match (format, byte) {
        (1, _) => Format::E5M3.decode(byte.into()),
        (2, _) => Format::E4M3.decode(byte.into()),
        (_, u8::MAX) => f64::NAN,
        _ => power_of_two(i32::from(byte) - 127),
    }
}
