//! Faults that are planted in recorded steps. The faulty program stands for all later moments too.

use std::sync::Arc;

use fastrand::Rng;
use gcndbg_exec::{Judgement, UndefPolicy, Verdict, Version};
use gcndbg_passes::dag::{Dag, Detail, EdgeKind};
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{StepKind, StepRef, ir, machine};
use gcndbg_sessions::blame::{Cause, Moment, Stages, find_cause};
use rayon::prelude::*;

use super::stages::with_right_kernels;
use super::{MODES, Mode, SUBTARGETS, Subject};
use crate::llvm22::examples;
use crate::support::Kernel;
use crate::tally::{Tally, assert_tally, number_from};

const KINDS: [StepKind; 7] = [
    StepKind::IrPass,
    StepKind::MachinePass,
    StepKind::DagPhase,
    StepKind::DagCombine,
    StepKind::Legalize,
    StepKind::Isel,
    StepKind::GiselCombine,
];
/// How many changes are tried in one step. Most alter nothing that is stored, and so are no fault.
const DRAWS: usize = 12;

/// Gives an instruction a changed constant, or swaps two of its operands.
fn in_ir(module: &mut ir::Module, kernel: &str, rng: &mut Rng) -> Option<()> {
    let function = module.functions.iter_mut().find(|function| function.name == kernel)?;
    let instructions: Vec<_> = function.blocks.iter_mut().flat_map(|block| &mut block.instructions).collect();
    let instruction = rng.choice(instructions)?;
    use ir::Opcode::*;
    match (instruction.opcode, &mut instruction.operands[..]) {
        (Call | Br | Switch | Alloca, _) => return None,
        (_, [.., ir::Value::Bits(_, words)] | [ir::Value::Bits(_, words), ..]) => words[0] ^= 1,
        (Sub | FSub | Shl | LShr | AShr | ICmp | FCmp | Select | ShuffleVector, [.., a, b]) => std::mem::swap(a, b),
        (Add | And | Or | Xor | Mul, _) => instruction.opcode = Sub,
        (FAdd | FMul, _) => instruction.opcode = FSub,
        _ => return None,
    }
    Some(())
}

/// Changes a constant, or gives a node another operand of the same type that is at hand.
fn in_dag(dag: &Dag, rng: &mut Rng) -> Option<Dag> {
    let (id, node) = rng.choice(dag.nodes().collect::<Vec<_>>())?;
    let mut node = node.clone();
    let type_of = |value: &gcndbg_passes::dag::Value| dag.node(value.node)?.types.get(value.result as usize);
    match &mut node.detail {
        Detail::Bits(words) if node.opcode.starts_with("Constant") => words[0] ^= 1,
        _ => {
            let operand = rng.choice(&mut node.operands).filter(|value| dag.edge_kind(**value) == EdgeKind::Data)?;
            let inner = dag.node(operand.node)?.operands.iter().filter(|inner| type_of(inner) == type_of(operand));
            *operand =
                *rng.choice(inner.filter(|inner| !dag.node(inner.node).unwrap().is_inline()).collect::<Vec<_>>())?;
        }
    }
    Some(dag.with_node(id, node))
}

/// Drops an instruction, changes a generic constant, or swaps two registers where that needs no other spelling.
fn in_machine(function: &mut machine::Function, rng: &mut Rng) -> Option<()> {
    let block = rng.choice(&mut function.blocks)?;
    let position = rng.choice(0..block.instructions.len())?;
    let instruction = &mut block.instructions[position];
    let shape = InstructionForm::of_instruction(instruction);
    let results = instruction.explicit_operands().0.len();
    match &mut instruction.operands[results..] {
        [machine::Operand::Bits(words)] => words[0] ^= 1,
        [a @ machine::Operand::Register(_), b @ machine::Operand::Register(_), ..]
            if rng.bool() && a.register()?.class == b.register()?.class =>
        {
            std::mem::swap(a, b);
            return (InstructionForm::of_instruction(instruction) == shape).then_some(());
        }
        _ => drop(block.instructions.remove(position)),
    }
    Some(())
}

fn planted(mut version: Version, step: StepRef, kernel: &str, rng: &mut Rng) -> Option<Version> {
    match &mut version {
        Version::Ir(module) => in_ir(Arc::make_mut(module), kernel, rng)?,
        Version::Code(staged_functions) => {
            let staged = staged_functions
                .iter_mut()
                .find(|staged| Some(staged.machine.function.name.as_str()) == step.function())?;
            match step.dag().and_then(|history| staged.dags.get_mut(&history.after().block())) {
                Some(dag) => *dag = in_dag(dag, rng)?.into(),
                None => in_machine(&mut Arc::make_mut(&mut staged.machine).function, rng)?,
            }
        }
    }
    Some(version)
}

