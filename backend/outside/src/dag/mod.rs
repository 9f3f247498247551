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
mod phases;
mod recorder;
mod replay;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{Name, Phase, Record, Tick};
use regex::Regex;

use self::leaves::Leaves;
use self::node::NodeReader;
use self::recorder::BlockRecorder;
use crate::host::Linked;
use crate::machine::{PrintedFunction, Vocabulary};

static REGISTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Register:\w+ %(\d+)").expect("it is tested"));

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
    let debug = phases::plain(debug);
    let phases = phases::read(&debug);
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
        let lines = block.iter().flat_map(|phase| phase.log.iter().chain(&phase.nodes)).copied();
        let reader = NodeReader::new(&mut leaves, lines);
        BlockRecorder::new(setting, &mut selection, visits, reader).record(block, &label, &place);
    }
    selection.visits = *visits - visits_before;
    selection.registers = leaves.registers;
    let copies = phases.iter().flat_map(|phase| &phase.nodes).filter(|line| line.contains(" = CopyToReg"));
    selection.written_registers = copies.filter_map(|line| REGISTER.captures(line)?[1].parse().ok()).collect();
    Some(selection)
}
