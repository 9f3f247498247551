//! Runs SALU and VALU instructions.
//!
//! Each part of an instruction reads its sources into arrays of lanes, applies DPP, runs its operation, and then applies
//! `omod`, flushing and `clamp` in that order. Only when all parts have done so are the results written. The SALU is the
//! same with one lane.

use gcndbg_isa::{BitField, sgpr};

use super::operation::{Indexed, Location, Part, Source};
use super::registers::{Registers, VECTOR_REGISTERS};
use crate::ops::alu::Precision;
use crate::ops::lanes::Pick;
use crate::ops::transcendental::Deviation;
use crate::ops::{Env, Format, LANES, Lanes, Mode, Rounding, Ty, float, mask_where};

/// A conversion has one for each element.
const MOST_PARTS: usize = 32;
const ZEROS: Lanes = [0; LANES];

/// Room for an instruction's work, which is too large to clear for each.
pub struct AluUnit {
    /// In the operation's order.
    sources: [Lanes; 3],
    flags: Lanes,
    results: Vec<Lanes>,
    computed: [Computed; MOST_PARTS],
    approximation: Option<Deviation>,
}

/// Which operands have an index added to their register numbers, and that index.
#[derive(Clone, Copy)]
pub struct Indexing {
    pub operands: Indexed,
    pub index: usize,
}

/// What a part has computed, besides its results.
#[derive(Clone, Copy, Default)]
struct Computed {
    /// The lanes that are to be written.
    written: u64,
    /// The lanes whose carry or flag is set.
    flags: u64,
}

impl Indexing {
    pub const NONE: Self = Self { operands: Indexed::empty(), index: 0 };
    /// The fields of M0 that `s_set_gpr_idx_on` writes.
    pub const GPR_IDX: BitField = BitField::new(0, 8);
    pub const GPR_IDX_MODE: BitField = BitField::new(12, 4);

    /// Out of range, the hardware reads the first register and writes none.
    #[inline]
    fn moved(self, location: Location, operand: Indexed, is_scalar: bool) -> Location {
        if !self.operands.intersects(operand) {
            return location;
        }
        match location {
            Location::Vgpr(first) if first + self.index < VECTOR_REGISTERS => Location::Vgpr(first + self.index),
            Location::Vgpr(_) if operand == Indexed::DST => Location::NULL,
            Location::Vgpr(_) => Location::Vgpr(0),
            Location::Sgpr(first) if is_scalar && first + self.index < sgpr::NUMBERED => {
                Location::Sgpr(first + self.index)
            }
            Location::Sgpr(_) if is_scalar && operand == Indexed::DST => Location::NULL,
            Location::Sgpr(_) if is_scalar => Location::Sgpr(0),
            other => other,
        }
    }
}

impl AluUnit {
    pub fn new(approximation: Option<Deviation>) -> Self {
        let computed = [Computed::default(); MOST_PARTS];
        Self { sources: [ZEROS; 3], flags: ZEROS, results: Vec::new(), computed, approximation }
    }

    pub fn run(&mut self, registers: &mut Registers, parts: &[Part], is_scalar: bool, indexing: Indexing) {
        let active = if is_scalar { 1 } else { registers.exec() };
        // Lanes above the last active one are left out, unless DPP may read them.
        let width = if parts[0].dpp.is_some() { registers.wave_size } else { 64 - active.leading_zeros() as usize };
        if self.results.len() < parts.len() {
            self.results.resize(parts.len(), ZEROS);
        }
        for (number, part) in parts.iter().enumerate() {
            for (position, source) in part.sources.iter().enumerate() {
                let location = indexing.moved(source.location, Indexed::source(position), is_scalar);
                registers.read(&Source { location, ..*source }, &mut self.sources[slot(part, position)][..width]);
            }
            let mut written = active & self.apply_dpp(part, active, width);
            if let Some(wanted) = part.only_where_vcc {
                let vcc = registers.lane_mask(sgpr::VCC);
                written &= if wanted { vcc } else { !vcc };
            }
            self.computed[number] = Computed { written, flags: self.compute(part, registers.mode, number, width) };
        }

        let mask_bits = if is_scalar { 1 } else { registers.wave_size as u32 };
        for ((part, results), &Computed { written, flags }) in parts.iter().zip(&self.results).zip(&self.computed) {
            for destination in &part.results {
                match (indexing.moved(destination.location, Indexed::DST, is_scalar), part.alu.result) {
                    (Location::Vgpr(first), _) => {
                        registers.write_vector(first, destination, &results[..width], written)
                    }
                    (location, Ty::BIT) => {
                        let mask = mask_where(&results[..width], |bit| bit != 0);
                        registers.write_scalar(location, mask_bits, mask & written);
                    }
                    (location, ty) => registers.write_scalar(location, ty.bits(), results[0]),
                }
            }
            if let Some(location) = part.flag {
                registers.write_scalar(location, mask_bits, flags & written);
            }
        }
    }

