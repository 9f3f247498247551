//! The life of one block's DAG as steps: its phases, and within them each visit that changed something.
//!
//! No hook marks the end of a visit. It ends where the next begins, so it includes the removal of what it left dead.

use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_driver::protocol::{Event, Goal};
use gcndbg_passes::dag::NodeId;
use gcndbg_passes::{Failure, Name, Phase, Record, Refusals, Replacement, Rewrite, StepKind, Subject, Tick};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::Evidence;
use super::mirror::{Mirror, Visited};
use super::timeline::Timeline;
use super::{place, require};
use crate::tap::{self, RawValue};
use crate::{process, read};

static LEGALIZERS_ARE_HOOKED: LazyLock<bool> = LazyLock::new(tap::install_legalizer_hooks);

pub struct Selection {
    pub tick: Tick,
    block: Name,
    place: Name,
    /// Present when recording, and when a combine in this block is to be skipped.
    mirror: Option<Mirror>,
    phase: Option<Phase>,
    visits_in_phase: usize,
    /// The places of the combines to skip in this phase.
    skips: FxHashSet<Name>,
    /// Skipping one visit is not enough, since the combiner would come back to the node.
    vetoed: FxHashSet<NodeId>,
    /// How often each node has been rewritten in this phase.
    rewrites: FxHashMap<NodeId, u32>,
    visit: Option<Visit>,
    /// The hash of the DAG at the end of the last phase.
    content: u64,
    /// The address of the node that the type or vector legalizer is working on, or 0.
    pub focus: usize,
}

struct Visit {
    kind: StepKind,
    tick: Tick,
    node: Option<Visited>,
    counter: Option<u64>,
    first_new: NodeId,
    replacements: Vec<Replacement>,
}

impl Selection {
    pub fn new(timeline: &mut Timeline, block: &str) -> Self {
        let tick = timeline.advance();
        let mut place = Name::default();
        place::push_escaped(&mut place, block);
        let place = timeline.numbered(place);
        let watched = timeline.is_recording()
            || *timeline.goal() == Goal::Trace
            || timeline.vetoes.concern_combines()
            || timeline.skips_inside().any(|skip| skip.split('/').next() == Some(&place));
        require(!watched || *LEGALIZERS_ARE_HOOKED, "legalizer");
        Self {
            tick,
            block: block.into(),
            place,
            mirror: watched.then(Mirror::default),
            phase: None,
            visits_in_phase: 0,
            skips: FxHashSet::default(),
            vetoed: FxHashSet::default(),
            rewrites: FxHashMap::default(),
            visit: None,
            content: 0,
            focus: 0,
        }
    }

    pub fn mirror(&mut self) -> Option<&mut Mirror> {
        self.mirror.as_mut()
    }

    pub fn finish(self) {
        require(self.phase == Some(Phase::Schedule), "scheduler");
    }

    pub fn begin_phase(&mut self, timeline: &mut Timeline, phase: Phase) {
        require(phase != Phase::Schedule || self.phase == Some(Phase::Select), "selector");
        let place = timeline.numbered(format_compact!("{}/{}", self.place, phase.name()));
        timeline.begin(place, timeline.now(), Subject::Phase { block: self.block.clone(), phase });
        self.phase = Some(phase);
        self.visits_in_phase = 0;
        self.skips = timeline.skips_inside().map(Name::from).collect();
        self.rewrites.clear();
        if has_visits(phase)
            && let Some(mirror) = &mut self.mirror
        {
            mirror.rank_nodes();
        }
    }

    pub fn end_phase(&mut self, timeline: &mut Timeline, evidence: &mut Evidence) {
        self.end_visit(timeline, evidence);
        if let Some(mirror) = &mut self.mirror {
            // Each of these phases visits the root at least.
            require(self.visits_in_phase > 0 || !self.phase.is_some_and(has_visits), "visits to nodes");
            if self.phase == Some(Phase::Build) {
                mirror.note_block();
            }
            let before = std::mem::replace(&mut self.content, mirror.settle_all());
            timeline.ending().changed = before != self.content || self.phase == Some(Phase::Schedule);
            send_edits(timeline, mirror);
        }
        timeline.end();
        if let Goal::Audit { .. } = timeline.goal() {
            process::send(&Event::Walk(read::walk()));
        }
    }

