//! Proves that a workgroup never ends: each wave that still runs has come back to a state that it was in, and memory has
//! not changed since.
//!
//! A wave's state is kept after 8, 16, 32 and so on of its turns, and compared after each. That finds a cycle of any length
//! in a few times as many turns. A loop that counts without end has no such cycle, and is left to the limit of steps.

use super::Wave;
use super::registers::Registers;

const FIRST_KEPT_TURN: u64 = 8;

#[derive(Default)]
pub struct Repetition {
    group: Option<u32>,
    /// Of all waves together.
    turns: u64,
    waves: Vec<History>,
}

#[derive(Default)]
struct History {
    turns: u64,
    /// Its last, among the turns of all waves.
    last_turn: u64,
    is_finished: bool,
    kept: Option<State>,
    /// How often memory had changed when it last came back to that state.
    repeated_at: Option<u64>,
}

struct State {
    turn: u64,
    memory_changes: u64,
    next_line: usize,
    registers: Registers,
}

impl Repetition {
    /// Takes note of a wave at the end of its turn. Returns whether the workgroup is now known never to end.
    pub fn is_endless(&mut self, wave: &Wave, memory_changes: u64) -> bool {
        if self.group.replace(wave.group.number) != Some(wave.group.number) {
            self.waves.clear();
        }
        if self.waves.len() <= wave.number {
            self.waves.resize_with(wave.number + 1, History::default);
        }
        self.turns += 1;
        let own = &mut self.waves[wave.number];
        own.turns += 1;
        own.last_turn = self.turns;
        own.is_finished = wave.progress.finished;
        let is_same = |kept: &&State| {
            kept.memory_changes == memory_changes
                && kept.next_line == wave.next_line
                && kept.registers == wave.registers
        };
        let Some(since) = own.kept.as_ref().filter(is_same).map(|kept| kept.turn).filter(|_| !own.is_finished) else {
            if own.turns >= FIRST_KEPT_TURN && own.turns.is_power_of_two() {
                let registers = wave.registers.clone();
                own.kept = Some(State { turn: self.turns, memory_changes, next_line: wave.next_line, registers });
            }
            return false;
        };
        own.repeated_at = Some(memory_changes);
        // One that has had no turn in a whole cycle waits at a barrier.
        self.waves
            .iter()
            .all(|each| each.is_finished || each.repeated_at == Some(memory_changes) || each.last_turn < since)
    }
}
