//! The judge: holds assembly to the IR that it is meant to be.

mod compare;
mod examiner;
mod report;
mod trial;

use std::sync::Arc;

use gcndbg_passes::Name;
use gcndbg_passes::ir::Unit;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use examiner::{Examiner, Version};
pub use report::{GcnLine, Judgement, Mismatch, Report, Verdict};

use self::trial::Trial;
use crate::dispatch::MOST_ARGUMENTS;
use crate::gcn::Image;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::layout;
use crate::reference::Program;

const MOST_ARGUMENT_BYTES: u64 = 1 << 20;

/// What to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// Without one, inputs are generated.
    pub launch: Option<Launch>,
    /// Without one, the launch's kernel is judged, or else all.
    pub kernel: Option<String>,
    pub seed: u64,
    /// For one run of the reference, where a step is one operation of a wave.
    pub step_limit: u64,
    /// Whether a bisection goes by the differences even where the program is undefined.
    pub despite_undefined: bool,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { launch: None, kernel: None, seed: 0, step_limit: 20_000_000, despite_undefined: false }
    }
}

/// Asked between inputs.
pub type Interrupted<'a> = &'a (dyn Fn() -> bool + Sync);

/// It can judge any number of assemblies, and runs the reference only once for each input.
pub struct Checker {
    unit: Arc<Unit>,
    /// Each kernel, or why it cannot be judged.
    trials: Vec<(Name, Result<Trial, String>)>,
}

impl Checker {
    /// Fails if the criteria do not fit the module.
    pub fn new(unit: Arc<Unit>, criteria: &Criteria) -> Result<Self, String> {
        let mut programs: Vec<Arc<Program>> = Vec::new();
        let mut trials = Vec::new();
        for index in chosen_kernels(&unit, criteria)? {
            let name = unit.module.functions[index].name.clone();
            let trial = match Kernel::new(&unit, index).and_then(within_limits) {
                Ok(kernel) => {
                    let fitted = criteria.launch.as_ref().map(|launch| launch.fitted(&kernel)).transpose();
                    let template = fitted.map_err(|why| format!("the launch does not fit @{name}: {why}"))?;
                    let program =
                        programs.iter().find(|program| program.chip == kernel.chip).cloned().unwrap_or_else(|| {
                            programs.push(Arc::new(Program::new(Arc::clone(&unit), kernel.chip)));
                            Arc::clone(&programs[programs.len() - 1])
                        });
                    Ok(Trial::new(program, kernel, template, criteria))
                }
                Err(why) => Err(why),
            };
            trials.push((name, trial));
        }
        Ok(Self { unit, trials })
    }

    /// For the input that a judgement of this assembly is about.
    pub fn examiner<'a>(&'a self, judgement: &Judgement, assembly: &'a str) -> Result<Examiner<'a>, String> {
        let trial = self.trials.iter().find(|(name, _)| Some(name) == judgement.kernel.as_ref());
        let (trial, launch) = trial.zip(judgement.launch.as_ref()).ok_or("no input could be run")?;
        Examiner::new(trial.1.as_ref()?, launch, assembly)
    }

    /// Whether some kernel has no defined input. It takes no code to tell.
    pub fn is_undefined(&self) -> bool {
        self.trials.iter().filter_map(|(_, trial)| trial.as_ref().ok()).any(Trial::is_undefined)
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The first kernel's buffer argument as the reference leaves it on the first input, unless that run is undefined.
    pub fn reference_result(&self, argument: usize) -> Result<Vec<u8>, String> {
        self.trials.first().ok_or("there is no kernel")?.1.as_ref()?.reference_result(argument)
    }

    /// Judges the kernels that `wanted` picks by name.
    pub fn judge(&self, assembly: &str, wanted: impl Fn(&str) -> bool + Sync, interrupted: Interrupted) -> Report {
        let image = match Image::load(assembly, &self.unit.module) {
            Ok(image) => image,
            Err(what) => return Report::without_kernels(Verdict::Unknown, format!("gcndbg cannot load {what}")),
        };
        let judge = |(name, trial): &(Name, Result<Trial, String>)| match trial {
            Ok(trial) => trial.judge(&image, interrupted),
            Err(why) => Judgement { kernel: Some(name.clone()), ..Judgement::new(Verdict::Unknown, why) },
        };
        Report::of(self.trials.par_iter().filter(|(name, _)| wanted(name)).map(judge).collect())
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
    if required.is_some_and(|items| !(1..=kernel.workgroup_sizes.1.into()).contains(&items)) {
        return Err("its reqd_work_group_size is one that no launch can have".into());
    }
    Ok(kernel)
}

fn chosen_kernels(unit: &Unit, criteria: &Criteria) -> Result<Vec<usize>, String> {
    let functions = &unit.module.functions;
    let kernels: Vec<_> = (0..functions.len()).filter(|&index| functions[index].is_kernel()).collect();
    let launched = criteria.launch.as_ref().and_then(|launch| launch.kernel.as_deref());
    let Some(name) = criteria.kernel.as_deref().or(launched).map(|name| name.trim_start_matches('@')) else {
        return match (&criteria.launch, &kernels[..]) {
            (Some(_), [first, _, ..]) => Err(format!(
                "the module has {} kernels: name one in the launch file, as in kernel = {:?}",
                kernels.len(),
                functions[*first].name
            )),
            _ => Ok(kernels),
        };
    };
    match kernels.into_iter().min_by_key(|&index| strsim::damerau_levenshtein(&functions[index].name, name)) {
        Some(index) if functions[index].name == name => Ok(vec![index]),
        Some(index) => Err(format!("the module has no kernel {name}: the nearest is {}", functions[index].name)),
        None => Err(format!("the module has no kernel {name}, nor any other")),
    }
}
