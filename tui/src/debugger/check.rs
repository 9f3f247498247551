//! The built-in judge in the debugger.

use gcndbg_exec::{Criteria, Verdict};
use gcndbg_sessions::{Command, Stage};
use ratatui::text::Span;

use super::export::typed_path;
use super::overlays::Overlay;
use super::{App, theme};
use crate::describe;

impl App {
    /// For the title line, once the code is known.
    pub(super) fn verdict_label(&self) -> Span<'static> {
        let Some(verdict) = self.investigation.verdict() else { return Span::styled("  checking…", theme::CHANGED) };
        match verdict.as_ref().map(|report| report.worst.verdict) {
            Ok(Verdict::Right) => Span::styled("  ✓ right", theme::ADDED),
            Ok(Verdict::Wrong | Verdict::Crash) => Span::styled("  ✗ wrong", theme::ALARM),
            Ok(verdict) => Span::styled(format!("  ? {}", verdict.name()), theme::CHANGED),
            Err(_) => Span::styled("  ? cannot check", theme::ALARM),
        }
    }

    pub(super) fn show_verdict(&mut self) {
        let bisected = match self.investigation.bisection().map(|bisection| &bisection.stage) {
            Some(Stage::Done(report)) => {
                let finding = self.known_blame().map_or(report.text(), |blame| describe::trigger(blame, report));
                format!("{finding}\n\n{}\n", report.commands())
            }
            _ => String::new(),
        };
        let blamed = self.known_blame().map_or(String::new(), |blame| format!("{blame}\n"));
        match self.investigation.verdict() {
            Some(Ok(report)) => self.overlay = Some(Overlay::text("Verdict", &format!("{blamed}{bisected}{report}"))),
            Some(Err(reason)) => self.complain(reason.clone()),
            None => self.say("The check has not finished yet."),
        }
    }

    pub(super) fn ask_for_launch(&mut self) {
        self.overlay = Some(Overlay::prompt(
            "Launch file to check with, or nothing to generate inputs",
            "",
            |app, name| match Some(name.trim())
                .filter(|name| !name.is_empty())
                .map(|name| gcndbg_sessions::read_launch(&typed_path(name)))
                .transpose()
            {
                Ok(launch) => app.command(Command::Check(Criteria {
                    launch,
                    ..Criteria::clone(app.investigation.session().criteria())
                })),
                Err(error) => app.complain(error),
            },
        ));
    }

    pub(super) fn write_launch(&mut self) {
        let Some(launch) = self.investigation.verdict().and_then(|verdict| verdict.as_ref().ok()?.worst.launch.clone())
        else {
            return self.say("No input has been compared yet.");
        };
        self.overlay = Some(Overlay::prompt("Write the verdict's input to", "launch.toml", move |app, name| {
            match gcndbg_sessions::write_launch(&launch, &typed_path(name.trim())) {
                Ok(()) => app.say(format!("The input is written to {name}")),
                Err(error) => app.complain(error),
            }
        }));
    }
}
