//! Runs the actions of staged functions, in turn with the final code of the functions that have none.

use std::cell::RefCell;

use super::action::{Action, Location, Typed, When};
use super::storage::Activation;
use super::{Function, StagedCode, UndefPolicy};
use crate::emulator::registers::Registers;
use crate::emulator::{Conditions, Emulator, Exception, Flow, Machine, Observers, Run};
use crate::interpreter::{Formula, FormulaRunner, WaveContext};
use crate::layout;
use crate::ops::{lanes_of, ones};
use crate::runtime::launch::Launch;
use crate::runtime::scheduler::TURN;
use crate::runtime::stop::Stop;
use crate::trace::{Exec, Subject, Trace, TraceRecord, TracedValue};

/// What undefined bits get in a run with an even seed. With an odd one they get the opposite, so that each bit is tried both ways.
const GARBAGE: u32 = 0x5aa5_c33c;

/// What a wave has besides its registers, for the staged functions that it runs.
#[derive(Default)]
pub struct WaveState {
    has_started: bool,
    /// `None` while it is in the final code.
    pub next_action: Option<usize>,
    pub activations: Vec<Activation>,
    /// The register file of the placeholders.
    pub placeholders: Option<Box<Registers>>,
    /// The instruction under way, if it is watched.
    traced: Option<TraceRecord>,
}

/// One turn of a wave.
pub struct Runner<'a, 'run, 'turn> {
    pub machine: &'a mut Machine<'run, 'turn>,
    pub staged_code: &'run StagedCode<'run>,
    pub state: &'a mut WaveState,
    formula_runner: &'a mut Option<FormulaRunner<'run>>,
    watch: &'a RefCell<Trace>,
    /// What the bits that a staged function leaves open get.
    pub garbage: u32,
}

impl StagedCode<'_> {
    /// Runs the emulator's kernel, with each staged function in place of its function's final code.
    pub fn run<'run>(
        &'run self,
        emulator: &'run Emulator<'run>,
        launch: &'run Launch,
        conditions: Conditions,
        observers: Observers<'_, 'run>,
        watch: &RefCell<Trace>,
    ) -> Run<'run> {
        let garbage = if conditions.seed.is_multiple_of(2) { GARBAGE } else { !GARBAGE };
        let mut formula_runner = None;
        emulator.run_with(launch, conditions, observers, |machine, state| {
            Runner { machine, staged_code: self, state, formula_runner: &mut formula_runner, watch, garbage }
                .take_turn()
        })
    }
}

impl<'run> Runner<'_, 'run, '_> {
    /// Returns how many steps it took.
    fn take_turn(&mut self) -> Result<u64, Stop> {
        if !std::mem::replace(&mut self.state.has_started, true) {
            self.state.next_action =
                self.staged_code.action_at(self.machine.emulator.kernel.launch_state.descriptor.entry);
        }
        for steps in 1..=TURN {
            let action = self.state.next_action.map(|index| (index, self.staged_code.actions.get(index)));
            let (flow, opcode) = match action {
                None => (self.machine.step()?, None),
                Some((_, None)) => return Err(Stop::Fault("a branch goes to a block that does not exist".into())),
                Some((index, Some((action, opcode)))) => {
                    self.state.next_action = Some(index + 1);
                    self.machine.line = None;
                    (self.act(action, opcode)?, Some(opcode))
                }
            };
            match flow {
                Flow::Next => {}
                Flow::EndOfTurn => return Ok(steps),
                Flow::Jump(address) if self.machine.is_return_to_caller(address) => {
                    return self.machine.return_to_caller().map(|()| steps);
                }
                Flow::Jump(address) => self.jump(address).map_err(|exception| match opcode {
                    Some(opcode) => exception.at(opcode, None),
                    None => self.machine.in_final_code(exception),
                })?,
            }
        }
        Ok(TURN)
    }

    fn jump(&mut self, address: u64) -> Result<(), Exception> {
        self.state.next_action = self.staged_code.action_at(address);
        if self.state.next_action.is_some() { Ok(()) } else { self.machine.jump(address) }
    }

