//! Stops work that is no longer wanted.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Weak};

use crate::{Error, lock};

/// A handle that ends the jobs that were started with it, from any thread. Its clones are the same handle.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Debug, Default)]
struct CancelState {
    cancelled: bool,
    connections: Vec<Weak<UnixStream>>,
    children: Vec<Cancel>,
}

impl Cancel {
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        state.children.iter().for_each(Cancel::cancel);
        for connection in state.connections.iter().filter_map(Weak::upgrade) {
            // A worker ends when its socket does. One that has ended already is no error.
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// A handle that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        let mut state = lock(&self.0);
        let child = Self(Arc::new(Mutex::new(CancelState { cancelled: state.cancelled, ..CancelState::default() })));
        state.children.retain(Self::is_in_use);
        state.children.push(child.clone());
        child
    }

    /// Whether more than its parent holds this child, or something that it would cancel is still there.
    fn is_in_use(&self) -> bool {
        let state = lock(&self.0);
        Arc::strong_count(&self.0) > 1
            || state.connections.iter().any(|connection| connection.strong_count() > 0)
            || state.children.iter().any(Self::is_in_use)
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// Has a worker's connection shut down on cancelling. Fails if that has happened already.
    pub(crate) fn watch(&self, connection: &Arc<UnixStream>) -> Result<(), Error> {
        let mut state = lock(&self.0);
        state.connections.retain(|connection| connection.strong_count() > 0);
        state.connections.push(Arc::downgrade(connection));
        if state.cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }
}
