//! A bisection in progress, as the front ends see it.

pub mod lookahead;
pub mod oracle;

mod reproducer;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gcndbg_driver::Outcome;
use gcndbg_passes::bisect::{Candidate, Finding, Role, Verdict};

use crate::bisect::oracle::{Memory, Search};
use crate::{Digest, Mark, StepSummary, Task};

#[derive(Default)]
pub struct Bisection {
    pub stage: BisectionState,
    /// The steps still under suspicion, in order.
    pub suspects: Vec<Candidate>,
    /// The verdict on each probe so far.
    pub verdicts: Vec<Verdict>,
    /// What the judge's command has printed, for the front end to take.
    pub printed: String,
    pub(crate) memory: Arc<Mutex<Memory>>,
    task: Option<Task<News>>,
}

#[derive(Debug, Clone, Default)]
pub enum BisectionState {
    #[default]
    Searching,
    /// It waits for a mark on this assembly.
    Asking {
        assembly: Digest,
        outcome: Arc<Outcome>,
    },
    Done(Arc<BisectionResult>),
    /// The judge or the compiler could not be run.
    Broken(String),
    /// The machine or a limit has stopped a compilation.
    Disturbed(String),
}

#[derive(Debug, Clone)]
pub struct BisectionResult {
    pub finding: Finding,
    /// The culprits, or the two ends of the range.
    pub steps: Vec<StepSummary>,
    /// The built-in judge's verdict on the compilation as it stands, if that was the judge.
    pub check: Option<Arc<gcndbg_exec::Report>>,
    /// Stock commands that give the code, or why there are none.
    pub as_it_stands: Result<String, String>,
    pub cured: Option<Result<String, String>>,
}

pub(crate) enum News {
    Narrowed(Vec<Candidate>),
    Probed(Verdict),
    /// The judge's command gave this mark and printed this.
    Marked(Mark, String),
    Stopped(BisectionState),
}

impl Bisection {
    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, BisectionState::Searching | BisectionState::Asking { .. })
    }

    pub(crate) fn is_due(&self) -> bool {
        matches!(self.stage, BisectionState::Searching) && self.task.is_none()
    }

    pub(crate) fn start(&mut self, search: Search) {
        self.verdicts.clear();
        self.suspects.clear();
        self.task = Some(Task::streaming(|cancel, messages| News::Stopped(search.run(cancel, messages))));
    }

    pub(crate) fn stop(&mut self) {
        self.task.take().into_iter().for_each(Task::stop);
    }

    /// Makes the search run again, with the marks as they now are.
    pub(crate) fn restart(&mut self) {
        (self.stage, self.task) = (BisectionState::Searching, None);
    }

    /// Takes in one piece of news. Returns whether there was any, with the mark that it brought.
    pub(crate) fn absorb(&mut self, wait: bool) -> Option<Option<Mark>> {
        match self.task.as_ref()?.next(wait)? {
            News::Narrowed(suspects) => self.suspects = suspects,
            News::Probed(verdict) => self.verdicts.push(verdict),
            News::Marked(mark, printed) => {
                self.printed += &printed;
                return Some(Some(mark));
            }
            News::Stopped(stage) => (self.stage, self.task) = (stage, None),
        }
        Some(None)
    }

    /// How far it has come, as in "5 combines left, about 4 probes".
    pub fn progress(&self) -> String {
        let Some(first) = self.suspects.first() else {
            return if self.verdicts.len() <= 1 {
                "checking the compilation as it stands"
            } else {
                "dropping needless steps"
            }
            .into();
        };
        let what = if first.role == Role::Combine { "combines" } else { "passes" };
        let functions: HashSet<_> = self.suspects.iter().filter_map(|suspect| suspect.function.as_ref()).collect();
        let within = if functions.len() > 1 { format!(" in {} functions", functions.len()) } else { String::new() };
        match self.suspects.len() {
            1 => format!("trying without {}", first.id),
            count => format!("{count} {what} left{within}, about {} probes", count.next_power_of_two().ilog2() + 1),
        }
    }
}

impl BisectionResult {
    /// Whether the search could not begin because the program is undefined.
    pub fn blames_input(&self) -> bool {
        self.finding == Finding::CannotJudge
            && self.check.as_ref().is_some_and(|check| check.worst.verdict == gcndbg_exec::Verdict::Undefined)
    }

    /// How to get the code without gcndbg.
    pub fn commands(&self) -> String {
        let line = |what, command: &Result<String, String>| match command {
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
