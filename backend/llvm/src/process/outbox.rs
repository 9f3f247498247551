//! The buffer for the worker's events. A write for each event would cost more than most steps do. The timer empties the
//! buffer every few milliseconds, and the signal handlers empty it before the process dies.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence};

use gcndbg_driver::protocol::Event;
use gcndbg_driver::wire;
use rustix::net::SendFlags;

/// The number of bytes at which the buffer is written without waiting for the timer.
const FLUSH_AT: usize = 1 << 16;

thread_local! {
    // A destructor would be registered at the first use, which allocates, and that use may be in a signal handler.
    static BUFFER: ManuallyDrop<RefCell<Vec<u8>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

static SILENT: AtomicBool = AtomicBool::new(false);

/// Drops all later events of this process.
pub fn silence() {
    SILENT.store(true, Ordering::Relaxed);
}

pub fn send(event: &Event) {
    if SILENT.load(Ordering::Relaxed) {
        return;
    }
    let full = with_buffer(|buffer| {
        wire::encode(event, buffer);
        buffer.len() >= FLUSH_AT
    });
    if full == Some(true) {
        flush();
    }
}

/// Writes the buffer to the driver. This is safe in a signal handler, where it does nothing if the buffer was in use.
pub fn flush() {
    with_buffer(|buffer| {
        let mut rest = buffer.as_slice();
        while !rest.is_empty() {
            let sent =
                rustix::io::retry_on_intr(|| rustix::net::send(rustix::stdio::stdin(), rest, SendFlags::NOSIGNAL));
            rest = &rest[super::or_exit(sent)..];
        }
        buffer.clear();
    });
}

/// Whether the buffer is free. In a signal handler, it is not if the signal came during `send` or `flush`.
pub fn is_idle() -> bool {
    with_buffer(|_| ()).is_some()
}

fn with_buffer<T>(work: impl FnOnce(&mut Vec<u8>) -> T) -> Option<T> {
    BUFFER.with(|buffer| with_fences(buffer, work))
}

/// Borrows a cell that signal handlers borrow too. The fences keep the work between the writes to the cell's flag.
pub fn with_fences<S, T>(cell: &RefCell<S>, work: impl FnOnce(&mut S) -> T) -> Option<T> {
    let mut state = cell.try_borrow_mut().ok()?;
    compiler_fence(Ordering::SeqCst);
    let result = work(&mut state);
    compiler_fence(Ordering::SeqCst);
    Some(result)
}
