//! Finds a wave that signals the workgroup's barrier twice with no wait between.
//!
//! gfx12's barrier counts signals, and not waves. So the second may stand in for that of a wave which has not come yet, and the
//! barrier then orders nothing. That is the execution model in LLVM's "AMDGPU Execution Synchronization".

use std::rc::Rc;

use crate::emulator::{Instruction, Wave};
use crate::runtime::finding::{Finding, FindingKind};

/// A wave's last signal.
#[derive(Default)]
pub struct LastSignal {
    /// How many the wave had given with it.
    count: u64,
    label: Option<Rc<str>>,
    line: Option<usize>,
}

impl LastSignal {
    /// Notes an instruction that the wave has run. Returns a finding if that is such a second signal.
    #[inline]
    pub fn follow(&mut self, instruction: &Instruction, wave: &Wave) -> Option<Finding> {
        if self.count == wave.progress.signalled {
            return None;
        }
        let label = &instruction.label;
        let own = Self { count: wave.progress.signalled, label: Some(Rc::clone(label)), line: instruction.line_number };
        let earlier = std::mem::replace(self, own);
        let earlier_label = earlier.label.filter(|_| wave.progress.has_signalled_twice())?;
        let text = format!(
            "{label} signals the barrier with no `s_barrier_wait` since {earlier_label} so it may count for a wave that has not come"
        );
        Some(Finding::new(FindingKind::Race, [earlier.line, self.line], text))
    }
}
