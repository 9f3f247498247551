//! Reads a DAG as statements.

use gcndbg_passes::dag::{Dag, Detail, Node, NodeId, Value, value_type};
use gcndbg_passes::ir::{Predicate, Type};
use gcndbg_passes::runnable::InstructionForm;
use rustc_hash::FxHashMap;

use super::lost::{Dependence, LostValues};
use super::register::physical;
use super::{Statement, generic, pseudo};
use crate::interpreter::NodeDetail;
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::layout;
use crate::runtime::call::convention::STACK_POINTER;
use crate::stages::UndefPolicy;
use crate::stages::action::{Location, Operand, Typed};
use crate::stages::builder::{Builder, Built};
use crate::stages::opcode::{Opcode, Pseudo};
use crate::stages::schedule::schedule;
use crate::trace::Subject;

const COPY: Opcode = Opcode::Pseudo(Pseudo::Copy);

/// The nodes without operands or detail that mean something to their users.
enum Leaf {
    Undef,
    RegisterMask,
    /// The carry into an `adde` or a `sube` that has none.
    CarryFalse,
    ExternalSymbol,
    CondCode(Predicate),
}

impl Leaf {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "undef" | "poison" => Self::Undef,
            "RegisterMask" => Self::RegisterMask,
            "carry_false" => Self::CarryFalse,
            "ExternalSymbol" | "TargetExternalSymbol" => Self::ExternalSymbol,
            _ => Self::CondCode(cond_code(name)?),
        })
    }
}

/// Most condition codes are `set` and the name of the IR's predicate.
fn cond_code(name: &str) -> Option<Predicate> {
    match name {
        "seto" => Some(Predicate::Ord),
        "setuo" => Some(Predicate::Uno),
        "setgt" => Some(Predicate::Sgt),
        "setge" => Some(Predicate::Sge),
        "setlt" => Some(Predicate::Slt),
        "setle" => Some(Predicate::Sle),
        "settrue2" => Some(Predicate::True),
        "setfalse2" => Some(Predicate::False),
        _ => Predicate::named(name.strip_prefix("set")?),
    }
}

fn opcode_of(node: &Node) -> Opcode {
    if node.machine { pseudo::named(&node.opcode) } else { generic::named(&node.opcode) }
}

impl<'a> Builder<'a> {
    /// The nodes that the root needs, in an order that the edges allow.
    pub fn statements_of_dag(&mut self, dag: &'a Dag) -> Vec<Statement<'a>> {
        let mut values = FxHashMap::default();
        let mut statements = Vec::new();
        let mut lost = LostValues::new(&self.machine.lost_live_ins);
        for id in schedule(dag, self.undef_policy == UndefPolicy::Adversarial) {
            let Some(node) = dag.node(id).filter(|node| !node.is_inline()) else { continue };
            let mut statement = self.read_node(dag, id, node, &mut values);
            match lost.visit(dag, id, node) {
                Dependence::None => {}
                Dependence::Idle => continue,
                Dependence::Effect => statement.unmodelled = Some("an argument that the selected code lacks".into()),
            }
            let copies = self.copies_of_implicit_results(&mut statement);
            statements.push(statement);
            statements.extend(copies);
        }
        statements
    }

    /// `values` has the results of the earlier nodes, and gets those of this one.
    fn read_node(
        &mut self,
        dag: &'a Dag,
        id: NodeId,
        node: &'a Node,
        values: &mut FxHashMap<Value, Typed>,
    ) -> Statement<'a> {
        let mut statement = Statement {
            opcode: opcode_of(node),
            name: node.opcode.clone(),
            flags: node.flags,
            subject: Some(Subject::Node(self.machine.function.name.clone(), dag.block(), id)),
            ..Statement::default()
        };
        let mut own_values = Vec::new();
        for (result, ty) in (0..).zip(&node.types).filter_map(|(result, ty)| Some((result, value_type(ty)?))) {
            own_values.push(Value { node: id, result });
            statement.results.push(self.temporary(ty));
        }
        statement.unmodelled = self.read_node_operands(dag, node, values, &mut statement).err();
        if node.machine {
            self.widen_results(&mut statement);
        }
        values.extend(own_values.into_iter().zip(statement.results.iter().cloned()));
        statement
    }

