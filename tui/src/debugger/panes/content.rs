//! Loads what a step did, in the background.

use std::collections::HashMap;

use gcndbg_passes::dag::History;
use gcndbg_passes::listing::{Listing, Notation};
use gcndbg_passes::{Rewrite, Snapshot, StepIndex, StepKind, StepRef, Tick};
use gcndbg_sessions::{Anchor, Inspection, Recording, Task};

use super::dag::DagView;
use super::document::{Document, LineKey, NO_ANCHORS};
use crate::describe::{self, Fact};

/// All that the step pane shows of one step.
#[derive(Default)]
pub struct Content {
    pub title: String,
    pub facts: Vec<Fact>,
    pub document: Document,
    pub dag: Option<DagView>,
}

/// The content comes first. Machine IR is then followed by what its immediates mean, by line.
pub enum Loaded {
    Content(Box<Content>),
    Decoded(HashMap<usize, String>),
}

/// The last message is always a [`Loaded::Decoded`].
pub fn load(recording: &Recording, step: StepRef, side_by_side: bool) -> Task<Loaded> {
    let heading = describe::heading(step);
    let status = describe::status(step);
    let rewrite = step.rewrite().cloned();
    let content = move |document: Document, dag: Option<DagView>| {
        let tally = Some(document.tally()).filter(|tally| !tally.is_empty() && status == "changed");
        let facts = rewrite
            .map(|rewrite| describe::brief_facts(&rewrite, dag.as_ref().map(|dag| &dag.change)))
            .unwrap_or_default();
        Content { title: format!("{} │ {heading}", tally.as_deref().unwrap_or(status).trim()), facts, document, dag }
    };
    if let Some((history, build)) = step.dag().zip(step.build()) {
        let built_by = build.index;
        let rewrite = step.rewrite().cloned();
        return only(move || {
            let dag = dag_view(&history, built_by, rewrite);
            content(Document::dag(&dag.change, built_by), Some(dag))
        });
    }
    if let Some(source) = recording.source_of_given_code() {
        return only(move || {
            let text =
                if source.is_bitcode() { "It is bitcode.".into() } else { String::from_utf8_lossy(&source.bytes) };
            let document = Document::plain(&text, NO_ANCHORS).of(Listing { notation: Notation::Ir, text: text.into() });
            Content { title: "The IR that the code is held to".into(), document, ..Content::default() }
        });
    }
    if step.kind() == StepKind::Emit {
        let assembly = recording.output().map(|output| output.text().into_owned()).unwrap_or_default();
        return only(move || content(Document::plain(&assembly, NO_ANCHORS).of(Listing::of_assembly(assembly)), None));
    }
    let inspector = recording.inspector();
    let moments = step.into();
    let pass = step.kind().is_pass().then(|| step.tick());
    let function = step.function().unwrap_or_default().to_owned();
    Task::streaming(move |cancel, messages| {
        let seen = inspector.around(moments, false, cancel);
        let document = seen.as_ref().map_or_else(|why| Document::prose(why), |seen| program(seen, pass, side_by_side));
        messages.send(Loaded::Content(content(document, None).into()));
        let machine = seen.as_ref().map(Inspection::latest).ok().filter(|snapshot| snapshot.machine);
        let decoded = machine.and_then(|snapshot| {
            let decoded = inspector.decoded_immediates(moments, &function, cancel)?;
            let lines = snapshot.instructions.iter().map(|instruction| instruction.line);
            (decoded.len() == lines.len()).then(|| lines.zip(decoded).collect())
        });
        Loaded::Decoded(decoded.unwrap_or_default())
    })
}

/// Loads content that has nothing to decode.
fn only(work: impl FnOnce() -> Content + Send + 'static) -> Task<Loaded> {
    Task::streaming(|_, messages| {
        messages.send(Loaded::Content(work().into()));
        Loaded::Decoded(HashMap::new())
    })
}

fn dag_view(history: &History, built_by: StepIndex, rewrite: Option<Rewrite>) -> DagView {
    let change = history.rebuild();
    let subject = rewrite.and_then(|rewrite| change.subject(&rewrite));
    DagView::new(change, built_by, subject)
}

/// The IR or machine IR around a step, as a diff. `pass` is when the step began, if it is a whole pass.
fn program(seen: &Inspection, pass: Option<Tick>, side_by_side: bool) -> Document {
    let anchors = |LineKey { is_later, number }| {
        let Snapshot { instructions, machine, .. } = if is_later { seen.latest() } else { &seen.before };
        let position = instructions.binary_search_by_key(&number, |instruction| instruction.line).ok()?;
        let instruction = &instructions[position];
        let function = instruction.function.clone();
        // A trace knows machine instructions only between passes.
        match pass {
            Some(pass) if *machine => {
                Some(Anchor::Machine { function, pass, after: is_later && seen.after.is_some(), position })
            }
            _ => Some(Anchor::Ir { function, origin: instruction.origin.clone()? }),
        }
    };
    let document = match seen.listings() {
        Some((before, after)) => Document::diff(before, after, side_by_side, &anchors),
        None => Document::plain(&seen.latest().listing, &anchors),
    };
    document.of(seen.latest().into())
}
