//! The judge at scale: on random kernels, on changed assembly, and on the corpus. Each has a small form that always runs,
//! and a large one whose command is in `docs/check.md`.

mod corpus;
mod generator;
mod mutants;
mod operations;
mod planted;
mod random;
mod stages;

use std::path::Path;
use std::sync::Arc;

use gcndbg_driver::protocol::Goal;
use gcndbg_driver::{Cancel, Compiler, Outcome};
use gcndbg_exec::{Checker, Criteria};
use gcndbg_passes::{Options, Source, Toggles};
use gcndbg_sessions::BuiltInJudge;

use crate::support::worker;

const SUBTARGETS: [&str; 9] =
    ["tahiti", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

/// A module with its options.
struct Subject {
    source: Arc<Source>,
    options: Options,
}

impl Subject {
    fn compile(&self) -> Outcome {
        let compiler = Compiler::new(worker(), Arc::clone(&self.source), self.options.clone());
        compiler.run(compiler.job(Goal::Assembly, Toggles::default()), &Cancel::default(), |_| {}).unwrap()
    }

    fn checker(&self, criteria: Criteria) -> Arc<Checker> {
        BuiltInJudge::new(worker(), Arc::clone(&self.source), self.options.clone(), criteria.into())
            .checker(&Cancel::default())
            .unwrap()
    }

    /// Writes the module and a file that goes with it, and returns them as arguments for `gcndbg check`.
    fn keep(&self, option: &str, name: &str, contents: &str) -> String {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let (module, other) = (folder.join(Path::new(&self.source.name).file_name().unwrap()), folder.join(name));
        std::fs::write(&module, &self.source.bytes).unwrap();
        std::fs::write(&other, contents).unwrap();
        format!("{} {option} {} {}", module.display(), other.display(), self.flags())
    }

    /// As llc takes them.
    fn flags(&self) -> String {
        let Options { cpu, features, opt_level, global_isel, passes, .. } = &self.options;
        let features = if features.is_empty() { String::new() } else { format!(" -mattr={features}") };
        let passes = passes.as_ref().map_or(String::new(), |passes| format!(" -passes='{passes}'"));
        format!(
            "-mcpu={}{features}{passes} -O{opt_level}{}",
            cpu.as_deref().unwrap(),
            if *global_isel { " -global-isel" } else { "" }
        )
    }
}

/// A count from the environment, for the large form.
fn count_from(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|count| count.parse().unwrap())
}
