//! The order in which workgroups and their waves run, which is the same in the interpreter and in the emulator.
//!
//! A workgroup runs to its end before the next begins, unless it is known to spin, as at a grid-wide barrier. It is then set
//! aside, and goes on once the later ones have had their run and have changed memory.
//!
//! The waves take turns, from the first to the last and round again. A turn ends at a barrier, at an `s_sleep`, or after
//! [`TURN`] steps, so that a wave can spin until another lets it go on. This is one order of the many that hardware may take.

use std::collections::VecDeque;

use super::barriers::{Barriers, Membership, VectorClock};
use super::dispatch::Workgroup;
use super::stop::Stop;

/// The most steps of one turn.
pub const TURN: u64 = 1 << 12;

/// How far a wave has come.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub finished: bool,
    /// How often it has signalled the workgroup's barrier.
    pub signalled: u64,
    /// How often it has begun to wait for that.
    pub awaited: u64,
    pub membership: Membership,
    /// What the other barriers have ordered before its accesses.
    pub seen: VectorClock,
    /// Whether its last turn has shown that the workgroup spins until another changes memory.
    pub spins: bool,
}

/// A machine that runs workgroups.
pub trait Dispatcher {
    /// All that a workgroup has of its own, such as its waves.
    type Resident;

    fn start(&mut self, group: Workgroup) -> Self::Resident;
    fn run(&mut self, resident: &mut Self::Resident) -> Result<(), Stop>;
    /// After a run that has stopped: puts the workgroup's memory into `resident` if it only spins, and returns whether it does.
    fn set_aside(&mut self, resident: &mut Self::Resident) -> bool;
    fn resume(&mut self, resident: &mut Self::Resident);
    /// How many stores have changed memory.
    fn memory_changes(&self) -> u64;
}

/// A workgroup that is set aside.
struct Spinning<Resident> {
    resident: Resident,
    /// The error, if nothing ever lets it go on.
    stop: Stop,
    memory_changes: u64,
}

impl Progress {
    /// Notes a barrier, or one half of a split one. Returns whether the wave's turn is over.
    pub fn barrier(&mut self, signals: bool, waits: bool) -> bool {
        self.signalled += u64::from(signals);
        self.awaited += u64::from(waits);
        waits
    }

    /// Whether it has signalled the workgroup's barrier twice since it last waited for that.
    pub fn has_signalled_twice(&self) -> bool {
        self.signalled > self.awaited + 1
    }
}

/// Runs these workgroups until all have ended, or all that are left spin.
pub fn run_grid<D: Dispatcher>(dispatcher: &mut D, mut groups: impl Iterator<Item = Workgroup>) -> Result<(), Stop> {
    let mut spinning = VecDeque::<Spinning<D::Resident>>::new();
    loop {
        let mut resident = if let Some(group) = groups.next() {
            dispatcher.start(group)
        } else {
            let Some(mut longest) = spinning.pop_front() else { return Ok(()) };
            if longest.memory_changes == dispatcher.memory_changes() {
                return Err(longest.stop);
            }
            dispatcher.resume(&mut longest.resident);
            longest.resident
        };
        if let Err(stop) = dispatcher.run(&mut resident) {
            if !dispatcher.set_aside(&mut resident) {
                return Err(stop);
            }
            spinning.push_back(Spinning { resident, stop, memory_changes: dispatcher.memory_changes() });
        }
    }
}

/// Gives turns to the waves until all have finished. `take_turn` is also told how many barriers the workgroup has
/// passed. `deadlock` is the error for a barrier that all wait at and none can complete.
pub fn run_workgroup<Wave>(
    waves: &mut [Wave],
    barriers: &mut Barriers,
    progress: impl Fn(&mut Wave) -> &mut Progress,
    mut take_turn: impl FnMut(&mut Wave, &mut Barriers, u64) -> Result<(), Stop>,
    deadlock: Stop,
) -> Result<(), Stop> {
    loop {
        // A wave that has ended no longer counts at the workgroup's barrier.
        let running = waves.iter_mut().map(&progress).filter(|wave| !wave.finished);
        let Some(passed) = running.map(|wave| wave.signalled).min() else { return Ok(()) };
        let mut any_has_run = false;
        for wave in waves.iter_mut() {
            let own = progress(wave);
            if !own.finished && own.awaited <= passed && barriers.let_go(own) {
                any_has_run = true;
                take_turn(wave, barriers, passed)?;
            }
        }
        if !any_has_run {
            return Err(deadlock);
        }
    }
}
