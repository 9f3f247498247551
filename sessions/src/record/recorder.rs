//! Keeps a recording up to date with a setup that changes.
//!
//! When the user turns a step off, the steps on the screen must not vanish while LLVM runs again. So the old recording
//! stays `shown` until the `next` is finished, and meanwhile a [`Preview`] gives the new code.

use std::sync::Arc;

use gcndbg_driver::{Outcome, Worker};
use gcndbg_passes::{Options, Source, Toggles};

use super::preview::Preview;
use super::recording::RecordingUpdate;
use crate::{Recording, Setup, Task};

pub(crate) struct Recorder {
    worker: Worker,
    source: Arc<Source>,
    /// Whether recordings leave checkpoints.
    checkpoints: bool,
    /// The recording to show. It is shared only once it is finished.
    shown: Arc<Recording>,
    /// The recording that replaces `shown` once it is finished.
    next: Option<Recording>,
    /// The running compilation. It feeds `next` if there is one, and otherwise `shown`.
    task: Option<Task<RecordingUpdate>>,
    /// The code of `next`.
    preview: Preview,
    untoggled: Option<Untoggled>,
    /// How often `shown` has been replaced.
    generation: u64,
}

/// The code that some options give with nothing turned off.
struct Untoggled {
    options: Options,
    code: Preview,
}

impl Recorder {
    /// Nothing is recorded until `follow` is called.
    pub fn new(worker: Worker, source: Arc<Source>, setup: Setup, checkpoints: bool) -> Self {
        Self {
            shown: Arc::new(Recording::new(&worker, &source, setup)),
            worker,
            source,
            checkpoints,
            next: None,
            task: None,
            preview: Preview::default(),
            untoggled: None,
            generation: 0,
        }
    }

    /// A recorder that takes this one's place, for another input.
    pub fn for_source(&self, source: Arc<Source>, setup: Setup) -> Self {
        Self { generation: self.generation + 1, ..Self::new(self.worker.clone(), source, setup, self.checkpoints) }
    }

    pub fn shown(&self) -> &Arc<Recording> {
        &self.shown
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Whether the recording that is shown is that of this setup, and is finished.
    pub fn has_finished(&self, setup: &Setup) -> bool {
        self.shown.result.is_some() && self.shown.setup == *setup
    }

    /// The code of the setup that is followed, from its recording or its preview.
    pub fn outcome(&self, setup: &Setup) -> Option<&Outcome> {
        if self.shown.setup == *setup { self.shown.outcome() } else { self.preview.outcome.as_ref() }
    }

    /// See [`Preview::early`].
    pub fn early_code(&self) -> Option<&Outcome> {
        self.preview.early.as_ref()
    }

    /// The code that the setup's options give with nothing turned off, once `keep_untoggled` has found it.
    pub fn untoggled(&self, setup: &Setup) -> Option<&Outcome> {
        self.untoggled.as_ref().filter(|known| known.options == setup.untoggled().options)?.code.outcome.as_ref()
    }

    /// Starts to compile the shown setup with nothing turned off, unless that is known or under way.
    pub fn keep_untoggled(&mut self) {
        let plain = self.shown.setup.untoggled();
        if self.untoggled.as_ref().is_some_and(|known| known.options == plain.options) {
            return;
        }
        let Some(outcome) = self.shown.outcome() else { return };
        let code = if plain == self.shown.setup {
            Preview::known(outcome.clone())
        } else if plain.options == self.shown.setup.options {
            Preview::start(&self.shown, Toggles::default())
        } else {
            Preview::start(&Recording::new(&self.worker, &self.source, plain.clone()), Toggles::default())
        };
        self.untoggled = Some(Untoggled { options: plain.options, code });
    }

    pub fn is_compiling_untoggled(&self) -> bool {
        self.untoggled.as_ref().is_some_and(|untoggled| untoggled.code.is_running())
    }

    /// Starts to record this setup, unless that is done or under way. Work on any other is cancelled.
    pub fn follow(&mut self, wanted: &Setup) {
        if self.shown.setup == *wanted && self.next.is_some() {
            self.next = None;
            self.task = None;
        }
        let latest = self.next.as_ref().unwrap_or(&self.shown);
        if latest.setup == *wanted && (self.task.is_some() || latest.result.is_some()) {
            return;
        }
        let recording = Recording::new(&self.worker, &self.source, wanted.clone());
        self.task = Some(recording.start(self.checkpoints));
        self.preview = Preview::default();
        if self.shown.outcome().is_none() {
            self.show(recording);
            return;
        }
        if self.checkpoints && self.shown.setup.options == wanted.options {
            self.preview = Preview::start(&self.shown, wanted.toggles());
        }
        self.next = Some(recording);
    }

    /// Takes in one update, waiting for the recording if asked. Returns whether there was any.
    pub fn absorb(&mut self, wait: bool) -> bool {
        self.preview.absorb()
            || self.untoggled.as_mut().is_some_and(|untoggled| untoggled.code.absorb())
            || self.absorb_recording(wait)
    }

    fn absorb_recording(&mut self, wait: bool) -> bool {
        let Some(update) = self.task.as_ref().and_then(|task| task.next(wait)) else { return false };
        let is_done = matches!(update, RecordingUpdate::Done(_));
        let recording = self.next.as_mut().or(Arc::get_mut(&mut self.shown));
        recording.expect("an unfinished recording is not shared").absorb(update);
        if is_done {
            self.task = None;
            self.preview = Preview::default();
            if let Some(next) = self.next.take() {
                self.show(next);
            }
        }
        true
    }

    fn show(&mut self, recording: Recording) {
        let old = std::mem::replace(&mut self.shown, Arc::new(recording));
        self.generation += 1;
        // Freeing a large recording takes longer than a key may wait.
        std::thread::spawn(move || drop(old));
    }
}
