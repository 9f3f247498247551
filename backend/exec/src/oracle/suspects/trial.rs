//! Tries a variant of a line on the history of one wave, and says whether that brings its values nearer to the IR's.
//!
//! Only the steps that read a changed register are run again, and all else is taken from the history. A trial scores when a
//! result becomes a value of the IR that the code has lacked, or an access becomes one that it has left out. It ends as
//! soon as it spoils what was right, so most take a few microseconds. It does not follow values through LDS.

use gcndbg_isa::{Inst, Semantics, sgpr};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::{Access, Accesses};
use super::flow::is_conditional_branch;
use super::matches::{Index, Support};
use super::standing::Standings;
use crate::emulator::addresses::is_in_scratch_memory;
use crate::emulator::{Bench, Emulator, Flow, Instruction, Touch, TouchKind};
use crate::history::{History, Register, StepId, Write};
use crate::interpreter::ledger::ValueId;

/// A trial ends at this score, or below this one.
pub const ENOUGH: i32 = 48;
const HOPELESS: i32 = -1;
/// Once it has scored, it may take at least this much effort for the next score.
const PATIENCE_AFTER_GAIN: usize = 160;
/// What an access that becomes right is worth, where a value is worth 1.
const ACCESS_SCORE: i32 = 4;
/// So many executions of the line may give the same result as before.
const MOST_IDLE_VISITS: usize = 6;

/// What all trials go by.
pub struct Yardstick<'a> {
    pub history: &'a History,
    pub standings: &'a Standings,
    pub accesses: &'a Accesses<'a>,
    pub indexes: &'a [Index<'a>],
    /// For each wave, the values of the IR that the code has at some time.
    pub present: Vec<FxHashSet<ValueId>>,
}

#[derive(Default, Clone, Copy)]
pub struct Outcome {
    pub score: i32,
    /// The branch that goes the other way, which ends a trial.
    pub turn: Option<StepId>,
    pub effort: usize,
}

struct Trial<'a, 'run> {
    yardstick: &'a Yardstick<'a>,
    bench: &'a mut Bench<'run>,
    /// The step at which the variant first runs.
    first: StepId,
    /// The registers, and the bytes of scratch, that differ from the history's.
    changed: Vec<(Register, Box<[u32]>)>,
    changed_bytes: FxHashMap<u64, u8>,
    gained: Vec<ValueId>,
    outcome: Outcome,
}

/// About how long an instruction takes to emulate, where one of the scalar unit takes 1.
pub fn effort_of(inst: &Inst) -> usize {
    match inst.opcode.semantics {
        Semantics::Matrix(_) => 64,
        Semantics::Memory(..) if inst.is_per_lane() => 32,
        _ if inst.is_per_lane() => 4,
        _ => 1,
    }
}

impl Yardstick<'_> {
    /// Runs `variant` in the place of a step and of the later ones of its line. `patience` is the effort that may pass
    /// without a score.
    pub fn try_variant(
        &self,
        emulator: &Emulator,
        bench: &mut Bench,
        first: StepId,
        variant: &Instruction,
        patience: usize,
    ) -> Outcome {
        let history = self.history;
        let line = history.steps[first].line;
        let mut trial = Trial {
            yardstick: self,
            bench,
            first,
            changed: Vec::new(),
            changed_bytes: FxHashMap::default(),
            gained: Vec::new(),
            outcome: Outcome::default(),
        };
        let mut effort_limit = patience;
        let mut idle_visits = 0;
        for &id in &history.waves[history.steps[first].wave].steps[history.taken_before(first)..] {
            let step = &history.steps[id];
            let is_idle = trial.changed.is_empty() && trial.changed_bytes.is_empty();
            let instruction = if step.line == line {
                idle_visits += usize::from(is_idle);
                variant
            } else if is_idle {
                continue;
            } else if trial.bears_on(id) {
                let Some(Ok(instruction)) = emulator.instruction(history.line(step).position) else { break };
                instruction
            } else {
                trial.changed.retain(|(register, _)| step.write_of(*register).is_none());
                continue;
            };
            let score = trial.outcome.score;
            if idle_visits > MOST_IDLE_VISITS || trial.run(id, instruction).is_none() {
                return trial.outcome;
            }
            if trial.outcome.score > score {
                effort_limit = trial.outcome.effort + patience.max(PATIENCE_AFTER_GAIN);
            }
            if !(HOPELESS..ENOUGH).contains(&trial.outcome.score) || trial.outcome.effort > effort_limit {
                break;
            }
        }
        trial.outcome
    }
}

impl Trial<'_, '_> {
    fn changed(&self, register: Register) -> Option<&[u32]> {
        self.changed.iter().find(|(own, _)| *own == register).map(|(_, contents)| &**contents)
    }

    /// Whether a step reads something that has changed, or keeps a part of it.
    fn bears_on(&self, id: StepId) -> bool {
        let history = self.yardstick.history;
        let step = &history.steps[id];
        let is_changed = |register: &Register| self.changed(*register).is_some();
        let keeps_some = |write: &&Write| write.is_partial || write.lanes.trailing_ones() < write.contents.len() as u32;
        step.reads.iter().any(is_changed)
            || step.writes.iter().filter(keeps_some).any(|write| is_changed(&write.register))
            || step.touches.first().is_some_and(|touch| self.changed_bytes.contains_key(&touch.address))
    }

