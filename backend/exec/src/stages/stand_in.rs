//! Runs an instruction on registers that stand in for its operands.
//!
//! Where a scalar operand differs between the lanes, the instruction runs once for each of its values.

use super::action::{Location, StandIn};
use super::storage::{Words, in_lane, uniform};
use crate::emulator::instruction::{Operation, Part, Place};
use crate::emulator::registers::{EXEC, Registers, VCC};
use crate::emulator::wave::Machine;
use crate::ops::{LANES, lanes_of};
use crate::runtime::dispatch::Stop;

impl StandIn {
    fn is_vector(&self) -> bool {
        matches!(self.register.location, Location::Register(Place::Vector(_)))
    }
}

impl Machine<'_, '_> {
    /// Returns whether the wave's turn is over.
    pub(super) fn run_spelled(&mut self, operation: &Operation, stand_ins: &[StandIn]) -> Result<bool, Stop> {
        let parts = if let Operation::Scalar { parts, .. } = operation { &parts[..] } else { &[] };
        let writes_scc = parts.iter().any(|part| part.flag == Some(Place::Scc) || part.results[0].place == Place::Scc);
        if stand_ins.is_empty() {
            self.activation().scc_lanes.take_if(|_| writes_scc);
            return self.execute(operation);
        }
        let reads_scc =
            parts.iter().any(|Part { sources, .. }| sources.iter().any(|source| source.place == Place::Scc));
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
        Ok(false)
    }

    /// The stage has its own numbered registers, and shares the special ones.
    fn swap_stage(&mut self) {
        let (subtarget, wave) = (&self.kernel.subtarget, &mut *self.wave);
        let stage = wave.stage.get_or_insert_with(|| Box::new(Registers::dirty(self.dirt.into(), subtarget)));
        stage.scalars[VCC..].copy_from_slice(&wave.registers.scalars[VCC..]);
        (stage.scc, stage.mode) = (wave.registers.scc, wave.registers.mode);
        std::mem::swap(&mut wave.registers, stage);
    }

    /// Replaces the values of the results. Returns the lanes in which SCC ends up set.
    fn run_in_groups(
        &mut self,
        operation: &Operation,
        stand_ins: &[StandIn],
        values: &mut [Words],
        scc_lanes: Option<u64>,
    ) -> Result<u64, Stop> {
        let (lanes, vcc) = (self.lanes(), self.wave.registers.wide_scalar(VCC, 64));
        let is_per_lane = matches!(operation, Operation::Vector { .. } | Operation::Transfer(_));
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
            let registers = &mut self.wave.registers;
            registers.scc = own_scc(lead).unwrap_or(registers.scc);
            let is_narrowed = group != lanes && is_per_lane;
            if is_narrowed {
                registers.set_scalar(EXEC, 64, group);
            }
            self.execute(operation)?;
            let registers = &mut self.wave.registers;
            registers.wait_for_all();
            scc |= if registers.scc { group } else { 0 };
            if is_narrowed {
                merged_vcc = merged_vcc & !group | registers.wide_scalar(VCC, 64) & group;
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
