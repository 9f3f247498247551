//! A machine function with all that it takes to run it, or its DAGs, before its code is final.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Name;
use crate::dag::{Dag, Detail, EdgeKind, Node, value_type};
use crate::ir::Type;
use crate::machine::{Function, Instruction, Operand};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Runnable {
    pub function: Function,
    /// By number.
    pub registers: Vec<VirtualRegister>,
    /// Each physical register that its DAGs start with, and the virtual one that stands for it.
    pub live_ins: Vec<(Name, Name)>,
    /// By index: the name, the first bit and the width.
    pub subregisters: Vec<(Name, u32, u32)>,
    /// What the numbers on a symbol's operand stand for, as in `amdgpu-rel32-lo`.
    pub target_flags: HashMap<u32, Name>,
    /// The registers that are to hold the resource for scratch memory.
    pub scratch_resource: Name,
    /// The stack objects that have a fixed distance from each other already.
    pub local_offsets: HashMap<i32, i64>,
    /// The LDS variables that have an address already.
    pub addresses: HashMap<Name, u64>,
    pub spellings: HashMap<Shape, Spelling>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VirtualRegister {
    /// As in `vgpr_32`, `sgpr(s32)` or `_(<2 x s16>)`.
    pub class: Name,
    pub bits: u32,
}

/// An instruction or a machine node, apart from which values it works on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub opcode: Name,
    /// A node lists none.
    pub results: Vec<Slot>,
    pub operands: Vec<Slot>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    Immediate(i64),
    Physical(Name),
    /// A virtual register, a node, a stack object or a symbol.
    Value,
}

/// A shape as LLVM's own printer writes it in assembly.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spelling {
    /// Empty for a pseudo instruction that has no encoding.
    pub text: String,
    /// For each result and then each operand, the register in the text that stands in for it, if one does.
    pub stand_ins: Vec<Option<Name>>,
    pub results: usize,
    pub implicit_results: Vec<Name>,
}

impl Shape {
    pub fn of_instruction(instruction: &Instruction) -> Self {
        let slot = |operand: &Operand| match operand {
            Operand::Immediate(value) => Slot::Immediate(*value),
            Operand::Register(register) => Slot::of_register(&register.name),
            _ => Slot::Value,
        };
        let (results, operands) = instruction.explicit_operands();
        Self {
            opcode: instruction.opcode.clone(),
            results: results.iter().map(slot).collect(),
            operands: operands.iter().map(slot).collect(),
        }
    }

    pub fn of_node(node: &Node, dag: &Dag) -> Self {
        let slot = |operand: &Node| match &operand.detail {
            Detail::Bits(words) if operand.is_target_constant() => {
                // An integer is sign-extended, and a float is not.
                let unused_bits = match value_type(&operand.types[0]) {
                    Some(Type::Integer(bits)) => 64 - bits.clamp(1, 64),
                    _ => 0,
                };
                Slot::Immediate((words[0] << unused_bits) as i64 >> unused_bits)
            }
            Detail::Register(name) => Slot::of_register(name),
            _ => Slot::Value,
        };
        let data = node.operands.iter().filter(|&&value| dag.edge_kind(value) == EdgeKind::Data);
        let operands = data.map(|value| dag.node(value.node).map_or(Slot::Value, slot)).collect();
        Self { opcode: node.opcode.clone(), results: Vec::new(), operands }
    }
}

impl Slot {
    fn of_register(name: &Name) -> Self {
        // The registers for the stack have placeholders until selection is over.
        let is_placeholder = matches!(name.as_str(), "$sp_reg" | "$fp_reg" | "$private_rsrc_reg");
        if name.starts_with('%') || is_placeholder { Self::Value } else { Self::Physical(name.clone()) }
    }
}
