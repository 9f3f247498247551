//! Judges the final code of a module's kernels, side by side. A function that none reaches is judged through a kernel
//! that is made up to call it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gcndbg_isa::{CodeObject, Encoded, Subtarget};
use gcndbg_passes::ir::{Function, Type, Unit};
use gcndbg_passes::{Name, names};
use rayon::prelude::*;

use super::code::{cannot_load, encoding_fault, entry_of};
use super::inspection::Inspection;
use super::kernel_checker::KernelChecker;
use super::selection::{Selected, select};
use super::{
    Budget, Code, Criteria, Interrupted, Judgement, Report, Reproduction, StageChecker, Suspect, Verdict, function,
};
use crate::checks::listing::Interface;
use crate::interpreter::Program;
use crate::layout;
use crate::runtime::call::caller;
use crate::runtime::call::convention::{Convention, is_shader};
use crate::runtime::dispatch::MOST_ARGUMENTS;
use crate::runtime::finding::Finding;
use crate::runtime::kernel::{Kernel, subtarget};
use crate::runtime::launch::{LaunchPlan, work_items};

const MOST_ARGUMENT_BYTES: u64 = 1 << 20;

/// Holds code to one module of IR. It can judge any number of compilations, and interprets each input only once.
pub struct ModuleChecker {
    unit: Arc<Unit>,
    kernels: Vec<ChosenKernel>,
    /// Whether the user has asked about inputs on which a function is undefined.
    functions_may_be_undefined: bool,
}

/// Which checks a judgement rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    All,
    /// Only the runs, or only the rules that need none. A search for one fault should not be led astray by the other kind.
    Runs,
    Rules,
}

struct ChosenKernel {
    name: Name,
    /// `None` if it is not modelled.
    subtarget: Option<Subtarget>,
    interface: Interface,
    /// An error says why the kernel cannot be judged.
    checker: Result<KernelChecker, String>,
    /// Whether it needs no judgement if the compiler has made no code for it.
    may_be_dropped: bool,
}

/// One compilation, for all kernels that are judged in it.
struct LoadedCode<'a> {
    code: Code<'a>,
    object: CodeObject<'a>,
    /// What its text says, without the encoding. It is loaded when a kernel is first found wrong.
    text_only: OnceLock<Result<CodeObject<'a>, String>>,
}

impl ModuleChecker {
    /// Fails if the criteria do not fit the module. `time_limit` is for the verdict on one kernel.
    pub fn new(unit: Arc<Unit>, criteria: &Criteria, time_limit: Duration) -> Result<Self, String> {
        let selected = select(&unit, criteria)?;
        let (with_callers, callers) = add_callers(&unit, &selected);
        let mut callers = callers.into_iter();
        let mut programs = Vec::new();
        let mut kernels = Vec::new();
        for Selected { index, call, gets_launch, may_be_dropped } in selected {
            let function = &unit.module.functions[index];
            let name = function.name.clone();
            let kernel = match call {
                None => Kernel::new(&unit, index),
                Some(call) => call.and_then(|call| {
                    let caller = callers.next().expect("each call has a caller");
                    Kernel::calling(&with_callers, caller, function, call)
                }),
            };
            let checker = match kernel.and_then(within_limits) {
                Ok(kernel) => {
                    let misfit = |why| format!("the launch does not fit {}: {why}", names::readable(&name));
                    let plan = if gets_launch { criteria.plan() } else { LaunchPlan::default() };
                    let plan = plan.fitted(&kernel).map_err(misfit)?;
                    let program = shared_program(&mut programs, &with_callers, kernel.subtarget);
                    Ok(KernelChecker::new(program, kernel, plan, criteria, time_limit))
                }
                Err(why) => Err(why),
            };
            let subtarget = subtarget(&unit, function).ok();
            kernels.push(ChosenKernel { name, subtarget, interface: interface_of(function), checker, may_be_dropped });
        }
        let functions_may_be_undefined = criteria.has_arguments() || criteria.despite_undefined;
        Ok(Self { unit, kernels, functions_may_be_undefined })
    }

