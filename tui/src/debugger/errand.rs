//! Slow questions about the recording, answered in the background.

use gcndbg_driver::Cancel;
use gcndbg_sessions::{Recording, Task};

use super::App;

type Outcome = Result<Box<dyn FnOnce(&mut App) + Send>, String>;

pub struct Errand {
    /// What it is doing, as in "Following".
    pub doing: &'static str,
    task: Task<Outcome>,
}

impl App {
    /// Runs `work`, in place of any earlier errand. It returns what to do with its answer, or why there is none.
    pub(super) fn errand<Then: FnOnce(&mut App) + Send + 'static>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(&Recording, &Cancel) -> Result<Then, String> + Send + 'static,
    ) {
        let Some(recording) = self.investigation.finished() else {
            return self.say("That has to wait until LLVM has finished.");
        };
        let task = Task::spawn(move |cancel| -> Outcome { Ok(Box::new(work(&recording, cancel)?)) });
        self.errand = Some(Errand { doing, task });
    }

    /// Returns whether there was an answer. One that comes while a window is open waits for that to close.
    pub(super) fn finish_errand(&mut self) -> bool {
        let Some(outcome) =
            self.errand.as_ref().filter(|_| self.overlay.is_none()).and_then(|errand| errand.task.next(false))
        else {
            return false;
        };
        self.errand = None;
        match outcome {
            Ok(then) => then(self),
            Err(reason) => self.say(reason),
        }
        true
    }
}
