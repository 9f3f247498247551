//! Bisection in the debugger: choosing a judge, marking probes by hand, and going to the culprit.

use gcndbg_passes::bisect::{Finding, Verdict};
use gcndbg_sessions::{Bisection, BisectionState, Command, Investigation, Judge, Mark};

use crate::debugger::overlays::{Choice, Overlay};
use crate::debugger::request::Request;

pub struct Bisector {
    /// Whether to go to the culprit when the bisection ends. A reopened session stays at its own place.
    awaits_result: bool,
}

impl Bisector {
    /// With a judge from the command line, this begins a bisection, or resumes the session's if it has that judge.
    pub fn new(judge: Option<Judge>, investigation: &mut Investigation) -> Self {
        let awaits_result = judge.is_some();
        match judge {
            Some(judge) if investigation.session().unfinished_bisection() == Some(&judge) => {
                investigation.resume_bisection()
            }
            Some(judge) => investigation.apply(Command::Bisect(judge)),
            None => {}
        }
        Self { awaits_result }
    }

    /// Is told of each command that the user gives.
    pub fn note(&mut self, command: &Command) {
        self.awaits_result |= matches!(command, Command::Bisect(_) | Command::Mark(_));
    }

    /// Goes to the first culprit once the bisection has ended.
    pub fn poll(&mut self, investigation: &mut Investigation) -> Option<Request> {
        // What a judge's command prints has no place on the screen, and must not pile up.
        investigation.take_judge_output();
        let BisectionState::Done(report) = &investigation.bisection()?.state else { return None };
        if !std::mem::take(&mut self.awaits_result) {
            return None;
        }
        Some(report.steps.first().map_or(Request::Nothing, |step| Request::GoTo(step.id.clone())))
    }
}

pub fn pick_judge() -> Request {
    let ask = |title, judge: fn(String) -> Judge| Overlay::prompt(title, "", move |text| bisect(judge(text.into())));
    let command = ask("Command: exits 0 for good, 125 for cannot tell; takes {asm} {obj} {hsaco}", Judge::Run);
    let pattern = ask("Regular expression that matches the bad assembly", Judge::BadAsm);
    let choices = vec![
        Choice::new('v', "By the verdict: gcndbg runs each probe itself", bisect(Judge::Check)),
        Choice::new('h', "By hand: you mark each probe as good or bad", bisect(Judge::Person)),
        Choice::new('r', "By running a command on each probe", command.into()),
        Choice::new('a', "By a pattern that matches the bad assembly", pattern.into()),
        Choice::new('c', "By the crash", bisect(Judge::Crash)),
    ];
    Overlay::menu("Bisect", choices).into()
}

fn bisect(judge: Judge) -> Request {
    match judge.validate() {
        Ok(()) => Command::Bisect(judge).into(),
        Err(error) => Request::complain(error),
    }
}

/// Gives the user's verdict on the probe that the bisection is asking about, if there is one.
pub fn mark(verdict: Verdict, bisection: Option<&Bisection>) -> Request {
    let Some(Bisection { state: BisectionState::Asking { assembly, .. }, .. }) = bisection else {
        return Request::Nothing;
    };
    Command::Mark(Mark { assembly: assembly.clone(), verdict }).into()
}

/// The state of a bisection in a line or two.
pub fn banner(bisection: &Bisection) -> String {
    match &bisection.state {
        BisectionState::Searching => format!("Bisecting: {}…", bisection.progress()),
        BisectionState::Asking { .. } => {
            format!("Is this GCN good or bad? Bisecting: {}", bisection.progress())
        }
        BisectionState::Broken(reason) | BisectionState::Disturbed(reason) => {
            format!("The bisection stopped: {reason}")
        }
        BisectionState::Done(report) if matches!(&report.finding, Finding::Culprits(ids) if ids.len() == 1) => {
            let step = &report.steps[0];
            format!(
                "Found: {}. The fault goes away with it turned off. V shows the llc commands.",
                step.rule.as_ref().or(step.pass.as_ref()).map_or("", |name| name)
            )
        }
        BisectionState::Done(report) => report.text().replace("\n  ", " • "),
    }
}
