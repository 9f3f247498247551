//! A compilation in the background, without steps.

use gcndbg_driver::protocol::Output;
use gcndbg_driver::{Error, Outcome};
use gcndbg_passes::{FailureKind, Toggles};

use crate::{Recording, Task};

#[derive(Default)]
pub(crate) struct Probe {
    task: Option<Task<News>>,
    pub outcome: Option<Outcome>,
    /// Has the right instructions sooner, but not the right metadata.
    pub early: Option<Outcome>,
}

enum News {
    Early(String),
    Done(Result<Outcome, Error>),
}

impl Probe {
    pub fn start(recording: &Recording, toggles: Toggles) -> Self {
        let work = recording.preview(toggles);
        let task =
            Task::streaming(|cancel, messages| News::Done(work(cancel, &|code| messages.send(News::Early(code)))));
        Self { task: Some(task), ..Self::default() }
    }

    pub fn known(outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::default() }
    }

    pub fn is_running(&self) -> bool {
        self.task.is_some()
    }

    /// Returns whether there was news.
    pub fn absorb(&mut self) -> bool {
        match self.task.as_ref().and_then(|task| task.next(false)) {
            Some(News::Early(code)) => self.early = Some(Ok(Output { code: code.into(), ..Output::default() })),
            Some(News::Done(result)) => {
                // A probe has less time than a recording, so reaching its limit says little.
                let is_late = |outcome: &Outcome| {
                    outcome.as_ref().is_err_and(|failure| failure.kind == FailureKind::Limit || !failure.is_llvms())
                };
                *self = Self { outcome: result.ok().filter(|outcome| !is_late(outcome)), ..Self::default() };
            }
            None => return false,
        }
        true
    }
}
