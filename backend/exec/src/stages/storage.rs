//! Reads and writes the operands of a staged function.

use super::action::{Location, Operand, Typed};
use super::run::Runner;
use crate::emulator::launch_state::scratch_base;
use crate::emulator::operation;
use crate::emulator::registers::Registers;
use crate::ops::buffer::Resource;
use crate::ops::matrix::Register;
use crate::ops::{LANES, lanes_of, ones};
use crate::runtime::call::convention::STACK_POINTER;

/// The dwords of a value, each for every lane.
pub type Words = Vec<Register>;

/// The kinds of cell, by what a write does to the lanes that are not active.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellKind {
    /// They keep their values.
    Vector,
    /// They get the value too, if there is only one.
    Scalar,
    /// A lane mask, in which they keep their bits.
    Mask,
    /// A node, which is a scalar or a vector as its instruction makes it.
    Node,
}

/// One call of a staged function.
#[derive(Default)]
pub struct Activation {
    pub function: usize,
    /// The cells get their garbage when they are first used.
    pub cells: Vec<Words>,
    /// Where its own stack objects begin in a lane's memory, and where its caller's arguments do.
    pub frame: u64,
    pub incoming: u64,
    pub return_address: u64,
    /// The caller's registers, where the code does not save them yet.
    pub saved: Option<Registers>,
    /// What EXEC becomes when the block is left.
    pub next_exec: Option<u64>,
    /// The lanes in which SCC is set, while that differs between them.
    pub scc_lanes: Option<u64>,
}

pub fn uniform(bits: u64) -> Words {
    vec![[bits as u32; LANES], [(bits >> 32) as u32; LANES]]
}

pub fn in_lane(words: &[Register], lane: usize) -> u64 {
    words.iter().take(2).rfold(0, |bits, word| bits << 32 | u64::from(word[lane]))
}

/// Whether a value differs between some lanes.
pub fn is_divergent(words: &[Register], lanes: u64) -> bool {
    let lead = lanes.trailing_zeros() as usize;
    words.iter().any(|word| lanes_of(lanes).any(|lane| word[lane] != word[lead]))
}

