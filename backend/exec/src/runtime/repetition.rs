//! Proves that a workgroup never ends: each wave that still runs has come back to a state that it was in, and memory has
//! not changed since.
//!
//! A wave's state is kept after 8, 16, 32 and so on of its turns, and compared after each. That finds a cycle of any length
//! in a few times as many turns. A loop that counts without end has no such cycle, and is left to the limit of steps.

use rustc_hash::FxHashMap;

use super::dispatch::WorkItem;
use super::scheduler::Progress;

const FIRST_KEPT_TURN: u64 = 8;

/// A wave of the interpreter or of the emulator.
pub trait Repeatable {
    /// All that decides what it does next, besides memory.
    type State;

    /// The work-item in its first lane.
    fn first_item(&self) -> WorkItem;
    fn progress(&self) -> &Progress;
    fn state(&self) -> Self::State;
    fn is_back_in(&self, state: &Self::State) -> bool;
}

/// What is known of the waves of the running workgroup.
pub struct Repetition<Wave: Repeatable> {
    group: Option<u32>,
    /// Of all waves together.
    turns: u64,
    waves: FxHashMap<WorkItem, History<Wave::State>>,
}

struct History<State> {
    turns: u64,
    /// Its last, among the turns of all waves.
    last_turn: u64,
    is_finished: bool,
    kept: Option<Kept<State>>,
    /// How often memory had changed when it last came back to that state.
    repeated_at: Option<u64>,
}

struct Kept<State> {
    turn: u64,
    memory_changes: u64,
    state: State,
}

impl<Wave: Repeatable> Repetition<Wave> {
    pub fn new() -> Self {
        Self { group: None, turns: 0, waves: FxHashMap::default() }
    }

    /// Takes note of a wave at the end of its turn. Returns whether the workgroup is now known never to end.
    pub fn is_endless(&mut self, wave: &Wave, memory_changes: u64) -> bool {
        let item = wave.first_item();
        if self.group.replace(item.group()) != Some(item.group()) {
            self.waves.clear();
        }
        self.turns += 1;
        let unseen = History { turns: 0, last_turn: 0, is_finished: false, kept: None, repeated_at: None };
        let own = self.waves.entry(item).or_insert(unseen);
        own.turns += 1;
        own.last_turn = self.turns;
        own.is_finished = wave.progress().finished;
        let is_same = |kept: &&Kept<_>| kept.memory_changes == memory_changes && wave.is_back_in(&kept.state);
        let Some(since) = own.kept.as_ref().filter(is_same).map(|kept| kept.turn).filter(|_| !own.is_finished) else {
            if own.turns >= FIRST_KEPT_TURN && own.turns.is_power_of_two() {
                own.kept = Some(Kept { turn: self.turns, memory_changes, state: wave.state() });
            }
            return false;
        };
        own.repeated_at = Some(memory_changes);
        // One that has had no turn in a whole cycle waits at a barrier.
        self.waves
            .values()
            .all(|each| each.is_finished || each.repeated_at == Some(memory_changes) || each.last_turn < since)
    }
}
