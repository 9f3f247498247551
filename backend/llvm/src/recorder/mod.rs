//! Turns what the tap reports into steps, and decides what LLVM may do.

pub mod hooks;

mod evidence;
mod generic;
mod mirror;
mod passes;
pub mod place;
mod selection;
mod timeline;
mod tracer;
mod vetoes;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Output};
use gcndbg_passes::{Failure, FailureKind, Subject, Workaround};

use crate::rejection::bad_input;
use crate::{binary, process, tap};
use evidence::Evidence;
use generic::GenericCombiner;
use passes::Passes;
use selection::Selection;
use timeline::Timeline;
use tracer::Tracer;
use vetoes::Vetoes;

thread_local! {
    // Signal handlers and `atexit` use it, so it must have no destructor to register or to run.
    static RECORDER: ManuallyDrop<RefCell<Option<Recorder>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Until the compilation has begun, whatever goes wrong is the input's fault.
static BEGUN: AtomicBool = AtomicBool::new(false);

struct Recorder {
    timeline: Timeline,
    passes: Passes,
    /// The block whose DAG exists.
    selection: Option<Selection>,
    generic: GenericCombiner,
    evidence: Evidence,
    tracer: Option<Tracer>,
    /// The value of LLVM's `dagcombine` counter.
    combine_visits: u64,
}

pub fn start(job: Job, workarounds: Vec<Workaround>) {
    tap::install_dag_hooks();
    tap::install_translator_hook();
    let recorder = Recorder {
        tracer: (job.goal == Goal::Trace).then(Tracer::new),
        timeline: Timeline::new(job, Vetoes::new(workarounds)),
        passes: Passes::default(),
        selection: None,
        generic: GenericCombiner::default(),
        evidence: Evidence::default(),
        combine_visits: 0,
    };
    RECORDER.with(|slot| process::with_fences(slot, |slot| *slot = Some(recorder)));
    BEGUN.store(true, Relaxed);
}

/// `without_edits` are the workarounds that have changed nothing before the compilation.
pub fn finish<'a>(code: Vec<u8>, deleted: Vec<String>, without_edits: impl Iterator<Item = &'a Workaround>) -> ! {
    let output = with(|recorder| {
        require(recorder.passes.any_ran(), "passes");
        if let Some(tracer) = recorder.tracer.take() {
            process::send(&Event::Trace(tracer.finish(&code)));
        }
        let timeline = &mut recorder.timeline;
        let tick = timeline.advance();
        timeline.begin("emit".into(), tick, Subject::Emit);
        timeline.ending().changed = true;
        timeline.end();
        Output {
            code,
            deleted,
            log: process::log(),
            unmatched: timeline.unmatched_skips(),
            idle: without_edits.filter(|each| !timeline.vetoes.has_used(each)).map(ToString::to_string).collect(),
            refusals: std::mem::take(&mut timeline.refusals),
        }
    });
    process::conclude(Conclusion::Compiled(output))
}

/// Reports a failure with its place, and exits. It may be called from inside a hook, which then knows no place.
pub fn fail(kind: FailureKind, message: String) -> ! {
    process::exit_if_out_of_memory();
    let log = process::log();
    let message = if log.trim().is_empty() { message } else { format!("{message}\n{}", log.trim()) };
    if !BEGUN.load(Relaxed) && kind != FailureKind::Limit {
        process::conclude(Conclusion::Rejected(bad_input(message)))
    }
    let mut failure = Failure { stack: binary::stack(), ..Failure::new(kind, message) };
    if kind == FailureKind::Limit {
        let now = process::time_spent();
        let began = try_with(|recorder| recorder.passes.began()).flatten().unwrap_or(now);
        failure = failure.unless_it_hangs(began, now.saturating_sub(began));
    }
    try_with(|recorder| {
        recorder.passes.locate(&mut failure);
        if let Some(selection) = &mut recorder.selection {
            selection.locate(&mut recorder.timeline, &mut failure);
        }
        recorder.generic.locate(&mut recorder.timeline, &mut failure);
        failure.step = recorder.timeline.fail_open_steps();
    });
    process::conclude(Conclusion::Failed(failure))
}

pub fn is_between_hooks() -> bool {
    RECORDER.with(|recorder| recorder.try_borrow_mut().is_ok())
}

/// A hook that stops firing must never pass for a compilation in which nothing happened.
fn require(seen: bool, what: &str) {
    if !seen {
        let cause = "its binary was stripped of symbols, or built with an LLVM that its hooks do not fit";
        fail(FailureKind::Tap, format!("gcndbg cannot see LLVM's {what}: {cause}"));
    }
}

fn with<T>(work: impl FnOnce(&mut Recorder) -> T) -> T {
    try_with(work).expect("hooks fire only after the start, and never inside each other")
}

fn try_with<T>(work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    RECORDER.with(|recorder| process::with_fences(recorder, |recorder| recorder.as_mut().map(work)))?
}
