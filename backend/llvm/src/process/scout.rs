//! A silent copy of the worker that runs ahead, and tells the worker one thing about what is to come.

use std::io::{PipeWriter, Write};
use std::sync::OnceLock;

use gcndbg_driver::protocol::SilentExit;
use gcndbg_driver::wire;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checkpoint::{Side, fork};
use super::{exit, flush, or_exit, outbox, signals};

pub struct Scout(());

/// Set in a scout alone.
static TO_WORKER: OnceLock<PipeWriter> = OnceLock::new();

/// In the worker, waits for the scout's report, of which there is none if it came to the end. In the scout, it is `Err`.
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
    // Without a word it was killed, and what it had yet to find is not known.
    Ok(or_exit(wire::decode(&mut reader, &mut Vec::new())))
}

impl Scout {
    pub fn report(&self, finding: &impl Serialize) -> ! {
        tell_worker(Some(finding));
        exit(SilentExit::Interrupted)
    }
}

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