    /// Judges the kernels that `wanted` picks by name.
    pub fn judge<'a>(
        &self,
        code: impl Into<Code<'a>>,
        wanted: impl Fn(&str) -> bool + Sync,
        interrupted: Interrupted,
    ) -> Report {
        self.judge_by(Checks::All, code, wanted, interrupted)
    }

    /// The same by only some of the checks.
    pub fn judge_by<'a>(
        &self,
        checks: Checks,
        code: impl Into<Code<'a>>,
        wanted: impl Fn(&str) -> bool + Sync,
        interrupted: Interrupted,
    ) -> Report {
        let code = code.into();
        let object = match self.load(code) {
            Ok(object) => object,
            Err(why) => return Report::without_kernels(Verdict::Unknown, why),
        };
        let loaded = LoadedCode { code, object, text_only: OnceLock::new() };
        let object = &loaded.object;
        let judge = |kernel: &ChosenKernel| {
            let mut judgement = match checks {
                Checks::Rules => kernel.without_a_run(),
                Checks::All | Checks::Runs => self.run(kernel, &loaded, interrupted),
            };
            if checks != Checks::Runs
                && let Some(inspection) = kernel.inspect(object)
            {
                inspection.add_to(&mut judgement, object);
            }
            judgement
        };
        let is_dropped = |kernel: &ChosenKernel| kernel.may_be_dropped && entry_of(&kernel.name, object).is_none();
        let judged = self.kernels.par_iter().filter(|kernel| wanted(&kernel.name) && !is_dropped(kernel));
        Report::of(judged.map(judge).collect())
    }

    /// Judges a kernel by its runs.
    ///
    /// Where assembled code is wrong, its text is run too. If that is right, the fault is in the encoding.
    fn run<'a>(&'a self, kernel: &ChosenKernel, loaded: &LoadedCode<'a>, interrupted: Interrupted) -> Judgement {
        let LoadedCode { code, object, text_only } = loaded;
        let name = &kernel.name;
        let checker = match &kernel.checker {
            Ok(checker) => checker,
            Err(why) => return Judgement { kernel: Some(name.clone()), ..Judgement::new(Verdict::Unknown, why) },
        };
        let mut judgement = checker.judge(object, code.refusals(), interrupted);
        if let Some(call) = &checker.kernel.call {
            let release = self.unit.release;
            function::conclude(&mut judgement, &checker.kernel, call, release, self.functions_may_be_undefined);
        }
        let is_text_right = || {
            let text = text_only.get_or_init(|| self.load(Code::from(code.text)));
            text.as_ref().is_ok_and(|text| checker.judge(text, &[], interrupted).agrees())
        };
        match code.encoded {
            Some(Encoded::TextOnly(why)) => {
                let assumption = format!("the code is encoded as its text says, which is not checked: {why}");
                judgement.assumptions.insert(assumption);
            }
            Some(Encoded::Assembled(_)) if judgement.verdict == Verdict::Wrong && is_text_right() => {
                blame_encoding(&mut judgement, encoding_fault(object, name, &checker.kernel.subtarget));
            }
            _ => {}
        }
        judgement
    }

    /// What would be found if the `s_nop` or the wait on this line were not there. An error says why that cannot be told.
    pub fn guarded_by(&self, code: Code, line: usize, interrupted: Interrupted) -> Result<Vec<Finding>, String> {
        let mut object = self.load(code)?;
        let reaches = |kernel: &&ChosenKernel| kernel.inspect(&object).is_some_and(|each| each.lines.contains(&line));
        let kernels: Vec<_> = self.kernels.iter().filter(reaches).collect();
        let subtarget = kernels.first().and_then(|kernel| kernel.subtarget).ok_or("no kernel comes to this line")?;
        let position = object.lines.iter().position(|own| own.number == line);
        let inst = position.and_then(|position| object.inst(position, &subtarget, &|_| Some(0)).ok());
        if !inst.is_some_and(|inst| inst.is_wait_or_nop()) {
            return Err("this is no wait and no nop".into());
        }
        let of_rules = found_only_without(line, &mut object, |object| {
            kernels.iter().filter_map(|kernel| kernel.inspect(object)).flat_map(|each| each.findings).collect()
        });
        if !of_rules.is_empty() {
            return Ok(of_rules);
        }
        Ok(found_only_without(line, &mut object, |object| {
            let checkers = kernels.iter().filter_map(|kernel| kernel.checker.as_ref().ok());
            checkers.flat_map(|checker| checker.judge(object, &[], interrupted).findings).collect()
        }))
    }

    /// A checker of earlier stages, for the kernel and the input that a judgement of this code is about.
    pub fn stage_checker<'a>(
        &'a self,
        judgement: &Judgement,
        code: impl Into<Code<'a>>,
    ) -> Result<StageChecker<'a>, String> {
        let kernel = self.kernels.iter().find(|kernel| Some(&kernel.name) == judgement.kernel.as_ref());
        let (kernel, launch) = kernel.zip(judgement.launch.as_ref()).ok_or("no input could be run")?;
        StageChecker::new(kernel.checker.as_ref()?, launch, code.into())
    }

    /// The lines of the code that are likeliest to be at fault for a judgement, in that order.
    pub fn suspects<'a>(
        &'a self,
        judgement: &Judgement,
        code: impl Into<Code<'a>>,
        budget: Budget,
        interrupted: Interrupted,
    ) -> Result<Vec<Suspect>, String> {
        let code = code.into();
        if judgement.broken_rule.is_none() {
            return self.stage_checker(judgement, code)?.suspects(&judgement.findings, budget, interrupted);
        }
        Ok(Suspect::of_findings(&judgement.findings, &self.load(code)?))
    }

    /// Whether some kernel has no defined input. It takes no code to tell.
    pub fn is_undefined(&self) -> bool {
        let may_be = |checker: &&KernelChecker| checker.kernel.call.is_none() || self.functions_may_be_undefined;
        self.checkers().filter(may_be).any(KernelChecker::is_undefined)
    }

    /// Compares `bytes`, which a GPU has left in an argument's buffer, with the IR and with the emulator.
    pub fn reproduce(&self, code: Code, argument: usize, bytes: bytes::Bytes) -> Result<Reproduction, String> {
        let object = self.load(code)?;
        let [only] = &self.kernels[..] else { return Err("name one kernel with --kernel".into()) };
        only.checker.as_ref()?.reproduce(&object, argument, bytes)
    }

    /// How many workgroups of a large launch have been judged, and of how many. It is `None` for any other launch.
    pub fn progress(&self) -> Option<(usize, usize)> {
        let of = |checker: &KernelChecker| {
            (checker.progress.done.load(Ordering::Relaxed), checker.progress.total.load(Ordering::Relaxed))
        };
        self.checkers().map(of).find(|&(_, total)| total > 0)
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// A buffer argument of the first kernel, as the interpreter leaves it on the first input. It fails if that run is
    /// undefined. Tests hold the interpreter to other oracles with this.
    pub fn interpreter_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        let first = self.kernels.first().ok_or("there is no kernel")?;
        first.checker.as_ref()?.interpreter_result(argument)
    }

    /// The processors and wave sizes of the kernels that can be judged, each once.
    pub fn subtargets(&self) -> Vec<Subtarget> {
        let mut subtargets = Vec::<Subtarget>::new();
        for subtarget in self.checkers().map(|checker| checker.kernel.subtarget) {
            if !subtargets.iter().any(|other| other.name == subtarget.name && other.wave_size == subtarget.wave_size) {
                subtargets.push(subtarget);
            }
        }
        subtargets
    }

    fn load<'a>(&'a self, code: Code<'a>) -> Result<CodeObject<'a>, String> {
        code.load(&self.unit.module).map_err(cannot_load)
    }

    fn checkers(&self) -> impl Iterator<Item = &KernelChecker> {
        self.kernels.iter().filter_map(|kernel| kernel.checker.as_ref().ok())
    }
}