/// What blame makes of a fault in one step of this kind, if one can be planted that changes the result.
fn outcome(name: &str, stages: &Stages, kind: StepKind, rng: &mut Rng) -> Option<&'static str> {
    let moments = stages.moments();
    let steps = moments
        .iter()
        .enumerate()
        .flat_map(|(position, &moment)| stages.steps_to(moment).into_iter().map(move |step| (position, step)));
    let (at, step) = rng.choice(steps.filter(|(_, step)| step.kind() == kind).collect::<Vec<_>>())?;
    let version = stages.version(moments[at]).ok()?;
    let judged = |faulty: Version| Some((stages.checker.judge(&faulty, UndefPolicy::Benign), faulty));
    let mut draws =
        (0..DRAWS).filter_map(|_| planted(version.clone(), step, stages.checker.kernel(), rng).and_then(judged));
    let (last, faulty): (Judgement, _) = draws.find(|(judgement, _)| judgement.verdict == Verdict::Wrong)?;
    let versions = |position, moment: Moment| if position >= at { Ok(faulty.clone()) } else { stages.version(moment) };
    let index_of = |id: &str| stages.recording.compilation.find(id).unwrap().finishing_order();
    Some(match find_cause(stages, &moments, &versions, &last).unwrap().0 {
        Cause::Step(culprit) if culprit.step.id == step.id() => "named",
        Cause::Step(culprit) if culprit.among.is_some() && moments[at] == Moment::Built => "in the same pass",
        Cause::Range([first, last], why)
            if (index_of(&first.id)..=index_of(&last.id)).contains(&step.finishing_order()) =>
        {
            println!("{} is only within a range: {why}", step.id());
            "within a range"
        }
        other => panic!("the fault is in {} of {name}, by {}: {other:?}", step.id(), stages.recording.label()),
    })
}

/// Plants at least `wanted` faults in each kind of step, and counts what blame makes of them.
///
/// `draw` gives the module for a seed, in a mode that has the kinds of step that are still lacking if it can.
fn plant(kinds: &[StepKind], wanted: usize, draw: impl Fn(u64, Mode, &mut Rng) -> Subject + Sync) -> Tally {
    const BATCH: u64 = 8;
    const KERNELS_OF_A_MODULE: usize = 3;
    let tally = Tally::default();
    for first in (0..20 * wanted as u64).step_by(BATCH as usize) {
        // This is decided between batches, so that the draws do not depend on which thread is first.
        let lacking: Vec<_> = kinds.iter().copied().filter(|kind| tally.count_in(kind.name()) < wanted).collect();
        if lacking.is_empty() {
            return tally;
        }
        (first..first + BATCH).into_par_iter().for_each(|seed| {
            let mut rng = Rng::with_seed(seed);
            let opt_level = rng.choice(MODES).unwrap().opt_level;
            let global_isel = match kinds.contains(&StepKind::GiselCombine) {
                true => rng.choice(&lacking) == Some(&StepKind::GiselCombine),
                false => rng.u8(..4) == 0,
            };
            let subject = draw(seed, Mode { opt_level, global_isel }, &mut rng);
            with_right_kernels(&subject, KERNELS_OF_A_MODULE, &mut rng, |stages, _, rng| {
                for &kind in &lacking {
                    if let Some(outcome) = outcome(&subject.source.name, stages, kind, rng) {
                        tally.add(kind.name(), outcome);
                    }
                }
            });
        });
    }
    panic!("too few faults could be planted:\n{tally}");
}

fn draw_from(files: &[Kernel], mode: Mode, rng: &mut Rng) -> Subject {
    let file = rng.choice(files).unwrap();
    Subject::retargeted(file, rng.choice(SUBTARGETS).unwrap(), mode)
}

#[test]
fn planted_faults_in_generated_kernels_and_the_examples_are_blamed_on_their_step() {
    let large = number_from("GCNDBG_FAULTS");
    let examples = examples();
    let draw = |seed: u64, mode, rng: &mut Rng| {
        if seed.is_multiple_of(2) { Subject::random(seed / 2) } else { draw_from(&examples, mode, rng) }
    };
    assert_tally!(plant(&KINDS, large.unwrap_or(10) as usize, draw), unless large.is_some());
}

/// llc-22 and its log have the linked LLVM's passes, and no DAGs.
#[test]
fn planted_faults_are_blamed_on_their_pass_in_another_compiler_and_in_its_log() {
    let large = number_from("GCNDBG_FAULTS");
    let examples = examples();
    let ways: [fn(Subject) -> Subject; 2] = [|subject| subject.by("llc-22"), Subject::logged];
    let tallies = ways.map(|way| {
        let draw = |seed: u64, mode, rng: &mut Rng| {
            way(if seed.is_multiple_of(2) { Subject::random(seed / 2) } else { draw_from(&examples, mode, rng) })
        };
        plant(&[StepKind::IrPass, StepKind::MachinePass], large.unwrap_or(6) as usize, draw)
    });
    assert_tally!(format!("llc-22\n{}its log\n{}", tallies[0], tallies[1]), unless large.is_some());
}

mod needs_corpus {
    use super::*;
    use crate::judged::corpus_without_triton;

    #[test]
    #[ignore = "needs the corpus"]
    fn planted_faults_are_blamed_on_their_step() {
        let large = number_from("GCNDBG_FAULTS");
        let files = corpus_without_triton();
        let tally = plant(&KINDS, large.unwrap_or(25) as usize, |_, mode, rng| draw_from(&files, mode, rng));
        assert_tally!(tally, unless large.is_some());
    }
}
