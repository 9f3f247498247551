//! Runs of the program that are kept whole, so that the user can step through them in either direction.
//!
//! The final code is run by a workgroup, with all its registers and memory. An earlier stage is run by one work-item, with
//! the values of each line. Both run on the input that the verdict is about.

mod code;
mod stage;

use std::collections::HashMap;

use gcndbg_passes::listing::Block;

pub use self::code::{CodeRun, FailingStep};
pub use self::stage::{StageRun, StageValue};

/// How often each line of a listing has run.
pub struct LineCounts {
    /// Whose runs are counted, as in "work-item 5".
    pub runner: String,
    /// By line, from 0.
    counts: HashMap<usize, usize>,
    /// Whether a line without a count has not run. A stage has no count for a line that has no values.
    is_complete: bool,
}

impl LineCounts {
    /// `None` if that cannot be told.
    pub fn of_block(&self, block: &Block) -> Option<usize> {
        let most = block.instructions.iter().filter_map(|line| self.counts.get(line)).max();
        most.copied().or((self.is_complete && !block.instructions.is_empty()).then_some(0))
    }
}
