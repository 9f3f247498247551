//! The control-flow graph of a function, with its loops.
//!
//! A loop is a strongly connected set of blocks, and its header is the first at which it is entered. What stays strongly
//! connected without the header is an inner loop. So irreducible flow has loops too.

use std::collections::HashMap;
use std::fmt::Write;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Listing;
use super::blocks::{self, PrintedFunction};
use crate::dag::dot_label;

#[derive(Debug, Clone)]
pub struct Cfg {
    /// A listing of machine IR does not name its one function.
    pub function: Option<String>,
    /// In the order of the listing. There is at least one.
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, Default)]
pub struct Block {
    pub name: String,
    /// The line at which it begins, and those of its instructions.
    pub line: usize,
    pub instructions: Vec<usize>,
    /// Positions in [`Cfg::blocks`].
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    /// Whether LLVM has made its branch one on EXEC. In IR it does so only shortly before selection.
    pub is_divergent: bool,
    /// The headers of the loops that it lies in, the outermost first.
    pub loops: Vec<usize>,
}

impl Listing {
    /// One for each function.
    pub fn cfgs(&self) -> Vec<Cfg> {
        blocks::functions(self).into_iter().map(Cfg::new).collect()
    }
}

impl Cfg {
    fn new(PrintedFunction { name, blocks: printed }: PrintedFunction) -> Self {
        let mut positions = HashMap::new();
        for (position, block) in printed.iter().enumerate() {
            positions.extend(block.labels.iter().map(|&label| (label, position)));
        }
        let count = printed.len();
        let mut blocks = vec![Block::default(); count];
        for (position, own) in printed.into_iter().enumerate() {
            let next = (own.falls_through && position + 1 < count).then_some(position + 1);
            for successor in own.targets.iter().filter_map(|target| positions.get(target).copied()).chain(next) {
                if !blocks[position].successors.contains(&successor) {
                    blocks[position].successors.push(successor);
                    blocks[successor].predecessors.push(position);
                }
            }
            let block = &mut blocks[position];
            block.name = own.labels.first().map_or_else(|| format!("line {}", own.line + 1), |&label| label.into());
            block.line = own.line;
            block.instructions = own.instructions;
            block.is_divergent = own.is_divergent;
        }
        let mut cfg = Self { function: name.map(String::from), blocks };
        let mut regions = vec![Vec::from_iter(0..count)];
        while let Some(region) = regions.pop() {
            regions.extend(cfg.cycles_in(&region).into_iter().map(|cycle| cfg.mark_loop(cycle)));
        }
        cfg
    }

