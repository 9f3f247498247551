//! Blame in the debugger: asking for it, and going to the step that it names.

use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::{Command, Investigation};

use crate::debugger::request::Request;
use crate::text::one_line;

#[derive(Default)]
pub struct Blamer {
    /// Whether to go to the culprit once it is known. A reopened session stays at its own place.
    awaits_result: bool,
}

impl Blamer {
    /// `verify` also runs LLVM's verifiers after each pass.
    pub fn start(&mut self, verify: bool) -> Request {
        self.awaits_result = true;
        Command::Blame { verify }.into()
    }

    pub fn poll(&mut self, investigation: &Investigation) -> Option<Request> {
        if !self.awaits_result {
            return None;
        }
        let result = investigation.blame()?;
        self.awaits_result = false;
        Some(match result {
            Ok(blame) => announce(blame),
            Err(reason) => Request::complain(reason),
        })
    }
}

/// Goes to the first step and the first line that are suspected, and shows the values of the work-item that fails there.
fn announce(blame: &Blame) -> Request {
    let mut requests = Vec::new();
    let suspect = if let Cause::Range([first, _], _) = &blame.cause { Some(first) } else { blame.culprit() };
    if let Some(step) = suspect.or(blame.flagged.first().map(|flagged| &flagged.step)) {
        requests.push(Request::GoTo(step.id.clone()));
    }
    if let Cause::Step(culprit) = &blame.cause {
        requests.push(Request::ShowValues(Some(culprit.evidence.work_item.clone())));
        let changed = culprit.evidence.after.iter().chain(&culprit.evidence.before).find(|line| line.changed);
        requests.extend(changed.map(|line| Request::RevealInStep(one_line(line.text.trim()))));
    }
    requests.extend(blame.suspects.first().map(|suspect| Request::RevealInGcn(suspect.line)));
    requests.push(Request::say(format!("{} V shows the report.", blame.headline())));
    Request::Several(requests)
}