impl ChosenKernel {
    fn inspect(&self, object: &CodeObject) -> Option<Inspection> {
        let signature =
            self.checker.as_ref().ok().map(|checker| &checker.kernel).filter(|kernel| kernel.call.is_none());
        let entry = entry_of(&self.name, object)?;
        Some(Inspection::of(object, entry, &self.name, self.subtarget.as_ref()?, self.interface, signature))
    }

    /// A judgement that [agrees](Judgement::agrees) unless a rule is broken.
    fn without_a_run(&self) -> Judgement {
        let judgement = Judgement::new(Verdict::Unknown, "it has not been run");
        Judgement { kernel: Some(self.name.clone()), differs: Some(false), ..judgement }
    }
}

fn blame_encoding(judgement: &mut Judgement, finding: Finding) {
    judgement.is_fault_of_encoding = true;
    judgement.reason += &format!(". {}", finding.text);
    judgement.findings.push(finding);
}

/// What `check` finds once the line of this number is left out, and not before.
fn found_only_without(
    line: usize,
    object: &mut CodeObject,
    check: impl Fn(&CodeObject) -> Vec<Finding>,
) -> Vec<Finding> {
    object.left_out = Some(line);
    let mut findings = check(object);
    object.left_out = None;
    let with_line = check(object);
    findings.retain(|finding| !with_line.contains(finding));
    findings.dedup();
    findings
}

