//! Machine instructions, which run as LLVM lowers and prints them, and the nodes that stand for fixed instructions.

use std::rc::Rc;

use gcndbg_isa::types::{B32, F32, U32};
use gcndbg_isa::{AluOp, HardwareField, Inst, Modifiers, RegisterRange, Role, Type, Value};

use super::action::{Action, Location, Operand, Placeholder};
use super::builder::{Builder, Built};
use super::opcode::{HardwareNode, MachineKind};
use super::read::Statement;
use super::read::register::physical;
use crate::emulator::operation::{self, Destination, Indexed, Operation, Part, Source};
use crate::emulator::{Instruction, lower_barrier};
use crate::interpreter::opcode::Unmodelled;
use crate::ops::alu::Alu;
use crate::ops::{Mode, Ty};

/// The f32 just below 2^32 by which LLVM's pattern for `URECIP` scales a reciprocal.
const URECIP_SCALE: u64 = 0x4f7f_fffe;

impl<'a> Builder<'a> {
    pub fn machine_instruction(&mut self, kind: MachineKind, statement: &Statement<'a>) -> Built {
        let lowered = statement.lowered.ok_or(Unmodelled::Operation)?;
        match (kind, &statement.results[..], &statement.operands[..], statement.implicit.last()) {
            (MachineKind::Movrel, [result], [start], Some(vector @ Operand { location: Location::Cell(_), .. })) => {
                return self.movrels(result, start, vector, statement);
            }
            // M0 would count from a placeholder, and not from the operand's own register.
            (MachineKind::Movrel, ..) if lowered.placeholders.iter().any(Option::is_some) => {
                return Err(Unmodelled::Operation);
            }
            (MachineKind::Sdwa, [result], _, Some(kept @ Operand { location: Location::Cell(_), .. })) => {
                self.copy(&result.operand, kept)
            }
            _ => {}
        }
        if lowered.text.is_empty() {
            return Err(Unmodelled::Operation);
        }
        // A node may leave out results that nothing uses.
        let nowhere = Operand::number(0);
        let results =
            (0..lowered.results).map(|index| statement.results.get(index).map_or(&nowhere, |each| &each.operand));
        let operands = results.chain(statement.operands.iter().map(|each| &each.operand));
        let mut placeholders = Vec::new();
        for (position, (register, own)) in lowered.placeholders.iter().zip(operands).enumerate() {
            let Some(register) = register else { continue };
            let register = physical(register).ok_or("one of its registers")?;
            placeholders.push(Placeholder::new(register, own, position < lowered.results));
        }

        let kernel = self.loaded;
        let read = || {
            let inst = kernel.code.inst_at(&lowered.text, 0, kernel.subtarget(), &|name| kernel.linked(name));
            Instruction::new(inst, 0, &self.name, kernel.subtarget()).map(Rc::new)
        };
        let action = match self.instructions.entry(&lowered.text).or_insert_with(read).clone() {
            Ok(instruction) => Action::Instruction { instruction, placeholders },
            Err(stop) => Action::Stop(stop),
        };
        self.emit(action);
        Ok(())
    }

    pub fn hardware(&mut self, op: HardwareNode, statement: &Statement) -> Built {
        match (op, &statement.results[..], &statement.operands[..]) {
            (HardwareNode::Endpgm, ..) => self.operation(Operation::Endpgm, Vec::new()),
            (HardwareNode::Trap, ..) => self.operation(Operation::Trap, Vec::new()),
            (HardwareNode::Barrier, ..) => {
                self.operation(Operation::Barrier { signals: true, waits: true }, Vec::new())
            }
            (HardwareNode::SplitBarrier(op), [], [id]) => {
                let operation = lower_barrier(op, Some(id.number()?), false, self.loaded.subtarget())?;
                self.operation(operation, Vec::new());
            }
            (HardwareNode::Sleep, ..) => self.operation(Operation::Sleep, Vec::new()),
            (HardwareNode::DenormMode, _, [mode]) => {
                let value = Source::new(operation::Location::Constant(mode.number()?), Ty::U32);
                self.operation(Operation::SetMode { field: Mode::FP_DENORM, value }, Vec::new());
            }
            (HardwareNode::Getreg, [result], [field]) => {
                let operation = self.getreg(HardwareField::from_simm16(field.number()?))?;
                self.operation(operation, vec![Placeholder::result(Operand::sgprs(0, 1), &result.operand)]);
            }
            // As its one pattern in SIInstructions.td has it.
            (HardwareNode::Urecip, [result], [value]) => {
                let result = &result.operand;
                self.copy(result, &value.operand);
                self.valu_in_place(result, AluOp::Cvt, [F32, U32], None)?;
                self.valu_in_place(result, AluOp::Rcp, [F32, F32], None)?;
                self.valu_in_place(result, AluOp::Mul, [F32, F32], Some(URECIP_SCALE))?;
                self.valu_in_place(result, AluOp::Cvt, [U32, F32], None)?;
            }
            _ => return Err(Unmodelled::Operation),
        }
        Ok(())
    }

    pub fn operation(&mut self, operation: Operation, placeholders: Vec<Placeholder>) {
        self.emit(Action::Operation { operation, placeholders });
    }

    /// What the emulator does for an `s_getreg_b32` into `s0`.
    fn getreg(&self, field: HardwareField) -> Built<Operation> {
        let subtarget = self.loaded.subtarget();
        let opcode = gcndbg_isa::Opcode::named("s_getreg_b32", subtarget).ok_or(Unmodelled::Operation)?;
        let operands = vec![
            gcndbg_isa::Operand::new(Role::Dst, Value::Registers(RegisterRange::sgprs(0, 1)), B32),
            gcndbg_isa::Operand::new(Role::Src(0), Value::Hardware(field), B32),
        ];
        let encoding = opcode.shortest_encoding(subtarget);
        let inst = Inst { opcode, encoding, operands, modifiers: Modifiers::default(), dual: None };
        let instruction = Instruction::new(Ok(inst), 0, &self.name, subtarget).map_err(|_| Unmodelled::Operation)?;
        Ok(instruction.operation)
    }

    /// Replaces a dword with the result of a VALU operation on it, and on a constant if there is one.
    fn valu_in_place(&mut self, value: &Operand, op: AluOp, [to, from]: [Type; 2], constant: Option<u64>) -> Built {
        let register = operation::Location::Vgpr(0);
        let locations: Vec<_> = [register].into_iter().chain(constant.map(operation::Location::Constant)).collect();
        let alu =
            Alu::of(op, to, &vec![from; locations.len()], self.loaded.subtarget()).ok_or(Unmodelled::Operation)?;
        let sources = locations.into_iter().map(|location| Source::new(location, alu.env.from)).collect();
        let part = Part::new(alu, sources, vec![Destination::whole(register, 32)]);
        let operation = Operation::Valu { parts: vec![part], indexed: Indexed::empty() };
        self.operation(operation, vec![Placeholder::result(Operand::vgprs(0, 1), value)]);
        Ok(())
    }
}
