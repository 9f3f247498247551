//! Lowers a function to steps on scalar registers.
//!
//! A value is a list of registers, one for each of its [leaves](layout::leaves). Since the IR is in SSA form, shuffles and
//! the like only rearrange those lists, and cost nothing when they run.

mod arithmetic;
mod builder;
mod call;
mod cross;
mod formula;
mod hardware;
mod intrinsic;
mod memory;
mod node;
mod real;
mod shape;
mod target_node;

pub use formula::{Formula, Input};
pub use node::Node;

use gcndbg_passes::ir::{Detail, Function, Instruction, Type, Value};
use rustc_hash::FxHashMap;

use super::code::{Action, Code, Edge, Reg, Site, Target};
use super::order::{Order, Stop, successors};
use super::program::Program;
use super::shadow::{Cell, Doubt, LITERAL, Shadow};
use crate::layout::{self, CONSTANT, Leaf};
use crate::ops::{EQUAL, GREATER, Ty};
use crate::runtime::attributes;
use crate::runtime::kernel::Kernel;

/// An error names what is not modelled. That stops a run only if the run gets there.
type Lowered<T = Vec<Reg>> = Result<T, String>;

struct Lowering<'a> {
    program: &'a Program,
    function: &'a Function,
    instructions: Vec<&'a Instruction>,
    arguments: Vec<Vec<Reg>>,
    values: Vec<Vec<Reg>>,
    code: Code,
    constants: FxHashMap<(u64, Shadow), Reg>,
    site: Site,
}

/// A value with its type.
#[derive(Clone)]
struct Operand {
    regs: Vec<Reg>,
    ty: Type,
}

pub fn lower(program: &Program, index: usize) -> Code {
    let mut lowering = Lowering::new(program, index);
    lowering.instructions = lowering.function.instructions().collect();
    lowering.values = vec![Vec::new(); lowering.instructions.len()];
    if let Err(what) = lowering.enter(index) {
        lowering.emit(Action::Unmodelled(what));
        return lowering.code;
    }
    lowering.blocks(index);
    lowering.code
}

impl<'a> Lowering<'a> {
    fn new(program: &'a Program, index: usize) -> Self {
        let (instructions, arguments, values, code, constants) = Default::default();
        let (function, site) = (program.function(index), program.site(index, 0));
        let mut lowering = Self { program, function, instructions, arguments, values, code, constants, site };
        lowering.number(0);
        lowering
    }

    fn note(&mut self, position: usize) {
        let instruction = self.instructions[position];
        let operands = instruction.operands.iter().filter(|value| {
            matches!(value, Value::Argument(_) | Value::Instruction(_))
                && instruction.opcode != gcndbg_passes::ir::Opcode::Phi
        });
        let operands: Vec<_> =
            operands.filter_map(|value| self.operand(value).ok()).map(|each| (each.regs, each.ty)).collect();
        let values =
            [(self.values[position].clone(), instruction.result.clone())].into_iter().chain(operands).collect();
        self.emit(Action::Note(self.function.name.clone(), position, values));
    }

    fn enter(&mut self, index: usize) -> Lowered<()> {
        let function = self.function;
        if function.is_kernel() {
            let segment = self.fresh();
            for parameter in Kernel::new(&self.program.unit, index)?.parameters {
                let address = self.displaced(segment, CONSTANT, parameter.offset);
                let value = if parameter.by_reference {
                    vec![address]
                } else {
                    self.plain_load(Target::Pointer(address, CONSTANT), &parameter.ty)?
                };
                self.arguments.push(value);
            }
        } else {
            self.arguments = function.parameters.iter().map(|ty| self.fresh_value(ty)).collect::<Lowered<_>>()?;
            self.code.parameters = self.code.registers;
        }
        for (number, ty) in function.parameters.iter().enumerate() {
            let mut argument = Operand { regs: self.arguments[number].clone(), ty: ty.clone() };
            let attributes = &function.attributes.parameters[number];
            if let Some(pointee) = &function.pointees[number]
                && attributes::is_byval(attributes)
            {
                argument.regs = vec![self.private_copy(&argument, pointee)?];
            }
            self.arguments[number] = self.promised(argument, attributes)?;
        }
        Ok(())
    }

