//! An investigation's verdict by the built-in judge, and what rests on that: blame, values and recorded runs.

use gcndbg_driver::Cancel;
use gcndbg_exec::{Finding, Judgement, StageChecker, UndefPolicy, WorkgroupChoice};
use gcndbg_passes::StepIndex;

use super::verdicts::BlameResult;
use crate::blame::{Stages, StepValues};
use crate::judge::built_in::CheckResult;
use crate::run::CodeRun;
use crate::{Command, Investigation, Recording, Task};

impl Investigation {
    /// Sees to it that `verdict` will be known, from now on.
    pub fn keep_verdict(&mut self) {
        self.verdicts.want_checks();
    }

    /// Has the built-in judge read the module while that is compiled. Dropping the task gives up on it.
    #[must_use]
    pub fn prepare_judge(&mut self) -> Task<()> {
        let judge = self.verdicts.judge(&self.session);
        // An error comes up again when the verdict is asked for.
        Task::spawn(move |cancel| drop(judge.checker(cancel)))
    }

    /// What the built-in judge says of the session's setup, or why it cannot be asked.
    pub fn verdict(&self) -> Option<&CheckResult> {
        self.verdicts.check(&self.session)
    }

    pub(super) fn is_checking(&self) -> bool {
        self.verdicts.wants_checks() && self.outcome().is_some() && self.verdict().is_none()
    }

    /// The blame that the session asks for, once it is known.
    pub fn blame(&self) -> Option<&BlameResult> {
        self.verdicts.blame(&self.session)
    }

    /// Work that tells what the `s_nop` or the wait on this line of the code guards. There is none until the verdict
    /// is in.
    pub fn guarded_by(&mut self, line: usize) -> Option<impl FnOnce(&Cancel) -> Result<Vec<Finding>, String> + use<>> {
        let report = self.verdict()?.clone().ok()?;
        let text = self.outcome()?.as_ref().ok()?.text().into_owned();
        let judge = self.verdicts.judge(&self.session);
        Some(move |cancel: &Cancel| judge.guarded_by(&report, &text, line, cancel))
    }

    pub fn is_blaming(&self) -> bool {
        self.session.blame().is_some() && self.outcome().is_some() && self.blame().is_none()
    }

    /// Asks for blame, and waits for it. The compilation must have ended.
    pub fn await_blame(&mut self, verify: bool) -> BlameResult {
        self.apply(Command::Blame { verify });
        while self.is_blaming() {
            self.advance(true);
        }
        self.blame().ok_or("there is no code")?.clone()
    }

    /// Returns a closure that finds the values that a work-item sees around a step, on the input that the verdict is
    /// about.
    pub fn values(
        &mut self,
        step: StepIndex,
        work_item: Vec<u32>,
    ) -> Option<impl FnOnce(&Cancel) -> Result<StepValues, String> + use<>> {
        let function = self.recording().compilation.get(step)?.function().map(String::from);
        self.with_stage_checker(function, move |recording, checker, _, cancel| {
            let step = recording.compilation.get(step).ok_or("there is no such step")?;
            Stages::new(recording, checker, cancel).values(step, &work_item, UndefPolicy::Benign)
        })
    }

    /// Returns a closure that records a workgroup of the final code, on the input that the verdict is about.
    pub fn code_run(
        &mut self,
        function: Option<String>,
        choice: WorkgroupChoice,
    ) -> Option<impl FnOnce(&Cancel) -> Result<CodeRun, String> + use<>> {
        self.with_stage_checker(function, move |_, checker, judgement, _| CodeRun::new(&checker, judgement, choice))
    }

    /// Work on the verdict of a function, or else on the worst. There is none until the verdict is in.
    fn with_stage_checker<T, Work>(
        &mut self,
        function: Option<String>,
        work: Work,
    ) -> Option<impl FnOnce(&Cancel) -> Result<T, String> + use<T, Work>>
    where
        Work: FnOnce(&Recording, StageChecker, &Judgement, &Cancel) -> Result<T, String>,
    {
        let recording = self.finished()?;
        let check = self.verdict()?.clone();
        let judge = self.verdicts.judge(&self.session);
        Some(move |cancel: &Cancel| {
            let check = check?;
            let own = check.kernels.iter().find(|kernel| kernel.kernel.as_deref() == function.as_deref());
            let judgement = own.unwrap_or(&check.worst);
            let assembly = recording.output().ok_or("there is no code to run")?.text();
            judge.with_code(&check, &assembly, cancel, |checker, code| {
                work(&recording, checker.stage_checker(judgement, code)?, judgement, cancel)
            })
        })
    }
}