fn interface_of(function: &Function) -> Interface {
    if Convention::of(function).is_ok() {
        Interface::Function
    } else if is_shader(function) && function.result != Type::Void {
        Interface::ShaderPart
    } else {
        Interface::None
    }
}

/// The module with a caller for each function that is to be called, and the positions of those callers in order.
fn add_callers(unit: &Arc<Unit>, selected: &[Selected]) -> (Arc<Unit>, Vec<usize>) {
    let mut extended = Arc::clone(unit);
    let mut callers = Vec::new();
    for Selected { index, call, .. } in selected {
        let Some(Ok(call)) = call else { continue };
        callers.push(caller::add(Arc::make_mut(&mut extended), *index, call));
    }
    (extended, callers)
}

/// The interpreter's program for a subtarget. Kernels share it, so that each callee is lowered only once.
fn shared_program(programs: &mut Vec<Arc<Program>>, unit: &Arc<Unit>, subtarget: Subtarget) -> Arc<Program> {
    if let Some(known) = programs.iter().find(|program| program.subtarget == subtarget) {
        return Arc::clone(known);
    }
    let program = Arc::new(Program::new(Arc::clone(unit), subtarget));
    programs.push(Arc::clone(&program));
    program
}

/// Refuses a kernel that no launch can be made for.
fn within_limits(kernel: Kernel) -> Result<Kernel, String> {
    let sizes = kernel.parameters.iter().map(|parameter| layout::size(&parameter.ty));
    if kernel.parameters.len() > MOST_ARGUMENTS || sizes.fold(0, u64::saturating_add) > MOST_ARGUMENT_BYTES {
        return Err(format!(
            "it is past the limit of {MOST_ARGUMENTS} arguments, or of {MOST_ARGUMENT_BYTES} bytes of them"
        ));
    }
    let required_items = kernel.required_workgroup.map(work_items);
    if required_items.is_some_and(|items| items == 0 || items > kernel.flat_workgroup_size.max.into()) {
        return Err("its reqd_work_group_size is one that no launch can have".into());
    }
    Ok(kernel)
}
