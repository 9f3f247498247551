//! Follows each machine instruction from its making to the assembly.
//!
//! Passes hand an instruction's debug location on to whatever they make from it. So after each pass, every instruction
//! is given a location of its own, and a new one that arrives with such a location has named its parent. This is done
//! only in a compilation whose code is not shown, and the debugger checks that the instructions came out the same.

use gcndbg_passes::dag::NodeId;
use gcndbg_passes::trace::{Function, Instruction, InstructionId, Trace};
use gcndbg_passes::{Name, Tick, gcn};
use rustc_hash::FxHashSet;

use crate::read::optional;
use crate::tap::{self, Tagged};

/// The tap's tokens and tags count from 1, so that 0 is none.
pub struct Tracer {
    trace: Trace,
    nodes: Vec<(Tick, NodeId)>,
    /// Where in the assembly the printing of each instruction began.
    printed: Vec<(usize, Option<InstructionId>)>,
}

fn id_of(tag: u32) -> Option<InstructionId> {
    tag.checked_sub(1).map(InstructionId)
}

impl Tracer {
    pub fn new() -> Self {
        tap::install_printer_hook();
        Self { trace: Trace::default(), nodes: Vec::new(), printed: Vec::new() }
    }

    /// A number that the instructions emitted for this node will come back with.
    pub fn token_for(&mut self, dag: Tick, node: NodeId) -> u32 {
        self.nodes.push((dag, node));
        self.nodes.len() as u32
    }

    pub fn after_pass(&mut self, pass: Tick) {
        let tap::TaggedFunction { name, instructions } = tap::tag_instructions();
        if instructions.is_empty() {
            return;
        }
        if self.trace.functions.last().is_none_or(|function| function.name != name) {
            self.trace.functions.push(Function { name: name.into(), orders: Vec::new() });
        }
        let present: FxHashSet<u32> = instructions.iter().map(|tagged| tagged.tag).collect();
        let order: Vec<_> = instructions.into_iter().filter_map(|tagged| self.note(tagged, pass, &present)).collect();
        if let Some(function) = self.trace.functions.last_mut()
            && function.orders.last().is_none_or(|(_, last)| *last != order)
        {
            function.orders.push((pass, order));
        }
    }

    fn note(&mut self, tagged: Tagged, pass: Tick, present: &FxHashSet<u32>) -> Option<InstructionId> {
        let id = id_of(tagged.tag)?;
        if id.0 as usize == self.trace.instructions.len() {
            let parent = id_of(tagged.parent);
            let inherited = parent.map(|parent| self.trace.instruction(parent));
            let node = tagged.node.checked_sub(1).map(|token| self.nodes[token as usize]);
            self.trace.instructions.push(Instruction {
                function: self.trace.functions.len() as u32 - 1,
                shaped: Vec::new(),
                parent,
                helper: inherited.is_some_and(|parent| parent.helper) || present.contains(&tagged.parent),
                node: node.or_else(|| inherited?.node),
                origin: optional(tagged.origin).or_else(|| inherited?.origin.clone()),
                source: optional(tagged.source).or_else(|| inherited?.source.clone()),
            });
        }
        self.trace.instructions[id.0 as usize]
            .shaped
            .extend(optional(tagged.new_opcode).map(|opcode: Name| (pass, opcode)));
        Some(id)
    }

    pub fn printed(&mut self, tag: u32, offset: usize) {
        self.printed.push((offset, id_of(tag)));
    }

    pub fn finish(mut self, assembly: &[u8]) -> Trace {
        let line_ends = assembly.iter().enumerate().filter(|&(_, &byte)| byte == b'\n').map(|(offset, _)| offset);
        let line_ends: Vec<_> = line_ends.collect();
        let owner = |line: gcn::CodeLine| {
            let end = *line_ends.get(line.number)?;
            self.printed[..self.printed.partition_point(|&(start, _)| start < end)].last()?.1
        };
        self.trace.emitted = gcn::instructions(&String::from_utf8_lossy(assembly)).map(owner).collect();
        self.trace
    }
}