    fn blocks(&mut self, function: usize) {
        let order = Order::of(self.function);
        self.code.converges_freely = order.irregular;
        let blocks = &self.function.blocks;
        let firsts: Vec<_> = blocks
            .iter()
            .scan(0, |next, block| Some(std::mem::replace(next, *next + block.instructions.len())))
            .collect();
        for index in 0..self.instructions.len() {
            if self.instructions[index].opcode == gcndbg_passes::ir::Opcode::Phi {
                self.values[index] = self.fresh_value(&self.instructions[index].result).unwrap_or_default();
            }
        }
        // Until all are laid out, an edge's target is its place in the order.
        let mut places = vec![[0; 2]; blocks.len()];
        for (place, stop) in order.stops.iter().enumerate() {
            match *stop {
                Stop::Block(block) => places[block][0] = place,
                Stop::Again(header) => places[header][1] = place,
            }
        }
        let mut starts = Vec::new();
        for (place, stop) in order.stops.iter().enumerate() {
            starts.push(self.code.steps.len());
            let block = match *stop {
                Stop::Block(block) => block,
                Stop::Again(header) => {
                    let edges = vec![Edge { target: places[header][0], moves: Vec::new() }];
                    self.emit(Action::Branch { condition: Reg::ZERO, values: Vec::new(), edges });
                    continue;
                }
            };
            for (index, instruction) in (firsts[block]..).zip(&blocks[block].instructions) {
                self.site = self.program.site(function, index);
                let lowered = match instruction.opcode.name() {
                    "br" | "switch" => {
                        let target = |to: usize| places[to][usize::from(places[to][0] <= place)];
                        self.branch(instruction, block, &firsts, target)
                    }
                    "phi" => Ok(self.values[index].clone()),
                    _ => self.instruction(instruction),
                };
                self.values[index] = lowered.unwrap_or_else(|what| {
                    self.emit(Action::Unmodelled(what));
                    self.fresh_value(&instruction.result).unwrap_or_default()
                });
                if self.program.watched.is_some() {
                    self.note(index);
                }
            }
        }
        for step in &mut self.code.steps {
            if let Action::Branch { edges, .. } = &mut step.action {
                edges.iter_mut().for_each(|edge| edge.target = starts[edge.target]);
            }
        }
    }

