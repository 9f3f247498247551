//! The paused copies of a worker that later jobs resume from. Each lives for as long as its socket is open.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use gcndbg_passes::Tick;

/// How many are kept. Each holds on to the memory that the compilation has overwritten since.
const MOST_CHECKPOINTS: usize = 48;

pub struct Checkpoint {
    /// The moment at which the worker is paused.
    pub tick: Tick,
    /// The processor time that resuming here saves.
    pub spent: Duration,
    pub socket: OwnedFd,
}

#[derive(Default)]
pub struct Checkpoints(Vec<Arc<Checkpoint>>);

impl Checkpoints {
    /// Adds the latest checkpoint. If there are too many, it drops the one whose neighbours are closest in time.
    pub fn add(&mut self, checkpoint: Checkpoint) {
        self.0.push(Arc::new(checkpoint));
        if self.0.len() > MOST_CHECKPOINTS {
            let gap_without = |&index: &usize| self.0[index + 1].spent.saturating_sub(self.0[index - 1].spent);
            if let Some(index) = (1..self.0.len() - 1).min_by_key(gap_without) {
                self.0.remove(index);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last checkpoint from which everything at this moment is still to come.
    pub fn before(&self, tick: Tick) -> Option<Arc<Checkpoint>> {
        self.0.iter().rfind(|checkpoint| checkpoint.tick <= tick).cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_long_compilation_keeps_a_bounded_and_even_spread() {
        let mut checkpoints = Checkpoints::default();
        for tick in 0..1000 {
            let socket = UnixStream::pair().unwrap().0.into();
            checkpoints.add(Checkpoint { tick: Tick(tick), spent: Duration::from_millis(tick), socket });
        }
        assert_eq!(checkpoints.0.len(), MOST_CHECKPOINTS);
        let worst = (0..1000).map(|tick| tick - checkpoints.before(Tick(tick)).unwrap().tick.0).max().unwrap();
        assert!(worst < 2 * 1000 / MOST_CHECKPOINTS as u64, "{worst}");
    }
}
