//! Follows one value through the compilation: from the IR, through nodes and machine instructions, to the GCN.
//!
//! Two records are joined. The edits to a DAG say which node replaced which, and a [`Trace`] says which node each
//! machine instruction was emitted for and which pass changed it. From a `v_perm_b32`, say, the trail leads back to its
//! `PERM` node, to the `or` that a combine replaced with that, and to the IR instruction that the `or` was built from.
//!
//! A trail stays within one function, and follows what a value became and not what uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gcndbg_passes::dag::{Lineage, NodeId, short_opcode};
use gcndbg_passes::trace::{InstructionId, Trace};
use gcndbg_passes::{Compilation, Name, StepIndex, StepKind, StepRef, Tick};

/// A line on the screen that a value can be followed from.
#[derive(Debug, Clone, PartialEq)]
pub enum Anchor {
    /// The IR instruction that the input calls `origin`.
    Ir { function: Name, origin: Name },
    /// A node of the DAG that the step `dag` built.
    Node { dag: StepIndex, node: NodeId },
    /// The instruction at this position, before or after the pass that began at this moment.
    Machine { function: Name, pass: Tick, after: bool, position: usize },
    /// The instruction at this position in the assembly.
    Gcn(usize),
}

/// The steps, nodes and instructions that are linked to an anchor.
pub struct Trail {
    /// The steps that had a hand in the value, in the order in which they ended.
    pub stops: Vec<Stop>,
    /// The steps that made the anchor's own node or instruction, or changed its opcode.
    pub makers: Vec<StepIndex>,
    /// The IR instruction that the value stems from.
    pub origin: Option<Name>,
    /// `file:line:column`, where the IR has debug information.
    pub source: Option<Name>,
    function: Name,
    nodes: BTreeSet<(StepIndex, NodeId)>,
    instructions: BTreeSet<InstructionId>,
    trace: Arc<Trace>,
}

/// One step on a trail.
#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    pub step: StepIndex,
    /// The pass, the phase or the rule.
    pub by: Name,
    /// What the value was afterwards.
    pub became: Name,
}

impl Stop {
    fn new(step: StepRef, became: &str) -> Self {
        let by = match (step.kind(), step.rewrite(), step.phase()) {
            (StepKind::IrPass, ..) => "IR",
            (StepKind::DagCombine | StepKind::Legalize, Some(rewrite), _) => &rewrite.rule,
            (_, _, Some((_, phase))) => phase.name(),
            _ => step.pass().map_or("", |pass| &pass.name),
        };
        Self { step: step.index, by: by.into(), became: short_opcode(became).into() }
    }
}

impl Trail {
    /// The trail of an anchor, unless the trace does not know it. An empty trace still leads through the IR and the
    /// DAGs.
    pub fn follow(compilation: &Compilation, trace: Arc<Trace>, anchor: &Anchor) -> Option<Self> {
        let trail = Self {
            stops: Vec::new(),
            makers: Vec::new(),
            origin: None,
            source: None,
            function: Name::default(),
            nodes: BTreeSet::new(),
            instructions: BTreeSet::new(),
            trace,
        };
        let mut builder = TrailBuilder { compilation, lineages: BTreeMap::new(), trail };
        match anchor {
            Anchor::Ir { function, origin } => builder.start_at_ir(function, origin),
            Anchor::Node { dag, node } => builder.start_at_node(*dag, *node)?,
            Anchor::Machine { .. } | Anchor::Gcn(_) => {
                builder.start_at_instruction(builder.trail.instruction_at(anchor)?)?
            }
        }
        Some(builder.finish())
    }

    /// Whether the line that this anchor stands for is on the trail.
    pub fn holds(&self, anchor: &Anchor) -> bool {
        match anchor {
            Anchor::Ir { function, origin } => *function == self.function && Some(origin) == self.origin.as_ref(),
            Anchor::Node { dag, node } => self.nodes.contains(&(*dag, *node)),
            Anchor::Machine { .. } | Anchor::Gcn(_) => {
                self.instruction_at(anchor).is_some_and(|id| self.instructions.contains(&id))
            }
        }
    }

    fn instruction_at(&self, anchor: &Anchor) -> Option<InstructionId> {
        match anchor {
            Anchor::Machine { function, pass, after, position } => {
                self.trace.order(function, *pass, *after).get(*position).copied()
            }
            Anchor::Gcn(position) => *self.trace.emitted.get(*position)?,
            _ => None,
        }
    }
}

struct TrailBuilder<'a> {
    compilation: &'a Compilation,
    /// Which node came of which, for each DAG that has been visited.
    lineages: BTreeMap<StepIndex, Lineage>,
    trail: Trail,
}

