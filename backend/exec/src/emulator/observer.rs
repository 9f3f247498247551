//! The way in which checks and traces follow a run without being a part of the emulator.

use super::{Instruction, Touch, Wave};
use crate::runtime::stop::Stop;

/// It sees each instruction of each wave, and can change nothing.
pub trait Observer {
    /// The waves that follow are those of a new workgroup.
    fn begin_workgroup(&mut self) {}

    /// The wave is about to run the instruction. An error ends the run.
    fn before(&mut self, _instruction: &Instruction, _wave: &Wave) -> Result<(), Stop> {
        Ok(())
    }

    /// The wave has run the instruction.
    fn after(&mut self, _instruction: &Instruction, _wave: &Wave) {}

    /// The wave has made these accesses. That is told of code which observers are not shown too.
    fn touched(&mut self, _touches: &[Touch], _is_scalar: bool, _wave: &Wave) {}

    /// The wave has arrived at a barrier of any kind, or has ended. A wave that has passed the workgroup's `barrier` times is
    /// ordered after that.
    fn arrived(&mut self, _wave: &Wave, _barrier: u64) {}

    /// All that the wave has in flight is taken as complete, since its code has no waits yet.
    fn settle(&mut self, _wave: &Wave) {}

    /// The wave goes on in code that observers are not shown, so what is known of its past no longer holds.
    fn lose_sight(&mut self, _wave: &Wave) {}
}

pub type Observers<'a, 'b> = &'a mut [&'b mut dyn Observer];
