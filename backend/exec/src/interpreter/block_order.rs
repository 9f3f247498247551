//! An order of the blocks in which lanes meet again by themselves.
//!
//! A wave always runs the earliest block that any lane waits at. Blocks follow their predecessors, each loop's blocks
//! stand together, and a lane that goes round again first waits at the loop's end. So the lanes join where structured
//! control flow would join them.

use gcndbg_passes::ir::{Block, Function, Value};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Point {
    Block(usize),
    /// The end of the loop with this header, where lanes wait before they go round again.
    Latch(usize),
}

#[derive(Default)]
pub struct BlockOrder {
    /// Without the blocks that cannot be reached.
    pub points: Vec<Point>,
    /// Whether a loop has several ways in, or several blocks to leave to.
    pub irregular: bool,
}

pub fn successors(block: &Block) -> impl Iterator<Item = usize> {
    let operands = block.instructions.last().into_iter().flat_map(|terminator| &terminator.operands);
    operands.filter_map(|operand| if let Value::Block(index) = operand { Some(*index as usize) } else { None })
}

impl BlockOrder {
    pub fn of(function: &Function) -> Self {
        let mut graph = DiGraph::new();
        (0..function.blocks.len()).for_each(|block| _ = graph.add_node(block));
        for (from, block) in function.blocks.iter().enumerate() {
            successors(block).for_each(|to| _ = graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ()));
        }
        let mut reached = vec![false; function.blocks.len()];
        Dfs::new(&graph, NodeIndex::new(0)).iter(&graph).for_each(|node| reached[node.index()] = true);
        let mut order = Self::default();
        order.add(&graph.filter_map(|node, &block| reached[node.index()].then_some(block), |_, _| Some(())));
        order
    }

    /// Adds the blocks of a graph. A cycle is a loop, whose own blocks are ordered after its back edges are cut.
    fn add(&mut self, graph: &DiGraph<usize, ()>) {
        for mut nodes in kosaraju_scc(graph).into_iter().rev() {
            if nodes.len() == 1 && !graph.contains_edge(nodes[0], nodes[0]) {
                self.points.push(Point::Block(graph[nodes[0]]));
                continue;
            }
            nodes.sort();
            let inside = |node: &NodeIndex| nodes.binary_search(node).is_ok();
            let is_entry =
                |node: &&NodeIndex| !graph.neighbors_directed(**node, petgraph::Incoming).all(|from| inside(&from));
            let entries: Vec<_> = nodes.iter().filter(is_entry).collect();
            let exits: Vec<_> = nodes.iter().flat_map(|&node| graph.neighbors(node)).filter(|to| !inside(to)).collect();
            self.irregular |= entries.len() > 1 || exits.iter().any(|exit| *exit != exits[0]);
            let header = *entries.first().copied().unwrap_or(&nodes[0]);
            let is_forward = |edge| graph.edge_endpoints(edge).is_some_and(|(_, to)| to != header);
            self.add(
                &graph.filter_map(
                    |node, &block| inside(&node).then_some(block),
                    |edge, _| is_forward(edge).then_some(()),
                ),
            );
            self.points.push(Point::Latch(graph[header]));
        }
    }
}

/// A block whose branch may leave its innermost loop.
#[derive(Clone)]
pub struct LoopExit {
    pub header: usize,
    /// Its successors within the loop.
    pub staying: Vec<usize>,
}

impl BlockOrder {
    /// For each block of the function, how it can leave a loop, if it can.
    pub fn loop_exits(&self, function: &Function) -> Vec<Option<LoopExit>> {
        // The headers of the loops around each block, the innermost last.
        let mut loops = vec![Vec::new(); function.blocks.len()];
        let mut open = Vec::new();
        for &point in self.points.iter().rev() {
            match point {
                Point::Latch(header) => open.push(header),
                Point::Block(block) => {
                    loops[block] = open.clone();
                    open.pop_if(|header| *header == block);
                }
            }
        }
        let exit = |(block, around): (&Block, &Vec<usize>)| {
            let header = *around.last()?;
            let (staying, leaving): (Vec<_>, Vec<_>) = successors(block).partition(|&to| loops[to].contains(&header));
            (!leaving.is_empty()).then_some(LoopExit { header, staying })
        };
        function.blocks.iter().zip(&loops).map(exit).collect()
    }
}
