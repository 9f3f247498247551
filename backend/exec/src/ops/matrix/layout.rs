//! Where the elements of a matrix instruction's operands lie among the lanes and registers.
//!
//! K is cut into runs, which the groups of lanes hold in turn. With runs of 8 in a wave32, lane `i` has elements 0 to 7 and
//! 16 to 23 of row `i` of A, and lane `i + 16` has the others. The figures are those of AMD's Matrix Instruction
//! Calculator, and of the CDNA4 and CDNA5 manuals. On gfx12.0 a dense instruction has other runs, which changes only the
//! order of a sum.

use gcndbg_isa::{MatrixInput, MatrixShape, MatrixUnit, Modifiers, Subtarget, feature};

use super::ElementPlace;
use crate::ops::{LANES, Ty};

/// On CDNA, a lane holds at most this many bits that are consecutive in K.
const LONGEST_RUN_BITS: usize = 128;
/// The bit of `op_sel` that puts gfx11's 16-bit sums into the high halves.
const HIGH_HALVES: u8 = 1 << 2;

pub struct Layout<'a> {
    shape: MatrixShape,
    modifiers: &'a Modifiers,
    kind: Kind,
    wave_size: usize,
    /// How many elements of a dense A, or of B, one lane holds.
    per_lane: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cdna,
    Gfx11,
    Gfx12,
    Gfx1250,
}

/// For the element of a dense input at this position: its row in A or its column in B within its block, and its K.
pub fn line_and_depth(shape: &MatrixShape, side: usize, index: usize) -> (usize, usize) {
    let within = index % (shape.size * shape.depth);
    if side == 0 { (within / shape.depth, within % shape.depth) } else { (within % shape.size, within / shape.size) }
}

impl<'a> Layout<'a> {
    /// `None` for a sparse WMMA in wave64.
    pub fn new(shape: MatrixShape, modifiers: &'a Modifiers, subtarget: &Subtarget) -> Option<Self> {
        let kind = match shape.unit {
            MatrixUnit::Mfma => Kind::Cdna,
            MatrixUnit::Wmma if subtarget.has(feature::WMMA_REPLICATES_INPUTS) => Kind::Gfx11,
            MatrixUnit::Wmma if subtarget.has(feature::GFX1250) => Kind::Gfx1250,
            MatrixUnit::Wmma => Kind::Gfx12,
        };
        let wave_size = subtarget.wave_size;
        let is_known = !(shape.is_sparse && kind == Kind::Gfx12 && wave_size == 64);
        is_known.then(|| Self { shape, modifiers, kind, wave_size, per_lane: shape.inputs_per_lane(subtarget) })
    }

    /// How many elements that are consecutive in K a lane holds, before a sparse A drops half of them.
    fn run(&self, side: usize, bits: usize) -> usize {
        match (self.kind, self.shape.is_sparse) {
            (Kind::Cdna, true) if side == 0 => self.per_lane,
            (Kind::Cdna, _) if self.per_lane * bits == 2 * LONGEST_RUN_BITS => self.per_lane / 2,
            (Kind::Gfx12, true) if bits == 16 => 8,
            (Kind::Gfx1250, true) => self.per_lane / 2,
            (Kind::Gfx1250, _) if bits < 8 => 32,
            (Kind::Gfx1250, _) if self.shape.inputs[side] == MatrixInput::F8F6F4 => 16,
            (Kind::Gfx1250, _) => self.per_lane.min(8),
            _ => self.per_lane,
        }
    }

    /// The group of lanes that holds some K, and its position among the elements of each.
    fn group_and_position(&self, k: usize, run: usize) -> (usize, usize) {
        let groups = self.shape.depth / self.per_lane;
        (k / run % groups, k / run / groups * run + k % run)
    }