    /// Returns whether the combiner may go on with this node.
    pub fn visit_to_combine(
        &mut self,
        timeline: &mut Timeline,
        evidence: &mut Evidence,
        address: usize,
        counter: u64,
    ) -> bool {
        let tick = timeline.advance();
        self.visit(timeline, evidence, address, StepKind::DagCombine);
        let is_vetoed = match self.visit.take() {
            Some(visit) => self.veto_or_resume(timeline, evidence, Visit { counter: Some(counter), ..visit }),
            None => false,
        };
        let allowed = !is_vetoed && !timeline.toggles().combines_are_off_at(tick);
        if !allowed {
            Refusals::add(&mut timeline.refusals.visits, counter);
        }
        allowed
    }

    /// Returns whether a combiner's visit is turned off. If it is not, it becomes the visit under way again.
    fn veto_or_resume(&mut self, timeline: &mut Timeline, evidence: &mut Evidence, visit: Visit) -> bool {
        let node = visit.node.as_ref();
        if node.is_some_and(|node| self.vetoed.contains(&node.id)) {
            return true;
        }
        let is_skipped = !self.skips.is_empty() && self.skips.remove(&self.place_of(&visit));
        let rule = if is_skipped || node.is_some_and(|node| timeline.vetoes.veto_opcode(&node.opcode)) {
            self.vetoed.extend(node.map(|node| node.id));
            Name::default()
        } else if let Some(rule) = timeline.vetoes.veto_rule(visit.tick) {
            rule
        } else {
            evidence.reset(timeline.names_rules());
            self.visit = Some(visit);
            return false;
        };
        self.begin_step(timeline, visit, rule);
        timeline.end_vetoed();
        true
    }

    pub fn visit(&mut self, timeline: &mut Timeline, evidence: &mut Evidence, address: usize, kind: StepKind) {
        self.end_visit(timeline, evidence);
        let Some(mirror) = &mut self.mirror else { return };
        self.visits_in_phase += 1;
        // A selection is named by its instruction, so it needs no stacks.
        evidence.reset(timeline.is_recording() && kind != StepKind::Isel);
        let node = mirror.touch(address).map(|id| mirror.visited(id));
        let first_new = mirror.next_id();
        self.visit =
            Some(Visit { kind, tick: timeline.now(), node, counter: None, first_new, replacements: Vec::new() });
    }

    pub fn replace(&mut self, evidence: &mut Evidence, from: RawValue, to: RawValue) {
        if let (Some(mirror), Some(visit)) = (&mut self.mirror, &mut self.visit) {
            let replacement = Replacement { from: mirror.value(from), to: mirror.value(to) };
            evidence.replaced(
                visit.node.as_ref().is_some_and(|node| node.id == replacement.from.node),
                replacement.to.node,
            );
            visit.replacements.push(replacement);
        }
    }

    pub fn end_visit(&mut self, timeline: &mut Timeline, evidence: &mut Evidence) {
        let Some(mirror) = &mut self.mirror else { return };
        let visit = self.visit.take();
        if visit.is_none() && self.phase == Some(Phase::Build) {
            return;
        }
        let edited = mirror.settle(visit.as_ref().map_or(NodeId(0), |visit| visit.first_new));
        match visit.filter(|visit| edited.is_some() || !visit.replacements.is_empty()) {
            Some(visit) => {
                let rule = if timeline.names_rules() { visit.rule(mirror, evidence, edited) } else { Name::default() };
                let optional = visit.kind.is_combine();
                if optional {
                    timeline.vetoes.saw_rule(visit.tick, &rule);
                }
                self.begin_step(timeline, visit, rule);
                let ending = timeline.ending();
                ending.changed = true;
                ending.optional = optional;
                if let Some(mirror) = &mut self.mirror {
                    send_edits(timeline, mirror);
                }
                timeline.end();
                if *timeline.goal() == (Goal::Audit { rewrites: true }) {
                    process::send(&Event::Walk(read::walk()));
                }
            }
            // Dead nodes come and go between the steps.
            None => send_edits(timeline, mirror),
        }
        evidence.reset(false);
    }

