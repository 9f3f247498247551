//! A slow question about the recording, such as where a text first appears, answered on another thread.

use gcndbg_driver::Cancel;
use gcndbg_sessions::{Investigation, Recording, Task};

use super::request::Request;

pub const STILL_COMPILING: &str = "That has to wait until LLVM has finished.";

/// The debugger waits for one job at a time. Dropping a job cancels it.
pub struct BackgroundJob {
    /// What the user is told meanwhile, as in "Following".
    activity: &'static str,
    task: Task<Request>,
}

impl BackgroundJob {
    /// Starts `work` on the finished recording. It returns what to do with its answer, or why there is none.
    pub fn start(
        activity: &'static str,
        investigation: &Investigation,
        work: impl FnOnce(&Recording, &Cancel) -> Result<Request, String> + Send + 'static,
    ) -> Request {
        let Some(recording) = investigation.finished() else { return Request::say(STILL_COMPILING) };
        let task = Task::spawn(move |cancel| work(&recording, cancel).unwrap_or_else(Request::say));
        Request::Await(Box::new(Self { activity, task }))
    }

    /// What to do with the answer, once there is one.
    pub fn poll(&self) -> Option<Request> {
        self.task.next(false)
    }

    pub fn banner(&self) -> String {
        format!("{}…", self.activity)
    }
}
