//! The order in which the waves of a workgroup run, which is the same in the interpreter and in the emulator.
//!
//! The waves take turns, from the first to the last and round again. A turn ends at a barrier, or after [`TURN`] steps,
//! so that a wave can spin until another lets it go on. This is one order of the many that hardware may take.

use super::stop::Stop;

/// The most steps of one turn.
pub const TURN: u64 = 1 << 12;

/// How far a wave has come.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    pub finished: bool,
    /// How many barriers it has signalled.
    pub signalled: u64,
    /// How many barriers it has begun to wait for.
    pub awaited: u64,
}

impl Progress {
    /// Notes a barrier, or one half of a split one. Returns whether the wave's turn is over.
    pub fn barrier(&mut self, signals: bool, waits: bool) -> bool {
        self.signalled += u64::from(signals);
        self.awaited += u64::from(waits);
        waits
    }
}

/// Gives turns to the waves until all have finished. `take_turn` is also told how many barriers the workgroup has
/// passed. `deadlock` is the error for a barrier that all wait at and none can complete.
pub fn run_workgroup<Wave>(
    waves: &mut [Wave],
    progress: impl Fn(&Wave) -> Progress,
    mut take_turn: impl FnMut(&mut Wave, u64) -> Result<(), Stop>,
    deadlock: Stop,
) -> Result<(), Stop> {
    loop {
        // A wave that has ended no longer counts at a barrier.
        let running = waves.iter().map(&progress).filter(|wave| !wave.finished);
        let Some(passed) = running.map(|wave| wave.signalled).min() else { return Ok(()) };
        let may_run = |wave: &Wave| !progress(wave).finished && progress(wave).awaited <= passed;
        if !waves.iter().any(may_run) {
            return Err(deadlock);
        }
        for wave in waves.iter_mut().filter(|wave| may_run(wave)) {
            take_turn(wave, passed)?;
        }
    }
}
