//! Keeps the records of [fences](crate::interpreter::fences) and of [orderings](crate::interpreter::orderings).

use crate::interpreter::code::{Access, AccessKind, Target};
use crate::interpreter::execute::Interpreter;
use crate::interpreter::fences::Sync;
use crate::interpreter::memory::ObjectOffset;
use crate::interpreter::memory::object::ObjectKind;
use crate::interpreter::orderings::GlobalAccess;
use crate::layout::{FLAT, GLOBAL};
use crate::runtime::attributes;
use crate::runtime::dispatch::{Allocation, SHARED_APERTURE};

impl Interpreter<'_, '_> {
    pub fn sync(&mut self, sync: Sync) {
        self.wave.open.sync(sync);
        let Sync::Fence(fence) = sync else { return };
        for lane in [0, self.wave.width - 1] {
            if self.is_ordered(lane)
                && self.frame().active >> lane & 1 == 1
                && let Some(history) = self.memory.demands.of(self.wave.item(lane))
            {
                history.fence(fence, self.site);
            }
        }
    }

    /// Returns whether the wave's turn is over.
    pub fn barrier(&mut self, signals: bool, waits: bool) -> bool {
        if signals {
            self.memory.fences.signal(self.wave.progress.signalled, self.site, &self.wave.open);
        }
        if waits {
            self.wave.open.pass_barrier();
        }
        let is_turn_over = self.wave.progress.barrier(signals, waits);
        if self.wave.progress.has_signalled_twice() {
            self.leave_phase_open(0);
        }
        is_turn_over
    }

    /// Notes one lane's access, of which `access` tells more unless it is a part of a `memcpy`.
    #[inline]
    pub(super) fn note_access(&mut self, place: ObjectOffset, lane: usize, writes: bool, access: Option<&Access>) {
        let object = self.memory.object(place);
        if matches!(object.kind, ObjectKind::Stack(_) | ObjectKind::Segment | ObjectKind::Hostcall) {
            return;
        }
        // The libraries synchronize in ways of their own, and rely on a wave's lockstep.
        self.wave.acquired |= matches!(object.kind, ObjectKind::LibraryState);
        if object.base >= SHARED_APERTURE {
            if !access.is_some_and(|access| access.is_copy_to_lds) {
                self.wave.open.touch_lds();
            }
            return;
        }
        if writes {
            self.wave.open.write_global();
        } else {
            self.memory.fences.read_global(self.wave.progress.awaited, &self.wave.open);
        }
        if self.is_ordered(lane) {
            self.note_global_access(place, lane, writes, access);
        }
    }

    fn note_global_access(&mut self, place: ObjectOffset, lane: usize, writes: bool, access: Option<&Access>) {
        let object = self.memory.object(place);
        let is_unaliased = match object.kind {
            ObjectKind::Visible(Allocation::Argument(index)) => {
                let parameters = &self.program.function(self.kernel.index).attributes.parameters;
                self.kernel.call.is_some() || attributes::has_keyword(&parameters[index], "noalias")
            }
            _ => !object.writable,
        };
        let is_plain = access
            .is_some_and(|access| matches!(access.target, Target::Pointer(_, GLOBAL | FLAT)) && !access.is_invariant);
        let access = GlobalAccess {
            place,
            site: self.site,
            reads: access.map_or(!writes, |access| !matches!(access.kind, AccessKind::Store)),
            writes,
            atomicity: access.and_then(|access| access.atomicity),
            is_invariant: is_unaliased || !is_plain,
        };
        if let Some(history) = self.memory.demands.of(self.wave.item(lane)) {
            history.access(&access);
        }
    }

    /// Whether orderings are worked out for a lane. Programs mostly pick the first or the last to speak for a wave.
    #[inline]
    fn is_ordered(&self, lane: usize) -> bool {
        self.program.has_orderings && (lane == 0 || lane == self.wave.width - 1)
    }
}
