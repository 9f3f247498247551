//! The stages of other compilers can be run, and are right where their code is.
//!
//! `GCNDBG_LLC` names one compiler to take in place of a test's own, and asks for the large form.

use gcndbg_generator::random::FIRST_CROWDED_SEED;
use rayon::prelude::*;

use super::stages::{Sample, assert_none_wrong, run_stages};
use super::{MODES, Subject};
use crate::llvm22::examples;
use crate::support::Kernel;
use crate::tally::{Tally, assert_tally, number_from};

/// The subtargets that every release from 15 on has.
const SUBTARGETS: [&str; 6] = ["tahiti", "gfx803", "gfx900", "gfx90a", "gfx1030", "gfx1100"];

/// Runs a sample of the stages of each subject, and gives their tally.
fn tally_of(subjects: impl Iterator<Item = Subject> + Send, sample: Sample) -> Tally {
    let tally = Tally::default();
    subjects.zip(0..).par_bridge().for_each(|(subject, seed)| run_stages(&subject, sample, seed, &tally));
    assert_none_wrong(&tally);
    tally
}

/// The same for each compiler, or for the one in the environment.
fn tallies<Subjects: Iterator<Item = Subject> + Send>(
    compilers: &[&str],
    sample: Sample,
    subjects: impl Fn() -> Subjects,
) -> String {
    let asked = std::env::var("GCNDBG_LLC").ok();
    let compilers = asked.as_deref().map_or(compilers.to_vec(), |llc| vec![llc]);
    let of = |llc: &str| format!("{llc}\n{}", tally_of(subjects().map(|subject| subject.by(llc)), sample));
    compilers.into_iter().map(of).collect()
}

/// A file for the subtarget and the mode whose turn it is. Only under amdhsa does every release say what a kernel is given.
fn in_turn((turn, file): (usize, &Kernel)) -> Subject {
    let mut subject = Subject::retargeted(file, SUBTARGETS[turn % SUBTARGETS.len()], MODES[turn % MODES.len()]);
    subject.options.triple = Some("amdgcn-amd-amdhsa".into());
    subject
}

fn is_large() -> bool {
    std::env::var_os("GCNDBG_LLC").is_some()
}

#[test]
fn stages_of_the_examples_in_other_releases() {
    let examples = examples();
    let subjects = || examples.iter().enumerate().map(in_turn);
    assert_tally!(tallies(&["llc-15", "llc-19"], Sample { kernels: 1, moments: 8 }, subjects), unless is_large());
}

#[test]
fn stages_of_random_kernels_in_another_release() {
    let count = number_from("GCNDBG_KERNELS").unwrap_or(4);
    let first = number_from("GCNDBG_FIRST_KERNEL").unwrap_or(0);
    let subjects = || (first..first + count).flat_map(|seed| [seed, FIRST_CROWDED_SEED + seed]).map(Subject::random);
    assert_tally!(tallies(&["llc-19"], Sample { kernels: 1, moments: 16 }, subjects), unless is_large());
}

mod needs_corpus {
    use super::*;
    use crate::judged::corpus_without_triton;

    #[test]
    #[ignore = "needs the corpus"]
    fn stages_of_the_corpus_in_other_releases() {
        let files = corpus_without_triton();
        let subjects = || files.iter().enumerate().step_by(if is_large() { 1 } else { 11 }).map(in_turn);
        let sample = Sample { kernels: if is_large() { 3 } else { 1 }, moments: 12 };
        assert_tally!(tallies(&["llc-15", "llc-19"], sample, subjects), unless is_large());
    }
}

mod needs_triton {
    use super::*;
    use crate::optional::triton;

    #[test]
    #[ignore = "needs Triton"]
    fn stages_of_random_kernels_in_tritons_llvm() {
        let llc = triton().display().to_string();
        let subjects =
            [0, 1, 2, 3, 4, 5, FIRST_CROWDED_SEED + 3].into_iter().map(|seed| Subject::random(seed).by(&llc));
        insta::assert_snapshot!(tally_of(subjects, Sample { kernels: 1, moments: 20 }).to_string());
    }

    mod needs_frontends {
        use super::*;
        use crate::optional::shipped_kernels;

        #[test]
        #[ignore = "needs Triton and the front ends' kernels"]
        fn stages_of_shipped_kernels_in_tritons_llvm() {
            let moments = number_from("GCNDBG_MOMENTS");
            let llc = triton().display().to_string();
            let rows = shipped_kernels();
            let rows = rows.iter().step_by(if moments.is_some() { 1 } else { 17 });
            let sample = Sample { kernels: 1, moments: moments.unwrap_or(6) as usize };
            assert_tally!(tally_of(rows.map(|row| Subject::shipped(row).by(&llc)), sample), unless moments.is_some());
        }
    }
}
