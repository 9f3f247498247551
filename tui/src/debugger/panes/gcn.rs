//! The emitted code: as a diff once something is turned off, and the probe's while a bisection asks about one.

use gcndbg_driver::Outcome;
use gcndbg_passes::StepRef;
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
    is_final: bool,
    side_by_side: bool,
}

impl GcnPane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn title(&self) -> String {
        if self.title.is_empty() { "GCN".into() } else { self.title.clone() }
    }

    /// Returns whether anything changed.
    pub fn show(&mut self, investigation: &Investigation, step: Option<StepRef>, side_by_side: bool) -> bool {
        self.load(investigation, side_by_side);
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
            let label = self.text.document.rows.iter().position(|row| is_label(&row.main().text));
            if let Some(row) = label {
                self.text.viewport.jump_to_top(row);
            }
        }
        changed
    }

    fn load(&mut self, investigation: &Investigation, side_by_side: bool) {
        let setup = investigation.session().setup();
        let (probe, after, before) = match investigation.bisection().map(|bisection| &bisection.stage) {
            Some(Stage::Asking { assembly, outcome }) => (Some(assembly), Some(&**outcome), investigation.outcome()),
            // The last probe stays until the next is ready.
            Some(Stage::Searching) if self.wanted.is_some() => return,
            _ => (None, investigation.code(), investigation.untoggled().filter(|_| setup.is_toggled())),
        };
        let Some(after) = after else {
            // After a reload, the same setup gives other code.
            self.wanted = None;
            if let Some(Err(error)) =
                &investigation.recording().result.as_ref().filter(|_| !investigation.is_compiling())
            {
                (self.title, self.loading) = Default::default();
                self.text.open(Document::prose(&error.to_string()));
            }
            return;
        };
        let wanted = Some(Wanted {
            setup: setup.clone(),
            probe: probe.cloned(),
            compared: before.is_some(),
            is_final: investigation.outcome().is_some(),
            side_by_side,
        });
        if wanted != self.wanted {
            let (is_probe, before, after) = (probe.is_some(), before.cloned(), after.clone());
            (self.wanted, self.loading) =
                (wanted, Some(Task::spawn(move |_| content(before, after, is_probe, side_by_side))));
        }
    }
}

fn content(before: Option<Outcome>, after: Outcome, is_probe: bool, side_by_side: bool) -> (String, Document) {
    let after = match after {
        Ok(output) => output,
        Err(failure) => return ("LLVM failed".into(), Document::prose(&failure.to_string())),
    };
    let earlier = before.as_ref().and_then(|before| Some(before.as_ref().ok()?.text()));
    let document = Document::gcn(earlier.as_deref(), &after.text(), side_by_side, !is_probe);
    let remark = match (&before, document.tally()) {
        (None, _) => String::new(),
        (Some(Err(_)), _) => " │ LLVM no longer fails".into(),
        (_, tally) if tally.is_empty() => " │ the same code".into(),
        (_, tally) => format!(" │{tally}"),
    };
    (format!("GCN{}{remark}", if is_probe { " of this probe" } else { "" }), document)
}