    fn branch(
        &mut self,
        instruction: &Instruction,
        from: usize,
        firsts: &[usize],
        target: impl Fn(usize) -> usize,
    ) -> Lowered {
        let blocks = &self.function.blocks;
        let mut edges = Vec::new();
        for to in successors(&blocks[from]) {
            let mut moves = Vec::new();
            for (index, phi) in (firsts[to]..).zip(&blocks[to].instructions) {
                let Detail::Incoming(incoming) = &phi.detail else { break };
                let own = incoming
                    .iter()
                    .position(|block| *block == Value::Block(from as u32))
                    .ok_or("a phi without this edge")?;
                let value = self.operand(&phi.operands[own])?;
                moves.extend(self.values[index].iter().copied().zip(value.regs));
            }
            edges.push(Edge { target: target(to), moves });
        }
        let condition = if let Value::Block(_) = instruction.operands[0] {
            Reg::ZERO
        } else {
            self.scalar(&instruction.operands[0])?
        };
        // A switch lists its default first, and a conditional branch its false successor.
        let values = match &instruction.detail {
            Detail::Cases(cases) => cases.iter().filter_map(attributes::constant).collect(),
            _ => vec![1; edges.len() - 1],
        };
        edges.rotate_left(1);
        self.emit(Action::Branch { condition, values, edges });
        Ok(Vec::new())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        if instruction.opcode == gcndbg_passes::ir::Opcode::Call {
            return self.call(instruction);
        }
        let operands = instruction.operands.iter().map(|value| self.operand(value)).collect::<Lowered<Vec<_>>>()?;
        let result = &instruction.result;
        match (instruction.opcode.name(), &instruction.detail, &operands[..]) {
            ("ret", ..) => {
                let attributes = &self.function.attributes.result;
                let value = operands.into_iter().next().map(|value| self.promised(value, attributes)).transpose()?;
                self.emit(Action::Return(value.unwrap_or_default()));
                Ok(Vec::new())
            }
            ("unreachable", ..) => self.effect(Action::Undefined("is reached")),
            ("fence", ..) => self.effect(Action::Fence),
            (_, Detail::Alloca { .. } | Detail::Memory { .. } | Detail::ElementPointer { .. }, _) => {
                self.memory(instruction, &operands)
            }
            ("select", _, [condition, yes, no]) => {
                let leaves = layout::leaves(result)?;
                let each = leaves.len() / condition.regs.len();
                let regs = (0..leaves.len())
                    .map(|at| self.select(condition.regs[at / each], yes.regs[at], no.regs[at], leaves[at].ty));
                let chosen = Operand { regs: regs.collect(), ty: result.clone() };
                self.fast_math_value(chosen, instruction.flags)
            }
            ("extractvalue" | "insertvalue", Detail::Indices(indices), [whole, inserted @ ..]) => {
                let (mut ty, mut start) = (&whole.ty, 0);
                for &index in indices {
                    for earlier in 0..index as usize {
                        start += layout::leaves(layout::field(ty, earlier))?.len();
                    }
                    ty = layout::field(ty, index as usize);
                }
                let (mut regs, part) = (whole.regs.clone(), start..start + layout::leaves(ty)?.len());
                let Some(inserted) = inserted.first() else { return Ok(regs[part].into()) };
                regs[part].copy_from_slice(&inserted.regs);
                Ok(regs)
            }
            ("shufflevector", Detail::Mask(mask), [first, second]) => {
                let elements: Vec<_> = first.elements().chain(second.elements()).collect();
                let poison = self.operand(&Value::Poison(layout::element(result).clone()))?;
                let pick = |index: &i32| usize::try_from(*index).map_or(&poison, |index| &elements[index]);
                Ok(mask.iter().flat_map(|index| pick(index).regs.clone()).collect())
            }
            ("extractelement", _, [vector, index]) => self.indexed(vector, None, index, &instruction.operands[1]),
            ("insertelement", _, [vector, element, index]) => {
                self.indexed(vector, Some(element), index, &instruction.operands[2])
            }
            ("freeze", _, [value]) => self.retagged(value, super::code::Retag::Freeze),
            ("bitcast", _, [value]) => {
                Ok(self.repack(&value.regs, &layout::leaves(&value.ty)?, &layout::leaves(result)?))
            }
            (name, Detail::Predicate(predicate), _) => {
                self.elementwise(&operands, result, |this, elements, to| match name {
                    "icmp" => this.integer(predicate.name(), instruction.flags, elements, to),
                    _ => this.real_comparison(predicate.name(), instruction, elements),
                })
            }
            (name, ..) => self.elementwise(&operands, result, |this, elements, to| {
                this.scalar_operation(name, instruction, elements, to)
            }),
        }
    }

    /// `extractelement`, or with an element `insertelement`.
    fn indexed(&mut self, vector: &Operand, element: Option<&Operand>, index: &Operand, given: &Value) -> Lowered {
        let mut elements: Vec<_> = vector.elements().map(|element| element.regs).collect();
        if let Some(known) =
            attributes::constant(given).map(|known| known as usize).filter(|&known| known < elements.len())
        {
            let Some(element) = element else { return Ok(elements.swap_remove(known)) };
            elements[known] = element.regs.clone();
            return Ok(elements.concat());
        }
        let (position, ty) = index.single()?;
        let (leaves, count) = (layout::leaves(layout::element(&vector.ty))?, self.number(elements.len() as u64));
        let mut found = elements[0].clone();
        for (place, own) in elements.iter_mut().enumerate() {
            let place = self.number(place as u64);
            let here = self.compare(EQUAL, Ty::U64, position, place);
            for (word, leaf) in leaves.iter().enumerate() {
                match element {
                    Some(element) => own[word] = self.select(here, element.regs[word], own[word], leaf.ty),
                    None => found[word] = self.select(here, own[word], found[word], leaf.ty),
                }
            }
        }
        let regs = if element.is_some() { elements.concat() } else { found };
        for (&reg, leaf) in regs.iter().zip(leaves.iter().cycle()) {
            let outside = builder::Test::compare(GREATER | EQUAL, Ty::U64, position, count);
            self.guard(outside, "the length of its vector", &[(position, ty)], Some((reg, leaf.ty)));
        }
        Ok(regs)
    }

