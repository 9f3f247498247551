//! How the input is compiled.

use std::collections::BTreeSet;
use std::sync::Arc;

use gcndbg_driver::protocol::{Goal, Target};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome, Worker};
use gcndbg_passes::{Options, Source, Toggles};
use serde::{Deserialize, Serialize};

/// All that decides what LLVM does with the input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub options: Options,
    pub skips: BTreeSet<String>,
}

impl Setup {
    /// The same with nothing turned off, and no workarounds.
    pub fn untoggled(&self) -> Self {
        Self { options: Options { workarounds: Vec::new(), ..self.options.clone() }, skips: BTreeSet::new() }
    }

    pub fn is_toggled(&self) -> bool {
        !self.skips.is_empty() || !self.options.workarounds.is_empty()
    }

    /// Compiles in this thread, without recording.
    pub fn compile(
        &self,
        worker: &Worker,
        source: &Arc<Source>,
        goal: Goal,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let compiler = Compiler::new(worker.clone(), Arc::clone(source), self.options.clone());
        compiler.run(compiler.job(goal, Toggles::skipping(self.skips.clone())), cancel, |_| {})
    }

    /// As in "gfx1030 -O2 SelectionDAG, 1 off". `target` supplies a subtarget that the module chose.
    pub fn label(&self, target: Option<&Target>) -> String {
        let Options { cpu, features, opt_level, global_isel, workarounds, .. } = &self.options;
        let cpu = cpu.as_ref().or(target.map(|target| &target.cpu)).map_or("no subtarget", |cpu| cpu);
        let selector = if *global_isel { "GlobalISel" } else { "SelectionDAG" };
        let off = if self.skips.is_empty() { String::new() } else { format!(", {} off", self.skips.len()) };
        let with = match &workarounds[..] {
            [] => String::new(),
            [only] => format!(", with {only}"),
            several => format!(", with {} workarounds", several.len()),
        };
        let compiler = target.and_then(|target| target.compiler.as_ref()).filter(|_| self.options.llc.is_some());
        let compiler = compiler.map_or(String::new(), |version| format!("llc {version} "));
        format!("{compiler}{} -O{opt_level} {selector}{off}{with}", format!("{cpu} {features}").trim_end())
    }
}
