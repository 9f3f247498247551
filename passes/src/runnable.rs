//! A machine function with all that it takes to run it, or its DAGs, before its code is final.

use std::collections::HashMap;

use gcndbg_isa::{RegisterRange, expression};
use serde::{Deserialize, Serialize};

use crate::Name;
use crate::dag::{Dag, Detail, EdgeKind, Node, value_type};
use crate::ir::Type;
use crate::machine::{Function, Instruction, Operand, Register};
use crate::syntax::{self, Token};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Runnable {
    pub function: Function,
    /// The virtual registers, by number.
    pub registers: Vec<VirtualRegister>,
    /// Each physical register that its DAGs start with, and the virtual one that stands for it.
    pub live_ins: Vec<(Name, Name)>,
    /// The virtual registers that its DAGs start with too, where another compiler's dumps do not tell the physical ones.
    pub lost_live_ins: Vec<Name>,
    /// The subregister indices, by number: the name, the first bit and the width.
    pub subregisters: Vec<(Name, u32, u32)>,
    /// What the numbers on a symbol's operand stand for, as in `amdgpu-rel32-lo`.
    pub target_flags: HashMap<u32, Name>,
    /// The registers that are to hold the resource for scratch memory.
    pub scratch_resource: Name,
    /// The stack objects that have a fixed distance from each other already.
    pub local_offsets: HashMap<i32, i64>,
    /// The LDS variables that have an address already. It is absent where another compiler's dumps do not tell it.
    pub addresses: HashMap<Name, Option<u64>>,
    /// What LLVM makes of each form of machine instruction that the function or its DAGs have.
    pub lowered: HashMap<InstructionForm, LoweredInstruction>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct VirtualRegister {
    /// Its class, or its bank and type, as in `vgpr_32`, `sgpr(s32)` or `_(<2 x s16>)`.
    pub class: Name,
    pub bits: u32,
}

/// An instruction or a machine node, apart from which values it works on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InstructionForm {
    pub opcode: Name,
    /// A machine node lists no results.
    pub results: Vec<OperandForm>,
    pub operands: Vec<OperandForm>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OperandForm {
    Immediate(i64),
    Physical(Name),
    /// See [`Operand::Mnemonic`].
    Mnemonic(Name),
    /// A virtual register, a node, a stack object or a symbol.
    Value,
}

/// An instruction of one form, as LLVM lowers it and prints it in assembly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LoweredInstruction {
    /// Empty for a pseudo instruction that has no encoding.
    pub text: String,
    /// For each result and then each operand, the register in the text that is its placeholder, if it has one.
    pub placeholders: Vec<Option<Name>>,
    /// How many explicit results it has.
    pub results: usize,
    /// The registers that it writes besides.
    pub implicit_results: Vec<Name>,
}

impl Runnable {
    /// For each instruction, what its immediates mean, as LLVM spells that in assembly: `vmcnt(0)`, `-%5`, `clamp`, `1.0`.
    pub fn decoded_immediates(&self) -> Vec<String> {
        let decoded = |instruction| {
            let lowered = self.lowered.get(&InstructionForm::of_instruction(instruction));
            lowered.map(|lowered| lowered.decoded_immediates(instruction)).unwrap_or_default()
        };
        self.function.instructions().map(decoded).collect()
    }
}

impl LoweredInstruction {
    /// The words of its text that are no plain register or integer, with the instruction's own names in them.
    fn decoded_immediates(&self, instruction: &Instruction) -> String {
        let is_plain = |word: &str| {
            RegisterRange::read(word).is_some() || expression::integer(word).is_some() || matches!(word, "off" | "null")
        };
        let own_name = |token: &Token| {
            let position = self.placeholders.iter().position(|each| each.as_deref() == Some(token.text))?;
            let Register { name, subregister, .. } = instruction.operands.get(position)?.register()?;
            Some(subregister.as_ref().map_or(name.to_string(), |part| format!("{name}.{part}")))
        };
        let with_own_names = |word: &str| {
            let (sign, rest) = word.split_at(usize::from(word.starts_with('-')));
            let parts = syntax::tokens(rest).into_iter().map(|token| own_name(&token).unwrap_or(token.text.into()));
            sign.to_owned() + &parts.collect::<String>()
        };
        let words = self.text.split_whitespace().skip(1).map(|word| word.trim_end_matches(','));
        words.filter(|word| !is_plain(word)).map(with_own_names).collect::<Vec<_>>().join(" ")
    }
}

impl InstructionForm {
    pub fn of_instruction(instruction: &Instruction) -> Self {
        let slot = |operand: &Operand| match operand {
            Operand::Immediate(value) => OperandForm::Immediate(*value),
            Operand::Mnemonic(fields) => OperandForm::Mnemonic(fields.clone()),
            Operand::Register(register) => OperandForm::of_register(&register.name),
            _ => OperandForm::Value,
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
                OperandForm::Immediate((words[0] << unused_bits) as i64 >> unused_bits)
            }
            Detail::Register(name) => OperandForm::of_register(name),
            _ => OperandForm::Value,
        };
        let data = node.operands.iter().filter(|&&value| dag.edge_kind(value) == EdgeKind::Data);
        let operands = data.map(|value| dag.node(value.node).map_or(OperandForm::Value, slot)).collect();
        Self { opcode: node.opcode.clone(), results: Vec::new(), operands }
    }
}

impl OperandForm {
    fn of_register(name: &Name) -> Self {
        // The registers for the stack have placeholders until selection is over.
        let is_placeholder = matches!(name.as_str(), "$sp_reg" | "$fp_reg" | "$private_rsrc_reg");
        if name.starts_with('%') || is_placeholder { Self::Value } else { Self::Physical(name.clone()) }
    }
}
