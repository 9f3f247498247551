//! Finds a register that is used before a wait has covered its load.
//!
//! The emulator completes a load at once, so a missing `s_waitcnt` changes no value there. This check keeps a scoreboard
//! instead. Each memory instruction gets the next number of its queue, and each half of a register remembers the load that
//! writes it. A wait for at most N in flight retires all of a queue but its last N.
//!
//! ```text
//! global_load_dword v0, …    ; vector memory #1
//! global_load_dword v1, …    ; vector memory #2
//! s_waitcnt vmcnt(1)         ; retires #1
//! v_add_u32 v2, v0, v1       ; v0 is there, but v1 is still in flight: a fault
//! ```
//!
//! Vector memory and LDS each return in order. Scalar loads do not, nor do gfx9's flat ones, so only a wait for 0 covers
//! them. A flat load needs a wait on each counter whose memory one of its lanes goes to. Only loaded registers are
//! checked: not stores, nor the data of a load to LDS.

use std::rc::Rc;

use gcndbg_isa::{
    Access, Control, Counter, CrossLane, Halves, Inst, MemoryOp, RegisterRange, Role, Semantics, Space, Subtarget,
    feature,
};

use crate::emulator::addresses::is_in_lds;
use crate::emulator::registers::{SGPRS, VECTOR_REGISTERS, vector_index};
use crate::emulator::{Instruction, Observer, Wave};
use crate::ops::lanes_of;
use crate::runtime::stop::Stop;

const HALVES: [Halves; 2] = [Halves::LO, Halves::HI];

pub struct WaitcntCheck {
    subtarget: Subtarget,
    /// For each wave of the workgroup.
    scoreboards: Vec<Scoreboard>,
}

/// The kinds of instruction that are counted apart. Some share a counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vmem,
    Lds,
    Smem,
    /// Flat accesses that go to vector memory, where those keep no order.
    FlatVmem,
    /// Those that go to LDS.
    FlatLds,
}

const QUEUES: usize = 5;

#[derive(Default)]
struct Scoreboard {
    /// By queue, how many instructions have been issued, and how many of those are known to be complete.
    issued: [u64; QUEUES],
    retired: [u64; QUEUES],
    /// The last load into each half of each register, by its [`slot`].
    loads: Vec<[Option<Rc<Load>>; 2]>,
}

struct Load {
    /// The queues through which its data arrives.
    queues: &'static [Queue],
    /// By queue, how many instructions had been issued with it.
    numbers: [u64; QUEUES],
    lanes: u64,
    label: Rc<str>,
}

/// A register that is used while a load into it is in flight on a queue.
struct EarlyUse<'a> {
    register: RegisterRange,
    load: &'a Load,
    queue: Queue,
}

impl WaitcntCheck {
    pub fn new(subtarget: Subtarget) -> Self {
        Self { subtarget, scoreboards: Vec::new() }
    }
}

impl Observer for WaitcntCheck {
    fn begin_workgroup(&mut self) {
        self.scoreboards.clear();
    }

