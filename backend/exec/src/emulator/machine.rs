//! Runs the instructions of the wave whose turn it is.

use gcndbg_isa::{AtomicOp, Subtarget, VgprMsbs, sgpr};

use super::alu::{AluUnit, Indexing};
use super::operation::{Atomic, Location, Operation, VmemKind};
use super::registers::Registers;
use super::{Emulator, Instruction, Memory, Observers, Wave};
use crate::runtime::barriers::Barriers;
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::launch::Launch;
use crate::runtime::scheduler::TURN;
use crate::runtime::stop::Stop;

/// A run in progress, with the wave whose turn it is.
pub struct Machine<'run, 'turn> {
    pub emulator: &'run Emulator<'run>,
    pub subtarget: Subtarget,
    pub launch: &'run Launch,
    pub memory: &'turn mut Memory<'run>,
    pub wave: &'turn mut Wave,
    pub(super) barriers: &'turn mut Barriers,
    pub(super) alu: &'turn mut AluUnit,
    pub(super) observers: Observers<'turn, 'run>,
    /// The line of the final code to which stores are charged.
    pub line: Option<u32>,
}

/// Where a wave goes after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To this address.
    Jump(u64),
    /// It has ended, sleeps, or waits at a barrier.
    EndOfTurn,
}

/// What an instruction has done against the rules of the hardware, as the rest of a sentence that begins with it.
#[derive(Debug)]
pub struct Exception {
    words: String,
    kind: ExceptionKind,
}

#[derive(Debug)]
enum ExceptionKind {
    /// It is only other than what the IR does.
    Fault,
    Finding(FindingKind),
    Unmodelled,
}

impl Exception {
    pub fn new(words: String) -> Self {
        Self { words, kind: ExceptionKind::Fault }
    }

    pub fn of_kind(kind: FindingKind, words: String) -> Self {
        Self { words, kind: ExceptionKind::Finding(kind) }
    }

    /// `what` names what gcndbg lacks.
    pub fn unmodelled(what: &str) -> Self {
        Self { words: what.into(), kind: ExceptionKind::Unmodelled }
    }

    /// `label` names the instruction, and `number` is its line of the assembly.
    pub fn at(self, label: &str, number: Option<usize>) -> Stop {
        let text = format!("{label} {}", self.words);
        match self.kind {
            ExceptionKind::Finding(kind) => Finding::new(kind, [number], text).into(),
            ExceptionKind::Fault => Stop::Fault(text),
            ExceptionKind::Unmodelled => Stop::Unmodelled { what: format!("{}, which {label} needs", self.words) },
        }
    }
}

impl Machine<'_, '_> {
    /// Runs the final code until the wave ends or waits at a barrier, or for one turn. Returns how many instructions ran.
    pub fn take_turn(&mut self) -> Result<u64, Stop> {
        for steps in 1..=TURN {
            match self.step()? {
                Flow::Next => {}
                Flow::Jump(address) if self.is_return_to_caller(address) => {
                    return self.return_to_caller().map(|()| steps);
                }
                Flow::Jump(address) => self.jump(address).map_err(|exception| self.in_final_code(exception))?,
                Flow::EndOfTurn => return Ok(steps),
            }
        }
        Ok(TURN)
    }

    /// Runs the wave's next line of the final code. A jump is left to the caller.
    #[inline]
    pub fn step(&mut self) -> Result<Flow, Stop> {
        let Some(instruction) = self.emulator.instruction(self.wave.next_line) else {
            return Err(self.in_final_code(Exception::of_kind(
                FindingKind::Access,
                "is the last before the code runs off its end".into(),
            )));
        };
        let instruction = instruction.as_ref().map_err(Stop::clone)?;
        if self.wave.registers.exec() != 0 || !instruction.inst.is_per_lane() {
            instruction.has_run.set(true);
        }
        if let Some(call) = &mut self.wave.call {
            call.writers.note(instruction, self.wave.next_line as u32, self.wave.registers.exec());
        }
        self.line = Some(self.wave.next_line as u32);
        self.wave.next_line += 1;
        let msbs = VgprMsbs(self.wave.registers.mode.get(VgprMsbs::IN_MODE) as u8);
        if instruction.vgpr_msbs.is_some_and(|assumed| assumed != msbs) {
            return self.run(&self.emulator.kernel.decode_under(self.wave.next_line - 1, msbs)?);
        }
        self.run(instruction)
    }

    /// Runs an instruction in the sight of the observers.
    #[inline]
    pub fn run(&mut self, instruction: &Instruction) -> Result<Flow, Stop> {
        for observer in &mut *self.observers {
            observer.before(instruction, self.wave)?;
        }
        let flow = self
            .execute(&instruction.operation)
            .map_err(|exception| exception.at(&instruction.label, instruction.line_number))?;
        for observer in &mut *self.observers {
            observer.after(instruction, self.wave);
        }
        Ok(flow)
    }

    /// Tells the observers that the wave goes on in code which they are not shown.
    pub fn leave_sight(&mut self) {
        self.observers.iter_mut().for_each(|observer| observer.lose_sight(self.wave));
    }

    /// Tells the observers that all which the wave has in flight is complete.
    pub fn settle(&mut self) {
        self.observers.iter_mut().for_each(|observer| observer.settle(self.wave));
    }

    /// Shows the observers the accesses of the last operation.
    pub(super) fn show_touches(&mut self, is_scalar: bool) {
        let touches = &self.memory.traffic.touches;
        self.observers.iter_mut().for_each(|observer| observer.touched(touches, is_scalar, self.wave));
    }

