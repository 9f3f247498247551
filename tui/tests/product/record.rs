//! The record is complete and true.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use gcndbg_driver::protocol::{Event, Goal, Walk};
use gcndbg_driver::{Cancel, Compiler};
use gcndbg_passes::dag::Dag;
use gcndbg_passes::{Compilation, Flags, Record, StepIndex, StepKind, Toggles};
use regex::Regex;

use crate::fixtures::generated;
use crate::llvm22::examples;
use crate::support::{Kernel, text, worker};
use crate::tally::Tally;

fn own_kernels() -> Vec<Kernel> {
    let mixed = ["-mcpu=gfx900", "-mcpu=gfx1100 -O0", "-mcpu=bonaire"].map(|flags| Kernel::data("mixed.ll", flags));
    examples().into_iter().chain(mixed).collect()
}

/// A DAG without its numbering: each node's text, its operands' positions and results, and the root's.
struct Shape {
    nodes: Vec<(String, Vec<(usize, u32)>)>,
    root: (usize, u32),
}

impl Shape {
    fn of_walk(walk: &Walk, with_details: bool) -> Self {
        let positions: HashMap<_, _> =
            walk.nodes.iter().enumerate().map(|(position, node)| (node.address, position)).collect();
        let value = |&(address, result): &(usize, u32)| (positions[&address], result);
        let nodes = walk.nodes.iter().map(|node| {
            let details = with_details.then_some((node.details.as_str(), node.divergent));
            (label(&node.opcode, &node.types, details), node.operands.iter().map(value).collect())
        });
        Self { nodes: nodes.collect(), root: value(&walk.root) }
    }

    fn of_dag(dag: &Dag, with_details: bool) -> Self {
        let positions: HashMap<_, _> = dag.nodes().enumerate().map(|(position, (id, _))| (id, position)).collect();
        let value = |value: &gcndbg_passes::dag::Value| (positions[&value.node], value.result);
        let nodes = dag.nodes().map(|(_, node)| {
            // LLVM prints every flag but this one.
            let flags: String = (node.flags - Flags::UNPREDICTABLE).words().map(|word| format!(" {word}")).collect();
            let details = flags + &node.suffix;
            let details = with_details.then_some((details.as_str(), node.divergent));
            (label(&node.opcode, &node.types.join(","), details), node.operands.iter().map(value).collect())
        });
        Self { nodes: nodes.collect(), root: value(&dag.root().unwrap()) }
    }

    /// Each node's text with a hash of all that it depends on, sorted, and then the root.
    fn canonical(&self) -> Vec<(&str, u64)> {
        let mut hashes = vec![None; self.nodes.len()];
        let mut pending: Vec<_> = (0..self.nodes.len()).collect();
        while let Some(&position) = pending.last() {
            let (label, operands) = &self.nodes[position];
            let before = pending.len();
            pending.extend(operands.iter().map(|&(operand, _)| operand).filter(|&operand| hashes[operand].is_none()));
            if pending.len() == before {
                let mut hasher = DefaultHasher::new();
                (label, operands.iter().map(|&(operand, result)| (hashes[operand], result)).collect::<Vec<_>>())
                    .hash(&mut hasher);
                hashes[position] = Some(hasher.finish());
                pending.pop();
            }
        }
        let mut all: Vec<_> =
            self.nodes.iter().zip(&hashes).map(|((label, _), hash)| (label.as_str(), hash.unwrap())).collect();
        all.sort_unstable();
        all.push(("root", hashes[self.root.0].unwrap() ^ u64::from(self.root.1)));
        all
    }
}

fn label(opcode: &str, types: &str, details: Option<(&str, bool)>) -> String {
    // LLVM prints addresses for blocks and metadata, and numbers metadata anew each time.
    static UNSTABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"!\d+|<0x[0-9a-f]+>|<null>").unwrap());
    let (details, divergent) = if opcode == "BasicBlock" { ("", false) } else { details.unwrap_or_default() };
    format!("{types} = {opcode}{} {divergent}", UNSTABLE.replace_all(details, ""))
}

/// Compares the rebuilt DAG with LLVM's after each phase, and each rewrite if asked. Returns the kinds compared.
fn audit(kernel: &Kernel, rewrites: bool) -> BTreeSet<&'static str> {
    let (source, options) = kernel.source_and_options();
    let compiler = Compiler::new(worker(), source, options);
    let mut compilation = Compilation::default();
    let mut ended = StepIndex(0);
    let mut kinds = BTreeSet::new();
    let listen = |event| match event {
        Event::Record(record) => {
            if let Record::End(_) = record {
                ended = compilation.current().unwrap().index;
            }
            compilation.add(record);
        }
        Event::Walk(walk) => {
            let step = compilation.get(ended).unwrap();
            let with_details = step.kind() == StepKind::DagPhase;
            let ours = Shape::of_dag(&step.dag().unwrap().rebuild().after, with_details);
            let theirs = Shape::of_walk(&walk, with_details);
            let ours = ours.canonical();
            let theirs = theirs.canonical();
            let difference = ours.iter().zip(&theirs).find(|(ours, theirs)| ours.0 != theirs.0);
            assert!(ours == theirs, "{kernel:?} at {}: ours and LLVM's first differ in {difference:?}", step.id());
            kinds.insert(step.kind().name());
        }
        _ => {}
    };
    compiler
        .run(compiler.job(Goal::Audit { rewrites }, Toggles::default()), &Cancel::default(), listen)
        .unwrap()
        .unwrap();
    kinds
}

