//! The code for other toggles, compiled in the background. It records no steps, so it is known well before a recording.

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Error, Outcome};
use gcndbg_passes::{FailureKind, Toggles};

use crate::{Recording, Task};

#[derive(Default)]
pub(crate) struct Preview {
    task: Option<Task<PreviewUpdate>>,
    pub outcome: Option<Outcome>,
    /// The code as soon as the one kernel that changes is done. Its instructions are right, but its metadata is not.
    pub early: Option<Outcome>,
}

enum PreviewUpdate {
    Early(String),
    Done(Result<Outcome, Error>),
}

impl Preview {
    pub fn start(recording: &Recording, toggles: Toggles) -> Self {
        let work = recording.preview(toggles);
        let task = Task::streaming(|cancel, messages| {
            PreviewUpdate::Done(work(cancel, &|code| messages.send(PreviewUpdate::Early(code))))
        });
        Self { task: Some(task), ..Self::default() }
    }

    /// A preview whose code is known already.
    pub fn known(outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::default() }
    }

    pub fn is_running(&self) -> bool {
        self.task.is_some()
    }

    /// Takes in one update, without waiting. Returns whether there was any.
    pub fn absorb(&mut self) -> bool {
        match self.task.as_ref().and_then(|task| task.next(false)) {
            Some(PreviewUpdate::Early(code)) => {
                self.early = Some(Ok(Output { code: code.into(), ..Output::default() }))
            }
            Some(PreviewUpdate::Done(result)) => {
                // A preview has less time than a recording, so reaching its limit says little.
                let is_inconclusive = |outcome: &Outcome| {
                    outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Limit || !failure.is_llvms())
                };
                *self = Self { outcome: result.ok().filter(|outcome| !is_inconclusive(outcome)), ..Self::default() };
            }
            None => return false,
        }
        true
    }
}
