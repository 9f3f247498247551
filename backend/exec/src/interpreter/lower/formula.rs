//! One node, as code that runs on its own.

use gcndbg_passes::ir::{Type, Value};

use super::{Lowered, Lowering, Node, Operand};
use crate::interpreter::code::{Action, Builtin, Code, Reg};
use crate::interpreter::program::Program;
use crate::layout;

/// What a node computes within a wave, without memory.
pub struct Formula {
    /// Its parameters are some dirt, and then the dwords of each variable input.
    pub(in crate::interpreter) code: Code,
    /// The dwords of each.
    pub(in crate::interpreter) results: Vec<Vec<Reg>>,
}

pub enum Input {
    Variable(Type),
    Constant(Type, Vec<u64>),
}

impl Formula {
    /// `function` gives the attributes. An error names what is not modelled.
    pub fn new(program: &Program, function: usize, node: &Node, inputs: &[Input]) -> Lowered<Self> {
        let mut lowering = Lowering::new(program, function);
        let mut words =
            |ty: &Type| layout::words(layout::bits(ty), 32).iter().map(|_| lowering.fresh()).collect::<Vec<_>>();
        words(&Type::Integer(32));
        let parameters: Vec<_> =
            inputs.iter().map(|input| if let Input::Variable(ty) = input { words(ty) } else { Vec::new() }).collect();
        let operand = |(input, words): (&Input, Vec<Reg>)| match input {
            Input::Variable(ty) => lowering.slice(
                &Operand { ty: Type::Vector(words.len() as u32, Type::Integer(32).into()), regs: words },
                0,
                ty,
            ),
            Input::Constant(ty, bits) => lowering.operand(&Value::Bits(ty.clone(), bits.clone())),
        };
        let operands = inputs.iter().zip(parameters).map(operand).collect::<Lowered<Vec<_>>>()?;
        let mut results = Vec::new();
        for (value, ty) in lowering.node(node, &operands)?.iter().zip(node.results) {
            let is_boolean =
                *layout::element(&value.ty) == Type::Integer(1) && layout::length(&value.ty) == layout::length(ty);
            let value = if is_boolean { lowering.resized(value, ty, "zext")? } else { lowering.slice(value, 0, ty)? };
            results.push(lowering.split(&value, 32)?);
        }
        let is_pure = |action: &Action| {
            use Action::*;
            !matches!(
                action,
                Access(_)
                    | Copy { .. }
                    | Alloca { .. }
                    | Barrier { .. }
                    | Trap
                    | EndWave
                    | Read { what: Builtin::KernelId, .. }
            )
        };
        if results.len() < node.results.len() || !lowering.code.steps.iter().all(|step| is_pure(&step.action)) {
            return Err(node.name.into());
        }
        Ok(Self { code: lowering.code, results })
    }
}
