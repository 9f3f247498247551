//! The generic nodes that only compute, and inline assembly. Each runs as a [`Formula`] of the interpreter's.

use gcndbg_isa::BitField;
use gcndbg_passes::Flags;

use super::UndefPolicy;
use super::action::{Action, Location, Typed};
use super::builder::{Builder, Built};
use super::read::Statement;
use crate::interpreter::opcode::{NodeOp, Unmodelled};
use crate::interpreter::read::inline_asm::{Constraint, Output};
use crate::interpreter::{Formula, Input, Node, NodeDetail};
use crate::layout;

// The fields of `llvm::InlineAsm::Flag`, the word before each group of inline assembly's operands.
const KIND: BitField = BitField::new(0, 3);
const OPERAND_COUNT: BitField = BitField::new(3, 13);
const TIED_TO: BitField = BitField::new(16, 15);
const IS_TIED: BitField = BitField::bit(31);

// The values of `KIND`.
const REGISTER_USE: u64 = 1;
const REGISTER_DEF: u64 = 2;
const EARLY_CLOBBER_DEF: u64 = 3;
const CLOBBER: u64 = 4;
const IMMEDIATE: u64 = 5;

impl Builder<'_> {
    pub fn compute(&mut self, op: NodeOp, statement: &Statement) -> Built {
        // Flags only make poison, which a benign run does not tell from a value.
        let flags = if self.undef_policy == UndefPolicy::Adversarial { statement.flags } else { Flags::empty() };
        self.formula_with(op, flags, &statement.detail, &statement.operands, &statement.results)
    }

    pub fn inline_asm(&mut self, statement: &Statement) -> Built {
        let NodeDetail::InlineAsm(asm) = &statement.detail else { return Err(Unmodelled::Operation) };
        let mut asm = asm.clone();
        let mut results = Vec::new();
        let mut inputs = Vec::new();
        // The first operand says whether it has side effects, and the like.
        let mut rest = statement.operands.get(1..).unwrap_or_default();
        while let [flag, others @ ..] = rest
            && let Ok(flag) = flag.number()
        {
            let (group, after) = others.split_at_checked(OPERAND_COUNT.get(flag) as usize).ok_or("this form")?;
            rest = after;
            let constraint = match (KIND.get(flag), group) {
                (REGISTER_DEF | EARLY_CLOBBER_DEF, [result]) => {
                    asm.outputs.push(Output { constraint: Constraint::Registers(None), is_early_clobber: false });
                    results.push(result.clone());
                    continue;
                }
                (CLOBBER, _) => continue,
                (REGISTER_USE, [_]) if IS_TIED.is_set(flag) => Constraint::Tied(TIED_TO.get(flag) as usize),
                (REGISTER_USE, [_]) => Constraint::Registers(None),
                (IMMEDIATE, [_]) => Constraint::Immediate,
                _ => return Err("this form".into()),
            };
            asm.inputs.push(constraint);
            inputs.extend_from_slice(group);
        }
        self.formula_with(NodeOp::InlineAsm, Flags::empty(), &NodeDetail::InlineAsm(asm), &inputs, &results)
    }

    /// A node without flags or detail.
    pub fn formula(&mut self, op: NodeOp, operands: &[Typed], results: &[Typed]) -> Built {
        self.formula_with(op, Flags::empty(), &NodeDetail::None, operands, results)
    }

    pub fn formula_with(
        &mut self,
        op: NodeOp,
        flags: Flags,
        detail: &NodeDetail,
        operands: &[Typed],
        results: &[Typed],
    ) -> Built {
        let inputs: Vec<_> = operands.iter().map(input_of).collect();
        let types: Vec<_> = results.iter().map(|result| result.ty.clone()).collect();
        let formula = Formula::new(self.program, self.function, &Node { op, flags, detail, results: &types }, &inputs)?;
        let variables = operands.iter().zip(&inputs).filter(|(_, input)| matches!(input, Input::Variable(_)));
        let inputs = variables.map(|(operand, _)| operand.clone()).collect();
        self.emit(Action::Formula { formula: formula.into(), inputs, results: results.into() });
        Ok(())
    }
}

/// A formula takes scalar constants of up to 64 bits as they are, and all else from registers.
fn input_of(value: &Typed) -> Input {
    let is_constant = matches!(value.operand.location, Location::Constant(_)) && value.operand.at == 0;
    let is_small_scalar = layout::length(&value.ty) == 1 && layout::bits(&value.ty) <= 64;
    if is_constant
        && is_small_scalar
        && let Ok(bits) = value.number()
    {
        Input::Constant(value.ty.clone(), bits)
    } else {
        Input::Variable(value.ty.clone())
    }
}