    /// Those of a sparse A are those that it stores.
    pub fn inputs(&self, side: usize, bits: usize) -> Vec<ElementPlace> {
        let MatrixShape { size, depth, blocks, is_sparse, .. } = self.shape;
        let run = self.run(side, bits);
        if is_sparse && side == 0 {
            return self.stored_of_sparse(run, |position| position * bits);
        }
        let [cbsz, abid, blgp] = [self.modifiers.cbsz, self.modifiers.abid, self.modifiers.blgp].map(usize::from);
        let across_lanes = self.shape.blocks_across_lanes();
        let in_lane = self.shape.blocks_in_lane(side);
        let place = |index: usize| {
            let block = index / (size * depth);
            let (line, k) = line_and_depth(&self.shape, side, index);
            let (group, position) = self.group_and_position(k, run);
            let position = position + block % in_lane * self.per_lane;
            let lane = (group * across_lanes + block % across_lanes) * size + line;
            let span = size << cbsz;
            let lane = match (side, blgp) {
                (0, _) if cbsz > 0 => (lane / span * span + abid * size + line) % LANES,
                (0, _) | (_, 0) => lane,
                (_, 1 | 2) => lane % 32 + 32 * (blgp - 1),
                (_, 3) => (lane + 16) % LANES,
                _ => lane % 16 + 16 * (blgp - 4),
            };
            (lane as u8, (position * bits) as u16)
        };
        (0..blocks * size * depth).map(place).collect()
    }

    /// One for each element that A stores. `None` if the register has no such set.
    pub fn indices(&self) -> Option<Vec<ElementPlace>> {
        let first = usize::from(self.modifiers.index_key) * self.per_lane;
        let bits = match self.shape.inputs[0] {
            MatrixInput::Of(element) => element.bits() as usize,
            _ => 8,
        };
        let run = if self.kind == Kind::Gfx1250 { self.per_lane } else { self.run(0, bits) };
        (first == 0 || first < 32).then(|| self.stored_of_sparse(run, |position| first + 2 * position))
    }

    /// `bit` gives the place in a lane of the element that is stored at some position there.
    fn stored_of_sparse(&self, run: usize, bit: impl Fn(usize) -> usize) -> Vec<ElementPlace> {
        let MatrixShape { size, depth, .. } = self.shape;
        let place = |index: usize| {
            let (row, stored) = (index / (depth / 2), index % (depth / 2));
            let (group, position) = self.group_and_position(stored / 2 * 4, run);
            ((group * size + row) as u8, bit(position / 2 + stored % 2) as u16)
        };
        (0..size * depth / 2).map(place).collect()
    }

    /// For each line of an input, the scale of each `block` elements in K. An A of 32 rows has one in each lane.
    pub fn scales(&self, side: usize, block: usize) -> Vec<ElementPlace> {
        let MatrixShape { size, depth, blocks, .. } = self.shape;
        let lines = size * self.shape.blocks_in_lane(side);
        let select = if lines == size { usize::from(self.modifiers.scale_selects[side]) } else { 0 };
        let place = |index: usize| {
            let (line, number) = (index / (depth / block) % lines, index % (depth / block));
            let (group, byte) = if self.kind == Kind::Cdna { (number, select) } else { (select, number) };
            ((group * size + line) as u8, 8 * byte as u16)
        };
        (0..blocks * size * depth / block).map(place).collect()
    }

    /// Those of C, or of the result.
    pub fn sums(&self, ty: Ty) -> Vec<ElementPlace> {
        let MatrixShape { size, blocks, .. } = self.shape;
        let groups = self.wave_size / size;
        // This many consecutive rows share a lane.
        let run = match self.kind {
            Kind::Cdna if ty != Ty::F64 => 4,
            Kind::Gfx12 | Kind::Gfx1250 => size / groups,
            _ => 1,
        };
        let (stride, first) = match self.kind {
            Kind::Gfx11 if ty.bits() == 16 && self.modifiers.op_sel & HIGH_HALVES != 0 => (32, 16),
            Kind::Gfx11 => (32, 0),
            _ => (ty.bits() as usize, 0),
        };
        let place = |index: usize| {
            let row = index / size;
            let column = index % size;
            let group = match (self.kind, row / run % groups) {
                // The upper half of a wave64 has the rows that a wave32 keeps in its later registers.
                (Kind::Gfx12, group) if groups == 4 => group / 2 + group % 2 * 2,
                // With doubles, the blocks lie side by side, and the rows are furthest apart.
                (Kind::Cdna, _) if ty == Ty::F64 && blocks > 1 => row % size * blocks + row / size,
                (_, group) => group,
            };
            let position = row / run / groups * run + row % run;
            ((group * size + column) as u8, (first + position * stride) as u16)
        };
        (0..blocks * size * size).map(place).collect()
    }
}
