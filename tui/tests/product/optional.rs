//! The inputs and tools that a clone may lack.
//!
//! A test that uses one is marked `#[ignore = "needs …"]`, and stands in a module named after what it needs:
//!
//! | Module | Needs |
//! |---|---|
//! | `needs_corpus` | [`corpus`] |
//! | `needs_frontends` | [`shipped_kernels`] |
//! | `needs_triton` | [`triton`] |
//! | `needs_rocm` | [`rocm`] |
//! | `needs_old_llvm` | [`old_llc`] |
//!
//! `cargo test` reports them all as ignored, unless it is given `--include-ignored`. `scripts/test` runs those whose
//! needs are met, and reports the others as ignored. Each function here panics if its input is missing, so no test can
//! pass for want of one.

use std::path::{Path, PathBuf};

use crate::support::{Kernel, repository};

/// Public IR that the project may not hold, in `$GCNDBG_CORPUS` or `../shared/corpus`.
pub fn corpus() -> Vec<Kernel> {
    let root = shared_folder("GCNDBG_CORPUS", "corpus");
    let kernel = |[path, triple, cpu, flags]: [String; 4]| {
        Kernel::new(root.join(path), &format!("-mtriple={triple} -mcpu={cpu} {flags}"))
    };
    index_of(&root).into_iter().map(kernel).collect()
}

/// A kernel as a front end such as Triton has left it.
pub struct ShippedKernel {
    pub folder: PathBuf,
    pub cpu: String,
    pub ir: PathBuf,
    pub assembly: PathBuf,
    /// What is true of its assembly.
    pub verdict: String,
}

impl ShippedKernel {
    pub fn is_judged_right(&self) -> bool {
        self.verdict == "right"
    }
}

/// The output of front ends, in `$GCNDBG_FRONTENDS` or `../shared/frontends`.
pub fn shipped_kernels() -> Vec<ShippedKernel> {
    let root = shared_folder("GCNDBG_FRONTENDS", "frontends");
    let kernel = |[folder, cpu, ir, assembly, _code_object, verdict]: [String; 6]| {
        let folder = root.join(folder);
        ShippedKernel { ir: folder.join(ir), assembly: folder.join(assembly), folder, cpu, verdict }
    };
    index_of(&root).into_iter().map(kernel).collect()
}

/// The virtual environment with Triton in it, which `scripts/install-front-ends` makes.
pub fn triton() -> PathBuf {
    present(repository().join("target/front-ends/python"))
}

/// The folder of ROCm's device libraries, which `scripts/install-front-ends` installs where there is micromamba.
pub fn rocm() -> PathBuf {
    present(repository().join("target/front-ends/rocm/lib/amdgcn/bitcode"))
}

/// The llc of an old release, which `scripts/install-old-compilers` installs.
pub fn old_llc(release: u32) -> String {
    present(repository().join(format!("target/compilers/llvm-{release}/bin/llc"))).display().to_string()
}

fn shared_folder(variable: &str, name: &str) -> PathBuf {
    std::env::var_os(variable).map_or(repository().join("../shared").join(name), PathBuf::from)
}

/// The rows of a folder's `index.tsv`, after its header line.
fn index_of<const COLUMNS: usize>(folder: &Path) -> Vec<[String; COLUMNS]> {
    let index = std::fs::read_to_string(present(folder.join("index.tsv"))).unwrap();
    let fields = |line: &str| {
        let mut fields = line.split('\t');
        std::array::from_fn(|_| fields.next().unwrap_or_else(|| panic!("too few columns: {line}")).into())
    };
    let rows: Vec<_> = index.lines().skip(1).map(fields).collect();
    assert!(!rows.is_empty(), "the index of {} is empty", folder.display());
    rows
}

fn present(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "there is no {}: see tui/tests/product/optional.rs", path.display());
    path
}
