//! Reads a DAG as statements, in an order that its edges allow.

use gcndbg_passes::dag::{Dag, Detail, EdgeKind, Node, NodeId, Value};
use gcndbg_passes::ir::Type;
use gcndbg_passes::runnable::Shape;
use rustc_hash::{FxHashMap, FxHashSet};

use super::action::{Location, Operand, Typed};
use super::builder::{Builder, Built, Statement};
use super::names::{node_type, physical};
use crate::layout;
use crate::trace::Subject;

/// The nodes that the root needs, each after its operands. Those that are glued together stay together.
fn order(dag: &Dag, last_operand_first: bool) -> Vec<NodeId> {
    let glue_of = |node: &Node| {
        node.operands.last().filter(|&&value| dag.edge_kind(value) == EdgeKind::Glue).map(|value| value.node)
    };
    let (mut needed, mut due) = (FxHashSet::default(), Vec::from_iter(dag.root().map(|root| root.node)));
    let mut glued_user = FxHashMap::default();
    while let Some(id) = due.pop() {
        if let Some(node) = dag.node(id).filter(|_| needed.insert(id)) {
            glued_user.extend(glue_of(node).map(|glue| (glue, id)));
            due.extend(node.operands.iter().map(|value| value.node));
        }
    }
    let group_of = |id: NodeId| {
        let top = std::iter::successors(Some(id), |&id| glue_of(dag.node(id)?)).last();
        std::iter::successors(top, |id| glued_user.get(id).copied()).collect::<Vec<_>>()
    };
    let (mut order, mut entered) = (Vec::new(), FxHashSet::<NodeId>::default());
    let mut due = Vec::from_iter(dag.root().map(|root| (root.node, false)));
    while let Some((id, is_ready)) = due.pop() {
        if is_ready {
            order.extend(group_of(id));
        } else if !entered.contains(&id) {
            let group = group_of(id);
            entered.extend(&group);
            due.push((id, true));
            let mut operands: Vec<_> = group
                .iter()
                .filter_map(|&id| dag.node(id))
                .flat_map(|node| &node.operands)
                .map(|value| (value.node, false))
                .collect();
            if !last_operand_first {
                operands.reverse();
            }
            due.extend(operands);
        }
    }
    order
}

