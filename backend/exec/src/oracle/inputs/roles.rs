//! What a kernel's arguments and loads are used for, which decides the values that make sense for them.
//!
//! A role starts at a use, such as an index or a loop's condition, and flows backward through the instructions, allocas
//! and calls that lead there. It only steers the generator: a wrong guess costs an input, never a verdict.

use gcndbg_passes::ir::{Detail, Function, Instruction, Opcode, Value};
use rustc_hash::FxHashMap;

use crate::interpreter::{Program, Site};
use crate::layout;
use crate::ops::Format;
use crate::runtime::attributes;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Role {
    /// An integer that becomes a pointer.
    pub address: bool,
    pub resource: bool,
    pub index: bool,
    /// An index is multiplied by it.
    pub stride: bool,
    /// It decides when a loop ends.
    pub bound: bool,
    /// It is compared with something, to decide a branch or a choice.
    pub compared: bool,
    /// Larger values make poison, or a size that no run could get through.
    pub below: Option<u64>,
    pub float: Option<Format>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Argument(usize, u32),
    Instruction(usize, u32),
    /// What an alloca or a `byref` argument holds.
    Contents(usize, bool, u32),
    Returned(usize),
}

pub struct Roles {
    loads: FxHashMap<Site, Role>,
    pub arguments: Vec<Role>,
}

struct Flow<'a> {
    program: &'a Program,
    instructions: FxHashMap<usize, Vec<&'a Instruction>>,
    /// What is stored in contents, passed for an argument, or returned.
    feeds: FxHashMap<Node, Vec<Node>>,
    roles: FxHashMap<Node, Role>,
    changed: Vec<Node>,
}

impl Role {
    fn join(self, other: Self) -> Self {
        Self {
            address: self.address | other.address,
            resource: self.resource | other.resource,
            index: self.index | other.index,
            stride: self.stride | other.stride,
            bound: self.bound | other.bound,
            compared: self.compared | other.compared,
            below: self.below.into_iter().chain(other.below).min(),
            float: self.float.or(other.float),
        }
    }

    /// What is left of it once the value has been computed with.
    fn through_arithmetic(self) -> Self {
        Self {
            index: self.index | self.address,
            stride: self.stride,
            bound: self.bound,
            compared: self.compared,
            ..Self::default()
        }
    }
}

impl Roles {
    /// `functions` are the kernel, and then all that it may call.
    pub fn of(program: &Program, functions: &[usize]) -> Self {
        let instructions =
            functions.iter().map(|&index| (index, program.function(index).instructions().collect())).collect();
        let mut flow = Flow {
            program,
            instructions,
            feeds: FxHashMap::default(),
            roles: FxHashMap::default(),
            changed: Vec::new(),
        };
        functions.iter().for_each(|&index| flow.seed(index, program.function(index)));
        while let Some(node) = flow.changed.pop() {
            flow.spread(node);
        }
        let (kernel, role) = (functions[0], |node| flow.roles.get(&node).copied().unwrap_or_default());
        let argument = |(index, pointee): (usize, &Option<_>)| {
            role(if pointee.is_some() {
                Node::Contents(kernel, true, index as u32)
            } else {
                Node::Argument(kernel, index as u32)
            })
        };
        let sites = flow.roles.iter().filter_map(|(node, role)| match *node {
            Node::Instruction(function, index) => Some((program.site(function, index as usize), *role)),
            _ => None,
        });
        Self {
            loads: sites.collect(),
            arguments: program.function(kernel).pointees.iter().enumerate().map(argument).collect(),
        }
    }

    pub fn of_load(&self, site: Site) -> Role {
        self.loads.get(&site).copied().unwrap_or_default()
    }
}

fn node(function: usize, value: &Value) -> Option<Node> {
    match *value {
        Value::Argument(index) => Some(Node::Argument(function, index)),
        Value::Instruction(index) => Some(Node::Instruction(function, index)),
        _ => None,
    }
}

impl<'a> Flow<'a> {
    fn give(&mut self, node: Option<Node>, role: Role) {
        let Some(node) = node else { return };
        let known = self.roles.entry(node).or_default();
        if known.join(role) != *known {
            *known = known.join(role);
            self.changed.push(node);
        }
    }

    fn callee(&self, call: &Instruction) -> Option<(usize, &'a Function)> {
        let Some(Value::Global(name)) = call.operands.last().filter(|_| call.opcode == Opcode::Call) else {
            return None;
        };
        self.program.symbol(name).ok()?.function.map(|index| (index, self.program.function(index)))
    }

    fn contents(&self, function: usize, mut pointer: &'a Value) -> Option<Node> {
        // Unreachable code may be its own operand.
        for _ in 0..16 {
            match *pointer {
                Value::Argument(index) => {
                    return self.program.function(function).pointees[index as usize]
                        .as_ref()
                        .map(|_| Node::Contents(function, true, index));
                }
                Value::Instruction(index) => match self.instructions[&function][index as usize] {
                    Instruction { detail: Detail::Alloca { .. }, .. } => {
                        return Some(Node::Contents(function, false, index));
                    }
                    step if matches!(step.opcode, Opcode::GetElementPtr | Opcode::AddrSpaceCast) => {
                        pointer = &step.operands[0]
                    }
                    _ => break,
                },
                _ => break,
            }
        }
        None
    }

