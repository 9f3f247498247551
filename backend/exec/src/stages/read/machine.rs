//! Reads machine IR as statements.

use gcndbg_passes::ir::{Predicate, Type};
use gcndbg_passes::machine::{Block, Instruction, Operand as MachineOperand};
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{Flags, MemoryAccess};

use super::register::{holds_a_value, virtual_number};
use super::{Statement, generic, pseudo};
use crate::interpreter::NodeDetail;
use crate::interpreter::opcode::{NodeOp, Rearrangement};
use crate::interpreter::read::inline_asm::{InlineAsm, unescaped};
use crate::layout;
use crate::stages::action::{Location, Operand, Typed};
use crate::stages::builder::{Builder, Built};
use crate::stages::opcode::{Opcode, Pseudo};
use crate::stages::storage::CellKind;
use crate::trace::Subject;

/// The bytes of an instruction without a literal, and those of a literal.
const DWORD: u64 = 4;
/// That of the widest register.
const SPILL_SLOT_BITS: u32 = 1024;

pub fn opcode_of(instruction: &Instruction) -> Opcode {
    match intrinsic_name(instruction) {
        Some(name) => generic::named(name),
        None if instruction.generic => generic::named(&instruction.opcode),
        None => pseudo::named(&instruction.opcode),
    }
}

/// The name in an operand such as `intrinsic(@llvm.amdgcn.rcp)`.
fn intrinsic_name(instruction: &Instruction) -> Option<&str> {
    instruction.operands.iter().find_map(|operand| match operand {
        MachineOperand::Other(text) => text.strip_prefix("intrinsic(@")?.strip_suffix(')'),
        _ => None,
    })
}

/// An operand such as `intpred(eq)` or `shufflemask(0, undef)`.
fn detail_of(text: &str) -> Option<NodeDetail> {
    match text.strip_suffix(')')?.split_once('(')? {
        ("intpred" | "floatpred", name) => Predicate::named(name).map(NodeDetail::Predicate),
        ("shufflemask", mask) => {
            Some(NodeDetail::Mask(mask.split(',').map(|index| index.trim().parse().unwrap_or(-1)).collect()))
        }
        _ => None,
    }
}

impl<'a> Builder<'a> {
    /// All but the phis. `position` is that of the block's first instruction in the function.
    pub fn statements_of_block(&mut self, block: &'a Block, position: usize) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        // How far the instruction lies past the last `s_getpc_b64`.
        let mut past_pc = 0;
        for (position, instruction) in (position..).zip(&block.instructions) {
            let opcode = opcode_of(instruction);
            if opcode == Opcode::Phi {
                continue;
            }
            let intrinsic = intrinsic_name(instruction);
            let mut statement = Statement {
                opcode,
                name: intrinsic.unwrap_or(&instruction.opcode).into(),
                // GlobalISel keeps `nsw` on what it widens, so its flags are often untrue with no harm done.
                flags: if intrinsic.is_some() { instruction.flags } else { Flags::empty() },
                access: instruction.memory.first(),
                ..Statement::default()
            };
            if !instruction.generic {
                statement.lowered = self.machine.lowered.get(&InstructionForm::of_instruction(instruction));
            }
            // A return address is no value of the program's.
            if opcode != Opcode::Pseudo(Pseudo::ReturnToAddress) {
                statement.subject = Some(Subject::Instruction(self.machine.function.name.clone(), position));
            }
            if opcode != Opcode::Marker {
                let literal_past_pc = if opcode == Opcode::Pseudo(Pseudo::PcRelative) { 0 } else { past_pc + DWORD };
                statement.unmodelled = self.read_operands(instruction, literal_past_pc, &mut statement).err();
            }
            let has_literal =
                instruction.operands.iter().any(|operand| matches!(operand, MachineOperand::Global { .. }));
            past_pc = match opcode {
                Opcode::Pseudo(Pseudo::GetPc) => 0,
                _ if has_literal => past_pc + 2 * DWORD,
                _ => past_pc + DWORD,
            };
            statements.push(statement);
        }
        statements
    }

