//! Runs the micro-ops of [named barriers and of barriers in LDS](crate::runtime::barriers).

use gcndbg_isa::NamedBarrierOp;

use super::{Interpreter, Wave};
use crate::interpreter::code::Reg;
use crate::interpreter::findings::Problem;
use crate::interpreter::memory::ObjectOffset;
use crate::interpreter::program::flat;
use crate::layout::{LOCAL, NAMED_BARRIER_BYTES};
use crate::ops::{atomic, lanes_of};
use crate::runtime::barriers::{LDS_BARRIER_BYTES, NULL_BARRIER, Participant};

impl Interpreter<'_, '_> {
    /// A barrier goes by the address of its variable. Returns whether the wave's turn is over.
    pub(super) fn named_barrier(&mut self, op: NamedBarrierOp, barrier: Reg, members: Reg) -> bool {
        let lane = self.frame().active.trailing_zeros() as usize;
        let barrier = self.decide(barrier, lane, "as its barrier");
        let members = self.decide(members, lane, "as its number of members");
        if op.names_its_barrier() && barrier != NULL_BARRIER {
            // That is to make the run undefined if it is no variable's.
            self.memory.locate(flat(barrier, LOCAL), NAMED_BARRIER_BYTES as usize, true, &self.accessor(lane));
        }
        let participant = self.wave.as_participant(self.clock.tick(), self.kernel.subtarget.wave_size);
        self.barriers.named(op, barrier, members, participant);
        self.note_arrival(lane);
        op == NamedBarrierOp::Wait
    }

    pub(super) fn arrive_in_lds(&mut self, barrier: Reg, count: Reg) {
        self.workspace.effort += self.wave.width as u64;
        for lane in lanes_of(self.frame().active) {
            let accessor = self.accessor(lane);
            let address = self.pointer(barrier, LOCAL, LDS_BARRIER_BYTES, true, &accessor);
            let count = self.decide(count, lane, "as its count");
            if let Some(barrier) = self.memory.locate(address, LDS_BARRIER_BYTES as usize, true, &accessor) {
                self.arrive_at(barrier, count, lane);
            }
        }
    }

    pub(super) fn arrive_at(&mut self, barrier: ObjectOffset, count: u64, lane: usize) {
        let old = self.memory.contents(barrier, LDS_BARRIER_BYTES as usize);
        self.memory.findings.require_defined(old, self.site, self.wave.item(lane), "in its barrier");
        let new = atomic::arrive_at_barrier(old.bits, count);
        self.memory.set_barrier(barrier, new);
        let participant = self.wave.as_participant(self.clock.tick(), self.kernel.subtarget.wave_size);
        let completes = atomic::completes_phase(old.bits, new);
        self.barriers.arrive_in_lds(self.memory.address_of(barrier), completes, &participant);
        self.note_arrival(lane);
    }

    fn note_arrival(&mut self, lane: usize) {
        self.memory.fences.has_other_barriers = true;
        if std::mem::take(&mut self.barriers.depend_on_order) {
            self.leave_phase_open(lane);
        }
    }

    pub(super) fn leave_phase_open(&mut self, lane: usize) {
        let words = "may belong to another phase of its barrier, if the waves run in another order";
        self.memory.findings.open_choice(self.site, self.wave.item(lane), || Problem::Other(words.into()));
    }
}

impl Wave<'_> {
    fn as_participant(&mut self, time: u32, wave_size: usize) -> Participant<'_> {
        Participant { wave: self.first / wave_size, time, progress: &mut self.progress }
    }
}
