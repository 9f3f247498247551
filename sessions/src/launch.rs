//! Launch files on disk.

use std::io;
use std::path::{Path, PathBuf};

use gcndbg_exec::{Launch, LaunchError, LaunchPlan};

use crate::input::{MOST_TOML_MEGABYTES, read_bytes, read_text, read_text_within};

const HEADER: &str = "# Written by gcndbg, which may replace it. Remove this line to keep it.\n";

#[derive(Debug, thiserror::Error)]
pub enum LaunchFileError {
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}: {}", .0.display(), .1.to_string().trim_end())]
    Content(PathBuf, LaunchError),
    #[error("{} is not a launch file that gcndbg wrote, so it is left as it is: give another name", .0.display())]
    Occupied(PathBuf),
}

pub fn read_launch(path: &Path) -> Result<LaunchPlan, LaunchFileError> {
    let text = read_text_within(path, MOST_TOML_MEGABYTES).map_err(|error| LaunchFileError::Io(path.into(), error))?;
    LaunchPlan::parse(&text, &|name| read_bytes(&path.with_file_name(name)))
        .map_err(|error| LaunchFileError::Content(path.into(), error))
}

pub fn write_launch(launch: &Launch, path: &Path) -> Result<(), LaunchFileError> {
    if path.is_file() && !read_text(path).is_ok_and(|old| old.is_empty() || old.starts_with(HEADER)) {
        return Err(LaunchFileError::Occupied(path.into()));
    }
    std::fs::write(path, format!("{HEADER}{launch}")).map_err(|error| LaunchFileError::Io(path.into(), error))
}
