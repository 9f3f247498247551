//! The backward dataflow that finds the roles: where each starts, and what each instruction passes on to its operands.

use gcndbg_passes::ir::{Detail, Function, Instruction, Opcode, Value};
use rustc_hash::FxHashMap;

use super::{ALL_BYTES, Role, Span};
use crate::interpreter::Program;
use crate::interpreter::block_order::BlockOrder;
use crate::interpreter::opcode::{ImageOp, Intrinsic};
use crate::interpreter::read::intrinsic;
use crate::layout;
use crate::oracle::inputs::intrinsics::Traits;
use crate::runtime::attributes;
use crate::runtime::dispatch::ResourceKind;

/// How far a pointer is followed back to its alloca. Unreachable code may be its own operand, so there must be a bound.
const MOST_POINTER_STEPS: usize = 16;
/// A mask or a modulus below this keeps any value fit to be an index.
const SMALL_LIMIT: u64 = 1 << 16;

/// Something that can have a role. The first number is its function's position in the module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Argument(usize, u32),
    Instruction(usize, u32),
    /// Some bytes of what the `byref` or `byval` argument at this position points to.
    ArgumentContents(usize, u32, Span),
    /// What the alloca at this position holds.
    AllocaContents(usize, u32),
    Returned(usize),
}

pub(super) struct Dataflow<'a> {
    program: &'a Program,
    /// Each function's instructions, by position.
    instructions: FxHashMap<usize, Vec<&'a Instruction>>,
    /// For each node that is no instruction, the values that are stored in it, passed for it or returned as it.
    feeds: FxHashMap<Node, Vec<Node>>,
    pub roles: FxHashMap<Node, Role>,
    /// The nodes whose new roles have yet to reach their sources.
    worklist: Vec<Node>,
}

impl<'a> Dataflow<'a> {
    /// Spreads the roles in these functions as far as they go.
    pub fn of(program: &'a Program, functions: &[usize]) -> Self {
        let instructions =
            functions.iter().map(|&index| (index, program.function(index).instructions().collect())).collect();
        let mut flow = Self {
            program,
            instructions,
            feeds: FxHashMap::default(),
            roles: FxHashMap::default(),
            worklist: Vec::new(),
        };
        functions.iter().for_each(|&index| flow.seed(index, program.function(index)));
        while let Some(node) = flow.worklist.pop() {
            flow.spread(node);
        }
        flow
    }

    /// Whether a node may hold what comes from outside. Of the instructions, only those that read memory do.
    pub fn is_input(&self, node: Node) -> bool {
        let Node::Instruction(function, index) = node else { return true };
        let instruction = self.instruction(function, index);
        matches!(instruction.opcode, Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg)
            || Traits::of_call(self.program, instruction).intersects(Traits::LOAD | Traits::ATOMIC)
    }

