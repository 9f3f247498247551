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
//! Vector memory and LDS each return in order. Scalar loads do not, so only a wait for 0 covers them. Only loaded
//! registers are checked: not stores, nor the data of a load to LDS.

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

/// The kinds of instruction that are counted apart. Before gfx12, the last two share `lgkmcnt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Queue {
    Vmem,
    Lds,
    Smem,
}

#[derive(Default)]
struct Scoreboard {
    /// By queue, how many instructions have been issued, and how many of those are known to be complete.
    issued: [u64; 3],
    retired: [u64; 3],
    /// The last load into each half of each register, by its [`slot`].
    loads: Vec<[Option<Load>; 2]>,
}

#[derive(Clone)]
struct Load {
    queue: Queue,
    /// Its number there, counted from 1.
    number: u64,
    label: Rc<str>,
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
        let result_queue = result_queue(inst, wave);
        if scoreboard.issued != scoreboard.retired {
            let accesses = instruction.accesses_under(wave.indexing(&instruction.operation), subtarget);
            // A load may follow one of its own queue into a register, if that queue keeps its order.
            let in_order_with = result_queue.filter(|&queue| queue != Queue::Smem);
            let early = scoreboard
                .in_flight(&accesses.uses, None)
                .or_else(|| scoreboard.in_flight(&accesses.defs, in_order_with));
            if let Some((register, load)) = early {
                return Err(Stop::Fault(format!(
                    "{} uses {register} before a wait on {} covers its load at {}",
                    instruction.label,
                    load.queue.counter(subtarget),
                    load.label
                )));
            }
        }
        for &(counter, left) in &inst.modifiers.waits {
            Queue::counted_by(counter).iter().for_each(|&queue| scoreboard.wait(queue, left.into()));
        }
        for &queue in queues(inst, subtarget) {
            scoreboard.issue(queue, subtarget);
        }
        if let Some(queue) = result_queue {
            scoreboard.expect(&instruction.accesses.defs, queue, &instruction.label);
        }
        Ok(())
    }

    fn lose_sight(&mut self, wave: &Wave) {
        if let Some(scoreboard) = self.scoreboards.get_mut(wave.number) {
            scoreboard.retired = scoreboard.issued;
        }
    }
}

/// The queues on which an instruction counts.
fn queues(inst: &Inst, subtarget: &Subtarget) -> &'static [Queue] {
    let (space, op) = match inst.opcode.semantics {
        Semantics::CrossLane(CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute) => {
            return &[Queue::Lds];
        }
        Semantics::Control(Control::ReadUnpredictable(_)) => return &[Queue::Smem],
        Semantics::Memory(space, op) => (space, op),
        _ => return &[],
    };
    let is_store = match op {
        MemoryOp::Store(_) | MemoryOp::StoreD16(..) => true,
        MemoryOp::Atomic(..) => inst.operand(Role::Dst).is_none(),
        // To count one that the hardware does not could only hide a missing wait, and never invent one.
        _ => false,
    };
    let counts_apart = is_store && subtarget.has(feature::VSCNT);
    match space {
        Space::Scalar | Space::ScalarBuffer => &[Queue::Smem],
        Space::Lds => &[Queue::Lds],
        Space::Flat if counts_apart => &[Queue::Lds],
        Space::Flat => &[Queue::Vmem, Queue::Lds],
        Space::Global | Space::Scratch | Space::Buffer if counts_apart => &[],
        Space::Global | Space::Scratch | Space::Buffer => &[Queue::Vmem],
    }
}

/// The queue through which an instruction's result arrives, if it arrives later.
fn result_queue(inst: &Inst, wave: &Wave) -> Option<Queue> {
    match inst.opcode.semantics {
        Semantics::CrossLane(CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute)
        | Semantics::Memory(Space::Lds, _) => Some(Queue::Lds),
        Semantics::Memory(Space::Scalar | Space::ScalarBuffer, _)
        | Semantics::Control(Control::ReadUnpredictable(_)) => Some(Queue::Smem),
        Semantics::Memory(Space::Flat, _) => {
            let vaddr = inst.registers(Role::Vaddr)?;
            let address =
                |lane| wave.registers.in_lane(vaddr, lane).rfold(0, |address, dword| address << 32 | u64::from(dword));
            let reaches_lds = lanes_of(wave.registers.exec()).map(address).any(is_in_lds);
            Some(if reaches_lds { Queue::Lds } else { Queue::Vmem })
        }
        Semantics::Memory(..) => Some(Queue::Vmem),
        _ => None,
    }
}

impl Queue {
    fn counted_by(counter: Counter) -> &'static [Self] {
        match counter {
            Counter::Vmcnt | Counter::Loadcnt => &[Self::Vmem],
            Counter::Lgkmcnt => &[Self::Lds, Self::Smem],
            Counter::Dscnt => &[Self::Lds],
            Counter::Kmcnt => &[Self::Smem],
            Counter::Vscnt | Counter::Storecnt | Counter::Expcnt | Counter::Samplecnt | Counter::Bvhcnt => &[],
        }
    }

    fn counter(self, subtarget: &Subtarget) -> Counter {
        match (self, subtarget.has(feature::SPLIT_COUNTERS)) {
            (Self::Vmem, false) => Counter::Vmcnt,
            (Self::Lds | Self::Smem, false) => Counter::Lgkmcnt,
            (Self::Vmem, true) => Counter::Loadcnt,
            (Self::Lds, true) => Counter::Dscnt,
            (Self::Smem, true) => Counter::Kmcnt,
        }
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
        if left == 0 || queue != Queue::Smem {
            let retired = &mut self.retired[queue as usize];
            *retired = self.issued[queue as usize].saturating_sub(left).max(*retired);
        }
    }

    /// Marks registers as the destination of the instruction that was last issued on the queue.
    fn expect(&mut self, destinations: &[Access], queue: Queue, label: &Rc<str>) {
        let load = Load { queue, number: self.issued[queue as usize], label: Rc::clone(label) };
        for access in destinations {
            for slot in access.registers.each().filter_map(slot) {
                self.loads.resize(self.loads.len().max(slot + 1), [None, None]);
                for (half, own) in HALVES.into_iter().zip(&mut self.loads[slot]) {
                    if access.halves.contains(half) {
                        *own = Some(load.clone());
                    }
                }
            }
        }
    }

    /// The first of some registers whose load is in flight, unless it is on the queue `except`.
    #[inline]
    fn in_flight(&self, accesses: &[Access], except: Option<Queue>) -> Option<(RegisterRange, &Load)> {
        for access in accesses {
            for register in access.registers.each() {
                let Some(loads) = slot(register).and_then(|slot| self.loads.get(slot)) else { continue };
                for (half, load) in HALVES.into_iter().zip(loads) {
                    if let Some(load) = load
                        && load.number > self.retired[load.queue as usize]
                        && access.halves.contains(half)
                        && Some(load.queue) != except
                    {
                        return Some((register, load));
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
