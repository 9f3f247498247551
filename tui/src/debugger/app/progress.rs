//! How much of the recording the screen has caught up with.

use std::time::{Duration, Instant};

use gcndbg_sessions::Investigation;

/// How often the screen catches up while steps stream in. Each time, the user's place has to be looked for again.
const STREAM_INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    seen: Extent,
    seen_at: Instant,
    has_ever_compiled: bool,
}

/// How far a recording has come.
#[derive(Default, Clone, Copy, PartialEq)]
struct Extent {
    generation: u64,
    steps: usize,
    has_finished: bool,
}

pub struct RecordingNews {
    /// Whether it has replaced the last one, as after a toggle.
    pub is_another_recording: bool,
    pub has_finished: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self { seen: Extent::default(), seen_at: Instant::now(), has_ever_compiled: false }
    }

    /// What has become of the recording since the last news, if it is time to catch up.
    pub fn poll(&mut self, investigation: &Investigation) -> Option<RecordingNews> {
        let recording = investigation.recording();
        let now = Extent {
            generation: investigation.generation(),
            steps: recording.compilation.len(),
            has_finished: recording.result.is_some(),
        };
        let is_another_recording = now.generation != self.seen.generation;
        let is_streaming = !is_another_recording && !now.has_finished;
        if now == self.seen || is_streaming && self.seen_at.elapsed() < STREAM_INTERVAL {
            return None;
        }
        self.seen = now;
        self.seen_at = Instant::now();
        self.has_ever_compiled |= matches!(recording.result, Some(Ok(_)));
        Some(RecordingNews { is_another_recording, has_finished: now.has_finished })
    }

    /// Whether LLVM has accepted the input with any setup so far.
    pub fn has_ever_compiled(&self) -> bool {
        self.has_ever_compiled
    }
}
