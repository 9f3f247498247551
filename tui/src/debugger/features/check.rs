//! The built-in judge in the debugger: its verdict, and the launch that it runs.

use std::sync::Arc;

use gcndbg_exec::{Criteria, Verdict};
use gcndbg_sessions::{BisectionState, Command, Investigation, Session};
use ratatui::text::Span;

use crate::debugger::overlays::{Overlay, typed_path};
use crate::debugger::request::Request;
use crate::debugger::theme;
use crate::describe;

/// The verdict in a word, for the title line.
pub fn verdict_label(investigation: &Investigation) -> Span<'static> {
    let Some(verdict) = investigation.verdict() else { return Span::styled("  checking…", theme::CHANGED) };
    match verdict.as_ref().map(|report| report.worst.verdict) {
        Ok(Verdict::Right) => Span::styled("  ✓ right", theme::ADDED),
        Ok(Verdict::Wrong | Verdict::Crash) => Span::styled("  ✗ wrong", theme::ALARM),
        Ok(verdict) => Span::styled(format!("  ? {}", verdict.name()), theme::CHANGED),
        Err(_) => Span::styled("  ? cannot check", theme::ALARM),
    }
}

/// Opens the verdict in full, under the results of any blame and bisection.
pub fn show_verdict(investigation: &Investigation) -> Request {
    let blame = investigation.blame().and_then(|blame| blame.as_deref().ok());
    let bisected = match investigation.bisection().map(|bisection| &bisection.state) {
        Some(BisectionState::Done(report)) => {
            let finding = blame.map_or(report.text(), |blame| describe::trigger(blame, report));
            format!("{finding}\n\n{}\n", report.commands())
        }
        _ => String::new(),
    };
    let blamed = blame.map_or(String::new(), |blame| format!("{blame}\n"));
    let Some(Ok(report)) = investigation.verdict() else { return why_no_verdict(investigation) };
    Overlay::text("Verdict", &format!("{blamed}{bisected}{report}")).into()
}

/// The answer to a key that needs the verdict, while there is none.
pub fn why_no_verdict(investigation: &Investigation) -> Request {
    match investigation.verdict() {
        Some(Err(reason)) => Request::complain(reason),
        _ => Request::say("The check has not finished yet."),
    }
}

pub fn ask_for_launch(session: &Session) -> Request {
    let criteria = Arc::clone(session.criteria());
    let check_with = move |typed: &str| {
        let launch = match typed.trim() {
            "" => None,
            name => match gcndbg_sessions::read_launch(&typed_path(name)) {
                Ok(launch) => Some(launch.detached()),
                Err(error) => return Request::complain(error),
            },
        };
        Command::Check(Criteria { launch, ..Criteria::clone(&criteria) }).into()
    };
    Overlay::prompt("Launch file to check with, or nothing to generate inputs", "", check_with).into()
}

pub fn ask_where_to_write_launch(investigation: &Investigation) -> Request {
    let Some(launch) = investigation.verdict().and_then(|verdict| verdict.as_ref().ok()?.worst.launch.clone()) else {
        return Request::say("No input has been compared yet.");
    };
    let write = move |name: &str| match gcndbg_sessions::write_launch(&launch, &typed_path(name.trim())) {
        Ok(()) => Request::say(format!("The input is written to {name}")),
        Err(error) => Request::complain(error),
    };
    Overlay::prompt("Write the verdict's input to", "launch.toml", write).into()
}
