//! Machine IR.

use gcndbg_passes::machine::{Block, Function, Instruction, Operand, Register, StackObject};
use gcndbg_passes::{Flags, Name};

use super::{access, optional, words};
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
        origin: optional(raw.origin),
    }
}

fn operand(raw: RawOperand) -> Operand {
    let RawOperand { detail: RawDetail { kind, name, numbers, text, .. }, defined, implicit, undef, last, .. } = raw;
    match kind {
        RawKind::Register => {
            let (subregister, class) = (optional(raw.subregister), optional(raw.register_class));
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
