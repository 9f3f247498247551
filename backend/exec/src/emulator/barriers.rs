//! Runs the instructions of barriers, and tells the observers of each arrival.

use gcndbg_isa::{BarrierId, BitField, NamedBarrierOp, sgpr};

use super::machine::{Exception, Flow, Machine};
use super::{TouchKind, Wave};
use crate::ops::atomic;
use crate::runtime::barriers::{LDS_BARRIER_BYTES, Participant};
use crate::runtime::finding::FindingKind;

// The fields of M0.
const ID: BitField = BitField::new(0, 5);
const MEMBERS: BitField = BitField::new(16, 7);

impl Machine<'_, '_> {
    /// Returns where the wave goes, and whether its signal is the first.
    pub(super) fn workgroup_barrier(&mut self, signals: bool, waits: bool) -> (Flow, bool) {
        let is_turn_over = self.wave.progress.barrier(signals, waits);
        let is_first = self.barriers.is_first_to_signal(&self.wave.progress);
        if signals {
            self.arrive(self.wave.progress.signalled);
        }
        (if is_turn_over { Flow::EndOfTurn } else { Flow::Next }, is_first)
    }

    /// `id` is `None` if it is in M0.
    pub(super) fn named_barrier(
        &mut self,
        op: NamedBarrierOp,
        id: Option<u64>,
        sets_scc: bool,
    ) -> Result<Flow, Exception> {
        let m0 = self.wave.registers.sgprs[sgpr::M0].into();
        let has_members = op == NamedBarrierOp::Init || (op == NamedBarrierOp::Signal && id.is_none());
        let members = if has_members { MEMBERS.get(m0) } else { 0 };
        let id = id.unwrap_or(ID.get(m0));
        if op.names_its_barrier() {
            self.check_named_barrier(id)?;
        }
        if op == NamedBarrierOp::Signal {
            self.arrive_elsewhere();
        }
        let scc = self.barriers.named(op, id, members, self.wave.as_participant());
        if sets_scc {
            self.wave.registers.scc = scc;
        }
        Ok(if op == NamedBarrierOp::Wait { Flow::EndOfTurn } else { Flow::Next })
    }

    /// Takes the stores of the last access, from this one on, as arrivals at barriers in LDS.
    pub(super) fn arrive_in_lds(&mut self, first_touch: usize) {
        self.arrive_elsewhere();
        for touch in &self.memory.traffic.touches[first_touch..] {
            if let TouchKind::Store { old, new } = touch.kind
                && touch.address.is_multiple_of(LDS_BARRIER_BYTES)
            {
                let completes = atomic::completes_phase(old.into(), new.into());
                self.barriers.arrive_in_lds(touch.address, completes, &self.wave.as_participant());
            }
        }
    }

    /// Lets the wave learn from the barriers in LDS that its last access has loaded.
    pub(super) fn poll(&mut self) {
        for touch in self.memory.traffic.touches.iter().filter(|touch| !touch.is_store()) {
            self.barriers.poll(touch.address, &mut self.wave.progress);
        }
    }

    /// Notes an arrival at a barrier other than the workgroup's, or the wave's end. Both count at the workgroup's next too.
    pub(super) fn arrive_elsewhere(&mut self) {
        self.arrive(self.wave.progress.signalled + 1);
        self.wave.arrivals += 1;
    }

    fn arrive(&mut self, barrier: u64) {
        self.observers.iter_mut().for_each(|observer| observer.arrived(self.wave, barrier));
    }

    fn check_named_barrier(&self, id: u64) -> Result<(), Exception> {
        if id > BarrierId::LAST_NAMED {
            return Err(Exception::unmodelled("an id in M0 that is no named barrier's"));
        }
        let kernel = self.emulator.kernel;
        match kernel.launch_state.descriptor.named_barriers().filter(|_| kernel.signature.call.is_none()) {
            Some(count) if id > count => {
                let words = format!("uses named barrier {id}, and the kernel's descriptor gives a workgroup {count}");
                Err(Exception::of_kind(FindingKind::Descriptor, words))
            }
            _ => Ok(()),
        }
    }
}

impl Wave {
    fn as_participant(&mut self) -> Participant<'_> {
        Participant { wave: self.number, time: self.arrivals, progress: &mut self.progress }
    }
}
