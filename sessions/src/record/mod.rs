//! Records a compilation step by step, and answers questions about the recording.
//!
//! A [`Recording`](recording::Recording) has each step, but no listings. Whatever needs the program at a step compiles
//! up to it again, from a checkpoint. This module knows nothing of commands or judges, or whether the code is right.

pub mod compare;
pub mod follow;
pub mod inspect;
pub mod lineup;
pub mod pressure;
pub mod recorder;
pub mod recording;
pub mod scan;
pub mod summary;

mod preview;

use std::sync::Arc;
use std::time::Duration;

use gcndbg_driver::protocol::{Goal, Output};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome, Worker};
use gcndbg_passes::Source;

use crate::Setup;

impl Setup {
    /// Compiles in this thread, without recording.
    pub fn compile(
        &self,
        worker: &Worker,
        source: &Arc<Source>,
        goal: Goal,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let compiler = Compiler::new(worker.clone(), Arc::clone(source), self.options.clone());
        compiler.run(compiler.job(goal, self.toggles()), cancel, |_| {})
    }
}

/// The output of a compilation that has to succeed, or why it has not.
pub fn expect_output(result: Result<Outcome, Error>) -> Result<Output, String> {
    result.map_err(|error| error.to_string())?.map_err(|failure| failure.to_string())
}

/// How long work may take before it counts as hanging, if the same kind of work once `took` this long.
pub fn timeout_after(took: Duration, time_limit: Duration) -> Duration {
    gcndbg_passes::hang_threshold(took).min(time_limit)
}