    fn before(&mut self, instruction: &Instruction, wave: &Wave) -> Result<(), Stop> {
        let subtarget = &self.subtarget;
        if self.scoreboards.len() <= wave.number {
            self.scoreboards.resize_with(wave.number + 1, Scoreboard::default);
        }
        let scoreboard = &mut self.scoreboards[wave.number];
        let inst = &instruction.inst;
        let result_queues = result_queues(inst, wave, subtarget);
        let lanes = wave.registers.exec();
        if scoreboard.issued != scoreboard.retired {
            let accesses = instruction.accesses_under(wave.indexing(&instruction.operation), subtarget);
            let may_follow = |load: &Load| match result_queues {
                _ if load.queues != result_queues => false,
                [Queue::Vmem] => subtarget.has(feature::VMEM_WRITES_IN_ORDER) || load.lanes & lanes == 0,
                [Queue::Lds] => true,
                _ => false,
            };
            let is_valu = matches!(inst.opcode.semantics, Semantics::Valu(_) | Semantics::Swap(_));
            let writes_whole = is_valu && subtarget.has(feature::D16_WRITES_WHOLE_VGPR);
            let also_written = if writes_whole { Halves::all() } else { Halves::empty() };
            let early = scoreboard
                .in_flight(&accesses.uses, Halves::empty(), |_| false)
                .or_else(|| scoreboard.in_flight(&accesses.defs, also_written, may_follow));
            if let Some(EarlyUse { register, load, queue }) = early {
                return Err(Stop::Fault(format!(
                    "{} uses {register} before a wait on {} covers its load at {}",
                    instruction.label,
                    queue.counter(subtarget),
                    load.label
                )));
            }
        }
        for &(counter, left) in &inst.modifiers.waits {
            Queue::counted_by(counter).iter().for_each(|&queue| scoreboard.wait(queue, left.into()));
        }
        for &queue in counting_queues(inst, result_queues, subtarget) {
            scoreboard.issue(queue, subtarget);
        }
        if !result_queues.is_empty() && !instruction.accesses.defs.is_empty() {
            let label = Rc::clone(&instruction.label);
            let load = Load { queues: result_queues, numbers: scoreboard.issued, lanes, label };
            scoreboard.expect(&instruction.accesses.defs, &Rc::new(load));
        }
        Ok(())
    }

    fn lose_sight(&mut self, wave: &Wave) {
        if let Some(scoreboard) = self.scoreboards.get_mut(wave.number) {
            scoreboard.retired = scoreboard.issued;
        }
    }
}

/// The queues on which an instruction counts, given its [`result_queues`].
fn counting_queues(inst: &Inst, result_queues: &'static [Queue], subtarget: &Subtarget) -> &'static [Queue] {
    let Semantics::Memory(space, op) = inst.opcode.semantics else { return result_queues };
    let is_store = match op {
        MemoryOp::Store(_) | MemoryOp::StoreD16(..) => true,
        MemoryOp::Atomic(..) => inst.operand(Role::Dst).is_none(),
        // To count one that the hardware does not could only hide a missing wait, and never invent one.
        _ => matches!(
            op,
            MemoryOp::CacheControl(gcndbg_isa::CacheOp::WriteBack | gcndbg_isa::CacheOp::WriteBackAndInvalidate)
        ),
    };
    let counts_apart = is_store && subtarget.has(feature::VSCNT);
    match space {
        Space::Flat if counts_apart => &[Queue::Lds],
        Space::Flat if subtarget.has(feature::FLAT_COUNTS_IN_ORDER) => &[Queue::Vmem, Queue::Lds],
        Space::Global | Space::Scratch | Space::Buffer if counts_apart => &[],
        _ => result_queues,
    }
}

/// The queues through which an instruction's result arrives, or would if it had one.
fn result_queues(inst: &Inst, wave: &Wave, subtarget: &Subtarget) -> &'static [Queue] {
    match inst.opcode.semantics {
        Semantics::CrossLane(CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute)
        | Semantics::Memory(Space::Lds, _) => &[Queue::Lds],
        Semantics::Memory(Space::Scalar | Space::ScalarBuffer, _)
        | Semantics::Control(Control::ReadUnpredictable(_)) => &[Queue::Smem],
        Semantics::Memory(Space::Flat, _) => flat_queues(inst, wave, subtarget),
        Semantics::Memory(..) => &[Queue::Vmem],
        _ => &[],
    }
}

/// The queues of the memories that the lanes of a flat access go to.
fn flat_queues(inst: &Inst, wave: &Wave, subtarget: &Subtarget) -> &'static [Queue] {
    let keeps_order = subtarget.tgsplit || !subtarget.has(feature::FLAT_NEEDS_WAIT_FOR_ZERO);
    let both: &[Queue] = if keeps_order { &[Queue::Vmem, Queue::Lds] } else { &[Queue::FlatVmem, Queue::FlatLds] };
    let Some(vaddr) = inst.registers(Role::Vaddr) else { return both };
    let address =
        |lane| wave.registers.in_lane(vaddr, lane).rfold(0, |address, dword| address << 32 | u64::from(dword));
    let active = wave.registers.exec();
    match lanes_of(active).map(address).filter(|&address| is_in_lds(address)).count() {
        0 => &both[..1],
        in_lds if in_lds == active.count_ones() as usize => &both[1..],
        _ => both,
    }
}