    fn operand(&mut self, value: &Value) -> Lowered<Operand> {
        let ty = self.program.type_of(self.function, &self.instructions, value);
        let mut each = |cell: fn(&Leaf) -> Cell| {
            Ok::<_, String>(layout::leaves(&ty)?.iter().map(|leaf| self.constant(cell(leaf))).collect())
        };
        let regs = match value {
            Value::Zero(_) => each(|_| Cell::exact(0))?,
            Value::Undef(_) => each(|leaf| Cell::open(0, leaf.ty, Doubt::Undef))?,
            Value::Poison(_) => each(|leaf| Cell { bits: 0, shadow: Shadow::poison(LITERAL, leaf.ty) })?,
            Value::Argument(index) => self.arguments[*index as usize].clone(),
            Value::Instruction(index) => {
                layout::leaves(&ty)?;
                self.values[*index as usize].clone()
            }
            Value::Global(name) => vec![self.number(self.program.symbol(name)?.address)],
            Value::Bits(_, words) => {
                layout::leaves(&ty)?.iter().zip(words).map(|(leaf, word)| self.number(word & leaf.ty.mask())).collect()
            }
            Value::Aggregate(_, parts) => {
                parts.iter().map(|part| Ok(self.operand(part)?.regs)).collect::<Lowered<Vec<_>>>()?.concat()
            }
            Value::Expression(expression) => self.instruction(expression)?,
            Value::Block(_) | Value::Other(_) => Vec::new(),
        };
        Ok(Operand { regs, ty })
    }

    fn scalar(&mut self, value: &Value) -> Lowered<Reg> {
        Ok(self.operand(value)?.single()?.0)
    }

    /// Scalar operands go with each element of the vector ones.
    fn elementwise(
        &mut self,
        operands: &[Operand],
        result: &Type,
        mut each: impl FnMut(&mut Self, &[Operand], &Type) -> Lowered,
    ) -> Lowered {
        let count = operands.iter().map(|operand| layout::length(&operand.ty)).max().unwrap_or(1);
        let split: Vec<Vec<_>> = operands.iter().map(|operand| operand.elements().collect()).collect();
        let mut regs = Vec::new();
        for index in 0..count {
            let elements: Vec<_> = split.iter().map(|elements| elements[index % elements.len()].clone()).collect();
            regs.extend(each(self, &elements, layout::element(result))?);
        }
        Ok(regs)
    }
}

impl Operand {
    /// A scalar is its own only element.
    fn elements(&self) -> impl Iterator<Item = Self> {
        let (count, ty) = (layout::length(&self.ty), layout::element(&self.ty));
        let each = self.regs.len() / count;
        (0..count).map(move |index| Self { regs: self.regs[index * each..][..each].into(), ty: ty.clone() })
    }

    fn single(&self) -> Lowered<(Reg, Ty)> {
        match (&self.regs[..], scalar_type(&self.ty)) {
            (&[reg], Ok(ty)) => Ok((reg, ty)),
            _ => Err("an operand of more than 64 bits here".into()),
        }
    }
}

fn scalar_type(ty: &Type) -> Lowered<Ty> {
    match layout::leaves(ty)?[..] {
        [leaf] => Ok(leaf.ty),
        _ => Err("a value of more than 64 bits here".into()),
    }
}
