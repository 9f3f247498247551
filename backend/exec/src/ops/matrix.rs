//! MFMA and WMMA: a whole wave multiplies matrices that are spread over its lanes.
//!
//! The layouts are those of AMD's Matrix Instruction Calculator. Products are summed in `f64` and rounded once, which is
//! an assumption. An intrinsic and its instruction share this definition, so what is checked is how operands reach it.

use super::format::power_of_two;
use super::table::type_named;
use super::{Format, LANES, Rounding, Ty};
use crate::Chip;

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
    /// The elements of A by block, row and depth. Those of B by block, depth and column.
    pub input_places: [Vec<Place>; 2],
    /// The elements of C and of the result, by block, row and column.
    pub result_places: Vec<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Cdna,
    Rdna3,
    Rdna4,
}

/// Where an element lies: the lane, and its first bit counted through the operand's registers.
pub type Place = (u8, u16);

impl Matrix {
    /// By the part of a mnemonic after `v_`, or of an intrinsic's name after `llvm.amdgcn.`. `controls` are `cbsz`, `abid`
    /// and `blgp`, or for integer WMMA whether each input is signed.
    pub fn named(name: &str, controls: [u64; 3], chip: &Chip) -> Option<Self> {
        let name = name.replace('.', "_").replace("_scale", "");
        let mut words = name.split('_');
        let (family, result, shape) = (words.next()?, type_named(words.next()?, chip)?, words.next()?);
        let [size, _, rest] = shape.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
        let (depth, attached) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let (size, depth): (usize, usize) = (size.parse().ok()?, depth.parse().ok()?);
        let is_count = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        let types: Vec<_> =
            [attached].into_iter().chain(words).filter(|word| !word.is_empty() && !is_count(word)).collect();
        let input = |side: usize| match *types.get(side).or(types.first())? {
            "f8f6f4" => {
                let formats = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];
                formats.get(controls[2 * side] as usize).copied().map(Ty::Float)
            }
            "iu8" | "iu4" => {
                let ty = Ty::Unsigned(if types[0] == "iu8" { 8 } else { 4 });
                Some(if controls[side] == 0 { ty } else { ty.signed() })
            }
            word => type_named(word, chip),
        };
        let inputs = [input(0)?, input(1)?];
        let layout = match family {
            "mfma" => Layout::Cdna,
            "wmma" if result.bits() == 32 => [Layout::Rdna3, Layout::Rdna4][usize::from(chip.generation >= 12)],
            _ => return None,
        };
        // The old bf16 forms hold two values in a lane, where the others hold four.
        let old_bfloat = attached == "bf16" && !name.ends_with("_1k");
        let per_lane = if inputs[0].bits() >= 32 {
            1
        } else if old_bfloat {
            2
        } else {
            4
        };
        let blocks = if layout == Layout::Cdna { (LANES * per_lane / (size * depth).max(1)).max(1) } else { 1 };
        let broadcast =
            if layout == Layout::Cdna && types[0] != "f8f6f4" { controls.map(|n| n as usize) } else { [0; 3] };
        let wave_size = chip.wave_size;
        let fits = matches!(size, 4 | 16 | 32) && (size * depth * blocks).is_multiple_of(wave_size) && depth <= 128;
        let plain_doubles = result != Ty::F64 || broadcast == [0; 3];
        if !(fits && plain_doubles && broadcast[0] <= 4 && broadcast[1] < 1 << broadcast[0] && broadcast[2] < 8) {
            return None;
        }
        let (input_places, result_places) = Default::default();
        let shape = Self { size, depth, blocks, inputs, result, layout, wave_size, input_places, result_places };
        Some(Self {
            input_places: [0, 1].map(|side| shape.place_inputs(side, broadcast)),
            result_places: shape.place_results(),
            ..shape
        })
    }

    fn per_lane(&self) -> usize {
        if self.layout == Layout::Rdna3 { self.depth } else { self.size * self.depth * self.blocks / self.wave_size }
    }

    pub fn input_registers(&self, side: usize) -> usize {
        (self.per_lane() * self.inputs[side].bits() as usize).div_ceil(32)
    }

    pub fn result_registers(&self) -> usize {
        self.size * self.size * self.blocks / self.wave_size * self.result.bits() as usize / 32
    }

    fn place_inputs(&self, side: usize, [cbsz, abid, blgp]: [usize; 3]) -> Vec<Place> {
        let Self { size, depth, blocks, .. } = *self;
        let place = |index: usize| {
            let (block, within) = (index / (size * depth), index % (size * depth));
            let (line, k) = if side == 0 { (within / depth, within % depth) } else { (within % size, within / size) };
            let (lane, span) = ((k / self.per_lane() * blocks + block) * size + line, size << cbsz);
            let lane = match (side, blgp) {
                (0, _) if cbsz > 0 => (lane / span * span + abid * size + line) % LANES,
                (0, _) | (_, 0) => lane,
                (_, 1 | 2) => lane % 32 + 32 * (blgp - 1),
                (_, 3) => (lane + 16) % LANES,
                _ => lane % 16 + 16 * (blgp - 4),
            };
            (lane as u8, (k % self.per_lane()) as u16 * self.inputs[side].bits() as u16)
        };
        (0..blocks * size * depth).map(place).collect()
    }

    fn place_results(&self) -> Vec<Place> {
        let (size, groups) = (self.size, self.wave_size / self.size);
        // This many rows in a row share a lane.
        let run = match self.layout {
            Layout::Cdna if self.result != Ty::F64 => 4,
            Layout::Rdna4 => size / groups,
            _ => 1,
        };
        let place = |index: usize| {
            let (row, column) = (index / size, index % size);
            let (group, element) = (row / run % groups, row / run / groups * run + row % run);
            ((group * size + column) as u8, element as u16 * self.result.bits() as u16)
        };
        (0..self.blocks * size * size).map(place).collect()
    }

    pub fn gather(ty: Ty, places: &[Place], registers: &[Register]) -> Vec<f64> {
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

    /// Multiplies each element by the power of two in one byte of its lane's scale.
    pub fn scale(&self, side: usize, elements: &mut [f64], scales: &Register, byte: u32) {
        let factors = scales.map(|scale| match scale >> (8 * byte) & 255 {
            255 => f64::NAN,
            exponent => power_of_two(exponent as i32 - 127),
        });
        elements
            .iter_mut()
            .zip(&self.input_places[side])
            .for_each(|(element, (lane, _))| *element *= factors[usize::from(*lane)]);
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

    /// `scales` has a register and a byte of it for each input.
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
            let (lane, bit, bits) = (usize::from(lane), usize::from(bit), self.encode(sum));
            (0..self.result.bits() as usize / 32)
                .for_each(|word| registers[bit / 32 + word][lane] = (bits >> (32 * word)) as u32);
        }
        registers
    }
}
