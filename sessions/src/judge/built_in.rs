//! The built-in judge, for one module with one set of options.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gcndbg_driver::protocol::{Event, Goal, Output, Target};
use gcndbg_driver::{Cancel, Compiler, Outcome, Worker};
use gcndbg_exec::{Checker, Criteria, Report, Verdict};
use gcndbg_passes::{Options, Source, Toggles, bisect, gcn};

use crate::JudgeError;
use crate::input::MIR_START;

pub struct BuiltInJudge {
    pub options: Options,
    pub criteria: Arc<Criteria>,
    worker: Worker,
    source: Arc<Source>,
    checker: Mutex<Option<Arc<Checker>>>,
    /// Known once the checker is.
    target: OnceLock<Target>,
}

impl BuiltInJudge {
    pub fn new(worker: Worker, source: Arc<Source>, options: Options, criteria: Arc<Criteria>) -> Self {
        Self { options, criteria, worker, source, checker: Mutex::default(), target: OnceLock::new() }
    }

    pub(crate) fn with(&self, options: Options, criteria: Criteria) -> Self {
        Self::new(self.worker.clone(), Arc::clone(&self.source), options, criteria.into())
    }

    /// Has LLVM read the module, the first time.
    pub fn checker(&self, cancel: &Cancel) -> Result<Arc<Checker>, JudgeError> {
        let mut checker = self.checker.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(checker) = &*checker {
            return Ok(Arc::clone(checker));
        }
        let mut unit = None;
        let compiler = Compiler::new(self.worker.clone(), Arc::clone(&self.source), self.options.clone());
        let outcome = compiler.run(compiler.job(Goal::Read, Toggles::default()), cancel, |event| match event {
            Event::Unit(read) => unit = Some(Arc::from(read)),
            Event::Prepared(target) => _ = self.target.set(target),
            _ => {}
        })?;
        let unit = unit.ok_or_else(|| match outcome {
            Err(failure) if !failure.is_llvms() => JudgeError::Disturbed(failure.into()),
            Err(failure) => JudgeError::Criteria(failure.to_string()),
            Ok(_) => JudgeError::Criteria(String::new()),
        })?;
        let new = Checker::new(unit, &self.criteria, self.worker.time_limit).map_err(JudgeError::Criteria)?;
        Ok(Arc::clone(checker.insert(Arc::new(new))))
    }

    pub fn judge(&self, outcome: &Outcome, cancel: &Cancel) -> Result<Report, JudgeError> {
        let unknown = |why: String| Report::without_kernels(Verdict::Unknown, why);
        let report = match (self.checker(cancel), outcome) {
            (Err(JudgeError::Disturbed(failure)), _) => unknown(failure.to_string()),
            (Err(error), _) => return Err(error),
            (Ok(_), Err(failure)) if !failure.is_llvms() => unknown(failure.to_string()),
            (Ok(_), Err(failure)) => Report::without_kernels(Verdict::Crash, failure.to_string()),
            (Ok(_), Ok(output)) if output.code.starts_with(MIR_START.as_bytes()) => {
                unknown("a flag such as -stop-after has made LLVM print MIR, so there is no code to run".into())
            }
            (Ok(checker), Ok(output)) => {
                let mut report = checker.judge(&output.text(), |_| true, &|| cancel.is_cancelled());
                for judgement in report.kernels.iter_mut().chain([&mut report.worst]) {
                    let deleted = output.deleted.iter().find(|name| judgement.kernel.as_deref() == Some(name));
                    judgement.reason = deleted.map_or(judgement.reason.clone(), |name| Output::why_deleted(name));
                }
                report
            }
        };
        Ok(Report {
            code: self.target.get().map(|target| self.whose_code(target, outcome)).unwrap_or_default(),
            ..report
        })
    }

    /// A verdict on another compiler's code says nothing of what ships, so each names its own.
    fn whose_code(&self, Target { maker, cpu, caveat, .. }: &Target, outcome: &Outcome) -> String {
        if self.options.asm.is_some() {
            return format!("The code is {maker}, for {cpu}.");
        }
        let instructions = |text: &str| gcn::instructions(text).map(|line| line.code().to_owned()).collect::<Vec<_>>();
        let shipped = self.source.shipped.as_ref().zip(outcome.as_ref().ok());
        let shipped =
            shipped.map(|(shipped, own)| (shipped.label(), instructions(&shipped.text) == instructions(&own.text())));
        let remark = match (shipped, caveat) {
            (Some((label, true)), _) => format!(" It has the same instructions as {label}."),
            (Some((label, false)), _) => format!(" It is not what ships, which is {label}."),
            (None, Some(reason)) => format!(" It is not what ships, since {reason}."),
            (None, None) => String::new(),
        };
        format!("The code is from {maker}, for {cpu}.{remark}")
    }

