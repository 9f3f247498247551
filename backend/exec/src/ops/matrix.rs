//! MFMA and WMMA: a whole wave multiplies matrices that are spread over its lanes.
//!
//! The layouts are those of AMD's Matrix Instruction Calculator. Products are summed in `f64` and rounded once, which is
//! an assumption. An intrinsic and its instruction share this definition, so what is checked is how operands reach it.

use gcndbg_isa::{MatrixInput, MatrixShape, MatrixUnit, Subtarget, feature};

use super::format::power_of_two;
use super::{Format, LANES, Rounding, Ty};

/// In the order in which `cbsz` and `blgp` number them.
const F8F6F4_FORMATS: [Format; 5] = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];
const LARGEST_CBSZ: u8 = 4;
const LARGEST_BLGP: u8 = 7;
/// A lane holds at most this many bits that are consecutive in K. Eight-bit F8F6F4 elements take two such runs.
const LONGEST_RUN_BITS: usize = 128;
/// This many consecutive elements in K share a scale.
const SCALE_BLOCK: usize = 32;

/// One dword for each lane, as a VGPR holds.
pub type Register = [u32; LANES];

#[derive(Debug, Clone)]
pub struct Matrix {
    /// The rows of the result, and its columns.
    size: usize,
    depth: usize,
    blocks: usize,
    pub inputs: [Ty; 2],
    pub result: Ty,
    layout: Layout,
    wave_size: usize,
    /// How many elements of A, or of B, one lane holds.
    per_lane: usize,
    input_registers: [usize; 2],
    result_registers: usize,
    /// The elements of A by block, row and depth. Those of B by block, depth and column.
    pub input_places: [Vec<ElementPlace>; 2],
    /// The elements of C and of the result, by block, row and column.
    pub result_places: Vec<ElementPlace>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Cdna,
    Rdna3,
    Rdna4,
}

/// Where an element lies: the lane, and its first bit counted through the operand's registers.
pub type ElementPlace = (u8, u16);

/// The modifiers of a matrix instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MatrixControls {
    /// One block of A stands for `1 << cbsz` blocks. For F8F6F4 it is the format of A instead.
    pub cbsz: u8,
    /// Which of those blocks that is.
    pub abid: u8,
    /// How the lanes of B are permuted. For F8F6F4 it is the format of B instead.
    pub blgp: u8,
    /// For the integers of A and of B, where they may have either sign.
    pub signed: [bool; 2],
}

impl Matrix {
    /// `None` if the controls are not valid, or not modelled.
    pub fn new(shape: MatrixShape, controls: MatrixControls, subtarget: &Subtarget) -> Option<Self> {
        let formats = [controls.cbsz, controls.blgp];
        let input = |side: usize| match shape.inputs[side] {
            MatrixInput::Of(element) => Some(Ty::of_element(element, subtarget)),
            MatrixInput::EitherSign(bits) if controls.signed[side] => Some(Ty::Signed(bits)),
            MatrixInput::EitherSign(bits) => Some(Ty::Unsigned(bits)),
            MatrixInput::F8F6F4 => F8F6F4_FORMATS.get(usize::from(formats[side])).copied().map(Ty::Float),
        };
        let input_registers = |side: usize| shape.input_dwords(side, formats[side], subtarget);
        let layout = match shape.unit {
            MatrixUnit::Mfma => Layout::Cdna,
            MatrixUnit::Wmma if subtarget.has(feature::WMMA_REPLICATES_INPUTS) => Layout::Rdna3,
            MatrixUnit::Wmma => Layout::Rdna4,
        };
        let broadcasts = layout == Layout::Cdna && shape.inputs[0] != MatrixInput::F8F6F4;
        let broadcast = if broadcasts { controls } else { MatrixControls::default() };
        let result = Ty::of_element(shape.result, subtarget);
        // On doubles, `blgp` negates instead.
        let is_modelled = result != Ty::F64 || broadcast == MatrixControls::default();
        let is_valid =
            broadcast.cbsz <= LARGEST_CBSZ && broadcast.abid >> broadcast.cbsz == 0 && broadcast.blgp <= LARGEST_BLGP;
        if !(is_modelled && is_valid) {
            return None;
        }
        let mut matrix = Self {
            size: shape.size,
            depth: shape.depth,
            blocks: shape.blocks,
            inputs: [input(0)?, input(1)?],
            result,
            layout,
            wave_size: subtarget.wave_size,
            per_lane: shape.inputs_per_lane(subtarget),
            input_registers: [input_registers(0)?, input_registers(1)?],
            result_registers: shape.result_type(subtarget).dwords(),
            input_places: [Vec::new(), Vec::new()],
            result_places: Vec::new(),
        };
        matrix.input_places = [0, 1].map(|side| matrix.place_inputs(side, broadcast));
        matrix.result_places = matrix.place_results();
        Some(matrix)
    }

    /// The rows and columns of the result, and K.
    pub fn size_and_depth(&self) -> [usize; 2] {
        [self.size, self.depth]
    }

    pub fn input_registers(&self, side: usize) -> usize {
        self.input_registers[side]
    }

    pub fn result_registers(&self) -> usize {
        self.result_registers
    }

