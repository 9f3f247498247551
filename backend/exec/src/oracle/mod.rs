//! The judge: holds assembly to the IR that it is meant to be.

mod code;
mod compare;
mod examiner;
mod inputs;
mod report;
mod trial;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gcndbg_isa::{Encoded, Subtarget};
use gcndbg_passes::ir::Unit;
use gcndbg_passes::{Name, names};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use code::Code;
pub use examiner::{StageChecker, Version};
pub use report::{GcnLine, Judgement, Mismatch, Report, Verdict};

use self::trial::KernelChecker;
use crate::interpreter::Program;
use crate::layout;
use crate::runtime::dispatch::MOST_ARGUMENTS;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::LaunchPlan;

const MOST_ARGUMENT_BYTES: u64 = 1 << 20;

/// What to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// What it leaves out is generated.
    pub launch: Option<LaunchPlan>,
    /// These hold where the launch gives none.
    pub front_end: FrontEndSizes,
    /// Without one, the launch's kernel is judged, or else all.
    pub kernel: Option<String>,
    pub seed: u64,
    /// For one run of the reference, where a step is one operation of a wave.
    pub step_limit: u64,
    /// Whether a bisection goes by the differences even where the program is undefined.
    pub despite_undefined: bool,
}

/// The sizes with which a front end launches its kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FrontEndSizes {
    pub workgroup: Option<[u32; 3]>,
    /// Bytes of dynamic LDS.
    pub lds: Option<u32>,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            launch: None,
            front_end: FrontEndSizes::default(),
            kernel: None,
            seed: 0,
            step_limit: 20_000_000,
            despite_undefined: false,
        }
    }
}

impl Criteria {
    /// Whether the user has given the kernel's arguments.
    pub fn has_arguments(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| !launch.arguments.is_empty())
    }

    fn plan(&self) -> LaunchPlan {
        let mut plan = self.launch.clone().unwrap_or_default();
        plan.workgroup = plan.workgroup.or(self.front_end.workgroup);
        plan.lds = plan.lds.or(self.front_end.lds);
        plan
    }
}

/// Asked between inputs.
pub type Interrupted<'a> = &'a (dyn Fn() -> bool + Sync);

/// It can judge any number of assemblies, and runs the reference only once for each input.
pub struct ModuleChecker {
    unit: Arc<Unit>,
    /// Each kernel, or why it cannot be judged.
    trials: Vec<(Name, Result<KernelChecker, String>)>,
}

impl ModuleChecker {
    /// Fails if the criteria do not fit the module. `time_limit` is for the verdict on one kernel.
    pub fn new(unit: Arc<Unit>, criteria: &Criteria, time_limit: Duration) -> Result<Self, String> {
        let mut programs: Vec<Arc<Program>> = Vec::new();
        let mut trials = Vec::new();
        for index in chosen_kernels(&unit, criteria)? {
            let name = unit.module.functions[index].name.clone();
            let trial = match Kernel::new(&unit, index).and_then(within_limits) {
                Ok(kernel) => {
                    let misfit = |why| format!("the launch does not fit {}: {why}", names::readable(&name));
                    let plan = criteria.plan().fitted(&kernel).map_err(misfit)?;
                    let program =
                        programs.iter().find(|program| program.subtarget == kernel.subtarget).cloned().unwrap_or_else(
                            || {
                                programs.push(Arc::new(Program::new(Arc::clone(&unit), kernel.subtarget)));
                                Arc::clone(&programs[programs.len() - 1])
                            },
                        );
                    Ok(KernelChecker::new(program, kernel, plan, criteria, time_limit))
                }
                Err(why) => Err(why),
            };
            trials.push((name, trial));
        }
        Ok(Self { unit, trials })
    }

