//! Shows that blocks which have not run cannot run.
//!
//! To get to such a block, a run must at some time leave the blocks that have run. So it is enough to rule out each edge
//! that leaves those, and in doing so all others may be taken to be dead. An edge is ruled out if its condition and those
//! of the branches that must come before it cannot all hold, by the [ranges](Range) of their integers.
//!
//! For `if (id < 64) { if (id > 100) … }`, the first branch leaves `id` at most 63, so the second cannot be taken. Ranges start
//! from constants, the launch's bounds on ids, `range` attributes, and the arguments at a function's calls. Floats, memory and the
//! relations between two variables are not looked into, so many a dead block stays possible.

use gcndbg_passes::ir::{Detail, Function, Instruction, Opcode, Predicate, Type, Value};
use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::range::Range;
use crate::interpreter::block_order::successors;
use crate::ops::ones;
use crate::oracle::flow;
use crate::oracle::inputs::{Survey, Traits, stated_range};
use crate::oracle::kernel_checker::KernelChecker;
use crate::runtime::attributes;

/// How many instructions and calls a range is followed back through.
const MOST_DEPTH: u32 = 10;
const MOST_CALL_DEPTH: u32 = 3;
/// A switch's default is ruled out only if its condition has at most this many values.
const MOST_VALUES: i128 = 1024;

/// For each block of the function at `index`, whether it may run.
pub fn possible_blocks(checker: &KernelChecker, survey: &Survey, index: usize, has_run: &[bool]) -> Vec<bool> {
    let mut body = Body::new(checker, survey, index, MOST_CALL_DEPTH);
    body.is_possible = has_run.to_vec();
    loop {
        let edges = body.graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()));
        let leaving = edges.filter(|&(from, to)| body.is_possible[from] && !body.is_possible[to]);
        let opened: Vec<_> = leaving.filter(|&(from, to)| body.may_take(from, to)).map(|(_, to)| to).collect();
        if opened.is_empty() {
            return body.is_possible;
        }
        opened.into_iter().for_each(|block| body.is_possible[block] = true);
    }
}

struct Body<'a> {
    checker: &'a KernelChecker,
    index: usize,
    instructions: Vec<&'a Instruction>,
    graph: DiGraph<(), ()>,
    dominators: Dominators<NodeIndex>,
    is_possible: Vec<bool>,
    arguments: Vec<Option<Range>>,
}

/// An instruction or an argument, by its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Argument(u32),
    Instruction(u32),
}

/// What the branches on the way to one place say of the values that they test.
#[derive(Default)]
struct Facts {
    ranges: FxHashMap<Variable, Range>,
    is_contradictory: bool,
}

impl<'a> Body<'a> {
    fn new(checker: &'a KernelChecker, survey: &Survey, index: usize, call_depth: u32) -> Self {
        let function = checker.program.function(index);
        let edges =
            function.blocks.iter().enumerate().flat_map(|(from, block)| successors(block).map(move |to| (from, to)));
        let graph = flow::graph(function.blocks.len(), edges);
        let mut body = Self {
            checker,
            index,
            instructions: function.instructions().collect(),
            dominators: dominators::simple_fast(&graph, NodeIndex::new(0)),
            graph,
            is_possible: vec![true; function.blocks.len()],
            arguments: vec![None; function.parameters.len()],
        };
        if index != checker.kernel.index && call_depth > 0 && !survey.has_indirect_calls {
            body.join_calls(survey, call_depth - 1);
        }
        body
    }

    /// Gives the arguments the ranges that they have at the function's calls.
    fn join_calls(&mut self, survey: &Survey, call_depth: u32) {
        let program = &self.checker.program;
        let own = Value::Global(self.function().name.clone());
        let is_call = |each: &Instruction| each.opcode == Opcode::Call && each.operands.last() == Some(&own);
        let callers = survey.functions.iter().filter(|&&index| program.function(index).instructions().any(is_call));
        let mut joined = None::<Vec<Option<Range>>>;
        for &index in callers {
            let caller = Body::new(self.checker, survey, index, call_depth);
            for call in caller.instructions.iter().filter(|each| is_call(each)) {
                let ranges = call.operands.iter().map(|value| caller.range(value, &Facts::default(), MOST_DEPTH));
                joined = Some(match joined {
                    Some(earlier) => earlier.into_iter().zip(ranges).map(|(a, b)| Some(a?.join(b?))).collect(),
                    None => ranges.collect(),
                });
            }
        }
        self.arguments.iter_mut().zip(joined.unwrap_or_default()).for_each(|(argument, range)| *argument = range);
    }

