//! Where Triton keeps its code generator.

use std::path::{Path, PathBuf};

/// The command with which the binary runs that code generator as an llc.
pub const TRITON_ARGUMENT: &str = "triton-llc";

const BACKEND: &str = "backends/amd";
const LIBRARY: &str = "lib/libtriton_amd_codegen.so";

#[derive(Debug, thiserror::Error)]
pub enum TritonError {
    #[error("this folder is not Triton's package: give an llc, or the folder `triton` in Python's site-packages")]
    OtherFolder,
    #[error("this Triton has no {BACKEND}/{LIBRARY}, as 3.9 has. Judge the code that it ships, or give another llc")]
    NoLibrary,
}

/// Finds the code generator's library. `path` is Triton's package folder, the site-packages or the virtual environment
/// that holds it, or the library itself. Nothing for a path that can only be an llc.
pub fn library(path: &Path) -> Option<Result<PathBuf, TritonError>> {
    if path.extension().is_some_and(|extension| extension == "so") && path.is_file() {
        return Some(Ok(path.into()));
    }
    // A bare name is looked for on the PATH.
    if !path.is_dir() || path.parent() == Some(Path::new("")) {
        return None;
    }
    let pythons = path.join("lib").read_dir().into_iter().flatten().flatten();
    let in_environment = pythons.map(|python| python.path().join("site-packages/triton"));
    let packages = [path.into(), path.join("triton")].into_iter().chain(in_environment);
    let Some(backend) = packages.map(|package| package.join(BACKEND)).find(|backend| backend.is_dir()) else {
        return Some(Err(TritonError::OtherFolder));
    };
    Some(Some(backend.join(LIBRARY)).filter(|library| library.is_file()).ok_or(TritonError::NoLibrary))
}