    /// For the input that a judgement of this assembly is about.
    pub fn stage_checker<'a>(
        &'a self,
        judgement: &Judgement,
        code: impl Into<Code<'a>>,
    ) -> Result<StageChecker<'a>, String> {
        let trial = self.trials.iter().find(|(name, _)| Some(name) == judgement.kernel.as_ref());
        let (trial, launch) = trial.zip(judgement.launch.as_ref()).ok_or("no input could be run")?;
        StageChecker::new(trial.1.as_ref()?, launch, code.into())
    }

    /// Whether some kernel has no defined input. It takes no code to tell.
    pub fn is_undefined(&self) -> bool {
        self.trials.iter().filter_map(|(_, trial)| trial.as_ref().ok()).any(KernelChecker::is_undefined)
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The first kernel's buffer argument as the reference leaves it on the first input, unless that run is undefined.
    pub fn interpreter_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        self.trials.first().ok_or("there is no kernel")?.1.as_ref()?.interpreter_result(argument)
    }

    /// Judges the kernels that `wanted` picks by name.
    pub fn judge<'a>(
        &self,
        code: impl Into<Code<'a>>,
        wanted: impl Fn(&str) -> bool + Sync,
        interrupted: Interrupted,
    ) -> Report {
        let code = code.into();
        let object = match code.load(&self.unit.module) {
            Ok(object) => object,
            Err(what) => return Report::without_kernels(Verdict::Unknown, format!("gcndbg cannot load {what}")),
        };
        let text_only = OnceLock::new();
        let judge = |(name, trial): &(Name, Result<KernelChecker, String>)| {
            let trial = match trial {
                Ok(trial) => trial,
                Err(why) => return Judgement { kernel: Some(name.clone()), ..Judgement::new(Verdict::Unknown, why) },
            };
            let mut judgement = trial.judge(&object, code.refusals(), interrupted);
            match code.encoded {
                Some(Encoded::TextOnly(why)) => {
                    judgement
                        .assumptions
                        .insert(format!("the code is encoded as its text says, which is not checked: {why}"));
                }
                Some(Encoded::Assembled(_)) if judgement.verdict == Verdict::Wrong => {
                    let text_only = text_only.get_or_init(|| Code::from(code.text).load(&self.unit.module));
                    if text_only
                        .as_ref()
                        .is_ok_and(|text| trial.judge(text, &[], interrupted).verdict == Verdict::Right)
                    {
                        judgement.is_fault_of_encoding = true;
                        judgement.reason += &code::encoding_fault(&object, name, &trial.kernel.subtarget);
                    }
                }
                _ => {}
            }
            judgement
        };
        Report::of(self.trials.par_iter().filter(|(name, _)| wanted(name)).map(judge).collect())
    }

    /// The processors and wave sizes of the kernels that can be judged, each once.
    pub fn subtargets(&self) -> Vec<Subtarget> {
        let mut subtargets = Vec::<Subtarget>::new();
        for KernelChecker { kernel: Kernel { subtarget, .. }, .. } in
            self.trials.iter().filter_map(|(_, trial)| trial.as_ref().ok())
        {
            if !subtargets.iter().any(|other| other.name == subtarget.name && other.wave_size == subtarget.wave_size) {
                subtargets.push(*subtarget);
            }
        }
        subtargets
    }
}

fn within_limits(kernel: Kernel) -> Result<Kernel, String> {
    let sizes = kernel.parameters.iter().map(|parameter| layout::size(&parameter.ty));
    if kernel.parameters.len() > MOST_ARGUMENTS || sizes.fold(0, u64::saturating_add) > MOST_ARGUMENT_BYTES {
        return Err(format!(
            "it is past the limit of {MOST_ARGUMENTS} arguments, or of {MOST_ARGUMENT_BYTES} bytes of them"
        ));
    }
    let required =
        kernel.required_workgroup.map(|sizes| sizes.iter().map(|&size| u64::from(size.min(1 << 16))).product::<u64>());
    if required.is_some_and(|items| !(1..=kernel.flat_workgroup_size.max.into()).contains(&items)) {
        return Err("its reqd_work_group_size is one that no launch can have".into());
    }
    Ok(kernel)
}

fn chosen_kernels(unit: &Unit, criteria: &Criteria) -> Result<Vec<usize>, String> {
    let functions = &unit.module.functions;
    let kernels: Vec<_> = (0..functions.len()).filter(|&index| functions[index].is_kernel()).collect();
    let launched = criteria.launch.as_ref().and_then(|launch| launch.kernel.as_deref());
    let name_of = |index: usize| functions[index].name.as_str();
    let chosen = match criteria.kernel.as_deref().or(launched) {
        None => kernels,
        Some(wanted) => {
            let all: Vec<_> = kernels.iter().map(|&index| name_of(index)).collect();
            let found = names::select(&all, wanted).map_err(|why| format!("the module has {why}"))?;
            found.into_iter().map(|position| kernels[position]).collect()
        }
    };
    match chosen[..] {
        [first, _, ..] if criteria.has_arguments() => Err(format!(
            "the launch's arguments are for one of {} kernels: name it in the launch file, as in kernel = {:?}",
            chosen.len(),
            names::readable(name_of(first)).trim_start_matches('@')
        )),
        _ => Ok(chosen),
    }
}