    fn instruction(&self, function: usize, index: u32) -> &'a Instruction {
        self.instructions[&function][index as usize]
    }

    /// Adds a role to a node. A constant has no node.
    fn give(&mut self, node: Option<Node>, role: Role) {
        let Some(node) = node else { return };
        let known = self.roles.entry(node).or_default();
        if known.join(role) != *known {
            *known = known.join(role);
            self.worklist.push(node);
        }
    }

    fn give_each(&mut self, function: usize, values: &[Value], role: Role) {
        for value in values {
            self.give(node(function, value), role);
        }
    }

    /// The contents of the alloca or the argument that a pointer leads into. An access there has this many bytes.
    fn contents(&self, function: usize, mut pointer: &'a Value, bytes: u64) -> Option<Node> {
        let mut offset = Some(0_u64);
        for _ in 0..MOST_POINTER_STEPS {
            match *pointer {
                Value::Argument(index) => {
                    let has_pointee = self.program.function(function).pointees[index as usize].is_some();
                    let span =
                        offset.map_or(ALL_BYTES, |offset| Span { start: offset, end: offset.saturating_add(bytes) });
                    return has_pointee.then_some(Node::ArgumentContents(function, index, span));
                }
                Value::Instruction(index) => match self.instruction(function, index) {
                    Instruction { detail: Detail::Alloca { .. }, .. } => {
                        return Some(Node::AllocaContents(function, index));
                    }
                    step if matches!(step.opcode, Opcode::GetElementPtr | Opcode::AddrSpaceCast) => {
                        offset = offset.zip(layout::constant_offset(step)).map(|(later, own)| later.wrapping_add(own));
                        pointer = &step.operands[0]
                    }
                    _ => break,
                },
                _ => break,
            }
        }
        None
    }

    /// Starts the roles at each use in a function, and notes what feeds what.
    fn seed(&mut self, index: usize, function: &'a Function) {
        for (block, exit) in function.blocks.iter().zip(BlockOrder::of(function).loop_exits(function)) {
            for instruction in &block.instructions {
                self.seed_operands(index, instruction, exit.is_some());
                self.note_feeds(index, instruction);
            }
        }
    }

    fn seed_operands(&mut self, function: usize, instruction: &'a Instruction, may_leave_loop: bool) {
        let operands = &instruction.operands[..];
        let traits = Traits::of_call(self.program, instruction);
        let type_of =
            |value| self.program.type_of(self.program.function(function), &self.instructions[&function], value);
        let none = Role::default();
        let index = Role { index: true, ..none };
        let below = |limit: u64| Role { below: Some(limit), ..none };
        let result_element = layout::element(&instruction.result);
        let (used, role) = match (instruction.opcode, operands) {
            (Opcode::GetElementPtr, [_, indices @ ..]) | (Opcode::Alloca, indices) => (indices, index),
            (Opcode::IntToPtr, _) if layout::bits(&instruction.result) == 64 => {
                (operands, Role { address: true, ..none })
            }
            (Opcode::Br | Opcode::Switch, _) => {
                (&operands[..1], Role { bound: may_leave_loop, compared: true, ..none })
            }
            (Opcode::Select, _) => (&operands[..1], Role { compared: true, ..none }),
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, _) => (&operands[1..], below(layout::bits(result_element))),
            (Opcode::ExtractElement | Opcode::InsertElement, [vector, ..]) => {
                (&operands[operands.len() - 1..], below(layout::length(&type_of(vector)) as u64))
            }
            (Opcode::BitCast, _) => (operands, Role { float: layout::format(result_element), ..none }),
            _ if traits.contains(Traits::HAS_LENGTH) => (&operands[2..3], Role { bound: true, ..none }),
            _ if traits.contains(Traits::TENSOR) => (operands, index),
            _ if traits.contains(Traits::MAKES_RESOURCE) => (&operands[1..], index),
            _ if traits.contains(Traits::BUFFER) => {
                let is_resource = |operand| layout::bits(&type_of(operand)) == ResourceKind::Plain.bits();
                let resource = operands.iter().rposition(is_resource).unwrap_or(0);
                self.give(node(function, &operands[resource]), Role { resource: Some(ResourceKind::Plain), ..none });
                (&operands[resource + 1..], index)
            }
            _ if traits.contains(Traits::IMAGE) => return self.seed_image(function, instruction),
            _ => return,
        };
        self.give_each(function, used, role);
    }

    fn seed_image(&mut self, function: usize, call: &'a Instruction) {
        let name = self.program.callee(call).and_then(|(_, callee)| callee.intrinsic.as_deref());
        let Some(Intrinsic::Image(op, dim)) = name.and_then(intrinsic::named) else { return };
        let [before @ .., resource, _tfe_and_lwe, _cache_policy, _callee] = &call.operands[..] else { return };
        let is_atomic = matches!(op, ImageOp::Atomic(_) | ImageOp::FloatAtomic(..) | ImageOp::Cmpswap);
        let atomic_bytes = is_atomic.then(|| layout::store_size(&call.result) as u8);
        self.give(
            node(function, resource),
            Role { resource: Some(ResourceKind::Image { dim, atomic_bytes }), ..Role::default() },
        );
        let coordinates = before.get(op.leading_operands()..).unwrap_or_default();
        let (within, level) =
            coordinates.split_at(if op == ImageOp::Sizes { 0 } else { dim.axes().len().min(coordinates.len()) });
        self.give_each(function, within, Role { index: true, ..Role::default() });
        // A generated image has one mip level.
        self.give_each(function, level, Role { below: Some(2), ..Role::default() });
    }

    fn note_feeds(&mut self, function: usize, instruction: &'a Instruction) {
        let operands = &instruction.operands[..];
        let fed: Vec<_> = match (instruction.opcode, operands, self.program.callee(instruction)) {
            (Opcode::Store, [value, pointer], _) => {
                self.contents(function, pointer, u64::MAX).into_iter().zip([value]).collect()
            }
            (Opcode::Ret, [value], _) => vec![(Node::Returned(function), value)],
            (_, _, Some((index, callee))) if callee.intrinsic.is_none() => {
                (0..).map(|position| Node::Argument(index, position)).zip(operands).collect()
            }
            _ => return,
        };
        for (sink, value) in fed {
            self.feeds.entry(sink).or_default().extend(node(function, value));
        }
    }

    /// Passes a node's role on to the values that it is made from.
    fn spread(&mut self, from: Node) {
        let role = self.roles[&from];
        if let Node::Instruction(function, index) = from {
            return self.spread_to_operands(function, self.instruction(function, index), role);
        }
        for source in self.feeds.get(&from).cloned().unwrap_or_default() {
            self.give(Some(source), role);
        }
    }

    fn spread_to_operands(&mut self, function: usize, instruction: &'a Instruction, role: Role) {
        let operands = &instruction.operands[..];
        let computed = role.through_arithmetic();
        let is_small = |value| attributes::constant(value).is_some_and(|bits| bits < SMALL_LIMIT);
        let (sources, passed) = match (instruction.opcode, operands) {
            (Opcode::Load, [pointer]) => {
                return self.give(self.contents(function, pointer, layout::store_size(&instruction.result)), role);
            }
            (Opcode::Call, _) => match self.program.callee(instruction) {
                Some((index, callee)) if !callee.blocks.is_empty() => {
                    return self.give(Some(Node::Returned(index)), role);
                }
                Some((_, callee)) if !Traits::of(callee).contains(Traits::LOAD) => (operands, computed),
                _ => return,
            },
            (Opcode::Select, [_, values @ ..])
            | (Opcode::ExtractElement | Opcode::InsertElement, [values @ .., _])
            | (Opcode::Phi | Opcode::Freeze | Opcode::BitCast | Opcode::ShuffleVector, values)
            | (Opcode::ExtractValue | Opcode::InsertValue, values) => (values, role),
            (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, _) => {
                (operands, Role { below: role.below, high_dword: role.high_dword, float: role.float, ..computed })
            }
            (Opcode::And | Opcode::URem, [_, limit]) if is_small(limit) => {
                (operands, Role { compared: role.compared, ..Role::default() })
            }
            (Opcode::Add | Opcode::Sub | Opcode::Or, _) if role.address => {
                let base = operands.iter().find(|value| self.may_be_base(function, value));
                self.give(base.and_then(|base| node(function, base)), role);
                (operands, computed)
            }
            // IREE passes a size as two dwords.
            (Opcode::Shl, [high, amount])
                if (role.bound || role.index)
                    && attributes::constant(amount) == Some(32)
                    && self.opcode_of(function, high) == Some(Opcode::ZExt) =>
            {
                (&operands[..1], Role { high_dword: true, ..computed })
            }
            (Opcode::Mul, _) => (operands, Role { stride: computed.index, ..computed }),
            (Opcode::GetElementPtr | Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg, _) => return,
            _ => (operands, Role { stride: false, ..computed }),
        };
        self.give_each(function, sources, passed);
    }

    fn opcode_of(&self, function: usize, value: &Value) -> Option<Opcode> {
        let Value::Instruction(index) = *value else { return None };
        Some(self.instruction(function, index).opcode)
    }

    /// Whether a term of an address may be its base. A constant, or what has been scaled or widened, is an offset.
    fn may_be_base(&self, function: usize, term: &Value) -> bool {
        match self.opcode_of(function, term) {
            Some(opcode) => !matches!(opcode, Opcode::Mul | Opcode::Shl | Opcode::ZExt | Opcode::SExt),
            None => matches!(term, Value::Argument(_)),
        }
    }
}

fn node(function: usize, value: &Value) -> Option<Node> {
    match *value {
        Value::Argument(index) => Some(Node::Argument(function, index)),
        Value::Instruction(index) => Some(Node::Instruction(function, index)),
        _ => None,
    }
}
