//! The judge and blame at scale: on random kernels, on changed assembly, on the examples and on the corpus.
//!
//! Each test has fixed seeds, and holds what comes of them to an exact tally in `snapshots`. Most also have a large
//! form, which a variable of the environment asks for. The commands are in `docs/check.md` and `docs/blame.md`.

mod compilers;
mod intrinsics;
mod mutants;
mod mutator;
mod operations;
mod planted;
mod random;
mod stages;
mod subject;
mod suspects;
mod timing;
mod verdicts;

use subject::Subject;
pub use subject::{MODES, Mode};

use crate::optional::corpus;
use crate::support::Kernel;

pub const SUBTARGETS: [&str; 9] =
    ["tahiti", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

fn corpus_with_kernels() -> Vec<Kernel> {
    corpus().into_iter().filter(|file| std::fs::read_to_string(&file.path).unwrap().contains("amdgpu_kernel")).collect()
}

/// Triton's kernels are made for one subtarget, and are slow to run.
fn is_triton(file: &Kernel) -> bool {
    file.path.extension().is_some_and(|extension| extension == "llir")
}

fn corpus_without_triton() -> Vec<Kernel> {
    corpus_with_kernels().into_iter().filter(|file| !is_triton(file)).collect()
}
