//! Work in the background.

use std::sync::mpsc::{self, Receiver, Sender};

use gcndbg_driver::Cancel;

/// Work on a thread of its own, which sends back messages of type `M`. Dropping the task cancels the work, so a result
/// that is no longer wanted never arrives.
pub struct Task<M> {
    messages: Receiver<M>,
    cancel: Cancel,
}

/// Where a task puts its messages.
pub struct Messages<M>(Sender<M>);

impl<M> Messages<M> {
    pub fn send(&self, message: M) {
        // With no one listening, the task has been cancelled and will notice.
        let _ = self.0.send(message);
    }
}

impl<M: Send + 'static> Task<M> {
    /// Runs work that has one result.
    pub fn spawn(work: impl FnOnce(&Cancel) -> M + Send + 'static) -> Self {
        Self::streaming(|cancel, _| work(cancel))
    }

    /// Like `spawn`, but the work is also cancelled when `whole` is.
    pub(crate) fn within(whole: &Cancel, work: impl FnOnce(&Cancel) -> M + Send + 'static) -> Self {
        Self::start(whole.child(), |cancel, _| work(cancel))
    }

    /// Runs work that sends messages along the way. What it returns is its last message.
    pub fn streaming(work: impl FnOnce(&Cancel, &Messages<M>) -> M + Send + 'static) -> Self {
        Self::start(Cancel::default(), work)
    }

    fn start(cancel: Cancel, work: impl FnOnce(&Cancel, &Messages<M>) -> M + Send + 'static) -> Self {
        let (sender, messages) = mpsc::channel();
        let sender = Messages(sender);
        let theirs = cancel.clone();
        std::thread::spawn(move || sender.send(work(&theirs, &sender)));
        Self { messages, cancel }
    }

    /// Cancels the work, and waits for it to notice.
    pub(crate) fn stop(self) {
        self.cancel.cancel();
        self.messages.iter().for_each(drop);
    }

    /// The next message. Without `wait`, it is `None` if none has come yet.
    pub fn next(&self, wait: bool) -> Option<M> {
        if wait {
            Some(self.messages.recv().expect("a task ends with a message"))
        } else {
            self.messages.try_recv().ok()
        }
    }
}

impl<M> Drop for Task<M> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
