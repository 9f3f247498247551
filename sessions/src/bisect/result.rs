//! What a bisection has found, and the words for it.

use std::sync::Arc;

use gcndbg_passes::bisect::Finding;

use super::reproducer::NoCommand;
use crate::StepSummary;

#[derive(Debug, Clone)]
pub struct BisectionResult {
    pub finding: Finding,
    /// The culprits, or the two ends of the range.
    pub steps: Vec<StepSummary>,
    /// The built-in judge's verdict on the compilation as it stands, if that was the judge.
    pub check: Option<Arc<gcndbg_exec::Report>>,
    /// The command with which a stock LLVM gives the code that was bisected.
    pub as_it_stands: Result<String, NoCommand>,
    /// The same with the culprits turned off, if there are culprits.
    pub cured: Option<Result<String, NoCommand>>,
}

impl BisectionResult {
    /// Whether the search could not begin because the program is undefined.
    pub fn blames_input(&self) -> bool {
        self.finding == Finding::CannotJudge
            && self.check.as_ref().is_some_and(|check| check.worst.verdict == gcndbg_exec::Verdict::Undefined)
    }

    /// The commands that give the bad and the good code without gcndbg, each under a heading.
    pub fn commands(&self) -> String {
        let line = |what, command: &Result<String, NoCommand>| match command {
            Ok(command) => format!("{what}:\n  {command}\n"),
            Err(why) => format!("{what}: {why}\n"),
        };
        match &self.cured {
            Some(cured) => line("The bad code", &self.as_it_stands) + &line("The good code", cured),
            None => line("The code as it stands", &self.as_it_stands),
        }
    }

    /// The finding in words, a line for each step.
    pub fn text(&self) -> String {
        if let (Finding::CannotJudge, Some(check)) = (&self.finding, &self.check) {
            let differs = check.worst.differs == Some(true);
            let way_on =
                if differs { "\nTo bisect by the differences all the same, pass --despite-undefined." } else { "" };
            return format!("Cannot tell: the compilation as it stands is {}{way_on}", check.worst.headline());
        }
        let heading = match &self.finding {
            Finding::NothingWrong => "Nothing is wrong: the judge finds the compilation good as it stands.",
            Finding::Culprits(ids) if ids.len() == 1 => "The fault goes away with this step turned off:",
            Finding::Culprits(_) => "The fault goes away with all of these steps turned off:",
            Finding::Range { .. } => {
                "Cannot tell: the fault appears from the first of these steps to the second, but the probes there could not be judged."
            }
            Finding::NotOptional => {
                "Cannot tell: it is still bad with every optional pass and every combine off. The fault is in the input, or in a step that cannot be turned off, which `gcndbg blame` can name."
            }
            Finding::CannotJudge => {
                "Cannot tell: the compilation as it stands could not be judged. If LLVM fails on it, bisect for the crash."
            }
            Finding::Flaky => {
                "Cannot tell: the judge is flaky. Asked again about the probes that the answer rests on, it gave another answer."
            }
            Finding::TooMany => "Cannot tell: it is still bad with many steps turned off, one after another.",
        };
        self.steps.iter().fold(heading.to_owned(), |text, step| {
            let what = step.rule.as_ref().or(step.title.as_ref()).map_or("", |name| name);
            format!("{text}\n  {}  {what}", step.id)
        })
    }
}
