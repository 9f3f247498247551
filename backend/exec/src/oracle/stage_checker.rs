//! Runs a kernel as it stood at any moment of its compilation, on one input.

use std::cell::RefCell;
use std::sync::Arc;

use gcndbg_isa::CodeObject;
use gcndbg_passes::ir::{Module, Unit};
use rustc_hash::FxHashSet;

use super::Code;
use super::compare::compare;
use super::kernel_checker::{DIRTS, KernelChecker, Outcome, not_modelled};
use super::report::{Judgement, Verdict};
use crate::emulator::{Conditions, Emulator, LoadedKernel, Memory};
use crate::interpreter::shadow::{LITERAL, Shadow};
use crate::interpreter::{self, Expected, NoSupply, Program, Work};
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Launch};
use crate::runtime::stop::Stop;
use crate::stages::{StagedCode, StagedFunction, UndefPolicy};
use crate::trace::{Trace, TraceRecord};

/// The backend may widen a load by this much past the end of a buffer.
const WIDENING: i64 = 64;

pub struct StageChecker<'a> {
    trial: &'a KernelChecker,
    code: CodeObject<'a>,
    expected: Expected,
    /// The one on which the final code fails, if it does.
    dirt: u64,
    /// The functions that the final code has entered.
    entered: FxHashSet<&'a str>,
}

#[derive(Clone)]
pub enum Version {
    Ir(Arc<Module>),
    /// The final code, with these functions as they stood earlier.
    Code(Vec<StagedFunction>),
}

impl<'a> StageChecker<'a> {
    pub(super) fn new(trial: &'a KernelChecker, launch: &Launch, code: Code<'a>) -> Result<Self, String> {
        let (program, launch) = (&*trial.program, launch.fitted(&trial.kernel)?);
        let expected = interpreter::run(
            program,
            &trial.kernel,
            &launch,
            &mut NoSupply,
            Work { steps: trial.step_limit, effort: u64::MAX, deadline: trial.deadline() },
        );
        let code = code.load(&program.unit.module).map_err(|error| error.to_string())?;
        let mut examiner = Self { trial, code, expected, dirt: 0, entered: FxHashSet::default() };
        let loaded = examiner.loaded()?;
        let emulator = Emulator::new(&loaded);
        let dirt = (0..DIRTS).find(|&dirt| matches!(examiner.run_once(&emulator, None, dirt), Outcome::Differs(..)));
        let starts: FxHashSet<_> = emulator.entered_functions().into_iter().map(|lines| lines.start).collect();
        let entered = examiner.code.functions.iter().filter(|(start, _)| starts.contains(start));
        let entered = entered.map(|(_, name)| *name).collect();
        examiner.entered = entered;
        examiner.dirt = dirt.unwrap_or(0);
        Ok(examiner)
    }

    pub fn kernel(&self) -> &str {
        &self.trial.kernel.name
    }

    pub fn is_another_kernel(&self, function: &str) -> bool {
        let program = &self.trial.program;
        let index = program.symbol(function).ok().and_then(|symbol| symbol.function);
        index.is_some_and(|index| index != self.trial.kernel.index && program.function(index).is_kernel())
    }

    pub fn has_entered(&self, function: &str) -> bool {
        self.entered.contains(function)
    }

    /// `right`, `wrong` or `unknown`. An adversarial run also spoils what a version leaves open in ways that LLVM's later steps
    /// may rely on: poison, the high half of a 16-bit value, and the order of nodes.
    pub fn judge(&self, version: &Version, undef_policy: UndefPolicy) -> Judgement {
        let outcome = self.loaded().and_then(|mut loaded| match version {
            Version::Ir(module) => self.compare_ir(&loaded, &self.run_ir(module, None)?, undef_policy),
            Version::Code(functions) => {
                let staged_code = StagedCode::new(&mut loaded, &self.trial.program, functions, undef_policy, false);
                let emulator = Emulator::new(&loaded);
                let mut outcomes = [self.dirt, self.dirt ^ 1]
                    .into_iter()
                    .map(|dirt| self.run_once(&emulator, Some(&staged_code), dirt));
                Ok(outcomes.find(|outcome| !matches!(outcome, Outcome::Same)).unwrap_or(Outcome::Same))
            }
        });
        match outcome {
            Ok(Outcome::Same) => Judgement::new(Verdict::Right, ""),
            Ok(Outcome::Differs(comparison, fault)) => {
                let reason = fault.unwrap_or_else(|| comparison.summary());
                Judgement {
                    mismatches: comparison.mismatches,
                    mismatch_count: comparison.mismatch_count,
                    ..Judgement::new(Verdict::Wrong, reason)
                }
            }
            Ok(Outcome::Undecided(why) | Outcome::Unmodelled(why)) | Err(why) => Judgement::new(Verdict::Unknown, why),
        }
    }

