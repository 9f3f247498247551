//! Holds all uses of a `freeze` to one value.
//!
//! The IR lets the code pick any value for `freeze poison`, but only one. Where a byte of it is stored as it is, the
//! code's memory shows the pick, and the IR is run again with that. So if the IR stores `%f` and `%f + 1`, the second
//! must be one more than whatever the first is. A frozen value that is never stored as it is stays open in each use.

use rustc_hash::FxHashMap;

use super::sides::Sides;
use crate::emulator::Memory;
use crate::interpreter::shadow::FrozenByte;
use crate::interpreter::{self, Expected, NoSupply, Program, Site, Supply, Work};
use crate::layout::Leaf;
use crate::oracle::inputs::is_defined;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::kernel::Kernel;

/// The value that the code has given each frozen byte.
#[derive(Default)]
struct Picks(FxHashMap<FrozenByte, u8>);

impl Supply for Picks {
    fn seed(&self) -> u64 {
        NoSupply.seed()
    }

    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        NoSupply.value(site, leaf, address, item)
    }

    fn frozen(&self, byte: FrozenByte) -> Option<u8> {
        self.0.get(&byte).copied()
    }
}

/// What the IR allows once its `freeze`s give what the code's have. `None` if that says nothing more.
pub fn with_picks_of(memory: &Memory, program: &Program, kernel: &Kernel, expected: &Expected) -> Option<Expected> {
    if expected.frozen.is_empty() || expected.undefined.is_some() {
        return None;
    }
    let mut picks = Picks::default();
    for sides in expected.results.iter().filter_map(|(allocation, stored)| Sides::new(allocation, stored, memory)) {
        for (byte, value) in sides.frozen_bytes() {
            picks.0.entry(byte).or_insert(value);
        }
    }
    if picks.0.is_empty() {
        return None;
    }
    // A run that takes more steps has gone another way.
    let limit = Work { effort: u64::MAX, ..expected.spent };
    let again = interpreter::run(program, kernel, &expected.launch, &mut picks, limit);
    let is_certain = is_defined(&again) && again.open_choice.is_none();
    (is_certain && again.frozen == expected.frozen).then_some(again)
}
