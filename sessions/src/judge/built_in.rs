//! The built-in judge, for one module with one set of options.
//!
//! A worker reads the module, and `gcndbg_exec` then runs that IR and the code on the same inputs. Its verdicts are
//! right, wrong, undefined, unknown and crash. A bisection and a workaround need only good, bad or unknown, so those
//! are made of them here.
//!
//! The code is judged as it is encoded, for which a worker assembles and disassembles it. The many probes of a
//! search are judged by their text, which is quicker, unless the fault lies in the encoding.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gcndbg_driver::protocol::{Event, Goal, MachineCode, Output, Target};
use gcndbg_driver::{Cancel, Compiler, Outcome, Worker};
use gcndbg_exec::{
    Budget, Checks, Code, Criteria, Finding, Judgement, ModuleChecker, Report, Reproduction, Suspect, Verdict,
};
use gcndbg_isa::Encoded;
use gcndbg_passes::{Options, Source, Tick, Toggles, bisect, gcn};

use crate::JudgeError;
use crate::input::MIR_START;
use crate::system::encode::encode;

/// A smaller module compiles as fast whole.
const LEAST_BYTES_TO_ISOLATE: usize = 1 << 17;

/// The built-in judge's report, or why it cannot be asked.
pub type CheckResult = Result<Arc<Report>, String>;

pub struct BuiltInJudge {
    pub options: Options,
    pub criteria: Arc<Criteria>,
    worker: Worker,
    /// It reads the module, and encodes the code.
    compiler: Compiler,
    checker: Mutex<Option<Arc<ModuleChecker>>>,
    /// Known once the module has been read.
    target: OnceLock<Target>,
}

impl BuiltInJudge {
    pub fn new(worker: Worker, source: Arc<Source>, options: Options, criteria: Arc<Criteria>) -> Self {
        let compiler = Compiler::new(worker.clone(), source, options.clone());
        Self { options, criteria, worker, compiler, checker: Mutex::default(), target: OnceLock::new() }
    }

    /// A judge of the same module, with other options and criteria.
    pub(crate) fn with(&self, options: Options, criteria: Criteria) -> Self {
        Self::new(self.worker.clone(), Arc::clone(self.compiler.source()), options, criteria.into())
    }

    /// What runs the module's kernels. The first call has a worker read the module.
    pub fn checker(&self, cancel: &Cancel) -> Result<Arc<ModuleChecker>, JudgeError> {
        let mut checker = self.checker.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(checker) = &*checker {
            return Ok(Arc::clone(checker));
        }
        let mut unit = None;
        let compiler = &self.compiler;
        let outcome = compiler.run(compiler.job(Goal::Read, Toggles::default()), cancel, |event| match event {
            Event::Unit(read) => unit = Some(Arc::from(read)),
            Event::Prepared(target) => _ = self.target.set(target),
            _ => {}
        })?;
        let unit = unit.ok_or_else(|| match outcome {
            Err(failure) if !failure.is_llvms() => JudgeError::Disturbed(failure.into()),
            Err(failure) => JudgeError::Criteria(failure.to_string()),
            Ok(_) => JudgeError::Criteria("the compiler did not send the module".into()),
        })?;
        let new = ModuleChecker::new(unit, &self.criteria, self.worker.time_limit).map_err(JudgeError::Criteria)?;
        Ok(Arc::clone(checker.insert(Arc::new(new))))
    }

