//! The folders of `examples/`, each of which holds a kernel that LLVM 22 miscompiles or crashes on.

use serde_json::Value;

use crate::support::{Kernel, repository, text};

pub struct Case {
    pub kernel: Kernel,
    /// Its `case.json`.
    pub facts: Value,
}

impl Case {
    pub fn named(name: &str) -> Self {
        let folder = repository().join("examples").join(name);
        let facts: Value = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
        let flags: Vec<_> = facts["flags"].as_array().unwrap().iter().map(text).collect();
        Self {
            kernel: Kernel::new(
                folder.join("kernel.ll"),
                &format!("-mcpu={} {}", text(&facts["mcpu"]), flags.join(" ")),
            ),
            facts,
        }
    }

    /// Those with this verdict: `wrong` or `crash`.
    pub fn all(verdict: &str) -> Vec<Self> {
        let folders = std::fs::read_dir(repository().join("examples")).unwrap().map(|entry| entry.unwrap().path());
        let mut cases: Vec<_> = folders.filter(|folder| folder.join("case.json").exists()).collect();
        cases.sort();
        let cases: Vec<_> =
            cases.iter().map(|folder| Self::named(folder.file_name().unwrap().to_str().unwrap())).collect();
        let cases: Vec<_> = cases.into_iter().filter(|case| case.facts["verdict"] == verdict).collect();
        assert!(!cases.is_empty(), "no example has the verdict {verdict}");
        cases
    }

    pub fn is_bad(&self, assembly: &str) -> bool {
        regex::Regex::new(text(&self.facts["bad_asm"])).unwrap().is_match(assembly)
    }
}

/// The kernels that are miscompiled. Tests elsewhere use them only as kernels that compile.
pub fn examples() -> Vec<Kernel> {
    Case::all("wrong").into_iter().map(|case| case.kernel).collect()
}

/// The miscompile of the tutorial, and of the sessions in `tests/data`.
pub fn perm() -> Case {
    Case::named("perm-ashr-sign-byte")
}

pub const PERM_COMBINE: &str = "@perm_ashr_sign_byte/amdgpu-isel/%entry/combine1/or@%r";
