//! Runs an instruction on registers that stand in for its operands.
//!
//! Where a scalar operand differs between the lanes, the instruction runs once for each of its values.

use gcndbg_isa::sgpr::{EXEC, VCC};

use super::action::{Location, StandIn};
use super::run::Runner;
use super::storage::{Words, in_lane, uniform};
use crate::emulator::operation::{Location as Register, Operation, Part};
use crate::emulator::registers::Registers;
use crate::emulator::{Exception, Flow};
use crate::ops::{LANES, lanes_of};

impl StandIn {
    fn is_vector(&self) -> bool {
        matches!(self.register.location, Location::Register(Register::Vgpr(_)))
    }
}

impl Runner<'_, '_, '_> {
    pub(super) fn run_on_stand_ins(&mut self, operation: &Operation, stand_ins: &[StandIn]) -> Result<Flow, Exception> {
        let parts = if let Operation::Salu { parts, .. } = operation { &parts[..] } else { &[] };
        let writes_scc =
            parts.iter().any(|part| part.flag == Some(Register::Scc) || part.results[0].location == Register::Scc);
        if stand_ins.is_empty() {
            self.activation().scc_lanes.take_if(|_| writes_scc);
            return self.machine.execute(operation);
        }
        let reads_scc =
            parts.iter().any(|Part { sources, .. }| sources.iter().any(|source| source.location == Register::Scc));
        let scc_lanes = self.activation().scc_lanes.filter(|_| reads_scc);
        let mut values: Vec<_> = stand_ins.iter().map(|each| self.read(&each.own)).collect();

        self.swap_stage();
        let outcome = self.run_in_groups(operation, stand_ins, &mut values, scc_lanes);
        self.swap_stage();
        let scc = outcome?;
        if writes_scc {
            self.set_scc(scc);
        }
        for (each, words) in stand_ins.iter().zip(values).filter(|(each, _)| each.is_result) {
            self.write(&each.own, words, each.is_vector());
        }
        Ok(Flow::Next)
    }

    /// The stage has its own numbered registers, and shares the special ones.
    fn swap_stage(&mut self) {
        let registers = &mut self.machine.wave.registers;
        let stage = self
            .state
            .stand_ins
            .get_or_insert_with(|| Registers::with_garbage(self.dirt.into(), registers.wave_size).into());
        stage.sgprs[VCC..].copy_from_slice(&registers.sgprs[VCC..]);
        stage.scc = registers.scc;
        stage.mode = registers.mode;
        std::mem::swap(registers, stage);
    }

    /// Replaces the values of the results. Returns the lanes in which SCC ends up set.
    fn run_in_groups(
        &mut self,
        operation: &Operation,
        stand_ins: &[StandIn],
        values: &mut [Words],
        scc_lanes: Option<u64>,
    ) -> Result<u64, Exception> {
        let (lanes, vcc) = (self.lanes(), self.machine.wave.registers.scalar(VCC, 64));
        let is_per_lane = matches!(operation, Operation::Valu { .. } | Operation::Vmem(_));
        let scalar_sources: Vec<_> = stand_ins
            .iter()
            .zip(&*values)
            .filter(|(each, _)| !each.is_vector() && !each.is_result)
            .map(|(each, words)| (each, words.clone()))
            .collect();
        for (each, words) in stand_ins.iter().zip(&*values).filter(|(each, _)| each.is_vector()) {
            self.write(&each.register, words.clone(), true);
        }
        let (mut left, mut scc, mut merged_vcc) = (lanes, 0, vcc);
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
            for (each, value) in stand_ins.iter().zip(&mut *values).filter(|(each, _)| each.is_result) {
                let new = self.read(&each.register);
                if each.is_vector() || left == lanes {
                    *value = new;
                } else if is_per_lane {
                    *value = uniform(in_lane(value, 0) | in_lane(&new, 0));
                } else {
                    value
                        .iter_mut()
                        .zip(new)
                        .for_each(|(word, new)| lanes_of(group).for_each(|lane| word[lane] = new[lane]));
                }
            }
            left &= !group;
        }
        Ok(scc)
    }
}