    fn seed(&mut self, index: usize, function: &'a Function) {
        let looping = crate::interpreter::blocks_in_loops(function);
        for (instruction, in_loop) in function
            .blocks
            .iter()
            .zip(looping)
            .flat_map(|(block, in_loop)| block.instructions.iter().map(move |each| (each, in_loop)))
        {
            let (operands, plain) = (&instruction.operands[..], Role::default());
            let callee = self.callee(instruction);
            let name = callee.and_then(|(_, callee)| callee.intrinsic.as_deref()).unwrap_or_default();
            let type_of = |value| self.program.type_of(function, &self.instructions[&index], value);
            let below = |limit: u64| Role { below: Some(limit), ..plain };
            let (used, role) = match (instruction.opcode, operands) {
                (Opcode::GetElementPtr, [_, indices @ ..]) | (Opcode::Alloca, indices) => {
                    (indices, Role { index: true, ..plain })
                }
                (Opcode::IntToPtr, _) if layout::bits(&instruction.result) == 64 => {
                    (operands, Role { address: true, ..plain })
                }
                (Opcode::Br | Opcode::Switch, _) => (&operands[..1], Role { bound: in_loop, compared: true, ..plain }),
                (Opcode::Select, _) => (&operands[..1], Role { compared: true, ..plain }),
                (Opcode::Shl | Opcode::LShr | Opcode::AShr, _) => {
                    (&operands[1..], below(layout::bits(layout::element(&instruction.result))))
                }
                (Opcode::ExtractElement | Opcode::InsertElement, [vector, ..]) => {
                    (&operands[operands.len() - 1..], below(layout::length(&type_of(vector)) as u64))
                }
                (Opcode::BitCast, _) => {
                    (operands, Role { float: layout::format(layout::element(&instruction.result)), ..plain })
                }
                _ if name.starts_with("llvm.mem") => (&operands[2..3], Role { bound: true, ..plain }),
                _ if name.contains(".buffer.") => {
                    let resource =
                        operands.iter().rposition(|operand| layout::bits(&type_of(operand)) == 128).unwrap_or(0);
                    self.give(node(index, &operands[resource]), Role { resource: !name.contains("make"), ..plain });
                    (&operands[resource + 1..], Role { index: true, ..plain })
                }
                _ => (&[][..], plain),
            };
            used.iter().for_each(|value| self.give(node(index, value), role));

            let fed: Vec<_> = match (instruction.opcode, operands, callee) {
                (Opcode::Store, [value, pointer], _) => {
                    self.contents(index, pointer).into_iter().zip([value]).collect()
                }
                (Opcode::Ret, [value], _) => vec![(Node::Returned(index), value)],
                (Opcode::Call, _, Some((callee, _))) if name.is_empty() => {
                    (0..).map(|place| Node::Argument(callee, place)).zip(operands).collect()
                }
                _ => Vec::new(),
            };
            fed.into_iter().for_each(|(sink, value)| self.feeds.entry(sink).or_default().extend(node(index, value)));
        }
    }

    fn spread(&mut self, from: Node) {
        let role = self.roles[&from];
        let Node::Instruction(function, index) = from else {
            return self
                .feeds
                .get(&from)
                .cloned()
                .unwrap_or_default()
                .into_iter()
                .for_each(|source| self.give(Some(source), role));
        };
        let instruction = self.instructions[&function][index as usize];
        let (operands, computed) = (&instruction.operands[..], role.through_arithmetic());
        let is_small = |value| attributes::constant(value).is_some_and(|bits| bits < 1 << 16);
        let (sources, passed) = match (instruction.opcode, operands) {
            (Opcode::Load, [pointer]) => return self.give(self.contents(function, pointer), role),
            (Opcode::Call, _) => match self.callee(instruction) {
                Some((callee, definition)) if !definition.blocks.is_empty() => {
                    return self.give(Some(Node::Returned(callee)), role);
                }
                Some((_, intrinsic)) if !intrinsic.name.contains("load") => (operands, computed),
                _ => return,
            },
            (Opcode::Select, [_, values @ ..])
            | (
                Opcode::Phi
                | Opcode::Freeze
                | Opcode::BitCast
                | Opcode::ShuffleVector
                | Opcode::ExtractValue
                | Opcode::InsertValue,
                values,
            ) => (values, role),
            (Opcode::ExtractElement | Opcode::InsertElement, [values @ .., _]) => (values, role),
            (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, _) => {
                (operands, Role { below: role.below, float: role.float, ..computed })
            }
            (Opcode::And | Opcode::URem, [_, limit]) if is_small(limit) => {
                (operands, Role { compared: role.compared, ..Role::default() })
            }
            (Opcode::Add | Opcode::Sub | Opcode::Or, _) if role.address => {
                let is_offset = |value: &&Value| match value {
                    Value::Instruction(index) => matches!(
                        self.instructions[&function][*index as usize].opcode,
                        Opcode::Mul | Opcode::Shl | Opcode::ZExt | Opcode::SExt
                    ),
                    other => !matches!(other, Value::Argument(_)),
                };
                self.give(operands.iter().find(|value| !is_offset(value)).and_then(|base| node(function, base)), role);
                (operands, computed)
            }
            // IREE passes a size as two words.
            (Opcode::Shl, [_, amount]) if (role.bound || role.index) && attributes::constant(amount) == Some(32) => {
                (&operands[..1], Role { below: Some(1), ..computed })
            }
            (Opcode::Mul, _) => (operands, Role { stride: computed.index, ..computed }),
            (Opcode::GetElementPtr | Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg, _) => return,
            _ => (operands, Role { stride: false, ..computed }),
        };
        sources.iter().for_each(|value| self.give(node(function, value), passed));
    }
}