impl Queue {
    fn counted_by(counter: Counter) -> &'static [Self] {
        match counter {
            Counter::Vmcnt | Counter::Loadcnt => &[Self::Vmem, Self::FlatVmem],
            Counter::Lgkmcnt => &[Self::Lds, Self::Smem, Self::FlatLds],
            Counter::Dscnt => &[Self::Lds],
            Counter::Kmcnt => &[Self::Smem],
            Counter::Vscnt | Counter::Storecnt | Counter::Expcnt | Counter::Samplecnt | Counter::Bvhcnt => &[],
        }
    }

    fn counter(self, subtarget: &Subtarget) -> Counter {
        match (self, subtarget.has(feature::SPLIT_COUNTERS)) {
            (Self::Vmem | Self::FlatVmem, false) => Counter::Vmcnt,
            (Self::Lds | Self::Smem | Self::FlatLds, false) => Counter::Lgkmcnt,
            (Self::Vmem | Self::FlatVmem, true) => Counter::Loadcnt,
            (Self::Lds | Self::FlatLds, true) => Counter::Dscnt,
            (Self::Smem, true) => Counter::Kmcnt,
        }
    }

    fn keeps_order(self) -> bool {
        matches!(self, Self::Vmem | Self::Lds)
    }

    /// The most that its counter holds.
    fn capacity(self, subtarget: &Subtarget) -> u64 {
        let has_six_bits = if self == Self::Vmem { feature::GFX9_UP } else { feature::GFX10_UP };
        if subtarget.has(has_six_bits) { 63 } else { 15 }
    }
}

impl Scoreboard {
    /// With a full counter, the hardware first waits for the oldest.
    fn issue(&mut self, queue: Queue, subtarget: &Subtarget) {
        self.issued[queue as usize] += 1;
        self.wait(queue, queue.capacity(subtarget));
    }

    /// Waits until at most `left` are in flight.
    fn wait(&mut self, queue: Queue, left: u64) {
        if left == 0 || queue.keeps_order() {
            let retired = &mut self.retired[queue as usize];
            *retired = self.issued[queue as usize].saturating_sub(left).max(*retired);
        }
    }

    /// Marks registers as the destination of a load.
    fn expect(&mut self, destinations: &[Access], load: &Rc<Load>) {
        for access in destinations {
            for slot in access.registers.each().filter_map(slot) {
                self.loads.resize(self.loads.len().max(slot + 1), [None, None]);
                for (half, own) in HALVES.into_iter().zip(&mut self.loads[slot]) {
                    if access.halves.contains(half) {
                        *own = Some(Rc::clone(load));
                    }
                }
            }
        }
    }

    /// The first of some registers whose load is in flight, and is not `excused`. Against a load from vector
    /// memory, the halves `also` count in each.
    #[inline]
    fn in_flight(&self, accesses: &[Access], also: Halves, excused: impl Fn(&Load) -> bool) -> Option<EarlyUse<'_>> {
        for access in accesses {
            for register in access.registers.each() {
                let Some(loads) = slot(register).and_then(|slot| self.loads.get(slot)) else { continue };
                for (half, load) in HALVES.into_iter().zip(loads) {
                    if let Some(load) = load
                        && let Some(queue) = self.pending_queue(load)
                        && (access.halves.contains(half) || (queue == Queue::Vmem && also.contains(half)))
                        && !excused(load)
                    {
                        return Some(EarlyUse { register, load, queue });
                    }
                }
            }
        }
        None
    }

    /// A queue on which no wait has yet covered the load.
    #[inline]
    fn pending_queue(&self, load: &Load) -> Option<Queue> {
        load.queues.iter().copied().find(|&queue| load.numbers[queue as usize] > self.retired[queue as usize])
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