    /// Judges every kernel that the criteria choose.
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
            (Ok(checker), Ok(output)) => match self.judge_output(&checker, output, cancel) {
                Err(JudgeError::Disturbed(failure)) => unknown(failure.to_string()),
                report => report?,
            },
        };
        Ok(Report {
            code: self.target.get().map(|target| self.whose_code(target, outcome)).unwrap_or_default(),
            ..report
        })
    }

    /// Compiles and judges the picked kernels without the rest of their module, which is far quicker in a large one.
    ///
    /// It answers only with a `right` that cites no line, since lines count in the assembly of the whole.
    pub fn judge_isolated(&self, cancel: &Cancel) -> Option<(Report, Target, Outcome)> {
        let Options { passes, llvm_flags, workarounds, .. } = &self.options;
        // The middle end, LLVM's counters and a toggle's id may each depend on the other kernels.
        let is_plain =
            self.options.is_built_in() && passes.is_none() && llvm_flags.is_empty() && workarounds.is_empty();
        let source = self.compiler.source();
        let is_worth_trying = source.bytes.len() >= LEAST_BYTES_TO_ISOLATE && source.shipped.is_none();
        let compiler = self.compiler.isolating(self.criteria.picked().filter(|_| is_plain && is_worth_trying)?);
        let judge = Self { compiler, ..self.with(self.options.clone(), Criteria::clone(&self.criteria)) };
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| judge.checker(cancel));
            judge.compiler.run(judge.compiler.job(Goal::Assembly, Toggles::default()), cancel, |_| {})
        });
        let outcome = outcome.ok()?;
        let report = judge.judge(&outcome, cancel).ok()?;
        let mut unreached = report.kernels.iter().flat_map(|kernel| &kernel.unreached);
        let cites_no_line = report.worst.verdict == Verdict::Right && unreached.all(|each| each.lines.is_empty());
        cites_no_line.then_some((report, judge.target.into_inner()?, outcome))
    }

    /// Whether the text of the module's code is bad under these toggles. A fork of the reader compiles it, which is quick.
    pub(crate) fn compiles_to_bad_text(&self, toggles: Toggles, cancel: &Cancel) -> Result<bool, JudgeError> {
        let checker = self.checker(cancel)?;
        let outcome = self.compiler.resume(self.compiler.job(Goal::Assembly, toggles), Tick(0), cancel, |_| {})?;
        let Ok(output) = outcome else { return Ok(false) };
        let report = checker.judge(&output.text(), |_| true, &|| cancel.is_cancelled());
        Ok(self.good_or_bad(&report) == bisect::Verdict::Bad)
    }

    /// Compares `bytes`, which a GPU has left in an argument's buffer, with the IR and with this code.
    pub fn reproduce(
        &self,
        output: &Output,
        argument: usize,
        bytes: bytes::Bytes,
        cancel: &Cancel,
    ) -> Result<Reproduction, JudgeError> {
        let checker = self.checker(cancel)?;
        let text = output.text();
        let encoded = self.encoded(&checker, &text, cancel)?;
        checker
            .reproduce(Code { text: &text, encoded: encoded.as_ref() }, argument, bytes)
            .map_err(JudgeError::Criteria)
    }

    fn judge_output(&self, checker: &ModuleChecker, output: &Output, cancel: &Cancel) -> Result<Report, JudgeError> {
        let text = output.text();
        let encoded = self.encoded(checker, &text, cancel)?;
        let mut report =
            checker.judge(Code { text: &text, encoded: encoded.as_ref() }, |_| true, &|| cancel.is_cancelled());
        for judgement in report.kernels.iter_mut().chain([&mut report.worst]) {
            if let Some(name) = output.deleted.iter().find(|name| judgement.kernel.as_deref() == Some(name)) {
                judgement.reason = Output::why_deleted(name);
            }
        }
        Ok(report)
    }

    /// What LLVM's MC layer makes of the code. `None` where no kernel could be run anyway.
    fn encoded(&self, checker: &ModuleChecker, text: &str, cancel: &Cancel) -> Result<Option<Encoded>, JudgeError> {
        let object = self.options.asm.as_ref().and_then(|assembly| assembly.object.as_ref());
        let code = match (object, &checker.subtargets()[..]) {
            (_, []) => return Ok(None),
            (Some(object), _) => MachineCode::Object(object.to_vec()),
            (None, [only]) => MachineCode::Assembly {
                text: text.into(),
                triple: checker.unit().triple.clone(),
                processor: only.name.into(),
                wave_size: only.wave_size,
            },
            (None, _) => return Ok(Some(Encoded::TextOnly("its kernels are for several subtargets".into()))),
        };
        match encode(&self.compiler, code, cancel)? {
            Ok(encoded) => Ok(Some(encoded)),
            Err(failure) if failure.is_llvms() && object.is_none() => {
                Ok(Some(Encoded::TextOnly(format!("LLVM's MC layer fails on it: {}", failure.message))))
            }
            Err(failure) => Err(JudgeError::Disturbed(failure.into())),
        }
    }

    /// The encoded code, if what `report` has found cannot be seen in the text.
    pub(crate) fn encoded_if_needed(
        &self,
        report: &Report,
        text: &str,
        cancel: &Cancel,
    ) -> Result<Option<Encoded>, JudgeError> {
        let is_object = self.options.asm.as_ref().is_some_and(|assembly| assembly.object.is_some());
        if is_object || report.kernels.iter().any(|kernel| kernel.is_fault_of_encoding) {
            return self.encoded(&*self.checker(cancel)?, text, cancel);
        }
        Ok(None)
    }

    /// A sentence that says which compiler made the code, and whether that is what the module's front end ships.
    fn whose_code(&self, Target { maker, cpu, caveat, .. }: &Target, outcome: &Outcome) -> String {
        match (&self.options.asm, &self.options.log) {
            (Some(_), _) => return format!("The code is {maker}, for {cpu}."),
            (None, Some(_)) => {
                return format!(
                    "The code is {maker}, for {cpu}. What the compiler printed of that is not judged: give it with --asm."
                );
            }
            (None, None) => {}
        }
        let instructions = |text: &str| gcn::instructions(text).map(|line| line.code().to_owned()).collect::<Vec<_>>();
        let shipped = self.compiler.source().shipped.as_ref().zip(outcome.as_ref().ok());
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
            base.kernels.iter().any(|kernel| {
                kernel.kernel.as_deref() == Some(name) && self.kernel_good_or_bad(kernel) == bisect::Verdict::Bad
            })
        };
        let encoded = self.encoded_if_needed(base, assembly, cancel)?;
        let code = Code { text: assembly, encoded: encoded.as_ref() };
        let report = self.checker(cancel)?.judge_by(self.checks_for(base), code, is_faulty, &|| cancel.is_cancelled());
        if cancel.is_cancelled() {
            return Err(gcndbg_driver::Error::Cancelled.into());
        }
        Ok(self.good_or_bad(&report))
    }

    /// The checks that show the faults of a report.
    fn checks_for(&self, report: &Report) -> Checks {
        let faulty = || report.kernels.iter().filter(|kernel| self.kernel_good_or_bad(kernel) == bisect::Verdict::Bad);
        match [true, false].map(|by_rule| faulty().any(|kernel| kernel.broken_rule.is_some() == by_rule)) {
            [true, false] => Checks::Rules,
            [false, true] => Checks::Runs,
            _ => Checks::All,
        }
    }

    /// What the `s_nop` or the wait on this line of the code guards.
    pub fn guarded_by(&self, base: &Report, text: &str, line: usize, cancel: &Cancel) -> Result<Vec<Finding>, String> {
        self.with_code(base, text, cancel, |checker, code| checker.guarded_by(code, line, &|| cancel.is_cancelled()))
    }

    /// The lines that are likeliest to be at fault in the first kernel that `base` finds bad.
    pub(crate) fn suspects(&self, base: &Report, text: &str, cancel: &Cancel) -> Result<Vec<Suspect>, String> {
        let Some(kernel) = self.faulty_kernel(base) else { return Ok(Vec::new()) };
        let budget = if self.options.has_steps() { Budget::BRIEF } else { Budget::THOROUGH };
        self.with_code(base, text, cancel, |checker, code| {
            checker.suspects(kernel, code, budget, &|| cancel.is_cancelled())
        })
    }

    /// Hands `work` the checker, and the code in the form in which `base` has judged it.
    pub(crate) fn with_code<T>(
        &self,
        base: &Report,
        text: &str,
        cancel: &Cancel,
        work: impl for<'a> FnOnce(&'a ModuleChecker, Code<'a>) -> Result<T, String>,
    ) -> Result<T, String> {
        let checker = self.checker(cancel).map_err(|error| error.to_string())?;
        let encoded = self.encoded_if_needed(base, text, cancel).map_err(|error| error.to_string())?;
        work(&checker, Code { text, encoded: encoded.as_ref() })
    }

    /// Judges code that was made with a workaround. It is good if the kernels at fault in `base` are cured, and no
    /// other has become wrong.
    pub(crate) fn judge_workaround(
        &self,
        base: &Report,
        options: &Options,
        assembly: &str,
        cancel: &Cancel,
    ) -> Result<bisect::Verdict, JudgeError> {
        let faulty: Vec<_> =
            base.kernels.iter().filter(|kernel| self.kernel_good_or_bad(kernel) == bisect::Verdict::Bad).collect();
        // A workaround may edit the IR, as when it strips a promise. The code is then held to the edited program.
        let edited = self.with(options.clone(), Criteria::clone(&self.criteria));
        let is_edited = edited.checker(cancel)?.unit() != self.checker(cancel)?.unit();
        if is_edited {
            // Another program gets other generated inputs, which may miss the fault. So the failing ones come first.
            for launch in faulty.iter().filter_map(|kernel| kernel.launch.clone()) {
                let kernel = launch.kernel.clone();
                let criteria = Criteria { kernel, launch: Some(launch.into()), ..Criteria::clone(&self.criteria) };
                let verdict = self.with(options.clone(), criteria).judge_probe(base, assembly, cancel)?;
                if verdict != bisect::Verdict::Good {
                    return Ok(verdict);
                }
            }
        }
        let judge = if is_edited { &edited } else { self };
        if !faulty.is_empty() {
            let verdict = judge.judge_probe(base, assembly, cancel)?;
            if verdict != bisect::Verdict::Good {
                return Ok(verdict);
            }
        }
        let is_other = |name: &str| !faulty.iter().any(|kernel| kernel.kernel.as_deref() == Some(name));
        let others = judge.checker(cancel)?.judge(assembly, is_other, &|| cancel.is_cancelled());
        Ok(if others.worst.verdict == Verdict::Wrong { bisect::Verdict::Bad } else { bisect::Verdict::Good })
    }

    /// The kernel whose code is bad, if there is one. The one that the overall verdict is about comes first.
    pub(crate) fn faulty_kernel<'a>(&self, report: &'a Report) -> Option<&'a Judgement> {
        [&report.worst]
            .into_iter()
            .chain(&report.kernels)
            .find(|kernel| self.kernel_good_or_bad(kernel) == bisect::Verdict::Bad)
    }

    /// A report as a bisection sees it: bad if any kernel is, and otherwise unknown if any is.
    pub(crate) fn good_or_bad(&self, report: &Report) -> bisect::Verdict {
        let verdicts: Vec<_> =
            report.kernels.iter().chain([&report.worst]).map(|kernel| self.kernel_good_or_bad(kernel)).collect();
        [bisect::Verdict::Bad, bisect::Verdict::Unknown]
            .into_iter()
            .find(|verdict| verdicts.contains(verdict))
            .unwrap_or(bisect::Verdict::Good)
    }

    fn kernel_good_or_bad(&self, judgement: &Judgement) -> bisect::Verdict {
        match judgement.verdict {
            Verdict::Wrong => bisect::Verdict::Bad,
            Verdict::Right => bisect::Verdict::Good,
            // A variant is asked whether it has the fault, which does not need all of it to run.
            Verdict::Unknown if judgement.agrees() => bisect::Verdict::Good,
            Verdict::Undefined if self.criteria.despite_undefined => match judgement.differs {
                Some(true) => bisect::Verdict::Bad,
                Some(false) => bisect::Verdict::Good,
                None => bisect::Verdict::Unknown,
            },
            Verdict::Undefined | Verdict::Unknown | Verdict::Crash => bisect::Verdict::Unknown,
        }
    }
}
