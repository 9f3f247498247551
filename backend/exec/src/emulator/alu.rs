//! Runs ALU instructions: reads the operands through their modifiers, and writes the results through theirs.

use super::instruction::{Part, Place, Rest, Source, Target};
use super::registers::{BOTH, M0, Registers, VCC, VECTORS};
use crate::ops::alu::Precision;
use crate::ops::lanes::Pick;
use crate::ops::{Env, Format, LANES, Lanes, Mode, Rounding, Ty, float, lanes_of, mask_where, ones, sign_extend};

/// Room for an instruction's work, which is too large to clear for each.
pub struct Alu {
    sources: [Lanes; 3],
    spare: Lanes,
    results: [Lanes; 2],
    /// How approximate instructions round, in place of to nearest.
    pub approximation: Option<Rounding>,
}

const ZEROS: Lanes = [0; LANES];

impl Alu {
    pub fn new(approximation: Option<Rounding>) -> Self {
        Self { sources: [ZEROS; 3], spare: ZEROS, results: [ZEROS; 2], approximation }
    }

    /// A scalar instruction is one lane wide, and always active. `relative` says which operands M0 indexes.
    pub fn run(
        &mut self,
        registers: &mut Registers,
        parts: &[Part],
        is_scalar: bool,
        (relative, index_mask): (u8, u32),
    ) {
        let active = if is_scalar { 1 } else { registers.exec() };
        // A lane may read a higher one only through DPP.
        let width = if parts[0].shuffle.is_some() { registers.wave_size } else { 64 - active.leading_zeros() as usize };
        let index = if relative == 0 { 0 } else { (registers.scalar(M0) & index_mask) as usize };
        let moved = |place: Place, bit: usize| match place {
            _ if relative >> bit & 1 == 0 => place,
            // Out of range, the hardware reads the first register and writes none.
            Place::Vector(first) => Some(first + index)
                .filter(|&at| at < VECTORS)
                .map_or(if bit == 3 { Place::Constant(0) } else { Place::Vector(0) }, Place::Vector),
            Place::Scalar(first) if is_scalar => {
                Some(first + index).filter(|&at| at < VCC).map_or(Place::Constant(0), Place::Scalar)
            }
            _ => place,
        };
        let mut outcomes = [(0, 0); 2];
        for (number, part) in parts.iter().enumerate().take(2) {
            for (index, (source, values)) in part.sources.iter().zip(&mut self.sources).enumerate() {
                let operand = if part.alu.reversed && index < 2 { 1 - index } else { index };
                read(registers, &Source { place: moved(source.place, operand), ..*source }, &mut values[..width]);
            }
            let mut written = active & self.shuffle(part, active, width);
            if let Some(wanted) = part.only_where_vcc {
                written &= registers.wide_scalar(VCC, registers.wave_size as u32) ^ if wanted { 0 } else { u64::MAX };
            }
            outcomes[number] = (written, self.compute(part, registers.mode, number, width));
        }
        for ((part, results), (written, flags)) in parts.iter().zip(&self.results).zip(outcomes) {
            let mask_bits = if is_scalar { 1 } else { registers.wave_size as u32 };
            for target in &part.results {
                match (moved(target.place, 3), part.alu.result) {
                    (Place::Vector(first), _) => write(registers, first, target, &results[..width], written),
                    (place, Ty::BIT) => write_scalar(
                        registers,
                        place,
                        mask_bits,
                        mask_where(&results[..width], |bit| bit != 0) & written,
                    ),
                    (place, ty) => write_scalar(registers, place, ty.bits(), results[0]),
                }
            }
            part.flag.into_iter().for_each(|place| write_scalar(registers, place, mask_bits, flags & written));
        }
    }

    /// Moves the first operand between lanes. Returns the lanes that may be written.
    fn shuffle(&mut self, part: &Part, active: u64, width: usize) -> u64 {
        let Some(shuffle) = &part.shuffle else { return u64::MAX };
        let index = usize::from(part.alu.reversed);
        let (before, mut written) = (self.sources[index], 0);
        for lane in 0..width {
            self.sources[index][lane] = match shuffle.pick(lane, active, width) {
                Pick::Lane(source) => before[source],
                // The modifiers come after the move.
                Pick::Zero => part.sources[index].flipped,
                Pick::Keep => continue,
            };
            written |= 1 << lane;
        }
        written
    }

