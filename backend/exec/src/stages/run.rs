//! Runs the actions of staged functions, in turn with the final code of the functions that have none.

use std::cell::RefCell;

use gcndbg_isa::sgpr::{EXEC, FLAT_SCRATCH};

use super::action::{Action, Location, MaskUpdate, Operand, Typed, When};
use super::storage::{Activation, uniform};
use super::{ADDRESSES, Function, STACK_ALIGN, StagedCode, UndefPolicy};
use crate::emulator::registers::Registers;
use crate::emulator::{Conditions, Emulator, Exception, Flow, Machine, Observers, Run};
use crate::interpreter::{Formula, FormulaRunner, WaveContext};
use crate::layout;
use crate::ops::{lanes_of, ones};
use crate::runtime::call::convention::{RETURN_ADDRESS, STACK_POINTER};
use crate::runtime::launch::Launch;
use crate::runtime::scheduler::TURN;
use crate::runtime::stop::{Limit, Stop};
use crate::trace::{Exec, Trace, TraceRecord, TracedValue};

const MOST_CALLS: usize = 1024;
/// What undefined bits get in a run with an even seed. With an odd one they get the opposite, so that each bit is tried both ways.
const GARBAGE: u32 = 0x5aa5_c33c;

/// What a wave has besides its registers, for the staged functions that it runs.
#[derive(Default)]
pub struct WaveState {
    has_started: bool,
    /// `None` while it is in the final code.
    next_action: Option<usize>,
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
            Action::Call(callee) => {
                let address = self.callee(callee)?;
                let return_address = ADDRESSES + self.state.next_action.unwrap_or_default() as u64;
                self.machine.wave.registers.set_scalar(RETURN_ADDRESS, 64, return_address);
                return Ok(Flow::Jump(address));
            }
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
            Action::Branch { target, when } => {
                let holds = |this: &mut Self, value| {
                    let words = this.read_typed(value);
                    lanes_of(this.lanes()).any(|lane| words[0][lane] & 1 == 1)
                };
                let is_taken = if let When::Holds(value) = when { holds(self, value) } else { true };
                if let Some(exec) = self.activation().next_exec.take() {
                    self.set_exec(exec);
                }
                let is_taken =
                    if let When::Hardware(condition) = *when { self.machine.wave.meets(condition) } else { is_taken };
                if is_taken {
                    self.state.next_action = Some(*target);
                }
            }
            Action::TraceOperands(subject, operands) => {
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
            Action::TraceResults(results) => {
                if let Some(traced @ TraceRecord { exec: Some(Exec { lane, .. }), .. }) = self.state.traced.take() {
                    let results = self.seen(results, lane);
                    self.watch.borrow_mut().records.push(TraceRecord { results, ..traced });
                }
            }
            Action::Stop(stop) => return Err(stop.clone()),
        }
        Ok(Flow::Next)
    }

    fn function(&mut self) -> &'run Function {
        &self.staged_code.functions[self.activation().function]
    }

    fn seen(&mut self, values: &[Typed], lane: usize) -> Vec<TracedValue> {
        let seen = |value: &Typed| TracedValue {
            is_constant: matches!(value.operand.location, Location::Constant(_) | Location::Garbage),
            ..TracedValue::of_words(self.read_typed(value).iter().map(|word| word[lane]), value.ty.clone())
        };
        values.iter().map(seen).collect()
    }

    fn enter(&mut self, number: usize) -> Result<(), Stop> {
        if self.state.activations.len() >= MOST_CALLS {
            return Err(Stop::Limit(Limit::NestedCalls(MOST_CALLS)));
        }
        let function = &self.staged_code.functions[number];
        if !function.has_cache_control {
            self.machine.leave_sight();
        } else if !function.has_waits {
            self.machine.settle();
        }
        let scale = self.stack_scale();
        let launch_state = &self.machine.emulator.kernel.launch_state;
        let flat_scratch = launch_state.flat_scratch(self.machine.wave.number, &self.machine.subtarget);
        let registers = &mut self.machine.wave.registers;
        if function.is_kernel {
            launch_state.preload(registers, self.machine.memory);
        }
        let mut activation =
            Activation { function: number, cells: vec![Vec::new(); function.cells.len()], ..Activation::default() };
        if let Some(frame) = &function.own_frame {
            if !function.is_kernel {
                activation.return_address = registers.scalar(RETURN_ADDRESS, 64);
                activation.incoming = u64::from(registers.sgprs[STACK_POINTER]) / scale;
                activation.saved = Some(registers.clone());
            }
            activation.frame = (activation.incoming + frame.incoming_bytes + 1).next_multiple_of(frame.align);
            registers.sgprs[STACK_POINTER] =
                ((activation.frame + frame.bytes).next_multiple_of(STACK_ALIGN) * scale) as u32;
            registers.set_scalar(FLAT_SCRATCH, 64, flat_scratch);
        }
        self.state.activations.push(activation);
        Ok(())
    }

    /// Returns the address at which the run goes on.
    fn leave(&mut self, kept: &[Operand], tail_callee: Option<&Operand>) -> Result<u64, Stop> {
        let callee = tail_callee.map(|callee| self.callee(callee)).transpose()?;
        let mut back = self.machine.wave.registers.scalar(RETURN_ADDRESS, 64);
        if let Some(saved) = self.activation().saved.take() {
            let values: Vec<_> = kept.iter().map(|operand| self.read(operand)).collect();
            self.machine.wave.registers.restore(saved);
            kept.iter().zip(values).for_each(|(operand, words)| self.write(operand, words, false));
            back = self.activation().return_address;
        }
        self.state.activations.pop();
        Ok(callee.unwrap_or(back))
    }

    fn callee(&mut self, callee: &Operand) -> Result<u64, Stop> {
        let words = self.read(callee);
        let lanes = self.lanes();
        if words.iter().any(|word| lanes_of(lanes).any(|lane| word[lane] != word[lanes.trailing_zeros() as usize])) {
            return Err(Stop::Unmodelled {
                what: "a call whose lanes have different callees, before its loop is built".into(),
            });
        }
        Ok(self.read_scalar(callee))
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

    fn set_exec(&mut self, exec: u64) {
        self.machine.wave.registers.set_scalar(EXEC, self.machine.subtarget.wave_size as u32, exec);
    }

    /// Changes EXEC and the saved masks, as LLVM's `SILowerControlFlow` does.
    fn change_masks(&mut self, update: &MaskUpdate) {
        let exec = self.machine.wave.registers.exec();
        match update {
            MaskUpdate::If { condition, saved, flag } => {
                let taken = exec & self.read_scalar(condition);
                self.write(saved, uniform(exec ^ taken), false);
                self.leave_block_with(taken, flag, taken != 0);
            }
            MaskUpdate::BeginElse { saved, then_lanes } => {
                let others = self.read_scalar(saved);
                self.set_exec(exec | others);
                self.write(then_lanes, uniform(exec), false);
            }
            MaskUpdate::Else { then_lanes, saved, flag } => {
                let done = exec & self.read_scalar(then_lanes);
                self.write(saved, uniform(done), false);
                self.leave_block_with(exec ^ done, flag, exec != done);
            }
            MaskUpdate::IfBreak { condition, left, result } => {
                let have_left = exec & self.read_scalar(condition) | self.read_scalar(left);
                self.write(result, uniform(have_left), false);
            }
            MaskUpdate::Loop { left, flag } => {
                let staying = exec & !self.read_scalar(left);
                self.leave_block_with(staying, flag, staying == 0);
            }
            MaskUpdate::EndCf { saved } => {
                let others = self.read_scalar(saved);
                self.set_exec(exec | others);
            }
        }
    }

    /// Chooses the EXEC with which the block is left, and sets an intrinsic's flag in all lanes or in none.
    fn leave_block_with(&mut self, exec: u64, flag: &Option<Operand>, is_set: bool) {
        if let Some(flag) = flag {
            let all_lanes = ones(self.machine.subtarget.wave_size as u32);
            self.write(flag, uniform(if is_set { all_lanes } else { 0 }), false);
        }
        self.activation().next_exec = Some(exec);
    }
}