    /// Makes the instruction at this address the wave's next.
    pub fn jump(&mut self, address: u64) -> Result<(), Exception> {
        let line = self.emulator.kernel.code.line_at(address);
        self.wave.next_line = line.ok_or_else(|| {
            Exception::of_kind(FindingKind::Access, format!("jumps to {address:#x}, where there is no instruction"))
        })?;
        Ok(())
    }

    /// Charges an exception to the line of the final code that ran last.
    pub fn in_final_code(&self, exception: Exception) -> Stop {
        let last = self.line.map_or(self.wave.next_line.saturating_sub(1), |line| line as usize);
        let kernel = self.emulator.kernel;
        exception.at(&kernel.label(last), Some(kernel.code.lines[last].number))
    }

    /// Runs an operation. Observers see only its accesses, and a barrier.
    pub fn execute(&mut self, operation: &Operation) -> Result<Flow, Exception> {
        let indexing = self.wave.indexing(operation);
        let registers = &mut self.wave.registers;
        match operation {
            Operation::Valu { .. }
            | Operation::Salu { .. }
            | Operation::ReadLane { .. }
            | Operation::WriteLane { .. }
            | Operation::Permute { .. }
            | Operation::PermlaneSwap { .. }
            | Operation::Matrix { .. } => registers.run(operation, self.alu, indexing, &self.subtarget),
            Operation::Vmem(vmem) => {
                self.memory.traffic.touches.clear();
                self.vmem(vmem)?;
                self.show_touches(false);
                match vmem.kind {
                    VmemKind::Atomic(Atomic { op: AtomicOp::BarrierArrive, .. }) => self.arrive_in_lds(0),
                    VmemKind::Load if self.barriers.has_any_in_lds() => self.poll(),
                    _ => {}
                }
            }
            Operation::Smem(smem) => {
                self.memory.traffic.touches.clear();
                self.smem(smem)?;
                self.show_touches(true);
            }
            Operation::TensorCopy { direction, groups } => {
                self.memory.traffic.touches.clear();
                self.tensor_copy(*direction, groups)?;
            }
            Operation::Branch { target, condition } => {
                if condition.is_none_or(|condition| self.wave.meets(condition)) {
                    return Ok(Flow::Jump(*target));
                }
            }
            Operation::Jump { target, link, return_address } => {
                let address = registers.read_uniform(target);
                registers.write_scalar(*link, 64, *return_address);
                return Ok(Flow::Jump(address));
            }
            Operation::Barrier { signals, waits } => return Ok(self.workgroup_barrier(*signals, *waits).0),
            Operation::SignalIsFirst => (_, self.wave.registers.scc) = self.workgroup_barrier(true, false),
            Operation::NamedBarrier { op, id, sets_scc } => return self.named_barrier(*op, *id, *sets_scc),
            Operation::Sleep => return Ok(Flow::EndOfTurn),
            Operation::SetMode { field, value } => {
                let value = registers.read_uniform(value);
                registers.mode = registers.mode.with(*field, value as u32);
            }
            Operation::GetMode { field, result } => {
                registers.write_scalar(*result, 32, registers.mode.get(*field).into())
            }
            Operation::SetModeAndVgprMsbs { field, value } => {
                let is_constant = matches!(value.location, Location::Constant(_));
                let value = registers.read_uniform(value);
                let as_in_manual = registers.mode.with(*field, value as u32);
                registers.mode = as_in_manual.with(VgprMsbs::IN_MODE, VgprMsbs::of_setreg(value).0.into());
                // rocjitsu has a write from an SGPR set those bits too, and the manual does not.
                if !is_constant && registers.mode != as_in_manual {
                    return Err(Exception::unmodelled("an SGPR for MODE whose bits 12 to 19 may move VGPR numbers"));
                }
            }
            Operation::GetIbSts2 { field, result } => {
                registers.write_scalar(*result, 32, field.get(registers.ib_sts2.into()))
            }
            Operation::Unpredictable { result, bits } => {
                let value = registers.unpredictable();
                registers.write_scalar(*result, *bits, value);
            }
            Operation::SetGprIdx { indexed, index } => {
                if let Some(index) = index {
                    let index = registers.read_uniform(index);
                    let m0 = Indexing::GPR_IDX.replace(registers.sgprs[sgpr::M0].into(), index);
                    registers.sgprs[sgpr::M0] = Indexing::GPR_IDX_MODE.replace(m0, indexed.bits().into()) as u32;
                }
                self.wave.gpr_idx = *indexed;
            }
            Operation::Endpgm => {
                if self.emulator.kernel.signature.call.as_ref().is_some_and(|call| !call.may_end_wave) {
                    return Err(Exception::new("ends the wave, where the IR returns".into()));
                }
                self.wave.progress.finished = true;
                return Ok(Flow::EndOfTurn);
            }
            Operation::Trap => return Err(Exception::new("traps, where the IR does not".into())),
            Operation::Nothing => {}
        }
        Ok(Flow::Next)
    }
}

impl Registers {
    /// Runs an operation that touches nothing but registers.
    #[inline(always)]
    pub fn run(&mut self, operation: &Operation, alu: &mut AluUnit, indexing: Indexing, subtarget: &Subtarget) {
        match operation {
            Operation::Valu { parts, .. } => alu.run(self, parts, false, indexing),
            Operation::Salu { parts, .. } => alu.run(self, parts, true, indexing),
            Operation::ReadLane { result, value, lane } => self.read_lane(*result, *value, lane.as_ref()),
            Operation::WriteLane { result, value, lane } => self.write_lane(*result, value, lane),
            Operation::Permute { result, value, how } => self.permute(*result, *value, how, subtarget),
            Operation::PermlaneSwap { registers: pair, span } => self.permlane_swap(*pair, *span),
            Operation::Matrix { matrix, result, operands } => self.multiply_matrices(matrix, *result, operands),
            _ => unreachable!("it needs more than registers"),
        }
    }
}