    /// Returns the lanes whose flag is set.
    fn compute(&mut self, part: &Part, mode: Mode, number: usize, width: usize) -> u64 {
        let (alu, results, spare) = (&part.alu, &mut self.results[number][..width], &mut self.spare[..width]);
        let flush = |format: Option<Format>, values: &mut [u64]| {
            format.into_iter().for_each(|format| values.iter_mut().for_each(|value| *value = format.flush(*value)))
        };
        alu.sources
            .iter()
            .zip(&mut self.sources)
            .for_each(|(ty, values)| flush(alu.denormals.flushes_source(*ty, mode), &mut values[..width]));
        let env = match alu.precision {
            Precision::ByMode => mode.apply(alu.env),
            Precision::Fixed => Env { rounding: alu.env.rounding, ..mode.apply(alu.env) },
            Precision::Approximate => Env { rounding: self.approximation.unwrap_or(Rounding::Nearest), ..alu.env },
        };
        let sources = std::array::from_fn(|index| {
            if index < part.sources.len() { &self.sources[index][..width] } else { &ZEROS[..width] }
        });
        alu.op.run(env, sources, results);
        let mask = alu.result.mask();
        results.iter_mut().for_each(|result| *result &= mask);
        let flags = match (part.flag, alu.flag) {
            (None, _) => 0,
            (_, None) => mask_where(results, |result| result != 0),
            (_, Some(flag)) => {
                flag.run(env, sources, spare);
                mask_where(spare, |flag| flag != 0)
            }
        };

        let same = || mode.apply(Env::of(alu.result));
        if part.scale != 0 {
            // An output modifier also makes a zero positive.
            let scaled = |result: u64| float::LDEXP.once(same().with(32), [result, part.scale as u32 as u64, 0]);
            results.iter_mut().for_each(|result| {
                *result = if *result << (65 - alu.result.bits()) == 0 { 0 } else { scaled(*result) }
            });
        }
        flush(alu.denormals.flushes_result(alu.result, mode), results);
        if part.clamp {
            let env = same().with(mode.has(Mode::DX10_CLAMP).into());
            results.iter_mut().for_each(|result| *result = float::CLAMP.once(env, [*result, 0, 0]));
        }
        if part.narrows {
            let env = mode.apply(Env::new(Ty::F32, Ty::F16));
            results.iter_mut().for_each(|result| *result = float::CONVERT.once(env, [*result, 0, 0]));
            flush(Some(Format::Half).filter(|&half| mode.flushes_outputs(half)), results);
        }
        flags
    }
}

pub fn read(registers: &mut Registers, source: &Source, values: &mut [u64]) {
    let Source { place, ty, field, .. } = *source;
    let bits = if ty == Ty::BIT { registers.wave_size as u32 } else { ty.bits() };
    let uniform = match place {
        Place::Vector(first) => {
            values
                .iter_mut()
                .zip(&*registers.vector(first, field.halves()))
                .for_each(|(value, &low)| *value = low.into());
            if bits > 32 {
                values
                    .iter_mut()
                    .zip(&*registers.vector(first + 1, BOTH))
                    .for_each(|(value, &high)| *value |= u64::from(high) << 32);
            }
            None
        }
        Place::Scalar(first) => Some(registers.wide_scalar(first, bits)),
        Place::Constant(value) => Some(value & ones(bits.max(32))),
        Place::Scc => Some(registers.scc.into()),
        Place::Lane => return values.iter_mut().zip(0..).for_each(|(value, lane)| *value = lane),
    };
    match uniform {
        Some(mask) if ty == Ty::BIT => values.iter_mut().zip(0..).for_each(|(value, lane)| *value = mask >> lane & 1),
        Some(value) => values.fill(modified(source, value)),
        None if field.width >= 32 && bits >= 32 && source.cleared | source.flipped == 0 => {}
        None => values.iter_mut().for_each(|value| *value = modified(source, *value)),
    }
}

#[inline(always)]
fn modified(source: &Source, raw: u64) -> u64 {
    let bits = raw >> source.field.shift & ones(source.field.width);
    let bits = if source.sign_extends { sign_extend(bits, source.field.width) as u64 } else { bits };
    let bits = (bits & source.ty.mask() & !source.cleared) ^ source.flipped;
    source.widened.map_or(bits, |format| Format::Single.encode(format.decode(bits), Rounding::Nearest))
}

pub fn read_uniform(registers: &mut Registers, source: &Source) -> u64 {
    let mut value = [0];
    read(registers, source, &mut value);
    value[0]
}

pub fn write(registers: &mut Registers, first: usize, target: &Target, values: &[u64], active: u64) {
    let Target { field, rest, .. } = *target;
    if field.width < 32 {
        let (mask, halves) =
            ((ones(field.width) << field.shift) as u32, if rest == Rest::Kept { field.halves() } else { BOTH });
        let register = registers.vector(first, halves);
        for lane in lanes_of(active) {
            let own = (values[lane] << field.shift) as u32 & mask;
            register[lane] = match rest {
                Rest::Cleared => own,
                Rest::SignExtended => sign_extend(own.into(), field.shift + field.width) as u32,
                Rest::Kept => register[lane] & !mask | own,
            };
        }
        return;
    }
    for word in 0..field.width as usize / 32 {
        let register = registers.vector(first + word, BOTH);
        if active == ones(values.len() as u32) {
            register.iter_mut().zip(values).for_each(|(lane, value)| *lane = (value >> (32 * word)) as u32);
        } else {
            lanes_of(active).for_each(|lane| register[lane] = (values[lane] >> (32 * word)) as u32);
        }
    }
}

pub fn write_scalar(registers: &mut Registers, place: Place, bits: u32, value: u64) {
    match place {
        Place::Scalar(first) => registers.set_scalar(first, bits, value),
        Place::Scc => registers.scc = value != 0,
        _ => {}
    }
}
