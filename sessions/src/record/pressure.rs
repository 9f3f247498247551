//! The register pressure after each machine pass.

use std::collections::HashMap;

use gcndbg_driver::Cancel;
use gcndbg_passes::listing::{Listing, Liveness, Pressure};
use gcndbg_passes::{StepIndex, StepKind, StepRef};

use crate::Recording;

#[derive(Debug, Clone, Copy)]
pub struct PassPressure {
    pub step: StepIndex,
    /// The most in each file, at any line.
    pub peak: Pressure,
    /// How many lines spill or reload.
    pub spills: usize,
}

impl Recording {
    /// For each machine pass of one function or of all, in order. A pass is left out while the function has no machine
    /// instructions, or registers without a bank. It compiles again, to print the passes.
    pub fn pressure_by_pass(&self, function: Option<&str>, cancel: &Cancel) -> Result<Vec<PassPressure>, String> {
        let is_wanted = |step: &StepRef| {
            step.kind() == StepKind::MachinePass
                && step.function().is_some_and(|own| function.is_none_or(|one| one == own))
        };
        let passes = || self.compilation.steps().filter(is_wanted);
        let mut measured = HashMap::new();
        self.inspector().after_each(passes().filter(|pass| pass.ending().changed), cancel, |pass, snapshot| {
            // The last pass frees the machine function, which is no change.
            if snapshot.machine {
                measured.insert(pass.index, measure(pass.index, &Listing::from(&snapshot)));
            }
        })?;
        let mut latest = HashMap::new();
        let of_pass = |pass: StepRef| {
            let latest: &mut Option<PassPressure> = latest.entry(pass.function().map(String::from)).or_default();
            *latest = measured.remove(&pass.index).unwrap_or(*latest);
            Some(PassPressure { step: pass.index, ..(*latest)? })
        };
        Ok(passes().filter(|pass| !pass.ending().failed).filter_map(of_pass).collect())
    }
}

fn measure(step: StepIndex, listing: &Listing) -> Option<PassPressure> {
    let cfg = listing.cfgs().pop()?;
    Some(PassPressure { step, peak: Liveness::new(listing, &cfg).ok()?.peak(), spills: listing.spills(&cfg).len() })
}