    fn function(&self) -> &'a Function {
        self.checker.program.function(self.index)
    }

    fn type_of(&self, value: &Value) -> Type {
        self.checker.program.type_of(self.function(), &self.instructions, value)
    }

    /// Whether an edge can be taken after those that each way to it takes.
    fn may_take(&self, from: usize, to: usize) -> bool {
        let mut edges = vec![(from, to)];
        for block in self.dominators.dominators(NodeIndex::new(from)).into_iter().flatten() {
            let predecessors = self.graph.neighbors_directed(block, petgraph::Incoming).map(NodeIndex::index);
            if let [only] = predecessors.filter(|&other| self.is_possible[other]).collect::<Vec<_>>()[..] {
                edges.push((only, block.index()));
            }
        }
        let mut facts = Facts::default();
        // The second round lets an earlier condition see what a later one says.
        for &(from, to) in edges.iter().rev().chain(edges.iter().rev()) {
            self.assume_edge(from, to, &mut facts);
        }
        !facts.is_contradictory
    }

    fn assume_edge(&self, from: usize, to: usize, facts: &mut Facts) {
        let block = &self.function().blocks[from];
        let Some(terminator) = block.instructions.last() else { return };
        let targets: Vec<_> = successors(block).collect();
        let Some(condition) = terminator.operands.first() else { return };
        match (&terminator.detail, &targets[..]) {
            (Detail::Cases(cases), [default, targets @ ..]) => {
                let Some(range) = self.range(condition, facts, MOST_DEPTH) else { return };
                let cases: Vec<_> = cases.iter().filter_map(attributes::constant).collect();
                let is_ours =
                    |value: u64| cases.iter().position(|&case| case == value).map_or(default, |at| &targets[at]) == &to;
                let takes_case = cases.iter().any(|&case| range.may_be(case) && is_ours(case));
                let takes_default = *default == to && (range.count() > MOST_VALUES || range.values().any(is_ours));
                facts.is_contradictory |= !takes_case && !takes_default;
            }
            // A conditional branch lists its false successor first.
            (_, [if_false, if_true]) if terminator.opcode == Opcode::Br && if_false != if_true => {
                self.assume(condition, Range::exactly(1, (to == *if_true).into()), facts, MOST_DEPTH);
            }
            _ => {}
        }
    }

    /// Takes a value to lie in a range, and passes on to its operands what follows for those.
    fn assume(&self, value: &Value, range: Range, facts: &mut Facts, depth: u32) {
        let Some(range) = self.range(value, facts, depth).map(|known| known.meet(range)) else { return };
        facts.is_contradictory |= range.is_empty();
        facts.ranges.extend(variable(value).map(|variable| (variable, range)));
        let &Value::Instruction(position) = value else { return };
        if depth == 0 || range.is_empty() {
            return;
        }
        let instruction = self.instructions[position as usize];
        let is_flag = instruction.result == Type::Integer(1) && range.count() == 1;
        let holds = range.may_be(1);
        let truth = |holds: bool| Range::exactly(1, holds.into());
        match (instruction.opcode, &instruction.detail, &instruction.operands[..]) {
            (Opcode::ICmp, &Detail::Predicate(predicate), [a, b]) if is_flag => {
                let predicate = if holds { predicate } else { inverse(predicate) };
                for (own, other, predicate) in [(a, b, predicate), (b, a, swapped(predicate))] {
                    let ranges = [own, other].map(|each| self.range(each, facts, depth - 1));
                    if let [Some(own_range), Some(other)] = ranges {
                        self.assume(own, own_range.such_that(predicate, other), facts, depth - 1);
                    }
                }
            }
            (Opcode::And, _, both) if is_flag && holds => {
                both.iter().for_each(|each| self.assume(each, range, facts, depth - 1))
            }
            (Opcode::Or, _, both) if is_flag && !holds => {
                both.iter().for_each(|each| self.assume(each, range, facts, depth - 1))
            }
            (Opcode::Xor, _, [a, b]) if is_flag && attributes::constant(b) == Some(1) => {
                self.assume(a, truth(!holds), facts, depth - 1);
            }
            (Opcode::Select, _, [condition, yes, no]) if is_flag => {
                for (excluded, chosen, is_true) in [(no, yes, true), (yes, no, false)] {
                    if attributes::constant(excluded) == Some((!holds).into()) {
                        self.assume(condition, truth(is_true), facts, depth - 1);
                        self.assume(chosen, range, facts, depth - 1);
                    }
                }
            }
            _ => {}
        }
    }

    /// `None` for all but an integer of up to 64 bits.
    fn range(&self, value: &Value, facts: &Facts, depth: u32) -> Option<Range> {
        let Type::Integer(bits @ ..=64) = self.type_of(value) else { return None };
        let any = Range::any(bits);
        let stated = |range: Option<[u64; 2]>| range.map_or(any, |range| half_open(bits, range));
        let own = match *value {
            Value::Argument(position) => {
                let attribute = stated(attributes::range(&self.function().attributes.parameters[position as usize]));
                attribute.meet(self.arguments[position as usize].unwrap_or(any))
            }
            Value::Instruction(position) if depth > 0 => {
                let instruction = self.instructions[position as usize];
                // `!range` may have several ranges, and then the first is not all.
                let has_several =
                    attributes::attached(&instruction.metadata, "range").is_some_and(|ends| ends.len() > 2);
                let promised = if has_several { any } else { stated(stated_range(instruction)) };
                promised.meet(self.result_range(instruction, bits, facts, depth - 1).unwrap_or(any))
            }
            _ => attributes::constant(value).map_or(any, |constant| Range::exactly(bits, constant)),
        };
        Some(variable(value).and_then(|variable| facts.ranges.get(&variable)).map_or(own, |&known| own.meet(known)))
    }

    fn result_range(&self, instruction: &Instruction, bits: u32, facts: &Facts, depth: u32) -> Option<Range> {
        let of = |value| self.range(value, facts, depth).filter(|range| !range.is_empty());
        match (instruction.opcode, &instruction.detail, &instruction.operands[..]) {
            (Opcode::ICmp, &Detail::Predicate(predicate), [a, b]) => {
                let [a, b] = [of(a)?, of(b)?];
                let outcomes = [(inverse(predicate), 0), (predicate, 1)].into_iter();
                let possible = outcomes.filter(|&(predicate, _)| !a.such_that(predicate, b).is_empty());
                possible.map(|(_, outcome)| Range::exactly(1, outcome)).reduce(Range::join)
            }
            (Opcode::Select, _, [condition, yes, no]) => {
                let condition = of(condition)?;
                let chosen = [(0, no), (1, yes)].into_iter().filter(|&(bit, _)| condition.may_be(bit));
                chosen.map(|(_, value)| of(value)).reduce(|a, b| Some(a?.join(b?)))?
            }
            // The facts are about the latest values, and a phi may have those of a loop's earlier trip.
            (Opcode::Phi, Detail::Incoming(blocks), values) => {
                let is_live = |block: &Value| matches!(*block, Value::Block(block) if self.is_possible[block as usize]);
                let live = blocks.iter().zip(values).filter(|(block, _)| is_live(block));
                live.map(|(_, value)| self.range(value, &Facts::default(), depth / 2))
                    .reduce(|a, b| Some(a?.join(b?)))?
            }
            (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, _, [value]) => {
                Some(of(value)?.cast(instruction.opcode, bits))
            }
            (Opcode::Call, ..) => self.id_range(instruction),
            (opcode, _, [a, b]) if self.is_binary(instruction) => Some(of(a)?.apply(opcode, of(b)?)),
            _ => None,
        }
    }

    fn is_binary(&self, instruction: &Instruction) -> bool {
        instruction.operands.iter().all(|each| self.type_of(each) == instruction.result)
    }

    /// The range of a work-item's or a workgroup's id, by the kernel's attributes and the sizes that the user has given.
    fn id_range(&self, call: &Instruction) -> Option<Range> {
        let KernelChecker { program, kernel, plan, .. } = self.checker;
        let traits = Traits::of_call(program, call);
        let axis_among = |ids: [Traits; 3]| ids.iter().position(|&id| traits == id);
        let count = match (axis_among(Traits::WORKITEM_IDS), axis_among(Traits::WORKGROUP_IDS)) {
            (Some(axis), _) => plan.workgroup.map_or(kernel.flat_workgroup_size.max, |sizes| sizes[axis]),
            (_, Some(axis)) => plan.grid?[axis].div_ceil(plan.workgroup?[axis]),
            _ => return None,
        };
        (call.result == Type::Integer(32)).then(|| half_open(32, [0, count.into()]))
    }
}

