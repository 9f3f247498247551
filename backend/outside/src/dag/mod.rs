//! Makes steps of what a compiler with assertions prints while it selects one function.
//!
//! It prints each block's whole DAG after each phase, and a line or two for each visit of the combiner. Node numbers last, so
//! the DAG after a phase is exact. That after a combine is [replayed](replay) from those lines. Type legalization,
//! legalization and selection are one step each, and no rule has a name.
//!
//! The notation leaves out some things that a run needs, which [`leaves`] recovers from the function's IR and machine IR.

mod floats;
mod leaves;
mod node;
mod replay;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_passes::dag::{Edit, NodeId};
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{Ending, Name, Phase, Record, Rewrite, Step, StepKind, Subject, Tick};
use regex::Regex;
use rustc_hash::FxHashMap;

use self::leaves::Leaves;
use self::node::NodeReader;
use self::replay::{Replaces, Replay};
use crate::host::Linked;
use crate::machine::{PrintedFunction, Vocabulary};

/// How the dump after each phase is headed.
const HEADINGS: [(&str, Phase); 10] = [
    ("Initial", Phase::Build),
    ("Optimized lowered", Phase::Combine1),
    ("Type-legalized", Phase::LegalizeTypes),
    ("Optimized type-legalized", Phase::CombineAfterTypes),
    ("Vector-legalized", Phase::LegalizeVectors),
    ("Vector/type-legalized", Phase::LegalizeTypes),
    ("Optimized vector-legalized", Phase::CombineAfterVectors),
    ("Legalized", Phase::Legalize),
    ("Optimized legalized", Phase::Combine2),
    ("Selected", Phase::Select),
];
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*) selection DAG: %bb\.(\d+) '.*?:(.*)'$").expect("it is tested"));
/// What `-dag-dump-verbose` adds to a node.
static VERBOSITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" \[(ORD|ID|NoOfDbgValues)=-?\d+\]| # D:0").expect("it is tested"));
static REGISTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Register:\w+ %(\d+)").expect("it is tested"));
/// The text of inline assembly, which is printed as it is.
static ASSEMBLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)(Symbol:i\d+')(.*?)(', MDNode)").expect("it is tested"));

/// What the reader is told of the pass.
pub struct Setting<'a> {
    pub linked: Linked<'a>,
    pub function: &'a str,
    /// The function before the pass, and after it unless the pass has failed.
    pub ir: &'a str,
    pub selected: Option<&'a str>,
    /// When the pass began.
    pub tick: Tick,
    /// The ids of the combines that are to be off, without the pass's id.
    pub skips: HashSet<&'a str>,
    /// The visits that the compiler has been told to refuse.
    pub refused_visits: &'a BTreeSet<u64>,
}

/// The steps inside one run of instruction selection.
#[derive(Default)]
pub struct Selection {
    pub records: Vec<Record>,
    pub visits: u64,
    /// The ids of the combines that were off, without the pass's id.
    pub skipped: Vec<String>,
    /// The first visit that has applied though it is to be off.
    pub first_to_refuse: Option<u64>,
    /// The width of each virtual register that a DAG names.
    pub registers: HashMap<usize, u32>,
    /// Those among them that a DAG writes.
    pub written_registers: HashSet<usize>,
    /// Whether the indices of subregisters in the selected DAGs are the linked LLVM's.
    has_known_subregisters: bool,
}

/// One phase of one block.
struct PrintedPhase<'a> {
    phase: Phase,
    block: i32,
    block_name: &'a str,
    /// What was printed while it ran.
    log: Vec<&'a str>,
    /// The nodes after it. The root is the last.
    nodes: Vec<&'a str>,
}

/// Turns the phases of one block into records.
struct BlockRecorder<'a, 'b> {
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
    /// The rank of each node among those, and how often it has been rewritten.
    nodes: FxHashMap<NodeId, (u32, u32)>,
}

impl Selection {
    /// Why nodes of these forms cannot be run, if they cannot.
    pub fn doubt_about(&self, forms: &[InstructionForm]) -> Option<&'static str> {
        let is_in_doubt =
            !self.has_known_subregisters && forms.iter().any(|form| leaves::takes_subregisters(&form.opcode));
        is_in_doubt.then_some("this compiler numbers subregisters otherwise than the built-in LLVM")
    }
}

