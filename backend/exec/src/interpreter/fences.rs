//! What the IR itself does to order the accesses on either side of each barrier.
//!
//! The [race detector](super::memory::race) takes a bare barrier to order all, since much code has worked so. But a barrier
//! only holds waves back. It takes a fence or a wait to complete their accesses. So where the code races across a barrier,
//! this record says whether the IR has asked for anything else.

use gcndbg_isa::{Counter, Inst, Subtarget, feature};

use super::code::Site;
use super::read::atomics::Atomicity;

/// An instruction that completes accesses, or marks them for a later one.
#[derive(Debug, Clone, Copy)]
pub enum Sync {
    Fence(Atomicity),
    /// A wait, with how many accesses of LDS, stores to vector memory and loads to LDS it leaves in flight.
    Wait {
        lds: Option<u32>,
        vmem: Option<u32>,
        copies: Option<u32>,
    },
    /// A load to LDS. No fence covers an async one.
    Copy {
        is_async: bool,
    },
    /// A tensor copy in either direction, and a wait that leaves so many of those in flight.
    TensorCopy,
    WaitForTensors(u32),
    AsyncMark,
    /// Waits for the async loads before all marks but so many.
    WaitForMark(usize),
}

/// What any wave has left open at one barrier.
#[derive(Debug, Clone, Copy)]
pub struct Barrier {
    pub site: Site,
    pub lds: Release,
    pub global: Release,
    /// Whether a wave loads from global memory after it with no acquire.
    pub lacks_acquire: bool,
    /// How many loads to LDS each wave is sure to have completed.
    pub copies_done: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    #[default]
    Done,
    /// By a fence that orders only within an address space, for which LLVM takes LDS to need no wait.
    OneAddressSpace,
    Missing,
}

/// The record of a run.
#[derive(Default)]
pub struct Fences {
    /// In the order in which a workgroup passes them.
    pub barriers: Vec<Barrier>,
    /// The fewest loads to LDS that a wave has completed at its end, of the waves with async ones.
    pub async_copies_done: Option<u32>,
    /// Whether a wave has arrived at a named barrier or at one in LDS. Those have no record.
    pub has_other_barriers: bool,
}

/// What one wave has left open so far.
#[derive(Default)]
pub struct OpenAccesses {
    lds: Release,
    global: Release,
    /// Whether it has passed a barrier since its last acquire of global memory.
    needs_acquire: bool,
    copies: u32,
    copies_done: u32,
    has_async_copies: bool,
    /// How many of its copies are of tensors. Those keep no order with the others, so a mixture is never known to be done.
    tensor_copies: u32,
    /// How many loads to LDS came before each mark.
    marks: Vec<u32>,
}

impl Sync {
    /// What an instruction of assembly does, if it is a wait on counters.
    pub fn of_wait(text: &str, subtarget: &Subtarget) -> Option<Self> {
        let waits = Inst::read(text, subtarget, &|_| None).ok()?.modifiers.waits;
        let left =
            |counters: &[Counter]| waits.iter().find(|(counter, _)| counters.contains(counter)).map(|(_, left)| *left);
        let vmem = if subtarget.has(feature::VSCNT) {
            left(&[Counter::Vscnt, Counter::Storecnt])
        } else {
            left(&[Counter::Vmcnt])
        };
        let copies = left(&[Counter::Vmcnt, Counter::Asynccnt]);
        (!waits.is_empty()).then_some(Self::Wait { lds: left(&[Counter::Lgkmcnt, Counter::Dscnt]), vmem, copies })
    }
}

impl OpenAccesses {
    pub fn pass_barrier(&mut self) {
        self.needs_acquire = true;
    }

    pub fn touch_lds(&mut self) {
        self.lds = Release::Missing;
    }

    pub fn write_global(&mut self) {
        self.global = Release::Missing;
    }

    pub fn sync(&mut self, sync: Sync) {
        match sync {
            Sync::Fence(fence) => self.fence(fence),
            Sync::Wait { lds, vmem, copies } => {
                if lds == Some(0) {
                    self.lds = Release::Done;
                }
                if vmem == Some(0) {
                    self.global = Release::Done;
                }
                self.complete_copies(self.copies.saturating_sub(copies.unwrap_or(u32::MAX)));
            }
            Sync::Copy { is_async } => {
                self.copies += 1;
                self.has_async_copies |= is_async;
            }
            Sync::TensorCopy => {
                self.sync(Sync::Copy { is_async: true });
                self.tensor_copies += 1;
            }
            Sync::WaitForTensors(left) if self.tensor_copies == self.copies => {
                self.copies_done = self.copies_done.max(self.copies.saturating_sub(left));
            }
            Sync::WaitForTensors(_) => {}
            Sync::AsyncMark => self.marks.push(self.copies),
            Sync::WaitForMark(left) => self.complete_copies(self.marks.iter().rev().nth(left).copied().unwrap_or(0)),
        }
    }

    fn fence(&mut self, fence: Atomicity) {
        self.needs_acquire &= !(fence.ordering.acquires() && fence.orders_global);
        if !fence.ordering.releases() {
            return;
        }
        if fence.orders_global {
            self.global = Release::Done;
        }
        if fence.orders_lds {
            self.lds = self.lds.min(if fence.is_one_address_space { Release::OneAddressSpace } else { Release::Done });
        }
        if fence.orders_lds && !self.has_async_copies {
            self.complete_copies(self.copies);
        }
    }

    fn complete_copies(&mut self, count: u32) {
        if self.tensor_copies == 0 {
            self.copies_done = self.copies_done.max(count);
        }
    }
}

impl Fences {
    /// A wave signals the barrier with this number, counted from 0.
    pub fn signal(&mut self, number: u64, site: Site, open: &OpenAccesses) {
        let OpenAccesses { lds, global, copies_done, .. } = *open;
        match self.barriers.get_mut(number as usize) {
            Some(barrier) => {
                barrier.lds = barrier.lds.max(lds);
                barrier.global = barrier.global.max(global);
                barrier.copies_done = barrier.copies_done.min(copies_done);
            }
            None => self.barriers.push(Barrier { site, lds, global, lacks_acquire: false, copies_done }),
        }
    }

    /// A wave that has passed so many barriers loads from global memory.
    pub fn read_global(&mut self, passed: u64, open: &OpenAccesses) {
        if open.needs_acquire
            && let Some(barrier) = self.barriers.get_mut(passed as usize - 1)
        {
            barrier.lacks_acquire = true;
        }
    }

    pub fn end(&mut self, open: &OpenAccesses) {
        if open.has_async_copies {
            self.async_copies_done = Some(self.async_copies_done.unwrap_or(u32::MAX).min(open.copies_done));
        }
    }
}
