//! Where each machine instruction came from. A trace is a compilation of its own, made when it is first needed.

use serde::{Deserialize, Serialize};

use crate::dag::NodeId;
use crate::{Name, Origin, Tick};

/// A machine instruction, for as long as it exists. It is a position in [`Trace::instructions`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InstructionId(pub u32);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// Each comes after its parent.
    pub instructions: Vec<Instruction>,
    pub functions: Vec<Function>,
    /// The instruction behind each of the assembly's, in order.
    pub emitted: Vec<Option<InstructionId>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    /// A position in [`Trace::functions`].
    pub function: u32,
    /// The pass that made it, and then each that changed its opcode, with the opcode that it left.
    pub shaped: Vec<(Tick, Name)>,
    /// The instruction that a pass made it from or for, by handing on that one's debug location. For a copy or a
    /// spill without one, it is the instruction at the other end of the value.
    pub parent: Option<InstructionId>,
    /// Whether it or an ancestor was made beside its parent, like a wait, and not in its parent's place.
    pub helper: bool,
    /// The moment of the block's DAG, and the node that the instruction or its first ancestor was emitted for.
    pub node: Option<(Tick, NodeId)>,
    pub origin: Origin,
    /// `file:line:column`, where the IR has debug information.
    pub source: Option<Name>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Name,
    /// The instructions in order, after each pass that changed that.
    pub orders: Vec<(Tick, Vec<InstructionId>)>,
}

impl Trace {
    pub fn instruction(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.0 as usize]
    }

    /// The instructions of a function before or after the pass that began at this moment.
    pub fn order(&self, function: &str, pass: Tick, after: bool) -> &[InstructionId] {
        let orders =
            self.functions.iter().find(|each| each.name == function).map_or(&[][..], |function| &function.orders);
        orders.iter().rfind(|(tick, _)| *tick < pass || after && *tick == pass).map_or(&[], |(_, order)| order)
    }

    /// An instruction, and then each that it was made from.
    pub fn ancestry(&self, id: InstructionId) -> impl Iterator<Item = InstructionId> {
        std::iter::successors(Some(id), |&id| self.instruction(id).parent)
    }
}