    /// The strongly connected sets among some blocks that have a cycle. All are in order.
    fn cycles_in(&self, region: &[usize]) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<usize, ()>::new();
        let nodes: Vec<_> = region.iter().map(|&block| graph.add_node(block)).collect();
        for (&block, &node) in region.iter().zip(&nodes) {
            for successor in self.blocks[block].successors.iter().filter_map(|each| region.binary_search(each).ok()) {
                graph.add_edge(node, nodes[successor], ());
            }
        }
        let cycles =
            kosaraju_scc(&graph).into_iter().filter(|set| set.len() > 1 || graph.contains_edge(set[0], set[0]));
        let blocks_of = |mut set: Vec<_>| {
            set.sort_unstable();
            set.into_iter().map(|node| graph[node]).collect()
        };
        cycles.map(blocks_of).collect()
    }

    /// Returns the loop without its header.
    fn mark_loop(&mut self, mut cycle: Vec<usize>) -> Vec<usize> {
        let is_outside = |block: &usize| cycle.binary_search(block).is_err();
        let entry = cycle.iter().position(|&block| self.blocks[block].predecessors.iter().any(is_outside));
        let header = cycle.remove(entry.unwrap_or(0));
        for &block in cycle.iter().chain([&header]) {
            self.blocks[block].loops.push(header);
        }
        cycle
    }

    /// Of the functions of a listing, the one that a line lies in, or the first if it lies before all.
    pub fn position_at(cfgs: &[Self], line: usize) -> usize {
        let last_line = |cfg: &Self| cfg.blocks.last().map(|block| *block.instructions.last().unwrap_or(&block.line));
        cfgs.partition_point(|cfg| last_line(cfg) < Some(line)).min(cfgs.len().saturating_sub(1))
    }

    /// The block that a line lies in, or the first if it lies before all.
    pub fn block_at(&self, line: usize) -> usize {
        self.blocks.partition_point(|block| block.line <= line).saturating_sub(1)
    }

    pub fn is_loop_header(&self, block: usize) -> bool {
        self.blocks[block].loops.last() == Some(&block)
    }

    /// Whether an edge goes round a loop again.
    pub fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.blocks[from].loops.contains(&to)
    }

    pub fn loop_count(&self) -> usize {
        (0..self.blocks.len()).filter(|&block| self.is_loop_header(block)).count()
    }

    /// The graph for Graphviz. Each box has a block's instructions, a back edge is bold, and a divergent one is dashed.
    /// `runs` says how often a block has run, if that is known.
    pub fn to_dot(&self, listing: &Listing, runs: impl Fn(&Block) -> Option<usize>) -> String {
        let lines: Vec<_> = listing.text.lines().collect();
        let name = dot_label(self.function.as_deref().unwrap_or("cfg"));
        let mut dot = format!("digraph \"{name}\" {{\n  node [shape=box, fontname=monospace];\n");
        for (position, block) in self.blocks.iter().enumerate() {
            let mut heading = block.name.clone();
            heading.extend((!block.loops.is_empty()).then(|| format!(", loop depth {}", block.loops.len())));
            heading.extend(runs(block).map(|runs| format!(", ran {runs}×")));
            let rows = [heading.as_str()].into_iter().chain(block.instructions.iter().map(|&line| lines[line].trim()));
            let label: String = rows.map(|row| dot_label(row) + "\\l").collect();
            let frame = if self.is_loop_header(position) { ", peripheries=2" } else { "" };
            let _ = writeln!(dot, "  b{position} [label=\"{label}\"{frame}];");
            for &successor in &block.successors {
                let mut attributes = Vec::new();
                attributes.extend(self.is_back_edge(position, successor).then_some("penwidth=3"));
                attributes.extend(block.is_divergent.then_some("style=dashed"));
                let _ = writeln!(dot, "  b{position} -> b{successor} [{}];", attributes.join(", "));
            }
        }
        dot + "}\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::listing::Notation;

    /// Each block with a `*` for each loop, a `!` if it is divergent, and its successors.
    fn outline(notation: Notation, text: &str) -> Vec<String> {
        let cfg = Listing { notation, text: text.into() }.cfgs().remove(0);
        let row = |block: &Block| {
            let successors: Vec<_> = block.successors.iter().map(|&each| cfg.blocks[each].name.as_str()).collect();
            let marks = "*".repeat(block.loops.len()) + if block.is_divergent { "!" } else { "" };
            format!("{}{marks}: {}", block.name, successors.join(" "))
        };
        cfg.blocks.iter().map(row).collect()
    }

    #[test]
    fn ir_has_nested_loops_and_the_cases_of_a_switch() {
        let text = "define void @f(i32 %n) {\n  br label %outer\nouter:\n  br label %\"in ner\"\n\"in ner\": ; preds\n  \
                    %c = call i1 @llvm.amdgcn.loop.i64(i64 0)\n  br i1 %c, label %7, label %\"in ner\"\n7:\n  \
                    %b = call i64 @llvm.amdgcn.if.break.i64(i1 %c, i64 0)\n  switch i32 %n, label %outer [\n    \
                    i32 1, label %end\n  ]\nend:\n  ret void\n}\n";
        let expected = ["entry: outer", "outer*: \"in ner\"", "\"in ner\"**!: 7 \"in ner\"", "7*: outer end", "end: "];
        assert_eq!(outline(Notation::Ir, text), expected);
    }

    #[test]
    fn machine_ir_has_its_listed_successors() {
        let text = "bb.0.entry:\n  successors: %bb.1(0x1), %bb.10(0x1); %bb.1(50%), %bb.10(50%)\n  \
                    %1:sreg_64 = SI_IF %0, %bb.10\nbb.1 (%ir-block.3):\n  successors: %bb.1, %bb.10\nbb.10:\n  S_ENDPGM 0\n";
        assert_eq!(outline(Notation::MachineIr, text), ["bb.0!: bb.1 bb.10", "bb.1*: bb.1 bb.10", "bb.10: "]);
    }

    #[test]
    fn assembly_has_a_block_at_each_target_and_after_each_branch() {
        let text = "\t.text\n\t.type k,@function\nk:\n\ts_cbranch_execz .LBB0_2\nagain:\n\ts_nop 0\n\ts_cbranch_scc1 again\n\
                    \ts_getpc_b64 s[0:1]\n\ts_add_u32 s0, s0, (.LBB0_3-.Lpost)&4294967295\n\ts_setpc_b64 s[0:1]\n\
                    .LBB0_2:\n\ts_endpgm\n.LBB0_3:\n\ts_branch .LBB0_2\n";
        let expected =
            ["line 4!: .LBB0_2 again", "again*: again line 8", "line 8: .LBB0_3", ".LBB0_2: ", ".LBB0_3: .LBB0_2"];
        assert_eq!(outline(Notation::Assembly, text), expected);
    }

    #[test]
    fn a_cycle_with_two_entries_is_a_loop() {
        let text = "bb.0:\n  successors: %bb.1, %bb.2\nbb.1:\n  successors: %bb.2\nbb.2:\n  successors: %bb.1\n";
        assert_eq!(outline(Notation::MachineIr, text), ["bb.0: bb.1 bb.2", "bb.1*: bb.2", "bb.2*: bb.1"]);
    }
}