    /// `opcode` is what the action stems from.
    fn act(&mut self, action: &'run Action, opcode: &str) -> Result<Flow, Stop> {
        match action {
            Action::Enter(function) => self.enter(*function)?,
            Action::Return { kept, tail_callee } => return self.leave(kept, tail_callee.as_ref()).map(Flow::Jump),
            Action::Call(callee) => return self.call(callee).map(Flow::Jump),
            Action::Copy { to, from, all_lanes } => {
                let words = self.read(from);
                self.write(&to.part(0, to.bits.min(from.bits)), words, *all_lanes);
            }
            // The checks see it as they would in the final code, but until there are waits it completes at once.
            Action::Instruction { instruction, placeholders }
                if placeholders.is_empty() && self.function().has_cache_control =>
            {
                let flow = self.machine.run(instruction);
                if !self.function().has_waits {
                    self.machine.settle();
                }
                return flow;
            }
            Action::Instruction { instruction, placeholders } => {
                return self
                    .run_on_placeholders(&instruction.operation, placeholders)
                    .map_err(|exception| exception.at(opcode, None));
            }
            Action::Operation { operation, placeholders } => {
                return self
                    .run_on_placeholders(operation, placeholders)
                    .map_err(|exception| exception.at(opcode, None));
            }
            Action::Formula { formula, inputs, results } => self.run_formula(formula, inputs, results)?,
            Action::Masks(masks) => self.change_masks(masks),
            Action::Branch { target, when } => self.branch(*target, when),
            Action::TraceOperands(subject, operands) => self.trace_operands(subject, operands),
            Action::TraceResults(results) => self.trace_results(results),
            Action::Stop(stop) => return Err(stop.clone()),
        }
        Ok(Flow::Next)
    }

    pub(super) fn function(&mut self) -> &'run Function {
        &self.staged_code.functions[self.activation().function]
    }

    /// A value is tested under the block's own EXEC, and a hardware condition under the one that it is left with.
    fn branch(&mut self, target: usize, when: &When) {
        let is_taken = match when {
            When::Always => {
                self.apply_next_exec();
                true
            }
            When::Hardware(condition) => {
                self.apply_next_exec();
                self.machine.wave.meets(*condition)
            }
            When::Holds(value) => {
                let words = self.read_typed(value);
                let holds = lanes_of(self.lanes()).any(|lane| words[0][lane] & 1 == 1);
                self.apply_next_exec();
                holds
            }
        };
        if is_taken {
            self.state.next_action = Some(target);
        }
    }

    /// Begins a record, if the watched work-item is in this wave.
    fn trace_operands(&mut self, subject: &Subject, operands: &[Typed]) {
        let wave = &self.machine.wave;
        let all_lanes = ones(self.machine.subtarget.wave_size as u32);
        let mask = wave.registers.exec();
        let lane = self.watch.borrow().lane(wave.item(0), all_lanes);
        self.state.traced = lane.map(|lane| TraceRecord {
            subject: subject.clone(),
            results: Vec::new(),
            operands: self.seen(operands, lane),
            exec: Some(Exec { mask, lane }),
        });
    }

    fn trace_results(&mut self, results: &[Typed]) {
        if let Some(traced @ TraceRecord { exec: Some(Exec { lane, .. }), .. }) = self.state.traced.take() {
            let results = self.seen(results, lane);
            self.watch.borrow_mut().records.push(TraceRecord { results, ..traced });
        }
    }

    fn seen(&mut self, values: &[Typed], lane: usize) -> Vec<TracedValue> {
        let seen = |value: &Typed| TracedValue {
            is_constant: matches!(value.operand.location, Location::Constant(_) | Location::Garbage),
            ..TracedValue::of_words(self.read_typed(value).iter().map(|word| word[lane]), value.ty.clone())
        };
        values.iter().map(seen).collect()
    }

    fn run_formula(&mut self, formula: &'run Formula, inputs: &[Typed], results: &[Typed]) -> Result<(), Stop> {
        let words: Vec<_> = inputs.iter().flat_map(|input| self.read_typed(input)).collect();
        let staged_code = self.staged_code;
        let active = self.lanes();
        let garbage = self.garbage;
        let formula_runner = self.formula_runner.get_or_insert_with(|| {
            FormulaRunner::new(staged_code.program, self.machine.emulator.kernel.signature, self.machine.launch)
        });
        let is_adversarial = staged_code.undef_policy == UndefPolicy::Adversarial;
        let wave = &mut *self.machine.wave;
        let at = WaveContext {
            group: wave.group,
            first: wave.first_in_group(),
            active,
            mode: &mut wave.registers.mode,
            garbage,
            poison_is_garbage: is_adversarial,
        };
        for (result, mut words) in results.iter().zip(formula_runner.run(formula, &words, at)?) {
            // The bits above a small value are undefined. An `i1` is a lane mask, and has none.
            let used = (layout::bits(&result.ty) % 32) as u32;
            if is_adversarial
                && used > 1
                && let Some(last) = words.last_mut()
            {
                last.iter_mut().for_each(|lane| *lane |= garbage << used);
            }
            self.write_typed(result, words);
        }
        Ok(())
    }
}
