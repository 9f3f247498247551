//! Tests that are text files in `backend/exec/tests`: a small program, the state before it, and the values after it.

mod gcn;
mod gcn_format;
mod ir;
mod ir_format;
mod ir_text;
mod rules;

use std::path::{Path, PathBuf};

/// The path and the text of each file in a folder of `tests` that has this extension.
fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    assert!(!paths.is_empty(), "{} has no tests", folder.display());
    paths.into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}
