//! Reads machine IR as statements.

use gcndbg_passes::Name;
use gcndbg_passes::dag::Extension;
use gcndbg_passes::ir::Type;
use gcndbg_passes::machine::{Block, Instruction, Operand as Given};
use gcndbg_passes::runnable::Shape;

use super::action::{Location, Operand};
use super::builder::{Builder, Built, Statement};
use super::names::address_space;
use super::storage::Kind;
use crate::layout;
use crate::trace::Subject;

/// What is inside the brackets of `intpred(eq)` and the like.
fn word(operand: &Given) -> Option<&str> {
    if let Given::Other(text) = operand { text.split_once('(')?.1.strip_suffix(')') } else { None }
}

pub fn opcode_of(instruction: &Instruction) -> Name {
    let intrinsic = instruction.operands.iter().find_map(|operand| word(operand)?.strip_prefix('@'));
    intrinsic.map_or(instruction.opcode.clone(), Name::from)
}

impl<'a> Builder<'a> {
    /// `position` is that of the block's first instruction in the function.
    pub fn statements_of_block(
        &mut self,
        block: &'a Block,
        position: usize,
        left_out: fn(&Instruction) -> bool,
    ) -> Vec<Statement<'a>> {
        let (mut statements, mut past_pc) = (Vec::new(), 0);
        for (position, instruction) in (position..).zip(&block.instructions).filter(|(_, each)| !left_out(each)) {
            let mut statement = Statement {
                opcode: opcode_of(instruction),
                spelling: (!instruction.opcode.starts_with("G_"))
                    .then(|| self.machine.spellings.get(&Shape::of_instruction(instruction)))
                    .flatten(),
                flags: instruction.flags,
                access: instruction.memory.first(),
                subject: Some(Subject::Instruction(self.machine.function.name.clone(), position)),
                ..Statement::default()
            };
            let literal = if instruction.opcode.starts_with("SI_PC_ADD") { 0 } else { past_pc + 4 };
            statement.unmodelled = self.read_operands(instruction, literal, &mut statement).err();
            let has_literal = instruction.operands.iter().any(|operand| matches!(operand, Given::Global { .. }));
            past_pc =
                if instruction.opcode.starts_with("S_GETPC") { 0 } else { past_pc + 4 + 4 * u64::from(has_literal) };
            statements.push(statement);
        }
        statements
    }

    fn read_operands(&mut self, instruction: &Instruction, literal: u64, statement: &mut Statement) -> Built {
        let ((results, operands), opcode) = (instruction.explicit_operands(), instruction.opcode.as_str());
        if opcode.starts_with("DBG_") || opcode.starts_with("LIFETIME") || opcode == "BUNDLE" {
            return Ok(());
        }
        // A return address is no value of the program's.
        for register in results.iter().filter_map(Given::register).filter(|_| !opcode.ends_with("SI_CALL")) {
            statement.results.push(self.register(&register.name, register.subregister.as_deref())?);
        }
        let own_type = statement.results.first().map_or(Type::Integer(64), |result| result.ty.clone());
        // Inline assembly has implicit operands among the others.
        for operand in if opcode == "INLINEASM" { &instruction.operands } else { operands } {
            let number = |bits: u64| Operand::number(bits).untyped();
            let value = match operand {
                Given::Register(register) => self.register(&register.name, register.subregister.as_deref())?,
                // An intrinsic's `i1 true` has become -1.
                Given::Immediate(-1) if statement.opcode.starts_with("llvm.") => number(1),
                Given::Immediate(value) => number(*value as u64),
                Given::Bits(words) => self.constant(own_type.clone(), words),
                Given::FrameIndex(index) if opcode.starts_with("SI_SPILL_") => {
                    let cell = self.slots.get(index).copied().unwrap_or_else(|| {
                        self.cell(if opcode.starts_with("SI_SPILL_S") { Kind::Scalar } else { Kind::Vector })
                    });
                    self.slots.insert(*index, cell);
                    Operand::new(Location::Cell(cell), 1024).untyped()
                }
                Given::FrameIndex(index) => self.stack_object(*index)?,
                Given::Global { name, offset, target_flags } => {
                    number(self.symbol(name, *offset, *target_flags, literal)?)
                }
                Given::Block(target) => {
                    statement.target = Some(*target);
                    continue;
                }
                Given::Other(text) if opcode == "INLINEASM" => {
                    statement.word.extend(text.strip_prefix('&').map(|template| template.trim_matches('"')));
                    continue;
                }
                Given::Other(text) => match text.strip_prefix('&').and_then(|name| self.loaded.linked(name)) {
                    Some(value) => number(value as u64),
                    None => {
                        statement.word = word(operand).unwrap_or_default().into();
                        continue;
                    }
                },
            };
            statement.operands.push(value);
        }
        let implicit = instruction
            .operands
            .iter()
            .filter_map(Given::register)
            .filter(|register| register.implicit && !register.defined);
        for register in implicit.filter(|register| register.name.starts_with('%') || register.name.contains("gpr")) {
            let named = self.register(&register.name, register.subregister.as_deref());
            statement.implicit.extend(named.ok().map(|named| named.operand));
        }

        let space =
            |operand: &Given| Some(Operand::number(address_space(operand.register()?.class.as_ref()?)?).untyped());
        if opcode == "G_ADDRSPACE_CAST" || statement.opcode.ends_with("addrspacecast.nonnull") {
            statement.operands.extend(operands.iter().chain(results).filter_map(space));
        }
        statement.extension = [("G_SEXTLOAD", Extension::Sign), ("G_ZEXTLOAD", Extension::Zero)]
            .iter()
            .find(|(own, _)| *own == opcode)
            .map(|each| each.1);
        let value = statement.results.first().or(statement.operands.first()).map(|value| &value.ty);
        statement.stored_type =
            value.zip(statement.access.and_then(|access| access.bytes)).map(|(ty, bytes)| match ty {
                _ if layout::store_size(ty) == bytes => ty.clone(),
                Type::Vector(length, _) => Type::Vector(*length, Type::Integer(8 * bytes as u32 / length).into()),
                _ => Type::Integer(8 * bytes as u32),
            });
        Ok(())
    }
}
