//! The emitted code: as a diff once something is turned off, and the probe's while a bisection asks about one.

use gcndbg_driver::Outcome;
use gcndbg_passes::{StepRef, gcn};
use gcndbg_sessions::{Digest, Investigation, Setup, Stage, Task};

use super::TextPane;
use super::document::Document;

#[derive(Default)]
pub struct GcnPane {
    pub text: TextPane,
    title: String,
    wanted: Option<Wanted>,
    loading: Option<Task<(String, Document)>>,
    /// The function that the pane last scrolled to.
    function: Option<String>,
}

/// All that the content depends on.
#[derive(PartialEq)]
struct Wanted {
    setup: Setup,
    probe: Option<Digest>,
    compared: bool,
}

impl GcnPane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn title(&self) -> String {
        if self.title.is_empty() { "GCN".into() } else { self.title.clone() }
    }

    /// Returns whether anything changed.
    pub fn show(&mut self, investigation: &Investigation, step: Option<StepRef>) -> bool {
        self.load(investigation);
        let loaded = self.loading.as_ref().and_then(|task| task.next(false));
        let changed = loaded.is_some();
        let function = step.and_then(StepRef::function);
        if let Some((title, document)) = loaded {
            // A change is worth more than the start of the function.
            self.function = function.filter(|_| !document.tally().is_empty()).map(String::from);
            (self.title, self.loading) = (title, None);
            self.text.open(document);
        }
        if let Some(function) = function.filter(|&function| Some(function) != self.function.as_deref()) {
            self.function = Some(function.into());
            let is_label = |text: &str| text.strip_suffix(':').is_some_and(|label| label.trim_matches('"') == function);
            self.text
                .document
                .rows
                .iter()
                .position(|row| is_label(&row.text))
                .into_iter()
                .for_each(|row| self.text.viewport.jump_to_top(row));
        }
        changed
    }

    fn load(&mut self, investigation: &Investigation) {
        let setup = investigation.session().setup();
        let (probe, after, before) = match investigation.bisection().map(|bisection| &bisection.stage) {
            Some(Stage::Asking { assembly, outcome }) => (Some(assembly), Some(&**outcome), investigation.outcome()),
            // The last probe stays until the next is ready.
            Some(Stage::Searching) if self.wanted.is_some() => return,
            _ => (None, investigation.outcome(), investigation.untoggled().filter(|_| !setup.skips.is_empty())),
        };
        let Some(after) = after else {
            if let Some(Err(error)) =
                &investigation.recording().result.as_ref().filter(|_| !investigation.is_compiling())
            {
                (self.title, self.wanted, self.loading) = Default::default();
                self.text.open(Document::prose(&error.to_string()));
            }
            return;
        };
        let is_current = |wanted: &Wanted| {
            wanted.setup == *setup && wanted.probe.as_ref() == probe && wanted.compared == before.is_some()
        };
        if !self.wanted.as_ref().is_some_and(is_current) {
            self.wanted = Some(Wanted { setup: setup.clone(), probe: probe.cloned(), compared: before.is_some() });
            let (what, outcomes) =
                (if probe.is_some() { "GCN of this probe" } else { "GCN" }, (before.cloned(), after.clone()));
            self.loading = Some(Task::spawn(move |_| content(what, outcomes.0, outcomes.1)));
        }
    }
}

fn content(what: &str, before: Option<Outcome>, after: Outcome) -> (String, Document) {
    match (before, after) {
        (_, Err(failure)) => ("LLVM failed".into(), Document::prose(&failure.to_string())),
        (Some(Ok(before)), Ok(after)) => {
            let document = Document::diff(&gcn::code(&before.text()), &gcn::code(&after.text()));
            let tally = document.tally();
            (format!("{what} │{}", if tally.is_empty() { " the same code" } else { &tally }), document)
        }
        (before, Ok(after)) => {
            let title = if before.is_some() { format!("{what} │ LLVM no longer fails") } else { what.into() };
            (title, Document::plain(&gcn::code(&after.text())))
        }
    }
}