    /// The further results of a machine node are the registers that it writes implicitly. Each becomes a copy.
    fn copies_of_implicit_results(&self, statement: &mut Statement<'a>) -> Vec<Statement<'a>> {
        let Some(lowered) = statement.lowered else { return Vec::new() };
        let implicit = statement.results.split_off(lowered.results.min(statement.results.len()));
        let pairs: Vec<_> = implicit.into_iter().zip(&lowered.implicit_results).collect();
        // A trace shows the copies in place of a node that has no other result.
        let subject = if statement.results.is_empty() && !pairs.is_empty() { statement.subject.take() } else { None };
        let copy = |(result, register): (Typed, &gcndbg_passes::Name)| Statement {
            opcode: COPY,
            name: "COPY".into(),
            results: vec![result],
            operands: self.register(register, None).into_iter().collect(),
            subject: subject.clone(),
            ..Statement::default()
        };
        pairs.into_iter().map(copy).collect()
    }

    /// Within a pattern, a node has the first type that its register class allows, which may be as small as `i1`.
    fn widen_results(&self, statement: &mut Statement) {
        let Statement { opcode, lowered, results, operands, .. } = statement;
        let end_of = |index: &Typed| self.subregister(&Operand::number(0), index).ok().map(|part| part.at + part.bits);
        for (position, result) in results.iter_mut().enumerate() {
            let bits = match *opcode {
                Opcode::Pseudo(Pseudo::RegSequence) => {
                    operands.as_rchunks().1.iter().filter_map(|[_, index]| end_of(index)).max()
                }
                Opcode::Pseudo(Pseudo::Move64 | Pseudo::Int64(_) | Pseudo::Cndmask64) if position == 0 => Some(64),
                Opcode::Pseudo(Pseudo::CopyToRegClass | Pseudo::InsertSubreg) if result.is_mask() => {
                    operands.first().map(|source| source.operand.bits)
                }
                _ => lowered
                    .filter(|lowered| position < lowered.results)
                    .and_then(|lowered| Some(physical(lowered.placeholders.get(position)?.as_ref()?)?.bits)),
            };
            if let Some(bits) = bits.filter(|&bits| bits > result.operand.bits) {
                *result = result.operand.part(0, bits).untyped();
            }
        }
    }

    fn read_node_operands(
        &mut self,
        dag: &'a Dag,
        node: &'a Node,
        values: &FxHashMap<Value, Typed>,
        statement: &mut Statement<'a>,
    ) -> Built {
        if node.machine {
            statement.lowered =
                Some(self.machine.lowered.get(&InstructionForm::of_node(node, dag)).ok_or("this form")?);
        }
        if statement.opcode == Opcode::Marker {
            return Ok(());
        }
        for value in dag.telling_operands(node) {
            let operand = dag.node(value.node).ok_or("an operand that is gone")?;
            let ty = operand.types.get(value.result as usize).and_then(|ty| value_type(ty));
            let read = match (ty, values.get(&value)) {
                // Generic nodes take the stack pointer for an address like any other.
                (Some(_), Some(_)) if !node.machine && is_stack_pointer(dag, operand) => {
                    Some(Operand::new(Location::StackTop, 32).untyped())
                }
                (_, Some(earlier)) => Some(earlier.clone()),
                (ty, None) => self.read_leaf(operand, ty, statement)?,
            };
            statement.operands.extend(read);
        }
        match &node.detail {
            Detail::Mask(mask) => statement.detail = NodeDetail::Mask(mask.clone()),
            Detail::AddressSpaces { from, to } => {
                statement.operands.extend([from, to].map(|&space| Operand::number(space.into()).untyped()))
            }
            Detail::Memory { accesses, stored_type, extension } => {
                statement.access = accesses.first();
                statement.stored_type = stored_type.as_deref().and_then(value_type);
                statement.extension = *extension;
            }
            _ => {}
        }
        match statement.opcode {
            Opcode::Pseudo(Pseudo::CopyFromReg) => statement.opcode = COPY,
            Opcode::Pseudo(Pseudo::CopyToReg) if statement.operands.len() == 2 => {
                statement.opcode = COPY;
                statement.results.push(statement.operands.remove(0));
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the value of an operand that no statement computes. One that is no value is noted in the statement instead.
    fn read_leaf(&mut self, leaf: &Node, ty: Option<Type>, statement: &mut Statement) -> Built<Option<Typed>> {
        let number = |bits: u64| Typed::constant(ty.clone().unwrap_or(Type::Integer(64)), &[bits]);
        match &leaf.detail {
            Detail::Bits(words) => return Ok(Some(Typed::constant(ty.ok_or("this constant")?, words))),
            Detail::Register(name) => {
                let register = self.register(name, None)?;
                statement.implicit.push(register.operand.clone());
                return Ok(Some(register));
            }
            Detail::Global { name, offset, target_flags } => {
                return Ok(Some(number(self.symbol(name, *offset, *target_flags, 0)?)));
            }
            Detail::FrameIndex(index) => return self.stack_object(*index).map(Some),
            // A type stands for the width of its elements.
            Detail::Type(name) => {
                return Ok(Some(number(value_type(name).map_or(0, |ty| layout::bits(layout::element(&ty))))));
            }
            Detail::Block(target) => {
                statement.target = Some(*target);
                return Ok(None);
            }
            _ => {}
        }
        match (Leaf::named(&leaf.opcode), &mut statement.opcode, ty) {
            (Some(Leaf::ExternalSymbol), Opcode::Pseudo(Pseudo::InlineAsm), _) => {
                let template = leaf.suffix.trim_matches('\'').into();
                statement.detail = NodeDetail::InlineAsm(InlineAsm { template, ..InlineAsm::default() });
            }
            (Some(Leaf::CarryFalse), Opcode::Pseudo(Pseudo::GluedCarry { takes_carry, .. }), _) => *takes_carry = false,
            (Some(Leaf::CondCode(predicate)), ..) => statement.detail = NodeDetail::Predicate(predicate),
            (Some(Leaf::Undef), _, Some(ty)) => {
                let bits = (layout::bits(&ty) as u32).next_multiple_of(64);
                return Ok(Some(Operand::new(Location::Garbage, bits).typed(ty)));
            }
            // Chains and glue have no type.
            (Some(Leaf::RegisterMask), ..) | (_, _, None) => {}
            _ => return Err(leaf.opcode.as_str().into()),
        }
        Ok(None)
    }
}

fn is_stack_pointer(dag: &Dag, node: &Node) -> bool {
    let source = node.operands.get(1).and_then(|value| dag.node(value.node));
    let Some(Detail::Register(name)) = source.map(|source| &source.detail) else { return false };
    opcode_of(node) == Opcode::Pseudo(Pseudo::CopyFromReg) && physical(name) == Some(Operand::sgprs(STACK_POINTER, 1))
}