impl TrailBuilder<'_> {
    fn start_at_ir(&mut self, function: &Name, origin: &Name) {
        self.trail.function = function.clone();
        self.trail.origin = Some(origin.clone());
        let is_own_dag = |step: &StepRef| step.builds_dag() && step.function() == Some(function);
        for dag in self.compilation.steps().filter(is_own_dag).map(|step| step.index) {
            let lineage = self.lineage(dag);
            let nodes = lineage.descendants(lineage.stemming_from(origin));
            self.go_forward(dag, nodes);
        }
        let trace = Arc::clone(&self.trail.trace);
        let own = (0..).zip(&trace.instructions).filter(|(_, each)| {
            !each.helper
                && each.origin.as_ref() == Some(origin)
                && trace.functions[each.function as usize].name == function
        });
        self.trail.instructions.extend(own.map(|(id, _)| InstructionId(id)));
    }

    fn start_at_node(&mut self, dag: StepIndex, node: NodeId) -> Option<()> {
        self.trail.function = self.compilation.get(dag)?.function()?.into();
        self.trail.origin = self.lineage(dag).life(node)?.origin.clone();
        self.go_back(dag, node);
        let later = self.lineage(dag).descendants([node]);
        self.go_forward(dag, later);
        Some(())
    }

    fn start_at_instruction(&mut self, id: InstructionId) -> Option<()> {
        let trace = Arc::clone(&self.trail.trace);
        let instruction = trace.instruction(id);
        self.trail.function = trace.functions[instruction.function as usize].name.clone();
        self.trail.origin = instruction.origin.clone();
        self.trail.source = instruction.source.clone();
        self.trail.instructions.insert(id);
        for (later, each) in (0..).zip(&trace.instructions).skip(id.0 as usize) {
            if each.helper == instruction.helper
                && each.parent.is_some_and(|parent| self.trail.instructions.contains(&parent))
            {
                self.trail.instructions.insert(InstructionId(later));
            }
        }
        self.trail.instructions.extend(trace.ancestry(id));
        if let Some((dag, node)) = instruction.node {
            self.go_back(self.compilation.at(dag)?.index, node);
        }
        // Within instruction selection, the node's own steps say more than the pass.
        let emitted_for_node = instruction.node.is_some() && instruction.parent.is_none();
        if !emitted_for_node {
            self.trail.makers.clear();
        }
        let passes = instruction.shaped.iter().skip(usize::from(emitted_for_node));
        self.trail.makers.extend(passes.filter_map(|(tick, _)| Some(self.compilation.at(*tick)?.index)));
        Some(())
    }

    /// Adds the nodes that this one came of.
    fn go_back(&mut self, dag: StepIndex, node: NodeId) {
        let lineage = self.lineage(dag);
        let nodes = lineage.ancestors([node]);
        let own = lineage.life(node).map_or(&[][..], |life| &life.shaped);
        self.trail.makers = own.iter().map(|(step, _)| *step).collect();
        self.trail.nodes.extend(nodes.into_iter().map(|node| (dag, node)));
    }

    /// Adds these nodes, and the instructions that were emitted for them.
    fn go_forward(&mut self, dag: StepIndex, nodes: BTreeSet<NodeId>) {
        if nodes.is_empty() {
            return;
        }
        let tick = self.compilation.get(dag).map(StepRef::tick);
        let instructions = (0..).zip(&self.trail.trace.instructions).filter(|(_, each)| !each.helper);
        let emitted = instructions
            .filter(|(_, each)| each.node.is_some_and(|(own, node)| Some(own) == tick && nodes.contains(&node)));
        self.trail.instructions.extend(emitted.map(|(id, _)| InstructionId(id)));
        self.trail.nodes.extend(nodes.into_iter().map(|node| (dag, node)));
    }

    fn lineage(&mut self, dag: StepIndex) -> &Lineage {
        self.lineages.entry(dag).or_insert_with(|| self.compilation.get(dag).map(Lineage::of).unwrap_or_default())
    }

    /// Fills in the stops, and the source line if the anchor had none.
    fn finish(mut self) -> Trail {
        let shaping = self.shaping_steps().into_iter();
        let mut steps: Vec<_> =
            shaping.filter_map(|(step, became)| Some((self.compilation.get(step)?, became))).collect();
        steps.sort_by_key(|(step, _)| step.finishing_order());
        self.trail.stops = steps.into_iter().map(|(step, became)| Stop::new(step, &became)).collect();
        if self.trail.source.is_none() {
            let trail = &self.trail;
            let mut instructions = trail.instructions.iter().map(|&id| trail.trace.instruction(id));
            let source = instructions.find(|each| each.origin == trail.origin).and_then(|each| each.source.clone());
            self.trail.source = source;
        }
        self.trail
    }

    /// The steps that shaped the nodes and the instructions that were found, each with what the value was afterwards.
    fn shaping_steps(&self) -> BTreeMap<StepIndex, Name> {
        let Self { compilation, lineages, trail } = self;
        // Where one step shaped several nodes or instructions, the last is the result and the others serve it.
        let mut became = BTreeMap::new();
        for life in trail.nodes.iter().filter_map(|(dag, node)| lineages.get(dag)?.life(*node)) {
            for &step in &life.promoted {
                if let Some((_, opcode)) = life.shaped.iter().rfind(|(earlier, _)| *earlier < step) {
                    became.insert(step, opcode.clone());
                }
            }
            became.extend(life.shaped.iter().cloned());
        }
        let passes = trail.instructions.iter().flat_map(|&id| &trail.trace.instruction(id).shaped);
        became.extend(passes.filter_map(|(tick, opcode)| Some((compilation.at(*tick)?.index, opcode.clone()))));
        // The IR is best seen as instruction selection found it.
        let own = compilation.steps().filter(|step| step.kind().is_pass() && step.function() == Some(&trail.function));
        let ir = own
            .take_while(|step| step.kind() == StepKind::IrPass)
            .max_by_key(|step| (step.ending().changed, step.index));
        became.extend(ir.map(|step| step.index).zip(trail.origin.clone()));
        became
    }
}
