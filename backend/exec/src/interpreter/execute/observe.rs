//! Tells the run's coverage, and its follower and its ledger if it has those, what the wave does.

use gcndbg_passes::ir::{Opcode, Type};

use super::Interpreter;
use crate::interpreter::code::Reg;
use crate::interpreter::coverage::{Goal, Outcome};
use crate::interpreter::follower::{Follower, Place, compared_type};
use crate::interpreter::memory::ObjectOffset;
use crate::interpreter::path::TermId;
use crate::interpreter::shadow::{LaneValue, Propagation};
use crate::layout::{self, Leaf};
use crate::ops::alu::Alu;
use crate::ops::{lanes_of, mask_where};
use crate::runtime::dispatch::SHARED_APERTURE;

impl Interpreter<'_, '_> {
    /// Notes what an operation has found, if it is a comparison.
    #[inline]
    pub fn note_outcomes(&mut self, alu: &Alu, propagation: &Propagation, [a, b, _]: &[Reg; 3], result: Reg) {
        if compared_type(alu, propagation).is_none() {
            return;
        }
        let item = self.wave.last_active_item();
        let width = self.wave.width;
        let frame = self.wave.frame();
        let holds = mask_where(&frame.get(result).lanes[..width], |bit| bit != 0);
        let [a, b] = [a, b].map(|reg| &frame.get(*reg).lanes);
        let is_tie = lanes_of(frame.active).any(|lane| a[lane] == b[lane]);
        let outcomes = [
            (Outcome::True, frame.active & holds != 0),
            (Outcome::False, frame.active & !holds != 0),
            (Outcome::Tie, is_tie),
        ];
        for (outcome, is_met) in outcomes {
            let goal = Goal::Compared { compare: self.site, step: frame.step as u32, outcome };
            self.memory.coverage.note(goal, is_met, item);
        }
    }

    /// Calls `act` if the followed work-item is in an active lane.
    #[inline]
    pub fn follow<T>(&mut self, act: impl FnOnce(&mut Follower, Place) -> T) -> Option<T> {
        let follower = self.memory.follower.as_mut()?;
        let lane = follower.item.0.checked_sub(self.wave.item(0).0)? as usize;
        let frame = self.wave.frames.last()?;
        if lane >= self.wave.width || frame.active >> lane & 1 == 0 || follower.is_full() {
            return None;
        }
        let depth = self.wave.frames.len() - 1;
        Some(act(follower, Place { frame, depth, lane, site: self.site, workgroup_id: self.wave.group.id }))
    }

    #[inline]
    pub fn is_followed(&self, lane: usize) -> bool {
        self.memory.follower.as_ref().is_some_and(|follower| follower.item == self.wave.item(lane))
    }

    /// The term of the bits that the followed work-item has loaded.
    pub fn follow_load(&mut self, from: ObjectOffset, leaf: &Leaf, bits: u64, is_generated: bool) -> Option<TermId> {
        let address = self.memory.address_of(from);
        self.follow(|follower, _| follower.load(address, leaf, bits, is_generated)).flatten()
    }

    pub fn follow_store(&mut self, to: ObjectOffset, leaf: &Leaf, term: Option<TermId>) {
        let address = self.memory.address_of(to);
        self.follow(|follower, _| follower.store(address, leaf.bytes(), term));
    }

    /// Enters an instruction's result and its operands in the ledger.
    pub fn enter_values(&mut self, opcode: Opcode, values: &[(Vec<Reg>, Type)]) {
        let group = self.wave.group.number;
        let Some(ledger) = self.memory.ledger.as_mut().filter(|ledger| ledger.group == group) else { return };
        let wave = self.wave.first / self.kernel.subtarget.wave_size;
        let frame = self.wave.frame();
        let scalars = |(regs, ty): &(Vec<Reg>, Type)| {
            let leaves = layout::leaves(ty).unwrap_or_default();
            regs.iter().zip(leaves).map(|(reg, leaf)| (frame.get(*reg), leaf.ty)).collect()
        };
        ledger.computed(wave, frame.active, opcode, &values.iter().map(scalars).collect::<Vec<_>>());
    }

    /// Enters one lane's access in the ledger. `stored` is `None` for a load.
    #[inline]
    pub fn enter_access(&mut self, at: ObjectOffset, leaf: &Leaf, lane: usize, stored: Option<LaneValue>) {
        if self.memory.ledger.as_ref().is_none_or(|ledger| ledger.group != self.wave.group.number) {
            return;
        }
        let base = self.memory.object(at).base;
        let address = self.memory.address_of(at);
        let Some(ledger) = &mut self.memory.ledger else { return };
        ledger.lds_objects.extend((base >> 32 == SHARED_APERTURE >> 32).then_some(base));
        ledger.accessed(self.wave.item(lane), address, leaf.bytes(), stored);
    }
}
