//! Finds a register that is used before a wait has covered its load.
//!
//! [`waits`](crate::checks::waits) does that for all ways through the code. A run also knows where a flat load goes, and
//! which register M0 picks.

use std::rc::Rc;

use gcndbg_isa::{Access, Halves, RegisterRange, Subtarget};

use super::in_flight::{InFlight, Issued};
use crate::checks::counters::{Queue, disturbs_other_half, early_use};
use crate::emulator::registers::{SGPRS, VECTOR_REGISTERS, vector_index};
use crate::emulator::{Instruction, Wave};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::stop::Stop;

const HALVES: [Halves; 2] = [Halves::LO, Halves::HI];

/// The last load into each half of each register of a wave, by its [`slot`].
#[derive(Default)]
pub struct Loads(Vec<[Option<Rc<Load>>; 2]>);

struct Load {
    issued: Issued,
    lanes: u64,
}

impl Loads {
    /// Fails if the instruction, which completes through `queues`, uses a register too early.
    #[inline]
    pub fn check(
        &self,
        instruction: &Instruction,
        queues: &[Queue],
        in_flight: &InFlight,
        wave: &Wave,
        subtarget: &Subtarget,
    ) -> Result<(), Stop> {
        if in_flight.is_empty() {
            return Ok(());
        }
        let accesses = instruction.accesses_under(wave.indexing(&instruction.operation), subtarget);
        let may_follow = |load: &Load| match queues {
            _ if load.issued.queues != queues => false,
            [Queue::Vmem] if load.lanes & wave.registers.exec() == 0 => true,
            [only] => only.writes_in_order(subtarget),
            _ => false,
        };
        let also = if disturbs_other_half(&instruction.inst, subtarget) { Halves::all() } else { Halves::empty() };
        let early = self
            .pending(&accesses.uses, Halves::empty(), in_flight, |_| false)
            .or_else(|| self.pending(&accesses.defs, also, in_flight, may_follow));
        let Some((register, load, queue)) = early else { return Ok(()) };
        let text = early_use(&instruction.label, register, queue.counter(subtarget), &load.label);
        Err(Finding::new(FindingKind::Wait, [load.line, instruction.line_number], text).into())
    }

    /// Marks the registers that a memory instruction is to write.
    pub fn expect(&mut self, instruction: &Instruction, issued: &Issued, wave: &Wave) {
        for access in &instruction.accesses.defs {
            let load = Rc::new(Load { issued: issued.clone(), lanes: wave.registers.exec() });
            for slot in access.registers.each().filter_map(slot) {
                self.0.resize(self.0.len().max(slot + 1), [None, None]);
                for (half, own) in HALVES.into_iter().zip(&mut self.0[slot]) {
                    if access.halves.contains(half) {
                        *own = Some(Rc::clone(&load));
                    }
                }
            }
        }
    }

    /// The first of some registers whose load is in flight and not `excused`, with that load and its queue. Against a
    /// load from vector memory, the halves `also` count in each.
    #[inline]
    fn pending(
        &self,
        accesses: &[Access],
        also: Halves,
        in_flight: &InFlight,
        excused: impl Fn(&Load) -> bool,
    ) -> Option<(RegisterRange, &Issued, Queue)> {
        for access in accesses {
            for register in access.registers.each() {
                let Some(loads) = slot(register).and_then(|slot| self.0.get(slot)) else { continue };
                for (half, load) in HALVES.into_iter().zip(loads) {
                    if let Some(load) = load
                        && let Some(queue) = in_flight.pending_queue(&load.issued)
                        && (access.halves.contains(half) || (queue == Queue::Vmem && also.contains(half)))
                        && !excused(load)
                    {
                        return Some((register, &load.issued, queue));
                    }
                }
            }
        }
        None
    }
}

/// A register's position among all, SGPRs first. M0 may have moved it out of its file.
#[inline]
fn slot(register: RegisterRange) -> Option<usize> {
    if register.is_scalar() {
        (register.first < SGPRS).then_some(register.first)
    } else {
        (vector_index(register) < VECTOR_REGISTERS).then(|| SGPRS + vector_index(register))
    }
}
