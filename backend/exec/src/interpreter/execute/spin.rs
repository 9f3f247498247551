//! Tells when the waves of the IR spin for ever, as on a lock that nobody releases.
//!
//! Such an input still tests the code, which must not get past the lock either. That holds only for a loop that LLVM has to
//! keep, so each cycle needs a barrier, or a volatile or atomic access.

use super::{Frame, Wave};
use crate::interpreter::code::MicroOp;
use crate::ops::Lanes;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::repetition::Repeatable;
use crate::runtime::scheduler::Progress;

pub struct WaveState {
    synchronizations: u64,
    frames: Vec<FrameState>,
}

#[derive(PartialEq)]
struct FrameState {
    /// Where its code lies, which tells the function.
    code: usize,
    step: usize,
    active: u64,
    waiting: Vec<(usize, u64)>,
    registers: Vec<Lanes>,
}

impl Repeatable for Wave<'_> {
    type State = WaveState;

    fn first_item(&self) -> WorkItem {
        self.item(0)
    }

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn state(&self) -> WaveState {
        WaveState { synchronizations: self.synchronizations(), frames: self.frames.iter().map(Frame::state).collect() }
    }

    fn is_back_in(&self, state: &WaveState) -> bool {
        let is_at_same_steps = self.frames.iter().map(|frame| frame.step).eq(state.frames.iter().map(|kept| kept.step));
        is_at_same_steps && self.synchronizations() > state.synchronizations && self.state().frames == state.frames
    }
}

impl Wave<'_> {
    fn synchronizations(&self) -> u64 {
        self.polls + self.progress.signalled
    }

    /// Whether lanes that wait for the spinning ones could store something, such as the lock, if the code ran them first.
    pub fn may_release_itself(&self) -> bool {
        self.frames.iter().any(|frame| frame.waiting.iter().any(|&(step, _)| !frame.is_idle_from(step)))
    }
}

impl Frame<'_> {
    fn state(&self) -> FrameState {
        FrameState {
            code: std::ptr::from_ref(self.code).addr(),
            step: self.step,
            active: self.active,
            waiting: self.waiting.clone(),
            registers: self.registers.iter().map(|register| register.lanes).collect(),
        }
    }

    /// Whether the steps from this one lead straight to a barrier, with no store on the way.
    fn is_idle_from(&self, step: usize) -> bool {
        let verdict = |op: &MicroOp| match op {
            MicroOp::Barrier { waits: true, .. } => Some(true),
            MicroOp::Access(access) if access.kind.writes() => Some(false),
            MicroOp::Copy(_) | MicroOp::Texel(_) | MicroOp::TensorCopy { .. } => Some(false),
            MicroOp::Call { .. } | MicroOp::Branch { .. } | MicroOp::Return(_) => Some(false),
            _ => None,
        };
        self.code.steps[step..].iter().find_map(|step| verdict(&step.op)) == Some(true)
    }
}
