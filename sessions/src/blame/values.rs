//! A step's listings, with the values that one work-item sees on each line.

use std::collections::HashMap;

use gcndbg_exec::{Subject, TraceRecord, TracedValue, UndefPolicy};
use gcndbg_passes::dag::Dag;
use gcndbg_passes::{Snapshot, StepKind, StepRef, gcn};

use super::stages::{Moment, Stages};

/// The indexes of the two sides of a step.
pub(super) const BEFORE: usize = 0;
pub(super) const AFTER: usize = 1;

/// An instruction or a node, with the work-item's values there.
#[derive(Debug, Clone)]
pub struct TracedLine {
    /// An instruction's line in its listing, or a node's number.
    pub number: usize,
    pub text: String,
    /// Each time that the work-item ran it.
    pub(crate) executions: Vec<Execution>,
    /// Each time that its wave ran it with the work-item's lane off.
    pub(crate) inactive_executions: Vec<Execution>,
}

/// One time that a line has run.
#[derive(Debug, Clone)]
pub(crate) struct Execution {
    /// Its position in the whole run.
    pub order: usize,
    pub record: TraceRecord,
}

/// Names one execution on one side of a step.
#[derive(Debug, Clone, Copy)]
pub(super) struct ExecutionId {
    /// The line's position among the lines of that side.
    pub line: usize,
    /// The execution's position in the whole run.
    pub order: usize,
}

/// The program before a step and after it. A side that cannot be run has no values.
#[derive(Debug, Clone, Default)]
pub struct StepValues {
    pub sides: [Vec<TracedLine>; 2],
    /// Why the later side has no values, or the earlier if there is no later one.
    pub trouble: Option<String>,
}

impl TracedLine {
    /// Its last execution before this position in the whole run.
    pub(super) fn record_before(&self, order: usize) -> Option<&TraceRecord> {
        self.executions.iter().rfind(|execution| execution.order < order).map(|execution| &execution.record)
    }

    /// The values of its first execution and its last, in words.
    pub fn values(&self) -> String {
        match &self.executions[..] {
            [] => String::new(),
            [only] => in_words(&only.record),
            all @ [first, .., last] => {
                format!("{} … {} ({} times)", in_words(&first.record), in_words(&last.record), all.len())
            }
        }
    }
}

/// A line of a listing, with what stands for it in a trace.
struct Line {
    number: usize,
    text: String,
    subject: Subject,
}

impl Stages<'_> {
    /// Runs the program before a step and after it, and traces the work-item with this global id.
    pub fn values(&self, step: StepRef, work_item: &[u32], undef_policy: UndefPolicy) -> Result<StepValues, String> {
        let sides = match step.dag().map(|history| history.rebuild()) {
            Some(change) => [&change.before, &change.after].map(|dag| nodes(dag, step)),
            None if step.kind() == StepKind::Emit => {
                [Vec::new(), self.recording.output().map(|output| code(&output.text())).unwrap_or_default()]
            }
            None => {
                let seen = self.recording.inspector().around(step.into(), false, self.cancel)?;
                [&seen.before, seen.latest()].map(instructions)
            }
        };
        // The scheduler leaves the DAG as it is, and its instructions have no listing of their own.
        let is_scheduled = step.phase().is_some_and(|(_, phase)| phase == gcndbg_passes::Phase::Schedule);
        let moments = [
            Moment::Before(step.index),
            if is_scheduled { Moment::Before(step.index) } else { Moment::After(step.index) },
        ];
        let traced = |side: usize| {
            if sides[side].is_empty() {
                return (Vec::new(), None);
            }
            let trace = |version| self.checker.trace(&version, work_item, undef_policy);
            let records = self.version(moments[side]).and_then(trace);
            let trouble = records.as_ref().err().cloned();
            (with_executions(&sides[side], records.unwrap_or_default()), trouble)
        };
        let ((before, earlier_trouble), (after, trouble)) = rayon::join(|| traced(BEFORE), || traced(AFTER));
        Ok(StepValues { trouble: if after.is_empty() { earlier_trouble } else { trouble }, sides: [before, after] })
    }
}

fn with_executions(lines: &[Line], records: Vec<TraceRecord>) -> Vec<TracedLine> {
    let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
    for (order, record) in records.into_iter().enumerate() {
        by_subject.entry(record.subject.clone()).or_default().push(Execution { order, record });
    }
    let line = |Line { number, text, subject }: &Line| {
        let all = by_subject.remove(subject).unwrap_or_default();
        let (executions, inactive_executions) = all.into_iter().partition(|execution| execution.record.is_active());
        TracedLine { number: *number, text: text.clone(), executions, inactive_executions }
    };
    lines.iter().map(line).collect()
}

fn nodes(dag: &Dag, step: StepRef) -> Vec<Line> {
    let subject = |id| Subject::Node(step.function().unwrap_or_default().into(), dag.block(), id);
    dag.listing_order()
        .into_iter()
        .map(|id| Line { number: id.0 as usize, text: dag.line(id), subject: subject(id) })
        .collect()
}

fn code(assembly: &str) -> Vec<Line> {
    let line =
        |gcn::CodeLine { number, text, .. }| Line { number, text: text.into(), subject: Subject::Line(number + 1) };
    gcn::code_lines(assembly).map(line).collect()
}

fn instructions(snapshot: &Snapshot) -> Vec<Line> {
    let text: Vec<_> = snapshot.listing.lines().collect();
    let functions = snapshot.instructions.chunk_by(|one, other| one.function == other.function);
    let all = functions.flat_map(|own| own.iter().enumerate());
    let lines = all.map(|(position, instruction)| Line {
        number: instruction.line,
        text: text[instruction.line].into(),
        subject: Subject::Instruction(instruction.function.clone(), position),
    });
    lines.collect()
}

/// As in `0x00000003 ← 0x00000001, 0x00000002`. Constants are left out, since the line shows them.
pub(super) fn in_words(record: &TraceRecord) -> String {
    let list = |values: &[TracedValue]| {
        values.iter().filter(|each| !each.is_constant).map(TracedValue::to_string).collect::<Vec<_>>().join(", ")
    };
    match (list(&record.results), list(&record.operands)) {
        (results, operands) if operands.is_empty() => results,
        (results, operands) => format!("{results} ← {operands}").trim_start().into(),
    }
}
