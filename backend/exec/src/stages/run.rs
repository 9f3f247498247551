//! Runs the actions of a draft.

use super::ADDRESSES;
use super::action::{Action, Location, Masks, Operand, Typed, When};
use super::names::{RETURN_ADDRESS, STACK_POINTER};
use super::storage::{Activation, uniform};
use crate::emulator::registers::{EXEC, FLAT_SCRATCH};
use crate::emulator::wave::Machine;
use crate::interpreter::{Calculator, Formula, Situation};
use crate::layout;
use crate::ops::{lanes_of, ones};
use crate::runtime::dispatch::Stop;
use crate::trace::{Seen, Sighting};

const MOST_CALLS: usize = 1024;

impl<'a> Machine<'a, '_> {
    /// Returns whether the wave's turn is over.
    pub fn act(&mut self, action: &'a Action) -> Result<bool, Stop> {
        match action {
            Action::Enter(function) => self.enter(*function)?,
            Action::Return { kept, tail_callee } => self.leave(kept, tail_callee.as_ref())?,
            Action::Call(callee) => {
                let address = self.callee(callee)?;
                self.wave.registers.set_scalar(RETURN_ADDRESS, 64, ADDRESSES + self.wave.next as u64);
                self.jump(address)?;
            }
            Action::Copy { to, from, all_lanes } => {
                let words = self.read(from);
                self.write(&to.part(0, to.bits.min(from.bits)), words, *all_lanes);
            }
            Action::Spelled { operation, stand_ins } => {
                let is_over = self.run_spelled(operation, stand_ins)?;
                self.forget_waits();
                return Ok(is_over);
            }
            Action::Formula { formula, inputs, results } => self.calculate(formula, inputs, results)?,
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
                if if let When::Hardware(condition, wanted) = *when {
                    self.holds(condition) == wanted
                } else {
                    is_taken
                } {
                    self.wave.next = *target;
                }
            }
            Action::NoteOperands(subject, operands) => {
                self.wave.noted = self.seen(operands).map(|operands| Sighting {
                    subject: subject.clone(),
                    results: Vec::new(),
                    operands,
                });
            }
            Action::NoteResults(results) => {
                let sighting = self
                    .wave
                    .noted
                    .take()
                    .map(|noted| Sighting { results: self.seen(results).unwrap_or_default(), ..noted });
                self.memory.watch.sightings.extend(sighting);
            }
            Action::Unmodelled(what) => return Err(Stop::Unmodelled(what.clone())),
        }
        Ok(false)
    }

    fn forget_waits(&mut self) {
        let function = self.activation().function;
        if !self.loaded.drafts.functions[function].has_waits {
            self.wave.registers.wait_for_all();
        }
    }

    fn seen(&mut self, values: &[Typed]) -> Option<Vec<Seen>> {
        let lane = self.memory.watch.lane(self.wave.first, self.wave.registers.exec())?;
        let early_use = self.wave.registers.early_use.get();
        let seen = |value: &Typed| Seen {
            is_constant: matches!(value.operand.location, Location::Constant(_) | Location::Dirt),
            ..Seen::of_words(self.read_typed(value).iter().map(|word| word[lane]), value.ty.clone())
        };
        let seen = values.iter().map(seen).collect();
        // Looking at a load's result is no use of it.
        self.wave.registers.early_use.set(early_use);
        Some(seen)
    }

    fn enter(&mut self, number: usize) -> Result<(), Stop> {
        if self.wave.activations.len() >= MOST_CALLS {
            return Err(Stop::Limit(format!("{MOST_CALLS} nested calls")));
        }
        let (function, scale, scratch) =
            (&self.loaded.drafts.functions[number], self.stack_scale(), self.wave_scratch());
        let registers = &mut self.wave.registers;
        if function.is_kernel {
            self.loaded.entry.preload(registers, self.memory);
        }
        let mut activation =
            Activation { function: number, cells: vec![Vec::new(); function.cells.len()], ..Activation::default() };
        if let Some(frame) = &function.own_frame {
            registers.wait_for_all();
            if !function.is_kernel {
                activation.return_address = registers.wide_scalar(RETURN_ADDRESS, 64);
                activation.incoming = u64::from(registers.scalars[STACK_POINTER]) / scale;
                activation.saved = Some(registers.clone());
            }
            activation.frame = (activation.incoming + frame.incoming + 1).next_multiple_of(frame.align);
            registers.scalars[STACK_POINTER] = ((activation.frame + frame.bytes).next_multiple_of(16) * scale) as u32;
            registers.set_scalar(FLAT_SCRATCH, 64, self.loaded.entry.flat_scratch(scratch, &self.kernel.subtarget));
        }
        self.wave.activations.push(activation);
        Ok(())
    }

    fn leave(&mut self, kept: &[Operand], tail_callee: Option<&Operand>) -> Result<(), Stop> {
        let callee = tail_callee.map(|callee| self.callee(callee)).transpose()?;
        let mut back = self.wave.registers.wide_scalar(RETURN_ADDRESS, 64);
        if let Some(saved) = self.activation().saved.take() {
            let values: Vec<_> = kept.iter().map(|operand| self.read(operand)).collect();
            self.wave.registers.restore(saved);
            kept.iter().zip(values).for_each(|(operand, words)| self.write(operand, words, false));
            back = self.activation().return_address;
        }
        self.wave.activations.pop();
        self.jump(callee.unwrap_or(back))
    }

    fn callee(&mut self, callee: &Operand) -> Result<u64, Stop> {
        let (words, lanes) = (self.read(callee), self.lanes());
        if words.iter().any(|word| lanes_of(lanes).any(|lane| word[lane] != word[lanes.trailing_zeros() as usize])) {
            return Err(Stop::Unmodelled("a call whose lanes have different callees, before its loop is built".into()));
        }
        Ok(self.read_scalar(callee))
    }

    fn calculate(&mut self, formula: &'a Formula, inputs: &[Typed], results: &[Typed]) -> Result<(), Stop> {
        let words: Vec<_> = inputs.iter().flat_map(|input| self.read_typed(input)).collect();
        let (drafts, active, dirt) = (&self.loaded.drafts, self.lanes(), self.dirt);
        let program = drafts.program.expect("drafts have a program");
        let calculator = self.calculator.get_or_insert_with(|| Calculator::new(program, self.kernel, self.launch));
        let wave = &mut *self.wave;
        let at = Situation {
            group: wave.group,
            first: wave.index,
            active,
            mode: &mut wave.registers.mode,
            dirt,
            spoils_poison: drafts.is_harsh,
        };
        for (result, mut words) in results.iter().zip(calculator.run(formula, &words, at)?) {
            let used = (layout::bits(&result.ty) % 32) as u32;
            if let Some(last) = words.last_mut().filter(|_| drafts.is_harsh && used > 1) {
                last.iter_mut().for_each(|lane| *lane |= dirt << used);
            }
            self.write_typed(result, words);
        }
        Ok(())
    }

    fn set_exec(&mut self, exec: u64) {
        self.wave.registers.set_scalar(EXEC, self.kernel.subtarget.wave_size as u32, exec);
    }

    /// As LLVM's `SILowerControlFlow` lowers them.
    fn change_masks(&mut self, masks: &Masks) {
        let exec = self.wave.registers.exec();
        let (result, next, flag) = match masks {
            Masks::If { condition, saved, flag } => {
                let taken = exec & self.read_scalar(condition);
                (Some((saved, exec ^ taken)), Some(taken), flag.as_ref().map(|flag| (flag, taken != 0)))
            }
            Masks::BeginElse { saved, kept } => {
                let others = self.read_scalar(saved);
                self.set_exec(exec | others);
                (Some((kept, exec)), None, None)
            }
            Masks::Else { kept, saved, flag } => {
                let done = exec & self.read_scalar(kept);
                (Some((saved, done)), Some(exec ^ done), flag.as_ref().map(|flag| (flag, exec != done)))
            }
            Masks::Break { condition, left, result } => {
                (Some((result, exec & self.read_scalar(condition) | self.read_scalar(left))), None, None)
            }
            Masks::Loop { left, flag } => {
                let staying = exec & !self.read_scalar(left);
                (None, Some(staying), flag.as_ref().map(|flag| (flag, staying == 0)))
            }
            Masks::Join { saved } => {
                let others = self.read_scalar(saved);
                return self.set_exec(exec | others);
            }
        };
        let all = ones(self.kernel.subtarget.wave_size as u32);
        for (operand, bits) in result.into_iter().chain(flag.map(|(flag, holds)| (flag, if holds { all } else { 0 }))) {
            self.write(operand, uniform(bits), false);
        }
        let activation = self.activation();
        activation.next_exec = next.or(activation.next_exec);
    }
}