impl Runner<'_, '_, '_> {
    pub(super) fn activation(&mut self) -> &mut Activation {
        self.state.activations.last_mut().expect("a staged function begins with Enter")
    }

    /// The active lanes. Scalar work goes on when there are none, and the first lane then stands for all.
    pub(super) fn lanes(&self) -> u64 {
        self.machine.wave.registers.exec().max(1)
    }

    /// What the stack pointer counts for one byte of a lane. Without flat scratch, it counts the bytes of a whole wave.
    pub(super) fn stack_scale(&self) -> u64 {
        if self.machine.subtarget.flat_scratch { 1 } else { self.machine.subtarget.wave_size as u64 }
    }

    fn cell(&mut self, index: usize, words: usize) -> &mut Words {
        let garbage = self.garbage;
        let cell = &mut self.activation().cells[index];
        cell.resize(cell.len().max(words), [garbage; LANES]);
        cell
    }

    pub(super) fn read(&mut self, operand: &Operand) -> Words {
        let first = operand.at as usize / 32;
        let end = (operand.at + operand.bits).div_ceil(32) as usize;
        let shift = operand.at % 32;
        let from = |all: Words| (first..end).map(|index| all.get(index).copied().unwrap_or([0; LANES])).collect();
        let mut words: Words = match &operand.location {
            Location::Cell(index) => self.cell(*index, end)[first..end].into(),
            Location::Register(operation::Location::Vgpr(start)) => {
                (first..end).map(|index| *self.machine.wave.registers.vector(start + index)).collect()
            }
            Location::Register(operation::Location::Sgpr(start)) => {
                (first..end).map(|index| [self.machine.wave.registers.sgprs[start + index]; LANES]).collect()
            }
            Location::Constant(words) => from(words.iter().map(|&word| [word; LANES]).collect()),
            Location::Scc { as_mask } => {
                let all = if self.machine.wave.registers.scc { u64::MAX } else { 0 };
                let mask = self.activation().scc_lanes.unwrap_or(all);
                from(if *as_mask { uniform(mask) } else { vec![std::array::from_fn(|lane| (mask >> lane & 1) as u32)] })
            }
            Location::Frame(offset) => from(uniform(self.activation().frame.wrapping_add_signed(*offset))),
            Location::Incoming(offset) => from(uniform(self.activation().incoming.wrapping_add_signed(*offset))),
            Location::StackTop => {
                from(uniform(u64::from(self.machine.wave.registers.sgprs[STACK_POINTER]) / self.stack_scale()))
            }
            Location::ScratchResource => from(
                Resource::for_scratch(scratch_base(self.machine.wave.number), &self.machine.subtarget)
                    .map(|word| [word; LANES])
                    .into(),
            ),
            Location::Garbage | Location::Register(_) => vec![[self.garbage; LANES]; end - first],
        };
        if shift != 0 {
            for index in 0..words.len() {
                words[index] = std::array::from_fn(|lane| (in_lane(&words[index..], lane) >> shift) as u32);
            }
            words.truncate(operand.bits.div_ceil(32) as usize);
        }
        words
    }

    /// Reads a value that is the same in all lanes, such as a lane mask.
    pub(super) fn read_scalar(&mut self, operand: &Operand) -> u64 {
        in_lane(&self.read(operand), self.lanes().trailing_zeros() as usize) & ones(operand.bits.min(64))
    }

    /// Reads a value at the width of its type. Of a mask, each lane gets its own bit.
    pub(super) fn read_typed(&mut self, value: &Typed) -> Words {
        let mut words = self.read(&value.operand);
        if value.is_mask() {
            return vec![std::array::from_fn(|lane| (in_lane(&words, lane) >> lane & 1) as u32)];
        }
        words.resize(crate::layout::bits(&value.ty).div_ceil(32) as usize, [self.garbage; LANES]);
        words
    }

    pub(super) fn write_typed(&mut self, value: &Typed, words: Words) {
        let mask = || lanes_of(self.lanes()).fold(0, |mask, lane| mask | u64::from(words[0][lane] & 1) << lane);
        self.write(&value.operand, if value.is_mask() { uniform(mask()) } else { words }, false);
    }

    /// Writes the lanes that the kind of the operand says. With `all_lanes`, the words have the inactive lanes' values too.
    pub(super) fn write(&mut self, operand: &Operand, mut words: Words, all_lanes: bool) {
        let exec = self.machine.wave.registers.exec();
        let lanes = self.lanes();
        let lead = lanes.trailing_zeros() as usize;
        words.truncate(operand.bits.div_ceil(32) as usize);
        let function = self.function();
        let kind = match operand.location {
            Location::Cell(index) => function.cells[index],
            Location::Register(operation::Location::Vgpr(_)) => CellKind::Vector,
            _ => CellKind::Scalar,
        };
        let scalar_may_vary = function.scalars_may_vary && !matches!(operand.location, Location::Register(_));
        let written = match kind {
            CellKind::Vector | CellKind::Node if all_lanes => u64::MAX,
            CellKind::Vector => exec,
            CellKind::Node if is_divergent(&words, lanes) => lanes,
            CellKind::Scalar if scalar_may_vary && is_divergent(&words, lanes) => lanes,
            CellKind::Node | CellKind::Scalar | CellKind::Mask => {
                words.iter_mut().for_each(|word| *word = [word[lead]; LANES]);
                u64::MAX
            }
        };
        if let Location::Scc { as_mask } = operand.location {
            let is_set =
                |lane: usize| if as_mask { in_lane(&words, lane) >> lane & 1 == 1 } else { in_lane(&words, lane) != 0 };
            return self.set_scc(lanes_of(lanes).filter(|&lane| is_set(lane)).fold(0, |mask, lane| mask | 1 << lane));
        }
        let first = operand.at as usize / 32;
        let shift = operand.at % 32;
        for (index, new) in words.iter().enumerate() {
            let field = match kind {
                CellKind::Mask => exec.unbounded_shr(32 * index as u32) as u32,
                _ => (ones((operand.bits - 32 * index as u32).min(32)) << shift) as u32,
            };
            let merged = |old: u32, lane: usize| old & !field | new[lane] << shift & field;
            let merge = |old: &mut Register| for_each_lane(written, |lane| old[lane] = merged(old[lane], lane));
            match operand.location {
                Location::Cell(cell) => merge(&mut self.cell(cell, first + index + 1)[first + index]),
                Location::Register(operation::Location::Vgpr(start)) => {
                    merge(self.machine.wave.registers.vector(start + first + index))
                }
                Location::Register(operation::Location::Sgpr(start)) => {
                    let sgpr = &mut self.machine.wave.registers.sgprs[start + first + index];
                    *sgpr = merged(*sgpr, lead);
                }
                _ => {}
            }
        }
    }

    pub(super) fn set_scc(&mut self, lanes: u64) {
        let varies = lanes != 0 && lanes != self.lanes();
        self.machine.wave.registers.scc = lanes != 0;
        self.activation().scc_lanes = varies.then_some(lanes);
    }
}

/// Mostly the lanes are the first few, and then this is a loop that vectorizes.
fn for_each_lane(lanes: u64, visit: impl FnMut(usize)) {
    let are_the_first = lanes.wrapping_add(1) & lanes == 0;
    if are_the_first { (0..lanes.count_ones() as usize).for_each(visit) } else { lanes_of(lanes).for_each(visit) }
}
