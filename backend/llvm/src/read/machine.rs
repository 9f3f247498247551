//! Machine IR.

use std::collections::HashMap;

use compact_str::format_compact;
use gcndbg_outside::InstructionSet;
use gcndbg_passes::machine::{Block, Function, Instruction, Operand, Register, StackObject};
use gcndbg_passes::runnable::{InstructionForm, Runnable, VirtualRegister};
use gcndbg_passes::{Flags, Name};

use super::{LinkedInstructions, access, optional, words};
use crate::tap::{self, RawBlock, RawDetail, RawInstruction, RawKind, RawOperand, RawStackObject};

pub fn function() -> Function {
    let raw = tap::machine_function();
    let object = |RawStackObject { index, bytes, align, offset }| StackObject { index, bytes, align, offset };
    Function {
        name: raw.name.into(),
        stack: raw.stack.into_iter().map(object).collect(),
        blocks: raw.blocks.into_iter().map(block).collect(),
    }
}

/// The current function, with its own instructions lowered, and those of `forms`.
pub fn runnable(forms: &[InstructionForm]) -> Runnable {
    let function = function();
    let raw = tap::surroundings();
    let own = function.blocks.iter().flat_map(|block| &block.instructions).filter(|each| !each.generic);
    let instructions = LinkedInstructions::current();
    let mut lowered = HashMap::new();
    for form in own.map(InstructionForm::of_instruction).chain(forms.iter().cloned()) {
        lowered.entry(form).or_insert_with_key(|form| instructions.lower(form));
    }
    let scratch_resource = raw.target_info.lines().find_map(|line| line.trim().strip_prefix("scratchRSrcReg:"));
    Runnable {
        function,
        registers: raw
            .registers
            .into_iter()
            .map(|each| VirtualRegister { class: each.name.into(), bits: each.first as u32 })
            .collect(),
        live_ins: raw.live_ins.into_iter().map(|each| (each.name.into(), format_compact!("%{}", each.first))).collect(),
        lost_live_ins: Vec::new(),
        subregisters: instructions.subregisters(),
        target_flags: instructions.target_flags(),
        scratch_resource: scratch_resource.map_or("$private_rsrc_reg", |name| name.trim_matches([' ', '\''])).into(),
        local_offsets: raw.local_offsets.into_iter().map(|each| (each.first as i32, each.second)).collect(),
        addresses: raw.addresses.into_iter().map(|each| (each.name.into(), Some(each.first as u64))).collect(),
        lowered,
    }
}

fn block(raw: RawBlock) -> Block {
    Block {
        number: raw.number,
        successors: raw.successors,
        live_ins: raw.live_ins.into_iter().map(Name::from).collect(),
        instructions: raw.instructions.into_iter().map(instruction).collect(),
    }
}

fn instruction(raw: RawInstruction) -> Instruction {
    Instruction {
        opcode: raw.opcode.into(),
        operands: raw.operands.into_iter().map(operand).collect(),
        flags: raw.flags.iter().filter_map(|name| Flags::from_name(name)).collect(),
        memory: raw.accesses.into_iter().map(access).collect(),
        bundled: raw.bundled,
        generic: raw.generic,
        origin: optional(raw.origin),
    }
}

fn operand(raw: RawOperand) -> Operand {
    let RawOperand { detail: RawDetail { kind, name, numbers, text, .. }, defined, implicit, undef, last, .. } = raw;
    match kind {
        RawKind::Register => {
            let subregister = optional(raw.subregister);
            let class = optional(raw.register_class);
            Operand::Register(Register { name: name.into(), subregister, class, defined, implicit, undef, last })
        }
        RawKind::Immediate => Operand::Immediate(numbers[0]),
        RawKind::Bits => Operand::Bits(words(numbers)),
        RawKind::Block => Operand::Block(numbers[0] as i32),
        RawKind::FrameIndex => Operand::FrameIndex(numbers[0] as i32),
        RawKind::Global => Operand::Global { name: name.into(), offset: numbers[0], target_flags: numbers[1] as u32 },
        _ => Operand::Other(text),
    }
}
