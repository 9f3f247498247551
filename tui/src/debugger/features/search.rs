//! Searching for a text: in the focused pane, or through the steps of the whole compilation.

use gcndbg_passes::{StepIndex, StepRef};
use gcndbg_sessions::{Investigation, Sought};

use crate::debugger::actions::KeyAction;
use crate::debugger::job::BackgroundJob;
use crate::debugger::overlays::Overlay;
use crate::debugger::panes::Panes;
use crate::debugger::request::Request;

#[derive(Default)]
pub struct TextSearch {
    /// The text that is lit up in every pane. Empty for none.
    text: String,
    /// What the user last ran to, which is suggested the next time.
    last_run_to: String,
}

impl TextSearch {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_active(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn highlight(&mut self, text: String) {
        self.text = text;
    }

    pub fn stop(&mut self) {
        self.text.clear();
    }

    /// Goes to the next or the previous match in the focused pane.
    pub fn go_to_match(&self, forward: bool, panes: &mut Panes, investigation: &mut Investigation) -> Request {
        if panes.search(&self.text, forward, investigation) {
            return Request::Nothing;
        }
        Request::say(format!("No match for {} in this pane", self.text))
    }

    pub fn ask_what_to_run_to(&self) -> Request {
        let title = "Run to the next step that touches this opcode, rule or text";
        Overlay::prompt(title, &self.last_run_to, |text| Request::RunTo(text.into())).into()
    }

    pub fn run_to(&mut self, text: String, from: Option<StepRef>, investigation: &Investigation) -> Request {
        self.last_run_to.clone_from(&text);
        let after = from.map_or(StepIndex(0), |step| step.index);
        seek(Sought::Touching { text, after }, "No later step touches that.", investigation)
    }
}

pub fn ask_what_to_search_for() -> Request {
    let search = |text: &str| {
        let go_to_match = Request::Perform(KeyAction::SearchAgain { forward: true });
        Request::Several(vec![Request::Highlight(text.into()), go_to_match])
    };
    Overlay::prompt("Search in this pane", "", search).into()
}

pub fn ask_what_appears() -> Request {
    let title = "Go to the first step at which this text appears";
    Overlay::prompt(title, "", |text| Request::GoToFirstAppearance(text.into())).into()
}

pub fn go_to_first_appearance(text: String, investigation: &Investigation) -> Request {
    let not_found = "No step brings that text in: it is in the input already, or it never appears.";
    seek(Sought::Appearing(text), not_found, investigation)
}

/// Looks for a step in the background, and then goes to it with the text lit up.
fn seek(sought: Sought, not_found: &'static str, investigation: &Investigation) -> Request {
    BackgroundJob::start("Looking", investigation, move |recording, cancel| {
        let step = recording.find_step(&sought, cancel)?.ok_or(not_found)?;
        let (Sought::Touching { text, .. } | Sought::Appearing(text)) = sought;
        Ok(Request::Several(vec![
            Request::Highlight(text.clone()),
            Request::GoToStep(step),
            Request::RevealInStep(text),
        ]))
    })
}
