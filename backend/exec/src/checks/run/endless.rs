//! Proves that a loop never ends, from the scalar registers that steer it.
//!
//! Take a matmul whose counter is never advanced. Its sums and pointers change on each trip, so the wave never comes back to
//! an earlier state. But its branch reads only the counter.
//!
//! So each trip is followed from a taken branch to the same branch. A scalar register *varies* if it has differed between
//! trips, or comes from memory, from a vector instruction or from one that varies. If a trip's branches read none that
//! varies, and it leaves no more varying than it began with, each later trip goes the same way. A loop that a vector
//! comparison ends is never proven endless.

use fixedbitset::FixedBitSet;
use gcndbg_isa::{Access, Condition, Value, sgpr};
use rustc_hash::FxHashMap;

use crate::emulator::operation::Operation;
use crate::emulator::{Instruction, Observer, Wave};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::stop::Stop;

/// SCC counts as one more scalar register.
const SCC: usize = sgpr::COUNT;

#[derive(Default)]
pub struct EndlessLoops {
    /// The trips that each wave is on, by the number of the line with their branch.
    waves: FxHashMap<usize, FxHashMap<usize, Trip>>,
}

struct Trip {
    values_at_start: Vec<u32>,
    varying_at_start: FixedBitSet,
    varying: FixedBitSet,
}

impl Observer for EndlessLoops {
    fn begin_workgroup(&mut self) {
        self.waves.clear();
    }

    fn before(&mut self, instruction: &Instruction, wave: &Wave) -> Result<(), Stop> {
        let trips = self.waves.entry(wave.number).or_default();
        trips.retain(|_, trip| trip.follow(instruction));
        let (Operation::Branch { condition, .. }, Some(line)) = (&instruction.operation, instruction.line_number)
        else {
            return Ok(());
        };
        if !condition.is_none_or(|condition| wave.meets(condition)) {
            return Ok(());
        }
        let values = scalar_values(wave);
        let varying = match trips.remove(&line) {
            Some(trip) => trip.varying_after(&values).ok_or_else(|| never_ends(instruction))?,
            None => FixedBitSet::with_capacity(SCC + 1),
        };
        trips.insert(line, Trip { values_at_start: values, varying_at_start: varying.clone(), varying });
        Ok(())
    }
}

impl Trip {
    /// Takes an instruction into account. Returns whether the way so far has been the same on any trip.
    fn follow(&mut self, instruction: &Instruction) -> bool {
        let reads_scc = matches!(
            instruction.operation,
            Operation::Branch { condition: Some(Condition::Scc0 | Condition::Scc1), .. }
        );
        let has_scc = |as_def: bool| {
            instruction
                .inst
                .operands
                .iter()
                .any(|operand| operand.value == Value::Scc && operand.role.is_def() == as_def)
        };
        let mut read = scalars(&instruction.accesses.uses).chain((reads_scc || has_scc(false)).then_some(SCC));
        let reads_varying = read.any(|register| self.varying[register]);
        let result_varies = match &instruction.operation {
            Operation::Branch { .. } | Operation::Jump { .. } if reads_varying => return false,
            Operation::Salu { indexed, .. } if !indexed.is_empty() => return false,
            Operation::SetMode { .. } | Operation::SetModeAndVgprMsbs { .. } | Operation::SetGprIdx { .. } => {
                return false;
            }
            Operation::Salu { .. } | Operation::Jump { .. } => reads_varying,
            _ => true,
        };
        for register in scalars(&instruction.accesses.defs).chain(has_scc(true).then_some(SCC)) {
            self.varying.set(register, result_varies);
        }
        true
    }

    /// What varies at the start of the next trip, which has these values. `None` if that is nothing new.
    fn varying_after(mut self, values: &[u32]) -> Option<FixedBitSet> {
        self.varying.extend((0..=SCC).filter(|&register| values[register] != self.values_at_start[register]));
        let is_settled = self.varying.is_subset(&self.varying_at_start);
        self.varying.union_with(&self.varying_at_start);
        (!is_settled).then_some(self.varying)
    }
}

fn scalars(accesses: &[Access]) -> impl Iterator<Item = usize> {
    let ranges = accesses.iter().map(|access| access.registers).filter(|range| range.is_scalar());
    ranges.flat_map(|range| range.first..(range.first + range.count).min(SCC))
}

fn scalar_values(wave: &Wave) -> Vec<u32> {
    wave.registers.sgprs[..SCC].iter().copied().chain([wave.registers.scc.into()]).collect()
}

fn never_ends(branch: &Instruction) -> Stop {
    let text = format!(
        "{} is in a loop that never ends, though the IR does: the registers that steer it repeat",
        branch.label
    );
    Finding::new(FindingKind::Hang, [branch.line_number], text).into()
}
