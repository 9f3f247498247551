//! What one wave has in flight. Each memory instruction gets the next number of its queues, and a wait retires numbers.
//!
//! ```text
//! global_load_dword v0, …    ; vector memory #1
//! global_load_dword v1, …    ; vector memory #2
//! s_waitcnt vmcnt(1)         ; retires #1, and leaves #2 in flight
//! ```

use std::rc::Rc;

use gcndbg_isa::{CachePolicy, Counter, Inst, MemoryOp, Role, Semantics, Space, Subtarget, feature};

use crate::checks::counters::Queue;
use crate::emulator::addresses::is_in_lds;
use crate::emulator::{Instruction, Wave};
use crate::ops::lanes_of;

/// By queue, how many instructions have been issued, and how many of those are known to be complete.
#[derive(Default)]
pub struct InFlight {
    issued: [u64; Queue::COUNT],
    retired: [u64; Queue::COUNT],
}

/// One execution of a memory instruction.
#[derive(Clone)]
pub struct Issued {
    pub label: Rc<str>,
    pub line: Option<usize>,
    pub op: Option<(Space, MemoryOp)>,
    pub policy: CachePolicy,
    /// Those through which it completes, and its number in each.
    pub queues: &'static [Queue],
    numbers: [u64; 2],
}

impl InFlight {
    pub fn is_empty(&self) -> bool {
        self.issued == self.retired
    }

    /// Does what an instruction waits for, and counts it if it completes through any `queues`.
    pub fn issue(
        &mut self,
        instruction: &Instruction,
        queues: &'static [Queue],
        subtarget: &Subtarget,
    ) -> Option<Issued> {
        let inst = &instruction.inst;
        for &(counter, left) in &inst.modifiers.waits {
            for &queue in Queue::counted_by(counter) {
                self.wait(queue, left.into());
            }
        }
        if queues.is_empty() {
            return None;
        }
        let counting = if subtarget.has(feature::FLAT_COUNTS_IN_ORDER) { Queue::of(inst, subtarget) } else { queues };
        for &queue in counting {
            self.issued[queue as usize] += 1;
            self.wait(queue, queue.capacity(subtarget));
        }
        Some(Issued {
            label: Rc::clone(&instruction.label),
            line: instruction.line_number,
            op: inst.memory_op(),
            policy: inst.modifiers.cache,
            queues,
            numbers: [0, queues.len() - 1].map(|position| self.issued[queues[position] as usize]),
        })
    }

    pub fn complete_all(&mut self) {
        self.retired = self.issued;
    }

    /// A queue on which no wait has yet covered the instruction.
    #[inline]
    pub fn pending_queue(&self, issued: &Issued) -> Option<Queue> {
        let mut numbered = issued.queues.iter().zip(issued.numbers);
        numbered.find(|&(&queue, number)| number > self.retired[queue as usize]).map(|(&queue, _)| queue)
    }

    fn wait(&mut self, queue: Queue, left: u64) {
        if left == 0 || queue.is_ordered() {
            let retired = &mut self.retired[queue as usize];
            *retired = self.issued[queue as usize].saturating_sub(left).max(*retired);
        }
    }
}

/// Follows a wave's counters for one who only wants to see them.
#[derive(Default)]
pub struct WaveCounters(InFlight);

/// By queue, how many instructions no wait has covered.
#[derive(Clone, Copy)]
pub struct Outstanding([u8; Queue::COUNT]);

impl WaveCounters {
    /// Goes past an instruction, and gives what was in flight before it.
    pub fn pass(&mut self, instruction: &Instruction, wave: &Wave, subtarget: &Subtarget) -> Outstanding {
        let InFlight { issued, retired } = &self.0;
        let counted = |queue: Queue| (issued[queue as usize] - retired[queue as usize]).min(queue.capacity(subtarget));
        let before = Outstanding(Queue::ALL.map(|queue| counted(queue) as u8));
        self.0.issue(instruction, queues(&instruction.inst, wave, subtarget), subtarget);
        before
    }
}

impl Outstanding {
    /// The counters that have any.
    pub fn by_counter(self, subtarget: &Subtarget) -> Vec<(Counter, u32)> {
        let mut counts = Vec::<(Counter, u32)>::new();
        for (queue, count) in Queue::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0) {
            let counter = queue.counter(subtarget);
            match counts.iter_mut().find(|(own, _)| *own == counter) {
                Some((_, sum)) => *sum += u32::from(count),
                None => counts.push((counter, count.into())),
            }
        }
        counts
    }
}

/// The queues through which an instruction completes. For a flat access, those are of the memories that its lanes go to.
#[inline]
pub fn queues(inst: &Inst, wave: &Wave, subtarget: &Subtarget) -> &'static [Queue] {
    let all = Queue::of(inst, subtarget);
    let Semantics::Memory(space, _) = inst.opcode.semantics else { return all };
    let (Space::Flat, Some(vaddr)) = (space, inst.registers(Role::Vaddr)) else { return &all[..1] };
    let value =
        |range, lane| wave.registers.in_lane(range, lane).rfold(0, |value, dword| value << 32 | u64::from(dword));
    // A scalar base is taken to lie in the aperture that the lanes reach.
    let address = |lane| value(inst.registers(Role::Saddr).unwrap_or(vaddr), lane);
    let active = wave.registers.exec();
    match lanes_of(active).map(address).filter(|&address| is_in_lds(address)).count() {
        0 => &all[..1],
        in_lds if in_lds == active.count_ones() as usize => &all[1..],
        _ => all,
    }
}
