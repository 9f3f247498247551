//! Reads operands through their source modifiers, and writes results into their parts of registers.

use gcndbg_isa::{BitField, DstUnused};

use super::operation::{Destination, Location, Source};
use super::registers::Registers;
use crate::ops::{Ty, lanes_of, ones, sign_extend};

impl Registers {
    /// Reads as many lanes as `values` has.
    pub fn read(&mut self, source: &Source, values: &mut [u64]) {
        let bits = if source.ty == Ty::BIT { self.wave_size as u32 } else { source.ty.bits() };
        let uniform = match source.location {
            Location::Vgpr(first) => return self.read_vector(first, source, values),
            Location::LaneId => return values.iter_mut().zip(0..).for_each(|(value, lane)| *value = lane),
            Location::Sgpr(first) => self.scalar(first, bits),
            Location::Constant(value) => value & ones(bits.max(32)),
            Location::Scc => self.scc.into(),
        };
        if source.ty == Ty::BIT {
            values.iter_mut().zip(0..).for_each(|(value, lane)| *value = uniform >> lane & 1);
        } else {
            values.fill(modified(source, uniform));
        }
    }

    /// Reads an operand that is the same in all lanes.
    pub fn read_uniform(&mut self, source: &Source) -> u64 {
        let mut value = [0];
        self.read(source, &mut value);
        value[0]
    }

    #[inline]
    fn read_vector(&mut self, first: usize, source: &Source, values: &mut [u64]) {
        values.iter_mut().zip(&*self.vector(first)).for_each(|(value, &low)| *value = low.into());
        if source.ty.bits() > 32 || source.field.shift + source.field.width > 32 {
            values.iter_mut().zip(&*self.vector(first + 1)).for_each(|(value, &high)| *value |= u64::from(high) << 32);
        }
        let is_whole = source.field.width >= 32 && source.ty.bits() >= 32 && source.halves.is_none();
        if !is_whole || source.abs | source.neg != 0 {
            values.iter_mut().for_each(|value| *value = modified(source, *value));
        }
    }

    /// Writes the `active` lanes of the VGPRs from `first` on.
    pub fn write_vector(&mut self, first: usize, destination: &Destination, values: &[u64], active: u64) {
        let Destination { field, unused, .. } = *destination;
        if field.width < 32 && field.shift + field.width > 32 {
            // An element of 6 bits may lie in two registers.
            let low = BitField::new(field.shift, 32 - field.shift);
            let high = BitField::new(0, field.width - low.width);
            let rest: Vec<_> = values.iter().map(|value| value >> low.width).collect();
            self.write_vector(first, &Destination { field: low, ..*destination }, values, active);
            return self.write_vector(first + 1, &Destination { field: high, ..*destination }, &rest, active);
        }
        if field.width < 32 {
            let register = self.vector(first);
            for lane in lanes_of(active) {
                register[lane] = match unused {
                    DstUnused::Pad => field.place(values[lane]),
                    DstUnused::Sext => sign_extend(field.place(values[lane]), field.shift + field.width) as u64,
                    DstUnused::Preserve => field.replace(register[lane].into(), values[lane]),
                } as u32;
            }
            return;
        }
        for dword in 0..field.width as usize / 32 {
            let register = self.vector(first + dword);
            // The usual case, as a loop that vectorizes.
            if active == ones(values.len() as u32) {
                register.iter_mut().zip(values).for_each(|(lane, value)| *lane = (value >> (32 * dword)) as u32);
            } else {
                lanes_of(active).for_each(|lane| register[lane] = (values[lane] >> (32 * dword)) as u32);
            }
        }
    }

    pub fn write_scalar(&mut self, location: Location, bits: u32, value: u64) {
        match location {
            Location::Sgpr(first) => self.set_scalar(first, bits, value),
            Location::Scc => self.scc = value != 0,
            _ => {}
        }
    }
}

/// The selected bits of an operand, after `sext`, `abs` and `neg`.
#[inline(always)]
fn modified(source: &Source, raw: u64) -> u64 {
    let selected = match source.halves {
        Some(halves) => {
            let [low, high] = halves.map(|half| raw >> (16 * half as u32) & ones(16));
            high << 16 | low
        }
        None => source.field.get(raw),
    };
    let extended = if source.sext { sign_extend(selected, source.field.width) as u64 } else { selected };
    (extended & source.ty.mask() & !source.abs) ^ source.neg
}
