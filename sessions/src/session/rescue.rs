//! The names of the files that a session writes unasked, and finding those that hold unsaved work.

use std::path::{Path, PathBuf};

use crate::{Session, disk};

/// The extension of a file in which unsaved work is kept.
pub const RESCUED: &str = "rescued.gcndbg";

impl Session {
    /// A name in the current folder: `kernel.dot` for the input `some/kernel.ll`, or `kernel-2.dot` when that is taken.
    pub fn unused_name(&self, extension: &str) -> PathBuf {
        disk::unused_name(self.stem().as_ref(), extension)
    }

    /// The files in the current folder in which unsaved work on an input of this name has been kept.
    pub fn rescued(&self) -> Vec<PathBuf> {
        let stem = self.stem();
        let is_rescued = |name: &String| {
            let number = name.strip_prefix(&stem).and_then(|rest| rest.strip_suffix(&format!(".{RESCUED}")));
            number.is_some_and(|number| {
                number.is_empty() || number.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
            })
        };
        let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut paths: Vec<_> = names.filter(is_rescued).map(PathBuf::from).collect();
        paths.sort();
        paths
    }

    /// The input's name without its folder and extension. `<stdin>` gives `stdin`.
    fn stem(&self) -> String {
        Path::new(&self.source.name).file_stem().unwrap_or_default().to_string_lossy().replace(['<', '>'], "")
    }
}
