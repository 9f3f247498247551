//! Lays out a function's blocks in the [order](BlockOrder) in which lanes meet again, with their branches and phis.

use gcndbg_passes::ir::{Detail, Instruction, Opcode, Value};

use super::{Lowered, Lowering};
use crate::interpreter::block_order::{BlockOrder, LoopExit, Point, successors};
use crate::interpreter::code::{Edge, MicroOp, Reg, Site};
use crate::runtime::attributes;

/// Where a block stands in the function, and in the order.
#[derive(Clone, Default)]
struct BlockPosition {
    first_instruction: usize,
    first_site: Site,
    exit: Option<LoopExit>,
    point: usize,
    /// For a loop's header, the point of the loop's end.
    latch_point: usize,
}

impl Lowering<'_> {
    /// `function` is the function's position in the module.
    pub fn blocks(&mut self, function: usize) {
        let order = BlockOrder::of(self.function);
        self.code.converges_freely = order.irregular;
        let positions = self.positions(function, &order);
        for index in 0..self.instructions.len() {
            if self.instructions[index].opcode == Opcode::Phi {
                self.values[index] = self.fresh_value(&self.instructions[index].result).unwrap_or_default();
            }
        }
        // Until all are laid out, an edge's target is its point in the order.
        let mut first_steps = Vec::new();
        for point in &order.points {
            first_steps.push(self.code.steps.len());
            match *point {
                Point::Block(block) => self.block(function, block, &positions),
                Point::Latch(header) => {
                    self.site = positions[header].first_site;
                    self.emit(MicroOp::Repeat(first_steps[positions[header].point]));
                }
            }
        }
        for step in &mut self.code.steps {
            if let MicroOp::Branch { edges, .. } = &mut step.op {
                edges.iter_mut().for_each(|edge| edge.target = first_steps[edge.target]);
            }
        }
    }

    fn positions(&self, function: usize, order: &BlockOrder) -> Vec<BlockPosition> {
        let mut positions = Vec::new();
        let mut first_instruction = 0;
        for (block, exit) in self.function.blocks.iter().zip(order.loop_exits(self.function)) {
            let first_site = self.program.site(function, first_instruction);
            positions.push(BlockPosition { first_instruction, first_site, exit, ..BlockPosition::default() });
            first_instruction += block.instructions.len();
        }
        for (number, point) in order.points.iter().enumerate() {
            match *point {
                Point::Block(block) => positions[block].point = number,
                Point::Latch(header) => positions[header].latch_point = number,
            }
        }
        positions
    }

    fn block(&mut self, function: usize, block: usize, positions: &[BlockPosition]) {
        let instructions = &self.function.blocks[block].instructions;
        for (index, instruction) in (positions[block].first_instruction..).zip(instructions) {
            self.site = self.program.site(function, index);
            let lowered = match instruction.opcode {
                Opcode::Br | Opcode::Switch => self.branch(instruction, block, positions),
                Opcode::Phi => Ok(self.values[index].clone()),
                _ if self.runs_in_whole_wave(index) => self.in_whole_wave(instruction),
                _ => self.instruction(instruction),
            };
            self.values[index] = lowered.unwrap_or_else(|why| {
                self.emit(MicroOp::Unmodelled(why.describe(|| format!("the instruction {}", instruction.opcode))));
                self.fresh_value(&instruction.result).unwrap_or_default()
            });
            if self.program.watched.is_some() {
                self.trace(index);
            }
        }
    }

    fn branch(&mut self, instruction: &Instruction, from: usize, positions: &[BlockPosition]) -> Lowered {
        let mut edges = Vec::new();
        for to in successors(&self.function.blocks[from]) {
            let is_back_edge = positions[to].point <= positions[from].point;
            let target = if is_back_edge { positions[to].latch_point } else { positions[to].point };
            let exit = positions[from].exit.as_ref().filter(|exit| exit.staying.contains(&to));
            edges.push(Edge {
                target,
                block: positions[to].first_site,
                stays_in_loop: exit.map(|exit| positions[exit.header].first_site),
                moves: self.phi_moves(from, to, positions[to].first_instruction)?,
            });
        }
        let condition = match &instruction.operands[0] {
            Value::Block(_) => Reg::ZERO,
            value => self.scalar(value)?,
        };
        let values = match &instruction.detail {
            Detail::Cases(cases) => cases.iter().filter_map(attributes::constant).collect(),
            _ => vec![1; edges.len() - 1],
        };
        // A switch lists its default first, and a conditional branch its false successor.
        edges.rotate_left(1);
        self.effect(MicroOp::Branch { condition, values, edges })
    }

    /// Each register of the phis of block `to`, with the one that it gets on the edge from block `from`.
    fn phi_moves(&mut self, from: usize, to: usize, first_instruction: usize) -> Lowered<Vec<(Reg, Reg)>> {
        let mut moves = Vec::new();
        for (index, phi) in (first_instruction..).zip(&self.function.blocks[to].instructions) {
            let Detail::Incoming(incoming) = &phi.detail else { break };
            let own = incoming.iter().position(|block| *block == Value::Block(from as u32));
            let value = self.operand(&phi.operands[own.ok_or("a phi without this edge")?])?;
            let regs = if phi.flags.is_empty() { value.regs } else { self.fast_math_value(value, phi.flags)? };
            moves.extend(self.values[index].iter().copied().zip(regs));
        }
        Ok(moves)
    }

    /// Records an instruction's result and its variable operands for those who are watched.
    fn trace(&mut self, position: usize) {
        let instruction = self.instructions[position];
        let mut values = vec![(self.values[position].clone(), instruction.result.clone())];
        let operands = if instruction.opcode == Opcode::Phi { &[][..] } else { &instruction.operands };
        for value in operands.iter().filter(|value| matches!(value, Value::Argument(_) | Value::Instruction(_))) {
            values.extend(self.operand(value).ok().map(|operand| (operand.regs, operand.ty)));
        }
        self.emit(MicroOp::Trace {
            function: self.function.name.clone(),
            position,
            opcode: instruction.opcode,
            values,
        });
    }
}