impl<'a> Builder<'a> {
    pub fn statements_of_dag(&mut self, dag: &'a Dag) -> Vec<Statement<'a>> {
        let (mut values, mut statements) = (FxHashMap::default(), Vec::new());
        for id in order(dag, self.is_harsh) {
            let Some(node) = dag.node(id).filter(|node| !node.is_inline()) else { continue };
            let subject = Some(Subject::Node(self.machine.function.name.clone(), dag.block(), id));
            let mut statement =
                Statement { opcode: node.opcode.clone(), flags: node.flags, subject, ..Statement::default() };
            for (result, ty) in (0..).zip(&node.types).filter_map(|(result, ty)| Some((result, node_type(ty)?))) {
                let value = self.temporary(ty);
                values.insert(Value { node: id, result }, value.clone());
                statement.results.push(value);
            }
            statement.unmodelled = self.read_node(dag, node, &values, &mut statement).err();
            if node.machine {
                self.widen_results(&mut statement);
                let own = (0..)
                    .zip(&node.types)
                    .filter(|(_, ty)| node_type(ty).is_some())
                    .map(|(result, _)| Value { node: id, result });
                values.extend(own.zip(statement.results.iter().cloned()));
            }
            // The further results of a machine node are the registers that it writes implicitly.
            let explicit =
                statement.spelling.map_or(usize::MAX, |spelling| spelling.results).min(statement.results.len());
            let implicit = statement
                .results
                .split_off(explicit)
                .into_iter()
                .zip(statement.spelling.iter().flat_map(|spelling| &spelling.implicit_results));
            let copies: Vec<_> = implicit
                .map(|(result, register)| Statement {
                    opcode: "COPY".into(),
                    results: vec![result],
                    operands: self.register(register, None).into_iter().collect(),
                    subject: statement.subject.clone().filter(|_| explicit == 0),
                    ..Statement::default()
                })
                .collect();
            statement.subject.take_if(|_| explicit == 0 && !copies.is_empty());
            statements.push(statement);
            statements.extend(copies);
        }
        statements
    }

    /// Within a pattern, a node has the first type that its register class allows, which may be `i1`.
    fn widen_results(&self, statement: &mut Statement) {
        let Statement { opcode, spelling, results, operands, .. } = statement;
        for (index, result) in results.iter_mut().enumerate() {
            let end = |index: &Typed| self.subregister(&Operand::number(0), index).ok().map(|part| part.at + part.bits);
            let bits = match opcode.as_str() {
                "REG_SEQUENCE" => operands.as_rchunks().1.iter().filter_map(|[_, index]| end(index)).max(),
                _ if index == 0 && opcode.ends_with("64_PSEUDO") => Some(64),
                "COPY_TO_REGCLASS" | "INSERT_SUBREG" => {
                    operands.first().map(|whole| whole.operand.bits).filter(|_| result.is_mask())
                }
                _ => spelling
                    .filter(|spelling| index < spelling.results)
                    .and_then(|spelling| Some(physical(spelling.stand_ins.get(index)?.as_ref()?)?.bits)),
            };
            if let Some(bits) = bits.filter(|&bits| bits > result.operand.bits) {
                *result = result.operand.part(0, bits).untyped();
            }
        }
    }

    fn read_node(
        &mut self,
        dag: &'a Dag,
        node: &'a Node,
        values: &FxHashMap<Value, Typed>,
        statement: &mut Statement<'a>,
    ) -> Built {
        if node.machine {
            statement.spelling = Some(self.machine.spellings.get(&Shape::of_node(node, dag)).ok_or("this form")?);
        } else if node.opcode.starts_with("lifetime.") || node.opcode.starts_with("callseq_") {
            return Ok(());
        }
        let mut is_number_of_intrinsic = node.opcode.starts_with("llvm.");
        for value in &node.operands {
            let operand = dag.node(value.node).ok_or("an operand that is gone")?;
            let ty = operand.types.get(value.result as usize).and_then(|ty| node_type(ty));
            let typed = |bits: u64| self.constant(ty.clone().unwrap_or(Type::Integer(64)), &[bits]);
            statement.operands.push(match &operand.detail {
                Detail::Bits(_) if std::mem::take(&mut is_number_of_intrinsic) => continue,
                Detail::Bits(words) => self.constant(ty.clone().ok_or("this constant")?, words),
                Detail::Register(name) => {
                    let register = self.register(name, None)?;
                    statement.implicit.push(register.operand.clone());
                    register
                }
                Detail::Global { name, offset, target_flags } => typed(self.symbol(name, *offset, *target_flags, 0)?),
                Detail::FrameIndex(index) => self.stack_object(*index)?,
                Detail::Type(name) => typed(node_type(name).map_or(0, |ty| layout::bits(layout::element(&ty)))),
                Detail::Block(target) => {
                    statement.target = Some(*target);
                    continue;
                }
                _ if node.opcode == "inlineasm" && operand.opcode.ends_with("ExternalSymbol") => {
                    statement.word = operand.suffix.trim_matches('\'').replace('\n', "\\0A");
                    continue;
                }
                _ if operand.opcode == "RegisterMask" => continue,
                // With no carry to take, `adde` is `addc` and `sube` is `subc`.
                _ if operand.opcode == "carry_false" && matches!(node.opcode.as_str(), "adde" | "sube") => {
                    statement.opcode = format!("{}c", &node.opcode[..3]).into();
                    continue;
                }
                _ if matches!(operand.opcode.as_str(), "undef" | "poison") => {
                    let Some(ty) = ty else { continue };
                    Operand::new(Location::Dirt, (layout::bits(&ty) as u32).next_multiple_of(64)).typed(ty)
                }
                // Generic nodes take the stack pointer for an address like any other.
                _ if !node.machine && ty.is_some() && is_stack_pointer(dag, operand) => {
                    Operand::new(Location::StackTop, 32).untyped()
                }
                _ if ty.is_some() => values.get(value).ok_or(operand.opcode.to_string())?.clone(),
                _ => {
                    statement.word.extend(operand.opcode.strip_prefix("set").filter(|_| operand.is_inline()));
                    continue;
                }
            });
        }
        match &node.detail {
            Detail::Mask(mask) => statement.word = mask.iter().map(i32::to_string).collect::<Vec<_>>().join(","),
            Detail::AddressSpaces { from, to } => {
                statement.operands.extend([from, to].map(|&space| Operand::number(space.into()).untyped()))
            }
            Detail::Memory { accesses, stored_type, extension } => {
                (statement.access, statement.stored_type, statement.extension) =
                    (accesses.first(), stored_type.as_deref().and_then(node_type), *extension);
            }
            _ => {}
        }
        match node.opcode.as_str() {
            "CopyFromReg" => statement.opcode = "COPY".into(),
            "CopyToReg" if statement.operands.len() == 2 => {
                statement.opcode = "COPY".into();
                statement.results.push(statement.operands.remove(0));
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_stack_pointer(dag: &Dag, node: &Node) -> bool {
    let register = node.operands.get(1).and_then(|value| dag.node(value.node)).map(|register| &register.detail);
    node.opcode == "CopyFromReg"
        && matches!(register, Some(Detail::Register(name)) if name == "$sgpr32" || name == "$sp_reg")
}