/// Reads the `debug` output of one function, and counts its `visits`. Nothing if the linked LLVM cannot read the module.
pub fn read(debug: &str, setting: &Setting, visits: &mut u64) -> Option<Selection> {
    let conventions = setting.linked.conventions();
    let instructions = setting.linked.instructions(setting.function).ok()?;
    let vocabulary = Vocabulary::new(conventions, &*instructions);
    let selected = setting.selected.and_then(|text| PrintedFunction::read(setting.function, text, &vocabulary).ok());
    let on_one_line = |found: &regex::Captures| format!("{}{}{}", &found[1], escaped(&found[2]), &found[3]);
    let debug = ASSEMBLY.replace_all(debug, on_one_line);
    let debug = if debug.contains(" # D:0") { VERBOSITY.replace_all(&debug, "") } else { debug.clone() };
    let phases = phases(&debug);
    let mut leaves = Leaves::new(&phases, setting.ir, selected.as_ref(), &vocabulary, &*instructions);

    let mut selection = Selection { has_known_subregisters: leaves.has_known_subregisters, ..Selection::default() };
    let visits_before = *visits;
    let mut labels = HashMap::<Name, u32>::new();
    for block in phases.chunk_by(|_, next| next.phase != Phase::Build) {
        let own = selected.as_ref().and_then(|selected| selected.labels.get(&block[0].block).cloned());
        let label = own.unwrap_or_else(|| format_compact!("%{}", block[0].block_name));
        let earlier = labels.entry(label.clone()).or_default();
        let place = conventions.place(&label, *earlier);
        *earlier += 1;
        let reader =
            NodeReader::new(&mut leaves, block.iter().flat_map(|phase| phase.log.iter().chain(&phase.nodes)).copied());
        let selection = &mut selection;
        BlockRecorder { setting, selection, visits, reader, replay: Replay::default(), vetoed: HashSet::new() }
            .record(block, &label, &place);
    }
    selection.visits = *visits - visits_before;
    selection.registers = leaves.registers;
    let copies = phases.iter().flat_map(|phase| &phase.nodes).filter(|line| line.contains(" = CopyToReg"));
    selection.written_registers = copies.filter_map(|line| REGISTER.captures(line)?[1].parse().ok()).collect();
    Some(selection)
}

/// As LLVM escapes a string in machine IR.
fn escaped(template: &str) -> String {
    template.replace('\n', "\\0A").replace('\t', "\\09")
}

fn phases(debug: &str) -> Vec<PrintedPhase<'_>> {
    let mut all = Vec::new();
    let mut log = Vec::new();
    let mut lines = debug.lines();
    while let Some(line) = lines.next() {
        let heading = line.ends_with('\'').then(|| HEADING.captures(line)).flatten().and_then(|found| {
            let (_, [words, block, block_name]) = found.extract();
            Some((HEADINGS.iter().find(|(own, _)| *own == words)?.1, block.parse().ok()?, block_name))
        });
        match heading {
            Some((phase, block, block_name)) => {
                // The first line has the count of nodes.
                let nodes =
                    lines.by_ref().skip(1).take_while(|line| line.starts_with(' ')).map(str::trim_start).collect();
                all.push(PrintedPhase { phase, block, block_name, log: std::mem::take(&mut log), nodes });
            }
            None => log.push(line),
        }
    }
    all
}

impl BlockRecorder<'_, '_> {
    fn record(mut self, phases: &[PrintedPhase], label: &Name, block_place: &str) {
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
            self.replay
                .become_dump(printed.nodes.iter().filter_map(|line| self.reader.read(line)).collect(), &self.reader);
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
        if (replaces.is_empty() && !is_refused) || (is_refused && !self.vetoed.insert(id)) {
            return;
        }
        let (rank, rewrites) = places.of(id, &node.opcode);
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
    fn of(&mut self, id: NodeId, opcode: &Name) -> &mut (u32, u32) {
        self.nodes.entry(id).or_insert_with(|| {
            let count = self.counts.entry(opcode.clone()).or_default();
            *count += 1;
            (*count - 1, 0)
        })
    }
}
