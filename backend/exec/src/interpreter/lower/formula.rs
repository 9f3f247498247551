//! One DAG node or generic instruction, as code that runs on its own.

use gcndbg_passes::ir::{Type, Value};

use super::{Lowered, Lowering, Node, Operand};
use crate::interpreter::code::{Builtin, Code, MicroOp, Reg};
use crate::interpreter::opcode::{Sign, Unmodelled};
use crate::interpreter::program::Program;
use crate::layout;

/// What a node computes within a wave, without memory. Its inputs and results are dwords, as registers hold them.
pub struct Formula {
    /// Its parameters are [`Reg::GARBAGE`], and then the dwords of each variable input.
    pub(in crate::interpreter) code: Code,
    /// The dwords of each result.
    pub(in crate::interpreter) results: Vec<Vec<Reg>>,
}

pub enum Input {
    Variable(Type),
    Constant(Type, u64),
}

impl Formula {
    /// `function` is the one whose attributes apply, by its position in the module.
    pub fn new(program: &Program, function: usize, node: &Node, inputs: &[Input]) -> Result<Self, Unmodelled> {
        let mut lowering = Lowering::new(program, function);
        let operands = lowering.formula_operands(inputs)?;
        let mut results = Vec::new();
        for (value, ty) in lowering.node(node, &operands)?.iter().zip(node.results) {
            let is_boolean =
                *layout::element(&value.ty) == Type::Integer(1) && layout::length(&value.ty) == layout::length(ty);
            let value =
                if is_boolean { lowering.resized(value, ty, Sign::Unsigned)? } else { lowering.slice(value, 0, ty)? };
            results.push(lowering.split(&value, 32)?);
        }
        if results.len() < node.results.len() || lowering.code.steps.iter().any(|step| needs_a_launch(&step.op)) {
            return Err(Unmodelled::Operation);
        }
        Ok(Self { code: lowering.code, results })
    }
}

impl Lowering<'_> {
    fn formula_operands(&mut self, inputs: &[Input]) -> Lowered<Vec<Operand>> {
        // The parameters come before all other registers, and this one is `Reg::GARBAGE`.
        self.fresh();
        let mut parameters = Vec::new();
        for input in inputs {
            let count = if let Input::Variable(ty) = input { layout::bits(ty).div_ceil(32) } else { 0 };
            parameters.push((0..count).map(|_| self.fresh()).collect::<Vec<_>>());
        }
        let operand = |(input, dwords): (&Input, Vec<Reg>)| match input {
            Input::Variable(ty) => Ok(Operand::new(self.join(&dwords, 32, ty)?, ty)),
            Input::Constant(ty, bits) => self.operand(&Value::Bits(ty.clone(), vec![*bits])),
        };
        inputs.iter().zip(parameters).map(operand).collect()
    }
}

/// Whether a micro-op depends on memory or on other waves, which a formula does not have.
fn needs_a_launch(op: &MicroOp) -> bool {
    use MicroOp::*;
    matches!(
        op,
        Access(_)
            | Texel(_)
            | Copy(_)
            | TensorCopy { .. }
            | Alloca { .. }
            | Barrier { .. }
            | ClusterBarrier
            | NamedBarrier { .. }
            | ArriveInLds { .. }
            | Sleep
            | Trap
            | EndWave
            | Read { what: Builtin::KernelId, .. }
    )
}