    /// Judges a probe of a bisection, by the kernels that are at fault in the compilation that is bisected.
    pub(crate) fn judge_probe(
        &self,
        base: &Report,
        assembly: &str,
        cancel: &Cancel,
    ) -> Result<bisect::Verdict, JudgeError> {
        let is_faulty = |name: &str| {
            base.kernels
                .iter()
                .any(|kernel| kernel.kernel.as_deref() == Some(name) && self.mark(kernel) == bisect::Verdict::Bad)
        };
        let report = self.checker(cancel)?.judge(assembly, is_faulty, &|| cancel.is_cancelled());
        if cancel.is_cancelled() {
            return Err(gcndbg_driver::Error::Cancelled.into());
        }
        Ok(self.mark_all(&report))
    }

    /// Judges code that was made with other options. It is good if what was at fault is cured, and nothing else is spoilt.
    pub(crate) fn judge_variant(
        &self,
        base: &Report,
        options: &Options,
        assembly: &str,
        cancel: &Cancel,
    ) -> Result<bisect::Verdict, JudgeError> {
        let own = self.with(options.clone(), Criteria::clone(&self.criteria));
        let referee = if own.checker(cancel)?.unit() == self.checker(cancel)?.unit() { self } else { &own };
        let faulty = || base.kernels.iter().filter(|kernel| self.mark(kernel) == bisect::Verdict::Bad);
        // Another program gets other inputs, which may miss the fault.
        for launch in faulty().filter_map(|kernel| kernel.launch.clone()).filter(|_| std::ptr::eq(referee, &own)) {
            let again = self.with(
                options.clone(),
                Criteria {
                    kernel: launch.kernel.clone(),
                    launch: Some(launch.into()),
                    ..Criteria::clone(&self.criteria)
                },
            );
            if let mark @ (bisect::Verdict::Bad | bisect::Verdict::Unknown) =
                again.judge_probe(base, assembly, cancel)?
            {
                return Ok(mark);
            }
        }
        let mark = if faulty().next().is_some() {
            referee.judge_probe(base, assembly, cancel)?
        } else {
            bisect::Verdict::Good
        };
        let is_other = |name: &str| !faulty().any(|kernel| kernel.kernel.as_deref() == Some(name));
        let spoils = || {
            Ok::<_, JudgeError>(
                referee.checker(cancel)?.judge(assembly, is_other, &|| cancel.is_cancelled()).worst.verdict
                    == Verdict::Wrong,
            )
        };
        Ok(if mark == bisect::Verdict::Good && spoils()? { bisect::Verdict::Bad } else { mark })
    }

    /// The one that the verdict is about, if its code is bad.
    pub(crate) fn faulty_kernel<'a>(&self, report: &'a Report) -> Option<&'a gcndbg_exec::Judgement> {
        [&report.worst].into_iter().chain(&report.kernels).find(|kernel| self.mark(kernel) == bisect::Verdict::Bad)
    }

    pub(crate) fn mark_all(&self, report: &Report) -> bisect::Verdict {
        let marks: Vec<_> = report.kernels.iter().chain([&report.worst]).map(|kernel| self.mark(kernel)).collect();
        [bisect::Verdict::Bad, bisect::Verdict::Unknown]
            .into_iter()
            .find(|mark| marks.contains(mark))
            .unwrap_or(bisect::Verdict::Good)
    }

    fn mark(&self, judgement: &gcndbg_exec::Judgement) -> bisect::Verdict {
        match (judgement.verdict, judgement.differs.filter(|_| self.criteria.despite_undefined)) {
            (Verdict::Wrong, _) | (Verdict::Undefined, Some(true)) => bisect::Verdict::Bad,
            (Verdict::Right, _) | (Verdict::Undefined, Some(false)) => bisect::Verdict::Good,
            _ => bisect::Verdict::Unknown,
        }
    }
}