    fn begin_step(&mut self, timeline: &mut Timeline, visit: Visit, rule: Name) {
        let place = self.place_of(&visit);
        let (opcode, defines) = match (&visit.node, &self.mirror) {
            (Some(node), Some(mirror)) => (node.opcode.clone(), mirror.defines(node)),
            _ => ("unknown".into(), Name::default()),
        };
        let visited = visit.node.map(|node| node.id);
        if let Some(node) = visited {
            *self.rewrites.entry(node).or_default() += 1;
        }
        let Visit { kind, tick, counter, replacements, .. } = visit;
        timeline.begin(
            place,
            tick,
            Subject::Rewrite(Rewrite {
                kind,
                opcode,
                defines,
                visited,
                rule,
                visit: counter,
                rule_number: None,
                replacements,
            }),
        );
    }

    fn place_of(&self, visit: &Visit) -> Name {
        match (&visit.node, &self.mirror) {
            (Some(node), Some(mirror)) => mirror.place(node, self.rewrites.get(&node.id).copied().unwrap_or(0)),
            _ => format_compact!("unknown:{}", self.visits_in_phase),
        }
    }

    /// Says which node LLVM failed in, and opens a step for the visit that was under way.
    pub fn locate(&mut self, timeline: &mut Timeline, failure: &mut Failure) {
        if self.phase == Some(Phase::Build) {
            failure.node = read::optional(tap::instruction_being_built().trim()).map(String::from);
            return;
        }
        let Some(mirror) = &mut self.mirror else { return };
        mirror.settle(NodeId(0));
        failure.message = with_node_numbers(&failure.message, mirror);
        if let Some(focus) = mirror.id(self.focus).map(|id| mirror.visited(id)) {
            failure.node = Some(format!("{} = {}", mirror.defines(&focus), focus.opcode));
        }
        if let Some(visit) = self.visit.take() {
            failure.node = visit.node.as_ref().map(|node| format!("{} = {}", mirror.defines(node), node.opcode));
            let optional = visit.kind.is_combine();
            self.begin_step(timeline, visit, Name::default());
            timeline.ending().optional = optional;
        }
        if let Some(mirror) = &mut self.mirror {
            send_edits(timeline, mirror);
        }
    }
}

impl Visit {
    fn rule(&self, mirror: &Mirror, evidence: &mut Evidence, edited: Option<NodeId>) -> Name {
        let visited = self.node.as_ref();
        if self.kind == StepKind::Isel {
            let own = self.replacements.iter().find(|each| visited.is_some_and(|node| node.id == each.from.node));
            let chosen = own.map(|replacement| replacement.to.node).or(visited.map(|node| node.id));
            return chosen.map(|id| mirror.opcode(id).clone()).unwrap_or_default();
        }
        evidence.rule(edited).unwrap_or_else(|| {
            let driver = match (self.kind, evidence.is_by_target()) {
                (StepKind::DagCombine, true) => "PerformDAGCombine",
                (StepKind::DagCombine, false) => "DAGCombiner::visit",
                (_, true) => "LowerOperation",
                (_, false) => "LegalizeOp",
            };
            format_compact!("{driver}({})", visited.map_or("unknown", |node| &node.opcode))
        })
    }
}

fn has_visits(phase: Phase) -> bool {
    phase.is_combine() || matches!(phase, Phase::Legalize | Phase::Select)
}

fn send_edits(timeline: &Timeline, mirror: &mut Mirror) {
    let edits = mirror.take_edits();
    if !edits.is_empty() {
        timeline.record(Record::Edits(edits));
    }
}

/// An LLVM without assertions has no node numbers, and its messages give addresses.
fn with_node_numbers(message: &str, mirror: &Mirror) -> String {
    let mut parts = message.split("0x");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (digits, rest) = part.split_at(part.find(|digit: char| !digit.is_ascii_hexdigit()).unwrap_or(part.len()));
        match usize::from_str_radix(digits, 16).ok().and_then(|address| mirror.id(address)) {
            Some(id) => format!("{text}{id}{rest}"),
            None => format!("{text}0x{part}"),
        }
    })
}
