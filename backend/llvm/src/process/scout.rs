//! A silent copy of the worker that runs ahead, and tells the worker one thing about what is to come.

use std::io::{PipeWriter, Write};

use gcndbg_driver::wire;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checkpoint::{Side, fork};
use super::{exit, flush, or_exit, outbox, signals};

pub struct Scout(PipeWriter);

/// In the worker, waits for the scout's report, of which there is none if it came to the end. In the scout, it is `Err`.
pub fn send_scout<T: DeserializeOwned>() -> Result<Option<T>, Scout> {
    let (mut reader, writer) = or_exit(std::io::pipe());
    flush();
    if or_exit(fork().ok_or(())) == Side::Child {
        outbox::silence();
        super::begin_log();
        signals::start_timer();
        return Err(Scout(writer));
    }
    drop(writer);
    Ok(wire::decode(&mut reader, &mut Vec::new()).ok())
}

impl Scout {
    pub fn report(&self, finding: &impl Serialize) -> ! {
        let mut bytes = Vec::new();
        wire::encode(finding, &mut bytes);
        or_exit((&self.0).write_all(&bytes));
        exit()
    }
}
