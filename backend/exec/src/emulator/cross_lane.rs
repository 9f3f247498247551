//! Runs the instructions that move values between lanes, and the matrix instructions.

use gcndbg_isa::Subtarget;

use super::operation::{Location, Permutation, Source};
use super::registers::Registers;
use crate::ops::lanes::{self, Pattern, Pick};
use crate::ops::matrix::{Matrix, Register};
use crate::ops::{LANES, lanes_of};

impl Registers {
    /// Without a lane, it reads the first active one, or lane 0 if there is none.
    pub(super) fn read_lane(&mut self, result: Location, value: usize, lane: Option<&Source>) {
        let lane = match lane {
            Some(lane) => self.read_uniform(lane) as usize,
            None => self.exec().trailing_zeros() as usize,
        };
        let lane = lane % self.wave_size;
        let value = self.vector(value)[lane];
        self.write_scalar(result, 32, value.into());
    }

    pub(super) fn write_lane(&mut self, result: usize, value: &Source, lane: &Source) {
        let value = self.read_uniform(value);
        let lane = self.read_uniform(lane) as usize % self.wave_size;
        self.vector(result)[lane] = value as u32;
    }

    pub(super) fn permute(&mut self, result: usize, value: usize, how: &Permutation, subtarget: &Subtarget) {
        let values = *self.vector(value);
        let picks = self.picks(how, subtarget);
        let active = self.exec();
        let register = self.vector(result);
        for lane in lanes_of(active) {
            match picks[lane] {
                Pick::Lane(source) => register[lane] = values[source],
                Pick::Zero => register[lane] = 0,
                Pick::Keep => {}
            }
        }
    }

    /// What each active lane gets.
    fn picks(&mut self, how: &Permutation, subtarget: &Subtarget) -> [Pick; LANES] {
        let active = self.exec();
        let mut picks = [Pick::Zero; LANES];
        match *how {
            Permutation::Fixed(mut shuffle) | Permutation::Row(mut shuffle, _) => {
                if let (Pattern::Row { selectors, .. }, Permutation::Row(_, [low, high])) = (&mut shuffle.pattern, how)
                {
                    *selectors = self.read_uniform(low) | self.read_uniform(high) << 32;
                }
                lanes_of(active).for_each(|lane| picks[lane] = shuffle.pick(lane, active, subtarget.wave_size));
            }
            Permutation::ByRule(shuffle, sources) => {
                let [first, second] = sources.map(|source| {
                    let mut values = [0; LANES];
                    self.read(&source, &mut values);
                    values
                });
                for lane in lanes_of(active) {
                    picks[lane] =
                        shuffle.with_operands([first[lane], second[lane]]).pick(lane, active, subtarget.wave_size);
                }
            }
            Permutation::Pull { address, offset, .. } | Permutation::Push { address, offset } => {
                let addresses = self.vector(address);
                for lane in lanes_of(active) {
                    let other = lanes::addressed(u64::from(addresses[lane]).wrapping_add(offset), lane, subtarget);
                    match how {
                        Permutation::Push { .. } => picks[other] = Pick::Lane(lane),
                        Permutation::Pull { fi: true, .. } => picks[lane] = Pick::Lane(other),
                        _ if active >> other & 1 == 1 => picks[lane] = Pick::Lane(other),
                        _ => {}
                    }
                }
            }
        }
        picks
    }

    pub(super) fn permlane_swap(&mut self, pair: [usize; 2], span: usize) {
        let before = pair.map(|index| *self.vector(index));
        for (register, index) in pair.into_iter().enumerate() {
            for lane in lanes_of(self.exec()) {
                let (from_register, from_lane) = lanes::swapped(register, lane, span);
                self.vector(index)[lane] = before[from_register][from_lane];
            }
        }
    }

    /// MFMA and WMMA, which ignore EXEC.
    pub(super) fn multiply_matrices(&mut self, matrix: &Matrix, result: usize, sources: &[Source]) {
        let operands = sources.iter().zip(&matrix.operands).map(|(source, own)| self.dwords(source, own.registers));
        let operands: Vec<_> = operands.collect();
        for (index, sums) in (result..).zip(matrix.run(&operands)) {
            let register = self.vector(index);
            register.iter_mut().zip(sums).for_each(|(lane, sum)| *lane = *lane & matrix.kept_bits | sum);
        }
    }

    /// The registers of an operand. A value that all lanes share fills each of its elements.
    fn dwords(&mut self, source: &Source, count: usize) -> Vec<Register> {
        if let Location::Vgpr(first) = source.location {
            return (first..first + count).map(|index| *self.vector(index)).collect();
        }
        let repeated = self.read_uniform(source) * (u64::MAX / source.ty.mask());
        (0..count).map(|index| [(repeated >> (32 * (index % 2))) as u32; LANES]).collect()
    }
}
