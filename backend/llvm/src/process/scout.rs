//! A scout is a silent fork of the worker that runs ahead, and tells the worker one thing about what is to come.
//!
//! It serves to turn off a rule. A combine's rule is known only after it has applied, which is too late to refuse it.
//! So a scout compiles on to that combine and reports it, and the worker then refuses it when it gets there.

use std::io::{PipeWriter, Write};
use std::sync::OnceLock;

use gcndbg_driver::protocol::SilentExit;
use gcndbg_driver::wire;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checkpoint::{Side, fork};
use super::{exit, flush, or_exit, outbox, signals};

/// Proof that this process is a scout.
pub struct Scout(());

/// The pipe for the report. It is set only in a scout.
static TO_WORKER: OnceLock<PipeWriter> = OnceLock::new();

/// Forks a scout. In the worker, this waits for the report, which is `None` if the scout came to the end of the
/// compilation. In the scout, it returns `Err` at once.
pub fn send_scout<T: DeserializeOwned>() -> Result<Option<T>, Scout> {
    let (mut reader, writer) = or_exit(std::io::pipe());
    flush();
    if or_exit(fork().ok_or(())) == Side::Child {
        outbox::silence();
        super::begin_log();
        signals::start_timer();
        or_exit(TO_WORKER.set(writer));
        return Err(Scout(()));
    }
    drop(writer);
    // A scout that sends nothing was killed. What it would have found is not known, so the worker cannot go on.
    Ok(or_exit(wire::decode(&mut reader, &mut Vec::new())))
}

impl Scout {
    pub fn report(&self, finding: &impl Serialize) -> ! {
        tell_worker(Some(finding));
        exit(SilentExit::Interrupted)
    }
}

/// Tells the worker that there was nothing to find, if this process is a scout.
pub fn report_the_end() {
    tell_worker(None::<()>);
}

fn tell_worker(finding: Option<impl Serialize>) {
    if let Some(mut pipe) = TO_WORKER.get() {
        let mut bytes = Vec::new();
        wire::encode(&finding, &mut bytes);
        or_exit(pipe.write_all(&bytes));
    }
}