    /// Moves one source between lanes. Returns the lanes that may be written.
    fn apply_dpp(&mut self, part: &Part, active: u64, width: usize) -> u64 {
        let Some(shuffle) = &part.dpp else { return u64::MAX };
        let values = &mut self.sources[slot(part, part.dpp_source)];
        let before = *values;
        let mut written = 0;
        for (lane, value) in values[..width].iter_mut().enumerate() {
            *value = match shuffle.pick(lane, active, width) {
                Pick::Lane(source) => before[source],
                // `neg` comes after the move, so it applies to this zero too.
                Pick::Zero => part.sources[part.dpp_source].neg,
                Pick::Keep => continue,
            };
            written |= 1 << lane;
        }
        written
    }

    /// Runs the operation into `results[number]`, and returns the lanes whose flag is set.
    fn compute(&mut self, part: &Part, mode: Mode, number: usize, width: usize) -> u64 {
        let alu = &part.alu;
        if part.widens {
            for (source, values) in part.sources.iter().zip(&mut self.sources) {
                let Some(format) = source.ty.format().filter(|format| format.bits() == 16) else { continue };
                let values = &mut values[..width];
                flush(alu.denormals.flushes_source(source.ty, mode), values);
                for value in values {
                    *value = Format::Single.encode(format.decode(*value), Rounding::Nearest);
                }
            }
        }
        for (ty, values) in alu.sources.iter().zip(&mut self.sources) {
            flush(alu.denormals.flushes_source(*ty, mode), &mut values[..width]);
        }
        let env = match alu.precision {
            Precision::ByMode => match part.rounds_as {
                Some(ty) => Env { rounding: mode.apply(Env::of(ty)).rounding, ..mode.apply(alu.env) },
                None => mode.apply(alu.env),
            },
            Precision::Fixed | Precision::Approximate(_) => Env { rounding: alu.env.rounding, ..mode.apply(alu.env) },
        };
        let source =
            |slot: usize| if slot < part.sources.len() { &self.sources[slot][..width] } else { &ZEROS[..width] };
        let sources = std::array::from_fn(source);
        let results = &mut self.results[number][..width];
        alu.op.run(env, sources, results);
        if let (Precision::Approximate(transcendental), Some(deviation)) = (alu.precision, self.approximation) {
            transcendental.deviate(deviation, env, sources[0], results);
        }
        let mask = alu.result.mask();
        results.iter_mut().for_each(|result| *result &= mask);
        let flags = match (part.flag, alu.flag) {
            (None, _) => 0,
            (_, None) => mask_where(results, |result| result != 0),
            (_, Some(flag)) => {
                flag.run(env, sources, &mut self.flags[..width]);
                mask_where(&self.flags[..width], |flag| flag != 0)
            }
        };
        apply_output_modifiers(part, mode, results);
        flags
    }
}

/// Where the operation takes the source that the assembly has at this position.
#[inline]
fn slot(part: &Part, position: usize) -> usize {
    if part.is_reversed && position < 2 { 1 - position } else { position }
}

#[inline]
fn flush(format: Option<Format>, values: &mut [u64]) {
    if let Some(format) = format {
        values.iter_mut().for_each(|value| *value = format.flush(*value));
    }
}

#[inline]
fn apply_output_modifiers(part: &Part, mode: Mode, results: &mut [u64]) {
    let ty = part.alu.result;
    if let Some(format) = ty.format().filter(|&format| part.omod.applies(format, mode)) {
        scale(part.omod.exponent, format, mode, results);
    }
    flush(part.alu.denormals.flushes_result(ty, mode), results);
    if part.clamp {
        let clamps_nan = part.always_clamps_nan || mode.has(Mode::DX10_CLAMP);
        let env = mode.apply(Env::of(ty)).with(clamps_nan.into());
        results.iter_mut().for_each(|result| *result = float::CLAMP.once(env, [*result, 0, 0]));
    }
    if let Some(narrow) = part.narrows_to {
        let env = mode.apply(Env::new(Ty::F32, narrow));
        results.iter_mut().for_each(|result| *result = float::CONVERT.once(env, [*result, 0, 0]));
        flush(part.alu.denormals.flushes_result(narrow, mode), results);
    }
}

/// Multiplies by a power of two as `omod` does, which knows no denormals and makes a zero positive.
fn scale(exponent: i32, format: Format, mode: Mode, results: &mut [u64]) {
    let mut env = mode.apply(Env::of(Ty::Float(format))).with(i32::BITS as u8);
    if exponent < 0 {
        // A half that is too small is flushed, and never rounded up to the smallest normal value.
        env.rounding = Rounding::Zero;
    }
    for result in results {
        let is_zero = format.flush(*result) & !format.sign() == 0;
        *result =
            if is_zero { 0 } else { format.flush(float::LDEXP.once(env, [*result, u64::from(exponent as u32), 0])) };
    }
}
