//! Loads what a step did, in the background.

use gcndbg_passes::dag::History;
use gcndbg_passes::{Rewrite, Snapshot, StepIndex, StepKind, StepRef, Tick};
use gcndbg_sessions::{Anchor, Inspection, Recording, Task};

use super::dag::DagView;
use super::document::{Document, NO_ANCHORS};
use crate::describe;

#[derive(Default)]
pub struct Content {
    pub title: String,
    pub facts: Vec<(&'static str, String)>,
    pub document: Document,
    pub dag: Option<DagView>,
}

pub fn load(recording: &Recording, step: StepRef, side_by_side: bool) -> Task<Content> {
    let (heading, status, rewrite) = (describe::heading(step), describe::status(step), step.rewrite().cloned());
    let content = move |document: Document, dag: Option<DagView>| {
        let tally = Some(document.tally()).filter(|tally| !tally.is_empty() && status == "changed");
        let facts = rewrite
            .map(|rewrite| describe::brief_facts(&rewrite, dag.as_ref().map(|dag| &dag.change)))
            .unwrap_or_default();
        Content { title: format!("{} │ {heading}", tally.as_deref().unwrap_or(status).trim()), facts, document, dag }
    };
    if let Some((history, build)) = step.dag().zip(step.build()) {
        let (built_by, rewrite) = (build.index, step.rewrite().cloned());
        return Task::spawn(move |_| {
            let dag = dag_view(&history, built_by, rewrite);
            content(Document::dag(&dag.change, built_by), Some(dag))
        });
    }
    if let Some(source) = recording.source_of_given_code() {
        return Task::spawn(move |_| {
            let text =
                if source.is_bitcode() { "It is bitcode.".into() } else { String::from_utf8_lossy(&source.bytes) };
            let document = Document::plain(&text, NO_ANCHORS);
            Content { title: "The IR that the code is held to".into(), document, ..Content::default() }
        });
    }
    if step.kind() == StepKind::Emit {
        let assembly = recording.output().map(|output| output.text().into_owned());
        return Task::spawn(move |_| content(Document::plain(&assembly.unwrap_or_default(), NO_ANCHORS), None));
    }
    let (inspector, moments, pass) = (recording.inspector(), step.into(), step.kind().is_pass().then(|| step.tick()));
    Task::spawn(move |cancel| match inspector.around(moments, false, cancel) {
        Ok(seen) => content(program(&seen, pass, side_by_side), None),
        Err(reason) => content(Document::prose(&reason), None),
    })
}

fn dag_view(history: &History, built_by: StepIndex, rewrite: Option<Rewrite>) -> DagView {
    let change = history.rebuild();
    let subject = rewrite.and_then(|rewrite| change.subject(&rewrite));
    DagView::new(change, built_by, subject)
}

/// `pass` is when the step began, if it is a whole pass.
fn program(seen: &Inspection, pass: Option<Tick>, side_by_side: bool) -> Document {
    let anchors = |later: bool, line: usize| {
        let Snapshot { instructions, machine, .. } = if later { seen.latest() } else { &seen.before };
        let position = instructions.binary_search_by_key(&line, |instruction| instruction.line).ok()?;
        let (function, origin) = (instructions[position].function.clone(), instructions[position].origin.clone());
        // A trace knows machine instructions only between passes.
        match pass.filter(|_| *machine) {
            Some(pass) => Some(Anchor::Machine { function, pass, after: later && seen.after.is_some(), position }),
            None => Some(Anchor::Ir { function, origin: origin? }),
        }
    };
    match seen.listings() {
        Some((before, after)) => Document::diff(before, after, side_by_side, &anchors),
        None => Document::plain(&seen.latest().listing, &anchors),
    }
}
