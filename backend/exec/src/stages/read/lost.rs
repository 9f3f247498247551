//! The values of a DAG that come of a register whose contents are not known. See `Runnable::lost_live_ins`.
//!
//! Mostly nothing needs them, as with the load of an unused argument, and the DAG can be run all the same.

use gcndbg_passes::Name;
use gcndbg_passes::dag::{Dag, Detail, EdgeKind, Node, NodeId, Value};
use rustc_hash::FxHashSet;

/// What a node has to do with such values.
#[derive(PartialEq)]
pub enum Dependence {
    None,
    /// It only makes another, and need not run.
    Idle,
    /// It has an effect that depends on one.
    Effect,
}

pub struct LostValues<'a> {
    registers: &'a [Name],
    values: FxHashSet<Value>,
}

impl<'a> LostValues<'a> {
    pub fn new(registers: &'a [Name]) -> Self {
        Self { registers, values: FxHashSet::default() }
    }

    /// Takes each node after its operands.
    pub fn visit(&mut self, dag: &Dag, id: NodeId, node: &Node) -> Dependence {
        let result = |result| Value { node: id, result };
        if node.opcode == "merge_values" {
            let lost: Vec<_> = (0..).zip(&node.operands).filter(|(_, value)| self.values.contains(value)).collect();
            self.values.extend(lost.into_iter().map(|(position, _)| result(position)));
            return Dependence::None;
        }
        let is_lost = |value: &Value| match dag.node(value.node).map(|operand| &operand.detail) {
            Some(Detail::Register(name)) => self.registers.contains(name),
            _ => self.values.contains(value),
        };
        if self.registers.is_empty() || !node.operands.iter().any(is_lost) {
            return Dependence::None;
        }
        let (data, others): (Vec<_>, Vec<_>) =
            (0..node.types.len() as u32).partition(|&position| node.edge_kind(position) == EdgeKind::Data);
        self.values.extend(data.into_iter().map(result));
        let only_reads = others.is_empty() || matches!(node.opcode.as_str(), "CopyFromReg" | "load");
        if only_reads { Dependence::Idle } else { Dependence::Effect }
    }
}