    /// `None` if the trial cannot go on.
    fn run(&mut self, id: StepId, instruction: &Instruction) -> Option<()> {
        let history = self.yardstick.history;
        let step = &history.steps[id];
        let inst = &instruction.inst;
        let mut written: Vec<_> = step.written().collect();
        let defs = Register::written_by(inst, &instruction.accesses).map(|def| def.register);
        written.extend(defs.filter(|&register| step.write_of(register).is_none()));
        self.outcome.effort += effort_of(inst);

        self.load_registers(id, instruction, &written);
        let (flow, touches) = self.execute(id, instruction)?;
        if inst.memory_op().is_some() || !step.touches.is_empty() {
            self.judge_access(id, &touches)?;
            if self.fill_memory(id, &touches) {
                self.load_registers(id, instruction, &written);
                self.execute(id, instruction)?;
            }
        }
        let is_branch = is_conditional_branch(inst) || is_conditional_branch(history.inst(id));
        if is_branch && matches!(flow, Flow::Jump(_)) != self.has_jumped(id) {
            self.outcome.turn = Some(id);
            return None;
        }
        written.into_iter().for_each(|register| self.judge_result(id, register));
        Some(())
    }

    fn execute(&mut self, id: StepId, instruction: &Instruction) -> Option<(Flow, Vec<Touch>)> {
        let done = self.bench.execute(self.yardstick.history.steps[id].wave, instruction);
        self.outcome.score -= if done.is_none() { ACCESS_SCORE } else { 0 };
        done
    }

    fn has_jumped(&self, id: StepId) -> bool {
        let history = self.yardstick.history;
        let step = &history.steps[id];
        let next = history.waves[step.wave].steps.get(history.taken_before(id) + 1);
        next.is_some_and(|&next| history.line(&history.steps[next]).position != history.line(step).position + 1)
    }

    fn load_registers(&mut self, id: StepId, instruction: &Instruction, written: &[Register]) {
        let history = self.yardstick.history;
        let wave = history.steps[id].wave;
        let state = [Register::sgpr(sgpr::EXEC), Register::sgpr(sgpr::EXEC + 1), Register::Mode];
        let read = Register::read_by(&instruction.inst, &instruction.accesses);
        for register in read.chain(state).chain(written.iter().copied()) {
            let registers = &mut self.bench.waves[wave].registers;
            match self.changed.iter().find(|(own, _)| *own == register) {
                Some((_, contents)) => register.set(registers, contents),
                None => register.set(registers, &history.contents(wave, register, id)),
            }
        }
    }

    /// Gives the bench the bytes that a step loads, and notes those that it spills. Returns whether it loads any.
    fn fill_memory(&mut self, id: StepId, touches: &[Touch]) -> bool {
        let history = self.yardstick.history;
        for touch in touches {
            for (position, address) in (touch.address..).take(touch.bytes.into()).enumerate() {
                match touch.kind {
                    TouchKind::Load(_) => {
                        let byte = self.changed_bytes.get(&address).copied().or_else(|| history.byte(address, id));
                        byte.into_iter().for_each(|byte| self.bench.put(address, byte));
                    }
                    TouchKind::Store { new, .. } if is_in_scratch_memory(address) => {
                        self.changed_bytes.insert(address, new.to_le_bytes()[position]);
                    }
                    _ => {}
                }
            }
        }
        touches.iter().any(|touch| !touch.is_store())
    }

    /// `None` if the access is a wrong one.
    fn judge_access(&mut self, id: StepId, touches: &[Touch]) -> Option<()> {
        let Yardstick { history, accesses, .. } = self.yardstick;
        let step = &history.steps[id];
        let was = accesses.of_steps[id];
        let is = accesses.access(id, touches);
        let place = |touch: &Touch| (touch.address, touch.bytes, touch.lane);
        let has_moved = !touches.iter().map(place).eq(step.touches.iter().map(place));
        let was_wrong = was >= Access::WrongData;
        let score = match (is >= Access::WrongData, was_wrong) {
            // A store may have several faults, of which a variant mends one.
            (true, true) if !has_moved || is < was => 0,
            (true, _) => -ACCESS_SCORE,
            (false, _) if has_moved && accesses.fills_gap(step.wave, touches) => ACCESS_SCORE,
            (false, true) if has_moved => 1,
            (false, true) => ACCESS_SCORE,
            (false, false) if has_moved && matches!(was, Access::AsInIr | Access::Inexact) => -ACCESS_SCORE,
            (false, false) => 0,
        };
        self.outcome.score += score;
        (score >= 0).then_some(())
    }

    fn judge_result(&mut self, id: StepId, register: Register) {
        let Yardstick { history, standings, indexes, present, .. } = self.yardstick;
        let step = &history.steps[id];
        let contents = register.contents(&self.bench.waves[step.wave].registers);
        self.changed.retain(|(own, _)| *own != register);
        if *contents == *history.contents(step.wave, register, id + 1) {
            return;
        }
        let found =
            indexes.get(step.wave).map(|index| index.of_contents(register, &contents, step.exec)).unwrap_or_default();
        let is_new = |id: &&ValueId| !present[step.wave].contains(id) && !self.gained.contains(id);
        if let Some(&new) = found.ids.iter().find(is_new) {
            self.gained.push(new);
            self.outcome.score += 1;
        } else if let Some(position) = step.writes.iter().position(|write| write.register == register) {
            let output = standings.flow.nodes[id].outputs.start + position;
            let was_value = standings.matches[output].support == Support::Strong && !standings.steps[id].is_copy;
            let is_moved = id == self.first && *contents == *history.contents(step.wave, register, id);
            self.outcome.score -= i32::from(was_value && found.ids.is_empty() && !is_moved);
        }
        self.changed.push((register, contents));
    }
}
