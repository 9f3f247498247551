//! Runs one wave's instructions.

use std::collections::BTreeSet;

use gcndbg_passes::ir::Type;

use super::Loaded;
use super::alu::{Alu, read_uniform, write_scalar};
use super::instruction::{Condition, Operation, Permutation, Place, Source};
use super::memory::Memory;
use super::registers::{BOTH, Counter, M0, Name, Registers, VCC};
use crate::interpreter::Calculator;
use crate::ops::lanes::{self, Pattern, Pick};
use crate::ops::matrix::{Matrix, Register};
use crate::ops::{LANES, lanes_of};
use crate::runtime::dispatch::{Item, Progress, Stop, Workgroup};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::stages::{Activation, physical_bits};
use crate::trace::{Seen, Sighting, Subject};

pub struct Wave {
    pub registers: Registers,
    pub next: usize,
    pub first: Item,
    pub progress: Progress,
    /// The operands that `s_set_gpr_idx_on` has made relative.
    pub indexed: u8,
    pub group: Workgroup,
    /// That of its first work-item within the workgroup.
    pub index: usize,
    // The rest is for drafts.
    pub activations: Vec<Activation>,
    /// The registers that stand in for operands.
    pub stage: Option<Box<Registers>>,
    /// The instruction under way, if it is watched.
    pub noted: Option<Sighting>,
}

impl Wave {
    pub fn item(&self, lane: usize) -> Item {
        Item(self.first.0 + lane as u32)
    }
}

/// A run in progress, with the wave whose turn it is.
pub struct Machine<'a, 'b> {
    pub loaded: &'a Loaded<'a>,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub memory: &'b mut Memory<'a>,
    pub alu: &'b mut Alu,
    pub assumptions: &'b mut BTreeSet<&'static str>,
    pub wave: &'b mut Wave,
    pub current: usize,
    pub calculator: &'b mut Option<Calculator<'a>>,
    /// What the bits that a draft leaves open get.
    pub dirt: u32,
}

impl Machine<'_, '_> {
    /// Runs until the wave ends or waits at a barrier, or for at most `limit` instructions. Adds those to `steps`.
    pub fn run(&mut self, code: &mut super::Decoded, limit: u64, steps: &mut u64) -> Result<(), Stop> {
        for _ in 0..limit {
            let (loaded, next) = (self.loaded, self.wave.next);
            let done = if let Some((action, _)) = loaded.drafts.action(next) {
                (self.current, self.wave.next) = (next, next + 1);
                self.act(action)
            } else {
                let Some(operation) = code.fetch(loaded, next, self.wave.registers.exec() != 0) else {
                    return Err(self.fault("is the last before the code runs off its end"));
                };
                (self.current, self.wave.next) = (next, next + 1);
                let done = self.execute(operation);
                if let Some(lane) = self.memory.watch.lane(self.wave.first, self.wave.registers.exec()) {
                    self.note_first_operand(lane);
                }
                done
            };
            *steps += 1;
            if let Some((name, load)) = self.wave.registers.early_use.get() {
                let counter = match (load.counter, self.kernel.subtarget.generation() as u8 + 6) {
                    (Counter::Vector, 12..) => "loadcnt",
                    (Counter::Local, 12..) => "dscnt",
                    (Counter::Scalar, 12..) => "kmcnt",
                    (Counter::Vector, _) => "vmcnt",
                    _ => "lgkmcnt",
                };
                let load = self.loaded.describe(load.instruction as usize);
                return Err(self.fault(&format!("uses {name} before a wait on {counter} covers its load at {load}")));
            }
            if done? {
                break;
            }
        }
        Ok(())
    }

