//! Runs an instruction on placeholder registers: its operands are copied into them, and its results out of them.
//!
//! The placeholders have a register file of their own, so they overwrite none of the wave's registers.
//! Where a scalar operand differs between the lanes, the instruction runs once for each of its values.

use gcndbg_isa::sgpr::{EXEC, VCC};

use super::action::{Location, Placeholder};
use super::run::Runner;
use super::storage::{Words, in_lane, uniform};
use crate::emulator::operation::{Location as Register, Operation, Part};
use crate::emulator::registers::Registers;
use crate::emulator::{Exception, Flow};
use crate::ops::{LANES, lanes_of};

impl Placeholder {
    fn is_vector(&self) -> bool {
        matches!(self.register.location, Location::Register(Register::Vgpr(_)))
    }
}

impl Runner<'_, '_, '_> {
    pub(super) fn run_on_placeholders(
        &mut self,
        operation: &Operation,
        placeholders: &[Placeholder],
    ) -> Result<Flow, Exception> {
        let parts = if let Operation::Salu { parts, .. } = operation { &parts[..] } else { &[] };
        let writes_scc =
            parts.iter().any(|part| part.flag == Some(Register::Scc) || part.results[0].location == Register::Scc);
        if placeholders.is_empty() {
            if writes_scc {
                self.activation().scc_lanes = None;
            }
            return self.machine.execute(operation);
        }
        let reads_scc =
            parts.iter().any(|Part { sources, .. }| sources.iter().any(|source| source.location == Register::Scc));
        let scc_lanes = if reads_scc { self.activation().scc_lanes } else { None };
        let mut values: Vec<_> = placeholders.iter().map(|each| self.read(&each.own)).collect();

        self.swap_register_files();
        let outcome = self.run_in_groups(operation, placeholders, &mut values, scc_lanes);
        self.swap_register_files();
        let scc = outcome?;
        if writes_scc {
            self.set_scc(scc);
        }
        for (each, words) in placeholders.iter().zip(values).filter(|(each, _)| each.is_result) {
            self.write(&each.own, words, each.is_vector());
        }
        Ok(Flow::Next)
    }

    /// Swaps the wave's numbered registers with the placeholders'. The special ones are shared.
    fn swap_register_files(&mut self) {
        let registers = &mut self.machine.wave.registers;
        let other = self
            .state
            .placeholders
            .get_or_insert_with(|| Registers::with_garbage(self.garbage.into(), registers.wave_size).into());
        other.sgprs[VCC..].copy_from_slice(&registers.sgprs[VCC..]);
        other.scc = registers.scc;
        other.mode = registers.mode;
        other.ib_sts2 = registers.ib_sts2;
        std::mem::swap(registers, other);
    }

    /// Runs the operation once for each group of lanes that agree in its scalar sources. Replaces the values of the results.
    /// Returns the lanes in which SCC ends up set.
    fn run_in_groups(
        &mut self,
        operation: &Operation,
        placeholders: &[Placeholder],
        values: &mut [Words],
        scc_lanes: Option<u64>,
    ) -> Result<u64, Exception> {
        let lanes = self.lanes();
        let vcc = self.machine.wave.registers.scalar(VCC, 64);
        let is_per_lane = matches!(operation, Operation::Valu { .. } | Operation::Vmem(_));
        let scalar_sources: Vec<_> = placeholders
            .iter()
            .zip(&*values)
            .filter(|(each, _)| !each.is_vector() && !each.is_result)
            .map(|(each, words)| (each, words.clone()))
            .collect();
        for (each, words) in placeholders.iter().zip(&*values).filter(|(each, _)| each.is_vector()) {
            self.write(&each.register, words.clone(), true);
        }
        let mut left = lanes;
        let mut scc = 0;
        let mut merged_vcc = vcc;
        while left != 0 {
            let lead = left.trailing_zeros() as usize;
            let own_scc = |lane: usize| scc_lanes.map(|mask| mask >> lane & 1 == 1);
            let agrees = |&lane: &usize| {
                own_scc(lane) == own_scc(lead)
                    && scalar_sources.iter().flat_map(|(_, words)| words).all(|word| word[lane] == word[lead])
            };
            let group = lanes_of(left).filter(agrees).fold(0, |group, lane| group | 1 << lane);
            for (each, words) in &scalar_sources {
                self.write(&each.register, words.iter().map(|word| [word[lead]; LANES]).collect(), true);
            }
            let registers = &mut self.machine.wave.registers;
            registers.scc = own_scc(lead).unwrap_or(registers.scc);
            // A vector instruction runs under the group's EXEC, and only the group's bits of VCC are taken from it.
            let is_narrowed = group != lanes && is_per_lane;
            if is_narrowed {
                registers.set_scalar(EXEC, 64, group);
            }
            self.machine.execute(operation)?;
            let registers = &mut self.machine.wave.registers;
            scc |= if registers.scc { group } else { 0 };
            if is_narrowed {
                merged_vcc = merged_vcc & !group | registers.scalar(VCC, 64) & group;
                registers.set_scalar(VCC, 64, if left == group { merged_vcc } else { vcc });
                registers.set_scalar(EXEC, 64, lanes);
            }
            for (each, value) in placeholders.iter().zip(&mut *values).filter(|(each, _)| each.is_result) {
                let new = self.read(&each.register);
                if each.is_vector() || left == lanes {
                    *value = new;
                } else if is_per_lane {
                    // A scalar result of a vector instruction is a lane mask, to which each group adds its bits.
                    *value = uniform(in_lane(value, 0) | in_lane(&new, 0));
                } else {
                    for (word, new) in value.iter_mut().zip(new) {
                        lanes_of(group).for_each(|lane| word[lane] = new[lane]);
                    }
                }
            }
            left &= !group;
        }
        Ok(scc)
    }
}
