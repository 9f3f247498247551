//! Whole files on generated inputs, compiled for subtargets that they were not written for.

use std::collections::BTreeSet;

use gcndbg_exec::{Judgement, Verdict};
use rayon::prelude::*;

use super::{MODES, Mode, SUBTARGETS, Subject};
use crate::fixtures::generated;
use crate::llvm22::examples;
use crate::support::Kernel;
use crate::tally::Tally;

/// The judgements of the kernels that LLVM emits. Nothing if it fails on the file.
fn judgements(subject: &Subject) -> Option<Vec<Judgement>> {
    let output = subject.compile().ok()?;
    let text = output.text();
    let labels: BTreeSet<_> = gcndbg_passes::gcn::code_lines(&text).map(|line| line.function()).collect();
    Some(subject.checker().judge(&text, |name| labels.contains(name), &|| false).kernels)
}

/// Counts the verdicts on a file in this row, and returns its judgements.
fn judge(subject: &Subject, row: &str, tally: &Tally) -> Vec<Judgement> {
    let Some(judgements) = judgements(subject) else {
        tally.add(row, "files fail in LLVM");
        return Vec::new();
    };
    judgements.iter().for_each(|judgement| tally.add(row, judgement.verdict.name()));
    judgements
}

/// Gives each subtarget a share of the files, and one of the modes.
fn dealt_out(files: &[Kernel]) -> impl ParallelIterator<Item = (&Kernel, &'static str, Mode)> {
    files.par_iter().enumerate().map(|(position, file)| {
        let turn = position % SUBTARGETS.len();
        (file, SUBTARGETS[turn], MODES[turn % MODES.len()])
    })
}

#[test]
fn generated_kernels_are_right_on_generated_inputs() {
    let tally = Tally::default();
    generated().par_iter().for_each(|file| _ = judge(&Subject::of(file), "kernels", &tally));
    assert_eq!(tally.count_of("wrong"), 0, "{tally}");
    insta::assert_snapshot!(tally.to_string());
}

/// Each is a miscompile on its own subtarget, and may be one on others. So each has its own row.
#[test]
fn the_examples_get_verdicts_on_other_subtargets() {
    let tally = Tally::default();
    dealt_out(&examples()).for_each(|(file, cpu, mode)| {
        let name = file.path.parent().unwrap().file_name().unwrap().display();
        judge(&Subject::retargeted(file, cpu, mode), &format!("{name} on {cpu} {mode}"), &tally);
    });
    insta::assert_snapshot!(tally.to_string());
}

mod needs_corpus {
    use super::*;
    use crate::judged::{corpus_with_kernels, corpus_without_triton, is_triton};
    use crate::llvm22::corpus::{CARELESS_INLINE_ASSEMBLY, MISCOMPILED, wrong_kernels};
    use crate::tally::{assert_tally, number_from};

    /// Counts a file's verdicts, and asserts that exactly the known miscompiles are `wrong`.
    fn judge_against_the_known(file: &Kernel, cpu: &str, mode: Mode, tally: &Tally) {
        let judgements = judge(&Subject::retargeted(file, cpu, mode), &format!("{cpu} {mode}"), tally);
        let is_careless = CARELESS_INLINE_ASSEMBLY.iter().any(|careless| file.path.ends_with(careless));
        let is_miscompiled =
            |each: &&Judgement| each.verdict == Verdict::Wrong && !(is_careless && each.broken_rule.is_some());
        let wrong: Vec<_> = judgements.iter().filter(is_miscompiled).collect();
        let found: BTreeSet<_> = wrong.iter().filter_map(|judgement| judgement.kernel.as_deref()).collect();
        let known = wrong_kernels(&file.path, cpu, mode);
        let details: String = wrong.iter().map(ToString::to_string).collect();
        assert_eq!(found, known, "{} {cpu} {mode}\n{details}", file.path.display());
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn each_subtarget_gets_verdicts() {
        let is_large = number_from("GCNDBG_WHOLE_CORPUS").is_some();
        let tally = Tally::default();
        if is_large {
            judge_everything(&tally);
        } else {
            dealt_out(&corpus_without_triton())
                .for_each(|(file, cpu, mode)| judge_against_the_known(file, cpu, mode, &tally));
        }
        assert_tally!(tally, unless is_large);
    }

    /// Each file on each subtarget in each mode, and Triton's on their own too.
    fn judge_everything(tally: &Tally) {
        corpus_with_kernels().par_iter().for_each(|file| {
            for cpu in SUBTARGETS {
                MODES.into_iter().for_each(|mode| judge_against_the_known(file, cpu, mode, tally));
            }
            if is_triton(file) {
                judge(&Subject::of(file), "Triton's, on their own subtarget", tally);
            }
        });
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn each_known_miscompile_is_found() {
        let files = corpus_with_kernels();
        MISCOMPILED.par_iter().for_each(|known| {
            let file = files.iter().find(|file| file.path.ends_with(known.file)).unwrap();
            let (subtargets, modes) = known.found_in[0];
            let subject = Subject::retargeted(file, subtargets[0], modes[0]);
            let output = subject.compile().unwrap();
            let judgement = subject.checker().judge(&output.text(), |name| name == known.kernel, &|| false).worst;
            assert_eq!(judgement.verdict, known.verdict, "{} in {}: {}", known.kernel, known.file, known.why);
        });
    }
}
