//! The checks that need no run, beside llc.

use std::path::Path;
use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::Goal;
use gcndbg_exec::{Checks, Criteria};
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{BuiltInJudge, Setup};

use crate::measure::{fastest_of, quiet, run};

/// The seconds that llc takes, and those of reading its code and holding that to the rules.
pub fn measure(module: &Path, cpu: &str) -> [f64; 2] {
    let source = Arc::new(Source::new("k.ll", std::fs::read(module).unwrap()));
    let options = Options { cpu: Some(cpu.into()), ..Options::default() };
    let setup = Setup { options: options.clone(), ..Setup::default() };
    let code = setup.compile(&crate::worker(), &source, Goal::Assembly, &Cancel::default()).unwrap().unwrap();
    let judge = BuiltInJudge::new(crate::worker(), source, options, Criteria::default().into());
    let checker = judge.checker(&Cancel::default()).unwrap();
    let assembly = code.text();
    let llc = || run(quiet("llc-22").arg(format!("-mcpu={cpu}")).arg(module).args(["-o", "-"]));
    let rules = || assert!(!checker.judge_by(Checks::Rules, &assembly, |_| true, &|| false).kernels.is_empty());
    fastest_of([&llc, &rules])
}