    /// What the work-item at these coordinates sees, in order.
    pub fn watch(
        &self,
        version: &Version,
        work_item: &[u32],
        undef_policy: UndefPolicy,
    ) -> Result<Vec<TraceRecord>, String> {
        let watched = Some(WorkItem::at(work_item, &self.expected.launch).ok_or("the launch has no such work-item")?);
        match version {
            Version::Ir(module) => Ok(self.run_ir(module, watched)?.trace),
            Version::Code(functions) => {
                let mut loaded = self.loaded()?;
                let staged_code = StagedCode::new(&mut loaded, &self.trial.program, functions, undef_policy, true);
                let conditions = self.trial.conditions(&self.expected, self.dirt);
                // Noting an instruction's operands and its results takes two more steps.
                let conditions = Conditions { step_limit: conditions.step_limit.saturating_mul(3), ..conditions };
                let watch = RefCell::new(Trace { item: watched, records: Vec::new() });
                let emulator = Emulator::new(&loaded);
                staged_code.run(&emulator, &self.expected.launch, conditions, &mut [&mut &watch], &watch);
                Ok(watch.take().records)
            }
        }
    }

    fn loaded(&self) -> Result<LoadedKernel<'_>, String> {
        LoadedKernel::new(&self.code, &self.trial.kernel).map_err(|error| error.to_string())
    }

    fn run_once(&self, emulator: &Emulator, staged_code: Option<&StagedCode>, dirt: u64) -> Outcome {
        let conditions = self.trial.conditions(&self.expected, dirt);
        self.trial.run_once(emulator, staged_code, &self.expected, conditions, &mut Judgement::new(Verdict::Right, ""))
    }

    fn run_ir(&self, module: &Module, watched: Option<WorkItem>) -> Result<Expected, String> {
        let (original, own) = (&self.trial.program.unit, &self.trial.kernel);
        let index =
            module.functions.iter().position(|function| function.name == own.name).ok_or("the kernel is gone")?;
        let (triple, subtargets) = (original.triple.clone(), original.subtargets.clone());
        let unit = Arc::new(Unit { module: module.clone(), triple, subtargets, ..**original });
        let mut kernel = Kernel::new(&unit, index)?;
        kernel.buffer_align = own.buffer_align;
        if !kernel
            .parameters
            .iter()
            .map(|each| (&each.ty, each.offset))
            .eq(own.parameters.iter().map(|each| (&each.ty, each.offset)))
        {
            return Err("the kernel's parameters have changed".into());
        }
        let mut program = Program::new(unit, own.subtarget);
        program.watched = watched;
        let mut launch = self.expected.launch.clone();
        let buffers = launch
            .arguments
            .iter_mut()
            .filter_map(|argument| if let Argument::Buffer(buffer) = argument { Some(buffer) } else { None });
        buffers
            .chain(&mut launch.heap)
            .for_each(|buffer| (buffer.start, buffer.end) = (buffer.start - WIDENING, buffer.end + WIDENING));
        let limit = Work {
            steps: self.expected.spent.steps.saturating_mul(100).saturating_add(1 << 16),
            effort: u64::MAX,
            deadline: self.trial.deadline(),
        };
        Ok(interpreter::run(&program, &kernel, &launch, &mut NoSupply, limit))
    }

    fn compare_ir(&self, loaded: &LoadedKernel, run: &Expected, undef_policy: UndefPolicy) -> Result<Outcome, String> {
        let fault = |what| Ok(Outcome::Differs(Default::default(), Some(what)));
        match &run.stop {
            Some(Stop::Unmodelled { what }) => return Err(not_modelled(what)),
            Some(Stop::Invalid(why)) => return Err(why.clone()),
            Some(Stop::Limit(limit)) => return Err(format!("the IR has not ended at the limit of {limit}")),
            Some(Stop::Trap { at: place } | Stop::Fault(place)) => return fault(format!("it traps at {place}")),
            None => {}
        }
        let mut memory = Memory::new(loaded, &self.expected.launch, 0);
        for (place, pages) in
            run.results.iter().filter(|(place, _)| self.expected.results.iter().any(|(own, _)| own == place))
        {
            for (offset, stored) in pages
                .iter()
                .flat_map(|(start, page)| (start..).zip(page))
                .filter_map(|(offset, stored)| Some((offset, (*stored)?)))
            {
                let shadow = Shadow::of_tag(stored.tag, 0);
                let (open, reason) = shadow.open_bits();
                let spoils = undef_policy == UndefPolicy::Adversarial
                    && (reason.allows_any() || shadow.cause() == Some(LITERAL));
                if memory.put(place, offset, stored.value ^ if spoils { open as u8 } else { 0 }).is_none()
                    && !matches!(place, Allocation::Variable(_))
                {
                    return fault(format!(
                        "it stores at offset {offset} of {}, which is out of bounds",
                        crate::text::allocation(place)
                    ));
                }
            }
        }
        let comparison = compare(&self.trial.program, loaded, &self.expected, &memory);
        Ok(match comparison.undecided.clone() {
            _ if comparison.mismatch_count > 0 => Outcome::Differs(comparison, run.undefined.clone()),
            Some(why) => Outcome::Undecided(why),
            None => Outcome::Same,
        })
    }
}
