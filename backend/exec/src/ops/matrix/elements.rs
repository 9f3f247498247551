//! Moves a matrix between a wave's registers and an array of `f64`.
//!
//! A row of B, C or the result lies in neighbouring lanes of one register, so it is converted as a whole, with the host's
//! vector instructions.

use std::sync::OnceLock;

use multiversion::multiversion;

use crate::ops::{Format, LANES, Ty};

/// How many elements are converted together, where that many lie side by side.
const RUN: usize = 16;

/// One dword for each lane, as a VGPR holds.
pub type Register = [u32; LANES];
/// Where an element lies: the lane, and its first bit counted through the operand's registers.
pub type ElementPlace = (u8, u16);

/// One operand, or the result.
#[derive(Debug, Clone)]
pub struct Elements {
    pub ty: Ty,
    pub registers: usize,
    pub places: Vec<ElementPlace>,
    /// Whether each [`RUN`] of places has the same bits of neighbouring lanes.
    is_in_runs: bool,
    /// The value of each pattern of bits, for a type of up to 8.
    table: OnceLock<Vec<f64>>,
}

impl Elements {
    pub(super) fn new(ty: Ty, registers: usize, places: Vec<ElementPlace>) -> Self {
        let is_run =
            |run: &[ElementPlace]| run.len() == RUN && run.windows(2).all(|pair| pair[1] == (pair[0].0 + 1, pair[0].1));
        let is_in_runs = places.chunks(RUN).all(is_run);
        Self { ty, registers, places, is_in_runs, table: OnceLock::new() }
    }

    /// Their values in some registers.
    pub fn gather(&self, registers: &[Register]) -> Vec<f64> {
        match self.ty {
            Ty::Float(format @ (Format::Single | Format::Half | Format::Bfloat)) => {
                decode(format, &self.dwords(registers))
            }
            ty if ty.bits() > 8 => self.fields(registers).map(|bits| value_of(ty, bits)).collect(),
            ty => {
                let table = self.table.get_or_init(|| (0..=ty.mask()).map(|bits| value_of(ty, bits)).collect());
                self.fields(registers).map(|bits| table[bits as usize]).collect()
            }
        }
    }

    /// The registers that hold elements with these bits, and zeros elsewhere.
    pub(super) fn scatter(&self, elements: impl Iterator<Item = u64>) -> Vec<Register> {
        let mut registers = vec![[0; LANES]; self.registers];
        let words = self.ty.bits().div_ceil(32) as usize;
        for (&(lane, bit), element) in self.places.iter().zip(elements) {
            let bits = element << (bit % 32);
            for word in 0..words {
                registers[usize::from(bit) / 32 + word][usize::from(lane)] |= (bits >> (32 * word)) as u32;
            }
        }
        registers
    }

    /// The same for values that are rounded to f32.
    pub(super) fn scatter_singles(&self, values: &[f64]) -> Vec<Register> {
        let encode = |value: f64| (value as f32).to_bits();
        if !self.is_in_runs {
            return self.scatter(values.iter().map(|&value| encode(value).into()));
        }
        let mut registers = vec![[0; LANES]; self.registers];
        for ((lane, bit), run) in self.runs().zip(values.as_chunks::<RUN>().0) {
            registers[bit / 32][lane..lane + RUN].copy_from_slice(&run.map(encode));
        }
        registers
    }

    /// The lane and the bit at which each run begins.
    fn runs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.places.iter().step_by(RUN).map(|&(lane, bit)| (lane.into(), bit.into()))
    }

    /// Each element in the low bits of a dword. None may lie in two registers.
    fn dwords(&self, registers: &[Register]) -> Vec<u32> {
        let register = |bit: usize| registers.get(bit / 32).unwrap_or(&[0; LANES]);
        if !self.is_in_runs {
            let dword = |&(lane, bit): &ElementPlace| register(bit.into())[usize::from(lane) % LANES] >> (bit % 32);
            return self.places.iter().map(dword).collect();
        }
        let mut dwords = Vec::with_capacity(self.places.len());
        for (lane, bit) in self.runs() {
            dwords.extend(register(bit)[lane..lane + RUN].iter().map(|dword| dword >> (bit % 32)));
        }
        dwords
    }

    /// The bits of each element, of any width.
    fn fields(&self, registers: &[Register]) -> impl Iterator<Item = u64> {
        let mask = self.ty.mask();
        self.places.iter().map(move |&(lane, bit)| {
            let word = |index: u16| {
                registers.get(usize::from(index)).map_or(0, |register| u64::from(register[usize::from(lane) % LANES]))
            };
            (word(bit / 32) | word(bit / 32 + 1) << 32) >> (bit % 32) & mask
        })
    }
}

/// The values of floats that lie in the low bits of dwords.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn decode(format: Format, dwords: &[u32]) -> Vec<f64> {
    let mut values = vec![0.0; dwords.len()];
    format.specialized(
        #[inline(always)]
        |format| {
            for (value, &dword) in values.iter_mut().zip(dwords) {
                *value = format.decode(dword.into());
            }
        },
    );
    values
}

fn value_of(ty: Ty, bits: u64) -> f64 {
    ty.format().map_or_else(|| ty.integer(bits) as f64, |format| format.decode(bits))
}