    fn place_inputs(&self, side: usize, broadcast: MatrixControls) -> Vec<ElementPlace> {
        let [cbsz, abid, blgp] = [broadcast.cbsz, broadcast.abid, broadcast.blgp].map(usize::from);
        let Self { size, depth, blocks, .. } = *self;
        let bits = self.inputs[side].bits() as usize;
        let is_split = self.layout == Layout::Cdna && self.per_lane * bits == 2 * LONGEST_RUN_BITS;
        let run = if is_split { self.per_lane / 2 } else { self.per_lane };
        let groups = depth / self.per_lane;
        let place = |index: usize| {
            let block = index / (size * depth);
            let (line, k) = self.line_and_depth(side, index);
            let lane = (k / run % groups * blocks + block) * size + line;
            let element = k / run / groups * run + k % run;
            let span = size << cbsz;
            let lane = match (side, blgp) {
                (0, _) if cbsz > 0 => (lane / span * span + abid * size + line) % LANES,
                (0, _) | (_, 0) => lane,
                (_, 1 | 2) => lane % 32 + 32 * (blgp - 1),
                (_, 3) => (lane + 16) % LANES,
                _ => lane % 16 + 16 * (blgp - 4),
            };
            (lane as u8, (element * bits) as u16)
        };
        (0..blocks * size * depth).map(place).collect()
    }

    /// For the element of an input at this position: its row in A or its column in B, and its K.
    fn line_and_depth(&self, side: usize, index: usize) -> (usize, usize) {
        let within = index % (self.size * self.depth);
        if side == 0 { (within / self.depth, within % self.depth) } else { (within % self.size, within / self.size) }
    }

    fn place_results(&self) -> Vec<ElementPlace> {
        let size = self.size;
        let groups = self.wave_size / self.size;
        // This many consecutive rows share a lane.
        let run = match self.layout {
            Layout::Cdna if self.result != Ty::F64 => 4,
            Layout::Rdna4 => size / groups,
            _ => 1,
        };
        let place = |index: usize| {
            let row = index / size;
            let column = index % size;
            let group = match (self.layout, row / run % groups) {
                // The upper half of a wave64 has the rows that a wave32 keeps in its later registers.
                (Layout::Rdna4, group) if groups == 4 => group / 2 + group % 2 * 2,
                // With doubles, the blocks lie side by side, and the rows are furthest apart.
                (Layout::Cdna, _) if self.result == Ty::F64 && self.blocks > 1 => row % size * self.blocks + row / size,
                (_, group) => group,
            };
            let element = row / run / groups * run + row % run;
            ((group * size + column) as u8, element as u16 * self.result.bits() as u16)
        };
        (0..self.blocks * size * size).map(place).collect()
    }

    /// The elements at some places of an operand's registers, as numbers.
    pub fn gather(ty: Ty, places: &[ElementPlace], registers: &[Register]) -> Vec<f64> {
        let value = |bits| ty.format().map_or_else(|| ty.integer(bits) as f64, |format| format.decode(bits));
        let bits = places.iter().map(|&(lane, bit)| {
            let word = |index: u16| {
                registers.get(usize::from(index)).map_or(0, |register| u64::from(register[usize::from(lane)]))
            };
            (word(bit / 32) | word(bit / 32 + 1) << 32) >> (bit % 32) & ty.mask()
        });
        if ty.bits() > 8 {
            return bits.map(value).collect();
        }
        let table: Vec<_> = (0..=ty.mask()).map(value).collect();
        bits.map(|bits| table[bits as usize]).collect()
    }

    /// Multiplies each element by the power of two in one byte of a scale. Each line has a lane for each block of K.
    pub fn scale(&self, side: usize, elements: &mut [f64], scales: &Register, byte: u32) {
        let factors = scales.map(|scale| match scale >> (8 * byte) & 255 {
            255 => f64::NAN,
            exponent => power_of_two(exponent as i32 - 127),
        });
        for (index, element) in elements.iter_mut().enumerate() {
            let (line, k) = self.line_and_depth(side, index);
            *element *= factors[k / SCALE_BLOCK * self.size + line];
        }
    }

    /// Adds A times B to `sums`.
    pub fn accumulate(&self, a: &[f64], b: &[f64], sums: &mut [f64]) {
        for (row, (sums, a)) in sums.chunks_mut(self.size).zip(a.chunks(self.depth)).enumerate() {
            for (a, b) in a.iter().zip(b[row / self.size * self.size * self.depth..].chunks(self.size)) {
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
            }
        }
    }

    pub fn encode(&self, sum: f64) -> u64 {
        self.result.format().map_or((sum as i64 as u32).into(), |format| format.encode(sum, Rounding::Nearest))
    }

    /// The registers of A times B plus C. `scales` has a register and a byte of it for each input.
    pub fn run(&self, [a, b, c]: [&[Register]; 3], scales: Option<[(Register, u32); 2]>) -> Vec<Register> {
        let [a, b] = [(0, a), (1, b)].map(|(side, registers)| {
            let mut elements = Self::gather(self.inputs[side], &self.input_places[side], registers);
            scales.iter().for_each(|scales| self.scale(side, &mut elements, &scales[side].0, scales[side].1));
            elements
        });
        let mut sums = Self::gather(self.result, &self.result_places, c);
        self.accumulate(&a, &b, &mut sums);
        let mut registers = vec![[0; LANES]; self.result_registers()];
        for (&(lane, bit), sum) in self.result_places.iter().zip(sums) {
            let lane = usize::from(lane);
            let bit = usize::from(bit);
            let bits = self.encode(sum);
            (0..self.result.bits() as usize / 32)
                .for_each(|word| registers[bit / 32 + word][lane] = (bits >> (32 * word)) as u32);
        }
        registers
    }
}
