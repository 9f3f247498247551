//! The functions that the tap calls. Each hands its news to the part of the recorder that it concerns.

use gcndbg_driver::protocol::Goal;
use gcndbg_passes::{FailureKind, Phase, StepKind};

use super::mirror::Mirror;
use super::selection::Selection;
use super::timeline::{GAP_BETWEEN_PASSES, GAP_IN_SELECTION};
use super::{Recorder, fail, with};
use crate::tap::{self, PassRun, RawPhase, RawValue};

pub fn on_pass_begin(run: PassRun) {
    with(|recorder| {
        recorder.timeline.offer_checkpoint(GAP_BETWEEN_PASSES);
        recorder.generic = Default::default();
        recorder.passes.begin(&mut recorder.timeline, run);
    });
}

pub fn on_pass_gate(number: u64) -> bool {
    with(|recorder| recorder.passes.gate(&mut recorder.timeline, number))
}

pub fn on_pass_end() {
    if with(|recorder| *recorder.timeline.goal() == Goal::Verify) {
        // The machine verifier prints the whole function before its complaints.
        let complaint = tap::verify();
        let complaint = &complaint[complaint.find("*** Bad machine code").unwrap_or(0)..];
        if !complaint.is_empty() {
            fail(FailureKind::Invalid, complaint.into());
        }
    }
    with(|recorder| {
        // With a checkpoint here, the result of a slow pass can be shown without running it again.
        recorder.timeline.offer_checkpoint(GAP_BETWEEN_PASSES);
        if let Some(tracer) = &mut recorder.tracer {
            tracer.after_pass(recorder.passes.tick());
        }
        recorder.passes.end(&mut recorder.timeline);
    });
}

pub fn on_unlisted_change() {
    with(|recorder| recorder.passes.forget_content());
}

pub fn on_dag_begin(block: String) -> bool {
    with(|recorder| {
        recorder.timeline.offer_checkpoint(GAP_IN_SELECTION);
        recorder.passes.saw_dag();
        recorder.selection.insert(Selection::new(&mut recorder.timeline, &block)).mirror().is_some()
    })
}

pub fn on_dag_end() {
    with(|recorder| recorder.selection.take().map(Selection::finish));
}

pub fn on_phase_begin(phase: RawPhase) {
    let phase = match phase {
        RawPhase::Build => Phase::Build,
        RawPhase::Combine1 => Phase::Combine1,
        RawPhase::LegalizeTypes => Phase::LegalizeTypes,
        RawPhase::CombineAfterTypes => Phase::CombineAfterTypes,
        RawPhase::LegalizeVectors => Phase::LegalizeVectors,
        RawPhase::CombineAfterVectors => Phase::CombineAfterVectors,
        RawPhase::Legalize => Phase::Legalize,
        RawPhase::Combine2 => Phase::Combine2,
        RawPhase::Select => Phase::Select,
        RawPhase::Schedule => Phase::Schedule,
        _ => unreachable!("the tap names only these phases"),
    };
    in_dag(|selection, recorder| selection.begin_phase(recorder.timeline, phase));
}

pub fn on_phase_end() {
    in_dag(|selection, recorder| selection.end_phase(recorder.timeline, recorder.evidence));
}

pub fn on_combine_visit(node: usize) -> bool {
    in_dag(|selection, recorder| {
        *recorder.combine_visits += 1;
        selection.visit_to_combine(recorder.timeline, recorder.evidence, node, *recorder.combine_visits - 1)
    })
    .unwrap_or(true)
}

pub fn on_target_hook(entering: bool, had_result: bool) {
    with(|recorder| recorder.evidence.target_hook(entering, had_result));
}

pub fn on_node_visit(node: usize, selecting: bool) {
    let kind = if selecting { StepKind::Isel } else { StepKind::Legalize };
    in_dag(|selection, recorder| selection.visit(recorder.timeline, recorder.evidence, node, kind));
}

pub fn on_visits_end() {
    in_dag(|selection, recorder| selection.end_visit(recorder.timeline, recorder.evidence));
}

pub fn on_focus(node: usize) {
    in_dag(|selection, _| selection.focus = node);
}

pub fn on_node_inserted(node: usize) {
    in_mirror(|mirror, recorder| recorder.evidence.made(mirror.insert(node)));
}

pub fn on_node_deleted(node: usize) {
    in_mirror(|mirror, _| mirror.delete(node));
}

pub fn on_node_updated(node: usize) {
    in_mirror(|mirror, _| mirror.touch(node));
}

pub fn on_node_edited(node: usize) {
    in_mirror(|mirror, recorder| mirror.touch(node).inspect(|_| recorder.evidence.edited()));
}

pub fn on_node_reused(node: usize) {
    in_mirror(|mirror, recorder| mirror.touch(node).inspect(|&id| recorder.evidence.made(id)));
}

pub fn on_node_scheduled(node: usize) -> u32 {
    with(|Recorder { selection, tracer, .. }| {
        let selection = selection.as_mut()?;
        let id = selection.mirror()?.schedule(node)?;
        Some(tracer.as_mut()?.token_for(selection.tick, id))
    })
    .unwrap_or(0)
}

pub fn on_instruction_printed(tag: u32, offset: usize) {
    with(|recorder| recorder.tracer.iter_mut().for_each(|tracer| tracer.printed(tag, offset)));
}

pub fn on_replace(from: RawValue, to: RawValue) {
    in_dag(|selection, recorder| selection.replace(recorder.evidence, from, to));
}

pub fn on_generic_try(key: u64) -> bool {
    with(|recorder| recorder.generic.begin(&mut recorder.timeline, &mut recorder.evidence, key))
}

pub fn on_generic_edit() {
    with(|recorder| recorder.evidence.edited());
}

pub fn on_generic_tried(applied: bool, rule_number: u32) {
    with(|recorder| {
        recorder.generic.end(&mut recorder.timeline, &mut recorder.evidence, applied.then_some(rule_number))
    });
}

pub fn on_diagnostic(text: String, error: bool) {
    // llc goes on after an error, but keeps no output. Stopping here keeps the place.
    if error { fail(FailureKind::Error, text) } else { eprintln!("{}", text.trim_end()) }
}

pub fn on_fatal_error(text: String) {
    fail(FailureKind::Error, format!("LLVM ERROR: {text}"))
}

/// The parts of the recorder that a selection works with.
struct Surroundings<'a> {
    timeline: &'a mut super::Timeline,
    evidence: &'a mut super::Evidence,
    combine_visits: &'a mut u64,
}

fn in_dag<T>(work: impl FnOnce(&mut Selection, Surroundings) -> T) -> Option<T> {
    with(|Recorder { selection, timeline, evidence, combine_visits, .. }| {
        Some(work(selection.as_mut()?, Surroundings { timeline, evidence, combine_visits }))
    })
}

fn in_mirror<T>(work: impl FnOnce(&mut Mirror, Surroundings) -> T) {
    in_dag(|selection, surroundings| selection.mirror().map(|mirror| work(mirror, surroundings)));
}