#[test]
fn the_dag_is_llvms_after_every_rewrite_of_the_examples() {
    let kinds: BTreeSet<_> = own_kernels().iter().flat_map(|kernel| audit(kernel, true)).collect();
    assert_eq!(kinds, ["dag-combine", "dag-phase", "isel", "legalize"].into());
}

/// Audits each phase of each file, and counts those that have any. One without code or for GlobalISel has none.
fn audit_phases(files: &[Kernel]) -> String {
    let tally = Tally::default();
    for file in files {
        tally.add("files", if audit(file, false).contains("dag-phase") { "audited" } else { "without a DAG" });
    }
    tally.to_string()
}

#[test]
fn the_dag_is_llvms_after_every_phase_of_generated_kernels() {
    insta::assert_snapshot!(audit_phases(generated()));
}

/// Checks the passes against llc's own log of them, in which the analyses and pass managers are named too.
fn check_passes(kernel: &Kernel) {
    static EXECUTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Executing Pass '(.*)' on (Module|Function|Loop|Region|Call Graph Nodes) '(.*)'").unwrap()
    });
    static ANALYSIS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            "Pass Manager$|Analysis|Tree Construction|Frontier Construction|Loop Construction|CallGraph Construction|",
            "Information$|Remark Emitter|^Memory SSA|^Slot index|^Virtual Register Map|^Live Register Matrix|",
            "^Bundle Machine CFG|^Detect single entry|^LCSSA Verifier|^Induction Variable Users|usage analysis|",
            "^Demanded bits|^Machine Trace Metrics|^Analysis "
        ))
        .unwrap()
    });
    let steps = kernel.steps(&[]);
    let mut listed = steps.iter().filter(|step| text(&step["kind"]).ends_with("-pass")).peekable();
    let log = kernel.llc(&["-debug-pass=Executions"]).err;
    for execution in EXECUTION.captures_iter(&log) {
        let title = &execution[1];
        let unit = &execution[2];
        let name = &execution[3];
        match listed.next_if(|step| step["title"] == title) {
            Some(step) if unit == "Function" => assert_eq!(step["function"], name, "{kernel:?}: {step}"),
            Some(step) => assert!(unit != "Module" || step["function"].is_null(), "{kernel:?}: {step}"),
            None => assert!(ANALYSIS.is_match(title), "{kernel:?}: {title} on {name} is not listed"),
        }
    }
    assert_eq!(listed.next(), None, "{kernel:?}: llc does not run this");
}

#[test]
fn the_passes_are_those_that_llc_runs() {
    let generic = Kernel::data("mixed.ll", "-mcpu=gfx1201 -global-isel");
    own_kernels().iter().chain([&generic]).chain(generated()).for_each(check_passes);
}

#[test]
fn a_pass_has_the_name_that_stop_after_takes() {
    let kernel = Kernel::data("mixed.ll", "-mcpu=gfx900");
    let steps = kernel.steps(&["--changed"]);
    let names: BTreeSet<_> = steps.iter().filter_map(|step| step["pass"].as_str()).collect();
    assert!(names.len() > 30);
    for name in names {
        kernel.llc(&[&format!("-stop-after={name}")]).done();
    }
}

#[test]
fn changed_means_that_the_listing_differs() {
    // The order of a block's predecessors is no content.
    let predecessors = Regex::new(r" *; pred(s =|ecessors:) .*").unwrap();
    for flags in ["-mcpu=gfx900", "-mcpu=gfx1100 -global-isel -passes=default<O2>"] {
        let recording = Kernel::data("mixed.ll", flags).record();
        let passes =
            recording.compilation.steps().filter(|step| step.kind().is_pass() && step.function() != Some("unnamed"));
        for step in passes {
            let inspection = recording.inspector().around(step.into(), false, &Cancel::default()).unwrap();
            let [before, after] = [&inspection.before, &inspection.after.unwrap()]
                .map(|each| predecessors.replace_all(&each.listing, "").into_owned());
            assert_eq!(
                step.ending().changed,
                before != after,
                "{}\n{}",
                step.id(),
                gcndbg_passes::diff::LineDiff::new(&before, &after).unified(2)
            );
        }
    }
}

fn check_ids(kernel: &Kernel) {
    let steps = kernel.steps(&[]);
    let mut ids = BTreeSet::new();
    for id in steps.iter().map(|step| text(&step["id"])) {
        assert!(ids.insert(id), "{kernel:?}: {id} twice");
        assert!(id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@%/:+=._-".contains(&byte)), "{id}");
    }
    assert!(ids.contains("emit"), "{kernel:?}");
}

#[test]
fn every_step_has_an_id_of_its_own() {
    let mixed =
        ["-mcpu=gfx900 -passes=default<O3>", "-mcpu=gfx1100 -global-isel"].map(|flags| Kernel::data("mixed.ll", flags));
    mixed.iter().chain(&examples()).chain(generated()).for_each(check_ids);
}

mod needs_corpus {
    use super::*;
    use crate::optional::corpus;

    #[test]
    #[ignore = "needs the corpus"]
    fn the_dag_is_llvms_after_every_phase() {
        insta::assert_snapshot!(audit_phases(&corpus()));
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn the_passes_are_those_that_llc_runs() {
        corpus().iter().step_by(4).for_each(check_passes);
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn every_step_has_an_id_of_its_own() {
        corpus().iter().step_by(6).for_each(check_ids);
    }
}
