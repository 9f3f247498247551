//! Random kernels: the interpreter against `lli-22` on the host, and the emulator against the interpreter.

use std::process::Command;

use gcndbg_exec::Verdict;
use gcndbg_generator::random::{FIRST_CROWDED_SEED, RandomKernel};
use rayon::prelude::*;

use super::Subject;
use crate::tally::{Tally, assert_tally, number_from};

const DIFFERS: &str = "differ from lli";

fn result_on_the_host(seed: u64) -> Vec<u8> {
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    std::fs::write(&file, RandomKernel::new(seed).for_host()).unwrap();
    let output = Command::new("lli-22").args(["-O0", "-jit-kind=mcjit"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "seed {seed}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// What comes of one seed. For anything but agreement, it keeps the kernel and prints the details.
fn outcome(seed: u64) -> &'static str {
    let mut subject = Subject::random(seed);
    subject.options.llc = std::env::var("GCNDBG_LLC").ok();
    let tell = |outcome: &'static str, details: &str| {
        let launch = subject.launch.as_ref().unwrap().to_string();
        println!("{outcome}: {}\n  {details}", subject.keep("--launch", &format!("{seed}.toml"), &launch));
        outcome
    };
    if subject.options.llc.is_some() && !subject.is_accepted() {
        return "are refused";
    }
    let checker = subject.checker();
    // Argument 1 is the output of the part that the host runs too.
    let ours = checker.interpreter_result(1);
    let hosts = result_on_the_host(seed);
    if ours.as_ref() != Ok(&hosts) {
        let first = ours.map(|ours| ours.iter().zip(&hosts).position(|(a, b)| a != b));
        return tell(DIFFERS, &format!("the first offset is {first:?}"));
    }
    let Ok(output) = subject.compile() else { return "fail in LLVM" };
    let judgement = checker.judge(&output.text(), |_| true, &|| false).worst;
    match judgement.verdict {
        Verdict::Right => "right",
        Verdict::Wrong if judgement.differs == Some(false) => tell("break a rule of timing", &judgement.reason),
        verdict => tell(verdict.name(), &judgement.reason),
    }
}

#[test]
fn random_kernels() {
    let first = number_from("GCNDBG_FIRST_KERNEL");
    let count = number_from("GCNDBG_KERNELS");
    let is_large = first.is_some() || count.is_some();
    let first = first.unwrap_or(0);
    let tally = Tally::default();
    (first..first + count.unwrap_or(90)).into_par_iter().for_each(|seed| tally.add("kernels", outcome(seed)));
    if !is_large {
        let crowded = FIRST_CROWDED_SEED..FIRST_CROWDED_SEED + 18;
        crowded.into_par_iter().for_each(|seed| tally.add("crowded kernels", outcome(seed)));
    }
    assert_eq!(tally.count_of(DIFFERS) + tally.count_of("undefined"), 0, "{tally}");
    // Among many kernels, some are wrong through LLVM's own fault. Those are printed, for `gcndbg blame` to look at.
    assert!(is_large || tally.count_of("wrong") == 0, "{tally}");
    assert_tally!(tally, unless is_large);
}
