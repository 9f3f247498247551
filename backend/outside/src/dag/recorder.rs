//! Makes steps of the printed phases of one block, and of the combiner's visits within them.

use std::collections::HashSet;

use compact_str::format_compact;
use gcndbg_passes::dag::{Edit, NodeId};
use gcndbg_passes::{Ending, Name, Phase, Record, Rewrite, Step, StepKind, Subject, Tick};
use rustc_hash::FxHashMap;

use super::node::NodeReader;
use super::phases::PrintedPhase;
use super::replay::{Replaces, Replay};
use super::{Selection, Setting};

/// Turns the phases of one block into records.
pub struct BlockRecorder<'a, 'b> {
    setting: &'a Setting<'a>,
    selection: &'b mut Selection,
    /// How many visits have come before, in all functions.
    visits: &'b mut u64,
    reader: NodeReader<'a, 'b>,
    replay: Replay,
    /// The nodes whose combine is off. The combiner would come back to them.
    vetoed: HashSet<NodeId>,
}

/// Gives the combines of one phase their ids.
#[derive(Default)]
struct Places {
    /// How many nodes of each opcode have a rank.
    counts: FxHashMap<Name, u32>,
    nodes: FxHashMap<NodeId, NodePlace>,
}

struct NodePlace {
    /// How many nodes of its opcode came before it.
    rank: u32,
    /// How often it has been rewritten.
    rewrites: u32,
}

impl<'a, 'b> BlockRecorder<'a, 'b> {
    pub fn new(
        setting: &'a Setting<'a>,
        selection: &'b mut Selection,
        visits: &'b mut u64,
        reader: NodeReader<'a, 'b>,
    ) -> Self {
        Self { setting, selection, visits, reader, replay: Replay::default(), vetoed: HashSet::new() }
    }

    pub fn record(mut self, phases: &[PrintedPhase], label: &Name, block_place: &str) {
        let conventions = self.setting.linked.conventions();
        for (position, printed) in phases.iter().enumerate() {
            let earlier = phases[..position].iter().filter(|other| other.phase == printed.phase).count();
            let place = format_compact!("{block_place}/{}", conventions.place(printed.phase.name(), earlier as u32));
            self.begin(place.clone(), Subject::Phase { block: label.clone(), phase: printed.phase });
            let first_record = self.selection.records.len();
            match printed.phase {
                Phase::Build => self.replay.edits.push(&Edit::Block(printed.block)),
                phase if phase.is_combine() => self.combines(&printed.log, &place),
                _ => {}
            }
            let nodes = printed.nodes.iter().filter_map(|line| self.reader.read(line)).collect();
            self.replay.become_dump(nodes, &self.reader);
            self.flush();
            let changed = self.selection.records.len() > first_record;
            self.selection.records.push(Record::End(Ending { changed, ..Ending::default() }));
        }
        // The scheduler prints nothing, but the block is machine IR after it.
        if phases.last().is_some_and(|last| last.phase == Phase::Select) && self.setting.selected.is_some() {
            let place = format_compact!("{block_place}/{}", Phase::Schedule.name());
            self.begin(place, Subject::Phase { block: label.clone(), phase: Phase::Schedule });
            self.selection.records.push(Record::End(Ending { changed: true, ..Ending::default() }));
        }
    }

    fn begin(&mut self, place: Name, subject: Subject) {
        let tick = Tick(self.setting.tick.0 + *self.visits);
        self.selection.records.push(Record::Begin(Step { place, tick, subject }));
    }

    fn flush(&mut self) {
        let edits = std::mem::take(&mut self.replay.edits);
        self.selection.records.extend((!edits.is_empty()).then_some(Record::Edits(edits)));
    }

    fn combines(&mut self, log: &[&str], phase_place: &str) {
        self.replay.drop_dead_nodes();
        let mut places = Places::default();
        for (id, opcode) in self.replay.opcodes() {
            places.of(id, opcode);
        }
        for lines in log.chunk_by(|_, next| !next.starts_with("Combining: ")) {
            match lines[0].strip_prefix("Combining: ") {
                Some(visited) => {
                    self.visit(visited, &lines[1..], &mut places, phase_place);
                    *self.visits += 1;
                }
                None => _ = self.replacements_in(lines),
            }
        }
    }

    /// `lines` are what the combiner has printed after it turned to the `visited` node.
    fn visit(&mut self, visited: &str, lines: &[&str], places: &mut Places, phase_place: &str) {
        let Some((id, node)) = self.reader.read(visited) else { return };
        self.replay.correct(id, node.clone(), &self.reader);
        let (replaces, made) = self.replacements_in(lines);
        let is_refused = self.setting.refused_visits.contains(self.visits);
        // A refusal is a step only on the first visit to its node.
        let is_step = if is_refused { self.vetoed.insert(id) } else { !replaces.is_empty() };
        if !is_step {
            return;
        }
        let NodePlace { rank, rewrites } = places.of(id, &node.opcode);
        let place = self.setting.linked.conventions().rewrite_place(&node.opcode, *rank, *rewrites);
        *rewrites += 1;
        let own_id = format!("{phase_place}/{place}");
        if is_refused {
            self.selection.skipped.push(own_id);
        } else if self.vetoed.contains(&id) || self.setting.skips.contains(own_id.as_str()) {
            self.selection.first_to_refuse.get_or_insert(*self.visits);
        }

        self.flush();
        let replacements = replaces.iter().flat_map(|each| self.replay.replace(each, &made, &self.reader)).collect();
        let rewrite = Rewrite {
            kind: StepKind::DagCombine,
            defines: format_compact!("{id}: {}", node.types.join(",")),
            opcode: node.opcode,
            visited: Some(id),
            rule: Name::default(),
            visit: Some(*self.visits),
            rule_number: None,
            replacements,
        };
        self.begin(place, Subject::Rewrite(rewrite));
        self.flush();
        let ending = Ending { changed: !is_refused, optional: true, skipped: is_refused, ..Ending::default() };
        self.selection.records.push(Record::End(ending));
    }

    /// Takes note of each node that these lines print. Returns the replacements that they tell of, and the new nodes.
    fn replacements_in(&mut self, lines: &[&str]) -> (Vec<Replaces>, Vec<NodeId>) {
        let mut replaces = Vec::new();
        let mut made = Vec::new();
        let mut old = None;
        for line in lines {
            let parts = match line.strip_prefix("Replacing.") {
                Some(numbered) => numbered.split_once(' ').map(|(_, printed)| ("Replacing", printed)),
                None => line.split_once(": "),
            };
            let Some((words, printed)) = parts else { continue };
            let Some((id, node)) = self.reader.read(printed) else { continue };
            self.replay.note(id, node);
            match words {
                "Creating new node" | "Creating new machine node" => made.push(id),
                "Replacing" => old = Some(id),
                "With" => replaces.extend(old.take().map(|old| Replaces::Value { old, new: id })),
                "With chain" => replaces.extend(old.take().map(|old| Replaces::Chain { old, new: id })),
                " ... into" => replaces.extend(self.replay.visited.map(|old| Replaces::Node { old, new: id })),
                _ => {}
            }
        }
        (replaces, made)
    }
}

impl Places {
    fn of(&mut self, id: NodeId, opcode: &Name) -> &mut NodePlace {
        self.nodes.entry(id).or_insert_with(|| {
            let count = self.counts.entry(opcode.clone()).or_default();
            *count += 1;
            NodePlace { rank: *count - 1, rewrites: 0 }
        })
    }
}
