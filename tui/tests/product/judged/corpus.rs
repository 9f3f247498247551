//! The corpus's compute kernels, on generated inputs.

use std::collections::{BTreeMap, BTreeSet};

use gcndbg_exec::{Criteria, Judgement, Verdict};
use rayon::prelude::*;

use super::{SUBTARGETS, Subject};
use crate::support::{Kernel, corpus};

pub const MODES: [(u8, bool); 4] = [(0, false), (2, false), (0, true), (2, true)];

/// The files with a kernel that LLVM 22 miscompiles. `docs/check.md` says how.
const MISCOMPILED: [&str; 6] = [
    "llvm.amdgcn.fcmp.ll",
    "fp_to_uint.ll",
    "vector_shuffle.packed.ll",
    "mul_int24.ll",
    "scalar_to_vector.ll",
    "llvm.round.ll",
];

pub fn files_with_kernels() -> Vec<Kernel> {
    corpus().into_iter().filter(|file| std::fs::read_to_string(&file.path).unwrap().contains("amdgpu_kernel")).collect()
}

pub fn is_triton(file: &Kernel) -> bool {
    file.path.extension().is_some_and(|extension| extension == "llir")
}

/// For another subtarget, with that subtarget's own wave size.
pub fn retargeted(file: &Kernel, cpu: &str, (opt_level, global_isel): (u8, bool)) -> Subject {
    let (source, mut options) = file.source_and_options();
    options.choose_subtarget(cpu.into());
    if options.features.contains("wavefrontsize") {
        options.features.clear();
    }
    (options.opt_level, options.global_isel) = (opt_level, global_isel);
    Subject { source, options }
}

/// Of the kernels that LLVM compiles.
fn judgements(subject: &Subject) -> Vec<Judgement> {
    let Ok(output) = subject.compile() else { return Vec::new() };
    let (text, checker) = (output.text(), subject.checker(Criteria::default()));
    let labels: BTreeSet<_> = gcndbg_passes::gcn::code_lines(&text).map(|line| line.function()).collect();
    checker.judge(&text, |name| labels.contains(name), &|| false).kernels
}

/// Returns the share of the defined kernels that got `right` or `wrong`, in percent, and how many there were.
fn share(files: &[Kernel], cpu: &str, mode: (u8, bool)) -> (f64, usize) {
    let judge = |file| {
        let subject = retargeted(file, cpu, mode);
        let judgements = judgements(&subject);
        for wrong in judgements.iter().filter(|judgement| judgement.verdict == Verdict::Wrong) {
            let is_known = MISCOMPILED.iter().any(|name| subject.source.name.ends_with(name));
            assert!(is_known, "{} {}\n{wrong}", subject.source.name, subject.flags());
        }
        judgements
    };
    let mut tally = BTreeMap::new();
    files
        .par_iter()
        .flat_map_iter(judge)
        .collect::<Vec<_>>()
        .iter()
        .for_each(|judgement| *tally.entry(judgement.verdict).or_insert(0) += 1);
    let [right, wrong, unknown] =
        [Verdict::Right, Verdict::Wrong, Verdict::Unknown].map(|verdict| tally.get(&verdict).copied().unwrap_or(0));
    (100.0 * (right + wrong) as f64 / (right + wrong + unknown) as f64, right + wrong + unknown)
}

#[test]
fn each_subtarget_gets_verdicts_on_a_part_of_the_corpus() {
    let files: Vec<_> = files_with_kernels().into_iter().filter(|file| !is_triton(file)).collect();
    let (mut decided, mut all) = (0.0, 0);
    for (index, cpu) in SUBTARGETS.into_iter().enumerate().filter(|_| !files.is_empty()) {
        let part: Vec<_> = files.iter().skip(index).step_by(SUBTARGETS.len()).cloned().collect();
        let (share, count) = share(&part, cpu, MODES[index % MODES.len()]);
        (decided, all) = (decided + share * count as f64, all + count);
    }
    assert!(decided >= 90.0 * all as f64, "{} of {all}", decided / 100.0);
}

#[test]
#[ignore = "it takes many minutes"]
fn corpus_table() {
    let files = files_with_kernels();
    println!("| Subtarget | -O0 | -O2 | GlobalISel -O0 | GlobalISel -O2 |\n|---|--:|--:|--:|--:|");
    let mut least = 100.0_f64;
    for cpu in SUBTARGETS {
        let shares = MODES.map(|mode| share(&files, cpu, mode));
        println!("| {cpu} | {} |", shares.map(|(share, count)| format!("{share:.1}% of {count}")).join(" | "));
        least = shares.iter().fold(least, |least, (share, _)| least.min(*share));
    }
    let triton = files.iter().filter(|file| is_triton(file)).map(Kernel::source_and_options);
    let verdicts: Vec<_> = triton.flat_map(|(source, options)| judgements(&Subject { source, options })).collect();
    verdicts.iter().for_each(|judgement| println!("{}", judgement.headline()));
    assert!(least >= 90.0 && verdicts.iter().filter(|judgement| judgement.verdict == Verdict::Right).count() >= 10);
}