    fn read_operands(&mut self, instruction: &Instruction, past_pc: u64, statement: &mut Statement) -> Built {
        let (results, mut operands) = instruction.explicit_operands();
        // The result of a call is its return address, which the run keeps for itself.
        if statement.opcode != Opcode::Pseudo(Pseudo::Call) {
            for register in results.iter().filter_map(MachineOperand::register) {
                statement.results.push(self.register(&register.name, register.subregister.as_deref())?);
            }
        }
        if statement.opcode == Opcode::Pseudo(Pseudo::InlineAsm) {
            // It has implicit operands among the others.
            operands = &instruction.operands;
        }
        let is_intrinsic = intrinsic_name(instruction).is_some();
        for operand in operands {
            let value = match operand {
                // An intrinsic's `i1 true` has become -1.
                MachineOperand::Immediate(-1) if is_intrinsic => Some(Operand::number(1).untyped()),
                _ => self.read_operand(operand, past_pc, statement)?,
            };
            statement.operands.extend(value);
        }
        for register in instruction.operands.iter().filter_map(MachineOperand::register) {
            if register.implicit && !register.defined && holds_a_value(&register.name) {
                let named = self.register(&register.name, register.subregister.as_deref());
                statement.implicit.extend(named.ok().map(|named| named.operand));
            }
        }
        if statement.opcode == Opcode::Compute(NodeOp::Rearrange(Rearrangement::AddrSpaceCast)) {
            statement.operands.extend(operands.iter().chain(results).filter_map(|each| self.address_space(each)));
        }
        let value = statement.results.first().or(statement.operands.first());
        statement.stored_type = value.zip(statement.access).and_then(|(value, access)| stored_type(&value.ty, access));
        Ok(())
    }

    /// Gives the operand's value. One that is no value is noted in the statement instead.
    fn read_operand(
        &mut self,
        operand: &MachineOperand,
        past_pc: u64,
        statement: &mut Statement,
    ) -> Built<Option<Typed>> {
        let number = |bits: u64| Operand::number(bits).untyped();
        Ok(Some(match (operand, statement.opcode) {
            (MachineOperand::Register(register), _) => {
                self.register(&register.name, register.subregister.as_deref())?
            }
            (MachineOperand::Immediate(value), _) => number(*value as u64),
            (MachineOperand::Bits(words), _) => {
                Typed::constant(statement.results.first().map_or(Type::Integer(64), |result| result.ty.clone()), words)
            }
            (MachineOperand::FrameIndex(index), Opcode::Pseudo(Pseudo::Spill { is_scalar, .. })) => {
                self.spill_slot(*index, if is_scalar { CellKind::Scalar } else { CellKind::Vector })
            }
            (MachineOperand::FrameIndex(index), _) => self.stack_object(*index)?,
            (MachineOperand::Global { name, offset, target_flags }, _) => {
                number(self.symbol(name, *offset, *target_flags, past_pc)?)
            }
            (MachineOperand::Block(target), _) => {
                statement.target = Some(*target);
                return Ok(None);
            }
            (MachineOperand::Mnemonic(_), _) => return Ok(None),
            (MachineOperand::Other(text), opcode) => {
                match text.strip_prefix('&') {
                    Some(template) if opcode == Opcode::Pseudo(Pseudo::InlineAsm) => {
                        let template = unescaped(template.trim_matches('"'));
                        statement.detail = NodeDetail::InlineAsm(InlineAsm { template, ..InlineAsm::default() });
                    }
                    Some(external) => return Ok(self.loaded.linked(external).map(|value| number(value as u64))),
                    None => statement.detail = detail_of(text).unwrap_or(std::mem::take(&mut statement.detail)),
                }
                return Ok(None);
            }
        }))
    }

    /// Until the frame is laid out, a spill slot is a cell like a virtual register.
    fn spill_slot(&mut self, index: i32, kind: CellKind) -> Typed {
        let cell = self.spill_slots.get(&index).copied().unwrap_or_else(|| self.cell(kind));
        self.spill_slots.insert(index, cell);
        Operand::new(Location::Cell(cell), SPILL_SLOT_BITS).untyped()
    }

    /// The address space of a pointer in a virtual register, as a constant.
    fn address_space(&self, operand: &MachineOperand) -> Option<Typed> {
        let class = self.classes.get(virtual_number(&operand.register()?.name)?)?;
        Some(Operand::number(class.address_space?.into()).untyped())
    }
}

/// The type in memory of a value of this type. A generic instruction gives only its size.
fn stored_type(ty: &Type, access: &MemoryAccess) -> Option<Type> {
    let bytes = access.bytes?;
    Some(match ty {
        _ if layout::store_size(ty) == bytes => ty.clone(),
        Type::Vector(length, _) => Type::Vector(*length, Type::Integer(8 * bytes as u32 / length).into()),
        _ => Type::Integer(8 * bytes as u32),
    })
}
