//! Checks of the rules that code must keep besides computing the right values. Each is an [`Observer`] of the emulator,
//! which knows nothing of them.

mod waitcnt;

use gcndbg_isa::Subtarget;

use crate::emulator::Observer;

/// All the checks, ready for one run.
pub fn all(subtarget: &Subtarget) -> Vec<Box<dyn Observer>> {
    vec![Box::new(waitcnt::WaitcntCheck::new(*subtarget))]
}
