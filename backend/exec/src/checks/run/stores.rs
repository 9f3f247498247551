//! A digest of all that a run stores outside scratch memory, by which two runs are told apart even if they end alike.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use crate::emulator::addresses::is_in_scratch_memory;
use crate::emulator::{Observer, Touch, TouchKind, Wave};

#[derive(Default)]
pub struct Stores(FxHasher);

impl Stores {
    pub fn digest(&self) -> u64 {
        self.0.finish()
    }
}

impl Observer for Stores {
    fn touched(&mut self, touches: &[Touch], _: bool, _: &Wave) {
        for touch in touches.iter().filter(|touch| !is_in_scratch_memory(touch.address)) {
            // A `cmpswap` that fails and is tried again changes nothing.
            if let TouchKind::Store { old, new } = touch.kind
                && old != new
            {
                self.0.write_u32(new);
            }
        }
    }
}
