//! A wave's registers, and the loads that have not yet been waited for.
//!
//! A load takes effect at once here. So each use of a register is checked against the wait counters instead, by the rules
//! of LLVM's `SIInsertWaitcnts`: loads of one kind return in order, except the scalar ones.

use std::cell::Cell;

use crate::ops::matrix::Register;
use crate::ops::{LANES, Mode, ones};
use gcndbg_isa::Subtarget;

pub const VCC: usize = 106;
pub const TRAP_TEMPORARIES: usize = 108;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
pub const FLAT_SCRATCH: usize = 128;
pub const XNACK_MASK: usize = 130;
/// With room for the widest operand that begins at the last.
pub const SCALARS: usize = 132 + 32;
/// The accumulation registers follow the others.
pub const ACCUMULATORS: usize = 256;
pub const VECTORS: usize = 512;

/// The halves of a register, as two bits.
pub type Halves = u8;
pub const BOTH: Halves = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Vector,
    Local,
    Scalar,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Scalar(usize),
    Vector(usize),
}

/// A load that is under way.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub counter: Counter,
    number: u64,
    pub instruction: u32,
}

#[derive(Clone)]
pub struct Registers {
    pub scalars: [u32; SCALARS],
    /// They get their dirt when they are first used.
    vectors: Vec<Register>,
    dirt: fastrand::Rng,
    pub scc: bool,
    pub mode: Mode,
    pub wave_size: usize,
    issued: [u64; 3],
    done: [u64; 3],
    /// The most that each counter can hold.
    capacities: [u64; 3],
    /// For each half of each register, scalars first.
    tickets: Vec<Option<Ticket>>,
    /// The first use that came before its wait.
    pub early_use: Cell<Option<(Name, Ticket)>>,
}

impl Registers {
    pub fn dirty(seed: u64, subtarget: &Subtarget) -> Self {
        let mut dirt = fastrand::Rng::with_seed(seed);
        // One bit could come out the same for each of the few seeds that are tried.
        let (scalars, scc) = (std::array::from_fn(|_| dirt.u32(..)), seed % 2 == 1);
        let (vectors, issued, done, tickets, early_use) = Default::default();
        let (wave_size, wide_from) =
            (subtarget.wave_size, |generation| if subtarget.generation() as u8 + 6 >= generation { 63 } else { 15 });
        let capacities = [wide_from(9), wide_from(10), u64::MAX];
        Self { scalars, vectors, dirt, scc, mode: Mode(0), wave_size, issued, done, capacities, tickets, early_use }
    }

    pub fn dirt(&mut self) -> u64 {
        self.dirt.u64(..)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        (u64::from(self.scalars[EXEC]) | u64::from(self.scalars[EXEC + 1]) << 32) & ones(self.wave_size as u32)
    }

    #[inline]
    pub fn scalar(&self, index: usize) -> u32 {
        self.check(Name::Scalar(index), BOTH, None);
        self.scalars[index]
    }

    /// One register, or two for more than 32 bits.
    #[inline]
    pub fn wide_scalar(&self, index: usize, bits: u32) -> u64 {
        u64::from(self.scalar(index)) | if bits > 32 { u64::from(self.scalar(index + 1)) << 32 } else { 0 }
    }

    #[inline]
    pub fn set_scalar(&mut self, index: usize, bits: u32, value: u64) {
        for word in 0..bits.div_ceil(32) as usize {
            self.check(Name::Scalar(index + word), BOTH, None);
            self.scalars[index + word] = (value >> (32 * word)) as u32;
        }
    }

    /// For a read or a write.
    #[inline]
    pub fn vector(&mut self, index: usize, halves: Halves) -> &mut Register {
        self.check(Name::Vector(index), halves, None);
        self.vector_mut(index)
    }

    /// Without regard to waits.
    #[inline]
    pub fn vector_mut(&mut self, index: usize) -> &mut Register {
        while self.vectors.len() <= index {
            let start = self.dirt.u32(..);
            self.vectors.push(std::array::from_fn::<_, LANES, _>(|lane| {
                (start ^ lane as u32).wrapping_mul(0x9e37_79b1).rotate_left(13)
            }));
        }
        &mut self.vectors[index]
    }

    /// Counts an instruction that a wait can be for. With a full counter, it waits for the oldest.
    pub fn issue(&mut self, counter: Counter) {
        self.issued[counter as usize] += 1;
        self.wait(counter, self.capacities[counter as usize]);
    }

    /// Marks a register as the destination of the instruction that was last issued on this counter.
    pub fn expect(&mut self, name: Name, halves: Halves, counter: Counter, instruction: usize) {
        self.check(name, halves, Some(counter).filter(|&counter| counter != Counter::Scalar));
        let ticket = Ticket { counter, number: self.issued[counter as usize], instruction: instruction as u32 };
        self.tickets.resize(self.tickets.len().max(slot(name) + 2), None);
        (0..2).filter(|half| halves >> half & 1 == 1).for_each(|half| self.tickets[slot(name) + half] = Some(ticket));
    }

    /// Waits until at most `left` are under way.
    pub fn wait(&mut self, counter: Counter, left: u64) {
        if left == 0 || counter != Counter::Scalar {
            self.done[counter as usize] =
                self.done[counter as usize].max(self.issued[counter as usize].saturating_sub(left));
        }
    }

    pub fn wait_for_all(&mut self) {
        self.done = self.issued;
    }

    /// Takes back the numbered registers.
    pub fn restore(&mut self, earlier: Self) {
        self.scalars[..VCC].copy_from_slice(&earlier.scalars[..VCC]);
        self.vectors = earlier.vectors;
    }

    /// A load may follow one of its own kind into a register without a wait.
    #[inline]
    fn check(&self, name: Name, halves: Halves, in_order_with: Option<Counter>) {
        for half in (0..2).filter(|half| halves >> half & 1 == 1) {
            if let Some(&Some(ticket)) = self.tickets.get(slot(name) + half)
                && ticket.number > self.done[ticket.counter as usize]
                && Some(ticket.counter) != in_order_with
            {
                self.early_use.set(self.early_use.get().or(Some((name, ticket))));
            }
        }
    }
}

#[inline]
fn slot(name: Name) -> usize {
    match name {
        Name::Scalar(index) => 2 * index,
        Name::Vector(index) => 2 * (SCALARS + index),
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Scalar(VCC) => write!(f, "vcc"),
            Self::Scalar(index) => write!(f, "s{index}"),
            Self::Vector(index @ ACCUMULATORS..) => write!(f, "a{}", index - ACCUMULATORS),
            Self::Vector(index) => write!(f, "v{index}"),
        }
    }
}
