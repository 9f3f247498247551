//! Where the blocks of a function can lead.

use gcndbg_passes::ir::{Block, Function, Instruction, Opcode};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use super::inputs::Traits;
use crate::interpreter::block_order::successors;
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::interpreter::{Program, Site};

/// The site of each block's first instruction.
pub fn first_sites(program: &Program, function: usize) -> impl Iterator<Item = Site> {
    program.function(function).blocks.iter().scan(0, move |position, block| {
        let site = program.site(function, *position);
        *position += block.instructions.len();
        Some(site)
    })
}

/// For each block, whether a way on from it comes to one of these instructions without a trap.
pub fn leads_to(program: &Program, function: &Function, opcodes: &[Opcode]) -> Vec<bool> {
    let is_trap = |instruction: &Instruction| match program.callee(instruction) {
        Some((_, callee)) => Traits::of(callee) == Traits::TRAP,
        None => InlineAsm::called_by(instruction).is_some_and(|asm| asm.traps()),
    };
    let traps = |block: &Block| block.instructions.iter().any(is_trap);
    let passable: Vec<_> = function.blocks.iter().enumerate().filter(|(_, block)| !traps(block)).collect();
    let ends =
        passable.iter().filter(|(_, block)| block.instructions.iter().any(|each| opcodes.contains(&each.opcode)));
    let edges = passable.iter().flat_map(|&(from, block)| successors(block).map(move |to| (from, to)));
    leading_to(function.blocks.len(), edges, ends.map(|&(end, _)| end))
}

/// For each of so many nodes, whether the edges lead from it to one of the ends.
pub fn leading_to(
    nodes: usize,
    edges: impl Iterator<Item = (usize, usize)>,
    ends: impl Iterator<Item = usize>,
) -> Vec<bool> {
    // One more node follows all ends.
    let backward = edges.map(|(from, to)| (to, from)).chain(ends.map(|end| (nodes, end)));
    let graph = graph(nodes + 1, backward);
    let mut leads = vec![false; nodes + 1];
    Dfs::new(&graph, NodeIndex::new(nodes)).iter(&graph).for_each(|node| leads[node.index()] = true);
    leads.truncate(nodes);
    leads
}

pub fn graph(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    edges.for_each(|(from, to)| _ = graph.update_edge(NodeIndex::new(from), NodeIndex::new(to), ()));
    graph
}
