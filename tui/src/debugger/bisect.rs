//! Bisection in the debugger.

use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_sessions::{Bisection, Command, Judge, Mark, Stage};

use super::App;
use super::overlays::Overlay;

impl App {
    pub(super) fn pick_judge(&mut self) {
        let choices = &[
            ('v', "By the verdict: gcndbg runs each probe itself"),
            ('h', "By hand: you mark each probe as good or bad"),
            ('r', "By running a command on each probe"),
            ('a', "By a pattern that matches the bad assembly"),
            ('c', "By the crash"),
        ];
        self.overlay = Some(Overlay::menu("Bisect", choices, |app, key| match key.as_str() {
            "v" => app.bisect(Judge::Check),
            "h" => app.bisect(Judge::Person),
            "c" => app.bisect(Judge::Crash),
            "r" => app
                .ask_for_judge("Command: exits 0 for good, 125 for cannot tell; takes {asm} {obj} {hsaco}", Judge::Run),
            _ => app.ask_for_judge("Regular expression that matches the bad assembly", Judge::BadAsm),
        }));
    }

    fn ask_for_judge(&mut self, title: &str, judge: fn(String) -> Judge) {
        self.overlay = Some(Overlay::prompt(title, "", move |app, text| app.bisect(judge(text))));
    }

    fn bisect(&mut self, judge: Judge) {
        match judge.check() {
            Ok(()) => self.command(Command::Bisect(judge)),
            Err(error) => self.complain(error),
        }
    }

    pub(super) fn mark(&mut self, verdict: Verdict) {
        if let Some(Bisection { stage: Stage::Asking { assembly, .. }, .. }) = self.investigation.bisection() {
            self.command(Command::Mark(Mark { assembly: assembly.clone(), verdict }));
        }
    }

    /// Goes to the culprit when a bisection of this sitting ends. A reopened session stays at its own place.
    pub(super) fn follow_bisection(&mut self) -> bool {
        self.investigation.take_judge_output();
        let Some(Bisection { stage: Stage::Done(report), .. }) = self.investigation.bisection() else { return false };
        let first = report.steps.first().map(|step| step.id.clone());
        if std::mem::replace(&mut self.announced, true) {
            return false;
        }
        if let Some(id) = first {
            self.go_to(id);
        }
        true
    }
}

/// The state of a bisection in a line or two.
pub fn banner(bisection: &Bisection) -> String {
    match &bisection.stage {
        Stage::Searching => format!("Bisecting: {}…", bisection.progress()),
        Stage::Asking { .. } => {
            format!("Is this GCN good or bad? Bisecting: {}", bisection.progress())
        }
        Stage::Broken(reason) | Stage::Disturbed(reason) => format!("The bisection stopped: {reason}"),
        Stage::Done(report) if matches!(&report.finding, Finding::Culprits(ids) if ids.len() == 1) => {
            let step = &report.steps[0];
            format!(
                "Found: {}. The fault goes away with it turned off. V shows the llc commands.",
                step.rule.as_ref().or(step.pass.as_ref()).map_or("", |name| name)
            )
        }
        Stage::Done(report) => report.text().replace("\n  ", " • "),
    }
}
