//! DAG nodes and GlobalISel's generic instructions, in terms of the IR's own operations.
//!
//! `mulhu` of two `i32` becomes two `zext` to `i64`, a `mul`, an `lshr` and a `trunc`. GlobalISel has no float types, so
//! each operation says which operands it takes as floats. Bits that a node leaves undefined get garbage.

mod bits;
mod float;
mod integer;
mod rearrange;

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Predicate, Type};

use self::bits::{as_floats, floats, integers};
use super::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::code::Reg;
use crate::interpreter::opcode::{
    Amdgcn, CrossLaneIntrinsic, FloatOp, IntOp, Intrinsic, NodeOp, ScalarOp, Sign, Unmodelled,
};
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::layout;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub op: NodeOp,
    pub flags: Flags,
    pub detail: &'a NodeDetail,
    pub results: &'a [Type],
}

/// What a node holds besides its operands.
#[derive(Debug, Clone, Default)]
pub enum NodeDetail {
    #[default]
    None,
    Predicate(Predicate),
    /// A shuffle's mask, with -1 for an undefined element.
    Mask(Vec<i32>),
    InlineAsm(InlineAsm),
}

impl Node<'_> {
    fn result(&self) -> &Type {
        self.results.first().unwrap_or(&Type::Void)
    }

    fn predicate(&self) -> Lowered<Predicate> {
        if let NodeDetail::Predicate(predicate) = self.detail { Ok(*predicate) } else { Err("this predicate".into()) }
    }
}

impl Lowering<'_> {
    /// The value of each result.
    pub fn node(&mut self, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        match (node.op, node.detail) {
            (NodeOp::Int(op), _) => Ok(vec![self.at_result_width(op, Sign::Unsigned, node, operands)?]),
            (NodeOp::PtrAdd, _) => Ok(vec![self.at_result_width(IntOp::ADD, Sign::Signed, node, operands)?]),
            (NodeOp::Float(op), _) => {
                let operands: Vec<_> = operands.iter().map(as_floats).collect();
                Ok(vec![self.apply_flagged(op, node.flags, &operands, &floats(node.result()))?])
            }
            (NodeOp::Rearrange(op), _) => self.rearrangement(op, node, operands),
            (NodeOp::OnInts(op), _) => self.int_node(op, node, operands),
            (NodeOp::OnFloats(op), _) => self.float_node(op, node, operands),
            (NodeOp::Intrinsic(intrinsic), _) => self.intrinsic_node(intrinsic, node, operands),
            (NodeOp::InlineAsm, NodeDetail::InlineAsm(asm)) => {
                let regs = self.inline_asm(asm, operands, &joint_type(node.results))?;
                apart(regs, node.results)
            }
            (NodeOp::InlineAsm, _) => Err(Unmodelled::Operation),
        }
    }

    /// An integer operation, after each operand has been cut or extended to the width of the result.
    fn at_result_width(&mut self, op: IntOp, extension: Sign, node: &Node, operands: &[Operand]) -> Lowered<Operand> {
        let to = node.result();
        let operands: Vec<_> = operands.iter().map(|each| self.resized(each, to, extension)).collect::<Lowered<_>>()?;
        self.apply_flagged(op, node.flags, &operands, &integers(to))
    }

    fn intrinsic_node(&mut self, intrinsic: Intrinsic, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        let mut to = joint_type(node.results);
        // These take their formats from their operands' types, which GlobalISel has made integers.
        let float_operands = match intrinsic {
            Intrinsic::Amdgcn(Amdgcn::DivScale) | Intrinsic::CrossLane(CrossLaneIntrinsic::Fcmp) => 2,
            Intrinsic::Amdgcn(Amdgcn::DivFmas) => 3,
            Intrinsic::Elementwise(ScalarOp::Float(FloatOp::FastDiv)) => {
                to = floats(&to);
                2
            }
            _ => 0,
        };
        let mut operands = operands.to_vec();
        operands.iter_mut().take(float_operands).for_each(|operand| *operand = as_floats(operand));
        let regs = self.intrinsic(intrinsic, Qualifiers::of_flags(node.flags), &operands, &to)?;
        apart(regs, node.results)
    }

    /// An operation of the IR on each element, with a node's flags.
    fn apply_flagged(
        &mut self,
        op: impl Into<ScalarOp>,
        flags: Flags,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered<Operand> {
        Ok(Operand::new(self.on_each_element(op.into(), Qualifiers::of_flags(flags), operands, to)?, to))
    }

    /// An operation of the IR on each element, without flags.
    fn apply(&mut self, op: impl Into<ScalarOp>, operands: &[&Operand], to: &Type) -> Lowered<Operand> {
        let operands: Vec<_> = operands.iter().copied().cloned().collect();
        self.apply_flagged(op, Flags::empty(), &operands, to)
    }
}

/// The type that a call would have, which gives several results as a struct.
fn joint_type(results: &[Type]) -> Type {
    match results {
        [] => Type::Void,
        [only] => only.clone(),
        several => Type::Struct { packed: true, fields: several.into() },
    }
}

/// Shares out the registers of a [joint](joint_type) value among the results.
fn apart(regs: Vec<Reg>, results: &[Type]) -> Lowered<Vec<Operand>> {
    let mut regs = regs.into_iter();
    results.iter().map(|ty| Ok(Operand::new(regs.by_ref().take(layout::leaves(ty)?.len()).collect(), ty))).collect()
}