fn variable(value: &Value) -> Option<Variable> {
    match *value {
        Value::Argument(position) => Some(Variable::Argument(position)),
        Value::Instruction(position) => Some(Variable::Instruction(position)),
        _ => None,
    }
}

/// The values from `first` up to `end`, which may wrap around.
fn half_open(bits: u32, [first, end]: [u64; 2]) -> Range {
    let last = end.wrapping_sub(first).wrapping_sub(1) & ones(bits);
    let first = i128::from(first & ones(bits));
    Range::between(bits, [first, first + i128::from(last)])
}

/// The predicate of integers that holds where this one does not.
fn inverse(predicate: Predicate) -> Predicate {
    use Predicate::*;
    partner(predicate, &[[Eq, Ne], [Ult, Uge], [Ule, Ugt], [Slt, Sge], [Sle, Sgt]])
}

/// The one that holds for the operands in the other order.
fn swapped(predicate: Predicate) -> Predicate {
    use Predicate::*;
    partner(predicate, &[[Ult, Ugt], [Ule, Uge], [Slt, Sgt], [Sle, Sge]])
}

fn partner(predicate: Predicate, pairs: &[[Predicate; 2]]) -> Predicate {
    let pair = pairs.iter().find(|pair| pair.contains(&predicate));
    pair.map_or(predicate, |&[one, other]| if one == predicate { other } else { one })
}