    /// That is the result, where there is one.
    fn note_first_operand(&mut self, lane: usize) {
        let (line, registers) = (self.loaded.line(self.current), &mut self.wave.registers);
        let Some((mnemonic, operands)) = line.text.split_once(' ') else { return };
        let stores = mnemonic.contains("store") || mnemonic.contains("ds_write");
        let operand = operands
            .split([',', ' '])
            .filter(|word| !word.is_empty())
            .nth(usize::from(stores && !mnemonic.starts_with("buffer")));
        let Some((place, bits)) = operand.and_then(physical_bits) else { return };
        let word = |index| match place {
            Place::Vector(first) => registers.vector_mut(first + index)[lane],
            Place::Scalar(first) => registers.scalars[first + index],
            _ => 0,
        };
        let results = vec![Seen::of_words((0..bits as usize / 32).map(word), Type::Integer(bits))];
        self.memory.watch.sightings.push(Sighting {
            subject: Subject::Line(line.number),
            results,
            operands: Vec::new(),
        });
    }

    pub fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Scc => self.wave.registers.scc,
            Condition::Vcc => self.wave.registers.wide_scalar(VCC, self.kernel.subtarget.wave_size as u32) != 0,
            Condition::Exec => self.wave.registers.exec() != 0,
        }
    }

    pub fn jump(&mut self, address: u64) -> Result<(), Stop> {
        let (image, drafts) = (self.loaded.image, &self.loaded.drafts);
        let next = image.instruction_at(address).map(|index| drafts.in_place_of(index)).or(drafts.action_at(address));
        self.wave.next =
            next.ok_or_else(|| self.fault(&format!("jumps to {address:#x}, where there is no instruction")))?;
        Ok(())
    }

    pub fn fault(&self, what: &str) -> Stop {
        Stop::Fault(format!("{} {what}", self.loaded.describe(self.current)))
    }

    /// Returns whether the wave's turn is over.
    pub fn execute(&mut self, operation: &Operation) -> Result<bool, Stop> {
        let (wave, wave_size) = (&mut *self.wave, self.kernel.subtarget.wave_size);
        let registers = &mut wave.registers;
        match operation {
            Operation::Vector { parts, relative: 0 } => self.alu.run(registers, parts, false, (wave.indexed, 255)),
            Operation::Vector { parts, relative } => self.alu.run(registers, parts, false, (*relative, u32::MAX)),
            Operation::Scalar { parts, relative } => self.alu.run(registers, parts, true, (*relative, u32::MAX)),
            Operation::Transfer(transfer) => self.transfer(transfer)?,
            Operation::ScalarLoad { first, data, base, through_resource, offsets } => {
                self.scalar_load(*first, *data, *base, *through_resource, offsets)?
            }
            Operation::ReadLane { result, value, lane } => {
                let lane = lane.map_or(registers.exec().trailing_zeros().into(), |lane| read_uniform(registers, &lane));
                let value = registers.vector(*value, BOTH)[lane as usize % wave_size];
                write_scalar(registers, *result, 32, value.into());
            }
            Operation::WriteLane { result, value, lane } => {
                let [value, lane] = [value, lane].map(|source| read_uniform(registers, source));
                registers.vector(*result, BOTH)[lane as usize % wave_size] = value as u32;
            }
            Operation::Permute { result, value, how, through_lds } => self.permute(*result, *value, how, *through_lds),
            Operation::Swap { registers: pair, span } => {
                let (before, active) = (pair.map(|index| *registers.vector(index, BOTH)), registers.exec());
                for (register, lane) in (0..2).flat_map(|register| lanes_of(active).map(move |lane| (register, lane))) {
                    let (from, source) = lanes::swapped(register, lane, *span);
                    registers.vector_mut(pair[register])[lane] = before[from][source];
                }
            }
            Operation::Matrix { matrix, result, operands, scales } => {
                multiply(registers, matrix, *result, operands, scales)
            }
            Operation::Branch { target, condition } => {
                if condition.is_none_or(|(condition, wanted)| self.holds(condition) == wanted) {
                    self.wave.next = *target;
                }
            }
            Operation::Jump { target, link } => {
                let address = read_uniform(registers, target);
                link.iter().for_each(|&link| registers.set_scalar(link, 64, self.loaded.image.addresses[wave.next]));
                self.jump(address)?;
            }
            Operation::Wait(counts) => counts.iter().for_each(|&(counter, left)| registers.wait(counter, left)),
            Operation::Count(counter) => registers.issue(*counter),
            Operation::Barrier { signals, waits } => return Ok(wave.progress.barrier(*signals, *waits)),
            Operation::SetMode { first, width, value } => {
                let value = read_uniform(registers, value);
                registers.mode = registers.mode.with(gcndbg_isa::BitField::new(*first, *width), value as u32);
            }
            Operation::GetMode { first, width, result } => write_scalar(
                registers,
                *result,
                32,
                registers.mode.get(gcndbg_isa::BitField::new(*first, *width)).into(),
            ),
            Operation::Unpredictable { result, bits } => {
                let value = registers.dirt();
                write_scalar(registers, *result, *bits, value);
            }
            Operation::Index(operands, index) => {
                wave.indexed = *operands;
                if let Some(index) = index.map(|index| read_uniform(registers, &index) as u32) {
                    registers.scalars[M0] = registers.scalars[M0] & !0xf0ff | u32::from(*operands) << 12 | index & 255;
                }
            }
            Operation::End => {
                wave.progress.finished = true;
                return Ok(true);
            }
            Operation::Trap => return Err(self.fault("traps, where the IR does not")),
            Operation::Nothing => {}
            Operation::Unmodelled(what) => {
                return Err(Stop::Unmodelled(format!("{what}, which {} needs", self.loaded.describe(self.current))));
            }
        }
        Ok(false)
    }

    fn permute(&mut self, result: usize, value: usize, how: &Permutation, through_lds: bool) {
        let (subtarget, registers) = (&self.kernel.subtarget, &mut self.wave.registers);
        let (values, active) = (*registers.vector(value, BOTH), registers.exec());
        let mut picks = [Pick::Zero; LANES];
        match *how {
            Permutation::Fixed(mut shuffle) | Permutation::Row(mut shuffle, _) => {
                if let (Pattern::Row { selectors, .. }, Permutation::Row(_, [low, high])) = (&mut shuffle.pattern, how)
                {
                    *selectors = read_uniform(registers, low) | read_uniform(registers, high) << 32;
                }
                lanes_of(active).for_each(|lane| picks[lane] = shuffle.pick(lane, active, subtarget.wave_size));
            }
            Permutation::Pull { address, offset } | Permutation::Push { address, offset } => {
                let addresses = registers.vector(address, BOTH);
                for lane in lanes_of(active) {
                    let other = lanes::addressed(u64::from(addresses[lane]).wrapping_add(offset), lane, subtarget);
                    match how {
                        Permutation::Push { .. } => picks[other] = Pick::Lane(lane),
                        _ if active >> other & 1 == 1 => picks[lane] = Pick::Lane(other),
                        _ => {}
                    }
                }
            }
        }
        if through_lds {
            registers.issue(Counter::Local);
            registers.expect(Name::Vector(result), BOTH, Counter::Local, self.current);
        }
        let register = registers.vector(result, if through_lds { 0 } else { BOTH });
        for lane in lanes_of(active) {
            match picks[lane] {
                Pick::Lane(source) => register[lane] = values[source],
                Pick::Zero => register[lane] = 0,
                Pick::Keep => {}
            }
        }
    }
}

/// It ignores EXEC.
fn multiply(
    registers: &mut Registers,
    matrix: &Matrix,
    result: usize,
    operands: &[Source; 3],
    scales: &Option<[(Source, u32); 2]>,
) {
    let mut words = |source: &Source, count: usize| -> Vec<Register> {
        let word = |index: usize| match source.place {
            Place::Vector(first) => *registers.vector(first + index, BOTH),
            _ => [(read_uniform(registers, source) >> (32 * index as u32 % source.ty.bits())) as u32; LANES],
        };
        (0..count).map(word).collect()
    };
    let [a, b] = [0, 1].map(|side| words(&operands[side], matrix.input_registers(side)));
    let (c, scales) = (
        words(&operands[2], matrix.result_registers()),
        scales.map(|scales| scales.map(|(source, byte)| (words(&source, 1)[0], byte))),
    );
    (result..).zip(matrix.run([&a, &b, &c], scales)).for_each(|(index, sums)| *registers.vector(index, BOTH) = sums);
}
